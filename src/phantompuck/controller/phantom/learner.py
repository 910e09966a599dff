"""`PhantomLearner`: phantom induction for any aiming problem, with no slope to choose."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from phantompuck.controller.phantom.explanation import Shots
from phantompuck.controller.phantom.generalisers import named
from phantompuck.controller.phantom.induction import Array, Generaliser
from phantompuck.controller.phantom.likelihood import Fit, Tuning
from phantompuck.controller.phantom.search import search
from phantompuck.controller.phantom.smooth import Posterior, Prior, SmoothLikelihood
from phantompuck.controller.phantom.theory import Theory
from phantompuck.core.errors import BadInput

MOST_DIMENSIONS = 32
_FARTHEST = 5.0  # half-ranges from the middle of the bounds
# What is left to learn, in half-ranges of the decision: with no theory, a rough and a fitted one.
_SIZE, _SIZE_WITH_THEORY, _SIZE_WITH_PARAMETERS = 0.35, 0.15, 0.02
_SHOTS_PER_DIMENSION, _MOST_SHOTS = 60, 360  # the cost of an update grows as the cube of these
_ALWAYS_KEPT = 30  # the newest shots, which show drift
_EAGER_SHOTS, _LONGEST_PERIOD = 40, 25  # hyperparameters are tuned at every shot, then less often


class PhantomLearner:
    """Learns which decision makes the error zero in each context, from the misses alone.

    Args:
        context_bounds: (low, high) for each number that describes a problem.
        decision_bounds: (low, high) of the decision.
        theory: `theory(contexts[n, d], decisions[n], **parameters) -> errors[n]`. It may be rough,
            and gives NaN where it has no answer.
        tolerance: the size of error that counts as a hit. It hints at the size of the noise.
        parameters: (low, high) for each keyword argument of `theory` that is to be fitted. Each
            starts in the middle of its bounds, and stays inside them.
        error_rises: whether the error rises with the decision.
        generaliser: what turns phantoms into a strategy: "convolution", "cubic", "fourier",
            "network" or any `Generaliser`. The default is a Gaussian process. With a theory, a
            phantom's decision is what to add to the theory's, which is the last of its context.
    """

    def __init__(
        self,
        context_bounds: Sequence[tuple[float, float]],
        decision_bounds: tuple[float, float],
        theory: Callable[..., ArrayLike] | None = None,
        tolerance: float | None = None,
        *,
        parameters: Mapping[str, tuple[float, float]] | None = None,
        error_rises: bool = True,
        generaliser: str | Generaliser | None = None,
    ) -> None:
        self._context_bounds = _bounds("context_bounds", context_bounds)
        self._bounds = _bounds("decision_bounds", [decision_bounds])
        bounds = dict(parameters or {})
        if bounds:
            _bounds("parameters", list(bounds.values()))
        if (bounds or theory is not None) and not callable(theory):
            raise BadInput("theory must be a function of (contexts, decisions, **parameters).")
        if tolerance is not None and _numbers("tolerance", tolerance, 1) <= 0:
            raise BadInput(f"tolerance is {tolerance}. Give a size above zero, or None.")
        self._sign, self._theory, size = 1.0 if error_rises else -1.0, None, _SIZE
        if theory is not None:
            middles = np.zeros(len(bounds))
            self._theory = Theory(theory, self._sign, decision_bounds, bounds, middles)
            size = _SIZE_WITH_PARAMETERS if bounds else _SIZE_WITH_THEORY
        self._prior = Prior(size, noise=tolerance and tolerance / 2)  # a hit is within two sds
        self._generaliser = named(generaliser) if isinstance(generaliser, str) else generaliser
        dimensions = len(self._context_bounds)
        self._capacity = min(_SHOTS_PER_DIMENSION * (dimensions + 1), _MOST_SHOTS)
        inputs = dimensions + (theory is not None)
        self._posterior = Posterior.untrained(inputs, len(bounds), self._prior)
        self._tuning = Tuning()
        self._count, self._readings = 0, np.empty((0, dimensions + 2))
        self._shots: Shots | None = None

    @property
    def parameters(self) -> dict[str, float]:
        """The fitted value of each of the theory's parameters."""
        return self._theory.values(self._theory.scores) if self._theory else {}

    def decide(self, context: ArrayLike) -> float:
        """The decision most likely to hit, within the bounds. Changes no state."""
        return self.predict(context)[0]

    def predict(self, context: ArrayLike) -> tuple[float, float]:
        """The same decision, and the standard deviation of the ideal one around it."""
        given = _numbers("context", context, len(self._context_bounds))
        (inputs,), (sensitivity,), _, (advised,) = self._advise(self._theory, given[None])
        departure, sd = self._posterior.predict(inputs, sensitivity)
        ((low, high),) = self._bounds.tolist()
        decision = float(np.interp(advised + departure, (-1, 1), (low, high)))
        return decision, sd * (high / 2 - low / 2)

    def observe(self, context: ArrayLike, decision: float, error: float) -> None:
        """Learns from one shot, in effect when it returns. `decision` is the one really made.

        A value that is not finite raises `BadInput`, which is a `ValueError`, and changes nothing.
        """
        given = _numbers("context", context, len(self._context_bounds))
        tried = _scaled(_numbers("decision", decision, 1), self._bounds)
        reading = np.hstack([given, tried, self._sign * _numbers("error", error, 1)])[None]
        theory, readings = self._theory, np.vstack([self._readings, reading])
        shots = self._as_shots(theory, reading)
        best, sd = self._posterior.predict(shots.contexts[0], shots.sensitivities[0])
        distances = np.hypot(shots.departures - best, min(sd, 1))
        shots = shots._replace(distances=distances, numbers=np.array([self._count]))
        if self._shots:
            shots = Shots._make(map(np.concatenate, zip(self._shots, shots, strict=True)))
        if len(readings) > self._capacity:
            kept = np.arange(len(readings)) != _most_redundant(shots.contexts)
            readings, shots = readings[kept], Shots._make(column[kept] for column in shots)
        shots = shots._replace(error_sds=_rounding(_split(readings)[2]))
        if theory and theory.bounds:
            fit = self._search(shots, restart=None)
            sds = fit.likelihood.error_sds(fit)
            theory = theory.fitted(*_split(readings[fit.inliers]), sds[fit.inliers])
            anew = self._as_shots(theory, readings)._replace(inliers=fit.inliers)
            shots = anew._replace(
                error_sds=shots.error_sds, numbers=shots.numbers, distances=shots.distances
            )
        turn, rest = divmod(self._count, min(1 + self._count // _EAGER_SHOTS, _LONGEST_PERIOD))
        fit = self._search(shots, None if rest else turn)
        # Nothing has changed until here, so a theory that raises leaves the learner as it was.
        self._posterior, self._tuning = fit.likelihood.induce(fit, self._generaliser), fit.tuning
        distances = shots.departures - fit.covariance @ fit.weights
        self._shots = shots._replace(distances=distances, inliers=fit.inliers)
        self._theory, self._readings, self._count = theory, readings, self._count + 1

    def _search(self, shots: Shots, restart: int | None) -> Fit[SmoothLikelihood]:
        likelihood = SmoothLikelihood(shots, self._prior, self._tuning.changes)
        return search(likelihood, self._tuning, shots.inliers, tune=False, restart=restart)

    def _as_shots(self, theory: Theory | None, readings: Array) -> Shots:
        contexts, decisions, errors = _split(readings)
        inputs, sensitivities, slopes, advised = self._advise(theory, contexts)
        departures = decisions - advised
        if theory and theory.bounds:
            # A fitted theory is trusted to know how the error curves away from its zero.
            curvature = theory.errors(contexts, decisions)[0] - slopes * departures
            errors = errors - np.nan_to_num(curvature)
        zeros, inliers = np.zeros((3, len(errors))), np.ones(len(errors), bool)
        columns = inputs, sensitivities, np.log(slopes), departures, errors, *zeros, inliers
        return Shots._make(columns)

    def _advise(self, theory: Theory | None, contexts: Array) -> tuple[Array, Array, Array, Array]:
        """The Gaussian process's inputs, and the theory's sensitivities, slopes and decisions.

        The advised decision is one more input, since a theory often errs in step with its answer.
        """
        inputs = _scaled(contexts, self._context_bounds)
        if theory is None:
            return inputs, inputs[:, :0], np.full(len(inputs), np.nan), np.zeros(len(inputs))
        advised, slopes, sensitivities = theory.advise(contexts)
        return np.column_stack([inputs, advised]), sensitivities, slopes, advised


def _split(readings: Array) -> tuple[Array, Array, Array]:
    """The contexts, the scaled decisions and the errors."""
    return readings[:, :-2], readings[:, -2], readings[:, -1]


def _most_redundant(contexts: Array) -> int:
    """The older of the two closest shots. Forgetting by age would lose contexts not met lately."""
    from scipy.spatial.distance import cdist

    distances = cdist(contexts[:-_ALWAYS_KEPT], contexts)
    distances[np.tri(*distances.shape, dtype=np.bool_)] = np.inf
    return int(distances.min(axis=1).argmin())


def _rounding(errors: Array) -> Array:
    """The sd of each reading from a coarse sensor, which shows as repeated values."""
    values, places, counts = np.unique(errors / 2, return_inverse=True, return_counts=True)
    gaps = np.diff(values, prepend=-math.inf, append=math.inf)
    steps = np.nan_to_num(np.minimum(gaps[:-1], gaps[1:]), posinf=0)
    return np.asarray(((counts > 1) * steps)[places] / math.sqrt(3))


def _scaled(values: Array, bounds: Array) -> Array:
    low, high = bounds.T / 2
    with np.errstate(over="ignore"):
        return np.asarray((values - low - high) / (high - low)).clip(-_FARTHEST, _FARTHEST)


def _numbers(name: str, given: ArrayLike, count: int | None = None) -> Array:
    try:
        values = np.array(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise BadInput(f"{name} is {given!r}. Give numbers.") from None
    if not np.isfinite(values).all():
        raise BadInput(f"{name} is {given!r}, which is not finite. Nothing was changed.")
    if count and values.size != count:
        raise BadInput(f"{name} has {values.size} numbers. Give {count}, as the bounds describe.")
    return values.ravel() if count else values


def _bounds(name: str, bounds: Sequence[tuple[float, float]]) -> Array:
    pairs = _numbers(name, bounds)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not (pairs[:, 0] < pairs[:, 1]).all():
        raise BadInput(f"{name} needs a pair (low, high) for each number, with low below high.")
    if not 0 < len(pairs) <= MOST_DIMENSIONS:
        raise BadInput(f"{name} has {len(pairs)} pairs. Give from 1 to {MOST_DIMENSIONS}.")
    return pairs
