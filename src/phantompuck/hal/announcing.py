"""What the rig tells the people at the table, and how it starts again after a pause."""

from collections.abc import Callable
from dataclasses import replace

from phantompuck.core.motion import Limits

PAUSED = "Paused: something is over the robot's half."
RESUMING = "Keep clear: the paddle is about to move again."
STARTING = "Keep clear: the paddle is starting, slowly at first."
HOMING = "Keep clear: the paddle is homing."
MARKER_HIDDEN = "Paused: the camera does not see the paddle's marker."

START_M_S = 0.15
START_S = 1.0
"""For this long after a pause the paddle keeps to `START_M_S`, so a person sees that it is live."""
DOUBLING_S = 0.25
"""Then its speed limit doubles this often."""
STARTED_S = START_S + 8 * DOUBLING_S
"""Eight doublings are more than any drive's speed."""


def starting_limits(limits: Limits, since_pause_s: float) -> Limits:
    """`limits`, slowed to the starting speed while that is the lower."""
    if since_pause_s >= STARTED_S:
        return limits
    speed = START_M_S * 2 ** (max(since_pause_s - START_S, 0.0) / DOUBLING_S)
    return replace(limits, speed=speed) if speed < limits.speed else limits


class Announcer:
    def __init__(self) -> None:
        self.text: str | None = None
        self.listeners: list[Callable[[str], None]] = []

    def say(self, text: str | None) -> None:
        """Replace the standing announcement. Listeners hear each one once."""
        before, self.text = self.text, text
        if text and text != before:
            for listener in self.listeners:
                listener(text)
