"""The domain theory: the physics that takes a contact angle to a place on the far goal line."""

import cmath
import math
from dataclasses import dataclass

from phantompuck.controller.aiming.aim import Aim, Lane, Strike
from phantompuck.controller.aiming.contact import Contact, Placement
from phantompuck.controller.estimation import PuckState, Rail, TableModel, reach
from phantompuck.core.geometry import Box, Vec
from phantompuck.core.motion import Plan
from phantompuck.core.spec import RigSpec

_STEP_RAD = 1e-3  # of the finite difference
_MAX_TURN_RAD, _MAX_ROUNDS = 0.2, 8  # small Newton steps stay on one side of a bounce
_SOLVED_M = 0.012  # Newton's step from an error this small leaves about 0.2 mm


@dataclass(frozen=True, slots=True)
class Theory:
    table: TableModel
    contact: Contact
    placement: Placement
    field: Box
    """Where the puck's centre can be. Its far side is the goal line."""
    is_coupled: bool = False
    """Whether the belts drive x + y and x - y, as on an H-bot, rather than x and y."""

    @classmethod
    def nominal(cls, spec: RigSpec) -> "Theory":
        physics, radius = spec.physics, spec.puck.radius_m
        contact = Contact(
            physics.paddle_restitution, physics.paddle_friction, radius, spec.need_paddle().radius_m
        )
        field = spec.table.surface.inset(radius)
        is_coupled = bool(spec.drive and spec.drive.coupled)
        return cls(TableModel.nominal(spec), contact, Placement(), field, is_coupled)

    def error(self, aim: Aim, y: float, rails: tuple[Rail, ...]) -> float:
        """How far from its target a puck is that came by `rails` to the goal line at `y`.

        It is measured on the table unfolded in its side rails, so it rises with the contact angle
        without a break, whichever rails the puck meets.
        """
        error = self.unfold(y, rails) - self.unfold(aim.target_y, aim.lane.sides)
        return -error if aim.lane.is_backward else error

    def predict(self, aim: Aim, puck: PuckState, angle: float) -> float | None:
        """The `error` of a stroke at this angle, or `None` if the puck would never arrive."""
        leaving = self.contact.deflect(puck, angle, stroke(aim.speed, aim.heading_at(angle)))
        if (leaving.vx < 0) != aim.lane.is_backward:
            return None
        arrival = reach(self.table, leaving, self.field.high[0])
        return self.error(aim, arrival.state.y, arrival.rails) if arrival else None

    def solve(self, aim: Aim, puck: PuckState, angle: float) -> tuple[float, float] | None:
        """From a first guess: the angle that hits, and the error's slope there in m/rad."""
        for _ in range(_MAX_ROUNDS):
            error = self.predict(aim, puck, angle)
            beside = self.predict(aim, puck, angle + _STEP_RAD)
            if error is None or beside is None or beside <= error:
                # Rails take pace off the puck, so a guess from mirrors may be too steep to arrive.
                angle -= math.copysign(_MAX_TURN_RAD / 2, math.tan(angle))
                continue
            slope = (beside - error) / _STEP_RAD
            angle -= min(max(error / slope, -_MAX_TURN_RAD), _MAX_TURN_RAD)
            if abs(error) < _SOLVED_M:
                return angle, slope
        return None

    def guess(self, aim: Aim, puck: PuckState) -> float:
        """A rough angle, from mirrors and no friction."""
        heading = cmath.phase(self.image(aim.lane, aim.target_y) - puck.place)
        restitution = self.contact.restitution
        speed = restitution * math.hypot(puck.vx, puck.vy) + (1 + restitution) * aim.speed
        return math.atan2(speed * math.sin(heading) - puck.vy, speed * math.cos(heading) - puck.vx)

    def plan(self, strike: Strike) -> Plan:
        """The stroke that makes `strike`, in the drive's coordinates and the rig's true time."""
        puck, offset = strike.puck, self.placement.offset
        back_x, back_y = stroke(self.contact.reach, strike.angle)
        position = puck.x - back_x - offset[0], puck.y - back_y - offset[1]
        return Plan(
            position, stroke(strike.aim.speed, strike.heading), puck.time - self.placement.lag_s
        )

    def summary(self) -> dict[str, float]:
        return self.table.summary() | {
            "paddle_restitution": self.contact.restitution,
            "paddle_restitution_fade_s_m": self.contact.fade_s_m,
            "paddle_friction": self.contact.friction,
            "paddle_offset_x_m": self.placement.offset[0],
            "paddle_offset_y_m": self.placement.offset[1],
            "camera_lag_s": self.placement.lag_s,
        }

    def unfold(self, y: float, rails: tuple[Rail, ...]) -> float:
        """Where `y` appears when it is seen in the side rails among `rails`, as mirrors."""
        right, left = self.field.low[1], self.field.high[1]
        for rail in reversed(rails):
            y = 2 * left - y if rail is Rail.LEFT else 2 * right - y if rail is Rail.RIGHT else y
        return y

    def image(self, lane: Lane, y: float) -> complex:
        """Where the point of the far goal line at `y` appears in the rails of `lane`, as x + iy."""
        near, far = self.field.low[0], self.field.high[0]
        return complex(2 * near - far if lane.is_backward else far, self.unfold(y, lane.sides))

    def path(self, lane: Lane, start: complex, y: float) -> list[tuple[Rail, complex]]:
        """Each bounce of a shot at the far goal line's `y`, in order, if the rails were mirrors."""
        (near, right), left = self.field.low, self.field.high[1]
        line, bounces = self.image(lane, y) - start, []
        for crossed, rail in enumerate(lane.sides):
            rail_y = left if rail is Rail.LEFT else right
            share = (self.unfold(rail_y, lane.sides[:crossed]) - start.imag) / (line.imag or 1.0)
            x = near + abs(start.real + share * line.real - near)
            bounces.append((share, rail, complex(x, rail_y)))
        if lane.is_backward:
            share = (near - start.real) / line.real
            before = tuple(rail for at, rail, _ in reversed(bounces) if at < share)
            end_y = self.unfold(start.imag + share * line.imag, before)
            bounces.append((share, Rail.NEAR, complex(near, end_y)))
        return [(rail, place) for _, rail, place in sorted(bounces, key=lambda each: each[0])]


def stroke(speed: float, angle: float) -> Vec:
    """The velocity of a paddle that moves in the direction `angle`."""
    return speed * math.cos(angle), speed * math.sin(angle)
