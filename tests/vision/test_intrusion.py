import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from phantompuck.core.frame import Frame
from phantompuck.sim.render import Arm, Beam, Gantry, PassingShadow, Style
from phantompuck.vision import load_calibration, save_calibration
from phantompuck.vision.intrusion import IntrusionDetector, Pose
from phantompuck.vision.pipeline import Pipeline
from tests.vision.studio import HOME, SPEC, Studio, line

SIZE = (320, 192)
GANTRY = Style.from_seed(5).gantry
"""A black beam, a rod, a belt, a plate with a knob, a chain and their shadow."""
BY_THE_RAILS = (0.07, 0.07), (0.12, 0.08), (0.065, 0.18), (0.08, 0.52)
WHITE, GREY, BLACK = (205, 208, 210), (125, 125, 125), (30, 30, 30)
ARMS = {
    "pale": Arm((185, 200, 240)),
    "dark": Arm((35, 48, 78)),
    "of the puck's colour": Arm((45, 35, 195), (45, 35, 195)),
    **{name: Arm(c, c) for name, c in {"white": WHITE, "grey": GREY, "black": BLACK}.items()},
}
TOURED = line((0.08, 0.27), (0.2, 0.33), 7)
"""Positions within the part of the workspace that the `toured` calibration covers."""


def tour(studio, calibration, rows=(0.25, 0.3, 0.35)):
    pipeline, ends = Pipeline(SPEC, calibration), [0.065, 0.22]
    for y in rows:
        for paddle in line((ends[0], y), (ends[1], y), 30):
            assert not pipeline.process(studio.frame(paddle=paddle)).intrusion
        ends.reverse()
    studio.count += 100
    pipeline.process(studio.frame(paddle=paddle))
    pipeline.upkeep()
    return calibration.with_robot(pipeline.robot_views())


@pytest.fixture(scope="module")
def toured(tmp_path_factory):
    studio, folder = Studio(SIZE, gantry=GANTRY), tmp_path_factory.mktemp("toured")
    save_calibration(tour(studio, studio.calibration()), folder)
    return load_calibration(folder)


def pauses(pipeline, studio, frames=2, **scene):
    """Whether there is an intrusion by the last of a few frames."""
    return [pipeline.process(studio.frame(**scene)) for _ in range(frames)][-1].intrusion


@pytest.mark.parametrize("arm", ARMS.values(), ids=ARMS)
def test_after_the_tour_any_arm_is_seen_anywhere(toured, arm):
    studio, pipeline = Studio(SIZE, gantry=GANTRY), Pipeline(SPEC, toured)
    for hand in *BY_THE_RAILS, (0.25, 0.3), (0.35, 0.12), (0.47, 0.5):
        assert not pauses(pipeline, studio)
        assert pauses(pipeline, studio, hand=hand, arm=arm), hand


@pytest.mark.parametrize("gantry", [Style().gantry, GANTRY], ids=["slight", "heavy"])
@pytest.mark.parametrize("skin", ["pale", "dark"])
def test_before_the_tour_a_bare_hand_is_seen_anywhere(gantry, skin):
    studio = Studio(SIZE, gantry=gantry)
    pipeline = Pipeline(SPEC, studio.calibration())
    for paddle in HOME, (0.3, 0.4):
        for hand in *BY_THE_RAILS, (0.25, 0.2), (0.4, 0.5):
            assert not pauses(pipeline, studio, paddle=paddle)
            assert pauses(pipeline, studio, paddle=paddle, hand=hand, arm=ARMS[skin]), hand


def test_before_the_tour_a_dark_sleeve_is_seen_clear_of_the_gantry():
    studio = Studio(SIZE)
    pipeline = Pipeline(SPEC, studio.calibration())
    assert pauses(pipeline, studio, paddle=(0.15, 0.3), hand=(0.3, 0.2), arm=ARMS["black"])


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"flicker": 0.2, "glare": 1.0},
        *({"gantry": Style.from_seed(n).gantry} for n in (1, 5, 6)),
    ],
)
def test_before_the_tour_the_robot_and_a_fair_opponent_are_no_intrusion(style):
    studio, rng = Studio(SIZE, **style), np.random.default_rng(0)
    pipeline = Pipeline(SPEC, studio.calibration())
    for _ in range(40):
        paddle = tuple(rng.uniform((0.065, 0.065), (0.44, 0.535)))
        puck = tuple(rng.uniform((0.032, 0.032), (0.5, 0.568)))
        opponent = (0.55, rng.uniform(0.05, 0.55))
        studio.count += 10
        assert not pauses(
            pipeline, studio, puck=puck, velocity=(6, 5), paddle=paddle, opponent=opponent
        )


@pytest.mark.parametrize("seed", [100, 106], ids=["chain on a rail", "loose cable"])
def test_the_robot_may_be_parked_by_the_centre_line_in_the_snapshot(seed):
    studio = Studio(SIZE, gantry=Style.from_seed(seed).gantry)
    calibration, parked = studio.calibration(), (0.43, 0.13)
    table = replace(calibration.table, image=studio.frame(paddle=parked).image)
    pipeline = Pipeline(SPEC, replace(calibration, table=table))
    path = line(parked, (0.07, 0.07), 15) + line((0.07, 0.07), (0.43, 0.5), 15)
    assert not any(pauses(pipeline, studio, paddle=paddle) for paddle in path)


@pytest.mark.parametrize(
    ("seed", "rows", "path"),
    [(2006, (), line((0.27, 0.46), (0.22, 0.46), 12)), (3013, (0.155, 0.255), [(0.09, 0.19)] * 2)],
    ids=["a pale rail, with no tour", "a dark rail, between two rows of the tour"],
)
def test_a_loose_cable_may_lie_across_the_end_rail(seed, rows, path):
    drawn = Style.from_seed(seed)
    studio = Studio(SIZE, gantry=drawn.gantry, rails=drawn.rails, floor=drawn.floor)
    calibration = studio.calibration()
    pipeline = Pipeline(SPEC, tour(studio, calibration, rows) if rows else calibration)
    assert not any(pauses(pipeline, studio, paddle=paddle) for paddle in path)


def test_black_pucks_may_touch_but_a_black_glove_does_not_pass_for_them():
    studio, spare, beside = Studio(SIZE, puck=BLACK), (0.3, 0.4), (0.34, 0.44)
    calibration = studio.calibration()
    discs = calibration.puck_tracker(SPEC), calibration.marker_tracker(SPEC)
    detector = IntrusionDetector(SPEC, calibration, *(each.appearance for each in discs))
    robot = Pose(calibration.parked[1], 0.0, is_seen=True)

    def intrudes(**scene):
        """With the tracker seeing no puck."""
        return [detector.detect(studio.frame(**scene), robot, None) for _ in range(2)][-1]

    assert not intrudes(spares=[spare])
    assert not intrudes(spares=[spare, beside])
    assert intrudes(spares=[spare], hand=beside, arm=Arm(BLACK, WHITE))
    assert not intrudes()
    assert intrudes(spares=[spare, beside])  # of their shape, but it came from nowhere


@pytest.mark.parametrize("penumbra_m", [0.005, 0.08])
def test_a_deep_shadow_that_passes_is_no_intrusion(toured, penumbra_m):
    shadow = PassingShadow(0.4, 0.15, penumbra_m, heading_rad=1.0, period_s=1.5)
    studio, pipeline = Studio(SIZE, gantry=GANTRY, passing_shadow=shadow), Pipeline(SPEC, toured)
    assert not any(pauses(pipeline, studio, 9, paddle=paddle) for paddle in TOURED)


@pytest.mark.parametrize("in_snapshot", [False, True], ids=["during the tour", "all along"])
def test_the_shadow_of_an_owner_who_watched_the_calibration_may_go(in_snapshot):
    """It lay over a pale beam, the end rail and the floor, which are then twice as bright."""
    drawn = Style.from_seed(604)
    rig = {"gantry": drawn.gantry, "rails": drawn.rails, "floor": drawn.floor}
    shadow = PassingShadow(0.5, 0.1, 0.02, heading_rad=math.pi, period_s=1e6)
    shaded, lit = Studio(SIZE, passing_shadow=shadow, **rig), Studio(SIZE, **rig)
    calibration = tour(shaded, (shaded if in_snapshot else lit).calibration(), rows=(0.27, 0.33))
    pipeline = Pipeline(SPEC, calibration)
    assert not any(pauses(pipeline, lit, paddle=paddle) for paddle in TOURED)
    assert pauses(pipeline, lit, hand=(0.12, 0.08))


def test_a_shadow_that_daylight_tints_blue_is_no_intrusion(toured):
    studio, pipeline = Studio(SIZE, gantry=GANTRY), Pipeline(SPEC, toured)
    for frame in studio.frame(), studio.frame():
        frame.image[:90, :140] = frame.image[:90, :140] * (0.69, 0.62, 0.56)
        assert not pipeline.process(frame).intrusion


def test_a_grey_arm_is_seen_on_a_rail_that_differs_from_the_table_only_in_hue():
    studio = Studio(SIZE, rails=(190, 222, 190), floor=(190, 222, 190))
    pipeline = Pipeline(SPEC, tour(studio, studio.calibration(), rows=(0.27, 0.33)))
    arm = Arm((140, 150, 140), (140, 150, 140), heading_rad=-math.pi / 2)
    assert not pauses(pipeline, studio)
    assert pauses(pipeline, studio, hand=(0.41, 0.06), arm=arm)


def test_a_hard_shadow_that_ends_at_a_rail_and_matches_it_is_no_intrusion():
    studio = Studio(SIZE, rails=(123, 125, 126), glare=0.0)
    pipeline, points = Pipeline(SPEC, studio.calibration()), studio.optics.surface_points()
    for edge_m in np.arange(-0.006, 0.006, 0.001):
        frame = studio.frame()
        frame.image[points.imag > edge_m] = 0.6 * frame.image[points.imag > edge_m]
        assert not pipeline.process(frame).intrusion


def test_a_puck_that_is_as_bright_as_the_beam_may_pass_under_it():
    beam = Beam(0.07, 0.03, (165, 165, 165))
    look = {"surface": (110, 50, 15), "puck": (50, 220, 220), "gantry": Gantry((beam,))}
    studio = Studio(SIZE, **look)
    pipeline = Pipeline(SPEC, studio.calibration())
    assert not any(pauses(pipeline, studio, puck=at) for at in line((0.24, 0.5), (0.08, 0.5), 16))


def test_a_printed_table_may_shake():
    studio, rng = Studio(SIZE), np.random.default_rng(0)
    pattern = cv2.resize(rng.uniform(0.6, 1.1, (24, 40, 3)), SIZE, interpolation=cv2.INTER_NEAREST)

    def printed(shift=(0, 0), **scene):
        frame = studio.frame(**scene)
        image = np.roll((frame.image * pattern).clip(0, 255).astype(np.uint8), shift, (0, 1))
        return replace(frame, image=image)

    calibration = studio.calibration()
    table = replace(calibration.table, image=printed().image)
    pipeline = Pipeline(SPEC, replace(calibration, table=table))
    assert not any(pipeline.process(printed(rng.integers(-2, 3, 2))).intrusion for _ in range(12))
    assert [pipeline.process(printed(hand=(0.35, 0.2))) for _ in range(2)][-1].intrusion


def test_a_grey_arm_is_seen_where_it_hides_only_the_beam_or_the_marker(toured):
    studio, pipeline = Studio(SIZE, gantry=GANTRY), Pipeline(SPEC, toured)
    along = Arm(GREY, GREY, heading_rad=-math.pi / 2, height_m=0.09)
    for hand in (0.1 + GANTRY.beams[0].offset_m, 0.15), HOME:
        assert not pauses(pipeline, studio)
        assert pauses(pipeline, studio, hand=hand, arm=along), hand


def test_a_tour_that_was_saved_as_version_2_still_serves(toured, tmp_path):
    record = json.loads((path := save_calibration(toured, tmp_path)).read_text())
    record["robot"]["contrasts"] = record["robot"]["colours"]
    path.write_text(json.dumps({**record, "version": 2}))
    assert np.array_equal(load_calibration(tmp_path).robot.colours, toured.robot.colours)


def test_a_hand_that_creeps_in_or_stays_is_never_learned(toured):
    studio, pipeline = Studio(SIZE, gantry=GANTRY), Pipeline(SPEC, toured)
    seen = []
    for y in np.arange(-0.1, 0.2, 0.005):  # at 20 mm a second
        studio.count += 19
        seen.append(
            pauses(
                pipeline,
                studio,
                1,
                hand=(0.3, y),
                arm=replace(ARMS["grey"], heading_rad=-math.pi / 2),
            )
        )
    assert all(seen[26:])  # from when the fingertips are 70 mm over the table
    studio.count += 80 * 3600
    assert pauses(pipeline, studio, 10, hand=(0.3, 0.2), arm=ARMS["grey"])


def test_it_keeps_up_with_a_robot_that_changes_slowly(toured):
    """The plate fades from grey to orange, which at a stroke would be an intruder."""
    sudden, gradual, count = Pipeline(SPEC, toured), Pipeline(SPEC, toured), 0
    for colour in np.linspace(GANTRY.plate_colour, (120, 170, 215), 8).tolist():
        studio = Studio(SIZE, gantry=replace(GANTRY, plate_colour=tuple(colour)))
        for wait_s in 40, 2:
            studio.count = count = count + 80 * wait_s
            assert not pauses(gradual, studio)
    assert pauses(sudden, studio)


def test_a_bystander_beyond_the_rail_is_no_intrusion():
    studio = Studio((320, 320))
    pipeline, away = Pipeline(SPEC, studio.calibration()), Arm(heading_rad=-math.pi / 2)
    assert not pauses(pipeline, studio, hand=(0.35, -0.07), arm=away)
    assert pauses(pipeline, studio, hand=(0.35, -0.01), arm=away)


@pytest.mark.parametrize(("gain", "intrusion"), [(0.3, False), (1.2, False), (0.0, True)])
def test_a_change_of_light_is_no_intrusion_but_blindness_is(toured, gain, intrusion):
    studio, pipeline = Studio(SIZE, gantry=GANTRY), Pipeline(SPEC, toured)
    for number in range(2):
        dimmed = (studio.frame().image * gain).clip(0, 255).astype(np.uint8)
        seen = pipeline.process(Frame(dimmed, number / 80, number))
    assert seen.intrusion == intrusion


def test_refreshing_in_other_light_keeps_the_tour(toured):
    studio = Studio(SIZE, gantry=GANTRY)

    def dim(**scene):
        frame = studio.frame(**scene)
        return replace(frame, image=frame.image // 2)

    pipeline = Pipeline(SPEC, toured.refreshed(dim(paddle=TOURED[-1]).image))
    assert not any(pipeline.process(dim(paddle=paddle)).intrusion for paddle in TOURED)
    assert pipeline.process(dim(paddle=TOURED[-1], hand=(0.35, 0.2), arm=ARMS["white"])).intrusion
