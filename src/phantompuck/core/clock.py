"""Rig time, in seconds since the rig was opened. Every stamp and every timeout uses it."""

import time
from typing import Protocol


class Clock(Protocol):
    """The source of rig time. `WallClock` and `SteppedClock` both have these members."""

    @property
    def realtime(self) -> bool:
        """Whether time passes by itself. If not, it stands still until someone sleeps."""

    def now(self) -> float:
        """The rig time, in seconds."""

    def sleep_until(self, moment: float) -> None:
        """Return when the rig time is `moment` or later."""


class WallClock:
    """Real time, in seconds since the clock was made."""

    realtime = True

    def __init__(self) -> None:
        self._origin = time.perf_counter()

    def now(self) -> float:
        return time.perf_counter() - self._origin

    def sleep_until(self, moment: float) -> None:
        time.sleep(max(0.0, moment - self.now()))


class SteppedClock:
    """Simulated time. A wait returns at once, so a run is fast and repeats exactly.

    The clock calls nothing: each simulated part catches up with `now()` when it is next used.
    """

    realtime = False

    def __init__(self) -> None:
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def sleep_until(self, moment: float) -> None:
        if moment > self._now:
            self._now = moment
