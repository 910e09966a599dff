"""Carries out strokes, for any player that chooses them.

Choosing a stroke takes longer than all the rest of a step, so it is done between frames, for the
moment of the next one. That frame then only corrects the stroke, or drops it. While the puck keeps
its course, the choice stands.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import replace

from phantompuck.controller.estimation import Estimate, PuckState, fly, reach
from phantompuck.controller.planning.rollout import rollout
from phantompuck.controller.planning.strike import Stroke, under_way_at
from phantompuck.controller.planning.world import Sent, WorldModel, has_changed
from phantompuck.controller.player import Move, Situation
from phantompuck.controller.stillness import Stillness
from phantompuck.core.geometry import vec
from phantompuck.core.motion import FOLLOW_THROUGH_S, Limits, Plan
from phantompuck.core.motion_law import Follower
from phantompuck.core.spec import RigSpec

CREEP_M_S = 0.05  # a slower puck is taken to be at rest, if its speed may be mere noise
BLIND_FRAMES = 4  # after a contact, the rollout predicts the puck better than so few readings
ROLLOUT_SD_M_S = 0.04  # and this is its error
ASIDE = 1.6  # how far to step from a returning puck's path, in distances at which they touch
SEARCH_S = 0.03  # the least time between two searches; no option comes and goes faster
REVIEW_S = 0.07  # the same while a stroke waits, since each frame corrects that anyway


class Striker(ABC):
    """A `Player`. A subclass says which stroke to make, and where to be when there is none."""

    def __init__(self, spec: RigSpec) -> None:
        self.still, self._frame_s = Stillness(), 1 / spec.camera.fps
        self._sent: deque[Sent] = deque()
        self._last: tuple[Situation, Estimate | None, Plan] | None = None
        self._stroke: Stroke | None = None
        self._expected: tuple[PuckState, float, float] | None = None
        """At the stroke's contact: the puck, how far off it may be, and `under_way_at`."""
        self._struck: PuckState | None = None  # the puck as the last stroke should have left it
        self._aside: tuple[float, Move] | None = None  # until when, and where
        self._planned_for: PuckState | None = None
        self._world: WorldModel | None = None
        self._sent_plan: Plan | None = None

    @abstractmethod
    def choose(self, world: WorldModel, current: Stroke | None) -> Stroke | None:
        """A stroke to make in place of the `current` one, or `None` for no change."""

    @abstractmethod
    def position(self, situation: Situation, puck: Estimate | None) -> Move:
        """The move while there is no stroke."""

    def learn(self, situation: Situation) -> None:  # noqa: B027
        """Called once for each frame, after its plan has been sent."""

    def struck(self, move: Move) -> None:  # noqa: B027
        """Called once for each stroke that is expected to meet the puck."""

    def limits(self, situation: Situation) -> Limits:
        return situation.limits

    def world(self, situation: Situation, puck: Estimate, ahead_s: float = 0.0) -> WorldModel:
        now, last = situation.now + ahead_s, self._world
        self._world = WorldModel(situation, puck, self.limits(situation), self._sent, now)
        if last and last.estimate is puck:
            self._world.reuse_forecast(last)
        return self._world

    def believed(self, situation: Situation, puck: Estimate) -> Estimate:
        """The filter's estimate, except where something better is known."""
        if self._struck and puck.state.time < self._struck.time + BLIND_FRAMES * self._frame_s:
            return replace(puck, state=self._struck, velocity_sd=ROLLOUT_SD_M_S)
        if abs(puck.state.velocity) < min(2 * puck.velocity_sd, CREEP_M_S):
            return replace(puck, state=replace(puck.state, vx=0.0, vy=0.0), velocity_sd=0.0)
        return puck

    def act(self, situation: Situation) -> Move:
        """The move for this frame."""
        self.prepare()
        self.still.watch(situation)
        puck = situation.puck and self.believed(situation, situation.puck)
        move = self._corrected(situation, puck) if puck else None
        if move is None:
            self._stroke = None
            move = self._step_aside(situation) or self.position(situation, puck)
        self._last = situation, puck, move.plan
        return move

    def prepare(self) -> None:
        """Plan for the next frame. If this is not called, the next `act` does it first."""
        if self._last is None:
            return
        (situation, puck, plan), self._last, stroke = self._last, None, self._stroke
        now = situation.now + situation.limits.latency
        if plan is not self._sent_plan:
            self._sent.append((now, Follower(situation.limits, plan)))
            self._sent_plan = plan
        while len(self._sent) > 1 and self._sent[1][0] <= situation.observation.time:
            self._sent.popleft()
        self.learn(situation)
        if puck is None or (stroke is None and self._step_aside(situation)):
            return
        soon = now + self._frame_s
        if stroke and soon > stroke.move.plan.time:
            self._follow_through(self.world(situation, puck), stroke.move)
        elif stroke and self._expected:
            time_left = self._expected[-1] - soon
            is_last_chance = time_left <= self._frame_s  # to choose again, before the run-up
            if time_left > 0 and (is_last_chance or self._is_stale(puck.state, REVIEW_S)):
                self._replan(self.world(situation, puck, self._frame_s))
        elif self._expected or self._is_stale(puck.state, SEARCH_S):
            self._replan(self.world(situation, puck, self._frame_s))

    def _is_stale(self, puck: PuckState, least_s: float) -> bool:
        """Whether the last search is out of date."""
        last = self._planned_for
        return last is None or (puck.time - last.time > least_s and has_changed(last, puck))

    def _replan(self, world: WorldModel) -> None:
        current, self._planned_for = self._stroke, world.estimate.state
        stroke = None if self.still.may_be_handled else self.choose(world, current)
        if current and not stroke:
            move = current.redo(world, current.move)
            stroke = current._replace(move=move) if move and current.works(world, move) else None
        self._stroke, self._expected = stroke, None
        if current and not stroke:
            self._replan(world)  # it has failed, so look for another at once
        elif stroke:
            plan, theory = stroke.move.plan, world.theory
            puck = fly(theory.table, world.estimate.state, plan.time + theory.placement.lag_s)
            tolerance = theory.contact.puck_radius + world.puck_sd(plan.time)
            self._expected = puck, tolerance, under_way_at(world, plan)

    def _corrected(self, situation: Situation, puck: Estimate) -> Move | None:
        """The current stroke by this frame, or `None` if the puck has gone elsewhere."""
        if not (self._stroke and self._expected) or situation.observation.intrusion:
            return None
        move, (expected, tolerance, under_way) = self._stroke.move, self._expected
        now, plan = situation.now + situation.limits.latency, move.plan
        if now + self._frame_s > plan.time:
            return move
        table = situation.strategy.theory.table
        shift = fly(table, puck.state, expected.time).place - expected.place
        if abs(shift) > tolerance:
            return None
        if now < under_way:
            position = vec(complex(*plan.position) + shift)
            plan = Plan(position, plan.velocity, plan.time, plan.speed_limit)
            return Move(move.name, plan, move.strike)
        move = self._stroke.redo(self.world(situation, puck), move) or move
        self._stroke = self._stroke._replace(move=move)
        return move

    def _step_aside(self, situation: Situation) -> Move | None:
        """Keep out of the way until a bank off the robot's own end rail has gone by."""
        return self._aside[1] if self._aside and situation.now < self._aside[0] else None

    def _follow_through(self, world: WorldModel, move: Move) -> None:
        plan = move.plan
        if world.now < plan.time and (result := rollout(world, plan)).contact:
            self._struck = result.forecast.states[0]
            self.struck(move)
            if move.strike and move.strike.aim.lane.is_backward:
                self._aside = _aside(world, plan, self._struck)
        if world.now + self._frame_s > plan.time + FOLLOW_THROUGH_S:
            self._stroke = None


def _aside(world: WorldModel, stroke: Plan, puck: PuckState) -> tuple[float, Move] | None:
    """When a puck that was struck backwards has passed the paddle, and where to be until then."""
    (x, y), table = stroke.position, world.theory.table
    abreast, past = reach(table, puck, x), reach(table, puck, x + 2 * world.reach)
    if not (abreast and past):
        return None
    path_y, gap = abreast.state.y, ASIDE * world.reach
    own = y if abs(y - path_y) > gap else path_y + math.copysign(gap, y - path_y)
    places = (world.go_to(complex(x, each)) for each in (own, 2 * path_y - own))
    clearest = max(places, key=lambda plan: min(abs(plan.position[1] - path_y), 0.9 * gap))
    return past.state.time, Move("dodge", clearest)
