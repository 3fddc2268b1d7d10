"""The agents that an `opponent=` or `inner=` names, of which each episode draws one."""

import math
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from radarjam_envs.core.agent_protocol import Agent, Factory, find_factory
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import agent_seed, scramble
from radarjam_envs.core.unpickling import WritableAfterUnpickle

_BUILT_IN_NAME = re.compile(r"[\w-]*(\(.*\))?", re.DOTALL)


def _label(given: object) -> str:
    if isinstance(given, str | os.PathLike):
        return str(given)
    function = getattr(given, "func", given)
    return str(getattr(function, "__name__", type(function).__name__))


def _weighted(role: str, given: object) -> list[tuple[Any, float]]:
    """The members whose weight is above 0, from one agent, a list, or a dictionary of weights."""
    pairs = [(given, 1.0)]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, list | tuple) and not callable(given):
        pairs = [(each, 1.0) for each in given]
    for member, weight in pairs:
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= weight < math.inf:
            raise InputError(
                f"{role}: the weight of {_label(member)!r} must be a finite number from 0 up, "
                f"got {weight!r}"
            )
    if not any(weight for _, weight in pairs):
        raise InputError(f"{role}: a population needs an agent with a weight above 0")
    return [(member, float(weight)) for member, weight in pairs if weight]


class _Pinned(str):
    """The name of an agent in a file, with that agent as it was when the name was read."""

    factory: Factory

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process can only import code by reading the name again."""
        return (str, (str(self),)) if ":" in self else (_Pinned, (str(self),), vars(self))


def pinned(role: str, given: Any) -> Any:
    """An agent or a population, which no later edit to a list or to a file changes."""
    if isinstance(given, Mapping):
        return {pinned(role, agent): weight for agent, weight in given.items()}
    if type(given) in (list, tuple):
        return [pinned(role, agent) for agent in given]
    is_name = isinstance(given, str | os.PathLike) and not isinstance(given, _Pinned)
    if not is_name or _BUILT_IN_NAME.fullmatch(os.fspath(given)):
        return given
    name = _Pinned(os.fspath(given))
    name.factory = find_factory(role, given)
    return name


def factory_of(role: str, given: object) -> Factory:
    """The factory of an agent that is given in any way."""
    return given.factory if isinstance(given, _Pinned) else find_factory(role, given)


def script_of(factory: Any) -> Any:
    """The compiled form of a built-in agent's factory, with its settings, or None.

    Such an agent's own class has the method `script(**settings)`. A subclass may play otherwise.
    """
    plain = factory
    settings = {}
    if isinstance(factory, partial) and not factory.args:
        plain = factory.func
        settings = factory.keywords
    has_script = isinstance(plain, type) and "script" in vars(plain)
    return plain.script(**settings) if has_script else None


class Population(NamedTuple):
    """One agent is a population of one. `role` is the argument that gave it."""

    role: str
    names: tuple[str, ...]
    members: tuple[Any, ...]
    """A factory for each."""
    cumulative_chances: Array

    @classmethod
    def of(cls, role: str, given: object, find: Callable[[str, Any], Any] = factory_of) -> Self:
        """Read an argument. `find` makes a member of each agent in it."""
        agents, weights = zip(*_weighted(role, given), strict=True)
        totals = np.cumsum(np.divide(weights, max(weights)))
        members = tuple(find(role, agent) for agent in agents)
        return cls(role, tuple(map(_label, agents)), members, totals / totals[-1])

    def build(self, member: int, env: gym.Env[Any, Any], seed: int) -> Agent:
        """A new agent for `env`, given the seed of the environment that it plays in."""
        factory: Factory = self.members[member]
        return factory(env, agent_seed(seed, 0, *([member] if member else [])))

    def title(self, member: int) -> str:
        """How an error names a member."""
        return f"{self.role} {self.names[member]!r}"


class WeightedDraw(WritableAfterUnpickle):
    """Which member each episode has drawn, from a random stream that only its seed decides."""

    def __init__(self, population: Population, size: int) -> None:
        self._chances = population.cumulative_chances
        self._streams = np.zeros(size, np.uint64)
        self.drawn = np.zeros(size, np.int64)

    def seed(self, indices: Array, seeds: Array) -> None:
        """Start these episodes' streams."""
        self._streams[indices] = ~seeds

    def draw(self, indices: Array) -> None:
        """Draw anew for these episodes."""
        if len(self._chances) > 1:
            self._streams[indices] = bits = scramble(self._streams[indices] + np.uint64(1))
            shares = (bits >> np.uint64(11)) * 2.0**-53
            self.drawn[indices] = self._chances.searchsorted(shares, "right")
