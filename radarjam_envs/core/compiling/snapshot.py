"""Copy a user's function with the values that it uses now, in a form that rules can call.

Numba remembers a function's first compilation for the life of the process. A fresh copy is
therefore what makes a changed constant or a redefined helper take effect in a notebook.
"""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable
from numba.np.ufunc.dufunc import DUFunc

from radarjam_envs.core.arrays import read_only
from radarjam_envs.core.compiling.fingerprint import (
    fingerprint,
    globals_used,
    is_users,
    names_used,
    vectorized_parts,
)
from radarjam_envs.core.compiling.inlining import OPTIONS
from radarjam_envs.core.compiling.random_argument import without_outside_generators

_USERS_OPTIONS = OPTIONS | {"_nrt": True, "boundscheck": True, "forceinline": True}


class Snapshot:
    """Copies users' functions. A class that is a key of `constructors` is replaced by its value."""

    def __init__(self, constructors: Mapping[type, Callable[..., Any]] | None = None) -> None:
        self._constructors = constructors or {}
        self._copies: dict[Any, Any] = {}
        self.originals: list[FunctionType] = []
        """The user's functions that have been copied."""

    def of(self, value: object, names: tuple[str, ...] = ()) -> Any:
        """`value` as compiled code should see it. Of a module, only `names` are kept."""
        match value:
            case numba.core.dispatcher.Dispatcher():
                return self.of(value.py_func)
            case DUFunc():
                function, signatures = vectorized_parts(value)
                vectorize: Any = numba.vectorize(signatures, identity=value.identity)
                self.originals.append(function)
                return vectorize(self.function(function, fingerprint(function)))
            case FunctionType() if is_users(value.__module__):
                return self._copies.get(value) or self._as_rule(
                    inspect.unwrap(value) if _is_our_wrapper(value) else value
                )
            case ModuleType() if is_users(value.__name__):
                if (value, names) not in self._copies:
                    module = self._copies[value, names] = ModuleType(f"copy of {value.__name__}")
                    vars(module).update(self._namespace(vars(value), names))
                return self._copies[value, names]
            case type():
                return self._constructors.get(value, value)
            case list() | tuple():
                return getattr(value, "_make", tuple)(self.of(each, names) for each in value)
            case np.ndarray() | np.void():
                return read_only(deepcopy(value))
        return without_outside_generators(value)

    def _namespace(self, source: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
        return {name: self.of(source[name], names) for name in names if name in source}

    def _as_rule(self, function: FunctionType) -> Any:
        self.originals.append(function)
        return register_jitable(**_USERS_OPTIONS)(self.function(function, fingerprint(function)))

    def function(self, original: FunctionType, tag: str) -> FunctionType:
        """A copy of any function. `tag` keeps its machine code apart from other versions'."""
        names = tuple(names_used(original))
        # A cached kernel imports the module that this names, which must not be a user's script.
        namespace = {"__name__": __name__, "__builtins__": __builtins__}
        cells = tuple(CellType() for _ in original.__closure__ or ())
        copy = FunctionType(original.__code__, namespace, original.__name__, None, cells)
        self._copies[original] = copy
        namespace |= self._namespace(globals_used(original), names)
        for cell, source in zip(cells, original.__closure__ or (), strict=True):
            cell.cell_contents = self.of(source.cell_contents, names)
        copy.__defaults__ = self.of(original.__defaults__, names)
        keywords = original.__kwdefaults__ or {}
        copy.__kwdefaults__ = {key: self.of(each, names) for key, each in keywords.items()} or None
        copy.__module__ = __name__
        copy.__qualname__ = f"{original.__name__}_{tag}"
        return copy


def _is_our_wrapper(function: FunctionType) -> bool:
    """Whether `rare_rule` returned this function, which then has the user's name and our code."""
    return not is_users(function.__globals__.get("__name__")) and hasattr(function, "__wrapped__")
