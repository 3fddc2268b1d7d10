"""From the way that a user names an agent to an `AgentSpec`. None of the user's code runs here."""

import ast
import re
import sys
from collections.abc import Iterable, Mapping
from importlib.machinery import PathFinder
from importlib.util import find_spec
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.registry import AGENTS
from radarjam_bench.scoring.records.digests import digest, name_of, readable, short_digest
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.by_value import pack
from radarjam_envs.core.agent_protocol import import_factory
from radarjam_envs.core.settings import InputError, composed, look_up, require_extra

_LABEL = re.compile(r"([^=(]+)=(.+)", re.DOTALL)
_SETTINGS = re.compile(r"(.+?)(\([^()=]*(?:=.*)?\))", re.DOTALL)


def listed(given: Any) -> list[Any]:
    """One item, or several, as a list."""
    one = isinstance(given, str) or hasattr(given, "model_fields_set")
    return list(given) if isinstance(given, Iterable) and not one else [given]


def _literal_settings(text: str, given: str) -> dict[str, Any]:
    try:
        call = ast.parse(f"agent{text}", mode="eval").body
        if isinstance(call, ast.Call) and not call.args and isinstance(call.func, ast.Name):
            settings = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
            if None not in settings and len(settings) == len(call.keywords):
                return settings  # type: ignore[return-value]
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise InputError(
        f"agent {given!r}: settings must be distinct names with literal values, "
        "as in dql(bonus=0.3, exploration='epsilon')"
    )


def _names_a_file(text: str) -> bool:
    return len(text) < 255 and any(
        Path(each).expanduser().is_file() for each in (text, text.rpartition(":")[0])
    )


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
    return AgentSpec(name, name, "source", name, folder=str(folder))


def _from_target(target: str, given: str) -> AgentSpec:
    path = Path(target).expanduser()
    if target.endswith(".py"):
        raise InputError(f"agent {given!r}: name its class too, as in {target}:MyAgent")
    if path.suffix == ".npz" or (target.casefold() not in AGENTS and _names_a_file(f"{target}:")):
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
    return AgentSpec(name, name, "built-in", name)


def _from_text(given: str) -> AgentSpec:
    label, target, settings = "", given.strip(), dict[str, Any]()
    if not _names_a_file(target.partition("(")[0]) and (match := _LABEL.fullmatch(target)):
        label, target = map(str.strip, match.groups())
    if not _names_a_file(target) and (match := _SETTINGS.fullmatch(target)):
        target, settings = match[1].strip(), _literal_settings(match[2], given)
    spec = _from_target(target, given)
    written = ", ".join(f"{key}={value!r}" for key, value in settings.items())
    name = label or spec.name + (f"({written})" if settings else "")
    return spec._replace(name=name, digest=digest((spec.digest, settings)), settings=settings)


def _from_object(factory: Any) -> AgentSpec:
    name, settings = name_of(factory), readable(getattr(factory, "keywords", {}))
    content = pack(import_factory("agent", factory), f"agent {name!r}")
    script = getattr(sys.modules["__main__"], "__file__", None)
    folder = Path(script).absolute().parent if script else Path.cwd()
    return AgentSpec(name, digest(factory), "object", name, settings, str(folder), content)


def find_agent(given: Any, label: Any = None) -> AgentSpec:
    """A name such as `small=mine.py:Agent(size=8)`, a checkpoint's path, or any factory."""
    spec = _from_text(fspath(given)) if isinstance(given, str | PathLike) else _from_object(given)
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
