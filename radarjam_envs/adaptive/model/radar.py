"""What the radar does: the pulses that it sends, and its switch of mode after a round."""

from radarjam_envs.adaptive.model import user_rules
from radarjam_envs.adaptive.model.state import Sim, State
from radarjam_envs.adaptive.model.tables import (
    ESCALATE,
    HOLD,
    RETREAT,
    STEADY,
    Draw,
    ModeRow,
    Randomness,
    Tables,
)
from radarjam_envs.adaptive.pulses import Pulse, load_pulse
from radarjam_envs.core.compiling.inlining import rule, unsigned
from radarjam_envs.core.streams import Stream, uniform


@rule
def sample(tables: Tables, owner: Stream, draw: Draw) -> float:
    """One outcome of a draw that is not certain, by Walker's alias method."""
    place = uniform(owner) * draw.count
    outcome = tables.outcomes[unsigned(draw.first + int(place))]
    return outcome.value if place - int(place) < outcome.threshold else outcome.alias


@rule
def draw_index(tables: Tables, owner: Stream, draw: Draw) -> int:
    """A row or a mode number. A certain one uses no random number."""
    return int(sample(tables, owner, draw)) if draw.count else int(draw.first)


@rule
def advance(tables: Tables, state: State) -> None:
    """Move to the next state, by whether the last pulse was jammed. A cycle has one successor."""
    state.row = draw_index(tables, state, tables.rows[state.row].next[state.jammed])


@rule
def _varied(tables: Tables, state: State, mean: float, randomness: Randomness) -> float:
    if randomness.jitter > 0.0:
        return mean + randomness.jitter * (uniform(state) - 0.5)
    return sample(tables, state, randomness.choice) if randomness.choice.count else mean


@rule
def planned_pulse(tables: Tables, state: State) -> Pulse:
    """The pulse of the present state, with its jitters and choices drawn."""
    row = tables.rows[state.row]
    carrier_mhz, bandwidth_mhz, pri_us, width_us, power_kw = load_pulse(row.mean)
    if row.variation != STEADY:
        variation = tables.variations[row.variation]
        carrier_mhz = _varied(tables, state, carrier_mhz, variation.carrier_mhz)
        if variation.beyond_carrier:
            pri_us = _varied(tables, state, pri_us, variation.pri_us)
            bandwidth_mhz = _varied(tables, state, bandwidth_mhz, variation.bandwidth_mhz)
            width_us = _varied(tables, state, width_us, variation.width_us)
            power_kw = _varied(tables, state, power_kw, variation.power_kw)
    return Pulse(carrier_mhz, bandwidth_mhz, pri_us, width_us, power_kw)


@rule
def emit(sim: Sim, i: int) -> Pulse:
    """The pulse that the radar sends now."""
    planned = planned_pulse(sim.tables, sim.states[i])
    return user_rules.replaced_pulse(sim, i, planned) if sim.rules.replaces_next_pulse else planned


@rule
def round_outcome(mode: ModeRow, jsr: float) -> int:
    """Whether a round with this linear JSR makes the radar escalate, hold or retreat."""
    if jsr < mode.escalate_below_jsr:
        return ESCALATE
    return RETREAT if jsr > mode.retreat_above_jsr else HOLD


@rule
def next_mode(sim: Sim, i: int, jsr: float) -> int:
    """The number of the mode that the radar moves to after a round with this linear JSR."""
    tables = sim.tables
    state = sim.states[i]
    outcome = round_outcome(tables.modes[state.mode], jsr)
    planned = draw_index(tables, state, tables.switches[state.mode, state.held, outcome])
    return (
        user_rules.replaced_mode(sim, i, planned, jsr) if sim.rules.replaces_next_mode else planned
    )
