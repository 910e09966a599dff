import random
from dataclasses import replace

import pytest

from phantompuck.controller.aiming import Strategy
from phantompuck.controller.estimation import Estimate, PuckState
from phantompuck.controller.player import Situation
from phantompuck.controller.tactics.feints import FEINTS
from phantompuck.controller.tactics.habits import ComeOutSpeed, LastBounce
from phantompuck.controller.tactics.opponent import Attempt, Kind, OpponentModel, Pace
from phantompuck.core.observation import Observation
from phantompuck.core.spec import load_spec
from phantompuck.sim.players import opponent_named
from tests.controller.tactics.rink import Rink

SPEC = load_spec("sim")
BANK, DIRECT = Kind("bank shot", Pace.HARD, False), Kind("direct shot", Pace.HARD, False)
PUCK = PuckState(0.0, 0.3, 0.3, 0.0, 0.0)
NOTHING = Situation(
    0.0,
    Observation(0.0),
    None,
    (0.1, 0.3),
    (0, 0),
    SPEC.drive.limits,
    Strategy.nominal(SPEC),
    0,
    False,
)


def show(model, time, opponent=None, puck=None):
    estimate = puck and Estimate(puck, 0.001, 0.01, 1.0, 0.0, False)
    model.watch(replace(NOTHING, observation=Observation(time, opponent=opponent), puck=estimate))


def shoot_at(model, reaction_s, speed, stance, shots, start=0):
    """At someone who is drifting about at each strike, and then goes for the shot."""
    rng = random.Random(start)
    for shot in range(start, start + shots):
        side, drift = rng.choice((-1, 1)), rng.uniform(-0.1, 0.1)
        for frame in range(-20, 60):
            t = frame / 80
            y = stance[1] + drift * t + side * min(speed * max(t - reaction_s, 0), 0.15)
            show(model, shot + t, (stance[0] + rng.gauss(0, 0.002), y + rng.gauss(0, 0.002)))
            if frame == 0:
                model.shot(Attempt(BANK, shot, 0.15, 0.3, model.cues(PUCK), 0.3 + side * 0.15))


@pytest.mark.parametrize(("reaction_s", "speed"), [(0.1, 1.8), (0.28, 0.7)])
def test_it_measures_reaction_speed_and_stance(reaction_s, speed):
    model = OpponentModel(SPEC)
    shoot_at(model, reaction_s, speed, (0.88, 0.33), shots=10)
    assert model.report.reaction_s == pytest.approx(reaction_s, abs=0.02)
    assert model.report.speed_m_s == pytest.approx(speed, rel=0.2)
    assert model.report.stance == pytest.approx((0.88, 0.33), abs=0.03)
    assert f"{model.report.reaction_s:.2f} s" in model.report.in_words()[0]


def test_it_follows_a_change_of_player():
    model = OpponentModel(SPEC)
    shoot_at(model, 0.1, 1.5, (0.93, 0.3), shots=20)
    shoot_at(model, 0.3, 1.0, (0.93, 0.3), shots=25, start=20)
    assert model.report.reaction_s == pytest.approx(0.3, abs=0.03)


def test_it_claims_nothing_about_an_opponent_that_the_camera_does_not_see():
    model = OpponentModel(SPEC)
    for shot in range(6):
        model.shot(Attempt(BANK, shot, 0.15, 0.3, model.cues(PUCK), 0.4))
        show(model, shot + 0.9)
    assert (model.report.reaction_s, model.report.stance) == (None, None)
    assert model.stances[False].predict(model.cues(PUCK)) == 0


@pytest.mark.parametrize("learns", [True, False])
def test_form_follows_what_scores(learns):
    model = OpponentModel(SPEC, learns)
    for shot in range(10):
        for kind, last_x in ((BANK, 0.99), (DIRECT, 0.8)):
            model.shot(Attempt(kind, shot, 0.15, 0.3, model.cues(PUCK), 0.4))
            show(model, shot, puck=PuckState(shot, last_x, 0.3, 2.0, 0.0))
            show(model, shot)
    assert (model.form(BANK) > 2.5, model.form(DIRECT) < 0.6) == (learns, learns)


@pytest.mark.parametrize("true_m_s", [0.35, 0.6, 1.4])
def test_a_few_soft_shots_find_the_speed_that_they_come_out_for(true_m_s):
    estimate = ComeOutSpeed(prior_m_s=0.8)
    for _ in range(6):
        bounce = LastBounce(0.5, 1.1 * estimate.m_s, 0.9 * estimate.m_s)
        estimate.watched(bounce, came_out=bounce.arriving_m_s < true_m_s)
        if bounce.leaving_m_s < true_m_s < bounce.arriving_m_s:
            estimate.scored(bounce)
    assert estimate.m_s == pytest.approx(true_m_s, rel=0.12)


@pytest.mark.parametrize("tempting", FEINTS[1::2])
def test_it_prefers_the_feint_that_draws_them_out(tempting):
    model, kind = OpponentModel(SPEC), Kind("direct shot", Pace.HARD, True)
    for shot, feint in enumerate(FEINTS * 8):
        model.feinted(feint)
        model.shot(Attempt(kind, shot, 0.15, 0.3, model.cues(PUCK), 0.3, feint=feint))
        for frame in range(50):
            show(model, shot + frame / 80, (0.7 if feint == tempting else 0.925, 0.3))
    assert model.best_feint()[0] == tempting


def test_the_guard_moves_towards_where_they_shoot():
    def guard_after(shots):
        rink = Rink()
        for _ in range(shots):
            rink.sim.serve((0.8, 0.32))
            rink.run(0.3)
            rink.sim.serve((0.8, 0.32), (-5.0, -0.5))
            rink.run(0.3)
        rink.sim.serve((0.8, 0.32))
        rink.run(0.6)
        return rink.scenes[-1].paddle[1]

    assert guard_after(8) < guard_after(0) - 0.001


def test_it_finds_the_soft_shot_that_beats_a_keeper():
    rink = Rink()
    rink.sim.set_opponent(opponent_named("keeper", rink.spec))
    rink.sim.start_game()

    def has_scored_softly(_):
        return any(
            t.kind == "soft bank shot" and t.goals for t in rink.player.opponent_report.shots
        )

    assert rink.run(150, has_scored_softly)
