"""One seat of any game, as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from radarjam_envs.core.adapters.base import View
from radarjam_envs.core.adapters.starts import checked_start
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.world import EPISODE_OVER, Step


class WorldEnv(View, gym.Env[Array, Any]):
    """A Gymnasium env over one seat of a game. Subclasses set `game_type` and `side`."""

    episode = 0

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        self._set_up(1, render_mode, keywords)
        self.observation_space = self.game.sides[self.side].observation_space
        self.action_space = self.world.form.space
        self._seeded_from: np.random.Generator | None = None

    @property
    def player(self) -> int:
        """The number of its seat's player."""
        return self.world.open[0]

    @property
    def seeded(self) -> bool:
        """Whether `reset` has given the world a random stream."""
        return self._seeded_from is not None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        start = checked_start(self.game, options) if options else None
        super().reset(seed=int(seed) if isinstance(seed, np.integer) else seed)
        if self._seeded_from is not self.np_random:  # A seed, a first reset or a new generator.
            self._seeded_from = self.np_random
            known = self.np_random_seed  # It is -1 for a generator that the user assigned.
            self.world.seed_one(known if known >= 0 else int(self.np_random.integers(2**63)))
        result = self.world.restart_one(start)
        if self._viewer.mode == "human":
            self.render()
        return result

    def step(self, action: object) -> Step:
        result = self.world.step_one(action)
        if self._viewer.mode == "human":
            self.render()
        return result

    def render(self) -> Any:
        if not self.seeded:
            raise ResetNeeded(EPISODE_OVER)
        return self._viewer.render(self.game)

    def close(self) -> None:
        self._viewer.close()
