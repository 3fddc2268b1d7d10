"""The read-only arrays that the rules look things up in. `building.py` fills them."""

from typing import Annotated, NamedTuple

import numpy as np

from radarjam_envs.adaptive.equipment import Action, FlatAction, Snapped
from radarjam_envs.adaptive.observation import ReceiverScale
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.core.arrays import Array, Int32, Record, Records, UInt32

ESCALATE, HOLD, RETREAT = 0, 1, 2

STEADY = 0
"""The variation of a pulse that is always its mean."""


class Pool(Record):
    """A run of radars to draw from."""

    first: int
    count: int


class Constants(Record):
    """What the scenario and the options fix for a whole world."""

    receiver: ReceiverScale
    full_jsr: float
    rounds: int
    start_mode: int
    """The radar's first mode, or `NONE` for a random one."""
    radar_modes: int
    opening: Pool
    shifted: Pool
    shift_round: int
    ratio_places: Annotated[Array, (int, len(Action._fields) - 3)]
    """Where each ratio's index stands in an action, or 0 if there is no choice of it."""
    miss: float
    half_window_mhz: float
    misidentify: float
    tolerance: float
    labelled: bool
    noisy: bool
    """Pulses are mismeasured, or missed by chance."""
    imperfect: bool
    """The intercept is noisy, or the receiver is narrow."""
    effectiveness: bool
    cyclic: bool
    """Every mode of every radar `is_cyclic`."""


class Draw(Record):
    """One of `count` outcomes from `outcomes[first]` on. With a count of 0 it is `first` itself."""

    first: UInt32
    count: UInt32


class Outcome(Record):
    """A column of an alias table: `value` under the threshold, and `alias` above it."""

    threshold: float
    value: float
    alias: float
    chance: float
    """The chance of `value` in the whole draw."""


class Randomness(Record):
    """How one parameter strays from its mean: by a jitter of this width, or by a choice."""

    jitter: float
    choice: Draw


class Variation(Record):
    """How a pulse strays from its mean."""

    carrier_mhz: Randomness
    bandwidth_mhz: Randomness
    pri_us: Randomness
    width_us: Randomness
    power_kw: Randomness
    beyond_carrier: bool


class ModeRow(Record):
    """A radar's mode. Its `number` means the same in every radar."""

    threat_cost: float
    jammed_above_fraction: float
    """The share of the full JSR above which a pulse counts as jammed."""
    number: int
    level: int
    escalate_below_jsr: float
    retreat_above_jsr: float
    first_row: Int32
    rows: Int32
    phases: Int32
    """A round starts at one of its first so many rows."""


class PulseRow(Record):
    """One state of a mode's machine, or one place in its joint cycle."""

    mean: StoredPulse
    pulses: Int32
    """The number of pulses in a round that starts here."""
    variation: UInt32
    next: Annotated[Records[Draw], (Draw.dtype, 2)]
    """The row after this pulse if it is not jammed, and if it is."""


class Tables(NamedTuple):
    """Shared by every episode of a world."""

    constants: Records[Constants]
    snapped: Records[Records[Snapped]]
    flat_actions: Records[FlatAction]
    modes: Records[ModeRow]
    switches: Records[Draw]
    """`[mode, jamming mode, outcome]`: the number of the next mode."""
    rows: Records[PulseRow]
    variations: Records[Variation]
    outcomes: Records[Outcome]


def chances_of(tables: Tables, draw: Draw) -> tuple[Array, Array]:
    """The values that a draw can give, and their probabilities."""
    if not draw.count:
        return np.array([float(draw.first)]), np.ones(1)
    outcomes = tables.outcomes[int(draw.first) : int(draw.first + draw.count)]
    return outcomes["value"], outcomes["chance"]
