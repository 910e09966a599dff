"""Minimises a cost by Newton's method in a trust region.

scipy's optimisers would do, but importing them takes longer than learning from a hundred shots.
"""

import math
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from phantompuck.controller.phantom.induction import Array

_SHRINK, _GROW = 0.25, 2.0  # the usual factors for a trust radius
_POOR, _GOOD = 0.25, 0.75  # shares of the promised fall in cost


class Point(Protocol):
    @property
    def position(self) -> Array: ...

    @property
    def cost(self) -> float: ...

    def derivatives(self) -> tuple[Array, Array]:
        """The cost's gradient, and a positive-definite approximation of its Hessian."""


_Point = TypeVar("_Point", bound=Point)


def minimise(
    start: _Point,
    evaluate: Callable[[Array], _Point],
    steps: int,
    tolerance: float,
    radius: float = math.inf,
) -> _Point:
    """The best point after at most `steps` evaluations, or `start` itself if none is better.

    The cost is minus a log probability, so the Hessian measures a step in standard deviations.
    The first step is no longer than `radius`, and a step shorter than `tolerance` ends the search.
    """
    best, direction, length = start, None, math.inf
    for _ in range(steps):
        if direction is None:
            gradient, hessian = best.derivatives()
            try:
                direction = -np.linalg.solve(hessian, gradient)
            except np.linalg.LinAlgError:
                break
            length = math.sqrt(abs(gradient @ direction))
        taken = min(length, radius)
        if not tolerance < taken < math.inf:
            break
        trial = evaluate(best.position + direction * (taken / length))
        share = (best.cost - trial.cost) / (taken * (length - taken / 2))
        radius = max(radius, _GROW * taken) if share > _GOOD else taken
        if not share > _POOR:
            radius *= _SHRINK
        if share > 0:
            best, direction = trial, None
    return best
