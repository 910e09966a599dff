"""The robot's learner on the drill, beside its peers and its own parts.

Every learner plays through the product's control loop, on the same tables, feeds and sensor noise.
The peers get the product's tracker and its reading of each miss, and correct the nominal theory.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, islice

import numpy as np

from benchmarks.learning.counting import MARGIN, shots_needed
from benchmarks.learning.peers import Peer, Policy
from phantompuck.controller.aiming import Strategy, Strike
from phantompuck.controller.aiming.reading import read_shot
from phantompuck.controller.estimation import Rail
from phantompuck.controller.learner import Learner
from phantompuck.controller.shot import Shot
from phantompuck.controller.updates import Update
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.sim import Hidden
from phantompuck.sim.hidden import draw
from tests.controller.aiming.table import Oracle, Truth, play, robust_rms

PRESETS = ("sim", "sim-small", "sim-large")
LEAST_START = 5.0
DIMENSIONS = 7
UNIT_RAD = 0.3
"""A peer's decision of 1: about the largest correction that leaves a clean stroke."""
_FAST_M_S = 4.0
_UNSEEN = 36
_FLOOR_SHOTS = 12
_CACHE_STEP = 0.02
_BADLY_WRONG = {
    "drag_per_s": 0.8,
    "friction_m_s2": 0.2,
    "tilt_y_m_s2": 0.15,
    "rail_restitution": 0.45,
    "rail_friction": 0.3,
    "paddle_restitution": 0.3,
    "paddle_friction": 0.2,
}


@dataclass(frozen=True)
class Standard:
    """For one preset: the RMS miss of a robot that knows the true physics, and unseen problems."""

    floor: float
    unseen: list[Strike]


def oracle_shots(preset: str, seed: int) -> tuple[list[float | None], list[Strike]]:
    spec = load_spec(preset)
    hidden = draw(spec, seed)
    played = list(islice(play(spec, hidden, Oracle(spec, hidden), seed, run=1), _FLOOR_SHOTS + 1))
    return played[-1].true_errors[:_FLOOR_SHOTS], [p.shot.strike for p in played if p.shot.strike]


def standard(games: Sequence[tuple[list[float | None], list[Strike]]]) -> Standard:
    strikes = [strike for _, strikes in games for strike in strikes[:_FLOOR_SHOTS]]
    return Standard(robust_rms([e for errors, _ in games for e in errors]), strikes[:_UNSEEN])


@dataclass(frozen=True)
class Trial:
    preset: str
    seed: int
    standard: Standard
    wild: bool = False
    badly_wrong: bool = False

    @functools.cached_property
    def hidden(self) -> Hidden:
        return draw(load_spec(self.preset), self.seed)

    @functools.cached_property
    def spec(self) -> RigSpec:
        spec = load_spec(self.preset)
        physics = spec.physics.model_copy(update=_BADLY_WRONG if self.badly_wrong else {})
        return spec.model_copy(update={"physics": physics})

    @functools.cached_property
    def start(self) -> float:
        """The RMS miss of the nominal physics, over the floor."""
        misses = Truth(self.spec, self.hidden).squared_misses
        bias = np.mean(list(misses(Strategy.nominal(self.spec), self.standard.unseen)))
        return math.sqrt(1 + bias / self.standard.floor**2)

    def _is_good(self, truth: Truth, strategy: Strategy) -> bool:
        unseen = self.standard.unseen
        allowed = (MARGIN**2 - 1) * self.standard.floor**2 * len(unseen)
        return all(s <= allowed for s in accumulate(truth.squared_misses(strategy, unseen)))

    def count(self, make: "Maker", cap: int) -> int:
        learner = make(self)
        played = play(self.spec, self.hidden, learner, self.seed, wild=self.wild)
        strategies = (
            getattr(each.update.strategy, "judged", each.update.strategy) for each in played
        )
        try:
            is_good = functools.partial(self._is_good, Truth(self.spec, self.hidden))
            return shots_needed(strategies, is_good, cap)
        finally:
            played.close()


Maker = Callable[[Trial], object]


def hard_trials(preset: str, standard: Standard, first: int) -> Iterator[Trial]:
    """The tables on which the nominal physics misses by at least five times the floor."""
    for seed in count(first):
        trial = Trial(preset, seed, standard)
        if trial.start >= LEAST_START:
            yield trial


def ours(trial: Trial) -> Learner:
    return Learner(trial.spec, {})


def context(theory, aim, puck) -> np.ndarray:
    """A shot's circumstances for a peer, each spread as widely as it is expected to matter."""
    rails, field = aim.lane.sides, theory.field
    side = (0.3 if rails[0] is Rail.LEFT else -0.3) if rails else 0.0
    quarter_width = (field.high[1] - field.low[1]) / 4
    x, y = (puck.x - field.high[0] / 4) / quarter_width, (puck.y - field.centre[1]) / quarter_width
    speeds = puck.vx / _FAST_M_S, puck.vy / _FAST_M_S, aim.speed / _FAST_M_S
    return np.array([side, 2 * theory.guess(aim, puck), x, y, *speeds])


@dataclass(frozen=True, slots=True)
class _PeerStrategy(Strategy):
    departures: "_Departures | None" = None
    judged: Strategy | None = None
    """The same with no exploration."""

    def correction_rad(self, aim, puck, angle=None) -> tuple[float, float]:
        return UNIT_RAD * self.departures.predict(context(self.theory, aim, puck)), 0.0


class _Departures:
    """A peer's policy as a correction to the theory. The cache only saves the benchmark's time."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._at, self._departure = policy, [math.inf] * DIMENSIONS, 0.0

    def predict(self, at: Sequence[float]) -> float:
        if math.dist(at, self._at) > _CACHE_STEP:
            self._at, self._departure = at, float(self._policy(np.array([at]))[0].clip(-1.5, 1.5))
        return self._departure


class Corrected:
    """A peer that is told each miss as a turn of the contact angle, by the nominal theory."""

    def __init__(self, trial: Trial, peer: Peer) -> None:
        self._theory, self._peer = Strategy.nominal(trial.spec).theory, peer
        self._noise_m = trial.spec.camera.noise_m
        self.strategy = self._strategy()

    def learn(self, shot: Shot) -> Update:
        theory, strike = self._theory, shot.strike
        outcome = strike and read_shot(theory, self._noise_m, strike, shot.track).outcome
        if outcome and (solved := theory.solve(strike.aim, strike.puck, strike.angle)):
            angle, slope = solved
            self._peer.observe(
                context(theory, strike.aim, strike.puck),
                (strike.angle - angle) / UNIT_RAD,
                theory.error(strike.aim, outcome.y, outcome.rails) / slope / UNIT_RAD,
            )
        return Update(self._strategy(), None)

    def _strategy(self) -> Strategy:
        judged = _PeerStrategy(self._theory, departures=_Departures(self._peer.policy()))
        playing = _Departures(self._peer.playing())
        return _PeerStrategy(self._theory, departures=playing, judged=judged)
