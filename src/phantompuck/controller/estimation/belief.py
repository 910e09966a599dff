"""A Gaussian belief about a few parameters, updated by measurements that may be outliers."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phantompuck.controller.estimation.glides import Floats

_TAIL_DOF = 4.0  # the usual choice for a robust Student's t
_FULL_WEIGHT_Z2 = 3.0  # 92% of Gaussian residuals are smaller, and get the plain Kalman update
_SCATTER_STEP = 0.02  # the scatter is then averaged over about 50 measurements
_SAMPLES = 512  # with these, a covariance of 11 parameters is good to a few percent
_FEWEST_EFFECTIVE = 40  # with fewer samples in play, the covariance would collapse
_WIDEST = 2.0  # in prior standard deviations


class Parameter(NamedTuple):
    """A prior. Parameters of one `family` also share an error of size `family_sd`."""

    mean: float
    sd: float
    low: float
    high: float
    family: str = ""
    family_sd: float = 0.0


class Scatter(NamedTuple):
    """What no choice of parameters explains: the first guess, and its bounds."""

    first: float
    least: float
    most: float


class Measurement(NamedTuple):
    """A measurement of `row @ parameters`."""

    row: Floats
    value: float
    sd: float
    scale: float = 1.0
    """How much of the belief's scatter this measurement carries."""


@dataclass(frozen=True)
class BeliefState:
    mean: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    scatter: float
    count: int

    @functools.cached_property
    def arrays(self) -> tuple[Floats, Floats]:
        """The mean and the covariance. Raises `ValueError` if they are no Gaussian's."""
        mean, covariance = np.array(self.mean), np.array(self.covariance)
        if not math.isfinite(
            sum(self.mean) + np.linalg.cholesky(covariance)[-1, -1] + self.scatter
        ):
            raise ValueError("it holds a value that is not a number")
        return mean, covariance


class Belief:
    """With each measurement, the covariance moves a share `drift` back to the prior's.

    Its arrays are replaced and never changed in place, so a shallow copy is a belief of its own.
    """

    def __init__(
        self, parameters: Sequence[Parameter], drift: float, scatter: Scatter | None = None
    ) -> None:
        self._mean, sd, self._low, self._high = np.array([p[:4] for p in parameters], float).T
        self._families = np.array([p.family for p in parameters])
        family_sd = np.array([p.family_sd for p in parameters])
        self._shared = np.outer(family_sd, family_sd) * (self._families[:, None] == self._families)
        self._prior = np.diag(sd**2) + self._shared
        self._covariance = self._prior
        self._drift, self._bounds = drift, scatter or Scatter(0.0, 0.0, 0.0)
        self.scatter, self.count = self._bounds.first, 0
        self._restored: BeliefState | None = None

    @property
    def state(self) -> BeliefState:
        """The very state that was restored, for as long as the belief has not changed."""
        if self._restored and self._restored.arrays[1] is self._covariance:
            return self._restored
        rows = tuple(map(tuple, self._covariance.tolist()))
        return BeliefState(tuple(self._mean.tolist()), rows, self.scatter, self.count)

    def restore(self, state: BeliefState) -> None:
        """Raises `ValueError` if the state is not one of this belief."""
        mean, covariance = state.arrays
        if covariance.shape != self._prior.shape or mean.shape != self._mean.shape:
            raise ValueError("it has the wrong number of parameters")
        self._mean, self._covariance, self._restored = mean, covariance, state
        self.scatter, self.count = state.scatter, state.count

    def best(self) -> list[float]:
        """The likeliest parameters within their bounds.

        Holding one at its bound moves those that traded against it, as friction does with drag.
        """
        best, covariance = self._mean, self._covariance
        for _ in range(len(best)):
            bounded = np.minimum(np.maximum(best, self._low), self._high)
            excess = best - bounded
            worst = int(np.abs(excess).argmax())
            if abs(excess[worst]) < 1e-9 or covariance[worst, worst] < 1e-15:
                break
            gain = covariance[worst] / covariance[worst, worst]
            best = best - gain * excess[worst]
            covariance = covariance - gain[:, None] * covariance[worst]
        values: list[float] = bounded.tolist()
        return values

    def sd(self, row: Floats, scale: float = 1.0) -> float:
        """The standard deviation of the next true value of `row @ parameters`."""
        return math.sqrt(float(row.dot(self._covariance).dot(row)) + (self.scatter * scale) ** 2)

    def sds(self) -> list[float]:
        """The same, for each parameter by itself."""
        return [math.sqrt(each + self.scatter**2) for each in self._covariance.diagonal().tolist()]

    def z(self, measurement: Measurement) -> float:
        row, value, sd, scale = measurement
        return (value - float(row.dot(self._mean))) / math.hypot(sd, self.sd(row, scale))

    def learn(self, measurement: Measurement) -> None:
        """A Kalman update with Student's tails."""
        row, value, sd, scale = measurement
        self._age()
        gain = self._covariance.dot(row)
        residual = value - float(row.dot(self._mean))
        scatter = (self.scatter * scale) ** 2
        expected = float(row.dot(gain)) + sd**2 + scatter
        z2 = residual**2 / expected
        spread = expected * max((_TAIL_DOF + z2) / (_TAIL_DOF + _FULL_WEIGHT_Z2), 1.0)
        self._mean = self._mean + gain * (residual / spread)
        self._covariance = self._covariance - gain[:, None] * (gain / spread)

        # For Gaussian residuals, min(z^2, 2) averages 0.742. The first steps are larger.
        step = (_SCATTER_STEP + 3 / (self.count + 15)) * math.sqrt(scatter / expected)
        scatter = self.scatter * math.exp(step * (min(z2, 2.0) - 0.742))
        self.scatter = min(max(scatter, self._bounds.least), self._bounds.most)

    def weigh(self, likelihood: Callable[[Floats], Floats]) -> None:
        """For a measurement that is far from linear: match the moments of weighted samples.

        `likelihood` is given one row for each parameter, and one column for each sample.
        """
        self._age()
        offsets = np.linalg.cholesky(self._covariance) @ _unit_samples(len(self._mean))
        samples = (self._mean[:, None] + offsets).clip(self._low[:, None], self._high[:, None])
        weights = likelihood(samples)
        while weights.sum() ** 2 < _FEWEST_EFFECTIVE * (weights @ weights):
            weights = np.sqrt(weights)
        weights = weights / weights.sum()
        shift = offsets @ weights
        self._mean = (self._mean + shift).clip(self._low, self._high)
        covariance = (offsets * weights) @ offsets.T - shift[:, None] * shift
        # At a bound, far samples are clipped and cost nothing, so variance could grow without end.
        narrowed = np.minimum(_WIDEST * np.sqrt(self._prior.diagonal() / covariance.diagonal()), 1)
        self._covariance = covariance * narrowed * narrowed[:, None]

    def reopen(self, indices: Sequence[int], wider: float = 1.0) -> None:
        """Reset these parameters' covariance to the prior's, times `wider` squared."""
        self._mean, self._covariance = np.array(self.best()), self._covariance.copy()
        self._covariance[indices, :] = self._covariance[:, indices] = 0.0
        block = np.ix_(indices, indices)
        self._covariance[block] = self._prior[block] * wider**2

    def loosen(self, *families: str) -> None:
        """Add back the prior's variance that these families share. Differences stay known."""
        self._mean = np.array(self.best())
        members = np.isin(self._families, families)
        self._covariance = self._covariance + self._shared * np.outer(members, members)

    def _age(self) -> None:
        self.count += 1
        self._covariance = self._covariance + self._drift * (self._prior - self._covariance)


@functools.cache
def _unit_samples(size: int) -> Floats:
    """Samples whose mean and covariance are exact, so that a flat likelihood changes nothing."""
    half = np.random.default_rng(0).standard_normal((size, _SAMPLES // 2))
    samples = np.hstack([half, -half])
    white: Floats = np.linalg.solve(np.linalg.cholesky(samples @ samples.T / _SAMPLES), samples)
    return white
