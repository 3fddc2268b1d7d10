"""What the episodes of the principal-agent game remember."""

from typing import Any, NamedTuple

import numpy as np

from radarjam_envs.core.arrays import Array, Record, Records, UInt64
from radarjam_envs.core.settings import InputError
from radarjam_envs.pap.model.costs import Cost
from radarjam_envs.pap.model.tracker import Covariance, Motion, Track, compile_motion
from radarjam_envs.pap.observation import observation_size
from radarjam_envs.pap.options import Options, Terms

TRACE_LENGTH = 100
MAX_STATE_BYTES = 2**32

INFO_SCALARS = "radar_utility", "jammer_utility", "tracking_error"
"""`info` is a row of floats: these, then α, then β."""


class Constants(Record):
    """The options that the rules read."""

    motion: Motion
    coupling: float
    delta: float
    theta_max: float
    theta_drift: float
    response_noise: float
    rounds: int
    pays_tracking: bool


class State(Record):
    """All of one episode that does not grow with the channels."""

    stream: UInt64
    track: Track
    heard_covariance: Covariance
    """What the covariance would be if the noisy answers were true. It is kept only under noise."""
    radar_utility: float
    jammer_utility: float
    round: int
    probed: bool
    done: bool


class Sim(NamedTuple):
    """The episodes. From `states` on, each array has a row for each."""

    constants: Records[Constants]
    cost: Cost
    first_theta: Array
    """The θ that every episode starts with. It is empty where each draws its own."""
    states: Records[State]
    theta: Array
    scratch: Array
    """A built-in opponent's move, or another vector that one rule needs."""
    probe: Array
    """The probe that awaits its answer."""
    beta: Array
    """The true answer of the last finished round."""
    probes: Array
    answers: Array
    """The observation's history: past probes and the answers as they were heard, newest first."""
    traces: Any
    """A ring of the latest `Track` records, kept only for rendering."""


def new_sim(options: Options, terms: Terms, size: int, drawn: bool) -> Sim:
    """`size` episodes that await their first restart."""
    if 16 * size * observation_size(terms) > MAX_STATE_BYTES:
        raise InputError(f"channels × history × num_envs is past {MAX_STATE_BYTES:,} bytes")
    constants = Constants.zeros(1)
    states = State.zeros(size)
    constants["motion"] = compile_motion(options.tracker)
    for name in terms._fields & (Constants.dtype.fields or {}).keys():
        constants[name] = getattr(terms, name)
    constants["pays_tracking"] = options.reward == "tracking"
    vectors = (size, terms.channels)
    history = (size, terms.history * terms.channels)
    return Sim(
        constants=constants,
        cost=terms.utility.cost,
        first_theta=np.array(options.theta or (), np.float64),
        states=states,
        theta=np.full(vectors, options.theta or 0.0, np.float64),
        scratch=np.zeros(vectors),
        probe=np.zeros(vectors),
        beta=np.zeros(vectors),
        probes=np.zeros(history),
        answers=np.zeros(history),
        traces=Track.zeros((size, TRACE_LENGTH if drawn else 0)),
    )
