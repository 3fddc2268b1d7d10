"""Scale a whole observation in a few vector instructions, which Numba will not do unasked."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import INLINED, instruction

_CACHE_LINE = 64


def aligned_zeros(count: int, dtype: np.dtype[np.void]) -> Any:
    """Records that start on a cache line, so that `rescale` reads each line once."""
    size = count * dtype.itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype)


def rescale(row: Array, values: Any, offset: Any, factor: Any) -> None:
    """`row[:] = (values - offset) * factor`, from records of float64 to a float32 array."""
    x, shift, scale = (np.frombuffer(each.tobytes()) for each in (values, offset, factor))
    row[:] = (x - shift) * scale


@overload(rescale, **INLINED)
def _compiled_rescale(*kinds: Any) -> Any:
    return lambda row, values, offset, factor: _rescale(row, values, offset, factor)


@instruction
def _rescale(typing_context: Any, row: Any, values: Any, offset: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        doubles, floats = (
            ir.VectorType(number, values.size // 8) for number in (ir.DoubleType(), ir.FloatType())
        )
        x, shift, scale = (
            builder.load(builder.bitcast(pointer, doubles.as_pointer()), align=8)
            for pointer in arguments[1:]
        )
        scaled = builder.fptrunc(builder.fmul(builder.fsub(x, shift), scale), floats)
        target = context.make_array(row)(context, builder, arguments[0]).data
        builder.store(scaled, builder.bitcast(target, floats.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(row, values, offset, factor), generate
