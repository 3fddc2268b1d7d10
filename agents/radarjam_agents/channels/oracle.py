"""The agent that scores 1 on the channel game's tasks, by definition."""

from typing import Any, NamedTuple

import numpy as np

from radarjam_agents.access import Env, ground_truth
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.channels.player import ChannelPlayer
from radarjam_envs.channels.rules import overwhelms
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR

MAX_TOTALS = 4096


class PowerDistribution(NamedTuple):
    """The distribution of some players' summed power on each channel."""

    values: Array
    chances: Array
    """The chance of each value on each channel, as `[channel, value]`."""


class ChannelOracle(ChannelPlayer):
    """Reads the background and every script's state, but no draw to come.

    Each open seat of its side in turn takes the move that is best for the side in the coming step,
    given the moves of the seats before it. Every seat works out the same plan, and plays its part.
    """

    name = "channel-oracle"
    gains_from_practice = False
    understands = ("actions",)

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self._levels = [np.unique(np.append(table, 0.0)) for table in self.band.moves]
        self._level_of = [
            levels.searchsorted(table)
            for levels, table in zip(self._levels, self.band.moves, strict=True)
        ]
        """For each side, `[move, channel]`: the number of the level of power."""
        self._sums: dict[tuple[bytes, bytes], tuple[Array, Array]] = {}
        self._teammates(ground_truth(env))

    def _teammates(self, truth: Any) -> list[int]:
        """The seats that no script plays, which must all be on its own side."""
        sides = truth.game.side_names
        free = [player for player in range(len(sides)) if player not in truth.world.scripted]
        if any(sides[player] != sides[truth.player] for player in free):
            raise UnsupportedEnv("channel-oracle plays only against compiled scripts")
        return free

    def _power(self, role: int, move_chances: Array) -> PowerDistribution:
        """The power of one player of a side, whose moves have these chances."""
        levels = self._levels[role]
        level_of = self._level_of[role]
        chances = np.zeros((level_of.shape[1], len(levels)))
        possible = np.flatnonzero(move_chances)
        np.add.at(
            chances, (np.arange(len(chances)), level_of[possible]), move_chances[possible, None]
        )
        return PowerDistribution(levels, chances)

    def _sum(self, first: PowerDistribution, second: PowerDistribution) -> PowerDistribution:
        """The sum of two independent powers."""
        if (key := (first.values.tobytes(), second.values.tobytes())) not in self._sums:
            totals = np.add.outer(first.values, second.values).ravel()
            _, firsts, places = np.unique(totals.round(12), return_index=True, return_inverse=True)
            if len(totals) > MAX_TOTALS:
                raise UnsupportedEnv(f"channel-oracle follows at most {MAX_TOTALS:,} sums of power")
            self._sums[key] = totals[firsts], np.eye(len(firsts))[places]
        values, gather = self._sums[key]
        pairs = first.chances[:, :, None] * second.chances[:, None]
        return PowerDistribution(values, pairs.reshape(len(pairs), -1) @ gather)

    def _worth(self, powers: dict[int, PowerDistribution], free: Array) -> Array:
        """`[channel, level]`: what the side expects of a channel, if one more seat adds a level."""
        settings = self.band.settings
        levels = self._levels[self.role]
        radars = [player for player in powers if player < settings.radars.count]
        worth = np.zeros((settings.channels, len(levels)))

        def sum_without(left_out: int | None) -> PowerDistribution:
            total = PowerDistribution(np.zeros(1), np.ones((settings.channels, 1)))
            for player in powers.keys() - {left_out}:
                total = self._sum(total, powers[player])
            return total

        def pay(clear: Array) -> Array:
            gain = self.band.values()[:, None] * clear
            if self.role == JAMMER:
                return np.asarray(-gain / settings.radars.count)
            return np.asarray(gain - settings.collision_cost * (1 - clear))

        for radar in radars:
            others = sum_without(radar)
            own = powers[radar]
            added = others.values[:, None] + levels
            for power, chances in zip(own.values[1:], own.chances.T[1:], strict=True):
                clear = others.chances @ ~overwhelms(added, power, settings.spoil_ratio)
                worth += chances[:, None] * pay(free[:, None] * clear)
        if self.role == RADAR:
            others = sum_without(None)
            spoils = overwhelms(others.values[:, None], levels[1:], settings.spoil_ratio)
            worth[:, 1:] += pay(free[:, None] * (others.chances @ ~spoils))
        return worth

    def act(self, observation: Array) -> int:
        truth = ground_truth(self.env)
        team = self.band.team(self.role)
        table = self.band.moves
        sim = truth.game.sim
        i = truth.episode
        radars = self.band.settings.radars.count
        channels = sim.channels[i]
        numbers = np.arange(len(table[self.role]))
        free = 1 - channels["chances"][np.arange(len(channels)), channels["background"]]
        powers = {
            player: self._power(player >= radars, truth.world.scripts.next_move_chances(i, player))
            for player in truth.world.scripted
        }
        for player in self._teammates(truth):
            worth = self._worth(powers, free)[np.arange(len(channels)), self._level_of[self.role]]
            rewards = worth.sum(axis=1) / (team.count if self.role == RADAR else 1)
            costs = team.energy_cost * table[self.role].sum(axis=1)
            if (last := sim.last_moves[i, player]) > 0:
                costs = costs + team.switch_cost * (
                    numbers != last - sim.sides[self.role].first_move
                )
            move = int((rewards - costs / team.count).round(9).argmax())
            if player == truth.player:
                break
            powers[player] = self._power(self.role, (numbers == move).astype(float))
        return move
