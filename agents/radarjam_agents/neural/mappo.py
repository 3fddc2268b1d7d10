"""Multi-agent PPO (Yu et al., 2022): the seats share one actor, and the critic reads `state()`.

All else is `ppo.py`'s. The actor never reads the state, so a trained agent plays without it. To
start an agent of your own, copy this file and run `radarjam bench --agent copy.py:MAPPO`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from numpy.typing import ArrayLike
from torch import Tensor, nn

from radarjam_agents.neural import ppo
from radarjam_agents.neural.ppo import Array, Envs


@dataclass(frozen=True)
class Config(ppo.Config):
    """PPO's settings, and the critic's."""

    critic_sizes: tuple[int, ...] = (64,)
    state_fourier_order: int = 0  # As `fourier_order`, for the state.


class Network(ppo.Network):
    """PPO's actor, and a critic that reads what the policy reads together with the state."""

    def __init__(self, env: Any, config: Config) -> None:
        super().__init__(env, config)
        self.state_encoder = ppo.Encoder(env.unwrapped.state_space, config.state_fourier_order)
        self.observation_size = env.observation_space.low.size
        inputs = self.value.in_features + self.state_encoder.size
        self.critic = ppo.Layers(inputs, *config.critic_sizes)
        self.value = nn.Linear(config.critic_sizes[-1], 1)

    def checked(self, observations: ArrayLike) -> Array:
        """In training, the state follows each flat observation."""
        rows = np.array(observations, np.float32)
        if rows.shape[1:] != (self.observation_size + len(self.state_encoder.places),):
            return super().checked(rows)
        if not np.isfinite(rows).all():
            raise ValueError("an observation and a state must be finite")
        return rows

    def values(self, hidden: Tensor, observations: Array) -> Tensor:
        states = self.tensor(self.state_encoder(observations[:, self.observation_size :]))
        return super().values(self.critic.forward(torch.cat([hidden, states])), observations)


class WithState(VectorWrapper):
    """Puts the state after each observation.

    An env that resets in the step in which it ends has lost its final state, whose value counts
    after a time limit. So the envs come with resets disabled, and this resets them.
    """

    def joined(self, observations: Array) -> Array:
        """Each flat observation, and then the present state of its env."""
        envs: Any = self.env
        states = envs.call("state") if isinstance(envs, SyncVectorEnv) else envs.state()
        parts = (np.reshape(part, (self.num_envs, -1)) for part in (observations, states))
        return np.concatenate(list(parts), 1, dtype=np.float32)

    def reset(self, **keywords: Any) -> tuple[Array, dict[str, Any]]:
        return self.joined(self.env.reset(**keywords)[0]), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, _ = self.env.step(actions)
        following = finals = self.joined(observations)
        ended = terminated | truncated
        if ended.any() and self.metadata["autoreset_mode"] is AutoresetMode.DISABLED:
            following, _ = self.reset(options={"reset_mask": ended})
        return following, rewards, terminated, truncated, {"final_obs": finals}


class MAPPO(ppo.PPO):
    """An agent for envs that have `state()` and a `Box` as `state_space`."""

    preset: ClassVar[dict[str, Any]] = ppo.RecurrentPPO.preset
    config_type = Config
    network_type = Network

    @contextmanager
    def training_envs(self, count: int) -> Iterator[Envs]:
        """PPO's envs, with the state after each observation."""
        with ppo.training_envs(self.env, count, AutoresetMode.DISABLED) as envs:
            yield WithState(envs)
