"""The sequential test: how each concept has fared, its exceptions, and the cases so far.

Time here counts tracks: one for each shot, and one for each stretch watched between shots.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from phantompuck.controller.cap.clauses import Atom, Clause
from phantompuck.controller.cap.duce import covers, is_local
from phantompuck.controller.cap.history import CONDITION_COST, SUSPECT, ChangePoint, History, Trial
from phantompuck.controller.diagnosis.cases import NEXT_REMEDY, Case, Event
from phantompuck.controller.diagnosis.residuals import Check
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import Bounce, Glide

VERSION = 1
SURPRISE_SDS = 3.5
"""One sound trial in 2,000 is this far off, so few good shots are held back."""
WARM_UP_TRACKS, WARM_UP_HOLDS = 6, 3
"""A concept's fit is still settling, and nothing surprises it, until each lane has been played
twice and the concept has held so many times running."""
NO_WARM_UP = (
    *("tracking", "corners_in_place", "paddle_in_place", "paddle_on_time"),
    *("cross_axis_square", "long_axis_square", "motors_in_step"),
    *("belts_tight", "paddle_to_scale", "paddle_firm", "paddle_stays"),
)
"""These have nothing to learn, or one shot teaches all of it."""
SYMPTOM_SHARE = 0.7
"""A symptom is measured on the very trials that raised the alarm, which overstates it."""
EXCEPTION_TRIALS, CALENDAR_SHOTS = 120, 200
"""These bound the log's size."""


@dataclass(frozen=True, slots=True)
class Exclusion:
    """An exception: where a concept is known not to hold. That may be everywhere."""

    case: int
    shift: float
    clauses: tuple[Clause, ...]
    trials: tuple[Trial, ...]
    """All of the concept's since the fault began, inside the exception or not."""

    @property
    def covered(self) -> list[Trial]:
        return [trial for trial in self.trials if covers(self.clauses, trial.circumstances)]


class Entry(NamedTuple):
    """What the test made of one track."""

    time: int
    shots: int
    tried: set[Atom]
    surprises: dict[Atom, Check]
    excepted: list[Glide | Bounce]
    """These met a local exception, so they say nothing about the rest of the table."""
    suspects: Sequence[Atom] = ()
    """The concepts that it tried, and that are under suspicion now."""


@dataclass(frozen=True, slots=True)
class FaultLog:
    version: int = VERSION
    time: int = 0
    shots: int = 0
    calendar: tuple[int, ...] = ()
    """The times of the latest shots."""
    histories: Mapping[Atom, History] = field(default_factory=dict)
    held_up: Mapping[Atom, int] = field(default_factory=dict)
    """How many times running each concept has held, during its warm-up."""
    exceptions: Mapping[Atom, Exclusion] = field(default_factory=dict)
    cases: tuple[Case, ...] = ()
    waiting: Mapping[Atom, int] = field(default_factory=dict)
    """When each alarm was raised whose cause is not yet isolated."""
    mending: Mapping[int, ChangePoint] = field(default_factory=dict)
    """For a repair's case, the evidence that the model from before its fault holds again."""

    @property
    def suspects(self) -> list[Atom]:
        """The concepts under suspicion, the strongest evidence first."""
        weights = {concept: each.evidence.weight for concept, each in self.histories.items()}
        return sorted((c for c in weights if weights[c] >= SUSPECT), key=lambda c: -weights[c])

    def shot_at(self, time: int) -> int:
        """The number of the first shot from that time on."""
        return self.shots + 1 - sum(each >= time for each in self.calendar)

    def case(self, number: int) -> Case | None:
        return next((case for case in self.cases if case.id == number), None)

    def undone_with(self, case: Case) -> list[Case]:
        """The later cases that changed the same part of the model, and go if this is undone."""
        later = (each for each in self.cases if each.id > case.id and each.accepts("undo"))
        return [each for each in later if each.remedy == case.remedy and case.remedy in NEXT_REMEDY]

    def after(self, event: Event, cases: Iterable[Case]) -> "FaultLog":
        """The log once `event` has befallen these cases. Only a standing one has an exception."""
        changed = {case.id: case.after(event) for case in cases}
        closed = {number for number, case in changed.items() if not case.accepts("mended")}
        ended = {number for number, case in changed.items() if case.status != "standing"}
        return replace(
            self,
            cases=tuple(changed.get(case.id, case) for case in self.cases),
            mending={n: each for n, each in self.mending.items() if n not in closed},
            exceptions={c: each for c, each in self.exceptions.items() if each.case not in ended},
        )

    def restarted(self, concepts: Iterable[Atom]) -> "FaultLog":
        """The log with these histories emptied, since what they were measured against changed."""
        fresh = {c: self.histories[c].restarted() for c in concepts}
        waiting = {c: time for c, time in self.waiting.items() if c not in fresh}
        return replace(self, histories={**self.histories, **fresh}, waiting=waiting)


def record(
    log: FaultLog, theory: RigTheory, checks: Iterable[Check], shots: int
) -> tuple[FaultLog, Entry]:
    """Test the checks of a track that holds so many shots. Each follows those that it rests on."""
    entry = Entry(log.time + 1, log.shots + shots, set(), {}, [])
    histories, held_up, exceptions = dict(log.histories), dict(log.held_up), dict(log.exceptions)
    excuses: set[Atom] = set()
    doubted = {c for c, each in histories.items() if each.evidence.weight > CONDITION_COST}
    for concept, error, sd, circumstances, sources, particulars, direction in checks:
        if theory.rests_on(concept, excuses) or any(each in entry.excepted for each in sources):
            continue
        others = theory.separated_from(concept)
        if doubted.intersection(others) and not entry.tried.issuperset(others):
            continue
        entry.tried.add(concept)
        history = histories.get(concept, History())
        facts = theory.elaborated(circumstances)
        trial = Trial(entry.time, error, sd, facts, particulars, direction)
        if exception := exceptions.get(concept):
            trials = (*exception.trials, replace(trial, sd=sd * history.spread))
            exceptions[concept] = replace(exception, trials=trials[-EXCEPTION_TRIALS:])
            if covers(exception.clauses, trial.circumstances):
                if is_local(exception.clauses):
                    excuses.add(concept)
                    entry.excepted.extend(sources)
                continue
        is_off, holds = abs(error) > SURPRISE_SDS * sd * history.spread, held_up.get(concept, 0)
        if (holds < WARM_UP_HOLDS or entry.time <= WARM_UP_TRACKS) and concept not in NO_WARM_UP:
            held_up[concept] = 0 if is_off else holds + 1
            if is_off:
                continue
        rates = (theory.number(name, concept) for name in ("noise_rate", "fault_rate"))
        histories[concept] = history.record(trial, *rates)
        if is_off:
            entry.surprises[concept] = Check(concept, error, sd, circumstances)
            excuses |= {concept} & {"tracking"}
    calendar = (*log.calendar, *[entry.time] * shots)[-CALENDAR_SHOTS:]
    log = replace(
        log,
        time=entry.time,
        shots=entry.shots,
        calendar=calendar,
        histories=histories,
        held_up=held_up,
        exceptions=exceptions,
    )
    return log, entry._replace(suspects=[each for each in log.suspects if each in entry.tried])


def record_mending(log: FaultLog, case: Case, checks: Iterable[Check]) -> FaultLog:
    """A CUSUM for the end of a repaired fault. The checks are against the model from before it."""
    weight = 0.0
    for concept, error, sd, *_ in checks:
        if shift := case.symptoms.get(concept):
            sd *= log.histories[concept].spread
            # To be far off the other way is no more sound.
            error = -error if error * math.copysign(1, shift) < -SURPRISE_SDS * sd else error
            weight -= Trial(log.time, error, sd).weight(SYMPTOM_SHARE * shift)
    old = log.mending.get(case.id, ChangePoint(since=log.time))
    mending = {number: each for number, each in log.mending.items() if number != case.id}
    if old.weight + weight > 0:
        mending[case.id] = replace(old, weight=old.weight + weight)
    return replace(log, mending=mending)
