"""The true miss of `learn`, beside `learn --frozen` on the same feeds."""

import argparse
import contextlib
import io
import math
import statistics
import tempfile
from pathlib import Path

from joblib import Parallel, delayed

from benchmarks.markdown import table
from phantompuck.app.jobs.practice import practise
from phantompuck.app.options import Settings

SHOTS, SKIPPED = 40, 10
FIRST_SEED = 8000


def median_miss_mm(rig: str, seed: int, frozen: bool) -> float:
    with tempfile.TemporaryDirectory() as state, contextlib.redirect_stderr(io.StringIO()):
        errors = practise(Settings(rig, Path(state), seed, frozen), SHOTS).true_errors_m
    return 1e3 * statistics.median(math.inf if e is None else abs(e) for e in errors[SKIPPED:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    seeds = 2 if parser.parse_args().quick else 12

    rows = []
    counts = {
        "sim": seeds,
        "sim-small": seeds,
        "sim-large": seeds,
        "emulated": math.ceil(seeds / 6),
    }
    for rig, count in counts.items():
        learned, frozen = (
            Parallel(-1)(delayed(median_miss_mm)(rig, FIRST_SEED + n, flag) for n in range(count))
            for flag in (False, True)
        )
        ratio = min(before / after for before, after in zip(frozen, learned, strict=True))
        misses = f"{statistics.median(learned):.1f}", f"{max(learned):.1f}"
        rows.append(
            (f"`{rig}`", count, *misses, f"{statistics.median(frozen):.0f}", f"{ratio:.1f}x")
        )
    table(("rig", "seeds", "miss (mm)", "worst seed", "frozen (mm)", "least ratio"), rows)


if __name__ == "__main__":
    main()
