import numpy as np
import pettingzoo
import pytest
from scipy import optimize, stats

import radarjam_agents as agents
from radarjam_envs.pap.moves import best_probe, best_response
from radarjam_envs.pap.observation import read
from support import Constant, assert_same, episode, make, make_vec

TABULATED = [
    ([0.2, 0.4, 0.6, 0.8], [0.5] * 4, [0.625, 0.3125, 0.208333, 0.15625], 0.162760, 0.206470),
    (
        [0.05, 0.1, 0.6, 0.8],
        [0.5] * 4,
        [0.774860, 0.591521, 0.175730, 0.137164],
        0.321229,
        -0.025544,
    ),
    ([0, 0.4, 0.6, 0.8], [0.6, 0, 0.8, 0], [0.964329, 0, 0.264708, 0], 0.353140, -0.012522),
]


@pytest.mark.parametrize(("theta", "alpha", "beta", "jammer", "radar"), TABULATED)
def test_tabulated_rounds(theta, alpha, beta, jammer, radar):
    env = make("Probe", theta=theta)
    env.reset(seed=0)
    _, reward, _, _, info = env.step(alpha)
    assert info["beta"] == pytest.approx(beta, abs=2e-6)
    assert (info["jammer_utility"], info["radar_utility"]) == pytest.approx(
        (jammer, radar), abs=2e-6
    )
    assert reward == info["radar_utility"]


def test_the_informed_radars_tabulated_probe():
    env = make("Respond", theta=[0.2, 0.4, 0.6, 0.8])
    info = episode(env, agents.make("best-response", env))[-1][4]
    assert info["alpha"].tolist() == [0, 0, 0, 1]
    assert info["radar_utility"] == pytest.approx(0.683780, abs=1e-6)


def random_case(random):
    size = random.integers(1, 7)
    theta = random.random(size) * random.choice([0.1, 1]) * (random.random(size) > 0.2)
    alpha = random.random(size) * (random.random(size) > 0.2)
    return theta, alpha / max(1, np.linalg.norm(alpha))


def radar_utility(action, theta, delta):
    alpha = np.clip(action, 0, 1)
    alpha /= max(1, np.linalg.norm(alpha))
    beta = best_response(alpha, theta)
    signal = beta @ alpha**2
    quality = signal / (signal + beta @ beta) if signal else 0
    return quality - delta * (0.5 * alpha @ beta - theta @ beta**2)


def test_multistart_search_never_beats_the_best_probe():
    random, shorter = np.random.default_rng(1), 0
    for _ in range(40):
        theta, delta = random_case(random)[0], random.choice([0, 0.5, 1, 1.2, 3, 10])
        probe = best_probe(theta, delta=delta)
        shorter += probe.max() < 1
        for start in (*random.random((3, len(theta))), *np.eye(len(theta))[:3] * 0.9):
            found = optimize.minimize(
                lambda alpha, *rest: -radar_utility(alpha, *rest),
                start,
                (theta, delta),
                bounds=[(0, 1)] * len(theta),
                options={"maxiter": 30},
            )
            assert -found.fun <= radar_utility(probe, theta, delta) + 1e-9
    assert 5 < shorter < 35


def test_actions_are_clipped_then_scaled_onto_the_ball():
    env = make("Probe", channels=3)
    env.reset(seed=0)
    assert env.step([-1, 5, 0.75])[4]["alpha"] == pytest.approx([0, 0.8, 0.6])


@pytest.mark.parametrize(("probe", "utility"), [([0, 0], 0), ([0.3, 0], 1)])
def test_an_answer_of_zero(probe, utility):
    env = make("Probe", channels=2, opponent=lambda env, seed: Constant([0, 0]))
    for observation, reward, _, _, info in episode(env, Constant(probe)):
        assert (reward, info["jammer_utility"]) == (utility, 0)
        assert np.isfinite([*observation, info["tracking_error"]]).all()


def test_only_the_jammer_sees_theta_and_it_moves_after_the_probe():
    envs = [
        pettingzoo.make("aec", "radarjam/pap-v0", theta=each) for each in ([0.1, 0.2], [0.9, 0.3])
    ]
    for env in envs:
        env.reset(seed=0)
        env.step([0.6, 0.8])
        assert env.agent_selection == "jammer_0"
        parts = read(env.observe("jammer_0"), env.terms)
        assert (*parts.theta, *parts.probe, *parts.phase) == pytest.approx(
            (*env.theta, 0.6, 0.8, 1)
        )
        env.step([0.5, 0.5])
    assert_same(*(env.observe("radar_0") for env in envs))


def test_parallel_ignores_the_idle_agent():
    env = pettingzoo.make("parallel", "radarjam/pap-v0", theta=TABULATED[0][0], rounds=1)
    env.reset(seed=0)
    assert env.step({"radar_0": [0.5] * 4, "jammer_0": "idle"})[1] == {"radar_0": 0, "jammer_0": 0}
    rewards = env.step({"jammer_0": TABULATED[0][2]})[1]
    assert rewards == pytest.approx({"radar_0": 0.206470, "jammer_0": 0.162760}, abs=2e-6)
    assert not env.agents


@pytest.mark.parametrize("reward", ["utility", "tracking"])
def test_every_interface_pays_the_same_for_the_same_play(reward):
    settings = {"rounds": 6, "delta": 3, "response_noise": 0.1, "reward": reward}
    game = pettingzoo.make("parallel", "radarjam/pap-v0", **settings)
    players = {
        "radar_0": agents.make("informed", game),
        "jammer_0": agents.make("best-response", game),
    }
    seen, paid = game.reset(seed=2)[0], []
    while game.agents:
        seen, rewards, *_ = game.step(
            {name: each.act(seen[name]) for name, each in players.items()}
        )
        paid.append(rewards)
    for view, name, opponent, role in (
        ("Probe", "informed", "best-response", "radar_0"),
        ("Respond", "best-response", "informed", "jammer_0"),
    ):
        for other in (None, agents.factory(opponent)):
            env = make(view, opponent=other, **settings)
            steps = episode(env, agents.make(name, env), seed=2)
            assert [step[1] for step in steps] == pytest.approx(
                [r[role] for r in paid[1::2]], abs=1e-5
            )
            assert steps[-1][0] == pytest.approx(seen[role], abs=1e-5)


def test_history_is_newest_first_and_noise_touches_only_what_is_seen():
    envs = make_vec("Probe", 2000, theta=[0.5, 0.5], history=2, response_noise=0.05)
    envs.reset(seed=0)
    envs.step([[0.2, 0.4]] * 2000)
    observations, _, _, _, infos = envs.step([[0.6, 0.8]] * 2000)
    assert read(observations[0], envs.terms).probes == pytest.approx([0.6, 0.8, 0.2, 0.4])
    assert np.allclose(infos["beta"], [0.3, 0.4])
    noise = np.array([read(each, envs.terms).answers for each in observations]) - [
        0.3,
        0.4,
        0.1,
        0.2,
    ]
    assert stats.kstest(noise.ravel() / 0.05, "norm").pvalue > 0.001


def test_theta_is_uniform_on_its_box():
    envs = make_vec("Probe", 2000, theta_max=2)
    envs.reset(seed=0)
    assert stats.kstest(envs.theta.ravel() / 2, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    "call", [lambda: best_probe([0.1, -1]), lambda: best_response([1], [1, 1])]
)
def test_moves_refuse_bad_arrays(call):
    with pytest.raises(ValueError, match="theta"):
        call()
