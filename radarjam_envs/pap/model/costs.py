"""The cost c(β) of jamming one channel, which θ multiplies. It is convex.

Payoffs, best moves and estimators know a utility only through the rules here.
"""

import math
from typing import NamedTuple

from radarjam_envs.core.arrays import Record, Records
from radarjam_envs.core.compiling.inlining import rule, unsigned

QUADRATIC, CUBIC, SPLINE = range(3)


class Knot(Record):
    """The start of one parabola of a spline. The last knot is at β = 1, and has no curvature."""

    answer: float
    cost: float
    marginal: float
    curvature: float
    shortcut: int
    """In knot k of 0 to n, the last knot under β = k / n. A search for a piece starts there."""


class Cost(NamedTuple):
    """A built-in cost, or the spline through a user's."""

    shape: int
    knots: Records[Knot]


@rule
def piece_at(knots: Records[Knot], beta: float) -> int:
    """The last knot under β, or else the first."""
    last = len(knots) - 1
    place = knots[unsigned(int(last * beta) if 0.0 < beta < 1.0 else last * (beta > 0.0))].shortcut
    for _ in range(2):  # As arithmetic, the usual steps cost no mispredicted branch.
        place += int(knots[unsigned(min(place + 1, last))].answer < beta)
    while place < last and knots[unsigned(place + 1)].answer < beta:
        place += 1
    return min(place, last)


@rule
def _last_knot_under(knots: Records[Knot], gain: float, theta: float, nu: float) -> int:
    """The last knot at which `θ c'(β) + 2 ν β` is under `gain`."""
    first = 0
    count = len(knots)
    while count > 1:
        half = count >> 1
        knot = knots[first + half]
        if 2.0 * nu * knot.answer + theta * knot.marginal < gain:
            first += half
        count -= half
    return first


@rule
def channel_cost(cost: Cost, beta: float) -> float:
    """c(β). Noise can put a β outside [0, 1], where a spline keeps its value at the end."""
    if cost.shape == QUADRATIC:
        return beta * beta
    if cost.shape == CUBIC:
        return abs(beta) * beta * beta
    knot = cost.knots[piece_at(cost.knots, beta)]
    past = min(max(beta, 0.0), 1.0) - knot.answer
    return knot.cost + past * (knot.marginal + 0.5 * knot.curvature * past)


@rule
def marginal_cost(cost: Cost, beta: float) -> float:
    """c'(β), the slope of the cost."""
    if cost.shape == QUADRATIC:
        return 2.0 * beta
    if cost.shape == CUBIC:
        return 3.0 * abs(beta) * beta
    knot = cost.knots[piece_at(cost.knots, beta)]
    return knot.marginal + knot.curvature * max(beta - knot.answer, 0.0)


@rule
def channel_answer(cost: Cost, gain: float, theta: float, nu: float) -> tuple[float, float]:
    """The least β that maximises `gain β - θ c(β) - ν β²`, and its derivative by `gain`.

    It solves `θ c'(β) + 2 ν β = gain`. ν must be large enough that β is at most 1.
    """
    knots = cost.knots
    if gain <= (theta * knots[0].marginal if cost.shape == SPLINE else 0.0):
        return 0.0, 0.0
    if cost.shape == QUADRATIC:
        return 0.5 * gain / (theta + nu), 0.5 / (theta + nu)
    if cost.shape == CUBIC:
        root = math.sqrt(nu * nu + 3.0 * theta * gain)
        return gain / (nu + root), 0.5 / root
    place = _last_knot_under(knots, gain, theta, nu)
    if place == len(knots) - 1:
        return 1.0, 0.0
    left = knots[place]
    right = knots[place + 1]
    low = 2.0 * nu * left.answer + theta * left.marginal
    slope = (right.answer - left.answer) / (2.0 * nu * right.answer + theta * right.marginal - low)
    return left.answer + slope * (gain - low), slope


@rule
def improved_answer(
    knots: Records[Knot], gain: float, theta: float, nu: float, guess: float
) -> tuple[float, float, bool]:
    """`channel_answer` on the one parabola that holds `guess`, and whether that is the answer."""
    if gain <= theta * knots[0].marginal:
        return 0.0, 0.0, True
    place = min(piece_at(knots, guess), len(knots) - 2)
    left = knots[unsigned(place)]
    right = knots[unsigned(place + 1)]
    slope = 1.0 / (theta * left.curvature + 2.0 * nu + 1e-300)
    beta = left.answer + slope * (gain - theta * left.marginal - 2.0 * nu * left.answer)
    exact = (left.answer <= beta) & (beta <= right.answer + 1e-12) & (slope < 1e200)
    return min(max(beta, 0.0), 1.0), slope, exact


@rule
def rewards_jamming(cost: Cost) -> bool:
    """Whether the cost falls at first, so that the jammer answers on channels with no probe."""
    return marginal_cost(cost, 0.0) < 0.0
