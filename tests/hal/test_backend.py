"""A back end that a rig file names: how it is found, checked, limited and closed."""

import csv
import itertools
import json
import re
import sys

import pytest

from phantompuck.core.clock import SteppedClock
from phantompuck.core.errors import BadInput, RigFault
from phantompuck.core.motion import Plan
from phantompuck.core.spec import load_spec
from phantompuck.hal import RigState
from phantompuck.hal.connect import connect
from phantompuck.hal.contract import watch
from phantompuck.hal.frame_rate import measure_rate
from tests import cli
from tests.core.test_spec import CLEAN

MODULE = """
import numpy as np
from phantompuck.core.clock import SteppedClock
from phantompuck.core.observation import MotorReport, Sighting
from phantompuck.hal import Backend

class Whole:
    position, homed, closed = (0.2, 0.3), False, 0

    def __init__(self):
        self.clock = SteppedClock()

    def read(self):
        self.clock.sleep_until(self.clock.now() + 1 / 60)
        return Sighting(self.clock.now(), puck=np.array([0.9, 0.3]), paddle=list(self.position))

    def report(self, time):
        return MotorReport(self.position if self.homed else None, self.homed)

    def home(self, seen):
        self.homed = True

    def arm(self): ...
    def follow(self, plan): ...
    def halt(self): ...

    def close(self):
        self.closed += 1

def open_rig(spec, options):
    global whole, given
    whole, given = Whole(), options
    return Backend(motors=whole, sensor=whole, clock=whole.clock)
"""
BACKEND = '[backend]\nopen = "my_rig:open_rig"\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes the rig file and its module, with `old` replaced by `new` in both."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(old="", new="", more=""):
        (tmp_path / "my_rig.py").write_text(MODULE.replace(old, new))
        (tmp_path / "rig.toml").write_text((CLEAN + BACKEND + more).replace(old, new))
        return str(tmp_path / "rig.toml")

    yield write
    sys.modules.pop("my_rig", None)


def test_it_counts_as_real_gets_its_options_as_written_and_is_closed_once(write):
    connection = connect(write(more="[backend.options]\nCamelCase = { Inner = [1, 2] }"))
    with connection.rig as rig:
        assert (rig.limits.speed, rig.consent, connection.simulation) == (0.8, False, None)
        assert not rig.clock.realtime
        assert rig.observe().puck == (0.9, 0.3)
    module = sys.modules["my_rig"]
    assert module.given == {"CamelCase": {"Inner": [1, 2]}}
    assert module.whole.closed == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("my_rig:", "my_rug:", "module my_rug, which is not in"),
        ("my_rig:open_rig", "my_rig.py:open_rig", "without .py"),
        (":open_rig", "", "my_rig:open_rig"),
        (":open_rig", ":opener", r"my_rig\.py has no function opener"),
        ("import numpy", "import not_installed", r"No module named 'not_installed' at .*line 2\."),
        ("class Whole:", "class Whole", r"SyntaxError.*my_rig\.py, line 7"),
        ("Whole(), options", "Whole(), options['port']", r"KeyError: 'port' at .*my_rig\.py, line"),
        ("Whole(), options", "exit(0), options", "SystemExit"),
        ("return Backend", "Backend", "returned None. Make it return a phantompuck.hal.Backend"),
        ("def halt", "def stop", "as motors, which lacks halt"),
        ("clock=whole.clock", "clock=SteppedClock", r"Give an instance: SteppedClock\(\)"),
        ("motors=whole, ", "", "has no motors"),
        ("sensor=whole, ", "", "camera.device is missing.*a sensor or frames"),
    ],
)
def test_a_module_that_cannot_be_used_is_refused_with_the_cause(write, old, new, message):
    with pytest.raises(BadInput, match=message):
        connect(write(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return Sighting(", "return dict(time=", r"read\(\) returned an object of type dict"),
        ("[0.9, 0.3]", "[900, 300]", "in metres"),
        ("Sighting(self.clock.now()", "Sighting(1.8e9", "gave the time 1800000000.0 when its"),
        ("+ 1 / 60", "", "Make it wait"),
        ("+ 1 / 60", "+ 1 / 15", "gives 15 frames a second"),
        ("return MotorReport", "MotorReport", r"report\(\) returned None"),
        ("plan): ...", "plan): 1 / 0", r"follow\(\) raised ZeroDivisionError.*my_rig\.py, line"),
    ],
)
def test_a_part_that_misbehaves_stops_the_rig_and_is_named(write, old, new, message):
    def play():
        rig.arm()
        watch(rig, 5)

    with connect(write(old, new)).rig as rig:
        with pytest.raises(RigFault, match=message):
            play()
        assert rig.state is RigState.STOPPED
        assert rig.send(Plan((0.2, 0.3))) is None


def test_a_puck_at_nan_is_unseen(write):
    with connect(write("[0.9, 0.3]", "[np.nan, np.nan]")).rig as rig:
        assert rig.observe().puck is None


def test_with_no_clock_readings_are_stamped_as_they_arrive(write):
    with connect(write(", clock=whole.clock", "")).rig as rig:
        before, seen, after = rig.clock.now(), rig.observe(), rig.clock.now()
        assert rig.clock.realtime
        assert before <= seen.time + rig.spec.camera.delay_s + 1e-9 <= after + 2e-9


FRAMES = """
import cv2
import numpy as np
from phantompuck.core.clock import SteppedClock
from phantompuck.core.frame import Frame
from phantompuck.hal import Backend

class Camera:
    index, clock = -1, SteppedClock()

    def read(self):
        self.index += 1
        if self.index == 10:
            raise KeyboardInterrupt
        self.clock.sleep_until(self.index / 60)
        image = np.full((240, 320, 3), 230, np.uint8)
        cv2.circle(image, (100 + 4 * self.index, 120), 12, (30, 30, 200), cv2.FILLED)
        return Frame(image, self.clock.now(), self.index)

    def close(self):
        print("closed", file=open("closings.txt", "a"))

def open_rig(spec, options):
    return Backend(frames=Camera(), clock=Camera.clock)
"""


def test_track_follows_the_puck_in_its_frames_and_closes_it_once(write, tmp_path):
    rig = write(MODULE, FRAMES, more="[camera]\nwidth_px = 320\nheight_px = 240")
    result = cli.run("track", "camera", "--rig", rig, "--puck", "100,120,12", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    xs = [float(row["x_px"]) for row in csv.DictReader(result.stdout.splitlines())]
    assert xs == pytest.approx(range(100, 140, 4), abs=0.5)
    assert (tmp_path / "closings.txt").read_text() == "closed\n"


def test_only_a_command_that_opens_the_rig_imports_it_and_only_with_consent(write, tmp_path):
    rig = "--rig", write(more="[backend.options]\npassword = 'hunter2'"), "--state", tmp_path / "s"
    recording = tmp_path / "game.mcap"
    played = cli.run_json("play", *rig, "--yes", "--seconds", 0.5, "--record", recording)
    assert played["goals_against"] == 0
    assert "hunter2" not in load_spec(rig[1]).model_dump_json()

    (tmp_path / "my_rig.py").write_text("raise SystemExit('imported')")
    assert cli.run_json("rerun", recording)["differing"] == 0
    assert cli.run_json("faults", *rig)["revisions"] == []
    refusal = cli.run("learn", *rig)
    assert (refusal.returncode, "--yes" in refusal.stderr) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "stage", "advice"),
    [
        (
            "+ 1 / 60",
            "+ 1 / 30",
            "sensor",
            "gives 30 frames a second, not 60.*lower camera.fps to 30",
        ),
        ("[paddle]", "[camera]\nfps = 10\n[paddle]", "host", "needs 24"),
        ("motors=whole, ", "", "motors", "has no motors"),
    ],
)
def test_doctor_is_not_ready_with_a_slow_camera_or_no_motors(write, old, new, stage, advice):
    report = json.loads(cli.run("doctor", "--rig", write(old, new), "--json").stdout)
    assert (report["ready"], report["stages"][-1]["stage"]) == (False, stage)
    assert re.search(advice, report["stages"][-1]["text"])


def test_frames_that_were_queued_do_not_count_towards_the_rate():
    clock, arrivals = SteppedClock(), (frame / 60 for frame in itertools.count(-50))
    assert measure_rate(lambda: clock.sleep_until(next(arrivals)), clock) == pytest.approx(60)
