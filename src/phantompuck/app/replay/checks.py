"""Checks that a track's times and positions can be from this table, in seconds and metres."""

import logging
import math
from collections import Counter, deque
from statistics import median
from typing import NamedTuple

from phantompuck.app.replay.reading import Row
from phantompuck.controller.estimation import Rail
from phantompuck.core.errors import BadInput
from phantompuck.core.geometry import Vec
from phantompuck.core.spec import RigSpec

log = logging.getLogger(__name__)

_LONGEST_FRAME_S = 0.25
_MOST_ODD_SHARE = 0.35
"""Real logs have gaps and wild readings, but in far fewer of their rows."""
_FEWEST_ODD_ROWS = 5
_FAR_OFF_TABLE = 0.25
"""As a share of the table's width."""
_RAIL_TOLERANCE_M = 0.03
"""The fit does not find a rail that is further from its stated place."""
_FEWEST_BOUNCES = 3
_LINE_WIDTH_M = _RAIL_TOLERANCE_M / 2
_LONGEST_STEP_M = 0.15
"""Between two readings of one puck. After a longer one, the tracker may be on something else."""
_LONGEST_VISIT_S = 1.5
"""A puck that has jumped off the table takes longer to come back."""
_FEWEST_VISITS = 5
"""A hand may carry the puck over a rail and back now and then."""
_BOUNCES_TO_EXPECT_ALL_RAILS = 30
_KEPT_TURNS = 400
_STRIDES = (1, 3)
"""In frames. The longer one lifts a slow puck's steps above the noise."""
_SIDE = 3
"""How many points on each side of a turn show the path to it and from it."""
_MIDDLE = _SIDE * max(_STRIDES)


class _Turn(NamedTuple):
    level: float
    """The x or y at which the puck turned round."""
    along: float
    """The other coordinate."""
    like_a_bounce: bool


class _Exit(NamedTuple):
    """The puck has moved out through the stated place of a rail."""

    rail: Rail
    time: float


class TimeCheck:
    def __init__(self) -> None:
        self._last: Row | None = None
        self._rows = self._moves = self._backwards = self._slow = self._stalled = 0
        self._frames, self._filmed_s = 0, 0.0

    @property
    def fps(self) -> float | None:
        return self._frames / self._filmed_s if self._frames else None

    def add(self, row: Row) -> None:
        last, self._last = self._last, row
        if last is None:
            return
        interval = row.time - last.time
        self._rows += 1
        self._backwards += interval < 0
        self._slow += interval > _LONGEST_FRAME_S
        if 0 < interval <= _LONGEST_FRAME_S:
            self._frames, self._filmed_s = self._frames + 1, self._filmed_s + interval
        if row.puck and row.puck != last.puck:
            self._moves += 1
            self._stalled += interval == 0

    def check(self) -> None:
        """Raises `BadInput` if many of the times are wrong in the same way."""
        if _many(self._backwards, self._rows):
            raise BadInput(
                "t does not rise from row to row. Sort the track, earliest row first. If t is the "
                "time between rows, add --columns dt=t."
            )
        if _many(self._slow, self._rows):
            raise BadInput(
                f"The rows are over {_LONGEST_FRAME_S} s apart, so t is hardly in seconds. If it "
                "is in milliseconds, name the column t_ms. If it counts frames, add --fps."
            )
        if _many(self._stalled, self._moves):
            raise BadInput(
                f"The puck moves while t stays the same in {self._stalled / self._moves:.0%} of "
                "the rows. Log t to a millisecond or better, or give the camera's rate as --fps."
            )


class TableCheck:
    """Finds the rails from where the puck bounces, with no model, and so at any scale."""

    def __init__(self, spec: RigSpec) -> None:
        self._table, self._radius = spec.table, spec.puck.radius_m
        self._around = spec.table.surface.inset(-_FAR_OFF_TABLE * spec.table.width_m)
        self._recent: deque[Vec] = deque(maxlen=2 * _MIDDLE + 1)
        self._places = self._off_table = 0
        self._turns = {rail: deque[_Turn](maxlen=_KEPT_TURNS) for rail in Rail}
        self._inside = spec.table.surface.inset(self._radius - _RAIL_TOLERANCE_M)
        self._exit: _Exit | None = None
        self._visits = Counter[Rail]()  # how often the puck went through a rail and came back
        self._was_inside = False

    def add(self, row: Row) -> None:
        recent, puck = self._recent, row.puck
        if puck is None or (recent and puck == recent[-1]):
            return
        self._places += 1
        is_inside = puck in self._inside
        self._off_table += not (is_inside or puck in self._around)
        if recent and is_inside != self._was_inside:
            self._cross(row.time, recent[-1], puck)
        self._was_inside = is_inside
        recent.append(puck)
        if len(recent) <= 2 * _MIDDLE:
            return
        (x0, y0), (x1, y1), (x2, y2) = recent[_MIDDLE - 1], recent[_MIDDLE], recent[_MIDDLE + 1]
        if (x1 - x0) * (x2 - x1) < 0:
            self._add_turn(0, Rail.FAR if x1 > x0 else Rail.NEAR)
        if (y1 - y0) * (y2 - y1) < 0:
            self._add_turn(1, Rail.LEFT if y1 > y0 else Rail.RIGHT)

    def _add_turn(self, axis: int, rail: Rail) -> None:
        for stride in _STRIDES:
            if turn := _turn(self._recent, axis, stride):
                if not self._is_at_goal(rail, turn.along):
                    self._turns[rail].append(turn)
                return

    def _cross(self, time: float, before: Vec, after: Vec) -> None:
        """The puck has left the table as it is stated, or has come back."""
        left, self._exit = self._exit, None
        if math.dist(before, after) > _LONGEST_STEP_M:
            return
        if self._was_inside:
            (x, y), (inside_x, inside_y) = after, self._inside.clip(after)
            ends, sides = (Rail.NEAR, Rail.FAR), (Rail.RIGHT, Rail.LEFT)
            rail = ends[x > inside_x] if x != inside_x else sides[y > inside_y]
            self._exit = None if self._is_at_goal(rail, y) else _Exit(rail, time)
        elif left and time - left.time < _LONGEST_VISIT_S:
            self._visits[left.rail] += 1

    def _is_at_goal(self, rail: Rail, along: float) -> bool:
        """There the puck goes in, or comes back off a goalkeeper or off the back of the goal."""
        width = self._table.width_m
        return rail.is_end and abs(along - width / 2) < max(width / 6, self._table.goal_width_m / 2)

    def check(self) -> None:
        """Raises `BadInput` if the puck is often off the table, or bounces where no rail is."""
        length, width = self._table.length_m, self._table.width_m
        remedy = (
            "Give this table's file as --rig, and x and y in metres from a corner. For other "
            "units name the columns x_mm and y_mm, and for another origin add --origin."
        )
        if _many(self._off_table, self._places):
            raise BadInput(
                f"{self._off_table / self._places:.0%} of the positions are far off the "
                f"{length} by {width} m table. {remedy}"
            )
        wrong, passed = [], []
        for rail in Rail:
            stated = 0.0 if rail in (Rail.NEAR, Rail.RIGHT) else length if rail.is_end else width
            place = f"the {rail} rail at {'x' if rail.is_end else 'y'} = "
            insets = [self._inset(rail, stated, turn.level) for turn in self._turns[rail]]
            at_rail = sum(abs(inset) <= _RAIL_TOLERANCE_M for inset in insets)
            if (seen := self._misplaced(rail, stated)) is not None:
                wrong.append(f"{place}{seen:.3f} m, not {stated:g}")
            elif (visits := self._visits[rail]) >= _FEWEST_VISITS + 3 * at_rail:
                passed.append(f"{place}{stated:g} m {visits} times")
            elif stated and not at_rail and self._bounces >= _BOUNCES_TO_EXPECT_ALL_RAILS:
                log.warning(
                    "The puck was never seen to bounce off %s%g m, so the track does not confirm "
                    "it. Check the table's size in --rig.",
                    place,
                    stated,
                )
        if wrong:
            raise BadInput(f"The puck's bounces put {', and '.join(wrong)}. {remedy}")
        if passed:
            raise BadInput(
                f"The puck goes through {', and '.join(passed)}, and comes back. {remedy}"
            )

    @property
    def _bounces(self) -> int:
        return sum(turn.like_a_bounce for turns in self._turns.values() for turn in turns)

    def _inset(self, rail: Rail, stated: float, level: float) -> float:
        """How far in from its stated place a rail is, if the puck's centre turns at `level`."""
        return sum(rail.inward) * (level - stated) - self._radius

    def _misplaced(self, rail: Rail, stated: float) -> float | None:
        """The x or y of the line that the puck bounces on, if that is far from `stated`."""
        inward, turns = sum(rail.inward), self._turns[rail]
        bounces = [turn for turn in turns if turn.like_a_bounce]
        misplaced, most = None, _FEWEST_BOUNCES - 1
        for first in bounces:
            line = [turn for turn in bounces if 0 <= turn.level - first.level < _LINE_WIDTH_M]
            places = [turn.along for turn in line]
            if len(line) < _FEWEST_BOUNCES or max(places) - min(places) < self._radius / 2:
                continue  # The noise on a resting puck makes turns too, but all in one place.
            level = median(turn.level for turn in line)
            inset = self._inset(rail, stated, level)
            if abs(inset) <= _RAIL_TOLERANCE_M:
                return None
            # A line within the table may be a player's guard, which the puck sometimes passes.
            passed = sum(inward * (level - turn.level) > _RAIL_TOLERANCE_M for turn in turns)
            if inset > 0 and (rail is Rail.NEAR or len(line) < _FEWEST_BOUNCES + 3 * passed):
                continue
            if len(line) > most:
                misplaced, most = stated + inward * inset, len(line)
        return misplaced


def _turn(points: deque[Vec], axis: int, stride: int) -> _Turn | None:
    """The turn at the middle of `points`, if the puck came to it and left it in straight lines."""
    picked = (points[_MIDDLE + stride * step] for step in range(-_SIDE, _SIDE + 1))
    # The real part is towards the rail, and the imaginary part along it.
    a, b, c, _, d, e, f = (complex(point[axis], point[1 - axis]) for point in picked)
    before, after = (c - a) / 2, (f - d) / 2
    bends = (b - a - before, before), (e - d - after, after)
    if before.real * after.real >= 0 or any(
        abs(bend.real) > 0.2 * abs(s.real) for bend, s in bends
    ):
        return None
    change = before - after
    steps = ((d - c).real - 2 * after.real) / change.real
    # Unlike most mallet hits, a rail slows the puck and hardly pushes it sideways.
    like_a_bounce = 0.3 < -after.real / before.real < 1.05 and abs(change.imag / change.real) < 0.3
    return _Turn(c.real + steps * before.real, c.imag, like_a_bounce) if 0 <= steps <= 2 else None


def _many(odd: int, total: int) -> bool:
    return odd >= _FEWEST_ODD_ROWS and odd > _MOST_ODD_SHARE * total
