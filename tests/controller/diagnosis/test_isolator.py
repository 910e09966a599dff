"""The reasoning alone, on made-up measurements."""

import random

import pytest

from phantompuck.controller.aiming import Lane
from phantompuck.controller.diagnosis import probes
from phantompuck.controller.diagnosis.cases import TRANSITIONS
from phantompuck.controller.diagnosis.fault_log import FaultLog, record
from phantompuck.controller.diagnosis.isolator import diagnose, review
from phantompuck.controller.diagnosis.report import report
from phantompuck.controller.diagnosis.residuals import Check
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import TableModel
from phantompuck.core.spec import load_spec

CONCEPTS = (
    *("tracking", "corners_in_place", "level(along)", "level(across)", "pace"),
    *("belts_tight", "paddle_firm", "paddle_to_scale", "cross_axis_square"),
    *("bounce(left)", "bounce(right)", "paddle_in_place", "paddle_on_time", "contact", "aim"),
    "contact_steady",
)
LEFT, RIGHT = "bounce(left)", "bounce(right)"


TABLE = TableModel.nominal(load_spec("sim"))


class Bench:
    def __init__(self, extra=""):
        self.theory, self.log, self.rng = RigTheory(extra), FaultLog(), random.Random(0)
        self.play(10)

    @property
    def experiments(self):
        return probes.experiments(self.log, self.theory, self.diagnoses)

    @property
    def diagnoses(self):
        return diagnose(self.log, self.theory, self.log.suspects)

    @property
    def lane(self):
        probe, _ = self.experiments
        return probe and probe.lane

    @property
    def report(self):
        return report(self.log, self.theory, TABLE, self.diagnoses)

    @property
    def exceptions(self):
        return probes.exceptions(self.log, self.theory)

    def play(self, shots, off=(), unseen=(), sixths=range(1, 7), sizes=None):
        """The concepts in `off` fail; a bounce does so only in these `sixths`.

        They are off by 11 standard deviations, unless `sizes` gives other numbers.
        """
        changes = []
        for _ in range(shots):
            sixth, checks = self.rng.randint(1, 6), []
            for concept in (each for each in CONCEPTS if each not in unseen):
                is_bounce = concept.startswith("bounce")
                fails = concept in off and (sixth in sixths or not is_bounce)
                where = frozenset([f"sixth({sixth})"] if is_bounce else [])
                size = (sizes or {}).get(concept, 11) * fails
                checks.append(Check(concept, -0.02 * size, 0.02, where))
            log, _ = record(self.log, self.theory, checks, 1)
            self.log, found = review(log, self.theory, TABLE)
            changes += found
        return changes


def causes(changes):
    return [change.case.cause for change in changes]


def test_one_shot_changes_nothing_however_bad():
    bench = Bench()
    assert bench.play(1, off=CONCEPTS[1:]) + bench.play(20) == []


@pytest.mark.parametrize(
    ("shots", "off", "cause"),
    [
        (2, ["paddle_in_place", "aim"], "lost-steps"),
        (2, ["paddle_in_place", "corners_in_place", "aim"], "camera-moved"),
        (8, ["pace", LEFT, "contact"], "weak-air"),
        (5, ["pace", "level(along)"], "tilt"),
        (8, [LEFT, "aim"], "dead-rail"),
        (4, [LEFT, RIGHT], "new-puck"),
        (5, ["contact"], "worn-paddle"),
        (5, ["aim"], "unexplained"),
    ],
)
def test_the_pattern_of_failures_gives_the_cause(shots, off, cause):
    assert causes(Bench().play(shots, off)) == [cause]


@pytest.mark.parametrize(
    ("back", "out", "cause"), [(-4, -4, "weak-air"), (-4, 4, "tilt"), (4, -4, "tilt")]
)
def test_a_slope_is_told_from_weak_air_by_the_two_ways_of_the_pace(back, out, cause):
    """Only the slow glides back are sharp enough to fail, and no trial of the level does."""
    bench, changes = Bench(), []
    while not changes and bench.log.time < 50:
        checks = [
            Check("pace", 0.05 * back, 0.05, direction=-1),
            Check("pace", 0.05 * out, 0.15, direction=1),
            Check("level(along)", 0.025 * (out - back), 0.2),
        ]
        log, _ = record(bench.log, bench.theory, checks, 1)
        bench.log, changes = review(log, bench.theory, TABLE)
    assert causes(changes) == [cause]


def test_rivals_are_carried_until_an_experiment_settles_them():
    bench = Bench()
    assert bench.play(9, off=[LEFT], unseen=[RIGHT]) == []
    (suspicion,) = bench.report.suspicions
    assert (suspicion.rivals, suspicion.experiments) == (("dead-rail", "new-puck"), (RIGHT,))
    (change,) = bench.play(2, off=[LEFT])
    assert (change.case.cause, "new-puck" in change.case.ruled_out) == ("dead-rail", True)


def test_only_a_cause_that_some_concept_speaks_against_is_ruled_out():
    unseen = ["paddle_to_scale", "cross_axis_square"]
    (change,) = Bench().play(2, off=["paddle_in_place"], unseen=unseen)
    assert change.case.ruled_out == ("backlash", "loose-paddle"), "the scale was not tried"


def test_a_probe_tries_the_witness_that_would_tell_most_and_then_the_suspect():
    bench = Bench()
    assert bench.lane is None
    bench.play(3, off=[LEFT], unseen=[RIGHT])
    assert bench.lane is Lane.RIGHT
    bench.play(2, unseen=[LEFT])
    assert bench.lane is Lane.LEFT


def test_it_stands_still_to_look_only_when_shots_have_not_settled_an_alarm():
    bench = Bench()
    bench.play(2, off=["paddle_in_place"], unseen=["corners_in_place"])
    assert not bench.experiments[1]
    bench.play(1, off=["paddle_in_place"], unseen=["corners_in_place"])
    assert bench.experiments[1]


def test_remedies_that_do_not_help_give_way_to_the_next_and_then_the_revisions_end():
    bench = Bench()
    changes = bench.play(60, off=["paddle_in_place"])
    assert [change.case.remedy for change in changes] == ["rehome", "refit", "none"]
    assert bench.log.suspects == []


def test_added_scatter_is_reported_without_a_revision():
    bench = Bench()
    for turn in range(40):
        log, _ = record(bench.log, bench.theory, [Check(LEFT, (-1) ** turn * 0.06, 0.02)], 1)
        bench.log, changes = review(log, bench.theory, TABLE)
        assert changes == []
    (finding,) = bench.report.scatter
    assert finding.startswith("Left rail")


def test_a_fault_that_was_mended_is_named_sooner_when_it_returns():
    def shots_to_name():
        return next(n for n in range(1, 9) if bench.play(1, off=["pace"], sizes={"pace": 4}))

    bench = Bench()
    first = shots_to_name()
    bench.log = bench.log.after("mended", bench.log.cases)
    bench.play(10)
    assert shots_to_name() < first
    assert [case.cause for case in bench.log.cases] == ["weak-air", "weak-air"]


@pytest.mark.parametrize(
    ("sizes", "named"),
    [
        ({"paddle_to_scale": 8, "paddle_in_place": 2.5}, {"wrong-scale"}),
        ({"paddle_to_scale": 8, "paddle_in_place": 8}, {"wrong-scale", "lost-steps"}),
        ({"belts_tight": -9, "paddle_firm": -3}, {"backlash"}),
        ({"belts_tight": -5, "paddle_firm": -6}, {"backlash", "loose-paddle"}),
        ({LEFT: 5, RIGHT: 5, "contact": 2}, {"new-puck"}),
        ({LEFT: 11, RIGHT: 5, "contact": 2}, {"new-puck", "dead-rail"}),
    ],
)
def test_a_second_fault_is_named_if_the_first_could_not_have_done_so_much(sizes, named):
    bench = Bench()
    changes = next(filter(None, (bench.play(1, off=sizes, sizes=sizes) for _ in range(20))))
    assert set(causes(changes)) == named
    assert all(change.case.concept != RIGHT for change in changes if "rail" in change.case.cause)


@pytest.mark.parametrize(
    ("known", "named"), [("paddle_to_scale", ""), ("level(along)", "loose-paddle")]
)
def test_touches_that_scatter_are_put_down_to_a_known_fault_of_the_drive(known, named):
    bench = Bench()
    assert bench.play(5, off=[known])
    bench.play(10)
    (change,) = bench.play(6, off=["contact_steady"], sizes={"contact_steady": -6})
    assert (change.text and change.case.cause) == named


def test_a_resting_paddle_does_not_make_a_wrong_scale_pass_for_lost_steps():
    bench = Bench()
    bench.play(1, off=["paddle_to_scale"])
    assert bench.play(3, off=["paddle_in_place"], unseen=["paddle_to_scale"]) == []
    assert causes(bench.play(2, off=["paddle_to_scale"])) == ["wrong-scale"]


def test_one_plain_failure_is_tried_again_and_hard_if_it_was_unusually_fast():
    bench = Bench()
    for shots, speed in enumerate([{"faster_than(2.0)"}, set()], 1):
        check = Check(LEFT, -0.22, 0.02, frozenset(speed))
        bench.log, _ = record(bench.log, bench.theory, [check], 1)
        assert bench.experiments[0].pace == (probes.HARD if shots == 1 else 1.0)
    bench = Bench()
    bench.play(1, off=[LEFT])
    assert (bench.log.suspects, bench.lane) == ([], Lane.LEFT)
    bench.play(2, off=[LEFT])
    assert bench.experiments[0].pace == probes.SOFT, "it has failed at every speed so far"


def test_hard_banks_go_on_until_one_is_as_fast_as_the_bounce_that_failed():
    bench, fast = Bench(), frozenset(["faster_than(2.0)"])
    for error, speed in (-0.22, fast), (0.0, frozenset()), (0.0, frozenset()):
        bench.log, _ = record(bench.log, bench.theory, [Check(LEFT, error, 0.02, speed)], 1)
        assert bench.experiments[0] == probes.Probe(Lane.LEFT, probes.HARD)
    bench.log, _ = record(bench.log, bench.theory, [Check(LEFT, 0.0, 0.02, fast)], 1)
    assert bench.lane is None


def test_every_state_of_a_case_is_in_the_table():
    assert {new for row in TRANSITIONS.values() for new in row.values()} <= set(TRANSITIONS)


def test_a_repair_that_helps_is_confirmed():
    bench = Bench()
    bench.play(2, off=["paddle_in_place"])
    bench.play(5)
    assert [case.status for case in bench.log.cases] == ["confirmed"]


def test_a_local_fault_becomes_an_exception_until_it_is_mended():
    bench = Bench()
    (change,) = bench.play(60, off=[LEFT], sixths=(5, 6))
    assert change.text.startswith("Left rail, far third: bounces come off 22% slow, in 8 of 8")
    assert change.text.endswith("Not banking there. Check that rail's screws.")
    assert set(bench.exceptions[LEFT]) == {
        frozenset(["sixth(5)"]),
        frozenset(["sixth(6)"]),
    }
    bench.play(25, unseen=[LEFT])
    assert bench.exceptions == {}, "it is waived for a retest"
    assert [change.case.status for change in bench.play(40)] == ["lifted"]


def test_the_owner_can_name_a_condition_and_give_advice():
    bench = Bench("""
        by_the_hinges :- sixth(2).  by_the_hinges :- sixth(5).
        advice(rail_sound, "Tighten the hinges.").
    """)
    (change,) = bench.play(60, off=[LEFT], sixths=(2, 5))
    assert change.text.startswith("Left rail, by the hinges:")
    assert change.text.endswith("Tighten the hinges.")


def test_the_owner_can_add_a_common_cause():
    bench = Bench("""
        paddle_in_place :- steps_kept, camera_fixed, cable_sound.
        paddle_on_time :- camera_prompt, cable_sound.
        cause(cable_sound, loose-cable).
    """)
    assert causes(bench.play(2, off=["paddle_in_place", "paddle_on_time"])) == ["loose-cable"]


def test_an_exception_that_the_owner_undid_is_named_again_but_not_obeyed():
    bench = Bench()
    bench.play(60, off=[LEFT], sixths=(5, 6))
    bench.log = bench.log.after("undo", bench.log.cases)
    assert causes(bench.play(60, off=[LEFT], sixths=(5, 6))) == ["dead-rail"]
    assert bench.exceptions == {}
