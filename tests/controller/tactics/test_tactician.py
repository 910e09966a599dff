import math
import random
import statistics

import numpy as np
import pytest

from phantompuck.controller.aiming import Lane
from phantompuck.controller.estimation import TableModel
from phantompuck.controller.imitation import zone
from phantompuck.controller.orders import Orders, Probe
from phantompuck.controller.tactics import Difficulty
from phantompuck.core.errors import BadInput
from phantompuck.core.spec import load_spec
from phantompuck.sim import Touch
from phantompuck.sim.players import Hobby, Human, Pointer
from tests.controller.tactics.rink import Rink

PRESETS = ("sim", "sim-small", "sim-large")
SERVE = (0.33, 0.25)


def last_strike(rink):
    return [move.strike for move in rink.moves if move.strike][-1]


@pytest.mark.parametrize("preset", PRESETS)
def test_it_beats_the_hobby_strategy_and_keeps_the_score(preset):
    rink = Rink(preset)
    rink.sim.set_opponent(Hobby(rink.spec))
    rink.sim.start_game()
    assert rink.run(240, lambda _: rink.goals.count("far") == 3)
    rink.run(0.9)
    assert rink.keeper.score.goals_for == 3
    assert rink.keeper.score.goals_against == rink.goals.count("near") <= 1
    assert {"guard", "block", "trap", "strike"} <= {move.name for move in rink.moves}


@pytest.mark.parametrize("side", [-1, 1])
def test_it_blocks_a_bank_shot_that_beats_a_paddle_at_home(side):
    def goals(awake):
        rink = Rink()
        rink.sim.serve((0.8, 0.3))
        rink.run(0.3)
        if not awake:
            rink.rig.disarm()
        rink.sim.serve((0.8, 0.3), (-3.0, side * 1.8))
        rink.run(0.6)
        return rink.goals

    assert goals(awake=False) == ["near"]
    assert goals(awake=True) == []


@pytest.mark.parametrize("lost_frame", [None, 1])
@pytest.mark.parametrize("start_y", np.linspace(0.42, 0.52, 6).tolist())
def test_it_never_wavers_over_a_hard_bank_shot_once_it_has_seen_it_leave(start_y, lost_frame):
    """Some of these meet the rail between the first two readings."""
    rink, start, moving = Rink(), (0.8, start_y), []
    rink.sim.serve(start)
    rink.run(0.5)

    def hidden(puck):
        moving.extend([len(rink.moves)] * (math.dist(puck, start) > 0.02))
        return len(moving) - 1 == lost_frame

    rink.hidden = hidden
    rink.sim.serve(start, (-6.5, 6.5 * (0.568 - start_y + 0.27) / 0.8))
    rink.run(0.1)
    first = rink.moves[moving[0] : moving[0] + 4]
    assert all(move.plan.position[1] > 0.31 for move in first), [m.plan.position for m in first]


@pytest.mark.parametrize("side", [-1, 1])
def test_it_narrows_the_angle_against_a_shot_too_quick_to_react_to(side):
    rink = Rink("sim-small")
    start = 0.54, 0.2175 + side * 0.15
    rink.sim.serve(start)
    rink.run(0.6)
    rink.sim.serve(start, (-8.0, -side * 8.0 * (0.15 - 0.049) / 0.54))
    rink.run(0.3)
    assert rink.touches
    assert "near" not in rink.goals


def test_a_stroke_that_is_waiting_follows_each_frame_and_is_dropped_with_the_puck():
    rink = Rink()
    rink.sim.serve(SERVE, (0.0, 0.1))
    assert rink.run(1.0, lambda _: rink.moves[-1].plan.is_stroke)
    rink.run(0.04)
    assert len({move.plan.position for move in rink.moves[-3:]}) == 3
    assert rink.moves[-1].plan.is_stroke
    rink.sim.serve((0.8, 0.5))
    rink.run(0.07)
    assert not rink.moves[-1].plan.is_stroke
    assert not rink.touches


def test_a_trap_leaves_a_quick_puck_drifting_across_the_table():
    rink = Rink()
    rink.player.opponent.form = lambda kind: 0.01  # nothing has been scoring
    rink.run(0.1)
    rink.sim.serve((0.9, 0.2))
    rink.run(0.6)
    rink.sim.serve((0.9, 0.2), (-1.6, 0.0))
    assert rink.run(1.0, lambda _: rink.touches)
    vx, vy = rink.touches[0].outgoing
    assert 0.3 < vx < 0.6
    assert 0.2 < vy < 0.7


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("place", [(0.2, 0.0), (0.3, 1.0), (0.0, 0.2), (0.0, 0.8)])
def test_it_frees_a_puck_from_a_rail_without_pinching_it(preset, place):
    rink = Rink(preset)
    table = rink.spec.table
    rink.sim.serve((place[0] * table.length_m, place[1] * table.width_m))
    assert rink.run(8, rink.is_away)
    assert rink.goals == []
    # Squeezed, the puck would sink into the paddle.
    reach = rink.spec.puck.radius_m + rink.spec.paddle.radius_m
    assert min(math.dist(scene.puck, scene.paddle) for scene in rink.scenes) > reach - 0.003


def test_it_frees_a_puck_from_a_corner():
    rink = Rink("sim-large")
    rink.sim.serve((0.0, 0.0))
    assert rink.run(10, rink.is_away)
    assert "clear" in {move.name for move in rink.moves}


@pytest.mark.parametrize("speed", [0.3, 0.6, 1.0])
def test_a_puck_that_slides_along_the_end_rail_is_not_turned_in(speed):
    rink = Rink()
    rink.sim.serve((0.035, 0.06), (0.0, speed))
    assert rink.run(8.0, rink.is_away)
    assert rink.goals == []


@pytest.mark.parametrize(
    ("y", "lanes"), [(0.45, {Lane.DIRECT, Lane.RIGHT}), (0.15, {Lane.DIRECT, Lane.LEFT})]
)
def test_it_shoots_where_the_opponent_is_not(y, lanes):
    rink, opponent = Rink(), Pointer(Rink().spec)
    opponent.point_at((0.6, y))
    rink.sim.set_opponent(opponent)
    rink.run(0.5)
    rink.sim.serve((0.33, 0.3))
    assert rink.run(2.0, lambda _: rink.goals)
    assert rink.goals == ["far"]
    assert last_strike(rink).aim.lane in lanes
    assert not any(isinstance(e, Touch) and e.by == "opponent" for e in rink.events)


@pytest.mark.parametrize(
    ("orders", "lanes"),
    [
        (Orders(probe=Probe(Lane.DIRECT)), {Lane.DIRECT}),
        (Orders(probe=Probe(Lane.LEFT)), {Lane.LEFT}),
    ],
)
def test_it_obeys_the_fault_log(orders, lanes):
    rink = Rink(orders=orders)
    rink.sim.serve(SERVE)
    assert rink.run(2.0, rink.is_away)
    assert last_strike(rink).aim.lane in lanes


def test_it_plays_a_copied_shot_when_its_own_have_failed():
    table = TableModel.nominal(load_spec("sim"))
    zones = [zone(table, x, y) for x in (0.1, 0.4) for y in (0.1, 0.5)]
    rink = Rink(orders=Orders(repertoire=dict.fromkeys(zones, (Lane("left-right"),))))
    rink.player.opponent.form = lambda kind: 1.0 if kind.route == "double bank" else 0.01
    rink.sim.serve(SERVE)
    assert rink.run(3.0, lambda _: rink.goals)
    aim = last_strike(rink).aim
    assert (aim.lane, aim.copied, rink.goals) == (Lane("left-right"), True, ["far"])


def test_a_puck_that_is_lifted_in_mid_stroke_and_put_back_is_played():
    rink = Rink()
    rink.sim.serve(SERVE)
    assert rink.run(2.0, lambda _: rink.moves[-1].name == "strike")
    rink.sim.remove_puck()
    rink.run(2.0)
    assert math.dist(rink.scenes[-1].paddle, (0.065, 0.3)) < 0.005
    rink.sim.serve((0.3, 0.4))
    rink.run(0.35)
    assert math.dist(rink.scenes[-1].paddle, (0.065, 0.3)) < 0.005
    assert rink.run(2.0, rink.is_away)
    assert rink.keeper.score.goals == 0


def test_a_puck_that_has_lain_still_is_asked_for_and_not_struck():
    rink = Rink()
    rink.rig.disarm()
    rink.sim.serve(SERVE)
    rink.run(4.0)
    rink.rig.arm()
    rink.run(2.0)
    assert rink.touches == []
    assert "stuck" in rink.moves[-1].request


def test_a_puck_that_a_hand_has_held_for_long_is_played_once_the_hand_is_gone():
    rink = Rink()
    rink.sim.intrude(SERVE)
    rink.sim.serve(SERVE)
    rink.run(4.0)
    rink.sim.intrude(None)
    assert rink.run(4.0, rink.is_away)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_child_level_has_a_slow_paddle_and_soft_shots(preset):
    rink, rng = Rink(preset, Difficulty.CHILD), random.Random(1)
    table = rink.spec.table
    for _ in range(6):
        place = 0.55 * table.length_m, table.width_m * rng.uniform(0.3, 0.7)
        rink.sim.serve(place, (-rng.uniform(0.3, 0.9), rng.uniform(-0.2, 0.2)))
        rink.run(12.0, lambda s: s.puck is None or (rink.is_away(s) and s.puck_velocity[0] > 0))
    assert len(rink.touches) >= 3
    assert rink.top_paddle_speed < 0.45
    speeds = [math.hypot(*touch.outgoing) for touch in rink.touches]
    assert statistics.median(speeds) < 0.8
    assert max(speeds) < 1.2


@pytest.mark.parametrize(("level", "least", "most"), [("child", 3, 8), ("hard", 0, 0)])
def test_a_childs_soft_shots_go_in_at_the_child_level_alone(level, least, most):
    rink = Rink(difficulty=Difficulty(level))
    for _ in range(8):
        rink.sim.serve((0.8, 0.3))
        rink.run(1.0)
        rink.sim.serve((0.8, 0.3), (-0.9, 0.0))
        rink.run(1.2)
    assert least <= rink.goals.count("near") <= most


def test_the_level_can_change_in_play():
    rink = Rink()
    rink.sim.set_opponent(Human(rink.spec))
    rink.sim.start_game()
    rink.run(5.0)
    assert rink.top_paddle_speed > 1.5
    rink.player.difficulty = Difficulty.named("Child")
    rink.run(0.3)
    rink.scenes.clear()
    rink.run(5.0)
    assert rink.top_paddle_speed < 0.45


def test_an_unknown_level_is_refused():
    with pytest.raises(BadInput, match="child, easy, medium, hard"):
        Difficulty.named("insane")
