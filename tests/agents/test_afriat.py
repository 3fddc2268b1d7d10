from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

from radarjam_agents import afriat
from radarjam_agents.detector import detect
from radarjam_envs.pap.moves import best_response
from radarjam_envs.pap.utility import load_utility


def data(seed, rounds=25, size=4):
    random = np.random.default_rng(seed)
    theta, probes = random.random(size), random.random((rounds, size))
    probes /= np.maximum(1, np.linalg.norm(probes, axis=1, keepdims=True))
    return theta, probes, best_response(probes, theta)


def every_inequality(probes, answers):
    """Rows of `matrix @ θ + offset >= 0`, written out from equation 11."""
    pairs = [(t, s) for t in range(len(probes)) for s in range(len(probes)) if s != t]
    matrix = np.array([answers[s] ** 2 - answers[t] ** 2 for t, s in pairs])
    return matrix, np.array([0.5 * probes[t] @ (answers[t] - answers[s]) for t, s in pairs])


@pytest.mark.parametrize("seed", range(8))
def test_against_one_full_linear_programme(seed):
    theta, probes, answers = data(seed)
    matrix, offset = every_inequality(probes, answers)
    with_margin = np.column_stack([-matrix, np.ones(len(offset))])
    best = linprog([0, 0, 0, 0, -1], with_margin, offset, bounds=[(0, 1)] * 4 + [(None, None)])
    estimate = afriat.max_margin(probes, answers)
    assert estimate.margin == pytest.approx(-best.fun, abs=1e-7)
    assert estimate.margin == pytest.approx((matrix @ estimate.theta + offset).min())

    ranges = afriat.bounds(probes, answers)
    for i, axis in enumerate(np.eye(4)):
        expected = [
            sign * linprog(sign * axis, -matrix, offset, bounds=(0, 1)).fun for sign in (1, -1)
        ]
        assert ranges[i] == pytest.approx(expected, abs=1e-3)
    assert ((ranges[:, 0] <= theta) & (theta <= ranges[:, 1])).all()


def test_the_true_theta_is_always_feasible_and_a_wrong_one_is_not():
    for seed in range(100):
        theta, probes, answers = data(seed, 40, 2 + seed % 4)
        assert afriat.is_feasible(probes.astype(np.float32), answers.astype(np.float32), theta)
        assert not afriat.is_feasible(probes, answers, 10 + 10 * theta, box=(0, 20))


def test_a_negative_theta_is_refused():
    with pytest.raises(ValueError, match="theta must lie in the box"):
        afriat.is_feasible(np.zeros((2, 2)), np.zeros((2, 2)), [-1, 0])


def test_an_empty_set_is_a_result():
    probes, answers = [[1, 0], [0, 1]], [[0, 1], [1, 0]]  # It always jams the other channel.
    assert not afriat.is_feasible(probes, answers)
    assert afriat.bounds(probes, answers) is None
    assert afriat.max_margin(probes, answers)[1:] == (pytest.approx(-0.5), False)


def test_what_no_inequality_touches_keeps_its_estimate():
    probes, previous = np.array([[0.2, 0, 0], [0.3, 0, 0], [0.3, 0, 0]]), [0.1, 0.2, 0.9]
    estimate = afriat.max_margin(probes, best_response(probes, [0.4, 0.5, 0.6]), previous)
    assert estimate.theta == pytest.approx([0.4, 0.2, 0.9])
    for nothing in (np.zeros((0, 3)), np.zeros((1, 3)), np.zeros((4, 3))):
        assert afriat.max_margin(nothing, nothing, previous).theta.tolist() == previous
        assert afriat.bounds(nothing, nothing).tolist() == [[0, 1]] * 3


def test_another_utility_that_is_linear_in_theta():
    """With a cost of θ₁ β³ + θ₂ β² on one channel, the answer solves a quadratic."""
    probes = np.linspace(0.02, 1, 60)[:, None]
    answers = (np.sqrt(0.4**2 + 3 * 1.5 * 0.5 * probes) - 0.4) / (3 * 1.5)
    model = {"features": lambda beta: -np.hstack([beta**3, beta**2]), "box": (0, 2)}
    assert afriat.max_margin(probes, answers, **model).theta == pytest.approx([1.5, 0.4], abs=0.03)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"answers": np.zeros((3, 2))}, "shape"),
        ({"probes": [0.1, 0.2]}, "shape"),
        ({"answers": [[0, np.nan], [0, 0]]}, "finite"),
        ({"probes": [[1], [1, 2]]}, "one length"),
        ({"box": (1, 0)}, "box"),
        ({"previous": [0.5]}, "previous"),
        ({"features": np.ravel}, "features"),
        ({"probes": np.zeros((20_001, 1)), "answers": np.zeros((20_001, 1))}, "limit"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        afriat.max_margin(**{"probes": np.eye(2), "answers": np.eye(2)} | arguments)


@pytest.mark.parametrize("status", ["kUnknown", "kIterationLimit", "kSolveError"])
@pytest.mark.parametrize("tool", [afriat.max_margin, afriat.is_feasible, afriat.bounds])
def test_a_solver_that_gives_up_gives_no_estimate(monkeypatch, status, tool):
    found = getattr(highspy.HighsModelStatus, status)
    monkeypatch.setattr(highspy.Highs, "getModelStatus", lambda self: found)
    with pytest.raises(afriat.SolverFailure, match="stopped with status"):
        tool(*data(0)[1:])


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 0.01, 100, 1e6])
@pytest.mark.parametrize("scaled", ["both", "probes", "answers", "coupling"])
def test_nothing_depends_on_units(unit, scaled):
    """θ's unit is that of λ α / β."""
    alpha_unit = unit if scaled in ("both", "probes") else 1
    beta_unit = unit if scaled in ("both", "answers") else 1
    coupling = 0.5 * (unit if scaled == "coupling" else 1)
    theta_unit = 2 * coupling * alpha_unit / beta_unit
    model = {"coupling": coupling, "box": (0, theta_unit)}
    for seed in range(4):
        theta, probes, answers = data(seed)
        rounds = (alpha_unit * probes).astype("f4"), (beta_unit * answers).astype("f4")
        assert afriat.is_feasible(*rounds, theta_unit * theta, **model)
        ranges = afriat.bounds(*rounds, **model) / theta_unit
        assert ranges == pytest.approx(afriat.bounds(probes, answers), abs=1e-5)
        margin = afriat.max_margin(*rounds, **model).margin / (theta_unit * beta_unit**2)
        assert margin == pytest.approx(afriat.max_margin(probes, answers).margin, abs=1e-7)

        random_answers = beta_unit * np.random.default_rng(9).random(answers.shape)
        assert not afriat.is_feasible(rounds[0], random_answers, **model)
        assert not afriat.is_feasible(rounds[0], random_answers, theta_unit * theta, **model)
        assert afriat.bounds(rounds[0], random_answers, **model) is None


def test_one_large_round_does_not_hide_violations_among_small_ones():
    theta = [0.5, 0.6, 0.7, 0.8]
    probes, answers = 1e-5 * np.random.default_rng(0).random((2, 20, 4))
    probes[0], answers[0] = 0.5, best_response([0.5] * 4, theta)
    assert afriat.is_feasible(probes, best_response(probes, theta))
    assert not afriat.is_feasible(probes, answers)


def test_rounds_and_channels_of_very_unlike_sizes():
    random = np.random.default_rng(1)
    for _ in range(60):
        theta, probes = random.random(3), random.random((30, 3)) / 2
        probes *= 10.0 ** (random.integers(-6, 1, (30, 1)) + random.integers(-3, 1, 3))
        low, high = afriat.bounds(probes.astype("f4"), best_response(probes, theta).astype("f4")).T
        assert ((low <= theta) & (theta <= high)).all()


def test_answers_that_dwarf_the_probes():
    probes, answers = np.random.default_rng(0).random((2, 12, 5))
    estimate = afriat.max_margin(1e-12 * probes, 1e6 * answers)
    assert estimate.theta == pytest.approx(np.zeros(5), abs=1e-9)


def test_rounding_alone_is_forgiven():
    """Nearly equal probes, whose float32 answers violate the exact inequalities."""
    theta, probes, _ = data(0, 40)
    probes = probes[0] * (1 + 1e-7 * np.random.default_rng(0).standard_normal(probes.shape))
    answers = best_response(probes, theta) * (1 + 1e-7 * np.arange(40)[:, None] % 3e-7)
    estimate = afriat.max_margin(probes.astype("f4"), answers.astype("f4"))
    assert estimate.margin < 0
    assert estimate.feasible


def test_a_wide_box_gives_the_same_bounds():
    _, probes, answers = data(1, 40)
    narrow = afriat.bounds(probes, answers, box=(0, 5))
    assert afriat.bounds(probes, answers, box=(0, 1e9)) == pytest.approx(narrow, abs=1e-6)
    pinned = [0, 0, 0, narrow[3].mean()], [5, 5, 5, narrow[3].mean()]
    assert afriat.bounds(probes, answers, box=pinned)[3].tolist() == [narrow[3].mean()] * 2


def test_an_estimate_does_not_depend_on_earlier_ones_or_on_other_threads():
    cases = [data(seed)[1:] for seed in range(12)]
    alone = [afriat.max_margin(*case).theta for case in cases]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda case: afriat.max_margin(*case).theta, cases[::-1]))
    np.testing.assert_array_equal(together[::-1], alone)


@pytest.mark.slow
def test_the_detector_keeps_its_false_alarm_rate_and_finds_a_random_jammer():
    random, p_values, caught = np.random.default_rng(0), [], []
    for seed in range(200):
        _, probes, answers = data(seed, 20)
        noise = 0.05 * random.standard_normal(answers.shape)
        p_values.append(detect(probes, answers + noise, 0.05).p_value)
        if seed < 20:
            caught.append(
                not detect(probes, random.random(answers.shape) / 2 + noise, 0.05).maximiser
            )
    assert all(caught)
    for rate in (0.05, 0.2, 0.5):
        assert rate / 10 <= np.mean(np.array(p_values) < rate) <= rate


def test_the_detector_finds_the_best_fit_when_probes_saturate_the_jammer():
    random = np.random.default_rng(0)
    probes = np.vstack([np.eye(4)[[0] * 30], np.eye(4), 0.35 * np.eye(4), 0.12 * np.eye(4)])
    for _ in range(40):
        exact = best_response(probes, random.uniform(0.02, 0.25, 4))
        noise = random.standard_normal(probes.shape)
        at_the_truth = stats.chi2.sf((noise**2).sum(), noise.size)
        assert detect(probes, exact + 0.02 * noise, 0.02).p_value >= at_the_truth


@pytest.mark.parametrize("utility", ["cubic", lambda beta: 1 - np.exp(beta), np.log1p])
def test_the_detector_takes_any_utility(utility):
    random, utility = np.random.default_rng(0), load_utility(utility)
    for seed in range(10):
        theta, probes, _ = data(seed, 30)
        noise = random.standard_normal(probes.shape)
        answers = best_response(probes, theta / 3, utility=utility) + 0.01 * noise
        at_the_truth = stats.chi2.sf((noise**2).sum(), noise.size)
        assert detect(probes, answers, 0.01, utility=utility).p_value >= at_the_truth
        assert not detect(probes, answers, 0.01).maximiser


@pytest.mark.parametrize("unit", [1e-3, 1e-7])
def test_the_detector_does_not_depend_on_units(unit):
    probes, random_answers, noise = unit * np.random.default_rng(0).uniform(0, 0.5, (3, 20, 4))
    answers = best_response(probes, [0.3, 0.4, 0.6, 0.8])
    assert detect(probes.astype("f4"), answers.astype("f4"), 0).maximiser
    assert not detect(probes, answers + 1e-3 * noise, 0).maximiser
    assert not detect(probes, random_answers, 0.02 * unit).maximiser


def test_the_detector_without_noise_and_with_zeros():
    theta, probes, answers = data(3)
    assert detect(probes, answers, 0).theta == pytest.approx(theta, abs=1e-5)
    assert detect(probes, answers, 0).maximiser
    assert not detect(probes, answers + 1e-3, 0).maximiser
    assert detect(np.zeros((3, 2)), np.zeros((3, 2)), 0.1).p_value == 1
    with pytest.raises(ValueError, match="false_alarm"):
        detect(probes, answers, 0.1, false_alarm=5)


def test_features_may_work_in_place():
    def features(beta):
        beta *= -beta
        return beta

    _, probes, answers = data(0)
    found = afriat.bounds(probes, answers, features=features)
    assert found == pytest.approx(afriat.bounds(probes, answers))
