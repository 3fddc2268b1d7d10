"""`rule` marks a piece of logic that kernels inline. From Python it runs as it is written."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, overload, overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime (`_nrt`) nothing counts references, and compiled code cannot allocate.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
INLINED: dict[str, Any] = {"jit_options": OPTIONS | {"forceinline": True}, "strict": False}
"""The keywords with which Numba's `overload` decorators make a rule."""


def instruction(generator: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: a function that writes LLVM itself, for rules to call."""
    return cast(Callable[..., Any], intrinsic(generator))


def rule(function: Function) -> Function:
    """Let kernels and other rules call `function`, inlined."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


def compiled_method(cls: type, method: Callable[..., Any]) -> None:
    """Give compiled code a method of a named tuple, under the name of this function.

    No fingerprint sees a call of it, so put it among the values of a `Compiled` too.
    """

    @wraps(method)
    def choose(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return method if self.instance_class is cls else None

    overload_method(numba.types.BaseNamedTuple, method.__name__, **INLINED)(choose)


@rule
def unsigned(index: int) -> int:
    """An index known not to be negative, which spares each access Numba's test for one."""
    return np.uint64(np.int64(index))  # type: ignore[return-value]


@rule
def wide(value: int) -> int:
    """A narrow integer field as an int64. Numba's `int` leaves its width as it is."""
    return np.int64(value)  # type: ignore[return-value]


@rule
def double(value: Any) -> float:
    """A float32 as a float64. Beside a plain number Numba widens it unasked, and NumPy does not."""
    return np.float64(value)


@instruction
def _never_inline(typing_context: Any) -> Any:
    def mark(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.add("noinline")
        builder.function.attributes.add("cold")
        return context.get_dummy_value()

    return numba.types.none(), mark


def rare_rule(function: Function) -> Function:
    """A `rule` that seldom runs. Inlined, it would take registers from its caller's loop."""
    body = rule(function)

    @wraps(function)
    def apart(*arguments: Any) -> Any:
        return body(*arguments)

    def compiled(*arguments: Any) -> Any:
        _never_inline()
        return body(*arguments)

    compiled.__qualname__ = f"{function.__module__}.{function.__qualname__}"
    options: Any = OPTIONS | {"forceinline": False}
    overload(apart, jit_options=options, strict=False)(lambda *arguments: compiled)
    return cast(Function, apart)
