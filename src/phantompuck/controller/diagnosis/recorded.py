"""The same findings for a track of the puck alone, such as `replay` reads."""

from dataclasses import asdict
from typing import Any

from phantompuck.controller.diagnosis import residuals
from phantompuck.controller.diagnosis.cases import Revision
from phantompuck.controller.diagnosis.fault_log import FaultLog, record
from phantompuck.controller.diagnosis.isolator import diagnose, review
from phantompuck.controller.diagnosis.report import Report, report
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import Rail, Survey, TableFit
from phantompuck.controller.estimation.fit import Part

_PARTS: tuple[Part, ...] = ("drag", "tilt", "puck", *Rail)


class Examiner:
    """Give `witness` each survey before `fit` learns from it. Any blow to the puck is a shot.

    Nothing is held back from the fit, and no experiment can be made.
    """

    def __init__(self, fit: TableFit, theory: RigTheory) -> None:
        self.revisions: list[Revision] = []
        self._fit, self._theory, self._log = fit, theory, FaultLog()

    @property
    def report(self) -> Report:
        log, theory = self._log, self._theory
        return report(log, theory, self._fit.model, diagnose(log, theory, log.suspects))

    def as_json(self) -> dict[str, Any]:
        return {
            "revisions": [asdict(revision) for revision in self.revisions],
            "suspicions": [asdict(suspicion) for suspicion in self.report.suspicions],
        }

    def witness(self, survey: Survey) -> None:
        fit, theory = self._fit, self._theory
        # A recording may have pauses and cuts, so a gap is passed over and is no fault.
        found = (
            []
            if residuals.is_glitch(survey)
            else residuals.of_table(fit, residuals.in_play(survey))
        )
        log, _ = record(self._log, theory, found, len(survey.strikes))
        self._log, changes = review(log, theory, fit.model)
        for change in changes:
            if change.text:
                self.revisions.append(change.revision(max(log.shots, 1)))
            fits = theory.falling("fit", change.case.assumption)
            for part in _PARTS:
                if change.case.remedy == "refit" and part in fits:
                    fit.reopen(part)
