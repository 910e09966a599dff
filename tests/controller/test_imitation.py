import json
from dataclasses import replace

import pytest

from phantompuck.controller import imitation
from phantompuck.controller.aiming import Aim, Lane, Strategy, Strike
from phantompuck.controller.aiming.reading import Outcome, Reading
from phantompuck.controller.estimation import PuckState, Rail, Survey, TableModel
from phantompuck.controller.learner import Learner
from phantompuck.controller.loop import Controller
from phantompuck.controller.orders import Orders
from phantompuck.controller.player import Move
from phantompuck.controller.practice import Practice
from phantompuck.controller.shot import Shot
from phantompuck.controller.track import Track
from phantompuck.controller.worker import LearnerWorker
from phantompuck.core.clock import SteppedClock
from phantompuck.core.motion import Plan
from phantompuck.core.spec import load_spec
from phantompuck.hal.simulated import simulated
from phantompuck.sim import Bounce, Hidden
from tests.controller.aiming.table import Truth
from tests.controller.tactics.rink import Rink

SPEC = load_spec("sim")
TABLE = TableModel.nominal(SPEC)
DOUBLE_BANK = (-2.0, 2.75)
DEEP_LEFT, UP_RIGHT = PuckState(0, 0.2, 0.4, 0, 0), PuckState(0, 0.35, 0.2, 0, 0)


class Notebook:
    def __init__(self):
        self.memory = {}

    def remember(self, memory, fitted, revisions):
        self.memory |= memory


class Goalkeeper:
    def act(self, situation):
        return Move("guard", Plan((0.07, 0.3)))


def shown(velocity, at_frame=40, place=(0.8, 0.25)):
    """A learner, resumed from the store, that has seen a puck at the far end hit like this."""
    rig, simulation = simulated(SPEC, SteppedClock(), 0, hidden=Hidden(SPEC.physics))
    learner, notebook = Learner(SPEC, {}), Notebook()
    with LearnerWorker(learner, notebook, rig.clock) as worker:
        controller = Controller(rig, Goalkeeper(), learner.strategy, worker)
        rig.arm()
        for frame in range(at_frame + 130):
            if frame in (0, at_frame):
                simulation.serve(place, velocity if frame else (0.0, 0.0))
            if frame == at_frame + 60:
                simulation.remove_puck()
            controller.step()
    return Learner(SPEC, notebook.memory)


@pytest.fixture(scope="module")
def watched():
    return shown(DOUBLE_BANK)


def lanes(copies, puck):
    return imitation.repertoire(copies).get(imitation.zone(TABLE, puck.x, puck.y), ())


def tried(copies, puck, lane, miss):
    strike = Strike(Aim(lane, 0.3, 1.0, copied=True), puck, 0.0, 0.0)
    outcome = Outcome(0.3 + miss, lane.rails, 0.0, True)
    reading = Reading(Survey((), (), (), 0, 0.0), None, None, outcome)
    theory = Learner(SPEC, {}).strategy.theory
    return imitation.update(copies, theory, Shot(1, strike, Track.of([])), reading)


def test_one_double_bank_is_offered_from_places_that_match_it_in_part(watched):
    assert lanes(watched._copies, DEEP_LEFT) == (Lane("right-left"), Lane("left-right"))
    assert lanes(watched._copies, UP_RIGHT) == (Lane("left-right"),)


@pytest.mark.parametrize("at_frame", [185, 195, 275])
def test_it_is_seen_wherever_it_falls_in_a_long_wait(at_frame):
    assert shown(DOUBLE_BANK, at_frame).orders.repertoire


@pytest.mark.parametrize("velocity", [(-2.0, 3.1), (-2.0, -1.35), (-2.0, 0.1)])
def test_a_miss_or_a_shot_that_it_has_is_not_copied(velocity):
    assert not shown(velocity).orders.repertoire


@pytest.mark.parametrize(
    ("place", "velocity", "routes"),
    [
        ((0.8, 0.56), (-2.6, 2.4), {"left-right", "right-left"}),  # too near the rail to see it go
        ((0.8, 0.25), (-2.0, 3.42), {"left-right-left", "right-left-right"}),
        ((0.8, 0.42), (3.5, 1.5), {"near-left", "near-right"}),
    ],
)
def test_any_sequence_of_rails_is_copied_with_its_mirror_image(place, velocity, routes):
    repertoire = shown(velocity, place=place).orders.repertoire
    assert {lane for lanes in repertoire.values() for lane in lanes} == routes


@pytest.mark.parametrize("name", ["left-right", "near-left"])
def test_it_sets_a_feed_up_and_scores_with_the_copied_shot(name):
    zones = [imitation.zone(TABLE, x, y) for x in (0.1, 0.4) for y in (0.1, 0.5)]
    rink = Rink(orders=Orders(repertoire=dict.fromkeys(zones, (Lane(name),))), player=Practice)
    scored = []
    for y in (0.34, 0.37, 0.4):
        rink.sim.remove_puck()
        rink.run(0.7)
        rink.sim.serve((0.9, y), (-1.2, 0.0))
        rink.events.clear()
        rink.run(4.5, lambda _: rink.goals)
        struck = rink.touches[-1].time
        rails = [e.rail for e in rink.events if isinstance(e, Bounce) and e.time > struck]
        scored += [Lane.of(map(Rail, rails))] if rink.goals == ["far"] else []
    assert scored in ([name] * 2, [name] * 3)
    assert "trap" in {move.name for move in rink.moves}


@pytest.mark.parametrize("name", ["left-right", "right-left"])
def test_on_an_ideal_table_a_nominal_double_bank_hits_to_a_millimetre(name):
    strategy = Strategy.nominal(SPEC)
    strike = strategy.decide(Aim(Lane(name), 0.27, 1.0), PuckState(0.0, 0.25, 0.33, -1.0, 0.2))
    assert abs(Truth(SPEC, Hidden(SPEC.physics)).misses(strategy.theory, strike)[0]) < 0.001


def test_a_double_bank_that_was_stored_without_its_lane_is_still_played():
    facts = ["deep", "double(X1)", "far_rail_first(X1)"]
    skill = {"action": "shoot(X1)", "precondition": facts, "consumes": [], "produces": ["goal"]}
    learner = Learner(SPEC, {"tricks": json.dumps([{"skill": skill | {"harmless": facts}}])})
    assert lanes(learner._copies, DEEP_LEFT) == (Lane("right-left"), Lane("left-right"))


def test_a_success_widens_where_it_is_offered(watched):
    copies = tried(watched._copies, UP_RIGHT, Lane("left-right"), 0.01)
    assert set(lanes(copies, UP_RIGHT)) == {Lane("left-right"), Lane("right-left")}


def test_misses_bar_an_experiment_but_not_what_has_worked(watched):
    copies = tried(watched._copies, DEEP_LEFT, Lane("right-left"), 0.01)
    for _ in range(imitation.PATIENCE):
        for lane in (Lane("right-left"), Lane("left-right")):
            copies = tried(copies, DEEP_LEFT, lane, 0.2)
    assert lanes(copies, DEEP_LEFT) == (Lane("right-left"),)
    assert lanes(copies, replace(DEEP_LEFT, y=0.2)) == (Lane("left-right"),)


def test_a_version_1_copy_of_a_bank_shot_still_loads():
    facts = ["across(X1)", "deep", "off_a_rail(X1)", "rail(X1)"]
    skill = {"action": "shoot(X1)", "precondition": facts, "consumes": [], "produces": ["goal"]}
    stored = [{"skill": skill | {"harmless": facts}, "is_bank": True, "post": 1, "tries": 2}]
    learner = Learner(SPEC, {"tricks": json.dumps(stored)})
    assert [copy.tries for copy in learner._copies] == [2]
    assert not learner.orders.repertoire
