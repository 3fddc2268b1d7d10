"""The players' best moves on plain arrays, for agents and for analysis."""

import numpy as np
from numpy.typing import ArrayLike

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError
from radarjam_envs.pap.model.best_probe import best_probe as write_best_probe
from radarjam_envs.pap.model.best_response import best_response as write_best_response
from radarjam_envs.pap.model.costs import Cost
from radarjam_envs.pap.model.payoffs import project
from radarjam_envs.pap.utility import GivenUtility, load_utility


@Kernel
def _answer_each(probes: Array, thetas: Array, coupling: float, cost: Cost, answers: Array) -> None:
    for row in range(len(probes)):
        project(probes[row], probes[row])
        theta = thetas[min(row, len(thetas) - 1)]
        write_best_response(probes[row], theta, coupling, cost, answers[row])


@Kernel
def _probe(theta: Array, coupling: float, delta: float, cost: Cost, vectors: Array) -> None:
    write_best_probe(theta, coupling, delta, cost, vectors[0], vectors[1])


def _checked_theta(theta: ArrayLike, coupling: float, rows: tuple[int, ...] = ()) -> Array:
    values = np.array(theta, np.float64, order="C")
    fits = values.ndim and values.size and values.shape[:-1] in ((), rows)
    if not fits or not 0 <= values.min() <= values.max() < np.inf:
        raise InputError(f"theta must be a vector of finite values from 0 up, got {theta!s}")
    if not 0 < coupling < np.inf:
        raise InputError(f"coupling must be positive, got {coupling}")
    return values


def best_response(
    alpha: ArrayLike, theta: ArrayLike, coupling: float = 0.5, utility: GivenUtility = "quadratic"
) -> Array:
    """The jammer's best answer to a probe, or to each row of probes. θ may have a row for each."""
    probes = np.array(alpha, np.float64, order="C")
    thetas = _checked_theta(theta, coupling, probes.shape[:-1])
    channels = thetas.shape[-1]
    if probes.shape[-1:] != (channels,) or not np.isfinite(probes).all():
        raise InputError(f"alpha must be finite, with theta's {channels} channels; got {alpha!s}")
    answers = np.empty_like(probes)
    rows = (-1, channels)
    cost = load_utility(utility).cost
    _answer_each.call(
        probes.reshape(rows), thetas.reshape(rows), float(coupling), cost, answers.reshape(rows)
    )
    return answers


def best_probe(
    theta: ArrayLike, coupling: float = 0.5, delta: float = 1.0, utility: GivenUtility = "quadratic"
) -> Array:
    """The radar's best probe against a jammer with this θ that answers best.

    It lies on one channel: of several that are equally good, the first.
    """
    values = _checked_theta(theta, coupling)
    if not 0 <= delta < np.inf:
        raise InputError(f"delta must be finite and from 0 up, got {delta}")
    vectors = np.empty((2, len(values)))
    _probe.call(values, float(coupling), float(delta), load_utility(utility).cost, vectors)
    return np.asarray(vectors[0])
