"""The `random` that a user's rule gets. A NumPy generator can stand in for it in a test.

Any other generator would lose the replay of a seed, so a rule that touches one is refused.
"""

import random as python_random
from types import ModuleType
from typing import Any, NoReturn

import numba
import numpy as np
from numba import types
from numba.extending import (
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
    typeof_impl,
)

from radarjam_envs.core import streams
from radarjam_envs.core.arrays import record
from radarjam_envs.core.compiling.fingerprint import Keyed
from radarjam_envs.core.compiling.inlining import INLINED, instruction
from radarjam_envs.core.settings import InputError


class Random:
    """Draws one value a call, as the methods of `numpy.random.Generator` with these names do."""

    def __init__(self, owner: streams.Stream) -> None:
        self.owner = owner

    def random(self) -> float:
        """Uniform on [0, 1)."""
        return streams.uniform(self.owner)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """Uniform on [low, high)."""
        return low + (high - low) * streams.uniform(self.owner)

    def integers(self, low: int, high: int | None = None) -> int:
        """Uniform on `range(low)` or `range(low, high)`."""
        first, end = (0, low) if high is None else (low, high)
        if end <= first:
            raise ValueError("random.integers was given an empty range")
        return first + streams.below(self.owner, end - first)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        """Gaussian."""
        return loc + scale * streams.normal(self.owner)


def as_random(owner: streams.Stream) -> Random:
    """The stream of a record whose first field is `stream`."""
    return Random(owner)


# In compiled code a `Random` is the address of that record, under a type of its own.
class _RandomType(types.Opaque):
    pass


_RANDOM = _RandomType("Random")
_OWNER = numba.from_dtype(record(stream="u8"))
register_model(_RandomType)(models.OpaqueModel)
typeof_impl.register(Random)(lambda value, context: _RANDOM)


@instruction
def _cast(typing_context: Any, address: Any) -> Any:
    """From a record to a `Random`, or back."""
    target = _OWNER if address == _RANDOM else _RANDOM

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return target(address), generate


overload(as_random, **INLINED)(lambda owner: lambda owner: _cast(owner))
overload_attribute(_RandomType, "owner", **INLINED)(lambda random: lambda random: _cast(random))
overload_method(_RandomType, "random", **INLINED)(lambda self: Random.random)
overload_method(_RandomType, "uniform", **INLINED)(lambda self, low=0.0, high=1.0: Random.uniform)
overload_method(_RandomType, "integers", **INLINED)(lambda self, low, high=None: Random.integers)
overload_method(_RandomType, "normal", **INLINED)(lambda self, loc=0.0, scale=1.0: Random.normal)


class OutsideGenerator(Keyed):
    """Stands for a generator in the copy of a user's function. Any use of it raises."""

    def __init__(self, name: str) -> None:
        self.key = name

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise InputError(
            f"{self.key} does not follow the episode's seed. "
            "Give the rule the argument `random`, and draw from that"
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self


typeof_impl.register(OutsideGenerator)(lambda generator, context: generator())

_NUMPY = ModuleType(np.__name__)
vars(_NUMPY).update(vars(np), random=OutsideGenerator("NumPy's np.random"))


def without_outside_generators(value: object) -> Any:
    """`value`, or a stand-in if it is a generator, one's method, or a module that has one."""
    if value is np:
        return _NUMPY
    owner = getattr(value, "__self__", value) if callable(value) else value
    home = getattr(owner, "__name__" if isinstance(owner, ModuleType) else "__module__", None)
    if isinstance(owner, python_random.Random) or value is python_random:
        return OutsideGenerator("Python's module random")
    if f"{home or type(owner).__module__}.".startswith("numpy.random."):
        return _NUMPY.random
    return value
