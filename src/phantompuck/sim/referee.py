"""Keeps a game going, and keeps its true score."""

import cmath
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from phantompuck.core.geometry import vec
from phantompuck.sim.puck import Puck
from phantompuck.sim.scene import End, Event, Goal, Serve, Side, Touch
from phantompuck.sim.world import World

CHECK_S = 0.05
FETCH_S = 1.0
"""How long the puck is off the table after a goal."""
DEAD_S = 5.0
"""A puck that stays in one half for this long is dead."""
SAVE_S = 1.0
"""A stopped shot that goes in within this time was not saved."""
THREAT_S = 2.0
"""A puck that would take longer than this to go in is not a shot."""
SERVE_LENGTHS = (0.26, 0.36)
SERVE_WIDTHS = (0.25, 0.75)
SERVE_M_S = 0.1
SERVE_ROOM = 1.5
"""How far from the paddles the puck is put down, in distances at which they touch."""

OTHER: dict[Side, Side] = {"robot": "opponent", "opponent": "robot"}
DEFENDER: dict[End, Side] = {"near": "robot", "far": "opponent"}


@dataclass(frozen=True, slots=True)
class Tally:
    """The referee's counts for one side."""

    goals: int = 0
    """For this side, the other side's own goals included."""
    shots_faced: int = 0
    """Pucks from the other side that went in, or would have within 2 s with no paddle."""
    saves: int = 0
    """Shots faced that the paddle hit, and that did not go in within the next second."""
    touches: int = 0
    """Contacts with the paddle. A push counts once."""
    own_goals: int = 0
    """Goals against it that came off its own paddle, other than shots that it failed to stop."""


@dataclass(frozen=True, slots=True)
class Score:
    """The referee's counts for one game. A puck that stays in one half for 5 s is dead."""

    robot: Tally = Tally()
    opponent: Tally = Tally()
    dead_pucks: int = 0


class Referee:
    """Serves to whoever conceded, and serves a dead puck again to each side in turn.

    While `in_play` returns false it holds the puck, and then serves it to the side that had it.
    """

    def __init__(self, world: World, in_play: Callable[[], bool] | None = None) -> None:
        self.due, self._in_play = world.time, in_play
        self._world, self._rng = world, world.random("referee")
        self._counts: dict[Side, Counter[str]] = {"robot": Counter(), "opponent": Counter()}
        self.score, self._dead_pucks = Score(), 0
        self._receiver: Side = "robot"
        self._half: Side | None = None
        self._half_since = -math.inf
        self._last_touch: Side | None = None
        self._saved_at = -math.inf
        self._rollout_events: list[Event] = []
        self._rollout = Puck(world.spec, world.hidden, self._rng, self._note_rollout)

    def act(self) -> None:
        now, world = self.due, self._world
        self.due += CHECK_S
        half: Side | None = None
        if (puck := world.places(now)[0]) is not None:
            half = "robot" if puck.real < world.spec.table.length_m / 2 else "opponent"
        if self._is_frozen():
            if half:
                self._receiver = half
                world.remove_puck()
            self._half, self._half_since = None, now
            return
        if half != self._half:
            self._half, self._half_since = half, now
        if half is None:
            if now - self._half_since >= FETCH_S:
                self._serve(self._receiver)
        elif now - self._half_since >= DEAD_S and self._serve(self._next_in_turn()):
            self._dead_pucks += 1
            self._update_score()

    def notice(self, event: Event) -> None:
        if self._is_frozen():
            return
        match event:
            case Serve():
                self._half, self._half_since = None, event.time
                self._last_touch, self._saved_at = None, -math.inf
            case Touch(by=side):
                self._counts[side]["touches"] += 1
                if self._last_touch != side:
                    self._last_touch, self._saved_at = side, -math.inf
                    if self._was_going_in(event):
                        self._counts[side].update(("shots_faced", "saves"))
                        self._saved_at = event.time
                self._update_score()
            case Goal(end=end):
                self._concede(DEFENDER[end], event.time)
                self._update_score()

    def _is_frozen(self) -> bool:
        return bool(self._in_play and not self._in_play())

    def _update_score(self) -> None:
        robot, opponent = self._counts["robot"], self._counts["opponent"]
        self.score = Score(Tally(**robot), Tally(**opponent), self._dead_pucks)

    def _note_rollout(self, event: Event) -> None:
        self._rollout_events.append(event)

    def _concede(self, side: Side, time: float) -> None:
        self._receiver = side
        self._counts[OTHER[side]]["goals"] += 1
        if self._last_touch != side:
            self._counts[side]["shots_faced"] += 1
        elif time - self._saved_at < SAVE_S:
            self._counts[side]["saves"] -= 1
        else:
            self._counts[side]["own_goals"] += 1

    def _was_going_in(self, touch: Touch) -> bool:
        """Whether the puck would have gone in without this touch, by a rollout with no paddles."""
        if (touch.incoming[0] < 0) != (touch.by == "robot"):
            return False
        rollout = self._rollout
        rollout.change_table(self._world.hidden)
        self._rollout_events.clear()
        rollout.serve(complex(*touch.puck), complex(*touch.incoming), 0.0)
        deadline = rollout.time + THREAT_S
        while rollout.time < deadline and (leg := rollout.leg_at(rollout.time)):
            if leg.velocity.real * touch.incoming[0] < 0:
                return False
            rollout.run(rollout.time + CHECK_S, ())
        last = self._rollout_events[-1]
        return isinstance(last, Goal) and DEFENDER[last.end] == touch.by

    def _next_in_turn(self) -> Side:
        return "opponent" if self._dead_pucks % 2 == 0 else "robot"

    def _serve(self, side: Side) -> bool:
        """Put the puck down in that side's half, unless a paddle is in the way just now."""
        world, rng = self._world, self._rng
        table, spec = world.spec.table, world.spec
        share = rng.uniform(*SERVE_LENGTHS)
        place = complex(
            table.length_m * (share if side == "robot" else 1 - share),
            table.width_m * rng.uniform(*SERVE_WIDTHS),
        )
        room = SERVE_ROOM * (spec.puck.radius_m + spec.need_paddle().radius_m)
        if any(p is not None and abs(p - place) < room for p in world.places(world.time)[1:]):
            return False
        world.serve(
            vec(place), vec(cmath.rect(rng.uniform(0, SERVE_M_S), rng.uniform(0, math.tau)))
        )
        return True
