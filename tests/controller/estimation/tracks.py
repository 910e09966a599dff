"""Tracks with a known truth: flown over a model, or recorded on the simulated table."""

import math
import random
from dataclasses import replace

import numpy as np

from phantompuck.controller.estimation import PuckFilter, PuckState, TableModel, fly
from phantompuck.core.clock import SteppedClock
from phantompuck.core.spec import load_spec
from phantompuck.core.spec.physics import Physics
from phantompuck.hal.simulated import simulated
from phantompuck.sim import Hidden

SPEC = load_spec("sim-large")
MODEL = TableModel.nominal(SPEC)
FRAME_S = 1 / 80


def table(**physics):
    return TableModel.nominal(SPEC.model_copy(update={"physics": Physics(**physics)}))


def flown(model, start, frames, strikes=None, frame_s=FRAME_S):
    """The true state in each frame. `strikes` maps a time to the velocity that a mallet gives."""
    strikes, states = sorted((strikes or {}).items()), [start]
    for frame in range(1, frames):
        state, time = states[-1], start.time + frame * frame_s
        while strikes and strikes[0][0] <= time:
            moment, (vx, vy) = strikes.pop(0)
            state = replace(fly(model, state, moment), vx=vx, vy=vy)
        states.append(fly(model, state, time))
    return states


def seen(states, noise_m, seed=0, jitter_s=0.0):
    """Stamps and readings."""
    rng = np.random.default_rng(seed)
    times = np.array([state.time for state in states]) + rng.normal(0, jitter_s, len(states))
    places = np.array([(state.x, state.y) for state in states])
    return times, places + rng.normal(0, noise_m, places.shape)


def frames(times, places):
    """As a filter takes them."""
    for time, (x, y) in zip(times.tolist(), places.tolist(), strict=True):
        yield time, None if math.isnan(x) else (x, y)


def bank_shot(rng: random.Random, time=0.0):
    angle, speed = rng.choice((-1, 1)) * rng.uniform(0.6, 1.3), rng.uniform(1.2, 3.0)
    velocity = speed * math.cos(angle), speed * math.sin(angle)
    return PuckState(time, rng.uniform(0.5, 0.9), rng.uniform(0.4, 0.6), *velocity, rng.gauss(0, 5))


def rally(frame_s=FRAME_S):
    rng, states = random.Random(1), []
    for _ in range(12):
        states += flown(MODEL, bank_shot(rng, len(states) * frame_s), 60, frame_s=frame_s)
    return states


def follow(times, places, noise_m=0.002, model=MODEL):
    puck = PuckFilter(model, noise_m)
    return [puck.update(*frame) for frame in frames(times, places)]


def simulated_shot(spec, start, seconds):
    """On the pymunk table: the observations, the events, and the last time and scene."""
    clock = SteppedClock()
    rig, table = simulated(spec, clock, 0, hidden=Hidden(spec.physics))
    table.serve((start.x, start.y), (start.vx, start.vy), start.spin)
    observations = []
    while clock.now() < seconds:
        observations.append(rig.observe())
    return observations, table.events(), (clock.now(), table.truth())


def distance(a, b):
    return math.hypot(a.x - b.x, a.y - b.y)


def speed_error(a, b):
    return math.hypot(a.vx - b.vx, a.vy - b.vy)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
