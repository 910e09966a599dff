from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.learning import alone, problems, rig, tuned
from benchmarks.learning.counting import STAY, shots_needed
from benchmarks.learning.held_out import held_out
from benchmarks.learning.workshop import workshop


@given(st.lists(st.sampled_from([True] * 6 + [False]), min_size=70, max_size=70))
def test_skipping_gives_the_count_that_judging_every_shot_would(goods):
    plain = next((n + 1 for n in range(50) if all(goods[n : n + STAY])), 50)
    assert shots_needed(iter(goods), bool, cap=50) == plain


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("family", [problems.physical, workshop, held_out])
def test_every_measured_task_can_be_hit_and_starts_far_from_it(family, seed):
    trial = alone.Trial(problem := family(seed), seed, has_theory=True, wild=False)

    def solved(errors):
        return lambda contexts: problems.solve(errors, contexts, problem.decision_bounds)

    assert trial.is_good(solved(problem.truth))
    start = problem.truth(trial.unseen, solved(problem.theory)(trial.unseen))
    assert np.sqrt(np.mean(start**2)) > 5 * trial.noise


@pytest.mark.parametrize("name", ["Gaussian process, rejecting", "the paper, cubic"])
def test_the_peers_do_learn(name):
    trial = alone.Trial(problems.physical(0), 0, has_theory=True, wild=False)
    assert alone.theirs(trial, tuned.ALONE[name], cap=150) < 150


def test_the_robot_learns_every_table_and_most_in_half_the_shots_of_a_gaussian_process():
    standard = rig.standard([rig.oracle_shots("sim", seed) for seed in range(2)])
    wins = 0
    for trial in islice(rig.hard_trials("sim", standard, 0), 5):
        ours = trial.count(rig.ours, cap=20)
        assert ours < 20
        wins += trial.count(tuned.RIG["Gaussian process"], cap=2 * ours) == 2 * ours
    assert wins >= 4
