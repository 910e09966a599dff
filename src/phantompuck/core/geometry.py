"""Points and boxes on the table, in metres.

The origin is the corner of the playing surface on the robot's right. x runs along the table away
from the robot, and y across it, so the right rail is y = 0.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

Vec = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Box:
    """A rectangle with its sides along the axes."""

    low: Vec
    high: Vec

    @property
    def centre(self) -> Vec:
        return (self.low[0] + self.high[0]) / 2, (self.low[1] + self.high[1]) / 2

    def __contains__(self, point: Vec) -> bool:
        return self.low[0] <= point[0] <= self.high[0] and self.low[1] <= point[1] <= self.high[1]

    def clip(self, point: Vec) -> Vec:
        """The point of the box that is nearest to `point`."""
        # Every frame comes through here, and min and max would take four times as long.
        (x, y), (x0, y0), (x1, y1) = point, self.low, self.high
        return x0 if x < x0 else x1 if x > x1 else x, y0 if y < y0 else y1 if y > y1 else y

    def inset(self, margin: float) -> "Box":
        """This box with every side moved in by `margin`."""
        return Box(
            (self.low[0] + margin, self.low[1] + margin),
            (self.high[0] - margin, self.high[1] - margin),
        )


def vec(point: complex) -> Vec:
    """Where speed matters a point is x + iy, which is several times faster than a pair."""
    return point.real, point.imag


def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


def circle_entry(start: complex, change: complex, radius: float) -> float:
    """The multiple of `change` that takes `start` into a circle about the origin, or infinity."""
    x, y, dx, dy = start.real, start.imag, change.real, change.imag
    if (closing := -x * dx - y * dy) <= 0.0:
        return math.inf
    outside = x * x + y * y - radius * radius
    discriminant = closing * closing - (dx * dx + dy * dy) * outside
    if discriminant < 0:
        return math.inf
    return max(outside, 0.0) / (closing + math.sqrt(discriminant))


def capped(vector: Vec, length: float) -> Vec:
    """`vector`, shortened to `length` if it is longer."""
    size = math.hypot(*vector)
    return vector if size <= length else (vector[0] * length / size, vector[1] * length / size)


def median_point(points: Sequence[Vec]) -> Vec:
    """The median on each axis, which a few wild readings do not shift."""
    return statistics.median(x for x, _ in points), statistics.median(y for _, y in points)
