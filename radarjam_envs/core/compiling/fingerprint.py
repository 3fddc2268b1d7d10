"""A digest of what a function does: its code, and all the values and functions that it uses.

A value of a kind that is not listed here is *uncovered*. Its digest is new each time, as is that
of all that reaches it, so such code is compiled anew and never goes to disk.
"""

import dis
import hashlib
import sys
import uuid
from collections.abc import Iterator, Mapping
from enum import Enum, EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import builtin_registry
from numba.np.ufunc.dufunc import DUFunc

from radarjam_envs.core.arrays import Record

UNCOVERED = "uncovered_"
"""How the digest of an uncovered value starts."""

COPIES = f"{__package__}.snapshot"
"""The `__module__` of the copies that are made of users' functions."""

_PLAIN = bool, int, float, complex, str, bytes, range, slice, type(None), type(...)
_DECLARED = "_fields", "_field_defaults", "dtype"
_PACKAGES = "radarjam_envs", "radarjam_agents"


class Keyed:
    """An object that never changes, and whose `key` is the digest of all that it holds."""

    key: str


def is_library(module_name: str | None) -> bool:
    """Whether Numba knows this module's functions by name, and so never reads their code."""
    package = (module_name or "").partition(".")[0]
    if package in sys.stdlib_module_names:  # A user's `profile.py` hides Python's.
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or file.startswith((sys.base_prefix, sys.base_exec_prefix))
    return package in ("llvmlite", "numba", "numpy")


def is_users(module_name: str | None) -> bool:
    """Whether code from this module is neither ours nor a library's that Numba knows."""
    ours = module_name != COPIES and (module_name or "").partition(".")[0] in _PACKAGES
    return not (ours or is_library(module_name))


def vectorized_parts(helper: Any) -> tuple[FunctionType, list[Any]]:
    """The function under a `@vectorize`, and the signatures that it was given, if any."""
    dispatcher = helper._dispatcher
    return dispatcher.py_func, list(dispatcher.overloads) if helper._frozen else []


def _users_overloads() -> list[FunctionType]:
    """What users have taught Numba by `@overload`. No name in a rule leads to these."""
    templates = *builtin_registry.functions, *builtin_registry.attributes
    found = (getattr(template, "_overload_func", None) for template in templates)
    return [each for each in found if each and each.__module__ and is_users(each.__module__)]


def _is_known_by_name(value: object) -> bool:
    """Whether the cache's key covers it already, by a library's version or this folder's source."""
    home = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None) or ""
    fixed = is_library(home) or home.startswith(f"{__package__}.")
    name = getattr(value, "__name__", "")
    return fixed and getattr(sys.modules.get(home), name, None) is value


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def names_used(function: FunctionType) -> list[str]:
    """Every global and attribute name in a function, and in the functions nested within it."""
    return sorted({name for code in _code_objects(function.__code__) for name in code.co_names})


def globals_used(function: FunctionType) -> dict[str, Any]:
    """The global variables that a function reads, leaving out attributes of the same names."""
    codes = _code_objects(function.__code__)
    namespace = function.__globals__
    steps = (step for code in codes for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return {name: namespace[name] for name in sorted(names) if name in namespace}


class Fingerprints:
    """Digests values, and keeps in `functions` the digest of each function that it has met."""

    def __init__(self) -> None:
        self.functions: dict[FunctionType, str] = {}
        self._open: list[int] = []

    def of(self, value: object, names: tuple[str, ...] = ()) -> str:
        """The digest of `value`. Of a module, only the attributes among `names` count."""
        if type(value) in _PLAIN:
            return repr(value)
        if isinstance(value, FunctionType) and value in self.functions:
            return self.functions[value]
        if id(value) in self._open:
            return f"recursion {self._open.index(id(value)) - len(self._open)}"
        self._open.append(id(value))
        parts = repr(self._parts(value, names))
        self._open.pop()
        digest = UNCOVERED * (UNCOVERED in parts) + hashlib.sha256(parts.encode()).hexdigest()[:20]
        if isinstance(value, FunctionType):
            self.functions[value] = digest
        return digest

    def with_overloads(self, value: object) -> str:
        """The digest of `value` and, if it reaches a user's function, of users' overloads too."""
        digest = self.of(value)
        if any(is_users(function.__module__) for function in self.functions):
            return self.of((digest, _users_overloads()))
        return digest

    def _named(self, namespace: Mapping[str, Any], names: tuple[str, ...]) -> list[Any]:
        return [(name, self.of(namespace[name], names)) for name in names if name in namespace]

    def _parts(self, value: Any, names: tuple[str, ...]) -> Any:
        match value:
            case FunctionType() if not is_library(value.__module__):
                names = tuple(names_used(value))
                cells = [self.of(cell.cell_contents, names) for cell in value.__closure__ or ()]
                own = self.of((value.__code__, value.__defaults__, value.__kwdefaults__), names)
                return own, cells, self._named(globals_used(value), names)
            case CodeType():
                layout = value.co_argcount, value.co_flags, value.co_varnames, value.co_names
                return value.co_code, value.co_exceptiontable, layout, self.of(value.co_consts)
            case numba.core.dispatcher.Dispatcher():
                return self.of((value.py_func, value.targetoptions))
            case DUFunc():
                function, signatures = vectorized_parts(value)
                return "vectorize", self.of(function), str(signatures), value.identity
            case ModuleType() if is_library(value.__name__):
                return value.__name__
            case ModuleType():
                return self._named(vars(value), names)
            case _ if _is_known_by_name(value):
                return getattr(value, "__module__", None), value.__name__
            case EnumMeta():
                members: Mapping[str, Enum] = value.__members__
                values = {name: member.value for name, member in members.items()}
                return value.__qualname__, issubclass(value, int), self.of(values)
            case Enum():
                return self.of((type(value), value.name, value.value))
            case type() if issubclass(value, tuple | Record | Keyed | BaseException):
                declared = [getattr(value, name, None) for name in _DECLARED]
                return value.__module__, value.__qualname__, self.of(declared)
            case numba.types.Number() | numba.types.Boolean():
                return repr(value)
            case np.dtype():
                return value.descr, value.subdtype
            case np.ndarray() | np.generic() if not value.dtype.hasobject:
                content = hashlib.sha256(value.tobytes()).digest()
                return type(value).__name__, value.dtype.descr, value.shape, content
            case tuple() | list():
                return self.of(type(value)), [self.of(each, names) for each in value]
            case frozenset():
                return sorted(map(self.of, value))
            case Mapping():
                return [(self.of(key), self.of(each, names)) for key, each in value.items()]
            case Keyed():
                return value.key
        return UNCOVERED + uuid.uuid4().hex


def fingerprint(value: object) -> str:
    """The digest of `value`, which is the same in every process. Comments do not count."""
    return Fingerprints().with_overloads(value)
