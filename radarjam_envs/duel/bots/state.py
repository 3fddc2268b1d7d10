"""The bots' tables, and what each remembers in an episode. An axis is frequency or time."""

from typing import Annotated, NamedTuple

import numpy as np

from radarjam_envs.adaptive.experts import Context
from radarjam_envs.adaptive.model.tables import Draw, Outcome
from radarjam_envs.core.arrays import Array, Int32, Record, Records, UInt8, UInt32, UInt64

DECK_SIZE = 64
SLOTS = 64
MEET, AVOID, OUTGUESS = range(3)
MOVE_BITS = 13
"""Enough for one more than any index into a grid."""


class BotRow(Record):
    """A `Bot`, and its place in the population."""

    cumulative_chance: float
    noise: float
    least_step: float
    history_mask: UInt64
    """The bits of `Player.histories` that make a context."""
    first_state: UInt32
    goal: UInt8
    even: UInt8
    forecasts: bool
    watches: bool
    """It reacts to the rival in some way."""
    is_radar: bool


class StateRow(Record):
    """A `BotState`. `next` is indexed by whether the last pulse was won."""

    next: Annotated[Records[Draw], (Draw.dtype, 2)]
    plays: UInt32
    number: UInt32


class Situation(Record):
    """What bots know of a radar mode and a jamming mode. Moves are action indices."""

    jamming_modes: Annotated[Records[Draw], (Draw.dtype, 2)]
    """`[even]`: the mode to pick, or for a radar to expect, when a round starts."""
    mixes: Annotated[Records[Records[Draw]], (Draw.dtype, (2, 2))]
    """`[even, axis]`."""
    deck: Annotated[Array, (np.int16, (DECK_SIZE, 2, 2))]
    """`[place, whether it is the counter, axis]`."""


class Player(Record):
    """What one episode's bot remembers, in one cache line."""

    stream: UInt64
    histories: Annotated[Array, (np.uint64, 2)]
    """`[axis]`: the last three moves that it forecasts, newest lowest, then the other side's."""
    moves: Annotated[Array, (np.int32, 2)]
    bot: UInt32
    state: UInt32
    deal: UInt32
    """Where in the deck its moves begin."""
    radar_mode: Int32
    jamming_mode: Int32
    """The situation that it made its last move for."""
    won: UInt8


class Bots(NamedTuple):
    """The tables, and from `players` on what the episodes remember. Unused arrays are empty."""

    rows: Records[BotRow]
    states: Records[StateRow]
    outcomes: Records[Outcome]
    situations: Records[Records[Situation]]
    midpoints: Array
    """`[axis, index]`: the boundaries between the rival's values."""
    scores: Array
    """`[radar mode, jamming mode, axis, goal, move forecast, choice]`, or -1 for no choice."""
    replies: Array
    """`[radar mode, jamming mode, axis, rival's move]`: the move that beats it."""
    players: Records[Player]
    contexts: Records[Records[Records[Context]]]
    means: Array
    """`[slot, episode, axis, choice]`, since episodes tend to use the same few slots."""
