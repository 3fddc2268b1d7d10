"""Probes and answers as the revealed-preference tools take them."""

import numpy as np
from numpy.typing import ArrayLike

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

MAX_ROUNDS = 20_000

ROUNDING = 1e-6
"""The share of its own size by which a number may be off, since observations are float32."""

_LARGEST = 1e50
"""Products of a few such numbers still fit in a float64."""


def checked_rounds(
    probes: ArrayLike, answers: ArrayLike, limit: int = MAX_ROUNDS
) -> tuple[Array, Array]:
    """Probes and answers as finite float arrays of one shape, a row a round."""
    try:
        alpha = np.array(probes, np.float64)
        beta = np.array(answers, np.float64)
    except (TypeError, ValueError):
        raise InputError("probes and answers must be rows of numbers, all of one length") from None
    if alpha.ndim != 2 or alpha.shape != beta.shape or not alpha.shape[1]:
        raise InputError(
            f"probes and answers must both have shape (rounds, channels), "
            f"got {alpha.shape} and {beta.shape}"
        )
    if len(alpha) > limit:
        raise InputError(f"{len(alpha):,} rounds are past the limit of {limit:,}")
    if not ((np.abs(alpha) <= _LARGEST).all() and (np.abs(beta) <= _LARGEST).all()):
        raise InputError(f"probes and answers must be finite, and at most {_LARGEST:g} in size")
    return alpha, beta


def varies(alpha: Array, beta: Array) -> Array:
    """For each channel, whether its probe or its answer differs between rounds.

    One that never does cancels in every comparison, so its size must not excuse a violation.
    """
    return np.asarray(((alpha != alpha[:1]) | (beta != beta[:1])).any(axis=0))
