"""Deep copies that share whatever cannot be copied, such as an open log or a thread pool."""

import enum
import io
import pickle
import random
import sys
from collections.abc import Iterable
from contextlib import suppress
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from radarjam_agents.budget import BudgetedEnv, BudgetedVectorEnv
from radarjam_bench.scoring.records.digests import cell_contents, is_users_module
from radarjam_envs.core.streams import agent_seed

_LIVE_RESOURCES = {
    *("asyncio", "concurrent", "logging", "multiprocessing", "queue"),
    *("socket", "subprocess", "tempfile", "threading"),
}
"""Modules whose objects are shared whole. Half of a thread pool would be of no use."""

_NEVER_COLLECTED: list[Any] = []
"""Copies with a `__del__`, which could close what they share with the original."""


def _shared(index: int) -> Any:
    """Stands for a shared object in a pickle. `Snapshot.copy` supplies the real function."""


def _closure(original: FunctionType, cells: tuple[CellType, ...], defaults: Any) -> FunctionType:
    function = FunctionType(original.__code__, original.__globals__, None, defaults, cells)
    function.__kwdefaults__, function.__dict__ = original.__kwdefaults__, original.__dict__
    return function


def _fill(cell: CellType, contents: list[Any]) -> None:
    for value in contents:
        cell.cell_contents = value


def _set_attributes(value: Any, attributes: dict[str, Any]) -> None:
    vars(value).update(attributes)


class _Original:
    """Holds an object that is to be shared, though others of its type are copied."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _Copier(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self.shared: list[Any] = []
        self.generators: list[Any] = []
        self.finalised: list[Any] = []
        torch_generator = getattr(sys.modules.get("torch"), "Generator", random.Random)
        self._random = random.Random, np.random.Generator, np.random.RandomState, torch_generator

    def reducer_override(self, value: Any) -> Any:
        if value is _shared:
            return NotImplemented
        try:
            reduced = self._reduced(value)
        except Exception:
            reduced = None
        if not isinstance(reduced, tuple):
            self.shared.append(value.value if isinstance(value, _Original) else value)
            return _shared, (len(self.shared) - 1,)
        if isinstance(value, self._random):
            self.generators.append(value)
        elif hasattr(type(value), "__del__"):
            self.finalised.append(value)
        return reduced

    def _reduced(self, value: Any) -> Any:
        """How to rebuild `value`, or None to share it."""
        if isinstance(value, FunctionType):
            # A lambda that closes over the agent must close over the copy.
            local = "<locals>" in value.__qualname__
            parts = _Original(value), value.__closure__ or (), value.__defaults__
            return (_closure, parts) if local else None
        if isinstance(value, CellType):
            return CellType, (), cell_contents(value), None, None, _fill
        if isinstance(value, MethodType):
            return MethodType, (value.__func__, value.__self__)
        if isinstance(value, BuiltinMethodType):
            owner, name = value.__self__, value.__name__
            bound = not isinstance(owner, ModuleType) and getattr(owner, name, None) == value
            return (getattr, (owner, name)) if bound else None
        unique = type | ModuleType | BudgetedEnv | BudgetedVectorEnv | _Original
        modules = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
        if isinstance(value, unique) or type(value) is object or modules & _LIVE_RESOURCES:
            return None
        reduced = value.__reduce_ex__(4)
        if hasattr(type(value), "__getattr__") and not hasattr(type(value), "__setstate__"):
            # Loading would ask the empty copy for `__setstate__`, which a proxy cannot answer.
            plain = isinstance(reduced, tuple) and len(reduced) == 5 and type(reduced[2]) is dict
            return (*reduced, _set_attributes) if plain else reduced
        return reduced


def _reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        getattr(generator, "manual_seed", generator.seed)(seed)


def _namespaces(definitions: Iterable[Any]) -> list[Any]:
    """The user's classes, and the globals of the user's modules and functions."""
    found = list(definitions)
    for name, module in list(sys.modules.items()):
        if name not in ("__main__", "__mp_main__") and is_users_module(name):
            classes = [each for each in vars(module).values() if isinstance(each, type)]
            found += [vars(module), *(each for each in classes if each.__module__ == name)]
    found = [each.__globals__ if isinstance(each, FunctionType) else each for each in found]
    return list({id(each): each for each in found if not isinstance(each, enum.EnumType)}.values())


def _variables(namespace: Any) -> dict[str, Any]:
    items = (namespace if isinstance(namespace, dict) else vars(namespace)).items()
    return {name: value for name, value in items if not name.startswith("__")}


class Snapshot:
    """`value` as it is now, with the variables of the user's modules and classes.

    `definitions` are the classes and functions that belong to no module, as a notebook's do.
    """

    def __init__(self, value: Any, definitions: Iterable[Any] = ()) -> None:
        self._namespaces, self._file = _namespaces(definitions), io.BytesIO()
        copier = _Copier(self._file)
        copier.dump((value, list(map(_variables, self._namespaces))))
        copier.dump((copier.generators[:], copier.finalised[:]))
        self._shared = copier.shared

    def copy(self, seed: int | None = None) -> Any:
        """Put the variables back, and return a new copy. `seed` seeds its random generators."""
        shared = self._shared

        class Loader(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                return shared.__getitem__

        self._file.seek(0)
        loader = Loader(self._file)
        (value, saved), (generators, finalised) = loader.load(), loader.load()
        _NEVER_COLLECTED.extend(finalised)
        for place, generator in enumerate(generators if seed is not None else ()):
            _reseed(generator, agent_seed(seed, place))
        for namespace, variables in zip(self._namespaces, saved, strict=True):
            _restore(namespace, variables)
        return value


def _restore(namespace: Any, variables: dict[str, Any]) -> None:
    now, is_class = _variables(namespace), isinstance(namespace, type)
    for name in now.keys() - variables.keys():
        if not isinstance(now[name], ModuleType):
            delattr(namespace, name) if is_class else namespace.pop(name)
    for name, value in variables.items():
        if name not in now or now[name] is not value:
            with suppress(TypeError):  # A class from a compiled extension cannot change anyway.
                setattr(namespace, name, value) if is_class else namespace.update({name: value})
