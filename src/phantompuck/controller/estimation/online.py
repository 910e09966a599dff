"""Follows the puck and learns the table together, from an endless stream of readings."""

import math
from collections.abc import Callable
from dataclasses import replace

from phantompuck.controller.estimation.filter import Estimate, PuckFilter
from phantompuck.controller.estimation.fit import TableFit
from phantompuck.controller.estimation.model import TableModel
from phantompuck.controller.estimation.spin import Collision
from phantompuck.controller.estimation.surveying import Survey, survey
from phantompuck.core.geometry import Box, Vec

_EVERY_S = 0.5  # about one bounce in a game
_SETTLED_S = 0.2  # a bounce is measured once the glide after it has ended, or is this long
_MOST_READINGS = 2000  # bounds the memory, whatever the frame rate
_IN_PLAY_M_S = 0.3  # a resting puck's readings repeat, and so understate the noise
_UNSEEN = math.nan, math.nan


class Surveyor:
    """Cuts a stream into surveys that neither share nor split any glide or bounce."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._places: list[Vec] = []
        self._previous: Collision | None = None
        self._due = math.inf

    def add(self, time: float, position: Vec | None) -> bool:
        """Take a reading, and say whether it is time to call `take`."""
        if not self._times or time < self._times[-1] - _EVERY_S:
            self._times, self._places, self._previous, self._due = [], [], None, time + _EVERY_S
        self._times.append(time)
        self._places.append(position or _UNSEEN)
        return time >= self._due or len(self._times) >= _MOST_READINGS

    def take_all(
        self, model: TableModel, noise_m: float, jitter_s: float = 0.0, smooth: bool = True
    ) -> Survey:
        """The survey of all the readings so far. The arguments are those of `survey`."""
        times, places, self._times, self._places = self._times, self._places, [], []
        return survey(model, noise_m, times, places, self._previous, jitter_s, smooth)

    def take(
        self, model: TableModel, noise_m: float, jitter_s: float = 0.0, smooth: bool = True
    ) -> Survey:
        """The survey of all that is complete. A glide that may go on is kept for the next time."""
        times, places, now = self._times, self._places, self._times[-1]
        found = self.take_all(model, noise_m, jitter_s, smooth)
        self._due = now + _EVERY_S
        glides = found.glides
        if len(glides) > 1 and now - glides[-1].start < _SETTLED_S:
            glides = glides[:-1]
        if not glides or now - glides[-1].end > _EVERY_S or len(times) >= _MOST_READINGS:
            return found
        *done, last = glides
        bounces = tuple(b for b in found.bounces if b.before.start < last.start)
        strikes = tuple(s for s in found.strikes if s.before.start < last.start)
        collisions = tuple(c for c in found.collisions if c.time < last.time)
        self._previous = collisions[-1] if collisions else self._previous
        first = min(range(len(times)), key=lambda i: abs(times[i] - last.start))
        self._times, self._places = times[first:], places[first:]
        return replace(
            found, glides=tuple(done), bounces=bounces, strikes=strikes, collisions=collisions
        )


class OnlineEstimator:
    """A `PuckFilter` whose model a `TableFit` keeps improving, from the same readings.

    Args:
        fit: What is known of the table. It is updated about twice a second.
        noise_m: A first guess at the standard deviation of a reading.
        witness: Is shown each survey just before the fit learns from it.
    """

    def __init__(
        self, fit: TableFit, noise_m: float, witness: Callable[[Survey], None] | None = None
    ) -> None:
        self.fit, self._witness = fit, witness
        self._filter = PuckFilter(fit.model, noise_m)
        self._surveyor = Surveyor()
        self._log_noise, self._moving_glides = math.log(noise_m), 0
        self._table = Box((0.0, 0.0), (fit.model.length_m, fit.model.width_m))

    @property
    def noise_m(self) -> float:
        """The camera's usual noise, over all the play so far."""
        return math.exp(self._log_noise)

    @property
    def polled_fps(self) -> float | None:
        """The camera's own rate, if the readings are from a logger that polls it."""
        return self._filter.camera.polled_fps

    def update(self, time: float, position: Vec | None) -> Estimate | None:
        """Take one frame, as `PuckFilter.update` does."""
        estimate = self._filter.update(time, position)
        on_table = position if position and position in self._table else None
        if self._surveyor.add(self._filter.camera.exposed, on_table):
            self._learn(self._surveyor.take)
        return estimate

    def finish(self) -> None:
        """Learn from the last readings of a stream that has ended."""
        self._learn(self._surveyor.take_all)

    def _learn(self, take: Callable[[TableModel, float, float, bool], Survey]) -> None:
        camera = self._filter.camera
        found = take(self.fit.model, camera.noise_m, camera.jitter_s, not camera.polled_fps)
        for glide in found.glides:
            if glide.speed > _IN_PLAY_M_S:
                self._moving_glides += 1
                _, across_sd = glide.noise_m
                error = math.log(across_sd) - self._log_noise
                self._log_noise += error / self._moving_glides
        if found.glides:
            if self._witness:
                self._witness(found)
            self.fit.add(found)
            self._filter.model = self.fit.model
