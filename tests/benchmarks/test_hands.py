from benchmarks.hands import Bench, play
from phantompuck.hal.aligning import measure_alignment
from phantompuck.hal.sweeping import sweep_workspace


def test_a_rod_of_nearly_the_rails_colour_may_hide_their_edges():
    bench = Bench("second", seed=8001)
    alignment = measure_alignment(bench.rig(bench.clicked)[0], bench.clicked)
    aligned = bench.clicked.with_alignment(alignment)
    toured = aligned.with_robot(sweep_workspace(*bench.rig(aligned)))
    assert play(bench, toured, seconds=2, seed=8001) == {"frames": 160, "paused": 0}
