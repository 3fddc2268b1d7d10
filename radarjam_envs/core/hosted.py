"""A world that runs in Python, because an agent of the user's plays inside each episode."""

from abc import abstractmethod
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.streams import agent_seed
from radarjam_envs.core.world import EPISODE_OVER, Outputs, Step, World


class HostedWorld(World):
    """One Gymnasium environment an episode, each with an agent of its own inside it.

    Seeding an episode builds that agent anew, so behaviour depends on the seed and actions alone.
    """

    def __init__(self, envs: list[Any]) -> None:
        self.envs = envs
        self.size = len(envs)
        self.observation_space, self.action_space = envs[0].observation_space, envs[0].action_space
        self._seeds: dict[int, int] = {}
        self._observations = self.new_observations()
        self._done = np.ones(self.size, np.bool_)

    @abstractmethod
    def build_agent(self, env: gym.Env[Any, Any], seed: int) -> None:
        """Give `env` a new agent."""

    @abstractmethod
    def checked(self, actions: Any) -> Any:
        """A batch of actions, each ready to play, or an error if any is bad."""

    def seed(self, indices: Array, seeds: Array) -> None:
        self._seeds |= zip(indices.tolist(), seeds.tolist(), strict=True)

    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        for i in indices.tolist():
            if (seed := self._seeds.pop(i, None)) is not None:
                self.build_agent(self.envs[i], agent_seed(seed, 0))
            self._observations[i], info = self.envs[i].reset(seed=seed)
            observations[i], infos[i] = self._observations[i], self._row(info)
            self._done[i] = False

    def _row(self, info: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(info[key] for key in self.info_type.names or ())

    def observe(self, observations: Array) -> None:
        observations[:] = self._observations

    def _step(self, i: int, action: Any) -> Step:
        step: Step = self.envs[i].step(action)
        self._observations[i], self._done[i] = step[0], step[3]
        return step

    def step(self, actions: Any, outputs: Outputs) -> int:
        batch = self.checked(actions)
        for i in np.flatnonzero(~self._done).tolist():
            _, outputs.rewards[i], _, outputs.truncated[i], info = self._step(i, batch[i])
            outputs.infos[i] = self._row(info)
        self.observe(outputs.observations)
        return int(outputs.truncated.sum())

    def step_one(self, action: Any) -> Step:
        if self._done[0]:
            raise ResetNeeded(EPISODE_OVER)
        return self._step(0, action)

    def parts(self) -> list[Any]:
        return [env.unwrapped.world for env in self.envs]

    def draw(self, index: int) -> Array:
        return np.asarray(self.envs[index].unwrapped.world.draw(0))

    def describe(self, index: int) -> str:
        return str(self.envs[index].unwrapped.world.describe(0))
