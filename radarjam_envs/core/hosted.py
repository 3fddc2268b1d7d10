"""A world that runs in Python, because an agent of the user's plays inside each episode."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from radarjam_envs.core.agent_protocol import Agent
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.population import Lots, Population
from radarjam_envs.core.save_point import SavePoint
from radarjam_envs.core.world import EPISODE_OVER, Outputs, Step, World


class HostedWorld(World):
    """One Gymnasium environment an episode, each with agents of its own inside it.

    Seeding an episode builds its agents anew, so behaviour depends on the seed and actions alone.
    It starts with one environment, and `grow` adds more.
    """

    def __init__(self, new_env: Callable[[], Any], population: Population) -> None:
        self._new_env, self.population = new_env, population
        self.envs = [new_env()]
        self.observation_space = self.envs[0].observation_space
        self.action_space = self.envs[0].action_space
        self._seeds: dict[int, int] = {}
        self._freshly_seeded: set[int] = set()
        self._agents: dict[int, dict[int, Agent]] = defaultdict(dict)
        self.grow(1)

    def grow(self, size: int) -> None:
        """Hold `size` episodes. Call this before the first restart."""
        self.envs += [self._new_env() for _ in range(size - len(self.envs))]
        self.size, self.lots = size, Lots(self.population, size)
        self._observations = self.new_observations()
        self._done = np.ones(size, np.bool_)

    @abstractmethod
    def agents_env(self, env: Any) -> Any:
        """The env that an agent inside `env` is built for."""

    @abstractmethod
    def install(self, env: Any, agent: Agent, title: str) -> None:
        """Let `agent` play inside `env`. Errors call it by `title`."""

    @abstractmethod
    def checked(self, actions: Any) -> Any:
        """A batch of actions, each ready to play, or an error if any is bad."""

    @abstractmethod
    def save_point(self, env: Any) -> SavePoint | None:
        """All that a step of `env` changes, but for its agent. None if there is nothing to undo."""

    def seed(self, indices: Array, seeds: Array) -> None:
        self.lots.seed(indices, seeds)
        for i, seed in zip(indices.tolist(), seeds.tolist(), strict=True):
            if not (i in self._freshly_seeded and seed == self._seeds[i]):
                self._seeds[i], self._agents[i] = seed, {}
            self._freshly_seeded.add(i)

    def forget_seeding(self) -> None:
        """Let the next `seed` build the agents anew even if it repeats the last."""
        self._freshly_seeded.clear()

    def agent(self, i: int, member: int) -> Agent:
        """Episode `i`'s own instance of a member of the population, built when first needed."""
        if member not in (agents := self._agents[i]):
            env = self.agents_env(self.envs[i])
            agents[member] = self.population.build(member, env, self._seeds[i])
        return agents[member]

    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        self.lots.draw(indices)
        self._done[indices] = True
        for i, member in zip(indices.tolist(), self.lots.drawn[indices].tolist(), strict=True):
            self.install(self.envs[i], self.agent(i, member), self.population.title(member))
            seed = self._seeds[i] if i in self._freshly_seeded else None
            self._freshly_seeded.discard(i)
            self._observations[i], info = self.envs[i].reset(seed=seed)
            observations[i], infos[i] = self._observations[i], self._row(info)
            self._done[i] = False

    def facing(self) -> list[str]:
        """The name of the agent that each episode has drawn."""
        return [self.population.names[member] for member in self.lots.drawn]

    def _row(self, info: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(info[key] for key in self.info_type.names or ())

    def observe(self, observations: Array) -> None:
        observations[:] = self._observations

    def _step_all(self, actions: dict[int, Any]) -> list[Step]:
        """Step these episodes, or none of them if one fails."""
        saved, steps = [], []
        try:
            for i, action in actions.items():
                saved.append(self.save_point(self.envs[i]))
                steps.append(self.envs[i].step(action))
        except Exception:
            for point in filter(None, saved):
                point.restore()
            raise
        for i, step in zip(actions, steps, strict=True):
            self._observations[i], self._done[i] = step[0], step[3]
        return steps

    def step(self, actions: Any, outputs: Outputs) -> int:
        batch = self.checked(actions)
        playing = {i: batch[i] for i in np.flatnonzero(~self._done).tolist()}
        for i, step in zip(playing, self._step_all(playing), strict=True):
            _, outputs.rewards[i], _, outputs.truncated[i], info = step
            outputs.infos[i] = self._row(info)
        self.observe(outputs.observations)
        return int(outputs.truncated.sum())

    def end(self, indices: Array) -> None:
        self._done[indices] = True

    def step_one(self, action: Any) -> Step:
        if self._done[0]:
            raise ResetNeeded(EPISODE_OVER)
        return self._step_all({0: action})[0]

    def parts(self) -> list[Any]:
        return [env.unwrapped.world for env in self.envs]

    def draw(self, index: int) -> Array:
        return np.asarray(self.envs[index].unwrapped.world.draw(0))

    def describe(self, index: int) -> str:
        return str(self.envs[index].unwrapped.world.describe(0))
