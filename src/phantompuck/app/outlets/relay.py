"""The control process's end of the pipes to the outlet process."""

import atexit
import logging
import multiprocessing
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from phantompuck.app.outlets.process import OutletOptions, serve
from phantompuck.app.telemetry.backlog import Backlog
from phantompuck.app.telemetry.batch import Batch, ModelUpdate, Status
from phantompuck.app.telemetry.commands import Command, MoveMallet, Stop
from phantompuck.app.telemetry.convert import StepRecord, to_messages
from phantompuck.app.telemetry.messages import Event, Picture, RunInfo
from phantompuck.core.errors import BadInput, RigFault
from phantompuck.core.frame import Frame

if TYPE_CHECKING:
    from phantompuck.hal.camera import CameraSensor

BACKLOG = 512
FRAME_BACKLOG = 8
STATUS_PERIOD_S = 0.1
"""A batch goes at least this often, since a rig that is homing or has failed makes no steps."""
BATCH_PERIOD_S = 1 / 30
"""Each batch wakes the outlet process and every browser, which may share the robot's processor."""
PREVIEW_PERIOD_S = 1 / 15
TIMED_STEPS = 60
STALE_S = 0.5
"""Older positions are not reported, so that they cannot pass for live ones."""
COAST_S = 0.1
"""A puck that has been unseen for longer is not drawn: it may have been lifted out."""
SILENCE_S = 2.0
"""Eight missed heartbeats: the outlet process has hung, and would not pass on a stop."""
CLOSING_S = 10.0

Item = StepRecord | Event | ModelUpdate
log = logging.getLogger(__name__)


class Relay:
    """Starts the outlet process and feeds it. Its own threads call `status` and `submit`."""

    def __init__(
        self,
        options: OutletOptions,
        run: RunInfo,
        state: Path,
        camera: "CameraSensor | None",
        status: Callable[[], Status],
        submit: Callable[[Command], None],
    ) -> None:
        if options.frames and camera is None:
            raise BadInput("This rig has no camera, so it has no frames. Drop --record-frames.")
        self._options, self._status, self._submit = options, status, submit
        self._camera = camera if options.frames or options.dashboard else None
        # A stepped clock stands still while the run waits, so its recording need drop nothing.
        lossless = bool(options.record) and not run.realtime
        self._backlog: Backlog[Item] = Backlog(BACKLOG, lossless=lossless)
        self._frames: Backlog[tuple[float, Frame]] = Backlog(FRAME_BACKLOG, lossless=lossless)
        self._recent: deque[StepRecord] = deque(maxlen=TIMED_STEPS)
        self._preview_due = self._batch_due = self._stale_at = 0.0
        self._follows_pointer = False
        self._fault: str | None = None
        # A forked child would share the serial port and the camera.
        context = multiprocessing.get_context("spawn")
        inbox, self._outbox = context.Pipe(duplex=False)
        self._commands, commands = context.Pipe(duplex=False)
        arguments = options, run, state, inbox, commands
        self._process = context.Process(target=serve, args=arguments, daemon=True)
        # Ctrl-C can skip `__exit__`. Python then waits for the child, which waits on this pipe.
        atexit.register(self._outbox.close)
        with inbox, commands:
            self._process.start()
        self._sender = threading.Thread(target=self._send, name="relay", daemon=True)
        self._listener = threading.Thread(target=self._listen, name="relay", daemon=True)

    def can_arm(self) -> bool:
        """Whether there is a page from which a stopped rig can be armed again."""
        return bool(self._options.dashboard) and not self._backlog.closed

    def add(self, record: StepRecord) -> None:
        """For the control thread. It waits only to keep a stepped run's recording whole."""
        now = record.step.situation.observation.time
        if (
            self._camera
            and self._camera.frame
            and (self._options.frames or now >= self._preview_due)
        ):
            self._preview_due = now + PREVIEW_PERIOD_S
            self._frames.put((now, self._camera.frame))
        if due := now >= self._batch_due:
            self._batch_due = max(self._batch_due + BATCH_PERIOD_S, now)
        event = bool(record.step.updates or record.actions)
        self._backlog.put(record, event=event, wake=due or self._follows_pointer)

    def publish(self, event: Event | ModelUpdate) -> None:
        self._backlog.put(event, event=True)

    def __enter__(self) -> Self:
        """Wait until the outlet process is ready, so that its imports do not compete with play."""
        try:
            while (item := self._commands.recv()) is not None:
                if isinstance(item, BadInput):
                    raise item
                self._submit(item)
        except BaseException as error:
            self._process.kill()
            if isinstance(error, EOFError):
                raise RigFault("The dashboard, MQTT and recording process did not start.") from None
            raise
        self._sender.start()
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._backlog.close()
        self._process.join(CLOSING_S)
        self._process.kill()
        self._sender.join()
        self._listener.join()
        self._commands.close()
        atexit.unregister(self._outbox.close)
        if self._fault:
            raise RigFault(self._fault)

    def _send(self) -> None:
        with suppress(OSError), self._outbox:
            for items in self._backlog.batches(STATUS_PERIOD_S):
                self._outbox.send(self._batch(items))

    def _batch(self, items: list[Item]) -> Batch:
        batch = Batch([], self._status(), last=self._backlog.closed)
        for item in items:
            match item:
                case StepRecord():
                    self._recent.append(item)
                    self._stale_at = time.monotonic() + STALE_S
                    batch.messages += to_messages(item)
                    for update in item.step.updates if self._options.dashboard else ():
                        batch.model = ModelUpdate(update.strategy, update.report)
                case ModelUpdate():
                    batch.model = item
                case _:
                    batch.messages.append(item)
        for exposed, frame in self._frames.take():
            from phantompuck.app.telemetry.jpeg import to_jpeg

            batch.messages.append(Picture(exposed, to_jpeg(frame.image)))
        if time.monotonic() < self._stale_at:
            batch.status, step = batch.status.with_motion(self._recent), self._recent[-1].step
            if (
                self._options.dashboard
                and (puck := step.situation.puck)
                and puck.unseen_s < COAST_S
            ):
                batch.puck, batch.strike = puck.state, step.move.strike if step.applied else None
        batch.status.dropped["relay"] = self._backlog.dropped + self._frames.dropped
        return batch

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                if not self._commands.poll(SILENCE_S):
                    self._lose_contact("does not answer")
                    continue
                command, self._fault = self._commands.recv(), None
                if command:
                    self._submit(command)
                    # A mallet that follows the pointer must not lag behind it by a batch.
                    self._follows_pointer = isinstance(command, MoveMallet)
        self._lose_contact("has died")
        self._backlog.close()
        self._frames.close()

    def _lose_contact(self, how: str) -> None:
        """Stop a real rig, since nobody could stop it from afar. Any other plays on."""
        if self._backlog.closed:
            return
        what = f"The dashboard, MQTT and recording process {how}"
        if self._options.carry_real_stop:
            self._fault = f"{what}, so the remote stop is lost. Check the host's memory and load."
            self._submit(Stop(cause=self._fault))
        else:
            log.warning(f"{what}. The robot goes on without it: stop it with Ctrl-C.")
