"""An error map: how the paddle as seen departs from the step count, by place and velocity.

A shot gives one phantom, but about a hundred frames. So the frames show the form of a wrong scale,
a skew, a slow servo or an uneven belt long before the phantoms could. They are not trusted for its
size, since the marker's parallax and the lens look the same.

A map has a row for x and one for y. Its columns are the weights, in metres, of the basis functions
that displace the paddle along that axis.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from phantompuck.controller.aiming.contact import Placement
from phantompuck.controller.aiming.errors import DISPLACING_GROUPS, Chart, displacements
from phantompuck.controller.phantom.induction import Array
from phantompuck.controller.track import Track

_STRETCH_M = 0.04  # a quarter of the shortest wave that the basis functions can follow
_STRAY_M = 0.025  # no rig that can play moves the marker so far within one track
_SCATTER_M = 0.0002  # of a stretch, beyond the camera's noise
_STORED = np.dtype(("<f4", 7))
"""A stretch of a track: its weight, then the means of x, y, vx, vy and the gap in x and y."""
_STRAIGHT_SDS = {"offset": 1.0, "scale and skew": 0.003, "lag": 0.01}
_BEND_SDS = {
    "along each axis": 0.002,
    "finely along each axis": 0.0007,
    "over the workspace": 0.002,
}
_PRIOR_SDS = np.array(
    [
        [_STRAIGHT_SDS.get(group) or share * _BEND_SDS[group] for group in DISPLACING_GROUPS]
        for share in (0.1, 1.0)
    ]
)
"""Of a change to a map that hardly bends it, and of one that does."""
_CACHED_TRACKS = 160  # the recent shots, and those that are held back


def gaps(track: Track, placement: Placement, noise_m: float) -> bytes:
    """Seen less stepped, over each short stretch of the paddle's path. Packed, to store quickly."""
    times, path = track.times, track.paddle_stepped @ (1, 1j)
    exposed, span_s = times - placement.lag_s, (times[-1] - times[0]) / len(times)
    early, place, late = np.interp(exposed + span_s * np.array([[-0.5], [0], [0.5]]), times, path)
    velocity, gap = (late - early) / span_s, track.paddle_seen @ (1, 1j) - place
    usable = (np.abs(gap - complex(*placement.offset)) < _STRAY_M) & np.isfinite(velocity)
    usable &= (times[0] < exposed) & (exposed < times[-1])
    if not usable.any():
        return b""
    rows = np.column_stack([place, velocity, gap - placement.lag_s * velocity])[usable]
    travel = np.abs(np.diff(rows[:, 0], prepend=rows[0, 0])).cumsum()
    _, starts, counts = np.unique(travel // _STRETCH_M, return_index=True, return_counts=True)
    means = np.add.reduceat(rows.view(float), starts) / counts[:, None]
    weights = 1 / (noise_m**2 / counts + _SCATTER_M**2)
    return np.column_stack([weights, means]).astype(_STORED.base).tobytes()


def fitted(chart: Chart, tracks: Sequence[bytes], expected: Array) -> Array:
    """The map from these tracks' `gaps`. What they do not show stays as `expected`.

    On each axis, the marginal likelihood decides whether the change has bends.
    """
    if not (normals := [_normal_equations(chart, each) for each in tracks if each]):
        return expected
    normal = sum(normals[1:], normals[0])
    inputs, sds = normal[:, :-1, :-1], _PRIOR_SDS[:, None, :, None]
    scores = sds * (normal[:, :-1, -1:] - inputs @ expected[..., None])
    precision = sds * inputs * sds.swapaxes(2, 3) + np.eye(expected.shape[1])
    changes = np.linalg.solve(precision, scores)
    evidence = (changes * scores).sum(axis=(2, 3)) - np.linalg.slogdet(precision)[1]
    return np.asarray(expected + (sds * changes)[evidence.argmax(axis=0), (0, 1), :, 0])


@lru_cache(_CACHED_TRACKS)
def _normal_equations(chart: Chart, track: bytes) -> Array:
    """For each axis, with the gap in the last column. Each track has an offset of its own."""
    weights, motions, seen = np.hsplit(np.frombuffer(track, _STORED).astype(float), [1, 5])
    rows = np.dstack([displacements(chart, motions), seen.T])
    rows -= weights.T @ rows / weights.sum()
    return np.asarray(rows.swapaxes(1, 2) @ (weights * rows))
