"""Learns the table from surveys.

Four Gaussian beliefs hold it: the air, and the rails' places, restitution and traction. The four
rails share most of their prior variance, so a bounce informs its own rail and partly the others.
"""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Literal

import numpy as np

from phantompuck.controller.estimation import spin
from phantompuck.controller.estimation.belief import (
    Belief,
    BeliefState,
    Measurement,
    Parameter,
    Scatter,
)
from phantompuck.controller.estimation.glides import Floats, Glide
from phantompuck.controller.estimation.model import CREEP_M_S, Air, Rail, RailModel, TableModel
from phantompuck.controller.estimation.surveying import Bounce, Survey
from phantompuck.core.errors import BadInput
from phantompuck.core.laws import warp_terms
from phantompuck.core.records import record
from phantompuck.core.spec import RigSpec
from phantompuck.core.spec.physics import WARP_TERMS

Part = Rail | Literal["glide", "drag", "tilt", "puck"]

STATE_VERSION = 1
_SLOWEST_M_S = 0.15  # a slower puck may be resting, or in a hand
_KNOCKED = 4.0  # a table that was knocked may slope so many times more than one that was levelled

# The beliefs' indices. Those about rails begin with a value for each, and then have a gradient for
# each (place, restitution) or what all rails share (traction).
_VALUE = {rail: i for i, rail in enumerate(Rail)}
_GRADIENT = {rail: i + len(Rail) for rail, i in _VALUE.items()}
_FADE, _GRIP, _SPIN_PER_KICK, _LOG_DECAY, _LOG_MALLET, _LOG_STRUCK, _LOG_ROUGHNESS = range(4, 11)
_SLOWING, _TILT = range(3), range(3, 5)  # the air's: drag, square drag and friction; x and y
_AIR_PARTS = {"glide": range(_TILT.stop + WARP_TERMS), "drag": _SLOWING, "tilt": _TILT}
_WARP_UNITS = [tuple(row) for row in np.eye(WARP_TERMS).tolist()]
_TYPICAL_GLIDE = np.array([1, 1, 1, 0.7, 0.7, *[0.3] * WARP_TERMS])  # a diagonal one, at 1 m/s


@dataclass(frozen=True, slots=True)
class FitState:
    """All that a `TableFit` has learned."""

    beliefs: dict[str, BeliefState]
    version: int = STATE_VERSION


@record
class GlideScore:
    glide: Glide
    along: float
    across: float


@record
class BounceScore:
    bounce: Bounce
    restitution: float
    tangential: float
    position: float


@record
class Scores:
    """The z-scores of a survey, in its order, with the signs of its residuals."""

    glides: tuple[GlideScore, ...]
    bounces: tuple[BounceScore, ...]


class TableFit:
    """Fits the model of the table to surveys, one at a time.

    Args:
        spec: The rig. Its `[physics]` is the first guess.
        state: The `state` of an earlier fit, to go on from.
    """

    def __init__(self, spec: RigSpec, state: FitState | None = None) -> None:
        self._nominal = nominal = TableModel.nominal(spec)
        beliefs = [copy(prior) for prior in _priors(nominal)]
        self._air, self._place, self._restitution, self._traction = beliefs
        self._beliefs = dict(zip(("air", "place", "restitution", "traction"), beliefs, strict=True))
        if state:
            self._restore(state)
        self._fitted: TableModel | None = None

    @property
    def model(self) -> TableModel:
        """The best model of the table so far. It is the same object until the fit changes."""
        self._fitted = self._fitted or self._model()
        return self._fitted

    @property
    def state(self) -> FitState:
        """All that has been learned, as a value that can be stored."""
        return FitState({name: belief.state for name, belief in self._beliefs.items()})

    @property
    def bounces(self) -> int:
        """How many bounces it has learned from."""
        return self._restitution.count

    def add(self, survey: Survey) -> None:
        """Learn from the survey's glides and bounces."""
        glides = [glide for glide in survey.glides if glide.speed > _SLOWEST_M_S]
        for glide in glides:
            for measurement in self._of_air(glide):
                self._air.learn(measurement)
        for bounce in survey.bounces:
            self._place.learn(self._of_place(bounce))
            self._restitution.learn(_of_restitution(bounce))
        if survey.bounces:
            rails = self._rails(self._traction.best())
            for bounce in survey.bounces:
                self._traction.weigh(partial(_likelihood, rails, bounce))
            self._fitted = None
        elif glides and self._fitted:
            self._fitted = replace(self._fitted, air=self._fitted_air())

    def score(self, survey: Survey) -> Scores:
        """The z-scores of the survey's glides and bounces. Score a survey before adding it."""
        return Scores(
            tuple(GlideScore(g, *map(self._air.z, self._of_air(g))) for g in survey.glides),
            tuple(map(self._score_bounce, survey.bounces)),
        )

    def reopen(self, part: Part) -> None:
        """Reset one part's variance to the prior's, so that it is fitted anew.

        "drag" and "tilt" are parts of "glide". "puck" is what the bounces off all rails share.
        The rails' places are kept, or a repair would quietly absorb a moved camera.
        """
        if part in _AIR_PARTS:
            self._air.reopen(_AIR_PARTS[part], _KNOCKED if part == "tilt" else 1.0)
        elif part == "puck":
            self._restitution.loosen("level", "fade")
            self._traction.loosen("friction")
        else:
            self._restitution.reopen([_VALUE[Rail(part)], _GRADIENT[Rail(part)]])
            self._traction.reopen([_VALUE[Rail(part)]])
        self._fitted = None

    def _restore(self, state: FitState) -> None:
        if state.version > STATE_VERSION:
            raise BadInput("The stored table is from a newer release. Upgrade phantompuck.")
        try:
            for name, belief in self._beliefs.items():
                belief.restore(state.beliefs[name])
        except (KeyError, ValueError) as error:
            raise BadInput(
                f"The stored table is damaged ({error}). Set it aside with `phantompuck forget`."
            ) from None

    def _score_bounce(self, bounce: Bounce) -> BounceScore:
        rail, (speed, tangent, kick, _) = self.model.rail(bounce.rail), bounce.impulse
        residual = kick - rail.kick(speed, tangent + bounce.rim.speed)
        scatter = rail.kick_scatter(speed, rail.friction_sd)
        return BounceScore(
            bounce,
            self._restitution.z(_of_restitution(bounce)),
            residual / math.hypot(bounce.tangential.sd, scatter),
            self._place.z(self._of_place(bounce)),
        )

    def _of_air(self, glide: Glide) -> list[Measurement]:
        """The acceleration along the glide, and across it."""
        (ux, uy), speed, (ax, ay) = glide.heading, glide.speed, glide.measured_acceleration
        half = self._nominal.length_m / 2
        u, v = glide.place[0] / half - 1, (glide.place[1] - self._nominal.width_m / 2) / half
        slopes = [(1.0, 0.0), (0.0, 1.0), *(warp_terms(u, v, unit) for unit in _WARP_UNITS)]
        slowing = [-speed, -speed * speed, -speed / math.hypot(speed, CREEP_M_S)]
        along = np.array(slowing + [x * ux + y * uy for x, y in slopes])
        across = np.array([0.0, 0.0, 0.0] + [y * ux - x * uy for x, y in slopes])
        scale = max(speed, 1.0)
        return [
            Measurement(along, ax * ux + ay * uy, glide.along.sd, scale),
            Measurement(across, ay * ux - ax * uy, glide.across.sd, scale),
        ]

    def _of_place(self, bounce: Bounce) -> Measurement:
        table, (nx, ny) = self._nominal, bounce.rail.inward
        x, y = bounce.place[0] - table.length_m / 2, bounce.place[1] - table.width_m / 2
        back = (table.length_m if bounce.rail.is_end else table.width_m) / 2 - table.puck_radius_m
        row = _row(bounce.rail, ny * x - nx * y)
        return Measurement(row, nx * x + ny * y + back, bounce.position.sd)

    def _model(self) -> TableModel:
        traction = self._traction.best()
        return replace(
            self._nominal,
            air=self._fitted_air(),
            rails=self._rails(traction),
            spin_decay_per_s=math.exp(traction[_LOG_DECAY]),
            mallet_friction=math.exp(traction[_LOG_MALLET]),
            spin_per_kick=traction[_SPIN_PER_KICK],
            struck_spin=math.exp(traction[_LOG_STRUCK]),
        )

    def _fitted_air(self) -> Air:
        drag, square, friction, tilt_x, tilt_y, *warp = self._air.best()
        widest = max(2 * self._air.scatter, self._nominal.air.sd_m_s2)
        air_sd = min(self._air.sd(_TYPICAL_GLIDE), widest)
        return Air(drag, friction, (tilt_x, tilt_y), square, tuple(warp), air_sd)

    def _rails(self, traction: list[float]) -> tuple[RailModel, ...]:
        place, place_sds = self._place.best(), self._place.sds()
        restitution, restitution_sds = self._restitution.best(), self._restitution.sds()
        log_sds, roughness = self._traction.sds(), math.exp(traction[_LOG_ROUGHNESS])

        def fitted(rail: Rail) -> RailModel:
            value, gradient = _VALUE[rail], _GRADIENT[rail]
            friction = math.exp(traction[value])
            return RailModel(
                rail,
                restitution=restitution[value],
                restitution_fade_s_m=restitution[gradient],
                friction=friction,
                friction_fade=traction[_FADE],
                grip=traction[_GRIP],
                inset_m=place[value],
                skew=place[gradient],
                inset_sd_m=place_sds[value],
                restitution_sd=restitution_sds[value],
                friction_sd=math.hypot(roughness, friction * log_sds[value]),
                roughness=roughness,
            )

        return tuple(map(fitted, _VALUE))


def _likelihood(rails: tuple[RailModel, ...], bounce: Bounce, samples: Floats) -> spin.Values:
    """Of the bounce's kick for each sample of traction, given the collision before it."""
    values: Any = samples  # each row stands where a rail has one float
    exp, spin_per_kick = np.exp(values), values[_SPIN_PER_KICK]

    def sampled(rail: Rail) -> RailModel:
        return replace(
            rails[_VALUE[rail]],
            friction=exp[_VALUE[rail]],
            friction_fade=values[_FADE],
            grip=values[_GRIP],
            friction_sd=exp[_LOG_ROUGHNESS],
            roughness=exp[_LOG_ROUGHNESS],
        )

    time, rail, impulse, rim = bounce.previous
    if rail:
        rim = spin.update(sampled(rail), spin_per_kick, impulse, rim)[1]
    else:
        rim = spin.after_hit(exp[_LOG_MALLET], exp[_LOG_STRUCK], impulse, rim)
    rim = spin.decayed(rim, exp[_LOG_DECAY], bounce.time - time)
    return spin.update(sampled(bounce.rail), spin_per_kick, bounce.impulse, rim)[0]


def _row(rail: Rail, gradient: float) -> Floats:
    """The measurement row for one rail's value, plus `gradient` times its gradient."""
    row = np.zeros(2 * len(Rail))
    row[_VALUE[rail]], row[_GRADIENT[rail]] = 1.0, gradient
    return row


def _of_restitution(bounce: Bounce) -> Measurement:
    row = _row(bounce.rail, 1 - bounce.normal_in)
    return Measurement(row, bounce.normal_out / bounce.normal_in, bounce.restitution.sd)


@lru_cache(maxsize=8)  # the learner makes a new `TableFit` for every shot
def _priors(table: TableModel) -> tuple[Belief, ...]:
    """They span the tables that have been measured, and their bounds are the rig file's."""
    rails = table.rails
    return (
        _air_prior(table.air),
        _place_prior(rails),
        _restitution_prior(rails),
        _traction_prior(table),
    )


def _air_prior(air: Air) -> Belief:
    parameters = [
        Parameter(air.drag_per_s, 0.2, 0, 5),
        Parameter(air.square_drag_per_m, 0.02, 0, 1),
        Parameter(air.friction_m_s2, 0.08, 0, 5),
        *(Parameter(tilt, 0.04, -1, 1) for tilt in air.tilt_m_s2),
        *(Parameter(weight, 0.03, -1, 1) for weight in air.warp_m_s2),
    ]
    return Belief(parameters, drift=2e-6, scatter=Scatter(0.02, 0.004, 0.3))


def _place_prior(rails: tuple[RailModel, ...]) -> Belief:
    parameters = [
        *(Parameter(r.inset_m, 0.005, -0.04, 0.04, "inset", 0.003) for r in rails),
        *(Parameter(r.skew, 0.002, -0.05, 0.05, "turn", 0.002) for r in rails),
    ]
    return Belief(parameters, drift=1e-5, scatter=Scatter(0.001, 0.0002, 0.005))


def _restitution_prior(rails: tuple[RailModel, ...]) -> Belief:
    parameters = [
        *(Parameter(r.restitution, 0.03, 0.1, 1, "level", 0.12) for r in rails),
        *(Parameter(r.restitution_fade_s_m, 0.005, -0.2, 0.2, "fade", 0.015) for r in rails),
    ]
    return Belief(parameters, drift=1e-5, scatter=Scatter(0.02, 0.004, 0.1))


def _traction_prior(table: TableModel) -> Belief:
    def logarithm(value: float, sd: float, low: float, high: float) -> Parameter:
        return Parameter(math.log(max(value, low)), sd, math.log(low), math.log(high))

    rail = table.rails[0]
    parameters = [
        *(
            logarithm(r.friction, 0.12, 0.005, 1)._replace(family="friction", family_sd=0.8)
            for r in table.rails
        ),
        Parameter(rail.friction_fade, 0.12, -0.5, 0.5),
        Parameter(rail.grip, 0.12, 0.1, 0.8),
        Parameter(table.spin_per_kick, 0.2, 1, 3),
        logarithm(table.spin_decay_per_s, 0.9, 0.01, 50),
        logarithm(table.mallet_friction, 0.8, 0.005, 1),
        logarithm(table.struck_spin, 0.7, 0.01, 2),
        logarithm(rail.roughness, 0.6, 0.002, 0.1),
    ]
    return Belief(parameters, drift=2e-5)
