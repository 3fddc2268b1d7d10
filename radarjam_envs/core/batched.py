"""A world in which one call of an agent's `act_batch` moves in every episode."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from radarjam_envs.core.agent_protocol import acts_in_batches
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.hosted import HostedWorld
from radarjam_envs.core.population import Lots
from radarjam_envs.core.save_point import SavePoint
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import Outputs, Step, World


class BatchedWorld(World):
    """A compiled `world`, with one instance of each member of a population playing inside it.

    `single` is the same environment with one episode. It describes the agents' seat to them.
    Seeding every episode at once builds the agents anew.
    """

    def __init__(self, world: Any, single: HostedWorld) -> None:
        self.world, self._single, self.population = world, single, single.population
        self.size, self.info_type = world.size, world.info_type
        self.observation_space, self.action_space = single.observation_space, single.action_space
        self.lots = Lots(self.population, self.size)
        self._starts = np.ones(self.size, np.bool_)

    @abstractmethod
    def begin(self, indices: Array, observations: Array, infos: Array) -> None:
        """`restart`, once the episodes have drawn their agents."""

    @abstractmethod
    def play(self, actions: Any, rows: Array, outputs: Outputs) -> None:
        """`step`, where `rows` are the unfinished episodes. Check `actions` before all else."""

    @abstractmethod
    def checked_replies(self, actions: Any, rows: Array) -> Array:
        """What an agent returned for these episodes as a plain array, or an error if it is bad."""

    def seed(self, indices: Array, seeds: Array) -> None:
        self.world.seed(indices, seeds)
        self.lots.seed(indices, seeds)
        if len(indices) == self.size:
            self._single.seed(indices[:1], seeds[:1])
            members = range(len(self.population.members))
            self._agents: list[Any] = [self._single.agent(0, member) for member in members]

    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        self._single.forget_seeding()
        self.lots.draw(indices)
        self._starts[indices] = True
        try:
            self.begin(indices, observations, infos)
        except Exception:
            self.abandoned = True
            raise

    def facing(self) -> list[str]:
        """The name of the agent that each episode has drawn."""
        return [self.population.names[member] for member in self.lots.drawn]

    def ask(self, observations: Array, rows: Array, replies: Array) -> None:
        """Fill these `rows` of `replies` with the agents' actions. Both arrays have every row."""
        for member, agent in enumerate(self._agents):
            own = rows if len(self._agents) == 1 else rows[self.lots.drawn[rows] == member]
            if len(own):
                chosen: Any = slice(None) if len(own) == self.size else own
                actions = agent.act_batch(
                    observations[chosen].copy(), self._starts[chosen].copy(), own.copy()
                )
                try:
                    replies[chosen] = self.checked_replies(actions, own)
                except InputError as error:
                    raise InputError(f"{self.population.title(member)}: {error}") from None
                self._starts[chosen] = False

    def step(self, actions: Any, outputs: Outputs) -> int:
        saved, starts = SavePoint(self.world), self._starts.copy()
        try:
            self.play(actions, (~self.world.sim.states["done"]).nonzero()[0], outputs)
        except Exception:
            saved.restore()
            self._starts = starts
            raise
        return int(np.count_nonzero(outputs.truncated))

    def end(self, indices: Array) -> None:
        self.world.end(indices)

    def step_one(self, action: Any) -> Step:
        raise TypeError("a world of one episode plays its agents one by one")

    def draw(self, index: int) -> Array:
        return np.asarray(self.world.draw(index))

    def describe(self, index: int) -> str:
        return str(self.world.describe(index))

    def parts(self) -> list[Any]:
        return [self.world]


class _UndecidedWorld(World):
    """Batched if all of its agents can be. That shows only when the first reset builds them."""

    def __init__(
        self, size: int, single: HostedWorld, batched: Callable[[HostedWorld], BatchedWorld]
    ) -> None:
        self.size, self.info_type = size, single.info_type
        self.observation_space, self.action_space = single.observation_space, single.action_space
        self.chosen: HostedWorld | BatchedWorld = single
        self._batched = batched

    @property
    def abandoned(self) -> bool:
        return self.chosen.abandoned

    @abandoned.setter
    def abandoned(self, value: bool) -> None:
        self.chosen.abandoned = value

    def seed(self, indices: Array, seeds: Array) -> None:
        if isinstance(single := self.chosen, HostedWorld) and single.size < self.size:
            single.seed(indices[:1], seeds[:1])
            members = range(len(single.population.members))
            if all(acts_in_batches(single.agent(0, member)) for member in members):
                self.chosen = self._batched(single)
            else:
                single.grow(self.size)
        self.chosen.seed(indices, seeds)

    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        self.chosen.restart(indices, observations, infos)

    def observe(self, observations: Array) -> None:
        self.chosen.observe(observations)

    def step(self, actions: Any, outputs: Outputs) -> int:
        return self.chosen.step(actions, outputs)

    def end(self, indices: Array) -> None:
        self.chosen.end(indices)

    def step_one(self, action: Any) -> Step:
        return self.chosen.step_one(action)

    def draw(self, index: int) -> Array:
        return self.chosen.draw(index)

    def describe(self, index: int) -> str:
        return self.chosen.describe(index)

    def parts(self) -> list[Any]:
        return self.chosen.parts()

    def facing(self) -> list[str]:
        return self.chosen.facing()


def hosting(
    size: int, single: HostedWorld, batched: Callable[[HostedWorld], BatchedWorld]
) -> World:
    """A world of `size` episodes like `single`. `batched(single)` makes its batched form."""
    return single if size == 1 else _UndecidedWorld(size, single, batched)
