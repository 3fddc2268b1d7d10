"""The two players' utilities and their best moves: equations 2 to 4, 15 and 16."""

import math

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule


@rule
def project(action: Array, signal: Array) -> None:
    """Clip an action to [0, 1], then scale it onto the unit ball if it lies outside."""
    squares = 0.0
    for i in range(len(signal)):
        signal[i] = min(max(action[i], 0.0), 1.0)
        squares += signal[i] * signal[i]
    if squares > 1.0:
        for i in range(len(signal)):
            signal[i] /= math.sqrt(squares)


@rule
def jammer_utility(alpha: Array, beta: Array, theta: Array, coupling: float) -> float:
    """Equation 15: `λ α·β - Σ θ_i β_i²`."""
    utility = 0.0
    for i in range(len(theta)):
        utility += (coupling * alpha[i] - theta[i] * beta[i]) * beta[i]
    return utility


@rule
def quality(alpha: Array, beta: Array) -> float:
    """The first term of equation 16. With no jamming it is 1, or 0 if there is no probe either."""
    signal, jamming, probing = 0.0, 0.0, False
    for i in range(len(alpha)):
        signal += beta[i] * alpha[i] * alpha[i]
        jamming += beta[i] * beta[i]
        probing |= alpha[i] > 0.0
    if signal + jamming == 0.0:
        return 1.0 if probing else 0.0
    return signal / (signal + jamming)


@rule
def best_response(alpha: Array, theta: Array, coupling: float, beta: Array) -> None:
    """Equation 4: `β_i = λ α_i / (2 (θ_i + ν))`, with the least ν ≥ 0 that keeps β in the ball."""
    nu = 0.0
    for i in range(len(theta)):  # Below this, one coordinate alone would leave the ball.
        nu = max(nu, 0.5 * coupling * alpha[i] - theta[i])
    # Newton's method on 1/|β| - 1, which is concave in ν, climbs to the root without passing it.
    for _ in range(100):
        squares, slope = 0.0, 0.0
        for i in range(len(theta)):
            pull = 0.5 * coupling * alpha[i]
            beta[i] = pull / (theta[i] + nu) if pull > 0.0 else 0.0
            squares += beta[i] * beta[i]
            slope += beta[i] * beta[i] / (theta[i] + nu) if pull > 0.0 else 0.0
        if squares <= 1.0 + 1e-14:
            break
        nu += squares * (math.sqrt(squares) - 1.0) / slope
    project(beta, beta)


@rule
def _axis_utility(length: float, theta: float, coupling: float, delta: float) -> float:
    """Equation 16 for a probe along one axis that the jammer answers best."""
    if length <= 0.0:
        return 0.0
    beta = 1.0 if coupling * length >= 2.0 * theta else coupling * length / (2.0 * theta)
    return length**2 / (length**2 + beta) - delta * (coupling * length - theta * beta) * beta


@rule
def _peak(low: float, high: float, theta: float, coupling: float, delta: float) -> float:
    """The best length in a range over which the utility is concave, by bisection of its slope."""
    top = high
    for _ in range(52):
        length = 0.5 * (low + high)
        if coupling * length < 2.0 * theta:
            gain = coupling / (2.0 * theta)
            rising = delta * coupling * length * (length + gain) ** 2 < 1.0
        else:
            rising = delta * coupling * (length**2 + 1.0) ** 2 < 2.0 * length
        low, high = (length, high) if rising else (low, length)
    return top if high == top else low


@rule
def best_probe(theta: Array, coupling: float, delta: float, alpha: Array) -> None:
    """Equation 2. The best probe lies along the axis on which jamming costs most.

    Its utility is concave in its length while the answer is inside the ball, and again once the
    answer is on the ball and the length is past 1/√3. Between the two it is convex.
    """
    axis = 0
    for i in range(len(theta)):
        alpha[i] = 0.0
        axis = i if theta[i] > theta[axis] else axis
    cost = theta[axis]
    saturating = min(1.0, 2.0 * cost / coupling)
    inside = _peak(0.0, saturating, cost, coupling, delta)
    outside = _peak(max(saturating, 3.0**-0.5), 1.0, cost, coupling, delta)
    better = _axis_utility(outside, cost, coupling, delta) > _axis_utility(
        inside, cost, coupling, delta
    )
    alpha[axis] = outside if better else inside
