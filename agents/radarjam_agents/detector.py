"""Is the jammer a utility maximiser? A test for answers that are seen through Gaussian noise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from radarjam_agents.revealed.programme import SolverFailure
from radarjam_agents.revealed.rounds import ROUNDING, checked_rounds
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.pap.moves import best_response
from radarjam_envs.pap.utility import GivenUtility, Utility, load_utility

_SCAN = np.geomspace(1e-3, 1, 60)


class Verdict(NamedTuple):
    """The detector's answer, with the θ that fits best."""

    maximiser: bool
    p_value: float
    theta: Array


def detect(
    probes: ArrayLike,
    answers: ArrayLike,
    noise: float,
    false_alarm: float = 0.05,
    *,
    coupling: float = 0.5,
    theta_max: float = 1.0,
    utility: GivenUtility = "quadratic",
) -> Verdict:
    """Test whether the answers are best responses under some θ, plus noise of deviation `noise`.

    θ is taken to be the same in every round, and `utility` to be the jammer's.

    At the true θ the squared residuals, in units of the noise, sum to a χ² variable with one
    degree of freedom for each number observed. The best θ leaves no more than that, so a
    maximiser is rejected with probability at most `false_alarm`, however the probes were chosen.
    """
    alpha, beta = checked_rounds(probes, answers)
    if not (0 <= noise < np.inf and 0 < false_alarm < 1 and 0 < theta_max < np.inf):
        raise InputError("noise must be from 0 up, false_alarm within (0, 1), theta_max positive")
    if not len(alpha):
        raise InputError("the detector needs at least one round")
    if (alpha < 0).any() or (np.linalg.norm(alpha, axis=1) > 1 + ROUNDING).any():
        raise InputError("probes must be those that were sent: non-negative, of norm at most 1")

    loaded = load_utility(utility)
    deviation = max(noise, ROUNDING * np.abs(beta).max()) or ROUNDING * alpha.max() or 1.0

    def residuals(theta: Array) -> Array:
        misfit = best_response(alpha, theta, coupling, loaded) - beta
        return np.asarray(misfit.ravel() / deviation)

    best = _fit(residuals, _starts(alpha, beta, coupling, theta_max, loaded), theta_max)
    p_value = float(stats.chi2.sf(2 * best.cost, beta.size))
    return Verdict(p_value >= false_alarm, p_value, best.x)


def _starts(
    alpha: Array, beta: Array, coupling: float, theta_max: float, utility: Utility
) -> list[Array]:
    """Fits of the first-order condition `λ α + θ u'(β) = 2 ν β`, with several guesses at ν."""
    slopes = (alpha * utility.slope(beta)).sum(axis=0)
    pulls = coupling * (alpha**2).sum(axis=0)
    answered = (alpha * beta).sum(axis=0)
    largest_nu = np.divide(pulls, 2 * answered, np.full_like(pulls, theta_max), where=answered > 0)
    fits = [
        np.divide(
            pulls - 2 * nu * answered, -slopes, np.full_like(pulls, theta_max), where=slopes < 0
        )
        for nu in (0.0, 0.9 * min(largest_nu.min(), theta_max))
    ]
    return [*fits, np.minimum(fits[0], theta_max) / 10]


def _fit(
    residuals: Callable[[Array], Array], starts: list[Array], theta_max: float
) -> optimize.OptimizeResult:
    """Least squares. A saturated answer is flat in θ and traps it, which would raise false alarms,
    so it goes on from a scan along each coordinate until that finds nothing better."""

    def polished(start: Array) -> optimize.OptimizeResult:
        box = 0, theta_max
        return optimize.least_squares(residuals, start.clip(*box), bounds=box, x_scale="jac")

    fits = list(map(polished, starts))
    if not any(fit.success for fit in fits):
        raise SolverFailure(f"no fit of θ converged: {fits[0].message}")
    best = min(fits, key=lambda fit: fit.cost)
    while True:
        theta = best.x
        for axis in range(len(theta)):
            along = np.arange(len(theta)) == axis
            candidates = [theta, *np.where(along, theta_max * _SCAN[:, None], theta)]
            theta = min(candidates, key=lambda each: float((residuals(each) ** 2).sum()))
        if theta is best.x or (found := polished(theta)).cost > best.cost - 1e-3:
            return best
        best = found
