"""A `Kernel` is a call from Python into rules."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any, cast
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba import types

from radarjam_envs.core.compiling.cache import KernelCache
from radarjam_envs.core.compiling.fingerprint import UNCOVERED, Fingerprints, is_users
from radarjam_envs.core.compiling.inlining import OPTIONS
from radarjam_envs.core.compiling.snapshot import Snapshot

AS_PYTHON = bool(vars(numba.config)["DISABLE_JIT"])
"""With `NUMBA_DISABLE_JIT=1` nothing is compiled, so breakpoints work in every rule."""

_CHECKED = bool(vars(numba.config)["BOUNDSCHECK"])
_COMPILING = threading.RLock()
_FIRST_COMPILED_AS: WeakKeyDictionary[FunctionType, str] = WeakKeyDictionary()


def type_of(value: object) -> Any:
    """Numba's type, the same whether or not an array is shared and so read-only."""
    if isinstance(value, tuple) and value:
        return types.BaseTuple.from_types(list(map(type_of, value)), type(value))
    kind: Any = numba.typeof(value)
    return kind.copy(readonly=False) if isinstance(kind, types.Array) else kind


class Holder(types.Type):  # type: ignore[misc, unused-ignore]
    """The type of an address at which a value of the type `held` lies."""

    def __init__(self, held: Any) -> None:
        self.held = held
        super().__init__(f"Holder({held})")

    @property
    def key(self) -> Any:
        return self.held


def _described(kind: Any) -> Any:
    """A type with all that compiled code relies on. Numba's name omits a named tuple's fields."""
    if isinstance(kind, Holder):
        return "holder of", _described(kind.held)
    if isinstance(kind, types.BaseTuple):
        return getattr(kind, "instance_class", None), list(map(_described, cast(Any, kind).types))
    return str(kind)


def _changed_since_compiled(functions: dict[FunctionType, str]) -> list[str]:
    """Our rules that were replaced in place, as by autoreload. Numba still has their old code."""
    return [
        function.__name__
        for function, digest in functions.items()
        if not (is_users(function.__module__) or digest.startswith(UNCOVERED))
        and _FIRST_COMPILED_AS.get(function, digest) != digest
    ]


def layout(value: object) -> Any:
    """Values with the same layout have the same `type_of`, which takes far longer to find."""
    if isinstance(value, tuple):
        return type(value), *map(layout, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.f_contiguous
    return numba.typeof(value)


def _type_checked(
    entry_point: Callable[..., Any], signature: tuple[Any, ...]
) -> Callable[..., Any]:
    """`entry_point`, refusing arguments of other types."""
    passed = set[Any]()

    def checked(*arguments: Any) -> Any:
        if (given := layout(arguments)) not in passed:
            if (found := tuple(map(type_of, arguments))) != signature:
                raise TypeError(f"{entry_point.__name__} takes {signature}, not {found}")
            passed.add(given)
        return entry_point(*arguments)

    return checked


class Kernel:
    """A compiled entry point, cached on disk. Use it as a decorator and run it with `.call`.

    The first call fixes the argument types. Later calls skip Numba's type dispatch, which costs
    more than a whole step, so they must pass the same dtypes, dimensions and C layout.
    `NUMBA_BOUNDSCHECK=1` verifies that as well as every index.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = cast(FunctionType, function)
        self.dispatcher: Any = None
        self.call: Callable[..., Any] = self._as_python if AS_PYTHON else self._first_call
        self.variants: dict[Hashable, Kernel] = defaultdict(lambda: Kernel(function))
        """A kernel of the same function for each `layout` of arguments, or each `Compiled.key`."""

    def _as_python(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # Random streams overflow on purpose.
            return _plain(self._function(*arguments))

    def _first_call(self, *arguments: Any) -> Any:
        self.compile_for(*arguments)
        return self.call(*arguments)

    def compile_for(self, *arguments: Any) -> None:
        """Compile for arguments like these, or load from the cache, without running."""
        with _COMPILING:
            if self.dispatcher is None and not AS_PYTHON:
                self._compile(tuple(map(type_of, arguments)))

    def _compile(self, signature: tuple[Any, ...]) -> None:
        seen = Fingerprints()
        key = seen.with_overloads((self._function, list(map(_described, signature))))
        dispatcher: Any = numba.njit(nogil=True, **OPTIONS)(
            Snapshot().function(self._function, key)
        )
        if changed := _changed_since_compiled(seen.functions):
            warnings.warn(
                f"{changed[-1]} changed after it was compiled: restart Python", stacklevel=4
            )
        elif not key.startswith(UNCOVERED):
            dispatcher._cache = KernelCache(key)
        entry_point = dispatcher.compile(signature)
        if dispatcher.stats.cache_misses and not changed:
            _FIRST_COMPILED_AS.update(seen.functions)

        self.call = _type_checked(entry_point, signature) if _CHECKED else entry_point
        self.dispatcher = dispatcher


def _plain(result: object) -> Any:
    """NumPy's scalars as Python's, which is how compiled code returns them."""
    if type(result) is tuple:
        return tuple(map(_plain, result))
    return result.item() if isinstance(result, np.generic) else result
