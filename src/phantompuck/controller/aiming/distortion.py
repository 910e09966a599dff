"""How the camera's view of the paddle departs from the step count, with its place and its velocity.

A shot gives one phantom, but about a hundred frames. So the frames show the form of an error of
scale, squareness or servo lag long before the phantoms could. They are not trusted for its size,
since the marker's parallax looks the same.
"""

import numpy as np

from phantompuck.controller.aiming.contact import Placement
from phantompuck.controller.phantom.induction import Array
from phantompuck.controller.track import Track

Moments = tuple[float, ...]
"""The normal equations of one track, which add up over tracks. Empty if it showed nothing."""

_PRIOR_SDS = np.array([0.02, 0.02, 0.01, 0.01])  # by x and y as shares, and by vx and vy in seconds
_INPUTS = len(_PRIOR_SDS)
_STORED = np.triu_indices(_INPUTS, m=_INPUTS + 2)  # the inputs' products are symmetric
_STRAY_M = 0.025  # no rig that can play moves the marker so far within one track


def moments(track: Track, placement: Placement, noise_m: float) -> Moments:
    """Of seen less stepped, against x, y, vx and vy. Each track has an offset of its own."""
    times, path = track.times, track.paddle_stepped @ (1, 1j)
    exposed, span_s = times - placement.lag_s, (times[-1] - times[0]) / len(times)
    early, place, late = np.interp(exposed + span_s * np.array([[-0.5], [0], [0.5]]), times, path)
    velocity, gap = (late - early) / span_s, track.paddle_seen @ (1, 1j) - place
    usable = (np.abs(gap - complex(*placement.offset)) < _STRAY_M) & np.isfinite(velocity)
    usable &= (times[0] < exposed) & (exposed < times[-1])
    if not usable.any():
        return ()
    rows = np.column_stack([place, velocity, gap - placement.lag_s * velocity])[usable].view(float)
    rows = (rows - rows.mean(axis=0)) / noise_m
    return tuple((rows.T @ rows)[_STORED].tolist())


def stacked(tracks: list[Moments]) -> Array:
    """One row for each track."""
    return np.array([each or (0.0,) * len(_STORED[0]) for each in tracks])


def slopes(tracks: Array, expected: Array) -> Array:
    """The displacement in x and y (rows) for a unit of each input, from some `stacked` tracks.

    What they do not show stays as `expected`.
    """
    normal = np.zeros((_INPUTS, _INPUTS + 2))
    normal[_STORED] = tracks.sum(axis=0)
    inputs, outputs = normal[:, :_INPUTS], normal[:, _INPUTS:]
    inputs = inputs + np.triu(inputs, 1).T
    change = np.linalg.solve(inputs + np.diag(_PRIOR_SDS**-2), outputs - inputs @ expected.T)
    return np.asarray(expected + change.T)
