"""How a concept has fared, and a sequential test of whether it has gone wrong.

A trial measures how far the world was from what a concept expected. A sound concept is off now
and then, by noise; a broken one is off mostly. The evidence for "broken" is the log of the
likelihood ratio between the two, summed over the strongest run of recent trials (Page's CUSUM).
However wild a trial is, it adds no more than any other that is off. A fault may show only in some
circumstances, so the sum is also taken over the trials that share one or two, at a cost for each.

Suppose that a sound concept's trials are independent, with errors of the stated spread, but for a
share `noise_rate` that are off each way. Then a sum that starts at a given trial ever reaches `w`
with a chance of at most `exp(-w)`, by Ville's inequality. `alarm_level` follows from that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from phantompuck.controller.cap.clauses import Facts

OFF_SDS = 3.0
"""How far a fault is taken to shift a sharp trial. It shifts a blunt one by the same amount, which
is fewer of that one's standard deviations."""
SHARED_ROOM = 3.0
"""A trial's deviation should be at least so many times that of the fit which it is tried against.
The fit's error is the same in every trial, so it does not average out. With this room, an error of
4.5 deviations stays under half of `OFF_SDS`, from which the evidence climbs."""
NOISE_RATE, FAULT_RATE = 0.05, 0.95
"""The share of trials that are off, for a sound concept with no history and for a broken one."""
CONDITION_COST = math.log(12)
"""The evidence that it costs to name one circumstance, of the dozen that a trial may have."""
SUSPECT, FIRM = 5.0, 10.0
"""The weight of evidence from which a concept is under suspicion (about two failures), and from
which it counts as failing once some alarm has been raised."""
MEMORY = 60
_HOPELESS = -8.0  # three successes more than failures: no earlier start is likely to win
_SPREAD_STEP = 0.08  # the spread can double in about ten trials
_ONE_IN_FIVE_SDS = 1.28  # a fifth of normal errors are larger


@dataclass(frozen=True, slots=True)
class Trial:
    """One use of a concept. `error` and `sd` are in any unit."""

    time: int
    error: float
    sd: float = 1.0
    circumstances: Facts = frozenset()
    particulars: tuple[float, ...] = ()
    """Numbers that play no part in the reasoning, for whoever puts a finding into words."""
    direction: int = 0
    """1 or -1, for a concept that some fault shifts up in one direction and down in the other."""

    def weight(self, shift: float, rates: tuple[float, float] = (FAULT_RATE, NOISE_RATE)) -> float:
        """The log of the odds that this gives for a fault that shifts errors by `shift`."""
        ratio = math.exp(min(shift * (self.error - shift / 2) / self.sd**2, 50.0))
        broken, sound = (1 + rate * (ratio - 1) for rate in rates)
        return math.log(broken / sound)


@dataclass(frozen=True, slots=True)
class ChangePoint:
    """The case that errors have been shifted by `shift`, under `condition`, from time `since`."""

    weight: float = 0.0
    shift: float = 0.0
    condition: Facts = frozenset()
    since: int = 0


@dataclass(frozen=True, slots=True)
class History:
    """A concept's latest trials, and the strongest case against it."""

    trials: tuple[Trial, ...] = ()
    evidence: ChangePoint = ChangePoint()
    spread: float = 1.0
    """How much wider the errors have been than their trials stated."""
    first_noise_rate: float = NOISE_RATE
    """What is expected before any trial."""

    @property
    def shift(self) -> float:
        """The least shift that would count as a fault."""
        return _least_shift(self.trials)

    def noise_rate(self, least: float | None = None) -> float:
        """The share of trials that were off before the case against it began.

        If the theory states the `least` rate, only many such trials raise it. If not, half a trial
        is added, and as many sound ones as make it `first_noise_rate` with no history.
        """
        began = self.evidence.since if self.evidence.weight else math.inf
        before = [abs(t.error) > OFF_SDS * t.sd for t in self.trials if t.time < began]
        if least:
            return max(least, (sum(before) - 1) / MEMORY)
        return (sum(before) + 0.5) / (len(before) + 0.5 / self.first_noise_rate)

    def restarted(self) -> "History":
        """With no trials. How noisy the concept is stays known, as from `MEMORY` trials at most."""
        rate = min(max(self.noise_rate(), 0.5 / MEMORY), NOISE_RATE)
        return History(spread=self.spread, first_noise_rate=rate)

    def record(
        self, trial: Trial, noise_rate: float | None = None, fault_rate: float | None = None
    ) -> "History":
        """The history with this trial. The two rates are the theory's, where it gives them."""
        time, error, sd = trial.time, trial.error, trial.sd * self.spread
        trial = Trial(time, error, sd, trial.circumstances, trial.particulars, trial.direction)
        trials, old = (*self.trials[1 - MEMORY :], trial), self.evidence
        shift = math.copysign(_least_shift(trials), error)
        cases = [(old.shift, old.condition)] if old.weight else []
        if not cases and error / shift <= 0.5:  # as for most trials: it speaks for no fault
            return History(trials, old, self._spread_after(trial), self.first_noise_rate)
        rates = fault_rate or FAULT_RATE, self.noise_rate(noise_rate)
        if (weight := trial.weight(shift, rates)) > 0:
            # A trial that is barely off cannot start a case that would pay for a condition.
            named, sizes = (
                sorted(trial.circumstances),
                range(3 if weight > CONDITION_COST / 2 else 1),
            )
            cases += [(shift, frozenset(some)) for n in sizes for some in combinations(named, n)]
        found = (_strongest_run(trials, *case, rates) for case in cases)
        evidence = max(found, key=lambda case: case.weight, default=old)
        # The spread is held while a case grows, or a fault would pass for a wider spread.
        is_held = evidence.weight >= SUSPECT or (
            old.weight > CONDITION_COST and error * old.shift > 0
        )
        spread = self.spread if is_held else self._spread_after(trial)
        return History(trials, evidence, spread, self.first_noise_rate)

    def _spread_after(self, trial: Trial) -> float:
        is_wide = abs(trial.error) > _ONE_IN_FIVE_SDS * trial.sd
        return max(self.spread * math.exp(_SPREAD_STEP * (is_wide - 1 / 5)), 1.0)

    def since(self, time: int) -> list[Trial]:
        return [trial for trial in self.trials if trial.time >= time]

    def log_odds(self, since: int) -> float:
        """The log odds that the concept has been failing since then, and not holding."""
        if not (trials := self.since(since)):
            return 0.0
        shifts = self.shift, -self.shift
        overall = max(sum(trial.weight(shift) for trial in trials) for shift in shifts)
        is_under_way = self.evidence.weight >= CONDITION_COST
        return max(overall, self.evidence.weight) if is_under_way else overall


def alarm_level(false_alarms_per_trial: float) -> float:
    """The weight of evidence at which a sound concept is accused no more often than this."""
    # Each trial starts sums for two signs, and for conditions whose discounts add up to 2.5.
    return math.log(2 * 2.5 / false_alarms_per_trial)


def _least_shift(trials: Sequence[Trial]) -> float:
    return OFF_SDS * sorted([trial.sd for trial in trials])[len(trials) // 3]


def _strongest_run(
    trials: Sequence[Trial], shift: float, condition: Facts, rates: tuple[float, float]
) -> ChangePoint:
    price = CONDITION_COST * len(condition)
    total, best, since = 0.0, price, None
    for trial in reversed(trials):
        if condition <= trial.circumstances:
            total += trial.weight(shift, rates)
            if total > best:
                best, since = total, trial.time
            elif total < _HOPELESS:
                break
    return ChangePoint() if since is None else ChangePoint(best - price, shift, condition, since)
