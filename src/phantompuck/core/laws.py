"""What the keys of `[physics]` mean, where the simulator and the controller must agree on it."""

from phantompuck.core.geometry import Vec

_MEAN_UU, _MEAN_VV = 1 / 3, 1 / 12
"""Over a table twice as long as it is wide, so that the warp adds nothing to the mean tilt."""


def friction_speed(normal_in: float) -> float:
    """The speed by whose power friction fades: 1 at 1 m/s, and never 0."""
    return 0.2 + 0.8 * normal_in


def warp_terms(u: float, v: float, w: tuple[float, ...]) -> Vec:
    """The slope of a cubic surface with weights `w`, at `u` and `v` half-lengths off centre."""
    w0, w1, w2, w3, w4, w5, w6 = w
    uu, uv, vv = u * u - _MEAN_UU, 2.0 * u * v, v * v - _MEAN_VV
    return (
        w0 * u + w1 * v + w3 * uu + w4 * uv + w5 * vv,
        w1 * u + w2 * v + w4 * uu + w5 * uv + w6 * vv,
    )
