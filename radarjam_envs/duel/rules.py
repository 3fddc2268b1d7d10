"""One pulse of the duel. The radar's choice replaces its pattern; the rest is `adaptive.model`."""

from typing import NamedTuple

from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model import episode, intercept, radar
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.observation import named
from radarjam_envs.adaptive.pulses import Pulse
from radarjam_envs.core.arrays import Array, Record, Records
from radarjam_envs.core.compiling.inlining import rule, unsigned, within
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.duel.arena import DuelConstants, RadarChoice


class DuelInfo(Info):
    """The keys of `info`."""

    hop_cost: float


class Aim(Record):
    """Where the jammer last aimed, which the radar learns afterwards."""

    carrier_mhz: float
    delay_us: float


class DuelArrays(NamedTuple):
    """A duel's `sim.extra`: the arena's tables, and the radar's action for the coming step."""

    constants: Records[DuelConstants]
    radar_choices: Records[Records[RadarChoice]]
    radar_actions: Array
    aims: Records[Aim]


@rule
def in_space(sim: Sim, action: Array) -> bool:
    """Whether either player's action lies in the shared space."""
    sizes = sim.extra.constants[0].sizes
    return within(action[0], sizes[0]) & within(action[1], sizes[1]) & within(action[2], sizes[2])


@rule
def legal(sim: Sim, i: int, jamming: Array) -> bool:
    """Whether both players' actions do."""
    return in_space(sim, jamming) & in_space(sim, sim.extra.radar_actions[i])


@rule
def restart(sim: Sim, i: int, info: DuelInfo) -> None:
    """Begin episode `i` anew."""
    episode.restart(sim, i, info)
    duel: DuelArrays = sim.extra
    latest, aim = sim.states[i].seen.latest, duel.aims[i]
    aim.carrier_mhz, aim.delay_us, info.hop_cost = latest.carrier_mhz, latest.pri_us, 0.0


@rule
def play(sim: Sim, i: int, jamming: Array, info: DuelInfo) -> float:
    """Return the jammer's reward. The radar's is its negative, less `info.hop_cost`."""
    duel: DuelArrays = sim.extra
    state, constants = sim.states[i], duel.constants[0]
    radar.advance(sim.tables, state)
    _, bandwidth_mhz, _, width_us, power_kw = radar.planned_pulse(sim.tables, state)
    choices, (_, carrier, pri) = duel.radar_choices[state.mode], duel.radar_actions[i]
    carrier_mhz, pri_us = choices[unsigned(carrier)].carrier_mhz, choices[unsigned(pri)].pri_us
    hopped = carrier_mhz != state.seen.latest.carrier_mhz
    info.hop_cost = hopped * constants.hop_cost / state.scored_pulses

    modes, carriers, delays = constants.jammer_sizes
    action = Action(
        min(jamming[0], modes - 1),
        min(jamming[1], carriers - 1),
        min(jamming[2], delays - 1),
        0,
        0,
        0,
    )
    sent, aim = episode.send(sim, i, action), duel.aims[i]
    aim.carrier_mhz, aim.delay_us = sent.jamming.carrier_mhz, sent.jamming.delay_us
    pulse = Pulse(carrier_mhz, bandwidth_mhz, pri_us, width_us, power_kw)
    return episode.resolve(sim, i, sent, pulse, info)


@rule
def observe_as_radar(sim: Sim, i: int, observation: Array) -> None:
    """The jammer's observation, with its last carrier and delay in place of the scored pulse's."""
    intercept.observe(sim, i, observation)
    receiver, scored = sim.tables.constants[0].receiver, named(observation).scored
    offset, per_unit, aim = receiver.offset.scored, receiver.per_unit.scored, sim.extra.aims[i]
    scored.carrier_mhz = (aim.carrier_mhz - offset.carrier_mhz) * per_unit.carrier_mhz
    scored.pri_us = (aim.delay_us - offset.pri_us) * per_unit.pri_us


@rule
def observe(sim: Sim, i: int, observations: Array) -> None:
    """Write both players' observations, a row each."""
    observe_as_radar(sim, i, observations[RADAR])
    intercept.observe(sim, i, observations[JAMMER])
