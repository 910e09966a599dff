from benchmarks.hands import Bench, play, trial
from phantompuck.hal.aligning import measure_alignment
from phantompuck.hal.sweeping import sweep_workspace


def test_a_rod_of_nearly_the_rails_colour_may_hide_their_edges():
    bench = Bench("second", seed=8001)
    alignment = measure_alignment(bench.rig(bench.clicked)[0], bench.clicked)
    aligned = bench.clicked.with_alignment(alignment)
    toured = aligned.with_robot(sweep_workspace(*bench.rig(aligned)))
    assert play(bench, toured, seconds=2, seed=8001) == {"frames": 160, "paused": 0}


def test_a_grey_glove_along_the_gantry_is_not_struck():
    """On this gantry, less of the glove shows in its second frame than in its first."""
    counts = trial("ours", 9004, quick=False)["ours", True]
    assert (counts["strokes"], counts["struck"], counts["paused"]) == (2, 0, 0)
