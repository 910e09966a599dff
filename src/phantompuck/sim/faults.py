"""Faults to inject. Each changes the hidden truth, and tells the controller nothing.

A fault's size is given in its own unit, or in standard deviations of what one shot can measure on
this rig, or is drawn from the seed. Drawn sizes range from barely measurable to gross.
"""

import cmath
import math
import random
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

from phantompuck.core.errors import BadInput
from phantompuck.core.geometry import vec
from phantompuck.core.spec import RigSpec
from phantompuck.core.spec.physics import RailPhysics
from phantompuck.sim.hidden import JITTER_S, Creep, DeadRail, Hidden, Patch
from phantompuck.sim.scene import Rail


class Kind(NamedTuple):
    effect: str
    """What the fault does, as a sentence for the user."""
    unit: str
    """The unit of its size."""


KINDS = {
    "lost-steps": Kind("The paddle shifts along one motor's axis.", "m"),
    "camera-moved": Kind("The camera is bumped, so the whole table seems to shift.", "m"),
    "camera-lag": Kind("Frames are older than their time stamps say.", "s"),
    "weak-air": Kind("The puck slides with more friction.", "m/s2"),
    "tilt": Kind("The table slopes.", "m/s2"),
    "dead-rail": Kind("All or part of one side rail gives back less.", "of restitution"),
    "new-puck": Kind("Every rail and paddle gives back less.", "of restitution"),
    "noise": Kind("Some shots get wild readings or a long dropout.", "of all shots"),
    "sticky-patch": Kind("One place on the table slows the puck.", "m/s"),
    "fast-rail": Kind("One side rail gives back less of a fast puck.", "of restitution"),
    "backlash": Kind("Each belt has free play.", "m"),
    "wrong-scale": Kind("The paddle goes further or less far than its steps say.", "of the way"),
    "loose-paddle": Kind("The paddle rattles on its mount.", "m"),
    "creep": Kind("The paddle drifts a little further off with each shot.", "m a shot"),
    "stretchy-belts": Kind("The belts stretch as the paddle accelerates.", "m"),
}
FAULTS = tuple(KINDS)

# A drawn size, in standard deviations, is the least plus a log-normal excess.
LEAST_DEVIATIONS = 2.0
LOG_EXCESS = NormalDist(math.log(3.0), 0.8)
GLITCH_SHARE = 0.15
CREEP_SHOTS = 40
"""Creep is sized by what it adds up to in this many shots."""
CREEP_LIMIT_RADII = 0.4

# The ordinary shot against which faults are sized.
SHOT_M_S = 1.5
CLOSING_M_S = 1.0
GLIDE_LENGTHS = 0.7
BOUNCE_LEG_LENGTHS = 0.25


@dataclass(frozen=True, slots=True)
class Resolution:
    """The standard deviations with which least squares on one shot's track measures things."""

    place_m: float
    time_s: float
    speed_change_m_s: float
    acceleration_m_s2: float
    restitution: float


def resolution(spec: RigSpec, hidden: Hidden) -> Resolution:
    """The standard deviations with which one shot measures a place, a time and so on.

    These are the units of `deviations` in `Simulation.inject`.
    """
    noise, fps = spec.camera.noise_m, spec.camera.fps
    along = math.hypot(noise, SHOT_M_S * JITTER_S)
    glide_s = GLIDE_LENGTHS * spec.table.length_m / SHOT_M_S
    leg_s = BOUNCE_LEG_LENGTHS * spec.table.length_m / SHOT_M_S
    # The variances of a fitted slope and curvature are 12 / (n T^2) and 720 / (n T^4).
    speed_change = along * math.sqrt(2 * 12 / (fps * leg_s)) / leg_s
    curvature = along * math.sqrt(720 / (fps * glide_s)) / glide_s**2
    # However good the camera, uneven air makes one glide differ from the next.
    air = hidden.air
    uneven = math.hypot(air.push_m_s2, air.friction_share * hidden.physics.friction_m_s2) / 2
    over_a_bounce = math.hypot(speed_change, uneven * leg_s * math.sqrt(2))
    return Resolution(
        place_m=noise,
        time_s=along / SHOT_M_S,
        speed_change_m_s=math.hypot(speed_change, uneven * glide_s),
        acceleration_m_s2=math.hypot(curvature, uneven),
        restitution=math.hypot(over_a_bounce / CLOSING_M_S, hidden.bounce_scatter),
    )


def check_name(name: str) -> None:
    if name not in FAULTS:
        raise BadInput(f"There is no fault '{name}'. Use one of {', '.join(FAULTS)}.")


def fault_size(
    name: str,
    spec: RigSpec,
    hidden: Hidden,
    seed: int,
    size: float | None = None,
    deviations: float | None = None,
) -> float:
    """The size of fault `name` in its own unit: `size`, or `deviations`, or else a drawn one."""
    check_name(name)
    deviation, largest = _scale(name, spec, hidden)
    if size is not None:
        if deviations is not None:
            raise BadInput("A fault takes either a size or deviations. Leave one out.")
        if not 0 < size <= largest:
            raise BadInput(
                f"{name} cannot have size {size:g} on this rig. Give more than 0 and at most "
                f"{largest:.3g} ({KINDS[name].unit})."
            )
        return size
    if deviations is not None and not deviations > 0:
        raise BadInput(f"{name} cannot be {deviations:g} standard deviations. Give more than 0.")
    if name == "noise":
        return GLITCH_SHARE
    if deviations is None:
        quantile = random.Random(f"{name} {seed}").random()
        deviations = LEAST_DEVIATIONS + math.exp(LOG_EXCESS.inv_cdf(quantile))
    return min(deviations * deviation, largest)


def _scale(name: str, spec: RigSpec, hidden: Hidden) -> tuple[float, float]:
    """One standard deviation of a fault, and the largest size at which a rig could still play."""
    unit, radius = resolution(spec, hidden), spec.need_paddle().radius_m
    workspace = spec.need_drive().limits.workspace
    match name:
        case "lost-steps" | "camera-moved":
            return unit.place_m, radius / 2
        case "camera-lag":
            return unit.time_s, 0.06
        case "weak-air" | "tilt":
            return unit.acceleration_m_s2, 0.7
        case "dead-rail" | "fast-rail" | "new-puck":
            return unit.restitution, hidden.physics.rail_restitution / 2
        case "sticky-patch":
            return unit.speed_change_m_s, SHOT_M_S / 3
        case "wrong-scale":
            return unit.place_m / math.dist(workspace.low, workspace.centre), 0.05
        case "creep":
            return unit.place_m / CREEP_SHOTS, radius / 50
        # The next three displace the paddle by half a reading's deviation for each of theirs.
        case "backlash":
            return unit.place_m, 0.4 * radius
        case "loose-paddle" | "stretchy-belts":
            return unit.place_m / 2, 0.25 * radius
        case _:
            return GLITCH_SHARE, 1.0


def with_fault(hidden: Hidden, name: str, size: float, spec: RigSpec, seed: int) -> Hidden:
    """`hidden` with the fault `name` of `size`. Its place and direction come from the seed."""
    rng = random.Random(f"{name} {seed}")
    rng.random()  # The first draw is the size's.
    physics, heading = hidden.physics, cmath.rect(1.0, rng.uniform(0, math.tau))
    match name:
        case "camera-moved":
            return _camera_moved(hidden, spec, size * heading, rng)
        case "camera-lag":
            return replace(hidden, camera=replace(hidden.camera, lag_s=hidden.camera.lag_s + size))
        case "weak-air":
            return _with_physics(hidden, friction_m_s2=physics.friction_m_s2 + size)
        case "tilt":
            x, y = vec(size * heading)
            return _with_physics(
                hidden, tilt_x_m_s2=physics.tilt_x_m_s2 + x, tilt_y_m_s2=physics.tilt_y_m_s2 + y
            )
        case "new-puck":
            return _duller_puck(hidden, 1 - size / physics.rail_restitution)
        case "dead-rail" | "fast-rail":
            dead = _dead_rail(spec, size / physics.rail_restitution, rng, name == "fast-rail")
            return replace(hidden, dead_rails=(*hidden.dead_rails, dead))
        case "sticky-patch":
            return replace(hidden, patch=_patch(spec, size, rng))
        case "noise":
            return replace(hidden, glitch_share=size)
        case _:
            return _with_drive_fault(hidden, name, size, spec, rng)


def _with_drive_fault(
    hidden: Hidden, name: str, size: float, spec: RigSpec, rng: random.Random
) -> Hidden:
    mechanism, drive = hidden.mechanism, spec.need_drive()
    match name:
        case "lost-steps":
            return replace(hidden, lost_steps_m=vec(size * _motor_axis(spec, rng)))
        case "wrong-scale":
            return hidden.rescaled(rng.choice((-size, size)), drive.limits.workspace)
        case "creep":
            per_shot = cmath.rect(size, rng.uniform(0, math.tau))
            limit = CREEP_LIMIT_RADII * spec.need_paddle().radius_m
            return replace(hidden, creep=Creep(vec(per_shot), limit))
        case "backlash":
            mechanism = replace(mechanism, backlash_m=mechanism.backlash_m + size)
        case "loose-paddle":
            mechanism = replace(mechanism, looseness_m=mechanism.looseness_m + size)
        case _:
            compliance = mechanism.compliance_s2 + size / drive.max_accel_m_s2
            mechanism = replace(mechanism, compliance_s2=compliance)
    return replace(hidden, mechanism=mechanism)


def _with_physics(hidden: Hidden, **changes: object) -> Hidden:
    return replace(hidden, physics=hidden.physics.model_copy(update=changes))


def _duller_puck(hidden: Hidden, share: float) -> Hidden:
    physics = hidden.physics
    rails_of_their_own = {
        name: rail.model_copy(update={"restitution": rail.restitution * share})
        for name, rail in physics
        if isinstance(rail, RailPhysics) and rail.restitution
    }
    return _with_physics(
        hidden,
        rail_restitution=physics.rail_restitution * share,
        paddle_restitution=physics.paddle_restitution * share,
        **rails_of_their_own,
    )


def _motor_axis(spec: RigSpec, rng: random.Random) -> complex:
    """The way that the paddle goes when one motor alone turns."""
    first = 0.0 if spec.need_drive().kinematics == "cartesian" else math.pi / 4
    return cmath.rect(1.0, first + rng.randrange(4) * math.pi / 2)


def _camera_moved(hidden: Hidden, spec: RigSpec, shift: complex, rng: random.Random) -> Hidden:
    """The table's centre seems to move by `shift`, and its corners by up to a third more."""
    centre = complex(*spec.table.surface.centre)
    turn = rng.uniform(-1, 1) * abs(shift) / abs(centre) / 3
    shift += centre * (1 - cmath.rect(1.0, turn))
    return replace(hidden, camera=replace(hidden.camera, turn_rad=turn, shift_m=vec(shift)))


def _dead_rail(spec: RigSpec, loss: float, rng: random.Random, only_fast: bool) -> DeadRail:
    sides: tuple[Rail, Rail] = ("right", "left")
    rail, length = rng.choice(sides), spec.table.length_m
    if only_fast:
        # About as fast as this drive's bank shots meet the rail, so that only some of them show it.
        usual = min(SHOT_M_S, 0.75 * spec.need_drive().max_speed_m_s)
        return DeadRail(rail, (0.0, length), loss, above_m_s=usual * rng.uniform(0.9, 1.1))
    # Each stretch takes in some of the middle of the rail, where bank shots land.
    start, end = rng.choice(((0.0, 1.0), (0.0, 0.6), (0.5, 1.0), (1 / 3, 2 / 3)))
    return DeadRail(rail, (start * length, end * length), loss)


def _patch(spec: RigSpec, speed_lost: float, rng: random.Random) -> Patch:
    length, width = spec.table.length_m, spec.table.width_m
    radius = width * rng.uniform(0.15, 0.2)
    crossing_s = math.pi / 2 * radius / SHOT_M_S  # along the mean chord
    centre = length * rng.uniform(0.45, 0.75), width * rng.uniform(0.3, 0.7)
    return Patch(centre, radius, speed_lost / crossing_s)
