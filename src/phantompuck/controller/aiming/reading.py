"""Measures, with hindsight, what really happened in a shot."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np

from phantompuck.controller.aiming import distortion
from phantompuck.controller.aiming.aim import Aim, Lane, Strike
from phantompuck.controller.aiming.contact import Contact, Placement
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.estimation import Glide, PuckState, Rail, Survey, reach, survey
from phantompuck.controller.estimation.surveying import Hit
from phantompuck.controller.phantom.induction import Array
from phantompuck.controller.phantom.parameters import fit_parameters
from phantompuck.controller.track import Track
from phantompuck.core.geometry import Vec, vec
from phantompuck.core.motion import Plan

CONTACT_WINDOW_S = 0.06
"""A change of course further than this from the planned time was not the stroke's doing."""
SEEN_WITHIN_S = 0.15
"""A miss counts as seen if the puck was followed until this long before the goal line."""
UNKNOWN = 1e3
"""The standard deviation of a reading that no longer says anything. JSON has no infinity."""
_SEEN_SPAN_S = 0.012
"""A stroke cruises for at least this long on either side of its contact."""
_VELOCITY_SPAN_S = 0.006  # about half a frame to each side
_PADDLE_SPEED_SD_M_S = 0.012  # a step or so, over the span in which the speed is measured
_UNSTEADY_S = 0.005  # a paddle that brakes or speeds up has the speed of a moment so far off
_FEWEST_PADDLE_FRAMES = 10  # enough to outvote a stray one
_PLACEMENT_RANGE = np.array([0.1, 0.1, 0.15])  # offset x, offset y and lag: more is no working rig
_SPIN_SD = 0.5  # as a share of the spin, which is only inferred from earlier bounces
_XY = np.array([1, 1j])  # turns rows of x and y into complex numbers


@dataclass(frozen=True, slots=True)
class TouchReading:
    """The contact as it happened, which is not quite the one that was planned."""

    puck: PuckState
    leaving: Vec
    """The puck's velocity afterwards."""
    place_sd: float
    velocity_sd: float
    """Of the kick, with what the paddle's own velocity adds to that."""
    paddle: Vec
    """The paddle's straight line at the puck's time stamp: by steps, or else plan and camera."""
    paddle_velocity: Vec
    pinned: bool = False
    """Whether `paddle` is already the true place, which no later fit may move."""
    tracking_error: Vec = (0.0, 0.0)
    """Where the steps had the paddle at contact, less where it was commanded to be."""
    is_stale: bool = False
    """Whether the puck or the paddle has changed since."""
    seen_lag_s: float | None = None
    """With no step count: how long after its plan the camera saw the paddle pass."""

    @property
    def kick(self) -> complex:
        return complex(*self.leaving) - complex(self.puck.vx, self.puck.vy)

    @property
    def closing(self) -> float:
        """Roughly how fast the two met: half the kick."""
        return abs(self.kick) / 2

    def turn_sd(self, contact: Contact) -> float:
        """How well the kick's direction can be foretold, given that spin is only inferred."""
        rim_sd = _SPIN_SD * abs(self.puck.spin) * contact.puck_radius
        return math.hypot(self.place_sd / contact.reach, rim_sd / 3 / max(abs(self.kick), 0.1))

    def as_commanded(self, theory: Theory) -> tuple[PuckState, float]:
        """The puck and the line of centres at contact, had the paddle followed its plan."""
        puck, centre = self.puck, complex(*self._centre(theory.placement))
        line = complex(puck.x, puck.y) - centre + complex(*self.tracking_error)
        relative = complex(puck.vx, puck.vy) - complex(*self.paddle_velocity)
        # The two would have met a little earlier or later.
        closing = max(-(relative / line).real * abs(line), self.closing)
        wait = (abs(line) - theory.contact.reach) / closing
        puck = replace(puck, x=puck.x + puck.vx * wait, y=puck.y + puck.vy * wait)
        return puck, cmath.phase(line + relative * wait)

    def pinned_to(self, placement: Placement) -> "TouchReading":
        return replace(self, paddle=self._centre(placement), pinned=True)

    def _centre(self, placement: Placement) -> Vec:
        if self.pinned:
            return self.paddle
        (x, y), (vx, vy), lag = self.paddle, self.paddle_velocity, placement.lag_s
        return x - vx * lag + placement.offset[0], y - vy * lag + placement.offset[1]


@dataclass(frozen=True, slots=True)
class Outcome:
    """Where the puck came to the goal line or, if it was stopped first, where it would have."""

    y: float
    rails: tuple[Rail, ...]
    sd: float
    seen: bool


@dataclass(frozen=True, slots=True)
class PlacementReading:
    placement: Placement
    offset_sd: float
    lag_sd: float

    @property
    def is_offset_known(self) -> bool:
        return self.offset_sd < UNKNOWN


@dataclass(frozen=True, slots=True)
class Reading:
    """Each part is `None` if the track does not show it."""

    survey: Survey
    placement: PlacementReading | None
    touch: TouchReading | None
    outcome: Outcome | None
    aim: Aim | None = None
    slip_m: Vec = (0.0, 0.0)
    gaps: bytes = b""


def read_shot(theory: Theory, noise_m: float, strike: Strike | None, track: Track) -> Reading:
    surveyed = survey(theory.table, noise_m, track.times, track.puck)
    placed = read_placement(theory.placement, noise_m, track)
    planned = strike.puck.time if strike else math.inf
    hit = min(surveyed.strikes, key=lambda hit: abs(hit.time - planned), default=None)
    if (
        not (strike and hit)
        or abs(hit.time - planned) > CONTACT_WINDOW_S
        or _hides_rail(theory, hit)
    ):
        return Reading(surveyed, placed, None, None)
    lag_s = (placed or theory).placement.lag_s
    plan = replace(theory, placement=strike.placement or theory.placement).plan(strike)
    touch = _touch(hit, strike.puck.spin, plan, track, lag_s, noise_m)
    outcome = _outcome(theory, surveyed, hit.after, strike.aim.lane)
    gaps = distortion.gaps(track, placed.placement, noise_m) if placed else b""
    return Reading(surveyed, placed, touch, outcome, strike.aim, strike.slip_m, gaps)


def read_placement(guess: Placement, noise_m: float, track: Track) -> PlacementReading | None:
    """Fits seen(t) = stepped(t - lag) + offset."""
    times, path, seen = track.times, track.paddle_stepped @ _XY, track.paddle_seen @ _XY
    counted, usable = ~np.isnan(path), ~np.isnan(path + seen)
    if usable.sum() < _FEWEST_PADDLE_FRAMES:
        return None
    start, times = np.array([*guess.offset, guess.lag_s]), times - times[0]

    def residuals(scores: Array) -> Array:
        x, y, lag = (start + _PLACEMENT_RANGE * scores).T[..., None]
        stepped = np.interp(times[usable] - lag, times[counted], path[counted])
        return np.asarray((seen[usable] - stepped - x - 1j * y) / noise_m).view(float)

    scores, covariance = fit_parameters(residuals, np.zeros(len(start)))
    x, y, lag = (start + _PLACEMENT_RANGE * scores).tolist()
    _, offset_sd, lag_sd = (_PLACEMENT_RANGE * np.sqrt(covariance.diagonal())).tolist()
    return PlacementReading(Placement((x, y), lag), offset_sd, lag_sd)


def _hides_rail(theory: Theory, hit: Hit) -> bool:
    """Whether the puck may have met a rail too, between the two readings that enclose the hit."""
    arriving, leaving = hit.before.state_at(hit.time), hit.after.state_at(hit.time)
    unseen_s = hit.after.start - hit.before.end
    return not all(
        (puck.x + puck.vx * span, puck.y + puck.vy * span) in theory.field
        for puck, span in ((arriving, unseen_s), (leaving, -unseen_s))
    )


def _touch(
    hit: Hit, spin: float, plan: Plan, track: Track, lag_s: float, noise_m: float
) -> TouchReading:
    time, before, after = hit.time, hit.before, hit.after
    arriving, leaving = before.state_at(time), after.state_at(time)
    (in_sd, in_speed_sd), (out_sd, out_speed_sd) = before.sd_at(time), after.sd_at(time)
    share = in_sd**2 / (in_sd**2 + out_sd**2)
    x = arriving.x + share * (leaving.x - arriving.x)
    y = arriving.y + share * (leaving.y - arriving.y)
    moving = complex(*plan.velocity)
    commanded = place = complex(*plan.position) + moving * (time - lag_s - plan.time)
    acceleration, seen_lag_s = 0j, None
    if not np.isnan(track.paddle_stepped).any():
        spans = np.array([-_SEEN_SPAN_S, -_VELOCITY_SPAN_S, 0.0, _VELOCITY_SPAN_S, _SEEN_SPAN_S])
        path = np.interp(time - lag_s + spans, track.times, track.paddle_stepped @ _XY)
        first, early, place, late, last = path.tolist()
        moving = (late - early) / (2 * _VELOCITY_SPAN_S)
        acceleration = (first - 2 * place + last) / _SEEN_SPAN_S**2
    elif (shown := ~np.isnan(seen := track.paddle_seen @ _XY)).any():
        # With no step count, a stroke that was late or slow must not be blamed on the paddle.
        moments = time + _SEEN_SPAN_S * np.array([-1.0, 0.0, 1.0])
        early, middle, late = np.interp(moments, track.times[shown], seen[shown]).tolist()
        seen_lag_s = lag_s + ((place - middle) / moving).real if moving else None
        place += _beyond_noise(middle - place, noise_m)
        moving += _beyond_noise(
            (late - early) / (2 * _SEEN_SPAN_S) - moving, noise_m / _SEEN_SPAN_S
        )
    return TouchReading(
        replace(arriving, x=x, y=y, spin=spin),
        (leaving.vx, leaving.vy),
        in_sd * math.sqrt(1 - share),
        math.hypot(
            in_speed_sd, out_speed_sd, _PADDLE_SPEED_SD_M_S, abs(acceleration) * _UNSTEADY_S
        ),
        vec(place + moving * lag_s),
        vec(moving),
        tracking_error=vec(place - commanded),
        seen_lag_s=seen_lag_s,
    )


def _beyond_noise(difference: complex, sd: float) -> complex:
    """`difference`, shrunk to nothing if it is within two standard deviations (James-Stein)."""
    return difference * (1 - (2 * sd / max(abs(difference), 2 * sd)) ** 2)


def _outcome(theory: Theory, surveyed: Survey, glide: Glide, lane: Lane) -> Outcome | None:
    """Follow the puck from the stroke, over side rails and those of `lane`, to anything else."""
    rails: list[Rail] = []
    stops = {Rail.NEAR, Rail.FAR}.difference(lane.rails)
    ends = min(
        [hit.time for hit in surveyed.strikes if hit.time > glide.time]
        + [b.time for b in surveyed.bounces if b.time > glide.time and b.rail in stops],
        default=math.inf,
    )
    for later in surveyed.glides:
        if glide.time < later.time < ends and later.velocity[0] > 0:
            rails += [b.rail for b in surveyed.bounces if glide.time < b.time < later.time]
            glide = later
    last = glide.state_at(glide.time)
    arrival = reach(theory.table, last, theory.field.high[0]) if last.vx > 0 else None
    if arrival is None:
        return None
    sd = glide.sd_at(arrival.state.time)[0] * math.hypot(1, last.vy / last.vx)
    seen = arrival.state.time - glide.end < SEEN_WITHIN_S
    return Outcome(arrival.state.y, (*rails, *arrival.rails), sd, seen)
