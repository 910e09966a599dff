"""A tactician on a simulated table, with the truth at hand."""

import math
from dataclasses import replace

from phantompuck.controller.aiming import Strategy
from phantompuck.controller.loop import Controller
from phantompuck.controller.tactics import Difficulty, Scorekeeper, Tactician
from phantompuck.core.clock import SteppedClock
from phantompuck.core.spec import load_spec
from phantompuck.hal.simulated import simulated
from phantompuck.sim import Goal, Hidden, Touch


class NoLearner:
    def submit(self, shot):
        pass

    def collect(self):
        return []


class Rink:
    """The table is just as its rig file says, so there is nothing to learn."""

    def __init__(self, preset="sim", difficulty=Difficulty.HARD, orders=None, seed=0, player=None):
        self.spec, self.clock = load_spec(preset), SteppedClock()
        self.rig, self.sim = simulated(self.spec, self.clock, seed, 0, Hidden(self.spec.physics))
        self.rig.arm()
        self.player = player(self.spec) if player else Tactician(self.spec, difficulty)
        self.keeper = Scorekeeper(self.spec)
        self.rig.consent = False
        self.moves, self.events, self.scenes = [], [], []
        self.hidden = lambda puck: False
        self._observe, self.rig.observe = self.rig.observe, self._observe_unless_hidden
        strategy = Strategy.nominal(self.spec)
        self._controller = Controller(self.rig, self.player, strategy, NoLearner(), orders)

    def run(self, seconds, until=lambda scene: False):
        """Returns whether `until` came true."""
        end = self.clock.now() + seconds
        while self.clock.now() < end:
            self._step()
            if until(self.scenes[-1]):
                return True
        return False

    def is_away(self, scene):
        return scene.puck is not None and scene.puck[0] > self.spec.table.length_m / 2

    @property
    def touches(self):
        return [e for e in self.events if isinstance(e, Touch) and e.by == "robot"]

    @property
    def goals(self):
        return [event.end for event in self.events if isinstance(event, Goal)]

    @property
    def top_paddle_speed(self):
        return max(math.hypot(*scene.paddle_velocity) for scene in self.scenes)

    def _observe_unless_hidden(self):
        seen = self._observe()
        return replace(seen, puck=None) if seen.puck and self.hidden(seen.puck) else seen

    def _step(self):
        step = self._controller.step()
        self.moves.append(step.move)
        self.keeper.watch(step.situation)
        self.events += self.sim.events()
        self.scenes.append(self.sim.truth())
