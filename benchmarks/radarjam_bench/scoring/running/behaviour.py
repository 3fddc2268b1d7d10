"""A fingerprint of how a task's simulator behaves: a few sums over fixed episodes.

It changes with any rule that those episodes meet, and not when code is only rearranged.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.naming import FILES_READ
from radarjam_agents.registry import AGENTS, agent_class
from radarjam_agents.training import episode_steps
from radarjam_agents.user_code import short_digest
from radarjam_bench.scoring.records.formats import same_behaviour
from radarjam_bench.scoring.running import trial
from radarjam_bench.scoring.running.budget import RunInfo
from radarjam_bench.scoring.running.by_value import leaves, pack, unpack
from radarjam_bench.scoring.running.process import Call, CallResult, in_fresh_process
from radarjam_bench.scoring.task import Task
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import Step

_MOST_STEPS = 5_000
_TIMEOUT_S = 1800.0


def _spread_over(space: spaces.Space[Any]) -> Iterable[object]:
    """Actions spread evenly over a space. They use no generator, whose stream NumPy may change."""
    if isinstance(space, spaces.Box):
        low = space.low.clip(-1e3)
        sizes = space.high.clip(max=1e3) - low
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        low = np.asarray(space.start)
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
    else:
        space.seed(0)
        return (space.sample() for _ in range(_MOST_STEPS))
    counts = np.arange(1, 1 + _MOST_STEPS * low.size, dtype=np.int64)
    shares = (counts**2 % 1_000_003 * 618_034 % 1_000_003) / 1_000_003
    return np.asarray(low + sizes * shares.reshape(-1, *low.shape), space.dtype)


class _FixedActions:
    """An agent that plays the same actions whatever it observes."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        self._actions = iter(_spread_over(space))

    def act(self, observation: object) -> object:
        return next(self._actions)


def _sums(space: spaces.Space[Any], steps: Iterable[Step]) -> list[float]:
    """An episode's length, and its rewards and observations summed with uneven weights."""
    observations, rewards, *_ = zip(*islice(steps, _MOST_STEPS), strict=True)
    if not isinstance(space, spaces.Box):
        observations = tuple(spaces.flatten(space, each) for each in observations)
    paid = np.array(rewards, float)
    seen = np.array(observations, float).ravel()
    weights = np.sin(1 + np.arange(max(len(paid), len(seen))))
    return [len(paid), float(paid @ (2 + weights[: len(paid)])), float(seen @ weights[: len(seen)])]


def behaviour_under_fixed_actions(task: Task, quick: bool = False) -> list[float]:
    """The sums of each form in training and of each kind of test, or if `quick` of the first."""
    cases = [(env_id, False, 0) for env_id in task.envs]
    cases += [(task.envs[0], True, row) for row in range(len(task.episode_settings))]
    sums = []
    for seed, (env_id, test, row) in enumerate(cases[:1] if quick else cases):
        env = task.make(env_id, test, row=row)
        sums += _sums(
            env.observation_space, episode_steps(_FixedActions(env.action_space), env, seed)
        )
    return sums


def _behaviour_under_good_play(task: Task, scratch: Path) -> list[float]:
    """The sums of a reference's episode. Fixed actions never meet rules such as a retreat."""
    built_in = isinstance(task.best, str) and task.best in AGENTS
    for name in [task.best] if built_in else ["oracle", "informed"]:
        with suppress(UnsupportedEnv):
            run = RunInfo(task.name, 0, 0, scratch / "reference")
            reference = trial.train_within_budget(agent_class(name), task, run)
            evaluator = trial.Evaluator(reference, task)
            return _sums(evaluator.env.observation_space, evaluator.steps(0))
    return []


class Survey(NamedTuple):
    """A task, packed to be sent to runs, with its behaviour and the digests of its files."""

    packed: bytes
    behaviour: list[float]
    inputs: dict[str, str]
    plays_users_agents: bool = False
    """Whether an opponent, an inner agent or a reference in it is the user's own."""


def task_inputs(task: Task) -> dict[str, str]:
    """A digest of each file that a task's settings name, and of the agents that it has loaded."""
    given = leaves([task.env_settings(), task.test_settings, task.episode_settings])
    names = [each for each in given if isinstance(each, str | os.PathLike)]
    files = [Path(name).absolute() for name in names if os.path.isfile(name)]  # noqa: PTH113
    found = {file: short_digest(file.read_bytes()) for file in files} | FILES_READ
    here = Path.cwd()
    return {
        (file.relative_to(here) if file.is_relative_to(here) else file).as_posix(): each
        for file, each in found.items()
    }


def _survey_here(tasks: dict[str, bytes], scratch: Path) -> CallResult:
    surveys = []
    for name, packed in tasks.items():
        FILES_READ.clear()
        try:
            task = unpack(packed)
            behaviour = behaviour_under_fixed_actions(task)
            behaviour += _behaviour_under_good_play(task, scratch)
        except InputError as error:
            return {"status": "failed", "message": f"task {name!r}: {error}"}
        if not np.isfinite(behaviour).all():
            return {"status": "failed", "message": f"task {name!r} gives NaN or infinity"}
        plays_users = any(file.suffix == ".py" for file in FILES_READ)
        surveys.append(Survey(packed, behaviour, task_inputs(task), plays_users))
    return {"surveys": surveys}


def checked_task(survey: Survey) -> Task:
    """The task, if it behaves in this process as it did when the command began."""
    task: Task = unpack(survey.packed)
    here = behaviour_under_fixed_actions(task, quick=True)
    if not same_behaviour(here, survey.behaviour[: len(here)]):
        raise InputError(
            f"task {task.name!r} does not behave as it did when the command began. It was edited, "
            "this machine has another radarjam, or it draws random numbers that no seed decides"
        )
    return task


def survey(tasks: Sequence[Task]) -> list[Survey]:
    """Try each task out, in one fresh process. A task that does not work is refused."""
    packed = {task.name: pack(task.changed(dial=None), f"task {task.name!r}") for task in tasks}
    outcome = in_fresh_process(Call.of(partial(_survey_here, packed), _TIMEOUT_S))
    if outcome["status"] != "done":
        raise InputError(outcome["message"])
    return list(outcome["surveys"])
