"""The compiled form of `random`, for a game with discrete actions and no scripts of its own."""

from typing import NamedTuple

import numpy as np

from radarjam_envs.core.actions import limits_of
from radarjam_envs.core.arrays import Array, Record, Records, UInt64
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.game import AnySim, Game, ScriptRules, Scripts
from radarjam_envs.core.streams import below, scramble


class Player(Record):
    """One seat in one episode."""

    stream: UInt64


class RandomArrays(NamedTuple):
    """`choices[player, place]` is how many values that place of an action has."""

    choices: Array
    players: Records[Records[Player]]


@rule
def _choose(arrays: RandomArrays, sim: AnySim, i: int, player: int, action: Array) -> None:
    for place in range(len(action)):
        action[place] = below(arrays.players[i][player], arrays.choices[player, place])


class RandomScripts(Scripts):
    """Each seat takes any of its actions with equal chance, from a random stream of its own."""

    def __init__(self, game: Game) -> None:
        rows = [limits_of(game.sides[side].action_space) for side in game.side_names]
        choices = np.ones((len(rows), max(map(len, rows))), np.int64)
        for player, row in enumerate(rows):
            choices[player, : len(row)] = row
        players = Player.zeros((game.size, len(rows)))
        super().__init__(ScriptRules(_choose), RandomArrays(choices, players))  # type: ignore[arg-type]

    def seed(self, indices: Array, seeds: Array) -> None:
        numbers = np.arange(len(self.arrays.choices), dtype=np.uint64)
        self.arrays.players["stream"][indices] = scramble(scramble(~seeds)[:, None] + numbers)
