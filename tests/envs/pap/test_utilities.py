import copy
import math
import os
import pickle
from random import random as pythons_random

import cvxpy as cp
import numpy as np
import pettingzoo
import pytest
from scipy import optimize, special, stats

import radarjam_agents as agents
from radarjam_envs.pap.moves import best_probe, best_response
from radarjam_envs.pap.observation import read
from radarjam_envs.pap.utility import load_utility
from support import Constant, assert_same, episode, make, make_vec, python


def quartic(beta):
    return -(beta**4)


UTILITIES = {  # What the user gives, and the same for cvxpy.
    "quadratic": ("quadratic", lambda b: -cp.square(b)),
    "cubic": ("cubic", lambda b: -cp.power(b, 3)),
    "quartic": (quartic, lambda b: -cp.power(b, 4)),
    "steep at first": (lambda b: -(b**1.5), lambda b: -cp.power(b, 1.5)),
    "with a threshold": (lambda b: 5 - math.exp(b), lambda b: 5 - cp.exp(b)),
    "linear": (lambda b: -0.3 * b, lambda b: -0.3 * b),
    "kinked": (
        lambda b: -(b**2) - max(0, b - 0.25) - 2 * max(0, b - 1 / 3),
        lambda b: -cp.square(b) - cp.pos(b - 0.25) - 2 * cp.pos(b - 1 / 3),
    ),
    "rising": (np.log1p, cp.log1p),
    "rising without bound": (special.entr, cp.entr),
}
each_utility = pytest.mark.parametrize("name", UTILITIES)


def exact(name, beta):
    return UTILITIES[name][1](cp.Constant(beta)).value


@each_utility
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate", "ignore:Power atom")
def test_the_best_response_equals_cvxpys(name):
    random, utility = np.random.default_rng(0), load_utility(UTILITIES[name][0])
    beta, gains, costs = cp.Variable(4, nonneg=True), cp.Parameter(4), cp.Parameter(4, nonneg=True)
    problem = cp.Problem(
        cp.Maximize(gains @ beta + costs @ UTILITIES[name][1](beta)), [cp.norm(beta) <= 1]
    )
    on_surface = 0
    for _ in range(60):
        theta = random.random(4) * random.choice([0.1, 1, 3]) * (random.random(4) > 0.1)
        alpha = random.random(4) * (random.random(4) > 0.2) / 2
        gains.value, costs.value = 0.5 * alpha, theta
        best, ours = problem.solve(cp.CLARABEL), best_response(alpha, theta, utility=utility)
        assert 0.5 * alpha @ ours + theta @ exact(name, ours) == pytest.approx(best, abs=2e-7)
        assert ours[alpha > 0.01] == pytest.approx(beta.value[alpha > 0.01], abs=2e-3)
        assert ours.min() >= 0
        assert np.linalg.norm(ours) <= 1 + 1e-12
        on_surface += np.linalg.norm(ours) > 1 - 1e-9
    assert on_surface > 5


@each_utility
def test_the_loaded_utility_is_the_given_one(name):
    beta = np.append(np.random.default_rng(0).random(5000) ** 2, [0, 0.25, 1 / 3, 1])
    assert load_utility(UTILITIES[name][0])(beta) == pytest.approx(exact(name, beta), abs=2e-8)


def test_a_noisy_answer_outside_the_range_of_a_users_utility_counts_as_the_nearest_end():
    assert load_utility(np.sqrt)([-0.1, 1.1]) == pytest.approx([0, 1])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("name", "power"), [("quadratic", 2), ("cubic", 3)])
def test_a_users_copy_of_a_built_in_utility_answers_alike(name, power, unit):
    probes, thetas = np.random.default_rng(0).random((2, 2000, 5))
    ours = best_response(probes, thetas / unit, utility=lambda beta: -unit * beta**power)
    assert ours == pytest.approx(best_response(probes, thetas, utility=name), abs=2e-5)


def test_a_cubic_round_by_hand():
    """β = √(λ α / 3θ) = 1/2, so u_J = 1/4 - (2/3)/8 = 1/6 and q = 2/3."""
    env = make("Probe", theta=[0.3, 2 / 3], utility="Cubic")
    env.reset(seed=0)
    _, reward, _, _, info = env.step([0, 1])
    assert (*info["beta"], info["jammer_utility"], reward) == pytest.approx((0, 0.5, 1 / 6, 0.5))


@pytest.mark.parametrize("name", [name for name in UTILITIES if name != "steep at first"])
def test_search_does_not_beat_the_best_probe(name):
    """Under -β^1.5 no probe is best: fainter is better, down to what the spline can resolve."""
    random, utility = np.random.default_rng(1), load_utility(UTILITIES[name][0])

    def loss(action, theta, delta):
        alpha = np.clip(action, 0, 1) / max(1, np.linalg.norm(np.clip(action, 0, 1)))
        beta = best_response(alpha, theta, utility=utility)
        signal = beta @ alpha**2
        quality = signal / (signal + beta @ beta) if beta.any() else alpha.any()
        return delta * (0.5 * alpha @ beta + theta @ utility(beta)) - quality

    for delta in (0, 1, 1, 3, 10):
        theta = random.random(3)
        ours = loss(best_probe(theta, delta=delta, utility=utility), theta, delta)
        for start in (random.random(3), *(0.6 * np.eye(3))):
            options = {"maxfev": 100}
            found = optimize.minimize(loss, start, (theta, delta), "Nelder-Mead", options=options)
            assert found.fun >= ours - 1e-4


@pytest.mark.parametrize("utility", ["cubic", quartic])
def test_every_interface_pays_alike_under_drift(utility):
    settings = {"rounds": 6, "delta": 3, "theta_drift": 0.3, "utility": utility}
    paid = {}
    for view, name, other in (
        ("Probe", "informed", "best-response"),
        ("Respond", "best-response", "informed"),
    ):
        for opponent in (None, agents.factory(other)):
            env = make(view, opponent=opponent, **settings)
            steps = episode(env, agents.make(name, env), seed=2)
            paid[view, opponent] = [step[4]["radar_utility"] for step in steps]
    first, *others = paid.values()
    assert len(set(first)) == 6
    assert others == [pytest.approx(first, abs=1e-5)] * 3


def test_an_env_with_a_users_utility_can_be_copied():
    env = make("Probe", utility=quartic)
    env.reset(seed=0)
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    step = env.step([0.5] * 4)
    for each in copies:
        assert_same(each.step([0.5] * 4), step)


@pytest.mark.parametrize(
    ("utility", "cause"),
    [
        (lambda b: b**2, "not concave"),
        (lambda b: -math.sqrt(b), "not concave"),
        (lambda b: -b + 1e-5 * b**2, "not concave"),
        (lambda b: -(b**2) - (b > 0), "not concave"),
        (lambda b: -min(b**2, 0.64), "not concave: its slope rises near β = 0.(8|79)"),
        (lambda b: np.sqrt(0.5 - b), "returns NaN at β = 0.5"),
        (lambda b: math.nan, "returns NaN at β = 0;"),
        (np.log, "log returns -inf at β = 0"),
        (math.log, "At β = 0 it failed with ValueError"),
        (lambda b, theta: b, "must take one number"),
        (lambda b: None, "and return one"),
        (lambda b: [b, b], "and return one"),
        ("qubic", "did you mean 'cubic'"),
        (3, "a function of one β, got 3"),
    ],
)
def test_a_bad_utility_is_refused_with_the_cause(utility, cause):
    for use in (
        lambda: make("Probe", utility=utility),
        lambda: pettingzoo.make("aec", "radarjam/pap-v0", utility=utility),
        lambda: best_response([1], [1], utility=utility),
        lambda: agents.make("max-margin", make("Probe"), utility=utility),
    ):
        with pytest.raises(ValueError, match=cause):
            use()


def test_theta_takes_gaussian_steps_and_starts_anew():
    envs = make_vec("Probe", 2000, theta=[0.5, 0], theta_drift=0.03)
    envs.reset(seed=0)
    for _ in range(4):
        envs.step(envs.action_space.sample())
    assert stats.kstest((envs.theta[:, 0] - 0.5) / 0.06, "norm").pvalue > 0.001
    assert stats.kstest(envs.theta[:, 1] / 0.06, "halfnorm").pvalue > 0.001
    envs.reset()
    assert (envs.theta == [0.5, 0]).all()


@pytest.mark.parametrize("drift", [0.4, 1000])
def test_a_drifting_theta_stays_uniform_on_its_box(drift):
    envs = make_vec("Probe", 1000, theta_max=2, theta_drift=drift)
    envs.reset(seed=0)
    for _ in range(5):
        envs.step(envs.action_space.sample())
    assert stats.kstest(envs.theta.ravel() / 2, "uniform").pvalue > 0.001


def test_the_jammer_is_paid_by_the_theta_that_it_saw():
    env = make("Respond", theta_drift=0.2, rounds=5)
    seen = env.reset(seed=0)[0]
    for observation, reward, *_ in episode(env, Constant([0.5] * 4)):
        parts = read(seen, env.terms)
        assert parts.probe.argmax() == parts.theta.argmax()
        assert reward == pytest.approx(0.25 * (parts.probe.sum() - parts.theta.sum()), abs=1e-6)
        seen = observation


PLAY = """
import gymnasium as gym, radarjam_envs
for utility in ("quadratic", "cubic", lambda b: -(b**4), lambda b: -b * b - max(0, b - 0.3)):
    for view in ("Probe", "Respond"):
        settings = {"theta": [0, 0.1, 0.5], "theta_drift": 0.1, "response_noise": 0.05}
        env = gym.make(f"RadarJam/{view}-v0", utility=utility, **settings)
        env.reset(seed=0)
        for action in ([0.6, 0.6, 0.6], [0, 0.1, 0.9]):
            observation, reward, _, _, info = env.step(action)
            print(*observation, reward, info["tracking_error"])
"""


def test_the_rules_give_the_same_results_as_plain_python():
    compiled, plain = (
        python("-W", "error", "-c", PLAY, env=os.environ | {"NUMBA_DISABLE_JIT": flag}).split()
        for flag in "01"
    )
    np.testing.assert_allclose(np.array(plain, float), np.array(compiled, float), rtol=1e-12)


@pytest.mark.parametrize("steepness", [1e3, 1e6, 1e12, 1e30])
@pytest.mark.parametrize("wall", [0.03, 0.22, 0.5, 0.9])
def test_a_steep_wall_changes_nothing_before_it(wall, steepness):
    """Off the kink at 0.21, β = 0.2 + α / 2, and on it β stays until that is 0.31."""

    def utility(beta):
        return 0.4 * beta - beta**2 - 0.2 * max(0, beta - 0.21) - steepness * max(0, beta - wall)

    answer = best_response([0.3, 0.1, 0.01, 0], [0.5] * 4, utility=utility)
    assert answer == pytest.approx(np.minimum([0.25, 0.21, 0.205, 0.2], wall), abs=1e-5)
    with pytest.raises(ValueError, match="not concave"):
        load_utility(lambda beta: beta**2 - steepness * max(0, beta - wall))


@pytest.mark.parametrize(
    "utility",
    [
        lambda b: -max(0, 3 * b - 1),
        lambda b: -(max(0, 7 * b - 6.9) ** 2),
        lambda b: -(b**20),
        lambda b: 1 - math.cosh(b),
        lambda b: 1 + b + b * b / 2 - math.exp(b),
        lambda b: -math.exp(40 * b),
    ],
)
def test_rounding_in_a_flat_or_steep_utility_is_no_fault(utility):
    beta = np.linspace(0, 1, 1001)
    assert load_utility(utility)(beta) == pytest.approx(list(map(utility, beta)), 1e-4, 1e-8)


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (np.random.random, "NumPy's np.random"),
        (pythons_random, "Python's module random"),
        (np.random.default_rng(0).random, "different values"),
    ],
)
def test_a_utility_that_draws_is_refused_by_name(draw, cause):
    with pytest.raises(ValueError, match=cause):
        load_utility(lambda beta: -beta * beta * (1 + 1e-15 * draw()))
