import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from phantompuck.core.errors import BadInput
from phantompuck.sim.render import Gantry, Renderer, Style
from phantompuck.vision.pipeline import LANDMARK_FRAMES, Pipeline
from tests.vision.studio import SPEC, Studio, line


@pytest.fixture
def studio():
    return Studio()


@pytest.fixture
def pipeline(studio):
    return Pipeline(SPEC, studio.calibration())


def test_a_fast_puck_is_placed_within_a_millimetre_through_a_distorting_lens(studio, pipeline):
    rng, errors = np.random.default_rng(3), []
    for puck in map(tuple, rng.uniform((0.2, 0.04), (0.96, 0.56), (80, 2)).tolist()):
        heading = rng.uniform(0, math.tau)
        frame = studio.frame(puck, (8 * math.cos(heading), 8 * math.sin(heading)))
        sighting = pipeline.process(frame)
        errors.append(math.dist(sighting.puck, puck))
        assert sighting.time == frame.time - SPEC.camera.delay_s
    assert math.sqrt(np.square(errors).mean()) < 0.001


def test_a_gliding_puck_is_placed_within_a_millimetre_over_the_markings(studio, pipeline):
    course = line((0.2, 0.5), (0.9, 0.1), 70)
    errors = [math.dist(pipeline.process(studio.frame(puck)).puck, puck) for puck in course]
    assert math.sqrt(np.square(errors).mean()) < 0.001


def test_the_marker_is_corrected_for_its_height(studio, pipeline):
    corner = (0.07, 0.07)
    uncorrected = studio.calibration().view.to_table(np.array(studio.pixel(corner, 0.06)))[0]
    assert math.dist(uncorrected, corner) > 0.025
    assert math.dist(pipeline.process(studio.frame(paddle=corner)).paddle, corner) < 0.001


def test_the_opponents_mallet_is_seen_under_a_hand(studio, pipeline):
    for mallet in line((0.6, 0.1), (0.92, 0.5), 6):
        sightings = [pipeline.process(studio.frame((0.3, 0.4), opponent=mallet)) for _ in range(5)]
        assert math.dist(sightings[-1].opponent, mallet) < 0.025
    assert [pipeline.process(studio.frame((0.7, 0.4))) for _ in range(5)][-1].opponent is None


def test_landmarks_stay_put_until_the_camera_is_bumped(studio, pipeline):
    def landmarks():
        frames = (studio.frame((0.6, 0.2), opponent=(0.8, 0.4)) for _ in range(LANDMARK_FRAMES))
        (found,) = [seen.landmarks for seen in map(pipeline.process, frames) if seen.landmarks]
        return np.array(found)

    corners = np.array(SPEC.table.corners)
    assert landmarks() == pytest.approx(corners, abs=3e-4)
    studio.renderer = Renderer(SPEC, studio.optics.bumped(0.0, 0.004 - 0.002j), Style())
    assert landmarks() - corners == pytest.approx(np.tile((0.004, -0.002), (4, 1)), abs=7e-4)


def test_a_calibration_made_at_another_size_is_refused(pipeline):
    with pytest.raises(BadInput, match="calibrated at 480x320"):
        pipeline.process(Studio(size=(320, 240)).frame())


def test_a_gantry_that_has_moved_is_not_taken_for_a_bumped_camera():
    studio = Studio(gantry=Style.from_seed(2).gantry, markings=(205, 208, 210))
    moved = studio.frame(paddle=(0.115, 0.3)).image
    assert studio.calibration().bump_m(moved) < 0.002


def test_a_table_with_no_markings_is_recognised_by_its_rails():
    studio = Studio(gantry=Style.from_seed(2).gantry)
    calibration, (x, y) = studio.calibration(), np.transpose(studio.corners)
    blank = np.full_like(calibration.table.image, 90)
    cv2.fillPoly(blank, [np.column_stack([x, y]).round().astype(np.int32)], (210, 210, 210))
    calibration = replace(calibration, table=replace(calibration.table, image=blank))
    assert calibration.bump_m(blank // 2) < 0.001
    assert (calibration.bump_m(np.roll(blank, 12, axis=1)) or 1) > 0.02


@pytest.mark.parametrize("spare", [(0.8, 0.5), (0.3, 0.5)], ids=["far half", "robot's half"])
def test_a_spare_puck_neither_takes_the_track_nor_intrudes(studio, pipeline, spare):
    for _ in range(10):
        assert not pipeline.process(studio.frame(spares=[spare])).intrusion
    live = line((0.9, 0.1), (0.25, 0.2), 40)
    seen = [pipeline.process(studio.frame(puck, spares=[spare])) for puck in live]
    assert not any(sighting.intrusion for sighting in seen)
    assert all(
        math.dist(one.puck, puck) < 0.002 for one, puck in list(zip(seen, live, strict=True))[16:]
    )
    assert [pipeline.process(studio.frame(spares=[spare])).puck for _ in range(30)] == [None] * 30


def test_a_knob_that_rides_on_the_carriage_is_not_the_puck():
    studio = Studio(gantry=Gantry(plate_m=0.12 + 0.2j, plate_colour=(190, 190, 190), knob_m=0.065j))
    pipeline = Pipeline(SPEC, studio.calibration())
    for paddle in line((0.1, 0.3), (0.4, 0.15), 60) + line((0.4, 0.15), (0.1, 0.4), 12):
        assert pipeline.process(studio.frame(paddle=paddle)).puck is None
