"""What the jammer hears of the radar, and the observation that it makes of that."""

from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.observation import (
    NONE,
    Pulse,
    store_pulse,
)
from radarjam_envs.core.arrays import Array, Record
from radarjam_envs.core.compiling.kernels import rule
from radarjam_envs.core.compiling.simd import rescale
from radarjam_envs.core.streams import below, normal, two_normals, uniform


@rule
def _clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@rule
def measure(receiver: Record, state: Record, pulse: Pulse) -> Pulse:
    """A pulse with Gaussian error on each parameter, clipped to the receiver's range."""
    (a, b), (c, d), e = two_normals(state), two_normals(state), normal(state)
    error, low, high = receiver.error, receiver.low, receiver.high
    carrier_mhz, bandwidth_mhz, pri_us, width_us, power_kw = pulse
    return Pulse(
        _clipped(carrier_mhz + a * error.carrier_mhz, low.carrier_mhz, high.carrier_mhz),
        _clipped(bandwidth_mhz + b * error.bandwidth_mhz, low.bandwidth_mhz, high.bandwidth_mhz),
        _clipped(pri_us + c * error.pri_us, low.pri_us, high.pri_us),
        _clipped(width_us + d * error.width_us, low.width_us, high.width_us),
        _clipped(power_kw + e * error.power_kw, low.power_kw, high.power_kw),
    )


@rule
def identify(tables: Tables, state: Record) -> None:
    """Label the round with its mode, with another, or not at all."""
    constants = tables.constants[0]
    label, modes = tables.modes[state.mode].number, constants.radar_modes
    if constants.misidentify > 0.0 and modes > 1 and uniform(state) < constants.misidentify:
        label = (label + 1 + below(state, modes - 1)) % modes
    state.seen.mode = label if constants.labelled else NONE
    state.seen.level = tables.modes[label].level if constants.labelled else NONE


@rule
def _run(run: float, change: float, tolerance: float, cap: float) -> float:
    return min(run + 1.0, cap) if abs(change) <= tolerance else 1.0


@rule
def hear(receiver: Record, state: Record, heard: Pulse) -> None:
    """Make this the latest pulse. Run lengths and the round's duration count heard values."""
    seen, tolerance, cap = state.seen, receiver.run_tolerance, receiver.run_cap
    hop_mhz = heard.carrier_mhz - seen.latest.carrier_mhz
    seen.carrier_run = _run(seen.carrier_run, hop_mhz, tolerance.carrier_mhz, cap)
    seen.pri_run = _run(seen.pri_run, heard.pri_us - seen.latest.pri_us, tolerance.pri_us, cap)
    seen.pulses += 1.0
    state.heard_us += heard.pri_us
    store_pulse(seen.latest, heard)


@rule
def observe(sim: Sim, i: int, observation: Array) -> None:
    """Write episode `i`'s observation, scaled."""
    receiver = sim.tables.constants[0].receiver
    rescale(observation, sim.states[i].seen, receiver.offset, receiver.per_unit)
