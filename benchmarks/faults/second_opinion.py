"""Flaws of the mechanism on the MuJoCo example, which shares no physics with our simulator."""

import cmath
import math
import random
import statistics
from pathlib import Path

from benchmarks.faults import trials
from examples.mujoco import mujoco_table
from phantompuck.controller.drill import Drill
from phantompuck.controller.learner import Learner
from phantompuck.controller.loop import Controller
from phantompuck.core.spec import load_spec
from phantompuck.hal import Rig
from tests.controller.diagnosis.drilling import Unthreaded

FLAWS = {
    "none": "nothing",
    "6 mm of play in each belt": "backlash",
    "steps per metre 3% off": "wrong-scale",
    "the same, on the cross axis alone": "cross-scale",
    "the cross axis 3% out of square": "out-of-square",
    "the cross axis 8 ms late": "slow-motor",
    "a creep of 0.2 mm a shot": "creep",
    "a paddle loose by 4 mm, with its marker": "loose-paddle",
    "the same, with the marker on the carriage": "loose-paddle",
}
BEFORE, AFTER, JUDGED = 20, 40, 15


class FlawedMotors(mujoco_table.Motors):
    """`count` is what the motors report, and `position` where they really pull the paddle."""

    def __init__(self, table) -> None:
        super().__init__(table)
        self.flaw, self.shots, self.count, self.rattle = "nothing", 0, self.position, 0j
        self._slack, self._seat, self._rng = 0j, 0j, random.Random(table.options.seed)

    def tick(self, time: float) -> None:
        last = self.position = self.count
        was_moving = abs(self.velocity) > 0.3
        super().tick(time)
        self.count = self.position
        if self.flaw == "backlash":
            x, y = mujoco_table.pair(self._slack - (self.count - last))
            self._slack = complex(min(max(x, -0.003), 0.003), min(max(y, -0.003), 0.003))
            self.position += self._slack
        elif self.flaw == "wrong-scale":
            self.position += 0.03 * (self.count - self._sides[0])
        elif self.flaw == "cross-scale":
            self.position += 0.03j * (self.count - self._sides[0]).imag
        elif self.flaw == "out-of-square":
            self.position += 0.03 * (self.count - self._sides[0]).imag
        elif self.flaw == "slow-motor":
            self.position -= 0.008j * self.velocity.imag
        elif self.flaw == "creep":
            self.position += cmath.rect(0.0002 * self.shots, 1.0)
        elif self.flaw == "loose-paddle":
            if abs(self.velocity) > 0.3 and not was_moving:  # each start jolts it to a new seat
                self._seat = cmath.rect(0.004 * self._rng.random() ** 0.5, self._rng.random() * 7)
            self.rattle += 0.1 * (self._seat - self.rattle)
            self.position += self.rattle


class FlawedTable(mujoco_table.Table):
    def __init__(self, spec, options, hides_rattle: bool) -> None:
        self._hides_rattle, self.flawed = hides_rattle, None
        super().__init__(spec, options)
        self.motors = self.flawed = FlawedMotors(self)

    def _state(self):
        puck, paddle, count = super()._state()
        if not self.flawed:
            return puck, paddle, count
        return puck, paddle - self.flawed.rattle * self._hides_rattle, self.flawed.count


def flawed(flaw: str, seed: int, shots: int = BEFORE + AFTER) -> dict:
    """The revisions after a flaw, and the median miss as seen over the last shots."""
    spec = load_spec(str(Path(mujoco_table.__file__).with_name("rig.toml")))
    table = FlawedTable(spec, mujoco_table.Options(seed), hides_rattle="carriage" in flaw)
    rig, worker = Rig(spec, table.clock, table, table.motors), Unthreaded(Learner(spec, {}))
    controller = Controller(rig, Drill(spec), worker.learner.strategy, worker)
    rig.home()
    rig.arm()
    misses = []
    while len(misses) < shots:
        misses += [abs(each.update.miss or math.inf) for each in controller.step().learned]
        if len(misses) >= BEFORE:
            table.motors.flaw, table.motors.shots = FLAWS[flaw], len(misses) - BEFORE
    named = [f"{each.cause} ({each.shot - BEFORE})" for each in worker.record.revisions]
    found = {"named": ", ".join(named) or "nothing", "miss": statistics.median(misses[-JUDGED:])}
    return found | trials.quiet(worker.record, len(misses))
