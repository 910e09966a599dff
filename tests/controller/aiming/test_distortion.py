from dataclasses import replace

import numpy as np
import pytest

from phantompuck.controller.aiming import distortion
from phantompuck.controller.aiming.contact import Placement
from phantompuck.controller.aiming.errors import Chart, displacements, map_of

FLAWS = {
    "none": lambda x, y: (0 * x, 0 * y),
    "scale and skew": lambda x, y: (0.03 * x + 0.04 * y, 0.01 * y - 0.02 * x),
    "uneven belt": lambda x, y: (0 * x, 0.004 * np.sin(y / 0.04)),
    "bowed beam": lambda x, y: (0.2 * (y - 0.3) ** 2, 0 * y),
}


@pytest.mark.parametrize("flaw", FLAWS.values(), ids=FLAWS)
def test_the_frames_show_the_form_of_a_flaw(drilled, flaw):
    rng, noise_m, tracks = np.random.default_rng(0), 0.001, []
    for shot in drilled.shots:
        path = shot.track.paddle_stepped
        seen = rng.normal(path + np.transpose(flaw(*path.T)), noise_m)
        tracks.append(distortion.gaps(replace(shot.track, paddle_seen=seen), Placement(), noise_m))
    chart = Chart.of(drilled.truth.theory)
    error_map = distortion.fitted(chart, tracks, map_of(Placement()))

    plans = [drilled.truth.theory.plan(shot.strike) for shot in drilled.shots if shot.strike]
    strokes = np.array([(*plan.position, *plan.velocity) for plan in plans])
    mapped = (displacements(chart, strokes) @ error_map[..., None])[..., 0]
    # The map is known only up to a constant.
    assert np.std(mapped - flaw(*strokes.T[:2]), axis=1).max() < 0.0004


def test_tracks_that_show_nothing_leave_the_map_as_it_was(drilled):
    track, expected = drilled.shots[0].track, map_of(Placement((0.002, 0.001), 0.003))
    blind = replace(track, paddle_seen=track.paddle_seen * np.nan)
    tracks = [distortion.gaps(blind, Placement(), 0.001)]
    assert distortion.fitted(Chart.of(drilled.truth.theory), tracks, expected) is expected
