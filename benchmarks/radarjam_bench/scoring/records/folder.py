"""A results folder: one JSON file a job, written once, in which a name has one meaning."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from radarjam_agents.files import atomic_write
from radarjam_bench.scoring.records.formats import FORMAT_1_MARK, Identity, Saved, same_behaviour
from radarjam_envs.core.settings import InputError

AnySaved = TypeVar("AnySaved", bound=Saved)


def mixture(folder: Path, name: str, cause: str) -> InputError:
    """The error for results that must not be put with those that a folder has."""
    return InputError(
        f"{folder} holds results of {name} from other code or settings: {cause}. "
        "They are kept as they are: choose another folder or label, or move them away"
    )


class Meanings:
    """What each name stands for among the records of a folder."""

    def __init__(self, folder: Path, records: Iterable[Saved] = ()) -> None:
        self._folder = folder
        self.known: dict[str, Identity] = {}
        for record in records:
            self.add(record)

    def add(self, record: Saved) -> None:
        """Take in a record, or raise if one of its names means something else already."""
        identities = record.identities()
        for name, new in identities.items():
            if cause := _difference(self.known.get(name, new), new):
                raise mixture(self._folder, name, cause)
        for name, new in identities.items():
            self.known[name] = new._replace(inputs=self.known.get(name, new).inputs | new.inputs)


def _difference(old: Identity, new: Identity) -> str:
    if old.digest != new.digest:
        return "its definition has changed"
    if not same_behaviour(old.behaviour, new.behaviour):
        return "the simulator behaves differently"
    changed = [file for file, found in new.inputs.items() if old.inputs.get(file, found) != found]
    return f"{changed[0]} has changed" if changed else ""


def read_all(kind: type[AnySaved], *folders: Path) -> list[AnySaved]:
    """Every job of one kind that has ended in any of the folders, each once."""
    records: dict[Path, AnySaved] = {}
    meanings = Meanings(folders[0])
    for path in (path for folder in folders for path in sorted(folder.glob(kind.pattern))):
        record = kind.from_json(path.read_bytes(), path)
        if record.status == "unfinished":
            continue
        _check_place(record, path)
        if record.status == "done":
            meanings.add(record)
        other = records.setdefault(record.place(), record)
        if other.status != "done":
            records[record.place()] = record
    return list(records.values())


def _check_place(record: Saved, path: Path) -> None:
    place = record.place()
    found = path.with_name(path.name.replace(".failed", "")).parts[-len(place.parts) :]
    if record.names()[-1].endswith(FORMAT_1_MARK):  # Its folders were named in another way.
        place = Path(*found[:-1], place.name)
    if found != place.parts:
        raise InputError(f"{path} does not match its place: it belongs at {place}")


def save(record: Saved, folder: Path) -> None:
    """Write the record of a job that had not finished before. A failure goes beside its place."""
    path = folder / record.place()
    failure = path.with_name(f"{path.stem}.failed.json")
    with atomic_write(failure if record.status == "failed" else path) as file:
        file.write(record.model_dump_json(indent=1).encode())
    (path if record.status == "failed" else failure).unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Let one command at a time add to a folder. The system frees the lock if it is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another command that is writing to {folder}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
