"""An agent, given by name or as an object, in a form that can be sent to a run's process."""

import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import radarjam_agents
from radarjam_agents.configs import tables_of
from radarjam_agents.naming import NamedAgent, StoredAgent, read_name
from radarjam_agents.user_code import UserCode, import_folder, short_digest
from radarjam_bench.scoring.records.digests import digest, name_of, readable
from radarjam_bench.scoring.running.by_value import pack, script_folder, unpack, users_modules
from radarjam_envs.core.agent_protocol import Factory, import_factory
from radarjam_envs.core.settings import InputError, composed, look_up

GivenAgent: TypeAlias = str | os.PathLike[str] | Factory
GivenAgents: TypeAlias = GivenAgent | Iterable[GivenAgent] | Mapping[str, GivenAgent]

# A source file's key starts with one of these, so it stays the same when a project is moved.
_OWN = "<agent>/"
_BUILT_IN = "<radarjam_agents>/"


class AgentSpec(NamedTuple):
    """Which agent, with which settings, under which name."""

    name: str
    target: str
    settings: dict[str, Any]
    digest: str
    """A digest of its settings, and of a checkpoint's content or an object's code and variables."""
    inputs: dict[str, str]
    """A digest of each of its source files."""
    source: NamedAgent | bytes
    """What its name says, or the packed object."""
    folder: Path | None = None
    """Where its code is, if that is the user's."""

    @property
    def checkpoint(self) -> StoredAgent | None:
        """The checkpoint that it is, if it is one."""
        return None if isinstance(self.source, bytes) else self.source.checkpoint

    def load(self, as_script: bool = False) -> Factory:
        """Its factory. This runs the user's code, so call it only in a run's process."""
        if isinstance(self.source, bytes):
            return unpack(self.source)  # type: ignore[no-any-return]
        return self.source.load(as_script)

    def inputs_imported(self) -> dict[str, str]:
        """`inputs`, and the modules of its folder that this process has imported in other ways."""
        if self.folder is None:
            return self.inputs
        names = users_modules({self.folder})
        files = [Path(str(sys.modules[name].__file__)).absolute() for name in names]
        keys = [_OWN + file.relative_to(self.folder).as_posix() for file in files]
        return self.inputs_now(keys) | self.inputs

    def inputs_now(self, keys: Iterable[str]) -> dict[str, str]:
        """The digest that each of these files of its folder has now."""
        own = [key for key in keys if key.startswith(_OWN)]
        files = {key: self.folder / key.removeprefix(_OWN) for key in own} if self.folder else {}
        return {
            key: short_digest(file.read_bytes()) if file.is_file() else "absent"
            for key, file in files.items()
        }


@cache
def _built_in_inputs(name: str) -> dict[str, str]:
    """The modules that a built-in agent imports from its package, and its files' settings."""
    package = Path(radarjam_agents.__path__[0])
    module = (
        look_up("agent", name, radarjam_agents.AGENTS).target.partition(":")[0].replace(".", "/")
    )
    code = UserCode.of_file(package / f"{module}.py", package.parent)
    files = [package.parent / path for path in code.sources]
    files += [each for file in files for each in file.parent.glob("*.toml")]
    return {
        _BUILT_IN + file.relative_to(package).as_posix(): short_digest(file.read_bytes())
        for file in files
    } | {f"{_BUILT_IN}configs/tasks.toml": digest(tables_of(name))}


def _from_name(given: str) -> AgentSpec:
    named = read_name(given)
    identity = named.target
    folder = None
    if named.code:
        inputs = {_OWN + path: each for path, each in named.code.digests().items()}
        folder = named.code.folder
    elif named.checkpoint:
        identity = named.checkpoint.digest
        inputs = _built_in_inputs(named.checkpoint.header.agent)
    else:
        inputs = _built_in_inputs(named.target)
    settings = named.settings
    return AgentSpec(
        named.name, named.target, settings, digest((identity, settings)), inputs, named, folder
    )


def _from_object(factory: Factory) -> AgentSpec:
    name = name_of(factory)
    settings = readable(getattr(factory, "keywords", {}))
    packed = pack(import_factory("agent", factory), f"agent {name!r}")
    made = getattr(factory, "func", factory)
    module = str(getattr(made, "__module__", ""))
    folder: Path | None = import_folder(module) or script_folder()
    inputs = {}
    if module.startswith("radarjam_agents.") and name_of(made) in radarjam_agents.AGENTS:
        folder = None
        inputs = _built_in_inputs(name_of(made))
    return AgentSpec(name, name, settings, digest(factory), inputs, packed, folder)


def find_agent(given: GivenAgent, label: object = None) -> AgentSpec:
    """The agent of a name such as `small=mine.py:Agent(size=8)`, a checkpoint or a factory."""
    if isinstance(given, str | os.PathLike):
        spec = _from_name(os.fspath(given))
    else:
        spec = _from_object(given)
    name = composed(spec.name if label is None else str(label))
    if not name.strip():
        raise InputError(f"agent {spec.name!r}: its label is empty")
    return spec._replace(name=name)


def find_agents(given: GivenAgents) -> list[AgentSpec]:
    """The distinct agents among those given. A dictionary's keys are their labels."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    pairs = given.items() if isinstance(given, Mapping) else [(None, each) for each in given]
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
