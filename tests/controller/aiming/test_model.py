import math
from dataclasses import astuple, replace

import numpy as np
import pytest
from pydantic import TypeAdapter

from phantompuck.controller.aiming import Lane, Strategy
from phantompuck.controller.aiming.model import RECENT_SHOTS, AimModel, Experience
from phantompuck.controller.aiming.reading import read_shot
from phantompuck.controller.phantom.likelihood import Tuning


def read(model, drilled, shot):
    return read_shot(model.strategy.theory, drilled.spec.camera.noise_m, shot.strike, shot.track)


def taught(drilled, shots=None, spec=None):
    model = AimModel(spec or drilled.spec)
    for shot in drilled.shots if shots is None else shots:
        model = model.updated([read(model, drilled, shot)])
    return model


def rms_miss(drilled, strategy):
    problems = [shot.strike for shot in drilled.shots if shot.strike]
    return math.sqrt(np.mean(list(drilled.truth.squared_misses(strategy, problems))))


def changed(shot, **columns):
    return replace(shot, track=replace(shot.track, **columns))


def slipped(shot):
    return changed(shot, paddle_stepped=shot.track.paddle_stepped + np.array([0, 0.01]))


def sent_aside(shot, metres):
    """The shot, had its stroke been commanded so far to the right of where the steps show it."""
    placement = shot.strike.placement.shifted(1j * metres)
    return replace(shot, strike=replace(shot.strike, placement=placement))


def test_each_miss_is_read_to_a_few_millimetres(drilled):
    model = taught(drilled)
    gaps = [
        outcome.y - shot.strike.aim.target_y - error
        for shot, error in zip(drilled.shots, drilled.true_errors, strict=False)
        if error is not None and (outcome := read(model, drilled, shot).outcome)
    ]
    assert len(gaps) > 18
    assert np.median(np.abs(gaps)) < 0.002


def test_a_few_shots_take_most_of_the_miss_away(drilled):
    assert rms_miss(drilled, Strategy.nominal(drilled.spec)) > 0.1
    assert rms_miss(drilled, taught(drilled, drilled.shots[:6]).strategy) < 0.02


def test_the_fit_finds_the_hidden_paddle(drilled):
    fitted, true = taught(drilled).strategy.theory, drilled.truth.theory
    assert fitted.placement.offset == pytest.approx(true.placement.offset, abs=0.001)
    assert fitted.placement.lag_s == pytest.approx(true.placement.lag_s, abs=0.0005)
    assert fitted.contact.restitution == pytest.approx(true.contact.restitution, abs=0.03)


def test_touches_place_a_paddle_that_has_no_marker(drilled):
    blind = [changed(s, paddle_seen=s.track.paddle_seen * np.nan) for s in drilled.shots]
    assert rms_miss(drilled, taught(drilled, blind).strategy) < 0.02


def test_with_no_step_count_the_camera_times_the_strokes(drilled):
    blind = [changed(s, paddle_stepped=s.track.paddle_stepped * np.nan) for s in drilled.shots]
    late = [changed(s, times=s.track.times + 0.008) for s in blind]
    on_time, behind = (taught(drilled, shots).theory.placement for shots in (blind, late))
    assert behind.lag_s - on_time.lag_s == pytest.approx(0.008, abs=0.001)


def test_it_recovers_from_badly_wrong_physics(drilled):
    wrong = {"paddle_restitution": 0.3, "paddle_friction": 0.3, "rail_restitution": 0.5}
    physics = drilled.spec.physics.model_copy(update=wrong)
    model = taught(drilled, spec=drilled.spec.model_copy(update={"physics": physics}))
    assert rms_miss(drilled, model.strategy) < 0.02


def test_phantoms_correct_a_drive_that_does_not_do_as_it_is_told(drilled):
    shots = [sent_aside(s, 0.004) for s in drilled.shots if s.strike]
    obedient, wayward = taught(drilled).strategy, taught(drilled, shots).strategy
    assert wayward.theory == obedient.theory
    turns = [
        np.subtract(
            *(each.correction_rad(s.strike.aim, s.strike.puck)[0] for each in (wayward, obedient))
        )
        for s in shots
    ]
    assert np.median(turns) == pytest.approx(0.004 / obedient.theory.contact.reach, rel=0.2)


def test_a_phantom_is_the_angle_that_would_have_hit(drilled):
    model, first = taught(drilled), drilled.shots[0]
    angle = model.phantom(read(model, drilled, first))[0]
    miss, _ = drilled.truth.misses(model.strategy.theory, replace(first.strike, angle=angle))
    assert abs(miss) < abs(drilled.true_errors[0]) / 3


def test_a_shot_that_never_met_the_puck_still_teaches(drilled):
    model = taught(drilled, [replace(drilled.shots[0], strike=None)])
    assert not model.experience.examples
    assert rms_miss(drilled, model.strategy) < rms_miss(drilled, Strategy.nominal(drilled.spec)) / 2


def test_the_strategy_knows_how_far_off_it_is(drilled):
    strike = drilled.shots[-1].strike
    novice, expert = (c.strategy for c in (taught(drilled, []), taught(drilled)))
    assert novice.decide(strike.aim, strike.puck).miss_sd > 0.1
    assert 0.001 < expert.decide(strike.aim, strike.puck).miss_sd < 0.02


def test_only_a_real_change_is_a_surprise(drilled):
    last = drilled.shots[-1]
    for shots in ([], drilled.shots[:-1]):
        model = taught(drilled, shots)
        assert max(map(abs, astuple(model.score(read(model, drilled, last))))) < 4
    turns = [model.score(read(model, drilled, slipped(shot))).turn for shot in drilled.shots]
    assert np.median(np.abs(turns)) > 6


def test_after_lost_steps_old_phantoms_are_kept_and_the_offset_is_learned_anew(drilled):
    model = taught(drilled, drilled.shots[:-2])
    before, kept = model.strategy.theory.placement, len(model.experience.examples)
    model = model.reopened({"offset"})
    assert len(model.experience.examples) == kept
    for shot in drilled.shots[-2:]:
        model = model.updated([read(model, drilled, slipped(shot))])
    after = model.strategy.theory.placement
    assert after.offset[1] == pytest.approx(before.offset[1] - 0.01, abs=0.0015)
    assert after.lag_s == pytest.approx(before.lag_s, abs=0.0005)


def test_phantoms_can_be_retired_by_lane_while_their_touches_still_count(drilled):
    model = replace(taught(drilled), recent_fit=None)
    before = model.strategy
    model = model.reopened((), {Lane.LEFT})
    assert {e.aim.lane for e in model.experience.examples if e.retired} == {Lane.LEFT}
    assert model.strategy.theory == before.theory


def test_experience_is_bounded_and_gives_the_same_strategy_once_stored(drilled):
    model, strike = taught(drilled), drilled.shots[-1].strike
    reading = read(model, drilled, drilled.shots[-1])
    model = model.updated([reading] * RECENT_SHOTS)
    assert len(model.experience.examples) == RECENT_SHOTS
    adapter = TypeAdapter(Experience)
    stored = adapter.validate_json(adapter.dump_json(model.experience))
    again = AimModel(drilled.spec, model.table_fit.state, stored).strategy
    assert again.decide(strike.aim, strike.puck) == model.strategy.decide(strike.aim, strike.puck)


def angles(drilled, strategy):
    strikes = [shot.strike for shot in drilled.shots if shot.strike]
    return np.array([strategy.decide(each.aim, each.puck).angle for each in strikes])


def crooked(drilled):
    """The shots, had the drive been out of square and out of scale; and each one's error."""
    shots = [shot for shot in drilled.shots if shot.strike]
    errors = [0.06 * (s.strike.puck.x - 0.2) + 0.05 * (s.strike.puck.y - 0.3) for s in shots]
    return list(map(sent_aside, shots, errors)), np.array(errors)


def test_phantoms_correct_an_error_that_depends_on_the_place(drilled):
    shots, errors = crooked(drilled)
    sound, flawed = taught(drilled).strategy, taught(drilled, shots).strategy
    wanted = errors / sound.theory.contact.reach
    left = angles(drilled, flawed) - angles(drilled, sound) - wanted
    assert np.std(left) < np.std(wanted) / 3


@pytest.mark.parametrize("fits", [{"contact", "puck"}, {"tilt"}, {"left"}, {"play"}])
def test_a_repair_of_the_wrong_part_keeps_what_the_phantoms_knew(drilled, fits):
    shots, errors = crooked(drilled)
    model = taught(drilled, shots[:-3])
    readings = [read(model, drilled, shot) for shot in shots[-3:]]
    kept = model.updated(readings).strategy
    repaired = model.reopened(fits, set(Lane)).updated(readings).strategy
    moved = angles(drilled, repaired) - angles(drilled, kept)
    assert np.median(np.abs(moved)) < 0.1 * np.median(np.abs(errors)) / kept.theory.contact.reach


def test_phantoms_undo_a_mistaken_slip_within_two_shots(drilled):
    model, slip = taught(drilled, drilled.shots[:-2]), (0, 0.01)
    before = rms_miss(drilled, model.strategy.shifted(slip))
    for shot in drilled.shots[-2:]:
        shot = replace(slipped(shot), strike=shot.strike.slipped(slip))
        model = model.updated([read(model, drilled, shot)])
    assert rms_miss(drilled, model.strategy.shifted(slip)) < before / 5


def test_a_reopened_offset_is_not_corrected_twice(drilled):
    """An error that the phantoms cancel passes into the step count, where the fit sees it."""
    model = taught(drilled, [sent_aside(shot, 0.006) for shot in drilled.shots[:-1]])
    before = model.strategy
    model = model.reopened({"offset"})
    shot = sent_aside(drilled.shots[-1], 0.006)
    shot = changed(shot, paddle_stepped=shot.track.paddle_stepped + np.array([0, 0.006]))
    model = model.updated([read(model, drilled, shot)])
    moved = np.subtract(*(each.theory.placement.offset for each in (before, model.strategy)))
    assert moved[1] == pytest.approx(0.006, abs=0.0015)
    turns = angles(drilled, model.strategy) - angles(drilled, before)
    assert np.median(turns) == pytest.approx(moved[1] / before.theory.contact.reach, rel=0.3)


def test_one_odd_touch_does_not_decide_a_reopened_contact(drilled):
    model = taught(drilled, drilled.shots[:-1])
    reading = read(model, drilled, drilled.shots[-1])
    dead = replace(reading.touch, leaving=tuple(0.3 * np.array(reading.touch.leaving)))
    refitted = model.reopened({"contact"}).updated([replace(reading, touch=dead)])
    before, after = (each.theory.contact.restitution for each in (model, refitted))
    assert after == pytest.approx(before, abs=0.15)


def test_a_touch_so_near_a_rail_that_it_may_hide_a_bounce_is_not_read(drilled):
    shot = next(s for s in drilled.shots if s.strike.aim.lane is Lane.LEFT)
    theory, noise_m = taught(drilled).theory, drilled.spec.camera.noise_m
    touch = read_shot(theory, noise_m, shot.strike, shot.track).touch
    narrow = replace(theory.field, low=(theory.field.low[0], touch.puck.y - 0.002))
    assert read_shot(replace(theory, field=narrow), noise_m, shot.strike, shot.track).touch is None


def test_a_tuning_of_another_shape_is_set_aside(drilled):
    """Earlier stores hold the hyperparameters of another kernel."""
    model = taught(drilled)
    stored = replace(model.experience, tuning=Tuning((0.5,) * 62, (10,)), settled=0)
    assert rms_miss(drilled, AimModel(drilled.spec, model.table, stored).strategy) < 0.02
