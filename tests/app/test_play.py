import pytest

from phantompuck.app.jobs.match import play_match
from phantompuck.app.options import Settings
from phantompuck.core.errors import BadInput
from tests.cli import run, run_json

TABLE = """
[table]
length_m = 1.0
width_m = 0.6
{goal}
[puck]
radius_m = 0.032
[paddle]
radius_m = 0.05
[drive]
kinematics = "hbot"
steps_per_m = 16000
max_speed_m_s = 1.0
max_accel_m_s2 = 10
travel_x_m = [0.065, 0.44]
travel_y_m = [0.065, 0.535]
{camera}
"""


def test_a_game_is_won_and_its_shots_are_stored(tmp_path):
    game = run_json("play", "--opponent", "human", "--to", 5, "--state", tmp_path)
    assert game["goals_for"] > game["goals_against"]
    assert game["shots_faced"] >= game["saves"] > 0
    assert 0 <= game["goals_for"] - game["seen"]["goals_for"] <= 1
    assert run_json("status", "--state", tmp_path)["total_shots"] == game["total_shots"] > 5


def test_the_same_seed_plays_the_same_game_and_calls_the_goals(tmp_path, capsys):
    first, second = (
        play_match(Settings(state=tmp_path / name, seed=4), "human", 25) for name in "ab"
    )
    assert first.as_json() == second.as_json()
    assert "Goal! Robot " in capsys.readouterr().err
    assert f"Robot {first.score.goals_for}, human " in first.as_text()


def test_a_match_ends_with_a_winner_and_the_terminal_calls_each_goal_of_it(tmp_path, capsys):
    game = play_match(Settings(state=tmp_path), "person-1", to=2)
    assert (game.score.goals_for, game.as_json()["winner"]) == (2, "robot")
    assert "The winner is the robot." in game.as_text()
    calls = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Goal!")]
    assert len(calls) == game.score.goals
    assert calls[-1] == f"Goal! Robot 2, person-1 {game.score.goals_against}."


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        (("--opponent", "pro"), "hobby, keeper"),
        (("--seconds", "nan"), "above 0"),
        (("--to", "0"), "such as 7"),
    ],
)
def test_a_bad_option_is_refused_before_any_state_is_made(tmp_path, option, remedy):
    result = run("play", *option, "--state", tmp_path / "state")
    assert result.returncode == 2
    assert remedy in result.stderr
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(
    ("goal", "camera", "remedy"),
    [
        ("", "", "table.goal_width_m"),
        ("goal_width_m = 0.24", '[camera]\ndevice = "absent"', "Leave --opponent out"),
    ],
)
def test_a_rig_that_cannot_play_this_game_is_refused(tmp_path, goal, camera, remedy):
    (rig := tmp_path / "rig.toml").write_text(TABLE.format(goal=goal, camera=camera))
    with pytest.raises(BadInput, match=remedy):
        play_match(Settings(str(rig), tmp_path / "state"), "hobby", 1)
