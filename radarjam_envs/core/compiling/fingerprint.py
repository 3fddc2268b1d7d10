"""A digest of what a function does: its code, and all the values and functions that it uses."""

import dis
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}


def is_library(module_name: str | None) -> bool:
    """Whether Numba knows this module's functions by name, and so never reads their code."""
    return (module_name or "").partition(".")[0] in _LIBRARIES


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def names_used(function: FunctionType) -> list[str]:
    """Every global and attribute name in a function, and in the functions nested within it."""
    return sorted({name for code in _code_objects(function.__code__) for name in code.co_names})


def globals_used(function: FunctionType) -> dict[str, Any]:
    """The global variables that it reads. An attribute that shares a name with one is not one."""
    codes, namespace = _code_objects(function.__code__), function.__globals__
    steps = (step for code in codes for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return {name: namespace[name] for name in sorted(names) if name in namespace}


class Fingerprints:
    """Digests values, and keeps in `functions` the digest of each function that it has met."""

    def __init__(self) -> None:
        self.functions: dict[FunctionType, str] = {}
        self._open: list[int] = []

    def of(self, value: Any, names: tuple[str, ...] = ()) -> str:
        """The digest of `value`. Of a module, only the attributes among `names` count."""
        if value is None or type(value) in (bool, int, float, str, bytes):
            return repr(value)
        if isinstance(value, FunctionType) and value in self.functions:
            return self.functions[value]
        if id(value) in self._open:
            return f"recursion {self._open.index(id(value)) - len(self._open)}"
        self._open.append(id(value))
        digest = hashlib.sha256(repr(self._parts(value, names)).encode()).hexdigest()[:20]
        self._open.pop()
        if isinstance(value, FunctionType):
            self.functions[value] = digest
        return digest

    def _named(self, namespace: Mapping[str, Any], names: tuple[str, ...]) -> list[Any]:
        return [(name, self.of(namespace[name], names)) for name in names if name in namespace]

    def _parts(self, value: Any, names: tuple[str, ...]) -> Any:
        match value:
            case FunctionType() if not is_library(value.__module__):
                names = tuple(names_used(value))
                cells = [self.of(cell.cell_contents, names) for cell in value.__closure__ or ()]
                own = self.of((value.__code__, value.__defaults__, value.__kwdefaults__))
                return own, cells, self._named(globals_used(value), names)
            case CodeType():
                layout = value.co_argcount, value.co_varnames, value.co_names
                return value.co_code, value.co_exceptiontable, layout, self.of(value.co_consts)
            case ModuleType():
                return (
                    value.__name__
                    if is_library(value.__name__)
                    else self._named(vars(value), names)
                )
            case type():
                declared = "_fields", "_field_defaults", "dtype"
                fields = [] if is_library(value.__module__) else self._named(vars(value), declared)
                return value.__module__, value.__qualname__, fields
            case np.dtype():
                return value.descr
            case np.ndarray() | np.generic() if not value.dtype.hasobject:
                return value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).digest()
            case tuple() | list() | np.ndarray():
                return self.of(type(value)), [self.of(each, names) for each in value]
            case set() | frozenset():
                return sorted(map(self.of, value))
            case Mapping():
                return [(self.of(key), self.of(each, names)) for key, each in value.items()]
            case partial():
                return self.of((value.func, value.args, value.keywords))
        if hasattr(value, "py_func"):  # A function under `numba.njit`.
            return self.of(value.py_func), self.of(getattr(value, "targetoptions", None))
        if is_library(type(value).__module__) or not hasattr(value, "__dict__"):
            return re.sub(r" at 0x\w+", "", repr(value))
        return self.of(type(value)), self.of(vars(value))


def fingerprint(value: Any) -> str:
    """The same in every process for the same code and values. Comments and lines do not count."""
    return Fingerprints().of(value)
