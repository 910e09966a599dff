"""Takes the jitter out of time stamps.

Most cameras expose at a steady rate, and only the stamps vary, by however long each frame took to
arrive. At 5 m/s a millisecond is 5 mm, far more than a good tracker's noise. Some sources really
are irregular, though, so the steady times are used only if they make the track smoother.
"""

import math

import numpy as np

from phantompuck.controller.estimation.glides import Floats, Places

SAME_FRAME_S = 1e-5  # stamps that are closer than this belong to one frame
_FEWEST_STAMPS = 8  # for a median interval that a few dropped frames do not move
_GATE_SDS = 4.0  # a stamp further from the steady clock is an outlier
_LEAST_JITTER = 0.002  # of the period; keeps the gate open for a perfect clock
_MEMORY_FRAMES = 200  # a few seconds, over which no camera's clock drifts
_OUTLIERS_TO_REPHASE = 3  # fewer in a row are frames that were held up
_OUTLIERS_TO_RESTART = 24  # more, net of good stamps, mean that the period is wrong
_SD_PER_MEDIAN = 1.4826  # of a normal variable's size
_SD_PER_MEAN = 1.25  # likewise


class FrameClock:
    """Fits a line to stamps against frame numbers as they come, with an alpha-beta filter."""

    def __init__(self) -> None:
        self._intervals: list[float] = []
        self._stamp = self._time = math.nan
        self._period = self._jitter = self._net_outliers = 0.0
        self._phase_count = self._period_count = self._outliers = 0
        self._gains = 0.0, 0.0

    @property
    def period(self) -> float:
        """Zero until it is known."""
        return self._period

    def tick(self, stamp: float) -> tuple[float, float]:
        """When the frame was exposed, and the standard deviation of that."""
        interval, self._stamp = stamp - self._stamp, stamp
        if not self._period:
            self._find_period(interval)
            self._time = stamp
            return stamp, 0.0
        period, jitter = self._period, self._jitter
        frames = 1 if stamp - self._time < 1.5 * period else round((stamp - self._time) / period)
        self._time += frames * period
        late = stamp - self._time
        if (size := abs(late)) > _GATE_SDS * jitter:
            self._reject(stamp)
            return self._time, size
        if self._net_outliers > 0.0:
            self._outliers, self._net_outliers = 0, self._net_outliers - 0.5
        if self._phase_count < _MEMORY_FRAMES:
            self._phase_count = n = self._phase_count + 1
            self._period_count = m = min(self._period_count + 1, _MEMORY_FRAMES)
            self._gains = max(1 / n, 4 / (m + 3)), 6 / (m * (m + 1))  # of recursive least squares
        phase_gain, period_gain = self._gains
        self._time += phase_gain * late
        self._period += period_gain * late / frames
        jitter += 0.03 * (_SD_PER_MEAN * size - jitter)  # over about 30 frames
        if jitter > _LEAST_JITTER * period:
            self._jitter = jitter
        return self._time, jitter * phase_gain

    def _find_period(self, interval: float) -> None:
        if interval > 0:
            self._intervals.append(interval)
        if len(self._intervals) == _FEWEST_STAMPS:
            intervals, self._intervals = np.array(self._intervals), []
            self._period, self._net_outliers = _period(intervals), 0
            jitter = _SD_PER_MEDIAN * median(np.abs(intervals - self._period))
            self._jitter = max(jitter, _LEAST_JITTER * self._period)
            self._phase_count = self._period_count = _FEWEST_STAMPS // 2

    def _reject(self, stamp: float) -> None:
        self._outliers += 1
        self._net_outliers += 1
        self._jitter *= 1.05  # a gate that is too narrow widens by degrees
        if self._outliers >= _OUTLIERS_TO_REPHASE:
            self._time, self._phase_count, self._outliers = stamp, 1, 0
        if self._net_outliers > _OUTLIERS_TO_RESTART:
            self._period = 0.0


def smoothed(stamps: Floats, places: Places) -> tuple[Floats, float]:
    """For a whole track: the best times for its readings, and the jitter that is left in them."""
    if len(stamps) < _FEWEST_STAMPS:
        return stamps, 0.0
    intervals = stamps[1:] - stamps[:-1]
    period = _period(intervals)
    frames = np.maximum(np.rint(intervals / period), 1)
    errors = np.abs(intervals - frames * period)
    if errors.max() < 1e-6 * period:
        return stamps, 0.0

    # Between outliers, the stamps lie on parallel lines against frame numbers.
    jitter = median(errors) * _SD_PER_MEDIAN
    gate = min(_GATE_SDS * jitter + 0.02 * period, 0.45 * period)  # always within half a frame
    piece, frame = np.zeros(len(stamps), int), np.zeros(len(stamps))
    piece[1:], frame[1:] = (errors > gate).cumsum(), frames.cumsum()
    sizes = np.bincount(piece)
    frame -= (np.bincount(piece, frame) / sizes)[piece]
    middle = (np.bincount(piece, stamps) / sizes)[piece]
    times = middle + frame * (frame @ (stamps - middle) / (frame @ frame or 1.0))

    # A near tie goes to the steady times.
    lengths, steady = abs(places[1:] - places[:-1]), times[1:] - times[:-1]
    if steady.min() > 0 and _roughness(lengths / steady) <= 1.2 * _roughness(lengths / intervals):
        return times, jitter / math.sqrt(2 * len(stamps) / len(sizes))
    return stamps, 0.0


def _period(intervals: Floats) -> float:
    """The mean of those that span one frame. A coarse clock gives no interval near the truth."""
    single = intervals[intervals < 1.5 * median(intervals)]
    return float(single.sum()) / len(single)


def _roughness(speeds: Floats) -> float:
    return median(np.abs(speeds[1:] - speeds[:-1]))


def median(values: Floats) -> float:
    """Ten times as fast as `np.median` on a shot's worth of values."""
    return float(np.sort(values)[len(values) // 2])
