"""The checkpoint format: a NumPy `.npz` of plain arrays, with a JSON header."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Self
from zipfile import ZipFile

import numpy as np
from pydantic import ConfigDict

from radarjam_agents.files import atomic_write
from radarjam_agents.wrapping import describe_wrappers, seat_of, spaces_of
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, Settings

FORMAT = 1
MAX_BYTES = 2**32
"""The limit on a file's arrays together, unpacked. The largest tables of any agent fit in it."""

_LARGEST = float(np.finfo(float).max)


def describe_env(env: object) -> dict[str, Any]:
    """What must be the same about an environment for an agent's knowledge to carry over."""
    observations, actions = spaces_of(env)
    sizes = getattr(actions, "nvec", getattr(actions, "n", actions.shape))
    seat = seat_of(env)
    return {
        "seat": seat.side,
        "wrappers": describe_wrappers(env),
        "observation shape": list(observations.shape or ()),
        "action space": [type(actions).__name__, np.asarray(sizes).tolist()],
    } | seat.meaning()


class _Wrapper(Settings):
    """A wrapper as a header records it."""

    name: str
    arguments: dict[str, object]

    def matches(self, other: Self) -> bool:
        """Whether both are one wrapper. Only shared arguments count, since releases add some."""
        shared = self.arguments.keys() & other.arguments.keys()
        same = all(self.arguments[key] == other.arguments[key] for key in shared)
        return same and self.name == other.name

    def __str__(self) -> str:
        given = (f"{key}={each}" for key, each in self.arguments.items() if each is not None)
        return f"{self.name}({', '.join(given)})"


class Checkpoint(Settings):
    """The header: which agent, built how, for which environment."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format: int = FORMAT
    agent: str
    seed: int
    settings: dict[str, Any]
    env: dict[str, Any]

    def mismatch(self, env: object) -> str:
        """Why the saved agent cannot play `env`, or "" if it can.

        A header need not have a seat or wrappers, and a PettingZoo game has both seats.
        """
        found = describe_env(env)
        found.pop("scenario", None)  # An agent may play another. It is kept for `exploitability`.
        saved_seat = self.env.get("seat")
        seat = found.pop("seat")
        if saved_seat and seat and saved_seat != seat:
            return f"it was saved for another seat: the {saved_seat}'s, not the {seat}'s"
        wrappers = found.pop("wrappers")
        saved = [_Wrapper.parse(each) for each in self.env.get("wrappers", wrappers)]
        met = [_Wrapper.parse(each) for each in wrappers]
        if len(saved) != len(met) or not all(map(_Wrapper.matches, saved, met)):
            then, now = (", ".join(map(str, each)) or "none" for each in (saved, met))
            return f"it was saved under other wrappers: {then}, where this env has {now}"
        for aspect, value in found.items():
            if self.env.get(aspect) != value:
                return f"it was saved for an environment with another {aspect}"
        return ""

    def write(self, path: str | PathLike[str], arrays: dict[str, Array]) -> None:
        """Save this header and `arrays` at `path`."""
        # The header goes last, so that a zip directory which has lost its end has lost that too.
        members = arrays | {"header": np.frombuffer(self.model_dump_json().encode(), np.uint8)}
        with atomic_write(Path(path)) as file:
            np.savez_compressed(file, allow_pickle=False, **members)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> tuple[Self, dict[str, Array]]:
        """The header and arrays at `path`. Nothing in the file is executed."""
        with Path(path).open("rb") as file:
            try:
                arrays = _unpack(file)
                header = json.loads(arrays.pop("header").tobytes())
                version = header["format"]
            except Exception as error:  # Bad bytes make the parsers raise a dozen kinds.
                raise InputError(f"it is damaged or is no checkpoint ({error})") from error
        if version != FORMAT:
            raise InputError(f"it has format {version!r}, and this radarjam reads format {FORMAT}")
        checkpoint = cls.parse(header)
        if checkpoint.agent == "planner" and arrays.keys() >= {"openings", "radars_change"}:
            _migrate_planner(checkpoint.settings, arrays)
        return checkpoint, arrays


def _migrate_planner(settings: dict[str, object], arrays: dict[str, Array]) -> None:
    """In radarjam 0.2, `planner` inferred `new_radars` from how rounds opened, and saved that."""
    trained = bool(np.count_nonzero(arrays.pop("openings")))
    radars_change = bool(np.count_nonzero(arrays.pop("radars_change")))
    settings["new_radars"] = trained and radars_change
    arrays["trained"] = np.array([trained])


def _unpack(file: BinaryIO) -> dict[str, Array]:
    arrays = {}
    with ZipFile(file) as archive:
        if sum(each.file_size for each in archive.infolist()) > MAX_BYTES:
            raise InputError(f"unpacked, it is past the limit of {MAX_BYTES:,} bytes")
        for name in archive.namelist():
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
                if member.read(1):  # The checksum is compared only at a member's end.
                    raise InputError(f"{name} is longer than its array")
    return arrays


def check_arrays(
    arrays: Mapping[str, Array],
    untrained: Mapping[str, Array],
    ranges: Mapping[str, tuple[float, float]],
) -> None:
    """Refuse arrays that no training could have made of an `untrained` agent's.

    `ranges` bounds arrays and their fields, by names such as `table.rows.best`.
    """
    for name, array in arrays.items():
        blank = untrained.get(name)
        if blank is not None and not _fits(array, blank):
            raise InputError(f"its {name} does not fit this agent")
        fields = {f"{name}.{field}": array[field] for field in array.dtype.names or ()}
        for place, values in (fields or {name: array}).items():
            if values.dtype.kind == "f":
                least, most = ranges.get(place, (-_LARGEST, _LARGEST))
            elif place in ranges:
                least, most = ranges[place]
            else:
                continue
            if values.size and not least <= values.min().item() <= values.max().item() <= most:
                raise InputError(f"it is damaged: {place} holds NaN or a value out of range")


def _fits(array: Array, blank: Array) -> bool:
    """Whether an array has an untrained one's kind and shape. Empty ones and records may grow."""
    may_grow = blank.size == 0 or blank.dtype.names is not None
    return array.dtype.kind == blank.dtype.kind and (may_grow or array.shape == blank.shape)
