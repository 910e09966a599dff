"""Compresses the circumstances of failures into a named condition, with Muggleton's operators.

Each failure is a clause, `fails :- its circumstances`. Two operators shorten a set of clauses:

    intra-construction   x :- b, c.  x :- b, d.   become   x :- b, z.  z :- c.  z :- d.
    absorption           x :- a, b, c.  y :- a, b.   become   x :- y, c.  y :- a, b.

DUCE asks a person whether each step is true. Here the trials that succeeded are asked instead:
a step stands if the description then accounts for the history better than before.
"""

import functools
from collections.abc import Iterator, Sequence
from itertools import combinations

from phantompuck.controller.cap.clauses import Atom, Clause, Facts
from phantompuck.controller.cap.history import CONDITION_COST, Trial

CANDIDATES = 24
"""How many intra-constructions, the most compacting first, are put to the history."""
MAX_EXAMPLES = 24
SUPPORT = 5.0
"""What a clause must be worth, after its price. Any single failure has a description."""


def intra_constructions(bodies: Sequence[Facts]) -> list[Facts]:
    """The parts that these bodies share, in order of the symbols saved by factoring each out."""
    shared = {one & other for one, other in combinations(bodies, 2)}
    shared |= {part & body for part in shared for body in bodies}

    def saved(part: Facts) -> int:
        # The part is written once, not once a clause, beside a head and the invented term.
        return (sum(part <= body for body in bodies) - 1) * len(part) - 2

    return sorted(shared, key=lambda part: (-saved(part), sorted(part)))


def absorptions(body: Facts, known: Sequence[Clause]) -> Iterator[Facts]:
    """`body` with a known clause's premises replaced by its head, the greatest saving first."""
    for clause in sorted(known, key=lambda each: -len(each.body)):
        if clause.body and body.issuperset(clause.body):
            yield body.difference(clause.body) | {clause.head}


def describe(
    name: Atom, trials: Sequence[Trial], shift: float, known: Sequence[Clause] = ()
) -> tuple[Clause, ...]:
    """Clauses for `name` that say when errors are shifted by `shift`.

    The trials' circumstances must have been elaborated by the `known` clauses. A clause with no
    body means always. No clause means that nothing covers the failures.
    """
    left = [(trial.circumstances, trial.weight(shift)) for trial in trials]
    clauses = []
    while (body := _best_body(left, known)) is not None:
        clauses.append(Clause(name, tuple(sorted(body))))
        left = [(facts, weight) for facts, weight in left if not body <= facts]
    return tuple(clauses)


def proposals(
    trials: Sequence[Trial], shift: float, known: Sequence[Clause] = ()
) -> list[tuple[Facts, ...]]:
    """Rival local descriptions, as clause bodies: `describe`'s, and each fact of a failure."""
    facts = {fact for trial in trials if trial.weight(shift) > 0 for fact in trial.circumstances}
    found: list[tuple[Facts, ...]] = [(frozenset([fact]),) for fact in sorted(facts)]
    if is_local(clauses := describe("", trials, shift, known)):
        found.append(tuple(frozenset(clause.body) for clause in clauses))
    return list(dict.fromkeys(found))


def covers(clauses: Sequence[Clause], circumstances: Facts) -> bool:
    """Whether a description from `describe` applies in these (elaborated) circumstances."""
    return any(circumstances.issuperset(clause.body) for clause in clauses)


def is_local(clauses: Sequence[Clause]) -> bool:
    """Whether a description applies in some circumstances, and not in all."""
    return bool(clauses) and all(clause.body for clause in clauses)


def _best_body(trials: Sequence[tuple[Facts, float]], known: Sequence[Clause]) -> Facts | None:
    @functools.cache
    def worth(body: Facts) -> float:
        # A further premise costs double, so that one chance success does not buy it.
        cost = CONDITION_COST * max(2 * len(body) - 1, 0)
        return sum(weight for facts, weight in trials if body <= facts) - cost

    @functools.cache
    def merit(body: Facts) -> tuple[float, int]:
        """Of descriptions that the history cannot tell apart, the narrowest claims least."""
        return worth(body), sum(body.issuperset(clause.body) for clause in known)

    def generalised(body: Facts) -> Facts:
        """Absorb known conditions and drop premises, for as long as that gains."""
        steps = [*absorptions(body, known), *(body - {premise} for premise in sorted(body))]
        best = max(steps, key=merit, default=body)
        return generalised(best) if worth(best) > worth(body) else body

    failures = [facts for facts, weight in trials if weight > 0]
    bodies = [frozenset[Atom]()]
    for shared in intra_constructions(failures[-MAX_EXAMPLES:])[:CANDIDATES]:
        bodies.append(generalised(shared))
    best = max(bodies, key=merit)
    return best if worth(best) >= SUPPORT else None
