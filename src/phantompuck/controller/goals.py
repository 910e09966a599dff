"""The goals: which shots pass between the posts, and when a puck that vanished has gone in."""

import math

from phantompuck.controller.aiming import Lane
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.estimation import PuckState, Rail, TableModel, reach
from phantompuck.controller.estimation.flight import Arrival

BLIND_FRAMES = 3  # may be lost between the last sight of the puck and the goal
MOUTH_RADII = 0.4
POST_RADII = (0.78, 0.57)
"""A puck that clips a post may glance in, and more easily off the far post than the near one. For
a rigid post with a usual restitution, the shots that go in are centred on a line `MOUTH_RADII` in
front of the posts. They clear the posts by a margin that has a fixed part and a part for the slope.
"""
POST_SD_M = 0.006  # real posts differ from that


def slope_of(velocity: complex) -> float:
    """How far a puck moves in y for each metre along the table, whichever way it is going."""
    return velocity.imag / max(abs(velocity.real), 1e-9)


def opening(table: TableModel, slope: float) -> float:
    """How far to either side of a goal's middle a shot with this slope may be, and go in."""
    margin = table.puck_radius_m * math.hypot(POST_RADII[0], POST_RADII[1] * slope)
    return max(table.goal_width_m / 2 - margin, 0.0)


def best_offset(table: TableModel, depth_m: float, slope: float) -> float:
    """The offset in y, `depth_m` short of the posts, of a shot through the opening's middle."""
    return slope * (MOUTH_RADII * table.puck_radius_m - depth_m)


def chance_in(table: TableModel, offset: complex, slope: float, sd: float = 0.0) -> float:
    """That a puck goes in from `offset` (depth + iy) off a goal's middle. `sd` is that of its y."""
    miss = offset.imag - best_offset(table, offset.real, slope)
    return within(miss, opening(table, slope), sd + POST_SD_M)


def on_target(table: TableModel, puck: PuckState, slack_m: float = 0.0) -> Arrival | None:
    """An incoming puck's arrival at the robot's goal, if it would go in, or miss by `slack_m`."""
    if (arrival := reach(table, puck, 0.0)) is None:
        return None
    slope = slope_of(arrival.state.velocity)
    off = arrival.state.y - table.width_m / 2 - best_offset(table, 0.0, slope)
    return arrival if abs(off) < opening(table, slope) + slack_m else None


def last_slope(theory: Theory, lane: Lane, puck: PuckState) -> float:
    """The slope of a shot at the far goal after its last bounce, if the rails were mirrors."""
    slope = slope_of(theory.image(lane, theory.field.centre[1]) - puck.place)
    return -slope if len(lane.sides) % 2 else slope


def goal_centre(theory: Theory, lane: Lane, puck: PuckState) -> float:
    """The target from which the robot's shot goes on through the middle of the opening."""
    slope = last_slope(theory, lane, puck)
    return theory.field.centre[1] + best_offset(theory.table, theory.contact.puck_radius, slope)


def goal_entered(table: TableModel, last: PuckState, frame_s: float) -> Rail | None:
    """The end whose goal a puck went into, by its `last` sighting; `None` if it was lifted out."""
    end = Rail.NEAR if last.x < table.length_m / 2 else Rail.FAR
    depth = last.x if end is Rail.NEAR else table.length_m - last.x
    beside = max(abs(last.y - table.width_m / 2) - table.goal_width_m / 2, 0.0)
    unseen = table.puck_radius_m + abs(last.velocity) * BLIND_FRAMES * frame_s
    return end if table.goal_width_m and math.hypot(max(depth, 0.0), beside) <= unseen else None


def within(mean: float, half: float, sd: float) -> float:
    """The chance that a normal variable lies within `half` of zero."""
    scale = sd * math.sqrt(2)
    return max(math.erf((half - mean) / scale) + math.erf((half + mean) / scale), 0.0) / 2
