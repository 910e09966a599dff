import pickle

import pytest
from pydantic import TypeAdapter

from phantompuck.controller.aiming import Aim, Lane, Strategy
from phantompuck.controller.aiming.theory import stroke
from phantompuck.controller.estimation import PuckState, Rail, reach
from phantompuck.core.spec import load_spec

STRATEGY = Strategy.nominal(load_spec("sim"))


def test_a_lane_is_the_same_object_however_it_was_made_or_stored():
    lane, aims = Lane.of([Rail.LEFT, Rail.NEAR, Rail.RIGHT]), TypeAdapter(Aim)
    assert lane is Lane("near-left-right") is pickle.loads(pickle.dumps(lane))
    assert aims.validate_json(aims.dump_json(Aim(lane, 0.3, 1.0))).lane is lane


@pytest.mark.parametrize("name", ["left-left", "far", "near-near", "", "left-"])
def test_an_impossible_lane_is_refused(name):
    with pytest.raises(ValueError, match="not a valid"):
        Lane(name)


@pytest.mark.parametrize(
    ("name", "y"),
    [("right", 0.2), ("left-right-left", 0.2), ("near-right", 0.2), ("near-right-left", 0.3)],
)
def test_any_lane_is_aimed_by_the_rails_of_its_mirror_path(name, y):
    theory, lane, puck = STRATEGY.theory, Lane(name), PuckState(0.0, 0.25, y, 0.0, 0.0)
    angle = STRATEGY.decide(Aim(lane, 0.3, 2.0), puck).angle
    leaving = theory.contact.deflect(puck, angle, stroke(2.0, angle))
    arrival = reach(theory.table, leaving, theory.field.high[0])
    assert arrival.state.y == pytest.approx(0.3, abs=0.002)
    assert list(arrival.rails) == [rail for rail, _ in theory.path(lane, puck.place, 0.3)]
