"""Other people's firmware, as mocks at the far end of a terminal or a loopback socket."""

import math
import re
import socket
import tomllib
from contextlib import ExitStack

import pytest

from phantompuck.core.errors import BadInput, RigFault, SafetyFault
from phantompuck.core.motion import Plan
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.core.spec.kits import SIZES
from phantompuck.hal import RigState
from phantompuck.hal.connect import connect
from phantompuck.hal.contract import *  # noqa: F403
from phantompuck.hal.contract import go, watch
from phantompuck.hal.simulated import Simulation
from phantompuck.sim import Hidden
from tests.hal.firmwares import Evo, PerAxis, PiHockey
from tests.hal.kit_bench import BACKEND, Bench, Tcp, Terminal, Udp

KEYS = {
    PiHockey: {"firmware": "pihockey"},
    Evo: {"firmware": "jjrobots-evo"},
    PerAxis: {"line": "M{x_mm:04d}{y_mm:04d}", "line_origin_m": (0.065, 0.065)},
}


@pytest.fixture
def make():
    """Gives a bench, whose `open` connects to it with these `[board]` keys."""
    with ExitStack() as stack:

        def make(firmware, cable=Terminal, **flaws):
            sizes = SIZES["jjrobots-evo" if firmware is Evo else "pihockey"]
            sizes = sizes | {"camera": sizes["camera"] | {"noise_m": 0.0005}}
            built = RigSpec.model_validate(sizes)
            hidden = Hidden(built.physics, **flaws)
            bench = stack.enter_context(Bench(built, firmware, cable, hidden=hidden))

            def open_rig(**keys):
                board = {"port": bench.cable.port, **KEYS[firmware], **keys}
                backend = {"open": "tests.hal.kit_bench:open_rig"}
                spec = RigSpec.model_validate(sizes | {"board": board, "backend": backend})
                return stack.enter_context(connect("rig", spec).rig)

            bench.open = open_rig
            return bench

        yield make


@pytest.fixture
def bench(make):
    return make(PerAxis)


@pytest.fixture
def rig(bench):
    return bench.open()


@pytest.fixture
def simulation(bench):
    return Simulation(bench.world, bench)


def where(bench):
    return bench.firmware.position(bench.now())


def test_a_stroke_passes_its_point_on_time(make):
    """Even before the drive is identified, over each kind of link."""
    for firmware, cable in (PiHockey, Terminal), (Evo, Udp), (PerAxis, Tcp):
        rig = (bench := make(firmware, cable)).open()
        rig.arm()
        for point in (0.3, 0.3), (0.1, 0.1):
            go(rig, point)
        when = rig.clock.now() + 0.6
        rig.send(Plan((0.25, 0.25), (0.5, 0.2), when))
        watch(rig, 0.7)
        before, at, after = (bench.firmware.position(when + shift) for shift in (-0.01, 0, 0.01))
        assert math.dist(at, (0.25, 0.25)) < 0.004
        assert math.dist(before, after) / 0.02 == pytest.approx(0.54, rel=0.15)
        assert bench.firmware.complaints == []


def test_a_silent_host_stops_the_motors(bench, rig):
    rig.arm()
    go(rig, (0.1, 0.1))
    rig.send(Plan((0.4, 0.5), speed_limit=0.3))
    watch(rig, 0.2)
    rig.clock.sleep_until(rig.clock.now() + 1.0)
    assert 0.04 < math.dist(where(bench), (0.1, 0.1)) < 0.08
    with pytest.raises(RigFault, match="100 ms"):
        rig.observe()


def test_a_stop_brakes_a_p_regulator_short_of_its_last_target(make):
    rig = (bench := make(PiHockey)).open()
    rig.arm()
    for point in (0.3, 0.3), (0.1, 0.1):
        go(rig, point)
    rig.send(Plan((0.4, 0.5)))
    watch(rig, 0.2)
    stopped_at = where(bench)
    rig.stop()
    watch(rig, 0.4)
    assert math.dist(where(bench), stopped_at) < 0.02


def test_firmware_that_ignores_us_is_named_as_it_homes_and_in_play(bench, rig):
    rig.arm()
    watch(rig, 0.4)
    bench.firmware.deaf = True
    with pytest.raises(SafetyFault, match="not moving: the motors ignore us"):
        go(rig, (0.1, 0.1))
    rig.reset()
    with pytest.raises(SafetyFault, match="firmware ignores us"):
        rig.arm()


@pytest.mark.parametrize(
    ("firmware", "built", "written", "finding"),
    [
        (PiHockey, {"mirrored": True}, {}, "runs mirrored in y"),
        (Evo, {"mirrored": True}, {}, "runs mirrored in y"),
        (PerAxis, {"scale": 0.8}, {}, r"moves 0\.(79|8\d) and"),
        (PerAxis, {}, {"line_swapped": True}, "has x and y swapped"),
        (PerAxis, {}, {"line_origin_m": (0.065, 0.1)}, r"is 3\d mm from where it is sent"),
    ],
)
def test_wrong_axes_are_named_with_keys_that_mend_them(make, firmware, built, written, finding):
    bench = make(firmware)
    vars(bench.firmware).update(built)
    with bench.open(**written) as rig, pytest.raises(SafetyFault, match=finding) as fault:
        rig.arm()
    keys = tomllib.loads(str(fault.value).partition("file: ")[2].rstrip(".").replace("; ", "\n"))
    (rig := bench.open(**written | keys)).arm()
    go(rig, (0.2, 0.25))
    assert math.dist(where(bench), (0.2, 0.25)) < 0.003


def test_doctor_finds_the_origin_of_firmware_that_starts_at_its_zero(make, tmp_path):
    bench = make(PerAxis)
    bench.firmware.x, bench.firmware.y = bench.firmware.target = 0.0, 0.0
    bench.run(
        "init", file := tmp_path / "rig.toml", "--firmware", "pihockey", "--port", bench.cable.port
    )
    text = file.read_text().replace('firmware = "pihockey"', 'line = "M{x_mm:04d}{y_mm:04d}"')
    file.write_text(text + BACKEND)
    with pytest.raises(BadInput, match=r"line_origin_m is missing.*doctor"):
        bench.run("learn", "--rig", file, "--yes")
    found = bench.run("doctor", "--rig", file, "--yes", "--json")["stages"][-1]["text"]
    assert re.search(r"line_origin_m = \[0\.06[456], 0\.06[456]\]", found)
    assert min(bench.firmware.extremes) > 0.064


def test_goal_sensors_count_and_the_puck_is_returned(make):
    rig = (bench := make(PiHockey)).open()
    rig.arm()
    for said in "gr", "gr", "gh", "Setting acceleration = 3":
        bench.firmware.say(said)
        watch(rig, 0.4)
    assert (rig.goals, len(bench.firmware.kicks), bench.firmware.fans) == ((1, 1), 1, True)
    rig.close()
    bench.sleep_until(bench.now() + 0.1)
    assert (bench.firmware.fans, bench.firmware.complaints) == (False, [])


@pytest.mark.parametrize(
    ("upset", "message"),
    [(PiHockey.restart, "has restarted"), (lambda board: board.say("e2"), "fault: 'e2'")],
)
def test_a_fault_or_a_restart_stops_the_rig_until_it_homes_again(make, upset, message):
    rig = (bench := make(PiHockey)).open()
    rig.arm()
    upset(bench.firmware)
    with pytest.raises(SafetyFault, match=message):
        watch(rig, 0.1)
    assert rig.state is RigState.STOPPED
    rig.reset()
    rig.arm()
    assert rig.homings == 2
    assert math.dist(go(rig, (0.3, 0.2)).paddle_seen, (0.3, 0.2)) < 0.004


def test_a_lost_connection_is_one_fault_and_homing_connects_again(make):
    rig = (bench := make(PerAxis, Tcp)).open()
    rig.arm()
    bench.cable.socket.shutdown(socket.SHUT_RDWR)
    with pytest.raises(RigFault, match="Nothing answers at tcp"):
        watch(rig, 0.1)
    watch(rig, 0.1)
    rig.reset()
    rig.arm()
    assert math.dist(go(rig, (0.3, 0.2)).paddle_seen, (0.3, 0.2)) < 0.004


def test_the_evo_is_told_where_the_paddle_is_as_it_homes(make):
    bench = make(Evo, Udp)
    bench.firmware.lost = [20.0, 10.0]
    bench.sleep_until(0.5)
    bench.open().arm()
    assert math.hypot(*bench.firmware.lost) < 1.5


def test_the_evos_carriage_keeps_to_its_travel_with_the_paddle_off_centre(make):
    bench = make(Evo, Udp, paddle_offset_m=(0.002, 0.006))
    (rig := bench.open()).arm()
    travel = rig.spec.drive.limits.workspace
    for corner in travel.high, travel.low:
        rig.send(Plan(corner))
        watch(rig, 1.0)
    low_x, high_x, low_y, high_y = bench.firmware.extremes
    assert (low_x, low_y) in travel
    assert (high_x, high_y) in travel
    assert math.dist((high_x, high_y), travel.high) < 0.025


@pytest.mark.parametrize("kit", SIZES)
def test_init_writes_a_whole_rig_for_a_kit_but_no_address(bench, tmp_path, kit):
    bench.run("init", file := tmp_path / "rig.toml", "--firmware", kit.upper())
    spec = load_spec(file)
    assert (spec.board.firmware, spec.board.port) == (kit, "CHOOSE_ONE")
    assert spec.drive == RigSpec.model_validate(SIZES[kit]).drive
    last = bench.run("doctor", "--rig", file, "--json")["stages"][-1]
    assert (last["stage"], last["verdict"]) == ("port", "failed")


def test_goal_sensors_keep_the_score_of_a_game(make, tmp_path):
    bench = make(PiHockey)
    bench.run(
        "init", file := tmp_path / "rig.toml", "--kit", "pihockey", "--port", bench.cable.port
    )
    file.write_text(file.read_text() + BACKEND)
    loop, goals = bench.firmware.loop, {12_000: "gr", 12_500: "gh", 14_000: "gh"}

    def scoring(data):
        loop(data)
        if said := goals.get(bench.firmware.tick):
            bench.firmware.say(said)

    bench.firmware.loop = scoring
    game = bench.run("play", "--rig", file, "--yes", "--to", 2, "--seconds", 20, "--json")
    assert (game["goals_for"], game["goals_against"]) == (2, 1)
