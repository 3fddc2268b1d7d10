"""Revealed preference on plain arrays: what a jammer's answers say about its θ (Theorem 1).

The jammer's utility is `θ·features(β) + λ α·β`. For every two rounds s and t, the answer that it
gave in t must have been worth at least as much there as the answer that it gave in s. These
inequalities (11) are linear in θ.

Each function also takes `coupling` (λ, 0.5), `box` (θ's range, `(0, 1)`: two numbers or two
vectors) and `features` (`-β²`: a function of all the answers, that returns a row for each).
"""

from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from radarjam_agents.revealed.inequalities import Estimate, Features, Inequalities
from radarjam_agents.revealed.programme import SolverFailure
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

__all__ = ["Estimate", "SolverFailure", "bounds", "is_feasible", "max_margin"]


class UtilityModel(TypedDict, total=False):
    """The keywords that every function here takes, as the module's docstring explains."""

    coupling: float
    box: tuple[ArrayLike, ArrayLike]
    features: Features


def is_feasible(
    probes: ArrayLike,
    answers: ArrayLike,
    theta: ArrayLike | None = None,
    **model: Unpack[UtilityModel],
) -> bool:
    """Whether some θ in the box explains the answers (equation 10), or else this `theta` does."""
    inequalities = Inequalities(probes, answers, **model)
    if theta is None:
        return inequalities.max_margin().feasible
    theta = np.asarray(theta)
    if theta.shape != inequalities.low.shape or not np.isfinite(theta).all():
        raise InputError(f"theta must be {len(inequalities.low)} finite numbers, got {theta}")
    if not ((inequalities.low <= theta) & (theta <= inequalities.high)).all():
        raise InputError(f"theta must lie in the box, got {theta}")
    return inequalities.explains(theta)


def bounds(probes: ArrayLike, answers: ArrayLike, **model: Unpack[UtilityModel]) -> Array | None:
    """Each θ_i's range over the feasible set (equation 12), or None if that is empty."""
    return Inequalities(probes, answers, **model).bounds()


def max_margin(
    probes: ArrayLike,
    answers: ArrayLike,
    previous: ArrayLike | None = None,
    **model: Unpack[UtilityModel],
) -> Estimate:
    """The max-margin estimate of θ (equation 13): of equally good θ, the nearest to `previous`."""
    return Inequalities(probes, answers, **model).max_margin(previous)
