import gymnasium as gym
import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_agents.jammers.dql import DQL
from radarjam_agents.jammers.q_learning import QLearning
from radarjam_bench.papers.jamming_runs import Setup, play_all, reaches
from radarjam_bench.variations import finer_grids
from radarjam_envs.adaptive.scenario import load_scenario
from support import NOISE, assert_same, episode, make, one_mode, physical, rounds, total

LEARNERS = "dql", "dql-paper", "q-learning", "q-learning-paper", "chaos-ga", "counterfactual"


class Counting(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return super().step(action)


def bytewise(arrays):
    return {name: array.tolist() for name, array in arrays.items() if array.size < 100_000}


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(("form", "settings"), [("Pulse", {}), ("PulseFlat", {"intercept": NOISE})])
def test_compiled_learning_equals_online_learning_and_skips_no_wrapper(name, form, settings):
    bare, plain, wrapped = (make(form, rounds=6, start_mode=4, **settings) for _ in range(3))
    wrapped = Counting(wrapped)
    compiled, by_hand, stepped = (agents.make(name, env, 3) for env in (bare, plain, wrapped))
    for steps in (1, 700, 1799):
        compiled.learn(steps)
    stepped.learn(2500)
    observation, _ = plain.reset(seed=3)
    for step in range(2500):
        observation, reward, terminated, truncated, _ = plain.step(by_hand.act(observation))
        by_hand.observe(observation, reward, terminated, truncated)
        if truncated and step < 2499:
            observation, _ = plain.reset()
            by_hand.reset()
    assert wrapped.steps == 2500
    assert bytewise(compiled.arrays()) == bytewise(by_hand.arrays()) == bytewise(stepped.arrays())
    assert_same(episode(bare, compiled), episode(plain, by_hand))


@pytest.mark.slow
def test_dql_meets_its_targets_over_500_runs():
    setups = {mode: Setup("dql", env={"start_mode": mode}) for mode in (0, 7)}
    results = play_all(setups, 500, workers=1)
    assert min(runs.final_db() for runs in results.values()) >= 7.95
    assert results[0].rounds_at(3) < 1


def test_counterfactual_meets_its_targets_whatever_the_grid():
    fine = {"scenario": finer_grids(load_scenario("paper"), 12)}
    setups = {
        "dql": Setup("dql"),
        "ours": Setup("counterfactual"),
        "fine": Setup("counterfactual", {}, fine, 20),
    }
    results = play_all(setups, 20, workers=1)
    needed = {name: reaches(runs.curve_db(), 7.9) for name, runs in results.items()}
    assert needed["fine"] <= needed["ours"] <= min(5, needed["dql"] / 5)
    assert results["ours"].reward.sum(axis=1).mean() >= 198


@pytest.mark.parametrize("random_phase", [False, True])
def test_counterfactual_resolves_a_stagger_that_revisits_a_value(random_phase):
    scenario = one_mode(carrier_mhz={"stagger": [8500, 9500, 8500, 10500, 8500, 9500, 11500]})
    env = make("Pulse", scenario=scenario, random_phase=random_phase)
    assert agents.make("counterfactual", env).play(60)["jsr_db"][-10:].mean() > 7.8


@pytest.mark.parametrize(("name", "least"), [("q-learning", 0.95), ("chaos-ga", 0.0)])
def test_the_baselines_learn(name, least):
    """Random play earns about -0.65 a round."""
    env = make("Pulse")
    for seed in range(5):
        agent = agents.make(name, env, seed)
        agent.learn(300_000)
        agent.eval()
        assert total(episode(env, agent)) / 20 > least, seed


def test_the_printed_updates_by_hand():
    """Equation 13 with α = 0.01 and γ = 0.8, on one state and one action that always hits."""
    scenario = one_mode(carrier_mhz=8500, pri_us=1100)
    scenario["jammer"]["modes"] = [
        scenario["jammer"]["modes"][0] | {"carrier_mhz": 8500, "delay_us": 1100}
    ]
    for name in ("dql-paper", "q-learning-paper"):
        agent = agents.make(name, make("Pulse", scenario=scenario))
        agent.learn(2)
        assert agent.arrays()["first.cells"]["value"].item() == pytest.approx(
            0.01 + 0.01 * (1 + 0.008 - 0.01)
        )


def test_dql_paper_credits_the_evaluators_reward_to_the_round_before():
    env = make("Pulse")
    agent = agents.make("dql-paper", env)
    first, second = agent.play(2)
    assert (first["radar_mode"], second["radar_mode"]) == (0, 2)
    values = agent.arrays()["outer.cells"]["value"]
    assert 0.05 < values[0, first["jamming_mode"]] <= 0.1
    assert np.count_nonzero(values) == 1


def test_the_paper_agents_are_presets():
    env = make("Pulse")
    for name, learner in (("dql-paper", DQL), ("q-learning-paper", QLearning)):
        preset = agents.make(name, env)
        rebuilt = learner(env, 0, **dict(preset.settings))
        logs = [(env.reset(seed=0), each.play(5).tolist())[1] for each in (preset, rebuilt)]
        assert logs[0] == logs[1]


def test_the_cached_best_action_is_the_best():
    agent = agents.make("q-learning", make("Pulse", intercept=NOISE, start_mode="random"))
    agent.learn(50_000)
    rows, cells = agent.arrays()["first.rows"], agent.arrays()["first.cells"]["appeal"]
    own = np.arange(72) < np.where(rows["key"] % 2, 32, 72)[:, None]
    assert len(rows) > 500
    np.testing.assert_array_equal(
        cells[range(len(rows)), rows["best"]], np.where(own, cells, -9).max(axis=1)
    )


@pytest.mark.parametrize("name", [pytest.param("dql", marks=pytest.mark.bounds), "q-learning"])
def test_frozen_tables_play_as_the_agent_does(name):
    agent = agents.make(name, make("Pulse", start_mode="random"))
    agent.learn(8000)
    agent.eval()
    envs = [
        make("Round", inner=inner, start_mode=7)
        for inner in (agent.freeze(), lambda env, seed: agent)
    ]
    compiled, hosted = (episode(env, agents.make("random", env)) for env in envs)
    assert rounds(compiled, "round_jsr_db") == rounds(hosted, "round_jsr_db")
    assert len(set(rounds(compiled, "round_jsr_db"))) > 5
    with pytest.raises(ValueError, match="another jammer"):
        make("Round", inner=agent.freeze(), scenario="fine-grid")


@pytest.mark.parametrize("name", ["dql", "q-learning"])
def test_tabular_agents_solve_the_round_environment(name):
    env = make("Round", start_mode="random")
    agent = agents.make(name, env)
    agent.learn(4000)
    agent.eval()
    for seed in range(8):
        assert (
            total(episode(env, agent, seed))
            >= total(episode(env, agents.make("oracle", env), seed)) - 0.3
        )


@pytest.mark.parametrize(
    ("name", "settings"),
    [("Pulse", {}), ("Round", {"inner": agents.factory("oracle")}), ("DuelJammer", {})],
)
def test_training_goes_on_after_an_evaluation(name, settings):
    env = make(name, rounds=3, **settings)
    agent = agents.make("dql", env)
    agent.learn(2)
    agent.eval()
    episode(env, agent)
    before = agent.arrays()["outer.cells"]["count"].sum()
    agent.learn(200)
    assert agent.arrays()["outer.cells"]["count"].sum() > before
    assert not agent.exploring


def test_the_follower_aims_at_the_last_pulse():
    env = make("Pulse", start_mode=0, rounds=1)
    follower = agents.make("follower", env)
    for observation, *_ in episode(env, follower)[:-1]:
        seen, jamming = (
            physical(env, observation),
            env.equipment.to_physical(follower.act(observation)),
        )
        assert jamming.carrier_mhz == pytest.approx(seen["carrier_mhz"])
        assert -1e-3 <= seen["pri_us"] - jamming.delay_us <= 80


def test_bad_requests_are_explained():
    env = make("Pulse")
    for call, cause in (
        (lambda: agents.make("dlq", env), "did you mean .*'dql'"),
        (lambda: agents.make("dql", env, discout=0.5), "did you mean 'discount'"),
        (lambda: agents.make("dql", env, time_state=["pri"]), "unknown observation field 'pri'"),
        (lambda: agents.make("dql", make("Probe")), "plays only"),
        (lambda: agents.make("max-margin", env), "plays only Probe-v0"),
        (lambda: agents.make("dql", env).act(np.zeros(5)), "shape"),
        (lambda: agents.make("dql", gym.wrappers.NormalizeObservation(env)), "default observation"),
        (lambda: agents.make("dql", env).learn(-1), "steps"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.bounds
@pytest.mark.parametrize("name", [*LEARNERS, "follower", "n-gram"])
def test_an_observation_outside_the_space_cannot_lead_out_of_bounds(name):
    env = make("Pulse")
    agent, random = agents.make(name, env), np.random.default_rng(0)
    for _ in range(500):
        first, second = random.choice([0, 1, -1, 0.3, -7, 1e30, -3e38], (2, 24))
        assert agent.act(first) in env.action_space
        agent.observe(second, 0.0, False, False)
