"""The whole loop on a simulated table that the controller can only watch."""

import math
import re
import statistics
from dataclasses import replace

import numpy as np
import pytest

from phantompuck.controller.diagnosis import repair
from phantompuck.controller.learner import Learner, update
from phantompuck.controller.updates import Undo
from phantompuck.core.errors import BadInput
from phantompuck.core.spec import load_spec
from tests.controller.diagnosis.drilling import CAUSES, Drilling, warmed_up

SPEC, SEED = load_spec("sim"), 1


@pytest.fixture(scope="module")
def resume():
    return warmed_up(SPEC, SEED, Learner(SPEC, {}))


def revised(record):
    return bool(record.revisions)


@pytest.mark.parametrize("cause", CAUSES)
def test_each_fault_is_named_amid_noise_and_the_aim_recovers(resume, cause):
    drilling = resume(cause)
    record = drilling.play(60, revised)
    assert record.touched <= 15
    drilling.play(15)
    assert [revision.cause for revision in record.revisions] == [cause]
    assert statistics.median(record.misses[-12:]) < 0.025


@pytest.mark.parametrize(
    ("cause", "after"), [("camera-moved", 0), ("camera-moved", 1), ("lost-steps", 1)]
)
def test_a_fault_in_the_first_shots_is_named_rightly(cause, after):
    drilling = Drilling(SPEC, SEED, Learner(SPEC, {}), [], run=0)
    drilling.play(after)
    drilling.simulation.inject(cause, deviations=5)
    assert [revision.cause for revision in drilling.play(12).revisions] == [cause]


@pytest.mark.parametrize(
    ("cause", "size"), [("backlash", 0.006), ("wrong-scale", 0.03), ("loose-paddle", 0.004)]
)
def test_a_flaw_of_the_mechanism_is_named_once(resume, cause, size):
    drilling = resume()
    drilling.simulation.inject(cause, size)
    assert [revision.cause for revision in drilling.play(22).revisions] == [cause]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (lambda travel, _: travel @ ((0, 0), (0.04, 0)), "out-of-square"),
        (lambda travel, _: travel @ ((0, 0), (0, 0.04)), "wrong-scale"),
        (lambda _, velocity: velocity @ ((1, 1), (1, 1)) * -0.004, "slow-motor"),
    ],
)
def test_a_flaw_of_one_axis_is_named_once_and_never_as_mended(resume, error, cause):
    drilling = resume()
    learner, home = drilling.learner, SPEC.drive.limits.workspace.low
    learn = learner.learn

    def miscounted(shot):
        steps = shot.track.paddle_stepped
        gap = error(steps - home, np.gradient(steps, shot.track.times, axis=0))
        return learn(replace(shot, track=replace(shot.track, paddle_stepped=steps - gap)))

    learner.learn = miscounted
    assert [revision.cause for revision in drilling.play(20).revisions] == [cause]


def test_the_touches_of_a_loose_paddle_count_for_less(resume):
    drilling = resume()
    drilling.simulation.inject("loose-paddle", 0.005)
    drilling.play(10)
    sds = [example.touch.place_sd for example in drilling.learner.model.aim.experience.examples]
    assert min(sds[-3:]) > 0.001 > 1.5 * statistics.median(sds)


def test_a_gross_flaw_is_named_even_if_it_is_there_from_the_first_shot():
    drilling = Drilling(SPEC, SEED, Learner(SPEC, {}), [], run=0)
    drilling.simulation.inject("wrong-scale", 0.03)
    assert [revision.cause for revision in drilling.play(10).revisions] == ["wrong-scale"]


def test_creep_is_named_once_and_never_as_lost_steps(resume):
    drilling = resume()
    drilling.simulation.inject("creep", 0.0002)
    causes = [revision.cause for revision in drilling.play(60).revisions]
    assert [cause for cause in causes if cause != "unexplained"] == ["creep"]


@pytest.mark.parametrize("cause", ["tilt", "camera-moved", "backlash"])
def test_a_fault_that_goes_is_mended_and_one_that_returns_is_named_again(resume, cause):
    first = resume(cause)
    first.play(30, revised)
    mended = Drilling(SPEC, SEED, first.learner, [], run=2).play(30, revised)
    assert [revision.cause for revision in mended.revisions] == ["mended"]
    assert "Level the table" not in mended.revisions[0].action
    Drilling(SPEC, SEED, first.learner, [], run=3).play(8)
    again = Drilling(SPEC, SEED, first.learner, [cause], run=1).play(30, revised)
    assert [revision.cause for revision in again.revisions] == [cause]


def test_a_true_cause_is_named_again_after_an_undo_which_says_what_it_takes_back(resume):
    drilling = resume("camera-lag", "tilt")
    first, second = drilling.play(30, lambda record: len(record.revisions) == 2).revisions
    assert drilling.learner.report.also_undone == {1: (2,), 2: ()}
    (undone,) = drilling.learner.undo(1).revisions
    assert f"takes back revision 2 ({second.cause}) and what was learned from" in undone.action
    again = drilling.play(30, lambda record: len(record.revisions) == 4).revisions[2:]
    assert {revision.cause for revision in again} == {first.cause, second.cause}


def test_a_small_change_of_the_hosts_delay_is_learned_without_a_revision():
    spec = load_spec("sim-large")
    drilling = Drilling(spec, SEED, Learner(spec, {}), [], run=0)
    before = drilling.play(15).update.strategy.theory.placement.lag_s
    drilling.simulation.inject("camera-lag", 0.0018)
    record = drilling.play(8)
    assert record.revisions == []
    assert record.update.strategy.theory.placement.lag_s > before + 0.001


def test_a_held_shot_changes_nothing(resume):
    drilling = resume("camera-moved")
    before = drilling.learner.strategy
    record = drilling.play(1)
    assert record.held == 1
    assert drilling.learner.strategy is before


def test_a_lone_surprise_of_the_mechanism_teaches_the_aim_after_one_track():
    drilling = Drilling(SPEC, SEED, learner := Learner(SPEC, {}), [], run=0)
    drilling.play(12)
    taught = learner.model.aim.experience.count
    drilling.simulation.inject("wrong-scale", 0.05)
    assert drilling.play(1).update.failure.reason == "paddle_to_scale"
    drilling.simulation.mend("wrong-scale")
    assert drilling.play(3).revisions == []
    assert learner.model.aim.experience.count == taught + 4


def provisionally(drilling):
    """The theory that has been learned, and the one that is first aimed by in its place."""
    record = drilling.play(12, lambda r: bool(r.update and r.update.orders.provisional))
    assert not record.revisions
    return record.update.strategy.theory, record.update.orders.provisional.theory


def test_a_suspected_slip_is_aimed_for_before_anything_is_revised(resume):
    drilling = resume("lost-steps")
    learned, provisional = provisionally(drilling)
    slip = complex(*provisional.placement.offset) - complex(*learned.placement.offset)
    assert abs(slip - complex(*drilling.simulation.hidden.lost_steps_m)) < 0.002
    first, second, *_ = drilling.play(2).misses
    assert second < first / 2


@pytest.mark.parametrize(
    ("fault", "measure"),
    [("camera-lag", lambda t: t.placement.lag_s), ("weak-air", lambda t: t.table.air.damping(1))],
)
def test_what_is_provisional_is_near_what_the_repair_will_learn(resume, fault, measure):
    drilling = resume(fault)
    learned, provisional = map(measure, provisionally(drilling))
    drilling.play(40, revised)
    final = measure(drilling.learner.strategy.theory)
    assert abs(provisional - final) < abs(learned - final) / 2


def test_a_sticky_patch_is_placed_and_shot_round(resume):
    drilling = resume("sticky-patch")
    (revision,) = drilling.play(60, revised).revisions
    x, y = map(float, re.findall(r"(\S+) m from", revision.action))
    patch = drilling.simulation.hidden.patch
    assert math.dist((x, y), patch.centre) < patch.radius_m / 2
    assert "pace" in drilling.learner.orders.exceptions


def test_lost_steps_are_homed_away(resume):
    drilling = resume("lost-steps")
    drilling.play(8)
    assert drilling.simulation.hidden.lost_steps_m == (0.0, 0.0)


def test_without_consent_they_are_allowed_for_instead(resume):
    drilling = resume("lost-steps")
    drilling.rig.consent = False
    record = drilling.play(15)
    assert drilling.rig.homings == 1
    assert statistics.median(record.misses[-10:]) < 0.025


def test_a_moved_camera_does_not_hide_lost_steps(resume):
    record = resume("camera-moved", "lost-steps").play(10)
    assert {revision.cause for revision in record.revisions} == {"camera-moved", "lost-steps"}


def test_an_undo_puts_back_the_very_model_that_a_repair_replaced(resume):
    drilling = resume("camera-lag")
    drilling.play(60, revised)
    learner = drilling.learner
    repaired, before = learner.strategy.theory.placement, learner.model.before[1].aim
    learner.learn(Undo(1))
    assert learner.model.aim is before
    assert learner.strategy.theory.placement.lag_s < repaired.lag_s - 0.002
    with pytest.raises(BadInput, match="already undone"):
        repair.undo(learner.model, learner.log, 1)
    learner.undo(1)  # Within a run, undoing it again is a redo.
    assert learner.strategy.theory.placement == repaired


def test_an_update_changes_none_of_its_arguments():
    class Twice(Learner):
        def learn(self, shot):
            model, log = self.model, self.log
            expected = update(model, log, shot)[1]
            result = super().learn(shot)
            assert update(model, log, shot)[1] == expected == self.log
            return result

    drilling = Drilling(SPEC, SEED, Twice(SPEC, {}), [], run=0)
    drilling.play(3)
    drilling.simulation.inject("camera-moved", deviations=5)
    assert drilling.play(4).revisions


def test_a_fault_that_needs_speed_is_described_and_lifted_once_mended(resume):
    drilling = resume("fast-rail")
    (revision,) = drilling.play(150, revised).revisions
    assert revision.action.startswith("Right rail, above 1.")
    drilling.simulation.mend("fast-rail")
    record = drilling.play(200, lambda record: len(record.revisions) > 1)
    assert "lifted" in record.revisions[-1].action


def test_a_theory_that_starts_badly_wrong_is_not_starved():
    wrong = {"paddle_restitution": 0.2, "rail_restitution": 0.3, "friction_m_s2": 0.9}
    believed = SPEC.model_copy(update={"physics": SPEC.physics.model_copy(update=wrong)})
    record = Drilling(SPEC, SEED, Learner(believed, {}), ["noise"], run=0).play(60)
    assert statistics.median(record.misses[-20:]) < 0.025
    assert record.revisions == []


def test_a_camera_that_always_loses_the_puck_does_not_starve_it():
    class Blinkered(Learner):
        def learn(self, shot):
            puck = shot.track.puck.copy()
            seen = (puck[:, 0] > 0).nonzero()[0]
            puck[seen[-16:-6]] = float("nan")
            return super().learn(replace(shot, track=replace(shot.track, puck=puck)))

    record = Drilling(SPEC, SEED, Blinkered(SPEC, {}), [], run=0).play(45)
    assert [revision.cause for revision in record.revisions] == ["unexplained"]
    assert statistics.median(record.misses[-15:]) < 0.03
