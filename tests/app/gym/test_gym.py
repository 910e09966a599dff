import copy
import math
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from phantompuck.app.gym import FEATURES, BuiltInPolicy, Settings, run_policy
from phantompuck.core.errors import BadInput
from phantompuck.core.spec import load_spec
from phantompuck.sim.players import Hobby

HOME = np.array([-1.0, 0.0], np.float32)


def towards(x, y):
    """The action for a point of the preset `sim`."""
    return np.clip([(x - 0.2525) / 0.1875, (y - 0.3) / 0.235], -1, 1).astype(np.float32)


def shove(features):
    seen = dict(zip(FEATURES, features, strict=True))
    x, y = seen["puck_x"], seen["puck_y"]
    if not seen["puck_seen"] or x > 0.5 or x < seen["paddle_x"]:
        return HOME
    lean = (y - 0.3) / (1 - x)
    lined_up = abs(seen["paddle_y"] - y - lean * (x - seen["paddle_x"])) < 0.02
    back = -0.1 if lined_up else 0.17
    return towards(x - back, y + lean * back)


def rewards(env, policy, episodes):
    totals = []
    for seed in range(episodes):
        (features, _), total, over = env.reset(seed=seed), 0.0, False
        while not over:
            features, reward, terminated, truncated, _ = env.step(policy(features))
            assert features in env.observation_space
            total, over = total + reward, terminated or truncated
        totals.append(total)
    return totals


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Hit", "Defend", "Prepare", "Game"])
def test_each_environment_passes_the_checker(name):
    check_env(gymnasium.make(f"phantompuck/{name}-v0", rig="sim-large").unwrapped)


def test_hit_rewards_goals_and_not_idleness():
    env = gymnasium.make("phantompuck/Hit-v0")
    assert max(rewards(env, shove, 15)) == 1
    assert max(rewards(env, lambda _: HOME, 3)) == 0


def test_defend_punishes_an_open_goal():
    env = gymnasium.make("phantompuck/Defend-v0")
    assert sum(rewards(env, lambda _: towards(0.44, 0.0), 15)) < sum(
        rewards(env, lambda _: HOME, 15)
    )


def test_defend_rewards_a_puck_that_is_brought_to_rest():
    def give_way(features):
        x, y, vx, vy = features[:4]
        if vx > -0.3:
            return towards(*features[5:7])
        y += vy * (0.3 - x) / vx
        return towards(0.0 if (0.3 - x) / vx < 0.05 else 0.24, y)

    assert max(rewards(gymnasium.make("phantompuck/Defend-v0"), give_way, 60)) == 1


def test_prepare_starts_on_a_rail_and_rewards_freeing_the_puck():
    def brush(features):
        x, y, vx, vy, seen = features[:5]
        if not seen or math.hypot(vx, vy) > 0.15:
            return HOME
        return towards(x - 0.07, features[6] + math.copysign(0.012, y - 0.3))

    env = gymnasium.make("phantompuck/Prepare-v0")
    assert max(rewards(env, lambda _: HOME, 2)) == 0
    x, y = env.step(HOME)[0][:2]
    assert min(x, y, 0.6 - y) < 0.05
    assert max(rewards(env, brush, 15)) == 1


def test_a_game_goes_on_after_a_goal():
    env = gymnasium.make("phantompuck/Game-v0", opponent="human")
    features, total, info = env.reset(seed=1)[0], 0.0, {"goals_for": 0, "goals_against": 0}
    while info["goals_for"] + info["goals_against"] < 2:
        features, reward, terminated, truncated, info = env.step(shove(features))
        total += reward
        assert not terminated
        assert not truncated
    assert total == info["goals_for"] - info["goals_against"]


def test_the_gate_clips_a_wild_action_and_an_impossible_one_is_refused():
    env = gymnasium.make("phantompuck/Defend-v0").unwrapped
    env.reset(seed=0)
    for _ in range(40):
        features = env.step([50.0, -50.0])[0]
    assert features[5:7] == pytest.approx([0.44, 0.065], abs=0.001)
    with pytest.raises(BadInput, match="two numbers"):
        env.step([math.nan, 0.0])


def test_a_policy_plays_a_match_on_a_rig(tmp_path):
    assert run_policy(shove, Settings(state=tmp_path), seconds=20).score.saves > 0


def test_a_policy_that_fails_ends_the_run_and_frees_the_state(tmp_path):
    with pytest.raises(BadInput, match="two numbers"):
        run_policy(lambda _: [0.0], Settings(state=tmp_path), seconds=1)
    assert run_policy(shove, Settings(state=tmp_path), seconds=0.1).stopped is None


def test_reset_honours_its_options_for_one_episode_and_info_holds_the_truth():
    env = gymnasium.make("phantompuck/Defend-v0")
    options = {
        "table": 3,
        "puck_position": np.array([0.9, 0.2], np.float32),
        "puck_velocity": (-0.2, 0.0),
        "paddle_position": [0.3, 0.4],
        "faults": {"weak-air": 0.1},
        "seconds": 0.5,
    }
    features, info = env.reset(seed=0, options=options)
    assert info["state"][:7] == pytest.approx([0.9, 0.2, -0.2, 0, 1, 0.3, 0.4], abs=0.012)
    assert features[5:7] == pytest.approx([0.3, 0.4], abs=0.001)
    assert (env.unwrapped.table, env.unwrapped.simulation.fault_sizes) == (3, {"weak-air": 0.1})
    steps = [env.step(HOME) for _ in range(41)]
    assert (steps[38][3], steps[40][3]) == (False, True)
    features, *_, info = steps[-1]
    assert 0 < abs(features[:2] - info["state"][:2]).max() < 0.01
    env.reset()
    assert env.unwrapped.simulation.faults == ()


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"puck": (0.5, 0.3)}, "puck_position"),
        ({"puck_position": (0.5,)}, "puck_position cannot be"),
        ({"puck_position": (5, 5)}, "Give a point between"),
        ({"paddle_position": (0.9, 0.3)}, "must lie between"),
        ({"faults": ["gremlins"]}, "lost-steps"),
        ({"faults": "tilt"}, "faults cannot be"),
        ({"opponent": "pro"}, "keeper"),
        ({"opponent": 3}, "Give a name"),
    ],
)
def test_a_bad_option_is_refused(options, remedy):
    with pytest.raises(BadInput, match=remedy):
        gymnasium.make("phantompuck/Hit-v0").reset(options=options)


def test_a_stop_by_the_safety_gate_cuts_the_episode_off():
    faults = {"lost-steps": 0.025, "camera-moved": 0.025, "wrong-scale": 0.05}
    env = gymnasium.make("phantompuck/Game-v0", faults=faults)
    for table in range(10):
        env.reset(options={"table": table, "seconds": 1})
        while not (step := env.step([1.0, 1.0]))[3]:
            pass
        if "stopped" in step[4]:
            break
    assert "step count" in step[4]["stopped"]


def test_a_policy_at_the_far_end_sees_and_moves_as_it_would_at_the_near_one():
    seen = []

    def far_side(features):
        seen.append(features)
        return towards(0.2, 0.1)

    env = gymnasium.make("phantompuck/Game-v0", opponent=far_side)
    env.reset(seed=0, options={"puck_position": (0.6, 0.1)})
    info = [env.step(towards(0.3, 0.4)) for _ in range(40)][-1][4]
    assert info["state"][9:] == pytest.approx([0.8, 0.5, 1], abs=0.001)
    assert seen[-1][[0, 1, 5, 6, 9, 10]] == pytest.approx([0.4, 0.5, 0.2, 0.1, 0.7, 0.2], abs=0.015)


@pytest.mark.parametrize("opponent", [shove, "person", "self", Hobby(load_spec("sim"))])
def test_a_copy_goes_on_as_the_original_does_and_leaves_it_alone(opponent):
    def play(env, features, steps):
        for _ in range(steps):
            features, *_, info = env.step(shove(features))
        return features, info["state"]

    env = gymnasium.make("phantompuck/Game-v0", rig="sim-worn", opponent=opponent, faults=["noise"])
    features, _ = play(env, env.reset(seed=2)[0], 150)
    copies = [copy.deepcopy(env)]
    if not callable(opponent):
        copies.append(pickle.loads(pickle.dumps(env)))
    *endings, original = (play(each, features, 250) for each in (*copies, env))
    for ending in endings:
        np.testing.assert_array_equal(ending, original)


def test_the_built_in_tactics_are_a_policy():
    env = gymnasium.make("phantompuck/Hit-v0", table=1)
    assert sum(rewards(env, BuiltInPolicy(env), 20)) >= 3
