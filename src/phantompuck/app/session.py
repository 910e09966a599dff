"""One run of the robot: opens a rig, its store and its learner, joins them, and closes them."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

from phantompuck.app import consent
from phantompuck.app.options import Settings
from phantompuck.app.outlets.process import OutletOptions
from phantompuck.app.outlets.relay import Relay
from phantompuck.app.recording.black_box import BlackBox
from phantompuck.app.run.controller import LoggedController, Mode, learner_for
from phantompuck.app.run.injection import Injection, Injector
from phantompuck.app.run.match import Match
from phantompuck.app.run.supervisor import Supervisor, Watcher
from phantompuck.app.run.table import TableOperator
from phantompuck.app.state import DEFAULT_SEED
from phantompuck.app.store import Store
from phantompuck.app.store.resuming import adopt_rig, memory_in
from phantompuck.app.telemetry.batch import ModelUpdate
from phantompuck.app.telemetry.commands import Start, Stop
from phantompuck.app.telemetry.messages import RunInfo
from phantompuck.controller.diagnosis.report import Report
from phantompuck.controller.learner import Learner
from phantompuck.controller.loop import Controller, Step
from phantompuck.controller.player import Player
from phantompuck.controller.worker import LearnerWorker
from phantompuck.core.closeable import Closeable
from phantompuck.core.errors import BadInput
from phantompuck.core.spec import RigSpec
from phantompuck.hal import rig_kind
from phantompuck.hal.connect import bench_warning, check_runnable, connect


class Session(Closeable):
    """One run of the robot, with its estimator, learner, store and dashboard.

    `player` is called with the rig's spec, and returns a `Player`. Use the session in a `with`
    block. When the block ends, the paddle stops and pending shots are stored. If `player` is one of
    the built-in modes, a simulated table is also set up for that mode.
    """

    def __init__(self, settings: Settings, player: Callable[[RigSpec], Player]) -> None:
        self.settings = settings
        self.spec = settings.spec()
        check_runnable(self.spec)
        injections = [Injection.parse(text) for text in settings.inject or ()]
        if injections and rig_kind(self.spec).real_table:
            raise BadInput("--inject works only on a simulated table. Leave it out.")
        self.folder = settings.folder(self.spec)
        self.watchers: list[Watcher] = []
        self._outlets = OutletOptions.parse(settings, real=rig_kind(self.spec).safe_defaults)
        self._may_move = _seek_consent(self.spec, settings)
        with ExitStack() as stack:
            self._open(stack, player)
            if self.simulation:
                self.watchers.append(Injector(self.simulation, injections))
            self._stack = stack.pop_all()

    def run(
        self, done: Callable[[Step], bool], ask: Callable[[str], bool] = consent.agrees
    ) -> str | None:
        """Arm the rig, and play until `done(step)` is true.

        Returns why the run stopped early, or `None`. While the rig is stopped, `ask` is called with
        any question for the person at the terminal.
        """
        supervisor, submit = self.supervisor, self.supervisor.commands.put
        if self._may_move and not supervisor.auto_start:
            submit(Start(stops=0))
        elif supervisor.auto_start and not self._may_move:
            submit(Stop(cause="nobody has said yet that the table is clear"))
        with ExitStack() as stack:
            if options := self._outlets:
                relay = Relay(
                    options, self._info, self.folder, self.camera, supervisor.status, submit
                )
                supervisor.sinks.append(stack.enter_context(relay))
                supervisor.can_arm_remotely = relay.can_arm
                relay.publish(self._model)
            supervisor.run(self.watchers, done, ask)
        return self.rig.stop_cause

    def close(self) -> None:
        """Stop the paddle, store pending shots, and close the rig."""
        self._stack.close()

    def _open(self, stack: ExitStack, player: Callable[[RigSpec], Player]) -> None:
        settings, spec = self.settings, self.spec
        mode = player if isinstance(player, Mode) else None
        self.store = stack.enter_context(Store(self.folder))
        self.seed = adopt_rig(self.store, spec, settings.seed)
        memory = {} if settings.frozen else memory_in(self.store)
        with self.store.parsing():
            learner = learner_for(spec, memory, frozen=settings.frozen)
        self.earlier_shots = self.store.total_shots
        report = learner.report if isinstance(learner, Learner) else Report()
        self._model = ModelUpdate(learner.strategy, report)
        seed = self.seed or DEFAULT_SEED
        connection = connect(
            settings.rig,
            spec,
            seed=seed,
            run=self.earlier_shots,
            realtime=settings.realtime or settings.dashboard is not None,
            state=self.folder,
        )
        self.rig = stack.enter_context(connection.rig)
        self.simulation, self.camera = connection.simulation, connection.camera
        if self.camera and self.camera.warning:
            print(self.camera.warning, file=sys.stderr)
        worker = stack.enter_context(LearnerWorker(learner, self.store, self.rig.clock))
        stack.callback(self.rig.stop, "the run ended")
        controller = Controller(self.rig, player(spec), learner.strategy, worker, learner.orders)
        self.controller, self.table = LoggedController(controller, self.rig), None
        self.match = Match(self.rig, self.simulation)
        self.watchers.append(self.match)
        if self.simulation:
            self.table = TableOperator(
                self.simulation, self.controller, self.rig, self.match, seed, self.earlier_shots
            )
            self.watchers.append(self.table)
        self._info = RunInfo(
            spec=spec,
            unix_time=time.time() - self.rig.clock.now(),
            seed=self.seed,
            frozen=settings.frozen,
            mode=str(mode) if mode else None,
            memory=memory,
            realtime=self.rig.clock.realtime,
            limits=self.rig.limits,
        )
        self.supervisor = Supervisor(
            self.rig, self.controller, worker, mode, self.match, self.table
        )
        self.supervisor.sinks.append(BlackBox(self.folder, self._info))


def _seek_consent(spec: RigSpec, settings: Settings) -> bool:
    """Says whether the rig may arm at once. If not, it waits for a person at the dashboard."""
    if warning := bench_warning(spec):
        print(warning, file=sys.stderr)
    if not rig_kind(spec).real_motors or settings.consent:
        return True
    # Opening the port restarts the board, and other people's firmware often homes as it starts.
    if settings.dashboard is not None and not (spec.board and spec.board.line):
        return False
    consent.require("The paddle will home and play. Is the table clear?", given=False)
    return True
