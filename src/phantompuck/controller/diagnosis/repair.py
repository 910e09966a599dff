"""The model that diagnosis repairs, the shots held back from it, and each repair and its undo."""

import cmath
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from phantompuck.controller.aiming import Strategy
from phantompuck.controller.aiming.model import AimModel
from phantompuck.controller.aiming.reading import Reading, read_shot
from phantompuck.controller.cap.clauses import Atom
from phantompuck.controller.cap.history import FIRM
from phantompuck.controller.cap.isolation import Diagnosis
from phantompuck.controller.diagnosis import mechanism, residuals, wording
from phantompuck.controller.diagnosis.cases import NEXT_REMEDY, Case, Change
from phantompuck.controller.diagnosis.fault_log import Entry, FaultLog, record_mending
from phantompuck.controller.diagnosis.isolator import explained_by
from phantompuck.controller.diagnosis.mechanism import Baseline
from phantompuck.controller.diagnosis.residuals import Measured
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import Bounce, Survey
from phantompuck.controller.shot import BetweenShots, Shot
from phantompuck.core.errors import BadInput
from phantompuck.core.geometry import Vec, vec
from phantompuck.hal import Correction

UNDOABLE = 6
"""So many of the latest repairs can be undone. Each keeps a copy of the model, of about 100 kB."""
HELD_SHOTS = 40
"""This bounds the cost of a provisional model."""
PLAUSIBLE = 0.2
"""The provisional model repairs each rival that is at least this probable."""
_OF_STROKE = residuals.OF_TOUCH | residuals.OF_MECHANISM
_REPAIRED_FIELDS = {"rehome": ["slip"], "register": ["correction"], "refit": ["aim", "baseline"]}


@dataclass(frozen=True, slots=True)
class Slip:
    """How far the paddle is from its step count, until the rig is next homed."""

    metres: Vec
    homings: int


class Held(NamedTuple):
    shot: Shot
    """As it was seen, so that a later repair can be applied to it."""
    measured: Measured
    entry: Entry
    unexplained: frozenset[Atom]


@dataclass(frozen=True, slots=True)
class Model:
    """All that the robot believes about its rig. `slip` and `held` last for one run."""

    theory: RigTheory
    aim: AimModel
    baseline: Baseline = field(default_factory=dict)
    """What is usual for the mechanism."""
    correction: Correction = field(default_factory=Correction)
    slip: Slip | None = None
    held: tuple[Held, ...] = ()
    """Shots that surprised, or that tried a suspect concept. They have taught nothing."""
    before: Mapping[int, "Model"] = field(default_factory=dict)
    """The model as it was before each of the latest cases."""

    def read(self, shot: Shot, number: int) -> Measured:
        """Apply the repairs that stand to a track, and measure it. `number` counts all shots."""
        track, then, now = shot.track, shot.correction, self.correction
        if then != now:
            turn = cmath.rect(1.0, now.turn_rad - then.turn_rad)
            shift = complex(*now.shift_m) - turn * complex(*then.shift_m)
            for name in ("puck", "paddle_seen", "landmarks"):
                moved = getattr(track, name) @ (1, 1j) * turn + shift
                track = replace(track, **{name: np.stack([moved.real, moved.imag], axis=-1)})
        if self.slip and self.slip.homings == shot.homings:
            track = replace(track, paddle_stepped=track.paddle_stepped + self.slip.metres)
            shot = replace(shot, strike=shot.strike and shot.strike.slipped(self.slip.metres))
        noise_m = self.aim.spec.camera.noise_m
        reading = read_shot(self.aim.theory, noise_m, shot.strike, track)
        spec, near = self.aim.spec, reading.placement and reading.placement.placement
        samples = mechanism.measure(spec, track, near, self.baseline, number) if near else {}
        if touch := reading.touch:
            # The aim must not take the scatter of a loose paddle for something to learn.
            sd = math.hypot(
                touch.place_sd, mechanism.sure_rattle_m(noise_m, self.baseline, samples)
            )
            reading = replace(reading, touch=replace(touch, place_sd=sd))
        scores = self.aim.score(reading)
        is_well_seen = not residuals.is_glitch(reading.survey)
        if is_well_seen and scores.gap is not None and scores.turn is not None:
            scatter = mechanism.of_touch(scores.gap, scores.turn, self.baseline, number)
            samples = {**samples, **scatter}
        return Measured(replace(shot, track=track), reading, samples, scores)

    def without(self, case: Case) -> "Model":
        """The model with what this case changed put back."""
        then = self.before[case.id]
        return replace(
            self, **{name: getattr(then, name) for name in _REPAIRED_FIELDS[case.remedy]}
        )

    def taught(self, shots: Sequence[Held]) -> "Model":
        """The model after learning what these shots show of the rig."""
        played = (each.measured for each in shots if not isinstance(each.shot, BetweenShots))
        baseline = reduce(mechanism.learned, (each.mechanism for each in played), self.baseline)
        aim = self.aim.updated(filter(None, map(_trusted_part, shots)))
        return replace(self, aim=aim, baseline=baseline)

    def strategy_beside(self, slip: Slip | None) -> Strategy:
        """The strategy for a control loop that allows for `slip`, and not for this model's own."""
        ours, theirs = (complex(*each.metres) if each else 0j for each in (self.slip, slip))
        return self.aim.strategy.shifted(vec(ours - theirs))

    def holding(self, shot: Shot, measured: Measured, entry: Entry) -> "Model":
        """Queue a track for `release`. A sound mechanism is learned now, to keep up with creep."""
        baseline, in_question = self.baseline, [*entry.surprises, *entry.suspects]
        if residuals.OF_MECHANISM.isdisjoint(in_question) and not isinstance(shot, BetweenShots):
            # A rise in the touches' scatter must not become usual while it is being tested.
            samples = dict(measured.mechanism)
            is_tested = "contact_steady" in in_question and "contact" in samples
            measured = measured._replace(
                mechanism={"contact": samples.pop("contact")} if is_tested else {}
            )
            baseline = mechanism.learned(baseline, samples)
        held = Held(shot, measured, entry, frozenset(entry.surprises))
        return replace(self, baseline=baseline, held=(*self.held, held)[-HELD_SHOTS:])


def release(model: Model, log: FaultLog) -> Model:
    """Learn from each held shot that has no surprise left unexplained and tried no suspect.

    A surprise of the touch or the mechanism that raises no suspicion is held for one track only.
    A flaw may show in only a part of the workspace, and the aim must learn most from just there.
    """
    suspects = log.suspects

    def is_kept(held: Held) -> bool:
        excused = _OF_STROKE if held.entry.time < log.time else set()
        return bool(held.unexplained - excused) or not held.entry.tried.isdisjoint(suspects)

    kept = tuple(filter(is_kept, model.held))
    times = {held.entry.time for held in kept}
    return replace(model.taught([h for h in model.held if h.entry.time not in times]), held=kept)


def watch_repairs(
    model: Model, log: FaultLog, shot: Shot, measured: Measured, entry: Entry
) -> FaultLog:
    """Try the track on the model from before each repair, to see whether its fault has gone."""
    for case in log.cases:
        is_watched = case.id in model.before and case.accepts("mended") and case.remedy != "rehome"
        if is_watched and not entry.tried.isdisjoint(case.symptoms):
            sound, seen = model.without(case), measured
            if case.remedy == "register":
                seen = sound.read(shot, log.shots)
            elif case.symptoms.keys() & {"contact", "aim"}:
                seen = measured._replace(scores=sound.aim.score(measured.reading))
            checks = residuals.of_shot(sound.aim, sound.baseline, seen)
            log = record_mending(
                log, case, (each for each in checks if each.concept in entry.tried)
            )
    return log


def apply(model: Model, log: FaultLog, change: Change) -> Model:
    """The model after a case has been opened or closed."""
    case = change.case
    explained = explained_by(case.assumption, case.concept, log, model.theory)
    if case.remedy == "none":
        return _explaining(model, explained)
    if case.remedy not in NEXT_REMEDY:
        return model
    if change.text and case.status == "on trial":
        before = [*model.before.items(), (case.id, replace(model, held=(), before={}))]
        model = replace(model, before=dict(before[-UNDOABLE:]))
    return repaired(_explaining(model, explained), case.assumption, case.remedy, change.since)


def provisional(model: Model, log: FaultLog, diagnoses: Mapping[Atom, Diagnosis]) -> Model | None:
    """The model to aim by while there are suspects: as if their plausible causes were repaired."""
    # In a game, two odd touches in a row are common, and too few to fit the contact from.
    diagnoses = {
        concept: each
        for concept, each in diagnoses.items()
        if each.concept not in residuals.OF_TOUCH or log.histories[concept].evidence.weight >= FIRM
    }
    if not diagnoses:
        return None
    since = min(log.histories[concept].evidence.since for concept in diagnoses)
    rivals = (diagnosis.rivals for diagnosis in diagnoses.values())
    causes = {cause for each in rivals for cause in each if each[cause] >= PLAUSIBLE}
    for cause in model.theory.in_order_of_repair(sorted(causes)):
        model = repaired(model, cause, model.theory.remedy(cause), since)
    return model.taught([held for held in model.held if held.entry.time >= since])


def undo(model: Model, log: FaultLog, number: int) -> tuple[Model, FaultLog, Change]:
    """Put back the value that case `number` changed. Raises `BadInput` if that cannot be done."""
    case = log.case(number)
    if case is None or not case.accepts("undo"):
        state = f"is already {case.status}" if case else "is not on record"
        raise BadInput(f"Revision {number} {state}. `phantompuck faults` lists them.")
    undone = [case, *log.undone_with(case)]
    if case.remedy in NEXT_REMEDY:
        if number not in model.before:
            raise BadInput(
                f"Revision {number} is too old to undo: only the last {UNDOABLE} repairs can be. "
                "`phantompuck forget` starts afresh."
            )
        model = replace(model.without(case), held=())
    explained = {
        c for each in undone for c in explained_by(each.assumption, each.concept, log, model.theory)
    }
    since_shot = (case.shot or log.shot_at(case.time)) if case.remedy == "refit" else None
    change = Change(case.after("undo"), wording.undone(undone, since_shot))
    return model, log.after("undo", undone).restarted(explained), change


def redo(
    earlier: tuple[Model, FaultLog], log: FaultLog, number: int
) -> tuple[Model, FaultLog, Change]:
    """Put back the model and the cases from `earlier`, just before case `number` was undone."""
    model, then = earlier
    log = replace(log, cases=then.cases, exceptions=then.exceptions, mending=then.mending)
    case = next(each for each in log.cases if each.id == number)
    change = Change(case, f"Restored revision {number}, as the owner asked.")
    return replace(model, held=()), log.restarted(log.histories), change


def _explaining(model: Model, concepts: set[Atom]) -> Model:
    held = tuple(each._replace(unexplained=each.unexplained - concepts) for each in model.held)
    return replace(model, held=held)


def repaired(model: Model, assumption: Atom, remedy: str, since: int) -> Model:
    """The model after a remedy. It drops held shots from before `since`, when the rig changed."""
    held = tuple(each for each in model.held if each.entry.time >= since)
    model = replace(model, held=held)
    if remedy in ("refit", "none"):
        fits, lanes = (model.theory.falling(kind, assumption) for kind in ("fit", "phantoms"))
        baseline = mechanism.reopened(model.baseline, fits)
        return replace(model, aim=model.aim.reopened(fits, lanes), baseline=baseline)
    # The fault may have struck part-way through the first of them.
    measured = held[1:] if len(held) > 2 else held
    model = _with_slip(model, measured) if remedy == "rehome" else _registered(model, measured)
    return replace(
        model, held=tuple(h._replace(measured=model.read(h.shot, h.entry.shots)) for h in held)
    )


def _with_slip(model: Model, held: tuple[Held, ...]) -> Model:
    tried = (each for each in held if "paddle_in_place" in each.entry.tried)
    shifts = (mechanism.shifts(model.baseline, each.measured.mechanism) for each in tried)
    if not (slips := [found for each in shifts if (found := mechanism.slip(model.aim.spec, each))]):
        return model
    metres = complex(np.average([shift for shift, _ in slips], weights=[sd**-2 for _, sd in slips]))
    metres += complex(*model.slip.metres) if model.slip else 0
    return replace(model, slip=Slip(vec(metres), held[-1].shot.homings))


def _registered(model: Model, held: tuple[Held, ...]) -> Model:
    if not (frames := [row for each in held for row in each.measured.shot.track.landmarks]):
        return model
    turn, shift = residuals.registration(np.array(frames), model.aim.spec.table.corners)
    old = model.correction
    turn_rad, shift_m = old.turn_rad + cmath.phase(turn), vec(shift + turn * complex(*old.shift_m))
    return replace(model, correction=replace(old, turn_rad=turn_rad, shift_m=shift_m))


def _trusted_part(held: Held) -> Reading | None:
    """The part of a reading that is true of the rest of the table, if there is any."""
    shot, (_, reading, *_), entry, _ = held
    if "tracking" in entry.surprises:
        reading = replace(reading, survey=Survey((), (), (), 0, 0.0), touch=None, outcome=None)
    reading = replace(reading, survey=residuals.without(reading.survey, entry.excepted))
    if any(isinstance(part, Bounce) for part in entry.excepted):
        reading = replace(
            reading, outcome=None
        )  # its phantom would mislead all shots off that rail
    if isinstance(shot, BetweenShots):
        # A resting paddle shows no lag, and would crowd out the readings that do.
        reading = replace(reading, survey=residuals.in_play(reading.survey), placement=None)
    return reading if reading.survey.glides or reading.placement else None
