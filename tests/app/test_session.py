import multiprocessing
import os
import signal
import socket
import time

import pytest
import typer
from typer.testing import CliRunner

from phantompuck.app.options import DASHBOARD_PORT, Command, Settings, with_settings
from phantompuck.app.outlets import relay
from phantompuck.app.recording.reader import Recording
from phantompuck.app.recording.rerun import rerun
from phantompuck.app.run.controller import Mode
from phantompuck.app.session import Session
from phantompuck.app.store import Store
from phantompuck.app.telemetry.commands import SetMode, Start, Stop
from phantompuck.app.telemetry.messages import Decision
from phantompuck.controller.learner import Learner
from phantompuck.core.errors import MissingTool, RigFault
from phantompuck.hal import RigKind, RigState
from phantompuck.hal.announcing import START_M_S
from phantompuck.hal.camera import CameraSensor
from tests.hal.test_contract import watch


@pytest.mark.parametrize(
    ("words", "port"),
    [
        ("", None),
        ("--dashboard", str(DASHBOARD_PORT)),
        ("--dashboard --frozen", str(DASHBOARD_PORT)),
        ("--dashboard 9000 --frozen", "9000"),
        ("--dashboard=9000", "9000"),
    ],
)
def test_the_dashboards_port_is_optional(words, port):
    app, given = typer.Typer(), []
    app.command(cls=Command)(with_settings(lambda settings: given.append(settings)))
    assert CliRunner().invoke(app, words.split()).exit_code == 0
    assert (given[0].dashboard, given[0].frozen) == (port, "--frozen" in words)


def test_a_command_to_arm_does_not_undo_a_stop_that_came_after_it(tmp_path):
    with Session(Settings(state=tmp_path), Mode()) as session:

        def arm_then_stop(step):
            if step.state is RigState.ARMED:
                session.supervisor.commands.put(Start(stops=session.supervisor.commands.stops))
                session.supervisor.commands.put(Stop(cause="a person said so"))

        session.watchers.append(arm_then_stop)
        assert session.run(lambda step: step.situation.now > 5) == "a person said so"
        assert session.rig.clock.now() < 2


def test_a_stop_before_the_run_keeps_it_from_arming(tmp_path):
    with Session(Settings(state=tmp_path), Mode()) as session:
        states = set()
        session.watchers.append(lambda step: states.add(step.state))
        session.supervisor.commands.put(Stop(cause="too soon"))
        assert session.run(lambda step: step.situation.now > 5) == "too soon"
        assert states == {RigState.STOPPED}


def test_shots_of_a_game_count_after_a_change_of_mode(tmp_path):
    with Session(Settings(state=tmp_path, frozen=True), Mode()) as session:
        session.supervisor.commands.put(SetMode(mode="game", difficulty="hard", opponent="hobby"))
        session.run(lambda step: step.situation.shots >= 2)
        assert session.table.true_errors == [None, None]


def test_a_pause_the_slow_start_and_the_rail_guard_replay_from_a_recording(tmp_path):
    def reach_in(step):
        session.simulation.intrude((0.3, 0.1) if 2 < step.situation.now < 3 else None)

    path = tmp_path / "run.mcap"
    settings = Settings(state=tmp_path, record=path, seed=3, inject=["lost-steps@1"])
    with Session(settings, Mode()) as session:
        session.watchers.append(reach_in)
        session.run(lambda step: step.situation.now > 6)
    decisions = list(Recording(path).read(Decision))
    assert any(decision.speed_limit == START_M_S for decision in decisions)
    assert any(decision.restrained for decision in decisions)
    assert rerun(path).differing == 0


def test_a_stop_during_homing_is_no_fault(tmp_path):
    with Session(Settings(state=tmp_path), Mode()) as session:
        observe = session.rig.observe

        def observe_and_stop():
            if session.rig.state is RigState.HOMING:
                session.supervisor.commands.put(Stop(cause="a person said so"))
            return observe()

        session.rig.observe = observe_and_stop
        assert session.run(lambda step: step.situation.now > 5) == "a person said so"
    assert not (tmp_path / "black-box").exists()


def test_a_shot_that_cannot_be_stored_is_reported_even_after_a_stop(tmp_path):
    def full_disk(*_):
        raise RigFault("the disk is full")

    with Session(Settings(state=tmp_path), Mode()) as session:
        session.store.record = full_disk
        session.watchers.append(
            lambda step: step.shots and session.supervisor.commands.put(Stop(cause="enough"))
        )
        with pytest.raises(RigFault, match="disk is full"):
            session.run(lambda _: False)


def test_the_robot_plays_on_when_the_outlet_process_dies(tmp_path, caplog):
    with Session(Settings(state=tmp_path, record=tmp_path / "run.mcap"), Mode()) as session:
        others = set(multiprocessing.active_children())
        session.watchers.append(
            lambda _: [each.kill() for each in set(multiprocessing.active_children()) - others]
        )
        assert session.run(lambda step: step.situation.shots >= 10) is None
    assert "has died" in caplog.text


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "hangs"])
def test_a_real_rig_stops_when_the_remote_stop_is_lost(tmp_path, monkeypatch, number):
    monkeypatch.setattr("phantompuck.app.session.rig_kind", lambda _: RigKind.REHEARSAL)
    monkeypatch.setattr(relay, "CLOSING_S", 0.1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = Settings(state=tmp_path, mqtt=f"127.0.0.1:{closed.getsockname()[1]}")
        with Session(settings, Mode()) as session:
            others = set(multiprocessing.active_children())

            def signal_the_outlets(step):
                time.sleep(0.01)
                for child in set(multiprocessing.active_children()) - others:
                    os.kill(child.pid, number)

            session.watchers.append(signal_the_outlets)
            with pytest.raises(RigFault, match="remote stop is lost"):
                session.run(lambda step: step.situation.now > 60)
            assert session.rig.state is RigState.STOPPED


@pytest.mark.parametrize(
    ("part", "method", "error"),
    [
        (CameraSensor, "read", RigFault("the camera has stopped")),
        (Store, "record", RigFault("the disk is full")),
        (Learner, "learn", ZeroDivisionError("the learner has a bug")),
    ],
    ids=["camera", "disk", "learner"],
)
def test_a_failure_in_play_halts_the_board_and_is_told(tmp_path, monkeypatch, part, method, error):
    def fail(*_):
        raise error

    def fail_from_the_first_stroke(step):
        if step.move.strike:
            monkeypatch.setattr(part, method, fail)

    sound = getattr(part, method)
    try:
        session = Session(Settings("emulated", tmp_path), Mode())
    except MissingTool as missing:
        pytest.skip(f"missing tool: {missing}")
    with session:
        session.watchers.append(fail_from_the_first_stroke)
        with pytest.raises(type(error), match=str(error)):
            session.run(lambda step: step.situation.shots > 2)
        monkeypatch.setattr(part, method, sound)
        assert session.rig.state in (RigState.DISARMED, RigState.STOPPED)
        watch(session.rig, 0.3)
        assert len({seen.paddle_stepped for seen in watch(session.rig, 0.3)}) == 1
