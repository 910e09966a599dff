"""Fault isolation: which assumptions are behind a failure, and which experiment would tell.

Shapiro's backtracing walks down from the failed concept to the deepest one that also fails. The
ATMS gives the candidates: the least sets of assumptions that account for every failure at once,
and then larger sets. Each is scored by the likelihood of all concepts' trials (`shifts`). So a
second fault is found when a concept is further off than the first fault could have put it.
An experiment is worth the information that one more trial would give about the answer.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from phantompuck.controller.cap import duce, shifts
from phantompuck.controller.cap.atms import Atms
from phantompuck.controller.cap.clauses import Atom, Clause, Facts, split
from phantompuck.controller.cap.history import (
    CONDITION_COST,
    FIRM,
    OFF_SDS,
    SUSPECT,
    History,
    Trial,
)
from phantompuck.controller.cap.shifts import (
    ALWAYS,
    NO_SHIFT,
    SHIFTS,
    Array,
    Description,
    Effect,
    Posterior,
    ShiftModel,
)

FAULT_ODDS, HIGHER_ODDS = 0.04, 0.5
"""The prior odds that an assumption is broken too, and those of one with a record of trouble."""
ANY_LEAK = 2.0
"""The leak of a concept for which the theory gives none: more than the fault's own size."""
SHOWS = 0.97
"""The chance that a fault shows in a concept that rests on it directly, unless the theory says."""
CERTAIN, LIKELY = 0.95, 0.8
"""Experiments stop at the first probability. A further fault is named from the second."""
LEAST_INFORMATION = 0.03
"""In nats: what a decisive trial tells about a rival that has one chance in 200."""
_BEAM, _LEAST_CHANCE = 8, 1e-3
"""Only so many candidates are extended and kept, if they have this share of the best's chance."""


@dataclass(frozen=True, slots=True)
class FaultModel:
    """A theory, and what it says of the ways in which its assumptions break."""

    atms: Atms
    leaks: Mapping[Atom, float] = field(default_factory=dict)
    """How far a concept may be shifted by a fault that it rests on only through other concepts, as
    a share of that fault's size. Both are counted in standard deviations of a trial."""
    shows: Mapping[Atom, float] = field(default_factory=dict)
    """The chance that a concept shows a fault that it rests on directly."""
    local: Collection[Atom] = ()
    """The assumptions that may be broken in some circumstances only."""
    falling: Collection[Atom] = ()
    """The assumptions whose faults nearly always shift errors down."""
    directional: Collection[Atom] = ()
    """The assumptions whose faults may shift each trial by the sign of its `direction`."""
    alike: Collection[str] = ()
    """Concepts with such a name are shifted equally by an assumption that they share."""
    conditions: Sequence[Clause] = ()
    """The named conditions that a description may use."""


class Fault(NamedTuple):
    assumption: Atom
    concept: Atom
    """The concept that shows it best."""
    where: Description = ALWAYS
    base: float = 0.0
    """The part of that concept's errors that is due to another of the faults found."""


@dataclass(frozen=True, slots=True)
class Diagnosis:
    concept: Atom
    """The deepest concept that is known to fail."""
    rivals: dict[Atom, float]
    """The probability of each assumption that may be to blame, the likeliest first."""
    experiments: dict[Atom, float]
    """The concepts still worth trying, with the information expected from each, the best first."""
    faults: tuple[Fault, ...]
    """The likeliest cause of `concept`'s failure, then any other fault that it would hide."""


def backtrace(atms: Atms, concept: Atom, failing: Collection[Atom]) -> Atom:
    """The deepest of the failing concepts that `concept` rests on, or else itself."""
    others = [each for each in failing if each != concept and atms.support(each)]
    deeper = next((each for each in atms.beneath(concept) if each in others), None)
    return backtrace(atms, deeper, others) if deeper else concept


def isolate(
    model: FaultModel,
    concept: Atom,
    histories: Mapping[Atom, History],
    likelier: Collection[Atom] = (),
) -> Diagnosis:
    """Explain the failure of `concept`, given the history of each concept that can be tried.

    The assumptions that are `likelier` to have changed get higher prior odds.
    """
    atms = model.atms
    if not atms.support(concept):
        return Diagnosis(concept, {}, {}, (Fault("", concept),))
    scorer = _Scorer(model, concept, histories, likelier)
    firm = [c for c in scorer.suspects if histories[c].evidence.weight >= FIRM]
    chances = _search(scorer, atms.explanations([concept, *firm]))

    # A repair empties the histories of all that rests on it, so their causes are settled with it.
    own = scorer.direct[concept] or atms.support(concept)
    hidden = [c for c in scorer.suspects if c in model.leaks and own & atms.support(c)]
    in_question = own.union(*(scorer.direct[each] for each in hidden))
    marginal = {
        assumption: sum(chance for each, chance in chances.items() if assumption in each)
        for assumption in in_question | atms.support(concept)
    }
    # Among equals, the assumption that fewest concepts rest on is the smaller change.
    ranked = sorted(marginal, key=lambda a: (-round(marginal[a], 6), len(atms.resting_on(a)), a))
    # The blame goes deeper only to an assumption that some trials speak against.
    doubted = (c for c in scorer.fits if histories[c].evidence.weight > CONDITION_COST)
    possible = own.union(*(scorer.direct[c] for c in doubted))
    possible = possible.union(model.directional if concept in scorer.directed else ())
    possible &= atms.support(concept)
    first = max((a for a in ranked if a in possible), key=lambda a: a in own and marginal[a] > 0.5)
    in_question |= {first}
    named = [first]
    for causes in (scorer.direct[each] for each in (concept, *hidden)):
        rest = causes.difference(named)
        if sum(chance for each, chance in chances.items() if each & rest) >= LIKELY:
            named.append(next(each for each in ranked if each in rest))

    is_certain = sum(p for each, p in chances.items() if each & in_question == {*named}) >= CERTAIN
    disputed = frozenset() if is_certain else in_question
    gains = {
        each: scorer.information(each, chances, disputed, is_placed=bool(local.intersection(named)))
        for each in scorer.fits
        if (local := scorer.direct[each].intersection(model.local)) or disputed
    }
    worthwhile = (each for each in gains if gains[each] >= LEAST_INFORMATION)
    return Diagnosis(
        concept,
        {assumption: marginal[assumption] for assumption in ranked if marginal[assumption]},
        {each: gains[each] for each in sorted(worthwhile, key=lambda each: -gains[each])},
        tuple(scorer.fault(assumption, frozenset(named), chances) for assumption in named),
    )


def _search(scorer: "_Scorer", least: Iterable[Facts]) -> dict[Facts, float]:
    """The probability of each likely candidate, by a beam search upwards from the least ones."""
    additions = frozenset[Atom]().union(*(scorer.direct[each] for each in scorer.suspects))
    scores: dict[Facts, float] = {}
    new = set(least)
    while new:
        scores |= {candidate: scorer.log_probability(candidate) for candidate in new}
        best = sorted(scores, key=lambda each: (-scores[each], sorted(each)))[:_BEAM]
        odds = {each: math.exp(scores[each] - scores[best[0]]) for each in best}
        odds = {each: value for each, value in odds.items() if value >= _LEAST_CHANCE}
        new = {each | {addition} for each in odds for addition in additions} - scores.keys()
    return {each: value / sum(odds.values()) for each, value in odds.items()}


class _Scorer:
    """The likelihood of the trials since `concept` began to fail, for any set of assumptions."""

    def __init__(
        self,
        model: FaultModel,
        concept: Atom,
        histories: Mapping[Atom, History],
        likelier: Collection[Atom],
    ) -> None:
        atms = model.atms
        self._model, self._concept, self._likelier = model, concept, likelier
        self._histories = histories = {c: each for c, each in histories.items() if atms.support(c)}
        self.suspects = [
            c for c in histories if c == concept or histories[c].evidence.weight >= SUSPECT
        ]
        self.direct = {c: atms.assumptions.intersection(atms.premises(c)) for c in histories}
        self.support = {c: atms.support(c) for c in histories}
        self._groups: defaultdict[str, list[Atom]] = defaultdict(list)
        for each in histories:
            self._groups[split(each)[0] if split(each)[0] in model.alike else each].append(each)
        self._shared = {c: self._shared_by(c) for c in histories}
        """The assumptions that shift a concept and the others of its group alike."""
        self.fits: dict[Atom, ShiftModel] = {}
        for group in self._groups.values():
            units = [histories[c].shift / OFF_SDS for c in group if histories[c].trials]
            self.fits |= {c: self._fit(c, min(units, default=1.0)) for c in group}
        self.directed = {
            c: ShiftModel([replace(t, error=t.error * t.direction) for t in trials], fit.unit)
            for c, fit in self.fits.items()
            if c in self.suspects and (trials := self._trials(c)) and trials[0].direction
        }
        """The same fits, with each error signed by its trial's direction."""
        self._size = cache(self._measure)
        self._log_likelihood = cache(self._weigh)

    def log_probability(self, candidate: Facts) -> float:
        """Up to a constant."""
        odds = (HIGHER_ODDS if each in self._likelier else FAULT_ODDS for each in candidate)
        groups = (self._log_shared(group, candidate) for group in self._groups.values())
        return math.log(math.prod(odds)) + sum(float(np.logaddexp.reduce(g)) for g in groups)

    def fault(self, assumption: Atom, named: Facts, chances: Mapping[Facts, float]) -> Fault:
        """Its description is the one that is expected to be wrong in the fewest trials."""
        weights = {c: self._histories[c].evidence.weight for c in self.fits}
        witnesses = [c for c in self.fits if assumption in self.direct[c] and weights[c]]
        concept = self._concept
        if witnesses and concept not in witnesses:
            concept = max(witnesses, key=lambda c: weights[c])
        if assumption not in self._model.local or not witnesses:
            return Fault(assumption, concept)
        fit = self.fits[concept]
        given = {each: chance for each, chance in chances.items() if assumption in each} or {
            named: 1
        }
        posteriors = [(chance, self._posterior(concept, each)) for each, chance in given.items()]
        described = sum(chance * each.chances for chance, each in posteriors) / sum(given.values())
        covered = fit.covered(self._usual(concept))
        wrong = np.abs(covered - np.dot(described, covered)).mean(axis=1)
        best = int(np.lexsort(np.array([-described, wrong.round(6)]))[0])
        base = posteriors[0][1].outside.sum(axis=(0, 1)) @ SHIFTS * fit.unit
        is_shifted = bool(named & self._shared[concept])
        return Fault(assumption, concept, fit.descriptions[best], float(base) * is_shifted)

    def information(
        self, concept: Atom, chances: Mapping[Facts, float], disputed: Facts, is_placed: bool
    ) -> float:
        """The mutual information between one more trial of `concept` and the answer.

        The answer is which of `disputed` are broken and, if `is_placed`, where `concept` fails.
        The trial's circumstances are drawn from those of its past trials.
        """
        if not is_placed and len({each & self.support[concept] for each in chances}) == 1:
            return 0.0
        usual = Counter(self._usual(concept))
        covered = self.fits[concept].covered(list(usual))[:, :, None]
        answers: dict[Facts, Array] = {}
        for candidate, chance in chances.items():
            _, outside, inside = self._posterior(concept, candidate)
            errors = np.where(
                covered, *(shifts.outcomes(each)[:, None] for each in (inside, outside))
            )
            errors = errors if is_placed else errors.sum(axis=0, keepdims=True)
            answers[candidate & disputed] = answers.get(candidate & disputed, 0) + chance * errors
        joint = np.concatenate(list(answers.values())) + 1e-30  # answer, circumstances, error
        independent = joint.sum(axis=0) * joint.sum(axis=2, keepdims=True)
        gains = (joint * np.log(joint / independent)).sum(axis=(0, 2))
        return float(np.average(gains, weights=list(usual.values())))

    def _usual(self, concept: Atom) -> list[Facts]:
        return [trial.circumstances for trial in self._histories[concept].trials] or [frozenset()]

    def _shared_by(self, concept: Atom) -> Facts:
        name, atms = split(concept)[0], self._model.atms
        direct = self.direct[concept] if name in self._model.alike else ()
        return frozenset(
            a for a in direct if sum(split(each)[0] == name for each in atms.resting_on(a)) > 1
        )

    def _trials(self, concept: Atom) -> list[Trial]:
        """Those since the concept's own change point, if it has one, or else since the root's."""
        history = self._histories[concept]
        dated = (
            history if history.evidence.weight > CONDITION_COST else self._histories[self._concept]
        )
        return history.since(dated.evidence.since)

    def _fit(self, concept: Atom, unit: float) -> ShiftModel:
        """DUCE proposes the places of a local fault."""
        trials, shift = self._trials(concept), self._histories[concept].evidence.shift
        descriptions = [ALWAYS]
        if concept in self.suspects and self.direct[concept].intersection(self._model.local):
            descriptions += duce.proposals(trials, shift, self._model.conditions)
        return ShiftModel(trials, unit, descriptions)

    def _weigh(self, concept: Atom, effect: Effect) -> Array:
        """The log likelihood of a concept's trials, for each shift that its group shares."""
        likelihood = self.fits[concept].likelihood(effect)
        if effect.is_directed:
            # Such a fault may also act square to the trials' direction, and then it only leaks.
            likelihood = (likelihood + self.directed[concept].likelihood(Effect(1.0))) / 2
        return np.asarray(np.log(likelihood))

    def _measure(self, assumption: Atom) -> float:
        """The size of its fault, by the concepts that rest on it directly and leak least."""
        witnesses = [c for c in self.fits if assumption in self.direct[c]]
        clear = [
            c for c in witnesses if c in self._model.leaks or self.direct[c] == self.support[c]
        ]
        return max((self.fits[c].size() for c in clear or witnesses), default=OFF_SDS)

    def _effect(self, concept: Atom, candidate: Facts) -> Effect:
        direct, model = self.direct[concept], self._model
        own, deeper = candidate & direct - self._shared[concept], candidate - direct
        size = math.hypot(*map(self._size, deeper & self.support[concept]))
        # Rounding the leak to a power of 1.25 lets candidates share their likelihoods.
        leak = 1.25 ** round(math.log(size * model.leaks.get(concept, ANY_LEAK) + 0.1, 1.25))
        shows = model.shows.get(concept, SHOWS) if own else 0.0
        # One with a record of trouble may have been mended, which shifts errors the other way.
        falls = own.issubset(model.falling) and own.isdisjoint(self._likelier)
        is_directed = concept in self.directed and not deeper.isdisjoint(model.directional)
        return Effect(shows, falls, leak, is_directed and not own)

    def _log_shared(self, group: Sequence[Atom], candidate: Facts, but: Atom = "") -> Array:
        """The log of the joint probability of each shared shift, and of the group's trials."""
        is_shifted = any(candidate & self._shared[each] for each in group)
        logs = (self._log_likelihood(c, self._effect(c, candidate)) for c in group if c != but)
        return sum(logs, _LOG_SHARED[is_shifted])

    def _posterior(self, concept: Atom, candidate: Facts) -> Posterior:
        group = next(each for each in self._groups.values() if concept in each)
        logs = self._log_shared(group, candidate, but=concept)
        return self.fits[concept].posterior(
            self._effect(concept, candidate), np.exp(logs - logs.max())
        )


_LOG_SHARED = {
    False: np.where(np.arange(len(SHIFTS)) == NO_SHIFT, 0.0, -np.inf),
    True: np.log(shifts.fault_sizes(falls=False)[NO_SHIFT]),
}
