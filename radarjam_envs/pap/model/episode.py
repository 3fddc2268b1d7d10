"""The course of one episode of the principal-agent game. Every interface calls these rules."""

import math

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.core.streams import normal, uniform
from radarjam_envs.pap.model import tracker
from radarjam_envs.pap.model.payoffs import jammer_utility, project, quality
from radarjam_envs.pap.model.state import INFO_SCALARS, TRACE_LENGTH, Sim
from radarjam_envs.pap.observation import NOISE_LIMIT, split


@rule
def copy_start(source: Array, target: Array) -> None:
    """Fill `target` from the start of `source`, without the temporary that Numba would allocate."""
    for i in range(len(target)):
        target[i] = source[i]


@rule
def report(sim: Sim, i: int, info: Array) -> None:
    """Write the last finished round's truth."""
    state = sim.states[i]
    beta_starts = len(INFO_SCALARS) + sim.theta.shape[1]
    info[0] = state.radar_utility
    info[1] = state.jammer_utility
    info[2] = tracker.tracking_error(state.track)
    copy_start(sim.probes[i], info[len(INFO_SCALARS) : beta_starts])
    copy_start(sim.beta[i], info[beta_starts:])


@rule
def restart(sim: Sim, i: int, info: Array) -> None:
    """Begin episode `i` anew."""
    constants = sim.constants[0]
    state = sim.states[i]
    theta = sim.theta[i]
    state.round = 0
    state.probed = False
    state.radar_utility = 0.0
    state.jammer_utility = 0.0
    if len(sim.first_theta):
        copy_start(sim.first_theta, theta)
    else:
        for channel in range(len(theta)):
            theta[channel] = constants.theta_max * uniform(state)
    for vectors in (sim.probe, sim.beta, sim.probes, sim.answers):
        vectors[i] = 0.0
    tracker.start_track(constants.motion, state.track, state)
    tracker.start_covariance(constants.motion, state.heard_covariance)
    report(sim, i, info)


@rule
def mover(sim: Sim, i: int) -> int:
    """The radar leads each round."""
    return JAMMER if sim.states[i].probed else RADAR


@rule
def play(sim: Sim, i: int, actions: Array, rewards: Array, info: Array) -> bool:
    """A probe, or the answer to one. Any finite action will do, because it is projected."""
    state = sim.states[i]
    if state.probed:
        _answer(sim, i, actions[JAMMER], rewards)
    else:
        project(actions[RADAR], sim.probe[i])
        state.probed = True
    report(sim, i, info)
    return state.round >= sim.constants[0].rounds


@rule
def _remember(history: Array, newest: Array) -> None:
    for place in range(len(history) - 1, len(newest) - 1, -1):
        history[place] = history[place - len(newest)]
    copy_start(newest, history[: len(newest)])


@rule
def _run_tracker(sim: Sim, i: int, q: float) -> None:
    motion = sim.constants[0].motion
    state = sim.states[i]
    sigma_m = tracker.measurement_sigma(motion, q)
    for step in range(motion.steps):
        tracker.track_step(motion, state.track, sigma_m, state)
        if sim.traces.shape[1]:
            sim.traces[i, (state.round * motion.steps + step) % TRACE_LENGTH] = state.track


@rule
def _hear_through_noise(sim: Sim, i: int) -> None:
    """Add noise to the newest answer, and work out the observed covariance from that.

    The filter's own covariance is a function of the true answer, and would give it away.
    """
    constants = sim.constants[0]
    state = sim.states[i]
    heard = sim.scratch[i]
    for channel in range(len(heard)):
        noise = min(max(normal(state), -NOISE_LIMIT), NOISE_LIMIT)
        sim.answers[i, channel] += constants.response_noise * noise
    project(sim.answers[i], heard)
    sigma_m = tracker.measurement_sigma(constants.motion, quality(sim.probe[i], heard))
    for _ in range(constants.motion.steps):
        tracker.advance_covariance(constants.motion, state.heard_covariance, sigma_m)


@rule
def _drift(sim: Sim, i: int) -> None:
    """Each θ_i takes a Gaussian step, and is reflected at the ends of its box."""
    constants = sim.constants[0]
    state = sim.states[i]
    theta = sim.theta[i]
    period = 2.0 * constants.theta_max
    for channel in range(len(theta)):
        moved = abs(theta[channel] + constants.theta_drift * normal(state))
        if moved > period:
            moved %= period
        theta[channel] = min(moved, period - moved)


@rule
def _answer(sim: Sim, i: int, action: Array, rewards: Array) -> None:
    """The jammer's move, which ends the round and pays both players."""
    constants = sim.constants[0]
    state = sim.states[i]
    alpha = sim.probe[i]
    beta = sim.beta[i]
    project(action, beta)
    q = quality(alpha, beta)
    state.jammer_utility = jammer_utility(alpha, beta, sim.theta[i], constants.coupling, sim.cost)
    state.radar_utility = q - constants.delta * state.jammer_utility
    _run_tracker(sim, i, q)

    _remember(sim.probes[i], alpha)
    _remember(sim.answers[i], beta)
    if constants.response_noise > 0.0:
        _hear_through_noise(sim, i)
    if constants.theta_drift > 0.0:
        _drift(sim, i)
    sim.probe[i] = 0.0
    state.round += 1
    state.probed = False
    rewards[RADAR] = state.radar_utility
    rewards[JAMMER] = state.jammer_utility
    if constants.pays_tracking:
        rewards[RADAR] = -tracker.tracking_error(state.track) / constants.motion.sigma_m


@rule
def _to_unit_range(variance: float, sigma: float) -> float:
    return variance / (variance + sigma * sigma)


@rule
def observe(sim: Sim, i: int, player: int, observation: Array) -> None:
    """All that is public, and to the jammer θ. For the radar θ stays 0."""
    constants = sim.constants[0]
    state = sim.states[i]
    parts = split(observation, sim.theta.shape[1])
    motion = constants.motion
    p = state.heard_covariance if constants.response_noise > 0.0 else state.track.covariance
    parts.progress[0] = state.round / constants.rounds
    parts.phase[0] = state.probed
    parts.covariance[0] = _to_unit_range(p.position, motion.sigma_m)
    parts.covariance[1] = min(1.0, p.cross / math.sqrt(p.position * p.velocity + 1e-300))
    parts.covariance[2] = _to_unit_range(p.velocity, motion.start_sigma_m_per_s)
    for channel in range(len(parts.theta)):
        parts.theta[channel] = sim.theta[i, channel] if player == JAMMER else 0.0
    copy_start(sim.probe[i], parts.probe)
    copy_start(sim.probes[i], parts.probes)
    copy_start(sim.answers[i], parts.answers)
