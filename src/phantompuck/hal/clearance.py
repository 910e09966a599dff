"""Keeps the paddle, as the camera sees it, off the rails.

Motors keep to their travel by step count. After a slip, or with a wrong scale, the end of that
travel can lie in a rail. So `RailGuard` estimates where the paddle truly is, moves targets away
from a rail, and brakes when one more frame of a plan would leave too little room to stop. Play goes
on in what is left of the travel. With the marker out of view nothing is known, and it brakes.
"""

import math
from collections import deque
from dataclasses import replace

from phantompuck.core.drive import Drive
from phantompuck.core.errors import RigFault, SafetyFault
from phantompuck.core.geometry import Vec, median_point, vec
from phantompuck.core.motion import Plan
from phantompuck.core.observation import Observation
from phantompuck.core.rails import PaddleTrail, Rails
from phantompuck.core.spec import RigSpec
from phantompuck.hal.slip import OffsetFilter, SlipWatch

MARGIN_M = 0.0015
"""The least room that is planned for, before the uncertainty of the estimate is added."""
MARGIN_SDS = 2.0
TARGET_MARGIN_M = 0.0015
"""Targets keep this much more room, so that noise does not brake a paddle that rests on one."""
SAME_ROOM_M = 0.0002
"""A few steps: less than this is rounding in the model of the drive."""
ON_TARGET_M = 0.0005
"""A paddle that rests this near its target goes nowhere, so there is nothing to work out."""
VEERING_M = 0.003
"""A drive that would rest this near the end of its travel may be veering from it."""
LATE_S = 0.005
"""Allows for a frame that comes late, and for a velocity that is measured over a whole frame."""
BLIND_FRAMES = 2
"""With its marker unseen for this many frames the paddle brakes, as it would for a slip."""
BLIND_STROKE_FRAMES = 4
"""Two dropouts in a row are common, and one frame of braking would spoil a shot."""
NOTICED_S = 0.3
LOST_IN_PLAY_S, LOST_IN_HOMING_S = 2.0, 0.2
"""A marker that is unseen for this long is a fault. Homing cannot be braked and then resumed."""
APPROACH_S = 0.16
"""Homing's speed towards a rail is measured over this long."""
HOMING_ZONE = 2 / 3
"""Homing may go at any speed while it keeps this share of the room that the travel leaves."""

MARKER_UNSEEN = (
    "The camera does not see the paddle, so it may not move. Uncover its marker, push it into "
    "view, or show it again with phantompuck calibrate --marker."
)


class RailGuard:
    """Give it every observation, and every plan before the motors have it."""

    def __init__(self, spec: RigSpec, expects_marker: bool) -> None:
        """Without `expects_marker`, the motors are trusted until the sensor first sees a paddle."""
        self.trail = PaddleTrail(Rails.of(spec), spec.camera.noise_m)
        self.expects_marker = expects_marker
        self._slip, self._offset = SlipWatch(spec.need_paddle().radius_m), OffsetFilter(spec)
        self._drive, self._camera = spec.need_drive(), spec.camera
        self._limits, self._rails = self._drive.limits, self.trail.rails
        self._time = self._seen_at = -math.inf
        self._unseen_frames = 0
        self._frame_s = 1 / spec.camera.fps
        self._stepped: complex | None = None
        self._velocity = 0j
        self._sent: deque[tuple[float, Plan | None]] = deque([(-math.inf, None)])
        """The plans that the motors have had since the last frame but one, and when."""

    @property
    def slipped(self) -> bool:
        """Whether the rig must home before it plays again."""
        return self._slip.slipped

    @property
    def long_blind(self) -> bool:
        """Whether the marker has been unseen for so long that people may take the rig for idle."""
        return self._unseen_frames > 0 and self._is_unseen_for(NOTICED_S)

    def start_afresh(self) -> None:
        """Call this when homing has ended."""
        self._slip.slipped = False
        self._offset.forget_offset()

    def observe(self, observation: Observation, playing: bool) -> None:
        """While `playing`, this raises `RigFault` on a large slip or a marker that stays unseen."""
        time, seen, before = observation.time, observation.paddle_seen, self._stepped
        counted = observation.paddle_stepped
        self._stepped = stepped = None if counted is None else complex(*counted)
        self._velocity = 0j
        if stepped is not None and before is not None and time > self._time:
            self._frame_s = time - self._time
            self._velocity = (stepped - before) / self._frame_s
        while len(self._sent) > 1 and self._sent[1][0] <= self._time:
            self._sent.popleft()
        self._time = time
        if seen is None:
            self._unseen_frames += 1
            if playing and self._is_unseen_for(LOST_IN_PLAY_S):
                raise RigFault(MARKER_UNSEEN)
            return
        self.trail.add(time, seen)
        elapsed = min(abs(time - self._seen_at), LOST_IN_PLAY_S)
        self.expects_marker, self._seen_at, self._unseen_frames = True, time, 0
        if stepped is not None:
            position = complex(*seen)
            self._offset.update(position, stepped, self._velocity, elapsed)
            if playing:
                self._slip.check(abs(position - stepped), abs(self._velocity), elapsed)

    def permit(self, plan: Plan | None, now: float) -> Plan | None:
        """What the motors may follow until the next frame: `plan`, one near it, or `None`."""
        if plan and self.expects_marker:
            if self._unseen_frames >= (BLIND_STROKE_FRAMES if plan.is_stroke else BLIND_FRAMES):
                plan = None
            elif self._stepped is not None:
                plan = self._clear_of_rails(plan, self._stepped, now)
        self._sent.append((now, plan))
        return plan

    def check_homing(self, now: float, start: Vec | None) -> None:
        """Raise `RigFault` if homing, which began at `start`, is unseen or is nearing a rail."""
        if self._is_unseen_for(LOST_IN_HOMING_S):
            raise RigFault(MARKER_UNSEEN)
        recent = self.trail.last(APPROACH_S, at_least=6)
        if start is None or len(recent) < 6:
            return
        lately, room = self._room_in(recent[-3:])
        noise = 3 * math.sqrt(2) * self.trail.median_sd(3)
        newest, workspace = recent[-1][1], self._limits.workspace
        zone = HOMING_ZONE * self._rails.least_room(workspace.low, workspace.high)
        if self._rails.room(newest) < zone:
            # The long stretch shows a slow approach through the noise. The short one shows braking.
            long_ago, far = self._room_in(recent[:3])
            just_now, near = self._room_in(recent[-6:-3])
            least = (far - room - noise) / (lately - long_ago)
            speed = max(min(least, (near - room + noise) / (lately - just_now)), 0.0)
            room -= speed * (now + self._frame_s - lately + speed / (2 * self._limits.acceleration))
        # A paddle that started against a rail may leave it.
        if room < min(MARGIN_M, self._rails.room(start) - noise / math.sqrt(2)):
            raise SafetyFault(
                f"Homing was stopped, because the camera saw the paddle head into a rail at "
                f"({newest[0]:.2f}, {newest[1]:.2f}) m. Check the limit switches and the motors' "
                "directions with phantompuck doctor."
            )

    def _is_unseen_for(self, seconds: float) -> bool:
        return self.expects_marker and self._time > self._seen_at + seconds

    def _room_in(self, sightings: list[tuple[float, Vec]]) -> tuple[float, float]:
        """The middle time of these sightings, and the paddle's room then."""
        position = median_point([position for _, position in sightings])
        return (sightings[0][0] + sightings[-1][0]) / 2, self._rails.room(position)

    def _clear_of_rails(self, plan: Plan, stepped: complex, now: float) -> Plan | None:
        limits, speed = self._limits, abs(self._velocity)
        if not (speed or plan.is_stroke) and abs(complex(*plan.position) - stepped) < ON_TARGET_M:
            return plan
        until = now + max(self._frame_s, 1 / self._camera.fps) + LATE_S
        reach = self._run_out(
            min(speed + limits.acceleration * (until - self._time), limits.speed), until
        )
        variance = self._offset.variance_near(stepped, reach) + self._offset.scatter
        margin = MARGIN_M + MARGIN_SDS * math.sqrt(variance / 2)
        if self._room_within(stepped, reach) >= margin + TARGET_MARGIN_M:
            return plan

        if not plan.is_stroke:
            plan = self._go_to(plan.position, plan.speed_limit, margin)
        elif (run_up := limits.eased(plan))[1] > until:
            waiting = self._go_to(run_up[0], plan.speed_limit, margin)
            plan = plan if waiting.position == run_up[0] else waiting
        # A paddle that only goes to safe targets can pass them by no more than its momentum.
        striking = plan.is_stroke or any(sent and sent.is_stroke for _, sent in self._sent)
        if not striking and self._room_within(stepped, self._run_out(speed, until)) >= margin:
            return plan

        if_braking, if_following = self._resting_points(plan, stepped, now, until)
        least = min(margin, self._room_within(if_braking, 0.0) - SAME_ROOM_M)
        return plan if self._room_within(if_following, 0.0) >= least else None

    def _resting_points(
        self, plan: Plan, stepped: complex, now: float, until: float
    ) -> tuple[complex, complex]:
        """Where the paddle rests if it brakes now, and if it follows `plan` till `until` first."""
        # The velocity is that of the moment between the last two frames. The model starts there.
        since, start = self._time - self._frame_s / 2, stepped - self._velocity * self._frame_s / 2
        model = Drive(self._drive, vec(start), self._velocity)
        for time, sent in (*self._sent, (now, plan)):
            model.follow(sent and replace(sent, time=sent.time - since), max(time - since, 0.0))
        if_braking, here = model.resting_point(now - since), model.position(now - since)
        if_following = complex(*model.resting_point(until - since))
        if vec(if_following) not in self._limits.workspace.inset(VEERING_M):
            # A drive that veers from one side of its travel may not brake along that side at all.
            if_following += complex(*model.position(until - since)) - complex(*here)
        return complex(*if_braking), if_following

    def _run_out(self, speed: float, until: float) -> float:
        """How far from its last observed place the paddle rests, if it brakes at `until`."""
        return speed * (until - self._time + speed / (2 * self._limits.acceleration))

    def _room_within(self, stepped: complex, distance: float) -> float:
        """The least true room, anywhere in the travel within `distance` of `stepped`."""
        clip, x, y = self._limits.workspace.clip, stepped.real, stepped.imag
        low = complex(*clip((x - distance, y - distance)))
        high = complex(*clip((x + distance, y + distance)))
        low += self._offset.offset_at(low)
        high += self._offset.offset_at(high)
        return self._rails.least_room((low.real, low.imag), (high.real, high.imag))

    def _go_to(self, target: Vec, speed_limit: float, margin: float) -> Plan:
        """A plan to go to `target`, or to the nearest point that truly has room."""
        offset = self._offset.offset_at(complex(*target))
        true = vec(complex(*target) + offset)
        if (safe := self._rails.clip(true, margin + TARGET_MARGIN_M)) != true:
            target = self._limits.workspace.clip(vec(complex(*safe) - offset))
        return Plan(target, speed_limit=speed_limit)
