"""Any two-player game as a PettingZoo environment, in both forms."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np
from gymnasium import Space, spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv, ParallelEnv

from radarjam_envs.core.adapters.base import Adapter
from radarjam_envs.core.adapters.starts import checked_start
from radarjam_envs.core.adapters.viewer import Viewer
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import AGENT_NAMES, Game, Role, Turn
from radarjam_envs.core.settings import Count, InputError, Settings, unknown
from radarjam_envs.core.world import EPISODE_OVER

_RADAR, _JAMMER = AGENT_NAMES


class _Limit(Settings):
    max_cycles: Count | None


class _GameEnv(Adapter):
    """What the two forms share. Subclasses set `build(drawn, **settings)` and `metadata`.

    `max_cycles` ends an episode early, once both players have moved so many times.
    """

    build: ClassVar[Callable[..., Any]]
    metadata: dict[str, Any]

    def __init__(
        self, render_mode: str | None = None, max_cycles: int | None = None, **settings: Any
    ) -> None:
        self.metadata = deepcopy(self.metadata)
        self._viewer = Viewer(render_mode, self.metadata["render_fps"])
        self.keywords = settings
        self.max_cycles = _Limit.parse({"max_cycles": max_cycles}).max_cycles
        self.game: Game = type(self).build(render_mode is not None, **settings)
        self.world = self.game.world
        self.possible_agents = list(AGENT_NAMES)
        self.agents: list[str] = []
        self.observation_spaces: dict[str, Space[Any]] = {
            name: deepcopy(self.game.observation_space) for name in AGENT_NAMES
        }
        self.action_spaces: dict[str, Space[Any]] = {
            name: deepcopy(self.game.action_space) for name in AGENT_NAMES
        }
        seen: Any = self.game.observation_space
        self.state_space = spaces.Box(np.tile(seen.low, 2), np.tile(seen.high, 2))
        self._seeded = False

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def _restart(self, seed: int | None, options: dict[str, Any] | None) -> Turn:
        start = checked_start(self.world, options)
        if seed is not None or not self._seeded:
            self.game.seed(None if seed is None else int(seed))
        self._seeded, self.agents = True, list(AGENT_NAMES)
        self._cycles = 0
        with self.world.starting(np.zeros(1, np.int64), start):
            turn = self.game.restart()
        self._array_keys = [key for key, value in turn.info.items() if type(value) is np.ndarray]
        return self._shown(turn)

    def _infos(self, info: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Each player's own copy. Every step's info has the keys and types of the first."""
        other = info.copy()
        for key in self._array_keys:
            other[key] = info[key].copy()
        return {_RADAR: info, _JAMMER: other}

    def _shown(self, turn: Turn) -> Turn:
        """A turn as the players get it: drawn in any window, and cut off at `max_cycles`."""
        if self._viewer.mode == "human":
            self.render()
        self._cycles += turn.paid
        if self.max_cycles is not None and self._cycles >= self.max_cycles:
            return turn._replace(done=True)
        return turn

    def state(self) -> Array:
        """The radar's observation, then the jammer's."""
        return self.game.state()

    def render(self) -> Any:
        if not self._seeded:
            raise ResetNeeded(EPISODE_OVER)
        return self._viewer.render(self.world)

    def close(self) -> None:
        self._viewer.close()


def check_names(actions: Mapping[str, Any], movers: tuple[Role, ...]) -> None:
    """Raise for an unknown agent, or for a mover with no action."""
    for name in actions.keys() - AGENT_NAMES:
        raise unknown("agent", name, AGENT_NAMES)
    for role in movers:
        if actions.get(AGENT_NAMES[role]) is None:
            raise InputError(f"the action of {AGENT_NAMES[role]} is missing")


class GameParallelEnv(_GameEnv, ParallelEnv):  # type: ignore[misc]
    """A step is one turn. The action of an agent whose turn it is not is ignored."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        turn = self._restart(seed, options)
        return dict(zip(AGENT_NAMES, turn.observations, strict=True)), self._infos(turn.info)

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise ResetNeeded(EPISODE_OVER)
        given = actions.get(_RADAR), actions.get(_JAMMER)
        if len(actions) != 2 or given[0] is None or given[1] is None:
            check_names(actions, self.game.movers)
        seen, rewards, _, done, info = self._shown(self.game.step(*given))
        if done:
            self.agents = []
        return (
            {_RADAR: seen[0], _JAMMER: seen[1]},
            {_RADAR: rewards[0], _JAMMER: rewards[1]},
            {_RADAR: False, _JAMMER: False},
            {_RADAR: done, _JAMMER: done},
            self._infos(info),
        )


class GameAECEnv(_GameEnv, AECEnv):  # type: ignore[misc]
    """Agents move in turn. Moves of one turn stay hidden until all of them are in."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._cumulative_rewards = dict.fromkeys(AGENT_NAMES, 0.0)
        self._skip_agent_selection = None
        self._take(self._restart(seed, options))

    def _take(self, turn: Turn) -> None:
        self._seen = dict(zip(AGENT_NAMES, turn.observations, strict=True))
        self.rewards = dict(zip(AGENT_NAMES, turn.rewards, strict=True))
        self.terminations = dict.fromkeys(AGENT_NAMES, False)
        self.truncations = dict.fromkeys(AGENT_NAMES, turn.done)
        self.infos = self._infos(turn.info)
        self._actions: list[Array | None] = [None, None]
        self._waiting = self.game.movers
        self.agent_selection = AGENT_NAMES[self._waiting[0]]

    def observe(self, agent: str) -> Array:
        return self._seen[agent].copy()

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded(EPISODE_OVER)
        name = self.agent_selection
        if self.truncations[name]:
            self._was_dead_step(action)
            return
        if action is None:
            raise InputError(f"the action of {name} is missing")
        role, *others = self._waiting
        self._actions[role] = self.game.checked(role, action)
        self._cumulative_rewards[name] = 0.0
        if others:
            self._waiting, self.agent_selection = tuple(others), AGENT_NAMES[others[0]]
            self._clear_rewards()
        else:
            self._take(self._shown(self.game.step(*self._actions)))
            self._accumulate_rewards()
