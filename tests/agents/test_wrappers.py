"""A wrapper of the user's own either leaves an agent's world as it is, or is noticed."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_agents.neural.ppo import training_envs
from support import episode, make, short, total


class HalvesLate(gym.Wrapper):
    steps = 0

    def step(self, action):
        observation, *rest = self.env.step(action)
        self.steps += 1
        observation /= 2 if self.steps > 500 else 1
        return observation, *rest


class HalvesFirst(gym.Wrapper):
    def reset(self, **keywords):
        observation, info = self.env.reset(**keywords)
        return observation / 2, info


class Shifts(gym.Wrapper):
    def step(self, action):
        action[1] = 0
        return self.env.step(action)


class Repeats(gym.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class Shapes(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + len(self.env.equipment.modes), *rest


@pytest.mark.parametrize(
    ("wrapper", "part"),
    [
        (HalvesLate, "observations"),
        (HalvesFirst, "observations"),
        (Shifts, "actions"),
        (Repeats, "actions"),
    ],
)
def test_a_change_that_only_stepping_shows_is_refused_by_name(wrapper, part):
    env, cause = gym.wrappers.TimeLimit(wrapper(make("Pulse")), 900), f"{part}.*{wrapper.__name__}"
    original = agents.make("dql", env)
    for agent in (copy.deepcopy(original), pickle.loads(pickle.dumps(original)), original):
        with pytest.raises(agents.UnsupportedEnv, match=cause):
            agent.learn(1000)
    with pytest.raises(agents.UnsupportedEnv, match=f"follower.*{cause}"):
        agents.make("follower", env)
    assert len(episode(env, agents.make("random", env))) > 500


def test_a_wrapper_that_changes_only_the_reward_plays_on():
    bare, shaped = make("Pulse", scenario=short()), Shapes(make("Pulse", scenario=short()))
    expected, found = (episode(env, agents.make("oracle", env)) for env in (bare, shaped))
    assert total(found) == pytest.approx(total(expected) + 2 * len(expected))
    assert [each.name for each in shaped.spec.additional_wrappers] == ["Shapes"]


class Pays(gym.wrappers.OrderEnforcing):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 7.0, *rest


def patched():
    env = gym.wrappers.TimeLimit(make("Round"), 9)
    env.step = lambda action: (env.env.step(action)[0], 7.0, False, False, {})
    return env


@pytest.mark.parametrize("build", [lambda: Pays(make("Round")), patched])
def test_training_keeps_a_wrapper_that_the_spec_does_not_show(build):
    with training_envs(build(), 4) as envs:
        envs.reset(seed=0)
        assert set(envs.step(envs.action_space.sample())[1]) == {7}


def test_training_keeps_the_shorter_time_limit_and_an_edit_to_another_librarys_env():
    with training_envs(gym.wrappers.TimeLimit(make("Round", max_episode_steps=1), 9), 4) as envs:
        envs.reset(seed=0)
        assert envs.step(envs.action_space.sample())[3].all()
    env = gym.make("CartPole-v1")
    env.unwrapped.force_mag = 1000.0
    with training_envs(env, 4) as envs:
        envs.reset(seed=0)
        assert (envs.step(np.ones(4, int))[0][:, 1] > 10).tolist() == [True] * 4
