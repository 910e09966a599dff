import numpy as np
import pytest

from phantompuck.controller.phantom.basis import Amplitude, Basis, BasisLikelihood, Phantoms
from phantompuck.controller.phantom.likelihood import Fit, Tuning, invert
from phantompuck.controller.phantom.parameters import fit_parameters
from phantompuck.controller.phantom.search import search

NOISE, GROUPS, SIZE = 0.01, 10, 4
BASIS = Basis(
    [(Amplitude(0.002, 1.5), SIZE)] * GROUPS, slice(1), Amplitude(1e-4, 1.8), Amplitude(0.003, 0.8)
)


def group(index, size):
    """Weights that use only one group."""
    return size * (np.arange(GROUPS * SIZE) // SIZE == index)


def phantoms(weights, wild=(), seed=0):
    """One for each row of `weights`, from shots that all took the theory's advice."""
    rng = np.random.default_rng(seed)
    functions = rng.normal(size=np.shape(weights)) / 2
    noise = rng.normal(0, NOISE, len(weights))
    noise[list(wild)] = 0.4
    departures = (functions * weights).sum(axis=1) + noise
    numbers = np.arange(len(noise)) + 0.0
    return Phantoms(functions, departures, NOISE + 0 * noise, -departures, numbers)


def learned(shots):
    """The weights and the change points, after seeing the shots two at a time."""
    tuning = Tuning()
    for count in range(2, len(shots.numbers) + 1, 2):
        likelihood = BasisLikelihood(BASIS, Phantoms(*(c[:count] for c in shots)), tuning.changes)
        fit = search(likelihood, tuning, likelihood.plausible, tune=True)
        tuning = fit.tuning
    return fit.likelihood.induce(fit).mean, tuning.changes


def off(weights, truth):
    """The RMS error of a prediction."""
    return np.linalg.norm(weights - truth) / 2


@pytest.mark.parametrize("seed", range(3))
def test_a_strategy_of_one_group_is_learned_from_fewer_shots_than_there_are_functions(seed):
    truth = group(3, 0.04)
    weights, changes = learned(phantoms([truth] * 30, wild=[7, 20], seed=seed))
    assert off(weights, truth) < NOISE
    assert not changes


@pytest.mark.parametrize("size", [0.025, 0.06])
def test_a_change_is_found_and_leaves_the_rest_known(size):
    before = group(3, 0.04)
    after = before + group(6, size)
    weights, changes = learned(phantoms([before] * 40 + [after] * 30))
    assert off(weights, after) < NOISE
    assert changes == pytest.approx([40], abs=8)


def test_a_change_that_has_expired_hands_on_its_amplitudes():
    shots = phantoms([group(0, 0)] * 20)
    likelihood = BasisLikelihood(BASIS, shots, (5,))
    large = likelihood.prior_mean.copy()
    large[-2] = 0.0
    later = BasisLikelihood(BASIS, Phantoms(*(column[5:] for column in shots)), (5,))
    assert not later.changes
    assert later.resumed(Tuning(tuple(large), (5,)))[-2] == 0.0


def test_the_gradient_is_that_of_the_cost():
    likelihood = BasisLikelihood(BASIS, phantoms([group(3, 0.04)] * 30), (12,))
    inliers, at = np.arange(30) != 4, likelihood.prior_mean + 0.3
    costs = [Fit(likelihood, at + step, inliers).cost for step in 1e-6 * np.eye(len(at))]
    fit = Fit(likelihood, at, inliers)
    assert fit.derivatives()[0] == pytest.approx((np.array(costs) - fit.cost) / 1e-6, abs=1e-3)


def test_only_the_rows_in_use_are_inverted():
    rng = np.random.default_rng(0)
    factor, used = rng.normal(size=(75, 20)), rng.random(75) < 0.8
    precision, log_determinant = invert(factor @ factor.T, np.ones(75), used)
    total = factor[used] @ factor[used].T + np.eye(used.sum())
    assert precision[used][:, used] == pytest.approx(np.linalg.inv(total), abs=1e-8)
    assert not precision[~used].any()
    assert log_determinant == pytest.approx(np.linalg.slogdet(total)[1])


def test_parameters_are_fitted_from_where_a_full_newton_step_would_overshoot():
    best, covariance = fit_parameters(lambda rows: 100 * np.arctan(rows - 0.5), np.array([4.0]))
    assert best == pytest.approx([0.5], abs=0.002)
    assert covariance[0, 0] == pytest.approx(1e-4, rel=0.05)
