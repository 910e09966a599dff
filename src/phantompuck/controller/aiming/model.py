"""The aim model: all that the robot has learned about aiming, as one immutable value.

Each shot's track refines the theory's physical parameters, and its phantom corrects the stroke that
was commanded. Whenever the theory is refitted, every recent shot is explained again by it.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from phantompuck.controller.aiming.errors import BASIS, functions
from phantompuck.controller.aiming.explanation import (
    Example,
    Phantom,
    drift_m,
    explain,
    next_offset,
)
from phantompuck.controller.aiming.jumps import Jumps
from phantompuck.controller.aiming.paddle_fit import PaddleFit
from phantompuck.controller.aiming.reading import UNKNOWN, PlacementReading, Reading
from phantompuck.controller.aiming.strategy import Strategy
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.estimation import FitState, Rail, TableFit
from phantompuck.controller.estimation.fit import Part
from phantompuck.controller.phantom.basis import BasisLikelihood, Phantoms
from phantompuck.controller.phantom.likelihood import Tuning
from phantompuck.controller.phantom.search import PROBATION_SHOTS, search
from phantompuck.core.geometry import Vec, vec
from phantompuck.core.spec import RigSpec

RECENT_SHOTS, RECENT_PLACEMENTS = 90, 30
"""Older ones are forgotten, which bounds the cost of a shot."""
_EARLY_READINGS, _REFIT_GROWTH, _LONGEST_REFIT_PERIOD = 12, 0.5, 16
"""The theory is refitted at each early reading. After those, it is refitted when the later ones
have grown by this share, or by so many."""
_TUNING_PERIOD = 4  # in shots: amplitudes change slowly, except just after a change point
_RESTART_PERIOD = 8  # a search from scratch costs as much as several shots
_SLOPE_ERROR = 0.05  # of a large miss: the slope is not the same all the way to the target
_SURPRISE_SLOPE_ERROR = 0.2  # its worst, since a false alarm costs more than a late one
_LEAST_SCATTER_RAD = 0.003  # no two bounces are quite alike
_TABLE_PARTS = {"drag", "tilt", "puck", *Rail}


@dataclass(frozen=True, slots=True)
class Experience:
    """All that the model stores, apart from the table."""

    examples: tuple[Example, ...] = ()
    placements: tuple[PlacementReading, ...] = ()
    tuning: Tuning = field(default_factory=Tuning)
    count: int = 0
    """Of all examples so far."""
    is_tuning_due: bool = True
    settled: int = 0
    """How many readings there have been since the last repair."""
    version: int = 1


@dataclass(frozen=True, slots=True)
class AimScores:
    """Measured less expected, in the model's own standard deviations. `None` if not shown."""

    gap: float | None = None
    push: float | None = None
    turn: float | None = None
    """The distance between the centres, and the puck's kick along that line and across it."""
    aim: float | None = None
    """The phantom, against the strategy."""


class Fitted(NamedTuple):
    """A theory, and the examples as it explains them."""

    theory: Theory
    paddle: PaddleFit
    phantoms: tuple[Phantom | None, ...]
    """One for each example."""
    settled: int
    """`Experience.settled` at the time of the fit."""


@dataclass(frozen=True, eq=False)
class AimModel:
    """What the robot has learned about aiming. It is immutable: learning returns a new model.

    `table` and `experience` are stored. All else is computed from them on first use.
    """

    spec: RigSpec
    table: FitState | None = None
    experience: Experience = field(default_factory=Experience)
    recent_fit: Fitted | None = None
    """An earlier model's fit that is still good. Without one, the theory is fitted anew."""

    @cached_property
    def table_fit(self) -> TableFit:
        """For reading only."""
        return TableFit(self.spec, self.table)

    @property
    def theory(self) -> Theory:
        return self._fitted.theory

    @property
    def strategy(self) -> Strategy:
        return self._induced[0]

    def score(self, reading: Reading) -> AimScores:
        """How far each measurement of a new shot is from what this model expects.

        The scores are in standard deviations, so on a sound rig each is about standard normal.
        """
        scores = AimScores()
        if reading.touch:
            scores = AimScores(*self._fitted.paddle.z(reading.touch).tolist())
        if reading.aim and reading.touch and (phantom := self._explain(reading)):
            strategy = self.strategy
            mean, sd = strategy.correction_rad(reading.aim, reading.touch.puck, phantom.advice)
            scatter = max(strategy.correction.noise_sd, _LEAST_SCATTER_RAD)
            sd = math.hypot(sd, phantom.sd, scatter, _SURPRISE_SLOPE_ERROR * phantom.error)
            scores = replace(scores, aim=(phantom.departure - mean) / sd)
        return scores

    def phantom(self, reading: Reading) -> tuple[float, float] | None:
        """The contact angle that would have hit, and its standard deviation."""
        phantom = self._explain(reading)
        return (phantom.advice + phantom.departure, phantom.sd) if phantom else None

    def updated(self, readings: Iterable[Reading]) -> "AimModel":
        """The model after these readings. Even a shot that missed the puck shows a lot."""
        if not (readings := list(readings)):
            return self
        old, table = self.experience, TableFit(self.spec, self.table)
        examples, placements = [], old.placements
        for reading in readings:
            table.add(reading.survey)
            seen = self._next_offset if placements is old.placements else next_offset(placements)
            if example := _example(reading, seen):
                examples.append(example)
            if reading.placement:
                placements = (*placements, reading.placement)[-RECENT_PLACEMENTS:]
        count, settled = old.count + len(examples), old.settled + len(readings)
        # Straight after a repair there is no fit yet, and none is needed.
        tuning, fit = (self._induced[1], self._fitted) if old.settled else (old.tuning, None)
        period = min(_REFIT_GROWTH * (settled - _EARLY_READINGS), _LONGEST_REFIT_PERIOD)
        if fit and settled - fit.settled < period:
            phantoms = *fit.phantoms, *(explain(fit.theory, each) for each in examples)
            fit = fit._replace(phantoms=phantoms[-RECENT_SHOTS:])
        else:
            fit = None
        is_changing = count - max(tuning.changes, default=-math.inf) <= PROBATION_SHOTS
        is_due = is_changing or count // _TUNING_PERIOD > old.count // _TUNING_PERIOD
        kept = (*old.examples, *examples)[-RECENT_SHOTS:]
        experience = Experience(kept, placements, tuning, count, is_due, settled)
        model = AimModel(self.spec, table.state, experience, fit)
        # These are what the new model would compute for itself.
        vars(model)["table_fit"] = table
        if fit and not examples and placements is old.placements:
            vars(model)["_induced"] = self._induced
        return model

    def reopened(self, fits: Collection[str], lanes: Collection[str] = ()) -> "AimModel":
        """The model that will learn `fits` anew, and in which the phantoms of `lanes` are retired.

        Nothing is forgotten, so a repair of the wrong part costs little. A retired phantom still
        shows what the theory of its own day left out.
        """
        old, table = self.experience, TableFit(self.spec, self.table)
        for fit in sorted(_TABLE_PARTS.intersection(fits)):
            table.reopen(cast(Part, fit))
        unknown: dict[str, Any] = {f"{fit}_sd": UNKNOWN for fit in ("offset", "lag") if fit in fits}
        examples = []
        for example, phantom in zip(old.examples, self._fitted.phantoms, strict=True):
            if unknown or "contact" in fits or example.aim.lane in lanes:
                explained = (phantom.departure, vec(phantom.drift_m)) if phantom else None
                example = replace(example, retired=True, last_explained=explained)
            if unknown and not example.touch.pinned:
                touch = example.touch.pinned_to(self.theory.placement)
                example = replace(example, touch=touch, pinned_to=self.theory.placement)
            if "contact" in fits:
                example = replace(example, touch=replace(example.touch, is_stale=True))
            examples.append(example)
        tuning = self._induced[1] if old.settled else old.tuning
        placements = tuple(replace(reading, **unknown) for reading in old.placements)
        experience = Experience(tuple(examples), placements, tuning, old.count, is_tuning_due=False)
        return AimModel(self.spec, table.state, experience)

    def _explain(self, reading: Reading) -> Phantom | None:
        """The learner asks about each shot more than once, so the last answer is kept."""
        phantom: Phantom | None
        last, phantom = vars(self).get("_last_explained", (None, None))
        if reading is not last:
            example = _example(reading, self._next_offset)
            phantom = explain(self.theory, example) if example else None
            vars(self)["_last_explained"] = reading, phantom
        return phantom

    @cached_property
    def _next_offset(self) -> Vec | None:
        return next_offset(self.experience.placements)

    @cached_property
    def _fitted(self) -> Fitted:
        if self.recent_fit:
            return self.recent_fit
        known, nominal = self.experience, Theory.nominal(self.spec)
        touches = [example.touch for example in known.examples]
        paddle = PaddleFit(nominal.contact, known.placements, touches)
        theory = replace(
            nominal, table=self.table_fit.model, contact=paddle.contact, placement=paddle.placement
        )
        phantoms = tuple(explain(theory, example) for example in known.examples)
        return Fitted(theory, paddle, phantoms, known.settled)

    @cached_property
    def _induced(self) -> tuple[Strategy, Tuning]:
        """The strategy, and the tuning from which the next one starts."""
        known, (theory, paddle, phantoms, _) = self.experience, self._fitted
        drift = drift_m(theory, self._next_offset)
        strategy = Strategy(theory, paddle.offset_sd_m, drift_m=drift)
        rows = [
            (each.departure, each.sd, each.error, number, *each.context)
            for number, each in enumerate(phantoms, known.count - len(phantoms))
            if each
        ]
        if not rows:
            return strategy, Tuning()
        departures, sds, errors, numbers, *contexts = np.array(rows).T
        sds = np.hypot(sds, _SLOPE_ERROR * errors)
        shots = Phantoms(functions(np.transpose(contexts)), departures, sds, errors, numbers)
        jumps = Jumps(theory, known.examples, known.count - len(phantoms))
        likelihood = BasisLikelihood(BASIS, shots, known.tuning.changes, jumps)
        fit = search(likelihood, known.tuning, likelihood.plausible, tune=known.is_tuning_due)
        if known.count % _RESTART_PERIOD == 0 and not fit.inliers.all():
            # Shots from a rare corner of the workspace can all pass for outliers, one by one.
            fit = search(fit.likelihood, fit.tuning, fit.inliers, tune=True, restart=0)
        return replace(strategy, correction=fit.likelihood.induce(fit)), fit.tuning


def _example(reading: Reading, seen_offset: Vec | None) -> Example | None:
    aim, touch, outcome = reading.aim, reading.touch, reading.outcome
    if not (aim and touch and outcome):
        return None
    return Example(aim, touch, outcome, seen_offset, slip_m=reading.slip_m, gaps=reading.gaps)
