"""What the radar does: the pulses that it sends, and its switch of mode after a round."""

from radarjam_envs.adaptive.model.state import State
from radarjam_envs.adaptive.model.tables import ModeRow, Tables
from radarjam_envs.adaptive.pulses import Pulse, load_pulse
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.streams import uniform


@rule
def _jittered(state: State, mean: float, spread: float) -> float:
    return mean + spread * (uniform(state) - 0.5) if spread > 0.0 else mean


@rule
def advance(tables: Tables, state: State) -> None:
    """Move to the next place in the cycle."""
    state.row = tables.rows[state.row].next


@rule
def emit(tables: Tables, state: State) -> Pulse:
    """The radar's pulse at its present place in the cycle."""
    mode, mean = tables.modes[state.mode], load_pulse(tables.rows[state.row].mean)
    carrier_mhz = _jittered(state, mean.carrier_mhz, mode.jitter.carrier_mhz)
    pri_us = _jittered(state, mean.pri_us, mode.jitter.pri_us)
    _, bandwidth_mhz, _, width_us, power_kw = mean
    if mode.jitters_shape:
        bandwidth_mhz = _jittered(state, bandwidth_mhz, mode.jitter.bandwidth_mhz)
        width_us = _jittered(state, width_us, mode.jitter.width_us)
        power_kw = _jittered(state, power_kw, mode.jitter.power_kw)
    return Pulse(carrier_mhz, bandwidth_mhz, pri_us, width_us, power_kw)


@rule
def next_mode(mode: ModeRow, jsr: float) -> int:
    """The number of the mode that the radar moves to after a round with this linear JSR."""
    if jsr < mode.escalate_below_jsr:
        return int(mode.on_escalate)
    return int(mode.on_retreat if jsr > mode.retreat_above_jsr else mode.on_hold)
