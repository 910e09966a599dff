"""What diagnosis asks of the player: which shot would tell most, and where not to shoot.

A probe is an ordinary aimed shot in a chosen lane, so it costs no feed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from phantompuck.controller.aiming import Lane
from phantompuck.controller.cap.clauses import Atom, Facts, split
from phantompuck.controller.cap.history import CONDITION_COST, History
from phantompuck.controller.cap.isolation import Diagnosis
from phantompuck.controller.diagnosis.circumstances import is_speed
from phantompuck.controller.diagnosis.fault_log import FaultLog
from phantompuck.controller.diagnosis.isolator import STALE_AFTER
from phantompuck.controller.diagnosis.theory import RigTheory

HARD, SOFT = 1.3, 0.7
"""These move a bounce by two or three of the speeds that a condition can name."""
RETEST_AFTER = 20
"""An exception is waived after so many tracks away from it, to see whether it is mended."""
RETEST_EVERY = 4
"""In shots. It leaves most of them to play, and does not keep step with the drill's three lanes."""
REPEAT_WITHIN = 8
"""In tracks. A fast bounce may need a fast feed too, so one hard shot may not repeat it."""


@dataclass(frozen=True, slots=True)
class Probe:
    """The shot that would tell diagnosis most."""

    lane: Lane
    pace: float = 1.0
    """The paddle's speed, as a share of the player's usual one."""


def experiments(
    log: FaultLog, theory: RigTheory, diagnoses: Mapping[Atom, Diagnosis]
) -> tuple[Probe | None, bool]:
    """The most informative shot, if there is one, and whether to stand still for the camera."""
    worth: dict[Atom, float] = {}
    for concept, history in sorted(log.histories.items(), key=lambda h: -h[1].evidence.weight):
        # One plain failure is worth a second trial. What probes have not settled is left to play.
        since = log.waiting.get(concept, history.evidence.since)
        if history.evidence.weight > CONDITION_COST and since > log.time - STALE_AFTER:
            found = diagnoses.get(concept, Diagnosis(concept, {}, {}, ()))
            worth = {**worth, found.concept: worth.get(found.concept, 0.0), **found.experiments}
    ranked = sorted(worth, key=lambda concept: -worth[concept])
    probes = filter(None, (_probe(log, theory, concept, worth[concept]) for concept in ranked))
    # A look takes time, so it waits until a shot has failed to settle the matter.
    is_due = log.calendar[-1:] == (log.time,) and any(t < log.time for t in log.waiting.values())
    return next(chain(probes, _repeats(log), _retests(log, theory)), None), is_due and any(
        theory.probe(c) == "look" for c in ranked
    )


def _probe(log: FaultLog, theory: RigTheory, concept: Atom, information: float) -> Probe | None:
    kind, rail = theory.probe(concept), split(concept)[-1]
    if kind == "bank" and rail in ("left", "right"):
        # A limit of speed is found from both sides, so every other probe has the rarer speed.
        history = log.histories[concept]
        trials = history.since(history.evidence.since) if history.evidence.weight else []
        if len(trials) % 2 and _may_need_speed(history):
            return Probe(Lane(rail), HARD)
        # A soft bank may not be possible, so it is asked for once, straight after a trial.
        is_soft = len(trials) % 2 and concept in log.suspects and trials[-1].time == log.time
        return Probe(Lane(rail), SOFT if is_soft else 1.0)
    # Every shot tries the glide, and varied paths place a patch best: only a witness needs one.
    is_witness = information and concept not in log.suspects
    return Probe(Lane.DIRECT) if kind == "glide" and is_witness else None


def _repeats(log: FaultLog) -> Iterator[Probe]:
    """A hard bank off a rail that lately failed at a speed which no trial has reached since."""
    for lane in Lane.LEFT, Lane.RIGHT:
        history, reached = log.histories.get(f"bounce({lane})", History()), -1
        for trial in reversed(history.since(log.time - REPEAT_WITHIN)):
            speeds = sum(map(is_speed, trial.circumstances))
            if speeds > reached >= 0 and trial.weight(-history.shift) > CONDITION_COST / 2:
                yield Probe(lane, HARD)
            reached = max(reached, speeds)


def _retests(log: FaultLog, theory: RigTheory) -> Iterator[Probe]:
    """A hard bank now and then for a waived exception of speed, which play may never reach."""
    obeyed = exceptions(log, theory)
    for concept, exception in log.exceptions.items() if log.shots % RETEST_EVERY == 0 else ():
        case, rail = log.case(exception.case), split(concept)[-1]
        is_waived = case and case.remedy == "except" and concept not in obeyed
        needs_speed = any(is_speed(fact) for each in exception.clauses for fact in each.body)
        if is_waived and needs_speed and rail in ("left", "right"):
            yield Probe(Lane(rail), HARD)


def _may_need_speed(history: History) -> bool:
    """Whether all its failures were above a speed that under half of its trials reach."""
    case = history.evidence
    failed = [t for t in history.since(case.since) if t.weight(case.shift) > CONDITION_COST / 2]
    shared = frozenset.intersection(*(t.circumstances for t in failed)) if failed else ()
    reached = (sum(f in t.circumstances for t in history.trials) for f in shared if is_speed(f))
    return any(count < len(history.trials) / 2 for count in reached)


def exceptions(log: FaultLog, theory: RigTheory) -> dict[Atom, tuple[Facts, ...]]:
    """For a concept, the circumstances to avoid. A success there waives them, for a retest."""
    obeyed = {}
    for concept, exception in log.exceptions.items():
        case = log.case(exception.case)
        if case and case.remedy == "except" and (covered := exception.covered):
            last = covered[-1]
            if last.weight(exception.shift) > 0 and log.time - last.time < RETEST_AFTER:
                obeyed[concept] = theory.spelled_out(exception.clauses)
    return obeyed
