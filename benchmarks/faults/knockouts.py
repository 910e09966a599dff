"""Each of the paper's methods on the faults that it is meant for, with and without it."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.faults import trials
from phantompuck.controller.cap import duce, isolation
from phantompuck.controller.diagnosis import isolator, probes, repair

HIDING = (("wrong-scale", "lost-steps"), ("backlash", "loose-paddle"), ("new-puck", "dead-rail"))
"""Pairs in which both faults show in one measurement."""
HIDING_SHOTS = 25
AMBIGUOUS = ("new-puck", "tilt", "camera-moved")
"""Faults whose first symptom has more than one possible cause."""
COSTLY, COSTLY_SHOTS = ("tilt", "camera-lag", "wrong-scale"), 5
"""Faults that spoil the aim, and about how many shots it takes to name them."""


def _single_faults(scorer, _):
    """Every assumption alone is a candidate, and none is ever joined to another."""
    support = frozenset().union(*(scorer.support[each] for each in scorer.suspects))
    scores = {frozenset([each]): scorer.log_probability(frozenset([each])) for each in support}
    odds = {each: math.exp(score - max(scores.values())) for each, score in scores.items()}
    return {each: value / sum(odds.values()) for each, value in odds.items() if value > 1e-9}


def _no_witnesses(log, theory, suspects):
    """Each failing concept is diagnosed from its own history alone."""
    return {c: isolation.isolate(theory.fault_model, c, {c: log.histories[c]}) for c in suspects}


def _brute_force(trials_, known):
    """The best condition of up to two facts, out of all of them."""

    def worth(body):
        total = sum(weight for facts, weight in trials_ if body <= facts)
        return total - duce.CONDITION_COST * max(2 * len(body) - 1, 0)

    seen = sorted({fact for facts, _ in trials_ for fact in facts})
    best = max((frozenset(some) for n in range(3) for some in combinations(seen, n)), key=worth)
    return best if worth(best) >= duce.SUPPORT else None


def _pairs_named(resume, spec):
    return {
        "both of two faults named": [trials.all_named(resume, p, HIDING_SHOTS)[0] for p in HIDING]
    }


def _named_first(resume, spec):
    return {"the cause named first": [trials.first_named(resume(c))[0] == c for c in AMBIGUOUS]}


def _shots_to_name(resume, spec):
    records = [
        resume(f).play(trials.LONGEST, trials.is_revised) for f in ("dead-rail", "fast-rail")
    ]
    return {
        f"mean shots to name a rail's fault, {trials.LONGEST} at most": [
            float(len(record.misses)) for record in records
        ],
        "feeds lost meanwhile": [n < r.lost for r in records for n in range(len(r.misses))],
    }


def _miss_meanwhile(resume, spec):
    misses = (resume(cause).play(COSTLY_SHOTS).misses for cause in COSTLY)
    return {f"mean miss in a fault's first {COSTLY_SHOTS} shots, mm": [
        miss * 1e3 for each in misses for miss in each
    ]}  # fmt: skip


def _patch_described(resume, spec):
    return {"a patch described": [trials.local(resume, spec, "sticky-patch", trials.LONGEST)[0]]}


class Knockout(NamedTuple):
    measure: Callable
    owner: object
    name: str
    replacement: Callable


KNOCKOUTS = {
    "ATMS: single faults only": Knockout(_pairs_named, isolation, "_search", _single_faults),
    "backtracing and common causes": Knockout(_named_first, isolator, "diagnose", _no_witnesses),
    "probes": Knockout(_shots_to_name, probes, "experiments", lambda *_: (None, False)),
    "the provisional model": Knockout(_miss_meanwhile, repair, "provisional", lambda *_: None),
    "DUCE: no conditions": Knockout(_patch_described, duce, "proposals", lambda *_: []),
    "DUCE: brute force instead": Knockout(_patch_described, duce, "_best_body", _brute_force),
}


def knocked_out(resume, spec) -> dict:
    """By method and measure: the outcomes with the method, and those without it."""
    whole = {each.measure: None for each in KNOCKOUTS.values()}
    whole = {measure: measure(resume, spec) for measure in whole}
    results = {}
    for method, (measure, *target) in KNOCKOUTS.items():
        with patch.object(*target):
            for name, outcomes in measure(resume, spec).items():
                results[method, name] = whole[measure][name], outcomes
    return results
