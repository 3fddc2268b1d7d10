"""One pulse of the duel. The radar's choice replaces its pattern; the rest is `adaptive.model`."""

from typing import NamedTuple

from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model import episode, intercept, radar
from radarjam_envs.adaptive.model.jamming import Transmission, hold, transmit
from radarjam_envs.adaptive.model.reward import effect_of
from radarjam_envs.adaptive.model.state import TRACE_LENGTH, Info, Sim, State
from radarjam_envs.adaptive.model.tables import Constants, Tables
from radarjam_envs.adaptive.observation import NONE, named
from radarjam_envs.adaptive.pulses import Pulse, load_pulse, store_pulse
from radarjam_envs.adaptive.worlds import base
from radarjam_envs.adaptive.worlds.one_hot import Aim, Categories
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rare_rule, rule, unsigned
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.duel.arena import DuelConstants, RadarChoice


class DuelInfo(Info):
    """The keys of `info`."""

    hop_cost: float


class Move(NamedTuple):
    """Either side's action: a jamming mode, which the radar's ignores, and two indices."""

    mode: int
    carrier: int
    time: int


class DuelArrays(NamedTuple):
    """A duel's `sim.extra`: the arena's tables, and what the radar and the jammer have heard.

    `sim.states` are heard perfectly, which is how the radar knows them. Under an imperfect
    intercept the jammer has `listeners` of its own, which hear by `listeners_constants`.
    """

    constants: Records[DuelConstants]
    radar_choices: Records[Records[RadarChoice]]
    aims: Records[Aim]
    listeners: Records[State]
    listeners_constants: Records[Constants]
    categories: Categories | None = None
    """Only the one-hot form has them."""


@rule
def info_values(info: DuelInfo) -> tuple[object, float]:
    """A `DuelInfo` as plain scalars."""
    return base.info_values(info), info.hop_cost


@rule
def _as_move(action: Array) -> Move:
    return Move(action[0], action[1], action[2])


@rule
def _hears_imperfectly(sim: Sim) -> bool:
    return not sim.rules.plain and len(sim.extra.listeners) > 0


@rule
def jammers_state(sim: Sim, i: int) -> State:
    """The state whose `seen` the jammer observes."""
    duel: DuelArrays = sim.extra
    return duel.listeners[i] if _hears_imperfectly(sim) else sim.states[i]


@rule
def _as_heard(sim: Sim) -> Sim:
    """`sim` with the listeners as its episodes, for the rules of the intercept."""
    _, snapped, flat_actions, modes, switches, rows, variations, outcomes = sim.tables
    constants = sim.extra.listeners_constants
    tables = Tables(constants, snapped, flat_actions, modes, switches, rows, variations, outcomes)
    rules, _, _, meters, windows, traces, memories, duel = sim
    return Sim(rules, tables, duel.listeners, meters, windows, traces, memories, duel)


@rule
def _hear_round_start(sim: Sim, i: int) -> None:
    heard = _as_heard(sim)
    state = sim.states[i]
    heard.states[i].mode = state.mode
    intercept.note_round_start(heard.tables, heard.states[i])
    intercept.hear_first_pulse(heard, i, load_pulse(state.seen.latest))


@rare_rule
def _hear(sim: Sim, i: int, pulse: Pulse, sent: Transmission, round_over: bool) -> None:
    heard = _as_heard(sim)
    listener = heard.states[i]
    hold(listener, sent.jamming.mode)
    intercept.hear_scored_pulse(heard, i, pulse, sent, effect_of(sim, i, sent, pulse))
    if len(sim.traces):
        trace = sim.traces[i]
        trace.pulses[(trace.count - 1) % TRACE_LENGTH].missed = listener.seen.missed > 0
    if round_over:
        intercept.note_round_end(heard.tables, listener)
        _hear_round_start(sim, i)


@rule
def restart(sim: Sim, i: int, info: DuelInfo) -> None:
    """Begin episode `i` anew."""
    duel: DuelArrays = sim.extra
    if _hears_imperfectly(sim):
        episode.restart(_as_heard(sim), i, info)
    episode.restart(sim, i, info)
    if _hears_imperfectly(sim):
        _hear_round_start(sim, i)
        store_pulse(duel.listeners[i].seen.scored, load_pulse(duel.listeners[i].seen.latest))
    latest = sim.states[i].seen.latest
    aim = duel.aims[i]
    aim.carrier_mhz = latest.carrier_mhz
    aim.delay_us = latest.pri_us
    info.hop_cost = 0.0


@rule
def play(sim: Sim, i: int, actions: Array, rewards: Array, info: DuelInfo) -> bool:
    """One pulse. The radar's reward is the negative of the jammer's, less the cost of a hop."""
    duel: DuelArrays = sim.extra
    radars = _as_move(actions[RADAR])
    jammers = _as_move(actions[JAMMER])
    state = sim.states[i]
    constants = duel.constants[0]
    radar.advance(sim.tables, state)
    _, bandwidth_mhz, _, width_us, power_kw = radar.planned_pulse(sim.tables, state)
    choices = duel.radar_choices[state.mode]
    carrier_mhz = choices[unsigned(radars.carrier)].carrier_mhz
    pulse = Pulse(
        carrier_mhz, bandwidth_mhz, choices[unsigned(radars.time)].pri_us, width_us, power_kw
    )
    hopped = carrier_mhz != state.seen.latest.carrier_mhz
    info.hop_cost = hopped * constants.hop_cost / state.scored_pulses

    modes, carriers, delays = constants.jammer_sizes
    if state.held == NONE:
        hold(state, min(jammers.mode, modes - 1))
    action = Action(0, min(jammers.carrier, carriers - 1), min(jammers.time, delays - 1), 0, 0, 0)
    last = load_pulse(jammers_state(sim, i).seen.latest)
    sent = transmit(sim.tables, state.held, action, last)
    aim = duel.aims[i]
    aim.carrier_mhz = sent.jamming.carrier_mhz
    aim.delay_us = sent.jamming.delay_us
    reward = episode.resolve(sim, i, sent, pulse, info)
    if _hears_imperfectly(sim):
        _hear(sim, i, pulse, sent, info.round_over)
    rewards[RADAR] = -reward - info.hop_cost
    rewards[JAMMER] = reward
    return state.done


@rule
def _observe_as_jammer(sim: Sim, i: int, observation: Array) -> None:
    """`Pulse-v0`'s observation."""
    if _hears_imperfectly(sim):
        intercept.observe(_as_heard(sim), i, observation)
    else:
        intercept.observe(sim, i, observation)


@rule
def _observe_as_radar(sim: Sim, i: int, observation: Array) -> None:
    """A perfect jammer's observation, with the jammer's last aim in place of the scored pulse."""
    intercept.observe(sim, i, observation)
    receiver = sim.tables.constants[0].receiver
    scored = named(observation).scored
    offset = receiver.offset.scored
    per_unit = receiver.per_unit.scored
    aim = sim.extra.aims[i]
    scored.carrier_mhz = (aim.carrier_mhz - offset.carrier_mhz) * per_unit.carrier_mhz
    scored.pri_us = (aim.delay_us - offset.pri_us) * per_unit.pri_us


@rule
def observe(sim: Sim, i: int, player: int, observation: Array) -> None:
    """What a player knows of the last pulse."""
    if player == RADAR:
        _observe_as_radar(sim, i, observation)
    else:
        _observe_as_jammer(sim, i, observation)
