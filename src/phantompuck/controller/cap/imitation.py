"""Learning by imitation, as in Hume's CAP: see an act, then try it wherever the state is similar.

States are elaborated first, so that a cup and a cylinder can be alike in being circular. A trial
that works widens the precondition to what the successes have in common. Trials that fail make an
exception of what sets them apart from every success.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

from phantompuck.controller.cap.clauses import Atom, Binding, Facts, split, substitute

MEMORY = 16


@dataclass(frozen=True, slots=True)
class Match:
    """A way to use a skill in the present state."""

    action: Atom
    situation: Facts
    """What is true of the objects, with the skill's variables in their place."""
    missing: Facts
    """The part of the precondition that is not met. If there is any, this is an experiment."""
    prediction: Facts


@dataclass(frozen=True, slots=True)
class Skill:
    """An act that was learned by watching, with the facts that it needs and those that it makes."""

    action: Atom
    precondition: Facts
    consumes: Facts
    """The facts that the act uses up. No match can do without them."""
    produces: Facts
    harmless: Facts
    """Everything that has been true in a success."""
    failures: tuple[Facts, ...] = ()
    successes: int = 0
    patience: int = 1
    """How many failures it takes to make an exception: more than one in a noisy world."""

    @classmethod
    def seen(cls, before: Facts, action: Atom, after: Facts, patience: int = 1) -> "Skill":
        """The skill shown by one act of another actor, between two elaborated states."""
        roles = {thing: f"X{n}" for n, thing in enumerate(split(action)[1:], 1)}
        start, end = _about(before, roles), _about(after, roles)
        pattern = substitute(action, roles)
        return cls(pattern, start, start - end, end - start, start, patience=patience)

    @property
    def exceptions(self) -> list[Facts]:
        """The situations to keep out of: what failures had that no success had."""
        novel = [failure - self.harmless for failure in self.failures]
        # Failures that overlap are generalised to their overlap.
        shared = dict.fromkeys(one & other for one in novel for other in novel if one & other)
        sure = [part for part in shared if sum(part <= each for each in novel) >= self.patience]
        return [part for part in sure if not any(other < part for other in sure)]

    def matches(self, state: Facts) -> list[Match]:
        """The partial matches with an elaborated state that no exception bars, nearest first."""
        exceptions, tries = self.exceptions, Counter(self.failures)
        allowed = (
            match
            for match in self._bindings(state)
            if tries[match.situation] < self.patience
            and not any(exception <= match.situation for exception in exceptions)
        )
        return sorted(allowed, key=lambda match: len(match.missing))

    def tried(self, match: Match, worked: bool) -> "Skill":
        """The skill after a trial of `match`: more general, or with one more failure."""
        if not worked:
            return replace(self, failures=(*self.failures[1 - MEMORY :], match.situation))
        return replace(
            self,
            precondition=self.precondition & match.situation,
            harmless=self.harmless | match.situation,
            failures=tuple(failure for failure in self.failures if failure != match.situation),
            successes=self.successes + 1,
        )

    def _bindings(self, state: Facts) -> Iterator[Match]:
        roles = split(self.action)[1:]
        things = sorted({thing for fact in state for thing in split(fact)[1:]})
        traits = [
            {fact for fact in self.precondition - self.consumes if role in split(fact)}
            for role in roles
        ]
        for chosen in permutations(things, len(roles)):
            situation = _about(state, dict(zip(chosen, roles, strict=True)))
            # Each object must be like the one that it stands in for, in at least one respect.
            if self.consumes <= situation and all(not t or t & situation for t in traits):
                binding = dict(zip(roles, chosen, strict=True))
                yield Match(
                    substitute(self.action, binding),
                    situation,
                    self.precondition - situation,
                    frozenset(substitute(fact, binding) for fact in self.produces),
                )


def _about(state: Facts, roles: Binding) -> Facts:
    """The facts that mention no other objects, with these objects replaced by their roles."""
    return frozenset(substitute(f, roles) for f in state if set(split(f)[1:]) <= roles.keys())
