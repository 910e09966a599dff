"""The jobs of the benchmark. Each is one table, and gives plain numbers."""

import cmath
import math
import mmap
import re
import statistics
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

from benchmarks.faults import peers
from phantompuck.controller.cap.duce import covers
from phantompuck.controller.diagnosis.circumstances import is_cell, on_the_way
from phantompuck.controller.estimation import TableModel
from phantompuck.controller.learner import Learner
from phantompuck.controller.loop import Controller
from phantompuck.controller.tactics import Tactician
from phantompuck.core.geometry import vec
from phantompuck.core.spec import load_spec
from phantompuck.sim.players import opponent_named
from tests.controller.diagnosis.drilling import (
    CAUSES,
    MECHANISM,
    Drilling,
    Record,
    warmed_up,
)

ALL_CAUSES = (*CAUSES, *MECHANISM)
AFTER = 30
"""Excess miss is summed over so many shots, by which every policy has recovered or never will."""
CLEAN_RUNS = 2
LONGEST = 60
LONGEST_LOCAL = 150
"""For a fault in a place, or at a speed, that the drill seldom reaches."""
BETWEEN = 8
"""Shots between a repair and the owner's mend, and between that mend and the fault's return."""
SPEED_SLACK_M_S = 0.2
YOUNG_SHOTS = 500
TURNS, TURN_SHOTS = 25, 20
STATM = Path("/proc/self/statm")


def is_revised(record: Record) -> bool:
    return bool(record.revisions)


def first_named(drilling: Drilling) -> tuple[str, float]:
    """The cause of the first revision, and how many shots the fault had touched by then."""
    record = drilling.play(LONGEST_LOCAL, lambda r: is_revised(r) or r.touched >= LONGEST)
    if not record.revisions:
        return "nothing", math.inf
    return record.revisions[0].cause, record.touched_by[0]


def all_named(resume, causes, shots: int = LONGEST) -> tuple[bool, str]:
    """Whether these faults, injected at once, are all named."""
    record = resume(*causes).play(
        shots, lambda r: {v.cause for v in r.revisions}.issuperset(causes)
    )
    named = [revision.cause for revision in record.revisions]
    return set(named).issuperset(causes), f"{causes} named as {named}"


def local(resume, spec, fault: str, shots: int = LONGEST_LOCAL) -> tuple[bool, str]:
    """Whether a fault that no clause mentions is described rightly at the first revision."""
    drilling = resume(fault)
    record, hidden = drilling.play(shots, is_revised), drilling.simulation.hidden
    judge = _patch_is_right if fault == "sticky-patch" else _speed_is_right
    text = record.revisions[0].action if record.revisions else "nothing"
    truth = f"{hidden.patch or hidden.dead_rails[0]}, touched {record.touched} times"
    return judge(spec, hidden, drilling.learner.log), f"{truth}: {text}"


def naming(resume, spec, seed: int, faint: bool) -> dict:
    """Each fault alone, and some of them mended and back again."""
    result = {"first": {}, "faint": {}, "mend": {}, "return": {}, "sooner": []}
    for n, cause in enumerate(ALL_CAUSES):
        drilling = resume(cause)
        result["first"][cause] = named, shots = first_named(drilling)
        if faint:
            result["faint"][cause] = first_named(resume(cause, deviations=2))
        # Lost steps are mended by the robot's own homing. The others take turns.
        if named == cause != "lost-steps" and (n + seed) % 3 == 0:
            drilling.play(BETWEEN)
            mended = Drilling(spec, seed, drilling.learner, ["noise"], run=2)
            result["mend"][cause] = first_named(mended)
            mended.play(BETWEEN)
            again = Drilling(spec, seed, drilling.learner, ["noise", cause], run=3)
            result["return"][cause] = _, shots_again = first_named(again)
            result["sooner"].append((shots, shots_again))
    return result


def noise(drilling: Drilling, shots: int) -> dict:
    """The drill with noise alone, up to so many shots. Its scores also tune the change detector."""
    learner, streams = drilling.learner, defaultdict(list)
    while len(drilling.record.misses) < shots:
        seen = learner.log.time
        drilling.play(1)
        for concept, history in learner.log.histories.items():
            streams[concept] += [t.error / t.sd * history.spread for t in history.since(seen + 1)]
    return quiet(drilling.record, len(drilling.record.misses)) | {"streams": streams}


def game(preset: str, seed: int, shots: int) -> dict:
    """A game against a person, with noise alone."""
    spec = load_spec(preset)
    drilling = Drilling(spec, seed, Learner(spec, {}), ["noise"], run=0)
    controller = Controller(drilling.rig, Tactician(spec), drilling.learner.strategy, drilling)
    drilling.simulation.set_opponent(opponent_named("human", spec, seed))
    drilling.simulation.start_game()
    while drilling.learner.log.shots < shots:
        controller.step()
        drilling.simulation.events()
    return quiet(drilling.record, shots)


def quiet(record: Record, shots: int) -> dict:
    revisions = [f"{revision.cause}: {revision.action}" for revision in record.revisions]
    return {"shots": shots, "revisions": revisions, "held": record.held}


def excess(seed: int, name: str, tuning: dict) -> dict:
    """By fault: the summed miss after it, less that on the same feeds with no fault."""
    spec = load_spec("sim")
    learner = {
        "ours": lambda: Learner(spec, {}),
        "never": lambda: peers.NeverRevise(spec),
        "always": lambda: peers.ReviseAtEverySurprise(spec),
        "detector": lambda: peers.ChangeDetector(spec, tuning),
    }[name]()
    resume = warmed_up(spec, seed, learner)
    clean = [resume(run=1 + n).play(AFTER) for n in range(CLEAN_RUNS)]
    usual = [sum(record.misses[:AFTER]) for record in clean]
    excesses = {}
    for n, cause in zip(cycle(range(CLEAN_RUNS)), ALL_CAUSES):
        excesses[cause] = sum(resume(cause, run=1 + n).play(AFTER).misses[:AFTER]) - usual[n]
    return {
        "excess": excesses,
        "clean": statistics.fmean(usual),
        "alarms": sum(len(record.revisions) for record in clean),
    }


def endurance(seed: int, shots: int) -> dict:
    """One long run of noise alone, and what the whole robot costs in each tenth of it."""
    spec = load_spec("sim")
    drilling = Drilling(spec, seed, Learner(spec, {}), ["noise"], run=0)
    tenths, revisions = [], []
    for _ in range(10):
        record, seconds = _timed(drilling, shots // 10)
        revisions += [revision.action for revision in record.revisions]
        tenths.append(
            {
                "time per shot, ms": seconds / len(record.misses) * 1e3,
                "resident memory, MB": int(STATM.read_text().split()[1]) * mmap.PAGESIZE / 2**20,
                "stored state, kB": sum(map(len, record.update.memory.values())) / 1e3,
                "mean miss, mm": statistics.fmean(record.misses) * 1e3,
            }
        )
    young = Drilling(spec, seed + 1, Learner(spec, {}), ["noise"], run=0)
    young.play(min(YOUNG_SHOTS, shots))
    old_s, young_s = _in_turns([drilling, young], min(TURNS, shots // 100))
    return {"shots": shots, "revisions": revisions, "tenths": tenths, "ageing": old_s / young_s}


def _timed(drilling: Drilling, shots: int) -> tuple[Record, float]:
    """These shots alone, and their processor time."""
    began, drilling.record = time.process_time(), Record()
    return drilling.play(shots), time.process_time() - began


def _in_turns(drillings: list[Drilling], turns: int) -> list[float]:
    """Each one's time per shot. Short turns keep the host's changing speed out of their ratio."""
    seconds, shots = [0.0] * len(drillings), [0] * len(drillings)
    for _ in range(turns):
        for n, drilling in enumerate(drillings):
            record, spent = _timed(drilling, TURN_SHOTS)
            shots[n] += len(record.misses)
            seconds[n] += spent
    return [spent / played for spent, played in zip(seconds, shots, strict=True)]


def _patch_is_right(spec, hidden, log) -> bool:
    """The owner is told a place on the patch and nothing else, and shots keep off part of it."""
    if set(log.exceptions) != {"pace"}:
        return False
    patch, exception, table = hidden.patch, log.exceptions["pace"], TableModel.nominal(spec)
    told = re.match(
        r"Surface, around (\S+) m from the robot's end and (\S+) m from the right rail:",
        log.case(exception.case).finding,
    )
    rim = [complex(*patch.centre) + cmath.rect(patch.radius_m, turn) for turn in range(7)]
    under = {fact for p in (patch.centre, *map(vec, rim)) for fact in on_the_way(table, p, p, 0.0)}
    named = {fact for clause in exception.clauses for fact in clause.body if is_cell(fact)}
    is_placed = told and math.dist(map(float, told.groups()), patch.centre) < patch.radius_m
    return bool(is_placed and named & under)


def _speed_is_right(spec, hidden, log) -> bool:
    """The right rail, with a speed near the true one and no other condition."""
    dead, exceptions = hidden.dead_rails[0], log.exceptions
    if set(exceptions) != {f"bounce({dead.rail})"}:
        return False
    clauses = exceptions[f"bounce({dead.rail})"].clauses
    speeds = {fact for clause in clauses for fact in clause.body if fact.startswith("faster_than")}
    near = {s for s in speeds if abs(float(s[12:-1]) - dead.above_m_s) <= SPEED_SLACK_M_S}
    return len(clauses) == 1 and bool(clauses[0].body) and covers(clauses, frozenset(near))
