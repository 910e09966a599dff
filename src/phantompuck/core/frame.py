"""Pictures, and whatever supplies them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Rows by columns by blue, green and red, as OpenCV has it."""


@dataclass(frozen=True, slots=True)
class Frame:
    """One picture from a camera or a video."""

    image: Image
    time: float
    """The rig time of capture. A back end gives the time at which the frame arrived."""
    index: int
    """Counts every frame that the source made, so a gap is a dropped frame."""


class Camera(Protocol):
    """A source of frames. A back end may implement it."""

    def read(self) -> Frame:
        """Wait for a frame that has not been returned before, and give the newest.

        Raises `RigFault` when frames stop coming.
        """

    def close(self) -> None:
        """Release the camera. It is called once."""
