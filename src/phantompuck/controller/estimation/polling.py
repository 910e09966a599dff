"""Recovers the camera's own clock from a log that was polled.

A logger that asks for the newest position at its own rate stamps each one late, by up to a frame.
It sees some frames twice and others never. But the camera exposes at a steady period, so a gliding
puck moves a whole number of equal steps from one row to the next. `Polling` gets the period from
the ratios of those distances, and a `FrameCounter` then counts the frames between rows.
"""

import math
from collections import deque
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple, cast

import numpy as np

from phantompuck.controller.estimation.frame_count import STEP_ERROR, FrameCounter
from phantompuck.controller.estimation.glides import Floats
from phantompuck.controller.estimation.timing import median
from phantompuck.core.geometry import Vec

_KEPT_READINGS = 300
_LOOK_AFTER = (100, 3200)  # readings between looks: it grows while nothing changes
_PERIODS_S = 1 / np.geomspace(20, 500, 200, dtype=np.float32)  # 1.6% apart
_FRAMES_PER_ROW = (0.7, 8.5)  # up to a 240 Hz camera that is polled at 30 Hz
_EVIDENCE_KEPT = 0.8  # at each look, so that a change of logger is noticed
_CLEAR_EVIDENCE = 12.0  # a log likelihood ratio
_FEWEST_RUNS, _MOST_RUNS = 30, 80
_SLOWEST_M_S = 0.3  # a slower puck may be resting, or in a hand
_LEAST_NOISE_M = 5e-5  # of motion capture
_ODD_DENSITY = 0.05  # of a run in which the puck was touched or the logger was held up
_USUAL_MISFITS = 0.1  # the share of runs that touches and wild readings spoil in any log
_ARRIVAL_JITTER = 0.15  # in periods: frames do not reach the logger at a steady rate
_JITTER_SHARES, _JITTER_SDS = np.array([0.0, 0.1, 0.4, 1.0]), (0.03, 0.08, 0.2)
"""Errors that are no whole frames: the share of runs with one, and its relative size."""
_MISCOUNTS = 0.1, 0.2  # the same, for what is left even in a polled log


class Polling:
    """Watches a stream of readings. `counter` is set for as long as they seem to be polled."""

    def __init__(self) -> None:
        self.counter: FrameCounter | None = None
        self._rows: deque[tuple[float, float, float, float]] = deque(maxlen=_KEPT_READINGS)
        self._evidence = np.zeros(len(_PERIODS_S))
        self._wait = self._left = _LOOK_AFTER[0]

    def add(self, stamp: float, steady_time: float, position: Vec) -> None:
        """Take a new position. `steady_time` is its stamp on a steady clock at the rows' rate."""
        self._left -= 1
        if self._left < _KEPT_READINGS:
            self._rows.append((stamp, steady_time, position[0], position[1]))

    def review(self) -> bool:
        """Look at the latest readings if that is due. Says whether `counter` has changed."""
        if self._left > 0:
            return False
        self._left = _LOOK_AFTER[0]
        if (runs := _runs(np.array(self._rows))) is None:
            return False
        if (old := self.counter) or not runs.fit_their_times:
            self._evidence = _EVIDENCE_KEPT * self._evidence + runs.evidence()
            evidence, period_s = self._evidence.max(), float(_PERIODS_S[self._evidence.argmax()])
            if evidence > _CLEAR_EVIDENCE and not (old and old.could_have(period_s)):
                self.counter = FrameCounter(period_s, runs.noise_m)
                for stamp, _, x, y in self._rows:
                    self.counter.tick(stamp, (x, y))
            elif evidence < -_CLEAR_EVIDENCE:
                self.counter = None
        self._rows.clear()
        if self.counter is not old:
            self._wait = self._left
            return True
        self._left, self._wait = self._wait, min(3 * self._wait, _LOOK_AFTER[1])
        return False


class _Runs(NamedTuple):
    """Runs of four readings in a line. Each column of an array is a run."""

    shares: Floats
    """For each inner reading: how far it is from the one before to the one after, from 0 to 1."""
    sds: Floats
    intervals: Floats
    """Between the stamps."""
    steady_intervals: Floats
    noise_m: float

    @property
    def fit_their_times(self) -> bool:
        """Whether nearly all are as the stamps have it, or as the steady clock does."""
        densities = self._density(self.intervals), self._density(self.steady_intervals)
        return any((each < _ODD_DENSITY).mean() <= _USUAL_MISFITS for each in densities)

    def evidence(self) -> Floats:
        """For each of `_PERIODS_S`: the log likelihood of polling, less that of mere jitter."""
        unpolled = -math.inf
        for times in self.intervals, self.steady_intervals:
            exact, shares = self._density(times), _JITTER_SHARES[:, None]
            for sd in _JITTER_SDS:
                mixed = (1 - shares) * exact + shares * self._density(times, sd)
                unpolled = max(unpolled, _log_likelihood(mixed).max())
        rates = median(self.intervals.ravel()) / _PERIODS_S
        possible = (_FRAMES_PER_ROW[0] < rates) & (rates < _FRAMES_PER_ROW[1])
        # The axes are the count of frames in each of the three intervals, the period and the run.
        frames = self.intervals[:, None] / _PERIODS_S[possible, None]
        near = np.array([-1, 0, 1], np.float32)
        counts = [np.rint(frames[i]) + near.reshape(-1, *[1] * (4 - i)) for i in range(3)]
        # Some phase of the camera gives these counts, if the ages that they imply span a frame.
        ages = list(accumulate(frames[i] - counts[i] for i in range(3)))
        span = reduce(np.maximum, ages, 0.0) - reduce(np.minimum, ages, 0.0)
        odds = np.maximum(1 + _ARRIVAL_JITTER - span, _ODD_DENSITY / 10)
        density = (odds * self._density(counts)).sum((0, 1, 2)) / odds.sum((0, 1, 2))
        share, sd = _MISCOUNTS
        density = (1 - share) * density + share * self._density(self.intervals, sd)
        polled = np.full(len(_PERIODS_S), _log_likelihood(0 * density[0]))
        polled[possible] = _log_likelihood(density)
        evidence: Floats = polled - unpolled
        return evidence

    def _density(self, times: Floats | list[Floats], added_sd: float = 0.0) -> Floats:
        """Of each run's `shares`, if the three times between its readings are in this ratio."""
        density: Any = 1.0
        for i, sd in enumerate(np.hypot(self.sds, added_sd)):
            z = (self.shares[i] - times[i] / np.maximum(times[i] + times[i + 1], 1e-9)) / sd
            density = density * (np.exp(-0.5 * np.minimum(z * z, 50)) / (sd * math.sqrt(math.tau)))
        return cast(Floats, density)


def _runs(rows: Floats) -> _Runs | None:
    """From rows of stamp, steady time, x and y. `None` if the puck hardly moved."""
    intervals, steady, places = np.diff(rows[:, 0]), np.diff(rows[:, 1]), rows[:, 2:] @ [1, 1j]
    spans, chords = intervals[:-1] + intervals[1:], places[2:] - places[:-2]
    moving = (abs(chords) > _SLOWEST_M_S * spans) & (spans < 3 * median(spans))
    if moving.sum() < _FEWEST_RUNS:
        return None
    chords[~moving] = 1.0
    shares = (places[1:-1] - places[:-2]) / chords  # along + i across
    # A reading's offset from the chord has 1.22 times the noise, and a median of 0.67 sd.
    noise_m = max(median(abs(shares.imag * chords)[moving]) / 0.82, _LEAST_NOISE_M)
    sds = np.hypot(1.22 * noise_m / abs(chords), STEP_ERROR / 2)
    in_line = moving & (abs(shares.imag) < 3 * sds) & (abs(shares.real - 0.5) < 0.5 + sds)
    first = np.flatnonzero(in_line[:-1] & in_line[1:])
    if len(first) < _FEWEST_RUNS:
        return None
    rows_of = first[-_MOST_RUNS:] + np.arange(3)[:, None]
    inner = rows_of[:2]
    parts: list[Any] = [shares.real[inner], sds[inner], intervals[rows_of], steady[rows_of]]
    # In single precision a look takes a few milliseconds, and so fits between two frames.
    shares, sds, intervals, steady = (part.astype(np.float32) for part in parts)
    return _Runs(shares, sds, intervals, steady, noise_m)


def _log_likelihood(densities: Floats) -> Any:
    return np.log(densities + _ODD_DENSITY).sum(axis=-1)
