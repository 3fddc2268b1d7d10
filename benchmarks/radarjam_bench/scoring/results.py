"""Results on disk: one JSON file a run, written once."""

import hashlib
import json
import platform
import sys
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar
from urllib.parse import quote

import numpy as np
from pydantic import Field

from radarjam_agents.files import atomic_write
from radarjam_agents.ledger import CURVE_POINTS
from radarjam_envs.core.settings import InputError, Settings

FORMAT = 1
BASELINES = Path(__file__).parent / "baselines.jsonl"

_LIBRARIES = "radarjam", "gymnasium", "numba", "numpy"
_IF_IMPORTED = "cvxpy", "torch", "stable_baselines3", "sb3_contrib"


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that a result may depend on."""
    used = [*_LIBRARIES, *(name for name in _IF_IMPORTED if name in sys.modules)]
    return {"python": platform.python_version()} | {name: version(name) for name in used}


def short_digest(text: str) -> str:
    """What stands for a task, a game or an agent in a result."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def safe_name(name: str) -> str:
    """A name as one path component. Different names stay different."""
    return quote(name, safe=" ").replace(".", "%2E", name.startswith("."))


class Saved(Settings):
    """The outcome of one job. A failure is kept beside its place, and tried again next time."""

    pattern: ClassVar[str]
    """Matches every file of this kind in a results folder."""

    format: int = FORMAT
    status: Literal["done", "unsupported", "failed"] = "failed"
    message: str = ""
    seed: int
    seconds: float = 0.0
    versions: dict[str, str] = Field(default_factory=dict)

    def place(self) -> Path:
        """Its file, within a results folder."""
        raise NotImplementedError

    def identities(self) -> dict[str, str]:
        """For each thing that it names, a digest that must agree throughout a folder."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        """Write it, unless a result is already there."""
        path = folder / self.place()
        failure = path.with_name(f"{path.stem}.failed.json")
        if not path.exists():
            with atomic_write(failure if self.status == "failed" else path) as file:
                file.write(self.model_dump_json(indent=1).encode())
        if self.status != "failed":
            failure.unlink(missing_ok=True)

    @classmethod
    def from_json(cls, text: bytes, source: Path) -> Self:
        """Parse one record, or refuse it by the name of its file."""
        try:
            data = json.loads(text)
            found = data.get("format") if isinstance(data, dict) else None
            if found != FORMAT:
                raise InputError(f"it has format {found}, and this radarjam reads format {FORMAT}")
            return cls.parse(data)
        except ValueError as error:
            raise InputError(f"{source} is damaged or is no result: {error}") from None

    @classmethod
    def read_all(cls, folder: Path) -> list[Self]:
        """Every record of this kind in a folder."""
        records = []
        for path in sorted(folder.glob(cls.pattern)):
            records.append(cls.from_json(path.read_bytes(), path))
            expected = folder / records[-1].place()
            if path.with_name(path.name.replace(".failed", "")) != expected:
                raise InputError(f"{path} does not match its place: it belongs at {expected}")
        refuse_mixtures((each for each in records if each.status != "failed"), folder)
        return records


AnySaved = TypeVar("AnySaved", bound=Saved)


def refuse_mixtures(records: Iterable[Saved], folder: Path) -> None:
    """Raise if one name stands for two different tasks or agents."""
    digests: dict[str, str] = {}
    for record in records:
        for name, digest in record.identities().items():
            if digests.setdefault(name, digest) != digest:
                raise InputError(
                    f"{folder} holds results of {name} from other code or settings. "
                    "They are kept as they are: choose another folder, or move them away"
                )


class Run(Saved):
    """One agent on one task from one seed. Returns are sums over an episode."""

    pattern = "*/*/seed-*.json"

    task: str
    task_version: int
    task_digest: str
    task_settings: dict[str, Any]
    agent: str
    agent_digest: str
    agent_settings: dict[str, Any] = Field(default_factory=dict)
    env: str = ""
    steps: int = 0
    returns: list[float] = Field(default_factory=list)
    curve: list[float] = Field(default_factory=list)
    """The training reward in each equal part of the budget, scaled to an episode."""
    random_return: float = 0.0
    best_return: float = 1.0

    def place(self) -> Path:
        return Path(safe_name(self.task), safe_name(self.agent), f"seed-{self.seed}.json")

    def identities(self) -> dict[str, str]:
        return {f"task {self.task!r}": self.task_digest, f"agent {self.agent!r}": self.agent_digest}

    def _scaled(self, returns: list[float]) -> Any:
        room = self.best_return - self.random_return
        if room <= 0:
            raise InputError(f"task {self.task!r} has no scale: random play equals the best there")
        return (np.array(returns) - self.random_return) / room

    @property
    def score(self) -> float:
        """The mean test return, where `random` scores 0 and the oracle or informed radar 1."""
        return float(self._scaled(self.returns).mean())

    @property
    def scaled_curve(self) -> Any:
        """The learning curve on the same scale. An agent that never trained has its score."""
        return self._scaled(self.curve) if self.curve else np.full(CURVE_POINTS, self.score)

    @property
    def area(self) -> float:
        """The area under the learning curve: its mean."""
        return float(self.scaled_curve.mean())


def baselines() -> list[Run]:
    """The results that ship with the package."""
    return [Run.from_json(line, BASELINES) for line in BASELINES.read_bytes().splitlines()]
