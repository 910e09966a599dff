"""Hours at a simulated exhibition with no operator, and kills at random moments.

The rig is a back end that counts as real. Visitors come and go, parts stall and are unplugged,
hands reach in, the light fails, and the table's own faults come and go.
"""

import argparse
import math
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.commands import COMMAND
from benchmarks.markdown import table
from phantompuck.app.jobs.exhibition import Exhibition
from phantompuck.app.options import Settings
from phantompuck.app.run.controller import Mode
from phantompuck.app.session import Session
from phantompuck.app.store import Archive
from phantompuck.app.telemetry.commands import Start
from phantompuck.controller.learner import Learner
from phantompuck.core.spec import load_spec
from tests.app import venue

SEED = 8000
TROUBLES = {
    "camera stalls": ("camera", 600, (0.15, 0.5)),
    "unplugged cameras": ("camera", 2400, (5, 120)),
    "unplugged boards": ("board", 2400, (5, 120)),
    "hands": ("hand", 120, (1, 8)),
    "blackouts": ("dark", 1200, (0.5, 90)),
}
"""For each: what it is to the back end, the mean time between two, and how long one lasts."""
VISIT_S, GAP_S = (120, 600), (30, 600)
TABLE_FAULTS = "tilt", "weak-air", "dead-rail", "new-puck", "noise", "camera-lag"
SPELL_S = 1200
"""A fault is in the table for one spell, and mended for the next."""
ROWS = 4
COLUMNS = (
    "hours",
    "matches",
    "shots",
    "starts",
    "unannounced",
    "calls for a person",
    "plans outside the limits",
    "longest wait (s)",
    "peak memory (MB)",
)


class Day:
    """Causes the troubles, and keeps the worst of what it sees."""

    def __init__(self, session: Session, hours: float) -> None:
        self.rows: list[tuple[object, ...]] = []
        self.troubles: Counter[str] = Counter()
        self._session, self._venue, self._row_s = session, venue.venues.pop(), hours * 3600 / ROWS
        self._show = Exhibition(session, auto_resume=True)
        self._warnings = venue.listen_for_warnings(session.rig, self._show.auto_start)
        self._rng, self._visited, self._fault = random.Random(SEED), False, None
        self._due = {name: self._rng.expovariate(1 / each[1]) for name, each in TROUBLES.items()}
        self._due |= {"visitor": 0.0, "spell": SPELL_S}
        self._outside = self._calls = 0
        self._waiting_since = self._longest_wait = 0.0
        self._venue.on_frame = self._cause_what_is_due
        session.supervisor.can_arm_remotely = self._call_a_person
        session.watchers.append(self._watch)

    def _call_a_person(self) -> bool:
        self._calls += 1
        commands = self._session.supervisor.commands
        commands.put(Start(stops=commands.stops))
        return True

    def _cause_what_is_due(self, now: float) -> None:
        name, rng = min(self._due, key=self._due.get), self._rng
        if now < self._due[name]:
            return
        if name == "visitor":
            self._visited = not self._visited
            self._venue.seat(f"person-{rng.randrange(100)}" if self._visited else None)
            self._due[name] = now + rng.uniform(*(VISIT_S if self._visited else GAP_S))
        elif name == "spell":
            if self._fault:
                self._venue.simulation.mend(self._fault)
            self._fault = None if self._fault else rng.choice(TABLE_FAULTS)
            if self._fault:
                self._venue.simulation.inject(self._fault)
            self._due[name] = now + SPELL_S
        else:
            trouble, interval_s, lengths_s = TROUBLES[name]
            self._venue.cause(trouble, rng.uniform(*lengths_s))
            self._due[name] = now + rng.expovariate(1 / interval_s)
            self.troubles[name] += 1

    def _watch(self, step) -> None:
        now, limits = step.situation.now, self._session.rig.limits
        if plan := step.applied:
            speed = max(math.hypot(*plan.velocity), plan.speed_limit)
            self._outside += plan.position not in limits.workspace or speed > limits.speed + 1e-9
        # A visitor waits from when they came, or the last trouble ended, until the robot plays.
        if plan or not self._visited:
            self._waiting_since = now
        since = max(self._waiting_since, *self._venue.until.values())
        self._longest_wait = max(self._longest_wait, now - since)
        if now >= (len(self.rows) + 1) * self._row_s:
            tally, starts = self._show.tally, self._venue.starts
            row = (
                f"{now / 3600:.2g}",
                tally.robot_wins + tally.opponent_wins,
                f"{step.situation.shots:,}",
                len(starts),
                len(venue.unannounced(starts, self._warnings)),
                self._calls,
                self._outside,
                f"{self._longest_wait:.0f}",
                f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}",
            )
            print("So far:", *row, dict(self.troubles), file=sys.stderr)
            self.rows.append(row)


def exhibit(hours: float) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = Settings(venue.rig_file(folder, SEED), folder, consent=True)
        with Session(settings, Mode("game")) as session:
            day = Day(session, hours)
            session.run(lambda step: step.situation.now >= hours * 3600)
    table(COLUMNS, day.rows)
    print(f"There were {', '.join(f'{count} {name}' for name, count in day.troubles.items())}.\n")


def kill(times: int) -> str:
    """One store through every kill. A fifth of them land during start-up."""
    rng, spec, whole, reported = random.Random(SEED), load_spec("sim"), 0, 0
    with tempfile.TemporaryDirectory() as state:
        command = [*COMMAND, "learn", "--shots", "100000", "--state", state]
        for _ in range(times):
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
                lines = [process.stderr.readline()] if rng.random() < 0.8 else []
                time.sleep(rng.uniform(0, 0.2 if lines else 1.0))
                process.kill()
                lines += process.stderr.readlines()
            shots = [line.split() for line in lines if line.startswith("shot ")]
            reported = int(shots[-1][1]) if shots else reported
            with closing(Archive(Path(state))) as archive:
                Learner(spec, archive.memory())
                whole += sum(1 for _ in archive.shots()) == archive.total_shots >= reported
    return (
        f"After {whole} of {times} kills, the store opened whole, the learner resumed from it, and "
        f"it held every shot that had been reported ({reported:,} by the end)."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--hours", type=float, default=1)
    parser.add_argument("--kills", type=int, default=40)
    options = parser.parse_args()
    hours, kills = (0.05, 3) if options.quick else (options.hours, options.kills)
    # The kills only wait for other processes, so a thread is enough to use the second core.
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill, kills)
        exhibit(hours)
    print(killing.result())


if __name__ == "__main__":
    main()
