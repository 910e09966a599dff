import cmath
import math
from dataclasses import replace

import pytest

from phantompuck.controller.aiming import Strategy
from phantompuck.controller.learner import FrozenLearner
from phantompuck.controller.orders import Orders
from phantompuck.core.spec import load_spec
from tests.controller.diagnosis.drilling import Drilling


class Noting(FrozenLearner):
    """Keeps each strike, and says that the belts have this much play."""

    def __init__(self, spec, play_m):
        super().__init__(spec)
        self.orders, self.strikes = Orders(play_m=play_m), []

    def learn(self, request):
        self.strikes += filter(None, [request.strike])
        return replace(super().learn(request), orders=self.orders)


@pytest.mark.parametrize(
    ("kinematics", "belts"), [("cartesian", (1, 1j)), ("hbot", (1 + 1j, 1 - 1j))]
)
def test_where_there_is_play_every_stroke_moves_both_belts(kinematics, belts):
    spec = load_spec("sim")
    spec = spec.model_copy(
        update={"drive": spec.drive.model_copy(update={"kinematics": kinematics})}
    )

    def least_share(play_m):
        Drilling(spec, 0, learner := Noting(spec, play_m), [], run=0).play(9)
        theory = Strategy.nominal(spec).theory
        headings = [cmath.phase(complex(*theory.plan(each).velocity)) for each in learner.strikes]
        assert play_m or not any(each.aim.heading for each in learner.strikes)
        return min(abs(math.cos(way - cmath.phase(belt))) for way in headings for belt in belts)

    assert least_share(0.0) < 0.2 < 0.25 < least_share(0.007)
