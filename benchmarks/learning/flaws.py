"""The whole robot on rigs with flawed mechanisms: ours, and the MuJoCo example's."""

import contextlib
import copy
import csv
import io
import shutil
import tempfile
from pathlib import Path

from phantompuck.app.jobs.practice import practise
from phantompuck.app.options import Settings
from phantompuck.controller.learner import Learner
from phantompuck.core.spec import load_spec
from tests.controller.aiming.table import TheoryAlone
from tests.controller.diagnosis.drilling import Drilling

EXAMPLE = Path(__file__).parents[2] / "examples" / "mujoco"
HEALTHY = "none"
BEFORE, SETTLING, JUDGED = 30, 25, 30
"""Shots before the flaw, then after it but not judged, then judged."""
SIMULATED = {
    HEALTHY: None,
    "backlash": 0.006,
    "wrong-scale": 0.03,
    "creep": 0.0002,
    "stretchy-belts": 0.004,
    "loose-paddle": 0.004,
}
MUJOCO = (
    HEALTHY,
    "backlash",
    "wrong-scale",
    "creep",
    "loose-mallet",
    "out-of-square",
    "uneven-belt",
    "slow-servo",
)

Misses = dict[str, list[float]]
"""The sizes of true misses in metres, for each row of a table."""


def worn(seed: int) -> Misses:
    """Shots 21 to 60 on `sim-worn`, on the same feeds, and on the same table before it was worn."""
    spec, new = load_spec("sim-worn"), load_spec("sim")
    runs = {
        "physics fit alone": (spec, TheoryAlone(spec)),
        "with phantoms": (spec, Learner(spec, {})),
        "with phantoms, and no wear": (new, Learner(new, {})),
    }
    return {
        name: Drilling(rig, seed, learner, [], 0).play(60).misses[20:]
        for name, (rig, learner) in runs.items()
    }


def simulated(seed: int) -> Misses:
    spec, misses = load_spec("sim"), {}
    Drilling(spec, seed, learner := Learner(spec, {}), [], 0).play(BEFORE)
    for flaw, size in SIMULATED.items():
        drilling = Drilling(spec, seed, copy.deepcopy(learner), [], 1)
        if size:
            drilling.simulation.inject(flaw, size)
        misses[flaw] = drilling.play(SETTLING + JUDGED).misses[-JUDGED:]
    return misses


def mujoco(seed: int) -> Misses:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        _learn_on_mujoco(folder / "before", BEFORE, seed, HEALTHY)
        misses = {}
        for flaw in MUJOCO:
            shutil.copytree(folder / "before", folder / flaw)
            misses[flaw] = _learn_on_mujoco(folder / flaw, SETTLING + JUDGED, -1 - seed, flaw)
        return {flaw: each[-JUDGED:] for flaw, each in misses.items()}


def _learn_on_mujoco(folder: Path, shots: int, seed: int, flaw: str) -> list[float]:
    rig, log = folder / "rig.toml", folder / "misses.csv"
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    options = f"seed = {seed}\nlog = '{log}'\n" + f"flaw = '{flaw}'\n" * (flaw != HEALTHY)
    rig.write_text(rig.read_text().replace("seed = 0\n", options))
    with contextlib.redirect_stderr(io.StringIO()):
        practise(Settings(str(rig), folder / "state", consent=True), shots)
    rows = csv.DictReader(log.read_text().splitlines())
    return [abs(float(row["miss_m"] or "inf")) for row in rows]
