"""The likelihood of one concept's trials, for each way in which faults could have shifted them.

Errors are counted in units of a sharp trial's standard deviation, and each unknown is summed over
a grid. A trial's error is the sum of:

    base      the same in all trials: a cause that shifts several concepts alike, plus what leaks
              in from faults further down the theory
    fault     the shift that the concept's own fault adds, in the trials that a description covers
    noise     the trial's own, and any extra scatter that leaks in

A share of the trials are outliers, and follow none of this.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantompuck.controller.cap.clauses import Facts
from phantompuck.controller.cap.history import CONDITION_COST, NOISE_RATE, Trial

Array = NDArray[np.float64]
Description = tuple[Facts, ...]
"""A fault shows in a trial whose circumstances include any one of these sets."""
ALWAYS: Description = (frozenset(),)

SHIFTS = 2.5 * np.sinh(np.linspace(-4.0, 4.0, 65))
"""A third of a unit apart near zero, and 13% apart far from it."""
NO_SHIFT = len(SHIFTS) // 2
_CELLS = np.gradient(SHIFTS)
_UNEVEN = 0.08  # of a shift, from trial to trial; it also bridges the steps of the grid
_SCATTERS, _SCATTER_EDGES = np.array([0.0, 1.5, 4.0, 12.0]), (0.0, 0.9, 2.5, 7.0, math.inf)
_SOUND_BIAS, _SOUND_SCATTER = 0.5, 0.35  # a model that was fitted to a few dozen trials
_LEAK_SHARES = np.array([0.0, 0.4, 1.0])  # a leak's width is an upper bound, and often little leaks
_FAULT_MEDIAN, _FAULT_LOG_SD = 5.0, 0.7  # nine faults in ten are of 1.6 to 16 units
_AGAINST_THE_GRAIN = 0.02  # the chance that a fault which `falls` raises the errors
_OUTLIER_WIDTH = 4.0


class Effect(NamedTuple):
    """What a set of broken assumptions does to one concept."""

    shows: float
    """The chance that it has a fault of its own."""
    falls: bool = False
    """Whether that fault nearly always shifts errors down."""
    leak: float = 0.0
    """The standard deviation of the shift and of the scatter that other faults may cause."""
    is_directed: bool = False
    """Whether one of those may instead shift each trial by the sign of its direction."""


class Posterior(NamedTuple):
    """One row for each description."""

    chances: Array
    outside: Array
    inside: Array
    """The joint probability of each scatter and shift, in trials that it covers and in others."""


class ShiftModel:
    """`descriptions` are the ways in which its own fault may be local. The first is `ALWAYS`."""

    def __init__(
        self, trials: Sequence[Trial], unit: float, descriptions: Sequence[Description] = (ALWAYS,)
    ) -> None:
        self.unit, self.descriptions = unit, descriptions
        errors, sds = np.reshape([(t.error, t.sd) for t in trials], (-1, 2)).T / unit
        logs = np.log(_density(errors.clip(SHIFTS[0], SHIFTS[-1]), sds))
        logs -= logs.max(axis=(1, 2), keepdims=True)
        inside = np.tensordot(self.covered([t.circumstances for t in trials]), logs, 1)
        self._inside, self._outside = np.exp(inside), np.exp(logs.sum(axis=0) - inside)
        # A further premise of one clause costs double, as in `duce`.
        costs = [sum(max(2 * len(body) - 1, 0) for body in each) for each in descriptions]
        self._prior = _normalised(np.exp(-CONDITION_COST * np.array(costs)))[:, None, None]

    def covered(self, circumstances: Sequence[Facts]) -> Array:
        """For each description, 1 for each of these trials that it covers, and 0 for the others."""
        rows = [[any(b <= facts for b in d) for facts in circumstances] for d in self.descriptions]
        return np.array(rows, dtype=float)

    def size(self) -> float:
        """The expected size of its own fault, if a fault and none are equally likely."""
        effects = Effect(1.0), Effect(0.0)
        broken, sound = (self.likelihood(effect)[NO_SHIFT] for effect in effects)
        inside = self.posterior(effects[0], np.eye(len(SHIFTS))[NO_SHIFT]).inside
        return float(inside.sum(axis=(0, 1)) @ np.abs(SHIFTS) * broken / (broken + sound))

    def likelihood(self, effect: Effect) -> Array:
        """For each shift that a shared cause may add to the base."""
        given_base = (self._prior * self._outside * (self._inside @ _own(effect).T)).sum(axis=0)
        return np.asarray(np.einsum("sab,sb->a", _base(effect.leak), given_base) + 1e-300)

    def posterior(self, effect: Effect, shared: Array) -> Posterior:
        """`shared` is the probability of each shared shift, by all other concepts."""
        own = _own(effect)
        before = self._prior * self._outside * (shared @ _base(effect.leak)) + 1e-300
        outside, inside = before * (self._inside @ own.T), (before @ own) * self._inside
        total = outside.sum()
        return Posterior(outside.sum(axis=(1, 2)) / total, outside / total, inside / total)


def outcomes(joint: Array) -> Array:
    """From `Posterior.inside` or `outside`, the probability of each error in the next trial."""
    return np.tensordot(joint, _NEXT_ERROR, 2)


def _normalised(weights: Array) -> Array:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _density(errors: Array, sds: Array) -> Array:
    """Of each trial, for each scatter and shift. Outliers follow a Cauchy distribution."""
    errors, sds = errors[:, None, None], sds[:, None, None]
    variance = sds**2 + _SCATTERS[:, None] ** 2 + (_UNEVEN * SHIFTS) ** 2
    normal = np.exp(-((errors - SHIFTS) ** 2) / (2 * variance)) / np.sqrt(math.tau * variance)
    width = _OUTLIER_WIDTH * sds
    outlier = width / math.pi / (width**2 + errors**2)
    return np.asarray((1 - NOISE_RATE) * normal + NOISE_RATE * outlier)


@lru_cache
def fault_sizes(falls: bool) -> Array:
    """For each base, the probability of each total shift once a fault that shows is added."""
    added = SHIFTS - SHIFTS[:, None]
    size = np.maximum(np.abs(added), 1e-3)
    weights = np.exp(-((np.log(size / _FAULT_MEDIAN) / _FAULT_LOG_SD) ** 2) / 2) / size * _CELLS
    return _normalised(weights * np.where((added > 0) & falls, _AGAINST_THE_GRAIN, 1))


def _own(effect: Effect) -> Array:
    return effect.shows * fault_sizes(effect.falls) + (1 - effect.shows) * np.eye(len(SHIFTS))


@lru_cache(maxsize=64)
def _base(leak: float) -> Array:
    """The probability of each scatter and base (first and last axis), given the shared shift."""
    leaks = leak * _LEAK_SHARES
    variances = _SOUND_BIAS**2 + leaks[:, None, None] ** 2 + (_UNEVEN * SHIFTS[:, None]) ** 2
    bases = _normalised(np.exp(-((SHIFTS - SHIFTS[:, None]) ** 2) / (2 * variances)) * _CELLS)
    widths = math.sqrt(2) * np.hypot(_SOUND_SCATTER, leaks)
    scatters = np.diff([[math.erf(edge / width) for edge in _SCATTER_EDGES] for width in widths])
    return np.asarray(np.multiply.outer(scatters.mean(axis=0), bases.mean(axis=0)))


_NEXT_ERROR = _normalised(np.moveaxis(_density(SHIFTS, 1 + 0 * SHIFTS), 0, -1) * _CELLS)
