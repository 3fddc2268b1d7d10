"""What an episode remembers."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from radarjam_envs.adaptive.effectiveness import INDICATORS, Meter
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.observation import NONE, Seen
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.pulses import StoredJamming, StoredPulse
from radarjam_envs.core.arrays import Array, Int16, Int32, Record, Records, UInt32, UInt64
from radarjam_envs.core.compiling.constants import Compiled
from radarjam_envs.core.compiling.simd import aligned_zeros
from radarjam_envs.core.settings import InputError

TRACE_LENGTH = 16
MAX_STATE_BYTES = 2**31


class State(Record):
    """One episode, in four cache lines."""

    # What the jammer knows
    seen: Seen
    """The observation, in physical units."""
    heard_result_sum: float
    heard_us: float

    # The truth
    stream: UInt64
    jsr_fraction_sum: float
    last_jsr_db: float
    scored_pulses: float
    round: Int32
    mode: UInt32
    """An index into `tables.modes`, which holds the modes of every radar."""
    row: UInt32
    """The index into `tables.rows` of the latest pulse."""
    held: Int16
    """The round's jamming mode, or `NONE` before its first action."""
    done: bool


class Info(Record):
    """The keys of `info`."""

    cover: float
    radar_mode: int
    threat: int
    round_over: bool
    round_jsr_db: float


class TracedPulse(Record):
    """A scored pulse and the jamming that met it."""

    pulse: StoredPulse
    jamming: StoredJamming
    cover: float
    mode: Int32
    round: Int32
    number: Int32


class Trace(Record):
    """A ring of the latest scored pulses, kept only for rendering."""

    pulses: Annotated[Records[TracedPulse], (TracedPulse.dtype, TRACE_LENGTH)]
    count: int


class CompiledRules(Compiled):
    """What the kernels are specialised to."""

    plain: bool
    """There is no imperfect intercept, evaluator or trace, so the compiler may drop their code."""


class Sim(NamedTuple):
    """The tables and the episodes. Meters, windows and traces are empty unless they are used."""

    rules: CompiledRules
    tables: Tables
    states: Records[State]
    meters: Records[Meter]
    windows: Array
    traces: Records[Trace]
    extra: Any = None
    """What the round world or the duel needs besides."""


def new_sim(tables: Tables, options: Options, size: int, drawn: bool) -> Sim:
    """`size` episodes that await their first restart."""
    judged = size if options.reward == "effectiveness" else 0
    windows = judged, options.evaluation.window, len(INDICATORS)
    if 8 * np.prod(windows) > MAX_STATE_BYTES:
        raise InputError(f"evaluation.window × num_envs is past {MAX_STATE_BYTES:,} bytes")
    states = aligned_zeros(size, State.dtype)
    states["done"], states["held"] = True, NONE
    # One episode gains too little from plain kernels to be worth compiling both kinds.
    plain = size > 1 and not (drawn or judged or tables.constants[0].imperfect)
    traces = Trace.zeros(size if drawn else 0)
    return Sim(
        CompiledRules(plain=plain), tables, states, Meter.zeros(judged), np.zeros(windows), traces
    )
