"""A results folder: one JSON file a job, in which a name stands for one task or agent."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Generic

from filelock import FileLock, Timeout

from radarjam_agents.files import atomic_write
from radarjam_agents.user_code import short_digest
from radarjam_bench.scoring.records.formats import (
    FORMAT_1_MARK,
    AnyRecord,
    Identity,
    JobRecord,
    same_behaviour,
)
from radarjam_envs.core.settings import InputError


class IdentitiesByName:
    """What each name stands for among the records of a folder."""

    def __init__(self, folder: Path, records: Iterable[JobRecord] = ()) -> None:
        self._folder = folder
        self.known: dict[str, Identity] = {}
        for record in records:
            self.add(record)

    def add(self, record: JobRecord) -> None:
        """Take in a record, or raise if one of its names means something else already."""
        identities = record.identities()
        for name, new in identities.items():
            self.check(name, new)
        for name, new in identities.items():
            self.known[name] = new._replace(inputs=self.known.get(name, new).inputs | new.inputs)

    def check(self, name: str, new: Identity) -> None:
        """Raise if `name` means something other than `new` already."""
        if cause := _difference(self.known.get(name, new), new):
            raise InputError(
                f"{self._folder} holds results of {name} from other code or settings: {cause}. "
                "They are kept as they are: choose another folder or label, or move them away"
            )


def _difference(old: Identity, new: Identity) -> str:
    if old.digest != new.digest:
        return "its definition has changed"
    if not same_behaviour(old.behaviour, new.behaviour):
        return "the simulator behaves differently"
    changed = [file for file, found in new.inputs.items() if old.inputs.get(file, found) != found]
    return f"{changed[0]} has changed" if changed else ""


def _read(kind: type[AnyRecord], paths: Iterable[Path]) -> Iterator[tuple[Path, AnyRecord]]:
    """The records in those files that still exist. Another command may remove an unfinished one."""
    for path in paths:
        try:
            yield path, kind.from_json(path.read_bytes(), path)
        except FileNotFoundError:
            continue


def read_all(kind: type[AnyRecord], *folders: Path) -> list[AnyRecord]:
    """Every job of one kind that has ended in any of the folders, each once."""
    records: dict[Path, AnyRecord] = {}
    identities = IdentitiesByName(folders[0])
    paths = [path for folder in folders for path in sorted(folder.glob(kind.pattern))]
    for path, record in _read(kind, paths):
        if record.status == "unfinished":
            continue
        _check_path(record, path)
        if record.status == "done":
            identities.add(record)
        other = records.setdefault(record.relative_path(), record)
        if other.status != "done":
            records[record.relative_path()] = record
        elif record.status == "done" and record != other:
            records[record.relative_path()] = _fuller_of(other, record, path)
    return list(records.values())


def _fuller_of(first: AnyRecord, second: AnyRecord, path: Path) -> AnyRecord:
    """Two folders hold one job. Its results must agree, though one may have more of the curve."""
    results = {"returns", "radar_return", "jammer_return"}
    if first.model_dump(include=results) != second.model_dump(include=results):
        raise InputError(f"{path} disagrees with another result of {first.title()}")
    return max(first, second, key=lambda record: record.parts_done())


def _check_path(record: JobRecord, path: Path) -> None:
    place = record.relative_path()
    found = path.with_name(path.name.replace(".failed", "")).parts[-len(place.parts) :]
    if record.names()[-1].endswith(FORMAT_1_MARK):  # Its folders were named in another way.
        place = Path(*found[:-1], place.name)
    if found != place.parts:
        raise InputError(f"{path} does not match its place: it belongs at {place}")


def _files(record: JobRecord, folder: Path) -> dict[str, Path]:
    """Where a job's record goes, by its status."""
    path = folder / record.relative_path()
    beside = {status: path.with_suffix(f".{status}.json") for status in ("unfinished", "failed")}
    return {"done": path, "unsupported": path} | beside


def save(record: JobRecord, folder: Path) -> None:
    """Write a job's record, in place of those of its earlier attempts. A finished one stays."""
    files = _files(record, folder)
    with atomic_write(files[record.status]) as file:
        file.write(record.model_dump_json(indent=1).encode())
    for path, other in _read(type(record), set(files.values()) - {files[record.status]}):
        if other.status != "done":
            path.unlink()


class ResultsFolder(Generic[AnyRecord]):
    """A folder to which several threads and several commands may add at once."""

    def __init__(self, path: Path, kind: type[AnyRecord]) -> None:
        self.path = path
        self._kind = kind
        self.identities = IdentitiesByName(path)
        self._pairings: set[Path] = set()
        """The folders, each of one task and agent, of which `identities` has a finished record."""
        self._by_seed: dict[tuple[str, int], AnyRecord] = {}
        self._threads = threading.Lock()
        for record in read_all(kind, path):
            self._take_in(record)

    def _take_in(self, record: AnyRecord) -> None:
        if record.status == "done":
            self.identities.add(record)
            self._pairings.add(self.path / record.relative_path().parent)
            self._by_seed[record.relative_path().parts[0], record.seed] = record

    def same_seed(self, record: AnyRecord) -> AnyRecord | None:
        """A finished record of the same task and seed."""
        return self._by_seed.get((record.relative_path().parts[0], record.seed))

    def attempts(self, record: AnyRecord) -> list[AnyRecord]:
        """The saved records that hold some of a job's results, the furthest first."""
        found = _read(self._kind, dict.fromkeys(_files(record, self.path).values()))
        records = [each for _, each in found if each.parts_done()]
        return sorted(records, key=lambda each: -each.parts_done())

    def _lock(self, name: str) -> FileLock:
        """A lock between commands, which the system frees if its command is killed."""
        (self.path / ".locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / ".locks" / name)

    def save(self, record: AnyRecord) -> None:
        """Write a record, unless another command has given one of its names another meaning."""
        with self._threads, self._lock("folder"):
            if record.status == "done":
                self._catch_up()
                self._take_in(record)
            save(record, self.path)

    def _catch_up(self) -> None:
        """Take in other commands' work. One record stands for all of its task and agent."""
        folders, _, name = self._kind.pattern.rpartition("/")
        for pairing in set(self.path.glob(folders)) - self._pairings:
            for _, other in _read(self._kind, pairing.glob(name)):
                if other.status == "done":
                    self._take_in(other)
                    break

    @contextmanager
    def claim(self, record: AnyRecord, stop: threading.Event) -> Iterator[None]:
        """Let one command at a time do a job."""
        lock = self._lock(short_digest(record.relative_path().as_posix()))
        for tries in count():
            with suppress(Timeout):
                lock.acquire(timeout=0.5)
                break
            if stop.is_set():
                raise InterruptedError
            if not tries:
                print(f"Waiting for another command that has {record.title()}", file=sys.stderr)
        try:
            yield
        finally:
            lock.release()
