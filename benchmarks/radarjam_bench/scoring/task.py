"""What a task is: a world, a budget, test episodes and a scale."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, model_validator

import radarjam_envs
from radarjam_agents.user_code import OUR_PACKAGES
from radarjam_bench.scoring.records.digests import digest, readable
from radarjam_bench.task_ids import TASK_IDS
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Count, InputError, Name, Settings
from radarjam_envs.core.streams import agent_seed

PULSES = "RadarJam/Pulse-v0", "RadarJam/PulseFlat-v0"
PULSE_BUDGET = 800_000

# In a run's process the registry's entries refuse to step, so a task keeps the true ones.
TRUE_SPECS = {env_id: gym.spec(env_id) for env_id in (*radarjam_envs.GYMNASIUM_IDS, *TASK_IDS)}

_RUN_SETTINGS = 4
"""Keeps the seed for `run_settings` apart from a run's other seeds."""


class Dial(NamedTuple):
    """A number that makes a task easier or harder. `task@value` names the task at one value."""

    name: str
    values: tuple[float, ...]
    """The values that `task@all` plays."""
    settings: Callable[[float], dict[str, Any]]
    """What a value changes, merged into the task's settings at every depth."""
    run_settings: Callable[[float], Callable[[int], dict[str, Any]]] | None = None
    """The task's `run_settings` at a value, where that changes what each run draws."""


def whole_number(name: str, value: float) -> int:
    """The value of a dial that counts something. Rounding it would mislabel the task."""
    if value != int(value):
        raise InputError(f"{name} must be a whole number, not {value:g}")
    return int(value)


def merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` with `changes`, going into the dictionaries that both have."""
    return dict(settings) | {
        key: merged(settings[key], value)
        if isinstance(value, Mapping) and isinstance(settings.get(key), Mapping)
        else value
        for key, value in changes.items()
    }


class Task(Settings):
    """A world, a budget, test episodes and a scale. A change to scores needs a new `version`."""

    name: Name = Field(min_length=1)
    version: int = 0
    tests: str = ""
    """The capability that it tests, in a few words."""
    envs: tuple[str, ...] = Field(default=PULSES, min_length=1)
    """One id for each form of action. An agent gets the first that it supports."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """The arguments of `gym.make`."""
    test_settings: dict[str, Any] = Field(default_factory=dict)
    """The arguments that differ in test episodes."""
    rules: Any = None
    """A `radarjam_envs.Rules`, for training and for test episodes."""
    wrappers: tuple[Callable[..., Any], ...] = ()
    """Each takes an env and returns one. They see its `info`, which agents do not."""
    budget: Count = PULSE_BUDGET
    episodes: Count = 5
    hides: bool = False
    """The reward would give away what the observation hides, so test episodes pay agents 0."""
    best: Any = "oracle"
    """The agent that scores 1, named in any way. With None, the task reports returns."""
    floor: Any = "random"
    """The agent that scores 0."""
    run_settings: Callable[[int], dict[str, Any]] | None = None
    """Settings for one run alone, such as its radar, from a seed that follows from the run's.

    They are merged into the others at every depth, in training and in test episodes.
    """
    episode_settings: tuple[dict[str, Any], ...] = Field(default=({},), min_length=1)
    """Further test settings, such as an opponent each. Each is played `episodes` times."""
    measure: Callable[[Array], float] | None = None
    """One number from the returns, which have a row for each of `episode_settings`.

    The default is their mean.
    """
    dial: Dial | None = None
    dev_settings: dict[str, Any] = Field(default_factory=dict)
    """What changes in dev runs, where a fixed set of radars would otherwise be the final one."""
    team: bool = False
    """The agent plays every open seat of its side, with a copy in each."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.team and self.wrappers:
            raise ValueError("a team task takes no wrappers, which would reach only one seat")
        return self

    def changed(self, **fields: object) -> Self:
        """This task with other values for some fields."""
        return self.from_keywords(dict(self) | fields)

    def at(self, value: float) -> Self:
        """This task with its dial turned to `value`."""
        if self.dial is None:
            raise InputError(f"task {self.name!r} has no dial of difficulty")
        draws = self.dial.run_settings(value) if self.dial.run_settings else self.run_settings
        turned = self._with(self.dial.settings(value))
        return turned.changed(name=f"{self.name}@{value:g}", run_settings=draws)

    def for_dev(self) -> Self:
        """This task as dev runs play it."""
        return self._with(self.dev_settings)

    def _with(self, changes: dict[str, Any]) -> Self:
        in_tests = {key: each for key, each in changes.items() if key in self.test_settings}
        return self.changed(
            settings=merged(self.settings, changes),
            test_settings=merged(self.test_settings, in_tests),
        )

    def env_settings(self, test: bool = False, seed: int = 0, row: int = 0) -> dict[str, Any]:
        """The arguments of `gym.make` in run `seed`, and in a test for `episode_settings[row]`."""
        settings = self.settings | ({} if self.rules is None else {"rules": self.rules})
        if test:
            settings |= self.test_settings | self.episode_settings[row]
        if self.run_settings:
            settings = merged(settings, self.run_settings(agent_seed(seed, _RUN_SETTINGS)))
        return settings

    def make(
        self, env_id: str, test: bool = False, seed: int = 0, row: int = 0, **more: Any
    ) -> gym.Env[Any, Any]:
        """The true training or test environment of run `seed`, with no budget."""
        env = gym.make(TRUE_SPECS.get(env_id, env_id), **self.env_settings(test, seed, row) | more)
        for wrapper in self.wrappers:
            env = wrapper(env)
        return env

    def measured(self, returns: list[float]) -> float:
        """The task's measure of a run's test returns."""
        rows = np.reshape(returns, (len(self.episode_settings), self.episodes))
        return float((self.measure or np.mean)(rows))

    def definition(self) -> dict[str, Any]:
        """The task as plain data, for a result's `task_settings`."""
        plain: dict[str, Any] = readable(dict(self) | {"dial": self.dial and self.dial.name})
        return plain

    def digest(self) -> str:
        """Changes with the task's definition, and with the code of the user's own functions.

        radarjam's own functions count by what they return, so they can be moved and renamed.
        """
        count = len(self.episode_settings) * self.episodes
        results = (
            [self.env_settings(test, seed) for test in (False, True) for seed in (0, 1)],
            f"{self.measured(np.sin(np.arange(count)).tolist()):.6f}",
        )
        fields = {
            name: value
            for name, value in self
            if name not in ("tests", "dial", "dev_settings")
            and value != type(self).model_fields[name].default
            and not (name in ("measure", "run_settings") and _is_ours(value))
        }
        return digest((fields, self.envs, self.budget, self.episodes, results))


def _is_ours(function: object) -> bool:
    module = str(getattr(function, "func", function).__module__)
    return module.partition(".")[0] in OUR_PACKAGES
