"""Tells a person, on standard error, how a run is going."""

import queue
import sys
import threading
from contextlib import suppress
from typing import Self

from phantompuck.app import consent
from phantompuck.controller.loop import Step
from phantompuck.controller.worker import Learned
from phantompuck.hal import Rig, RigState

BACKLOG = 10_000
BELL = "\a"


class Progress:
    """A session's watcher. It writes from a thread, since a terminal or a pipe can block."""

    def __init__(self, shots: int | None, rig: Rig) -> None:
        self._bar = _Bar(shots) if sys.stderr.isatty() else None
        self._news: queue.Queue[Learned | str | None] = queue.Queue(BACKLOG)
        self._notice: str | None = None
        self._writer = threading.Thread(target=self._write, name="progress", daemon=True)
        if rig.kind.safe_defaults:
            rig.listen(self.announce)

    def __call__(self, step: Step) -> None:
        notice = step.move.request or step.move.notice if step.state is RigState.ARMED else None
        for learned in step.learned:
            with suppress(queue.Full):
                self._news.put_nowait(learned)
        for update in step.updates:
            for revision in update.revisions:
                self.say(f"Revised for {revision.cause}: {revision.action}")
        if notice and notice != self._notice:
            self.say(notice)
        self._notice = notice

    def say(self, text: str) -> None:
        """From any thread. It never waits."""
        with suppress(queue.Full):
            self._news.put_nowait(text)

    def announce(self, text: str) -> None:
        """As `say`, and a terminal rings its bell."""
        self.say(BELL)
        self.say(text)

    def ask(self, question: str) -> bool:
        """The bar makes way for the question until the next shot."""
        self._hide_bar()
        return consent.agrees(question)

    def __enter__(self) -> Self:
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._news.put(None)
        self._writer.join()

    def _write(self) -> None:
        while (news := self._news.get()) is not None:
            if self._bar:
                self._bar.show(news)
            elif news != BELL:
                print(news if isinstance(news, str) else _line(news), file=sys.stderr, flush=True)
        self._hide_bar()

    def _hide_bar(self) -> None:
        if self._bar:
            self._bar.hide()


class _Bar:
    """The display on a terminal."""

    def __init__(self, shots: int | None) -> None:
        from rich import console, progress  # slow to import, and a pipe does not need it

        self._console = console.Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bars = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self._task = self._bars.add_task("", total=shots)

    def show(self, news: Learned | str) -> None:
        if news == BELL:
            self._console.bell()
        elif isinstance(news, str):
            self._console.print(news)
        else:
            # Started late, so that it never draws over the question that comes before arming.
            self._bars.start()
            self._bars.update(self._task, advance=1, description=_line(news), refresh=True)

    def hide(self) -> None:
        self._bars.stop()


def _line(learned: Learned) -> str:
    strike, update = learned.shot.strike, learned.update
    miss = "unseen" if update.miss is None else f"{update.miss * 1e3:+.0f} mm"
    held = f", held: {update.failure.reason}" if update.failure else ""
    return f"shot {learned.total_shots} {strike.aim.lane if strike else 'unstruck'} {miss}{held}"
