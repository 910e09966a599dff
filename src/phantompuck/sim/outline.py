"""Where the simulated rails really are, as short sections of straight pieces."""

import cmath
import math
from collections.abc import Iterator
from typing import NamedTuple, Self

from phantompuck.core.geometry import Box
from phantompuck.core.spec import RigSpec
from phantompuck.sim.hidden import Hidden
from phantompuck.sim.scene import Rail

SIDE_PIECES = 24
CORNER_PIECES = 12
SECTION_PIECES = 4


class Section(NamedTuple):
    rail: Rail
    points: list[complex]
    """The ends of its pieces, in order."""
    low: complex
    high: complex
    """These two are corners of the box that holds them."""


class RailPlaces(NamedTuple):
    """The four rails at their middles, and their skews."""

    length: float
    width: float
    near: tuple[float, float]
    far: tuple[float, float]
    right: tuple[float, float]
    left: tuple[float, float]

    @classmethod
    def of(cls, spec: RigSpec, hidden: Hidden) -> Self:
        length, width, physics = spec.table.length_m, spec.table.width_m, hidden.physics
        near, far, right, left = physics.near, physics.far, physics.right, physics.left
        return cls(
            length,
            width,
            (near.inset_m, -near.skew),
            (length - far.inset_m, -far.skew),
            (right.inset_m, right.skew),
            (width - left.inset_m, left.skew),
        )

    def box(self, place: complex) -> Box:
        """Where the four rails are, level with `place`."""
        x0, y0, x1, y1 = self._level_with(place.real, place.imag)
        return Box((x0, y0), (x1, y1))

    def displaced(self, point: complex) -> complex:
        """A point of the nominal table, stretched to lie between the rails as they really are."""
        x, y = point.real, point.imag
        along, across = x / self.length, y / self.width
        for _ in range(2):  # moving along a skewed rail changes where that rail is
            x0, y0, x1, y1 = self._level_with(x, y)
            x, y = x0 + (x1 - x0) * along, y0 + (y1 - y0) * across
        return complex(x, y)

    def _level_with(self, x: float, y: float) -> tuple[float, float, float, float]:
        length, width, near, far, right, left = self
        x, y = x - length / 2, y - width / 2
        return (
            near[0] + near[1] * y,
            right[0] + right[1] * x,
            far[0] + far[1] * y,
            left[0] + left[1] * x,
        )


def sections(spec: RigSpec, hidden: Hidden) -> Iterator[Section]:
    """All the rails, with a gap for each goal."""
    table = spec.table
    length, width, corner = table.length_m, table.width_m, table.corner_radius_m
    shares = [piece / SIDE_PIECES for piece in range(SIDE_PIECES + 1)]
    side = [corner + share * (length - 2 * corner) for share in shares]
    lines: list[tuple[Rail, list[complex]]] = [
        ("right", [complex(x, hidden.right_warp.at(s)) for x, s in zip(side, shares, strict=True)]),
        (
            "left",
            [complex(x, width - hidden.left_warp.at(s)) for x, s in zip(side, shares, strict=True)],
        ),
    ]
    post = (width - table.goal_width_m) / 2
    ends: tuple[tuple[Rail, float], ...] = (("near", 0.0), ("far", length))
    for rail, x in ends:
        lines.append((rail, [complex(x, corner), complex(x, post)]))
        lines.append((rail, [complex(x, width - post), complex(x, width - corner)]))
    for quarter, centre in enumerate(
        [
            complex(length - corner, width - corner),
            complex(corner, width - corner),
            complex(corner, corner),
            complex(length - corner, corner),
        ]
    ):
        turns = [quarter + piece / CORNER_PIECES for piece in range(CORNER_PIECES + 1)]
        lines.append(("corner", [centre + cmath.rect(corner, t * math.pi / 2) for t in turns]))
    displaced = RailPlaces.of(spec, hidden).displaced
    for rail, nominal in lines:
        line = list(map(displaced, nominal))
        for first in range(0, len(line) - 1, SECTION_PIECES):
            points = line[first : first + SECTION_PIECES + 1]
            xs, ys = [p.real for p in points], [p.imag for p in points]
            yield Section(rail, points, complex(min(xs), min(ys)), complex(max(xs), max(ys)))
