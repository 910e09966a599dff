"""The Gaussian process for a strategy of which nothing is known but that it is smooth.

A good explanation makes all phantoms line up on one smooth strategy, so the explanation and the
kernel are fitted together. A phantom is the present strategy at its context plus nuisance terms:
the drift and the sudden changes since its shot, and an interaction by which the departure's effect
varies across contexts. That makes the ideal decision a ratio, whose halves are simpler to learn.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from phantompuck.controller.phantom.explanation import Explained, Explainer, Shots, Term, trends
from phantompuck.controller.phantom.induction import Array, Generaliser, Phantom, Strategy
from phantompuck.controller.phantom.kernel import Kernel, Pairs, kernel_prior
from phantompuck.controller.phantom.likelihood import ABSURD, Fit, Likelihood, Tuning, invert
from phantompuck.controller.phantom.parameters import linearise

_NUISANCE = (  # the median amplitude, and the sd of its log. Most problems do not drift.
    (1e-4, 2.0),  # a steady drift per shot
    (1e-4, 2.0),  # process noise of the strategy's level, per root shot
    (1e-4, 2.0),  # and of its shape
    (0.15, 1.0),  # at a change point: a jump in the level,
    (0.1, 1.2),  # in the slopes
    (0.02, 1.2),  # and in the shape
    (0.22, 0.9),  # the interaction
)
_DRIFT_SHOTS = 15  # in so many, a drift's rate changes by about its own size
_LONGEST_DRIFT_SHOTS = 100  # the random walks alone cover older shots, whose variance stays usable
_NOISE_HINT_SD, _SCALE_SD = 1.5, 0.5  # in logs
_LEAST_EFFECT = 0.2  # the interaction is a trend: do not follow it until the decision does nothing


class Prior(NamedTuple):
    size: float
    """Of the ideal departure from the theory's decision."""
    noise: float | None = None
    """A hint at the errors' standard deviation."""


@dataclass(frozen=True, slots=True, eq=False)
class Posterior:
    """The ideal departure from the theory's decision."""

    kernel: Kernel
    contexts: Array
    sensitivities: Array
    weights: Array
    precision: Array
    interaction: Array
    """For each of the `trends`, the share of its effect that a departure loses along it."""
    generalised: Strategy | None = None
    """Takes the place of the Gaussian process, if the user chose another generaliser."""

    @classmethod
    def untrained(cls, dimensions: int, parameters: int, prior: Prior) -> "Posterior":
        kernel, none = Kernel(kernel_prior(dimensions, prior.size)[0]), np.empty((0, 0))
        inputs = np.empty((0, dimensions)), np.empty((0, parameters))
        return cls(kernel, *inputs, np.empty(0), none, trends(np.zeros(dimensions)) * 0)

    def predict(self, context: Array, sensitivity: Array) -> tuple[float, float]:
        """The departure, and its standard deviation."""
        if self.generalised is not None:
            mean, sd = self.generalised.predict(context.tolist())
        else:
            at = context[None]
            row = self.kernel.covariance(Pairs(at, np.concatenate([at, self.contexts])))
            own = row[0, 0] + sensitivity @ sensitivity
            shared = row[0, 1:] + self.sensitivities @ sensitivity
            mean = float(shared @ self.weights)
            sd = max(own - shared @ self.precision @ shared, 0) ** 0.5
        effect = max(1 - float(self.interaction @ trends(context)), _LEAST_EFFECT)
        return mean / effect, float(sd / effect)


class SmoothLikelihood(Likelihood):
    """Its hyperparameters are the explanation's, then the nuisance terms', then the kernel's."""

    def __init__(self, shots: Shots, prior: Prior, changes: tuple[int, ...]) -> None:
        super().__init__(shots.numbers, shots.errors, changes)
        self._shots, self._prior, self._explainer = shots, prior, Explainer(shots)
        self._pairs = Pairs(shots.contexts, shots.contexts)
        self._interactions = self._explainer.trends * shots.departures
        past = _past_covariances(shots, self.changes, self._pairs)
        self._nuisances = np.stack([*past, self._interactions.T @ self._interactions])
        self._of_parameters = shots.sensitivities @ shots.sensitivities.T

        medians, log_sds = np.transpose(_NUISANCE)
        means, sds = np.hstack([self._explainer.prior(), (np.log(medians), log_sds)])
        kernel_means, of_kernel, amplitudes = kernel_prior(len(shots.contexts.T), prior.size)
        self._explanation, self._kernel = slice(len(means) - len(medians)), slice(len(means), None)
        self._nuisance = slice(self._explanation.stop, self._kernel.start)
        self.prior_mean = np.concatenate([means, kernel_means])
        covariance = np.diag(np.concatenate([sds**2, 0 * kernel_means]))
        covariance[self._kernel, self._kernel] = of_kernel
        # A problem that is small in one way tends to be so in all: the noise and the strategy.
        scale = np.concatenate([np.zeros(len(means)), amplitudes])
        scale[[Term.SENSOR_NOISE, Term.DRIVE_NOISE]] = 1
        self.prior_precision = np.linalg.inv(covariance + _SCALE_SD**2 * np.outer(scale, scale))
        if prior.noise:
            # The hint counts as one measurement of the sensor's noise, in the error's units.
            row = np.zeros(len(self.prior_mean))
            row[[Term.SENSOR_NOISE, Term.GAIN]] = 1, -1
            gap = np.clip(math.log(prior.noise) - row @ self.prior_mean, -ABSURD, ABSURD)
            self.prior_precision += np.outer(row, row) / _NOISE_HINT_SD**2
            self.prior_mean += np.linalg.solve(self.prior_precision, row) * gap / _NOISE_HINT_SD**2

    def with_changes(self, changes: tuple[int, ...]) -> Self:
        return type(self)(self._shots, self._prior, changes)

    def resumed(self, earlier: Tuning) -> Array:
        return np.array(earlier.hyperparameters or self.prior_mean)

    def explain(self, hyperparameters: Array) -> Explained:
        rows = self._explainer.explain(hyperparameters[None, self._explanation])
        return Explained._make(each[0] for each in rows)

    def covariance(self, hyperparameters: Array) -> Array:
        nuisance = np.tensordot(np.exp(2 * hyperparameters[self._nuisance]), self._nuisances, 1)
        kernel = Kernel(hyperparameters[self._kernel])
        return np.asarray(kernel.covariance(self._pairs) + nuisance + self._of_parameters)

    def sensitivities(self, fit: Fit[Self]) -> tuple[Array, Array]:
        precision, weights, explain = fit.precision, fit.weights, self._explainer.explain
        at = fit.position[self._explanation]
        _, jacobian = linearise(lambda rows: np.hstack(explain(rows)), at)
        phantoms, variances, log_gains = np.hsplit(jacobian.T, 3)
        changes = self._scaled_nuisances(fit), self._kernel_of(fit).derivatives(self._pairs)
        moves = [phantoms - variances / 2 * weights, *(-(each @ weights) for each in changes)]
        widths = [
            variances / 2 * precision.diagonal() - log_gains * fit.inliers,
            *(np.einsum("kij,ij->ki", each, precision) for each in changes),
        ]
        return np.vstack(moves), np.vstack(widths)

    def error_sds(self, fit: Fit[Self]) -> Array:
        """How far each error may be from that of the theory with its true parameters."""
        variances = fit.variances + self._kernel_of(fit).covariance(self._pairs).diagonal()
        with np.errstate(over="ignore"):  # an absurd reading then has no weight
            return np.asarray(np.sqrt(variances) * np.exp(-fit.log_gains))

    def induce(self, fit: Fit[Self], generaliser: Generaliser | None) -> Posterior:
        """The strategy that a fit to these shots implies."""
        shots, (variances, used) = self._shots, fit.weighted_noise()
        nuisances = self._scaled_nuisances(fit)
        weights, generalised = invert(fit.covariance, variances, used)[0] @ fit.phantoms, None
        if generaliser is not None:
            decisions = fit.phantoms - nuisances.sum(axis=0) @ weights
            rows = zip(shots.contexts[used], decisions[used], variances[used] ** 0.5, strict=True)
            generalised = generaliser.fit([Phantom(tuple(at), d, sd) for at, d, sd in rows])
        interaction = np.exp(2 * fit.position[self._nuisance][-1]) * self._interactions @ weights
        # At the ideal departure, the interaction's uncertainty cancels against the strategy's.
        precision, _ = invert(fit.covariance - nuisances[-1], variances, used)
        inputs = self._kernel_of(fit), shots.contexts, shots.sensitivities
        return Posterior(*inputs, weights, precision, interaction, generalised)

    def _kernel_of(self, fit: Fit[Self]) -> Kernel:
        return Kernel(fit.position[self._kernel])

    def _scaled_nuisances(self, fit: Fit[Self]) -> Array:
        return np.asarray(np.exp(2 * fit.position[self._nuisance, None, None]) * self._nuisances)


def _past_covariances(shots: Shots, changes: tuple[int, ...], pairs: Pairs) -> list[Array]:
    """Of each way in which the strategy may have differed at each shot from that of the next."""
    ages = shots.numbers[-1] + 1 - shots.numbers
    since = np.less.outer(shots.numbers, changes).sum(axis=1)
    walk, jumps = np.minimum.outer(ages, ages), np.minimum.outer(since, since)
    shape, slopes = pairs.matern.reshape(walk.shape), shots.contexts @ shots.contexts.T
    # An integrated random walk: a steady drift whose rate can change, so it can start and stop.
    ages = np.minimum(ages, _LONGEST_DRIFT_SHOTS)
    shared, products = np.minimum.outer(ages, ages), np.outer(ages, ages)
    steady = products + shared * (3 * products - shared**2) / (6 * _DRIFT_SHOTS)
    steady *= 1 + slopes / shots.contexts.shape[1]
    return [steady, walk, walk * shape, jumps, jumps * slopes, jumps * shape]
