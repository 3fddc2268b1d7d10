"""Compilation: `rule` for a piece of logic, `Kernel` for a call from Python into the rules."""

import hashlib
import inspect
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic, overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime (`_nrt`) nothing counts references, and compiled code cannot allocate.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CHECKED = bool(getattr(numba.config, "BOUNDSCHECK", False))
_COMPILING = threading.Lock()


def instruction(generator: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: a function that writes LLVM itself, for rules to call."""
    return cast(Callable[..., Any], intrinsic(generator))


def rule(function: Function) -> Function:
    """Let kernels and other rules call `function`, inlined. From Python it runs as written."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@rule
def unsigned(index: int) -> Any:
    """An index known not to be negative, which spares each access Numba's test for one."""
    return np.uint64(index)


@rule
def within(index: int, count: int) -> bool:
    """Whether `0 <= index < count`."""
    return bool(unsigned(index) < unsigned(count))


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
    options: Any = _OPTIONS | {"forceinline": False}
    overload(apart, jit_options=options, strict=False)(lambda *arguments: compiled)
    return cast(Function, apart)


@cache
def source_digest(package: str) -> bytes:
    """Changes with any code or built-in data of an imported package."""
    folder = Path(inspect.getfile(sys.modules[package])).parent
    files = sorted([*folder.rglob("*.py"), *folder.rglob("*.toml")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).digest()


def _cache_tag(function: Callable[..., Any]) -> str:
    """A name for everything that `function` may inline, since Numba watches only its own file."""
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    names = [f"{callee.__module__}.{callee.__qualname__}" for callee in (function, *cells)]
    packages = sorted({"radarjam_envs", *(name.partition(".")[0] for name in names)})
    digests = [source_digest(name) for name in packages if name.startswith("radarjam_")]
    return hashlib.sha256(repr((names, digests, _CHECKED)).encode()).hexdigest()[:16]


class _QuickCache(FunctionCache):
    """Numba's cache, less the import of its whole compiler, which loading does not need."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return cast(Any, self)._load_overload(sig, target_context)


class Kernel:
    """A compiled entry point, cached on disk. Use it as a decorator and run it with `.call`.

    The first call fixes the argument types. Later calls skip Numba's type dispatch, which costs
    more than a whole step, so they must pass the same dtypes, dimensions and C layout.
    `NUMBA_BOUNDSCHECK=1` verifies that as well as every index.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.dispatcher: Any = None
        self.call: Callable[..., Any] = self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        with _COMPILING:
            if self.dispatcher is None:
                self._compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)

    def _compile(self, signature: tuple[Any, ...]) -> None:
        function = self._function
        function.__qualname__ = f"{function.__name__}_{_cache_tag(function)}"
        dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
        with suppress(RuntimeError):  # No cache folder is writable: compile in each process.
            dispatcher._cache = cast(Any, _QuickCache)(function)
        entry_point = dispatcher.compile(signature)
        dispatcher.disable_compile()
        self.call = dispatcher if _CHECKED else entry_point
        self.dispatcher = dispatcher
