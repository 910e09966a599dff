"""The truth about a simulated rig, which its controller can only learn by watching.

`Hidden(physics)` is an ideal rig. `draw` gives one as a hobbyist would have it before any
calibration, with flaws that no simple model has a term for.
"""

import cmath
import math
import random
from dataclasses import dataclass, replace

from phantompuck.core.geometry import Box, Vec, vec
from phantompuck.core.laws import friction_speed, warp_terms
from phantompuck.core.spec import RigSpec
from phantompuck.core.spec.physics import Physics, RailPhysics
from phantompuck.sim.scene import Rail
from phantompuck.sim.wear import Ripple, Wear, WornSurface

RESTITUTION_RANGE = (0.05, 1.0)
COMMON = RailPhysics()
JITTER_S = 0.0005
"""The standard deviation of a frame's time of arrival."""


@dataclass(frozen=True, slots=True)
class CameraError:
    """How the camera differs from its calibration. A rendered camera applies this too."""

    turn_rad: float = 0.0
    shift_m: Vec = (0.0, 0.0)
    lag_s: float = 0.0
    """The true delay, less the rig file's."""

    def apparent(self, point: Vec) -> Vec:
        """Where `point` seems to be: turned about the origin, then shifted."""
        seen = complex(*point) * cmath.rect(1.0, self.turn_rad) + complex(*self.shift_m)
        return seen.real, seen.imag


@dataclass(frozen=True, slots=True)
class Air:
    """Uneven air: a pattern of strong and weak jets, which both brake and steer the puck."""

    friction_share: float = 0.0
    push_m_s2: float = 0.0
    wavenumber_per_m: Vec = (0.0, 0.0)
    phase_rad: Vec = (0.0, 0.0)


@dataclass(frozen=True, slots=True)
class Warp:
    """How far a side rail stands in from its place: `bow_m` in the middle, with a twist."""

    bow_m: float = 0.0
    skew_m: float = 0.0

    def at(self, share: float) -> float:
        """`share` runs from 0 to 1 along the rail, whose ends are in their places."""
        return self.bow_m * math.sin(math.pi * share) + self.skew_m * math.sin(math.tau * share)


@dataclass(frozen=True, slots=True)
class DeadRail:
    """A stretch of a side rail that gives back less than it should."""

    rail: Rail
    span_x_m: tuple[float, float]
    loss: float
    """The share of the restitution that is lost."""
    above_m_s: float = 0.0
    """Only a puck that meets the rail faster than this, square to it, is affected."""


@dataclass(frozen=True, slots=True)
class Patch:
    """A round place on the surface with extra friction."""

    centre: Vec
    radius_m: float
    friction_m_s2: float


@dataclass(frozen=True, slots=True)
class Mechanism:
    """The flaws of the belts and of the paddle's mount."""

    backlash_m: float = 0.0
    """The whole free play of each belt."""
    compliance_s2: float = 0.0
    """How far a belt stretches, in metres for each m/s2 that it gives the carriage."""
    looseness_m: float = 0.0
    """How far the paddle can sit from the centre of its mount."""
    friction_m_s2: float = 15.0
    """How fast the carriage slows when no belt pulls it."""

    @property
    def is_rigid(self) -> bool:
        return not (self.backlash_m or self.compliance_s2 or self.looseness_m)


@dataclass(frozen=True, slots=True)
class Creep:
    """A drift of the paddle against its step count, as the motors warm. Homing does not undo it."""

    per_shot_m: Vec = (0.0, 0.0)
    limit_m: float = 0.0


@dataclass(frozen=True, slots=True)
class Hidden:
    """The true values of a simulated table, which the controller is not told.

    `Hidden(spec.physics)` is a table with no flaws.
    """

    physics: Physics
    air: Air = Air()
    right_warp: Warp = Warp()
    left_warp: Warp = Warp()
    bounce_scatter: float = 0.0
    """The standard deviation of a rail's restitution from one bounce to the next."""
    paddle_restitution_fade_s_m: float = 0.0
    paddle_offset_m: Vec = (0.0, 0.0)
    """The paddle's true place less its place by step count, in the middle of the workspace."""
    scale_error: float = 0.0
    """The share by which the paddle travels further than its steps say."""
    marker_parallax: float = 0.0
    """The share by which the paddle's marker seems further from the table's centre than it is."""
    camera: CameraError = CameraError()
    lost_steps_m: Vec = (0.0, 0.0)
    dead_rails: tuple[DeadRail, ...] = ()
    patch: Patch | None = None
    glitch_share: float = 0.0
    """The share of shots that get a wild reading or a long dropout."""
    mechanism: Mechanism = Mechanism()
    creep: Creep = Creep()
    wear: Wear | None = None

    @property
    def is_even(self) -> bool:
        """Whether the surface is level and the same everywhere, so that a puck runs straight."""
        physics, air = self.physics, self.air
        slopes = physics.tilt_x_m_s2, physics.tilt_y_m_s2, *physics.warp_m_s2
        return not (any(slopes) or air.friction_share or air.push_m_s2 or self.patch)

    def rescaled(self, error: float, workspace: Box) -> "Hidden":
        """With the paddle going further by the share `error`, from the corner at which it homes."""
        middle = complex(*workspace.centre) - complex(*workspace.low)
        offset = vec(complex(*self.paddle_offset_m) + middle * error)
        return replace(self, scale_error=self.scale_error + error, paddle_offset_m=offset)

    def glide(self, position: complex, centre: complex) -> tuple[float, complex]:
        """The sliding friction and the push of tilt and air, in m/s2. `centre` is the table's."""
        physics, air, patch = self.physics, self.air, self.patch
        along = air.wavenumber_per_m[0] * position.real + air.phase_rad[0]
        across = air.wavenumber_per_m[1] * position.imag + air.phase_rad[1]
        sin_x, sin_y = math.sin(along), math.sin(across)
        friction = physics.friction_m_s2 * (1 + air.friction_share * sin_x * sin_y)
        if patch and abs(position - complex(*patch.centre)) < patch.radius_m:
            friction += patch.friction_m_s2
        push = complex(
            physics.tilt_x_m_s2 + air.push_m_s2 * math.cos(along) * sin_y,
            physics.tilt_y_m_s2 + air.push_m_s2 * sin_x * math.cos(across),
        )
        if any(physics.warp_m_s2):
            off_centre = (position - centre) / centre.real
            push += complex(*warp_terms(off_centre.real, off_centre.imag, physics.warp_m_s2))
        return friction, push

    def rail_restitution(self, rail: Rail, x: float, speed: float, scatter: float = 0.0) -> float:
        """For a puck that closes at `speed`. `scatter` is a draw from the standard normal."""
        physics, own = self.physics, self._own(rail)
        fade = _either(own.restitution_fade_s_m, physics.rail_restitution_fade_s_m)
        value = _either(own.restitution, physics.rail_restitution) - fade * (speed - 1)
        for dead in self.dead_rails:
            start, end = dead.span_x_m
            if dead.rail == rail and start <= x <= end and speed > dead.above_m_s:
                value *= 1 - dead.loss
        return _clamped(value + scatter * self.bounce_scatter)

    def rail_friction(self, rail: Rail, speed: float) -> float:
        friction = _either(self._own(rail).friction, self.physics.rail_friction)
        return friction / math.pow(friction_speed(max(speed, 0.0)), self.physics.rail_friction_fade)

    def paddle_restitution(self, speed: float) -> float:
        fade = self.paddle_restitution_fade_s_m * (speed - 1)
        return _clamped(self.physics.paddle_restitution - fade)

    def _own(self, rail: Rail) -> RailPhysics:
        return COMMON if rail == "corner" else getattr(self.physics, rail)


def draw(spec: RigSpec, seed: int) -> Hidden:
    """The table that `seed` stands for. Any key that the rig file's [physics] gives is kept."""
    rng = random.Random(f"table {seed}")
    length, width = spec.table.length_m, spec.table.width_m
    radius = spec.need_paddle().radius_m
    drawn = Hidden(
        physics=_physics(spec.physics, rng),
        air=Air(
            friction_share=rng.uniform(0.2, 0.5),
            push_m_s2=rng.uniform(0.008, 0.02),
            wavenumber_per_m=(
                math.tau * rng.uniform(0.8, 1.6) / length,
                math.tau * rng.uniform(0.6, 1.2) / width,
            ),
            phase_rad=(rng.uniform(0, math.tau), rng.uniform(0, math.tau)),
        ),
        right_warp=_warp(length, rng),
        left_warp=_warp(length, rng),
        bounce_scatter=0.008,
        paddle_restitution_fade_s_m=rng.uniform(0.005, 0.025),
        paddle_offset_m=(radius * signed(rng, 0.04, 0.1), radius * signed(rng, 0.14, 0.2)),
        scale_error=signed(rng, 0.001, 0.004),
        marker_parallax=signed(rng, 0.002, 0.005),
        camera=CameraError(lag_s=max(signed(rng, 0.004, 0.008), -spec.camera.delay_s / 2)),
        # From a carriage on linear rails, which coasts across any play, to one on bushes.
        mechanism=Mechanism(friction_m_s2=5 * 8 ** rng.random()),
    )
    drawn = replace(drawn, paddle_offset_m=_inside_switches(drawn.paddle_offset_m, spec))
    if spec.worn:
        drawn = _worn(drawn, spec, rng)
    # What the rig file says of the surface, or of where a rail is, leaves nothing to add.
    physics, place = spec.physics, {"inset_m", "skew"}
    return replace(
        drawn,
        air=Air() if "warp_m_s2" in physics.model_fields_set else drawn.air,
        right_warp=Warp() if place & physics.right.model_fields_set else drawn.right_warp,
        left_warp=Warp() if place & physics.left.model_fields_set else drawn.left_warp,
    )


def _inside_switches(offset: Vec, spec: RigSpec) -> Vec:
    """A switch that would close with the paddle in a rail cannot be built, so it errs inwards."""
    if spec.board is None or spec.board.switch_x_m is None or spec.board.switch_y_m is None:
        return offset
    x, y = spec.need_drive().limits.workspace.centre
    inwards = x - spec.board.switch_x_m, y - spec.board.switch_y_m
    return math.copysign(offset[0], inwards[0]), math.copysign(offset[1], inwards[1])


def _worn(hidden: Hidden, spec: RigSpec, rng: random.Random) -> Hidden:
    """`hidden` with a mild form of each fault of the mechanism, and with worn surfaces."""
    radius, uniform = spec.need_paddle().radius_m, rng.uniform

    def surface() -> WornSurface:
        return WornSurface(uniform(0.1, 0.25), uniform(0.04, 0.12), sticking=uniform(1.0, 2.5))

    wear = Wear(
        rails=surface(),
        paddle=surface(),
        soft_spots=Ripple(uniform(0.02, 0.04), math.tau / uniform(0.3, 0.6), uniform(0, math.tau)),
        out_of_round=Ripple(uniform(0.008, 0.02), rng.randint(2, 5), uniform(0, math.tau)),
        yield_rad_s_m=uniform(0.004, 0.012),
    )
    mechanism = replace(
        hidden.mechanism,
        backlash_m=radius * uniform(0.03, 0.06),
        compliance_s2=1 / (math.tau * uniform(20.0, 35.0)) ** 2,
        looseness_m=radius * uniform(0.006, 0.014),
    )
    creep = Creep(
        vec(cmath.rect(radius * uniform(0.0006, 0.0014), uniform(0, math.tau))), radius / 10
    )
    hidden = hidden.rescaled(signed(rng, 0.007, 0.014), spec.need_drive().limits.workspace)
    return replace(hidden, mechanism=mechanism, creep=creep, wear=wear)


def signed(rng: random.Random, least: float, most: float) -> float:
    """A value of either sign whose size lies between `least` and `most`."""
    return rng.choice((-1, 1)) * rng.uniform(least, most)


def _physics(nominal: Physics, rng: random.Random) -> Physics:
    drawn = {
        "drag_per_s": nominal.drag_per_s * rng.uniform(0.6, 1.6),
        "friction_m_s2": nominal.friction_m_s2 * rng.uniform(0.6, 1.8),
        "tilt_x_m_s2": signed(rng, 0.0, 0.025),
        "tilt_y_m_s2": signed(rng, 0.005, 0.025),
        "spin_decay_per_s": nominal.spin_decay_per_s * rng.uniform(0.6, 1.6),
        "rail_restitution": nominal.rail_restitution + rng.uniform(-0.12, 0.05),
        "rail_restitution_fade_s_m": nominal.rail_restitution_fade_s_m * rng.uniform(0.5, 1.5),
        "rail_friction": nominal.rail_friction * rng.uniform(0.5, 1.6),
        "paddle_restitution": nominal.paddle_restitution + rng.uniform(-0.14, 0.08),
        "paddle_friction": nominal.paddle_friction * rng.uniform(0.5, 1.8),
    }
    return nominal.model_copy(
        update={key: value for key, value in drawn.items() if key not in nominal.model_fields_set}
    )


def _warp(length: float, rng: random.Random) -> Warp:
    return Warp(length * signed(rng, 0.0003, 0.001), length * signed(rng, 0.0, 0.0004))


def _either(own: float | None, common: float) -> float:
    return common if own is None else own


def _clamped(restitution: float) -> float:
    return min(max(restitution, RESTITUTION_RANGE[0]), RESTITUTION_RANGE[1])
