"""The jammer's utility `λ α·β + Σ θ_i u(β_i)`, given by its concave function u."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator

from radarjam_envs.core.arrays import Array, read_only
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError, look_up
from radarjam_envs.pap.model.costs import (
    CUBIC,
    QUADRATIC,
    SPLINE,
    Cost,
    Knot,
    channel_cost,
    marginal_cost,
)
from radarjam_envs.pap.model.spline import fit_spline


@Kernel
def _evaluate(cost: Cost, answers: Array, slope: bool, values: Array) -> None:
    for i in range(len(answers)):
        values[i] = -marginal_cost(cost, answers[i]) if slope else -channel_cost(cost, answers[i])


class Utility:
    """A checked u, as `load_utility` returns it. Calling it gives u at each β of an array."""

    def __init__(self, name: str, cost: Cost) -> None:
        self.name = name
        self.cost = cost

    def __repr__(self) -> str:
        return f"Utility({self.name!r})"

    def __call__(self, answers: ArrayLike) -> Array:
        return self._at(answers, slope=False)

    def slope(self, answers: ArrayLike) -> Array:
        """The derivative of u at each β of an array."""
        return self._at(answers, slope=True)

    def _at(self, answers: ArrayLike, slope: bool) -> Array:
        beta = np.array(answers, np.float64, order="C")
        values = np.empty_like(beta)
        _evaluate.call(self.cost, beta.reshape(-1), slope, values.reshape(-1))
        return values


BUILT_IN = {
    name: Utility(name, Cost(shape, read_only(Knot.zeros(0))))
    for name, shape in (("quadratic", QUADRATIC), ("cubic", CUBIC))
}
"""The utilities that have names: u(β) is -β² (equation 15) or -β³."""


def _name_or_function(given: Any) -> Any:
    if not (isinstance(given, str) or callable(given)):
        raise InputError(f"expected 'quadratic', 'cubic' or a function of one β, got {given!r}")
    return given


GivenUtility: TypeAlias = Annotated[str | Callable[..., Any], BeforeValidator(_name_or_function)]


def load_utility(given: GivenUtility) -> Utility:
    """A built-in utility by name, or a function u of one β, which is sampled from 0 to 1 now.

    That takes a few milliseconds, so load a function once if you will pass it many times.
    """
    if isinstance(given, Utility):
        return given
    if isinstance(given, str):
        return look_up("utility", given, BUILT_IN)
    name = getattr(_name_or_function(given), "__name__", type(given).__name__)
    return Utility(name, Cost(SPLINE, fit_spline(given, name)))
