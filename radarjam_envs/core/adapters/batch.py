"""Many episodes of any game at once, with every open seat's actions given by name."""

from collections.abc import Mapping
from typing import Any

from gymnasium.vector.utils import batch_space

from radarjam_envs.core.adapters.multi_agent import Players, check_names
from radarjam_envs.core.adapters.vector import Episodes
from radarjam_envs.core.arrays import Array


class GameBatch(Players, Episodes):
    """Many games in one compiled call. Each agent's entry in a dictionary has a row for each game.

    It takes the PettingZoo form's arguments, and seeds and resets as a Gymnasium vector env does.
    `observation_spaces` and `action_spaces` have each agent's spaces in one game. The spaces that
    a vector env has are the first agent's.
    """

    def __init__(self, num_envs: int = 1, **keywords: Any) -> None:
        super().__init__(num_envs, **keywords)
        self._name_players()
        self.agents = self.possible_agents
        self.single_observation_space = self.observation_spaces[self.agents[0]]
        self.single_action_space = self.action_spaces[self.agents[0]]
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _by_agent(self, observations: Array) -> dict[str, Array]:
        return {name: observations[:, place] for name, place in self._places.items()}

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        """Takes `seed` and `options`. Returns observations by agent, and the shared infos."""
        observations, infos = super().reset(**keywords)
        return self._by_agent(observations), infos

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Array, Array, dict[str, Any]]:
        """Observations and rewards by agent; then terminations, truncations and infos, shared.

        Every agent needs a legal action, even if it is not its turn. An entry of
        `infos["final_obs"]` has a row for each agent, which starts with that agent's observation.
        """
        if actions.keys() != self._places.keys():
            check_names(actions, self.agents, self.agents)
        observations, rewards, terminated, truncated, infos = super().step(actions)
        paid = {name: rewards[:, number] for number, name in enumerate(self.agents)}
        return self._by_agent(observations), paid, terminated, truncated, infos
