"""Turns each frame of a calibrated camera into a `Sighting`.

The puck, the paddle and intrusion decide the next plan, so `process` looks for them at once. All
else is left to `upkeep`, which runs while the rig waits for its next frame.
"""

import cmath
import math

import numpy as np

from phantompuck.core.frame import Frame, Image
from phantompuck.core.geometry import Vec
from phantompuck.core.observation import Sighting
from phantompuck.core.spec import RigSpec
from phantompuck.vision.alignment import fit_similarity
from phantompuck.vision.calibration import Calibration, size_of
from phantompuck.vision.intrusion import IntrusionDetector, Pose
from phantompuck.vision.opponent import OpponentDetector
from phantompuck.vision.robot_views import RobotViews

OPPONENT_FRAMES = 4
LANDMARK_FRAMES = 32
"""How often the opponent and the table's corners are looked for."""
MARKER_COAST_S = 0.06
"""How long an unseen marker is taken to move on as it did. After that the robot is expected to
stay there, and if it does not, it counts as an intruder."""
_SHARP_M = 0.012
"""A marker that moves less than this in a frame is not blurred all over."""
_STEADY_M = 0.003
"""The hand check is not upset by a camera that has moved less than this."""


class Pipeline:
    def __init__(self, spec: RigSpec, calibration: Calibration) -> None:
        calibration.check_spec(spec)
        self._calibration = calibration
        self._length_m, self._width_m = spec.table.length_m, spec.table.width_m
        self._puck = calibration.puck_tracker(spec)
        self._marker = calibration.marker_tracker(spec)
        self._drift = calibration.drift_watch()
        self._alignment = alignment = calibration.alignment_for(spec)
        self._turn, self._shift = cmath.rect(1, alignment.turn_rad), complex(*alignment.shift_m)
        self._paddle_radius = spec.need_paddle().radius_m
        self._acceleration = spec.need_drive().max_accel_m_s2

        x, y, above = calibration.view.camera.tolist()
        self._below_camera = complex(x, y)
        self._parallax = above / (above - alignment.marker_height_m)
        self._unbump = 1 + 0j, 0j
        """The factor and shift that take a point to where it was before the camera moved."""
        discs = self._puck.appearance, self._marker.appearance
        self._intrusion = IntrusionDetector(spec, calibration, *discs)
        self._opponent = OpponentDetector(spec, calibration)

        self._count = 0
        self._robot, self._robot_velocity = complex(*calibration.parked[1]), 0j
        self._robot_time = -math.inf
        self._last: tuple[Frame, Vec | None] | None = None
        self._is_kept_up = True
        self._mallet: Vec | None = None
        self._landmarks: tuple[Vec, ...] = ()
        self._corners: tuple[Vec, ...] = spec.table.corners
        self._followed: tuple[Vec, ...] = self._corners

    def process(self, frame: Frame) -> Sighting:
        """What the frame shows. The opponent and the landmarks come from an earlier frame."""
        self.upkeep()
        if not self._count:
            self._calibration.check_size(size_of(frame.image))
        marker = self._marker.locate(frame.image, frame.time)
        puck = self._in_metres(self._puck.locate(frame.image, frame.time, marker))
        paddle = self._in_metres(marker)
        if puck and paddle and math.dist(puck, paddle) < self._paddle_radius:
            puck = None  # a piece of the paddle, cut to size by the gantry
        intrusion = self._intrusion.detect(frame, self._pose(paddle, frame.time), self._smear(puck))
        self._last, self._is_kept_up = (frame, puck), False
        return Sighting(
            frame.time - self._alignment.delay_s,
            self._aligned(puck),
            self._aligned(paddle),
            self._aligned(self._mallet),
            self._landmarks,
            intrusion,
        )

    def upkeep(self) -> None:
        """Finish with the last frame. If this is not called, the next `process` calls it."""
        if self._is_kept_up or self._last is None:
            return
        (frame, puck), turn = self._last, self._count % LANDMARK_FRAMES
        self._count, self._is_kept_up = self._count + 1, True
        self._puck.update()
        self._marker.update()
        self._intrusion.learn()
        self._landmarks = self._find_corners(frame.image) if turn == 0 else ()
        if turn % OPPONENT_FRAMES == 1:
            self._mallet = self._opponent.detect(
                frame.image, self._intrusion.exposure, puck, self._robot.real, learn=turn == 1
            )

    @property
    def suspected_at(self) -> float:
        """The time of the last frame that may have shown a hand."""
        return self._intrusion.suspected_at

    def robot_views(self) -> RobotViews:
        """The robot as it has been seen since this pipeline was made."""
        return self._intrusion.recent_views()

    def _pose(self, paddle: Vec | None, time: float) -> Pose:
        """An exposure may last the whole frame, so the robot may be smeared over half a step."""
        interval = time - self._last[0].time if self._last else 0.0
        if paddle:
            factor, shift = self._unbump
            hidden = self._below_camera + (complex(*paddle) - self._below_camera) * self._parallax
            position, elapsed = hidden * factor + shift, time - self._robot_time
            is_recent = 0 < elapsed < max(MARKER_COAST_S, 2 * interval)
            self._robot_velocity = (position - self._robot) / elapsed if is_recent else 0j
            self._robot, self._robot_time = position, time
        unseen_s = min(time - self._robot_time, MARKER_COAST_S)
        position = self._robot + self._robot_velocity * unseen_s
        step_m = abs(self._robot_velocity) * interval
        error_m = (step_m + self._acceleration * unseen_s**2) / 2
        return Pose((position.real, position.imag), error_m, paddle is not None, step_m < _SHARP_M)

    def _smear(self, puck: Vec | None) -> tuple[Vec, Vec] | None:
        """The line that the puck covers in an exposure as long as the frame."""
        if puck is None:
            return None
        before = self._last and self._last[1]
        (x, y), (x0, y0) = puck, before or puck
        dx, dy = (x - x0) / 2, (y - y0) / 2
        if math.hypot(dx, dy) > 2 * self._paddle_radius:  # no puck is so fast: this is another one
            return puck, puck
        return (x - dx, y - dy), (x + dx, y + dy)

    def _find_corners(self, image: Image) -> tuple[Vec, ...]:
        """Where the table's corners seem to be; empty if the table is not recognised."""
        before = self._corners
        if self._drift.stirred(image):
            if not self._drift.register(image):
                return ()
            corners = self._calibration.apparent_corners(self._drift).tolist()
            self._corners = tuple((x, y) for x, y in corners)
        # One measurement may be wrong, so the hand check follows a move only when two agree.
        if _shift_m(before, self._corners) < _STEADY_M < _shift_m(self._followed, self._corners):
            self._followed = self._corners
            seen, true = np.array([self._corners, self._calibration.view.corners_m]).dot((1, 1j))
            self._unbump = fit_similarity(seen, true)
            self._intrusion.follow_camera(self._drift.motion)
        return self._corners

    def _in_metres(self, share: Vec | None) -> Vec | None:
        return (share[0] * self._length_m, share[1] * self._width_m) if share else None

    def _aligned(self, point: Vec | None) -> Vec | None:
        if point is None:
            return None
        moved = complex(*point) * self._turn + self._shift
        return moved.real, moved.imag


def _shift_m(before: tuple[Vec, ...], after: tuple[Vec, ...]) -> float:
    return max(map(math.dist, before, after))
