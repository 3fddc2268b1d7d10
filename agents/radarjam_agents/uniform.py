"""The agent that scores 0 by definition."""

import json
from copy import deepcopy
from typing import Any

import numpy as np

from radarjam_agents.base import BuiltinAgent
from radarjam_envs.core.jit import Array
from radarjam_envs.core.streams import spawn_seed


def pack_generator(generator: np.random.Generator) -> Array:
    """A generator's state as an array for a checkpoint."""
    return np.array(json.dumps(generator.bit_generator.state))


def unpack_generator(generator: np.random.Generator, packed: Array) -> None:
    """Put `generator` in the state that `pack_generator` saved."""
    generator.bit_generator.state = json.loads(packed.item())


class Random(BuiltinAgent):
    """Uniform over the action space, from a random stream of its own."""

    name = "random"

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self._space = deepcopy(env.action_space)
        self._space.seed(spawn_seed(self.seed, 0))

    def act(self, observation: Any) -> Any:
        return self._space.sample()

    def arrays(self) -> dict[str, Array]:
        return {"generator": pack_generator(self._space.np_random)}

    def restore(self, arrays: dict[str, Array]) -> None:
        unpack_generator(self._space.np_random, arrays["generator"])
