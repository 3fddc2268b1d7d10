"""What the jammer hears of the radar, and the observation that it makes of that."""

from radarjam_envs.adaptive.effectiveness import tally
from radarjam_envs.adaptive.model.jamming import Transmission, hold
from radarjam_envs.adaptive.model.link import Effect, paid_share
from radarjam_envs.adaptive.model.reward import effect_of
from radarjam_envs.adaptive.model.state import Sim, State
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.observation import NONE, ReceiverScale
from radarjam_envs.adaptive.pulses import Pulse, load_pulse, store_pulse
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.simd import rescale
from radarjam_envs.core.streams import below, normal, two_normals, uniform


@rule
def _clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@rule
def _measure(receiver: ReceiverScale, state: State, pulse: Pulse) -> Pulse:
    """A pulse with Gaussian error on each parameter, clipped to the receiver's range."""
    (a, b) = two_normals(state)
    (c, d) = two_normals(state)
    e = normal(state)
    error = receiver.error
    low = receiver.low
    high = receiver.high
    carrier_mhz, bandwidth_mhz, pri_us, width_us, power_kw = pulse
    return Pulse(
        _clipped(carrier_mhz + a * error.carrier_mhz, low.carrier_mhz, high.carrier_mhz),
        _clipped(bandwidth_mhz + b * error.bandwidth_mhz, low.bandwidth_mhz, high.bandwidth_mhz),
        _clipped(pri_us + c * error.pri_us, low.pri_us, high.pri_us),
        _clipped(width_us + d * error.width_us, low.width_us, high.width_us),
        _clipped(power_kw + e * error.power_kw, low.power_kw, high.power_kw),
    )


@rule
def identify(tables: Tables, state: State) -> None:
    """Label the round with its mode, with another, or not at all."""
    constants = tables.constants[0]
    label = tables.modes[state.mode].number
    modes = constants.radar_modes
    if constants.misidentify > 0.0 and modes > 1 and uniform(state) < constants.misidentify:
        label = (label + 1 + below(state, modes - 1)) % modes
    state.seen.mode = label if constants.labelled else NONE
    state.seen.level = tables.modes[label].level if constants.labelled else NONE


@rule
def note_round_start(tables: Tables, state: State) -> None:
    """Clear what was heard of the last round, and label the new one."""
    seen = state.seen
    state.heard_result_sum = 0.0
    state.heard_us = 0.0
    seen.carrier_run = 0.0
    seen.pri_run = 0.0
    seen.pulses = 0.0
    seen.round_result = 0.0
    seen.round_start = 1.0
    hold(state, NONE)
    identify(tables, state)


@rule
def note_round_end(tables: Tables, state: State) -> float:
    """Sum the round up for the next one's observations. Return its duration as heard, in ms."""
    seen = state.seen
    duration_ms = state.heard_us / 1000
    seen.last_jamming_mode = state.held
    seen.last_result = seen.round_result
    seen.last_duration_ms = min(duration_ms, tables.constants[0].receiver.unit.last_duration_ms)
    return duration_ms


@rule
def _run_length(run: float, change: float, tolerance: float, cap: float) -> float:
    return min(run + 1.0, cap) if abs(change) <= tolerance else 1.0


@rule
def _make_latest(sim: Sim, i: int, heard: Pulse, missed: bool) -> None:
    """Run lengths, the round's duration and the evaluator all count heard values."""
    constants = sim.tables.constants[0]
    state = sim.states[i]
    seen = state.seen
    tolerance = constants.receiver.run_tolerance
    cap = constants.receiver.run_cap
    hop_mhz = heard.carrier_mhz - seen.latest.carrier_mhz
    change_us = heard.pri_us - seen.latest.pri_us
    seen.carrier_run = _run_length(seen.carrier_run, hop_mhz, tolerance.carrier_mhz, cap)
    seen.pri_run = _run_length(seen.pri_run, change_us, tolerance.pri_us, cap)
    seen.pulses += 1.0
    state.heard_us += heard.pri_us
    store_pulse(seen.latest, heard)
    if not sim.rules.plain and constants.effectiveness and not missed:
        tally(sim.meters[i], heard, tolerance.carrier_mhz)


@rule
def hear_first_pulse(sim: Sim, i: int, pulse: Pulse) -> None:
    """Listen to pulse 0 of a round, which is never missed."""
    constants = sim.tables.constants[0]
    if not sim.rules.plain and constants.noisy:
        pulse = _measure(constants.receiver, sim.states[i], pulse)
    _make_latest(sim, i, pulse, False)


@rule
def hear_scored_pulse(sim: Sim, i: int, pulse: Pulse, sent: Transmission, effect: Effect) -> None:
    """Note the pulse and the jamming's effect as the jammer finds them, not as they are."""
    constants = sim.tables.constants[0]
    state = sim.states[i]
    seen = state.seen
    missed = False
    if not sim.rules.plain and constants.imperfect:
        missed = constants.miss > 0.0 and uniform(state) < constants.miss
        missed |= abs(pulse.carrier_mhz - sent.jamming.carrier_mhz) > constants.half_window_mhz
        seen.missed = missed
        if missed:  # The last pulse stands in for it.
            pulse = load_pulse(seen.latest)
            effect = Effect(0.0, 0.0, 0.0)
        elif constants.noisy:
            pulse = _measure(constants.receiver, state, pulse)
            effect = effect_of(sim, i, sent, pulse)
    state.heard_result_sum += paid_share(effect.jsr_fraction)
    seen.round_start = 0.0
    seen.round_result = state.heard_result_sum / seen.pulses
    seen.frequency_overlap = effect.frequency_overlap
    seen.time_overlap = effect.time_overlap
    store_pulse(seen.scored, pulse)
    _make_latest(sim, i, pulse, missed)


@rule
def observe(sim: Sim, i: int, observation: Array) -> None:
    """Write episode `i`'s observation, scaled."""
    receiver = sim.tables.constants[0].receiver
    rescale(observation, sim.states[i].seen, receiver.offset, receiver.per_unit)
