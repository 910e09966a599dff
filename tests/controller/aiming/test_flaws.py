"""The whole robot, on mechanisms for which its theory has no term."""

import statistics

import pytest

from phantompuck.controller.learner import Learner
from phantompuck.core.spec import load_spec
from tests.controller.aiming.table import TheoryAlone
from tests.controller.diagnosis.drilling import Drilling

SPEC = load_spec("sim")


@pytest.mark.parametrize(("flaw", "size"), [("wrong-scale", 0.04), ("creep", 0.0003)])
def test_phantoms_cancel_a_flaw_that_the_physics_fit_cannot(flaw, size):
    def median_miss(learner):
        drilling = Drilling(SPEC, 0, learner, [], run=0)
        drilling.play(10)
        drilling.simulation.inject(flaw, size)
        return statistics.median(drilling.play(35).misses[-15:])

    assert median_miss(Learner(SPEC, {})) < 0.02 < median_miss(TheoryAlone(SPEC))
