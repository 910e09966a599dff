"""The simulator against the closed form and against plain pymunk, and how its opponents play.

python -m benchmarks.simulator [--opponents] [--quick] [--seed N]
"""

import argparse
import itertools
import math
import random
import statistics
import time
from itertools import product

import pymunk
from joblib import Parallel, delayed

from benchmarks import markdown
from phantompuck.core.geometry import vec
from phantompuck.sim.hidden import draw
from phantompuck.sim.outline import sections
from phantompuck.sim.players.traits import DIRECT, DOUBLE_BANKS, LEFT_BANK
from tests.sim.trials import (
    DRAG_ONLY,
    LARGE,
    PRESETS,
    Ours,
    against_hobby,
    conceded,
    deflection,
    escapes,
    goals_past,
)

CENTRE = complex(*LARGE.table.surface.centre)
PLAIN_STEP_S = 0.001
DEFENCE_LINES = (0.0, 0.1, 0.25, 0.5, 1.0)


class Plain:
    """The same scene, stepped at 1 kHz."""

    def __init__(self, hidden):
        physics, radius = hidden.physics, LARGE.puck.radius_m
        self._hidden, self._space = hidden, pymunk.Space()
        self._space.collision_slop, self._space.damping = 1e-4, math.exp(-physics.drag_per_s)
        self._puck = pymunk.Body(1.0, pymunk.moment_for_circle(1.0, 0.0, radius))
        self._paddle = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self._space.add(self._puck, self._paddle)
        self._add(pymunk.Circle(self._puck, radius), 1.0, 1.0)
        paddle = pymunk.Circle(self._paddle, LARGE.need_paddle().radius_m)
        self._add(paddle, physics.paddle_restitution, physics.paddle_friction)
        for section in sections(LARGE, hidden):
            for start, end in itertools.pairwise(section.points):
                rail = pymunk.Segment(self._space.static_body, vec(start), vec(end), 0.0)
                self._add(rail, physics.rail_restitution, physics.rail_friction)

    def _add(self, shape, elasticity, friction):
        shape.elasticity, shape.friction = elasticity, friction
        self._space.add(shape)

    def play(self, shot):
        puck, paddle, step = self._puck, self._paddle, self._space.step
        puck.position, puck.velocity = vec(shot.puck), vec(shot.puck_velocity)
        paddle.position, paddle.velocity = vec(shot.paddle), vec(shot.paddle_velocity)
        puck.angular_velocity, fps, steps = 0.0, LARGE.camera.fps, 0
        pushed = self._hidden is not DRAG_ONLY
        for frame in range(1, int(shot.duration * fps) + 1):
            due = round(frame / fps / PLAIN_STEP_S)
            for _ in range(due - steps):
                if pushed:
                    self._push()
                step(PLAIN_STEP_S)
            steps, place, _ = due, puck.position, paddle.position
        return complex(*place)

    def _push(self):
        velocity = complex(*self._puck.velocity)
        friction, push = self._hidden.glide(complex(*self._puck.position), CENTRE)
        self._puck.force = vec(push - friction * velocity / abs(velocity))


def race(hidden, shots):
    """Each one's last places and CPU time for a shot, taking turns so that load falls on both."""
    players = Ours(hidden), Plain(hidden)
    ends, spent = ([], []), [0.0, 0.0]
    for shot in shots:
        for i, player in enumerate(players):
            start = time.process_time()
            ends[i].append(player.play(shot))
            spent[i] += (time.process_time() - start) / len(shots)
    return ends, spent


def report_deflections(count, seed):
    rows = []
    for name, hidden in (("drag only", DRAG_ONLY), ("drawn from a seed", draw(LARGE, seed))):
        for speed in (1, 2, 8):
            rng = random.Random(seed)
            shots = [deflection(rng, speed) for _ in range(count)]
            ends, (ours, plain) = race(hidden, shots)
            errors = ["no closed form", ""]
            if hidden is DRAG_ONLY:
                millimetres = [
                    [s.error(e) * 1e3 for s, e in zip(shots, r, strict=True)] for r in ends
                ]
                errors = [f"{statistics.mean(mm):.3g} ({max(mm):.3g})" for mm in millimetres]
            costs = f"{ours * 1e3:.2f}", f"{plain * 1e3:.2f}", f"{plain / ours:.1f}x"
            rows.append((name, speed, *errors, *costs))
    header = "table", "puck m/s", "aim error mm, mean (worst)", "1 kHz", "ms a shot", "1 kHz"
    markdown.table([*header, "faster"], rows)


def report_opponents(seed, quick):
    """Twelve people in a row, of whom the even ones are the better half."""
    people, seconds = range(seed, seed + (2 if quick else 12)), 10 if quick else 90
    rows, spread = [], Parallel(-1)
    for preset in PRESETS:
        games = spread(delayed(against_hobby)(preset, f"person-{n}", n, seconds) for n in people)
        scores = dict(zip(people, games, strict=True))
        for half, parity in (("better", 0), ("weaker", 1)):
            games = [
                (s.opponent.goals, s.robot.goals) for n, s in scores.items() if n % 2 == parity
            ]
            total = " to ".join(str(sum(side)) for side in zip(*games, strict=True))
            results = [(won > lost) - (won < lost) for won, lost in games]
            rows.append((preset, half, total, *map(results.count, (1, 0, -1))))
    markdown.table(["preset", "half", "goals against `hobby`", "won", "drawn", "lost"], rows)

    shots, routes = 2 if quick else 25, (DIRECT, LEFT_BANK, DOUBLE_BANKS[0])
    rows = []
    for preset, name in product(PRESETS, ("keeper", "human", "unwary")):
        goals = spread(delayed(goals_past)(preset, name, route, shots) for route in routes)
        rows.append((preset, name, *(f"{each / shots:.0%}" for each in goals)))
    markdown.table(["preset", "defender", "direct shots let in", "banks", "double banks"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--opponents", action="store_true", help="Measure these, not the physics.")
    options = parser.parse_args()
    if options.opponents:
        report_opponents(options.seed, options.quick)
        return
    seeds = range(options.seed, options.seed + (1 if options.quick else 4))
    spread = Parallel(-1)

    report_deflections(20 if options.quick else 200, options.seed)

    shots, rows = 50 if options.quick else 250, []
    for preset in PRESETS:
        goals, escaped = zip(
            *spread(delayed(escapes)(preset, s, shots) for s in seeds), strict=True
        )
        rows.append((preset, shots * len(seeds), sum(goals), sum(escaped)))
    markdown.table(["preset", "shots at up to 12 m/s", "goals", "left any other way"], rows)

    shots, rows = 10 if options.quick else 50, []
    for line in DEFENCE_LINES:
        runs = (spread(delayed(conceded)(p, line, s, shots) for s in seeds) for p in PRESETS)
        rows.append((line, *(f"{sum(goals) / shots / len(seeds):.1%}" for goals in runs)))
    header = ["hobby's defence line, in paddle radii", *(f"{p} concedes" for p in PRESETS)]
    markdown.table(header, rows)


if __name__ == "__main__":
    main()
