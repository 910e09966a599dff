import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phantompuck import PhantomLearner
from phantompuck.controller.phantom.generalisers import GENERALISERS
from phantompuck.core.errors import BadInput

NOISE = 0.01
PLACES = np.linspace(-0.95, 0.95, 20)


def ideal(x):
    return 0.2 + 0.3 * np.sin(2 * x)


def straight(x, decision):
    return decision - ideal(x)


def learner(**options):
    return PhantomLearner([(-1, 1)], (-1, 1), **options)


def practise(student, shots, error=straight, wild=0.0, span=(-1, 1), noise=NOISE, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(shots):
        x = rng.uniform(*span)
        decision = student.decide([x])
        reading = error(x, decision) + rng.normal(0, noise)
        student.observe([x], decision, rng.uniform(-3, 3) if rng.random() < wild else reading)
    return student


def off(student, best=ideal):
    return math.sqrt(np.mean([(student.decide([x]) - best(x)) ** 2 for x in PLACES]))


@pytest.mark.parametrize(
    "error",
    [
        straight,
        lambda x, u: np.tanh(8 * straight(x, u)),
        lambda x, u: straight(x, u) + 20 * straight(x, u) ** 3,
        lambda x, u: np.exp(1 + x) * straight(x, u),
    ],
    ids=["straight", "saturating", "runaway", "varying slope"],
)
def test_it_learns_with_no_theory_and_no_slope(error):
    assert off(practise(learner(), 35, error)) < NOISE


def test_a_ratio_is_learned_through_its_simpler_halves():
    def error(x, decision):
        return (1 + 0.6 * x[0] - 0.3 * x[1]) * decision - (0.1 + 0.15 * x[2])

    rng, student = np.random.default_rng(0), PhantomLearner([(-1, 1)] * 3, (-1, 1))
    for x in rng.uniform(-1, 1, (30, 3)):
        decision = student.decide(x)
        student.observe(x, decision, error(x, decision) + rng.normal(0, 0.002))
    misses = [error(x, student.decide(x)) for x in rng.uniform(-1, 1, (50, 3))]
    assert np.sqrt(np.mean(np.square(misses))) < 0.004


def test_an_error_that_falls_with_the_decision():
    assert off(practise(learner(error_rises=False), 30, lambda x, u: -straight(x, u))) < NOISE


def test_a_rough_theory_gives_the_first_decision_and_saves_shots():
    def wiggly(x):
        return 0.1 + 0.4 * np.sin(7 * x)

    def theory(contexts, decisions):
        return 2 * (decisions - 0.3 * np.sin(7 * contexts[:, 0]))

    advised = learner(theory=theory)
    assert advised.decide([0.2]) == pytest.approx(0.3 * np.sin(1.4))
    for student in (advised, alone := learner()):
        practise(student, 10, lambda x, u: u - wiggly(x))
    assert off(advised, wiggly) < 2 * NOISE < off(alone, wiggly)


@pytest.mark.parametrize(
    "theory",
    [
        lambda x, u: ideal(x[:, 0]) - u,
        lambda x, u: 1e6 * (u + 0.5 * np.cos(3 * x[:, 0])),
        lambda x, u: u + 7,
        lambda x, u: np.where(u > -0.5, u, np.nan),
        lambda x, u: np.ones(len(u)),
    ],
    ids=["reversed", "other units and shape", "no zero", "undefined in places", "flat"],
)
def test_it_outgrows_a_bad_theory(theory):
    assert off(practise(learner(theory=theory), 45)) < NOISE


def wave(contexts, decisions, height, rate):
    return decisions - 0.2 - height * np.sin(rate * contexts[:, 0])


WAVE = {"theory": wave, "parameters": {"height": (0, 1), "rate": (1, 4)}}


@pytest.mark.parametrize(("shots", "wild"), [(6, 0.0), (14, 0.2)])
def test_it_fits_the_parameters_of_its_theory(shots, wild):
    student = practise(learner(**WAVE), shots, wild=wild)
    assert student.parameters == pytest.approx({"height": 0.3, "rate": 2}, rel=0.15)
    assert off(student) < min(NOISE, off(practise(learner(), shots, wild=wild)))


def test_parameters_stay_within_bounds_and_phantoms_make_up_the_rest():
    student = practise(learner(theory=wave, parameters={"height": (0, 0.1), "rate": (3, 4)}), 30)
    assert 0 <= student.parameters["height"] <= 0.1
    assert 3 <= student.parameters["rate"] <= 4
    assert off(student) < NOISE


def test_a_theory_may_overwrite_its_arguments():
    def careless(contexts, decisions, **values):
        errors = wave(contexts, decisions, **values)
        contexts[:], decisions[:] = 0, 0
        return errors

    assert off(practise(learner(**WAVE | {"theory": careless}), 6)) < NOISE


def test_wild_readings_do_not_mislead_it():
    assert off(practise(learner(), 45, wild=0.2)) < NOISE


def test_an_absurd_first_reading_does_not_set_the_scale():
    student = learner()
    student.observe([0.0], 0.0, 1e300)
    assert off(practise(student, 35)) < NOISE


def test_without_noise_it_becomes_nearly_exact():
    assert off(practise(learner(), 40, noise=0.0)) < 1e-3


def test_units_change_nothing():
    plain = learner(tolerance=0.02)
    scaled = PhantomLearner([(3e6, 5e6)], (-1e-4, 3e-4), tolerance=2e7)
    for x in np.random.default_rng(0).uniform(-1, 1, 12):
        decision = plain.decide([x])
        assert scaled.decide([4e6 + 1e6 * x]) == pytest.approx(1e-4 + 2e-4 * decision, abs=1e-8)
        plain.observe([x], decision, straight(x, decision))
        scaled.observe([4e6 + 1e6 * x], 1e-4 + 2e-4 * decision, 1e9 * straight(x, decision))


def test_it_follows_slow_drift():
    shifts = iter(np.linspace(0, 0.3, 250))
    student = practise(learner(), 250, lambda x, u: straight(x, u) - next(shifts))
    assert off(student, lambda x: ideal(x) + 0.3) < 1.5 * NOISE


@pytest.mark.parametrize("seed", range(3))
def test_a_sudden_change_is_followed_within_a_few_shots(seed):
    student = practise(learner(), 45, seed=seed)
    practise(student, 10, lambda x, u: straight(x, u) + 0.3 + 0.1 * x, seed=seed + 1)
    assert off(student, lambda x: ideal(x) - 0.3 - 0.1 * x) < 3 * NOISE


def test_memory_is_bounded_yet_keeps_contexts_not_met_lately():
    student = practise(practise(learner(), 40), 110, span=(0.5, 1))
    size = len(pickle.dumps(student))
    practise(student, 200, span=(0.5, 1), seed=1)
    assert len(pickle.dumps(student)) < 1.1 * size
    assert off(student) < NOISE


def test_its_doubt_shrinks_where_it_has_practised():
    student = practise(learner(), 25, span=(0, 1))
    assert student.predict([0.5])[1] < NOISE < student.predict([-1])[1]


@pytest.mark.parametrize("generaliser", [*GENERALISERS, GENERALISERS["cubic"]])
def test_any_generaliser_can_take_the_phantoms(generaliser):
    assert off(practise(learner(generaliser=generaliser), 35)) < 4 * NOISE


def test_deciding_changes_nothing_and_a_pickle_carries_on():
    student = practise(learner(**WAVE), 8)
    before = pickle.dumps(student)
    student.decide(0.3)
    assert pickle.dumps(student) == before
    assert off(practise(pickle.loads(before), 5, seed=1)) == off(practise(student, 5, seed=1))


@pytest.mark.parametrize(
    "shot",
    [
        ([math.nan], 0, 0),
        ([0], math.inf, 0),
        ([0], 0, math.nan),
        ([0], 0, None),
        ([0, 1], 0, 0),
        (["left"], 0, 0),
        ([0], [0, 1], 0),
    ],
)
def test_a_bad_shot_is_refused_and_changes_nothing(shot):
    student = practise(learner(), 3)
    before = pickle.dumps(student)
    with pytest.raises(BadInput):
        student.observe(*shot)
    assert pickle.dumps(student) == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("context_bounds", [(1, 1)]),
        ("context_bounds", (0, 1)),
        ("context_bounds", [(0, 1)] * 33),
        ("decision_bounds", (0, math.inf)),
        ("decision_bounds", (1, 0)),
        ("tolerance", 0),
        ("theory", 3),
        ("parameters", {"drag": (1, 0)}),
        ("parameters", {"drag": (0, 1)}),
        ("generaliser", "spline"),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, value):
    with pytest.raises(BadInput, match=name):
        PhantomLearner(**{"context_bounds": [(0, 1)], "decision_bounds": (0, 1), name: value})


def test_a_theory_of_the_wrong_shape_is_refused():
    with pytest.raises(BadInput, match="one error for each row"):
        learner(theory=lambda contexts, decisions: contexts - decisions).decide([0])


LINE = {"theory": lambda x, u, bias: u - bias, "parameters": {"bias": (-1, 1)}}
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 0.5, -1.0])


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), max_size=12), st.sampled_from([{}, LINE]))
def test_any_finite_shots_leave_a_decision_within_bounds(shots, options):
    student = learner(**options)
    for shot in shots:
        student.observe(*shot)
        assert -1 <= student.decide(shot[0]) <= 1


def test_importing_the_package_loads_no_numpy():
    check = "import sys, phantompuck; assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
