"""The drill on a simulated table: played for real, and judged without noise."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from phantompuck.app.run.feeder import Feeder
from phantompuck.controller.aiming import Strategy, Strike
from phantompuck.controller.aiming.contact import Placement
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.drill import Drill
from phantompuck.controller.estimation import Rail, fly
from phantompuck.controller.learner import Learner
from phantompuck.controller.loop import Controller
from phantompuck.controller.shot import Shot
from phantompuck.controller.updates import Update
from phantompuck.controller.worker import LearnerWorker
from phantompuck.core.clock import SteppedClock
from phantompuck.core.geometry import Vec
from phantompuck.core.motion import FOLLOW_THROUGH_S, Plan
from phantompuck.core.spec import RigSpec
from phantompuck.hal.simulated import simulated
from phantompuck.sim import Bounce, EndLine, Hidden, World

_LEAD_S = 0.03  # a noise-free shot starts this long before contact
_LOOK_S = 0.3
_LONGEST_S = 3.0
_AIR_SD_M_S2 = 0.02  # the uneven air, which is all that the true parameters leave out
_PARKED = (-10.0, -10.0)


@dataclass(frozen=True)
class Played:
    shot: Shot
    update: Update
    true_errors: list[float | None]
    """Of the shots that have been judged so far."""


class _NoJournal:
    def record(self, shot: Shot, update: Update) -> int:
        return shot.number

    def remember(self, *_: object) -> None:
        """Nothing is kept."""


def play(
    spec: RigSpec, hidden: Hidden, learner, seed: int, *, wild: bool = False, run: int = 0
) -> Iterator[Played]:
    """The product's own control loop, with `learner` in the learner's place."""
    clock = SteppedClock()
    rig, simulation = simulated(spec, clock, seed, run, hidden)
    if wild:
        simulation.inject("noise")
    with rig, LearnerWorker(learner, _NoJournal(), clock) as worker:
        controller = Controller(rig, Drill(spec), learner.strategy, worker)
        feeder = Feeder(simulation, controller, spec, random.Random(f"feeds {seed} {run}"))
        rig.arm()
        while True:
            step = controller.step()
            feeder(step)
            for learned in step.learned:
                yield Played(learned.shot, learned.update, feeder.true_errors)


def steadied(theory: Theory, air_sd_m_s2: float) -> Theory:
    """The same theory with more trust in its glide, so that its tracker smooths more."""
    table = theory.table
    return replace(theory, table=replace(table, air=replace(table.air, sd_m_s2=air_sd_m_s2)))


class Truth:
    """The simulator's own physics, with a perfect view of the puck and a perfect drive."""

    def __init__(self, spec: RigSpec, hidden: Hidden) -> None:
        self._plan = Plan(_PARKED)
        self._world = World(spec, self, hidden=replace(hidden, bounce_scatter=0.0))
        self._lag_s, self._lost_m = hidden.camera.lag_s, spec.table.width_m
        known = steadied(
            Theory.nominal(spec.model_copy(update={"physics": hidden.physics})), _AIR_SD_M_S2
        )
        self.theory = replace(
            known,
            contact=replace(known.contact, fade_s_m=hidden.paddle_restitution_fade_s_m),
            placement=Placement(hidden.paddle_offset_m, self._lag_s),
        )

    def position(self, time: float) -> Vec:
        (x, y), (vx, vy), since = self._plan.position, self._plan.velocity, time - self._plan.time
        return (x + vx * since, y + vy * since) if since < FOLLOW_THROUGH_S else _PARKED

    def misses(self, believed: Theory, strike: Strike) -> tuple[float, float]:
        """The miss at the goal line, and the same on the unfolded table. Lost: a table's width."""
        world = self._world
        start = world.time
        meeting = replace(strike.puck, time=start + _LEAD_S + self._lag_s)
        self._plan = believed.plan(replace(strike, puck=meeting))
        early = fly(self.theory.table, meeting, meeting.time - _LEAD_S)
        if (early.x, early.y) not in world.spec.table.surface:
            return self._lost_m, self._lost_m
        world.serve((early.x, early.y), (early.vx, early.vy), early.spin)
        world.events()
        rails = []
        while world.time < start + _LONGEST_S:
            world.advance_to(world.time + _LOOK_S)
            for event in world.events():
                if isinstance(event, Bounce) and event.rail in ("left", "right"):
                    rails.append(Rail(event.rail))
                elif isinstance(event, EndLine):
                    if event.end == "near":
                        return self._lost_m, self._lost_m
                    unfolded = self.theory.error(strike.aim, event.y, tuple(rails))
                    return event.y - strike.aim.target_y, unfolded
        return self._lost_m, self._lost_m

    def squared_misses(self, strategy: Strategy, problems: list[Strike]) -> Iterator[float]:
        for problem in problems:
            strike = strategy.decide(problem.aim, replace(problem.puck, spin=0.0))
            yield (self.misses(strategy.theory, strike)[0] if strike else self._lost_m) ** 2


class TheoryAlone(Learner):
    """The product's learner, playing from its fitted physics with no phantoms.

    Its physics is refitted at every shot, which the product does only at first.
    """

    def __init__(self, spec: RigSpec) -> None:
        super().__init__(spec, {})

    def learn(self, request) -> Update:
        update = super().learn(request)
        provisional = update.orders.provisional and Strategy(update.orders.provisional.theory)
        orders = replace(update.orders, provisional=provisional)
        theory = replace(self.model.aim, recent_fit=None).theory
        return replace(update, strategy=Strategy(theory), orders=orders)


class Oracle:
    """A learner and its strategy in one, which knows the true physics and learns nothing."""

    def __init__(self, spec: RigSpec, hidden: Hidden) -> None:
        self._truth = Truth(spec, hidden)
        self.theory, self.strategy = self._truth.theory, self

    def decide(self, aim, puck, near=None) -> Strike | None:
        solved = self.theory.solve(
            aim, puck, self.theory.guess(aim, puck) if near is None else near
        )
        if solved is None:
            return None
        strike = Strike(aim, puck, solved[0], 0.0)
        # This step takes in what the controller's model has no term for.
        turn = self._truth.misses(self.theory, strike)[1] / solved[1]
        return replace(strike, angle=strike.angle - turn) if abs(turn) < 0.1 else strike

    def learn(self, shot: Shot) -> Update:
        return Update(self, None)


def robust_rms(errors: list[float | None]) -> float:
    """Leaves out lost pucks and misses beyond four standard deviations, which lowers a floor."""
    sizes = np.abs([error for error in errors if error is not None])
    return math.sqrt(np.mean(sizes[sizes < 4 * 1.4826 * np.median(sizes)] ** 2))
