import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_bench.papers.probing_runs import Setup, play
from support import Constant, episode, make


def draws(radar, count=100, **setup):
    return play(Setup(radar, **setup), 0, range(count))


def test_the_learning_radars_meet_their_targets_over_100_draws():
    margin, first = draws("max-margin"), draws("first-order")
    assert margin.error[:, -1].mean() < 0.1
    assert margin.jammer_utility[:, -1].mean() < 0.7 * margin.jammer_utility[:, 0].mean()
    assert first.error[:, 3].max() < 1e-4
    assert 0 < first.regret[:, -1].mean() <= margin.regret[:, -1].mean() / 4
    assert draws("first-order", env={"response_noise": 0.02}).error[:, -1].mean() < 0.1


def test_protocol_2_stalls_without_dither():
    stalled = draws("max-margin", 10, settings={"dither": 0})
    np.testing.assert_array_equal(stalled.error[:, -1], stalled.error[:, 0])
    np.testing.assert_array_equal(stalled.regret, draws("fixed-guess", 10).regret)


def test_max_margin_keeps_learning_through_noise():
    noisy = draws("max-margin", 20, env={"response_noise": 0.02})
    assert noisy.error[:, -1].mean() < 0.7 * noisy.error[:, 0].mean()


@pytest.mark.parametrize(
    "theta", [[0, 0, 0], [0, 1, 0.5], [0.01, 0.02, 0.03], [0.2], [3, 0.5], [0.25] * 9]
)
@pytest.mark.parametrize("delta", [0, 1, 20])
def test_first_order_identifies_awkward_thetas_in_three_rounds(theta, delta):
    assert (
        draws("first-order", 1, env={"theta": theta, "delta": delta, "rounds": 3}).error[0, 3]
        < 1e-4
    )


@pytest.mark.parametrize("radar", ["max-margin", "first-order"])
def test_shading_misleads_the_radar_and_pays(radar):
    honest, shaded = (draws(radar, 10, jammer=name) for name in ("best-response", "shading"))
    assert shaded.jammer_utility.mean() > 1.5 * honest.jammer_utility.mean()
    assert shaded.regret[:, -1].mean() > 3 * honest.regret[:, -1].mean()


@pytest.mark.parametrize("radar", ["max-margin", "first-order"])
@pytest.mark.parametrize(
    "opponent",
    [agents.factory("random"), agents.factory("noisy-response"), lambda *_: Constant([0] * 4)],
)
def test_estimates_stay_in_the_box_against_any_jammer(radar, opponent):
    env = make("Probe", opponent=opponent, rounds=20)
    agent = agents.make(radar, env)
    for seed in range(2):
        episode(env, agent, seed)
        assert ((agent.theta_hat >= 0) & (agent.theta_hat <= 1)).all()
        assert len(agent.probes) == 20
