import math
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phantompuck.controller.estimation import PuckFilter, PuckState, fly
from tests.controller.estimation.tracks import (
    FRAME_S,
    MODEL,
    distance,
    flown,
    follow,
    frames,
    rally,
    rms,
    seen,
    speed_error,
    table,
)

GLIDE = PuckState(0, 1.7, 0.4, -1.5, 0.2)


def test_there_is_no_estimate_until_the_puck_has_been_seen_twice():
    estimates = follow(*seen(flown(MODEL, GLIDE, 2), 0.002))
    assert estimates[0] is None
    assert estimates[1].age_s == pytest.approx(FRAME_S)


def test_a_quarter_second_of_approach_is_as_good_as_least_squares():
    truth = flown(MODEL, GLIDE, 21)
    later = fly(MODEL, truth[-1], truth[-1].time + 0.04)
    errors, scores = [], []
    for seed in range(200):
        estimate = follow(*seen(truth, 0.002, seed, jitter_s=0.0005))[-1]
        errors.append(distance(fly(MODEL, estimate.state, later.time), later) / math.sqrt(2))
        scores.append(speed_error(estimate.state, truth[-1]) / estimate.velocity_sd / math.sqrt(2))
    line_fit = 0.002 * math.sqrt(1 / 21 + 0.165**2 / (770 * FRAME_S**2))
    assert rms(errors) < 1.2 * line_fit
    assert 0.5 < rms(scores) < 1.2


@pytest.mark.parametrize("velocity", [(3.0, 1.0), (0.0, 0.0), (-1.5, 1.7), (8.0, -2.0)])
def test_it_locks_on_within_two_frames_of_a_strike(velocity):
    truth = flown(MODEL, GLIDE, 44, {40.2 * FRAME_S: velocity})
    for seed in range(20):
        estimate = follow(*seen(truth, 0.001, seed), noise_m=0.001)[42]
        assert speed_error(estimate.state, truth[42]) < 0.45
        assert estimate.age_s < 3 * FRAME_S
        assert not estimate.rejected


def test_it_follows_a_touch_too_gentle_for_the_gate():
    truth = flown(MODEL, GLIDE, 60, {0.5: (-1.38, 0.35)})
    errors = [speed_error(follow(*seen(truth, 0.002, n))[-1].state, truth[-1]) for n in range(20)]
    assert rms(errors) < 0.04


@pytest.mark.parametrize("inset_m", [-0.012, 0.0, 0.012])
def test_it_holds_on_through_a_rail_that_is_not_as_modelled(inset_m):
    real = table(rail_restitution=0.65, left={"inset_m": inset_m})
    for seed in range(20):
        truth = flown(real, PuckState(0, 0.5, 0.4 + seed * 0.002, 0.8, 2.0), 40)
        bounce = next(i for i, state in enumerate(truth) if state.vy < 0)
        estimates = follow(*seen(truth, 0.001, seed), noise_m=0.001)
        assert speed_error(estimates[bounce + 1].state, truth[bounce + 1]) < 0.7
        assert speed_error(estimates[bounce + 3].state, truth[bounce + 3]) < 0.2
        assert estimates[-1].age_s > 0.4


@pytest.mark.parametrize("wild_frames", [1, 2, 3])
def test_wild_readings_are_rejected(wild_frames):
    truth = flown(MODEL, GLIDE, 50)
    times, places = seen(truth, 0.002)
    places[30 : 30 + wild_frames] += (0.04, -0.06)
    estimates = follow(times, places)
    assert [i for i, e in enumerate(estimates[1:], 1) if e.rejected] == [30, 31, 32][:wild_frames]
    assert max(distance(estimates[i].state, truth[i]) for i in range(25, 50)) < 0.004


def test_it_returns_to_the_puck_after_two_wild_readings_that_look_like_a_strike():
    truth = flown(MODEL, GLIDE, 34)
    times, places = seen(truth, 0.002)
    places[30:32] += [(0.03, 0.0), (0.06, 0.0)]
    estimate = follow(times, places)[32]
    assert speed_error(estimate.state, truth[32]) < 0.05
    assert estimate.age_s > 0.3


@pytest.mark.parametrize("repeats", [False, True], ids=["unseen", "last place repeated"])
def test_it_coasts_through_a_dropout_with_a_bounce_in_it(repeats):
    truth = flown(MODEL, PuckState(0, 0.5, 0.4, 1.0, 1.5), 60)
    times, places = seen(truth, 0.001)
    places[25:45] = places[24] if repeats else np.nan
    estimates = follow(times, places, 0.001)
    assert distance(estimates[44].state, truth[44]) < 0.01
    assert estimates[44].unseen_s == pytest.approx(20 * FRAME_S)
    assert estimates[44].position_sd > 5 * estimates[24].position_sd
    assert max(speed_error(estimates[i].state, truth[i]) for i in range(45, 60)) < 0.1


@pytest.mark.parametrize("gap", [0, 10, 100])
def test_a_puck_that_is_put_back_is_found_in_two_frames_with_no_spin(gap):
    first = flown(MODEL, GLIDE, 30 + gap)
    second = flown(MODEL, PuckState(len(first) * FRAME_S, 1.5, 0.8, -0.6, -0.9), 2)
    times, places = seen(first + second, 0.002)
    places[30 : 30 + gap] = np.nan
    estimates = follow(times, places)
    assert distance(estimates[-1].state, second[-1]) < 0.008
    assert estimates[-1].state.spin == 0
    assert (estimates[-3] is None) == (gap == 100)


def test_a_puck_served_after_a_pause_inherits_nothing_from_the_last():
    truth = flown(MODEL, PuckState(0, 0.5, 0.3, 1.0, 2.0), 70)
    served = flown(MODEL, replace(truth[-1], time=70 * FRAME_S, vx=-1.0, vy=0.0, spin=0.0), 3)
    times, places = seen(truth + served, 0.002)
    places[35:70] = np.nan
    estimate = follow(times, places)[-1]
    assert estimate.state.spin == 0
    assert estimate.age_s == pytest.approx(2 * FRAME_S)


def test_a_bounce_reveals_spin_that_the_first_glide_hid():
    model = replace(table(rail_friction=0.4), struck_spin=0.4)
    truth = flown(model, PuckState(0, 0.6, 0.5, 0.3, -2.0, 25.0), 50)
    estimate = follow(*seen(truth, 0.0005), 0.0005, model)[-1]
    unspun = fly(model, PuckState(0, 0.6, 0.5, 0.3, -2.0), truth[-1].time)
    assert abs(estimate.state.spin - truth[-1].spin) < 0.35 * abs(unspun.spin - truth[-1].spin)


def test_the_spin_is_kept_when_the_puck_reappears_beside_its_old_course():
    truth = flown(MODEL, PuckState(0, 0.3, 0.8, 1.0, 1.5), 50)
    times, places = seen(truth, 0.0005)
    places[30:42] = np.nan
    places[42:] += (0.04, 0.0)
    estimates = follow(times, places, 0.0005)
    assert distance(estimates[-1].state, truth[-1]) > 0.03
    assert estimates[-1].state.spin == pytest.approx(truth[-1].spin, rel=0.3)


@pytest.mark.parametrize("true_noise_m", [0.0002, 0.001, 0.005])
def test_it_learns_the_noise(true_noise_m):
    puck = PuckFilter(MODEL, 0.001)
    for frame in frames(*seen(rally(), true_noise_m)):
        puck.update(*frame)
    assert puck.camera.noise_m == pytest.approx(true_noise_m, rel=0.3)


def late_error(truth, times, places):
    estimates = follow(times, places, 0.0003)
    pairs = [(e, t) for e, t in zip(estimates, truth, strict=True) if e][300:]
    return np.median([speed_error(estimate.state, state) for estimate, state in pairs])


@pytest.mark.parametrize("fps", [50, 120])
def test_jittery_stamps_cost_little(fps):
    truth = rally(1 / fps)
    clean = late_error(truth, *seen(truth, 0.0003))
    assert late_error(truth, *seen(truth, 0.0003, jitter_s=0.001)) < 1.5 * clean


def test_frames_that_really_are_irregular_are_taken_at_their_stamps():
    truth, rng = rally(), random.Random(0)
    irregular = [fly(MODEL, state, state.time + rng.uniform(0, 0.004)) for state in truth]
    clean = late_error(truth, *seen(truth, 0.0003))
    assert late_error(irregular, *seen(irregular, 0.0003)) < 1.5 * clean


def test_preparing_between_frames_changes_nothing_that_matters():
    readings = list(frames(*seen(rally(), 0.001, jitter_s=0.0005)))
    plain, prepared, errors = PuckFilter(MODEL, 0.001), PuckFilter(MODEL, 0.001), []
    for frame in readings:
        prepared.prepare()
        one, other = plain.update(*frame), prepared.update(*frame)
        if one or other:
            errors.append(distance(one.state, other.state))
    assert np.quantile(errors, 0.95) < 0.0002


def test_a_repeated_stamp_changes_nothing_and_a_clock_set_back_starts_afresh():
    puck = PuckFilter(MODEL, 0.001)
    readings = list(frames(*seen(flown(MODEL, GLIDE, 70), 0.001)))
    first = [puck.update(*frame) for frame in readings][-1]
    assert puck.update(readings[-1][0], (1.0, 1.0)) == first
    assert distance([puck.update(*frame) for frame in readings][-1].state, first.state) < 0.001


places = st.none() | st.tuples(st.floats(-0.1, 2.1), st.floats(-0.1, 1.1)) | st.just((math.nan, 1))


@given(st.lists(st.tuples(st.floats(-0.05, 0.2), places), min_size=20, max_size=60))
def test_any_readings_give_a_finite_estimate_or_none(steps):
    puck, time = PuckFilter(MODEL, 0.001), 0.0
    for interval, place in steps:
        time += interval
        if estimate := puck.update(time, place):
            state = estimate.state
            assert math.isfinite(state.x + state.y + state.vx + state.vy + state.spin)
            assert 0 < estimate.position_sd < math.inf
