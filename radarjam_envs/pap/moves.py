"""The players' best moves on plain arrays, for agents and for analysis."""

from typing import Any

import numpy as np

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError
from radarjam_envs.pap import utilities


@Kernel
def _answer_each(probes: Array, theta: Array, coupling: float, answers: Array) -> None:
    for row in range(len(probes)):
        utilities.project(probes[row], probes[row])
        utilities.best_response(probes[row], theta, coupling, answers[row])


@Kernel
def _probe(theta: Array, coupling: float, delta: float, alpha: Array) -> None:
    utilities.best_probe(theta, coupling, delta, alpha)


def _checked_theta(theta: Any, coupling: float) -> Array:
    costs = np.array(theta, np.float64)
    if costs.ndim != 1 or not len(costs) or not 0 <= costs.min() <= costs.max() < np.inf:
        raise InputError(f"theta must be a vector of finite values from 0 up, got {theta}")
    if not 0 < coupling < np.inf:
        raise InputError(f"coupling must be positive, got {coupling}")
    return costs


def best_response(alpha: Any, theta: Any, coupling: float = 0.5) -> Array:
    """The jammer's best answer to a probe, or to each row of probes."""
    costs, probes = _checked_theta(theta, coupling), np.array(alpha, np.float64, order="C")
    if probes.shape[-1:] != costs.shape or not np.isfinite(probes).all():
        raise InputError(f"alpha must be finite, with theta's {len(costs)} channels; got {alpha}")
    answers = np.empty_like(probes)
    rows = -1, len(costs)
    _answer_each.call(probes.reshape(rows), costs, float(coupling), answers.reshape(rows))
    return answers


def best_probe(theta: Any, coupling: float = 0.5, delta: float = 1.0) -> Array:
    """The radar's best probe against a jammer with this θ that answers best."""
    costs = _checked_theta(theta, coupling)
    if not 0 <= delta < np.inf:
        raise InputError(f"delta must be finite and from 0 up, got {delta}")
    alpha = np.empty_like(costs)
    _probe.call(costs, float(coupling), float(delta), alpha)
    return alpha
