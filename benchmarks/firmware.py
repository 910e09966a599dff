"""Measures the real firmware binaries from their pin edges in simavr."""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, delayed

from benchmarks import markdown
from phantompuck.app.options import Settings
from phantompuck.app.run.controller import Mode
from phantompuck.app.session import Session
from phantompuck.controller.loop import Step
from phantompuck.core.spec.board import Model
from tests.firmware_bridge.measures import (
    Script,
    abandoned,
    flat_out,
    model_gaps,
    preset,
    random_plans,
    retargeting,
    reversal,
    top_rate,
)

MODELS: dict[str, Model] = {"Uno": "uno", "Mega": "mega", "EVO": "evo", "PiHockey": "pihockey"}
PRESETS = ("sim", "sim-small", "sim-large")


def played_plans(name: str, mode: str, seconds: float, seed: int) -> Script:
    """What the controller asks of the simulator's drive, in a drill or a game."""
    script: Script = []

    def note(step: Step) -> bool:
        script.append((step.situation.now, step.applied or script[-1][1]))
        return step.situation.now > script[0][0] + seconds

    with TemporaryDirectory() as state:
        settings = Settings(rig=name, state=Path(state), seed=seed)
        with Session(settings, Mode(mode)) as session:
            session.run(note)
    began = script[0][0]
    return [(time - began, replace(plan, time=plan.time - began)) for time, plan in script]


def timing(model: Model, retargets: int, trials: int, seed: int) -> dict[str, str]:
    """The figures of `ROWS` that need only the board."""
    luck = random.Random(seed)
    runs = [
        retargeting(model, preset("sim"), retargets, seed),
        retargeting(model, flat_out(), retargets, seed + 1),
    ]
    speeds = [1.0, 4.5, *(luck.uniform(0.5, 4.5) for _ in range(trials - 2))]
    silences = [abandoned(model, speed, luck.random() * 1e-3) for speed in speeds]
    late_s = max(reversal(model, speed, luck.random() * 1e-3) for speed in speeds)
    return {
        "rate": f"{top_rate(model) / 1e3:.1f} kHz",
        "pulse": f"{min(run.narrowest_pulse_s for run in runs) * 1e6:.2f} us",
        "lead": f"{min(run.least_setup_s for run in runs) * 1e6:.1f} us",
        "miscount": f"{sum(run.miscount for run in runs)}",
        "lost": f"{sum(run.lost for run in runs)}",
        "edge": f"{-max(run.outside_m for run in runs) * 1e3:.2f} mm",
        "latency": f"{max(run.worst_latency_s for run in runs) * 1e3:.2f} ms",
        "reversal": f"{late_s * 1e3:+.1f} ms",
        "silence": f"{max(each.braking_after_s for each in silences) * 1e3:.1f} ms",
        "braking": f"{max(each.excess_s for each in silences) * 1e3:+.1f} ms",
    }


def model_error(model: Model, seconds: float, seed: int) -> dict[str, str]:
    """How far the simulator's drive is from the firmware, on the same plans."""
    played, thrown = [], []
    for name in PRESETS:
        for mode in ("drill", "game"):
            played += model_gaps(model, preset(name), played_plans(name, mode, seconds, seed))
        thrown += model_gaps(model, preset(name), random_plans(preset(name), 2 * seconds, seed))
    return {
        key: f"{max(gaps) * 1e3:.2f} mm, {np.mean(np.less(gaps, 0.001)):.2%}"
        for key, gaps in (("played", played), ("random", thrown))
    }


ROWS = {
    "rate": "Step rate on both motors, with plans at 200 Hz",
    "pulse": "Narrowest pulse or gap",
    "lead": "Least time from a change of direction to its pulse",
    "miscount": "Pulses that differ from the reported position",
    "lost": "Plans or bytes lost",
    "edge": "Least distance to the edge of the travel",
    "latency": "From the last byte of a plan to the trace pin, at worst",
    "reversal": "End of a reversal, after the time-optimal one",
    "silence": "From the last plan to the start of braking",
    "braking": "Last step of braking, after v/a",
    "played": "Simulator's drive on the controller's plans: worst error, and ticks within 1 mm",
    "random": "The same, on random plans",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--retargets", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=10, help="of each drill and game")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    retargets, speeds, seconds = (
        (50, 2, 1) if options.quick else (options.retargets, 8, options.seconds)
    )
    uno_error, *columns = Parallel(-1)(
        [
            delayed(model_error)("uno", seconds, options.seed),
            *(delayed(timing)(model, retargets, speeds, options.seed) for model in MODELS.values()),
        ]
    )
    columns[0] |= uno_error
    rows = [(title, *(each.get(key, "") for each in columns)) for key, title in ROWS.items()]
    markdown.table(["", *MODELS], rows)


if __name__ == "__main__":
    main()
