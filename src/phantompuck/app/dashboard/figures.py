"""The lines that the page draws, worked out from the controller's own models."""

from dataclasses import asdict
from pathlib import Path

from phantompuck.app.store import Archive
from phantompuck.controller.aiming import Aim, Strategy, Strike
from phantompuck.controller.aiming.aim import OWN_LANES
from phantompuck.controller.aiming.theory import Theory, stroke
from phantompuck.controller.estimation import PuckState, reach
from phantompuck.controller.estimation.flight import travel
from phantompuck.core.geometry import Vec

CHARTED_SHOTS = 120
DRAWN_SHOTS = 6
AHEAD_S = 0.7
FLIGHT_S = 2.0
BOUNCES = 4
PLACES = 9
TYPICAL_FEED_M_S = 1.0
TYPICAL_STROKE_M_S = 0.8
NUDGE_M = 0.02


def paths(theory: Theory, puck: PuckState, strike: Strike | None) -> dict[str, object]:
    """Where the puck is going, and where the robot means to send it."""
    return {
        "path": predicted_path(theory, puck),
        "shot": strike and shot_path(theory, strike),
        "lane": strike and strike.aim.lane,
    }


def predicted_path(
    theory: Theory, puck: PuckState, seconds: float = AHEAD_S, skipped: int = 0
) -> list[Vec]:
    """The puck's way from bounce to bounce, as far as the end rail that it comes to.

    With `skipped`, it goes on past that many end rails first.
    """
    end, impacts, _ = travel(theory.table, puck, puck.time + seconds, most_bounces=BOUNCES)
    corners = [impact.after for impact in impacts]
    ends = [n for n, impact in enumerate(impacts, 1) if abs(impact.nx) > abs(impact.ny)]
    states = corners[: ends[skipped]] if ends[skipped:] else [*corners, end]
    return [_rounded(state.x, state.y) for state in (puck, *states)]


def shot_path(theory: Theory, strike: Strike) -> list[Vec]:
    """Where the theory says that the puck goes after `strike`."""
    paddle = stroke(strike.aim.speed, strike.heading)
    leaving = theory.contact.deflect(strike.puck, strike.angle, paddle)
    arrival = reach(theory.table, leaving, theory.field.high[0], FLIGHT_S)
    seconds = arrival.state.time - leaving.time if arrival else FLIGHT_S
    return predicted_path(theory, leaving, seconds, int(strike.aim.lane.is_backward))


def recent_shots(state: Path) -> dict[str, object]:
    """The newest shots in the store, and for the last few that were struck, the puck's path."""
    with Archive(state) as archive:
        shots = [asdict(shot) for shot in archive.shots(archive.total_shots - CHARTED_SHOTS)]
        struck = [shot for shot in shots if shot["lane"]][-DRAWN_SHOTS:]
        flights = [shot | {"seen": _outbound(archive.flight(shot["id"]))} for shot in struck]
    charted = [{key: shot[key] for key in ("id", "lane", "miss_m", "failure")} for shot in shots]
    return {"misses": charted, "flights": flights}


def strategy_curves(strategy: Strategy, nominal: Strategy) -> dict[str, list[dict[str, float]]]:
    """For each lane, across the table: how the learned angle differs from the nominal one."""
    field = strategy.theory.field
    (_, low), (length, high) = field.low, field.high
    places = [low + (high - low) * (0.2 + 0.6 * n / (PLACES - 1)) for n in range(PLACES)]
    curves: dict[str, list[dict[str, float]]] = {lane.value: [] for lane in OWN_LANES}
    for lane in OWN_LANES:
        aim = Aim(lane, field.centre[1], TYPICAL_STROKE_M_S)
        beside = Aim(lane, aim.target_y + NUDGE_M, aim.speed)
        for y in places:
            puck = PuckState(0.0, length / 4, y, -TYPICAL_FEED_M_S, 0.0)
            learned, plain = strategy.decide(aim, puck), nominal.decide(aim, puck)
            nudged = strategy.decide(beside, puck)
            if learned and plain and nudged:
                sd = learned.miss_sd * abs(nudged.angle - learned.angle) / NUDGE_M
                curves[lane].append({"y": y, "turn_rad": learned.angle - plain.angle, "sd_rad": sd})
    return curves


def _outbound(points: list[Vec]) -> list[Vec]:
    """`points` as far as the one that is furthest down the table."""
    return [_rounded(*each) for each in points[: points.index(max(points)) + 1]] if points else []


def _rounded(x: float, y: float) -> Vec:
    return round(x, 4), round(y, 4)
