"""Keeps the score from what the camera sees."""

import math
from dataclasses import astuple, dataclass, replace

from phantompuck.controller.estimation import PuckState, Rail, TableModel
from phantompuck.controller.goals import BLIND_FRAMES, goal_entered, on_target
from phantompuck.controller.player import Situation
from phantompuck.core.spec import RigSpec

GONE_S = 0.7  # a puck that is unseen for this long has left the table; a gantry hides it for less
TAKE_BACK_S = 3.0  # a puck that turns up later than this after a goal has been fetched and served
MOVED_RADII = 3  # how far a hand may slide the puck that it has trapped, before it shows again
SAVE_S = 1.0  # a stopped shot that goes in within this time was not saved
SHOT_M_S = 0.2  # a slower puck is drifting
TURNED = 0.4  # of its speed: a greater change of velocity than any rail near the goal gives
SETTLED_M_S = 0.3  # with a less certain velocity, there is no telling whether it is on target


@dataclass(frozen=True, slots=True)
class Score:
    """From the robot's side."""

    goals_for: int = 0
    goals_against: int = 0
    shots_faced: int = 0
    """Pucks from the far half that were going in."""
    saves: int = 0

    @property
    def goals(self) -> int:
        return self.goals_for + self.goals_against

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class Scorekeeper:
    """Call `watch` with each frame's situation, and read `score`."""

    def __init__(self, spec: RigSpec) -> None:
        self.score, self._frame_s = Score(), 1 / spec.camera.fps
        self._last: PuckState | None = None
        self._shot: PuckState | None = None
        self._from_afar, self._saved_at = False, -math.inf
        self._unconfirmed: tuple[PuckState, Score] | None = None
        """The last sighting before a goal that may yet be taken back, and the score without it."""

    def watch(self, situation: Situation, in_play: bool = True) -> None:
        """Unless `in_play`, nothing new counts, but an earlier goal is still settled."""
        seen, puck, table = situation.observation, situation.puck, situation.strategy.theory.table
        if seen.puck and seen.puck[0] > table.length_m / 2:
            self._from_afar, self._shot = True, None
        if puck and seen.puck and 0 < seen.puck[0] < table.length_m:
            state = replace(puck.state, x=seen.puck[0], y=seen.puck[1])
            self._review_goal(table, state)
            self._last = state if in_play else None
            if not in_play:
                self._shot, self._from_afar = None, False
            elif not puck.rejected and puck.velocity_sd < SETTLED_M_S:
                self._follow_shot(situation, puck.state)
        elif self._last and seen.time - self._last.time > GONE_S:
            self._count_goal(table, self._last)
            self._last, self._shot, self._from_afar = None, None, False

    def _count_goal(self, table: TableModel, last: PuckState) -> None:
        before, end = self.score, goal_entered(table, last, self._frame_s)
        if end is Rail.NEAR:
            unsaved = last.time - self._saved_at < SAVE_S
            self.score += Score(goals_against=1, shots_faced=self._from_afar, saves=-unsaved)
        elif end:
            self.score += Score(goals_for=1)
        # A puck that was followed right up to the mouth cannot have been stopped short of it.
        mouth = table.puck_radius_m + abs(last.vx) * self._frame_s
        if end and min(last.x, table.length_m - last.x) > mouth:
            self._unconfirmed = last, before

    def _review_goal(self, table: TableModel, puck: PuckState) -> None:
        """Take the last goal back if the puck turns up between where it vanished and the goal."""
        if self._unconfirmed is None:
            return
        (last, before), self._unconfirmed = self._unconfirmed, None
        mouth = complex(0.0 if last.x < table.length_m / 2 else table.length_m, table.width_m / 2)
        within = abs(last.place - mouth) + MOVED_RADII * table.puck_radius_m
        if abs(puck.place - mouth) < within and puck.time < last.time + GONE_S + TAKE_BACK_S:
            self.score = before

    def _follow_shot(self, situation: Situation, puck: PuckState) -> None:
        theory, shot = situation.strategy.theory, self._shot
        turned = shot and abs(puck.velocity - shot.velocity) > TURNED * abs(shot.velocity)
        if turned and not _is_going_in(theory.table, puck):
            self.score += Score(shots_faced=1, saves=1)
            self._shot, self._from_afar, self._saved_at = None, False, puck.time
        elif self._from_afar and puck.x < theory.table.length_m / 2:
            near = 2 * theory.contact.reach - puck.vx * BLIND_FRAMES * self._frame_s
            is_near = abs(puck.place - complex(*situation.paddle)) < near
            self._shot = puck if is_near and _is_going_in(theory.table, puck) else None
            self._from_afar = puck.vx < 0


def _is_going_in(table: TableModel, puck: PuckState) -> bool:
    return puck.vx < -SHOT_M_S and on_target(table, puck) is not None
