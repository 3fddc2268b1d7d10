"""The form that any library trains on unchanged: categories are one-hot, and a pulse pays about 1.

It is the same game as the usual form, and the same seeds and actions give the same pulses.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from radarjam_envs.adaptive.model import episode
from radarjam_envs.adaptive.model.jamming import from_flat
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.observation import Seen
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.worlds.base import AdaptiveGame
from radarjam_envs.adaptive.worlds.pulses import FlatPulsesGame
from radarjam_envs.core.arrays import Array, Record, Records
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.game import SeatFacts, Side

_PLAIN_NUMBERS = 5


class Aim(Record):
    """Where the jammer last aimed."""

    carrier_mhz: float
    delay_us: float


class Categories(NamedTuple):
    """The values that each one-hot block tells apart, and the factor on rewards."""

    radar_modes: Array
    jamming_modes: Array
    carriers_mhz: Array
    pris_us: Array
    aimed_carriers_mhz: Array
    delays_us: Array
    reward_scale: float

    @classmethod
    def of(cls, game: AdaptiveGame, carriers_mhz: Array, pris_us: Array) -> "Categories":
        """Those of a game whose radar's pulses count as the nearest of these values."""
        radar_modes = np.arange(len(game.options.scenario.radar.modes))
        jamming_modes = np.arange(len(game.equipment.modes))
        blocks = radar_modes, jamming_modes, carriers_mhz, pris_us, *game.equipment.unions[:2]
        # A block with one value would say nothing.
        kept: Any = (np.array(each if len(each) > 1 else [], np.float64) for each in blocks)
        tables = game.sim.tables
        longest_round = float(tables.rows["pulses"][tables.modes["first_row"]].max() - 1)
        return cls._make((*kept, longest_round))

    def space(self) -> spaces.Box:
        """The observation space."""
        return spaces.Box(0.0, 1.0, (_PLAIN_NUMBERS + sum(map(len, self[:-1])),))

    def public(self, seat: SeatFacts) -> dict[str, Any]:
        """What an agent may know. Informed agents find no `equipment`, and so refuse this form."""
        meaning = partial(_meaning, self, seat.meaning)
        seat = seat._replace(kind="one-hot", meaning=meaning)
        return {"seat": seat, "reward_scale": self.reward_scale}


def _meaning(categories: Categories, usual: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    return usual() | {"one-hot blocks": [block.tolist() for block in categories[:-1]]}


class OneHotArrays(NamedTuple):
    """The game's `sim.extra`."""

    aims: Records[Aim]
    categories: Categories


@rule
def _mark(observation: Array, start: int, values: Array, value: float, known: bool) -> int:
    """Write the block for `values`, with a 1 at the nearest if it is known. Return its end."""
    place = 0
    for index in range(1, len(values)):
        place += 2 * value > values[index - 1] + values[index]
    if known and len(values):
        observation[start + place] = 1.0
    return start + len(values)


@rule
def write_one_hot(sim: Sim, i: int, seen: Seen, observation: Array) -> None:
    """The observation of a player that has `seen` this. `sim.extra` has `aims` and `categories`."""
    categories = sim.extra.categories
    aim = sim.extra.aims[i]
    for place in range(_PLAIN_NUMBERS, len(observation)):
        observation[place] = 0.0
    observation[0] = seen.round_start
    observation[1] = seen.pulses * sim.tables.constants[0].receiver.per_unit.pulses
    observation[2] = seen.missed
    observation[3] = seen.frequency_overlap
    observation[4] = seen.time_overlap
    heard = seen.round_start > 0.0 or seen.missed == 0.0
    aimed = seen.round_start == 0.0 or sim.states[i].round > 0
    end = _mark(observation, _PLAIN_NUMBERS, categories.radar_modes, seen.mode, seen.mode >= 0.0)
    held = seen.jamming_mode
    end = _mark(observation, end, categories.jamming_modes, held, held >= 0.0)
    end = _mark(observation, end, categories.carriers_mhz, seen.latest.carrier_mhz, heard)
    end = _mark(observation, end, categories.pris_us, seen.latest.pri_us, heard)
    end = _mark(observation, end, categories.aimed_carriers_mhz, aim.carrier_mhz, aimed)
    _mark(observation, end, categories.delays_us, aim.delay_us, aimed)


@rule
def _observe(sim: Sim, i: int, player: int, observation: Array) -> None:
    write_one_hot(sim, i, sim.states[i].seen, observation)


@rule
def _play(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    action = from_flat(sim.tables, actions[0, 0])
    jamming = episode.send(sim, i, action).jamming
    aim = sim.extra.aims[i]
    aim.carrier_mhz = jamming.carrier_mhz
    aim.delay_us = jamming.delay_us
    rewards[0] = sim.extra.categories.reward_scale * episode.play_prepared(sim, i, action, info)
    return sim.states[i].done


class OneHotPulsesGame(FlatPulsesGame):
    """`PulseFlat-v0` in this form. A pulse counts as the nearest of the jammer's own values."""

    rules = FlatPulsesGame.rules._replace(play=_play, observe=_observe)

    def __init__(self, settings: Options, size: int, drawn: bool) -> None:
        super().__init__(settings, size, drawn)
        self.categories = Categories.of(self, *self.equipment.unions[:2])
        self.sim = self.sim._replace(extra=OneHotArrays(Aim.zeros(size), self.categories))
        self.sides = {"jammer": Side(1, self.categories.space(), self.equipment.flat_space())}

    def public(self, side: str | None, flat: bool) -> dict[str, Any]:
        return self.categories.public(super().public(side, flat)["seat"])
