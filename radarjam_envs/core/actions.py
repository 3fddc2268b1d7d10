"""Turn whatever a caller passes as an action into the exact array that a kernel expects."""

import reprlib
from typing import Any

import numpy as np

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

_INT64 = np.dtype(np.int64)


def _numbers(action: Any, shape: tuple[int, ...]) -> Array:
    try:
        array = np.asarray(action)
    except ValueError:
        raise InputError(f"action must have shape {shape}, got {reprlib.repr(action)}") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"action must hold numbers, got {reprlib.repr(action)}")
    if array.shape != shape:
        raise InputError(f"action must have shape {shape}, got {array.shape}")
    return array


def integers(action: Any, shape: tuple[int, ...]) -> Array:
    """`action` as a writable, C-ordered int64 array of this shape."""
    if (
        type(action) is np.ndarray
        and action.dtype is _INT64
        and action.shape == shape
        and action.flags.carray
    ):
        return action
    array = _numbers(action, shape)
    if array.dtype.kind == "f" and not (np.abs(array) < np.float64(2**62)).all():
        raise InputError(f"action must be finite and in range, got {reprlib.repr(action)}")
    whole = array.astype(np.int64, order="C")
    if array.dtype.kind == "f" and (whole != array).any():
        raise InputError(f"action must hold whole numbers, got {reprlib.repr(action)}")
    return whole


def integer(action: Any) -> int:
    """`action` as one integer that fits a kernel's argument."""
    if (type(action) is int or type(action) is np.int64) and -(2**62) < action < 2**62:
        return action  # type: ignore[return-value]
    return int(integers(action, ()))


def indices_below(actions: Any, space: Any, envs: Array) -> Array:
    """An action of a `Discrete` or `MultiDiscrete` space for each of `envs`, or an error."""
    batch = integers(actions, (len(envs), *space.shape))
    sizes = np.asarray(space.nvec if space.shape else space.n, np.uint64)
    if (outside := batch.view(np.uint64) >= sizes).any():
        place = outside.reshape(len(envs), -1).any(axis=1).argmax()
        raise InputError(f"action {batch[place]} of env {envs[place]} is not in {space}")
    return batch


def reals(action: Any, shape: tuple[int, ...]) -> Array:
    """`action` as a new, C-ordered float64 array of this shape. Kernels check that it is finite."""
    return _numbers(action, shape).astype(np.float64, order="C")
