"""The control loop: observe, estimate, choose, send; then hand finished shots to the learner."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from phantompuck.controller.aiming import Strategy
from phantompuck.controller.estimation import PuckFilter
from phantompuck.controller.orders import Orders
from phantompuck.controller.player import Move, OpponentReport, Player, Situation
from phantompuck.controller.recovery import Recovery, Task
from phantompuck.controller.shot import BetweenShots, Shot, ShotRecorder
from phantompuck.controller.updates import Undo, Update
from phantompuck.controller.worker import Learned, Result
from phantompuck.core.geometry import Vec
from phantompuck.core.motion import Plan
from phantompuck.core.observation import Observation
from phantompuck.core.records import record
from phantompuck.hal import Rig, RigState


@record
class Step:
    """All that happened in one turn of the loop."""

    situation: Situation
    state: RigState
    move: Move
    applied: Plan | None
    """The move's plan as the safety gate let it through, if it did."""
    shots: tuple[Shot, ...]
    """Shots that ended, and went to the learner."""
    learned: tuple[Learned, ...]
    """Updates that took effect at `situation.now`."""
    other_updates: tuple[Update, ...] = ()
    """The same, for what was seen between shots, and for undos."""
    task: Task = Task.PLAY
    opponent: OpponentReport | None = None
    """In a game. It is the same object until there is a new conclusion."""

    @property
    def is_idle(self) -> bool:
        """Whether the robot is ready for a puck."""
        return self.task is Task.PLAY and not self.move.plan.is_stroke

    @property
    def updates(self) -> list[Update]:
        if not (self.learned or self.other_updates):
            return []
        return [*(learned.update for learned in self.learned), *self.other_updates]

    def with_updates(self, landed: Sequence[Result]) -> "Step":
        shots = tuple(each for each in landed if isinstance(each, Learned))
        between = tuple(each for each in landed if isinstance(each, Update))
        return replace(self, learned=shots, other_updates=between)


class Worker(Protocol):
    """What the loop needs of a `LearnerWorker`."""

    def submit(self, request: Shot | Undo, /) -> None: ...

    def collect(self) -> Sequence[Result]: ...


class Controller:
    """Joins a rig, a player and a learner. Call `step` over and over; the rig sets the pace."""

    def __init__(
        self,
        rig: Rig,
        player: Player,
        strategy: Strategy,
        worker: Worker,
        orders: Orders | None = None,
    ) -> None:
        self.player = player
        self._rig, self._worker, self._recovery = rig, worker, Recovery()
        self._filter = PuckFilter(strategy.theory.table, rig.spec.camera.noise_m)
        self._recorder = ShotRecorder(rig.spec)
        self._stroke: Move | None = None
        self._paddle, self._paddle_time = rig.limits.workspace.centre, -math.inf
        self._paddle_velocity: Vec = (0.0, 0.0)
        self._forfeited = False
        self._adopt(strategy, orders or Orders())

    def step(self) -> Step:
        self._set_up()
        self._filter.prepare()
        if prepare := getattr(self.player, "prepare", None):
            prepare()
        observation = self._rig.observe()
        now = self._rig.clock.now()
        puck = self._filter.update(observation.time, observation.puck)
        self._follow_paddle(observation)
        stroke = self._stroke if self._stroke and now >= self._stroke.plan.time else None
        cut_short = self._recorder.begin(stroke.strike) if stroke and stroke.strike else None
        # A slip is a correction to the step count, so homing ends it.
        has_slipped = bool(self._orders.slip and self._orders.slip.homings == self._rig.homings)
        situation = Situation(
            now,
            observation,
            puck,
            self._paddle,
            self._paddle_velocity,
            self._rig.present_limits,
            self._slipped if has_slipped else self._strategy,
            self._recorder.count,
            self._recorder.in_flight,
            self._orders,
            self._rig.consent,
        )
        is_armed = self._rig.state is RigState.ARMED
        move = self._recovery.act(situation, self.player.act(situation), is_armed, has_slipped)
        applied = self._rig.send(move.plan)

        # The plan is on its way, so nothing below can delay it.
        self._stroke = move if applied and move.strike and now < move.plan.time else None
        finished = self._recorder.watch(observation, puck)
        shots: tuple[Shot, ...] = ()
        if cut_short or finished or self._forfeited or self._recovery.looked_since is not None:
            shots = self._hand_over([cut_short, finished])
        task, opponent = self._recovery.task, getattr(self.player, "opponent_report", None)
        step = Step(situation, self._rig.state, move, applied, shots, (), (), task, opponent)
        if landed := self._worker.collect():
            last = landed[-1].update if isinstance(landed[-1], Learned) else landed[-1]
            self._adopt(last.strategy, last.orders)
            step = step.with_updates(landed)
        if task is Task.HOME and applied:
            self._rig.home()
            self._rig.arm()
        return step

    def undo(self, revision: int) -> None:
        """Ask the learner to undo a revision. One that cannot be undone is left as it is."""
        self._worker.submit(Undo(revision, self._recorder.count))

    def forfeit(self) -> None:
        """Count a feed that the robot never struck at, so that it shows as a miss."""
        self._forfeited = True

    def _hand_over(self, ended: list[Shot | None]) -> tuple[Shot, ...]:
        """Give the learner each track that has ended. Returns those that count as shots."""
        if self._forfeited:
            ended.append(self._recorder.end())
            self._forfeited = False
        if (since := self._recovery.looked_since) is not None:
            ended.append(self._recorder.between(since))
        tracks = [track for track in ended if track]
        for track in tracks:
            self._worker.submit(track)
        return tuple(track for track in tracks if not isinstance(track, BetweenShots))

    def _adopt(self, strategy: Strategy, orders: Orders) -> None:
        self._strategy, self._orders = orders.provisional or strategy, orders
        self._slipped = (
            self._strategy.shifted(orders.slip.metres) if orders.slip else self._strategy
        )
        self._filter.model = self._strategy.theory.table

    def _set_up(self) -> None:
        """Apply the ordered correction to the camera, but never in the middle of a shot."""
        if not (self._stroke or self._recorder.in_flight):
            if self._orders.correction is not self._rig.correction:
                self._rig.recalibrate(self._orders.correction)
            self._recorder.set_up(self._rig.correction, self._rig.homings)

    def _follow_paddle(self, observation: Observation) -> None:
        """Take the paddle from the step count or, on a rig that has none, from the camera."""
        position = observation.paddle_stepped or observation.paddle_seen
        elapsed = observation.time - self._paddle_time
        if position and elapsed > 0:
            (x, y), (last_x, last_y) = position, self._paddle
            self._paddle_velocity = (x - last_x) / elapsed, (y - last_y) / elapsed
            self._paddle, self._paddle_time = position, observation.time
