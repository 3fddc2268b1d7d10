"""What any game's seats owe to the agents in them, and a spec to the world that it describes."""

import pickle
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_envs import Rules
from radarjam_envs.adaptive.scenario import load_scenario
from support import PAPER, FirstAction, assert_same, make, make_vec


def first_rewards(env, action):
    """Of the env, and of a single and a vector env that are made from its spec."""
    envs = gym.make_vec(env.spec, 2)
    envs.reset(seed=0)
    rewards = [envs.step([action] * 2)[1][0]]
    for each in (env, gym.make(env.spec), pickle.loads(pickle.dumps(gym.make(env.spec).unwrapped))):
        each.reset(seed=0)
        rewards.append(each.step(action)[1])
    return rewards


PAY = np.array([3.0])


def paying(step):
    return PAY[0]


def test_a_spec_makes_the_world_that_was_made_whatever_is_edited_later(tmp_path, monkeypatch):
    scenario, path = load_scenario("paper").model_dump(), tmp_path / "mine.toml"
    path.write_text(PAPER)
    envs = [make("Pulse", scenario=scenario), make("Pulse", scenario=path)]
    expected = first_rewards(make("Pulse"), [0, 1, 5])
    scenario["jammer"] |= {"energy_cost": 60.0}
    path.unlink()
    for env in envs:
        assert first_rewards(env, [0, 1, 5]) == expected

    env = make("Pulse", rules=Rules(reward=paying))
    monkeypatch.setitem(globals(), "PAY", np.array([7.0]))
    copies = gym.make_vec(env.spec, 1)
    copies.reset(seed=0)
    assert copies.step([[0, 1, 5]])[1] == [3]


def test_a_spec_keeps_its_utility_and_its_opponents(tmp_path):
    steepness, path = [1.0], tmp_path / "jammer.npz"
    agents.make("shading", make("Respond"), shade=0.5).save(path)
    population = [str(path)]
    env = make("Probe", utility=lambda beta: -steepness[0] * beta**2, opponent=population)
    envs = gym.make_vec(env.spec, 2)
    env.reset(seed=0)
    expected = env.step([1, 0, 0, 0])[1]
    steepness[0], population[0] = 9.0, "random"
    agents.make("random", make("Respond")).save(path)
    for each in (envs, gym.make_vec(env.spec, 2)):
        each.reset(seed=0)
        assert each.step([[1, 0, 0, 0]] * 2)[1][0] == expected


class Counting(FirstAction):
    """It fails if it is shown two episodes at once."""

    def reset(self):
        self.rounds = 0

    def observe(self, observation, reward, terminated, truncated):
        self.rounds += 1
        assert observation[0] == pytest.approx(self.rounds / 5)


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_one_learning_agent_for_many_envs_plays_as_copies_do(mode):
    learner = Counting(make("Respond"), 0)
    envs = make_vec("Probe", 4, vectorization_mode=mode, rounds=5, opponent=lambda *_: learner)
    envs.reset(seed=0)
    for _ in range(9):
        envs.step(envs.action_space.sample())
    assert learner.rounds == 3


def test_a_single_env_plays_the_very_agent_that_it_is_given():
    learner = Counting(make("Respond"), 0)
    env = make("Probe", rounds=5, opponent=lambda *_: learner)
    for seed in range(2):
        env.reset(seed=seed)
        env.step([1, 0, 0, 0])
        assert learner.rounds == 1


def test_an_opponent_reads_the_truth_of_its_own_episode():
    theta = []

    class Reading(FirstAction):
        def __init__(self, env, seed):
            super().__init__(env, seed)
            self.reset = lambda: theta.append(env.unwrapped.theta)

    envs = make_vec("Probe", 3, opponent=Reading)
    envs.reset(seed=0)
    assert_same(np.array(theta), np.array(envs.theta))


@pytest.mark.parametrize(
    ("name", "view", "own"),
    [("ppo", "DuelJammer", "DuelRadar"), ("ppo", "Respond", "Probe"), ("dqn", "DuelRadar", None)],
)
def test_an_sb3_opponent_and_its_trainer_share_no_generator(name, view, own, tmp_path):
    import torch

    agent = agents.make(name, make(own or "DuelJammerFlat"))
    agent.save(path := tmp_path / "rival.npz")
    agent.model.exploration_rate = 0.5

    def play(opponent, draws):
        env, seen = make(view, opponent=opponent), []
        np.random.seed(1)  # noqa: NPY002
        torch.manual_seed(1)
        env.reset(seed=5)
        for _ in range(20):
            seen.append(env.step(np.zeros(env.action_space.shape, int))[0].tolist())
            noise = torch.rand(draws), np.random.random(draws)  # noqa: NPY002
        return seen, noise

    for opponent in (path, lambda env, seed: deepcopy(agent)):
        (quiet, _), (noisy, noise) = play(opponent, 0), play(opponent, 1)
        assert quiet == noisy
        assert noise[0] == torch.rand(20, generator=torch.Generator().manual_seed(1))[-1]
        assert noise[1] == np.random.RandomState(1).random(20)[-1]
