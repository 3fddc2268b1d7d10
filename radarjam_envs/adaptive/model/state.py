"""What an episode remembers."""

from typing import NamedTuple

import numpy as np

from radarjam_envs.adaptive.effectiveness import INDICATORS, METER
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.observation import NONE, PHYSICAL, pulse_type
from radarjam_envs.adaptive.options import Options
from radarjam_envs.core.arrays import Array, record
from radarjam_envs.core.compiling.simd import aligned_zeros
from radarjam_envs.core.settings import InputError

TRACE_LENGTH = 16
MAX_STATE_BYTES = 2**31

STATE = record(
    # What the jammer knows
    seen=PHYSICAL,
    heard_result_sum="f8",
    heard_us="f8",
    # The truth
    stream="u8",
    result_sum="f8",
    last_jsr_db="f8",
    scored_pulses="f8",
    round="i4",
    mode="u4",
    row="u4",
    held="i2",
    done="?",
)
"""Four cache lines. `seen` is the observation in physical units; `mode` and `row` index tables."""

INFO = record(cover="f8", radar_mode="i8", threat="i8", round_over="?", round_jsr_db="f8")

TRACED = record(
    pulse=pulse_type("f8"),
    carrier_mhz="f8",
    bandwidth_mhz="f8",
    delay_us="f8",
    width_us="f8",
    cover="f8",
    mode="i4",
    held="i4",
    round="i4",
    number="i4",
)
"""A scored pulse and the jamming that met it."""

TRACE = record(pulses=(TRACED, TRACE_LENGTH), count="i8")
"""A ring of the latest scored pulses, kept only for rendering."""


class Sim(NamedTuple):
    """The tables and the episodes. The last three are empty unless they are used."""

    tables: Tables
    states: Array
    meters: Array
    windows: Array
    traces: Array


def new_sim(tables: Tables, options: Options, size: int, drawn: bool) -> Sim:
    """`size` episodes that await their first restart."""
    judged = size if options.reward == "effectiveness" else 0
    windows = judged, options.evaluation.window, len(INDICATORS)
    if 8 * np.prod(windows) > MAX_STATE_BYTES:
        raise InputError(f"evaluation.window × num_envs is past {MAX_STATE_BYTES:,} bytes")
    states = aligned_zeros(size, STATE)
    states["done"], states["held"] = True, NONE
    traces = np.zeros(size if drawn else 0, TRACE)
    return Sim(tables, states, np.zeros(judged, METER), np.zeros(windows), traces)
