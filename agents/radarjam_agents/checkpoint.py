"""The checkpoint format: a NumPy `.npz` of plain arrays, with a JSON header."""

import json
import zlib
from os import PathLike
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from radarjam_agents.files import atomic_write
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, Settings

FORMAT = 1


def spaces_of(env: Any) -> tuple[Any, Any]:
    """The observation and action spaces. In our PettingZoo games both players have the same."""
    if callable(env.action_space):
        return env.observation_space(env.possible_agents[0]), env.action_space(
            env.possible_agents[0]
        )
    return env.observation_space, env.action_space


def describe_env(env: Any) -> dict[str, Any]:
    """What must be the same about an environment for an agent's knowledge to carry over."""
    observations, actions = spaces_of(env)
    sizes = getattr(actions, "nvec", getattr(actions, "n", actions.shape))
    description = {
        "observation shape": list(observations.shape or ()),
        "action space": [type(actions).__name__, np.asarray(sizes).tolist()],
    }
    if equipment := getattr(getattr(env, "unwrapped", env), "equipment", None):
        description |= equipment.describe()
    return description


class Checkpoint(Settings):
    """The header: which agent, built how, for which environment."""

    format: int = FORMAT
    agent: str
    seed: int
    settings: dict[str, Any]
    env: dict[str, Any]

    def write(self, path: str | PathLike[str], arrays: dict[str, Array]) -> None:
        """Save this header and `arrays` at `path`."""
        header = np.frombuffer(self.model_dump_json().encode(), np.uint8)
        with atomic_write(Path(path)) as file:
            np.savez_compressed(file, allow_pickle=False, header=header, **arrays)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> tuple[Self, dict[str, Array]]:
        """The header and arrays at `path`. Nothing in the file is executed."""
        with Path(path).open("rb") as file:
            try:
                arrays = dict(np.lib.npyio.NpzFile(file))
                header = json.loads(arrays.pop("header").tobytes())
                version = header["format"]
            except (BadZipFile, EOFError, KeyError, OSError, ValueError, zlib.error) as error:
                raise InputError(f"it is damaged or is no checkpoint ({error})") from error
        if version != FORMAT:
            raise InputError(f"it has format {version}, and this radarjam reads format {FORMAT}")
        return cls.parse(header), arrays
