"""Counts the camera's frames between the rows of a polled log, given its period roughly."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from phantompuck.core.geometry import Vec

STEP_ERROR = 0.02  # relative: how much drag and a wobbling marker change a step
_AGE_SD = 0.33  # in periods: an age is uniform over a range of one, whose place is known roughly
_EXCESS_GAIN = 0.6  # an age outside that range moves the range, in part since stamps jitter
_AGE_LEAK = 0.03  # ages that keep to one end of the range draw it slowly after them
_OFFSET_GAIN = 0.25  # the usual age is that of the last few rows, since it may drift for seconds
_HELD_UP_COST = 14.0  # -2 log of the share of rows at which the age jumps by several frames
_TURN_COST = 11.0  # of a step that is no glide: high, as a false turn loses the count
_BEAM_COST = 14.0  # a count that is this much less likely than the best is dropped
_STEP_FRAMES = 8  # over how many frames the puck's step is averaged
_CLEAR_STEP = 4.0  # in noise widths: a shorter step could be missed or doubled by noise alone
_FINE_PERIODS = np.linspace(0.8, 1.2, 1601)  # relative to the first guess
_GLIDE_ROWS = (6, 100)  # the fewest and the most from which the period is measured at a time
_LEAST_PERIOD_SD = 0.002  # relative: so that no one glide outweighs all others


class _Count(NamedTuple):
    """One way to count the frames so far."""

    cost: float
    """-2 log likelihood."""
    frames: int
    """From the row before to this one."""
    age_s: float
    """How much older the reading is than is usual, as of its stamp."""
    step: complex
    """The puck's displacement in one frame."""
    step_frames: int
    """Over how many frames that was measured: no more than `frames` just after a turn."""


class FrameCounter:
    """Gives each polled reading the time of its exposure, by a beam search over frame counts.

    The stamps say roughly how many frames have passed, and the distance moved says exactly. Just
    after a hit the speed is unknown, so several counts are kept until a later step decides.
    """

    def __init__(self, period_s: float, noise_m: float) -> None:
        self.period_s, self._noise_m = period_s, noise_m
        self.offset_s = 0.0
        """The usual stamp less the time of exposure. It includes an arbitrary constant."""
        self._periods_s = period_s * _FINE_PERIODS
        self._log_likelihood = -0.5 * ((_FINE_PERIODS - 1) / 0.04) ** 2
        self._counts = [_Count(0.0, 0, 0.0, 0j, 0)]
        self._glide: list[tuple[int, float]] = []  # the frames before each row, and its stamp
        self._stamp = self._time = math.nan
        self._place = 0j

    def rebase(self, offset_s: float) -> None:
        """Move the zero of the camera's clock, so that `offset_s` has this value now."""
        self._time, self.offset_s = self._time + self.offset_s - offset_s, offset_s

    def could_have(self, period_s: float) -> bool:
        """Whether its own estimate can come to this period."""
        return bool(self._periods_s[0] < period_s < self._periods_s[-1])

    def tick(self, stamp: float, position: Vec | None) -> float:
        """The time of exposure on the camera's clock. A frame seen twice gets the same time."""
        if position is None:
            return stamp - self.offset_s
        place, interval = complex(*position), stamp - self._stamp
        moved, self._place, self._stamp = place - self._place, place, stamp
        if math.isnan(interval):
            self._time = stamp
            return stamp
        extended = (new for old in self._counts for new in self._extended(old, interval, moved))
        best, *others = sorted(extended, key=attrgetter("cost"))
        kept = {best.frames: best}
        for count in others:
            if count.cost < best.cost + _BEAM_COST:
                kept.setdefault(count.frames, count)
        self._counts = list(kept.values())
        self._time += best.frames * self.period_s
        late_s = stamp - self._time - self.offset_s
        self.offset_s += late_s * (_OFFSET_GAIN if abs(late_s) < 1.5 * self.period_s else 1.0)
        is_gliding = best.step_frames > best.frames and abs(best.step) > _CLEAR_STEP * self._noise_m
        if is_gliding:
            self._glide.append((best.frames, stamp))
        if not is_gliding or len(self._glide) >= _GLIDE_ROWS[1]:
            self._learn_period()
        return self._time

    def _learn_period(self) -> None:
        """Fits a line to the stamps of the glide that has ended, against its frames."""
        glide, self._glide = self._glide, []
        if len(glide) < _GLIDE_ROWS[0]:
            return
        steps, stamps = np.array(glide).T
        frames, stamps = steps.cumsum() - steps.cumsum().mean(), stamps - stamps.mean()
        if (spread := frames @ frames) > 0:
            period_s = frames @ stamps / spread
            scatter_s = np.std(stamps - period_s * frames)
            sd = math.hypot(scatter_s / math.sqrt(spread), _LEAST_PERIOD_SD * self.period_s)
            # Cauchy's tails, since a logger that is held up adds time but no frames.
            self._log_likelihood -= np.log1p(((self._periods_s - period_s) / sd) ** 2)
            self.period_s = float(self._periods_s[self._log_likelihood.argmax()])

    def _extended(self, count: _Count, interval: float, moved: complex) -> Iterator[_Count]:
        cost, _, age_s, step, weight = count
        period, weight = self.period_s, min(weight, _STEP_FRAMES)
        by_time = max(round((age_s + interval) / period), 0)
        candidates = {by_time}
        if abs(moved) + abs(step) > _CLEAR_STEP * self._noise_m:  # or the distance says nothing
            by_distance = round((moved / step).real) if step else by_time
            candidates |= {by_time - 1, by_time + 1, by_distance}
        for frames in candidates:
            if frames < 0:
                continue
            age = age_s + interval - frames * period
            prior = (age / (_AGE_SD * period)) ** 2
            excess = math.copysign(max(abs(age) - period / 2, 0.0), age)
            age -= _AGE_LEAK * age + _EXCESS_GAIN * excess
            if prior > _HELD_UP_COST:
                prior, age = _HELD_UP_COST + abs(frames - by_time), 0.0
            misfit = math.inf
            if weight or not frames:
                variance = 2 * self._noise_m**2 * (1 + (frames / (weight or 1)) ** 2)
                variance += (STEP_ERROR * frames * abs(step)) ** 2
                # After a turn, the step could have ended anywhere within about its own length.
                spread = max(abs(moved), abs(step)) ** 2 / variance
                misfit = abs(moved - frames * step) ** 2 / variance - 2 * math.log1p(spread)
            if misfit < _TURN_COST or not frames:
                mean = step + (moved - frames * step) / (weight + frames) if frames else step
                yield _Count(cost + prior + misfit, frames, age, mean, weight + frames)
            else:
                yield _Count(cost + prior + _TURN_COST, frames, age, moved / frames, frames)
