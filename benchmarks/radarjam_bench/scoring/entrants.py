"""An agent as named on the command line, in a form that can be sent to any worker."""

import re
import reprlib
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from radarjam_agents.registry import AGENTS, agent_class
from radarjam_bench.scoring.results import short_digest
from radarjam_envs.core.agent_protocol import Factory, import_factory
from radarjam_envs.core.settings import InputError, look_up


class Entrant(NamedTuple):
    """A built-in agent, or the user's code as it stood when the command began."""

    name: str
    digest: str
    """Changes when the agent's code does."""
    target: str = ""
    """`module:Class`, under `root`. It is empty for a built-in agent or a `pickled` factory."""
    root: str = ""
    sources: tuple[tuple[str, bytes], ...] = ()
    """The module and the local modules that it imports, by path under `root`."""
    pickled: bytes = b""

    @property
    def built_in(self) -> bool:
        """Whether it is one of the project's own."""
        return not (self.target or self.pickled)

    def named(self, label: str) -> "Entrant":
        """The same agent under another name."""
        pickled = cloudpickle.dumps(agent_class(self.name)) if self.built_in else self.pickled
        return self._replace(name=str(label), pickled=pickled)

    @contextmanager
    def loaded(self) -> Iterator[Factory]:
        """Yield its factory. This runs the user's code, so call it in a process of its own."""
        if not self.target:
            yield cloudpickle.loads(self.pickled) if self.pickled else agent_class(self.name)
            return
        with tempfile.TemporaryDirectory() as spare:
            # In place, it finds its data files. On another machine or after an edit, a copy runs.
            root = Path(self.root if self._unchanged() else spare)
            for path, source in self.sources if root == Path(spare) else ():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(source)
            for path, _ in self.sources:
                sys.modules.pop(_module_name(Path(path)), None)
            sys.path.insert(0, str(root))
            sys.dont_write_bytecode = True  # Its timestamps are too coarse to notice a quick edit.
            yield self._import(root)

    def _unchanged(self) -> bool:
        with suppress(OSError):
            return all(Path(self.root, path).read_bytes() == text for path, text in self.sources)
        return False

    def _import(self, root: Path) -> Factory:
        module, _, attribute = self.target.partition(":")
        if not module.endswith(".py"):
            return import_factory("agent", self.target)
        spec = spec_from_file_location(f"radarjam_entrant_{self.digest}", root / module)
        assert spec and spec.loader
        loaded = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(loaded)
        return import_factory("agent", f"{spec.name}:{attribute}")


def _module_name(path: Path) -> str:
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def _installed(path: Path) -> bool:
    return any(path.is_relative_to(sysconfig.get_path(place)) for place in ("purelib", "stdlib"))


def _digest(*parts: Any) -> str:
    return short_digest(repr(parts))


def _local_sources(file: Path, root: Path, module: str | None) -> tuple[tuple[str, bytes], ...]:
    """`file`, and whatever it imports from under `root`. Nothing is executed to find them."""
    finder = ModuleFinder([str(root)])
    try:
        finder.import_hook(module) if module else finder.run_script(str(file))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{getattr(error, 'filename', None) or file}: {error}") from None
    found = {file, *(Path(name) for each in finder.modules.values() if (name := each.__file__))}  # type: ignore[attr-defined]
    return tuple(sorted((path.relative_to(root).as_posix(), path.read_bytes()) for path in found))


def _from_source(given: str) -> Entrant:
    place, _, attribute = given.rpartition(":")
    if place.endswith(".py"):
        file = Path(place).expanduser().absolute()
        if not file.is_file():
            raise InputError(f"agent {given!r}: there is no file {file}")
        root, target, sources = file.parent, file.name, _local_sources(file, file.parent, None)
    else:
        root, target = _root_of(place), place
        stem = root.joinpath(*place.split("."))
        file = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if not file.is_file():
            raise InputError(f"agent {given!r}: there is no module {place!r}")
        if _installed(root):  # So workers have it too.
            package = sorted((root / place.partition(".")[0]).rglob("*.py"))
            return Entrant(given, _digest(given, *map(Path.read_bytes, (file, *package))), given)
        sources = _local_sources(file, root, place)
    # Looking for the word catches a misspelt class without running the user's code.
    text = file.read_bytes().decode(errors="replace")
    if not re.search(rf"\b{re.escape(attribute.partition('.')[0])}\b|import \*", text):
        raise InputError(f"agent {given!r}: {file} has no {attribute!r}")
    name = f"{target}:{attribute}"
    return Entrant(name, _digest(name, sources), name, str(root), sources)


def _root_of(module: str) -> Path:
    """The folder from which a module is imported. The working folder comes first."""
    top = module.partition(".")[0]
    spec = top.isidentifier() and (PathFinder.find_spec(top, [str(Path.cwd())]) or find_spec(top))
    if not spec or not (places := list(spec.submodule_search_locations or [spec.origin or ""])):
        raise InputError(f"agent: there is no module {module!r}")
    return Path(places[0]).parent


def _pickled_with_sources(factory: Any, module: Any) -> tuple[bytes, Any]:
    """A factory from the user's own module goes by value, with the globals that it uses."""
    file = Path(getattr(module, "__file__", None) or "").absolute()
    if not file.is_file() or _installed(file) or module.__name__.startswith("radarjam_"):
        return cloudpickle.dumps(factory), ()
    # The rest of its own file, such as the call to `bench`, may change freely.
    imported = [each for each in _local_sources(file, file.parent, None) if each[0] != file.name]
    cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(factory), imported
    finally:
        cloudpickle.unregister_pickle_by_value(module)


def _from_object(factory: Any) -> Entrant:
    """A class or another factory. A `partial` is named with its keywords."""
    core = factory.func if isinstance(factory, partial) else factory
    pickled, sources = _pickled_with_sources(factory, sys.modules.get(core.__module__))
    name = getattr(core, "__name__", type(core).__name__)
    if core.__module__.startswith("radarjam_"):
        name = getattr(core, "name", name)
    if keywords := getattr(factory, "keywords", None):
        name += f"({', '.join(f'{key}={reprlib.repr(value)}' for key, value in keywords.items())})"
    # cloudpickle tags each class with a random id, which says nothing of what the class does.
    content = re.sub(rb"\x8c [0-9a-f]{32}\x94", b"", pickled)
    return Entrant(name, _digest(name, content, sources, _own_code()), pickled=pickled)


def _own_code() -> list[bytes]:
    return [
        path.read_bytes()
        for package in ("radarjam_envs", "radarjam_agents")
        for path in sorted(Path(sys.modules[package].__path__[0]).rglob("*.py"))
    ]


def find_entrant(given: str | Factory) -> Entrant:
    """A built-in name, `file.py:Class`, `module:Class`, or a class or other factory."""
    if not isinstance(given, str):
        return _from_object(import_factory("agent", given))
    if ":" in given:
        return _from_source(given)
    if given.endswith(".py"):
        raise InputError(f"agent {given!r}: name its class too, as in {given}:MyAgent")
    name = look_up("agent", given, {name: name for name in AGENTS})
    return Entrant(name, _digest(name, *_own_code()))
