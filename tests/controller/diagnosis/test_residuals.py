"""What a sound rig does that must not count as a failure."""

from dataclasses import replace

import numpy as np
import pytest

from phantompuck.controller.aiming.reading import read_shot
from phantompuck.controller.cap.history import OFF_SDS
from phantompuck.controller.diagnosis import mechanism, residuals
from phantompuck.controller.diagnosis.mechanism import Sample
from phantompuck.controller.estimation import PuckState, TableFit, survey
from phantompuck.controller.learner import Learner
from phantompuck.core.spec import load_spec
from tests.controller.diagnosis.drilling import Drilling
from tests.controller.estimation.tracks import MODEL, SPEC, flown, seen


@pytest.mark.parametrize(("samples", "fails"), [(1, False), (20, True)])
def test_one_unlucky_first_sample_does_not_make_all_later_ones_fail(samples, fails):
    baseline = {"lag": (Sample(0.004, 0.001),) * samples}
    shift = mechanism.shifts(baseline, {"lag": Sample(0.0, 0.0005)})["lag"]
    assert (abs(shift.value) > OFF_SDS / 2 * shift.sd) == fails


@pytest.mark.parametrize(("held_frames", "is_tried"), [(0, True), (12, False)])
def test_a_bounce_that_a_tracker_did_not_see_is_no_trial(held_frames, is_tried):
    states = flown(MODEL, PuckState(0.0, 0.5, 0.6, 1.0, -1.0), 80)
    times, places = seen(states, 0.0005)
    start = int(np.argmin(places[:, 1])) - held_frames // 2
    places[start : start + held_frames] = places[start - 1]
    found = survey(MODEL, 0.0005, times, places)
    assert found.bounces
    assert not residuals.is_glitch(found)
    tried = {check.concept for check in residuals.of_table(TableFit(SPEC), found)}
    assert ("bounce(right)" in tried) == is_tried


def test_the_push_of_a_paddle_that_brakes_is_a_blunt_trial():
    spec, shots = load_spec("sim"), []

    class Keeping(Learner):
        def learn(self, shot):
            shots.append(shot)
            return super().learn(shot)

    learner = Keeping(spec, {})
    Drilling(spec, 1, learner, [], run=0).play(1)
    (shot,), theory = shots, learner.strategy.theory
    steady = read_shot(theory, spec.camera.noise_m, shot.strike, shot.track).touch
    since = shot.track.times - (steady.puck.time - theory.placement.lag_s)
    braking = np.outer(15.0 * since**2 * (np.abs(since) < 0.03), (1, 0))
    track = replace(shot.track, paddle_stepped=shot.track.paddle_stepped - braking)
    touch = read_shot(theory, spec.camera.noise_m, shot.strike, track).touch
    assert touch.velocity_sd > 2 * steady.velocity_sd
