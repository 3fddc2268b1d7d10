"""What the jammer's action sends, what that does to a pulse, and what it earns."""

from typing import NamedTuple

import numpy as np

from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model.link import Effect
from radarjam_envs.adaptive.model.state import State
from radarjam_envs.adaptive.model.tables import ModeRow, Tables
from radarjam_envs.adaptive.pulses import JammingPulse, Pulse
from radarjam_envs.core.compiling.inlining import rule, unsigned


class Transmission(NamedTuple):
    """A jamming pulse, and its power as `link.jamming_effect` takes it."""

    jamming: JammingPulse
    strength_kw: float


@rule
def hold(state: State, jamming_mode: int) -> None:
    """Fix the jamming mode for the rest of the round."""
    state.held, state.seen.jamming_mode = jamming_mode, jamming_mode


@rule
def transmit(tables: Tables, held: int, action: Action, last: Pulse) -> Transmission:
    """What an action sends in the held mode, sized by the last pulse as it was heard."""
    snapped = tables.snapped[unsigned(held)]
    power = snapped[unsigned(0)]
    jamming = JammingPulse(
        snapped[unsigned(action.carrier)].carrier_mhz,
        snapped[unsigned(action.bandwidth)].bandwidth_ratio * last.bandwidth_mhz,
        snapped[unsigned(action.delay)].delay_us,
        snapped[unsigned(action.width)].width_ratio * last.width_us,
        power.power_ratio * last.power_kw,
        np.int64(held),  # type: ignore[arg-type]
    )
    return Transmission(jamming, power.strength * last.power_kw)


@rule
def jamming_reward(mode: ModeRow, effect: Effect, scored_pulses: float) -> float:
    """The pulse's JSR less the threat. The division gives all levels' rounds one worth."""
    return (min(1.0, effect.jsr_fraction) - mode.threat_cost) / scored_pulses
