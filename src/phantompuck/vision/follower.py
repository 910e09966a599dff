"""Tracks the puck in footage whose camera may drift."""

import cv2
import numpy as np

from phantompuck.core.frame import Frame, Image
from phantompuck.vision.appearance import Hint
from phantompuck.vision.arrays import Array
from phantompuck.vision.drift import WITH_RAILS, DriftWatch
from phantompuck.vision.search_grid import RAILS, Projection, whole_picture
from phantompuck.vision.tracker import Detection, Tracker

SLOW_CHECK_FRAMES = 12
"""How often the camera is checked while the puck is seen well, which needs little of it."""
FAST_CHECK_FRAMES = 3
_SEEN_WELL = 0.75
_STALE = 0.04
"""Once the picture has moved this share of its width, a newer frame becomes the reference."""


class Follower:
    """A `Tracker` that also follows a drifting camera, by the table's markings."""

    def __init__(
        self, hint: Hint, project: Projection | None = None, reference: Image | None = None
    ) -> None:
        """`project` holds in the picture `reference`, or else in the hint's."""
        self._tracker = Tracker(hint, project)
        project = project or whole_picture(hint.image)
        self._rails, self._region = project(RAILS), project(WITH_RAILS)
        self._drift = DriftWatch(hint.image if reference is None else reference, self._region)
        self._to_reference: Array = np.eye(3)
        self._motion: Array = np.eye(2, 3)
        self._unchecked = SLOW_CHECK_FRAMES
        self._sure = False

    @property
    def rails(self) -> Array:
        """The table's outline in the last frame, in pixels."""
        return cv2.transform(self._rails[None], self._motion)[0]  # type: ignore[no-any-return]

    def find(self, frame: Frame) -> Detection | None:
        """The puck in the next frame, or `None` if it is not seen."""
        self._unchecked += 1
        if self._unchecked >= (SLOW_CHECK_FRAMES if self._sure else FAST_CHECK_FRAMES):
            self._unchecked = 0
            if self._drift.stirred(frame.image) and self._drift.register(frame.image):
                self._follow(frame.image)
        found = self._tracker.find(frame.image, frame.time)
        self._sure = found is not None and found.confidence >= _SEEN_WELL
        return found

    def _follow(self, image: Image) -> None:
        self._motion = self._drift.motion @ self._to_reference
        self._tracker.follow_camera(self._motion)
        before, after = self._drift.matches
        if np.abs(after - before).max() > _STALE * image.shape[1]:
            self._drift = DriftWatch(image, cv2.transform(self._region[None], self._motion)[0])
            self._to_reference = np.vstack([self._motion, (0, 0, 1)])
