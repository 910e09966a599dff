"""Tells when a person's hand may be at the puck, seen by the camera or not."""

import math

from phantompuck.controller.player import Situation
from phantompuck.hal.rig import CLEAR_S

STILL_M = 0.02  # more than noise, and more than a resting puck creeps in a few seconds
STUCK_S = 2.0  # about when a person gives up waiting, and reaches in
LET_GO_S = 0.4  # the time to take a hand off a puck that has just been put down
SLID_M_S = 0.3  # a puck that surely comes in faster than this has left the hand


class Stillness:
    def __init__(self) -> None:
        self.place, self.seconds = 0j, 0.0
        """Where the puck lies, and for how long it has been free to be played from there."""
        self.may_be_handled = True
        """If so, no player starts a stroke."""
        self._since = self._free_at = -math.inf

    def watch(self, situation: Situation) -> None:
        now, puck = situation.now, situation.puck
        if situation.observation.intrusion:
            self._free_at = now + CLEAR_S
        elif puck is None:
            self._free_at = max(self._free_at, now + LET_GO_S)
        place = puck.state.place if puck else self.place
        if puck is None or now < self._free_at or abs(place - self.place) > STILL_M:
            self.place, self._since = place, now
        self.seconds = now - self._since
        is_slid = puck is not None and -puck.state.vx - puck.velocity_sd > SLID_M_S
        self.may_be_handled = self.seconds > STUCK_S or (now < self._free_at and not is_slid)
