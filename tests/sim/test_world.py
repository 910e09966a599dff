import cmath
import math
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phantompuck.core.errors import BadInput
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.sim import Bounce, EndLine, Goal, Serve, Touch, World
from phantompuck.sim.table import Motion, Table
from phantompuck.sim.world import MAX_EVENTS
from tests.sim import trials
from tests.sim.tables import ICE, PADDLE, PUCK, SPEC, Line, ice, only


@pytest.mark.parametrize("speed", [1, 2, 8, 12])
def test_a_deflection_agrees_with_the_closed_form(speed):
    rng, player = random.Random(speed), trials.Ours(trials.DRAG_ONLY)
    for _ in range(20):
        shot = trials.deflection(rng, speed)
        assert shot.error(player.play(shot)) < 1e-4


@pytest.mark.parametrize("preset", trials.PRESETS)
def test_the_puck_leaves_only_through_a_goal(preset):
    goals, escaped = trials.escapes(preset, seed=3, shots=100)
    assert goals > 5
    assert escaped == 0


@given(st.floats(0, 1), st.floats(0, 0.6), st.floats(0, math.tau), st.floats(0, 12))
def test_a_table_with_sharp_corners_and_no_goals_holds_the_puck(x, y, heading, speed):
    table = {"length_m": 1.0, "width_m": 0.6}
    spec = RigSpec.model_validate({**SPEC.model_dump(exclude_unset=True), "table": table})
    world = World(spec, Line(), seed=1)
    world.serve((x, y), (speed * math.cos(heading), speed * math.sin(heading)))
    for look in range(50):
        assert world.scene(look * 0.02).puck in spec.table.surface.inset(PUCK - 0.0015)


def test_drag_and_friction_slow_the_puck_as_the_closed_form_says():
    drag, friction, speed = 0.4, 0.2, 0.5
    world = ice(drag_per_s=drag, friction_m_s2=friction)
    world.serve((0.3, 0.3), (speed, 0.0))
    stop_s = math.log(1 + drag * speed / friction) / drag
    scene = world.scene(stop_s + 1)
    assert scene.puck[0] == pytest.approx(0.3 + (speed - friction * stop_s) / drag, abs=1e-4)
    assert scene.puck_velocity == pytest.approx((0, 0), abs=1e-9)


def test_tilt_moves_a_resting_puck_only_if_it_beats_friction():
    held, sliding = (ice(tilt_y_m_s2=tilt, friction_m_s2=0.05) for tilt in (0.04, 0.15))
    for world in (held, sliding):
        world.serve((0.5, 0.3))
    assert held.scene(1.0).puck == (0.5, 0.3)
    assert sliding.scene(1.0).puck == pytest.approx((0.5, 0.35), abs=1e-4)
    assert sliding.scene(60.0).puck[1] == pytest.approx(0.6 - PUCK, abs=1e-3)


@pytest.mark.parametrize("speed", [0.5, 1, 6])
def test_a_rail_gives_back_less_of_a_faster_puck(speed):
    world = ice()
    world.serve((0.5, 0.3), (0.0, speed))
    world.advance_to(0.3 / speed)
    [bounce] = only(Bounce, world.events())
    assert bounce.rail == "left"
    assert bounce.time == pytest.approx((0.3 - PUCK) / speed, abs=1e-5)
    assert bounce.outgoing[1] == pytest.approx(-speed * (0.85 - 0.02 * (speed - 1)))


@pytest.mark.parametrize(("spin", "along"), [(0, 0.0), (100, -0.185), (-100, 0.185), (3, -PUCK)])
def test_spin_throws_the_puck_along_the_rail(spin, along):
    world = ice()
    world.serve((0.5, 0.3), (0.0, -1.0), spin)
    assert world.scene(0.3).puck_velocity == pytest.approx((along, 0.85), abs=1e-6)


def test_a_rounded_corner_leads_the_puck_round():
    world = ice()
    world.serve((0.6, 0.6 - PUCK - 0.001), (2.0, 0.0))
    vx, vy = world.scene(0.25).puck_velocity
    assert "corner" in {bounce.rail for bounce in only(Bounce, world.events())}
    assert vy < -1
    assert abs(vx) < 0.3


@pytest.mark.parametrize(("y", "last"), [(0.33, Goal), (0.5, Bounce)])
def test_the_end_line_is_told_at_the_mouth_and_at_the_rail_alike(y, last):
    world = ice()
    world.serve((0.5, y), (2.0, 0.0))
    scene = world.scene(0.3)
    serve, line, after = world.events()
    assert (type(serve), type(line), type(after)) == (Serve, EndLine, last)
    assert (line.end, line.y) == ("far", pytest.approx(y))
    assert line.time == pytest.approx((0.5 - PUCK) / 2, abs=1e-5)
    assert (scene.puck is None) == (last is Goal)


def test_a_post_turns_the_puck_away():
    world = ice()
    world.serve((0.5, 0.415), (2.0, 0.0))
    assert world.scene(0.4).puck_velocity[0] < -1


def test_a_moving_paddle_gives_the_puck_its_speed():
    world = ice(Line((0.1, 0.3), (1.0, 0.0), stop_s=0.3))
    world.serve((0.3, 0.3))
    world.advance_to(0.2)
    [touch] = only(Touch, world.events())
    assert touch.by == "robot"
    assert touch.time == pytest.approx(0.2 - PUCK - PADDLE)
    assert touch.outgoing == pytest.approx((1.75, 0))


@pytest.mark.parametrize("aside", [0.0, 0.005, 0.02, 0.05])
@pytest.mark.parametrize("gap", [0.0, 0.01])
def test_a_pinched_puck_does_not_shoot_out(aside, gap):
    world = ice(Line((0.3, 0.3), (0.0, -1.0), stop_s=0.235))
    world.serve((0.3 + aside, PUCK + gap))
    scenes = [world.scene(ms / 1000) for ms in range(400)]
    assert max(math.hypot(*scene.puck_velocity) for scene in scenes) <= 1.76
    assert math.hypot(*scenes[-1].puck_velocity) < 1.25
    assert min(scene.puck[1] for scene in scenes) >= PUCK - 1e-5


def test_a_puck_put_down_on_the_paddle_slides_off_gently():
    world = ice(Line((0.3, 0.3)))
    world.serve((0.3, 0.3))
    scene = world.scene(1.0)
    assert math.dist(scene.puck, scene.paddle) > PUCK + PADDLE
    assert math.hypot(*scene.puck_velocity) < 0.2


def test_the_paddle_is_where_its_steps_and_its_flaws_put_it():
    hidden = replace(ICE, paddle_offset_m=(0.002, -0.005), scale_error=0.01)
    world = World(SPEC, Line((0.2525, 0.4)), hidden=hidden)
    assert world.scene(0.1).paddle == pytest.approx((0.2545, 0.396))


def test_looking_changes_nothing_and_never_asks_the_source_ahead():
    def ending(looks):
        paddle = Line((0.1, 0.29), (0.4, 0.0), stop_s=0.7)
        world = World(SPEC, paddle, seed=5)
        world.serve((0.8, 0.4), (-1.5, -0.3))
        for look in range(1, looks + 1):
            scene = world.scene(look / looks)
            assert paddle.latest_asked <= look / looks
        assert only(Touch, world.events())
        return scene.puck

    assert ending(1) == pytest.approx(ending(777), abs=1e-4)


def test_the_recent_past_can_be_seen_again():
    world = ice()
    world.serve((0.5, 0.3), (1.0, 3.0))
    then = world.scene(0.1)
    world.advance_to(0.2)
    world.intrude((0.2, 0.2))
    world.remove_puck()
    now = world.scene(0.35)
    assert (now.puck, now.intruder) == (None, (0.2, 0.2))
    assert world.scene(0.1) == then


def test_events_that_nobody_collects_do_not_pile_up():
    world = ice()
    for _ in range(MAX_EVENTS + 10):
        world.serve((0.5, 0.3))
    assert len(world.events()) == MAX_EVENTS
    assert world.events() == []


@pytest.mark.parametrize(
    "serve",
    [((2, 0.3), (0, 0)), ((math.nan, 0.3), (0, 0)), ((0.5, 0.3), (math.nan, 0)), ((0, 0), (99, 0))],
)
def test_an_impossible_serve_is_refused(serve):
    world = ice()
    with pytest.raises(BadInput, match="Cannot serve"):
        world.serve(*serve)
    assert world.scene(0.1).puck is None


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(0, 1.5), st.floats(0.01, 1), st.floats(0, 1))
def test_a_puck_that_leans_on_a_rail_neither_sinks_in_nor_stalls_time(x, y, friction, bounce, grip):
    world = ice(
        tilt_x_m_s2=x,
        tilt_y_m_s2=y,
        friction_m_s2=friction,
        rail_restitution=bounce,
        rail_friction=grip,
    )
    world.serve((0.9, 0.55), (0.1, 0.1))
    for second in range(1, 8):
        puck = world.scene(second).puck
        assert puck is None or trials.is_on_table(SPEC, puck, slack=1e-4)


def test_a_puck_that_crosses_the_mouth_meets_the_post():
    impact = Table(SPEC, ICE).sweep(0.015 + 0.25j, 0.021 + 0.19j)
    assert abs(impact.position - 0.18j) == pytest.approx(PUCK, abs=1e-5)


def test_a_strike_does_not_depend_on_the_one_before():
    rng, used = random.Random(0), Table(SPEC, ICE)
    for _ in range(50):
        normal = cmath.rect(1, rng.uniform(0, math.tau))
        puck = Motion(-normal * complex(rng.uniform(0, 4), rng.uniform(-2, 2)), rng.uniform(-9, 9))
        strike = normal, normal * rng.uniform(0, 2), puck, 0.7, 0.1
        assert used.strike(*strike) == Table(SPEC, ICE).strike(*strike)


def test_the_rails_in_a_corner_do_not_depend_on_where_the_puck_has_been():
    spec = load_spec("sim")
    rng, used = random.Random(0), Table(spec, ICE)
    used.rails_near(0.5 + 0.3j, 1.0)
    for _ in range(50):
        place = used.clear_of_rails(complex(rng.uniform(0, 0.07), rng.uniform(0, 0.07)))
        assert used.rails_near(place, 0.01) == Table(spec, ICE).rails_near(place, 0.01)
