"""The records of runs and matches. Format 2 is written, and format 1 still opens."""

import json
import platform
import re
import sys
import unicodedata
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self
from urllib.parse import quote

import numpy as np
from pydantic import Field

from radarjam_bench.scoring.records.digests import short_digest
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, Settings

FORMAT = 2

_LIBRARIES = "radarjam", "gymnasium", "numba", "numpy"
_IF_IMPORTED = "cvxpy", "torch", "stable_baselines3", "sb3_contrib"
_PORTABLE = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,39}")


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that a result may depend on."""
    used = [*_LIBRARIES, *(name for name in _IF_IMPORTED if name in sys.modules)]
    return {"python": platform.python_version()} | {name: version(name) for name in used}


def folder_name(name: str) -> str:
    """A short name that every file system takes, and that differs for different names."""
    if _PORTABLE.fullmatch(name):
        return name
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", name).lower())
    return f"{'-'.join(words)[:30]}+{short_digest(name)[:10]}"


def same_behaviour(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two fingerprints agree, but for the last digits in which machines differ."""
    return len(first) == len(second) and bool(np.allclose(first, second, rtol=1e-6, atol=1e-4))


class Identity(NamedTuple):
    """What a name stood for in one record. It must stand for the same throughout a folder."""

    digest: str
    inputs: dict[str, str]
    behaviour: Sequence[float] = ()


class Saved(Settings):
    """The outcome of one job. A failure is kept beside its place, and tried again next time."""

    pattern: ClassVar[str]
    """Matches every file of this kind in a results folder."""
    noun: ClassVar[str]

    format: int = FORMAT
    status: Literal["done", "unsupported", "failed"] = "failed"
    message: str = ""
    seed: int
    seconds: float = 0.0
    versions: dict[str, str] = Field(default_factory=dict)

    def names(self) -> tuple[str, ...]:
        """The task or game, and the agents."""
        raise NotImplementedError

    def identities(self) -> dict[str, Identity]:
        """The identity of each of `names`, under a phrase such as `agent 'dql'`."""
        raise NotImplementedError

    def summary(self) -> str:
        """A finished job's outcome in a few words."""
        raise NotImplementedError

    def place(self) -> Path:
        """Its file, within a results folder."""
        folders = map(_format_1_folder_name if self.format == 1 else folder_name, self.names())
        return Path(*folders, self.pattern.rpartition("/")[2].replace("*", str(self.seed)))

    @classmethod
    def from_json(cls, text: bytes, source: Path) -> Self:
        """Parse one record, or refuse it by the name of its file."""
        try:
            data = json.loads(text)
            found = data.get("format") if isinstance(data, dict) else None
            if found not in (1, FORMAT):
                raise InputError(f"it has format {found}, and this radarjam reads formats 1 and 2")
            return cls.parse(data)
        except ValueError as error:
            raise InputError(f"{source} is damaged or is no result: {error}") from None


def _format_1_folder_name(name: str) -> str:
    return quote(name, safe=" ").replace(".", "%2E", name.startswith("."))


class Run(Saved):
    """One agent on one task from one seed. Returns are sums over an episode."""

    pattern, noun = "*/*/seed-*.json", "run"

    task: str
    task_version: int
    task_digest: str
    task_settings: dict[str, Any]
    task_behaviour: list[float] = Field(default_factory=list)
    task_inputs: dict[str, str] = Field(default_factory=dict)
    agent: str
    agent_target: str = ""
    agent_digest: str
    agent_settings: dict[str, Any] = Field(default_factory=dict)
    agent_inputs: dict[str, str] = Field(default_factory=dict)
    env: str = ""
    steps: int = 0
    cut_off: bool = False
    returns: list[float] = Field(default_factory=list)
    budgets: list[int] = Field(default_factory=list)
    curve: list[float] = Field(default_factory=list)
    """The task's measure of the test returns after training on each of `budgets`.

    In format 1 it is the training reward in each twentieth of the budget, scaled to an episode.
    """
    random_return: float | None = None
    best_return: float | None = None

    def names(self) -> tuple[str, ...]:
        return self.task, self.agent

    def identities(self) -> dict[str, Identity]:
        return {
            f"task {self.task!r}": Identity(
                self.task_digest, self.task_inputs, self.task_behaviour
            ),
            f"agent {self.agent!r}": Identity(self.agent_digest, self.agent_inputs),
        }

    def summary(self) -> str:
        figure = f"score {self.score:.2f}" if self.has_scale else f"return {self.measure:.4g}"
        return figure + (", cut off at its budget" if self.cut_off else "")

    @property
    def has_scale(self) -> bool:
        """Whether the task has references, and the best of them earns more than the other."""
        if self.random_return is None or self.best_return is None:
            return False
        return self.best_return - self.random_return > 1e-9 * abs(self.best_return)

    def _scaled(self, returns: Any) -> Array:
        if self.random_return is None or self.best_return is None or not self.has_scale:
            return np.full(np.shape(returns), np.nan)
        room = self.best_return - self.random_return
        return np.asarray(np.subtract(returns, self.random_return) / room)

    @property
    def measure(self) -> float:
        """The unscaled result on the whole budget. On most tasks it is the mean test return."""
        if self.status != "done":
            return np.nan
        return float(np.mean(self.returns)) if self.format == 1 else self.curve[-1]

    @property
    def score(self) -> float:
        """The measure, where the task's references score 0 and 1. It is NaN with no scale."""
        return float(self._scaled(self.measure))

    @property
    def scaled_curve(self) -> Array:
        """The learning curve on the same scale."""
        return self._scaled(self.curve or [self.measure] * 20)

    @property
    def area(self) -> float:
        """The area under the learning curve: its mean."""
        return float(self.scaled_curve.mean())


class Match(Saved):
    """Each side's mean return over the episodes that count."""

    pattern, noun = "*/*/*/match-*.json", "match"

    game: str
    game_digest: str
    game_settings: dict[str, Any]
    game_behaviour: list[float] = Field(default_factory=list)
    radar: str
    radar_digest: str
    radar_settings: dict[str, Any] = Field(default_factory=dict)
    radar_inputs: dict[str, str] = Field(default_factory=dict)
    jammer: str
    jammer_digest: str
    jammer_settings: dict[str, Any] = Field(default_factory=dict)
    jammer_inputs: dict[str, str] = Field(default_factory=dict)
    cut_off: list[str] = Field(default_factory=list)
    """The sides that asked for more practice than they were allowed."""
    radar_return: float = 0.0
    jammer_return: float = 0.0

    def names(self) -> tuple[str, ...]:
        return self.game, self.radar, self.jammer

    def identities(self) -> dict[str, Identity]:
        return {
            f"game {self.game!r}": Identity(self.game_digest, {}, self.game_behaviour),
            f"{self.game} radar {self.radar!r}": Identity(self.radar_digest, self.radar_inputs),
            f"{self.game} jammer {self.jammer!r}": Identity(self.jammer_digest, self.jammer_inputs),
        }

    def summary(self) -> str:
        cut = "".join(f", the {side} cut off at its budget" for side in self.cut_off)
        return f"radar {self.radar_return:.2f}, jammer {self.jammer_return:.2f}{cut}"
