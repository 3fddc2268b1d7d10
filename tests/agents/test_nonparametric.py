import itertools

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, linprog

from radarjam_agents import afriat, nonparametric


def odd_jammer(seed, rounds=30):
    """It picks from a menu of answers with arbitrary costs, so no smooth utility fits."""
    random = np.random.default_rng(seed)
    probes, menu, costs = random.random((rounds, 3)), random.random((200, 3)), random.random(200)
    costs = 0.02 * costs + 0.3 * (menu**2).sum(axis=1) + 0.1 * menu[:, 0] * menu[:, 1]
    return probes, menu[(0.5 * probes @ menu.T - costs).argmax(axis=1)]


def least_shortfall(probes, answers):
    """The definition, as a linear programme over each answer's cost and ε."""
    rounds = np.eye(len(probes))
    pairs = list(itertools.permutations(range(len(probes)), 2))
    matrix = [[*(rounds[t] - rounds[s]), -1] for t, s in pairs]
    slacks = [0.5 * probes[t] @ (answers[t] - answers[s]) for t, s in pairs]
    return linprog([0] * len(probes) + [1], matrix, slacks, bounds=(0, None)).fun


def is_best_assignment(probes, answers):
    values = probes @ answers.T
    return values[linear_sum_assignment(values, maximize=True)].sum() <= values.trace() + 1e-6


def test_it_passes_a_jammer_that_no_quadratic_cost_explains():
    probes, answers = odd_jammer(0, 100)
    assert not afriat.is_feasible(probes, answers, box=(0, 100))
    assert nonparametric.check(probes.astype("f4"), answers.astype("f4")) == (True, 0, 0, [], [])


def test_two_rounds_by_hand():
    found = nonparametric.check([[1, 0], [0, 1]], [[0.2, 0.6], [0.6, 0.2]], coupling=2)
    assert (found.consistent, sorted(found.worst_cycle)) == (False, [0, 1])
    assert (found.shortfall, found.relative_shortfall) == pytest.approx((2 * 0.4, 0.4 / 0.2))
    assert len(found.violating_rounds) == 1


def test_a_violation_that_no_two_rounds_show():
    """Answers that are the probes turned by 80° are monotone, but are no cost's gradient."""
    angles = np.radians([0, 120, 240])
    probes, answers = (1 + np.c_[np.cos(a), np.sin(a)] for a in (angles, angles + np.radians(80)))
    for pair in ([0, 1], [1, 2], [0, 2]):
        assert nonparametric.check(probes[pair], answers[pair]).consistent
    found = nonparametric.check(probes, answers)
    assert sorted(found.worst_cycle) == [0, 1, 2]
    assert found.shortfall == pytest.approx(0.5 * (np.cos(np.radians(40)) - np.cos(np.radians(80))))


@pytest.mark.parametrize("noise", [0.01, 0.05, 0.2, 1])
def test_against_a_linear_programme_and_the_best_assignment(noise):
    for seed in range(8):
        probes, answers = odd_jammer(seed, 20)
        answers += noise * np.random.default_rng(seed).standard_normal(answers.shape)
        found = nonparametric.check(probes, answers)
        assert found.consistent == is_best_assignment(probes, answers)
        assert found.shortfall == pytest.approx(least_shortfall(probes, answers), abs=1e-6)
        rest = np.setdiff1d(range(20), found.violating_rounds)
        assert is_best_assignment(probes[rest], answers[rest])


def test_it_names_the_rounds_that_were_tampered_with():
    probes = np.random.default_rng(0).uniform(0, 0.5, (200, 3))
    answers = np.sqrt(probes)
    answers[[17, 150]] = np.sqrt(0.5 - probes[[17, 150]])
    assert nonparametric.check(probes, answers).violating_rounds == [17, 150]


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_nothing_depends_on_units(unit):
    assert nonparametric.check(*unit * np.array(odd_jammer(1))).consistent
    probes, answers = np.random.default_rng(0).random((2, 30, 3))
    plain, scaled = (nonparametric.check(u * probes, u * answers) for u in (1, unit))
    assert scaled.shortfall == pytest.approx(unit**2 * plain.shortfall, rel=1e-9, abs=0)
    assert scaled.relative_shortfall == pytest.approx(plain.relative_shortfall)
    assert scaled.violating_rounds == plain.violating_rounds != []


def test_empty_constant_and_bad_data():
    for rounds in (np.zeros((0, 2)), np.ones((1, 2)), np.zeros((5, 2)), np.ones((5, 2))):
        assert nonparametric.check(rounds, rounds).consistent
    with pytest.raises(ValueError, match="limit of 2,000"):
        nonparametric.check(np.zeros((2001, 1)), np.zeros((2001, 1)))
    with pytest.raises(ValueError, match="finite"):
        nonparametric.check([[1.0]], [[np.nan]])
    with pytest.raises(ValueError, match="coupling"):
        nonparametric.check([[1]], [[1]], coupling=0)


@pytest.mark.parametrize("size", [1e4, 1e12])
def test_a_channel_that_never_or_seldom_changes_excuses_nothing(size):
    probes, answers = np.random.default_rng(0).uniform(0, 0.5, (2, 40, 4))
    plain, constant = nonparametric.check(probes, answers), np.full(40, size)
    assert nonparametric.check(np.c_[probes, constant], np.c_[answers, constant]) == plain
    assert not afriat.is_feasible(np.c_[probes, constant], np.c_[answers, constant])
    assert afriat.is_feasible(np.c_[probes, constant], np.c_[probes, constant])
    constant[20:] = 0
    assert not nonparametric.check(np.c_[probes, constant], np.c_[answers, constant]).consistent


def test_rounding_on_the_balls_surface_is_forgiven():
    """The first channel of the answer rounds to 1, and the second is what moves."""
    random = np.random.default_rng(0)
    probes = np.c_[random.uniform(0.5, 1, 60), random.uniform(0, 1e-4, 60)]
    answers = probes / np.linalg.norm(probes, axis=1, keepdims=True)
    assert nonparametric.check(probes.astype("f4"), answers.astype("f4")).consistent
