"""From bots and an arena to the arrays that the bots' rules read."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from radarjam_envs.adaptive.experts import Context
from radarjam_envs.adaptive.model.building import MAX_STATE_BYTES
from radarjam_envs.adaptive.model.draw_table import DrawTable
from radarjam_envs.adaptive.scenario import Scenario
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR, Role
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import scramble
from radarjam_envs.duel.arena import Arena
from radarjam_envs.duel.bots.catalogue import Bot, Forecast
from radarjam_envs.duel.bots.state import (
    AVOID,
    DECK_SIZE,
    MEET,
    MOVE_BITS,
    OUTGUESS,
    SLOTS,
    BotRow,
    Bots,
    Player,
    Situation,
    StateRow,
)
from radarjam_envs.duel.pulse_game import PulseGame, best_jamming_mode

MAX_SCORES = 100_000_000
_TRIES = 8


@lru_cache(maxsize=8)
def _pulse_games(scenario: Scenario) -> list[list[PulseGame]]:
    held = range(len(scenario.jammer.modes))
    return [[PulseGame(scenario, m, j) for j in held] for m in range(len(scenario.radar.modes))]


def _first_best(values: Array) -> Array:
    """The first of the greatest along the last axis, whatever rounding has done to equals."""
    return np.asarray(np.argmax(values >= values.max(axis=-1, keepdims=True) - 1e-7, axis=-1))


def _dealt(mixes: Sequence[Array], salt: int) -> Array:
    """`[place, axis]`: own choices drawn from the mixes, with neighbours that differ."""
    count = DECK_SIZE * _TRIES
    shares = (
        scramble(np.arange(2 * count, dtype=np.uint64) + np.uint64(2 * count * salt)) * 2.0**-64
    )
    drawn = [
        mix.cumsum().searchsorted(each * mix.sum(), "right").tolist()
        for mix, each in zip(mixes, shares.reshape(2, -1), strict=True)
    ]
    moves = list(zip(*drawn, strict=True))
    deck = [(-1, -1)]
    for place in range(0, count, _TRIES):
        tries = moves[place : place + _TRIES]
        deck.append(next((move for move in tries if move != deck[-1]), tries[0]))
    return np.array(deck[1:])


class _Builder:
    """The tables of one side. Without `solved`, only what uniform play needs."""

    def __init__(self, arena: Arena, role: Role, solved: bool, forecasts: bool) -> None:
        self.arena = arena
        self.role = role
        self.draws = DrawTable()
        shape = len(arena.own), len(arena.equipment.modes)
        width = int(arena.action_space().nvec[1:].max()) if forecasts else 0
        if 6 * np.prod(shape) * width**2 > MAX_SCORES:
            raise InputError(f"the modes and grids are past the limit of {MAX_SCORES:,} scores")
        self.situations: Any = Situation.zeros(shape)
        self.scores = np.full((*shape, 2, 3, width, width), -1.0, np.float32)
        self.replies = np.zeros((*shape, 2, width), np.int64)
        self.midpoints = np.full((2, width), np.inf)
        for axis, grid in enumerate(arena.grids(1 - role) if forecasts else ()):
            self.midpoints[axis, : len(grid) - 1] = (grid[1:] + grid[:-1]) / 2
        for mode, held in product(*map(range, shape)):
            self._add_even_mix(mode, held)
            if solved:
                self._add_solution(mode, held)

    def _draw(self, indices: Array, weights: Array) -> tuple[int, int]:
        return self.draws.among_indices(zip(indices.tolist(), weights.tolist(), strict=True))

    def _add_even_mix(self, mode: int, held: int) -> None:
        modes = np.arange(self.situations.shape[1] if self.role != RADAR else 1)
        self.situations["jamming_modes"][mode, held, 1] = self._draw(modes, np.ones_like(modes))
        for axis, own in enumerate(self.arena.own_choices(self.role, mode, held)):
            self.situations["mixes"][mode, held, 1, axis] = self._draw(own, np.ones_like(own))

    def _add_solution(self, mode: int, held: int) -> None:
        games = _pulse_games(self.arena.scenario)[mode]
        situation = self.situations[mode, held]
        situation.jamming_modes[0] = best_jamming_mode(games), 0
        game = games[held]
        role = self.role
        axis_games = game.axis_games()
        mixes = [solution.strategy(role) for _, solution in axis_games]
        deck = _dealt(mixes, (2 * mode + role) * len(games) + held)
        for axis, (payoffs, solution) in enumerate(axis_games):
            own, theirs = (self.arena.own_choices(r, mode, held)[axis] for r in (role, 1 - role))
            met = (payoffs if role == RADAR else payoffs.T) / (payoffs.max() or 1.0)
            won = 1.0 - met if role == RADAR else met
            # Only the equilibrium's own choices are played, or expected: the rest are poor ones.
            mine = mixes[axis] > 0
            sound = solution.strategy(1 - role) > 0
            their_scores = np.where(sound, 1.0 - won, -1.0)
            replies = own[_first_best(np.where(mine, won.T, -1.0))]
            situation.mixes[0, axis] = self._draw(own, mixes[axis])
            situation.deck[:, 0, axis] = own[deck[:, axis]]
            situation.deck[:, 1, axis] = replies[_first_best(their_scores)][deck[:, axis]]
            if self.scores.size:
                scores = self.scores[mode, held, axis]
                scores[MEET][np.ix_(theirs, own)] = np.where(mine, met.T, -1.0)
                scores[AVOID][np.ix_(theirs, own)] = np.where(mine, 1.0 - met.T, -1.0)
                scores[OUTGUESS][np.ix_(own, theirs)] = their_scores
                self.replies[mode, held, axis, theirs] = replies

    def machines(self, bots: Sequence[Bot], cumulative_chances: Array) -> tuple[Any, Any]:
        """The rows of the bots and of their states."""
        rows = []
        states = list[Any]()
        goals = {"meet": MEET, "avoid": AVOID, "outguess": OUTGUESS}
        goals["win"] = AVOID if self.role == RADAR else MEET
        for bot, chance in zip(bots, cumulative_chances, strict=True):
            first = len(states)
            forecast = bot.forecast or Forecast()
            for place, state in enumerate(bot.states):
                usual = state.next or (((place + 1) % len(bot.states), 1.0),)
                following = [
                    self.draws.among_indices((first + to, weight) for to, weight in successors)
                    for successors in (usual, state.if_won or usual)
                ]
                states.append((following, state.plays, state.number))
            mask = (1 << MOVE_BITS * forecast.order) - 1
            mask |= forecast.with_own_move * ((1 << MOVE_BITS) - 1) << 3 * MOVE_BITS
            watches = bool(bot.forecast) or any(state.if_won for state in bot.states)
            flags = bot.even, bool(bot.forecast), watches, self.role == RADAR
            numbers = chance, bot.noise, forecast.least_step, mask, first, goals[forecast.goal]
            rows.append((*numbers, *flags))
        return np.array(rows, BotRow.dtype), np.array(states, StateRow.dtype)


def splits_by_axis(arena: Arena, role: Role) -> bool:
    """A bot draws its carrier and its time apart, which under a cap may be no equilibrium."""
    return all(game.splits_by_axis(role) for row in _pulse_games(arena.scenario) for game in row)


def new_bots(
    arena: Arena, role: Role, bots: Sequence[Bot], cumulative_chances: Array, size: int
) -> Bots:
    """A population on one side of `size` episodes, which await their first restart."""
    solved = not all(bot.even for bot in bots)
    forecasts = any(bot.forecast for bot in bots)
    built = _Builder(arena, role, solved, forecasts)
    rows, states = built.machines(bots, cumulative_chances)
    tables = built.draws.array(), built.situations, built.midpoints, built.scores, built.replies
    return Bots(rows, states, *tables, *_new_players(built.scores, size))


def with_more_players(bots: Bots, count: int) -> Bots:
    """`bots` with room for `count` further episodes."""
    players, contexts, means = _new_players(bots.scores, count)
    return bots._replace(
        players=_joined(bots.players, players, 0),
        contexts=_joined(bots.contexts, contexts, 1),
        means=_joined(bots.means, means, 1),
    )


def _joined(old: Array, new: Array, axis: int) -> Any:
    return np.ascontiguousarray(np.concatenate([old, new], axis, dtype=old.dtype))


def _new_players(scores: Array, size: int) -> tuple[Any, Any, Array]:
    """The `players`, `contexts` and `means` of `size` episodes."""
    memory = SLOTS if scores.size else 0, size, 2
    if np.prod(memory) * (4 * scores.shape[-1] + Context.dtype.itemsize) > MAX_STATE_BYTES:
        raise InputError(f"the bots' grids × num_envs are past {MAX_STATE_BYTES:,} bytes")
    means = np.zeros((*memory, scores.shape[-1]), np.float32)
    return Player.zeros(size), Context.zeros(memory), means
