import json
import math

import cv2
import numpy as np
import pytest

from phantompuck.core.errors import BadInput
from phantompuck.sim.render import Renderer, Style
from phantompuck.vision import Calibration, Hint, load_calibration, save_calibration
from phantompuck.vision.alignment import Alignment
from phantompuck.vision.aruco import corners_from_markers
from tests.vision.studio import SPEC, Studio

MID_RAILS = [(0.5, 0.0), (0.5, 0.6), (0.0, 0.15), (1.0, 0.45)]


@pytest.fixture(scope="module")
def studio():
    return Studio()


@pytest.mark.parametrize("tilt", [0.0, 0.7])
@pytest.mark.parametrize("order", [(0, 2, 1, 3), (3, 0, 2, 1)])
def test_either_corner_at_the_robots_end_may_come_first(tilt, order):
    studio = Studio(tilt=tilt, distortion=0.0)
    clicks = [studio.corners[number] for number in order]
    view = Calibration().with_table(SPEC, studio.frame().image, clicks).view
    found = view.to_table(np.array(studio.pixel((0.2, 0.1), 0.06)), 0.06)[0]
    assert math.dist(found, (0.2, 0.1)) < 0.002


def test_check_points_show_up_a_missing_lens():
    studio = Studio(distortion=-0.25)
    clicks = SPEC, studio.frame().image, studio.corners, [studio.pixel(p, 0) for p in MID_RAILS]
    with pytest.raises(BadInput, match="calibrate the lens"):
        Calibration().with_table(*clicks)
    assert Calibration().with_lens(studio.lens).with_table(*clicks).check_error_m < 1e-4


def test_a_misplaced_corner_is_refused(studio):
    (x, y), *others = studio.corners
    with pytest.raises(BadInput, match="from any view"):
        Calibration(studio.lens).with_table(SPEC, studio.frame().image, [(x + 60, y - 45), *others])


def test_a_mallet_is_refused_as_the_puck():
    studio = Studio(skin=None)
    x, y, radius = studio.disc((0.75, 0.3), 0.05)
    hint = Hint(studio.frame(opponent=(0.75, 0.3)).image, (x, y), radius)
    with pytest.raises(BadInput, match=r"puck\.radius_m is 32 mm"):
        studio.calibration().with_puck(SPEC, hint)


def test_corners_from_the_wrong_end_are_caught_by_the_marker(studio):
    image = studio.frame().image
    turned = Calibration(studio.lens).with_table(SPEC, image, np.roll(studio.corners, 2, axis=0))
    x, y, radius = studio.marker
    with pytest.raises(BadInput, match="robot's end"):
        turned.with_marker(SPEC, Hint(image, (x, y), radius))


def test_a_bump_is_measured_and_followed():
    studio = Studio()
    calibration = studio.calibration()
    assert calibration.bump_m(studio.frame(paddle=(0.3, 0.2)).image) < 5e-4
    assert calibration.bump_m(np.full((320, 480, 3), 90, np.uint8)) is None
    studio.optics = studio.optics.bumped(0.0, 0.02j)
    studio.renderer = Renderer(SPEC, studio.optics, Style())
    assert calibration.bump_m(studio.frame().image) == pytest.approx(0.02, abs=0.001)
    with pytest.raises(BadInput, match="camera has moved"):
        calibration.with_puck(SPEC, studio.hint())
    followed = calibration.refreshed(studio.frame().image)
    assert followed.view.to_table(np.array(studio.pixel((0.8, 0.1), 0)))[0] == pytest.approx(
        (0.8, 0.1), abs=0.001
    )


def test_markers_on_the_rails_give_the_corners():
    studio = Studio(size=(1280, 960))
    image, dictionary = (
        studio.frame().image,
        cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_50),
    )
    spots = [(0.1, -0.03), (0.9, -0.03), (0.9, 0.63), (0.1, 0.63), (0.5, 0.3), (0.7, 0.15)]
    places = {
        number + 3: (x, y, 0.02 if number < 4 else 0.0) for number, (x, y) in enumerate(spots)
    }
    for number, (x, y, z) in places.items():
        card = np.pad(dictionary.generateImageMarker(number, 70), 15, constant_values=255)
        square = np.float32([(0, 0), (100, 0), (100, 100), (0, 100)])
        seen = [studio.pixel((x + (u - 50) * 6e-4, y - (v - 50) * 6e-4), z) for u, v in square]
        onto = cv2.getPerspectiveTransform(square - 0.5, np.float32(seen))
        cv2.warpPerspective(
            np.dstack([card] * 3), onto, (1280, 960), image, 1, cv2.BORDER_TRANSPARENT
        )
    corners, error = corners_from_markers(image, places, SPEC.table, studio.lens)
    assert np.array(corners) == pytest.approx(np.array(studio.corners), abs=1)
    assert error < 0.003
    with pytest.raises(BadInput, match="Marker 20 is not seen"):
        corners_from_markers(image, {**places, 20: (0.3, 0.3, 0)}, SPEC.table, studio.lens)
    with pytest.raises(BadInput, match="Check each id"):
        corners_from_markers(image, {**places, 3: places[5], 5: places[3]}, SPEC.table, studio.lens)


def test_the_file_gives_back_what_was_saved(studio, tmp_path):
    saved = studio.calibration().with_alignment(Alignment(0.07, 0.031, 0.01, (0.002, 0.0), 4e-4))
    save_calibration(saved, tmp_path)
    loaded = load_calibration(tmp_path)
    assert (loaded.lens, loaded.alignment) == (saved.lens, saved.alignment)
    assert (loaded.table.corners, loaded.puck.centre) == (saved.table.corners, saved.puck.centre)
    assert np.array_equal(loaded.marker.image, saved.marker.image)
    assert loaded.next_step is None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"image": "', '"image": "AAAA'), "damaged"),
        (lambda text: json.dumps({**json.loads(text), "table": 7}), "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "newer"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(studio, tmp_path, spoil, message):
    path = save_calibration(studio.calibration(), tmp_path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(BadInput, match=message):
        load_calibration(tmp_path)
