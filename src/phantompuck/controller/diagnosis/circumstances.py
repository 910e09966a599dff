"""Where and how fast a bounce or a glide was, as facts; and the same for a shot not yet made."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from phantompuck.controller.aiming import Aim
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.cap.clauses import Atom, Clause, Facts, split
from phantompuck.controller.estimation import Bounce, PuckState, TableModel
from phantompuck.core.geometry import Vec, vec

SPEEDS_M_S = (0.6, 0.75, 0.9, 1.05, 1.2, 1.35, 1.5, 1.7, 2.0, 2.5, 3.0, 4.0, 5.0)
"""The speeds that a condition can name, closest where most bounces are."""
GLIDE_SPEEDS_M_S = (2.5, 4.0)
"""A slow glide is also a short one, so lower speeds would stand in for places."""
PARTS = 6
STRIPS = ("right", "centre-right", "centre-left", "left")
_ALONG_A_GLIDE = (0.2, 0.35, 0.5, 0.65, 0.8)
"""A glide's fitted slowing hardly feels its two ends."""

VOCABULARY = frozenset(
    [f"sixth({part + 1})" for part in range(PARTS)]
    + [f"over({part + 1}, {strip})" for part in range(PARTS) for strip in STRIPS]
    + [f"faster_than({rung})" for rung in SPEEDS_M_S]
)


def of_bounce(table: TableModel, bounce: Bounce) -> Facts:
    """Its speed is the one square to the rail."""
    length = table.width_m if bounce.rail.is_end else table.length_m
    return _at_rail(bounce.along_m / length, bounce.normal_in)


def on_the_way(table: TableModel, start: Vec, end: Vec, speed: float) -> Facts:
    def cell(share: float) -> Atom:
        x, y = start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
        strip = STRIPS[_part(y / table.width_m, len(STRIPS))]
        return f"over({_part(x / table.length_m, PARTS) + 1}, {strip})"

    return frozenset([*map(cell, _ALONG_A_GLIDE), *_faster(speed, GLIDE_SPEEDS_M_S)])


def foreseen(theory: Theory, aim: Aim, puck: PuckState) -> list[tuple[Atom, Facts]]:
    """The concepts that a shot would try, and in what circumstances. Rails count as mirrors."""
    table, field, bounce = theory.table, theory.field, theory.contact.restitution
    speed = bounce * math.hypot(puck.vx, puck.vy) + (1 + bounce) * aim.speed
    line = theory.image(aim.lane, aim.target_y) - puck.place
    path, trials = [(puck.x, puck.y)], []
    for rail, place in theory.path(aim.lane, puck.place, aim.target_y):
        path.append(vec(place))
        closing = speed * abs(line.real if rail.is_end else line.imag) / abs(line)
        share = place.imag / table.width_m if rail.is_end else place.real / table.length_m
        trials.append((f"bounce({rail})", _at_rail(share, closing)))
    legs = pairwise([*path, (field.high[0], aim.target_y)])
    return trials + [("pace", on_the_way(table, *leg, speed)) for leg in legs]


def in_words(clauses: Sequence[Clause], table: TableModel, *, end_rail: bool = False) -> str:
    """Such as "far third, above 1.2 m/s". Cells of the surface are left out."""
    length = table.width_m if end_rail else table.length_m

    def word(fact: Atom) -> str:
        match split(fact):
            case ("faster_than", speed):
                return f"above {speed} m/s"
            case ("sixth", part):
                origin = "right" if end_rail else "end"
                return f"{_span(int(part), PARTS, length)} from the robot's {origin}"
            case (name, *_) if end_rail:
                return name.replace("near_", "right_").replace("far_", "left_").replace("_", " ")
            case _:
                return fact.replace("_", " ")

    def body(facts: Sequence[Atom]) -> str:
        return ", ".join(map(word, sorted(facts, key=is_speed)))

    rest = ([fact for fact in clause.body if not is_cell(fact)] for clause in clauses)
    return " or ".join(dict.fromkeys(body(facts) for facts in rest if facts))


def is_speed(fact: Atom) -> bool:
    return fact.startswith("faster_than(")


def is_cell(fact: Atom) -> bool:
    return fact.startswith("over(")


def _at_rail(share: float, speed: float) -> Facts:
    return frozenset([f"sixth({_part(share, PARTS) + 1})", *_faster(speed, SPEEDS_M_S)])


def _faster(speed: float, ladder: Iterable[float]) -> list[Atom]:
    return [f"faster_than({rung})" for rung in ladder if speed > rung]


def _part(share: float, parts: int) -> int:
    return min(max(int(share * parts), 0), parts - 1)


def _span(part: int, parts: int, length: float) -> str:
    return f"{(part - 1) * length / parts:.2f} to {part * length / parts:.2f} m"
