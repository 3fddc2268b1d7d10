"""The radar's best move against a jammer that answers best: equation 2, over single channels."""

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rare_rule, rule
from radarjam_envs.pap.model.best_response import best_response
from radarjam_envs.pap.model.costs import QUADRATIC, Cost, rewards_jamming
from radarjam_envs.pap.model.payoffs import jammer_utility, quality

_LENGTHS_TRIED = 32
_HALVINGS = 24


@rule
def _quadratic_utility(length: float, theta: float, coupling: float, delta: float) -> float:
    """Equation 16 for a probe of this length on one channel."""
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
def _quadratic_length(theta: float, coupling: float, delta: float) -> float:
    """The utility is concave in the length while the answer is inside the ball, and again once the
    answer is on the ball and the length is past 1/√3. Between the two it is convex."""
    saturating = min(1.0, 2.0 * theta / coupling)
    inside = _peak(0.0, saturating, theta, coupling, delta)
    outside = _peak(max(saturating, 3.0**-0.5), 1.0, theta, coupling, delta)
    utility_inside = _quadratic_utility(inside, theta, coupling, delta)
    return (
        outside if _quadratic_utility(outside, theta, coupling, delta) > utility_inside else inside
    )


@rare_rule
def _searched_length(
    channel: int, theta: Array, coupling: float, delta: float, cost: Cost, alpha: Array, beta: Array
) -> tuple[float, float]:
    """The best length and its utility for any cost: try a grid, then close in on its best point.

    The grid is even in the length's root, so that it is fine where probes are faint.
    """
    best_root = 1.0
    best_utility = -1e300
    step = 1.0 / _LENGTHS_TRIED
    for trial in range(_LENGTHS_TRIED + 2 * _HALVINGS):
        if trial < _LENGTHS_TRIED:
            root = 1.0 - trial * step
        else:
            step *= 0.5 if trial % 2 == 0 else 1.0
            root = best_root + (step if trial % 2 == 0 else -step)
        if root > 1.0:
            continue
        alpha[channel] = root * root
        best_response(alpha, theta, coupling, cost, beta)
        utility = quality(alpha, beta) - delta * jammer_utility(alpha, beta, theta, coupling, cost)
        # On a plateau, take a short probe: at its edge, rounding would decide the answer.
        if utility > best_utility or (utility == best_utility and trial < _LENGTHS_TRIED):
            best_root = root
            best_utility = utility
    alpha[channel] = 0.0
    return best_root * best_root, best_utility


@rule
def best_probe(
    theta: Array, coupling: float, delta: float, cost: Cost, alpha: Array, scratch: Array
) -> None:
    """Write the best probe to `alpha`. Of channels with equal θ it takes the first.

    The best channel is the one on which jamming costs most. Only where the jammer also answers
    on channels with no probe must each be tried.
    """
    best = 0
    for i in range(len(theta)):
        alpha[i] = 0.0
        best = i if theta[i] > theta[best] else best
    if cost.shape == QUADRATIC:
        alpha[best] = _quadratic_length(theta[best], coupling, delta)
        return
    best_length = 0.0
    best_utility = -1e300
    for i in range(len(theta)) if rewards_jamming(cost) else range(best, best + 1):
        length, utility = _searched_length(i, theta, coupling, delta, cost, alpha, scratch)
        if utility > best_utility + 1e-12:
            best = i
            best_length = length
            best_utility = utility
    alpha[best] = best_length
