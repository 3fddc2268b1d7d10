"""The read-only arrays that the rules look things up in. `building.py` fills them."""

from typing import Annotated, NamedTuple

from radarjam_envs.adaptive.equipment import Action, FlatAction, Snapped
from radarjam_envs.adaptive.observation import ReceiverScale
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.core.arrays import Array, Int32, Record, Records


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
    """`NONE` for a random one."""
    radar_modes: int
    opening: Pool
    shifted: Pool
    shift_round: int
    action_sizes: Annotated[Array, (int, len(Action._fields))]
    """Those of the `MultiDiscrete` space come first."""
    ratio_places: Annotated[Array, (int, len(Action._fields) - 3)]
    """Where each ratio's index stands in an action, or 0 if there is no choice of it."""
    miss: float
    misidentify: float
    tolerance: float
    labelled: bool
    imperfect: bool
    effectiveness: bool


class ModeRow(Record):
    """A radar's mode. Its neighbours are mode numbers, which mean the same in every radar."""

    jitter: StoredPulse
    threat_cost: float
    escalate_below_jsr: float
    retreat_above_jsr: float
    number: Int32
    level: Int32
    on_escalate: Int32
    on_retreat: Int32
    on_hold: Int32
    first_row: Int32
    phases: Int32
    jitters_shape: bool


class PulseRow(Record):
    """One place in a mode's joint cycle."""

    mean: StoredPulse
    next: Int32
    pulses: Int32
    """How many there are in a round that starts here."""


class Tables(NamedTuple):
    """Shared by every episode of a world."""

    constants: Records[Constants]
    modes: Records[ModeRow]
    rows: Records[PulseRow]
    snapped: Records[Records[Snapped]]
    flat_actions: Records[FlatAction]
