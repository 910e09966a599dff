"""Games, imitation and saves, on the three simulated tables.

    python -m benchmarks.game [--only games|people|practice|imitation|saves] [--seeds N] [--quick]

Every run starts from an empty state and learns as it plays. The figures are the simulator's truth.
"""

import argparse
import cmath
import math
import random
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from joblib import Parallel, delayed, parallel_config

from benchmarks.markdown import table
from phantompuck.app.run.controller import InlineWorker
from phantompuck.app.run.feeder import LONGEST_FEED_S, draw_feed
from phantompuck.app.run.opponents import opponent_named
from phantompuck.controller.learner import Learner
from phantompuck.controller.loop import Controller
from phantompuck.controller.player import Move, Player, Situation
from phantompuck.controller.practice import Practice
from phantompuck.controller.tactics import Difficulty, Tactician
from phantompuck.core.clock import SteppedClock
from phantompuck.core.drive import Drive
from phantompuck.core.geometry import Vec, vec
from phantompuck.core.motion import Plan
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.hal import Rig
from phantompuck.hal.simulated import Simulation, simulated
from phantompuck.sim import Bounce, EndLine, Goal, Hidden, World
from phantompuck.sim.opponent import home_position
from phantompuck.sim.players import Hobby

PRESETS = ("sim", "sim-small", "sim-large")
FIRST_SEED = 7100
"""Also the number of the first person. Development used only lower ones."""
SEEDS = 4
GAME_S = 180.0
"""As `phantompuck play` has it."""
GAMES = (("hard", "keeper"), ("hard", "hobby"))
LEVELS = (("medium", "human"), ("easy", "human"), ("child", "human"))
PRACTICE_SHOTS, MOST_FEEDS = 10, 20
SHOWN = {
    "double bank": ("left", "right"),
    "end rail, then a side rail": ("far", "left"),
    "end rail alone": ("far",),
}
"""The rails of each demonstration, as the robot sees them."""
SHOWN_M_S, SHOWN_S = (2.5, 4.5), 1.5
SETTLE_S = 0.2
"""From the end of a shot's track until the puck has gone in, if it will."""
SHOTS = {"sim": 250, "sim-small": 250, "sim-large": 150}
"""On each table. It takes more to judge by where few go in."""
SPEEDS_M_S = (1.0, 8.0)
REST_S = 0.8
"""The puck lies still for this long before each shot, while the defender gets back."""
LONGEST_SHOT_S = 4.0
ORACLE_SPACING_M = 0.02


class Blind(Tactician):
    """Has no opponent model, and is not told where the opponent is."""

    def learn(self, situation: Situation) -> None:
        """Nothing is watched."""


class Unimitative(Tactician):
    """Plays only its own shots."""

    def act(self, situation: Situation) -> Move:
        return super().act(replace(situation, orders=replace(situation.orders, repertoire={})))


def player_named(name: str, spec: RigSpec) -> Player:
    """A difficulty level, or `hard` with a part taken out."""
    match name:
        case "priors":
            return Tactician(spec, reads_opponent=False)
        case "blind":
            return Blind(spec, reads_opponent=False)
        case "unimitative":
            return Unimitative(spec)
    return Tactician(spec, Difficulty(name))


def seated(player: Player, rig: Rig) -> Controller:
    rig.arm()
    learner = Learner(rig.spec, {})
    return Controller(rig, player, learner.strategy, InlineWorker(learner))


def play(
    controller: Controller, rig: Rig, simulation: Simulation, opponent: str, seed: int
) -> Counter[str]:
    simulation.set_opponent(opponent_named(opponent, rig.spec, seed, simulation.hidden))
    simulation.start_game()
    end, revisions = rig.clock.now() + GAME_S, 0
    while rig.clock.now() < end:
        revisions += sum(len(update.revisions) for update in controller.step().updates)
    robot, other = simulation.score().robot, simulation.score().opponent
    return Counter(
        goals_for=robot.goals,
        goals_against=other.goals,
        own_goals=robot.own_goals,
        revisions=revisions,
        games=1,
        wins=int(robot.goals > other.goals),
        draws=int(robot.goals == other.goals),
        losses=int(robot.goals < other.goals),
    )


def game(preset: str, player: str, opponent: str, seed: int) -> Counter[str]:
    rig, simulation = simulated(load_spec(preset), SteppedClock(), seed)
    return play(seated(player_named(player, rig.spec), rig), rig, simulation, opponent, seed)


def demonstration(
    spec: RigSpec, hidden: Hidden, rails: tuple[str, ...], rng: random.Random
) -> tuple[Vec, Vec]:
    """A place and a velocity in the far half from which the puck goes in off these rails."""
    empty, table = World(spec, Parked(), hidden=hidden), spec.table
    while True:
        place = table.length_m * rng.uniform(0.6, 0.85), table.width_m * rng.uniform(0.1, 0.9)
        velocity = vec(cmath.rect(rng.uniform(*SHOWN_M_S), rng.uniform(0, math.tau)))
        empty.serve(place, velocity)
        empty.events()
        empty.advance_to(empty.time + SHOWN_S)
        events = [e for e in empty.events() if isinstance(e, Bounce | Goal)]
        met = [e.rail if isinstance(e, Bounce) else f"{e.end} goal" for e in events]
        if met == [*rails, "near goal"]:
            return place, velocity


def practise(preset: str, shot: str, seed: int) -> tuple[Counter[str], Controller, Rig, Simulation]:
    """Be shown a shot until it is seen, and then be fed pucks until it has been tried ten times."""
    spec, rng = load_spec(preset), random.Random(seed)
    rig, simulation = simulated(spec, SteppedClock(), seed)
    controller, tally = seated(Practice(spec), rig), Counter(runs=1)

    def run(seconds: float) -> bool:
        """Returns early, with `True`, at the end of a shot."""
        end = rig.clock.now() + seconds
        while rig.clock.now() < end:
            step = controller.step()
            if step.shots:
                return True
        return False

    while not controller.step().situation.orders.repertoire:
        place, velocity = demonstration(spec, simulation.hidden, SHOWN[shot], rng)
        simulation.serve(place)
        run(REST_S)
        simulation.serve(place, velocity)
        run(SHOWN_S)
        simulation.remove_puck()
        run(SHOWN_S)
        tally["demonstrations"] += 1
    while tally["tries"] < PRACTICE_SHOTS and tally["feeds"] < MOST_FEEDS:
        simulation.serve(*draw_feed(spec, rng))
        simulation.events()
        if run(LONGEST_FEED_S):
            run(SETTLE_S)
            tally["tries"] += 1
            tally["in"] += any(isinstance(e, Goal) and e.end == "far" for e in simulation.events())
        simulation.remove_puck()
        run(REST_S)
        tally["feeds"] += 1
    tally["half_in"] = int(2 * tally["in"] >= PRACTICE_SHOTS)
    return tally, controller, rig, simulation


def practice(preset: str, shot: str, seed: int) -> Counter[str]:
    return practise(preset, shot, seed)[0]


def imitation(preset: str, player: str, seed: int) -> Counter[str]:
    """Practise the double bank, and play someone who is open to it."""
    _, controller, rig, simulation = practise(preset, "double bank", seed)
    controller.player = player_named(player, rig.spec)
    return play(controller, rig, simulation, "unwary", seed)


@dataclass(frozen=True, slots=True)
class Attempt:
    place: Vec
    velocity: Vec
    banked: bool
    phase: float
    """When it is fired, as a share of the time between two frames."""


class Parked:
    def position(self, time: float) -> Vec:
        return -1.0, -1.0


def attempts(spec: RigSpec, seed: int, count: int) -> list[Attempt]:
    """Shots from the far half that go in if nothing stops them. Every other one is banked."""
    rng, length, width = random.Random(f"attempts {seed}"), spec.table.length_m, spec.table.width_m
    empty, field = World(spec, Parked(), seed), spec.table.surface.inset(2 * spec.puck.radius_m)
    found: list[Attempt] = []
    while len(found) < count:
        banked, speed = len(found) % 2 == 1, rng.uniform(*SPEEDS_M_S)
        x, y = length * rng.uniform(0.6, 0.85), rng.uniform(field.low[1], field.high[1])
        for _ in range(200):
            image = rng.choice((-1, 1)) * banked + 0.5 + rng.uniform(-0.3, 0.3)
            velocity = cmath.rect(speed, cmath.phase(complex(-x, width * image - y)))
            attempt = Attempt((x, y), (velocity.real, velocity.imag), banked, rng.random())
            empty.serve(attempt.place, attempt.velocity)
            if _goes_in(empty, banks=int(banked)):
                found.append(attempt)
                break
    return found


def _goes_in(world: World, banks: int | None = None) -> bool:
    """Follow the puck that was just served until it is in the goal or back in the far half."""
    deadline, bounces, arrived = world.time + LONGEST_SHOT_S, 0, False
    while world.time < deadline:
        scene = world.scene(world.time + 0.05)
        for event in world.events():
            if isinstance(event, Goal):
                return event.end == "near" and banks in (None, bounces)
            bounces += isinstance(event, Bounce) and not arrived
            arrived |= isinstance(event, EndLine)
        if scene.puck_velocity[0] > 0 and (banks is not None or _is_back(world.spec, scene.puck)):
            break
    return False


def _is_back(spec: RigSpec, puck: Vec | None) -> bool:
    return puck is not None and puck[0] > spec.table.length_m / 2


def conceded(spec: RigSpec, player: str, seed: int, shots: list[Attempt]) -> list[bool]:
    rig, simulation = simulated(spec, SteppedClock(), seed)
    rig.arm()
    hobby = Hobby(spec)

    def hobby_step() -> object:
        return rig.send(hobby.plan(rig.observe(), rig.clock.now()))

    step = hobby_step if player == "hobby" else seated(player_named(player, spec), rig).step
    return [_face(shot, rig, simulation, step) for shot in shots]


def _face(shot: Attempt, rig: Rig, simulation: Simulation, step: Callable[[], object]) -> bool:
    simulation.serve(shot.place)
    fire = rig.clock.now() + REST_S
    while rig.clock.now() < fire:
        step()
    rig.clock.sleep_until(rig.clock.now() + shot.phase / rig.spec.camera.fps)
    simulation.events()
    simulation.serve(shot.place, shot.velocity)
    while rig.clock.now() < fire + LONGEST_SHOT_S:
        step()
        scene = simulation.truth()
        if scene.puck is None or (scene.puck_velocity[0] > 0 and _is_back(rig.spec, scene.puck)):
            break
    return any(isinstance(e, Goal) and e.end == "near" for e in simulation.events())


def oracle_stops(spec: RigSpec, seed: int, shot: Attempt) -> bool:
    """Whether any dash from home stops it, begun once the camera's delay has passed."""
    drive = spec.need_drive()
    home, empty = home_position(drive), World(spec, Parked(), seed)
    empty.serve(shot.place, shot.velocity)
    tick = ORACLE_SPACING_M / abs(complex(*shot.velocity))
    way = []
    while empty.time < LONGEST_SHOT_S and (puck := empty.scene(empty.time + tick).puck):
        way += [puck] * (puck[0] < spec.table.length_m / 4)
    for point in reversed(way):
        paddle = Drive(drive, home)
        world = World(spec, paddle, seed)
        offset = world.hidden.paddle_offset_m
        target = drive.limits.workspace.clip((point[0] - offset[0], point[1] - offset[1]))
        paddle.follow(Plan(target), spec.camera.delay_s + world.hidden.camera.lag_s)
        world.serve(shot.place, shot.velocity)
        if not _goes_in(world):
            return True
    return False


def saves(preset: str, seed: int) -> Counter[str]:
    """A shot is stoppable if the all-knowing defender stops it, or either real one does."""
    spec, count = load_spec(preset), SHOTS[preset]
    shots = attempts(spec, seed, count)
    ours, theirs = (conceded(spec, player, seed, shots) for player in ("hard", "hobby"))
    tally = Counter(shots=count)
    for shot, we_missed, they_missed in zip(shots, ours, theirs, strict=True):
        if not (we_missed and they_missed) or oracle_stops(spec, seed, shot):
            tally.update(stoppable=1, ours=we_missed, hobby=they_missed)
    return tally


def pooled(job: Callable[..., Counter[str]], seeds: Iterable[int], *args: str) -> Counter[str]:
    return sum(Parallel()(delayed(job)(*args, seed) for seed in seeds), Counter())


def score(tally: Counter[str]) -> str:
    return f"{tally['goals_for']} to {tally['goals_against']}"


def games_table(presets: list[str], seeds: range) -> None:
    rows = []
    for preset in presets:
        for player, opponent in GAMES + LEVELS * (preset == "sim"):
            few = seeds if opponent == "keeper" else seeds[: math.ceil(len(seeds) / 2)]
            t = pooled(game, few, preset, player, opponent)
            minutes = t["games"] * GAME_S / 60
            figures = f"{minutes:.0f}", score(t), f"{t['goals_for'] / minutes:.1f}"
            rows.append([f"`{preset}`", player, opponent, *figures, t["own_goals"], t["revisions"]])
    figures = "minutes", "goals", "scored a minute", "own goals", "revisions"
    table(("preset", "robot", "opponent", *figures), rows)


def people_table(presets: list[str], seeds: range) -> None:
    rows = []
    for preset in presets:
        full, *others = (
            pooled(game, seeds, preset, p, "person") for p in ("hard", "priors", "blind")
        )
        results = full["wins"], full["draws"], full["losses"]
        rows.append([f"`{preset}`", full["games"], score(full), *results])
        gains = (full["goals_for"] / max(t["goals_for"], 1) for t in others)
        rows[-1] += [f"{score(t)} ({gain:.2f}x)" for t, gain in zip(others, gains, strict=True)]
    table(("preset", "people", "goals", "won", "drawn", "lost", "priors only", "blind"), rows)


def practice_table(presets: list[str], seeds: range) -> None:
    rows = []
    for preset in presets:
        for shot in SHOWN:
            few = seeds if shot == "double bank" else seeds[: math.ceil(len(seeds) / 4)]
            t = pooled(practice, few, preset, shot)
            rows.append([f"`{preset}`", shot, t["runs"], t["demonstrations"], t["feeds"]])
            rows[-1] += [f"{t['in']} of {t['tries']}", t["half_in"]]
    counts = "runs", "demonstrations", "feeds", "tries that went in", "runs with 5 or more in"
    table(("preset", "shot", *counts), rows)


def imitation_table(presets: list[str], seeds: range) -> None:
    rows = []
    for preset in presets:
        t, without = (pooled(imitation, seeds, preset, p) for p in ("hard", "unimitative"))
        rows.append([f"`{preset}`", t["games"], score(t), score(without)])
    table(("preset", "games", "with imitation", "without"), rows)


def saves_table(presets: list[str], seeds: range) -> None:
    rows = []
    for preset in presets:
        t = pooled(saves, seeds, preset)
        ratio = f"{t['ours'] / t['hobby']:.2f}" if t["hobby"] else "-"
        rows.append([f"`{preset}`", t["shots"], t["stoppable"], t["ours"], t["hobby"], ratio])
    table(("preset", "shots", "stoppable", "we concede", "hobby concedes", "ratio"), rows)


def main() -> None:
    tables = {"games": games_table, "people": people_table, "practice": practice_table}
    tables |= {"imitation": imitation_table, "saves": saves_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=PRESETS)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one a core")
    parser.add_argument("--quick", action="store_true", help="one seed, on the first table")
    options = parser.parse_args()
    if options.quick:
        options.seeds, options.presets = 1, options.presets[:1]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with parallel_config(n_jobs=options.jobs):
        for name in [options.only] if options.only else tables:
            tables[name](options.presets, seeds)


if __name__ == "__main__":
    main()
