import json
import re
import tomllib
from contextlib import contextmanager, nullcontext
from unittest import mock

import pytest

from phantompuck.app.commissioning import checks
from phantompuck.app.commissioning.checks import Motion, Verdict, examine
from phantompuck.app.commissioning.speed import tour
from phantompuck.app.commissioning.wiring import wiring
from phantompuck.core.clock import SteppedClock
from phantompuck.core.errors import MissingTool, RigFault
from phantompuck.core.spec import load_spec
from phantompuck.core.spec.board import BoardSpec
from phantompuck.hal.emulated import emulated_parts
from phantompuck.hal.parts import Connection, Parts
from phantompuck.hal.simulated import simulated
from phantompuck.sim.board import Gantry
from tests.cli import run

PRESET = load_spec("emulated")
# Half the preset's frame rate: rendering takes half the time, and each check gets fewer readings.
PRESET = PRESET.model_copy(update={"camera": PRESET.camera.model_copy(update={"fps": 40})})


def rig(drive=None, **board):
    drive = PRESET.drive.model_copy(update=drive or {})
    return PRESET.model_copy(update={"drive": drive, "board": BoardSpec(port="any", **board)})


@contextmanager
def emulated(built, described, folder):
    try:
        with emulated_parts(built, described, folder) as parts:
            yield parts
    except MissingTool as error:
        pytest.skip(f"missing tool: {error}")


def test_a_sound_rig_passes_each_check_only_with_consent_and_resumes(tmp_path):
    def verdicts(allowed):
        asked = []

        def may_move(check):
            asked.append(check.name)
            return check.motion in allowed

        return {f.check: f.verdict for f in examine(parts, may_move)}, asked

    with emulated(rig(), rig(), tmp_path) as parts:
        found, _ = verdicts(())
        assert (found["link"], found["wiring"]) == (Verdict.PASSED, Verdict.NEXT)
        with parts.open_link() as link:
            assert link.latest.steps == (0, 0)
        found, _ = verdicts({Motion.SLOW})
        assert (found["homing"], found["speed"]) == (Verdict.PASSED, Verdict.NEXT)
        found, asked = verdicts({Motion.FAST})
        assert set(found.values()) == {Verdict.PASSED}
        assert asked == ["speed"]


@pytest.mark.parametrize("flags", [(False, False, True), (True, True, False)])
def test_a_miswired_rig_is_told_its_keys(tmp_path, flags):
    keys = dict(zip(("swap_motors", "invert_motor_a", "invert_motor_b"), flags, strict=True))
    with emulated(rig(**keys), rig(), tmp_path) as parts, pytest.raises(RigFault) as fault:
        wiring(parts)
    assert {key: f"{key} = true" in str(fault.value) for key in keys} == keys
    assert "steps_per_m" not in str(fault.value)


def test_a_rig_with_no_drive_section_has_it_measured(tmp_path):
    built = rig({"kinematics": "cartesian", "steps_per_m": 8000})
    described = built.model_copy(update={"drive": None})
    expected = r'"cartesian"; drive.steps_per_m near (7[6-9]|8[0-3])\d\d'
    with emulated(built, described, tmp_path) as parts, pytest.raises(RigFault, match=expected):
        wiring(parts)


def test_the_speed_at_which_steps_are_lost_is_found(tmp_path):
    def connect(spec):
        opened, table = simulated(spec, SteppedClock(), seed=1)
        send = opened.send

        def skipping_above_2_m_s(plan):
            if plan.speed_limit > 2 and not table.faults:
                table.inject("lost-steps")
            return send(plan)

        opened.send = skipping_above_2_m_s
        return Connection(opened, table)

    parts = Parts(rig(), tmp_path, SteppedClock(), connect)
    assert "No steps were lost at 1.40" in tour(parts, 1.4, proven=0.8)
    with pytest.raises(RigFault, match=r"lost at 2\.10 m/s.*max_speed_m_s to 1\.12"):
        tour(parts, 2.1, proven=1.4)


def test_tours_keep_to_the_speed_of_play_unless_another_is_named(tmp_path):
    def questions(spec, **options):
        asked, parts = (
            [],
            Parts(spec, tmp_path, SteppedClock(), connect, "board", "link", None, "eye"),
        )
        list(
            examine(parts, lambda check: asked.append(check.warning) or True, again=True, **options)
        )
        return [float(re.search(r"([\d.]+) m/s", warning)[1]) for warning in asked]

    def connect(spec):
        allowed.append(spec.safety.speed_limit_m_s)
        return Connection(*simulated(spec, SteppedClock(), seed=1))

    allowed, limited = [], PRESET.safety.model_copy(update={"speed_limit_m_s": 1.5})
    with mock.patch.object(checks, "CHECKS", ()):
        assert questions(rig()) == allowed == [0.8]
        assert questions(rig(), top_m_s=9) == allowed[1:] == [0.8, 1.4, 2.1, 2.8]
        assert questions(rig().model_copy(update={"safety": limited})) == [0.8, 1.12, 1.5]


@pytest.mark.parametrize(("keys", "twist_m"), [({"invert_twin": True}, 0.013), ({}, 0.0)])
def test_a_doubled_axis_is_tried_over_a_few_millimetres_first(tmp_path, monkeypatch, keys, twist_m):
    twists, turn = [0.0], Gantry.turn
    monkeypatch.setattr(Gantry, "turn", lambda *a: (turn(*a), twists.append(a[0].twist)))
    drive = {"kinematics": "cartesian"}
    built, described = rig(drive, twin_motor="a", **keys), rig(drive, twin_motor="a")
    outcome = pytest.raises(RigFault, match="invert_twin") if keys else nullcontext()
    with emulated(built, described, tmp_path) as parts, outcome:
        wiring(parts)
    assert max(twists) <= twist_m
    assert twists[-1] == 0


def test_init_writes_a_file_that_loads_but_will_not_arm(tmp_path):
    file, port = tmp_path / "rig.toml", f'{tmp_path}/"odd"\nname'
    assert run("init", file, "--port", port, "--model", "UNO").returncode == 0
    assert load_spec(file).board == BoardSpec(port=port, model="uno")
    refusal = run("learn", "--rig", file, "--yes")
    assert refusal.returncode == 2
    assert "[drive] is missing" in refusal.stderr


def test_the_examples_in_the_written_file_are_a_whole_rig(tmp_path):
    run("init", file := tmp_path / "rig.toml", "--port", "COM3")
    head, drive = file.read_text().split("# [drive]")
    file.write_text(head + "[drive]" + drive.replace("\n# ", "\n"))
    assert (
        load_spec(file).drive.steps_per_m == tomllib.loads(file.read_text())["drive"]["steps_per_m"]
    )


def test_a_rig_whose_camera_was_never_chosen_is_not_taken_for_a_bench(tmp_path):
    run("init", file := tmp_path / "rig.toml", "--port", tmp_path / "absent")
    head, drive = file.read_text().split("# [drive]")
    file.write_text(head + "[drive]" + drive.replace("\n# ", "\n"))
    refusal = run("learn", "--rig", file, "--yes")
    assert refusal.returncode == 2
    assert "camera is not calibrated" in refusal.stderr

    file.write_text(file.read_text().replace("\ndevice =", "\n# device ="))
    assert "add bench = true" in run("learn", "--rig", file, "--yes").stderr
    assert "add bench = true" in run("doctor", "--rig", file, "--yes").stdout
    file.write_text(file.read_text().replace("[board]", "[board]\nbench = true"))
    assert "put the paddle at" in run("doctor", "--rig", file).stdout


def test_init_overwrites_nothing(tmp_path):
    (file := tmp_path / "rig.toml").write_text("mine")
    assert run("init", file).returncode == 2
    assert file.read_text() == "mine"


def test_doctor_names_a_missing_port_and_exits_1(tmp_path):
    run("init", file := tmp_path / "rig.toml", "--port", tmp_path / "absent")
    result = run("doctor", "--rig", file, "--state", state := tmp_path / "my state", "--json")
    assert json.loads(result.stdout)["next"].endswith(f'doctor --rig {file} --state "{state}"')
    last = json.loads(result.stdout)["stages"][-1]
    assert result.returncode == 1
    assert (last["stage"], last["verdict"]) == ("link", "failed")
    assert "There is no port" in last["text"]
