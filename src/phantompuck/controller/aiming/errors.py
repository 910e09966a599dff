"""The forms that the theory's error may take, as basis functions of a stroke.

Nearly any flaw of a mechanism puts the paddle somewhere other than where it was sent. Geometry says
how such a displacement turns the contact, for every lane alike, so only the displacement has to be
learned: as a function of the paddle's place, its velocity and its direction. Other groups cover the
law of the contact and the rails. No group belongs to a named fault; the shots choose among them.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from phantompuck.controller.aiming.aim import Aim
from phantompuck.controller.aiming.contact import Placement
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.estimation import PuckState, Rail
from phantompuck.controller.phantom.basis import Amplitude, Basis
from phantompuck.controller.phantom.induction import Array
from phantompuck.core.geometry import Vec

_LEAST_CLOSING_M_S = 0.3  # a gentler contact is a push, and its timing hardly matters
_USUAL_CLOSING_M_S = 2.0
_STILL_SHARE = 0.15  # an axis that takes less of the stroke may not take up its belt's play
_STRAIGHT_SLIP = 0.1  # a contact with less slip than this, for its closing speed, is head-on


class Context(NamedTuple):
    """A stroke's circumstances, each of about unit size."""

    one: float
    by_x: float
    by_y: float
    """How far the contact turns when the paddle is displaced along x, or y, by the reach."""
    x: float
    y: float
    """The paddle's place, in quarters of the table's width from the middle of its own half."""
    vx: float
    vy: float
    angle: float
    play_x: float
    play_y: float
    play_sum: float
    play_difference: float
    """The turn from play in a belt that drives x, y, x + y or x - y."""
    slip: float
    """Of the puck round the paddle, over the closing speed."""
    slip_sign: float
    slip_size: float
    hardness: float
    """How far the closing speed is above the usual one, as a share of that."""
    left: float
    right: float
    """How many times the lane meets each side rail."""
    drift: float
    """The turn, in radians, from the displacement that the camera has lately seen."""


class Chart(NamedTuple):
    """The origin and the unit of a context's x and y, in metres."""

    x: float
    y: float
    unit: float

    @classmethod
    def of(cls, theory: Theory) -> "Chart":
        table = theory.table
        length, width, radius = table.length_m, table.width_m, table.puck_radius_m
        return cls((length - radius) / 4, width / 2, width / 4 - radius / 2)


def context(theory: Theory, aim: Aim, puck: PuckState, angle: float, drift_m: complex) -> Context:
    """For a stroke at the theory's `angle`, by a paddle that seems `drift_m` out of its place."""
    cos, sin, reach = math.cos(angle), math.sin(angle), theory.contact.reach
    heading = aim.heading_at(angle)
    way_x, way_y = math.cos(heading), math.sin(heading)
    vx, vy = aim.speed * way_x, aim.speed * way_y
    closing = max((vx - puck.vx) * cos + (vy - puck.vy) * sin, _LEAST_CLOSING_M_S)
    slip = ((puck.vy - vy) * cos - (puck.vx - vx) * sin) / closing
    # A paddle that is further forward meets the puck sooner, and so at another point of its path.
    by_x, by_y = slip * cos - sin, slip * sin + cos
    (origin_x, origin_y, unit), sides = Chart.of(theory), aim.lane.sides
    left = sides.count(Rail.LEFT)
    return Context(
        1.0,
        by_x,
        by_y,
        (puck.x - reach * cos - origin_x) / unit,
        (puck.y - reach * sin - origin_y) / unit,
        vx,
        vy,
        angle,
        by_x * math.tanh(way_x / _STILL_SHARE),
        by_y * math.tanh(way_y / _STILL_SHARE),
        (by_x + by_y) / 2 * math.tanh((way_x + way_y) / _STILL_SHARE),
        (by_x - by_y) / 2 * math.tanh((way_x - way_y) / _STILL_SHARE),
        slip,
        math.tanh(slip / _STRAIGHT_SLIP),
        abs(slip),
        closing / _USUAL_CLOSING_M_S - 1,
        left,
        len(sides) - left,
        (by_x * drift_m.real + by_y * drift_m.imag) / reach,
    )


class _Function(NamedTuple):
    """The product of two fields of a `Context`, and of Gaussian bumps in others."""

    first: str
    second: str = "one"
    bumps: tuple[tuple[str, float, float], ...] = ()
    """Each has its field, its centre and its width."""


def _bumps(field: str, low: float, high: float, step: float) -> list[tuple[str, float, float]]:
    """Bumps that overlap just enough for their sum to be smooth."""
    return [(field, centre, 0.8 * step) for centre in np.arange(low, high + step / 2, step)]


def _along_axes(step: float) -> list[_Function]:
    """Each axis's error in its own direction, over the paddle's whole travel."""
    return [
        _Function(f"by_{axis}", bumps=(bump,))
        for axis in "xy"
        for bump in _bumps(axis, -2, 2, step)
    ]


_AXES = "by_x", "by_y"
_SIDES = "left", "right"
# Amplitudes are in radians of contact angle, where 0.001 is about 0.08 mm at the paddle and 1 mm at
# the goal. A sound rig needs little of any group, and a flawed one may need forty times as much.
_RARE, _COMMON = Amplitude(0.001, 1.5), Amplitude(0.002, 1.5)
_GROUPS = {
    "offset": (Amplitude(0.003, 1.2), [_Function(axis) for axis in _AXES]),
    "scale and skew": (_COMMON, [_Function(*each) for each in product(_AXES, "xy")]),
    "along each axis": (_RARE, _along_axes(0.5)),
    "finely along each axis": (Amplitude(0.0005, 1.7), _along_axes(0.2)),
    "over the workspace": (
        _RARE,
        [
            _Function(axis, bumps=(x, y))
            for axis, x, y in product(_AXES, _bumps("x", -1, 1.4, 1.2), _bumps("y", -2, 2, 1))
        ],
    ),
    "lag": (_COMMON, [_Function(*each) for each in product(_AXES, ("vx", "vy"))]),
    "play": (_RARE, [_Function(f"play_{belt}") for belt in ("x", "y", "sum", "difference")]),
    "direction": (_RARE, [_Function("one", bumps=(b,)) for b in _bumps("angle", -1.5, 1.5, 0.3)]),
    "friction": (Amplitude(0.004, 1.3), [_Function("slip"), _Function("slip", "hardness")]),
    "contact law": (
        _COMMON,
        [
            _Function("slip_sign", second, (bump,))
            for second, bump in product(("one", "hardness"), _bumps("slip_size", 0, 0.75, 0.15))
        ],
    ),
    "rails": (
        _RARE,
        [_Function(*each) for each in product(_SIDES, ("one", "hardness"))]
        + [_Function(side, bumps=(y,)) for side, y in product(_SIDES, _bumps("y", -1.5, 1.5, 1))],
    ),
    # Its weight is 1 if the camera sees a true drift, and 0 if it sees only noise.
    "seen drift": (Amplitude(0.3, 1.0), [_Function("drift")]),
}
BASIS = Basis(
    [(amplitude, len(functions)) for amplitude, functions in _GROUPS.values()],
    drifting=slice(len(_AXES)),
    drift=Amplitude(0.0001, 1.8),  # motors that warm up move the paddle by microns a shot
    noise=Amplitude(0.003, 0.8),  # no two bounces are quite alike
)


def _as_arrays(functions: list[_Function]) -> tuple[Array, Array, Array]:
    """Matrices that give each function's two factors and its exponent from a context."""
    index, size = Context._fields.index, len(Context._fields)
    first, second, linear, square = np.zeros((4, size, len(functions)))
    for column, function in enumerate(functions):
        first[index(function.first), column] = second[index(function.second), column] = 1
        for field, centre, width in function.bumps:
            square[index(field), column] -= 0.5 / width**2
            linear[index(field), column] += centre / width**2
            linear[index("one"), column] -= 0.5 * (centre / width) ** 2
    return first, second, np.array([linear, square])


_FUNCTIONS = [function for _, each in _GROUPS.values() for function in each]
_FIRST, _SECOND, (_LINEAR, _SQUARE) = _as_arrays(_FUNCTIONS)
_DISPLACING = np.array([[n for n, f in enumerate(_FUNCTIONS) if f.first == by] for by in _AXES])
"""For x and for y, the functions that displace the paddle that way: the columns of an error map."""
DISPLACING_GROUPS = [
    name for name, (_, group) in _GROUPS.items() for each in group if each.first == "by_x"
]
_LAGS = [_FUNCTIONS.index(_Function(f"by_{axis}", f"v{axis}")) for axis in "xy"]
_PARTS = np.array([{"offset": 0, "lag": 2}.get(name, 1) for name in DISPLACING_GROUPS])
_MOTION = [Context._fields.index(field) for field in ("x", "y", "vx", "vy")]


def displacements(chart: Chart, motions: Array) -> Array:
    """By axis, motion and column, the functions of an error map. A motion is x, y, vx and vy."""
    contexts = np.ones((len(motions), len(Context._fields)))
    contexts[:, _MOTION] = (motions - (chart.x, chart.y, 0, 0)) / (chart.unit, chart.unit, 1, 1)
    return functions(contexts)[:, _DISPLACING].swapaxes(0, 1)


def map_of(placement: Placement) -> Array:
    """The error map of a paddle that has only this offset and lag."""
    weights = np.zeros(len(_FUNCTIONS))
    weights[_DISPLACING[:, 0]], weights[_LAGS] = placement.offset, -placement.lag_s
    return np.asarray(weights[_DISPLACING])


def weights_for(theory: Theory, error_map: Array, about: Vec) -> Array:
    """The weights that cancel an error map.

    They come as three rows, for its constant part, its place part and its velocity part. The place
    part is zero at `about`.
    """
    weights, there = np.zeros((3, len(_FUNCTIONS))), np.array([[*about, 0, 0]])
    weights[_PARTS, _DISPLACING] = error_map
    at_about = displacements(Chart.of(theory), there)[:, 0] * weights[1, _DISPLACING]
    weights[1, _DISPLACING[:, 0]] = -at_about.sum(axis=1)
    return weights / theory.contact.reach


def functions(contexts: Array) -> Array:
    """The value of every basis function, in one context or in each row of them."""
    bumps = np.exp(contexts.dot(_LINEAR) + (contexts * contexts).dot(_SQUARE))
    return np.asarray(contexts.dot(_FIRST) * contexts.dot(_SECOND) * bumps)
