"""Turn whatever a caller passes as an action into the exact array that a kernel expects."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from radarjam_envs.core.arrays import FLOAT32, INT64, Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.unpickling import WritableAfterUnpickle


def _numbers(action: object, shape: tuple[int, ...]) -> Array:
    try:
        array = np.asarray(action)
    except ValueError:
        raise InputError(f"action must have shape {shape}, got {reprlib.repr(action)}") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"action must hold numbers, got {reprlib.repr(action)}")
    if array.shape != shape:
        raise InputError(f"action must have shape {shape}, got {array.shape}")
    return array


def integers(action: object, shape: tuple[int, ...]) -> Array:
    """`action` as a writable, C-ordered int64 array of this shape."""
    if (
        type(action) is np.ndarray
        and action.dtype == INT64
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


def integer(action: object) -> int:
    """`action` as one integer that fits a kernel's argument."""
    if (type(action) is int or type(action) is np.int64) and -(2**62) < action < 2**62:
        return action  # type: ignore[return-value]
    return int(integers(action, ()))


def reals(action: object, shape: tuple[int, ...]) -> Array:
    """`action` as a new, C-ordered float64 array of this shape. Kernels check that it is finite."""
    return _numbers(action, shape).astype(np.float64, order="C")


def limits_of(space: spaces.Space[Any]) -> list[float]:
    """For each place in an action of this space, the least number that is too large."""
    if isinstance(space, spaces.Box):
        return [math.inf] * space.low.size
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete) or np.any(space.start):
        raise InputError(f"an action space must be a Box, or be discrete from 0 up, not {space}")
    return [int(space.n)] if isinstance(space, spaces.Discrete) else space.nvec.ravel().tolist()


class ActionForm(WritableAfterUnpickle):
    """How one seat's actions are written. Kernels take each as a row of `width` numbers.

    With a `table`, an action is the number of one of its rows.
    """

    def __init__(self, space: spaces.Space[Any], width: int, table: Array | None = None) -> None:
        self.space = space
        self.choices = None if isinstance(space, spaces.Box) else int(sum(limits_of(space)))
        """How many choices a discrete action has, over all of its places."""
        self._shape = space.shape or ()
        self._width = width
        self._read = reals if isinstance(space, spaces.Box) else integers
        self._is_number = isinstance(space, spaces.Discrete)
        self._fits = self._shape == (width,)
        self._row = np.zeros(width) if self._fits and self._read is reals else None
        """Room for one continuous action, which is quicker to fill than to make."""
        if table is None and isinstance(space, spaces.Discrete) and width > 1:
            table = np.arange(space.n)
        self._table = None if table is None else self._padded(table, len(table))

    def _padded(self, actions: Array, count: int) -> Array:
        rows = actions.reshape(count, -1)
        missing = self._width - rows.shape[1]
        return np.pad(rows, [(0, 0), (0, missing)]) if missing else np.ascontiguousarray(rows)

    def given(self, action: object) -> tuple[Any]:
        """One action as the kernels take it, which is with an entry for each open seat."""
        if self._row is None:
            if self._fits:
                return (integers(action, self._shape),)
            if self._is_number and self._table is None:
                return ((integer(action),),)
        elif type(action) is np.ndarray and action.dtype == FLOAT32 and action.shape == self._shape:
            self._row[...] = action
            return (self._row,)
        return (self.one(action),)

    def zeros(self) -> Array:
        """The action that is always legal."""
        return np.zeros(self._shape, np.int64)

    def one(self, action: object) -> Any:
        """One action's row. That of a plain `Discrete` action is a tuple, which is faster."""
        if self._fits:
            return self._read(action, self._shape)
        if not self._is_number:
            return self._padded(self._read(action, self._shape), 1)[0]
        number = integer(action)
        if self._table is None:
            return (number,)
        if not 0 <= number < len(self._table):
            raise self.illegal([number])
        return self._table[number]

    def many(self, actions: object, count: int, envs: Array | None = None) -> Array:
        """The rows of `count` actions. Errors number them by `envs`, or else from 0."""
        batch = self._read(actions, (count, *self._shape))
        if self._fits:
            return batch
        if self._table is None:
            return batch if self._is_number else self._padded(batch, count)
        outside = batch.view(np.uint64) >= len(self._table)
        if np.count_nonzero(outside):  # It is several times as fast as `any`.
            place = int(outside.argmax())
            raise self.illegal([batch[place]], place if envs is None else int(envs[place]))
        return self._table.take(batch, axis=0)

    def with_zeros(self, indices: Array, actions: object, count: int) -> Any:
        """A copy of a batch, with the action of zeros, which is always legal, at `indices`."""
        zeros = self.zeros()
        if isinstance(actions, list | tuple):
            replaced = set(indices.tolist())
            return [zeros if i in replaced else action for i, action in enumerate(actions)]
        batch = np.array(actions)
        if batch.shape == (count, *self._shape):
            batch[indices] = 0
        return batch

    def illegal(self, row: Any, env: int | None = None) -> InputError:
        """The error for an action outside the space."""
        action = np.reshape(row[: math.prod(self._shape)], self._shape)
        place = "" if env is None else f" of env {env}"
        if self._read is reals:
            return InputError(f"action {action}{place} must be finite: it holds NaN or infinity")
        return InputError(f"action {action}{place} is not in {self.space}")


class JointForm:
    """Several seats' actions, in a mapping from their players' names. Errors name the seat."""

    def __init__(self, forms: dict[str, ActionForm]) -> None:
        self._forms = forms
        self._numbers = {name: number for number, name in enumerate(forms)}
        self._blanks = [form.one(form.zeros()) for form in forms.values()]
        self._blank_row = np.array(self._blanks[0])
        # A tuple is quicker to make, but each length of one is compiled anew.
        alike = len(set(map(type, self._blanks))) == 1
        self._joined = tuple if alike and len(forms) <= 2 else np.array

    def given(self, actions: Mapping[str, Any]) -> Any:
        """The seats' rows. A seat that is left out gets zeros."""
        rows = self._blanks.copy()
        try:
            for name, action in actions.items():
                (rows[self._numbers[name]],) = self._forms[name].given(action)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        return self._joined(rows)

    def zeros(self) -> dict[str, Any]:
        """The actions that are always legal."""
        return {}

    def many(self, actions: Mapping[str, Any], count: int) -> Array:
        """The rows by seat and then by episode."""
        given = np.empty((len(self._forms), count * len(self._blank_row)), self._blank_row.dtype)
        for number, (name, form) in enumerate(self._forms.items()):
            try:
                given[number] = form.many(actions[name], count).ravel()
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        return given

    def with_zeros(self, indices: Array, actions: Mapping[str, Any], count: int) -> dict[str, Any]:
        """A copy of each seat's batch, with the action of zeros at `indices`."""
        return {
            name: form.with_zeros(indices, actions[name], count)
            for name, form in self._forms.items()
        }
