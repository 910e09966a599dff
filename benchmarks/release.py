"""Times the simulated runs beside release 0.1.0, in turns, with the same libraries."""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from benchmarks.markdown import table

RELEASE = "5ab9cf9"
ROOT = Path(__file__).parents[1]
FIRST_SEED = 9100
TASKS = ("Hit", "Defend", "Prepare", "Game")

# Each prints the simulated seconds. The second also prints the time of its loop alone.
COMMAND = """
import contextlib, io
from phantompuck.app.cli import main
from phantompuck.core.clock import SteppedClock
clocks, make = [], SteppedClock.__init__
SteppedClock.__init__ = lambda clock: (make(clock), clocks.append(clock))[0]
try:
    with contextlib.redirect_stdout(io.StringIO()):
        main()
except SystemExit as end:
    assert not end.code
print([clocks[0].now()])
"""
ENVIRONMENT = """
import sys, time, gymnasium, numpy, phantompuck.app.gym
task, steps, seed = sys.argv[1], *map(int, sys.argv[2:])
env = gymnasium.make(f"phantompuck/{task}-v0")
env.reset(seed=seed)
actions = numpy.random.default_rng(seed).uniform(-1, 1, (steps, 2)).astype("float32")
start = time.perf_counter()
for action in actions:
    if any(env.step(action)[2:4]):
        env.reset()
print([steps / env.metadata["render_fps"], time.perf_counter() - start])
"""


def run(source: Path, script: str, *arguments: object) -> tuple[float, float]:
    """The simulated seconds, and the wall time."""
    start = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-c", script, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(source)},
        stderr=subprocess.DEVNULL,
    )
    simulated, *own = json.loads(output)
    return simulated, own[0] if own else time.perf_counter() - start


def costs(source: Path, seed: int, size: int) -> dict[str, float]:
    def command(*arguments: object) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as state:
            return run(source, COMMAND, *arguments, "--seed", seed, "--state", state)

    found = {}
    for name, option in (("learn", "--shots"), ("play", "--seconds")):
        (first, short), (last, long) = command(name, option, 1), command(name, option, size)
        found[f"`{name} {option} 1` (s)"] = short
        found[f"`{name} {option} {size}` (s)"] = long
        found[f"`{name}`, each further simulated second (ms)"] = (
            1e3 * (long - short) / (last - first)
        )
    for task in TASKS:
        simulated, seconds = run(source, ENVIRONMENT, task, 40 * size, seed)
        found[f"`{task}-v0`, each simulated second (ms)"] = 1e3 * seconds / simulated
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    size, seeds = (30, 1) if parser.parse_args().quick else (120, 3)
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        sources = Path(folder) / "src", ROOT / "src"
        subprocess.run([sys.executable, "-m", "compileall", "-q", *sources], check=True)
        pairs = [
            [costs(source, FIRST_SEED + seed, size) for source in sources] for seed in range(seeds)
        ]
    rows = []
    for name in pairs[0][0]:
        then, now = (statistics.median(pair[side][name] for pair in pairs) for side in (0, 1))
        ratios = [pair[1][name] / pair[0][name] for pair in pairs]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        rows.append((name, f"{then:.3g}", f"{now:.3g}", f"{statistics.median(ratios):.2f}", spread))
    table(("wall time", "0.1.0", "now", "ratio", f"over {seeds} seeds"), rows)


if __name__ == "__main__":
    main()
