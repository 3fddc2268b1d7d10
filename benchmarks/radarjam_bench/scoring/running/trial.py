"""Training within a budget and playing test episodes, inside a run's process."""

import random
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.machinery import PathFinder
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from radarjam_agents import budget as budgets
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.budget import BudgetedEnv, BudgetSpent, RunInfo, StepBudget
from radarjam_agents.training import episode_steps, train
from radarjam_bench.scoring.running.by_value import DEFINITIONS
from radarjam_bench.scoring.running.copies import Snapshot
from radarjam_bench.scoring.task import TRUE_SPECS, Task
from radarjam_envs.core.agent_protocol import Agent, Factory, optional
from radarjam_envs.core.streams import agent_seed, spawn_seed

AGENT, TRAINING, TEST = 0, 1, 2
"""The purposes for which a run's seed gives other seeds."""

_NOT_THE_TASK = (
    "this env is not the task's, and no budget counts its steps. "
    "Use gym.make(env.spec) or gym.make_vec(env.spec, num_envs)"
)


def episode_seeds(seed: int, episodes: int) -> list[int]:
    """The seeds of a run's test episodes. They are odd, and those of training are even."""
    return [spawn_seed(seed, TEST, episode) // 4 * 2 + 1 for episode in range(episodes)]


class _SeedsTorchOnImport:
    """An import hook, for the agent that imports torch only when it first needs it."""

    seed = 0

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name) if name == "torch" else None
        if spec:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda torch: (execute(torch), torch.manual_seed(cls.seed))
        return spec


def seed_everything(seed: int, *envs: Any) -> None:
    """Make agents that use global generators, or those of their envs, repeatable."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    _SeedsTorchOnImport.seed = seed
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    for place, env in enumerate(envs):
        env.action_space.seed(seed + place)
        env.observation_space.seed(seed + place)
        env.np_random = np.random.default_rng([seed, place])


def prepare_process(seed: int) -> None:
    """Seed this process, and let radarjam's own ids describe their envs but refuse to step."""
    sys.meta_path.insert(0, _SeedsTorchOnImport)
    seed_everything(seed)
    closed = StepBudget(0, refusal=_NOT_THE_TASK)

    def single(spec: Any, **settings: Any) -> Any:
        return BudgetedEnv(gym.make(spec, **settings), closed)

    def vector(spec: Any, **settings: Any) -> Any:
        return budgets.BudgetedVectorEnv(gym.make_vec(spec, **settings), closed)

    for env_id, spec in TRUE_SPECS.items():
        gym.registry[env_id] = replace(
            spec, entry_point=partial(single, spec), vector_entry_point=partial(vector, spec)
        )


def build_agent(factory: Factory, env: Any, seed: int) -> Agent:
    """The agent, or `UnsupportedEnv` if its class's `action_space` names another kind of space."""
    wanted = getattr(getattr(factory, "func", factory), "action_space", None)
    if isinstance(wanted, type) and not isinstance(env.action_space, wanted):
        raise UnsupportedEnv(f"it takes only {wanted.__name__} actions")
    return factory(env, seed)


class Trained(NamedTuple):
    """An agent after training, with the env that it was given."""

    agent: Any
    env: BudgetedEnv
    env_id: str
    budget: StepBudget


def train_within_budget(factory: Factory, task: Task, run: RunInfo, *purpose: int) -> Trained:
    """Build a new agent on the first form of the task that it supports, and train it."""
    seed = agent_seed(run.seed, AGENT, *purpose)
    shutil.rmtree(run.folder, ignore_errors=True)  # What a failed attempt left must not help.
    run.folder.mkdir(parents=True)
    for env_id in task.envs:
        budget = StepBudget(run.budget, spawn_seed(run.seed, TRAINING, *purpose))
        native = env_id in TRUE_SPECS and not task.wrappers
        make_vec = partial(
            gym.make_vec, TRUE_SPECS.get(env_id, env_id), **task.env_settings(seed=run.seed)
        )
        make = partial(task.make, env_id, seed=run.seed)
        env = budgets.start_training(budget, make, make_vec if native else None, run)
        seed_everything(seed, env)
        try:
            agent = build_agent(factory, env, seed)
            break
        except UnsupportedEnv:
            if env_id == task.envs[-1]:
                raise
    with suppress(BudgetSpent):
        train(agent, env, run.budget - budget.spent, seed)
    budget.refusal = budgets.TRAINING_IS_OVER
    optional(agent, "eval")()
    return Trained(agent, env, env_id, budget)


def copier(*trained: Trained) -> Callable[[int], list[Any]]:
    """A function from an episode's seed to new copies of the agents, with that episode's luck."""
    snapshot = Snapshot([each.agent for each in trained], DEFINITIONS)

    def copies(seed: int) -> list[Any]:
        luck = agent_seed(seed, AGENT)
        agents: list[Any] = snapshot.copy(luck)
        seed_everything(luck, *(each.env for each in trained))
        return agents

    return copies


def episodes_of_test(trained: Trained, task: Task, seed: int, **more: Any) -> Iterator[Any]:
    """For each test episode of a run, its env and its steps. Each has a new copy of the agent."""
    copies = copier(trained)
    seeds = episode_seeds(seed, len(task.episode_settings) * task.episodes)
    for index, episode_seed in enumerate(seeds):
        if index % task.episodes == 0:
            env = task.make(trained.env_id, True, seed, index // task.episodes, **more)
            trained.budget.test_env = env
        yield env, episode_steps(copies(episode_seed)[0], env, episode_seed, not task.hides)


def returns_in_test(trained: Trained, task: Task, seed: int) -> list[float]:
    """The return of each test episode of a run."""
    episodes = episodes_of_test(trained, task, seed)
    return [float(sum(step[1] for step in steps)) for _, steps in episodes]
