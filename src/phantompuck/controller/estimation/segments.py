"""Cuts a stretch of track into glides, and drops the readings that belong to none.

A quick forward pass cuts wherever the readings leave the path for good. It notices a gentle
change some frames late, so each cut is then moved to where the two fitted paths really meet.
"""

import bisect
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from phantompuck.controller.estimation.glides import (
    FEWEST_READINGS,
    Floats,
    Glide,
    Places,
    fit_glide,
)
from phantompuck.controller.estimation.model import TableModel

FASTEST_M_S = 16.0  # twice the 99th percentile of real games
LONGEST_OUTLIER_RUN = 3  # more readings in a row that miss the gate are a change of course
_LONGEST_GLIDE_S = 1.0  # a damped parabola fits no longer stretch
_FINE_ENOUGH_M_S2 = 0.004  # a glide ends once its acceleration is this sure, so that it is local
_GATE = 14.0  # chi-square with 2 degrees of freedom: 1 good reading in 1,000 is outside
_CORRELATION_S = 0.3  # how long an acceleration that the forward pass lacks is taken to last
_CHANGE_Z = 4.5  # chance gives less than one false change in 10,000 cuts
_SLACK_M = 0.003  # for errors of calibration, which no standard deviation here includes
_OUTLIER_Z = 6.0  # noise never puts a reading this far off
_HARD_HIT_M_S = 3.0  # what an unseen hit may have added to the puck's speed


class _Piece(NamedTuple):
    run: list[int]  # the indices of its readings
    glide: Glide


def cut(
    model: TableModel, noise_m: float, jitter_s: float, times: Floats, positions: Places
) -> tuple[list[Glide], int]:
    """The glides, and the number of outliers. `times` rise strictly."""
    if len(times) < FEWEST_READINGS:
        return [], 0
    stamps: list[float] = times.tolist()
    places: list[complex] = positions.tolist()

    period = (stamps[-1] - stamps[0]) / (len(stamps) - 1)
    # A parabola through n readings over T has an acceleration with variance 720 noise^2 / n T^4.
    longest = min((720 * period * (noise_m / _FINE_ENOUGH_M_S2) ** 2) ** 0.2, _LONGEST_GLIDE_S)
    longest = max(longest, 20 * period)  # enough readings to measure their own noise

    def fit(run: list[int]) -> _Piece:
        part = slice(run[0], run[-1] + 1) if run[-1] - run[0] == len(run) - 1 else run
        return _Piece(run, fit_glide(model, noise_m, jitter_s, times[part], positions[part]))

    rough: list[_Piece] = []
    first, stop = 0, len(stamps)
    while stop - first >= FEWEST_READINGS:
        end = bisect.bisect(stamps, stamps[first] + longest, first + FEWEST_READINGS)
        end = stop if stop - end < 2 * FEWEST_READINGS else end
        found = _follow(model, noise_m, jitter_s, stamps[first:end], places[first:end])
        run = [first + i for i in found]
        if len(run) >= FEWEST_READINGS:
            rough.append(fit(run))
        first = run[-1] + 1 if len(run) >= FEWEST_READINGS else first + 1
    pieces = _refined(_without_reflections(rough), fit, stamps, longest)

    glides = [piece.glide for piece in pieces]
    strays = set(range(len(stamps))).difference(*(piece.run for piece in pieces))
    return glides, sum(_is_outlier(glides, stamps[i], places[i], jitter_s) for i in strays)


def _without_reflections(pieces: list[_Piece]) -> list[_Piece]:
    """Drop each run of outliers that lie in line by themselves, as a reflection's do."""
    if all(len(piece.run) <= LONGEST_OUTLIER_RUN for piece in pieces):
        return pieces
    glides = [piece.glide for piece in pieces]
    return [
        piece
        for i, piece in enumerate(pieces)
        if len(piece.run) > LONGEST_OUTLIER_RUN
        or not all(_jumps(*pair) for pair in itertools.pairwise(glides[max(i - 1, 0) : i + 2]))
    ]


def _refined(
    pieces: list[_Piece], fit: Callable[[list[int]], _Piece], stamps: list[float], longest: float
) -> list[_Piece]:
    """Undo each cut at which nothing happened, and move the rest to where the paths meet."""
    done = pieces[:1]
    for piece in pieces[1:]:
        before, after, both = done[-1].glide, piece.glide, done[-1].run + piece.run
        if not differ(before, after):
            if after.end - before.start <= 1.5 * longest:
                done[-1] = fit(both)
                continue
        else:
            time = meeting(before, after)
            split = bisect.bisect(both, time, key=stamps.__getitem__)
            room = FEWEST_READINGS <= split <= len(both) - FEWEST_READINGS
            if room and split != len(done[-1].run) and meet(before, after, time):
                done[-1], piece = fit(both[:split]), fit(both[split:])
        done.append(piece)
    return done


def _difference(before: Glide, after: Glide, time: float) -> tuple[complex, complex]:
    """The second path less the first at `time`: in place, and in velocity."""
    a, b = before.state_at(time), after.state_at(time)
    return complex(b.x - a.x, b.y - a.y), complex(b.vx - a.vx, b.vy - a.vy)


def _difference_sds(before: Glide, after: Glide, time: float) -> tuple[float, float]:
    (a_place, a_velocity), (b_place, b_velocity) = before.sd_at(time), after.sd_at(time)
    return math.hypot(a_place, b_place), math.hypot(a_velocity, b_velocity)


def _jumps(before: Glide, after: Glide) -> bool:
    """Whether the paths are further apart than one collision between them can explain."""
    time = (before.end + after.start) / 2
    gap, change = _difference(before, after, time)
    sd, _ = _difference_sds(before, after, time)
    return abs(gap) > (after.start - before.end) * abs(change) + _SLACK_M + _CHANGE_Z * sd


def _is_outlier(glides: list[Glide], time: float, place: complex, jitter_s: float) -> bool:
    """Whether a reading that fits no glide is more than bad luck, or a glide too short to fit."""
    after = bisect.bisect(glides, time, key=lambda glide: glide.start)
    within = after > 0 and time <= glides[after - 1].end
    for glide in glides[max(after - 1, 0) : after + (not within)]:
        at = glide.state_at(min(max(time, glide.start), glide.end))
        reach = _OUTLIER_Z * (max(glide.noise_m) + glide.speed * jitter_s)
        reach += abs(time - at.time) * (2 * glide.speed + _HARD_HIT_M_S)
        if abs(place - at.place) < reach:
            return False
    return True


def meeting(before: Glide, after: Glide) -> float:
    """When the two paths come closest."""
    time = (before.end + after.start) / 2
    gap, change = _difference(before, after, time)
    return min(max(time - (gap / (change or 1.0)).real, before.start), after.end)


def meet(before: Glide, after: Glide, time: float, slack_m: float = _SLACK_M) -> bool:
    """Whether one collision, at their `meeting`, can have turned one path into the other."""
    gap, _ = _difference(before, after, time)
    sd, _ = _difference_sds(before, after, time)
    return abs(gap) < _CHANGE_Z * sd + slack_m


def differ(before: Glide, after: Glide) -> bool:
    """Whether anything happened to the puck between the two."""
    time = (before.end + after.start) / 2
    gap, change = _difference(before, after, time)
    gap_sd, change_sd = _difference_sds(before, after, time)
    slack = 0.02 * (1 + before.speed)  # m/s: what the parabola's own error comes to at its end
    return abs(change) > _CHANGE_Z * change_sd + slack or abs(gap) > _CHANGE_Z * gap_sd + _SLACK_M


def _follow(
    model: TableModel, noise_m: float, jitter_s: float, stamps: list[float], places: list[complex]
) -> list[int]:
    """The indices of the glide with which the readings begin, by a Kalman filter with a gate."""
    time, place, dt = stamps[1], places[1], stamps[1] - stamps[0]
    velocity = (place - places[0]) / dt
    if abs(velocity) > FASTEST_M_S:
        return []
    variance = noise_m**2 + (abs(velocity) * jitter_s) ** 2
    pp, pv, vv, run = variance, variance / dt, 2 * variance / dt**2, [0, 1]
    damping = model.air.damping(max(abs(velocity), 0.2))  # a lower speed may be mere noise
    slope = math.hypot(*model.slope(place.real, place.imag))
    process_noise = (model.air.sd_m_s2**2 + slope**2) * _CORRELATION_S
    for i in range(2, len(stamps)):
        dt = stamps[i] - time
        next_vv = vv + process_noise * dt  # written out, since calls would double a survey's time
        next_pv = pv + dt * (vv + next_vv) * 0.5
        innovation = pp + dt * (pv + next_pv) + variance
        error = places[i] - place - velocity * (dt * (1.0 - 0.5 * damping * dt))
        if (size := abs(error)) * size <= _GATE * innovation:
            kept, gain = variance / innovation, next_pv / innovation
            time, place = stamps[i], places[i] - kept * error
            velocity = velocity * (1.0 - damping * dt) + gain * error
            pp, pv, vv = variance * (1.0 - kept), next_pv * kept, next_vv - gain * next_pv
            run.append(i)
        elif i - run[-1] > LONGEST_OUTLIER_RUN or len(run) < FEWEST_READINGS:
            break
    return run
