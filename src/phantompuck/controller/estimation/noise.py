"""Estimates the camera's noise and timing jitter from the readings of a moving puck.

Over a tenth of a second a puck flies straight, so the middle reading's distance from the line
through the outer two is noise. Across the path it is the tracker's alone. Along the path, any
error of timing adds to it. Neighbouring frames would not do: a shaking camera, or a mark off the
centre of a spinning puck, errs alike in them. Running medians ignore outliers.
"""

import math
from collections import deque

from phantompuck.controller.estimation.kalman import POSITION, Hypothesis, Reading
from phantompuck.controller.estimation.polling import Polling
from phantompuck.controller.estimation.timing import FrameClock
from phantompuck.core.geometry import Vec

_NOISE_RANGE_M = (3e-5, 0.02)  # from motion capture to the most that a rig file may state
_JITTER_RANGE_S = (1e-5, 0.005)  # from a hardware stamp to a busy USB bus
_SLIP_RANGE_S = (2e-5, 0.01)  # up to a polled log's
_MEDIAN_Z = 0.6745  # of a normal variable's size
_STEP = 1.015  # the estimate is then steady to about a tenth
_VOTE_GAIN = 0.02  # a vote spans about 50 frames
_CLOCK_TRUSTED_ABOVE = -0.1  # a tied vote goes to the frame clock, as most cameras are steady
_SPAN_S = 0.11
_SETTLED_READINGS = 400  # by then the estimates have come from any first guess
_SETTLED_STRIDE = 6  # after that one reading in so many will do, as their spans overlap
_USUAL_SLIPS = 0.04  # the share of readings that chance and gentle touches put far along the path
_SLIP_STEP = 1.2  # large, since slips are rare
_LONGEST_SLIP_S = 0.03  # a frame of the slowest camera


class CameraNoise:
    """Gives each frame its best time, and learns how far readings and times are off."""

    def __init__(self, noise_m: float) -> None:
        self.noise_m = noise_m
        self._noise = RunningMedian(noise_m, _NOISE_RANGE_M, _STEP)
        self._reset_jitter()
        self.offset_s = 0.0
        """What to add to the times from `tick`, to put them on the clock of the stamps."""
        self.exposed = -math.inf
        """The latest frame's time on that clock, with any jitter of its stamp left in."""
        self._polling = Polling()
        self._clock, self._clock_votes = FrameClock(), 0.2
        self._time = math.nan
        self._recent: deque[tuple[float, float, float, float]] = deque(maxlen=200)
        self._readings = 0
        self._lesson: tuple[Reading, Hypothesis, bool] | None = None

    @property
    def polled_fps(self) -> float | None:
        """The camera's own rate, if it is polled. The times from `tick` then count its frames."""
        counter = self._polling.counter
        return 1 / counter.period_s if counter else None

    def tick(self, stamp: float, position: Vec | None) -> tuple[float, float]:
        """The best time for the frame with this stamp, and its standard deviation.

        `position` is `None` unless the frame has a new one.
        """
        time, sd = self._clock.tick(stamp)
        if position:
            self._polling.add(stamp, time, position)
        if counter := self._polling.counter:
            self.exposed = self._time = counter.tick(stamp, position)
            self.offset_s = counter.offset_s
            return self._time, 0.0
        self.exposed = stamp - self.offset_s
        self._time = time - self.offset_s
        return (self._time, sd) if self._clock_votes > _CLOCK_TRUSTED_ABOVE else (self.exposed, 0.0)

    def cut(self) -> None:
        """The puck has turned: earlier readings are not in line with later ones."""
        self._recent.clear()

    def note(self, reading: Reading, predicted: Hypothesis, gliding: bool) -> None:
        """Keep a moving puck's reading from the last `tick`, for `learn`."""
        self._recent.append((self.exposed, self._time, reading.x, reading.y))
        self._readings += 1
        if self._readings < _SETTLED_READINGS or not self._readings % _SETTLED_STRIDE:
            self._lesson = reading, predicted, gliding

    def learn(self) -> None:
        """Update the estimates from what was noted. This can wait until the next frame."""
        if self._lesson is None:
            return
        (reading, predicted, gliding), self._lesson = self._lesson, None
        if gliding and not self._polling.counter:
            self._learn_slips(reading, predicted)
        self._learn_scatter(predicted.state.velocity)
        self.jitter_s = max(self._jitter.value, self._slip_s)
        if self._polling.review():
            if counter := self._polling.counter:
                counter.rebase(self.offset_s)  # so that the times go on without a jump
            self._readings = 0
            self._reset_jitter()
            self.cut()

    def _reset_jitter(self) -> None:
        self._jitter = RunningMedian(1e-4, _JITTER_RANGE_S, _STEP**2)
        self._slip_s = _SLIP_RANGE_S[0]
        self.jitter_s = self._jitter.value
        """The standard deviation that is left in the times from `tick`."""

    def _learn_scatter(self, velocity: complex) -> None:
        recent = self._recent
        if len(recent) < 3 or not velocity:
            return
        s2, t2, x2, y2 = recent[-1]
        while len(recent) > 3 and s2 - recent[0][0] > _SPAN_S:
            recent.popleft()
        (s0, t0, x0, y0), (s1, t1, x1, y1) = recent[0], recent[len(recent) // 2]
        if t2 <= t0:
            return
        heading = velocity / abs(velocity)  # dividing by it gives along + i across
        part, whole = complex(x1 - x0, y1 - y0) / heading, complex(x2 - x0, y2 - y0) / heading
        by_stamp, by_clock = (s1 - s0) / (s2 - s0), (t1 - t0) / (t2 - t0)
        if abs((by_stamp - by_clock) * whole.real) > self.noise_m:
            smoother = abs((part - by_clock * whole).real) < abs((part - by_stamp * whole).real)
            self._clock_votes += _VOTE_GAIN * ((1 if smoother else -1) - self._clock_votes)

        share = by_clock if self._clock_votes > _CLOCK_TRUSTED_ABOVE else by_stamp
        error, median = part - share * whole, _MEDIAN_Z * math.sqrt(2 - 2 * share * (1 - share))
        self.noise_m = self._noise.update(abs(error.imag) > median * self.noise_m)
        along_sd = math.hypot(self.noise_m, abs(velocity) * self._jitter.value)
        self._jitter.update(abs(error.real) > median * along_sd)

    def _learn_slips(self, reading: Reading, predicted: Hypothesis) -> None:
        """Count readings that are on the path, but over three standard deviations early or late.

        With a coarse clock, or polling that has not been recognised, most steps look smooth and a
        few are far out, which a median would not notice.
        """
        velocity, noise = predicted.state.velocity, self.noise_m**2
        heading = velocity / (speed := abs(velocity) or 1.0)
        error = (complex(reading.x, reading.y) - predicted.state.place) * heading.conjugate()
        px, py, xx = predicted.x[POSITION], predicted.y[POSITION], heading.real**2
        on_path = error.imag**2 < 6 * (noise + px * (1 - xx) + py * xx)  # 99% of good readings
        if on_path and abs(error.real) < _LONGEST_SLIP_S * speed:
            variance = reading.x_variance + reading.y_variance - noise + px * xx + py * (1 - xx)
            step = _SLIP_STEP ** ((error.real**2 > 3**2 * variance) - _USUAL_SLIPS)
            least, most = _SLIP_RANGE_S
            self._slip_s = min(max(self._slip_s * step, least), most)


class RunningMedian:
    """Steps up or down by a factor, and five times as fast while most steps go one way."""

    def __init__(self, value: float, bounds: tuple[float, float], step: float) -> None:
        self.value, self._bounds, self._step, self._votes = value, bounds, step, 0.0

    def update(self, is_above: bool) -> float:
        sign = 1.0 if is_above else -1.0
        self._votes += 2.0 * _VOTE_GAIN * (sign - self._votes)
        # Chance alone takes the vote past 0.45 in one frame of a thousand.
        step = self._step**5 if sign * self._votes > 0.45 else self._step
        value = self.value * step if is_above else self.value / step
        low, high = self._bounds
        self.value = value = low if value < low else high if value > high else value
        return value
