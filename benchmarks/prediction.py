"""How well and how fast the puck is predicted, on real tracks and on simulated games.

python -m benchmarks.prediction [--quick] [--seed N] [--data DIR] [--scorer FILE]
"""

import argparse
import math
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from benchmarks.markdown import table
from phantompuck.app.replay.reading import Row
from phantompuck.app.replay.running import Replay
from phantompuck.controller.estimation import (
    PuckFilter,
    PuckState,
    TableFit,
    TableModel,
    fly,
    reach,
    survey,
)
from phantompuck.core.clock import SteppedClock
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.hal.simulated import simulated
from phantompuck.sim import Bounce
from phantompuck.sim.players import Hobby, opponent_named

PRESETS = ("sim-small", "sim", "sim-large")
HORIZON_S = 0.25
CLEAN_FRAMES = 6
SLOWEST_M_S = 0.5
PEERS = {"mirror": (0.0, 1.0, 1.0), "published": (0.23, 0.79, 0.84)}
"""Drag per second, and the shares of speed that a rail leaves across and along it. The second
set is that of the Robot Air Hockey Challenge's filter."""
PEER_STEPS = 125
LOGGERS = ((30, 0.0), (45, 0.001), (50, 0.0002), (60, 0.0002), (100, 0.0), (144, 0.001))
"""Polls a second, and the standard deviation of each poll's time."""
FEWEST_SCORED = 20
KINDS = "open ice", "over a bounce"
REPLAY = [sys.executable, "-m", "phantompuck", "replay"]


class Score(NamedTuple):
    """Median errors in mm, over so many rows."""

    rows: int
    peers: list[float]
    ours: float

    @property
    def ratio(self) -> float:
        return self.ours / min(self.peers)


def peer(
    spec: RigSpec, times: np.ndarray, places: np.ndarray, until: np.ndarray, physics: tuple
) -> np.ndarray:
    """Fits a line to each row of readings, and flies it on to `until` with fixed constants."""
    drag, across, along = physics
    low, high = centre_limits(spec)
    middle = times.mean(axis=1)
    t = times - middle[:, None]
    velocity = (t[..., None] * places).sum(axis=1) / (t * t).sum(axis=1)[:, None]
    place = places.mean(axis=1) + velocity * t[:, -1:]
    dt = (until - times[:, -1])[:, None] / PEER_STEPS
    for _ in range(PEER_STEPS):
        velocity *= 1 - drag * dt
        place += velocity * dt
        for axis in 0, 1:
            rail = np.where(velocity[:, axis] < 0, low[axis], high[axis])
            hit = (place[:, axis] - rail) * velocity[:, axis] > 0
            place[hit, axis] -= (1 + across) * (place[:, axis] - rail)[hit]
            velocity[hit] *= (-across, along) if axis == 0 else (along, -across)
    return place


def centre_limits(spec: RigSpec) -> tuple[np.ndarray, np.ndarray]:
    low = np.full(2, spec.puck.radius_m)
    return low, np.array([spec.table.length_m, spec.table.width_m]) - low


def errors_mm(
    spec: RigSpec, times: np.ndarray, places: np.ndarray, flights: list[tuple]
) -> np.ndarray:
    """A column for each flight: whether it met a rail, each peer's error, and ours.

    A flight is its row, the time to predict, the true place then, `met a rail`, and our guess.
    """
    if not flights:
        return np.empty((len(PEERS) + 2, 0))
    rows, until, truth, bounced, ours = map(np.array, zip(*flights, strict=True))
    seen = rows[:, None] + np.arange(1 - CLEAN_FRAMES, 1)
    guesses = [peer(spec, times[seen], places[seen], until, each) for each in PEERS.values()]
    return np.array([bounced, *(1e3 * np.hypot(*(guess - truth).T) for guess in (*guesses, ours))])


def scores(errors: np.ndarray) -> list[Score | None]:
    """On open ice and over a bounce, if there are enough rows."""
    found: list[Score | None] = []
    for kind in errors[1:, errors[0] == 0], errors[1:, errors[0] == 1]:
        *peers, ours = np.median(kind, axis=1) if kind.size else (math.nan,)
        found.append(Score(kind.shape[1], peers, ours) if kind.shape[1] >= FEWEST_SCORED else None)
    return found


def real_track(
    track: Path, scorer: Path, logger: tuple[float, float] | None, seed: int
) -> tuple[list[Score | None], int]:
    """The scores of a track, and the number of revisions that it drew.

    With a `logger`, the track is polled first, and is scored against the original and the copy.
    """
    tools = runpy.run_path(str(scorer))
    spec = load_spec(track.with_name(track.stem.split("-")[0] + ".toml"))
    logged = tools["columns"](track, "t", "x", "y")
    times, places, limits = logged[:, 0], logged[:, 1:], centre_limits(spec)
    truths = [tools["free_flights"](times, places, *limits)]
    if logger:
        times, places, by_original = polled(times, places, truths[0], *logger, seed)
        truths = [by_original, tools["free_flights"](times, places, *limits)]

    replay, ours = Replay(spec, HORIZON_S), []
    for time_s, (x, y) in zip(times.tolist(), places.tolist(), strict=True):
        ahead = replay.step(Row(time_s, (x, y) if x or y else None)).ahead
        ours.append((ahead.x, ahead.y) if ahead else (math.inf, 0))
    replay.finish()
    found = []
    for truth in truths:
        flights = [(i, times[i] + HORIZON_S, place, met, ours[i]) for i, place, met in truth]
        found += scores(errors_mm(spec, times, places, flights))
    return found, len(replay.examiner.revisions)


def polled(
    times: np.ndarray, places: np.ndarray, flights: list, rate: float, jitter_s: float, seed: int
) -> tuple[np.ndarray, np.ndarray, list]:
    """As logged by asking for the newest position at this rate, with the original's flights."""
    rng = np.random.default_rng(seed)
    polls = np.arange(times[1] + rng.uniform(0.01, 0.02), times[-1], 1 / rate)
    polls = np.sort(polls + rng.normal(0, jitter_s, len(polls)))
    frames = times.searchsorted(polls, "right") - 1
    fresh = polls - times[frames] < 0.1  # the logger rests between recordings
    polls, frames = polls[fresh], frames[fresh]

    clean = {i: bounced for i, _, bounced in flights}
    # A constant delay is the same to every predictor, so it is left out.
    later = polls + HORIZON_S - np.median(polls - times[frames])
    truths = np.column_stack([np.interp(later, times, axis) for axis in places.T])
    by_original = [
        (i, truths[i], clean[frame])
        for i, frame in enumerate(frames.tolist())
        if i > CLEAN_FRAMES and frame in clean and min(frames[i - 5] + 5, frame) in clean
    ]
    return polls, places[frames], by_original


def real_tracks(data: Path, scorer: Path, loggers: tuple, seed: int) -> None:
    tracks = sorted((data / "tracks").glob("*.csv"))
    if not tracks or not scorer.exists():
        print(f"Real tracks were not scored: that needs {data / 'tracks'} and {scorer}.\n")
        return
    runs = Parallel(n_jobs=-1)(
        delayed(real_track)(track, scorer, logger, seed)
        for logger in (None, *loggers)
        for track in tracks
    )
    originals, *copies = (runs[i : i + len(tracks)] for i in range(0, len(runs), len(tracks)))
    print_scores("real track", {t.stem: run[0] for t, run in zip(tracks, originals, strict=True)})

    rows, cells = [], []
    for (rate, jitter_s), runs in zip(loggers, copies, strict=True):
        columns = [list(filter(None, c)) for c in zip(*(run[0] for run in runs), strict=True)]
        rows.append([rate, f"{1e3 * jitter_s:g}", *map(ratio_range, columns)])
        cells += [score.ratio for column in columns for score in column]
    header = ["polls a second", "jitter, ms"]
    for truth in "original", "copy":
        header += f"against the {truth}: {KINDS[0]}", KINDS[1]
    table(header, rows)
    print(
        f"Polled copies: {sum(ratio > 1 for ratio in cells)} of {len(cells)} ratios are above 1. "
        f"Revisions: {sum(run[1] for run in originals)} on the {len(tracks)} real tracks, and "
        f"{sum(run[1] for runs in copies for run in runs)} on their "
        f"{len(tracks) * len(loggers)} copies.\n"
    )


def ratio_range(column: list[Score]) -> str:
    """The least and the greatest ratio, with the number of rows behind the greatest."""
    if not column:
        return ""
    least, *_, most = sorted([*column, column[0]], key=lambda score: score.ratio)
    return f"{least.ratio:.2f} to {most.ratio:.2f} ({most.rows:,})"


def print_scores(title: str, by_name: dict[str, list[Score | None]]) -> None:
    header = [title]
    for kind in KINDS:
        header += f"{kind}: rows", *PEERS, "ours", "ratio"
    rows = [[name] for name in by_name]
    for row, kinds in zip(rows, by_name.values(), strict=True):
        for score in kinds:
            errors = [f"{error:.1f}" for error in (*score.peers, score.ours)] if score else []
            row += [f"{score.rows:,}", *errors, f"{score.ratio:.2f}"] if score else [""] * 5
    table(header, rows)


def game(spec: RigSpec, seed: int, seconds: float) -> tuple[list[Row], list, list]:
    """A game's readings, the true puck as each was exposed, and what happened."""
    clock = SteppedClock()
    rig, simulation = simulated(spec, clock, seed)
    rig.home()
    player = Hobby(spec)
    simulation.set_opponent(opponent_named("human", spec, seed))
    rig.arm()
    simulation.start_game()
    rows, truths, events = [], [], []
    while clock.now() < seconds:
        observation = rig.observe()
        rig.send(player.plan(observation, clock.now()))
        rows.append(Row(observation.time, observation.puck))
        truths.append((clock.now() + simulation.hidden.camera.lag_s, simulation.truth().puck))
        events += [(e.time + simulation.hidden.camera.lag_s, e) for e in simulation.events()]
    return rows, truths, events


def game_errors(preset: str, seed: int, seconds: float) -> np.ndarray:
    """The `errors_mm` of the frames that no mallet follows."""
    spec = load_spec(preset)
    rows, truths, events = game(spec, seed, seconds)
    replay, flights = Replay(spec, 0.0), []
    moments = np.array([moment for moment, _ in events])
    true_times = np.array([moment for moment, _ in truths])
    for i, reading in enumerate(rows):
        now = replay.step(reading).now
        j = int(true_times.searchsorted(reading.time + HORIZON_S))
        past = rows[max(i + 1 - CLEAN_FRAMES, 0) : i + 1]
        if i % 3 or i < CLEAN_FRAMES or j == len(rows) or not all(r.puck for r in past):
            continue
        until, truth = truths[j]
        first, middle, last = moments.searchsorted([past[0].time, reading.time, until])
        coming = [event for _, event in events[middle:last]]
        speed = math.dist(past[0].puck, reading.puck) / (reading.time - past[0].time)
        if first < middle or speed < SLOWEST_M_S or truth is None:
            continue
        if all(isinstance(event, Bounce) for event in coming):
            ours = now and fly(replay.estimator.fit.model, now, until)
            guess = (ours.x, ours.y) if ours else (math.inf, 0)
            flights.append((i, until, truth, bool(coming), guess))
    places = np.array([row.puck or (math.nan, math.nan) for row in rows])
    return errors_mm(spec, np.array([row.time for row in rows]), places, flights)


def simulated_games(first_seed: int, seeds: int, seconds: float) -> None:
    by_preset = {}
    for preset in PRESETS:
        runs = Parallel(n_jobs=-1)(
            delayed(game_errors)(preset, first_seed + i, seconds) for i in range(seeds)
        )
        by_preset[preset] = scores(np.hstack(runs))
    print_scores("simulated games", by_preset)


def children_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def speed(seed: int, seconds: float) -> None:
    spec = load_spec("sim")
    model, start = TableModel.nominal(spec), PuckState(0.0, 0.2, 0.3, 1.5, 0.9)
    rows = game(spec, seed, seconds)[0]
    times = np.arange(100) / spec.camera.fps
    shot = np.array([(s.x, s.y) for s in (fly(model, start, t) for t in times.tolist())])
    shot += np.random.default_rng(seed).normal(0, spec.camera.noise_m, shot.shape)
    found, fit = survey(model, spec.camera.noise_m, times, shot), TableFit(spec)

    def follow() -> None:
        puck = PuckFilter(model, spec.camera.noise_m)
        for reading in rows:
            puck.update(*reading)

    calls = [
        ("`fly`, 40 ms", lambda: fly(model, start, 0.04), 1000, 1),
        ("`reach`, off one rail", lambda: reach(model, start, 0.968), 1000, 1),
        ("`PuckFilter.update`, in a game", follow, 1, len(rows)),
        ("`survey`, 100 frames", lambda: survey(model, spec.camera.noise_m, times, shot), 20, 1),
        ("`TableFit.add` and `model`, that survey", lambda: (fit.add(found), fit.model), 20, 1),
    ]
    timings = []
    for name, call, number, parts in calls:
        took = timeit.repeat(call, timer=time.process_time, number=number, repeat=5)
        timings.append((name, f"{1e6 * statistics.median(took) / number / parts:.1f}"))
    table(("call", "microseconds"), timings)

    timings = []
    for repeats in (1, 10):
        lines = [
            f"{t + k * seconds:.5f},{puck[0]:.5f},{puck[1]:.5f}\n"
            for k in range(repeats)
            for t, puck in rows
            if puck
        ]
        with tempfile.TemporaryDirectory() as folder:
            track = Path(folder) / "track.csv"
            track.write_text("t,x,y\n" + "".join(lines))
            began = children_cpu_s()
            subprocess.run([*REPLAY, track], capture_output=True, check=True)
            took_s = children_cpu_s() - began
        timings.append((f"{len(lines):,}", f"{took_s:.1f}", f"{repeats * seconds / took_s:.0f}"))
    table(("`replay`, rows", "CPU seconds, with start-up", "times real time"), timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=2100)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--scorer", type=Path, help="by default, tools/ beside the data folder")
    options = parser.parse_args()
    print(f"Median error {HORIZON_S * 1e3:.0f} ms ahead, in mm. The ratio is to the better peer.\n")
    scorer = options.scorer or options.data.parent / "tools/score_prediction.py"
    real_tracks(options.data, scorer, LOGGERS[:1] if options.quick else LOGGERS, options.seed)
    simulated_games(options.seed, *((1, 30.0) if options.quick else (4, 45.0)))
    speed(options.seed, 30.0)


if __name__ == "__main__":
    main()
