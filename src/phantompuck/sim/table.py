"""The table in pymunk: where the rails are, and what a contact does to the puck.

pymunk notices a contact only at the end of a step, by when the puck has sunk in and the normal is
wrong. So a swept query finds the impact first, and the solver runs with the puck placed just there.
"""

import itertools
import math
from typing import NamedTuple

import pymunk

from phantompuck.core.geometry import Box, Vec, capped, vec
from phantompuck.core.spec import RigSpec
from phantompuck.sim.hidden import Hidden
from phantompuck.sim.outline import RailPlaces, sections
from phantompuck.sim.scene import End, Rail

SKIN_M = 1e-6
"""The puck is kept this far off a rail, so that its next sweep starts in the clear."""
OVERLAP_M = 1e-8
"""The overlap that makes pymunk see a contact."""
INSTANT_S = 1e-12
PARKED = (-10.0, -10.0)
OFF_TABLE = (-20.0, -20.0)
EVERYTHING = pymunk.ShapeFilter()


class Impact(NamedTuple):
    """The puck against a rail."""

    position: complex
    normal: complex
    rail: Rail


class Motion(NamedTuple):
    velocity: complex
    spin: float


class Table:
    def __init__(self, spec: RigSpec, hidden: Hidden) -> None:
        radius, paddle_radius = spec.puck.radius_m, spec.need_paddle().radius_m
        self._spec, self._hidden, self._places = spec, hidden, RailPlaces.of(spec, hidden)
        self._reach = radius + paddle_radius
        self._space = pymunk.Space()
        self._space.collision_slop = SKIN_M
        self._space.collision_persistence = 1
        # With this moment, a rail that grips takes that share of the slip: a third, for a disc.
        grip = hidden.physics.rail_grip
        self._puck = pymunk.Body(1.0, radius**2 * grip / (1 - grip))
        self._paddle = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self._paddle.position = PARKED
        self._puck_shape = pymunk.Circle(self._puck, radius)
        paddle_shape = _neutral(pymunk.Circle(self._paddle, paddle_radius))
        self._space.add(self._puck, self._puck_shape, self._paddle, paddle_shape)

        # pymunk's index ignores the radius of a swept query, and so misses glancing blows. In this
        # second space the rails are thickened by the puck's radius, and the puck is a point.
        self._thick = pymunk.Space()
        self._rails: dict[pymunk.Shape, Rail] = {}
        self._unmet: dict[pymunk.Shape, tuple[Vec, Vec]] = {}
        """The pieces that the solver does not have yet. A short episode meets only a few."""
        self._unbuilt = list(sections(spec, hidden))
        """Nor does this space have a section before the puck comes near it."""

        warp = max(abs(w.bow_m) + abs(w.skew_m) for w in (hidden.right_warp, hidden.left_warp))
        corner = max(spec.table.corner_radius_m - radius, 0.0) * (1 - math.sqrt(0.5))
        rooms = [self._places.box(complex(*place)) for place in spec.table.corners]
        near, right = (max(room.low[axis] for room in rooms) for axis in (0, 1))
        far, left = (min(room.high[axis] for room in rooms) for axis in (0, 1))
        self._free_area = Box((near, right), (far, left)).inset(radius + warp + corner + 0.001)
        self._middle = complex(*self._free_area.centre)
        middle = self._places.box(complex(*spec.table.surface.centre))
        self.lines: dict[End, tuple[float, float]] = {
            "near": (near + radius + 2 * SKIN_M, middle.low[0]),
            "far": (far - radius - 2 * SKIN_M, middle.high[0]),
        }
        """At each end, the x of the puck's centre just before the rail, and when it is a goal."""

    def __reduce__(self) -> tuple[type["Table"], tuple[RigSpec, Hidden]]:
        """A table keeps nothing between contacts, and is quicker built than copied."""
        return Table, (self._spec, self._hidden)

    def is_open(self, start: complex, end: complex) -> bool:
        """Whether the way from `start` to `end` is so far from the rails as to need no sweep."""
        (x0, y0), (x1, y1) = self._free_area.low, self._free_area.high
        return (
            x0 < end.real < x1
            and y0 < end.imag < y1
            and x0 < start.real < x1
            and y0 < start.imag < y1
        )

    def clear_of_rails(self, position: complex) -> complex:
        """A place for the puck that is as near to `position` as the rails allow."""
        if self.is_open(position, position):
            return position
        radius = self._spec.puck.radius_m
        corner = max(self._spec.table.corner_radius_m, radius)
        core = complex(*self._places.box(position).inset(corner).clip(vec(position)))
        position = core + complex(*capped(vec(position - core), corner - radius))
        while rails := self.rails_near(position, 0.0):
            position = max(rails, key=lambda rail: abs(rail.position - position)).position
        return position

    def sweep(self, start: complex, end: complex) -> Impact | None:
        """The first rail that the puck meets on the straight way from `start` to `end`."""
        self._build_near(start, end, 0.0)
        hit = self._thick.segment_query_first(vec(start), vec(end), 0.0, EVERYTHING)
        if hit is None:
            return None
        return self._impact(hit.shape.point_query(vec(start + (end - start) * hit.alpha)))

    def rails_near(self, position: complex, distance: float) -> list[Impact]:
        """The rails that the puck is within `distance` of touching, nearest first."""
        self._build_near(position, position, distance)
        found = self._thick.point_query(vec(position), distance, EVERYTHING)
        # pymunk's own order depends on which sections were built first, and so differs in a copy.
        found.sort(key=lambda near: (near.distance, *near.point, self._rails[near.shape]))
        return [self._impact(near) for near in found]

    def bounce(self, impact: Impact, puck: Motion, restitution: float, friction: float) -> Motion:
        position = impact.position - impact.normal * (SKIN_M + OVERLAP_M)
        self._build_near(position, position, SKIN_M)
        for near in self._thick.point_query(vec(position), SKIN_M, EVERYTHING):
            if ends := self._unmet.pop(near.shape, None):
                self._space.add(_neutral(pymunk.Segment(self._space.static_body, *ends, 0.0)))
        return self._solve(position, puck, restitution, friction)

    def strike(
        self, normal: complex, paddle: complex, puck: Motion, restitution: float, friction: float
    ) -> Motion:
        """The puck after a paddle moving at `paddle` has met it; `normal` points at the puck."""
        # Only directions matter, so the two meet in mid-table, where no rail can join in.
        position = self._middle
        self._paddle.position = vec(position - normal * (self._reach - OVERLAP_M))
        self._paddle.velocity = vec(paddle)
        after = self._solve(position, puck, restitution, friction)
        self._paddle.position = PARKED
        return after

    def _build_near(self, start: complex, end: complex, distance: float) -> None:
        """Build the sections that the puck could come within `distance` of, on this way."""
        radius = self._spec.puck.radius_m
        (x0, x1), (y0, y1) = sorted((start.real, end.real)), sorted((start.imag, end.imag))
        reach = radius + distance + 2 * SKIN_M
        x0, y0, x1, y1 = x0 - reach, y0 - reach, x1 + reach, y1 + reach
        for section in self._unbuilt.copy():
            rail, points, low, high = section
            if x1 < low.real or x0 > high.real or y1 < low.imag or y0 > high.imag:
                continue
            self._unbuilt.remove(section)
            shapes: list[pymunk.Shape] = []
            for ends in itertools.pairwise(map(vec, points)):
                if math.dist(*ends) > SKIN_M:
                    shapes.append(pymunk.Segment(self._thick.static_body, *ends, radius))
                    self._unmet[shapes[-1]] = ends
            if shapes and rail in ("near", "far"):
                # A sweep can miss a segment's rounded end, which matters where that is a goal post.
                shapes += [pymunk.Circle(self._thick.static_body, radius, vec(p)) for p in points]
            self._rails.update(dict.fromkeys(shapes, rail))
            self._thick.add(*shapes)

    def _solve(self, at: complex, puck: Motion, restitution: float, friction: float) -> Motion:
        body = self._puck
        body.position, body.velocity, body.angular_velocity = vec(at), vec(puck.velocity), puck.spin
        self._puck_shape.elasticity, self._puck_shape.friction = restitution, friction
        self._space.step(INSTANT_S)
        after = Motion(complex(*body.velocity), body.angular_velocity)
        # pymunk would start the next contact from this one's impulse. A step apart clears that.
        body.position = OFF_TABLE
        self._space.step(INSTANT_S)
        return after

    def _impact(self, nearest: pymunk.PointQueryInfo) -> Impact:
        normal = complex(*nearest.gradient)
        position = complex(*nearest.point) + normal * SKIN_M
        return Impact(position, normal, self._rails[nearest.shape])


def _neutral(shape: pymunk.Shape) -> pymunk.Shape:
    """pymunk multiplies the two shapes' coefficients, so these leave the puck's to decide."""
    shape.elasticity = shape.friction = 1.0
    return shape
