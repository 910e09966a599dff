"""Turns an error into the move of the decision that would have cancelled it.

The qualitative knowledge is only that the error rises with the decision. How steeply, how that
varies with the context, and whether it levels off or runs away, are hyperparameters.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from phantompuck.controller.phantom.induction import Array, Mask


class Shots(NamedTuple):
    """One row a shot, oldest first. Contexts and decisions are scaled to about [-1, 1]."""

    contexts: Array
    sensitivities: Array
    """How far the theory's decision moves for one sd of each of its parameters."""
    log_slopes: Array
    """Of the theory's error against the decision. NaN if there is none."""
    departures: Array
    """The decision that was made, less the theory's."""
    errors: Array
    error_sds: Array
    """The part of each error's noise that is known beforehand."""
    distances: Array
    """About how far the decision was from the ideal one."""
    numbers: Array
    """They count all shots, forgotten ones too."""
    inliers: Mask
    """A first guess at which readings are sound."""


class Term(IntEnum):
    """The hyperparameters, mostly logs. Two more for each dimension vary the gain."""

    GAIN = 0  # move per unit of error
    THEORY = 1  # how much of the theory's variation in slope is real
    POWER = 2  # beyond the knee, the move grows as this power of the error
    SKEW = 3  # errors of one sign need longer moves than those of the other
    KNEE = 4
    SENSOR_NOISE = 5  # in the error, as a move
    DRIVE_NOISE = 6  # in the decision
    LINEAR_NOISE = 7  # in proportion to the move
    QUADRATIC_NOISE = 8  # in proportion to its square


_PRIORS = {  # mean and sd, tuned on the development problems
    Term.THEORY: (0.8, 0.4),
    Term.POWER: (0.0, 0.3),
    Term.SKEW: (0.0, 0.2),
    Term.KNEE: (math.log(0.3), 0.5),
    Term.SENSOR_NOISE: (math.log(0.018), 0.9),
    Term.DRIVE_NOISE: (math.log(0.002), 1.3),
    Term.LINEAR_NOISE: (math.log(0.1), 0.6),
    Term.QUADRATIC_NOISE: (math.log(0.15), 1.2),
}
_TYPICAL_MOVE, _GAIN_SD = 0.15, 2.0  # with no theory, the typical error is taken for this move
_SLOPE_SD = 0.35  # of the log of a rough theory's slope
_SLOPE_RANGE = 2.5  # in logs: a theory's slope further than this from its median is a singularity
_LOG_LIMIT = math.log(1e3)  # no move is longer, so that any finite reading stays finite
_SMALL = 0.05  # a floor for factors that must stay positive


class Explained(NamedTuple):
    """One column a shot, and one row for each set of hyperparameters."""

    phantoms: Array
    """The departure that would have hit."""
    variances: Array
    log_gains: Array
    """Of move per unit of error, which turns a density of phantoms into one of errors."""


class Explainer:
    def __init__(self, shots: Shots) -> None:
        self._shots, self.trends = shots, trends(shots.contexts)
        with np.errstate(divide="ignore"):
            self.log_sizes, self._log_sds = np.log(np.abs([shots.errors, shots.error_sds]))
        self.log_typical_size = lower_median(self.log_sizes, otherwise=0.0)
        self._log_slope = lower_median(shots.log_slopes, otherwise=math.nan)
        steeper = np.nan_to_num(shots.log_slopes - self._log_slope)
        self._steeper = steeper.clip(-_SLOPE_RANGE, _SLOPE_RANGE)

    def prior(self) -> tuple[Array, Array]:
        """The mean and the standard deviation of each hyperparameter."""
        gain = (math.log(_TYPICAL_MOVE) - self.log_typical_size, _GAIN_SD)
        # A theory whose slope makes nonsense of the errors seen is in other units, or just wrong.
        # More room is left on the side of small errors, which a good theory also gives.
        if -2 * _GAIN_SD < gain[0] + self._log_slope < 3 * _GAIN_SD:
            gain = (-self._log_slope, _SLOPE_SD)
        means, sds = np.array(
            [gain, *_PRIORS.values(), *[(0, 0.8 * _SLOPE_SD)] * len(self.trends)]
        ).T
        # Coarse readings cannot show the shape of the response.
        sds[[Term.POWER, Term.SKEW]] *= max(np.mean(self._shots.error_sds == 0), _SMALL)
        return means, sds

    def explain(self, hyperparameters: Array) -> Explained:
        shots, term = self._shots, hyperparameters.T[:, :, None]
        power, _, knee, sensor, drive, linear, quadratic = np.exp(term[Term.POWER : len(Term)])
        local = hyperparameters[:, len(Term) :] @ self.trends - term[Term.THEORY] * self._steeper
        log_gains = np.minimum(term[Term.GAIN] + local, _LOG_LIMIT - self.log_sizes)
        straight = np.sign(shots.errors) * np.exp(self.log_sizes + log_gains)
        reach = np.hypot(1, straight / knee)
        past = straight / knee / reach  # from -1 to 1, and near 0 before the knee
        log_bend = (power - 1) * np.log(reach) + term[Term.SKEW] * past
        moves = straight * np.exp(np.minimum(log_bend, _LOG_LIMIT))
        steepening = 1 + (power - 1) * past**2 + term[Term.SKEW] * past / reach**2
        log_gains += log_bend + np.log(np.maximum(steepening, _SMALL))
        variances = (sensor * np.exp(np.minimum(local, _LOG_LIMIT))) ** 2 + drive**2
        variances += np.exp(2 * np.minimum(self._log_sds + log_gains, _LOG_LIMIT))
        # By the distance, not by the move: or else a wild reading would excuse itself.
        variances += (linear * shots.distances) ** 2 + (quadratic * shots.distances**2) ** 2
        return Explained(shots.departures - moves, variances, log_gains)


def trends(contexts: Array) -> Array:
    """The terms by which a slope may vary, one a row: each dimension, and less so its square."""
    terms = np.concatenate([contexts.T, 0.4 * (contexts.T**2 - 1 / 3)])
    return terms / math.sqrt(contexts.shape[-1])


def lower_median(values: Array, otherwise: float) -> float:
    """Of the finite values. Of two readings, the larger is the likelier to be wild."""
    finite = np.sort(values[np.isfinite(values)])
    return float(finite[(len(finite) - 1) // 2]) if len(finite) else otherwise
