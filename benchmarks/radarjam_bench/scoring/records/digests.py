"""Digests of settings, and of the classes and functions among them, the same in every process."""

import inspect
import random
import re
import reprlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from radarjam_agents.user_code import OUR_PACKAGES, holds_libraries, import_folder, short_digest
from radarjam_envs.core.compiling.fingerprint import fingerprint, globals_used

_BOOKKEEPING = re.compile(
    r"__(annotations|dict|doc|firstlineno|signature|slotnames|weakref|pydantic_(?!fields).*)__"
)
"""Attributes of a class that come and go, or hold addresses."""
_RANDOM_STATE = random.Random, np.random.Generator, np.random.RandomState


def is_library(module: str | None) -> bool:
    """Whether a module is Python's, radarjam's or an installed package's."""
    top = str(module).partition(".")[0]
    if top == "__main__" or top not in sys.modules:
        return False
    folder = import_folder(str(module)) or import_folder(top)
    known = top in sys.stdlib_module_names or top in OUR_PACKAGES
    return known or (holds_libraries(folder) if folder else top == module)


def _parts(value: Any) -> object:
    """What decides an object's behaviour. A library's classes and functions count by name."""
    if isinstance(value, FunctionType | type):
        cells = getattr(value, "__closure__", None) or ()
        closure = [[each.cell_contents] for each in cells if each != CellType()]
        if is_library(value.__module__):
            package = value.__module__.partition(".")[0]
            return package, value.__name__, closure if "<locals>" in value.__qualname__ else None
        if isinstance(value, type):
            members = vars(value).items()
            return value.__bases__, {k: v for k, v in members if not _BOOKKEEPING.fullmatch(k)}
        used = {name: each for name, each in globals_used(value).items() if name != "__file__"}
        return fingerprint(value.__code__), value.__defaults__, value.__kwdefaults__, closure, used
    if isinstance(value, ModuleType):
        own = {} if is_library(value.__name__) else vars(value)
        return value.__name__, {name: each for name, each in own.items() if name[:2] != "__"}
    if isinstance(value, BaseModel):
        given = {name: getattr(value, name) for name in value.model_fields_set}
        return given if is_library(type(value).__module__) else (type(value), given)
    if isinstance(value, property):
        return value.fget, value.fset
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):  # Cached or compiled.
        return wrapped
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return value.detach().cpu().double().numpy()
    if not isinstance(value, _RANDOM_STATE):  # A run seeds those itself.
        with suppress(TypeError):  # What `pickle` cannot take apart, such as a lock, is no setting.
            reduced = value.__reduce_ex__(4)
            return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    return type(value).__name__


def digest(value: object) -> str:
    """A digest of any object. The user's functions and classes count by code, others by name."""
    known: dict[int, tuple[object, str]] = {}  # It holds each object, so that no id is used twice.

    def visit(item: object) -> str:
        if item is None or isinstance(item, bool | int | float | complex | np.generic):
            return repr(item.item() if isinstance(item, np.generic) else item)
        if isinstance(item, str | bytes):
            return short_digest(item)
        if id(item) not in known:
            known[id(item)] = item, "itself"
            known[id(item)] = item, short_digest(",".join(contents(item)))
        return known[id(item)][1]

    def contents(item: Any) -> list[str]:
        if type(item) in (list, tuple):
            return ["list", *map(visit, item)]
        if type(item) is dict:
            return ["dict", *(visit(key) + visit(item[key]) for key in sorted(item, key=visit))]
        if isinstance(item, set | frozenset):
            return ["set", *sorted(map(visit, item))]
        if isinstance(item, np.ndarray) and not item.dtype.hasobject:
            return [str(item.dtype), str(item.shape), short_digest(item.tobytes())]
        return ["object", visit(_parts(item))]

    return short_digest(visit(value))


def name_of(value: object) -> str:
    """A class, a function or a `partial` as a person would write it."""
    if isinstance(value, partial):
        settings = ", ".join(f"{key}={name_of(each)}" for key, each in value.keywords.items())
        return name_of(value.func) + (f"({settings})" if settings else "")
    if not callable(value):
        text = reprlib.repr(value)
        return type(value).__name__ if text.startswith("<") else text
    name = getattr(value, "__name__", type(value).__name__)
    built_in = str(getattr(value, "__module__", "")).startswith("radarjam_agents")
    return str(getattr(value, "name", name) if built_in else name)


def readable(value: object) -> Any:
    """`value` as data for JSON. Functions and other objects appear by name."""
    if isinstance(value, np.ndarray | np.generic):
        return readable(value.tolist())
    if isinstance(value, Mapping | BaseModel):
        return {str(key): readable(each) for key, each in dict(value).items()}
    if isinstance(value, list | tuple):
        return list(map(readable, value))
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else name_of(value)
