"""`duel-v0`, its two single-agent views, and its batched form."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.core.adapters.multi_agent import GameAECEnv, GameParallelEnv, check_names
from radarjam_envs.core.adapters.single import WorldEnv
from radarjam_envs.core.adapters.starts import with_fixed_settings
from radarjam_envs.core.adapters.vector import WorldVectorEnv
from radarjam_envs.core.adapters.viewer import metadata
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.batched import hosting
from radarjam_envs.core.game import AGENT_NAMES, JAMMER, RADAR, Role, Seat, SeatedWorld
from radarjam_envs.core.population import Population
from radarjam_envs.core.world import World
from radarjam_envs.duel.arena import Arena, DuelOptions
from radarjam_envs.duel.bots.catalogue import BOTS, EQUILIBRIUM, UNIFORM, Bot
from radarjam_envs.duel.game import DuelEpisodes, DuelGame, DuelWorld
from radarjam_envs.duel.views import BatchedDuelWorld, BotWorld

_COMPILED = BOTS | {"uniform": UNIFORM, "equilibrium": EQUILIBRIUM}


class _Duel:
    world: Any
    metadata = metadata()

    @property
    def arena(self) -> Arena:
        """What both players know: every mode's choices, and the jammer's equipment."""
        return self.world.parts()[0].arena  # type: ignore[no-any-return]


class _Side(_Duel):
    role: Role
    form = "pulse"

    @property
    def equipment(self) -> Equipment | None:
        """On the jammer's side, what `Pulse-v0` has, so that its agents play here unchanged."""
        return self.arena.equipment if self.role == JAMMER else None


class DuelSeat(_Side, Seat):
    """One side of the duel, with any agent on the other."""


@with_fixed_settings([*DuelOptions.model_fields, "opponent"])
class _DuelEnv(_Duel):
    @property
    def horizon(self) -> int | None:
        """The steps in an episode, or None if that depends on the radar's modes."""
        world: DuelEpisodes = self.world.parts()[0]
        return world.pulses_in_episode()


def _seat(role: Role, drawn: bool, settings: dict[str, Any]) -> DuelSeat:
    return DuelSeat(DuelGame(drawn, **settings), role)


def _bot_or_none(argument: str, given: Any) -> Bot | None:
    """The compiled form of an opponent that has one: by its name, or as a built-in's factory."""
    if isinstance(given, str):
        return _COMPILED.get(given.casefold())
    plain = given.func if isinstance(given, partial) and not given.keywords else given
    bot = vars(plain).get("bot") if isinstance(plain, type) else None
    return bot if isinstance(bot, Bot) else None


def _world(
    role: Role, size: int, drawn: bool, /, opponent: Any = "uniform", **settings: Any
) -> World:
    bots = Population.of("opponent", opponent, _bot_or_none)
    if all(bots.members):
        return BotWorld(size, drawn, role, bots, **settings)
    seats = SeatedWorld(partial(_seat, role, drawn, settings), Population.of("opponent", opponent))
    return hosting(size, seats, partial(BatchedDuelWorld, role, size, drawn, settings))


class DuelRadarEnv(_Side, _DuelEnv, WorldEnv[Any]):
    """`RadarJam/DuelRadar-v0`."""

    build, role = partial(_world, RADAR), RADAR


class DuelRadarVectorEnv(_Side, _DuelEnv, WorldVectorEnv[Any]):
    """`RadarJam/DuelRadar-v0`, with an opponent for each env."""

    build, role = partial(_world, RADAR), RADAR


class DuelJammerEnv(_Side, _DuelEnv, WorldEnv[Any]):
    """`RadarJam/DuelJammer-v0`."""

    build, role = partial(_world, JAMMER), JAMMER


class DuelJammerVectorEnv(_Side, _DuelEnv, WorldVectorEnv[Any]):
    """`RadarJam/DuelJammer-v0`, with an opponent for each env."""

    build, role = partial(_world, JAMMER), JAMMER


class DuelParallelEnv(_DuelEnv, GameParallelEnv):
    """`radarjam/duel-v0`."""

    build = DuelGame
    metadata = _Duel.metadata | {"name": "duel_v0"}


class DuelAECEnv(_DuelEnv, GameAECEnv):
    """`radarjam/duel-v0`, one agent at a time. The radar's choice stays hidden from the jammer."""

    build = DuelGame
    metadata = _Duel.metadata | {"name": "duel_v0", "is_parallelizable": True}


class _Games(_DuelEnv, WorldVectorEnv[DuelWorld]):
    build = DuelWorld


class DuelBatch:
    """Many duels in one compiled call. Each agent's entry in a dictionary has a row for each game.

    It takes `duel-v0`'s arguments, and seeds and resets as a Gymnasium vector env does.
    """

    def __init__(self, num_envs: int = 1, **settings: Any) -> None:
        self._games = _Games(num_envs, **settings)
        self.num_envs, self.agents = self._games.num_envs, list(AGENT_NAMES)
        self.arena = self._games.world.arena
        self.single_observation_space = self.arena.equipment.receiver.space()
        self.single_action_space = self._games.single_action_space
        self.action_space = self._games.action_space

    def reset(self, **keywords: Any) -> tuple[dict[str, Array], dict[str, Any]]:
        """Takes `seed` and `options`. Returns observations by agent, and the shared infos."""
        observations, infos = self._games.reset(**keywords)
        return _by_agent(observations), infos

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        """Observations and rewards by agent; then terminations, truncations and infos, shared.

        An entry of `infos["final_obs"]` has the radar's row and then the jammer's.
        """
        check_names(actions, (RADAR, JAMMER))
        step = self._games.step([actions[name] for name in AGENT_NAMES])
        observations, reward, terminated, truncated, infos = step
        radar_reward = np.negative(reward) - infos["hop_cost"]
        if "final_info" in infos:
            radar_reward -= infos["final_info"]["hop_cost"]
        rewards = dict(zip(AGENT_NAMES, (radar_reward, reward), strict=True))
        return _by_agent(observations), rewards, terminated, truncated, infos

    def render(self) -> Any:
        """A frame or a text for each game."""
        return self._games.render()

    def close(self) -> None:
        """Close any window."""
        self._games.close()


def _by_agent(observations: Array) -> dict[str, Array]:
    return {name: observations[:, role] for role, name in enumerate(AGENT_NAMES)}
