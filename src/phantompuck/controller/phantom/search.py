"""Searches for the most probable hyperparameters, inliers and change points."""

from operator import attrgetter

import numpy as np

from phantompuck.controller.phantom.induction import Mask
from phantompuck.controller.phantom.likelihood import Fit, Kind, Tuning
from phantompuck.controller.phantom.newton import minimise

_TRIMMED = 0.15  # the share of outliers that one restart assumes
# The cumulative sum of squared scores that proposes a change point. A shot adds at most a score of
# three, and costs a little more than is usual, so it takes two surprises to reach the threshold.
_CUSUM_CAP, _CUSUM_SLACK, _CUSUM_THRESHOLD = 9.0, 3.0, 10.0
PROBATION_SHOTS = 12
"""A change point this new may still be withdrawn or moved."""
_COST = attrgetter("cost")
_STEPS = 6  # a few are enough, since the next shot goes on from where they end
_TOLERANCE_SDS, _FIRST_STEP_SDS = 0.25, 3.0


def search(
    likelihood: Kind, start: Tuning, inliers: Mask, *, tune: bool, restart: int | None = None
) -> Fit[Kind]:
    """The best fit that is found from `start` and a first guess at the `inliers`.

    It always sorts inliers from outliers. With `tune` it improves the hyperparameters too. With
    `restart`, a count of such searches, it also tries other starting points. Whenever the shots
    suggest a change point, it tunes a fit with one and a fit without, and keeps the better.
    """
    fit = _classify(Fit(likelihood, likelihood.resumed(start), inliers))
    onset = _onset(fit)
    if restart is None and onset is None and not tune:
        return fit
    fit = _optimise(fit)
    onset = likelihood.mild_onset(fit) if onset is None else onset
    plausible, numbers, restarts = likelihood.plausible, likelihood.numbers, []
    if restart is not None:
        restarts = _restarts(fit, restart)
    settled = tuple(n for n in likelihood.changes if n < numbers[-1] - PROBATION_SHOTS)
    if onset is not None:
        changed = likelihood.with_changes(tuple(sorted({*settled, onset})))
        inliers = fit.inliers | plausible & (numbers >= onset)
        starts = changed.resumed(start), changed.prior_mean
        restarts.append(min((Fit(changed, each, inliers) for each in starts), key=_COST))
    elif settled != likelihood.changes:
        unchanged = likelihood.with_changes(settled)
        restarts.append(_classify(Fit(unchanged, unchanged.resumed(start), fit.inliers)))
    return min([fit, *map(_optimise, restarts)], key=_COST)


def _restarts(fit: Fit[Kind], count: int) -> list[Fit[Kind]]:
    """A wild reading taken for a bend hides the next one, and a real bend taken for a wild reading
    is never learned. Restarts take turns to escape each of these local optima."""
    likelihood, odds = fit.likelihood, fit.leave_one_out().log_odds
    if count % 3 == 1:
        restarts = [fit.with_inliers(odds >= np.quantile(odds, _TRIMMED))]
    else:
        fresh = Fit(likelihood, likelihood.prior_mean, likelihood.plausible)
        restarts = [_classify(fresh) if count % 3 else fresh]
    if likelihood.plausible[-1] and not fit.inliers[-1]:
        restarts.append(fit.with_inliers(np.append(fit.inliers[:-1], True)))
    return restarts


def _onset(fit: Fit[Kind]) -> int | None:
    """The number of the shot that began a run of surprises, if that run is still going on."""
    excess = np.minimum(fit.leave_one_out().squared_scores, _CUSUM_CAP) - _CUSUM_SLACK
    sums = excess[::-1].cumsum()[::-1]
    first = int(sums.argmax())
    is_run = first > 0 and sums[first] > _CUSUM_THRESHOLD
    return int(fit.likelihood.numbers[first]) if is_run else None


def _classify(fit: Fit[Kind]) -> Fit[Kind]:
    """Moves readings between inliers and outliers, the clearest case first."""
    for _ in range(len(fit.inliers) // 3 + 2):  # bounded, since two readings can take turns
        regrets = fit.leave_one_out().log_odds * np.where(fit.inliers, -1, 1)
        if regrets.max() <= 0:
            break
        fit = fit.with_inliers(fit.inliers ^ (np.arange(len(regrets)) == regrets.argmax()))
    return fit


def _optimise(fit: Fit[Kind]) -> Fit[Kind]:
    """Tunes and classifies in turn, since each can change what the other finds."""
    tuned = _tune(fit)
    classified = _classify(tuned)
    return tuned if classified is tuned else _classify(_tune(classified))


def _tune(start: Fit[Kind]) -> Fit[Kind]:
    return minimise(
        start,
        lambda hyperparameters: Fit(start.likelihood, hyperparameters, start.inliers),
        _STEPS,
        _TOLERANCE_SDS,
        _FIRST_STEP_SDS,
    )
