from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv

import radarjam_agents as agents
from radarjam_agents.sb3 import NativeVecEnv
from radarjam_bench.scoring.running.budget import TASK_ID, BudgetedEnv, StepBudget, start_training
from support import assert_same, episode, make, make_vec, python, short, total

torch.set_num_threads(1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Pulse", {"scenario": short(), "rounds": 2, "start_mode": "random"}),
        ("PulseFlat", {"scenario": short(), "rounds": 2, "start_mode": "random"}),
        ("Round", {"rounds": 4}),
        ("Probe", {"rounds": 5}),
    ],
)
def test_the_adapter_equals_dummy_vec_env(name, settings):
    ours = NativeVecEnv(f"RadarJam/{name}-v0", 3, **settings)
    theirs = DummyVecEnv([lambda: make(name, **settings)] * 3)
    for envs in (ours, theirs):
        envs.seed(4)
    assert_same(ours.reset(), theirs.reset())
    ended = np.zeros(3, int)
    for _ in range(80):
        actions = np.array([ours.action_space.sample() for _ in range(3)])
        step = ours.step(actions)
        assert_same(step, theirs.step(actions))
        assert_same(ours.reset_infos, theirs.reset_infos)
        if name != "Probe":
            assert_same(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        ended += step[2]
    assert ended.min() >= 2


def test_options_attributes_and_methods_reach_each_env_as_in_dummy_vec_env():
    answers = []
    for envs in (NativeVecEnv("RadarJam/Pulse-v0", 3), DummyVecEnv([lambda: make("Pulse")] * 3)):
        envs.seed(4)
        envs.set_options([{"start_mode": 6}, {}, {"start_mode": 2}])
        seen = envs.reset()
        assert [info["radar_mode"] for info in envs.reset_infos] == [6, 0, 2]
        envs.step(np.array([[0, 0, 0], [1, 0, 0], [0, 0, 0]]))
        envs.set_attr("label", "middle", indices=1)
        again = envs.env_method("reset", seed=3, options={"start_mode": 7}, indices=[-1])[0][0]
        masks = [method() for method in envs.get_attr("action_masks")]
        answers.append((seen, again, masks, envs.get_attr("label", [1]), envs.get_attr("rounds")))
        assert not envs.has_attr("label")
        with pytest.raises(ValueError, match="start_mode can't be set"):
            envs.set_attr("start_mode", 3)
    assert_same(*answers)


@pytest.mark.filterwarnings("ignore:We recommend you to use a symmetric")
@pytest.mark.parametrize("name", ["Pulse", "PulseFlat", "Round", "Probe", "Respond", "DuelRadar"])
def test_stock_ppo_needs_no_wrapper(name):
    env = make(name)
    check_env(env)
    model = sb3.PPO("MlpPolicy", env, n_steps=64, seed=0, device="cpu").learn(64)
    assert model.predict(env.reset(seed=0)[0])[0] in env.action_space


@pytest.mark.parametrize("name", ["ppo", "a2c", "dqn", "recurrent-ppo"])
@pytest.mark.slow
def test_each_learns_to_choose_the_jamming_mode(name):
    env = make("Round", start_mode="random")
    agent = agents.make(name, env)
    agent.learn(10_000)
    agent.eval()
    found, best = (
        np.mean([total(episode(env, each, seed)) for seed in range(10)])
        for each in (agent, agents.make("oracle", env))
    )
    assert found > best - 0.5


@pytest.mark.parametrize(
    ("name", "seat"), [("ppo", "Pulse"), ("dqn", "PulseFlat"), ("sac", "Probe")]
)
def test_learning_spends_its_steps_and_no_more_with_or_without_a_wrapper(name, seat, monkeypatch):
    monkeypatch.setitem(gym.registry, TASK_ID, None)  # So that it is removed afterwards.
    budget = StepBudget(10**6)
    agent = agents.make(name, start_training(budget, partial(make, seat), partial(make_vec, seat)))
    agent.learn(2500)
    assert 2500 - agent.model.n_envs < budget.spent <= 2500
    assert agent.model.n_envs > 1
    budget = StepBudget(10**6)
    agents.make(name, gym.Wrapper(BudgetedEnv(make(seat), budget))).learn(2100)
    assert budget.spent == 2100


@pytest.mark.parametrize(("outer", "inner"), [("ppo", "dql"), ("oracle", "dqn"), ("a2c", "ppo")])
def test_an_sb3_agent_can_be_either_level(outer, inner):
    env = make("Pulse", scenario=short())
    quick = {"ppo": {"n_envs": 1, "n_steps": 32, "batch_size": 32}, "a2c": {"n_envs": 1}}
    quick["dqn"] = {"n_envs": 1, "learning_starts": 10, "train_freq": 50}
    outer, inner = (agents.factory(name, **quick.get(name, {})) for name in (outer, inner))
    agent = agents.Hierarchical(env, outer=outer, inner=inner)
    levels = [level for level in (agent.outer, agent.inner) if hasattr(level, "model")]
    before = [level.model.policy.parameters_to_vector() for level in levels]
    agent.learn(3000)
    for level, weights in zip(levels, before, strict=True):
        assert (level.model.policy.parameters_to_vector() != weights).any()
    assert len(episode(env, agent)) >= 100


def test_schedules_and_torch_classes_train_and_save(tmp_path):
    env, policy = make("Round"), {"activation_fn": torch.nn.ReLU}
    agent = agents.make("ppo", env, learning_rate=lambda left: 1e-3 * left, policy_kwargs=policy)
    with pytest.warns(UserWarning, match="learns nothing from under 320 steps"):
        agent.learn(100)
    agent.save(tmp_path / "ppo")
    assert agents.load(tmp_path / "ppo", env).model.policy.activation_fn is torch.nn.ReLU


def test_bad_pairings_and_settings_are_explained():
    with pytest.raises(agents.UnsupportedEnv, match="MultiDiscrete"):
        agents.make("dqn", make("Pulse"))
    with pytest.raises(ValueError, match="did you mean 'gamma'"):
        agents.make("ppo", make("Pulse"), gama=0.9)


def test_a_missing_extra_says_what_to_install():
    code = """
import sys, radarjam_agents
sys.modules["stable_baselines3"] = None
try:
    radarjam_agents.make("ppo", None)
except ImportError as error:
    print(error)
"""
    assert "pip install 'radarjam[sb3]'" in python("-c", code)


@pytest.mark.parametrize(
    ("name", "seat", "policy"),
    [
        ("ppo", "Pulse", {"share_features_extractor": False}),
        ("a2c", "PulseFlat", {}),
        ("dqn", "PulseFlat", {}),
        ("recurrent-ppo", "Pulse", {"n_lstm_layers": 2, "lstm_hidden_size": 8}),
    ],
)
def test_actions_are_those_of_sb3s_own_predict(name, seat, policy):
    agent = agents.make(name, make(seat), policy_kwargs=policy)
    for weights in agent.model.policy.parameters():
        torch.nn.init.normal_(weights)
    agent.eval()
    random, memory = np.random.default_rng(0), None
    for step in range(30):
        seen = random.normal(size=(4, *agent.env.observation_space.shape)).astype(np.float32)
        starts = np.array([False, step % 7 == 0, False, step == 20])
        expected, memory = agent.model.predict(seen, memory, starts, deterministic=True)
        assert_same(agent.act_batch(seen, starts), expected)
        assert agent.act(seen[0]).tolist() == expected[0].tolist()
    with pytest.raises(ValueError, match="must be finite"):
        agent.act(seen[0] * np.nan)


def test_sampled_actions_follow_the_policys_distribution():
    agent = agents.make("ppo", make("Pulse"))
    torch.nn.init.normal_(agent.model.policy.action_net.bias)
    seen = np.tile(agent.env.reset(seed=0)[0], (20_000, 1))
    drawn = agent.act_batch(seen, np.zeros(len(seen), bool))
    dimensions = agent.model.policy.get_distribution(torch.tensor(seen[:1])).distribution
    for choices, dimension in zip(drawn.T, dimensions, strict=True):
        chances = dimension.probs[0].tolist()
        shares = np.bincount(choices, minlength=len(chances)) / len(choices)
        assert shares == pytest.approx(chances, abs=0.015)
