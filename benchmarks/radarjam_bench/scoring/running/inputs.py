"""The modules and data files that a run really read, each with a digest of what it held then.

A file's key does not change when a project is moved: it is relative to the agent's folder, to the
working folder or to radarjam's agents wherever it can be.
"""

import glob
import hashlib
import os
import re
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import radarjam_agents
from radarjam_bench.scoring.records.digests import in_a_library, short_digest
from radarjam_bench.scoring.running.agent_spec import AgentSpec

ABSENT = "absent"
_AGENT, _BUILT_IN, _LISTING = "<agent>/", "<radarjam_agents>/", "<listing>"
_BUILT_IN_FOLDER = Path(radarjam_agents.__path__[0])
_SYSTEM = "/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib", "/usr/share/", "/System/", "/Library/"
_LIBRARY_CACHES = ".cache", ".config", ".matplotlib", ".keras", "AppData/Local/matplotlib"
_COMPILED = ".pyc", ".nbi", ".nbc"
_WEIGHTS = re.compile(r"[\w./~-]{1,250}\.(?:safetensors|onnx|h5|hdf5|keras|tflite|pt|pth)\b")
"""Libraries read and write such files from C, where no audit hook sees it."""


def _digest(path: str) -> str:
    """Of a file's content, or of the names that match a listing's pattern."""
    if path.startswith(_LISTING):
        return short_digest(repr([Path(each).name for each in _matches(path)]))
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ABSENT


def _matches(listing: str) -> list[str]:
    found = glob.glob(listing.removeprefix(_LISTING), recursive=True)  # noqa: PTH207
    return sorted(each for each in found if "__pycache__" not in each)


def changed_inputs(inputs: Mapping[str, str], agent_folder: str, seen: dict[str, str]) -> list[str]:
    """The files that no longer hold what a run read. `seen` saves reading any of them twice."""
    changed = []
    for key, then in inputs.items():
        path = key.replace(_AGENT, f"{agent_folder}/").replace(_BUILT_IN, f"{_BUILT_IN_FOLDER}/")
        if path not in seen:
            seen[path] = _digest(path)
        if seen[path] != then:
            changed.append(path)
    return changed


def _is_input(path: Path) -> bool:
    """Whether a file may be the user's own code or data."""
    caches = [Path.home() / folder for folder in _LIBRARY_CACHES]
    return not (
        in_a_library(str(path))
        or str(path).startswith(_SYSTEM)
        or any(map(path.is_relative_to, caches))
        or any(part.endswith((".dist-info", ".egg-info")) for part in path.parts)
    )


def _caller(frame: FrameType | None) -> str:
    """The file of the code that asked for a listing."""
    while frame and str(frame.f_globals.get("__name__")).startswith(("pathlib", "glob")):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else "<nowhere>"


class InputRecorder:
    """Watches this process through an audit hook, which cannot be removed: make only one."""

    def __init__(self, own_folder: Path) -> None:
        self._read: dict[str, str] | None = None
        self._written = {own_folder, *own_folder.parents}
        self._modules: set[str] = set()
        self._busy, self._started, self._own_folder = threading.local(), time.time(), own_folder
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        watched = "open", "os.rename", "os.mkdir", "os.listdir", "glob.glob", "pathlib.Path.glob"
        if event not in watched or self._read is None or getattr(self._busy, "on", False):
            return
        if not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        self._busy.on = True
        try:
            self._note(event, os.fsdecode(arguments[0]), arguments, sys._getframe().f_back)
        finally:
            self._busy.on = False

    def _note(self, event: str, name: str, arguments: Any, frame: FrameType | None) -> None:
        assert self._read is not None
        path = Path(os.fsdecode(arguments[1]) if event == "os.rename" else name).absolute()
        if name in sys.path or str(path).startswith(str(self._own_folder)) or not _is_input(path):
            return
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT)
        if writes or event in ("os.rename", "os.mkdir"):
            self._written |= {path, *path.parents}
        elif event != "open":
            if not ((caller := _caller(frame)).startswith("<frozen") or in_a_library(caller)):
                pattern = f"{glob.escape(name)}/{arguments[1] if 'Path' in event else '*'}"
                listing = _LISTING + (name if event == "glob.glob" else pattern)
                self._read.setdefault(listing, _digest(listing))
        elif path.suffix == ".pyc" and path.parent.name == "__pycache__":
            # Its timestamp is too coarse to notice a quick edit. Python now reads the source.
            raise FileNotFoundError(name)
        elif not (name in self._read or path in self._written or path.suffix in _COMPILED):
            shows_a_traceback = frame and frame.f_globals.get("__name__") == "tokenize"
            if not (shows_a_traceback or path.is_dir() or self._has_just_saved(path)):
                self._read[name] = _digest(name)

    def _has_just_saved(self, path: Path) -> bool:
        """Whether these are weights that have been written since this process started."""
        weights = _WEIGHTS.fullmatch(f"name{path.suffix}") and path.is_file()
        return bool(weights) and path.stat().st_mtime >= self._started

    def _weights_named_in(self, text: str, folder: str) -> Iterator[str]:
        for name in set(_WEIGHTS.findall(text)):
            for path in (Path(name), Path(folder, name)):
                if path.is_file() and not self._has_just_saved(path):
                    yield str(path)

    @contextmanager
    def recording(self, inputs: dict[str, str], agent: AgentSpec | None = None) -> Iterator[None]:
        """Add what the block reads to `inputs`. What an inner block reads is its own."""
        agent_folder, package = (agent.folder, agent.package) if agent else ("", "")
        read: dict[str, str] = {}
        outer, self._read, before = self._read, read, set(sys.modules)
        try:
            yield
        except BaseException:
            self._read = outer
            raise
        self._read = None
        for name in sorted(sys.modules.keys() - before - self._modules):
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if not (isinstance(file, str) and Path(file).is_absolute()):
                continue
            if name.partition(".")[0] in ("radarjam_agents", package) or _is_input(Path(file)):
                ours = name.startswith("radarjam_agents")
                for each in (file, *(Path(file).parent.glob("*.toml") if ours else ())):
                    read.setdefault(str(each), _digest(str(each)))
        texts = [(repr(agent.settings), "")] if agent else []
        for file in [
            Path(name) for name in read if name.endswith(".py") and not in_a_library(name)
        ]:
            with suppress(OSError):
                texts.append((file.read_text(errors="replace"), str(file.parent)))
        for name in (name for text in texts for name in self._weights_named_in(*text)):
            read.setdefault(name, _digest(name))
        for name, found in read.items():
            if not self._is_output(name, found):
                inputs.setdefault(_key(name, agent_folder), found)
        self._read = outer
        self._modules = set() if outer is None else self._modules | (sys.modules.keys() - before)

    def _is_output(self, name: str, found: str) -> bool:
        """A listing of what the run wrote, or a file that it made after finding none."""
        if name.startswith(_LISTING):
            return any(Path(each).absolute() in self._written for each in _matches(name))
        return found == ABSENT and Path(name).absolute() in self._written


def _key(name: str, agent_folder: str) -> str:
    kind = _LISTING if name.startswith(_LISTING) else ""
    path = Path(name.removeprefix(kind))
    for prefix, folder in ((_BUILT_IN, _BUILT_IN_FOLDER), (_AGENT, agent_folder), ("", Path.cwd())):
        if folder and path.is_relative_to(folder):
            return kind + prefix + path.relative_to(folder).as_posix()
    return kind + path.as_posix()
