"""From the way that a user names an agent to an `AgentSpec`. None of the user's code runs here."""

import ast
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.registry import AGENTS
from radarjam_bench.scoring.records.digests import digest, name_of, readable, short_digest
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.by_value import pack
from radarjam_envs.core.agent_protocol import import_factory
from radarjam_envs.core.settings import InputError, composed, look_up, require_extra


def listed(given: Any) -> list[Any]:
    """One item, or several, as a list."""
    one = isinstance(given, str) or hasattr(given, "model_fields_set")
    return list(given) if isinstance(given, Iterable) and not one else [given]


def _without_settings(text: str, given: str) -> tuple[str, dict[str, Any]]:
    """Split `name(key=literal, ...)`. A label or a path may have brackets too."""
    for start in [index for index, character in enumerate(text) if character == "("]:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            call = ast.parse(f"agent{text[start:]}", mode="eval").body
            if isinstance(call, ast.Call) and not call.args and isinstance(call.func, ast.Name):
                settings = {each.arg or "": ast.literal_eval(each.value) for each in call.keywords}
                if "" not in settings and len(settings) == len(call.keywords):
                    return text[:start].strip(), settings
    raise InputError(
        f"agent {given!r}: settings must be distinct names with literal values, "
        "as in dql(bonus=0.3, exploration='epsilon')"
    )


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (Path would raise.)


def _source_of(place: str, given: str) -> tuple[Path, Path]:
    """The folder from which a module or a file is imported, and its file."""
    if place.endswith(".py"):
        if not (file := Path(place).expanduser().absolute()).is_file():
            raise InputError(f"agent {given!r}: there is no file {file}")
        return file.parent, file
    top = place.partition(".")[0]
    spec = top.isidentifier() and (PathFinder.find_spec(top, [str(Path.cwd())]) or find_spec(top))
    for location in (spec.submodule_search_locations or [spec.origin or ""]) if spec else ():
        stem = Path(location).parent.joinpath(*place.split("."))
        for file in (stem / "__init__.py", stem.with_suffix(".py")):
            if file.is_file():
                return Path(location).parent, file
    raise InputError(f"agent {given!r}: there is no module {place!r}")


def _from_source(target: str, given: str) -> AgentSpec:
    place, _, attribute = target.rpartition(":")
    folder, file = _source_of(place, given)
    try:
        text = ast.unparse(ast.parse(file.read_bytes(), file))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file}: {error}") from None
    # Looking for the word catches a misspelt class without running the user's code.
    if not re.search(rf"\b{re.escape(attribute.partition('.')[0])}\b|import \*", text):
        raise InputError(f"agent {given!r}: {file} has no {attribute!r}")
    name = f"{file.name if place.endswith('.py') else place}:{attribute}"
    return AgentSpec(
        name, name, "source", name, folder=str(folder), package=place.partition(".")[0]
    )


def _from_target(target: str, given: str) -> AgentSpec:
    path = Path(target).expanduser()
    if target.endswith(".py"):
        raise InputError(f"agent {given!r}: name its class too, as in {target}:MyAgent")
    if path.suffix == ".npz" or (target.casefold() not in AGENTS and _is_file(target)):
        try:
            Checkpoint.read(path)
        except (InputError, OSError) as error:
            raise InputError(f"agent {given!r}: cannot load {path}: {error}") from None
        content = path.read_bytes()
        return AgentSpec(target, short_digest(content), "checkpoint", target, content=content)
    if ":" in target:
        return _from_source(target, given)
    name = look_up("agent", target, {name: name for name in AGENTS})
    if AGENTS[name].target.startswith("sb3"):
        require_extra("sb3", "stable_baselines3", "sb3_contrib")
    if AGENTS[name].target.startswith("neural"):
        require_extra("torch", "torch")
    return AgentSpec(name, name, "built-in", name)


def _from_text(given: str) -> AgentSpec:
    label, target, settings = "", given.strip(), dict[str, Any]()
    # A path may hold an equals sign or brackets of its own, as in runs/lr=0.1/radar.npz.
    if not _is_file(target) and target.endswith(")"):
        target, settings = _without_settings(target, given)
    is_path = _is_file(target) or _is_file(target.rpartition(":")[0])
    if not is_path and "=" in target[1:]:
        label, target = map(str.strip, target.split("=", 1))
    spec = _from_target(target, given)
    written = ", ".join(f"{key}={value!r}" for key, value in settings.items())
    name = label or spec.name + (f"({written})" if settings else "")
    return spec._replace(name=name, digest=digest((spec.digest, settings)), settings=settings)


def _from_object(factory: Any) -> AgentSpec:
    name, settings = name_of(factory), readable(getattr(factory, "keywords", {}))
    content = pack(import_factory("agent", factory), f"agent {name!r}")
    script = getattr(sys.modules["__main__"], "__file__", None)
    folder = Path(script).absolute().parent if script else Path.cwd()
    package = str(getattr(getattr(factory, "func", factory), "__module__", "")).partition(".")[0]
    return AgentSpec(name, digest(factory), "object", name, settings, str(folder), content, package)


def find_agent(given: Any, label: Any = None) -> AgentSpec:
    """A name such as `small=mine.py:Agent(size=8)`, a checkpoint's path, or any factory."""
    named = isinstance(given, str | os.PathLike)
    spec = _from_text(os.fspath(given)) if named else _from_object(given)
    name = composed(spec.name if label is None else str(label))
    if not name.strip():
        raise InputError(f"agent {spec.name!r}: its label is empty")
    return spec._replace(name=name)


def find_agents(given: Any) -> list[AgentSpec]:
    """The distinct agents among those given. A dictionary's keys are their labels."""
    pairs = given.items() if isinstance(given, Mapping) else [(None, a) for a in listed(given)]
    specs: dict[str, AgentSpec] = {}
    for label, each in pairs:
        spec = find_agent(each, label)
        other = specs.setdefault(spec.name, spec)
        if (other.digest, other.folder) != (spec.digest, spec.folder):
            raise InputError(
                f"two different agents have the same name, {spec.name!r}: "
                "give one a label, as in new=mine.py:Agent"
            )
    return list(specs.values())
