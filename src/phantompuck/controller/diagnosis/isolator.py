"""The fault isolator: reads the log after each track, and opens and closes cases."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from phantompuck.controller.cap.clauses import Atom, Clause
from phantompuck.controller.cap.duce import describe, is_local
from phantompuck.controller.cap.history import (
    CONDITION_COST,
    FIRM,
    SUSPECT,
    ChangePoint,
    History,
    Trial,
    alarm_level,
)
from phantompuck.controller.cap.isolation import CERTAIN, Diagnosis, Fault, backtrace, isolate
from phantompuck.controller.diagnosis import wording
from phantompuck.controller.diagnosis.cases import NEXT_REMEDY, Case, Change
from phantompuck.controller.diagnosis.fault_log import (
    EXCEPTION_TRIALS,
    NO_WARM_UP,
    Exclusion,
    FaultLog,
)
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import TableModel

FALSE_ALARMS_PER_SHOT = 1e-4
TRIALS_PER_SHOT = 12
ALARM = alarm_level(FALSE_ALARMS_PER_SHOT / TRIALS_PER_SHOT)
LONGEST_WAIT = 20
"""So many tracks after an alarm, the likeliest rival is blamed, whatever is still untried."""
STALE_AFTER = 40
"""Play does not reach a concept that has gone untried for so many tracks: it is not waited for."""
EXAMPLES = 8
"""A fault that may be local is described from so many failures. With fewer, a part passes for the
whole, or a place for a speed, since fast bounces tend to be in one place."""
CLEAR_WEIGHT = CONDITION_COST / 2
"""The weight from which one trial counts as a failure, or as a success."""
REDESCRIBE_EVERY = 10
"""In tracks. A description costs milliseconds, and one more trial seldom changes it."""
CONFIRMED, MENDED = 10.0, 18.0
"""The log odds on which a repair is confirmed, and an exception lifted: 4 and 7 sound trials."""
RETURN_ALARM = 8.0
"""Two plain failures. A fault that was mended is one known shift, of the many that `ALARM` must
allow for, and it is far likelier to come than any of them."""
SETTLING_SHOTS = 30
"""A fit that began from a rough `[physics]` may take this long to reach the truth."""
KEPT_CASES = 50


def review(log: FaultLog, theory: RigTheory, table: TableModel) -> tuple[FaultLog, list[Change]]:
    """Follow up the cases, and open one for each fault behind the first alarm that is settled."""
    log, changes = _follow_up(log, theory, table)
    alarms = (concept for concept in log.suspects if _is_alarm(log, theory, concept))
    log = replace(log, waiting={concept: log.waiting.get(concept, log.time) for concept in alarms})
    for concept, diagnosis in diagnose(log, theory, log.waiting).items():
        mending = [
            (log.mending[case.id].weight, case.id, case)
            for case in log.cases
            if case.id in log.mending and case.assumption == diagnosis.faults[0].assumption
        ]
        if mending and max(mending)[0] >= SUSPECT:
            log, change = _lifted(log, theory, max(mending)[-1])
            return log, [*changes, change]
        firm = [
            fault
            for fault in diagnosis.faults
            if fault.concept in log.waiting or log.histories[fault.concept].evidence.weight >= FIRM
        ]
        is_open = mending or diagnosis.experiments or len(firm) < len(diagnosis.faults)
        if (
            not (is_open or any(_needs_examples(log, theory, fault) for fault in firm))
            or log.time - log.waiting[concept] >= LONGEST_WAIT
        ):
            explained: set[Atom] = set()
            faults = {each.assumption: each for each in firm or diagnosis.faults[:1]}
            for assumption in theory.in_order_of_repair(faults):
                log, opened = _open(log, theory, table, diagnosis, faults[assumption])
                explained |= explained_by(assumption, faults[assumption].concept, log, theory)
                changes += opened
            return log.restarted(explained), changes
    return log, changes


def diagnose(log: FaultLog, theory: RigTheory, suspects: Iterable[Atom]) -> dict[Atom, Diagnosis]:
    """What may be behind each of these suspects. Those with the same root share one diagnosis."""
    roots = {concept: backtrace(theory.atms, concept, log.suspects) for concept in suspects}
    untested = {other for other, each in log.exceptions.items() if not is_local(each.clauses)}
    histories = {
        concept: history
        for concept, history in log.histories.items()
        if (history.trials[-1].time > log.time - STALE_AFTER if history.trials else True)
        and concept not in untested
    }
    # A fault that was mended may return, and one that was repaired may be showing signs of a mend.
    likelier = {c.assumption for c in log.cases if c.status == "lifted" or c.id in log.mending}
    found = {
        root: isolate(theory.fault_model, root, {**histories, root: log.histories[root]}, likelier)
        for root in set(roots.values())
    }
    return {concept: found[root] for concept, root in roots.items()}


def _is_alarm(log: FaultLog, theory: RigTheory, concept: Atom) -> bool:
    """By its own history, or together with those that share a possible cause with it."""

    def weight_beside(assumption: Atom) -> float:
        others = (log.histories.keys() - {concept}).intersection(theory.atms.resting_on(assumption))
        return sum(max(log.histories[c].evidence.weight - CONDITION_COST, 0.0) for c in others)

    direct = theory.atms.assumptions.intersection(theory.atms.premises(concept))
    evidence = log.histories[concept].evidence
    weight = evidence.weight + max(map(weight_beside, direct), default=0.0)
    # One track is one event, however many concepts it upsets.
    return evidence.since < log.time and weight >= (
        RETURN_ALARM if _is_return(log, concept) else ALARM
    )


def _is_return(log: FaultLog, concept: Atom) -> bool:
    """Whether the latest case with this symptom was mended, and had shifted it the same way."""
    case = next((each for each in reversed(log.cases) if concept in each.symptoms), None)
    shift = log.histories[concept].evidence.shift
    return bool(case and case.status == "lifted" and case.symptoms[concept] * shift > 0)


def _is_absorbed(log: FaultLog, theory: RigTheory, fault: Fault) -> bool:
    """Whether a shift is harmless, follows from a known fault, or is a fit still settling."""
    concept, (shift, margin) = fault.concept, _mean_shift(log, fault.concept)
    unmended = [c.assumption for c in log.cases if (c.remedy, c.status) == ("none", "standing")]
    if theory.rests_on(concept, unmended) or (theory.only_rises(concept) and shift < 0):
        return True
    if tolerance := theory.number("tolerance", concept):
        return abs(shift) < tolerance + margin
    history = log.histories[concept]
    before = tuple(trial for trial in history.trials if trial.time < history.evidence.since)
    # If it has not held since learning began or since a repair further down, it may be settling.
    has_held = History(before).log_odds(0) <= -CONFIRMED
    is_early = concept not in NO_WARM_UP and log.shot_at(history.evidence.since) <= SETTLING_SHOTS
    deeper = {case.assumption for case in log.cases if case.accepts("mended")} - {fault.assumption}
    if has_held:
        # The scatter that a known fault adds depends on where shots go, so it may show at any time.
        fits = {*theory.falling("fit", fault.assumption)} if theory.only_rises(concept) else set()
        deeper = {each for each in deeper if fits.intersection(theory.falling("fit", each))}
    witnesses = log.histories.keys() & theory.atms.resting_on(fault.assumption)
    doubted = (each for each in witnesses if log.histories[each].evidence.weight > CONDITION_COST)
    is_side_effect = all(
        theory.rests_on(c, deeper) and not theory.number("leak", c) for c in doubted
    )
    return (is_early and not has_held) or (is_side_effect and bool(deeper))


def _needs_examples(log: FaultLog, theory: RigTheory, fault: Fault) -> bool:
    """Whether it is too soon to say where a fault shows, or to tell a shift from its tolerance."""
    trials, shift = _failing_run(log, fault.concept, fault.base)
    if sum(trial.weight(shift) > CLEAR_WEIGHT for trial in trials) >= EXAMPLES:
        return False
    mean, margin = _mean_shift(log, fault.concept)
    tolerance = theory.number("tolerance", fault.concept)
    if tolerance:
        return abs(mean) - margin < tolerance < abs(mean)
    is_known = _is_return(log, fault.concept) and not all(fault.where)
    return fault.assumption in theory.fault_model.local and not is_known


def _mean_shift(log: FaultLog, concept: Atom) -> tuple[float, float]:
    """The mean error since the concept began to fail, and two standard errors of that mean."""
    trials, _ = _failing_run(log, concept)
    weights = [trial.sd**-2 for trial in trials]
    return statistics.fmean([t.error for t in trials], weights), 2 / math.sqrt(sum(weights))


def _failing_run(log: FaultLog, concept: Atom, base: float = 0.0) -> tuple[list[Trial], float]:
    """The trials since the concept began to fail, less `base`, and their failures' median error."""
    history = log.histories[concept]
    trials = [replace(t, error=t.error - base) for t in history.since(history.evidence.since)]
    least = history.evidence.shift
    errors = [trial.error for trial in trials if trial.weight(least) > CLEAR_WEIGHT]
    return trials, statistics.median(errors or [least])


def _open(
    log: FaultLog, theory: RigTheory, table: TableModel, diagnosis: Diagnosis, fault: Fault
) -> tuple[FaultLog, list[Change]]:
    """Open a case for one fault, unless it only widens an exception. Histories stay as they are."""
    assumption, concept, where, base = fault
    evidence, (trials, shift) = log.histories[concept].evidence, _failing_run(log, concept, base)
    known = log.exceptions.get(concept)
    if known and known.shift * shift > 0 and (wider := _redescribed(log, theory, table, concept)):
        return wider, []

    number = log.cases[-1].id + 1 if log.cases else 1
    name = f"exception_{number}"
    clauses = tuple(Clause(name, tuple(sorted(body))) for body in where)
    earlier = [case for case in log.cases if case.assumption == assumption]
    remedy = _remedy(theory, assumption, earlier[-1] if earlier else None, clauses)
    clauses = () if remedy in NEXT_REMEDY else clauses
    witnesses = [c for c in theory.atms.resting_on(assumption) if c in log.suspects]
    runs = {concept: (trials, shift)} | {c: _failing_run(log, c) for c in witnesses if c != concept}
    findings = [
        wording.finding(log, table, each, *run, clauses * (each == concept))
        for each, run in runs.items()
    ]
    case = Case(
        id=number,
        time=log.time,
        concept=concept,
        assumption=assumption,
        cause=theory.cause(assumption),
        remedy=remedy,
        finding=" ".join(findings),
        action=wording.action(theory, remedy, concept, assumption),
        log_odds=evidence.weight,
        ruled_out=_ruled_out(log, theory, diagnosis, concept),
        status="standing" if clauses else "on trial",
        symptoms={each: run[1] for each, run in runs.items()},
        shot=log.shots,
    )
    if remedy == "refit" and _is_absorbed(log, theory, fault):
        return log, [Change(case, "", evidence.since)]
    failed = (c for c in earlier if c.status == "on trial" or c.concept == concept)
    log = log.after("failed", failed)
    cases = [*log.cases, case]
    if len(cases) > KEPT_CASES:
        cases.remove(next(each for each in cases if each.status != "standing"))
    added = {concept: Exclusion(number, shift, clauses, tuple(trials))} if clauses else {}
    log = replace(log, cases=tuple(cases), exceptions={**log.exceptions, **added})
    return log, [Change(case, f"{case.finding} {case.action}", evidence.since)]


def _ruled_out(
    log: FaultLog, theory: RigTheory, diagnosis: Diagnosis, concept: Atom
) -> tuple[str, ...]:
    """The improbable causes that a concept speaks against, by holding while `concept` failed."""
    since = log.histories[concept].evidence.since
    holding = {c for c, each in log.histories.items() if each.log_odds(since) < -CLEAR_WEIGHT}
    cleared = {a for a in theory.atms.support(concept) if holding & {*theory.atms.resting_on(a)}}
    possible = {a for a, chance in diagnosis.rivals.items() if chance > 1 - CERTAIN}
    # A concept also holds once a repair has taken its fault in.
    possible |= {case.assumption for case in log.cases if case.accepts("mended")}
    causes = {*map(theory.cause, cleared)} - {*map(theory.cause, possible), "unexplained"}
    return tuple(sorted(causes))


def explained_by(assumption: Atom, concept: Atom, log: FaultLog, theory: RigTheory) -> set[Atom]:
    """The concepts whose failures a broken `assumption` accounts for, or else `concept` does."""
    blamed = [assumption or concept]
    return {c for c in log.histories if c == concept or theory.rests_on(c, blamed)}


def _remedy(
    theory: RigTheory, assumption: Atom, last: Case | None, clauses: Sequence[Clause]
) -> str:
    """`last` is the latest case that blamed the same assumption."""
    if is_local(clauses):
        was_refused = last and (last.remedy, last.status) == ("except", "undone")
        return "none" if was_refused else "except"
    if last and last.status == "on trial":
        return NEXT_REMEDY[last.remedy]
    return theory.remedy(assumption) if assumption else "none"


def _follow_up(
    log: FaultLog, theory: RigTheory, table: TableModel
) -> tuple[FaultLog, list[Change]]:
    """Confirm the repairs that helped, sharpen exceptions, and lift those that are mended."""
    changes = []
    for case in log.cases:
        if case.status == "on trial" and log.histories[case.concept].log_odds(0) <= -CONFIRMED:
            log = log.after("held", [case])
        if log.mending.get(case.id, ChangePoint()).weight >= MENDED:
            log, change = _lifted(log, theory, case)
            changes.append(change)
        exception = log.exceptions.get(case.concept)
        if not (exception and exception.case == case.id and exception.trials[-1].time == log.time):
            continue
        weights = (trial.weight(exception.shift) for trial in reversed(exception.covered))
        if min(accumulate(weights), default=0.0) > -MENDED:
            if len(exception.trials) < EXCEPTION_TRIALS and log.time % REDESCRIBE_EVERY == 0:
                log = _redescribed(log, theory, table, case.concept) or log
        elif case.assumption and not is_local(exception.clauses):
            log = log.after("held", [case])  # the fit has gone on learning, and has caught up
        else:
            log, change = _lifted(log, theory, case)
            changes.append(change)
    return log, changes


def _lifted(log: FaultLog, theory: RigTheory, case: Case) -> tuple[FaultLog, Change]:
    """The rig is as it was before this case, so later repairs of the same part end with it."""
    since = log.mending.get(case.id, ChangePoint(since=log.time)).since
    later = (c for c in log.cases if c.id > case.id and c.assumption == case.assumption)
    log = log.after("mended", [case, *later]).restarted(
        explained_by(case.assumption, case.concept, log, theory)
    )
    return log, Change(case.after("mended"), wording.mended(case), since)


def _redescribed(
    log: FaultLog, theory: RigTheory, table: TableModel, concept: Atom
) -> FaultLog | None:
    """The log with a local exception described again from all its trials, if it stays local."""
    old = log.exceptions[concept]
    clauses = describe(old.clauses[0].head, old.trials, old.shift, theory.conditions)
    if not (is_local(old.clauses) and is_local(clauses)):
        return None
    finding = wording.finding(log, table, concept, old.trials, old.shift, clauses)
    return replace(
        log,
        cases=tuple(replace(c, finding=finding) if c.id == old.case else c for c in log.cases),
        exceptions={**log.exceptions, concept: replace(old, clauses=clauses)},
    )
