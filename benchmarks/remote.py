"""What the dashboard, MQTT and a recording cost the control loop, and how fast a stop arrives.

The robot plays in real time, in a process of its own. The two Chromium pages, the broker and a
subscriber are real, and share its computer. Runs with all of them and with none take turns.
Linux only, since memory is read from /proc.
"""

import argparse
import multiprocessing
import os
import random
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.commands import measure
from benchmarks.markdown import table
from phantompuck.app.options import Settings
from phantompuck.app.run.controller import Mode
from phantompuck.app.session import Session
from phantompuck.app.telemetry.commands import Start
from phantompuck.core.errors import RigFault
from tests.app.outside import Mosquitto, Subscriber, eventually, free_port, launch_chromium

LAPTOP, PHONE = {"width": 1440, "height": 820}, {"width": 390, "height": 800}
MEASURES = "the step", "with the hand-off", "the same, in processor time"
WARM_UP = 10
"""The memory trial resumes a game this many times as long, so that the learner has a history."""
STOP = '{"command": "stop"}'


def play(settings: Settings, mode: str, pipe: Any) -> None:
    """The robot's process. Sends the time of each stop, and at the end the cost of each step."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    measuring, over = threading.Event(), threading.Event()
    costs: list[tuple[float, ...]] = []
    began, stepped = [0.0, 0.0], [0.0]

    def listen() -> None:
        for event in (measuring, over):
            pipe.recv()
            event.set()
        # A rig that has failed makes no step in which to end.
        session.supervisor.commands.put(Start(stops=session.supervisor.commands.stops))

    def children() -> list[int | None]:
        """The learner's process, then any side process: their names count up as they are made."""
        return [
            each.pid for each in sorted(multiprocessing.active_children(), key=lambda p: p.name)
        ]

    with Session(settings, Mode(mode)) as session:
        observe, stop = session.rig.observe, session.rig.stop

        def timed_observe() -> Any:
            observation = observe()
            began[:] = time.perf_counter(), time.thread_time()
            return observation

        def timed_stop(cause: str) -> None:
            stop(cause)
            if cause.startswith("stop "):
                pipe.send(time.time())

        def note_the_end(step: Any) -> None:
            if not stepped[0]:
                pipe.send(children())
            stepped[0] = time.perf_counter()

        def done(step: Any) -> bool:
            if measuring.is_set() and step.applied:
                ended, worked = time.perf_counter(), time.thread_time()
                costs.append((stepped[0] - began[0], ended - began[0], worked - began[1]))
            return over.is_set()

        session.rig.observe, session.rig.stop = timed_observe, timed_stop
        session.watchers.insert(0, note_the_end)
        threading.Thread(target=listen, daemon=True).start()
        with suppress(RigFault):
            session.run(done)
    if measuring.is_set():  # otherwise nobody is reading, and this would block
        pipe.send((costs, session.supervisor.commands.stops))


class Trial:
    def __init__(
        self, stack: ExitStack, browser: Any, rig: str, mode: str, seed: int, played_s: float
    ) -> None:
        """With no browser, there is no dashboard, broker or recording either."""
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if played_s:
            measure("play", "--seconds", played_s, "--rig", rig, "--seed", seed, "--state", folder)
        outlets: dict[str, Any] = {}
        if browser:
            self.broker = Mosquitto(folder).start()
            stack.callback(self.broker.stop)
            self.subscriber = stack.enter_context(Subscriber(self.broker.port))
            port = str(free_port())
            outlets = {"dashboard": port, "mqtt": self.broker.address, "record": folder / "a.mcap"}
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        settings = Settings(rig, folder, seed, realtime=True, **outlets)
        robot = context.Process(target=play, args=(settings, mode, theirs))
        robot.start()
        theirs.close()
        stack.callback(robot.join)
        stack.callback(robot.terminate)
        self.pids = [robot.pid, *self.pipe.recv()]
        self.pages = []
        for size in (LAPTOP, PHONE) if browser else ():
            self.pages.append(stack.enter_context(browser.new_page(viewport=size)))
            self.pages[-1].goto(f"http://127.0.0.1:{port}/")
        self.arm()
        time.sleep(1)

    def arm(self) -> None:
        def armed() -> bool:
            page = self.pages[0]
            if page.inner_text("#state") == "stopped":
                page.dispatch_event("#arm", "click")
            return bool(page.inner_text("#state") == "armed")

        if self.pages:
            eventually(armed)

    def time_steps(self, seconds: float) -> Any:
        """The cost of each step, and how many faults there were. This ends the run."""
        with suppress(OSError):
            self.pipe.send("measure")
            time.sleep(seconds)
            self.pipe.send("end")
        return self.pipe.recv()


@contextmanager
def trial(
    browser: Any, rig: str, mode: str = "game", seed: int = 0, played_s: float = 0
) -> Iterator[Trial]:
    with ExitStack() as stack:
        yield Trial(stack, browser, rig, mode, seed, played_s)


def steps(browser: Any, rig: str, mode: str, seeds: range, seconds: float) -> None:
    costs: dict[bool, list[tuple[float, ...]]] = {False: [], True: []}
    faults = dict.fromkeys(costs, 0)
    for seed in seeds:
        for watched in costs:
            with trial(browser if watched else None, rig, mode, seed) as run:
                more, failed = run.time_steps(seconds)
            costs[watched] += more
            faults[watched] += failed
    rows: list[tuple[object, ...]] = []
    for column, clock in enumerate(MEASURES):
        for name, share in (("median", 50), ("99th percentile", 99)):
            none, everything = (np.percentile(costs[w], share, axis=0)[column] * 1e3 for w in costs)
            ratio = everything / none
            rows.append((f"{clock}, {name}", f"{none:.3f}", f"{everything:.3f}", f"{ratio:.2f}"))
    rows.append(("steps", *map(len, costs.values()), ""))
    rows.append(("runs cut short by the watchdog", *faults.values(), ""))
    table((f"{mode}, ms", "none", "all", "ratio"), rows)


def stops(browser: Any, rig: str, count: int) -> None:
    def from_page() -> float:
        run.pages[0].click("#stop")
        return float(run.pages[0].evaluate("globalThis.pressed") / 1e3)

    def over_mqtt() -> float:
        sent = time.time()
        run.subscriber.publish(f"{rig}/command", STOP)
        return sent

    rows = []
    with trial(browser, rig) as run:
        run.pages[0].evaluate(
            "addEventListener('pointerdown', "
            "e => globalThis.pressed = Date.now() - (performance.now() - e.timeStamp), true)"
        )
        for name, send in (("from the page", from_page), ("over MQTT", over_mqtt)):
            waits = []
            for _ in range(count):
                run.arm()
                time.sleep(random.uniform(0.1, 0.3))
                while run.pipe.poll():
                    run.pipe.recv()  # the page sends each stop twice
                sent = send()
                waits.append((run.pipe.recv() - sent) * 1e3)
                eventually(lambda: run.pages[0].inner_text("#state") == "stopped")
            rows.append(
                (
                    f"until the rig has stopped, {name}",
                    f"{np.median(waits):.1f}",
                    f"{max(waits):.1f}",
                    count,
                )
            )
        rows += silences(run, max(count // 3, 1))
    table(("ms", "median", "worst", "tries"), rows)


def silences(run: Trial, count: int) -> list[tuple[object, ...]]:
    """How soon the page admits that it has lost contact, and that a stop has not arrived."""
    page, rows = run.pages[0], []
    for name, pid in (("side", run.pids[-1]), ("control", run.pids[0])):
        waits = []
        for _ in range(count):
            run.arm()
            time.sleep(random.uniform(0.1, 0.4))
            os.kill(pid, signal.SIGSTOP)
            began = time.monotonic()
            page.keyboard.press("Escape")
            page.wait_for_function("() => document.body.dataset.contact === 'no contact'")
            if name == "side":
                page.wait_for_function("() => notice.textContent.includes('not delivered')")
            waits.append((time.monotonic() - began) * 1e3)
            os.kill(pid, signal.SIGCONT)
            eventually(lambda: page.inner_text("#state") == "stopped")
        label = f"until the page warns that the {name} process has hung"
        rows.append((label, f"{np.median(waits):.0f}", f"{max(waits):.0f}", count))
    return rows


def memory(browser: Any, rig: str, seconds: float) -> None:
    def resident(pid: int) -> str:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return f"{pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.1f}"

    rows = []
    with trial(browser, rig, played_s=WARM_UP * seconds) as run:
        debugger = run.pages[1].context.new_cdp_session(run.pages[1])
        debugger.send("Debugger.enable")
        debugger.send("Debugger.pause")
        run.broker.process.send_signal(signal.SIGSTOP)
        began = time.monotonic()
        for elapsed in np.linspace(0, seconds, 4)[1:]:
            while time.monotonic() < began + elapsed:
                run.arm()
                time.sleep(1)
            rows.append((f"after {elapsed:.0f} s", *map(resident, run.pids)))
        run.broker.process.send_signal(signal.SIGCONT)
    table(("browser and broker stalled, MB", "control", "learner", "side process"), rows)


def main() -> None:
    from playwright.sync_api import sync_playwright

    parts = ["steps", "stops", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--rig", default="sim")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--mode", choices=["game", "drill"], default="game")
    parser.add_argument("--rounds", type=int, default=2, help="of timing the control step")
    parser.add_argument("--stall", type=float, default=30, help="seconds of the memory trial")
    options = parser.parse_args()
    rounds, seconds, tries, stall_s = (
        (1, 2, 2, 2) if options.quick else (options.rounds, 8, 10, options.stall)
    )
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        if options.only in (None, "steps"):
            steps(browser, options.rig, options.mode, range(100, 100 + rounds), seconds)
        if options.only in (None, "stops"):
            stops(browser, options.rig, tries)
        if options.only in (None, "memory"):
            memory(browser, options.rig, stall_s)
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
