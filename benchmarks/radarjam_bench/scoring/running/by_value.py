"""Send objects to a run's process as they are now, with the code of a script or a notebook."""

import importlib
import io
import pickle
import sys
from contextlib import ExitStack, suppress
from types import FunctionType
from typing import Any

import cloudpickle

from radarjam_bench.scoring.records.digests import is_users_module
from radarjam_envs.core.settings import InputError

DEFINITIONS: list[Any] = []
"""The classes and functions that this process has received."""


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.definitions: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and is_users_module(value.__module__):
            self.definitions.append(value)
        return super().reducer_override(value)


def _packed(value: Any, modules: list[str]) -> bytes:
    with ExitStack() as undo:
        for name in set(modules) - cloudpickle.list_registry_pickle_by_value():
            if getattr(module := sys.modules.get(name), "__name__", None) == name:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        packer = _Packer(file := io.BytesIO())
        packer.dump(value)
        packer.dump(packer.definitions[:])
        return file.getvalue()


def pack(value: Any, what: str) -> bytes:
    """The user's modules go by value, so that `config.rate = 0.1` in a script takes effect."""
    with suppress(Exception):  # A module holds an open file, say. The run can import it instead.
        return _packed(value, [name for name in list(sys.modules) if is_users_module(name)])
    try:
        return _packed(value, [])
    except Exception as error:
        raise InputError(
            f"{what} cannot be sent to a run's process: {error}. Create such things in the "
            "agent's __init__, or put it in a file and name it as file.py:Class"
        ) from error


def unpack(packed: bytes) -> Any:
    """What `pack` was given. Its classes go back in their modules, where `pickle` finds them."""
    loader = pickle.Unpickler(io.BytesIO(packed))
    value, definitions = loader.load(), loader.load()
    for each in definitions:
        if each.__qualname__.isidentifier():
            with suppress(Exception):  # Its module need not be importable here.
                setattr(importlib.import_module(each.__module__), each.__qualname__, each)
    DEFINITIONS.extend(definitions)
    return value
