"""The Gaussian process for a strategy whose likely forms are known, as basis functions.

The functions come in groups, and each group has an amplitude. The marginal likelihood shrinks the
groups that the shots do not need (automatic relevance determination), so a strategy that needs few
of them is learned in few shots. A change point adds a second set of the same functions to the shots
after it, with amplitudes of its own. So a new flaw leaves what was known before it intact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from phantompuck.controller.phantom.explanation import Explained
from phantompuck.controller.phantom.induction import Array
from phantompuck.controller.phantom.likelihood import Fit, Likelihood, invert

_MOST_CHANGES = 3  # a flaw, its mend and its return; each one adds to the cost of a fit
_CHANGE_GAIN, _CHANGE_SPREAD = 3.0, 1.2  # a change that is noticed is larger, and less foreseeable
_LOG_LARGEST = 2.5  # no weight changes by much more than twelve times its group's median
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
        lasting = [*amplitudes, noise]
        changed = [(_CHANGE_GAIN * median, _CHANGE_SPREAD * sd) for median, sd in lasting]
        medians, log_sds = np.transpose([*lasting, *changed, drift, drift])
        self.mean, self.precision = np.log(medians), np.diag(log_sds**-2.0)
        self.drifting = drifting
        # Which hyperparameter is the log of each amplitude.
        self.lasting = np.repeat(np.arange(len(counts)), counts)
        self.changed = self.lasting + len(lasting)
        self.noises = [len(counts), len(counts) + len(lasting)]
        self.steady_drift, self.changing_drift = len(medians) - 2, len(medians) - 1

    def untrained(self) -> "Weights":
        sds = np.exp(self.mean)
        variances = sds[self.lasting] ** 2
        return Weights(0 * variances, np.diag(variances), float(sds[self.noises[0]]))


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


class BasisLikelihood(Likelihood):
    def __init__(self, basis: Basis, phantoms: Phantoms, changes: tuple[int, ...]) -> None:
        functions, numbers = phantoms.functions, phantoms.numbers
        # A change from before the oldest shot is kept, since its amplitudes describe the rig today.
        expired = sum(number <= numbers[0] for number in changes)
        changes = changes[max(expired - 1, 0) :][-_MOST_CHANGES:]
        super().__init__(numbers, phantoms.errors, changes)
        self._basis, self._phantoms = basis, phantoms
        self.prior_mean, self.prior_precision = basis.mean, basis.precision
        # Drift is a sum of ramps back in time, each of which is zero at the next shot.
        ages = numbers[-1] + 1 - numbers
        knots = np.arange(0, ages[0], _DRIFT_KNOT_SHOTS)
        ramps = np.maximum(ages[:, None, None] - knots[:, None], 0)
        drifts = ramps * functions[:, None, basis.drifting]
        of_drifts = np.where(knots, basis.changing_drift, basis.steady_drift)
        after = [functions * (numbers >= number)[:, None] for number in changes]
        self._columns = np.hstack([functions, *after, drifts.reshape(len(ages), -1)])
        self._amplitudes = np.concatenate(
            [basis.lasting, *[basis.changed] * len(changes), of_drifts.repeat(drifts.shape[-1])]
        )
        """For each column, the index of its hyperparameter."""
        self._noisy = np.array([numbers >= numbers[0], numbers >= max(changes, default=np.inf)])
        """For each of the two noises, the shots that have it."""

    def with_changes(self, changes: tuple[int, ...]) -> Self:
        return type(self)(self._basis, self._phantoms, changes)

    def explain(self, hyperparameters: Array) -> Explained:
        _, departures, sds, _, _ = self._phantoms
        noise = np.exp(2 * hyperparameters[self._basis.noises]) @ self._noisy
        return Explained(departures, sds**2 + noise, 0 * sds)

    def covariance(self, hyperparameters: Array) -> Array:
        scaled = self._scaled(hyperparameters)
        return scaled @ scaled.T

    def sensitivities(self, fit: Fit[Self]) -> tuple[Array, Array]:
        scaled, noises = self._scaled(fit.position), self._basis.noises
        membership = np.eye(len(fit.position))[:, self._amplitudes]
        moves = -(membership * (fit.weights @ scaled)) @ scaled.T
        widths = membership @ (fit.precision @ scaled * scaled).T
        noise = np.exp(2 * fit.position[noises, None]) * self._noisy
        moves[noises], widths[noises] = -noise * fit.weights, noise * fit.precision.diagonal()
        return moves, widths

    def mild_onset(self, fit: Fit[Self]) -> int | None:
        """A score test of each function from each shot on. The best is proposed if it is clear."""
        functions, precision = self._phantoms.functions, fit.precision
        pairs = 2 * np.triu(precision) @ functions - precision.diagonal()[:, None] * functions
        scores = (functions * fit.weights[:, None])[::-1].cumsum(axis=0)
        variances = (functions * pairs)[::-1].cumsum(axis=0)
        largest = self.prior_mean[self._basis.changed] + _LOG_LARGEST
        evidence = (scores**2 / (variances + np.exp(-2 * largest))).max(axis=1)[::-1]
        first = int(evidence.argmax())
        return int(self.numbers[first]) if first and evidence[first] > _CLEAR_SDS**2 else None

    def induce(self, fit: Fit[Self]) -> Weights:
        """The strategy that a fit to these shots implies."""
        basis, variances = self._basis, np.exp(2 * fit.position)
        lasting, changed = variances[basis.lasting], variances[basis.changed]
        # Today's weights are the first set plus that of every change. A shot saw only the earlier.
        seen = np.greater_equal.outer(self.numbers, self.changes).sum(axis=1)
        shared = self._phantoms.functions * (lasting + seen[:, None] * changed)
        gains = invert(fit.covariance, *fit.weighted_noise())[0] @ shared
        prior = np.diag(lasting + len(self.changes) * changed)
        noise = float(variances[basis.noises] @ self._noisy[:, -1])
        return Weights(fit.phantoms @ gains, prior - shared.T @ gains, noise**0.5)

    def _scaled(self, hyperparameters: Array) -> Array:
        return np.asarray(self._columns * np.exp(hyperparameters)[self._amplitudes])
