"""The rules of the adaptive radar, for one episode. Every interface calls these."""

from radarjam_envs.adaptive.effectiveness import close_round, open_round, tally
from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model.intercept import hear, identify, measure
from radarjam_envs.adaptive.model.link import (
    FLOOR_DB,
    Effect,
    JammingPulse,
    decibels,
    jamming_effect,
)
from radarjam_envs.adaptive.model.state import TRACE_LENGTH, Sim
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.observation import NONE, Pulse, load_pulse, store_pulse
from radarjam_envs.core.arrays import Record
from radarjam_envs.core.compiling.kernels import rare_rule, rule, unsigned
from radarjam_envs.core.streams import below, uniform


@rule
def _jittered(state: Record, mean: float, spread: float) -> float:
    return mean + spread * (uniform(state) - 0.5) if spread > 0.0 else mean


@rule
def emit(tables: Tables, state: Record) -> Pulse:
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
def aim(tables: Tables, held: int, action: Action, last: Pulse) -> JammingPulse:
    """The jamming pulse of an action in the held mode, sized by the last pulse as it was heard."""
    snapped = tables.snapped[unsigned(held)]
    return JammingPulse(
        snapped[unsigned(action.carrier)].carrier_mhz,
        snapped[unsigned(action.bandwidth)].bandwidth_ratio * last.bandwidth_mhz,
        snapped[unsigned(action.delay)].delay_us,
        snapped[unsigned(action.width)].width_ratio * last.width_us,
        tables.strengths[unsigned(held)] * last.power_kw,
    )


@rule
def hold(state: Record, jamming_mode: int) -> None:
    """Fix the jamming mode for the rest of the round."""
    state.held, state.seen.jamming_mode = jamming_mode, jamming_mode


@rule
def next_mode(mode: Record, jsr: float) -> int:
    """The number of the mode that the radar moves to after a round with this linear JSR."""
    if jsr < mode.escalate_below_jsr:
        return int(mode.on_escalate)
    return int(mode.on_retreat if jsr > mode.retreat_above_jsr else mode.on_hold)


@rule
def _draw_radar(constants: Record, state: Record, pool: Record) -> int:
    """The index of a radar's mode 0."""
    radar = pool.first + (below(state, pool.count) if pool.count > 1 else 0)
    return int(radar * constants.radar_modes)


@rare_rule
def _begin_round(sim: Sim, i: int, mode_index: int) -> None:
    """The radar starts a dwell, and the jammer listens to pulse 0."""
    tables, state = sim.tables, sim.states[i]
    constants, mode = tables.constants[0], tables.modes[mode_index]
    state.mode = mode_index
    state.row = mode.first_row + (below(state, mode.phases) if mode.phases > 1 else 0)
    state.scored_pulses = tables.rows[state.row].pulses - 1
    state.result_sum, state.heard_result_sum, state.heard_us = 0.0, 0.0, 0.0
    seen = state.seen
    seen.carrier_run, seen.pri_run, seen.pulses = 0.0, 0.0, 0.0
    seen.round_result, seen.round_start = 0.0, 1.0
    hold(state, NONE)
    identify(tables, state)
    heard = emit(tables, state)
    if constants.imperfect:
        heard = measure(constants.receiver, state, heard)
    hear(constants.receiver, state, heard)
    if constants.effectiveness:
        tally(sim.meters[i], heard, constants.receiver.run_tolerance.carrier_mhz)


@rule
def _report(info: Record, mode: Record, state: Record, cover: float, round_over: bool) -> None:
    info.cover, info.radar_mode, info.threat = cover, mode.number, mode.level
    info.round_over, info.round_jsr_db = round_over, state.last_jsr_db


@rule
def restart(sim: Sim, i: int, info: Record) -> None:
    """Begin episode `i` anew. Only its random stream carries over."""
    constants, state = sim.tables.constants[0], sim.states[i]
    seen = state.seen
    state.round, state.done, state.last_jsr_db = 0, False, FLOOR_DB
    seen.frequency_overlap, seen.time_overlap, seen.missed = 0.0, 0.0, 0.0
    seen.last_jamming_mode, seen.last_result, seen.last_duration_ms = NONE, 0.0, 0.0
    if constants.effectiveness:
        open_round(sim.meters[i])
        sim.meters[i].rounds = 0
    if len(sim.traces):
        sim.traces[i].count = 0
    number = constants.start_mode
    if number == NONE:
        number = below(state, constants.radar_modes)
    _begin_round(sim, i, _draw_radar(constants, state, constants.opening) + number)
    store_pulse(seen.scored, load_pulse(seen.latest))
    _report(info, sim.tables.modes[state.mode], state, 0.0, False)


@rare_rule
def _finish_round(sim: Sim, i: int) -> float:
    """Switch mode and begin the next round. Return the evaluator's reward, if it is in use."""
    constants, state = sim.tables.constants[0], sim.states[i]
    receiver, mode = constants.receiver, sim.tables.modes[state.mode]
    jsr = constants.full_jsr * state.result_sum / state.scored_pulses
    state.last_jsr_db = decibels(jsr)
    state.seen.last_jamming_mode, state.seen.last_result = state.held, state.seen.round_result
    duration_ms = state.heard_us / 1000
    state.seen.last_duration_ms = min(duration_ms, receiver.unit.last_duration_ms)
    reward = 0.0
    if constants.effectiveness:
        reward = close_round(sim.meters[i], sim.windows[i], duration_ms, constants.tolerance)

    state.round += 1
    state.done = state.round >= constants.rounds
    first_mode = int(state.mode) - mode.number
    if state.round == constants.shift_round:
        first_mode = _draw_radar(constants, state, constants.shifted)
    _begin_round(sim, i, first_mode + next_mode(mode, jsr))
    return reward


@rule
def _trace(trace: Record, state: Record, pulse: Pulse, jamming: JammingPulse, cover: float) -> None:
    entry = trace.pulses[trace.count % TRACE_LENGTH]
    store_pulse(entry.pulse, pulse)
    entry.carrier_mhz, entry.bandwidth_mhz, entry.delay_us, entry.width_us = jamming[:4]
    entry.cover, entry.mode, entry.held = cover, state.mode, state.held
    entry.round, entry.number = state.round, state.seen.pulses
    trace.count += 1


@rule
def resolve(sim: Sim, i: int, action: Action, pulse: Pulse, info: Record, extras: bool) -> float:
    """Score the jammer's action against this pulse, and move on. Return the reward.

    Where `extras` is a constant False, the compiler drops noise, the evaluator and the trace.
    """
    tables, state = sim.tables, sim.states[i]
    constants, mode = tables.constants[0], tables.modes[state.mode]
    if state.held == NONE:
        hold(state, action.mode)
    heard, seen = load_pulse(state.seen.latest), state.seen
    jamming = aim(tables, state.held, action, heard)
    effect = jamming_effect(jamming, pulse)
    cover = effect.frequency_overlap * effect.time_overlap
    reward: float = (min(1.0, effect.jsr_fraction) - mode.threat_cost) / state.scored_pulses
    scored = seen.pulses  # Those heard before this one, pulse 0 included.
    state.result_sum += effect.jsr_fraction
    if extras and len(sim.traces):
        _trace(sim.traces[i], state, pulse, jamming, cover)

    # From here on `effect` is the jammer's estimate. A missed pulse leaves the last one standing.
    if not (extras and constants.imperfect):
        heard = pulse
    elif constants.miss > 0.0 and uniform(state) < constants.miss:
        seen.missed, effect = 1.0, Effect(0.0, 0.0, 0.0)
    else:
        heard = measure(constants.receiver, state, pulse)
        seen.missed, effect = 0.0, jamming_effect(jamming, heard)
    hear(constants.receiver, state, heard)
    store_pulse(seen.scored, heard)
    seen.frequency_overlap, seen.time_overlap = effect.frequency_overlap, effect.time_overlap
    state.heard_result_sum += min(1.0, effect.jsr_fraction)
    seen.round_start, seen.round_result = 0.0, state.heard_result_sum / scored

    judging = extras and constants.effectiveness
    if judging and not seen.missed:
        tally(sim.meters[i], heard, constants.receiver.run_tolerance.carrier_mhz)
    round_over = scored == state.scored_pulses
    judged = _finish_round(sim, i) if round_over else 0.0
    _report(info, mode, state, cover, round_over)
    return judged if judging else reward


@rule
def play(sim: Sim, i: int, action: Action, info: Record, extras: bool) -> float:
    """One scored pulse of a radar that follows its patterns."""
    state = sim.states[i]
    state.row = sim.tables.rows[state.row].next
    return resolve(sim, i, action, emit(sim.tables, state), info, extras)
