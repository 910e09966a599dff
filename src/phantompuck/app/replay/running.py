"""Turns rows of a track into predictions. No file is touched here."""

from typing import NamedTuple

from phantompuck.app.replay.checks import TableCheck, TimeCheck
from phantompuck.app.replay.reading import Row
from phantompuck.controller.diagnosis.recorded import Examiner
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import FitState, OnlineEstimator, PuckState, TableFit, fly
from phantompuck.core.spec import RigSpec


class Prediction(NamedTuple):
    time: float
    now: PuckState | None
    ahead: PuckState | None


class Replay:
    def __init__(
        self, spec: RigSpec, horizon_s: float, state: FitState | None = None, theory: str = ""
    ) -> None:
        fit = TableFit(spec, state)
        self.examiner = Examiner(fit, RigTheory(theory))
        self.estimator = OnlineEstimator(fit, spec.camera.noise_m, self.examiner.witness)
        self.rows = 0
        self._horizon_s = horizon_s
        self._time_check, self._table_check = TimeCheck(), TableCheck(spec)

    @property
    def camera(self) -> dict[str, float]:
        """What the track shows of the camera, by the keys of a rig file."""
        rate = {"fps": fps} if (fps := self.estimator.polled_fps or self._time_check.fps) else {}
        return rate | {"noise_m": self.estimator.noise_m}

    def step(self, row: Row) -> Prediction:
        self.rows += 1
        self._time_check.add(row)
        self._table_check.add(row)
        estimate = self.estimator.update(*row)
        if estimate is None:
            return Prediction(row.time, None, None)
        ahead = fly(self.estimator.fit.model, estimate.state, row.time + self._horizon_s)
        return Prediction(row.time, estimate.state, ahead)

    def finish(self) -> None:
        """Learn from the last rows. Raises `BadInput` if the track as a whole made no sense."""
        self._time_check.check()
        self._table_check.check()
        self.estimator.finish()
