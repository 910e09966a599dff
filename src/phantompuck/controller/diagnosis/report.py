"""The rig's health, as plain data for the command line and the dashboard."""

import math
from collections.abc import Container, Iterator, Mapping
from dataclasses import astuple, dataclass, field

from phantompuck.controller.cap.clauses import Atom, Clause
from phantompuck.controller.cap.duce import is_local
from phantompuck.controller.cap.isolation import CERTAIN, Diagnosis
from phantompuck.controller.diagnosis import wording
from phantompuck.controller.diagnosis.cases import Case
from phantompuck.controller.diagnosis.fault_log import FaultLog
from phantompuck.controller.diagnosis.isolator import ALARM
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import TableModel

WIDE_SPREAD = 2.0
"""A sound concept's spread wanders by about an eighth, so this is far beyond chance."""
_LONGEST_LOG_ODDS = math.log(1e9)


@dataclass(frozen=True, slots=True)
class Concept:
    name: Atom
    premises: tuple[Atom, ...]
    health: str
    """`sound`, `suspect`, `excepted`, `untried`, or `assumed` for an assumption not suspected."""


@dataclass(frozen=True, slots=True)
class Suspicion:
    concept: Atom
    finding: str
    log_odds: float
    log_odds_needed: float
    rivals: tuple[str, ...]
    """The causes that are still possible, the likeliest first."""
    experiments: tuple[Atom, ...]


@dataclass(frozen=True, slots=True)
class Report:
    concepts: tuple[Concept, ...] = ()
    """From `goal` down."""
    suspicions: tuple[Suspicion, ...] = ()
    cases: tuple[Case, ...] = ()
    undoable: tuple[int, ...] = ()
    exceptions: tuple[str, ...] = ()
    """As clauses."""
    also_undone: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """For each undoable case, the later ones that its undo takes back too."""
    scatter: tuple[str, ...] = ()
    """A sentence for each concept whose errors are much wider than the model expects."""
    redoable: int | None = None
    """The case that has just been undone. To undo it once more restores it."""

    def lines(self) -> Iterator[str]:
        for case in self.cases:
            action = "The fault has gone." if case.status == "lifted" else case.action
            yield f"Revision {case.id}, {case.cause} ({case.status}). {case.finding} {action}"
            ruled_out = f" Ruled out: {', '.join(case.ruled_out)}." * bool(case.ruled_out)
            undo = f" To undo: --undo {case.id}" * (case.id in self.undoable)
            yield f"    {_odds(case.log_odds)} against noise.{ruled_out}{undo}"
        for each in self.suspicions:
            yield f"Suspected. {each.finding}"
            waiting = f" Waiting to try {', '.join(each.experiments)}." * bool(each.experiments)
            odds, needed = _odds(each.log_odds), _odds(each.log_odds_needed)
            causes = ", ".join(each.rivals) or "none known"
            yield f"    {odds} against noise, of {needed} needed. Suspects: {causes}.{waiting}"
        yield from (f"Scatter. {finding}" for finding in self.scatter)


def report(
    log: FaultLog,
    theory: RigTheory,
    table: TableModel,
    diagnoses: Mapping[Atom, Diagnosis],
    snapshots: Container[int] = (),
) -> Report:
    """`diagnoses` are those of all suspects. `snapshots` numbers the repairs that can be undone."""
    suspicions, suspected = [], set(log.suspects)
    for concept, diagnosis in diagnoses.items():
        history = log.histories[concept]
        weight, shift, condition, since = astuple(history.evidence)
        where = [Clause("suspected", tuple(sorted(condition)))]
        finding = wording.finding(log, table, concept, history.since(since), shift, where)
        rivals = [rival for rival, chance in diagnosis.rivals.items() if chance > 1 - CERTAIN]
        causes, untried = tuple(map(theory.cause, rivals)), tuple(diagnosis.experiments)
        suspicions.append(Suspicion(concept, finding, weight, ALARM, causes, untried))
        suspected.update(rivals)

    def health(name: Atom) -> str:
        if name in suspected or theory.rests_on(name, suspected):
            return "suspect"
        if name in log.exceptions:
            return "excepted"
        if name in theory.atms.assumptions:
            return "assumed"
        is_tried = name in log.histories or theory.rests_on(name, log.histories)
        return "sound" if is_tried else "untried"

    kept = (case for case in log.cases if case.status == "standing" or case.id in snapshots)
    undoable = {c.id: tuple(e.id for e in log.undone_with(c)) for c in kept if c.accepts("undo")}
    wide = {c: each.spread for c, each in log.histories.items() if each.spread >= WIDE_SPREAD}
    return Report(
        tuple(Concept(name, premises, health(name)) for name, premises in theory.network.items()),
        tuple(suspicions),
        log.cases,
        tuple(undoable),
        tuple(str(c) for e in log.exceptions.values() if is_local(e.clauses) for c in e.clauses),
        undoable,
        tuple(wording.scatter(*each) for each in wide.items() if each[0] != "tracking"),
    )


def _odds(log_odds: float) -> str:
    """To one figure, and no more than is worth saying."""
    rounded = float(f"{math.exp(min(log_odds, _LONGEST_LOG_ODDS)):.0e}")
    return f"{rounded:,.0f} to 1"
