"""A user's utility, checked and turned into a convex spline of parabolas.

The spline has the slopes that a plain function lacks, and one compiled kernel serves every user's.
"""

import math
import pickle
import random
import reprlib
from collections.abc import Callable

import numpy as np

from radarjam_envs.core.arrays import Array, Records, read_only
from radarjam_envs.core.settings import InputError
from radarjam_envs.pap.model.costs import Knot

ACCURACY = 1e-9
"""Knots are added until the spline is this near to the function, as a share of its range.

A steep part counts towards the range only from where it begins: see `_scales`.
"""

_FIRST_ANSWERS = np.linspace(0.0, 1.0, 257) ** 2
_PASSES = 40
_MOST_POINTS = 20_000
_LARGEST = 1e100

_SPLIT = 0.3
"""Where an interval is checked and split. At its middle, a cubic error would vanish."""


def fit_spline(utility: Callable[[float], float], name: str) -> Records[Knot]:
    """The knots of the cost `-utility(β)` on [0, 1], or an error if that is not convex."""
    answers = _FIRST_ANSWERS
    costs = _repeatable_sample(utility, name)
    first_ranges = _scales(np.maximum.accumulate(costs) - np.minimum.accumulate(costs))
    first_sizes = _scales(np.maximum.accumulate(np.abs(costs)))
    for _ in range(_PASSES):
        interval = _FIRST_ANSWERS.searchsorted(answers[1:]) - 1
        ranges = first_ranges[interval]
        sizes = first_sizes[interval]
        tolerance = ACCURACY * ranges + 1e-14 * sizes
        _require_convex(answers, costs, sizes, name)
        rises = bool((costs[0] - costs[1:] > 1e-13 * sizes).any())
        knots = _through(answers, costs, ranges[0], rises)
        widths = np.diff(answers)
        between = answers[:-1] + _SPLIT * widths
        exact = _sample(utility, name, between)
        piece = knots[knots["answer"].searchsorted(between) - 1]
        past = between - piece["answer"]
        fitted = piece["cost"] + past * (piece["marginal"] + 0.5 * piece["curvature"] * past)
        coarse = np.flatnonzero((np.abs(fitted - exact) > tolerance) & (widths > 1e-9 * between))
        if not len(coarse) or len(answers) > _MOST_POINTS:
            break
        answers = np.insert(answers, coarse + 1, between[coarse])
        costs = np.insert(costs, coarse + 1, exact[coarse])
    return read_only(knots)


def _scales(reached: Array) -> Array:
    """For each first interval, the magnitude that its errors are measured against.

    `reached` is a magnitude from 0 up to each first answer. Its last value serves a utility that
    grows no faster than β⁵. A steeper part, such as a wall, must not drown what comes before it.
    """
    extended = reached[1:] / _FIRST_ANSWERS[1:] ** 5
    least_from_here = np.minimum.accumulate(extended[::-1])[::-1]
    return np.append(least_from_here[1:], least_from_here[-1])  # A kink's foot needs its slope.


def _global_generators() -> dict[str, object]:
    numpys = np.random.get_state()  # noqa: NPY002
    return {"NumPy's np.random": pickle.dumps(numpys), "Python's module random": random.getstate()}


def _repeatable_sample(utility: Callable[[float], float], name: str) -> Array:
    """The costs at the first answers. One draw of a random utility would become the whole game."""
    before = _global_generators()
    costs, again = (_sample(utility, name, _FIRST_ANSWERS) for _ in range(2))
    if (costs != again).any():
        used = [each for each, state in _global_generators().items() if state != before[each]]
        cause = f"draws from {used[0]}" if used else "returns different values for one β"
        raise InputError(f"utility: {name} {cause}, and must depend on β alone")
    return costs


def _sample(utility: Callable[[float], float], name: str, answers: Array) -> Array:
    costs = []
    with np.errstate(all="ignore"):
        for beta in answers.tolist():
            try:
                value = utility(beta)
                finite = math.fabs(value) <= _LARGEST
            except Exception as error:
                raise InputError(
                    f"utility: {name} must take one number, β, and return one. "
                    f"At β = {beta:.6g} it failed with {type(error).__name__}: {error}"
                ) from error
            if not finite:
                shown = "NaN" if math.isnan(value) else reprlib.repr(float(value))
                raise InputError(
                    f"utility: {name} returns {shown} at β = {beta:.6g}; "
                    f"from β = 0 to 1 it must be finite, and at most {_LARGEST:g} in size"
                )
            costs.append(-float(value))
    return np.array(costs)


def _require_convex(answers: Array, costs: Array, sizes: Array, name: str) -> None:
    widths = np.diff(answers)
    slopes = np.diff(costs) / widths
    rounding = 1e-13 * sizes / widths
    falls = np.maximum.accumulate(slopes - rounding) > slopes + rounding
    if falls.any():
        raise InputError(
            f"utility: {name} is not concave: its slope rises near β = "
            f"{answers[falls.argmax()]:.3g}. A cost needs a minus sign, as in -beta**4"
        )


def _chord_slopes(answers: Array, costs: Array, scale: float, rises: bool) -> tuple[Array, bool]:
    """Slopes that rounding cannot make fall, and whether the first is as good as 0.

    `rises` says that the utility gets above its value at 0 by more than rounding.
    """
    rounding = 1e-15 * np.abs(costs[1:])
    slopes = np.maximum.accumulate((np.diff(costs) - rounding) / np.diff(answers))
    flat_start = not rises and bool(-1e-6 <= slopes[0] / (scale or 1.0) <= 0.01)
    return np.maximum(slopes, 0.0) if flat_start else slopes, flat_start


def _through(answers: Array, costs: Array, scale: float, rises: bool) -> Records[Knot]:
    """Schumaker's spline: one more knot in each interval keeps it both exact and convex."""
    widths = np.diff(answers)
    (chords, flat_start) = _chord_slopes(answers, costs, scale, rises)
    inner = chords[:-1] + np.diff(chords) * widths[:-1] / (widths[:-1] + widths[1:])
    inner = inner.clip(chords[:-1], chords[1:])
    first = 0.0 if flat_start else 2 * chords[0] - inner[0]
    slopes = np.concatenate([[first], inner, [2 * chords[-1] - inner[-1]]])
    share = (slopes[1:] - chords) / np.maximum(np.diff(slopes), 1e-300)

    knots = Knot.zeros(2 * len(answers) - 1)
    given = knots[::2]
    added = knots[1::2]
    given["answer"] = answers
    given["cost"] = costs
    given["marginal"] = slopes
    added["answer"] = np.minimum(answers[:-1] + share * widths, answers[1:])
    added["cost"] = costs[:-1] + share * widths * (slopes[:-1] + chords) / 2
    added["marginal"] = chords
    spans = np.diff(knots["answer"])
    np.divide(np.diff(knots["marginal"]), spans, out=knots["curvature"][:-1], where=spans > 0)
    even = np.linspace(0.0, 1.0, len(knots))
    knots["shortcut"] = np.maximum(knots["answer"].searchsorted(even) - 1, 0)
    return knots
