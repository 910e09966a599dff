"""The marginal likelihood of the shots, given hyperparameters and a set of inliers.

The phantoms of the inliers are a Gaussian process, and the other readings are wild. A `Likelihood`
says which process: `smooth` assumes only that the strategy is smooth, and `basis` builds it from
functions that the domain supplies. All that follows from there is the same for both.
"""

import copy
import math
from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from phantompuck.controller.phantom.explanation import Explained, lower_median
from phantompuck.controller.phantom.induction import Array, Mask

_CHANGE_COST = math.log(300)  # one shot in so many is expected to be a change point
_BETA_OUTLIERS, _BETA_INLIERS = 0.4, 6.0  # the prior on their shares: many sensors give no outlier
_OUTLIER_WIDTH = math.log(4)  # outliers are spread over at least four typical errors
ABSURD = math.log(30)  # times the typical error: such a reading may have any number of digits
_DEGREES, _DEGREES_PER_SHOT = 4.0, 0.4  # of Student's t, since hyperparameters are only estimates
_JITTER = 1e-11  # keeps the covariance of noiseless shots positive definite
_LEAST_CHANCE = 0.02  # a reading less likely than this to be sound is left out
_BLOCK = 32  # rows: below this, halving a matrix costs more in calls than it saves in arithmetic


class Tuning(NamedTuple):
    """What one search hands to the next."""

    hyperparameters: tuple[float, ...] = ()
    changes: tuple[int, ...] = ()
    """The number of the first shot after each change point."""


class LeftOut(NamedTuple):
    """Each shot, judged from the other inliers alone."""

    log_odds: Array
    """That it is an inlier."""
    squared_scores: Array
    variances: Array
    """Of the ideal departure in its context."""


class Likelihood(ABC):
    """All that the fits to one set of shots have in common. The shots come oldest first."""

    prior_mean: Array
    prior_precision: Array
    """Of the hyperparameters."""

    def __init__(self, numbers: Array, errors: Array, changes: tuple[int, ...]) -> None:
        self.numbers, self.changes = numbers, tuple(n for n in changes if n > numbers[0])
        with np.errstate(divide="ignore"):
            sizes = np.log(np.abs(errors))
        typical = lower_median(sizes, otherwise=0.0)
        self.plausible: Mask = sizes < typical + ABSURD
        # An outlier's error is Cauchy, as wide as the larger errors.
        width = max(np.sort(sizes)[9 * (len(sizes) - 1) // 10], typical + _OUTLIER_WIDTH)
        tails = np.logaddexp(0, sizes - width + np.minimum(sizes - width, ABSURD))
        self.outlier_costs: Array = math.log(math.pi) + width + tails

    @abstractmethod
    def with_changes(self, changes: tuple[int, ...]) -> Self:
        """The same shots, with these change points in place of the present ones."""

    @abstractmethod
    def resumed(self, earlier: Tuning) -> Array:
        """The hyperparameters with which to go on from an earlier search."""

    @abstractmethod
    def explain(self, hyperparameters: Array) -> Explained:
        """Each shot's phantom, with its noise."""

    @abstractmethod
    def covariance(self, hyperparameters: Array) -> Array:
        """Of the phantoms, without their noise."""

    @abstractmethod
    def sensitivities(self, fit: "Fit[Self]") -> tuple[Array, Array]:
        """By hyperparameter and shot: how the residual moves, and how the log of its sd does."""

    def mild_onset(self, fit: "Fit[Self]") -> int | None:
        """The number of the first shot after a change that is too mild for any one shot to show."""
        return None


Kind = TypeVar("Kind", bound=Likelihood)


class Fit(Generic[Kind]):
    """One choice of hyperparameters and inliers. `cost` is minus the log of its probability."""

    _left_out: LeftOut | None

    def __init__(self, likelihood: Kind, hyperparameters: Array, inliers: Mask) -> None:
        self.likelihood, self.position = likelihood, hyperparameters
        self.phantoms, self.variances, self.log_gains = likelihood.explain(hyperparameters)
        self.covariance = likelihood.covariance(hyperparameters)
        self._condition(inliers)

    @property
    def tuning(self) -> Tuning:
        return Tuning(tuple(self.position.tolist()), self.likelihood.changes)

    def with_inliers(self, inliers: Mask) -> Self:
        other = copy.copy(self)
        other._condition(inliers)
        return other

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient of the cost, and a positive-definite approximation of its Hessian."""
        moves, widths = self.likelihood.sensitivities(self)
        curvature = moves @ self.precision @ moves.T + widths @ widths.T
        gradient = moves @ self.weights + widths.sum(axis=1) + self._prior_gradient
        return gradient, curvature + self.likelihood.prior_precision

    def leave_one_out(self) -> LeftOut:
        if self._left_out is None:
            self._left_out = self._leave_one_out()
        return self._left_out

    def weighted_noise(self) -> tuple[Array, Mask]:
        """Each phantom's variance, widened by its chance of being wild, and which ones to use."""
        odds, _, unknown = self.leave_one_out()
        chances = 0.5 + 0.5 * np.tanh(odds / 2)
        variances = (self.variances + unknown) / chances.clip(_LEAST_CHANCE) - unknown
        return variances, chances > _LEAST_CHANCE

    def _condition(self, inliers: Mask) -> None:
        likelihood, self.inliers, sound = self.likelihood, inliers, np.count_nonzero(inliers)
        self.precision, log_determinant = invert(self.covariance, self.variances, inliers)
        self.weights = self.precision @ self.phantoms
        offset = self.position - likelihood.prior_mean
        self._prior_gradient = likelihood.prior_precision @ offset
        self._left_out = None
        each = np.where(inliers, math.log(math.tau) / 2 - self.log_gains, likelihood.outlier_costs)
        self.cost = float(
            (self.weights @ self.phantoms + log_determinant + offset @ self._prior_gradient) / 2
            + each.sum()
            + _CHANGE_COST * len(likelihood.changes)
            - math.lgamma(len(inliers) - sound + _BETA_OUTLIERS)
            - math.lgamma(sound + _BETA_INLIERS)
        )

    def _leave_one_out(self) -> LeftOut:
        inliers, outliers, count = self.inliers, ~self.inliers, np.count_nonzero(self.inliers)
        own = np.where(inliers, self.precision.diagonal(), 1.0)
        gaps, variances, rows = (
            self.weights / own,
            1 / own - self.variances,
            self.covariance[outliers],
        )
        gaps[outliers] = self.phantoms[outliers] - rows @ self.weights
        known = (rows @ self.precision * rows).sum(axis=1)
        variances[outliers] = self.covariance.diagonal()[outliers] - known
        variances = np.maximum(variances, 0)
        total, degrees = variances + self.variances, _DEGREES + _DEGREES_PER_SHOT * count
        scores = gaps**2 / total
        costs = ((degrees + 1) * np.log1p(scores / degrees) + np.log(math.tau * total)) / 2
        sound = count + _BETA_INLIERS - inliers
        wild = len(inliers) - count + _BETA_OUTLIERS - outliers
        odds = np.log(sound / wild) + self.likelihood.outlier_costs - costs + self.log_gains
        return LeftOut(odds, scores, variances)


def invert(covariance: Array, noise: Array, used: Mask) -> tuple[Array, float]:
    """The precision of the rows that are used (zero elsewhere), and their log determinant."""
    total = covariance * (used[:, None] & used)
    total.flat[:: len(used) + 1] += np.where(used, noise + _JITTER * covariance.diagonal(), 1)
    try:
        factor = np.asarray(np.linalg.cholesky(total), dtype=float)
    except np.linalg.LinAlgError:
        return np.diag(used / total.diagonal()), math.inf
    half = _invert_lower(factor) * used
    return half.T @ half, 2 * np.log(factor.diagonal()).sum()


def _invert_lower(matrix: Array) -> Array:
    """numpy has no triangular inverse, and scipy is slow to import. This works by halves."""
    if len(matrix) <= _BLOCK:
        return np.asarray(np.linalg.inv(matrix), dtype=float)
    half, inverse = len(matrix) // 2, np.zeros(matrix.shape)
    inverse[:half, :half] = upper = _invert_lower(matrix[:half, :half])
    inverse[half:, half:] = lower = _invert_lower(matrix[half:, half:])
    inverse[half:, :half] = -lower @ matrix[half:, :half] @ upper
    return inverse
