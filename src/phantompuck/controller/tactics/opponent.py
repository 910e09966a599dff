"""A model of the opponent, estimated from the camera during the game.

Each of the robot's shots is an experiment. It shows where the opponent stands when a shot comes,
how soon and how fast they move, what draws them out, and which kinds of shot get past them.
Their own shots show where they like to aim. Each estimate starts from a prior for an ordinary
adult, and old evidence fades, so the model follows a change of player. Points are in the camera's
coordinates.
"""

import bisect
import enum
import math
import statistics
from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from phantompuck.controller.estimation import PuckState, Rail
from phantompuck.controller.goals import goal_entered, on_target
from phantompuck.controller.player import OpponentReport, ShotTally, Situation
from phantompuck.controller.tactics.feints import FEINTS, Feint, FeintRecord
from phantompuck.controller.tactics.habits import (
    MEMORY,
    PRIOR_SHOTS,
    SAMPLES,
    ComeOutSpeed,
    Cues,
    LastBounce,
    Stance,
)
from phantompuck.core.geometry import vec
from phantompuck.core.spec import RigSpec

REACTION_S = 0.18  # about the least that people need to respond to something that they see
SPEED_M_S = 1.2  # a hand's, in a short move
SHOT_SPEED_M_S = 5.0  # a firm shot; recorded games have few above 7.5
WATCH_S = 0.5  # for how long after a strike their paddle is watched: the slowest have reacted
TRACE_S = 4.0  # their trace is kept this long, which covers the slowest shot
SPAN_S = 0.08  # speed is measured over this long, so that noise adds under 0.05 m/s
FEWEST_RESPONSES = 4  # for a median that one stray movement does not decide
PRIOR_GOALS = 0.6  # a kind of shot is judged by its results once it should have scored this many
SHOT_M_S = 1.0  # a slower puck from their half is not a shot


class Pace(enum.Enum):
    HARD = enum.auto()
    SOFT = enum.auto()  # slow enough to draw a defender out of goal


class Kind(NamedTuple):
    """Shots of one kind share their record against this opponent."""

    route: str
    """As `route_name` gives it."""
    pace: Pace
    after_feint: bool

    def __str__(self) -> str:
        return f"{self.pace.name.lower()} {self.route}{' after a feint' * self.after_feint}"


class Attempt(NamedTuple):
    """One of the robot's shots, as it was foreseen when it was chosen."""

    kind: Kind
    time: float
    flight_s: float  # to the opponent
    chance: float  # by geometry, before the record of its kind
    cues: Cues
    passes_y: float  # where it passes them
    bounce: LastBounce | None = None
    feint: Feint | None = None  # the one that set it up


class OpponentModel:
    """Call `watch` every frame, and `shot` at each strike. Unless it `learns`, the priors stay."""

    def __init__(self, spec: RigSpec, learns: bool = True) -> None:
        radius, half_m = spec.need_paddle().radius_m, spec.table.length_m / 2
        self._learns, self._frame_s = learns, 1 / spec.camera.fps
        self.home = complex(spec.table.length_m - 1.5 * radius, spec.table.width_m / 2)
        self.reaction_s, self.speed_m_s, self.shot_m_s = REACTION_S, SPEED_M_S, SHOT_SPEED_M_S
        self.stances = {after_feint: Stance(radius / 2) for after_feint in (False, True)}
        # A defender comes out if there is time to go halfway up their half, and to get back.
        self.come_out = ComeOutSpeed(half_m / (REACTION_S + half_m / SPEED_M_S))
        self.feints = {feint: FeintRecord(feint.prior_chance) for feint in FEINTS}
        self._out_m = radius  # this far in front of their usual place, they have left the goal
        self._needs_move_m = radius / 2  # a shot that passes nearer is blocked from where they are
        self._responses: deque[list[float]] = deque(maxlen=2 * SAMPLES)
        self._trace = deque([(-math.inf, self.home)], round(TRACE_S * spec.camera.fps))
        self._tries, self._goals = Counter[Kind](), Counter[Kind]()
        self._scored: dict[Kind, float] = {}  # these two fade
        self._expected: dict[Kind, float] = {}
        self._watched: Attempt | None = None  # the shot whose response is being measured
        self._in_flight: Attempt | None = None  # the one that a goal would be credited to
        self._last_seen: PuckState | None = None
        self._hit_at: PuckState | None = None  # the puck as they last had it
        self._habits: deque[tuple[bool, bool]] = deque(maxlen=2 * SAMPLES)
        self._shot_speeds = deque([SHOT_SPEED_M_S] * PRIOR_SHOTS, SAMPLES)
        self.report = self._report()

    @property
    def place(self) -> complex:
        """Where their paddle was last seen."""
        return self._trace[-1][1]

    def cues(self, puck: PuckState) -> Cues:
        time, place = self._trace[-1]
        velocity = (place - self._place_at(time - SPAN_S)) / SPAN_S
        return Cues(place - self.home, velocity, puck.y - self.home.imag, puck.vy)

    def cover_m(self, seconds: float) -> float:
        """How far they can move in this long after a strike."""
        return self.speed_m_s * max(seconds - self.reaction_s, 0.0)

    def form(self, kind: Kind) -> float:
        """Goals scored over goals expected: the posterior mean of a Poisson rate.

        Its prior is the form of the same shot by other routes.
        """
        alike = [k for k in self._expected if k != kind and k[1:] == kind[1:]]
        form = 1.0
        for kinds in (alike, [kind]):
            scored = sum(self._scored.get(each, 0.0) for each in kinds)
            expected = sum(self._expected.get(each, 0.0) for each in kinds)
            form = (scored + form * PRIOR_GOALS) / (expected + PRIOR_GOALS)
        return form

    def habit(self, banked: bool, to_left: bool) -> float:
        """The share of their shots on target that are of this kind, and to this side."""
        return (self._habits.count((banked, to_left)) + PRIOR_SHOTS) / (
            len(self._habits) + 4 * PRIOR_SHOTS
        )

    def best_feint(self) -> tuple[Feint, float]:
        """The feint that is likeliest to lead to a goal, and that chance."""
        feint = max(self.feints, key=lambda feint: self.feints[feint].chance)
        return feint, self.feints[feint].chance

    def feinted(self, feint: Feint) -> None:
        """A feint that leads to no shot has failed too, so it is counted at its first touch."""
        if self._learns:
            for record in self.feints.values():
                record.fade()
            self.feints[feint].tries += 1

    def shot(self, attempt: Attempt) -> None:
        if self._learns:
            self._scored = {kind: MEMORY * goals for kind, goals in self._scored.items()}
            self._expected = {kind: MEMORY * goals for kind, goals in self._expected.items()}
            self._expected[attempt.kind] = self._expected.get(attempt.kind, 0.0) + attempt.chance
            self._tries[attempt.kind] += 1
            self._watched = self._in_flight = attempt

    def watch(self, situation: Situation) -> None:
        seen, puck = situation.observation, situation.puck
        if seen.opponent:
            self._trace.append((seen.time, complex(*seen.opponent)))
        if (watched := self._watched) and seen.time > watched.time + _watch_s(watched):
            self._learn_response(watched)
            self._watched, self.report = None, self._report()
        table = situation.strategy.theory.table
        if puck is None and self._last_seen:
            if self._in_flight and goal_entered(table, self._last_seen, self._frame_s) is Rail.FAR:
                self._credit(self._in_flight)
            self._in_flight = self._last_seen = self._hit_at = None
        elif puck and not puck.unseen_s and self._learns:
            self._last_seen = state = puck.state
            if state.x > table.length_m / 2:
                self._hit_at = self._hit_at if state.vx < -SHOT_M_S else state
            elif self._hit_at:
                self._learn_habit(situation, state, self._hit_at)
                self._in_flight = self._hit_at = None

    def _credit(self, attempt: Attempt) -> None:
        self._goals[attempt.kind] += 1
        self._scored[attempt.kind] = self._scored.get(attempt.kind, 0.0) + 1
        if attempt.feint:
            self.feints[attempt.feint].goals += 1
        if attempt.bounce:
            self.come_out.scored(attempt.bounce)
        self.report = self._report()

    def _place_at(self, time: float) -> complex:
        return self._trace[max(bisect.bisect(self._trace, time, key=lambda row: row[0]) - 1, 0)][1]

    def _learn_response(self, attempt: Attempt) -> None:
        """Learn from their paddle's trace, from just before a strike until a while after it."""
        if self._trace[-1][0] < attempt.time + WATCH_S / 2:  # the camera does not see them
            return

        found = self._place_at(attempt.time + min(self.reaction_s, attempt.flight_s))
        usual = self.home + (self.stances[False].median or 0j)
        if attempt.feint:
            # One who has set out goes on a little way after they have seen the shot.
            furthest = self._place_at(attempt.time + self.reaction_s + SPAN_S)
            drawn_out = max((usual - furthest).real / self._needs_move_m, 0.0)
            # A soft shot draws them out by itself, so it is enough to have set one up.
            self.feints[attempt.feint].note(
                self.form(attempt.kind) if attempt.bounce else drawn_out
            )
        if bounce := attempt.bounce:
            forward = (usual - self._place_at(attempt.time + bounce.after_s)).real
            self.come_out.watched(bounce, forward > self._out_m)
            return
        self.stances[attempt.kind.after_feint].learn(attempt.cues, found - self.home)
        need = attempt.passes_y - found.imag
        if abs(need) < self._needs_move_m:
            return
        span = max(round(SPAN_S / self._frame_s), 1)
        times = np.arange(-span, WATCH_S / self._frame_s) * self._frame_s
        towards = [math.copysign(1, need) * self._place_at(attempt.time + t).imag for t in times]
        self._responses.append(towards)
        if len(self._responses) >= FEWEST_RESPONSES:
            # They may be moving anyway. They react when they first speed up towards the shot.
            traces = np.array(self._responses)
            speeds = (traces[:, span:] - traces[:, :-span]) / (span * self._frame_s)
            gain = np.median(speeds[:, span:] - speeds[:, :-span], axis=0)
            start = int((gain >= gain.max() / 2).argmax())
            start += int(gain[start : start + span].argmax())
            self.reaction_s = start * self._frame_s
            # Most shots do not call for their best, so take the upper quartile.
            self.speed_m_s = float(np.quantile(np.abs(speeds).max(axis=1), 0.75))

    def _learn_habit(self, situation: Situation, puck: PuckState, hit_at: PuckState) -> None:
        """Learn from a puck that has just come over the centre line, if it is on target."""
        table, middle = situation.strategy.theory.table, self.home.imag
        if puck.vx < -SHOT_M_S and (arrival := on_target(table, puck)):
            y, slope = arrival.state.y, arrival.state.vy / arrival.state.vx
            self._habits.append((not 0 < y + slope * hit_at.x < table.width_m, y > middle))
            self._shot_speeds.append(abs(puck.velocity))
            self.shot_m_s = statistics.quantiles(self._shot_speeds, method="inclusive")[-1]

    def _report(self) -> OpponentReport:
        measured = len(self._responses) >= FEWEST_RESPONSES
        banked = sum(banked for banked, _ in self._habits)
        usual, feinted = (
            None if stance.median is None else vec(self.home + stance.median)
            for stance in self.stances.values()
        )
        feint, _ = self.best_feint()
        return OpponentReport(
            self.reaction_s if measured else None,
            self.speed_m_s if measured else None,
            usual,
            feinted,
            len(self._habits) - banked,
            banked,
            tuple(ShotTally(str(kind), n, self._goals[kind]) for kind, n in self._tries.items()),
            self.come_out.m_s if self.come_out.trials >= FEWEST_RESPONSES else None,
            feint.name if self.feints[feint].goals else None,
        )


def _watch_s(attempt: Attempt) -> float:
    return max(WATCH_S, attempt.bounce.after_s if attempt.bounce else 0.0)
