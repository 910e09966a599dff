"""Changes of the strategy whose form is known. The phantoms then have only their size to find."""

from collections.abc import Sequence
from itertools import pairwise

from phantompuck.controller.aiming import distortion
from phantompuck.controller.aiming.errors import Chart, map_of, weights_for
from phantompuck.controller.aiming.explanation import Example
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.phantom.basis import Jump
from phantompuck.controller.phantom.induction import Array
from phantompuck.core.geometry import median_point

_REPAIR_DOUBT = 0.5  # the sd of the share of a repair that the phantoms must undo


class Jumps:
    """Those of some examples, of which the oldest has the number `first`."""

    def __init__(self, theory: Theory, examples: Sequence[Example], first: int) -> None:
        self._theory, self._first = theory, first
        self._middle = median_point([each.touch.paddle for each in examples])
        """The theory's offset is fitted to the touches, so it is right about here."""
        self._tracks = [each.gaps for each in examples]
        self._start = map_of(examples[0].pinned_to or theory.placement)
        # A repair that moves the placement may take in an error that the phantoms were cancelling
        # already, or it may be mistaken.
        frames = pairwise((each.pinned_to or theory.placement, each.slip_m) for each in examples)
        self._repairs: list[Jump] = []
        for number, (old, new) in enumerate(frames, first + 1):
            if old != new:
                before, after = (map_of(at.shifted(complex(*by))) for at, by in (old, new))
                self._repairs += self._jumps(number, _REPAIR_DOUBT * (after - before))

    def __call__(self, changes: tuple[int, ...]) -> list[Jump]:
        """The repairs, and the distortion that the camera saw at first and after each event."""
        jumps, before, first = list(self._repairs), self._start, self._first
        bounds = {first, *changes, *(each.first for each in jumps), first + len(self._tracks)}
        for start, end in pairwise(sorted(bounds)):
            tracks = self._tracks[start - first : end - first]
            after = distortion.fitted(Chart.of(self._theory), tracks, before)
            jumps += self._jumps(start, after - before)
            before = after
        return jumps

    def _jumps(self, number: int, change: Array) -> list[Jump]:
        rows = weights_for(self._theory, change, self._middle)
        return [Jump(number, row) for row in rows if row.any()]
