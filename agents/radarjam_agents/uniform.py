"""The agent that scores 0 by definition."""

from copy import deepcopy
from typing import Any

from radarjam_agents.access import Env
from radarjam_agents.base import SamplingAgent
from radarjam_agents.wrapping import spaces_of


class Random(SamplingAgent):
    """Uniform over the action space, from a random stream of its own."""

    name = "random"
    understands = ()

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self._space = deepcopy(spaces_of(env)[1])
        self._space.seed(int(self.random.integers(2**31)))
        self.random = self._space.np_random

    def act(self, observation: Any) -> Any:
        return self._space.sample()
