"""The records of runs and matches. Earlier formats are migrated as they are read."""

import json
import platform
import re
import sys
import unicodedata
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import Field

from radarjam_agents.user_code import short_digest
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, Settings

FORMAT = 3
BUDGET_DIVISORS = 64, 16, 4, 1
"""A whole learning curve has a point at the task's budget divided by each of these."""

FORMAT_1_MARK = " (format 1)"
"""Ends the names of format 1's agents. They were scored in another way, so they stand apart."""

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


class JobRecord(Settings):
    """What a results folder holds of one job, which is a run or a match."""

    pattern: ClassVar[str]
    """Matches every file of this kind in a results folder."""
    prefix: ClassVar[str]
    """Starts the name of such a file."""
    noun: ClassVar[str]

    format: int = FORMAT
    status: Literal["done", "unsupported", "failed", "unfinished"] = "failed"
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

    def title(self) -> str:
        """How a line of progress names the job."""
        world, *agents = self.names()
        return f"{' against '.join(agents)} on {world}, seed {self.seed}"

    def parts_done(self) -> int:
        """How much of the job's work it holds: a run's points, or a match as one part."""
        return int(self.status == "done")

    def relative_path(self) -> Path:
        """Its file within a results folder."""
        return Path(*map(folder_name, self.names()), f"{self.prefix}-{self.seed}.json")

    def agent_folder(self, results: Path) -> Path:
        """The folder for its agents' own files, in the results folder `results`."""
        return (results / self.relative_path()).with_suffix("").absolute()

    @classmethod
    def migrated(cls, data: dict[str, Any]) -> dict[str, Any]:
        """The fields of a record of format 1 or 2, in today's format."""
        raise NotImplementedError

    @classmethod
    def from_json(cls, text: bytes, source: Path) -> Self:
        """Parse one record, or refuse it by the name of its file."""
        try:
            data = json.loads(text)
            found = data.get("format") if isinstance(data, dict) else None
            if found not in range(1, FORMAT + 1):
                raise InputError(f"it has format {found}, and this radarjam reads 1 to {FORMAT}")
            return cls.parse(data if found == FORMAT else cls.migrated(data) | {"format": FORMAT})
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{source} is damaged or is no result: {error}") from None


AnyRecord = TypeVar("AnyRecord", bound=JobRecord)


class Run(JobRecord):
    """One agent on one task from one seed. Returns are sums over an episode."""

    pattern = "*/*/seed-*.json"
    prefix = "seed"
    noun = "run"

    task: str
    task_version: int
    task_digest: str
    task_settings: dict[str, Any]
    task_behaviour: list[float] = Field(default_factory=list)
    task_inputs: dict[str, str] = Field(default_factory=dict)
    dev: bool = False
    """It played the radars and episodes that are for tuning, which no final seed plays."""
    radar_per_seed: bool = False
    """Each seed of the task is another radar, so agents compare only on seeds that they share."""
    agent: str
    agent_target: str = ""
    agent_digest: str
    agent_settings: dict[str, Any] = Field(default_factory=dict)
    agent_inputs: dict[str, str] = Field(default_factory=dict)
    repeatable: bool = True
    """False if the agent's class says so. Its test episodes were then not checked by a replay."""
    informed: bool | None = None
    """What the agent's class says, or None in a record from before classes said it."""
    privileged: bool = False
    pretrained: bool = False
    """It is a checkpoint, to which the budget did not apply."""
    trained_elsewhere: bool = False
    """It is a checkpoint that is not known to have trained on this seed's own radar."""
    env: str = ""
    steps: int = 0
    cut_off: bool = False
    returns: list[float] = Field(default_factory=list)
    budgets: list[int] = Field(default_factory=list)
    curve: list[float] = Field(default_factory=list)
    """The task's measure of the test returns after training on each of `budgets`."""
    training_curve: list[float] = Field(default_factory=list)
    """Only from format 1: the training reward in each twentieth of the budget."""
    random_return: float | None = None
    best_return: float | None = None

    def names(self) -> tuple[str, ...]:
        return self.task, self.agent

    def parts_done(self) -> int:
        return len(self.curve)

    def relative_path(self) -> Path:
        task, *rest = super().relative_path().parts
        return Path(f"{task}.dev" if self.dev else task, *rest)

    def identities(self) -> dict[str, Identity]:
        stage = " in dev runs" if self.dev else ""
        task = Identity(self.task_digest, self.task_inputs, self.task_behaviour)
        agent = Identity(self.agent_digest, self.agent_inputs)
        return {f"task {self.task!r}{stage}": task, f"agent {self.agent!r}{stage}": agent}

    @classmethod
    def migrated(cls, data: dict[str, Any]) -> dict[str, Any]:
        if data["format"] == 1:
            measures = [float(np.mean(data["returns"]))] if data.get("returns") else []
            data = data | {
                "agent": data["agent"] + FORMAT_1_MARK,
                "agent_target": data["agent"],
                "budgets": [data["task_settings"]["budget"]] * len(measures),
                "curve": measures,
                "training_curve": data.get("curve", []),
            }
        radar_per_seed = dict(data["task_settings"]).get("run_settings") is not None
        pretrained = "it was trained beforehand" in data.get("message", "")
        return data | {
            "radar_per_seed": radar_per_seed,
            "pretrained": pretrained,
            "trained_elsewhere": pretrained and radar_per_seed,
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

    def _scaled(self, returns: float | list[float]) -> Array:
        if self.random_return is None or self.best_return is None or not self.has_scale:
            return np.full(np.shape(returns), np.nan)
        room = self.best_return - self.random_return
        return np.asarray(np.subtract(returns, self.random_return) / room)

    @property
    def measure(self) -> float:
        """The unscaled result on the whole budget. On most tasks it is the mean test return."""
        return self.curve[-1] if self.status == "done" else np.nan

    @property
    def score(self) -> float:
        """The measure, where the task's references score 0 and 1. It is NaN with no scale."""
        return float(self._scaled(self.measure))

    @property
    def scaled_curve(self) -> Array:
        """The learning curve, on the scale of `score`."""
        return self._scaled(self.curve)

    @property
    def has_curve(self) -> bool:
        """Whether its curve has a point for each of the smaller budgets too."""
        return len(self.curve) == len(BUDGET_DIVISORS)

    @property
    def area(self) -> float:
        """The area under the learning curve: its mean. It is NaN without the smaller budgets."""
        return float(self.scaled_curve.mean()) if self.has_curve else np.nan


class Match(JobRecord):
    """One radar against one jammer from one seed. Returns are means over the test episodes."""

    pattern = "*/*/*/match-*.json"
    prefix = "match"
    noun = "match"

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
    unrepeatable: list[str] = Field(default_factory=list)
    """The sides whose class says `repeatable = False`."""
    privileged: list[str] = Field(default_factory=list)
    """The sides whose class says `privileged = True`."""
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

    @classmethod
    def migrated(cls, data: dict[str, Any]) -> dict[str, Any]:
        mark = FORMAT_1_MARK if data["format"] == 1 else ""
        return data | {side: data[side] + mark for side in ("radar", "jammer")}

    def summary(self) -> str:
        cut = "".join(f", the {side} cut off at its budget" for side in self.cut_off)
        return f"radar {self.radar_return:.2f}, jammer {self.jammer_return:.2f}{cut}"
