"""The robot's learner. `update` is its pure core, and `Learner` keeps and stores that state."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter

from phantompuck.controller import imitation
from phantompuck.controller.aiming import Strategy
from phantompuck.controller.aiming.model import AimModel, Experience
from phantompuck.controller.aiming.reading import Reading, read_shot
from phantompuck.controller.cap.clauses import Atom
from phantompuck.controller.cap.isolation import Diagnosis
from phantompuck.controller.diagnosis import fault_log, isolator, probes, repair, residuals
from phantompuck.controller.diagnosis.cases import Revision
from phantompuck.controller.diagnosis.fault_log import Entry, FaultLog
from phantompuck.controller.diagnosis.mechanism import Baseline, Sample, learned, sure_play_m
from phantompuck.controller.diagnosis.repair import Model
from phantompuck.controller.diagnosis.report import Report, report
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import FitState
from phantompuck.controller.orders import Orders
from phantompuck.controller.shot import BetweenShots, Shot
from phantompuck.controller.updates import Failure, Memory, Undo, Update
from phantompuck.core.errors import BadInput
from phantompuck.core.spec import RigSpec
from phantompuck.hal import Correction

THEORY_PART = "theory"
"""The part of a `Memory` in which the owner's own clauses are handed to the learner."""


class Events(NamedTuple):
    reading: Reading
    failure: Failure | None
    """Why the shot was held back from the model, if it was."""
    revisions: tuple[Revision, ...]


def update(model: Model, log: FaultLog, shot: Shot) -> tuple[Model, FaultLog, Events]:
    """Learn from one track, by residuals, test, isolation and repair. Changes no argument."""
    is_shot = not isinstance(shot, BetweenShots)
    if model.slip and model.slip.homings != shot.homings:
        # Homing should have ended the slip, so that repair is on trial once more.
        rehomed = [case for case in log.cases if case.remedy == "rehome"][-1:]
        log = log.after("homed", rehomed).restarted(case.concept for case in rehomed)
        model = replace(model, slip=None)
    measured = model.read(shot, log.shots + is_shot)
    checks = residuals.of_shot(model.aim, model.baseline, measured)
    log, entry = fault_log.record(log, model.theory, checks, int(is_shot))
    failure = _failure(shot, entry) if is_shot else None
    log = repair.watch_repairs(model, log, shot, measured, entry)
    model = model.holding(shot, measured, entry)
    log, changes = isolator.review(log, model.theory, model.aim.table_fit.model)
    for change in changes:
        model = repair.apply(model, log, change)
    revisions = tuple(change.revision(shot.number) for change in changes if change.text)
    return repair.release(model, log), log, Events(measured.reading, failure, revisions)


@dataclass(frozen=True, slots=True)
class _Snapshot:
    table: FitState | None
    experience: Experience
    correction: Correction
    baseline: Baseline | None = None


@dataclass(frozen=True, slots=True)
class _Repairs:
    """The stored form of a model's correction, and of the models that an undo puts back."""

    correction: Correction = field(default_factory=Correction)
    before: dict[int, _Snapshot] = field(default_factory=dict)
    version: int = 1


_TABLE, _AIM = TypeAdapter(FitState), TypeAdapter(Experience)
_FAULTS, _REPAIRS = TypeAdapter(FaultLog), TypeAdapter(_Repairs)
_BASELINE: TypeAdapter[Baseline] = TypeAdapter(Baseline)
_COPIES = TypeAdapter(list[imitation.CopiedShot])
_Part = TypeVar("_Part")


class Learner:
    """It does no input or output, so it can be moved to another process."""

    def __init__(self, spec: RigSpec, memory: Memory) -> None:
        def recall(part: str, adapter: TypeAdapter[_Part]) -> _Part | None:
            return adapter.validate_json(memory[part]) if part in memory else None

        self.log = recall("faults", _FAULTS) or FaultLog()
        if self.log.version > fault_log.VERSION:
            raise BadInput("The stored fault log is from a newer release. Upgrade phantompuck.")
        theory = RigTheory(memory.get(THEORY_PART, ""))
        repairs = recall("repairs", _REPAIRS) or _Repairs()

        def restored(stored: _Snapshot) -> Model:
            aim = AimModel(spec, stored.table, stored.experience)
            baseline = stored.baseline or _first_baseline(stored.experience, self.log.shots)
            return Model(theory, aim, baseline, stored.correction)

        experience, baseline = recall("aim", _AIM) or Experience(), recall("mechanism", _BASELINE)
        now = restored(_Snapshot(recall("table", _TABLE), experience, repairs.correction, baseline))
        self.model = replace(now, before={n: restored(then) for n, then in repairs.before.items()})
        self._copies = recall("tricks", _COPIES) or []
        self._redoable: int | None = None
        self._before_undo = self.model, self.log

    @property
    def strategy(self) -> Strategy:
        return self.model.aim.strategy

    @property
    def orders(self) -> Orders:
        return self._orders(self._diagnoses())

    @property
    def report(self) -> Report:
        return self._report(self._diagnoses())

    def _diagnoses(self) -> dict[Atom, Diagnosis]:
        return isolator.diagnose(self.log, self.model.theory, self.log.suspects)

    def _orders(self, diagnoses: dict[Atom, Diagnosis]) -> Orders:
        model, provisional = self.model, repair.provisional(self.model, self.log, diagnoses)
        probe, look = probes.experiments(self.log, model.theory, diagnoses)
        return Orders(
            correction=(provisional or model).correction,
            slip=model.slip,
            play_m=sure_play_m((provisional or model).baseline),
            provisional=provisional.strategy_beside(model.slip) if provisional else None,
            look=look,
            probe=probe,
            exceptions=probes.exceptions(self.log, model.theory),
            repertoire=imitation.repertoire(self._copies),
        )

    def _report(self, diagnoses: dict[Atom, Diagnosis]) -> Report:
        model = self.model
        health = report(self.log, model.theory, model.aim.table_fit.model, diagnoses, model.before)
        return replace(health, redoable=self._redoable)

    def learn(self, request: Shot | Undo) -> Update:
        if isinstance(request, Undo):
            with suppress(BadInput):
                return self.undo(request.revision, request.number)
            return self._update((), store=False)
        shot, aim = request, self.model.aim
        self.model, self.log, (reading, failure, revisions) = update(self.model, self.log, shot)
        self._copies = imitation.update(self._copies, self.strategy.theory, shot, reading)
        self._redoable = None if revisions else self._redoable
        is_news = revisions or reading.survey.bounces or reading.survey.strikes
        return replace(
            self._update(revisions, store=bool(is_news) or not isinstance(shot, BetweenShots)),
            miss=_miss(shot, reading),
            phantom=None if failure else aim.phantom(reading),
            failure=failure,
        )

    def undo(self, revision: int, shot: int = 0) -> Update:
        """Raises `BadInput` if there is no such revision, or it can no longer be undone.

        Until the next revision, asking for the same one again restores it.
        """
        if revision == self._redoable:
            self.model, self.log, change = repair.redo(self._before_undo, self.log, revision)
            self._redoable = None
        else:
            earlier = self.model, self.log
            self.model, self.log, change = repair.undo(*earlier, revision)
            self._redoable, self._before_undo = revision, earlier
        return self._update((change.revision(shot),), store=True)

    def _update(self, revisions: tuple[Revision, ...], store: bool) -> Update:
        model, memory = self.model, {}
        if store:
            memory["table"] = _TABLE.dump_json(model.aim.table_fit.state).decode()
            memory["aim"] = _AIM.dump_json(model.aim.experience).decode()
            memory["mechanism"] = _BASELINE.dump_json(model.baseline).decode()
            memory["faults"] = _FAULTS.dump_json(self.log).decode()
            memory["tricks"] = _COPIES.dump_json(self._copies).decode()
        if revisions:
            before = {
                number: _Snapshot(old.aim.table, old.aim.experience, old.correction, old.baseline)
                for number, old in model.before.items()
            }
            memory["repairs"] = _REPAIRS.dump_json(_Repairs(model.correction, before)).decode()
        diagnoses = self._diagnoses()
        orders, health = self._orders(diagnoses), self._report(diagnoses)
        return Update(self.strategy, None, None, None, revisions, memory, orders, health)


class FrozenLearner:
    """Measures shots and learns nothing, so the robot goes on playing from nominal physics."""

    def __init__(self, spec: RigSpec) -> None:
        self.strategy, self.orders = Strategy.nominal(spec), Orders()
        self._noise_m = spec.camera.noise_m

    def learn(self, request: Shot | Undo) -> Update:
        if isinstance(request, Undo) or request.strike is None:
            return Update(self.strategy, None)
        reading = read_shot(self.strategy.theory, self._noise_m, request.strike, request.track)
        return Update(self.strategy, _miss(request, reading))


def _first_baseline(experience: Experience, shots: int) -> Baseline:
    """A version-1 store has no baseline, but its aim model kept the paddle's place and lag."""
    baseline: Baseline = {}
    for shot, each in enumerate(experience.placements, shots - len(experience.placements)):
        (x, y), lag_s = each.placement.offset, each.placement.lag_s
        # These were read with no term for scale or play, which a sound rig shifts by 1 mm.
        place_sd, lag_sd = math.hypot(each.offset_sd, 0.003), math.hypot(each.lag_sd, 0.001)
        samples = {"x": (x, place_sd), "y": (y, place_sd), "lag": (lag_s, lag_sd)}
        baseline = learned(baseline, {name: Sample(*one, shot) for name, one in samples.items()})
    return baseline


def _failure(shot: Shot, entry: Entry) -> Failure | None:
    if not (reasons := [*entry.surprises, *entry.suspects]):
        return None
    details: dict[str, float | str] = {"lane": shot.strike.aim.lane if shot.strike else ""}
    if check := entry.surprises.get(reasons[0]):
        details |= {"z": check.error / check.sd, "where": " ".join(sorted(check.circumstances))}
    return Failure(shot.number, reasons[0], details)


def _miss(shot: Shot, reading: Reading) -> float | None:
    if shot.strike and reading.outcome and reading.outcome.seen:
        return reading.outcome.y - shot.strike.aim.target_y
    return None
