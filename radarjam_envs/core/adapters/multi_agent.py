"""Any game as a PettingZoo environment, in both forms."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from pettingzoo import AECEnv, ParallelEnv

from radarjam_envs.core.adapters.base import Adapter
from radarjam_envs.core.adapters.starts import checked_start
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import EVERYONE
from radarjam_envs.core.settings import Count, InputError, Settings, unknown
from radarjam_envs.core.world import EPISODE_OVER


def check_names(actions: Mapping[str, Any], agents: list[str], movers: Iterable[str]) -> None:
    """Raise for an unknown agent, or for a mover with no action."""
    for name in actions.keys() - agents:
        raise unknown("agent", name, agents)
    for name in movers:
        if actions.get(name) is None:
            raise InputError(f"the action of {name} is missing")


class Players(Adapter):
    """The open seats' names and spaces, for the interfaces that go by name."""

    def _name_players(self) -> None:
        world = self.world
        self.possible_agents = [self.game.players[player] for player in world.open]
        self.observation_spaces: dict[str, Space[Any]] = {}
        self.action_spaces: dict[str, Space[Any]] = {}
        self._places: dict[str, slice] = {}
        """Where each player's observation is among those of all the open seats."""
        for number, name in enumerate(self.possible_agents):
            seen = world.side(world.open[number]).observation_space
            self.observation_spaces[name] = deepcopy(seen)
            self.action_spaces[name] = deepcopy(world.forms[number].space)
            first = number * world.observation_width
            self._places[name] = slice(first, first + seen.shape[0])

    def action_masks(self, agent: str) -> Array:
        """The agent's actions that now differ from the others. The rest snap to them."""
        if agent not in self.possible_agents:
            raise unknown("agent", agent, self.possible_agents)
        return self.masks(self.possible_agents.index(agent))


class _Limit(Settings):
    max_cycles: Count | None


class _GameEnv(Players):
    """What the two forms share. Subclasses set `game_type`.

    `max_cycles` ends an episode early, once every agent has moved so many times.
    """

    episode = 0

    def __init__(
        self, render_mode: str | None = None, max_cycles: int | None = None, **keywords: Any
    ) -> None:
        self.max_cycles = _Limit.parse({"max_cycles": max_cycles}).max_cycles
        self._set_up(1, render_mode, keywords)
        self._name_players()
        self.metadata["name"] = f"{self.game.name}_v0"
        self.metadata["is_parallelizable"] = not self.world.takes_turns
        self.agents: list[str] = []
        info_type = self.game.info_type
        self._array_keys = [key for key in info_type.names or () if info_type[key].shape]
        self._never = dict.fromkeys(self.possible_agents, False)
        self._always = dict.fromkeys(self.possible_agents, True)
        self._movers = {EVERYONE: self.possible_agents}
        """Who must act, by the world's `mover`."""
        self._movers |= {player: [self.game.players[player]] for player in self.world.open}
        self._numbered_places = [(k, *each) for k, each in enumerate(self._places.items())]
        self._seeded = False

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def _restart(self, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, Any]:
        """Begin an episode, and return the observations and the infos."""
        start = checked_start(self.game, options)
        if seed is not None or not self._seeded:  # The stream is that of a Gymnasium view.
            self.world.seed_one(seeding.np_random(None if seed is None else int(seed))[1])
        self._seeded = True
        seen, info = self.world.restart_one(start)
        self.agents = list(self.possible_agents)
        self._cycles = 0
        observations, *_, infos = self._by_agent(seen, info, terminated=False, truncated=False)
        return observations, infos

    def _by_agent(
        self, seen: Array, info: dict[str, Any], terminated: bool, truncated: bool
    ) -> tuple[dict[str, Any], ...]:
        """What the Parallel form's step returns, with a copy of `info` for each. It draws too."""
        world = self.world
        if self._viewer.mode == "human":
            self.render()
        observations = {}
        rewards = {}
        infos = {}
        paid = world.seats.step_rewards.tolist()
        for number, name, place in self._numbered_places:
            if number:
                info = info.copy()
                for key in self._array_keys:
                    info[key] = info[key].copy()
            if world.flat:
                info["action_mask"] = self.masks(number).view(np.int8)
            observations[name] = seen[place]
            rewards[name] = paid[number]
            infos[name] = info
        terminations = (self._always if terminated else self._never).copy()
        truncations = (self._always if truncated else self._never).copy()
        return observations, rewards, terminations, truncations, infos

    def _is_late(self, mover: int) -> bool:
        """Count the turn that `mover` has played, and say whether it ends the last cycle."""
        self._cycles += mover in (EVERYONE, self.world.open[-1])
        return self._cycles == self.max_cycles

    def render(self) -> Any:
        if not self._seeded:
            raise ResetNeeded(EPISODE_OVER)
        return self._viewer.render(self.game)

    def close(self) -> None:
        self._viewer.close()


class GameParallelEnv(_GameEnv, ParallelEnv):  # type: ignore[misc]
    """A step is one turn. The action of an agent whose turn it is not is ignored."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        return self._restart(seed, options)

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not (agents := self.agents):
            raise ResetNeeded(EPISODE_OVER)
        mover = self.world.mover
        movers = self._movers[mover]
        if actions.keys() != self._never.keys():
            check_names(actions, agents, movers)
        try:
            seen, _, terminated, truncated, info = self.world.step_one(
                actions if mover == EVERYONE else {movers[0]: actions[movers[0]]}
            )
        except InputError:
            check_names(actions, agents, movers)  # It has a clearer error for an action of None.
            raise
        if self.max_cycles and self._is_late(mover):
            truncated = True
        if terminated or truncated:
            self.agents = []
        return self._by_agent(seen, info, terminated, truncated)


class GameAECEnv(_GameEnv, AECEnv):  # type: ignore[misc]
    """Agents move in turn. Moves of one turn stay hidden until all of them are in."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._seen, self.infos = self._restart(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = self._never.copy()
        self.truncations = self._never.copy()
        self._skip_agent_selection = None
        self._begin_turn()

    def _begin_turn(self) -> None:
        self._actions: dict[str, Any] = {}
        self._turn = self._movers.get(self.world.mover, self.agents)
        self.agent_selection = self._turn[0]

    def observe(self, agent: str) -> Array:
        return self._seen[agent].copy()  # type: ignore[no-any-return]

    def step(self, action: object) -> None:
        if not self.agents:
            raise ResetNeeded(EPISODE_OVER)
        name = self.agent_selection
        if self.terminations[name] or self.truncations[name]:
            self._was_dead_step(action)
            return
        if action is None:
            raise InputError(f"the action of {name} is missing")
        if name != self._turn[-1]:
            self.world.check(self.possible_agents.index(name), action)
            self._actions[name] = np.array(action)
            self._cumulative_rewards[name] = 0.0
            self.agent_selection = self._turn[len(self._actions)]
            self._clear_rewards()
            return
        mover = self.world.mover
        seen, _, terminated, truncated, info = self.world.step_one(self._actions | {name: action})
        step = self._by_agent(seen, info, terminated, self._is_late(mover) or truncated)
        self._seen, self.rewards, self.terminations, self.truncations, self.infos = step
        self._cumulative_rewards[name] = 0.0
        self._accumulate_rewards()
        self._begin_turn()
