"""What the robot does when it cannot play: ask for help, look, home again, or nudge a stuck puck.

A stuck puck is just when a hand reaches in. So the robot parks before it asks for one. A move that
no puck has prompted needs the owner's consent, is announced beforehand, and is slow.
"""

import cmath
import enum
import math
import random
from dataclasses import dataclass
from typing import NamedTuple

from phantompuck.controller.cap.agenda import TANTRUM, attend
from phantompuck.controller.orders import Orders
from phantompuck.controller.player import Move, Situation
from phantompuck.controller.stillness import STILL_M, Stillness
from phantompuck.core.geometry import Vec, circle_entry, vec
from phantompuck.core.motion import Plan
from phantompuck.hal.rig import CLEAR_S

LOOK_S = 0.75  # enough frames to place the paddle and the corners to a fraction of the noise
LEARN_S = 0.1  # after a look, so that its result is in effect before the next feed
GONE_S = 0.15  # a puck that is unseen for less may only be under the gantry
WARNING_S = 2.0  # the time to hear a warning and take a hand away
WARN_AGAIN_S = 30.0  # or play that keeps calling off the homing would bring endless warnings
NUDGE_AFTER_S = 6.0  # a person who was asked for the puck has had four seconds
NUDGE_M_S = 0.15  # too slow to hurt
NUDGE_DEPTH = 0.7  # the paddle goes to this share of the distance at which it touches the puck
NUDGES = 12  # directions to try
PARK_M_S = 0.4  # away from the puck, where a hand would go
SETTLE_S = 0.2  # for the paddle to speed up and brake, and for the camera to show it
AT_REST_M_S = 0.1  # the camera's noise gives a resting paddle about this speed
HAND_M = 0.15  # from the puck's centre, the room that a hand on it takes


class Task(enum.Enum):
    PLAY = enum.auto()
    LOOK = enum.auto()  # stand still, so that the camera can measure the paddle and the corners
    WARN = enum.auto()
    HOME = enum.auto()  # the control loop homes the rig after this step
    NUDGE = enum.auto()


class _Job(NamedTuple):
    task: Task = Task.PLAY
    nudge: Vec | None = None


_PLAY = _Job()


@dataclass(slots=True)
class _Parking:
    place: Vec
    puck: complex | None  # where it lay
    arrives_at: float
    asked_at: float = -math.inf  # when the player last wanted a hand
    is_done: bool = False


class Recovery:
    def __init__(self) -> None:
        self.task = Task.PLAY
        self.looked_since: float | None = None
        """Set for one step, at the end of a look: when it began."""
        self._rng, self._still = random.Random(0), Stillness()
        self._job = _PLAY
        self._began = self._warned_at = self._learned_at = -math.inf
        self._looked_for: Orders | None = None
        self._parking: _Parking | None = None

    def act(self, situation: Situation, move: Move, is_armed: bool, has_slipped: bool) -> Move:
        """The player's `move`, or another if the player has nothing to do.

        A hand over the table, or anything else that disarms the rig, calls a task off.
        """
        self._still.watch(situation)
        self.task, self.looked_since, now, orders = Task.PLAY, None, situation.now, situation.orders
        move = self._park(situation, move)
        is_gone = situation.puck is None or situation.puck.unseen_s > GONE_S
        is_free = is_gone and not situation.shot_in_flight
        is_stuck = self._still.seconds > NUDGE_AFTER_S or self._job.task is Task.NUDGE
        if not (is_armed and (is_free or is_stuck)) or move.plan.is_stroke:
            self._job = _PLAY
            return move
        if not (orders.look or has_slipped or is_stuck):
            self._job = _PLAY
            return self._work(situation, move)
        is_due = self._job.task is Task.HOME or now > self._warned_at + WARN_AGAIN_S
        tasks: dict[Task, list[Vec | None]] = {
            Task.LOOK: [None] * (orders.look and orders is not self._looked_for),
            Task.HOME: [None] * (has_slipped and is_free and is_due and situation.consent),
        }
        nudges = self._nudges(situation) if is_stuck and situation.consent else []
        task, nudge = attend(tasks, self._job.task, nudges, self._rng) or _PLAY
        job = _Job(Task.NUDGE if task == TANTRUM else task, nudge)
        if job != self._job:
            self._job, self._began = job, now
        return self._work(situation, move)

    def _work(self, situation: Situation, move: Move) -> Move:
        (task, nudge), now = self._job, situation.now
        if task is Task.LOOK and now - self._began >= LOOK_S:
            self._job, self._looked_for = _PLAY, situation.orders
            self.looked_since, self._learned_at = self._began, now + LEARN_S
        if task is Task.LOOK or (task is Task.PLAY and now < self._learned_at):
            self.task = Task.LOOK
            return Move("look", move.plan)
        if task is Task.PLAY:
            return move
        notice = "Keep clear: the paddle is about to "
        notice += "nudge the stuck puck." if nudge else "home again."
        self._warned_at = self._warned_at if nudge else self._began
        if now - self._began < WARNING_S:
            self.task = Task.WARN
            return Move("warn", move.plan, notice=notice)
        self.task = Task.NUDGE if nudge else Task.HOME
        if nudge and math.dist(situation.paddle, nudge) < STILL_M / 4:
            self._job, self._still, self._parking = _PLAY, Stillness(), None
        plan = Plan(nudge, speed_limit=NUDGE_M_S) if nudge else move.plan
        return Move(self.task.name.lower(), plan, notice=notice)

    def _park(self, situation: Situation, move: Move) -> Move:
        """Show a request only from rest, clear of the puck. Stay there until the hand has gone."""
        puck, now = situation.puck.state.place if situation.puck else None, situation.now
        if move.request and self._parking is None:
            place = _parking_place(situation, move.plan.position)
            travel_s = math.dist(situation.paddle, place) / PARK_M_S
            self._parking = _Parking(place, puck, now + travel_s + SETTLE_S)
        if (parking := self._parking) is None:
            return move
        is_away = parking.puck is None or (puck is not None and abs(puck - parking.puck) > HAND_M)
        if move.request:
            parking.asked_at = now
        elif is_away or now > parking.asked_at + CLEAR_S:
            self._parking = None
            return move
        is_still = math.hypot(*situation.paddle_velocity) < AT_REST_M_S
        parking.is_done |= is_still and now > parking.arrives_at
        request = move.request if parking.is_done else None
        return Move("wait", Plan(parking.place, speed_limit=PARK_M_S), request=request)

    def _nudges(self, situation: Situation) -> list[Vec | None]:
        """Places from which the paddle would push the puck, but not at a rail or its own goal."""
        if self._job.task is Task.NUDGE:
            return [self._job.nudge]
        theory, puck = situation.strategy.theory, self._still.place
        pushes = (cmath.rect(theory.contact.reach, math.tau * n / NUDGES) for n in range(NUDGES))
        return [
            vec(place)
            for push in pushes
            if push.real > -1e-9
            and vec(place := puck - NUDGE_DEPTH * push) in situation.limits.workspace
            and ((place - complex(*situation.paddle)) / push).real > 0
            and vec(place + push) in theory.field
        ]


def _parking_place(situation: Situation, preferred: Vec) -> Vec:
    """The first place that leaves a hand room and can be reached without touching the puck."""
    box, reach = situation.limits.workspace, situation.strategy.theory.contact.reach
    if situation.puck is None:
        return box.clip(preferred)
    puck, paddle = situation.puck.state.place, complex(*situation.paddle)
    back = [(box.low[0], y) for y in (box.centre[1], box.low[1], box.high[1])]
    places = [complex(*place) for place in (box.clip(preferred), *back, box.centre)]
    free = [place for place in places if circle_entry(paddle - puck, place - paddle, reach) > 1]
    return vec(max([*free, paddle], key=lambda place: min(abs(place - puck), HAND_M + reach)))
