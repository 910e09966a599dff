"""Keeps the control loop running through stops, faults, signals and commands from other threads.

With a dashboard, a stop or a fault does not end the run, because the page can arm the rig again.
Without one a stop ends it, and so does a fault unless the person at the terminal arms again.
An `AutoStart`, if there is one, may arm it in place of a person.
"""

import gc
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from phantompuck.app.run.auto_start import AutoStart
from phantompuck.app.run.command_queue import CommandQueue
from phantompuck.app.run.controller import LoggedController, Mode
from phantompuck.app.run.match import Match
from phantompuck.app.run.table import TableOperator
from phantompuck.app.telemetry.batch import Status
from phantompuck.app.telemetry.commands import (
    Command,
    MoveMallet,
    SetFault,
    SetMode,
    Start,
    Stop,
    UndoRevision,
)
from phantompuck.app.telemetry.convert import StepRecord, learning_events
from phantompuck.app.telemetry.messages import Event, Fault, Standing, Suspicions
from phantompuck.controller.loop import Step
from phantompuck.controller.worker import LearnerWorker
from phantompuck.core.errors import RigFault
from phantompuck.core.signals import on_ending_signals
from phantompuck.hal import Rig, RigState, RigStopped, announcing

IDLE_S = 0.02
AT_REST = (RigState.STOPPED, RigState.DISARMED)
WAITING = "The run is waiting: press Arm on the dashboard to play, or Ctrl-C here to end it."

Watcher = Callable[[Step], None]
"""Called on the control thread after each step, so it must return at once."""


class Sink(Protocol):
    """Takes each step, and the events that belong to no step."""

    def add(self, record: StepRecord) -> None: ...

    def publish(self, event: Event) -> None: ...


class Supervisor:
    """Other threads may use `commands` and `status`, and nothing else."""

    def __init__(
        self,
        rig: Rig,
        controller: LoggedController,
        worker: LearnerWorker,
        mode: Mode | None,
        match: Match,
        table: TableOperator | None,
    ) -> None:
        self.commands = CommandQueue(rig)
        self.sinks: list[Sink] = []
        self.can_arm_remotely: Callable[[], bool] = lambda: False
        self.auto_start: AutoStart | None = None
        self._rig, self._controller, self._worker = rig, controller, worker
        self._mode, self._match, self._table = mode, match, table
        self._published_score: object = None
        self._published_findings: tuple[str, ...] = ()
        self._fault: RigFault | None = None
        self._interrupted = self._said_waiting = False
        if mode:
            self._begin(mode)

    def status(self) -> Status:
        mode, match, announcement = self._mode, self._match, self._rig.announcement
        # The wait before homing counts as homing, since motion is to come.
        state = RigState.HOMING if announcement == announcing.HOMING else self._rig.state
        return Status(
            state.value,
            self._rig.stop_cause,
            self.commands.stops,
            mode.name if mode else None,
            mode.difficulty if mode else None,
            match.opponent,
            match.score.goals_for,
            match.score.goals_against,
            self._table.simulation.faults if self._table else (),
            match.to,
            match.winner,
            announcement or (self.auto_start.announcer.text if self.auto_start else None),
        )

    def run(
        self, watchers: Sequence[Watcher], done: Callable[[Step], bool], ask: Callable[[str], bool]
    ) -> None:
        """Play until `done`, or until the rig is not armed and nobody is there to arm it."""
        gc.freeze()  # A full collection walks every imported library, and takes several frames.
        try:
            while True:
                try:
                    with on_ending_signals(self._interrupt):
                        return self._play(watchers, done)
                except RigStopped:
                    continue  # A stop cut homing short, which is no fault.
                except RigFault as fault:
                    if not self._handle_fault(fault, ask):
                        raise
        finally:
            gc.unfreeze()
            self._rig.disarm()

    def _play(self, watchers: Sequence[Watcher], done: Callable[[Step], bool]) -> None:
        while True:
            for command in self.commands.take():
                self._execute(command)
            if self._fault:
                self._wait_after(self._fault)
                continue
            step = (record := self._controller.step()).step
            for watcher in watchers:
                watcher(step)
            for sink in self.sinks:
                sink.add(record)
            self._publish_changes(step)
            at_rest = step.state in AT_REST
            if (at_rest and not self._wait_for_arm()) or done(step):
                break
        self._rig.disarm()
        step = replace(step, state=self._rig.state, applied=None, shots=())
        step = step.with_updates(self._worker.drain())
        for watcher in watchers:
            watcher(step)
        for event in learning_events(step):
            self._publish(event)
        self._publish_changes(step)

    def _publish_changes(self, step: Step) -> None:
        """Tell the sinks of a new score, and of new suspicions."""
        for update in step.updates:
            findings = tuple(each.finding for each in update.report.suspicions)
            if findings != self._published_findings:
                self._published_findings = findings
                self._publish(Suspicions(step.situation.now, findings))
        match = self._match
        score = match.score.goals_for, match.score.goals_against, match.opponent, match.winner
        if score != self._published_score and match.seconds:
            self._published_score = score
            self._publish(Standing(step.situation.now, *score))

    def _execute(self, command: Command) -> None:
        match command:
            case Start() if not self._interrupted:
                self._fault, self._said_waiting = None, False
                if command.command == "home":
                    self._rig.home()
                elif self._rig.state is RigState.DISARMED:
                    self._rig.arm()
            case SetMode():
                self._set_mode(
                    Mode(command.mode, command.difficulty, command.opponent), command.restart
                )
            case UndoRevision():
                self._controller.perform("undo", str(command.revision))
            case SetFault(command="inject") if self._table:
                self._table.simulation.inject(command.fault)
            case SetFault() if self._table:
                self._table.simulation.mend(command.fault)
            case MoveMallet() if self._table:
                self._table.pointer.point_at((command.x, command.y))

    def _set_mode(self, mode: Mode, restart: bool) -> None:
        """A change of difficulty alone does not begin a new game."""
        if self._mode is None or (mode == self._mode and not restart):
            return
        self._controller.perform("mode", str(mode))
        if restart or replace(self._mode, difficulty=mode.difficulty) != mode:
            self._begin(mode)
        self._mode = mode

    def _begin(self, mode: Mode) -> None:
        if self._table:
            self._table.next_mode, self._match.opponent = mode, mode.opponent
        elif mode.name == "game":
            self._match.restart()
        else:
            self._match.end()

    def _handle_fault(self, fault: RigFault, ask: Callable[[str], bool]) -> bool:
        """Report a fault. Returns whether the run can go on."""
        # Only the rig's own faults stop it; those of the learner or the disk do not.
        if self._rig.stop_cause is None or fault is self._fault:
            return False
        self._fault, self._said_waiting, stops = fault, False, self.commands.count_fault()
        self._publish(Fault(self._rig.clock.now(), "rig", str(fault)))
        if self.auto_start:
            self.auto_start.on_fault(fault)
        elif self._rig.kind.real_motors and not (self._interrupted or self.can_arm_remotely()):
            with suppress(KeyboardInterrupt):  # as good as no: the run still ends with its fault
                if ask(f"{fault}\nThe paddle may home. Arm again?"):
                    self.commands.put(Start(stops=stops))
        return True

    def _wait_after(self, fault: RigFault) -> None:
        """Wait for a moment without making a step, since the camera may give no frames."""
        if not self._wait_for_arm():
            raise fault
        if not (self.auto_start and self.auto_start.is_active()):
            time.sleep(IDLE_S)
        elif self.auto_start.wait_to_retry():
            self._fault = None

    def _wait_for_arm(self) -> bool:
        """Returns whether anyone can arm the rig again, and if so tells the terminal once."""
        if self._interrupted:
            return False
        if self.auto_start and self.auto_start.is_active():
            return True
        if not self.can_arm_remotely():
            return False
        if not self._said_waiting:
            self._said_waiting, cause = True, self._rig.stop_cause
            print(f"Stopped: {cause.rstrip('.')}. {WAITING}" if cause else WAITING, file=sys.stderr)
        return True

    def _publish(self, event: Event) -> None:
        for sink in self.sinks:
            sink.publish(event)

    def _interrupt(self, signal_name: str) -> None:
        self._interrupted, stop = True, Stop(cause=f"interrupted by {signal_name}")
        # This runs in the middle of whatever the control thread was doing, perhaps a write.
        threading.Thread(target=self.commands.put, args=(stop,)).start()
