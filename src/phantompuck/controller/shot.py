"""The record of one shot, and how the control loop gathers it."""

import math
from collections import deque
from dataclasses import dataclass, field

from phantompuck.controller.aiming import Strike
from phantompuck.controller.estimation import Estimate
from phantompuck.controller.track import Track
from phantompuck.core.observation import Observation
from phantompuck.core.spec import RigSpec
from phantompuck.hal import Correction

APPROACH_S = 1.0  # how much of the time before contact a shot's track keeps: one whole glide
LEAVING_S = 0.1  # by this long after contact, the estimate shows whether the puck was sent away
AFTERMATH_S = 0.08  # the track runs on this long, so that it shows the bounce off the far rail
LONGEST_FLIGHT_S = 4.0  # a puck that takes longer has all but stopped
SHOT_M_S = 0.5  # a puck that comes in slower than this is not a person's shot
BETWEEN_S = 2.5  # a track between shots spans a few bounces, and does not hold up the learner


@dataclass(frozen=True, slots=True)
class Shot:
    number: int
    """Counts from 1 within the run."""
    strike: Strike | None
    """`None` if the puck came and went with no stroke at it."""
    track: Track
    correction: Correction = field(default_factory=Correction)
    homings: int = 0
    """These two say how the rig was set up: see `Rig`."""


@dataclass(frozen=True, slots=True)
class BetweenShots(Shot):
    """A stretch between two shots. It has the number of the one before, and is not counted."""


class ShotRecorder:
    """Keeps recent observations, and cuts a `Shot` from them when a struck puck's flight ends."""

    def __init__(self, spec: RigSpec) -> None:
        self.count = 0
        self._goal_line = spec.table.length_m - spec.puck.radius_m
        kept = int(2 * (APPROACH_S + LONGEST_FLIGHT_S) * spec.camera.fps)
        self._recent: deque[Observation] = deque(maxlen=kept)
        self._flying: Strike | None = None
        self._ends_at, self._is_backward = math.inf, False
        self._had_puck, self._incoming_at = False, -math.inf
        self._setup = Correction(), 0

    @property
    def in_flight(self) -> bool:
        return self._flying is not None

    def set_up(self, correction: Correction, homings: int) -> None:
        """No track spans a change in the rig's set-up."""
        if (correction, homings) != self._setup:
            self._setup = correction, homings
            self._recent.clear()

    def begin(self, strike: Strike) -> Shot | None:
        """A stroke has been made. Returns the previous shot if this cuts it short."""
        previous = self.end() if self._flying else None
        self._flying, self._ends_at = strike, strike.puck.time + LONGEST_FLIGHT_S
        self._is_backward = strike.aim.lane.is_backward
        return previous

    def watch(self, observation: Observation, puck: Estimate | None) -> Shot | None:
        """Take in one frame. Returns the shot that it completes, if any."""
        self._recent.append(observation)
        if self._flying is None:
            return self._cut_between(puck)
        if observation.time < self._flying.puck.time + LEAVING_S:
            return None
        # A bank off the robot's end rail starts backwards. Its flight is not over for that.
        self._is_backward &= puck is not None and puck.state.vx <= 0
        is_over = puck is None or puck.state.vx <= 0 or puck.state.x >= self._goal_line
        if is_over and not self._is_backward:
            self._ends_at = min(self._ends_at, observation.time + AFTERMATH_S)
        return self.end() if observation.time >= self._ends_at else None

    def end(self) -> Shot:
        """Close the shot in flight or, if there is none, record one that was never struck."""
        strike, self._flying = self._flying, None
        start = strike.puck.time - APPROACH_S if strike else -math.inf
        track = Track.of(row for row in self._recent if row.time >= start)
        self._recent.clear()
        self.count += 1
        return Shot(self.count, strike, track, *self._setup)

    def between(self, since: float = -math.inf, until: float = math.inf) -> BetweenShots:
        """Hand over what was seen between these times, and drop what came before."""
        rows = []
        while self._recent and self._recent[0].time <= until:
            rows.append(self._recent.popleft())
        track = Track.of(row for row in rows if row.time >= since)
        return BetweenShots(self.count, None, track, *self._setup)

    def _cut_between(self, puck: Estimate | None) -> BetweenShots | None:
        vanished, self._had_puck = self._had_puck and puck is None, puck is not None
        first, last = self._recent[0].time, self._recent[-1].time
        if vanished and last - first > APPROACH_S:
            return self.between()
        if puck and puck.state.vx < -SHOT_M_S:
            self._incoming_at = last
        # Cut where no shot is on its way in, since it may be one to learn from.
        is_quiet = last - self._incoming_at > APPROACH_S
        if last - first > APPROACH_S + BETWEEN_S * (1 if is_quiet else 2):
            return self.between(until=last - APPROACH_S)
        return None
