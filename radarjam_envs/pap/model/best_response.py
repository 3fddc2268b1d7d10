"""The jammer's best move: equation 4.

ν prices the limit `|β| ≤ 1`. Given ν each channel is a problem of its own, and the best response
has the least ν ≥ 0 that keeps β in the ball.
"""

import math

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.pap.model.costs import (
    QUADRATIC,
    SPLINE,
    Cost,
    channel_answer,
    improved_answer,
    marginal_cost,
)
from radarjam_envs.pap.model.payoffs import project


@rule
def _least_nu(alpha: Array, theta: Array, coupling: float, cost: Cost) -> float:
    """The ν below which one channel alone would leave the ball."""
    nu = 0.0
    steepest = marginal_cost(cost, 1.0)
    for i in range(len(theta)):
        nu = max(nu, 0.5 * (coupling * alpha[i] - theta[i] * steepest))
    return nu


@rule
def _newton_step(squares: float, slope: float) -> float:
    """The step in ν towards `1/|β| = 1`, given `|β|²` and half the rate at which that falls."""
    return squares * (math.sqrt(squares) - 1.0) / slope


@rule
def _settled(squares: float, nu_is_least: bool) -> bool:
    return squares <= 1.0 + 1e-10 and (nu_is_least or squares >= 1.0 - 1e-10)


@rule
def _solve_quadratic(alpha: Array, theta: Array, coupling: float, nu: float, beta: Array) -> None:
    """`β_i = λ α_i / (2 (θ_i + ν))`. As `1/|β|` is concave in ν, Newton's steps never overshoot."""
    for _ in range(100):
        squares = 0.0
        slope = 0.0
        for i in range(len(theta)):
            pull = 0.5 * coupling * alpha[i]
            beta[i] = pull / (theta[i] + nu) if pull > 0.0 else 0.0
            squares += beta[i] * beta[i]
            slope += beta[i] * beta[i] / (theta[i] + nu) if pull > 0.0 else 0.0
        if squares <= 1.0 + 1e-14:
            break
        nu += _newton_step(squares, slope)


@rule
def _solve(alpha: Array, theta: Array, coupling: float, cost: Cost, nu: float, beta: Array) -> None:
    """Find ν and β for any cost. Where Newton's step leaves the known range of ν, bisect that."""
    low = nu
    high = math.inf
    for step in range(200):
        squares = 0.0
        slope = 1e-300
        for i in range(len(theta)):
            beta[i], derivative = channel_answer(cost, coupling * alpha[i], theta[i], nu)
            squares += beta[i] * beta[i]
            slope += 2.0 * beta[i] * beta[i] * derivative
        if _settled(squares, step == 0):
            break
        low, high = (nu, high) if squares > 1.0 else (low, nu)
        nu += _newton_step(squares, slope)
        # At a kink Newton's method can go to and fro, so late steps bisect in turn.
        if not low < nu < min(high, 1e200) or (step > 10 and step % 2 == 0):
            nu = 0.5 * (low + high) if high < math.inf else 4.0 * low + 1.0


@rule
def _solve_smooth(
    alpha: Array, theta: Array, coupling: float, cost: Cost, least_nu: float, beta: Array
) -> bool:
    """Newton's method on β and ν at once, for a spline. Return whether it found the answer.

    It is several times as fast as `_solve`, which searches all the knots, but fails at kinks.
    """
    nu = least_nu
    beta[:] = 0.5
    for _ in range(16):
        squares = 0.0
        slope = 1e-300
        all_exact = True
        for i in range(len(theta)):
            gain = coupling * alpha[i]
            beta[i], derivative, exact = improved_answer(cost.knots, gain, theta[i], nu, beta[i])
            squares += beta[i] * beta[i]
            slope += 2.0 * beta[i] * beta[i] * derivative
            all_exact &= exact
        if all_exact and _settled(squares, nu == least_nu):
            return True
        nu = min(max(least_nu, nu + _newton_step(squares, slope)), 1e200)
        onto_ball = 1.0 / math.sqrt(squares) if nu > least_nu else 1.0
        for i in range(len(theta)):
            beta[i] *= onto_ball
    return False


@rule
def best_response(alpha: Array, theta: Array, coupling: float, cost: Cost, beta: Array) -> None:
    """Write the best answer to `beta`."""
    nu = _least_nu(alpha, theta, coupling, cost)
    if cost.shape == QUADRATIC:
        _solve_quadratic(alpha, theta, coupling, nu, beta)
    elif cost.shape != SPLINE or not _solve_smooth(alpha, theta, coupling, cost, nu, beta):
        _solve(alpha, theta, coupling, cost, nu, beta)
    project(beta, beta)
