import json
import math
import signal
import statistics

import pytest

from phantompuck.app.jobs.practice import practise
from phantompuck.app.session import Session, Settings
from phantompuck.controller.drill import Drill
from tests.cli import run, run_json, start, wait_for_shot
from tests.core.test_spec import CLEAN


def median_miss(errors):
    return statistics.median(math.inf if error is None else abs(error) for error in errors)


@pytest.mark.parametrize("seed", [101, 102])
def test_learning_beats_nominal_physics(tmp_path, seed):
    learned = practise(Settings(state=tmp_path / "a", seed=seed), 40)
    frozen = practise(Settings(state=tmp_path / "b", seed=seed, frozen=True), 40)
    miss = median_miss(learned.true_errors_m[10:])
    assert miss < 0.02
    assert miss < median_miss(frozen.true_errors_m[10:]) / 3


def test_the_miss_as_seen_is_the_true_miss(tmp_path):
    result = practise(Settings(state=tmp_path, seed=3), 20)
    pairs = zip(result.errors_m, result.true_errors_m, strict=True)
    assert median_miss(seen - true for seen, true in pairs if seen and true) < 0.003


def test_the_same_seed_gives_the_same_errors(tmp_path):
    first, second = (
        run_json("learn", "--shots", 12, "--seed", 7, "--state", tmp_path / name) for name in "ab"
    )
    assert first["errors_m"] == second["errors_m"]
    assert first["true_errors_m"] == second["true_errors_m"]
    assert len(first["errors_m"]) == first["total_shots"] == 12
    assert (tmp_path / "a" / "learning.png").read_bytes().startswith(b"\x89PNG")


def test_a_later_run_resumes_on_the_same_table(tmp_path):
    practise(Settings(state=tmp_path, seed=8), 15)
    result = run("learn", "--shots", 9, "--state", tmp_path, "--json")
    assert "shot 16 " in result.stderr
    assert median_miss(json.loads(result.stdout)["true_errors_m"][:5]) < 0.03
    status = run_json("status", "--state", tmp_path)
    assert (status["total_shots"], status["seed"]) == (24, 8)
    assert 0.5 < status["table"]["paddle_restitution"] < 1


def test_each_seed_has_its_own_default_folder():
    practise(Settings(seed=1), 2)
    assert run_json("status", "--seed", 1)["total_shots"] == 2
    assert run_json("status", "--seed", 2)["total_shots"] == 0


def test_alone_the_robot_drills_off_the_far_rail_and_asks_for_the_puck(tmp_path, capsys):
    result = practise(Settings(state=tmp_path, seed=2), 30, solo=True)
    asked = capsys.readouterr().err.count("out of reach")
    assert 1 <= asked < 20
    assert median_miss(result.true_errors_m[10:]) < 0.04


@pytest.mark.parametrize(("lain_s", "is_struck"), [(0, True), (3, False)])
def test_the_drill_leaves_a_puck_that_has_lain_still(tmp_path, lain_s, is_struck):
    with Session(Settings(state=tmp_path), Drill) as session:
        rig, moves = session.rig, set()
        rig.home()
        session.simulation.serve((0.25, 0.3), (0.0, 0.0))
        start = rig.clock.now()
        while rig.clock.now() < start + lain_s:
            session.controller.step()
        rig.arm()
        while rig.clock.now() < start + lain_s + 2:
            moves.add(session.controller.step().step.move.name)
    assert ("strike" in moves) == is_struck


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--inject", "gremlins@3"], "lost-steps"), (["--inject", "tilt"], "tilt@20")],
)
def test_bad_options_exit_2(arguments, message):
    result = run("learn", *arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_mistyped_key_exits_2_with_the_fix_and_no_traceback(tmp_path):
    (rig := tmp_path / "rig.toml").write_text(CLEAN.replace("max_speed_m_s", "max_sped_m_s"))
    result = run("learn", "--rig", rig)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Did you mean max_speed_m_s?" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_real_board_is_not_even_opened_without_a_persons_say(tmp_path):
    (rig := tmp_path / "rig.toml").write_text(
        f"{CLEAN}\n[board]\nport = '{tmp_path}/none'\nbench = true"
    )
    result = run("learn", "--rig", rig)
    assert result.returncode == 2
    assert "--yes" in result.stderr
    assert "no camera" in result.stderr


def test_firmware_that_may_home_by_itself_is_not_restarted_for_the_dashboard(tmp_path):
    board = f"port = '{tmp_path}/none'\nline = 'p,{{x_mm}},{{y_mm}}'\nline_origin_m = [0, 0]"
    (rig := tmp_path / "rig.toml").write_text(f"{CLEAN}\n[camera]\ndevice = 0\n[board]\n{board}\n")
    result = run("learn", "--rig", rig, "--dashboard", 0)
    assert result.returncode == 2
    assert "--yes" in result.stderr


def test_a_kill_loses_no_reported_shot_and_leaves_no_lock(tmp_path):
    with start("learn", "--shots", 10_000, "--state", tmp_path) as process:
        wait_for_shot(process, 5)
        second = run("learn", "--state", tmp_path)
        process.kill()
        reported = 5 + process.stderr.read().count("\nshot ")
    assert second.returncode == 2
    assert "in use by another" in second.stderr
    assert run_json("learn", "--shots", 1, "--state", tmp_path)["total_shots"] > reported


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_cleanly_and_says_so(tmp_path, number):
    with start("learn", "--shots", 10_000, "--state", tmp_path, "--json") as process:
        wait_for_shot(process, 3)
        process.send_signal(number)
        output, _ = process.communicate(timeout=60)
    result = json.loads(output)
    assert number.name in result["stopped"]
    assert result["total_shots"] == len(result["errors_m"]) == len(result["true_errors_m"])


def test_a_double_bank_is_watched_practised_and_kept(tmp_path):
    first = run("learn", "--watch", "--shots", 3, "--seed", 2, "--state", tmp_path)
    assert "Show me a new shot" in first.stderr
    again = run("learn", "--watch", "--shots", 5, "--state", tmp_path, "--json")
    assert "Show me" not in again.stderr
    assert again.stderr.count("left-right") + again.stderr.count("right-left") == 5
    assert median_miss(json.loads(again.stdout)["true_errors_m"]) < 0.07
    assert run("learn", "--watch", "--frozen", "--state", tmp_path).returncode == 2
