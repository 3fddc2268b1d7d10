"""An agent in a form that can be sent to a run's process, and loaded there."""

import ast
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, Literal, NamedTuple

from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.registry import agent_class, load
from radarjam_bench.scoring.records.digests import in_a_library, short_digest
from radarjam_bench.scoring.running.by_value import unpack
from radarjam_envs.core.agent_protocol import Factory, import_factory


class AgentSpec(NamedTuple):
    """Which agent, with which settings, under which name."""

    name: str
    digest: str
    """Of everything here that decides how it plays. The files that it reads are recorded apart."""
    kind: Literal["built-in", "source", "checkpoint", "object"]
    target: str
    """What it is, without its label: `dql`, `mine.py:Agent`, `mine:Agent` or `radar.npz`."""
    settings: Mapping[str, Any] = {}
    folder: str = ""
    """Where the user's code is imported from."""
    content: bytes = b""
    """The checkpoint, or the packed object."""
    package: str = ""
    """The top-level package that defines it, whose modules count even if it is installed."""
    sources: tuple[tuple[str, bytes], ...] = ()
    """Its modules, for a machine that does not have them."""

    def with_sources(self) -> "AgentSpec":
        """This spec, carrying its file and all that it imports from its own folder."""
        if self.kind != "source" or in_a_library(self.folder):
            return self
        root, place = Path(self.folder), self.target.rpartition(":")[0]
        waiting = [root / place] if place.endswith(".py") else _files_of(root, place)
        sources: dict[Path, bytes] = {}
        for file in waiting:
            if file not in sources:
                sources[file] = file.read_bytes()
                waiting += _imported_by(file, sources[file], root)
        found = [(file.relative_to(root).as_posix(), text) for file, text in sources.items()]
        return self._replace(sources=tuple(found))

    def placed(self, scratch: Path) -> "AgentSpec":
        """This spec with a folder that exists here. In its own, it finds its data files too."""
        with suppress(OSError):
            if all(Path(self.folder, path).read_bytes() == text for path, text in self.sources):
                return self
        root = Path(tempfile.mkdtemp(dir=scratch))
        for path, text in self.sources:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text)
        return self._replace(folder=str(root))

    def load(self) -> Factory:
        """Its factory. This runs the user's code, so call it only in a run's process."""
        if self.kind == "object":
            return unpack(self.content)  # type: ignore[no-any-return]
        if self.kind == "checkpoint":
            return partial(_from_checkpoint, self)
        factory = agent_class(self.target) if self.kind == "built-in" else self._imported()
        return partial(factory, **self.settings) if self.settings else factory

    def _imported(self) -> Factory:
        if not in_a_library(self.folder):
            sys.path.insert(0, self.folder)
        place, _, attribute = self.target.rpartition(":")
        if place.endswith(".py"):
            file, place = Path(self.folder, place), place.removesuffix(".py")
            if place in sys.modules or not place.isidentifier():
                place = f"agent_{short_digest(str(file))}"
            spec = spec_from_file_location(place, file)
            assert spec and spec.loader
            sys.modules[place] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[place])
        return import_factory("agent", f"{place}:{attribute}")


def _from_checkpoint(spec: AgentSpec, env: Any, seed: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, Path(spec.target).name)).write_bytes(spec.content)
        header, arrays = Checkpoint.read(path)
        if cause := header.mismatch(env):
            raise UnsupportedEnv(cause)
        if spec.settings:
            settings = header.settings | dict(spec.settings)
            header.model_copy(update={"settings": settings}).write(path, arrays)
        agent = load(path, env)
    agent.gains_from_practice = False  # A checkpoint is scored as it is.
    return agent


def _files_of(folder: Path, module: str) -> list[Path]:
    """The files under `folder` that importing `module` runs."""
    parts = module.split(".")
    stems = [folder.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    files = [file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py"))]
    return [file for file in files if file.is_file()]


def _imported_by(file: Path, source: bytes, root: Path) -> list[Path]:
    found: list[Path] = []
    with suppress(SyntaxError, ValueError):  # The run will report it, if it imports that file.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                level, module = getattr(node, "level", 0), getattr(node, "module", None)
                for alias in node.names:
                    name = f"{module}.{alias.name}" if module else alias.name
                    found += _files_of(file.parents[level - 1] if level else root, name)
    return [each for each in found if each.is_relative_to(root)]
