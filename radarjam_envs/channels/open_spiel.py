"""Small channel games in OpenSpiel, for its solvers and its exact exploitability.

The players of a step move in turn, and none sees another's move. Then come a chance node for each
channel's background, and one for each reading that may be wrong.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from radarjam_envs.channels import rules
from radarjam_envs.channels.band import Band, Info, Sim, new_sim
from radarjam_envs.channels.settings import ChannelSettings
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.core.settings import InputError, require_extra

require_extra("open-spiel", "pyspiel")

import pyspiel  # noqa: E402
from open_spiel.python.policy import Policy  # noqa: E402

Moves: TypeAlias = tuple[int, ...]
Strategy: TypeAlias = Callable[[list[Array], list[int]], Any]
"""From a player's observations and its own moves so far, to the chance of each of its moves."""


@Kernel
def _resolve(sim: Sim, actions: Array, rewards: Array, infos: Records[Info]) -> None:
    rules.resolve(sim, 0, actions, rewards, infos[0])


@Kernel
def _observe(sim: Sim, player: int, observation: Array) -> None:
    rules.observe(sim, 0, player, observation)


class _Step(NamedTuple):
    """What a finished step left."""

    moves: Moves
    background: Moves
    observations: tuple[tuple[float, ...], ...]
    returns: tuple[float, ...]


class _Referee:
    """Plays single steps by the compiled rules. Every state of a game shares it."""

    def __init__(self, band: Band) -> None:
        self.band = band
        self.roles = [RADAR] * band.team(RADAR).count + [JAMMER] * band.team(JAMMER).count
        self._sim = new_sim(band, 1, False)
        self.start = _Step((), (), self._observations(), (0.0,) * len(self.roles))
        self.play = lru_cache(2**16)(self._play)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _Referee, (self.band,)

    def _observations(self) -> tuple[tuple[float, ...], ...]:
        seen = [
            np.empty(self.band.observation_space(role).shape, np.float32) for role in self.roles
        ]
        for player, observation in enumerate(seen):
            _observe.call(self._sim, player, observation)
        return tuple(tuple(observation.tolist()) for observation in seen)

    def doubtful_readings(self, moves: Moves) -> list[tuple[int, int]]:
        """The player and the channel of each reading that may be wrong."""
        return [
            (player, channel)
            for player, (role, move) in enumerate(zip(self.roles, moves, strict=True))
            for channel, power in enumerate(self.band.moves[role][move])
            if self.band.team(role).flip and (power or self.band.team(role).senses == "all")
        ]

    def chances(self, background: Moves, moves: Moves) -> list[float]:
        """Of each channel's being busy, given the step before, and of each wrong reading."""
        chain = self.band.chain()
        flips = self.doubtful_readings(moves)
        busy = np.choose(background, chain) if background else rules.stationary(*chain)
        return [*np.asarray(busy).tolist(), *(self.band.team(self.roles[p]).flip for p, _ in flips)]

    def _play(self, number: int, before: Moves, moves: Moves, draws: Moves) -> _Step:
        """Step `number`, with its own rewards as the returns."""
        sim = self._sim
        channels = self.band.settings.channels
        sim.states["step"] = number
        sim.channels["background"][0] = draws[:channels]
        sim.last_moves[0] = sim.sides["first_move"][self.roles] + before if before else 0
        sim.flips[:] = False
        for reading, wrong in zip(self.doubtful_readings(moves), draws[channels:], strict=True):
            sim.flips[0, *reading] = wrong
        rewards = np.zeros(len(moves))
        _resolve.call(sim, np.array(moves).reshape(-1, 1), rewards, Info.zeros(1))
        return _Step(moves, draws[:channels], self._observations(), tuple(rewards.tolist()))


class ChannelState(pyspiel.State):  # type: ignore[misc]
    """A history. A player knows its own observations and moves, and not its rewards."""

    def __init__(self, game: "OpenSpielGame", referee: _Referee) -> None:
        super().__init__(game)
        self._referee = referee
        self._steps: tuple[_Step, ...] = (referee.start,)
        self._moves: Moves = ()
        self._draws: Moves = ()
        self._chances: Sequence[float] = ()

    def observations(self, player: int) -> list[Array]:
        """What `channels-v0` would have shown a player, from the reset on."""
        return [np.array(step.observations[player], np.float32) for step in self._steps]

    def moves(self, player: int) -> list[int]:
        """A player's own moves, with any that it has made in the step under way."""
        return [*(step.moves[player] for step in self._steps[1:]), *self._moves[player:][:1]]

    def current_player(self) -> Any:
        if self.is_terminal():
            return pyspiel.PlayerId.TERMINAL
        return pyspiel.PlayerId.CHANCE if self._chances else len(self._moves)

    def is_terminal(self) -> bool:
        return len(self._steps) > self._referee.band.settings.steps

    def returns(self) -> list[float]:
        return list(self._steps[-1 if self.is_terminal() else 0].returns)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        chance = self._chances[len(self._draws)]
        return [(0, 1 - chance), (1, chance)]

    def _legal_actions(self, player: int) -> list[int]:
        return list(range(len(self._referee.band.moves[self._referee.roles[player]])))

    def _apply_action(self, action: int) -> None:
        referee = self._referee
        last = self._steps[-1]
        if self._chances:
            self._draws += (action,)
        else:
            self._moves += (action,)
            if len(self._moves) < len(referee.roles):
                return
            self._chances = referee.chances(last.background, self._moves)
        for chance in self._chances[len(self._draws) :]:
            if 0 < chance < 1:
                return
            self._draws += (int(chance),)  # What is certain needs no node.
        step = referee.play(len(self._steps) - 1, last.moves, self._moves, self._draws)
        self._steps += (step._replace(returns=tuple(np.add(last.returns, step.returns).tolist())),)
        self._moves = ()
        self._draws = ()
        self._chances = ()

    def _action_to_string(self, player: int, action: int) -> str:
        return ("no", "yes")[action] if player == pyspiel.PlayerId.CHANCE else f"move {action}"

    def __str__(self) -> str:
        return " ".join(map(str, self.history()))


class _Observer:
    """A player's number, and its moves and observations: all of them, or only the latest."""

    def __init__(self, band: Band, players: int, recalls: bool) -> None:
        self._band = band
        self._kept = band.settings.steps + 1 if recalls else 1
        self._moves = max(map(len, band.moves))
        width = self._moves + 3 * band.settings.channels + 1
        self.tensor = np.zeros(players + self._kept * width, np.float32)
        self.dict = {"player": self.tensor[:players]}
        self.dict["steps"] = self.tensor[players:].reshape(self._kept, width)

    def set_from(self, state: ChannelState, player: int) -> None:
        self.tensor[:] = 0
        self.dict["player"][player] = 1
        rows = self.dict["steps"]
        first = max(0, len(state.observations(player)) - self._kept)
        for row, observation in zip(rows, state.observations(player)[first:], strict=False):
            row[self._moves :] = observation[: len(row) - self._moves]
        for row, move in zip(rows, state.moves(player)[first:], strict=False):
            row[move] = 1

    def string_from(self, state: ChannelState, player: int) -> str:
        seen = self._band.split(state.observations(player)[-self._kept :])
        marks = np.select([seen.busy > 0, seen.free > 0], ["b", "f"], ".")
        readings = " ".join(map("".join, marks))
        return f"player {player}, moves {state.moves(player)[-self._kept :]}, readings {readings}"


class OpenSpielGame(pyspiel.Game):  # type: ignore[misc]
    """`OpenSpielGame(**keys)` takes the keys of `channels-v0`. Player 0 is `radar_0`."""

    def __init__(self, **keys: Any) -> None:
        settings = ChannelSettings.from_keywords(keys)
        for key, team in (("radars", settings.radars), ("jammers", settings.jammers)):
            if any(agent is not None for agent in team.seats()):
                raise InputError(f"{key}.played_by: in OpenSpiel, give a script as a policy")
        if settings.background and settings.background.busy:
            raise InputError("background.busy: OpenSpiel needs finite chances, so give on and off")
        self.band = band = Band.of(settings)
        self._referee = _Referee(band)
        players = len(self._referee.roles)
        kind = pyspiel.GameType
        game_type = kind(
            short_name="radarjam_channels",
            long_name="radarjam's channel game",
            dynamics=kind.Dynamics.SEQUENTIAL,
            chance_mode=kind.ChanceMode.EXPLICIT_STOCHASTIC,
            information=kind.Information.IMPERFECT_INFORMATION,
            utility=kind.Utility.ZERO_SUM if band.is_zero_sum() else kind.Utility.GENERAL_SUM,
            reward_model=kind.RewardModel.TERMINAL,
            max_num_players=players,
            min_num_players=players,
            provides_information_state_string=True,
            provides_information_state_tensor=True,
            provides_observation_string=True,
            provides_observation_tensor=True,
        )
        most = band.values().sum() + settings.collision_cost * settings.channels
        for role, table in enumerate(band.moves):
            most += band.team(role).switch_cost + band.team(role).energy_cost * table.sum(1).max()
        info = pyspiel.GameInfo(
            num_distinct_actions=max(map(len, band.moves)),
            max_chance_outcomes=2,
            num_players=players,
            min_utility=-settings.steps * most,
            max_utility=settings.steps * most,
            utility_sum=0.0 if band.is_zero_sum() else None,
            max_game_length=settings.steps * players,
        )
        super().__init__(game_type, info, {})

    def max_chance_nodes_in_history(self) -> int:
        settings = self.band.settings
        return settings.steps * settings.channels * (1 + len(self._referee.roles))

    def new_initial_state(self) -> ChannelState:
        return ChannelState(self, self._referee)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> _Observer:
        recalls = bool(getattr(iig_obs_type, "perfect_recall", False))
        return _Observer(self.band, len(self._referee.roles), recalls)


class Strategies(Policy):  # type: ignore[misc]
    """An OpenSpiel policy from a `Strategy` for each player, which may use all that it has seen."""

    def __init__(self, game: OpenSpielGame, strategies: Sequence[Strategy]) -> None:
        if len(strategies) != game.num_players():
            raise InputError(f"give {game.num_players()} strategies, one for each player")
        super().__init__(game, list(range(len(strategies))))
        self._strategies = strategies

    def action_probabilities(
        self, state: ChannelState, player_id: int | None = None
    ) -> dict[int, float]:
        player = state.current_player() if player_id is None else player_id
        given = self._strategies[player](state.observations(player), state.moves(player))
        chances = np.asarray(given, float)
        moves = state.legal_actions(player)
        if chances.shape != (len(moves),) or chances.min() < 0 or not np.isclose(chances.sum(), 1):
            raise InputError(f"player {player}'s strategy must give {len(moves)} chances: {given}")
        return dict(zip(moves, chances.tolist(), strict=True))
