"""One budget, however the task's env is copied, made again or stepped."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import radarjam_agents
from radarjam_bench.scoring.running.budget import TASK_ID, BudgetSpent, StepBudget, start_training
from support import assert_same, make, make_vec

ROUND = {"rounds": 3, "start_mode": "random"}


@pytest.fixture(autouse=True)
def unregistered_afterwards(monkeypatch):
    monkeypatch.setitem(gym.registry, TASK_ID, None)


def task(name="Round", steps=100, **settings):
    budget = StepBudget(steps, seed=5)
    makers = partial(make, name, **settings), partial(make_vec, name, **settings)
    return start_training(budget, *makers), budget


def sb3_copies(env):
    from stable_baselines3.common.env_util import make_vec_env

    return make_vec_env(env.spec.id, 4)


SINGLE = {
    "itself": lambda env: env,
    "unwrapped": lambda env: env.unwrapped,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda env: pickle.loads(pickle.dumps(env)),
    "spec": lambda env: gym.make(env.spec),
    "id": lambda env: gym.make(env.spec.id, **env.spec.kwargs),
    "json": lambda env: gym.make(type(env.spec).from_json(env.spec.to_json())),
}
VECTOR = {
    "native": lambda env: gym.make_vec(env.spec, 4),
    "same step": lambda env: gym.make_vec(env.spec, 4, autoreset_mode="SameStep"),
    "sync": lambda env: gym.make_vec(env.spec.id, 4, "sync"),
    "copies": lambda env: gym.vector.SyncVectorEnv([lambda: copy.deepcopy(env)] * 4),
    "sb3": sb3_copies,
}


@pytest.mark.parametrize("way", [*SINGLE, *VECTOR])
def test_every_way_of_stepping_is_counted(way):
    env, budget = task(rounds=1000)
    other, taken = (SINGLE | VECTOR)[way](env), 0
    other.reset()
    with pytest.raises(BudgetSpent):
        while True:
            other.step(np.zeros(4, int) if way in VECTOR else 0)
            taken += 4 if way in VECTOR else 1
    assert (taken, budget.spent, budget.cut_off) == (100, 100, True)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_env_plays_and_costs_as_single_ones_do(mode):
    results = []
    for how in ({"autoreset_mode": mode}, {"vector_kwargs": {"autoreset_mode": mode}}):
        env, budget = task(**ROUND)
        envs = gym.make_vec(env.spec, 3, "sync" if "vector_kwargs" in how else None, **how)
        steps = [envs.reset(seed=7), *(envs.step(np.ones(3, int)) for _ in range(8))]
        results.append((steps, budget.spent))
    assert_same(*results)
    assert results[0][1] == (18 if mode == "NextStep" else 24)


def test_unseeded_copies_play_different_episodes_and_seeded_ones_the_same():
    env, _ = task("Probe")
    env.reset()

    def answer(each, **seed):
        each.reset(**seed)
        return each.step([1, 0, 0, 0])[1]

    copies = [env, copy.deepcopy(env), copy.deepcopy(env), gym.make(env.spec), gym.make(env.spec)]
    assert len({answer(each) for each in copies}) == 5
    assert len({answer(each, seed=1) for each in copies}) == 1
    assert answer(env, seed=1) != answer(make("Probe"), seed=1)  # Which could be a test's seed.


def test_only_the_public_side_shows():
    env, _ = task("Probe")
    assert env.unwrapped.terms.channels == gym.make_vec(env.spec, 2).unwrapped.terms.channels == 4
    assert not any(hasattr(env.unwrapped, name) for name in ("theta", "world", "action_masks"))
    assert (env.spec.kwargs, env.reset()[1], env.step([1, 0, 0, 0])[4]) == ({}, {}, {})
    assert gym.make(env.spec, render_mode="rgb_array").render() is None
    with pytest.raises(ValueError, match=r"decides its env's settings, so \['theta'\]"):
        gym.make(env.spec, theta=[0.1] * 4)
    with pytest.raises(ValueError, match="decides how an episode starts"):
        env.reset(options={"theta": [0.1] * 4})


def test_a_tasks_wrappers_read_info_and_cannot_be_stepped_around_for_free():
    class PaysThreat(gym.Wrapper):
        def step(self, action):
            observation, _, *rest = self.env.step(action)
            return observation, 100.0 + rest[2]["threat"], *rest

    budget = StepBudget(1000)
    env = start_training(budget, lambda: PaysThreat(make("Pulse")))
    envs = gym.make_vec(env.spec, 2, autoreset_mode="SameStep")
    envs.reset(), env.reset()
    assert min(*envs.step([[0, 0, 0]] * 2)[1], env.step([0, 0, 0])[1]) >= 100
    assert env.unwrapped.step([0, 0, 0])[4] == {}
    radarjam_agents.make("dql", env).learn(96)
    assert budget.spent == 100


def test_threads_share_it_and_a_refused_action_is_free():
    env, budget = task(steps=2000, rounds=5000)

    def play(own):
        own.reset()
        with pytest.raises(ValueError, match="not in"):
            own.step(9)
        for _ in range(500):
            own.step(0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(play, [gym.make(env.spec) for _ in range(4)]))
    assert (budget.spent, budget.cut_off) == (2000, False)


def test_a_compiled_learner_stops_at_the_budget():
    env, budget = task("Pulse", steps=5000)
    with pytest.raises(BudgetSpent):
        radarjam_agents.make("dql", env).learn(6000)
    assert (budget.spent, budget.cut_off) == (5000, True)
