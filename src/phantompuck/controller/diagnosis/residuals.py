"""Residuals: how far a track was from what each concept of the theory expected."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantompuck.controller.aiming.model import AimModel, AimScores
from phantompuck.controller.aiming.reading import Reading
from phantompuck.controller.cap.clauses import Atom, Facts
from phantompuck.controller.diagnosis.circumstances import of_bounce, on_the_way
from phantompuck.controller.diagnosis.mechanism import (
    Baseline,
    Sample,
    Samples,
    creep,
    shifts,
    slip,
)
from phantompuck.controller.estimation import Bounce, Glide, Residual, Survey, TableFit
from phantompuck.controller.shot import BetweenShots, Shot
from phantompuck.core.geometry import Vec
from phantompuck.core.spec import RigSpec

LONG_DROPOUT_S = 0.1
"""A gap this long can hide a bounce."""
GLITCH_SDS = 4.0
"""A glitch has no size, so it counts as a trial that is plainly off."""
SLOWEST_M_S = 0.3
"""A slower puck may be in a hand, or at the mercy of a single air jet."""
BLUNTEST_GLIDE_M_S2 = 0.25
"""A glide whose slowing is known no better says nothing of the air."""
LEAST_SHARE = 0.25
"""Of a slope's effect one way, that must show the other way."""
TELLING_SDS = 2.0
LEAST_CREEP_SD_M = 0.00004
"""Slower creep than about twice this, a shot, is followed and not reported."""
CORNER_SCATTER_M = 0.0005
"""What averaging over frames does not remove: changes of light, and the mount's flex."""
_MECHANISM = {
    "play": "belts_tight",
    "scale": "paddle_to_scale",
    "x_by_y": "cross_axis_square",
    "y_by_x": "long_axis_square",
    "lag_apart": "motors_in_step",
    "lag": "paddle_on_time",
    "rattle": "paddle_firm",
    "contact": "contact_steady",
}
OF_MECHANISM = {*_MECHANISM.values(), "paddle_in_place", "corners_in_place"} - {"contact_steady"}
"""While one of these is in question, a track's samples may be untrue of the mechanism."""
OF_TOUCH = {"contact", "contact_steady", "aim"}


class Check(NamedTuple):
    """How far one concept was off, in its own unit."""

    concept: Atom
    error: float
    sd: float
    circumstances: Facts = frozenset()
    sources: tuple[Glide | Bounce, ...] = ()
    particulars: tuple[float, ...] = ()
    direction: int = 0


class Measured(NamedTuple):
    """A track as it would have been with the repairs that stand, and all that it shows."""

    shot: Shot
    reading: Reading
    mechanism: Samples
    scores: AimScores


def of_shot(model: AimModel, baseline: Baseline, measured: Measured) -> list[Check]:
    """Each concept comes after those that it rests on."""
    (shot, reading, samples, scores), spec = measured, model.spec
    is_between = isinstance(shot, BetweenShots)
    survey = in_play(reading.survey) if is_between else reading.survey
    return [
        *of_tracking(survey),
        *of_corners(shot.track.landmarks, spec.table.corners, spec.camera.noise_m),
        *of_table(model.table_fit, survey),
        *of_mechanism(spec, shifts(baseline, samples), None if is_between else creep(baseline)),
        *of_contact(scores),
    ]


def in_play(survey: Survey) -> Survey:
    """Of a track that no stroke vouches for: only the glides that a bounce shows were free."""
    free = [glide for b in survey.bounces if _was_seen(b) for glide in (b.before, b.after)]
    return without(survey, [glide for glide in survey.glides if glide not in free])


def without(survey: Survey, parts: Sequence[Glide | Bounce]) -> Survey:
    glides = tuple(glide for glide in survey.glides if glide not in parts)
    return replace(
        survey, glides=glides, bounces=tuple(b for b in survey.bounces if b not in parts)
    )


def is_glitch(survey: Survey) -> bool:
    return bool(survey.rejected) or survey.longest_gap_s > LONG_DROPOUT_S


def of_tracking(survey: Survey) -> Iterator[Check]:
    if survey.glides:
        yield Check("tracking", GLITCH_SDS * is_glitch(survey), 1.0)


def of_table(fit: TableFit, survey: Survey) -> Iterator[Check]:
    """Glides in m/s2, and bounces as a share of the expected restitution."""
    table, scores = fit.model, fit.score(survey)
    by_way: dict[bool, list[Check]] = {True: [], False: []}
    for score in scores.glides:
        glide, (ux, uy) = score.glide, score.glide.heading
        if glide.speed < SLOWEST_M_S or glide.along.sd > BLUNTEST_GLIDE_M_S2:
            continue
        sd = _sd(glide.along)
        start, end = glide.ends
        way = on_the_way(table, start, end, glide.speed)
        pace = Check(
            "pace", score.along * sd, sd, way, (glide,), (*start, *end), 1 if ux > 0 else -1
        )
        yield pace
        # Only the part of the pull that is square to the path is free of friction.
        sd = _sd(glide.across)
        if abs(ux) > abs(uy):
            yield Check("level(across)", score.across * sd / ux, sd / abs(ux), sources=(glide,))
            by_way[ux > 0].append(pace)
        else:
            yield Check("level(along)", -score.across * sd / uy, sd / abs(uy), sources=(glide,))
    if by_way[True] and by_way[False]:
        yield from _of_slope(*(min(by_way[way], key=lambda c: c.sd) for way in (True, False)))
    for scored in (each for each in scores.bounces if _was_seen(each.bounce)):
        bounce = scored.bounce
        expected = table.rail(bounce.rail).restitution_at(bounce.normal_in)
        sd = _sd(bounce.restitution) / expected
        where = of_bounce(table, bounce)
        yield Check(f"bounce({bounce.rail})", scored.restitution * sd, sd, where, (bounce,))


def of_mechanism(spec: RigSpec, moved: Samples, drift: Sample | None) -> Iterator[Check]:
    """In the units of `mechanism.TERMS`, and the drift in metres a shot."""
    for term, concept in _MECHANISM.items():
        if term in moved:
            yield Check(concept, moved[term].value, moved[term].sd)
    if slipped := slip(spec, moved):
        shift, sd = slipped
        yield Check("paddle_in_place", _beyond_chance(shift.real / sd, shift.imag / sd) * sd, sd)
    if drift:
        # Successive trials share most of their samples, so they get twice the room.
        yield Check("paddle_stays", drift.value, max(2 * drift.sd, LEAST_CREEP_SD_M))


def of_contact(scores: AimScores) -> Iterator[Check]:
    """In standard deviations."""
    for concept, z in (("contact", scores.push), ("aim", scores.aim)):
        if z is not None:
            yield Check(concept, z, 1.0)


def of_corners(
    landmarks: NDArray[np.float64], corners: tuple[Vec, ...], noise_m: float
) -> Iterator[Check]:
    """How far the corners seem to have moved as one rigid body, in metres."""
    if len(landmarks):
        turn, shift = registration(landmarks, corners)
        true = np.array(corners) @ (1, 1j)
        moved = true.mean() * (turn - 1) + shift
        swept = float(np.angle(turn)) * abs(true[0] - true.mean())
        sd = math.hypot(noise_m / math.sqrt(4 * len(landmarks)), CORNER_SCATTER_M)
        error = _beyond_chance(moved.real / sd, moved.imag / sd, swept / sd) * sd
        yield Check("corners_in_place", error, sd)


def registration(
    landmarks: NDArray[np.float64], corners: tuple[Vec, ...]
) -> tuple[complex, complex]:
    """The turn about the origin, and then the shift, that put the corners seen in their places."""
    seen, true = landmarks.mean(axis=0) @ (1, 1j), np.array(corners) @ (1, 1j)
    turn = complex(np.exp(1j * np.angle(np.vdot(seen - seen.mean(), true - true.mean()))))
    return turn, complex(true.mean() - turn * seen.mean())


def _was_seen(bounce: Bounce) -> bool:
    """A long gap between its glides may hide a mallet or a hand.

    Repeated or wild readings may fill that gap, so it need not be a dropout.
    """
    return bounce.after.start - bounce.before.end <= LONG_DROPOUT_S


def _of_slope(out: Check, back: Check) -> Iterator[Check]:
    """A slope speeds the puck one way and slows it the other, as no friction can."""
    witness, telling = sorted((out, back), key=lambda pace: abs(pace.error / pace.sd))
    is_slope = -out.error * back.error > LEAST_SHARE * max(out.error**2, back.error**2)
    is_too_blunt = TELLING_SDS * telling.sd < abs(telling.error) < TELLING_SDS * witness.sd
    if is_slope or not is_too_blunt:
        pull = (out.error - back.error) / 2 if is_slope else 0.0
        sd = math.hypot(out.sd, back.sd) / 2
        yield Check("level(along)", pull, sd, sources=out.sources + back.sources)


def _beyond_chance(*scores: float) -> float:
    """A distance in several dimensions, made no likelier to be large than one normal score."""
    return max(math.hypot(*scores) - len(scores) / 2, 0.0)


def _sd(residual: Residual) -> float:
    return math.hypot(residual.sd, residual.model_sd)
