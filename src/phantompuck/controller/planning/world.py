"""The planner's view of one frame: where things are, and what there is time and room for."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from phantompuck.controller import goals
from phantompuck.controller.estimation import Estimate, PuckState
from phantompuck.controller.planning.forecast import Forecast
from phantompuck.controller.player import Situation
from phantompuck.core.geometry import Box, vec
from phantompuck.core.motion import CRUISE_S, Limits, Plan
from phantompuck.core.motion_law import COARSE_STEP_S, Follower

HORIZON_S = 1.2  # the longest wait for a puck, with the stroke's aftermath
WAITS_S = (0.2, 0.33, 0.52, 0.8)  # when a slow puck might be met; each 1.6 times the last
SLOW_M_S = 0.6  # a slower puck stays in reach for most of those waits
BOUNCE_SD_RAD = 0.03  # the scatter of fitted rails
CORNER_SD_RAD = 0.2  # a centimetre's error on a corner's arc
INDIRECT_GOAL = 0.4  # the chance of a goal that is predicted by way of a corner or a post
SAME_COURSE_M = 0.008  # a forecast that moves by less is within a rollout's own error
LONGEST_HOLD_S = 0.1  # by then the paddle and the opponent have moved, even if the puck has not

Sent = tuple[float, Follower]
"""The rig time from which the drive followed a plan, and its model on that plan."""


class WorldModel:
    """The puck and the paddle at `now`, the first moment at which a new plan can take effect."""

    def __init__(
        self, situation: Situation, puck: Estimate, limits: Limits, sent: Sequence[Sent], now: float
    ) -> None:
        self.situation, self.estimate, self.limits, self._sent = situation, puck, limits, sent
        self.now, self.theory = now + limits.latency, situation.strategy.theory
        self.reach, self.offset = self.theory.contact.reach, complex(*self.theory.placement.offset)
        self.goal = complex(0.0, self.theory.table.width_m / 2) - self.offset
        self.home = complex(limits.workspace.low[0], self.goal.imag)
        self.half_mouth = self.theory.table.goal_width_m / 2

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast(self.theory, self.estimate.state, self.now + HORIZON_S)

    def reuse_forecast(self, other: "WorldModel") -> None:
        """Take over the forecast of a model of the same frame, if that has made one."""
        if "forecast" in vars(other):
            self.forecast = other.forecast

    @cached_property
    def puck(self) -> complex:
        return self.forecast.at(self.now)

    @cached_property
    def paddle_state(self) -> tuple[complex, complex]:
        """Position and velocity, by dead reckoning from the last report and the plans since."""
        situation, time = self.situation, self.situation.observation.time
        position, velocity = complex(*situation.paddle), complex(*situation.paddle_velocity)
        for index, (_, follower) in enumerate(self._sent, start=1):
            until = self._sent[index][0] if index < len(self._sent) else self.now
            while time < until:
                start, time = time, min(time + COARSE_STEP_S, until)
                position, velocity = follower.step(position, velocity, start, time)
        return complex(*self.limits.workspace.clip(vec(position))), velocity

    @property
    def paddle(self) -> complex:
        return self.paddle_state[0]

    def go_to(self, point: complex) -> Plan:
        return Plan(self.limits.workspace.clip(vec(point)), speed_limit=self.limits.speed)

    def puck_sd(self, time: float) -> float:
        """The standard deviation of the puck's forecast place at `time`, in metres."""
        estimate = self.estimate
        sd = estimate.position_sd + estimate.velocity_sd * (time - estimate.state.time)
        for leg in self.forecast.legs[1 : self.forecast.bounces_by(time) + 1]:
            turn = CORNER_SD_RAD if self.is_cornered(leg.position) else BOUNCE_SD_RAD
            sd = math.hypot(sd, turn * abs(leg.velocity) * (time - leg.start))
        return sd

    def intercepts(self, lines: Iterable[float], largest_sd: float) -> Iterator[float]:
        """When the puck can be met: as it comes in over these lines or, if it is slow, soon."""
        forecast, box = self.forecast, self.limits.workspace
        velocity = forecast.velocity_at(self.now)
        times = [time for x in lines if (time := forecast.crossing(x, self.now))]
        if velocity.real > -SLOW_M_S or not times:
            times = [self.now + wait for wait in WAITS_S]
        for time in times:
            in_reach = box.low[0] < forecast.at(time).real < box.high[0] + self.reach
            if in_reach and time < forecast.end and self.puck_sd(time) < largest_sd:
                yield time

    def spare_time(self, stroke: Plan) -> float:
        """How early the paddle gets to the start of the stroke's run-up."""
        wait, go = self.limits.run_up(stroke)
        return go - self.now - self.travel_time(complex(*wait))

    def travel_time(self, to: complex) -> float:
        """A paddle that is already moving is part-way through a move that began further back."""
        (position, velocity), acceleration = self.paddle_state, self.limits.acceleration
        way = to - position
        closing = (velocity * way.conjugate()).real / abs(way) if way else 0.0
        whole = self.limits.travel_time(abs(way) + closing**2 / (2 * acceleration))
        return whole - closing / acceleration

    def room_for(self, contact: complex, heading: complex) -> float:
        """The fastest stroke with room to run up to `contact`, and to brake after it."""
        box, acceleration = self.limits.workspace, self.limits.acceleration
        if vec(contact) not in box:
            return 0.0
        cruise = acceleration * CRUISE_S
        return min(
            math.sqrt(cruise * cruise + 2 * acceleration * _room(box, contact, -heading)) - cruise,
            math.sqrt(2 * acceleration * _room(box, contact, heading)),
        )

    def is_cornered(self, puck: complex) -> bool:
        """Whether a puck there is in one of the robot's corners, or within a radius of one."""
        table = self.theory.table
        corner = table.corner_radius_m + table.puck_radius_m
        return puck.real < corner and abs(puck.imag - self.goal.imag) > table.width_m / 2 - corner

    @property
    def is_behind(self) -> bool:
        """Whether the puck is so far back that the paddle cannot get behind it."""
        return self.puck.real < self.home.real + self.reach / 2

    @cached_property
    def threat(self) -> float:
        """The chance that the puck goes in if nothing touches it."""
        arrival = self.forecast.arrival
        return self.chance_in(self.forecast, self.puck_sd(arrival) if arrival else 0.0)

    def chance_in(self, forecast: Forecast, sd: float) -> float:
        """Of a goal against the robot, if the puck's arrival is known to `sd` metres."""
        chance, table = 0.0, self.theory.table
        if time := forecast.arrival:
            # Any puck in front of the mouth counts, since the least touch may turn it straight in.
            offset, slope = (
                forecast.at(time) - self.goal,
                goals.slope_of(forecast.velocity_at(time)),
            )
            chance = max(goals.chance_in(table, offset, each, sd) for each in (slope, 0.0))
        return max(chance, INDIRECT_GOAL * (forecast.states[-1].x < 0))


def has_changed(then: PuckState, now: PuckState) -> bool:
    """Whether a plan that was made for the puck as it was `then` needs to be made again."""
    elapsed = now.time - then.time
    strayed = abs(now.place - then.place - then.velocity * elapsed)
    turned = abs(now.velocity - then.velocity)
    return elapsed > LONGEST_HOLD_S or strayed + turned * WAITS_S[0] > SAME_COURSE_M


def _room(box: Box, point: complex, heading: complex) -> float:
    x = (box.high if heading.real > 0 else box.low)[0] - point.real
    y = (box.high if heading.imag > 0 else box.low)[1] - point.imag
    return min(x / (heading.real or -1e-9), y / (heading.imag or -1e-9))
