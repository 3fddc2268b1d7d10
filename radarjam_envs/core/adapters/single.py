"""Any world of one episode as a Gymnasium environment."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from radarjam_envs.core.adapters.base import Adapter
from radarjam_envs.core.adapters.starts import checked_start
from radarjam_envs.core.adapters.viewer import Viewer, metadata
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.world import EPISODE_OVER, Step, World

AnyWorld = TypeVar("AnyWorld", bound=World)

_ONLY = np.zeros(1, np.int64)


class WorldEnv(Adapter, gym.Env[Array, Any], Generic[AnyWorld]):
    """Subclasses set `build(size, drawn, **settings)`; `drawn` says that it will be rendered."""

    metadata = metadata()
    build: ClassVar[Callable[..., Any]]

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.metadata = metadata(self.metadata["render_fps"])
        self._viewer = Viewer(render_mode, self.metadata["render_fps"])
        self.keywords = settings
        self.world: AnyWorld = type(self).build(1, render_mode is not None, **settings)
        self.observation_space = self.world.observation_space
        self.action_space = self.world.action_space
        self._seeded_from: np.random.Generator | None = None

    @property
    def seeded(self) -> bool:
        """Whether `reset` has given the world a random stream."""
        return self._seeded_from is not None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        start = checked_start(self.world.parts()[0], options) if options else None
        super().reset(seed=int(seed) if isinstance(seed, np.integer) else seed)
        if self._seeded_from is not self.np_random:  # A seed, a first reset or a new generator.
            self._seeded_from = self.np_random
            known = self.np_random_seed  # It is -1 for a generator that the user assigned.
            stream = known % 2**64 if known >= 0 else self.np_random.integers(2**63)
            self.world.seed(_ONLY, np.array([stream], np.uint64))
        observations, infos = self.world.new_observations(), np.zeros(1, self.world.info_type)
        with self.world.starting(_ONLY, start):
            self.world.restart(_ONLY, observations, infos)
        if self.render_mode == "human":
            self.render()
        return observations[0], dict(zip(infos.dtype.names or (), infos.item(0), strict=True))

    def step(self, action: Any) -> Step:
        result = self.world.step_one(action)
        if self._viewer.mode == "human":
            self.render()
        return result

    def render(self) -> Any:
        if not self.seeded:
            raise ResetNeeded(EPISODE_OVER)
        return self._viewer.render(self.world)

    def close(self) -> None:
        self._viewer.close()
