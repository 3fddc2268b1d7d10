"""The observation, which has one layout for both players. What a player may not see is 0."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.settings import InputError
from radarjam_envs.pap.options import Terms

NOISE_LIMIT = 8.0
"""The noise on an answer is clipped at this many deviations."""


class Parts(NamedTuple):
    """Views into one observation."""

    progress: Array
    """One value: the share of the rounds that have been played."""
    phase: Array
    """One value: 1 while a probe awaits its answer."""
    covariance: Array
    """Position variance as `P / (P + σ²)`, the correlation, and velocity variance likewise.

    Under `response_noise` it is worked out from the answers as they were heard.
    """
    theta: Array
    probe: Array
    """The probe that awaits its answer."""
    probes: Array
    """`history` past probes end to end, newest first."""
    answers: Array
    """The answers to the past probes, as the radar saw them."""


@rule
def split(observation: Array, channels: int) -> Parts:
    """Name the parts of an observation."""
    past = 5 + 2 * channels
    answers = past + (len(observation) - past) // 2
    return Parts(
        observation[:1],
        observation[1:2],
        observation[2:5],
        observation[5 : 5 + channels],
        observation[5 + channels : past],
        observation[past:answers],
        observation[answers:],
    )


def observation_size(terms: Terms) -> int:
    """How many values an observation holds."""
    return 5 + 2 * terms.channels * (1 + terms.history)


def read(observation: ArrayLike, terms: Terms) -> Parts:
    """The parts of an observation from a game with these terms, as float64."""
    values = np.array(observation, np.float64)
    if values.shape != (observation_size(terms),):
        raise InputError(f"expected an observation of {observation_size(terms)} values")
    if not np.isfinite(values).all():
        raise InputError(f"an observation must be finite, got {values}")
    return split(values, terms.channels)


def observation_space(terms: Terms) -> spaces.Box:
    """The space of both players' observations."""
    bounds = (
        np.zeros(observation_size(terms), np.float32),
        np.ones(observation_size(terms), np.float32),
    )
    low, high = (split(each, terms.channels) for each in bounds)
    margin = NOISE_LIMIT * terms.response_noise
    high.theta[:] = terms.theta_max
    low.answers[:] = -margin
    high.answers[:] = 1 + margin
    return spaces.Box(*bounds)
