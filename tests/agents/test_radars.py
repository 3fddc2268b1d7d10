import numpy as np
import pettingzoo
import pytest
from scipy import stats

import radarjam_agents as agents
from radarjam_agents import afriat
from radarjam_bench.papers.probing_runs import Setup, play
from radarjam_bench.scoring.pap_tasks import PAP, PAP_DRIFT
from radarjam_envs.pap.observation import read
from support import Constant, assert_same, episode, make, total


def draws(radar, count=100, **setup):
    return play(Setup(radar, **setup), 0, range(count))


def regret(radar, count, **setup):
    return draws(radar, count, **setup).regret[:, -1].mean()


def quartic(beta):
    return -(beta**4)


def kinked(beta):
    return -(beta**2) - max(0, beta - 0.3)


@pytest.mark.slow
def test_the_learning_radars_meet_their_targets_over_100_draws():
    margin, first = draws("max-margin"), draws("first-order")
    assert margin.error[:, -1].mean() < 0.1
    assert margin.jammer_utility[:, -1].mean() < 0.7 * margin.jammer_utility[:, 0].mean()
    assert first.error[:, 3].max() < 1e-4
    assert 0 < first.regret[:, -1].mean() <= margin.regret[:, -1].mean() / 4
    assert draws("first-order", env={"response_noise": 0.02}).error[:, -1].mean() < 0.1


def test_protocol_2_stalls_only_if_ties_always_go_to_the_first_channel():
    stalled = draws("max-margin", 5, settings={"dither": 0, "ties": "first"})
    np.testing.assert_array_equal(stalled.error[:, -1], stalled.error[:, 0])
    same = draws("fixed-guess", 5, settings={"ties": "first"})
    np.testing.assert_array_equal(stalled.regret, same.regret)

    learning = draws("max-margin", 30, settings={"dither": 0})
    assert learning.error[:, -1].mean() < 0.85 * learning.error[:, 0].mean()
    assert learning.jammer_utility[:, -1].mean() < 0.7 * learning.jammer_utility[:, 0].mean()


def test_ties_are_broken_evenly():
    env = make("Probe", rounds=400)
    probes = [step[4]["alpha"] for step in episode(env, agents.make("fixed-guess", env))]
    assert stats.chisquare(np.sum(probes, axis=0)).pvalue > 0.001


@pytest.mark.parametrize(
    "env",
    [
        *({"channels": channels} for channels in (2, 8, 64)),
        {"utility": "cubic"},
        {"utility": quartic},
    ],
)
def test_max_margin_is_at_least_as_good_as_a_fixed_guess(env):
    assert regret("max-margin", 12, env=env) < regret("fixed-guess", 12, env=env)


def test_max_margins_estimate_has_the_widest_margin_over_the_rounds_that_it_remembers():
    for memory in (6, 30):
        env = make("Probe", rounds=30, response_noise=0.01)
        radar = agents.make("max-margin", env, memory=memory)
        observation = env.reset(seed=0)[0]
        for _ in range(30):
            observation = env.step(radar.act(observation))[0]
            radar.observe(observation, 0, False, False)
            afresh = afriat.max_margin(radar.probes, radar.answers)
            ours = afriat.max_margin(radar.probes, radar.answers, box=(radar.theta_hat,) * 2)
            assert ours.margin == pytest.approx(afresh.margin, abs=1e-7)
            assert radar.feasible == afresh.feasible
        assert len(radar.probes) == memory


@pytest.mark.parametrize("utility", ["quadratic", "cubic", quartic, np.log1p, kinked])
def test_the_true_theta_stays_feasible_under_any_utility(utility):
    env = make("Probe", utility=utility, rounds=30)
    for seed in range(3):
        radar = agents.make("max-margin", env, seed)
        episode(env, radar, seed)
        assert radar.feasible
        features = np.vectorize(utility) if callable(utility) else env.terms.utility
        assert afriat.is_feasible(radar.probes, radar.answers, env.theta, features=features)


@pytest.mark.parametrize("utility", ["cubic", quartic])
def test_first_order_identifies_theta_only_with_the_right_utility(utility):
    env = {"utility": utility, "rounds": 4}
    assert draws("first-order", 20, env=env).error[:, 3].max() < 1e-4
    mistaken = draws("first-order", 20, env=env, settings={"utility": "quadratic"})
    assert mistaken.error[:, -1].mean() > 0.2
    noisy = draws("first-order", 10, env={"utility": utility, "response_noise": 0.01})
    assert noisy.error[:, -1].mean() < 0.1


@pytest.mark.parametrize(
    ("radar", "utility"),
    [
        ("first-order", np.log1p),
        ("first-order", np.negative),
        ("bayesian", np.log1p),
        ("robust", np.log1p),
    ],
)
def test_a_radar_refuses_by_name_a_utility_that_it_cannot_use(radar, utility):
    with pytest.raises(agents.UnsupportedEnv, match=f"{radar} needs .* {utility.__name__}"):
        agents.make(radar, make("Probe", utility=utility))


def test_a_radar_that_assumes_a_function_cannot_be_saved(tmp_path):
    env = make("Probe")
    agents.make("first-order", env, utility="cubic").save(tmp_path / "radar.npz")
    with pytest.raises(ValueError, match="holds no code"):
        agents.make("first-order", env, utility=quartic).save(tmp_path / "radar.npz")
    assert agents.load(tmp_path / "radar.npz", env).utility.name == "cubic"


@pytest.mark.parametrize("noise", [0, 0.05])
def test_forgetting_pays_when_theta_drifts(noise):
    env = {"theta_drift": 0.05, "response_noise": noise, "rounds": 100}
    remembers = regret("first-order", 8, env=env, settings={"memory": 100})
    assert regret("first-order", 8, env=env) < 0.85 * remembers
    assert regret("bayesian", 8, env=env) < 0.85 * remembers


@pytest.mark.parametrize("drift", [0.004, 0.1])
def test_the_bayesian_radars_beliefs_are_calibrated(drift):
    """If they are right, the belief that θ_i is below its true value is uniform."""
    env = make("Probe", theta_drift=drift, response_noise=0.05, rounds=12, utility="cubic")
    radar, shares = agents.make("bayesian", env), []
    for seed in range(100):
        episode(env, radar, seed)
        below = np.clip(64 * env.theta[:, None] - np.arange(64), 0, 1)
        shares.extend((radar.belief * below).sum(axis=1))
    assert stats.kstest(shares, "uniform").pvalue > 0.001


def practised_against(radar):
    env = make("Respond", opponent=agents.factory(radar), rounds=20)
    jammer = agents.make("deceptive", env, trials=4)
    agents.train(jammer, env, 18 * 4 * 20)
    jammer.eval()
    return jammer


def returns(radar, jammer):
    """The radar's and the jammer's mean return over the same twenty draws of θ."""
    env = make("Probe", opponent=jammer, rounds=20)
    player = agents.make(radar, env)
    infos = [step[4] for seed in range(100, 120) for step in episode(env, player, seed)]
    return np.sum([(info["radar_utility"], info["jammer_utility"]) for info in infos], axis=0) / 20


def test_planned_deception_fits_the_radar_and_the_robust_radar_withstands_it():
    honest, shaded, planned = {}, {}, {}
    for radar in ("informed", "first-order", "bayesian", "robust"):
        honest[radar] = returns(radar, None)
        shaded[radar] = returns(radar, agents.factory("shading"))
        planned[radar] = returns(radar, lambda *_, jammer=practised_against(radar): jammer)  # noqa: B008
        assert planned[radar][1] > 0.95 * max(honest[radar][1], shaded[radar][1])
    assert shaded["informed"][1] < 0
    assert planned["bayesian"][1] > 1.3 * max(honest["bayesian"][1], shaded["bayesian"][1])
    worst = {radar: min(shaded[radar][0], planned[radar][0]) for radar in honest}
    assert worst["robust"] > max(1.5 * worst["first-order"], worst["bayesian"])
    assert honest["robust"][0] > 0.85 * honest["informed"][0]


def test_a_practised_deceiver_is_saved_whole(tmp_path):
    jammer, env = practised_against("bayesian"), make("Respond", rounds=20)
    jammer.save(tmp_path / "jammer.npz")
    loaded = agents.load(tmp_path / "jammer.npz", env)
    for seed in range(5):
        assert_same(episode(env, loaded, seed), episode(env, jammer, seed))
        assert loaded.plan == jammer.plan
    assert loaded.plan != 0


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


@pytest.mark.parametrize("radar", ["max-margin", "first-order", "bayesian"])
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
        assert len(agent.probes) == min(20, agent.memory)


@pytest.mark.parametrize("radar", ["first-order", "bayesian", "robust"])
def test_a_radar_learns_in_the_parallel_form_where_it_also_acts_when_idle(radar):
    env = pettingzoo.make("parallel", "radarjam/pap-v0", theta=[0.2, 0.3, 0.9, 0.4], rounds=8)
    players = {"radar_0": agents.make(radar, env), "jammer_0": agents.make("deceptive", env)}
    seen = env.reset(seed=0)[0]
    while env.agents:
        seen, rewards, _, over, infos = env.step({n: p.act(seen[n]) for n, p in players.items()})
        for name, player in players.items():
            player.observe(seen[name], rewards[name], False, over[name])
    assert infos["radar_0"]["alpha"].argmax() == 2
    assert players["jammer_0"].arrays()["drawn-0-0"].shape == (8, 4)


class FlatThenWeakest:
    """One flat probe, and then always the channel whose answer was the smallest."""

    def __init__(self, env):
        self.terms, self.probe = env.terms, None

    def act(self, observation):
        parts, channels = read(observation, self.terms), self.terms.channels
        if parts.progress[0] == 0:
            self.probe = None
            return np.ones(channels)
        if self.probe is None:
            self.probe = np.eye(channels)[parts.answers.argmin()]
        return self.probe


def test_the_rule_that_solves_pap_does_not_solve_pap_drift():
    def shares(task):
        env = make("Probe", **task.settings)
        players = agents.make("informed", env), FlatThenWeakest(env), agents.make("bayesian", env)
        best, *others = (sum(total(episode(env, p, seed)) for seed in range(20)) for p in players)
        return np.divide(others, best)

    assert shares(PAP)[0] > 0.95
    flat, bayesian = shares(PAP_DRIFT)
    assert flat < 0.75
    assert bayesian > 0.85
