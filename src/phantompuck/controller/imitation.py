"""Learns a new shot by watching, as CAP does: see it once, match it in part, and experiment.

A double bank is not among the robot's own shots. When a person plays one at its goal, it becomes a
`Skill` whose precondition is where they played it from. The robot tries it from places that match
all but one of those facts, and off either rail first. A try that is on target widens the
precondition; tries that keep failing from a new kind of place make an exception. Each try is an
ordinary aimed shot, so phantoms correct its aim. Whether it pays is for the tactics to find out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from phantompuck.controller.aiming import Lane, Strike
from phantompuck.controller.aiming.reading import Outcome, Reading
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.cap.clauses import Facts, elaborate, parse, split
from phantompuck.controller.cap.imitation import Match, Skill
from phantompuck.controller.estimation import Bounce, TableModel
from phantompuck.controller.goals import on_target, opening
from phantompuck.controller.shot import Shot

PATIENCE = 4  # misses that make an exception; chance alone gives so many once in 16, at even odds
FURTHEST_MATCH = 1  # an experiment changes one thing at a time
SLOWEST_M_S = 1.0  # a slower puck that crosses the table twice was not aimed

_LANES = {"left_right": Lane("left-right"), "right_left": Lane("right-left")}
_KNOWLEDGE = parse("""
    double(left_right).  double(right_left).
    far_rail_first(left_right) :- beside(right).
    far_rail_first(right_left) :- beside(left).
    near_rail_first(left_right) :- beside(left).
    near_rail_first(right_left) :- beside(right).
""")
_STATES = {
    place: elaborate(_KNOWLEDGE, place)
    for side in ("left", "right")
    for depth in ("deep", "up")
    for place in [frozenset([f"beside({side})", depth])]
}


@dataclass(frozen=True, slots=True)
class CopiedShot:
    skill: Skill
    tries: int = 0

    @property
    def is_new(self) -> bool:
        """Whether the robot lacked it. Version 1 stores hold copies of shots that it has anyway."""
        return "double(X1)" in self.skill.precondition

    def matches(self, place: Facts) -> Iterator[tuple[Lane, Match]]:
        """The ways to play it from a `zone`, nearest to the demonstration first."""
        for match in self.skill.matches(_STATES[place]) if self.is_new else ():
            lane = _LANES.get(split(match.action)[1])
            if lane and len(match.missing) <= FURTHEST_MATCH:
                yield lane, match


def route_name(lane: Lane) -> str:
    """What players call a shot, whichever side it starts on."""
    count = len(lane.sides)
    if lane.is_backward:
        return f"end-rail bank{f' with {count} side rail' * (count > 0)}{'s' * (count > 1)}"
    names = "direct shot", "bank shot", "double bank", "triple bank"
    return names[count] if count < len(names) else f"{count}-rail bank"


def zone(table: TableModel, x: float, y: float) -> Facts:
    """Where in the robot's half a puck is, roughly."""
    side = "left" if y > table.width_m / 2 else "right"
    return frozenset([f"beside({side})", "deep" if x < table.length_m / 4 else "up"])


def repertoire(copies: list[CopiedShot]) -> dict[Facts, tuple[Lane, ...]]:
    """The copied lanes for each `zone` that has any."""
    lanes = {z: tuple(lane for copy in copies for lane, _ in copy.matches(z)) for z in _STATES}
    return {place: found for place, found in lanes.items() if found}


def update(
    copies: list[CopiedShot], theory: Theory, shot: Shot, reading: Reading
) -> list[CopiedShot]:
    """`copies`, after any track: it may show a person's shot, and the robot's try of one."""
    if shot.strike and shot.strike.aim.copied and reading.outcome:
        copies = [_tried(copy, theory.table, shot.strike, reading.outcome) for copy in copies]
    for bounce in reading.survey.bounces:
        if skill := _demonstrated(theory.table, bounce):
            if not any(copy.is_new for copy in copies):
                return [*copies, CopiedShot(skill)]
            if not repertoire(copies):  # it had given up, and is shown again
                return [CopiedShot(skill) if copy.is_new else copy for copy in copies]
    return copies


def _demonstrated(table: TableModel, bounce: Bounce) -> Skill | None:
    """The skill shown, if this is the first bounce of a person's double bank that is on target."""
    start, glide = bounce.before.state_at(bounce.previous.time), bounce.after
    (_, first_y), (_, last_y) = glide.ends
    is_shot = bounce.previous.rail is None and start.x > table.length_m / 2
    if not (is_shot and glide.speed > SLOWEST_M_S and abs(last_y - first_y) > table.width_m / 2):
        return None
    if not (arrival := on_target(table, glide.state_at(glide.time))):
        return None
    # The same shot from the robot's end is the person's turned half round, so the rails swap.
    rails = (*arrival.rails, bounce.rail)
    state = _STATES[zone(table, table.length_m - start.x, table.width_m - start.y)]
    for name, lane in _LANES.items():
        if lane.rails == rails:
            return Skill.seen(state, f"shoot({name})", state | {"goal"}, PATIENCE)
    return None


def _tried(copy: CopiedShot, table: TableModel, strike: Strike, outcome: Outcome) -> CopiedShot:
    match = dict(copy.matches(zone(table, strike.puck.x, strike.puck.y))).get(strike.aim.lane)
    if match is None:
        return copy
    room = opening(table, 1.0)
    worked = outcome.rails == strike.aim.lane.rails and abs(outcome.y - strike.aim.target_y) < room
    # Once it has worked from such a place, a miss there is a matter of aim.
    is_proven = copy.skill.successes and match.situation <= copy.skill.harmless
    skill = copy.skill.tried(match, worked) if worked or not is_proven else copy.skill
    return CopiedShot(skill, copy.tries + 1)
