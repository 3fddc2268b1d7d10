"""The players' action set and their utilities: equations 15 and 16."""

import math

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.pap.model.costs import QUADRATIC, Cost, channel_cost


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
def jammer_utility(alpha: Array, beta: Array, theta: Array, coupling: float, cost: Cost) -> float:
    """Equation 15, for any cost: `λ α·β - Σ θ_i c(β_i)`."""
    utility = 0.0
    for i in range(len(theta)):
        if cost.shape == QUADRATIC:  # This order of rounding is part of the v0 rewards.
            utility += (coupling * alpha[i] - theta[i] * beta[i]) * beta[i]
        else:
            utility += coupling * alpha[i] * beta[i] - theta[i] * channel_cost(cost, beta[i])
    return utility


@rule
def quality(alpha: Array, beta: Array) -> float:
    """The first term of equation 16. With no jamming it is 1, or 0 if there is no probe either."""
    signal = 0.0
    jamming = 0.0
    probing = False
    for i in range(len(alpha)):
        signal += beta[i] * alpha[i] * alpha[i]
        jamming += beta[i] * beta[i]
        probing |= alpha[i] > 0.0
    if signal + jamming == 0.0:
        return 1.0 if probing else 0.0
    return signal / (signal + jamming)
