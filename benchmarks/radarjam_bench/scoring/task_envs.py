"""A task's training world outside a run: the entry points of the `RadarJamTask` ids."""

import sys
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from radarjam_bench.scoring.running.budget import StepBudget
from radarjam_bench.scoring.running.seeding import root_seed_of
from radarjam_bench.scoring.running.teams import TeamEnv
from radarjam_bench.scoring.tasks import TASKS, Task
from radarjam_envs.core.adapters.teams import TeamVectorEnv
from radarjam_envs.core.settings import Index, InputError, Real, Settings, look_up


class _Choice(Settings):
    task: str
    instance: Index | None = None
    """The seed of the final run whose radar it has. The default is that of dev run 0."""
    dial: Real | None = None
    form: str | None = None
    """One of the task's `envs`. The default is the first."""


def _chosen(keywords: dict[str, Any]) -> tuple[Task, str, int]:
    """The task, its form's id and the run's draw. Their keys are taken out of `keywords`."""
    own = keywords.keys() & _Choice.model_fields
    choice = _Choice.parse({key: keywords.pop(key) for key in own})
    task = look_up("task", choice.task, TASKS)
    task = task if choice.dial is None else task.at(choice.dial)
    if choice.form not in (None, *task.envs):
        raise InputError(f"form: {task.name} is played as {' or '.join(task.envs)}")
    dev = choice.instance is None
    draw = root_seed_of(choice.instance or 0, dev)
    return task.for_dev() if dev else task, choice.form or task.envs[0], draw


def make_env(**keywords: Any) -> Any:
    """The env. That of a team task cannot step, unless `teammates` fills the other seats."""
    task, env_id, draw = _chosen(keywords)
    env = task.make(env_id, seed=draw, **keywords)
    if task.team and keywords.get("teammates") is None:
        return TeamEnv(env, StepBudget(sys.maxsize, draw))
    return env


def make_vector_env(num_envs: int, **keywords: Any) -> VectorEnv[Any, Any, Any]:
    """The native vector env. That of a team task has a row for each seat of whole games."""
    task, env_id, draw = _chosen(keywords)
    if task.team and keywords.get("teammates") is None:
        view: Any = task.make(env_id, seed=draw)
        return TeamVectorEnv(view, num_envs, **keywords)
    return gym.make_vec(env_id, num_envs, **task.env_settings(seed=draw) | keywords)
