"""The agents that an `opponent=` or `inner=` names, of which each episode draws one."""

import math
import os
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from radarjam_envs.core.agent_protocol import Factory, find_factory
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import agent_seed, scramble
from radarjam_envs.core.unpickling import WritableAfterUnpickle


def _label(given: Any) -> str:
    if isinstance(given, str | os.PathLike):
        return str(given)
    function = getattr(given, "func", given)
    return str(getattr(function, "__name__", type(function).__name__))


def _weighted(role: str, given: Any) -> list[tuple[Any, float]]:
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


class Population(NamedTuple):
    """One agent is a population of one. `role` is the argument that gave it."""

    role: str
    names: tuple[str, ...]
    members: tuple[Any, ...]
    """A factory for each."""
    cumulative_chances: Array

    @classmethod
    def of(cls, role: str, given: Any, find: Callable[[str, Any], Any] = find_factory) -> Self:
        """Read an argument. `find` makes a member of each agent in it."""
        agents, weights = zip(*_weighted(role, given), strict=True)
        totals = np.cumsum(np.divide(weights, max(weights)))
        members = tuple(find(role, agent) for agent in agents)
        return cls(role, tuple(map(_label, agents)), members, totals / totals[-1])

    def build(self, member: int, env: Any, seed: int) -> Any:
        """A new agent for `env`, given the seed of the environment that it plays in."""
        factory: Factory = self.members[member]
        return factory(env, agent_seed(seed, 0, *([member] if member else [])))

    def title(self, member: int) -> str:
        """How an error names a member."""
        return f"{self.role} {self.names[member]!r}"


class Lots(WritableAfterUnpickle):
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
