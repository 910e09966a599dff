"""`--emulate` takes a rig file from `doctor` to `play` and touches nothing of the real rig."""

from phantompuck.core.spec import load_spec
from phantompuck.sim.render import Optics
from tests import cli
from tests.app.outside import Robot, eventually, request
from tests.core.test_spec import CLEAN
from tests.firmware_bridge.tools import needs_emulator
from tests.scenarios.workshop import clicks

REAL = """
[camera]
device = "{folder}/no-camera"
width_px = 480
height_px = 320
fps = 40
[board]
port = "{folder}/no-port"
invert_motor_a = true
[backend]
open = "no_such_module:open_rig"
"""


@needs_emulator
def test_a_rig_file_is_rehearsed_in_a_state_of_its_own(tmp_path):
    (file := tmp_path / "rig.toml").write_text(CLEAN + REAL.format(folder=tmp_path))
    rig, spec = ("--rig", file, "--state", tmp_path / "state", "--emulate"), load_spec(file)
    advice = cli.run_json("doctor", *rig)["next"]
    assert "calibrate" in advice
    assert "--emulate" in advice

    optics = Optics.over(spec.table, (480, 320), distortion=0.0)
    shown = clicks(spec, optics, (0.84, 0.42), spec.drive.limits.workspace.centre)
    assert cli.run_json("calibrate", *rig, *shown, "--move")["next_step"] is None
    assert "goals_for" in cli.run_json("play", *rig, "--seconds", 2)
    assert [path.name for path in (tmp_path / "state").iterdir()] == ["emulated"]


@needs_emulator
def test_the_set_up_page_rehearses_too(tmp_path):
    (file := tmp_path / "rig.toml").write_text(CLEAN + REAL.format(folder=tmp_path))
    state = tmp_path / "state"
    with Robot("setup", "--rig", file, "--state", state, "--emulate", "--dashboard", 0) as robot:
        assert request(robot.url + "order", {"command": "camera"})[0] < 300
        eventually((state / "emulated/snapshot.png").exists)
    assert [path.name for path in state.iterdir()] == ["emulated"]
