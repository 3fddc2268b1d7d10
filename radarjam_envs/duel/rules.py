"""One pulse of the duel. The radar's choice replaces its pattern; the rest is `adaptive.rules`."""

from typing import NamedTuple

from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model import intercept, rules
from radarjam_envs.adaptive.model.state import INFO, Sim
from radarjam_envs.adaptive.observation import NONE, Pulse, named
from radarjam_envs.core.arrays import Array, Record, record
from radarjam_envs.core.compiling.kernels import rule, unsigned, within
from radarjam_envs.core.game import JAMMER, RADAR

DUEL_INFO = record(**{name: INFO[name] for name in INFO.names or ()}, hop_cost="f8")

JAMMED = record(carrier_mhz="f8", delay_us="f8")
"""Where the jammer last aimed, which the radar learns afterwards."""


class DuelSim(NamedTuple):
    """The episodes, the arena's tables, and the radar's action for the coming step."""

    states: Array
    episodes: Sim
    terms: Array
    picks: Array
    radar_actions: Array
    jammed: Array


@rule
def legal(sim: DuelSim, action: Array) -> bool:
    """Whether either player's action lies in the shared space."""
    sizes = sim.terms[0].sizes
    return within(action[0], sizes[0]) & within(action[1], sizes[1]) & within(action[2], sizes[2])


@rule
def restart(sim: DuelSim, i: int, info: Record) -> None:
    """Begin episode `i` anew."""
    rules.restart(sim.episodes, i, info)
    latest, jammed = sim.states[i].seen.latest, sim.jammed[i]
    jammed.carrier_mhz, jammed.delay_us, info.hop_cost = latest.carrier_mhz, latest.pri_us, 0.0


@rule
def play(sim: DuelSim, i: int, jamming: Array, info: Record, drawn: bool) -> float:
    """Return the jammer's reward. The radar's is its negative, less `info.hop_cost`."""
    tables, state, terms = sim.episodes.tables, sim.states[i], sim.terms[0]
    state.row = tables.rows[state.row].next
    _, bandwidth_mhz, _, width_us, power_kw = rules.emit(tables, state)
    picks, (_, carrier, pri) = sim.picks[state.mode], sim.radar_actions[i]
    carrier_mhz, pri_us = picks[unsigned(carrier)].carrier_mhz, picks[unsigned(pri)].pri_us
    hopped = carrier_mhz != state.seen.latest.carrier_mhz
    info.hop_cost = hopped * terms.hop_cost / state.scored_pulses

    modes, carriers, delays = terms.jammer_sizes
    action = Action(
        min(jamming[0], modes - 1), min(jamming[1], carriers - 1), min(jamming[2], delays - 1), 0, 0
    )
    pulse = Pulse(carrier_mhz, bandwidth_mhz, pri_us, width_us, power_kw)
    sent = rules.aim(tables, action.mode if state.held == NONE else state.held, action, pulse)
    sim.jammed[i].carrier_mhz, sim.jammed[i].delay_us = sent.carrier_mhz, sent.delay_us
    return rules.resolve(sim.episodes, i, action, pulse, info, drawn)


@rule
def observe_as_radar(sim: DuelSim, i: int, observation: Array) -> None:
    """The jammer's observation, with its last carrier and delay in place of the scored pulse's."""
    intercept.observe(sim.episodes, i, observation)
    receiver, scored = sim.episodes.tables.constants[0].receiver, named(observation).scored
    offset, per_unit, jammed = receiver.offset.scored, receiver.per_unit.scored, sim.jammed[i]
    scored.carrier_mhz = (jammed.carrier_mhz - offset.carrier_mhz) * per_unit.carrier_mhz
    scored.pri_us = (jammed.delay_us - offset.pri_us) * per_unit.pri_us


@rule
def observe(sim: DuelSim, i: int, observations: Array) -> None:
    """Write both players' observations, a row each."""
    observe_as_radar(sim, i, observations[RADAR])
    intercept.observe(sim.episodes, i, observations[JAMMER])
