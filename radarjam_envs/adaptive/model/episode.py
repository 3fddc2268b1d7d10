"""The order of events in an episode of the adaptive radar. Every interface calls these."""

from radarjam_envs.adaptive.effectiveness import close_round, open_round
from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model import intercept, radar, user_rules
from radarjam_envs.adaptive.model.jamming import Transmission, hold, transmit
from radarjam_envs.adaptive.model.link import FLOOR_DB, decibels
from radarjam_envs.adaptive.model.reward import effect_of, is_jammed, jamming_reward, paid
from radarjam_envs.adaptive.model.state import TRACE_LENGTH, Info, Sim, State, Trace
from radarjam_envs.adaptive.model.tables import Constants, ModeRow, Pool
from radarjam_envs.adaptive.observation import NONE
from radarjam_envs.adaptive.pulses import (
    SILENCE,
    JammingPulse,
    Pulse,
    load_pulse,
    store_jamming,
    store_pulse,
)
from radarjam_envs.core.compiling.inlining import rare_rule, rule
from radarjam_envs.core.streams import below, random_bits


@rule
def play(sim: Sim, i: int, action: Action, info: Info) -> float:
    """One scored pulse. Return the jammer's reward."""
    prepare(sim, i)
    return play_prepared(sim, i, action, info)


@rule
def prepare(sim: Sim, i: int) -> None:
    """Draw a state machine's next state. A batch does this part of `play` in a pass of its own."""
    if not sim.rules.fixed_order:
        radar.advance(sim.tables, sim.states[i])


@rule
def play_prepared(sim: Sim, i: int, action: Action, info: Info) -> float:
    """The rest of `play`, once `prepare` has run."""
    if sim.rules.fixed_order:
        sim.states[i].row = sim.tables.rows[sim.states[i].row].next[0].first
    return resolve(sim, i, send(sim, i, action), radar.emit(sim, i), info)


@rule
def send(sim: Sim, i: int, action: Action) -> Transmission:
    """The jammer's move. A round's first action fixes the jamming mode."""
    state = sim.states[i]
    if state.held == NONE:
        hold(state, action.mode)
    return transmit(sim.tables, state.held, action, load_pulse(state.seen.latest))


@rule
def resolve(sim: Sim, i: int, sent: Transmission, pulse: Pulse, info: Info) -> float:
    """Score the jamming against the pulse, let the jammer hear it, and end a full round."""
    constants = sim.tables.constants[0]
    state = sim.states[i]
    mode = sim.tables.modes[state.mode]
    scored_pulses = state.scored_pulses
    round_over = state.seen.pulses == scored_pulses
    if sim.rules.jsr_draws:
        sim.memories[i].jsr_draws.seed = random_bits(sim.memories[i])
    effect = effect_of(sim, i, sent, pulse)
    cover = effect.frequency_overlap * effect.time_overlap
    reward = jamming_reward(mode, sent, effect, scored_pulses)
    state.jsr_fraction_sum += effect.jsr_fraction
    state.jammed = is_jammed(mode, effect)
    if sim.rules.replaces_next_pulse:
        user_rules.remember(
            sim.memories[i], pulse, sent.jamming, effect.jsr_fraction * constants.full_jsr
        )
    intercept.hear_scored_pulse(sim, i, pulse, sent, effect)
    if not sim.rules.plain and len(sim.traces):
        _trace(sim.traces[i], state, pulse, sent.jamming, cover)
    effectiveness = _finish_round(sim, i) if round_over else 0.0
    _report(info, mode, state, cover, round_over)
    user_rules.report_jsr(info, effect.jsr_fraction * constants.full_jsr, is_jammed(mode, effect))
    if not sim.rules.plain and constants.effectiveness:
        reward = effectiveness
    return paid(sim, i, reward, mode, sent, pulse, effect, scored_pulses)


@rule
def restart(sim: Sim, i: int, info: Info) -> None:
    """Begin episode `i` anew. Only its random stream carries over."""
    constants = sim.tables.constants[0]
    state = sim.states[i]
    seen = state.seen
    state.round = 0
    state.done = False
    state.jammed = 0
    state.last_jsr_db = FLOOR_DB
    seen.frequency_overlap = 0.0
    seen.time_overlap = 0.0
    seen.missed = 0.0
    seen.last_jamming_mode = NONE
    seen.last_result = 0.0
    seen.last_duration_ms = 0.0
    if constants.effectiveness:
        open_round(sim.meters[i])
        sim.meters[i].rounds = 0
    if len(sim.traces):
        sim.traces[i].count = 0
    if sim.rules.has_memory:
        user_rules.forget(sim.memories[i], random_bits(state))
    number = constants.start_mode
    if number == NONE:
        number = below(state, constants.radar_modes)
    begin_round(sim, i, _draw_radar(constants, state, constants.opening) + number)
    store_pulse(seen.scored, load_pulse(seen.latest))
    _report(info, sim.tables.modes[state.mode], state, 0.0, False)
    user_rules.report_jsr(info, 0.0, False)


@rare_rule
def begin_round(sim: Sim, i: int, mode_index: int) -> None:
    """The radar starts a dwell, and the jammer listens to pulse 0."""
    tables = sim.tables
    state = sim.states[i]
    mode = tables.modes[mode_index]
    state.mode = mode_index
    state.row = mode.first_row + (below(state, mode.phases) if mode.phases > 1 else 0)
    state.scored_pulses = tables.rows[state.row].pulses - 1
    state.jsr_fraction_sum = 0.0
    intercept.note_round_start(tables, state)
    pulse = radar.emit(sim, i)
    state.jammed = 0
    if sim.rules.replaces_next_pulse:
        user_rules.remember(sim.memories[i], pulse, SILENCE, 0.0)
    intercept.hear_first_pulse(sim, i, pulse)


@rare_rule
def _finish_round(sim: Sim, i: int) -> float:
    """Switch mode and begin the next round. Return the evaluator's reward, if it is in use."""
    constants = sim.tables.constants[0]
    state = sim.states[i]
    mode = sim.tables.modes[state.mode]
    jsr = constants.full_jsr * state.jsr_fraction_sum / state.scored_pulses
    state.last_jsr_db = decibels(jsr)
    duration_ms = intercept.note_round_end(sim.tables, state)
    reward = 0.0
    if not sim.rules.plain and constants.effectiveness:
        reward = close_round(sim.meters[i], sim.windows[i], duration_ms, constants.tolerance)

    number = radar.next_mode(sim, i, jsr)
    state.round += 1
    state.done = state.round >= constants.rounds
    first_mode = int(state.mode) - mode.number
    if state.round == constants.shift_round:
        first_mode = _draw_radar(constants, state, constants.shifted)
    begin_round(sim, i, first_mode + number)
    return reward


@rule
def _draw_radar(constants: Constants, state: State, pool: Pool) -> int:
    """The index of a radar's mode 0."""
    drawn = pool.first + (below(state, pool.count) if pool.count > 1 else 0)
    return int(drawn * constants.radar_modes)


@rule
def _report(info: Info, mode: ModeRow, state: State, cover: float, round_over: bool) -> None:
    info.cover = cover
    info.radar_mode = mode.number
    info.threat = mode.level
    info.round_over = round_over
    info.round_jsr_db = state.last_jsr_db


@rule
def _trace(trace: Trace, state: State, pulse: Pulse, jamming: JammingPulse, cover: float) -> None:
    entry = trace.pulses[trace.count % TRACE_LENGTH]
    store_pulse(entry.pulse, pulse)
    store_jamming(entry.jamming, jamming)
    entry.cover = cover
    entry.mode = state.mode
    entry.round = state.round
    entry.number = int(state.seen.pulses) - 1
    entry.row = state.row
    entry.missed = state.seen.missed > 0
    trace.count += 1
