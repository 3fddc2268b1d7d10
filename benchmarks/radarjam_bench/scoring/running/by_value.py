"""Send objects to a run's process as they are now, with the code of a script or a notebook."""

import importlib
import io
import pickle
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
from pydantic import BaseModel

from radarjam_agents.user_code import import_folder
from radarjam_bench.scoring.records.digests import is_library
from radarjam_envs.core.settings import InputError


def script_folder() -> Path:
    """The folder of the user's script, or the working folder of a notebook."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    return Path(script).absolute().parent if script else Path.cwd()


def users_modules(folders: set[Path | None]) -> list[str]:
    """The loaded modules that were imported from any of these folders, but for libraries."""
    names = [name for name in list(sys.modules) if not is_library(name)]
    return [name for name in names if import_folder(name) in folders - {None}]


def leaves(value: object) -> Iterator[object]:
    """The values inside some settings, at any depth."""
    if isinstance(value, partial):
        value = value.func, value.args, value.keywords
    if isinstance(value, Mapping | BaseModel):
        value = list(dict(value).items())
    if isinstance(value, list | tuple):
        for each in value:
            yield from leaves(each)
    else:
        yield value


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle, with a list of the classes and functions that it has sent from `modules`."""

    def __init__(self, file: io.BytesIO, modules: set[str]) -> None:
        super().__init__(file)
        self._modules = modules
        self.definitions: list[type | FunctionType] = []

    def reducer_override(self, value: object) -> object:
        if isinstance(value, type | FunctionType) and value.__module__ in self._modules:
            self.definitions.append(value)
        return super().reducer_override(value)


def _file_of(module: str) -> Path | None:
    """A loaded module's file, which tells it from another folder's module of the same name."""
    return None if module == "__main__" else Path(str(sys.modules[module].__file__)).absolute()


def pack(value: object, what: str) -> bytes:
    """Pickle `value` with the user's modules as they are now, after any `config.rate = 0.1`.

    They are those of the script's folder, and of the folders that define what is in `value`.
    `what` names the value in an error.
    """
    homes = {str(getattr(each, "__module__", "")) for each in leaves(value)}
    names = users_modules({script_folder(), *map(import_folder, homes)})
    packer = _Packer(file := io.BytesIO(), {"__main__", *names})
    with ExitStack() as undo:
        for name in set(names) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            packer.dump(value)
            packer.dump([(each, _file_of(each.__module__)) for each in packer.definitions])
        except Exception as error:
            raise InputError(
                f"{what} cannot be sent to a run's process: {error}. Create such things in the "
                "agent's __init__, or put it in a file and name it as file.py:Class"
            ) from error
    return file.getvalue()


def unpack(packed: bytes) -> Any:
    """What `pack` was given. Its classes go back in their modules, where `pickle` finds them."""
    loader = pickle.Unpickler(io.BytesIO(packed))
    value = loader.load()
    for each, file in loader.load():
        with suppress(ModuleNotFoundError):  # Another machine need not have it.
            module = importlib.import_module(each.__module__)
            if each.__qualname__.isidentifier() and _file_of(each.__module__) == file:
                setattr(module, each.__qualname__, each)
    return value
