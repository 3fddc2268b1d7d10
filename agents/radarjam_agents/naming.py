"""Agents' names, such as `dql`, `small=mine.py:Agent(size=8)` or `radar.npz`.

Reading a name runs none of the user's code. `factory_named` is the entry point through which the
environments read an `opponent=` or an `inner=`.
"""

import ast
import os
import re
import sys
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.registry import AGENTS, agent_class, restore
from radarjam_agents.user_code import UserCode, import_folder, short_digest
from radarjam_envs.core.agent_protocol import Factory, import_factory
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, look_up, require_extra

FILES_READ: dict[Path, str] = {}
"""A digest of each source file and checkpoint that `factory_named` has read in this process."""


class StoredAgent(NamedTuple):
    """A checkpoint, as it was when it was named."""

    path: Path
    digest: str
    header: Checkpoint
    arrays: dict[str, Array]

    def build(self, env: object, seed: int, /, **settings: object) -> Any:
        """The agent, with `settings` in place of those that it was saved with."""
        header = self.header.model_copy(update={"settings": self.header.settings | settings})
        arrays = {name: array.copy() for name, array in self.arrays.items()}
        agent = restore(header, arrays, env, self.path)
        if "sample_after_eval" in settings:  # What `eval` chose was saved with the weights.
            agent.eval()
        agent.gains_from_practice = False  # A checkpoint plays as it is.
        return agent


class NamedAgent(NamedTuple):
    """What a name says. A built-in agent has neither `code` nor `checkpoint`."""

    target: str
    """What it is: `dql`, `mine.py:Agent`, `mine:Agent` or `radar.npz`."""
    settings: dict[str, Any]
    label: str = ""
    code: UserCode | None = None
    checkpoint: StoredAgent | None = None

    @property
    def name(self) -> str:
        """Its label, or else its target and settings."""
        written = ", ".join(f"{key}={value!r}" for key, value in self.settings.items())
        return self.label or self.target + (f"({written})" if written else "")

    def load(self, as_script: bool = False) -> Factory:
        """Its factory. This runs the user's code, with `as_script` as for `UserCode.load`."""
        if self.code:
            module: Any = self.code.load(as_script)
            attribute = self.target.rpartition(":")[2]
            try:
                factory = import_factory("agent", reduce(getattr, attribute.split("."), module))
            except AttributeError:
                raise InputError(f"{module.__file__} has no {attribute!r}") from None
        else:
            factory = self.checkpoint.build if self.checkpoint else agent_class(self.target)
        return partial(factory, **self.settings) if self.settings else factory


def _without_settings(text: str) -> tuple[str, dict[str, Any]]:
    """Split `name(key=literal, ...)`. A label or a path may have brackets too."""
    for start in [index for index, character in enumerate(text) if character == "("]:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            call = ast.parse(f"agent{text[start:]}", mode="eval").body
            if isinstance(call, ast.Call) and not call.args and isinstance(call.func, ast.Name):
                settings = {each.arg or "": ast.literal_eval(each.value) for each in call.keywords}
                if "" not in settings and len(settings) == len(call.keywords):
                    return text[:start].strip(), settings
    raise InputError(
        "settings must be distinct names with literal values, "
        "as in dql(bonus=0.3, exploration='epsilon')"
    )


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (Path would raise.)


def _from_source(target: str) -> NamedAgent:
    place, _, attribute = target.rpartition(":")
    if place.endswith(".py"):
        file = Path(os.path.abspath(Path(place).expanduser()))  # noqa: PTH100 (It drops "..".)
        if not file.is_file():
            raise InputError(f"there is no file {file}")
        code = UserCode.of_file(file)
        place = file.name
    else:
        code = UserCode.of_module(place)
    path, source = next(iter(code.sources.items()))
    # Looking for the word catches a misspelt class without running the user's code.
    word = re.escape(attribute.partition(".")[0])
    if not re.search(rf"\b{word}\b|import \*|__getattr__", ast.unparse(ast.parse(source))):
        raise InputError(f"{code.folder / path} has no {attribute!r}")
    return NamedAgent(f"{place}:{attribute}", {}, code=code)


def _from_checkpoint(target: str) -> NamedAgent:
    path = Path(target).expanduser()
    try:
        stored = StoredAgent(path, short_digest(path.read_bytes()), *Checkpoint.read(path))
    except (InputError, OSError) as error:
        raise InputError(f"cannot load {path}: {error}") from None
    return NamedAgent(target, {}, checkpoint=stored)


def _built_in(target: str) -> NamedAgent:
    name = look_up("agent", target, {name: name for name in AGENTS})
    if AGENTS[name].target.startswith("sb3"):
        require_extra("sb3", "stable_baselines3", "sb3_contrib")
    if AGENTS[name].target.startswith("neural"):
        require_extra("torch", "torch")
    return NamedAgent(name, {})


def read_name(given: str) -> NamedAgent:
    """What a name stands for, or an error that says what is wrong with it."""
    label = ""
    target = given.strip()
    settings: dict[str, Any] = {}
    try:
        # A path may hold an equals sign or brackets of its own, as in runs/lr=0.1/radar.npz.
        if not _is_file(target) and target.endswith(")"):
            target, settings = _without_settings(target)
        is_path = _is_file(target) or _is_file(target.rpartition(":")[0])
        if not is_path and "=" in target[1:]:
            label, target = map(str.strip, target.split("=", 1))
        if target.endswith(".py"):
            raise InputError(f"name its class too, as in {target}:MyAgent")
        if target.endswith(".npz") or (target.casefold() not in AGENTS and _is_file(target)):
            return _from_checkpoint(target)._replace(label=label, settings=settings)
        if ":" in target:
            return _from_source(target)._replace(label=label, settings=settings)
    except InputError as error:
        raise InputError(f"agent {given!r}: {error}") from None
    return _built_in(target)._replace(label=label, settings=settings)


def _reseeded(build: Factory, env: object, seed: int) -> Any:
    """A checkpoint's agent with a new random state. With its own, all copies would play alike."""
    agent: Any = build(env, seed)
    agent.reseed(seed)
    return agent


def factory_named(name: str) -> Factory:
    """The factory of an agent that plays inside an environment."""
    module = name.rpartition(":")[0]
    if module in sys.modules and import_folder(module) is None:  # A script or a notebook.
        return import_factory("agent", name)
    named = read_name(name)
    if code := named.code:
        FILES_READ.update({code.folder / path: each for path, each in code.digests().items()})
    if stored := named.checkpoint:
        FILES_READ[stored.path.absolute()] = stored.digest
        return partial(_reseeded, named.load())
    return named.load()
