"""Plays the drill with any learner, with no threads and no store."""

import copy
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from phantompuck.app.run.feeder import Feeder
from phantompuck.controller.drill import Drill
from phantompuck.controller.learner import Learner
from phantompuck.controller.loop import Controller
from phantompuck.controller.shot import BetweenShots
from phantompuck.controller.updates import Revision, Update
from phantompuck.controller.worker import Learned
from phantompuck.core.clock import SteppedClock
from phantompuck.core.spec import RigSpec
from phantompuck.hal.simulated import simulated
from phantompuck.sim import Bounce

CAUSES = ("lost-steps", "camera-moved", "camera-lag", "weak-air", "tilt", "dead-rail", "new-puck")
MECHANISM = ("backlash", "wrong-scale", "loose-paddle")
WARM_UP = 60


class Unthreaded:
    """Stands in for the controller's worker, and keeps a record of what the learner says."""

    def __init__(self, learner) -> None:
        self.learner, self.record, self._ready = learner, Record(), []

    def submit(self, shot) -> None:
        record = self.record
        record.update = update = self.learner.learn(shot)
        record.revisions += update.revisions
        record.touched_by += [record.touched] * len(update.revisions)
        record.held += update.failure is not None
        is_shot = not isinstance(shot, BetweenShots)
        self._ready.append(Learned(shot, update, shot.number) if is_shot else update)

    def collect(self) -> list:
        ready, self._ready = self._ready, []
        return ready


class Drilling(Unthreaded):
    """One run on one table. `run` picks the feeds and the sensor's noise."""

    def __init__(
        self, spec: RigSpec, seed: int, learner, faults: Sequence[str], run: int, deviations=None
    ) -> None:
        """Each fault is of so many standard `deviations`, or else of 3 to 6."""
        super().__init__(learner)
        self.rig, self.simulation = simulated(spec, SteppedClock(), seed, run)
        self._worst = spec.table.width_m / 2
        self._was_touched, self._looks = False, 0
        self._controller = Controller(self.rig, Drill(spec), learner.strategy, self, learner.orders)
        self._feeder = Feeder(self, self._controller, spec, random.Random(f"{seed} {run}"))
        self.serve, self.remove_puck = self.simulation.serve, self.simulation.remove_puck
        self.rig.arm()
        for fault in faults:
            drawn = random.Random(f"{fault} {seed}").uniform(3, 6)
            self.simulation.inject(fault, deviations=deviations or drawn)

    def play(self, shots: int, done: Callable[["Record"], bool] = lambda _: False) -> "Record":
        record, errors = self.record, self._feeder.true_errors
        end = len(record.misses) + shots
        while len(record.misses) < end and not done(record):
            self._feeder(self._controller.step())
            while errors:
                error = errors.pop(0)
                record.lost += error is None
                record.misses.append(self._worst if error is None else min(abs(error), self._worst))
            if self._looks and record.misses:
                # A look is a probe, so it counts as a shot, as bad as the one that led to it.
                record.misses += record.misses[-1:] * self._looks
                self._looks = 0
        return record

    def submit(self, shot) -> None:
        self._looks += isinstance(shot, BetweenShots)
        self.record.touched += self._was_touched or not self.simulation.hidden.dead_rails
        self._was_touched = False
        super().submit(shot)

    # As the feeder's simulation.

    def events(self) -> list:
        events = self.simulation.events()
        for event in events:
            for dead in self.simulation.hidden.dead_rails if isinstance(event, Bounce) else ():
                start, end = dead.span_x_m
                is_fast = abs(event.incoming[1]) > dead.above_m_s
                if event.rail == dead.rail and start <= event.puck[0] <= end and is_fast:
                    self._was_touched = True
        return events


@dataclass
class Record:
    misses: list[float] = field(default_factory=list)
    """True misses. One that never arrived counts as half the table's width, and none as more."""
    revisions: list[Revision] = field(default_factory=list)
    touched: int = 0
    touched_by: list[int] = field(default_factory=list)
    """For each revision, how many shots the fault had touched."""
    held: int = 0
    lost: int = 0
    """Feeds that were not played, or whose shot never arrived."""
    update: Update | None = None


def warmed_up(spec: RigSpec, seed: int, learner) -> Callable[..., Drilling]:
    """Teach `learner` the table amid noise. Each call of the result goes on from a copy of it."""
    Drilling(spec, seed, learner, ["noise"], run=0).play(WARM_UP)
    return resumer(spec, seed, learner)


def resumer(spec: RigSpec, seed: int, learner) -> Callable[..., Drilling]:
    """Each call of the result starts a run with these faults, from `learner` as it is now."""
    # Our learner only replaces immutable values, so a shallow copy of it is a whole one.
    copied = copy.copy if isinstance(learner, Learner) else copy.deepcopy
    kept = copied(learner)

    def resume(*faults: str, run: int = 1, deviations=None) -> Drilling:
        return Drilling(spec, seed, copied(kept), ["noise", *faults], run, deviations)

    return resume
