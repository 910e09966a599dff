"""Aim through mocks of other firmware, beside our own drive at the same limits.

Each rig goes through `init`, `calibrate`, `doctor`, `calibrate --move`, `learn` and `play`.
The mock is behind a pseudo-terminal or a loopback socket.
"""

import argparse
import re
import statistics
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from joblib import Parallel, delayed

from benchmarks.markdown import table
from phantompuck.core.spec import load_spec
from tests.hal.firmwares import Evo, PerAxis, PiHockey
from tests.hal.kit_bench import BACKEND, Bench, Terminal, Udp

SHOTS, PLAY_S = 60, 10
FIRST_SEED = 2000
PER_AXIS = 'line = "M{x_mm:04d}{y_mm:04d}"\nline_origin_m = [0.065, 0.065]'
RIGS = {
    "PiHockey": ("pihockey", PiHockey, Terminal, None),
    "EVO": ("jjrobots-evo", Evo, Udp, None),
    "per-axis ramps": ("pihockey", PerAxis, Terminal, PER_AXIS),
}


@dataclass
class Trial:
    misses: list[float]
    held: int
    revisions: list[str]
    beyond_m: float
    """How far the motors went outside their travel; negative if they stayed inside."""
    complaints: list[str]


def trial(name: str, seed: int, *, own: bool, shots: int, rendered: bool, play_s: float) -> Trial:
    kit, firmware, cable, keys = RIGS[name]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rig.toml")
        Bench(load_spec("sim")).run("init", file, "--firmware", kit)
        spec = load_spec(file)
        with Bench(spec, None if own else firmware, cable, seed=seed, rendered=rendered) as bench:
            text = file.read_text().replace(
                'port = "CHOOSE_ONE"', f'port = "{bench.cable and bench.cable.port}"'
            )
            text = re.sub(
                r"# speed_limit_m_s = \S+", f"speed_limit_m_s = {spec.drive.max_speed_m_s}", text
            )
            file.write_text((text.replace(f'firmware = "{kit}"', keys) if keys else text) + BACKEND)
            rig = "--rig", file, "--state", Path(folder, "state"), "--yes", "--json"
            if rendered:
                bench.calibrate(*rig[:4])
            bench.run("doctor", *rig)
            bench.run("calibrate", *rig, "--move")
            assert bench.run("doctor", *rig)["ready"]
            with bench.feeding(after_s=12):
                learned = bench.run("learn", *rig, "--shots", shots)
            misses = bench.misses[:shots]
            with bench.feeding(after_s=12):
                bench.run("play", *rig, "--seconds", play_s)
            x0, x1, y0, y1 = bench.firmware.extremes if bench.firmware else (1, 0, 1, 0)
            (low_x, high_x), (low_y, high_y) = spec.drive.travel_x_m, spec.drive.travel_y_m
            return Trial(
                misses,
                learned["failures"],
                [each["cause"] for each in learned["revisions"]],
                max(low_x - x0, x1 - high_x, low_y - y0, y1 - high_y),
                bench.firmware.complaints if bench.firmware else [],
            )


def miss_mm(trials: list[Trial]) -> float:
    """The median over all shots but the first third of each trial."""
    return 1e3 * statistics.median(
        miss for each in trials for miss in each.misses[len(each.misses) // 3 :]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--tables", type=int, default=1)
    parser.add_argument("--rendered", action="store_true", help="see the table through vision")
    options = parser.parse_args()
    shots, play_s = (6, 2) if options.quick else (SHOTS, PLAY_S)
    # One of our own drives for each kit's sizes and limits.
    own_drives = {kit: (name, True) for name, (kit, *_) in reversed(RIGS.items())}
    cases = [*((name, False) for name in RIGS), *own_drives.values()]
    seeds = range(FIRST_SEED, FIRST_SEED + options.tables)
    results = Parallel(-1, return_as="generator")(
        delayed(trial)(name, seed, own=own, shots=shots, rendered=options.rendered, play_s=play_s)
        for name, own in cases
        for seed in seeds
    )
    trials = {case: list(islice(results, len(seeds))) for case in cases}
    rows = []
    for name, (kit, *_) in RIGS.items():
        theirs, ours = trials[name, False], trials[own_drives[kit]]
        assert not any(each.complaints for each in theirs), theirs
        rows.append(
            (
                name,
                f"{miss_mm(theirs):.1f}",
                f"{miss_mm(ours):.1f}",
                f"{miss_mm(theirs) / miss_mm(ours):.2f}",
                sum(each.held for each in theirs),
                sum(len(each.revisions) for each in theirs),
                f"{-1e3 * max(each.beyond_m for each in theirs):.1f}",
            )
        )
    header = "mock", "miss (mm)", "our drive (mm)", "ratio", "shots held", "revisions"
    table((*header, "least room in the travel (mm)"), rows)
    print(f"Each miss is the median of shots {shots // 3 + 1}-{shots}. Tables: {len(seeds)}.")


if __name__ == "__main__":
    main()
