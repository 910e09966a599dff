"""Fits where the paddle really is, and what it does to the puck.

The camera's view of the paddle gives a first placement. Each touch then measures three things: the
distance between the two centres, and the puck's kick along that line and across it. Touches have
the last word, since a marker can sit off the paddle's centre, and some rigs have none.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np

from phantompuck.controller.aiming.contact import OFFSET_SD_M, Contact, Placement, impulse
from phantompuck.controller.aiming.reading import UNKNOWN, PlacementReading, TouchReading
from phantompuck.controller.cap.history import SHARED_ROOM
from phantompuck.controller.phantom.induction import Array
from phantompuck.controller.phantom.parameters import Residuals, fit_parameters, linearise

Parameter = IntEnum(
    "Parameter",
    "OFFSET_X OFFSET_Y LAG RESTITUTION FADE LOG_FRICTION RESTITUTION_WAS LOG_FRICTION_WAS",
    start=0,
)
"""The last two are what a stale touch had, less what a touch has today."""

_PLACEMENT_SCATTER = np.array([0.0006, 0.0006, 0.0002])
"""Of offset x, offset y and lag from shot to shot, with parallax and the stretch of belts."""
_PLACEMENT_SDS = np.array([OFFSET_SD_M, OFFSET_SD_M, 0.015])  # the lag is within a frame or so
_MARKER_SDS = np.array([0.0015, 0.001, 0.0003])  # a marker is stuck on by hand
_TIMING_SD_S = 0.002  # a frame's noise at the speed of a stroke, with the stroke's own scatter
_CONTACT_SDS = (0.2, 0.02, 0.6)  # these span hard plastic to rubber
_CHANGE_SDS = (0.05, 0.3)  # from one puck to another; so one odd touch cannot decide the change
_LEAST_FRICTION = 0.02  # a rig file may say 0, which has no logarithm
_TOUCH_SCATTER_M, _PUSH_SCATTER = 0.0004, 0.015  # no two contacts are quite alike
# A puck that grips shows only a lower bound on friction, and gives the fit no slope to follow. So
# the fit starts at a friction that is too low.
_START = -3.0 * (np.arange(len(Parameter)) == Parameter.LOG_FRICTION)


def _mean_placement(readings: Sequence[PlacementReading]) -> tuple[Array, Array]:
    """Offset x, offset y and lag by the camera alone, and their standard deviations."""
    if not readings:
        return np.zeros(3), _PLACEMENT_SDS
    values = np.array([(*each.placement.offset, each.placement.lag_s) for each in readings])
    sds = np.hypot([(r.offset_sd, r.offset_sd, r.lag_sd) for r in readings], _PLACEMENT_SCATTER)
    scale = 10 * _PLACEMENT_SDS  # the prior matters only to a part whose readings were reopened

    def residuals(scores: Array) -> Array:
        return np.asarray((values - scale * scores[:, None]) / sds).reshape(len(scores), -1)

    scores, covariance = fit_parameters(residuals, np.median(values, axis=0) / scale)
    return scale * scores, np.minimum(scale * np.sqrt(covariance.diagonal()), _PLACEMENT_SDS)


def _timings(touches: Sequence[TouchReading]) -> list[PlacementReading]:
    """With no step count, the camera still shows the lag, by how late each stroke passes."""
    return [
        PlacementReading(Placement(lag_s=each.seen_lag_s), UNKNOWN, _TIMING_SD_S)
        for each in touches
        if each.seen_lag_s is not None and not each.pinned
    ]


class PaddleFit:
    def __init__(
        self, nominal: Contact, seen: Sequence[PlacementReading], touches: Sequence[TouchReading]
    ) -> None:
        self._nominal, (placement, sds) = nominal, _mean_placement(seen or _timings(touches))
        friction = np.log(max(nominal.friction, _LEAST_FRICTION))
        self._means = np.array([*placement, nominal.restitution, nominal.fade_s_m, friction, 0, 0])
        self._sds = np.array([*np.hypot(sds, _MARKER_SDS), *_CONTACT_SDS, *_CHANGE_SDS])
        self._scores, self._covariance = fit_parameters(self._residuals(touches), _START)
        values = (self._means + self._sds * self._scores).tolist()
        x, y, lag, restitution, fade, friction, _, _ = values
        self.placement = Placement((x, y), lag)
        self.contact = replace(
            nominal, restitution=restitution, fade_s_m=fade, friction=float(np.exp(friction))
        )
        sds = self._sds * np.sqrt(self._covariance.diagonal())
        self.offset_sd_m = float(sds[Parameter.OFFSET_Y])

    def z(self, touch: TouchReading) -> Array:
        """A new touch's residuals in distance, push and turn, given the fit's own uncertainty."""
        residuals, jacobian = linearise(self._residuals([touch]), self._scores)
        fitted = np.diag(jacobian @ self._covariance @ jacobian.T)
        return np.asarray(residuals / np.sqrt(np.maximum(1 + fitted, SHARED_ROOM**2 * fitted)))

    def _residuals(self, touches: Sequence[TouchReading]) -> Residuals:
        """Points and velocities are complex numbers here."""
        contact = self._nominal
        apart = np.array([complex(t.puck.x, t.puck.y) - complex(*t.paddle) for t in touches])
        strokes = np.array([complex(*t.paddle_velocity) for t in touches])
        relative = np.array([complex(t.puck.vx, t.puck.vy) for t in touches]) - strokes
        kicks = np.array([t.kick for t in touches])
        rows = [(t.puck.spin, t.place_sd, t.velocity_sd, t.turn_sd(contact)) for t in touches]
        spins, place_sds, speed_sds, turn_sds = np.reshape(rows, (-1, 4)).T
        movable, pushes = np.array([not t.pinned for t in touches]), np.abs(kicks)
        stale = np.array([t.is_stale for t in touches])
        sds = np.hstack(
            [
                # The moment of contact is known only as well as the two glides fix their crossing.
                np.hypot(place_sds, _TOUCH_SCATTER_M) * np.hypot(1, 2 * np.abs(relative) / pushes),
                np.hypot(speed_sds, pushes * _PUSH_SCATTER),
                np.hypot(speed_sds, pushes * np.hypot(turn_sds, _TOUCH_SCATTER_M / contact.reach)),
            ]
        )

        def residuals(scores: Array) -> Array:
            values = (self._means + self._sds * scores).T[..., None]
            x, y, lag, restitution, fade, friction, restitution_was, friction_was = values
            restitution = restitution + stale * restitution_was
            friction = friction + stale * friction_was
            line = apart - movable * (x + 1j * y - strokes * lag)
            back = line.conj() / np.abs(line)
            motion, kick = relative * back, kicks * back
            slip = motion.imag - spins * contact.puck_radius
            push, drag = impulse(-motion.real, slip, restitution, fade, np.exp(friction))
            gaps = [np.abs(line) - contact.reach, kick.real - push, kick.imag + drag]
            return np.asarray(np.hstack(gaps) / sds)

        return residuals
