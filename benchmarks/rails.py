"""How near the emulated paddle comes to a rail on a rig that is wired wrongly, or that slips."""

import argparse
import cmath
import math
import random
from collections.abc import Callable
from functools import partial
from itertools import product

from joblib import Parallel, delayed

from benchmarks.markdown import table
from phantompuck.core.geometry import Vec, vec
from phantompuck.core.motion import Plan
from phantompuck.core.spec.board import BoardSpec
from phantompuck.sim.board.shields import Pin
from tests.hal import mishaps
from tests.hal.mishaps import BY_CAMERA, SWITCHED, WIRINGS, EmulatedRig, Outcome, try_to_play

STARTS = (0.25, 0.3), (0.059, 0.3), (0.25, 0.541), (0.06, 0.06), (0.445, 0.541), (0.057, 0.543)
"""The middle; on each kind of switch; on two at once; and 6 mm from a round corner."""
KINEMATICS = "hbot", "cartesian"
SLIPS_MM = 4, 8, 12, 16, 20, 30, 45, 80, 150
LAG_S = 0.008
"""The camera is this much later than the rig file says."""


def home_and_tour(made: EmulatedRig) -> Outcome:
    made.gantry.far_switches = True

    def tour() -> None:
        for corner in mishaps.corners(made):
            made.play(Plan(corner), 0.4)

    with made:
        return try_to_play(made, tour)


def wired(seed: int, kinematics: str, wiring: dict, board: BoardSpec, start: Vec) -> Outcome:
    built, drive = board.model_copy(update=wiring), {"kinematics": kinematics}
    return home_and_tour(EmulatedRig(board, start, built, drive=drive, lag_s=LAG_S, seed=seed))


def wrong_drive(seed: int, drive: dict, wiring: dict, start: Vec) -> Outcome:
    built = SWITCHED.model_copy(update=wiring)
    return home_and_tour(EmulatedRig(SWITCHED, start, built, built_drive=drive, seed=seed))


def dead_switch(seed: int, pin: Pin, start: Vec) -> Outcome:
    made = EmulatedRig(SWITCHED, start, lag_s=LAG_S, seed=seed)
    made.gantry.stuck[pin] = False
    return home_and_tour(made)


def slip(seed: int, how: Callable[..., None], size_mm: float, eighth: int) -> Outcome:
    shift = vec(cmath.rect(size_mm / 1e3, eighth * math.tau / 8))
    with EmulatedRig(BY_CAMERA, (0.25, 0.3), lag_s=LAG_S, seed=seed) as made:
        return try_to_play(made, partial(how, made, shift))


BOARDS = SWITCHED, BY_CAMERA
WRONG_DRIVES = [{"steps_per_m": 16_000 * times} for times in (1 / 16, 1 / 4, 0.8, 2)]
WRONG_DRIVES += [{"kinematics": "cartesian"}]
SLIPS = SLIPS_MM, range(8)
GROUPS = {
    "Correct wiring": (wired, KINEMATICS, WIRINGS[:1], BOARDS, STARTS),
    "The seven wrong wirings": (wired, KINEMATICS, WIRINGS[1:], BOARDS, STARTS),
    "Wrong kinematics, or steps 0.5 to 16 times as long": (
        wrong_drive,
        WRONG_DRIVES,
        WIRINGS[::7],
        STARTS[:4],
    ),
    "A switch that never closes": (dead_switch, (Pin.LIMIT_X, Pin.LIMIT_Y), STARTS),
    "A slip at rest, then a fast move and a stroke to that side": (
        slip,
        [mishaps.slip_at_rest],
        *SLIPS,
    ),
    "The same, with the marker covered": (
        slip,
        [partial(mishaps.slip_at_rest, covered=True)],
        *SLIPS,
    ),
    "A slip 40 ms into a fast move across the table": (slip, [mishaps.slip_in_a_dash], *SLIPS),
}
"""For each row: a function, then the values of each of its arguments."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--cases", type=int, default=24, help="the most that are drawn for a row")
    options = parser.parse_args()
    most, rows = 1 if options.quick else options.cases, []
    for name, (run, *choices) in GROUPS.items():
        cases = list(enumerate(product(*choices)))
        cases = random.Random(0).sample(cases, min(most, len(cases)))
        outcomes = Parallel(-1)(delayed(run)(seed, *case) for seed, case in cases)
        rooms = [outcome.least_room for outcome in outcomes]
        touched, stopped = sum(room <= 0 for room in rooms), sum(bool(o.fault) for o in outcomes)
        rows.append([name, len(outcomes), touched, f"{min(rooms) * 1e3:.1f} mm", stopped])
    table(["", "runs", "touched a rail", "least room", "stopped with a fault"], rows)


if __name__ == "__main__":
    main()
