"""Hand a kernel a tuple of many arrays as one address.

Numba unpacks every array of every argument in every call, which is a fifth of a single env's step.
"""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numba import types
from numba.extending import NativeValue, models, overload, register_model, typeof_impl, unbox

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.constants import Compiled
from radarjam_envs.core.compiling.inlining import INLINED, instruction
from radarjam_envs.core.compiling.kernels import AS_PYTHON, Holder, Kernel, layout, type_of
from radarjam_envs.core.settings import InputError


class Packed(int):
    """The address of `value` in the form that kernels use. It is of no use to another process."""

    value: Any
    """The tuple itself, which keeps its arrays alive. They may be written to, but not replaced."""
    _memory: Array

    def __new__(cls, value: Any) -> Self:
        memory = np.zeros(_words(value), np.int64)
        if not AS_PYTHON:
            _store.variants[layout(value)].call(value, memory)
        packed = super().__new__(cls, memory.ctypes.data)
        packed.value = value
        packed._memory = memory
        return packed

    @cached_property
    def kind(self) -> Holder:
        """The type that Numba gives this address."""
        return Holder(type_of(self.value))


def _words(value: Any) -> int:
    """Enough 64-bit words for Numba's form of a value: five for an array, and two for each axis."""
    if isinstance(value, tuple):
        return sum(map(_words, value))
    if not isinstance(value, np.ndarray | np.number | np.bool_ | int | float | Compiled | None):
        raise InputError(f"a game's sim may hold arrays, numbers and tuples, and not {value!r}")
    return 5 + 2 * getattr(value, "ndim", 0)


def unpacked(packed: Packed) -> Any:
    """In a kernel, the value that was packed."""
    return packed.value


register_model(Holder)(models.OpaqueModel)
typeof_impl.register(Packed)(lambda packed, context: packed.kind)
unbox(Holder)(lambda kind, packed, unboxer: NativeValue(unboxer.pyapi.long_as_voidptr(packed)))
overload(unpacked, **INLINED)(lambda packed: lambda packed: _load(packed))


@instruction
def _load(typing_context: Any, packed: Holder) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(packed.held)
        return builder.load(builder.bitcast(arguments[0], kind.as_pointer()))

    return packed.held(packed), generate


@instruction
def _write(typing_context: Any, value: Any, memory: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = context.make_array(memory)(context, builder, arguments[1])
        kind = context.get_value_type(value)
        builder.store(arguments[0], builder.bitcast(target.data, kind.as_pointer()))
        return context.get_dummy_value()

    return types.none(value, memory), generate


@Kernel
def _store(value: Any, memory: Array) -> None:
    _write(value, memory)
