"""Runs the drill, and sums it up."""

import math
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from phantompuck.app.jobs.outcome import Outcome
from phantompuck.app.jobs.progress import Progress
from phantompuck.app.options import Settings
from phantompuck.app.plot import plot_learning
from phantompuck.app.run.controller import Mode
from phantompuck.app.session import Session
from phantompuck.app.store.database import explained
from phantompuck.controller.loop import Step
from phantompuck.core.errors import BadInput

PLOT_FILE = "learning.png"
LAST_SHOTS = 15


@dataclass
class Practice(Outcome):
    """What one run of the drill came to."""

    plot: Path
    errors_m: list[float | None] = field(default_factory=list)
    true_errors_m: list[float | None] | None = None

    def __call__(self, step: Step) -> None:
        super().__call__(step)
        for learned in step.learned:
            self.errors_m.append(learned.update.miss)

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self) | {"plot": str(self.plot)}
        return {name: value for name, value in fields.items() if value is not None}

    def as_text(self) -> str:
        lines, count = self._opening_lines(), len(self.errors_m)
        lines.append(f"{count} shot{'s' * (count != 1)} played, {self.total_shots} in the store.")
        if last := self.errors_m[1:][-LAST_SHOTS:]:
            lines.append(f"Miss before: {_median(self.errors_m[:1])} (the first shot)")
            lines.append(f"Miss after:  {_median(last)} (the median of the last {len(last)})")
        return "\n".join([*lines, self._fault_line(), f"Plot: {self.plot}"])


def practise(
    settings: Settings, shots: int | None, *, solo: bool = False, watch: bool = False
) -> Practice:
    """Play `shots` shots of the drill, or play until stopped, and draw the learning curve."""
    if watch and (solo or settings.frozen):
        raise BadInput("--watch learns a shot from a person. Leave out --solo and --frozen.")
    if watch:
        settings.spec().need_goals("--watch")
    with Session(settings, Mode("watch" if watch else "solo" if solo else "drill")) as session:
        result = Practice(session.folder / PLOT_FILE, total_shots=session.earlier_shots)
        if session.table:
            result.true_errors_m = session.table.true_errors

        def done(step: Step) -> bool:
            if shots is None:
                return False
            if result.true_errors_m is not None:
                return len(result.true_errors_m) >= shots
            return step.situation.shots + len(step.shots) >= shots

        with Progress(shots, session.rig) as progress:
            session.watchers += [result, progress]
            result.stopped = session.run(done, progress.ask)
        if result.true_errors_m is not None:
            result.true_errors_m += [None] * (len(result.errors_m) - len(result.true_errors_m))
        with explained(result.plot):
            plot_learning(session.store.shots(), session.spec.table, result.plot)
    return result


def _median(errors: list[float | None]) -> str:
    miss = statistics.median(math.inf if error is None else abs(error) for error in errors)
    return "no arrival was seen" if miss == math.inf else f"{miss * 1e3:.0f} mm"
