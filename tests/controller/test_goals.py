import math

import pytest

from phantompuck.controller.estimation import PuckState, TableModel
from phantompuck.controller.goals import best_offset, on_target, opening
from phantompuck.core.spec import load_spec
from phantompuck.sim import Goal, Hidden, World


class Parked:
    def position(self, time):
        return -1.0, -1.0


@pytest.mark.parametrize("preset", ["sim", "sim-small"])
@pytest.mark.parametrize("slope", [0.0, -0.8, 1.7])
def test_the_opening_is_what_goes_in_off_real_posts_to_a_few_millimetres(preset, slope):
    spec = load_spec(preset)
    table, world = TableModel.nominal(spec), World(spec, Parked(), hidden=Hidden(spec.physics))
    x, speed = 1.1 * spec.puck.radius_m, 2 / math.hypot(1, slope)
    middle = spec.table.width_m / 2 + best_offset(table, x, slope)
    for side in (-1, 1):
        for beyond in (-0.004, 0.004):
            y = middle + side * (opening(table, slope) + beyond)
            world.serve((x, y), (-speed, slope * speed))
            world.advance_to(world.time + 0.3)
            went_in = any(isinstance(event, Goal) for event in world.events())
            foreseen = on_target(table, PuckState(0.0, x, y, -speed, slope * speed)) is not None
            assert went_in == foreseen == (beyond < 0)
