"""Robust least squares for the parameters of a theory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from phantompuck.controller.phantom.induction import Array
from phantompuck.controller.phantom.newton import minimise

Residuals = Callable[[Array], Array]
"""parameters[k, p] -> residuals[k, m] in standard deviations, for k sets of parameters at once."""

_STEP = 1e-6  # of finite differences: well above rounding error, for values near 1
_OUTLIER_SDS = 2.5  # beyond this, a residual's pull on the fit falls as it grows
_TOLERANCE_SDS = 0.1  # a shorter step changes nothing that the data could show
_MOST_STEPS = 40  # a fit that is still moving by then has a cost that is not smooth


def fit_parameters(residuals: Residuals, start: Array) -> tuple[Array, Array]:
    """The most probable parameters and their covariance, under a standard normal prior."""
    evaluate = partial(_Linearised, residuals)
    best = minimise(evaluate(start), evaluate, _MOST_STEPS, _TOLERANCE_SDS)
    # The prior alone makes each curvature at least 1, but rounding can lose it beside a large one.
    curvatures, axes = np.linalg.eigh(best.derivatives()[1])
    return best.position, (axes / np.maximum(curvatures, 1)) @ axes.T


def linearise(function: Residuals, at: Array) -> tuple[Array, Array]:
    """The function's values [m] at one set of parameters, and its Jacobian [m, p]."""
    values = function(at + _STEP * np.eye(len(at) + 1, len(at), -1))
    return values[0], (values[1:] - values[0]).T / _STEP


class _Linearised:
    """The robust cost at one set of parameters, with its Gauss-Newton derivatives."""

    def __init__(self, residuals: Residuals, position: Array) -> None:
        self.position = position
        self._values, self._slopes = linearise(
            lambda rows: _OUTLIER_SDS * np.arcsinh(residuals(rows) / _OUTLIER_SDS), position
        )
        self.cost = float(self._values @ self._values + position @ position) / 2

    def derivatives(self) -> tuple[Array, Array]:
        slopes, position = self._slopes, self.position
        return self._values @ slopes + position, slopes.T @ slopes + np.eye(len(position))
