"""Tracks the puck, frame by frame.

A reading inside the gate updates the track. One outside it is held while the track coasts. If the
next reading fits the track, the held one was an outlier; if not, the two start a new track. The old
track is kept for a moment, in case both were outliers.
"""

import math
from dataclasses import replace

from phantompuck.controller.estimation import kalman
from phantompuck.controller.estimation.flight import PuckState
from phantompuck.controller.estimation.kalman import POSITION, VELOCITY, Hypothesis, Reading
from phantompuck.controller.estimation.model import TableModel
from phantompuck.controller.estimation.noise import CameraNoise, RunningMedian
from phantompuck.controller.estimation.segments import FASTEST_M_S, LONGEST_OUTLIER_RUN
from phantompuck.controller.estimation.timing import SAME_FRAME_S
from phantompuck.core.geometry import Box, Vec
from phantompuck.core.records import record

LONGEST_COAST_S = 0.6  # a gantry hides a moving puck for less
_LONGEST_RESUME_S = 0.35  # by then the gate is so wide that a new puck would pass for the old one
_GATE = math.sqrt(
    18.0
)  # a Mahalanobis distance in 2 dimensions: 1 good reading in 8,000 is outside
_TRY_ALTERNATIVE = 2.0  # likewise, 1 in 7
_OFF_TABLE_M = 0.05  # more than any error of calibration
_LONGEST_PAIR_S = 0.15  # two readings further apart may have a bounce between them
_FALLBACK_S = 0.1  # longer than a run of outliers at 30 frames a second
_SLOWEST_FRAME_S = 0.045  # of a camera at 24 frames a second, with some jitter
_ON_TIME_S = 5e-5  # a prediction for a time this near will do: 0.5 mm at 10 m/s
_MOVING_M_S = 0.2  # noise alone does not give a resting puck this speed
_JUMP_M = 0.01  # the paths before and after a real hit pass nearer than this
_PUSH_S = 0.05  # a mallet may stay on the puck for this long
_BIAS_READINGS = 3  # that the moving average of residuals spans
_BIAS_GAIN = 0.3  # of that average
_WHITE_BIAS = 2 * math.log(2) * _BIAS_GAIN / (2 - _BIAS_GAIN)  # its median square, in white noise
_BIAS_GATE = 12.0  # in medians: passed by chance once in 2^12 readings


@record
class Estimate:
    """What the filter knows of the puck after a frame."""

    state: PuckState
    """Its time is the frame's stamp, less any jitter."""
    position_sd: float
    """In metres, on each axis."""
    velocity_sd: float
    """In m/s, on each axis."""
    age_s: float
    """Since the last hit, or since the puck was found."""
    unseen_s: float
    """Since the last reading that was accepted."""
    rejected: bool
    """This frame's reading was not accepted."""


class PuckFilter:
    """Follows the puck through bounces, hits, dropouts and wild readings.

    Args:
        model: The table. The attribute of that name may be swapped at any time.
        noise_m: A first guess at the standard deviation of a reading. The filter measures it.
    """

    def __init__(self, model: TableModel, noise_m: float) -> None:
        self.model, self.camera = model, CameraNoise(noise_m)
        margin = _OFF_TABLE_M
        self._table = Box((-margin, -margin), (model.length_m + margin, model.width_m + margin))
        self._track: Hypothesis | None = None
        self._fallback: Hypothesis | None = None
        self._held: Reading | None = None
        self._position: Vec | None = None
        self._stamp = self._time = self._new_at = -math.inf
        self._interval, self._misses, self._bias = 0.0, 0, 0j
        self._prepared: tuple[TableModel, Hypothesis, Hypothesis] | None = None
        # A shaking camera's errors are correlated, which raises the median.
        self._usual_bias = RunningMedian(_WHITE_BIAS, (_WHITE_BIAS, 10 * _WHITE_BIAS), step=1.04)

    def update(self, time: float, position: Vec | None) -> Estimate | None:
        """Take one frame's stamp, and the puck's position or `None` if it is unseen.

        There is no estimate until the puck has been seen twice, or once it is unseen for 0.6 s.
        """
        self.camera.learn()
        if time < self._stamp - LONGEST_COAST_S:  # the clock has been set back
            self.camera, self._stamp = CameraNoise(self.camera.noise_m), -math.inf
            self._track = self._fallback = self._held = None
        camera, rejected, repeated = self.camera, False, position == self._position
        # A logger that is faster than the camera gives each frame several times.
        again = repeated and position is not None and time < self._new_at + _SLOWEST_FRAME_S
        if time > self._stamp + SAME_FRAME_S and not again:
            if not repeated:
                self._new_at, self._position = time, position
            on_table = position is not None and position in self._table
            frame_time, time_sd = camera.tick(time, position if on_table and not repeated else None)
            self._stamp = time
            if frame_time != self._time:
                rejected = self._step(frame_time, time_sd, position if on_table else None, repeated)
            rejected = rejected or not (on_table or position is None)
        if (track := self._track) is None:
            return None
        if again and time - camera.offset_s > track.state.time:
            track = kalman.predict(self.model, track, time - camera.offset_s)
        state = on_stamps = track.state
        if camera.offset_s:
            on_stamps = PuckState(
                state.time + camera.offset_s, state.x, state.y, state.vx, state.vy, state.spin
            )
        return Estimate(
            on_stamps,
            math.sqrt(0.5 * (track.x[POSITION] + track.y[POSITION])),
            math.sqrt(0.5 * (track.x[VELOCITY] + track.y[VELOCITY])),
            state.time - track.born if state.time > track.born else 0.0,
            state.time - track.seen if state.time > track.seen else 0.0,
            rejected,
        )

    def prepare(self) -> None:
        """While waiting for a frame, do all that need not wait for it. This call is optional."""
        self.camera.learn()
        if track := self._track:
            ahead = kalman.predict(self.model, track, self._time + self._interval)
            self._prepared = self.model, track, ahead

    def _predicted(self, last: Hypothesis, time: float) -> Hypothesis:
        if self._prepared:
            model, track, ahead = self._prepared
            if model is self.model and track is last and abs(ahead.state.time - time) < _ON_TIME_S:
                return ahead
        return kalman.predict(self.model, last, time)

    def _step(self, time: float, time_sd: float, position: Vec | None, repeated: bool) -> bool:
        """Says whether the reading was rejected."""
        self._interval, self._time = time - self._time, time
        trusted_s = LONGEST_COAST_S if repeated or position is None else _LONGEST_RESUME_S
        last = self._track if self._track and time - self._track.seen <= trusted_s else None
        self._track = ahead = last and self._predicted(last, time)
        vx, vy = (last.state.vx, last.state.vy) if last else (0.0, 0.0)
        moving = math.hypot(vx, vy) > _MOVING_M_S
        # A tracker that has lost the puck may go on reporting its last place.
        if position is None or (repeated and moving):
            self._misses = LONGEST_OUTLIER_RUN
            return False
        camera, (x, y) = self.camera, position
        noise = camera.noise_m * camera.noise_m
        jitter = camera.jitter_s * camera.jitter_s + time_sd * time_sd
        reading = Reading(time, x, y, noise + jitter * vx * vx, noise + jitter * vy * vy)
        found = self._follow(last, ahead, reading) if last and ahead else None
        found = found or self._fall_back(reading) or self._start(ahead, reading)
        if found and not (last and _is_as_sure(found, last)):
            camera.cut()
        if moving and last and ahead:
            camera.note(reading, ahead, ahead.rebound is last.rebound and not self._misses)
        if found is None:
            self._held, self._misses = reading, self._misses + 1
            return True
        self._track, self._held, self._misses = found, None, 0
        return False

    def _follow(self, last: Hypothesis, ahead: Hypothesis, reading: Reading) -> Hypothesis | None:
        track, z = kalman.correct(self.model, ahead, reading)
        distance = abs(z)
        uncertain = distance > _TRY_ALTERNATIVE or ahead.rebound is not last.rebound
        if uncertain and (alternative := kalman.alternative(self.model, last, ahead)):
            other, prior_cost = alternative
            is_likelier = kalman.cost(other, reading) + prior_cost < kalman.cost(ahead, reading)
            if is_likelier or distance > _GATE:
                ahead = other
                track, z = kalman.correct(self.model, ahead, reading)
                distance = abs(z)
        if distance > _GATE:
            return None

        # A touch too gentle for the gate shows as residuals that are all on one side.
        self._bias += _BIAS_GAIN * (z - self._bias)
        bias, usual = abs(self._bias) ** 2, self._usual_bias.value
        if not track.readings % _BIAS_READINGS:
            self._usual_bias.update(bias > usual)
        if bias > _BIAS_GATE * usual and (dt := reading.time - last.state.time) > 0:
            self._bias, change = 0j, (self.camera.noise_m / dt) ** 2
            x, y = (kalman.inflated(axis, 0.0, change, 3 * dt) for axis in (ahead.x, ahead.y))
            return kalman.correct(self.model, replace(ahead, x=x, y=y), reading)[0]
        return track

    def _fall_back(self, reading: Reading) -> Hypothesis | None:
        if self._fallback is None or reading.time - self._fallback.seen > _FALLBACK_S:
            return None
        old = kalman.predict(self.model, self._fallback, reading.time)
        track, z = kalman.correct(self.model, old, reading)
        if abs(z) > _GATE:
            return None
        self._fallback = None
        return track

    def _start(self, old: Hypothesis | None, reading: Reading) -> Hypothesis | None:
        """A new track through the held reading and this one, with what carries over from `old`."""
        first = self._held
        if first is None or not SAME_FRAME_S < reading.time - first.time < _LONGEST_PAIR_S:
            return None
        new = kalman.start(self.model, first, reading)
        if abs(new.state.velocity) > FASTEST_M_S:
            return None
        self._bias = 0j
        if old is None:
            return new
        # The same velocity: within four standard deviations, and a tenth for the model's error.
        change = abs(new.state.velocity - old.state.velocity)
        parallel = change < 4 * math.sqrt(new.x[VELOCITY]) + 0.1 * abs(old.state.velocity)
        jumped = kalman.closest_approach(old, new) > _JUMP_M + 6 * self.camera.noise_m
        if parallel and jumped and self._misses < LONGEST_OUTLIER_RUN:
            return None  # a reflection, or a tracker that has slipped onto the puck's shadow
        if self._fallback is None or reading.time - self._fallback.seen > _FALLBACK_S:
            self._fallback = old

        rebound = old.rebound
        just_bounced = rebound and old.readings < 3 and change < rebound.impact.normal_in / 2
        same_spin = replace(new, state=replace(new.state, spin=old.state.spin), rim_sd=old.rim_sd)
        if parallel or just_bounced:  # the model was off, or the camera was
            return replace(same_spin, born=old.born, rebound=rebound, readings=old.readings)
        if jumped or reading.time - old.seen > _FALLBACK_S:
            return new  # the puck was moved, or too much may have happened unseen
        if old.seen - old.born < _PUSH_S:  # one long push, or a false start
            return same_spin
        return kalman.after_hit(self.model, old, new)


def _is_as_sure(new: Hypothesis, old: Hypothesis) -> bool:
    """Whether the velocity is about as certain as it was. A bounce or a hit makes it far less."""
    return new.x[VELOCITY] + new.y[VELOCITY] < 2.0 * (old.x[VELOCITY] + old.y[VELOCITY])
