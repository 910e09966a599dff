"""Two estimators for the opponent model: where they stand, and which pucks they come out for."""

import math
import operator
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np

from phantompuck.controller.estimation.glides import Floats
from phantompuck.core.geometry import vec

SAMPLES = 16  # quantiles are those of this many recent shots
MEMORY = 0.99  # the weight that evidence keeps at each shot, so that it lasts a few minutes
PRIOR_SHOTS = 2  # each prior counts as this many shots


class Cues(NamedTuple):
    """What is known, when a shot is chosen, about where the opponent will be."""

    offset: complex  # theirs from home
    velocity: complex  # theirs
    puck_y: float  # at the strike, from the table's middle
    puck_vy: float

    def rows(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The regressors for their x, and for their y."""
        offset, velocity, y, vy = self
        along = 1, offset.real, velocity.real, abs(y), abs(vy)
        return along, (1, offset.imag, velocity.imag, y, vy)


_CUE_SIZES = np.array([1.0, 0.1, 0.3, 0.1, 0.3])  # typical, in the order of `Cues.rows`
_PRIOR_WEIGHTS = np.array([0.0, 0.7, 0.05, 0.0, 0.0])  # they carry on a little, and then go back


class Stance:
    """Bayesian linear regression from `Cues` to their offset from home when a shot comes."""

    def __init__(self, sd_m: float) -> None:
        self.median: complex | None = None
        self.sd, self._recent = sd_m, deque[complex](maxlen=SAMPLES)
        self._errors = deque([sd_m] * PRIOR_SHOTS, SAMPLES)
        self._gram = np.zeros((2, len(_CUE_SIZES), len(_CUE_SIZES)))
        self._moments = np.zeros((2, len(_CUE_SIZES)))
        self._weights: list[list[float]] = [_PRIOR_WEIGHTS.tolist()] * 2

    def predict(self, cues: Cues) -> complex:
        pairs = zip(self._weights, cues.rows(), strict=True)
        return complex(*(sum(map(operator.mul, weights, row)) for weights, row in pairs))

    def learn(self, cues: Cues, found: complex) -> None:
        self._recent.append(found)
        self.median = complex(*np.median([vec(place) for place in self._recent], axis=0))
        self._errors.append(1.48 * abs((found - self.predict(cues)).imag))  # median to sd
        self.sd, rows = statistics.median(self._errors), np.array(cues.rows())
        self._gram = MEMORY * self._gram + rows[:, :, None] * rows[:, None, :]
        self._moments = MEMORY * self._moments + rows * np.array(vec(found))[:, None]
        precision = PRIOR_SHOTS * _CUE_SIZES**2
        moments = (self._moments + precision * _PRIOR_WEIGHTS)[..., None]
        self._weights = np.linalg.solve(self._gram + np.diag(precision), moments)[..., 0].tolist()


_LOG_SPEEDS = np.linspace(math.log(0.2), math.log(3.0), 100)  # from a drift to a firm shot
_PRIOR_LOG_SD = 0.5  # the first guess is right to a factor of two or so
_BLUR = 0.04  # of the speed: the scatter of a soft shot, and of their judgement
_LAPSE = 0.05  # the share of shots that go against the rule, for reasons of their own
_FOOLED = 0.5  # the chance of a goal from a soft shot at just the right speed


class LastBounce(NamedTuple):
    """Of a soft shot. The speeds are along the table."""

    after_s: float  # from the strike
    arriving_m_s: float
    leaving_m_s: float


class ComeOutSpeed:
    """The speed along the table below which they leave their goal to meet a puck.

    It is a Bayesian threshold estimate on a grid. If they are out before a soft shot's last bounce,
    the threshold is above that shot's speed. If the shot scores, the bounce took it from above the
    threshold to below it. Each shot is played at the estimate, so a few of them find it.
    """

    def __init__(self, prior_m_s: float) -> None:
        self.m_s, self.trials = prior_m_s, 0
        self._prior = -(((_LOG_SPEEDS - math.log(prior_m_s)) / _PRIOR_LOG_SD) ** 2) / 2
        self._evidence = np.zeros_like(_LOG_SPEEDS)

    def watched(self, bounce: LastBounce, came_out: bool) -> None:
        """The shot counts as a miss until it has `scored`."""
        chance = _LAPSE + (1 - 2 * _LAPSE) * _above(bounce.arriving_m_s)
        self._evidence *= MEMORY
        self.trials += 1
        self._update((chance if came_out else 1 - chance) * (1 - _goal_chance(bounce)))

    def scored(self, bounce: LastBounce) -> None:
        chance = _goal_chance(bounce)
        self._update(chance / (1 - chance))

    def _update(self, likelihood: Floats) -> None:
        self._evidence += np.log(likelihood)
        log_posterior = self._prior + self._evidence
        cumulative = np.exp(log_posterior - log_posterior.max()).cumsum()
        self.m_s = math.exp(_LOG_SPEEDS[np.searchsorted(cumulative, cumulative[-1] / 2)])


def _above(speed: float) -> Floats:
    """For each threshold on the grid, the chance that a puck at `speed` seems slower."""
    return np.asarray(1 / (1 + np.exp((math.log(speed) - _LOG_SPEEDS) / _BLUR)))


def _goal_chance(bounce: LastBounce) -> Floats:
    inside = _above(bounce.leaving_m_s) - _above(bounce.arriving_m_s)
    return np.asarray(_FOOLED * (_LAPSE + (1 - _LAPSE) * inside))
