"""Measures the mechanism between the motors and the paddle, from one track's view of both.

The gap between the paddle as seen and as stepped is regressed on an offset, the camera's lag,
a lag between the motors, errors of scale and of squareness, play in the belts and their stretch.
What is left is white noise, plus a *rattle*: a displacement that changes at random as the paddle
travels. Fitting all of them at once keeps a fault in one term out of the others.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantompuck.controller.aiming.contact import Placement
from phantompuck.controller.cap.history import SHARED_ROOM
from phantompuck.controller.track import Track
from phantompuck.core.geometry import Box, vec
from phantompuck.core.spec import RigSpec

Array = NDArray[np.float64]
Points = NDArray[np.complexfloating[Any, Any]]


class Term(NamedTuple):
    fit: str
    """Its name in the theory's `fit` clauses."""
    widest: float
    """The prior standard deviation of one track's fit: larger than any rig could play with."""
    scatter: float
    """From one track to the next on a sound rig, beyond the camera's noise."""
    wear: float | None = None
    """How far from zero a serviceable rig may be at its first shot. `None` is any distance."""
    drift: float = 0.0
    """The change per shot that warming up may bring."""


TERMS = {
    "x": Term("offset", 0.05, 0.0004, drift=0.00015),
    "y": Term("offset", 0.05, 0.0004, drift=0.00015),
    "lag": Term("lag", 0.01, 0.0002),
    "lag_apart": Term("lag", 0.015, 0.0003),
    "scale": Term("scale", 0.05, 0.0005, wear=0.007),
    "aspect": Term("scale", 0.04, 0.0005),
    "x_by_y": Term("skew", 0.04, 0.0005),
    "y_by_x": Term("skew", 0.04, 0.0005),
    "play": Term("play", 0.02, 0.0002, wear=0.0016),
    "rattle": Term("rattle", math.inf, 0.1, wear=0.3),
    "gap": Term("scatter", math.inf, 0.0, drift=0.1),
    "turn": Term("scatter", math.inf, 0.0, drift=0.1),
    "contact": Term("scatter", math.inf, 0.0),
}
"""In metres, seconds and shares. The rattle is the natural logarithm of the factor by which it
widens the scatter of a place that is averaged over nine frames. The last three are of the touch,
in the aim model's standard deviations: they show a rattle that the marker does not."""
_MAPS = {
    "scale": np.array([[1, 0], [0, 1]]),
    "aspect": np.array([[1, 0], [0, -1]]),
    "x_by_y": np.array([[0, 1], [0, 0]]),
    "y_by_x": np.array([[0, 0], [1, 0]]),
}
"""How a unit of each term turns the paddle's travel into a gap."""
_SLIP_SDS = {"scale": 1.0, "aspect": 1.5, "x_by_y": 2.5, "y_by_x": 2.5}
"""From this change on, a term may explain a slip. A blunt one needs more, or chance hides slips."""
_SHAPE = ("lag_apart", "aspect", "x_by_y", "y_by_x")
"""How the axes differ. A track is nearly straight, so its scale and lag need these to be known."""
_NEW_SHAPE_SHARE = 0.075  # of the widest: a gantry that was squared by hand, to 0.3%
_LINEAR = ("x", "y", "lag", "lag_apart", *_MAPS, "play")
_MAP_ROWS = np.array([1, 1j]) @ np.array(list(_MAPS.values()))
_PLAY = _LINEAR.index("play")
WINDOW = 30
"""A term's usual value comes from so many of the latest shots."""
_FIRST_SHOTS = 5  # enough for gross wear to become suspect
_WILD_SDS = 2.5  # one sound sample in 80 is so far off
_STRETCH_S2 = 1e-4  # a belt that rings at 16 Hz, which is very slack
_HALF_PLAY_M = 0.003  # the shape of the play's signature hardly depends on its size
_FRICTIONS = (0.15, 0.5, 100.0)
"""As shares of the drive's acceleration: from a carriage that coasts to one that always trails."""
_RATTLE_TRAVEL_M = 0.06  # about one stroke
_RATTLES = np.linspace(0.0, 2.6, 14)  # up to four times the camera's noise
_RATTLE_VARIANCES = np.expm1(2 * _RATTLES) / 9  # over that of the noise; see `TERMS`
_MOVED_SDS = 2.0  # a term that is off by less leaks little into another
_STRAY_M = 0.025  # no fault that a rig can play with moves the marker so far within one track
_MEDIAN_STEP_SDS = 1.665  # the median distance between two draws of a round normal


class Sample(NamedTuple):
    value: float
    sd: float
    shot: int = 0


Samples = Mapping[str, Sample]
Baseline = Mapping[str, tuple[Sample, ...]]
"""For each term, the samples that have been learned from."""


def measure(spec: RigSpec, track: Track, near: Placement, baseline: Baseline, shot: int) -> Samples:
    """Every term, from a track in which the paddle's placement is about `near`."""
    drive, counted = spec.need_drive(), ~np.isnan(track.paddle_stepped[:, 0])
    times, path = track.times[counted], track.paddle_stepped[counted] @ (1, 1j)
    exposed = track.times - near.lag_s
    gap = track.paddle_seen @ (1, 1j) - np.interp(exposed, times, path) - complex(*near.offset)
    usable = (np.abs(gap) < _STRAY_M) & (times[0] <= exposed) & (exposed <= times[-1])
    gap, exposed = gap[usable], exposed[usable]
    if len(gap) < 2 * len(_LINEAR):
        return {}
    noise = max(float(np.median(np.abs(np.diff(gap)))) / _MEDIAN_STEP_SDS, spec.camera.noise_m / 2)

    steps = np.maximum(np.gradient(times), 0.1 / spec.camera.fps)
    velocity = np.gradient(path) / steps
    stretch = -np.gradient(velocity) / steps
    from_rest = path - _resting_place(spec)
    belts = ((1 + 1j) / 2, (1 - 1j) / 2) if drive.coupled else (1 + 0j, 1j)
    plays, unknown = _play_columns(steps, path, belts, drive.max_accel_m_s2)
    mapped = _MAP_ROWS @ np.array([from_rest.real, from_rest.imag])
    first, second = (belt * (velocity / belt).real for belt in belts)
    lags = -velocity, (second - first) / 2
    terms = 1 + 0 * path, 1j + 0 * path, *lags, *mapped, plays[0], stretch, *unknown
    columns = _interpolated(exposed, times, np.array([*terms, *plays[1:]]))
    travel = np.interp(exposed, times, np.cumsum(np.abs(np.diff(path, prepend=path[0]))))
    normal, log_scale = _normal_equations(np.vstack([columns, gap]), travel, noise)
    # One design for each friction: its own column for the play, and then the data.
    designs = np.tile([*range(len(terms)), -1], (len(plays), 1))
    designs[1:, _PLAY] = range(len(terms), len(columns))
    normal = normal[:, designs[:, :, None], designs[:, None, :]]

    known = {name: usual(baseline, name, shot) for name in (*_LINEAR, "rattle")}
    found = _estimates(normal, log_scale, near, known)
    if travel[-1] <= 2 * _RATTLE_TRAVEL_M:
        del found["rattle"]
    return {
        name: Sample(value, math.hypot(sd, TERMS[name].scatter), shot)
        for name, (value, sd) in found.items()
        if sd < TERMS[name].widest / 3
    }


def _estimates(
    normal: Array, log_scale: Array, near: Placement, known: Mapping[str, Sample | None]
) -> dict[str, tuple[float, float]]:
    """Each term with its deviation, from the normal equations for each rattle and friction.

    The columns are `_LINEAR`, the belts' stretch, the unknowns of the play, and the data.
    """
    play = math.hypot(known["play"].value if known["play"] else 0.0, TERMS["play"].scatter)
    free, unknown = np.full(normal.shape[-1] - 1, play), slice(len(_LINEAR) + 1, None)
    free[: unknown.start] = *(TERMS[name].widest for name in _LINEAR), _STRETCH_S2
    origin = np.pad([*near.offset, near.lag_s], (0, len(free) - 3))
    centre, widths = 0 * origin, free.copy()

    def hold(name: str, expected: Sample) -> None:
        index = _LINEAR.index(name)
        centre[index] = expected.value - origin[index]
        widths[index] = math.hypot(expected.sd, TERMS[name].scatter)

    def solved(prior: Array) -> dict[str, tuple[float, float]]:
        means, sds = _solve(normal[size], centre, prior)
        rows = zip((origin + means).tolist(), sds.tolist(), strict=True)
        return dict(zip(_LINEAR, rows, strict=False))

    # The shape is held at its usual value, unless the track is likelier with another.
    for name in _SHAPE:
        hold(name, known[name] or Sample(0.0, _NEW_SHAPE_SHARE * TERMS[name].widest))
    evidence = np.array([_evidence(normal, centre, each) for each in (widths, free)])
    # A loose paddle may keep still on its mount for a whole track, and is no better placed for it.
    is_possible = _RATTLES + _RATTLES[1] > _at_least(known["rattle"])
    scale = np.where(is_possible, log_scale, -np.inf)
    evidence += scale[:, None]
    is_reshaped, size, friction = np.unravel_index(evidence.argmax(), evidence.shape)
    normal, widths = normal[:, friction], free.copy() if is_reshaped else widths
    found = solved(widths)
    if (measured := found["play"])[0] > play + measured[1]:
        # With more play than usual, the carriage's place in it is less certain too.
        widths[unknown] = free[unknown] = measured[0]
        size = (_evidence(normal, centre, widths) + scale).argmax()
        found = solved(widths) | {"play": measured}
    shape = {name: each for name, each in solved(free).items() if name in _SHAPE}

    # The rattle shows best with the other terms held at their usual values, unless they have moved.
    for name, (value, sd) in found.items():
        expected = None if TERMS[name].drift or (is_reshaped and name != "play") else known[name]
        if expected and abs(value - expected.value) < _MOVED_SDS * sd:
            hold(name, expected)
    evidence = _evidence(normal, centre, widths) + log_scale
    chances = np.exp(evidence - evidence.max())
    chances /= chances.sum()
    rattle = float(chances @ _RATTLES)
    # The camera's own lag is that of the quicker motor.
    found["lag"] = found["lag"][0] - abs(found["lag_apart"][0]) / 2, found["lag"][1]
    return found | shape | {"rattle": (rattle, math.sqrt(chances @ (_RATTLES - rattle) ** 2))}


def slip(spec: RigSpec, moved: Samples) -> tuple[complex, float] | None:
    """The part of the offset's shift that no change of scale or shape explains, and its deviation.

    Those errors are nil where the paddle homes. An owner's back end may home anywhere.
    """
    if not ((x := moved.get("x")) and (y := moved.get("y"))):
        return None
    shift, sd = complex(x.value, y.value), math.sqrt(x.sd * y.sd)
    changes = [
        (each, unit)
        for name, unit in _MAPS.items()
        if (each := moved.get(name)) and abs(each.value) > _SLIP_SDS[name] * each.sd
    ]
    if not changes:
        return shift, sd
    workspace, board = spec.need_drive().limits.workspace, spec.board
    homes = Box((0.0, 0.0), workspace.high) if spec.backend else Box(workspace.low, workspace.low)
    if board and board.switch_x_m is not None and board.switch_y_m is not None:
        homes = Box(*[(board.switch_x_m, board.switch_y_m)] * 2)
    change = np.sum([each.value * unit for each, unit in changes], axis=0)
    rest = np.array(vec(_resting_place(spec)))
    lever = np.clip(np.linalg.pinv(change) @ vec(shift), rest - homes.high, rest - homes.low)
    sds = (each.sd * math.hypot(*unit @ lever) for each, unit in changes)
    return shift - complex(*change @ lever), math.hypot(sd, *sds)


def of_touch(gap_z: float, turn_z: float, baseline: Baseline, shot: int) -> Samples:
    """A touch's two scores, and their scatter: the distance from where they have lately been."""
    scores = {"gap": Sample(gap_z, 1.0, shot), "turn": Sample(turn_z, 1.0, shot)}
    # The aim model's offset trails a drifting one, and its scores then scatter too.
    slopes = [
        _line(baseline[n][-WINDOW // 2 :], 0, TERMS[n].drift)[1] for n in "xy" if baseline.get(n)
    ]
    is_drifting = any(abs(slope.value) > _MOVED_SDS * slope.sd for slope in slopes)
    if is_drifting or not (moved := shifts(baseline, scores)):
        return scores
    length = math.hypot(*(each.value / each.sd for each in moved.values()))
    expected = usual(baseline, "contact", shot)
    # That distance is Rayleigh distributed, so its spread follows its mean.
    mean = max(expected.value if expected else length, math.sqrt(math.pi / 2))
    return {**scores, "contact": Sample(length, mean * math.sqrt(4 / math.pi - 1), shot)}


def usual(baseline: Baseline, name: str, shot: int) -> Sample | None:
    """What a term is expected to be at this shot, with any steady drift carried on."""
    term = TERMS[name]
    if not (samples := baseline.get(name)):
        return Sample(0.0, term.wear) if term.wear and samples is None else None
    level, _ = _line(samples[-2 * WINDOW // 3 :] if term.drift else samples, shot, term.drift)
    return level


def sure_play_m(baseline: Baseline) -> float:
    """The belts' usual play, less two standard deviations; or zero."""
    return _at_least(usual(baseline, "play", 0))


def sure_rattle_m(noise_m: float, baseline: Baseline, samples: Samples) -> float:
    """The paddle's random displacement along each axis: the usual one, or else this track's."""
    rattle = max(_at_least(usual(baseline, "rattle", 0)), _at_least(samples.get("rattle")))
    is_loose = rattle > (TERMS["rattle"].wear or 0.0)
    return noise_m * math.sqrt(np.interp(rattle, _RATTLES, _RATTLE_VARIANCES)) * is_loose


def shifts(baseline: Baseline, samples: Samples) -> dict[str, Sample]:
    """Each sample less its usual value, if it has one, with the uncertainty of both."""
    moved = {}
    for name, each in samples.items():
        if expected := usual(baseline, name, each.shot):
            # Before any sample, the deviation is the wear that is allowed, and no error.
            least = SHARED_ROOM * expected.sd * (name in baseline)
            sd = max(math.hypot(each.sd, expected.sd), least)
            moved[name] = Sample(each.value - expected.value, sd)
    return moved


def creep(baseline: Baseline) -> Sample | None:
    """The offset's drift per shot: the lesser of two stretches', since a step is in only one."""
    if min(len(baseline.get(name, ())) for name in "xy") < WINDOW:
        return None
    (x1, y1), (x2, y2) = (
        [_line(baseline[name][half], 0, TERMS[name].widest)[1] for name in "xy"]
        for half in (slice(WINDOW // 2), slice(WINDOW // 2, None))
    )
    first, second = complex(x1.value, y1.value), complex(x2.value, y2.value)
    shared = (first * second.conjugate()).real / (max(abs(first), abs(second)) or 1.0)
    return Sample(max(shared, 0.0), max(x1.sd, y1.sd, x2.sd, y2.sd))


def learned(baseline: Baseline, samples: Samples) -> Baseline:
    """The baseline with these samples. A wild one gets so wide a deviation that it is not wild."""
    moved, added = shifts(baseline, samples), {}
    for name, each in samples.items():
        # The first shots are measured against zero, so that gross wear is not learned as usual.
        if name in baseline or not TERMS[name].wear or each.shot > _FIRST_SHOTS:
            sd = max(each.sd, abs(moved[name].value) / _WILD_SDS) if name in moved else each.sd
            added[name] = (*baseline.get(name, ()), each._replace(sd=sd))[-WINDOW:]
    return {**baseline, **added}


def reopened(baseline: Baseline, fits: Collection[str]) -> Baseline:
    return {**baseline, **{name: () for name, term in TERMS.items() if term.fit in fits}}


def _at_least(sample: Sample | None) -> float:
    return max(sample.value - _MOVED_SDS * sample.sd, 0.0) if sample else 0.0


def _line(samples: tuple[Sample, ...], shot: int, slope_sd: float) -> tuple[Sample, Sample]:
    """Weighted least squares: the level at `shot`, and the slope, whose prior is `slope_sd`."""
    total = x = y = xx = xy = 0.0  # for so few samples, a loop is several times faster than numpy
    for value, sd, number in samples:
        weight, ahead = 1 / (sd * sd), number - shot
        total += weight
        x += weight * ahead
        y += weight * value
        xx += weight * ahead * ahead
        xy += weight * ahead * value
    middle, level = x / total, y / total
    variance = slope_sd**2 / (1 + slope_sd**2 * (xx - x * middle))
    slope = variance * (xy - x * level)
    level_sd = math.sqrt(1 / total + variance * middle**2)
    return Sample(level - slope * middle, level_sd), Sample(slope, math.sqrt(variance))


def _resting_place(spec: RigSpec) -> complex:
    """Where the paddle waits, and so where its offset is measured best."""
    workspace = spec.need_drive().limits.workspace
    return complex(workspace.low[0], workspace.centre[1])


def _interpolated(wanted: Array, times: Array, rows: Points) -> Points:
    """Linear interpolation of many rows that share their times."""
    place = np.interp(wanted, times, np.arange(len(times)))
    before = np.minimum(place.astype(int), len(times) - 2)
    share = place - before
    return np.asarray(rows[:, before] * (1 - share) + rows[:, before + 1] * share)


def _play_columns(
    steps: Array, path: Points, belts: Sequence[complex], acceleration: float
) -> tuple[Points, list[Points]]:
    """What a unit of play adds to the gap under each friction, and the ways in which that may err.

    The carriage may rest anywhere in its play at either end of the track. In between, its path
    may differ from one friction's by as much as the frictions' paths differ from each other.
    """
    plays, unknown = np.zeros((len(_FRICTIONS), len(path)), complex), []
    for belt in belts:
        moves = np.diff((path / belt).real, prepend=(path[0] / belt).real)
        slack = np.array([_slack(steps, moves, each * acceleration) for each in _FRICTIONS])
        travel = np.cumsum(np.abs(moves))
        resting = np.array([travel, travel[-1] - travel]) < _HALF_PLAY_M
        plays += belt * slack
        unknown += [*(belt * resting / 2), *(belt * np.diff(slack, axis=0))]
    return plays, unknown


def _slack(steps: Array, moves: Array, friction: float) -> Array:
    """Where in a belt's play the carriage is, from -1/2 to 1/2, if it slides against `friction`."""
    place = speed = 0.0
    places = []
    for step, moved in zip(steps.tolist(), moves.tolist(), strict=True):
        if moved or speed:
            loss = friction * step
            speed = speed - loss if speed > loss else speed + loss if speed < -loss else 0.0
            place += speed * step - moved
            if not -_HALF_PLAY_M <= place <= _HALF_PLAY_M:
                place, speed = math.copysign(_HALF_PLAY_M, place), moved / step
        places.append(place)
    return np.asarray(np.array(places) / (2 * _HALF_PLAY_M))


def _normal_equations(rows: Points, travel: Array, noise: float) -> tuple[Array, Array]:
    """Generalised least squares: the products of all rows, for each size of rattle.

    Also gives the part of each size's log likelihood that does not depend on the data.
    """
    knots = np.arange(-0.5, travel[-1] / _RATTLE_TRAVEL_M + 1, 0.5)
    bells = np.exp(-2 * (travel[:, None] / _RATTLE_TRAVEL_M - knots) ** 2)
    bells /= np.sqrt((bells * bells).sum(axis=1, keepdims=True))
    # The rattle's covariance has low rank, so Woodbury's identity inverts it for every size.
    gains, modes = np.linalg.eigh(bells.T @ bells)
    inflation = 1 + np.outer(_RATTLE_VARIANCES, gains)
    axes = np.array([rows.real, rows.imag])
    seen, whole = np.hstack(axes @ (bells @ modes)), (axes @ axes.transpose(0, 2, 1)).sum(axis=0)
    damping = np.tile(_RATTLE_VARIANCES[:, None] / inflation, 2)
    return (whole - seen * damping[:, None] @ seen.T) / noise**2, -np.log(inflation).sum(axis=1)


def _evidence(normal: Array, centre: Array, widths: Array) -> Array:
    """The log evidence of each fit under a normal prior, up to a constant. The data comes last."""
    prior = np.column_stack([np.eye(len(widths)), centre]) / widths[:, None]
    precision = normal + prior.T @ prior
    precision[..., -1, -1] += 1.0  # or data with no noise at all would make it singular
    pivots = np.linalg.cholesky(precision).diagonal(axis1=-2, axis2=-1)
    return np.asarray(-(pivots[..., -1] ** 2) / 2 - np.log(pivots[..., :-1] * widths).sum(axis=-1))


def _solve(normal: Array, centre: Array, widths: Array) -> tuple[Array, Array]:
    """One fit's means and their standard deviations, under a normal prior."""
    covariance = np.linalg.inv(normal[:-1, :-1] + np.diag(widths**-2))
    return covariance @ (normal[:-1, -1] + centre / widths**2), np.sqrt(covariance.diagonal())
