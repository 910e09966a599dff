"""A colour space that suits shadows.

A colour's *features* are the logarithm of its brightness, and two differences between the
logarithms of its channels. A shadow takes about the same share of the light from each channel, so
it lowers the first feature and leaves the other two almost as they were.
"""

import cv2
import numpy as np

from phantompuck.vision.arrays import Array

BRIGHTNESS, WARMTH, GREENNESS = range(3)
"""The features. Warmth is red over blue, and greenness is green over both."""
PER_LOG = 72
"""Feature levels to one unit of natural logarithm, so that a level is 1.4%."""
NEUTRAL = 128
"""The warmth and the greenness of grey."""

_DARK_LEVELS = 10
"""Added before the logarithm, which would otherwise magnify noise in dark cells without bound."""
_NOISE_LEVELS = 5.0
"""About two standard deviations of a webcam's noise, in pixel levels."""
_LEVELS = np.arange(256)
TO_LOG = np.rint(PER_LOG * np.log1p(_LEVELS / _DARK_LEVELS)).astype(np.uint8)
NOISE = np.outer(
    PER_LOG * _NOISE_LEVELS / (_DARK_LEVELS * np.exp(_LEVELS / PER_LOG)), np.sqrt([1 / 3, 2, 1.5])
)
"""For each level of brightness, the noise in each feature."""


class Exposure:
    """Converts colours that were seen in changed light to those of the calibration's light."""

    def __init__(self, gain: Array) -> None:
        """`gain` is how many times brighter the light is now, in blue, green and red."""
        self.gain = gain
        self._levels = np.rint(_LEVELS[:, None] / gain).clip(0, 255).astype(np.uint8)[None]
        self.logs: Array = TO_LOG[self._levels[0].T].copy()
        """For each channel and each level, the logarithm of its converted level."""

    def differs(self, other: "Exposure", share: float) -> bool:
        """Whether any colour's gain is further than `share` from the other's."""
        return bool(np.abs(self.gain / other.gain - 1).max() > share)

    def colours(self, seen: Array) -> Array:
        return cv2.LUT(seen, self._levels)
