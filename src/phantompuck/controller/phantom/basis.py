"""The Gaussian process for a strategy whose likely forms are known, as basis functions.

The functions come in groups, and each group has an amplitude. The marginal likelihood shrinks the
groups that the shots do not need (automatic relevance determination), so a strategy that needs few
of them is learned in few shots. Each change point adds a set of the same functions to the shots
after it, with amplitudes of its own. So a new flaw leaves what was known before it intact.
A jump adds one combination of the functions, where other evidence suggests that combination.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from phantompuck.controller.phantom.explanation import Explained
from phantompuck.controller.phantom.induction import Array
from phantompuck.controller.phantom.likelihood import Fit, Likelihood, Tuning, invert

_CHANGE_GAIN, _CHANGE_SPREAD = 3.0, 1.2  # a change that is noticed is larger, and less foreseeable
_DRIFTS = 2  # hyperparameters
_LOG_LARGEST = 3.6  # no weight changes by much more than forty times its group's median
_CLEAR_SDS = 3.6  # one sound rig in twenty shows so much somewhere, and pays only for one more fit
_DRIFT_KNOT_SHOTS = 10  # a drift's rate may change this often


class Amplitude(NamedTuple):
    """A log-normal prior."""

    median: float
    log_sd: float


class Basis:
    """The prior on the strategy: the sizes of its groups of functions, its drift and its noise."""

    def __init__(
        self,
        groups: Sequence[tuple[Amplitude, int]],
        drifting: slice,
        drift: Amplitude,
        noise: Amplitude,
    ) -> None:
        """`groups` gives each one's amplitude and its count of functions, in their order.

        The weights of the functions in `drifting` move by about `drift` a shot. `noise` is the
        phantoms' scatter beyond what is known beforehand.
        """
        amplitudes, counts = zip(*groups, strict=True)
        self.drifting, self._drift = drifting, drift
        self._first = np.array([*amplitudes, noise])
        self.group_of = np.repeat(np.arange(len(counts)), counts)

    def prior(self, changes: int) -> tuple[Array, Array]:
        """The means and standard deviations of the logs of all amplitudes.

        First come those of a steady drift and of a change in its rate. Then comes one set for the
        start and one for each change point, with the noise at the end of each set.
        """
        later = [self._first * (_CHANGE_GAIN, _CHANGE_SPREAD)] * changes
        medians, log_sds = np.vstack([[self._drift] * _DRIFTS, self._first, *later]).T
        return np.log(medians), log_sds

    def untrained(self) -> "Weights":
        medians = self._first[:, 0]
        variances = medians[self.group_of] ** 2
        return Weights(0 * variances, np.diag(variances), float(medians[-1]))


@dataclass(frozen=True, slots=True, eq=False)
class Weights:
    """The posterior of the basis functions' weights, for the next shot."""

    mean: Array
    covariance: Array
    noise_sd: float
    """The phantoms' fitted scatter, beyond what was known."""

    def predict(self, functions: Array) -> tuple[float, float]:
        """From the functions' values in one context: the ideal departure, and its sd."""
        variance = float(self.covariance.dot(functions).dot(functions))
        return float(self.mean.dot(functions)), max(variance, 0.0) ** 0.5


class Phantoms(NamedTuple):
    """One row a shot, oldest first."""

    functions: Array
    """The value of each basis function in the shot's context."""
    departures: Array
    """The decision that would have hit, less the theory's."""
    sds: Array
    errors: Array
    """How far the decision that was made was from that one."""
    numbers: Array


class Jump(NamedTuple):
    """A change of the weights whose time and direction are known, but not its size."""

    first: int
    """The number of the first shot after it."""
    direction: Array
    """The change that is one standard deviation."""


class BasisLikelihood(Likelihood):
    def __init__(
        self,
        basis: Basis,
        phantoms: Phantoms,
        changes: tuple[int, ...],
        jumps_at: Callable[[tuple[int, ...]], Sequence[Jump]] = lambda _: (),
    ) -> None:
        """`jumps_at` gives the jumps that go with a choice of change points."""
        functions, numbers = phantoms.functions, phantoms.numbers
        super().__init__(numbers, phantoms.errors, changes)
        self._basis, self._phantoms, self._jumps_at = basis, phantoms, jumps_at
        jumps = jumps_at(self.changes)
        self._directions = np.reshape([each.direction for each in jumps], (-1, functions.shape[1]))
        is_after = numbers[:, None] >= np.array([each.first for each in jumps])
        self._jumped = functions @ self._directions.T * is_after
        """What each jump adds to each shot's departure."""
        self.prior_mean, log_sds = basis.prior(len(self.changes))
        self.prior_precision = np.diag(log_sds**-2.0)
        self._sets = np.arange(_DRIFTS, len(log_sds)).reshape(1 + len(self.changes), -1)
        """For the start and each change point, the indices of its hyperparameters."""
        self._after = numbers >= np.array([numbers[0], *self.changes])[:, None]
        """For the same, the shots that it affects."""
        # Drift is a sum of ramps back in time, each of which is zero at the next shot.
        ages = numbers[-1] + 1 - numbers
        knots = np.arange(0, ages[0], _DRIFT_KNOT_SHOTS)
        drifts = (
            np.maximum(ages[:, None] - knots, 0)[..., None] * functions[:, None, basis.drifting]
        )
        self._columns = np.hstack(
            [drifts.reshape(len(ages), -1), *(functions * self._after[..., None])]
        )
        self._amplitudes = np.concatenate(
            [(knots > 0).repeat(drifts.shape[-1]), *self._sets[:, basis.group_of]]
        )
        """For each column, the index of its hyperparameter."""

    def with_changes(self, changes: tuple[int, ...]) -> Self:
        return type(self)(self._basis, self._phantoms, changes, self._jumps_at)

    def resumed(self, earlier: Tuning) -> Array:
        """A change point that has moved, expired or gone hands its amplitudes to the nearest."""
        count, size = 1 + len(earlier.changes), self._sets.shape[1]
        if len(earlier.hyperparameters) != _DRIFTS + count * size:
            return self.prior_mean
        drifts, sets = np.split(np.array(earlier.hyperparameters), [_DRIFTS])
        starts = np.array([self.numbers[0], *self.changes])
        nearest = np.abs(np.subtract.outer([starts[0], *earlier.changes], starts)).argmin(axis=1)
        handed = np.full(self._sets.shape, -np.inf)
        np.maximum.at(handed, nearest, sets.reshape(count, size))
        resumed = np.append(drifts, handed)
        return np.where(np.isfinite(resumed), resumed, self.prior_mean)

    def explain(self, hyperparameters: Array) -> Explained:
        _, departures, sds, _, _ = self._phantoms
        return Explained(departures, sds**2 + self._noises(hyperparameters).sum(axis=0), 0 * sds)

    def covariance(self, hyperparameters: Array) -> Array:
        scaled = self._scaled(hyperparameters)
        return np.asarray(scaled @ scaled.T + self._jumped @ self._jumped.T)

    def sensitivities(self, fit: Fit[Self]) -> tuple[Array, Array]:
        scaled, noises = self._scaled(fit.position), self._sets[:, -1]
        membership = np.eye(len(fit.position))[:, self._amplitudes]
        moves = -(membership * (fit.weights @ scaled)) @ scaled.T
        widths = membership @ (fit.precision @ scaled * scaled).T
        noise = self._noises(fit.position)
        moves[noises], widths[noises] = -noise * fit.weights, noise * fit.precision.diagonal()
        return moves, widths

    def mild_onset(self, fit: Fit[Self]) -> int | None:
        """A score test of each function from each shot on. The best is proposed if it is clear."""
        functions, precision = self._phantoms.functions, fit.precision
        pairs = 2 * np.triu(precision) @ functions - precision.diagonal()[:, None] * functions
        scores = (functions * fit.weights[:, None])[::-1].cumsum(axis=0)
        variances = (functions * pairs)[::-1].cumsum(axis=0)
        largest = self.prior_mean[self._sets[0, self._basis.group_of]] + _LOG_LARGEST
        evidence = (scores**2 / (variances + np.exp(-2 * largest))).max(axis=1)[::-1]
        first = int(evidence.argmax())
        return int(self.numbers[first]) if first and evidence[first] > _CLEAR_SDS**2 else None

    def induce(self, fit: Fit[Self]) -> Weights:
        """The strategy that a fit to these shots implies."""
        # Today's weights are the sum of all sets. A shot saw only the sets that came before it.
        variances = np.exp(2 * fit.position[self._sets[:, self._basis.group_of]])
        shared = self._phantoms.functions * (self._after.T @ variances)
        shared += self._jumped @ self._directions
        gains = invert(fit.covariance, *fit.weighted_noise())[0] @ shared
        prior = np.diag(variances.sum(axis=0)) + self._directions.T @ self._directions
        noise = float(self._noises(fit.position)[:, -1].sum())
        return Weights(fit.phantoms @ gains, prior - shared.T @ gains, noise**0.5)

    def _noises(self, hyperparameters: Array) -> Array:
        return np.asarray(np.exp(2 * hyperparameters[self._sets[:, -1:]]) * self._after)

    def _scaled(self, hyperparameters: Array) -> Array:
        return np.asarray(self._columns * np.exp(hyperparameters)[self._amplitudes])
