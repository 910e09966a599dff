import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phantompuck.controller.estimation import OnlineEstimator, PuckFilter, TableFit, fly
from phantompuck.controller.estimation.frame_count import FrameCounter
from tests.controller.estimation.tracks import (
    MODEL,
    SPEC,
    distance,
    follow,
    frames,
    rally,
    seen,
    speed_error,
)

NOISE_M = 0.0003


def logged(poll_hz, jitter_s=0.0, tick_s=1e-6, fps=120):
    """A camera's newest place, polled at another rate and stamped by a clock with this tick."""
    exposed = rally(1 / fps)
    _, places = seen(exposed, NOISE_M)
    polls = np.arange(0.005, exposed[-1].time - 0.005, 1 / poll_hz)
    polls = np.sort(polls + np.random.default_rng(0).uniform(-jitter_s, jitter_s, len(polls)))
    newest = (polls * fps).astype(int)
    return [exposed[i] for i in newest], np.round(polls / tick_s) * tick_s, places[newest]


def late_error(truth, estimates):
    """The median error of speed in the second half, away from hits."""
    rows = range(len(truth) // 2, len(truth))
    free = [i for i in rows if speed_error(truth[i - 6], truth[i]) < 0.2]
    return np.median([speed_error(estimates[i].state, truth[i]) for i in free])


@pytest.mark.parametrize(
    "logger",
    [
        {"poll_hz": 33},
        {"poll_hz": 50},
        {"poll_hz": 59, "jitter_s": 0.003},
        {"poll_hz": 60, "tick_s": 0.01},
        {"poll_hz": 100},
        {"poll_hz": 110, "jitter_s": 0.001},
        {"poll_hz": 140},
        {"poll_hz": 200},
        {"poll_hz": 50, "fps": 75},
        {"poll_hz": 50, "fps": 90},
        {"poll_hz": 70, "fps": 60, "jitter_s": 0.002},
    ],
    ids=str,
)
def test_a_polled_log_is_followed_nearly_as_well_as_one_with_the_times_of_exposure(logger):
    truth, stamps, places = logged(**logger)
    exact = follow(np.array([state.time for state in truth]), places, NOISE_M)
    assert late_error(truth, follow(stamps, places, NOISE_M)) < 2.5 * late_error(truth, exact)


def test_the_estimates_of_a_polled_log_stay_on_the_loggers_clock():
    _, stamps, places = logged(50)
    estimates = follow(stamps + 1000, places, NOISE_M)[150:]
    lags = [stamp + 1000 - e.state.time for stamp, e in zip(stamps[150:], estimates, strict=True)]
    assert abs(np.mean(lags)) < 0.001
    assert np.abs(lags).max() < 1 / 120


def test_the_table_is_fitted_from_a_polled_log():
    truth, stamps, places = logged(100)
    estimator = OnlineEstimator(TableFit(SPEC), NOISE_M)
    for frame in frames(stamps, places):
        estimator.update(*frame)
    starts = truth[10::50]
    fitted = estimator.fit.model
    errors = [distance(fly(fitted, s, s.time + 0.3), fly(MODEL, s, s.time + 0.3)) for s in starts]
    assert estimator.polled_fps == pytest.approx(120, rel=0.003)
    assert estimator.fit.bounces >= 7
    assert np.median(errors) < 0.003


@pytest.mark.parametrize("kind", ["jittery stamps", "dropped frames", "irregular frames"])
def test_a_camera_that_is_not_polled_is_not_taken_for_one(kind):
    truth, rng = rally(), random.Random(0)
    if kind == "dropped frames":
        truth = [state for state in truth if rng.random() > 0.2]
    if kind == "irregular frames":
        truth = [fly(MODEL, state, state.time + rng.uniform(0, 0.008)) for state in truth]
    puck = PuckFilter(MODEL, NOISE_M)
    for frame in frames(*seen(truth, NOISE_M, jitter_s=0.001 * (kind == "jittery stamps"))):
        puck.update(*frame)
        assert puck.camera.polled_fps is None


millimetres = st.integers(0, 60).map(lambda mm: mm / 1000)


@given(st.lists(st.tuples(st.floats(2e-5, 0.05), millimetres, millimetres), max_size=40))
def test_the_times_of_any_rows_never_fall_and_stay_near_their_stamps(rows):
    counter, stamp, last = FrameCounter(1 / 120, NOISE_M), 0.0, 0.0
    for interval, *place in rows:
        stamp += interval
        time = counter.tick(stamp, tuple(place))
        assert time >= last
        assert abs(time + counter.offset_s - stamp) < 1.5 * counter.period_s
        last = time


def test_a_logger_that_is_sometimes_a_frame_behind_costs_little_accuracy():
    truth, draw = rally(1 / 120), random.Random(0)
    times, places = seen(truth, NOISE_M)
    kept, lag = [], 0
    for frame in range(1, len(truth)):
        lag = int(draw.random() < (0.7 if lag else 0.15))
        if not kept or frame - lag > kept[-1][1]:  # the logger drops a position that it has had
            kept.append((frame, frame - lag))
    rows, exposed = np.array(kept).T
    stale, exact = (follow(times[stamps], places[exposed], NOISE_M) for stamps in (rows, exposed))
    errors = [
        [
            speed_error(estimates[i].state, truth[exposed[i]])
            for i in range(len(kept) // 2, len(kept))
        ]
        for estimates in (stale, exact)
    ]
    assert np.median(errors[0]) < 2 * np.median(errors[1])
