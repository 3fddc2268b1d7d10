"""What the jammer's action sends."""

from typing import NamedTuple

from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model.state import State
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.pulses import JammingPulse, Pulse
from radarjam_envs.core.compiling.inlining import rule, unsigned, wide


class Transmission(NamedTuple):
    """A jamming pulse, its power as `link.jamming_effect` takes it, and a round's cost at that."""

    jamming: JammingPulse
    strength_kw: float
    energy_cost: float


@rule
def hold(state: State, jamming_mode: int) -> None:
    """Fix the jamming mode for the rest of the round."""
    state.held = jamming_mode
    state.seen.jamming_mode = jamming_mode


@rule
def from_flat(tables: Tables, index: int) -> Action:
    """The action with this number in `PulseFlat-v0`."""
    row = tables.flat_actions[unsigned(index)]
    return Action(row.mode, row.carrier, row.delay, row.bandwidth, row.width, row.power)


@rule
def transmit(tables: Tables, held: int, action: Action, last: Pulse) -> Transmission:
    """What an action sends in the held mode, sized by the last pulse as it was heard."""
    snapped = tables.snapped[unsigned(held)]
    power = snapped[unsigned(action.power)]
    jamming = JammingPulse(
        snapped[unsigned(action.carrier)].carrier_mhz,
        snapped[unsigned(action.bandwidth)].bandwidth_ratio * last.bandwidth_mhz,
        snapped[unsigned(action.delay)].delay_us,
        snapped[unsigned(action.width)].width_ratio * last.width_us,
        power.power_ratio * last.power_kw,
        wide(held),
    )
    return Transmission(jamming, power.strength * last.power_kw, power.energy_cost)
