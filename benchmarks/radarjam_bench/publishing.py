"""Put a command's files in the user's folder, and touch none that the command did not write."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from radarjam_agents.files import atomic_write
from radarjam_envs.core.settings import InputError

LEDGER = ".radarjam-files"
"""Has a line for each file that was ever written to its folder: command, digest and name."""


def _entry(command: str, path: Path) -> bytes:
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else "none"
    return os.fsencode(f"{command} {digest} {path.name}")


def _copy(draft: Path, folder: Path, command: str, remove_earlier: bool) -> None:
    new = {path.name: _entry(command, path) for path in sorted(draft.iterdir())}
    written = set((folder / LEDGER).read_bytes().splitlines())
    foreign = [
        name
        for name, entry in new.items()
        if os.path.lexists(folder / name)
        and _entry(command, folder / name) not in {*written, entry}
    ]
    if foreign:
        kept = shutil.copytree(draft, tempfile.mkdtemp(prefix="radarjam-"), dirs_exist_ok=True)
        raise InputError(
            f"{folder} holds files that were edited, or that this release's `{command}` did not "
            f"write: {', '.join(foreign)}. They are kept as they are: move them away, or choose "
            f"another folder. The new files are in {kept}"
        )
    # The ledger only grows, and grows first, so a kill leaves no file that it does not know.
    with (folder / LEDGER).open("ab") as ledger:
        ledger.write(b"".join(entry + b"\n" for entry in new.values() if entry not in written))
    for name in new:
        with atomic_write(folder / name) as file:
            file.write((draft / name).read_bytes())
    if remove_earlier:
        earlier = {os.fsdecode(entry.split(b" ", 2)[-1]) for entry in written} - new.keys()
        for path in folder.iterdir():
            if path.name in earlier and _entry(command, path) in written:
                path.unlink()


@contextmanager
def publishing(folder: Path, command: str, remove_earlier: bool = False) -> Iterator[Path]:
    """Yield an empty folder to write in, and then copy its files to `folder`.

    If one would replace a file that `command` did not write, or that has been edited since, none
    is copied. `remove_earlier` deletes the command's other files there, unless they were edited.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LEDGER).touch()  # A folder that cannot be written fails before the work is done.
    with tempfile.TemporaryDirectory() as draft:
        yield Path(draft)
        with FileLock(folder / f"{LEDGER}.lock"):  # The jobs of an array may report at once.
            _copy(Path(draft), folder, command, remove_earlier)
