"""The rules of the principal-agent game, for one episode. Every interface calls these."""

import math
from typing import NamedTuple

import numpy as np

from radarjam_envs.core.arrays import Array, record
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import normal, uniform
from radarjam_envs.pap import tracker
from radarjam_envs.pap.observation import NOISE_REACH, observation_size, split
from radarjam_envs.pap.options import Options
from radarjam_envs.pap.utilities import jammer_utility, project, quality

TRACE_LENGTH = 100
MAX_STATE_BYTES = 2**32

CONSTANTS = record(
    motion=tracker.MOTION,
    coupling="f8",
    delta="f8",
    theta_max="f8",
    response_noise="f8",
    rounds="i8",
    draws_theta="?",
    pays_tracking="?",
)

STATE = record(
    stream="u8",
    track=tracker.TRACK,
    radar_utility="f8",
    jammer_utility="f8",
    round="i8",
    probed="?",
    done="?",
)

SCALARS = "radar_utility", "jammer_utility", "tracking_error"
"""`info` is a row of floats: these, then α, then β."""


class Sim(NamedTuple):
    """The episodes. Every array but `constants` has a row for each."""

    constants: Array
    states: Array
    theta: Array
    plan: Array
    """Scratch for a built-in opponent's move."""
    probe: Array
    alpha: Array
    beta: Array
    """`probe` awaits its answer; `alpha` and `beta` are those of the last finished round."""
    probes: Array
    answers: Array
    """The observation's history."""
    traces: Array
    """A ring of the latest filter steps, kept only for rendering."""


def new_sim(options: Options, size: int, drawn: bool) -> Sim:
    """`size` episodes that await their first restart."""
    terms = options.terms()
    if 16 * size * observation_size(terms) > MAX_STATE_BYTES:
        raise InputError(f"channels × history × num_envs is past {MAX_STATE_BYTES:,} bytes")
    constants, states = np.zeros(1, CONSTANTS), np.zeros(size, STATE)
    constants["motion"] = tracker.compile_motion(options.tracker)
    for name in terms._fields & (CONSTANTS.fields or {}).keys():
        constants[name] = getattr(terms, name)
    constants["draws_theta"] = options.theta is None
    constants["pays_tracking"] = options.reward == "tracking"
    states["done"] = True
    vectors = [np.zeros((size, terms.channels)) for _ in range(5)]
    vectors[0][:] = options.theta or 0.0
    history = [np.zeros((size, terms.history * terms.channels)) for _ in range(2)]
    traces = np.zeros((size, TRACE_LENGTH if drawn else 0), tracker.TRACK)
    return Sim(constants, states, *vectors, *history, traces)  # type: ignore[call-arg]


@rule
def copy(source: Array, target: Array) -> None:
    """`target[:] = source`, without the temporary that Numba would allocate."""
    for i in range(len(target)):
        target[i] = source[i]


@rule
def report(sim: Sim, i: int, info: Array) -> None:
    """Write the last finished round's truth."""
    state, channels = sim.states[i], sim.theta.shape[1]
    info[0], info[1] = state.radar_utility, state.jammer_utility
    info[2] = tracker.tracking_error(state.track)
    copy(sim.alpha[i], info[len(SCALARS) : len(SCALARS) + channels])
    copy(sim.beta[i], info[len(SCALARS) + channels :])


@rule
def restart(sim: Sim, i: int, info: Array) -> None:
    """Begin episode `i` anew."""
    constants, state = sim.constants[0], sim.states[i]
    state.round, state.probed, state.done = 0, False, False
    state.radar_utility, state.jammer_utility = 0.0, 0.0
    for channel in range(sim.theta.shape[1] if constants.draws_theta else 0):
        sim.theta[i, channel] = constants.theta_max * uniform(state)
    for vectors in (sim.probe, sim.alpha, sim.beta, sim.probes, sim.answers):
        vectors[i] = 0.0
    tracker.start_track(constants.motion, state)
    report(sim, i, info)


@rule
def legal(sim: Sim, action: Array) -> bool:
    """Any finite action is legal, because it is projected."""
    finite = True
    for value in action:
        finite &= math.isfinite(value)
    return finite


@rule
def send_probe(sim: Sim, i: int, action: Array) -> None:
    """The radar's move."""
    project(action, sim.probe[i])
    sim.states[i].probed = True


@rule
def _remember(history: Array, newest: Array) -> None:
    for place in range(len(history) - 1, len(newest) - 1, -1):
        history[place] = history[place - len(newest)]
    copy(newest, history[: len(newest)])


@rule
def _run_tracker(sim: Sim, i: int, quality: float) -> None:
    motion, state = sim.constants[0].motion, sim.states[i]
    sigma_m = tracker.measurement_sigma(motion, quality)
    for step in range(motion.steps):
        tracker.track_step(motion, state, sigma_m)
        if sim.traces.shape[1]:
            sim.traces[i, (state.round * motion.steps + step) % TRACE_LENGTH] = state.track


@rule
def send_answer(sim: Sim, i: int, action: Array, info: Array) -> tuple[float, float]:
    """The jammer's move, which ends the round. Return the radar's reward and the jammer's."""
    constants, state, alpha, beta = sim.constants[0], sim.states[i], sim.alpha[i], sim.beta[i]
    copy(sim.probe[i], alpha)
    project(action, beta)
    q = quality(alpha, beta)
    state.jammer_utility = jammer_utility(alpha, beta, sim.theta[i], constants.coupling)
    state.radar_utility = q - constants.delta * state.jammer_utility
    _run_tracker(sim, i, q)

    _remember(sim.probes[i], alpha)
    _remember(sim.answers[i], beta)
    for channel in range(len(beta) if constants.response_noise > 0.0 else 0):
        noise = min(max(normal(state), -NOISE_REACH), NOISE_REACH)
        sim.answers[i, channel] += constants.response_noise * noise
    sim.probe[i] = 0.0
    state.round, state.probed = state.round + 1, False
    state.done = state.round >= constants.rounds
    report(sim, i, info)
    if constants.pays_tracking:
        return -tracker.tracking_error(state.track) / constants.motion.sigma_m, state.jammer_utility
    return state.radar_utility, state.jammer_utility


@rule
def _squashed(variance: float, sigma: float) -> float:
    return variance / (variance + sigma * sigma)


@rule
def observe_as_radar(sim: Sim, i: int, observation: Array) -> None:
    """All that is public. θ stays 0."""
    constants, state = sim.constants[0], sim.states[i]
    parts, p, motion = (
        split(observation, sim.theta.shape[1]),
        state.track.covariance,
        constants.motion,
    )
    parts.progress[0], parts.phase[0] = state.round / constants.rounds, state.probed
    parts.covariance[0] = _squashed(p.position, motion.sigma_m)
    parts.covariance[1] = min(1.0, p.cross / math.sqrt(p.position * p.velocity + 1e-300))
    parts.covariance[2] = _squashed(p.velocity, motion.start_sigma_m_per_s)
    parts.theta[:] = 0.0
    copy(sim.probe[i], parts.probe)
    copy(sim.probes[i], parts.probes)
    copy(sim.answers[i], parts.answers)


@rule
def observe_as_jammer(sim: Sim, i: int, observation: Array) -> None:
    """All that is public, and θ."""
    observe_as_radar(sim, i, observation)
    copy(sim.theta[i], split(observation, sim.theta.shape[1]).theta)
