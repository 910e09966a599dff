"""Learns a new shot by watching, as CAP does: see it once, match it in part, and experiment.

A shot is described by its sequence of rails, which is a `Lane`. When a person plays one at the
robot's goal that the robot lacks, it becomes a `Skill` whose precondition is where they played it
from. The robot tries it, and its mirror image, from places that match all but one of those facts.
A try that is on target widens the precondition; tries that keep failing from a new kind of place
make an exception. Each try is an ordinary aimed shot, so phantoms correct its aim. Whether it pays
is for the tactics to find out.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from phantompuck.controller import goals
from phantompuck.controller.aiming import Lane, Strike
from phantompuck.controller.aiming.aim import OWN_LANES
from phantompuck.controller.aiming.reading import Outcome, Reading
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.cap.clauses import Facts, atom, split
from phantompuck.controller.cap.imitation import Match, Skill
from phantompuck.controller.estimation import Bounce, PuckState, Rail, Survey, TableModel
from phantompuck.controller.shot import Shot
from phantompuck.core.geometry import Vec

PATIENCE = 4  # misses that make an exception; chance alone gives so many once in 16, at even odds
FURTHEST_MATCH = 1  # an experiment changes one thing at a time
SLOWEST_M_S = 1.0  # a slower puck that meets several rails was not aimed
UNSEEN_S = 0.05  # a puck that appears this long after a track begins came from under a hand
MOST_COPIES = 4  # each is weighed for every shot of a game, so the one shown longest ago is dropped

_MIRRORED = {Rail.LEFT: Rail.RIGHT, Rail.RIGHT: Rail.LEFT}
_TURNED = {**_MIRRORED, Rail.NEAR: Rail.FAR, Rail.FAR: Rail.NEAR}
_ZONES = [
    frozenset([atom("beside", side), depth]) for side in _MIRRORED for depth in ("deep", "up")
]


@dataclass(frozen=True, slots=True)
class CopiedShot:
    skill: Skill
    tries: int = 0
    lane: Lane = Lane("left-right")  # noqa: RUF009
    """As it was shown. A store that names none holds a double bank."""

    @property
    def is_new(self) -> bool:
        """Whether the robot lacked it. Version 1 stores hold copies of shots that it has anyway."""
        return atom(_route_fact(self.lane), "X1") in self.skill.precondition

    def matches(self, place: Facts) -> Iterator[tuple[Lane, Match]]:
        """The ways to play it from a `zone`, nearest to the demonstration first."""
        for match in self.skill.matches(_state(self.lane, place)) if self.is_new else ():
            if len(match.missing) <= FURTHEST_MATCH:
                yield Lane(split(match.action)[1]), match


def route_name(lane: Lane) -> str:
    """What players call a shot, whichever side it starts on."""
    count = len(lane.sides)
    if lane.is_backward:
        return f"end-rail bank{f' with {count} side rail' * (count > 0)}{'s' * (count > 1)}"
    names = "direct shot", "bank shot", "double bank", "triple bank"
    return names[count] if count < len(names) else f"{count}-rail bank"


def zone(table: TableModel, x: float, y: float) -> Facts:
    """Where in the robot's half a puck is, roughly."""
    side = Rail.LEFT if y > table.width_m / 2 else Rail.RIGHT
    return frozenset([atom("beside", side), "deep" if x < table.length_m / 4 else "up"])


def repertoire(copies: list[CopiedShot]) -> dict[Facts, tuple[Lane, ...]]:
    """The copied lanes for each `zone` that has any. Those of the newest shot come first."""
    lanes = {z: tuple(lane for c in reversed(copies) for lane in _lanes(c, z)) for z in _ZONES}
    return {place: found for place, found in lanes.items() if found}


@lru_cache(MOST_COPIES * len(_ZONES))  # every update asks, and a copy changes only when it is tried
def _lanes(copy: CopiedShot, place: Facts) -> tuple[Lane, ...]:
    return tuple(lane for lane, _ in copy.matches(place))


def is_open(theory: Theory, lane: Lane, puck: PuckState) -> bool:
    """Whether a shot at the goal would meet its rails clear of the corners and of a goal."""
    table, middle = theory.table, theory.field.centre[1]
    corner, post = table.corner_radius_m, table.goal_width_m / 2 + table.puck_radius_m
    return all(
        post < abs(place.imag - middle) < middle - corner
        if rail.is_end
        else corner < place.real < table.length_m - corner
        for rail, place in theory.path(lane, puck.place, middle)
    )


def update(
    copies: list[CopiedShot], theory: Theory, shot: Shot, reading: Reading
) -> list[CopiedShot]:
    """`copies`, after any track: it may show a person's shot, and the robot's try of one."""
    if shot.strike and shot.strike.aim.copied and reading.outcome:
        copies = [_tried(copy, theory, shot.strike, reading.outcome) for copy in copies]
    for shown in _demonstrations(theory.table, shot, reading.survey):
        same = [c for c in copies if c.is_new and route_name(c.lane) == route_name(shown.lane)]
        # A shot that it knows becomes the newest. One that it had given up starts afresh.
        newest = same if repertoire(same) else [shown]
        copies = [*(copy for copy in copies if copy not in same), *newest]
    dropped = [copy for copy in copies if copy.is_new][:-MOST_COPIES]
    return [copy for copy in copies if copy not in dropped]


def _route_fact(lane: Lane) -> str:
    return route_name(lane).removesuffix(" bank").replace(" ", "_")


@cache
def _state(lane: Lane, place: Facts) -> Facts:
    """The facts about playing `lane`, or its mirror image, from a `zone`."""
    facts = set(place)
    for each in (lane, Lane.of(_MIRRORED.get(rail, rail) for rail in lane.rails)):
        facts.add(atom(_route_fact(each), each))
        if each.sides:
            is_near = atom("beside", each.sides[0]) in place
            facts.add(atom("near_rail_first" if is_near else "far_rail_first", each))
    return frozenset(facts)


def _demonstrations(table: TableModel, shot: Shot, survey: Survey) -> Iterator[CopiedShot]:
    """Each shot of a person's in the track that was on target by a lane that is not the robot's."""
    for bounces in _flights(survey):
        struck, last = bounces[0].previous.time, bounces[-1].after
        start = bounces[0].before.state_at(struck)
        earlier = [glide for glide in survey.glides if glide.time < struck]
        # A block or a bounce off a corner slows the puck, and a shot speeds it up.
        is_shot = abs(start.velocity) > max([SLOWEST_M_S, *(g.speed for g in earlier[-1:])])
        is_whole = bool(earlier) or struck > shot.track.times[0] + UNSEEN_S
        if not (is_shot and is_whole and start.x > table.length_m / 2):
            continue
        if arrival := goals.on_target(table, last.state_at(last.time), table.puck_radius_m):
            unseen = _first_rail(table, earlier[-1].ends[1], start) if earlier else ()
            rails = (*unseen, *(bounce.rail for bounce in bounces), *arrival.rails)
            with suppress(ValueError):  # it came off the robot's end rail first
                lane = Lane.of(_TURNED[rail] for rail in rails)
                place = zone(table, table.length_m - start.x, table.width_m - start.y)
                if lane not in OWN_LANES:
                    state = _state(lane, place)
                    skill = Skill.seen(state, atom("shoot", lane), state | {"goal"}, PATIENCE)
                    yield CopiedShot(skill, lane=lane)


def _first_rail(table: TableModel, origin: Vec, start: PuckState) -> tuple[Rail, ...]:
    """The side rail, if any, that a puck struck at `origin` met too soon for the camera to show."""
    y = start.y + (origin[0] - start.x) * start.vy / (start.vx or 1e-9)
    rail, rail_y = Rail.RIGHT, table.puck_radius_m
    if start.vy < 0:
        rail, rail_y = Rail.LEFT, table.width_m - table.puck_radius_m
    # Its path, drawn backwards, then leads to the mirror image of where it was.
    is_mirrored = abs(2 * rail_y - y - origin[1]) < min(abs(y - origin[1]), table.puck_radius_m)
    return (rail,) if is_mirrored else ()


def _flights(survey: Survey) -> list[list[Bounce]]:
    """The runs of bounces that follow one another, each from something that was not a rail."""
    flights: list[list[Bounce]] = []
    for bounce in survey.bounces:
        if bounce.previous.rail is None:
            flights.append([])
        if flights:
            flights[-1].append(bounce)
    return flights


def _tried(copy: CopiedShot, theory: Theory, strike: Strike, outcome: Outcome) -> CopiedShot:
    aim, puck = strike.aim, strike.puck
    match = dict(copy.matches(zone(theory.table, puck.x, puck.y))).get(aim.lane)
    if match is None:
        return copy
    room = goals.opening(theory.table, goals.last_slope(theory, aim.lane, puck))
    worked = abs(theory.error(aim, outcome.y, outcome.rails)) < room
    # Once it has worked from such a place, a miss there is a matter of aim.
    is_proven = copy.skill.successes and match.situation <= copy.skill.harmless
    skill = copy.skill.tried(match, worked) if worked or not is_proven else copy.skill
    return replace(copy, skill=skill, tries=copy.tries + 1)
