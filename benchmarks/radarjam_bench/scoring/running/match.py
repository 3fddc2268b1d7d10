"""One match: a radar agent against a jammer agent, from one seed.

Each first practises on its own view against a new copy of the other, which learns online too if
it can. Then the two practised agents meet, each episode from the same starting knowledge.
"""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from radarjam_agents.budget import BudgetedEnv, RunInfo, StepBudget
from radarjam_agents.training import episode_steps
from radarjam_bench.scoring.records.formats import Match, versions
from radarjam_bench.scoring.running import trial
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.behaviour import Survey
from radarjam_bench.scoring.running.by_value import DEFINITIONS
from radarjam_bench.scoring.running.inputs import InputRecorder
from radarjam_bench.scoring.running.process import Outcome
from radarjam_bench.scoring.running.run import (
    checked_task,
    remove_if_empty,
    save_agent,
    settings_of,
)
from radarjam_bench.scoring.task import Task
from radarjam_envs.core.agent_protocol import Agent, Factory, optional
from radarjam_envs.core.game import JAMMER, RADAR, SIDES
from radarjam_envs.core.settings import Count, Index, Settings

ROLES = RADAR, JAMMER
_PRACTICE = 3
"""Keeps the seeds of practice apart from those of a benchmark run."""


class Game(Settings):
    """A game and the length of its matches."""

    name: str
    views: tuple[str, str]
    """The radar's and the jammer's single-agent env."""
    settings: dict[str, Any] = Field(default_factory=dict)
    practice: Index
    episodes: Count
    hides: bool = False
    """The radar's reward would give away θ, so it is paid 0 in the episodes that count."""

    def as_task(self) -> Task:
        """Both views with their default opponents, for a fingerprint of the game's behaviour."""
        return Task(name=self.name, envs=self.views, settings=self.settings, best=None)


class _Side(NamedTuple):
    """One side of a match, in the match's process."""

    spec: AgentSpec
    run: RunInfo
    recorder: InputRecorder
    inputs: dict[str, str]

    def recording(self) -> AbstractContextManager[None]:
        """Count what a block reads as this side's."""
        return self.recorder.recording(self.inputs, self.spec)


def _practice_opponent(side: _Side, factory: Factory) -> Factory:
    closed = StepBudget(0, refusal="an opponent's env only describes its seat")

    def build(seat: Any, seed: int) -> Agent:
        seat.action_space.seed(seed)
        with side.recording():
            return trial.build_agent(factory, BudgetedEnv(seat, closed, side.run), seed)

    return build


class _SeatedJammer:
    """A practised jammer as the radar's opponent. It is its own factory, and keeps its score."""

    def __init__(self, agent: Agent, budget: StepBudget) -> None:
        self.act, self.reset = agent.act, optional(agent, "reset")
        self._observe, self._budget, self.total = optional(agent, "observe"), budget, 0.0

    def __call__(self, seat: Any, seed: int) -> "_SeatedJammer":
        self._budget.test_env = seat
        return self

    def observe(self, observation: Any, reward: float, terminated: bool, truncated: bool) -> None:
        self.total += reward
        self._observe(observation, reward, terminated, truncated)


def _modules_of_both(specs: Sequence[AgentSpec]) -> set[str]:
    """The top-level names that each side would import from a folder of its own."""
    folders = {Path(spec.folder) for spec in specs if spec.kind == "source"}
    if len(folders) < 2:
        return set()
    first, second = (
        {file.stem for file in folder.glob("*.py")}
        | {file.parent.name for file in folder.glob("*/*.py")}
        for folder in folders
    )
    return first & second - sys.modules.keys()


def _load(sides: Sequence[_Side]) -> list[Factory]:
    """Both factories. Each side gets its own `helper.py`, where both have one."""
    factories, clashing = [], _modules_of_both([side.spec for side in sides])
    for side in sides:
        with side.recording():
            factories.append(side.spec.load())
        for name in [name for name in sys.modules if name.partition(".")[0] in clashing]:
            DEFINITIONS.append(vars(sys.modules.pop(name)))
    # A later import could get the other side's module, so it fails instead.
    sys.modules.update(dict.fromkeys(clashing))  # type: ignore[arg-type]
    return factories


class MatchJob(NamedTuple):
    """All that a match's process needs. Calling it there plays the match."""

    record: Match
    game: Game
    survey: Survey
    radar: AgentSpec
    jammer: AgentSpec
    folder: Path

    def informed_by(self, finished: Sequence[Match]) -> "MatchJob":
        """No match needs anything from another."""
        return self

    def __call__(self, scratch: Path) -> Outcome:
        checked_task(self.survey)
        recorder, game, seed = InputRecorder(self.folder), self.game, self.record.seed
        trial.prepare_process(seed)
        runs = [RunInfo(game.name, seed, game.practice, self.folder / name) for name in SIDES]
        sides = [
            _Side(spec.placed(scratch), run, recorder, {})
            for spec, run in zip((self.radar, self.jammer), runs, strict=True)
        ]
        try:
            trained = self._practise(sides, _load(sides))
            problems = [save_agent(trained[role].agent, runs[role].folder) for role in ROLES]
            either: dict[str, str] = {}  # Both are playing, so either may have read these.
            with recorder.recording(either):
                returns = self._meet(trained)
        finally:
            remove_if_empty(*(run.folder for run in runs), self.folder)
        outcome: Outcome = {
            "cut_off": [SIDES[role] for role in ROLES if trained[role].budget.cut_off],
            "message": "; ".join(filter(None, problems)),
            "versions": versions(),
        }
        for role, name in enumerate(SIDES):
            spec, inputs = sides[role].spec, sides[role].inputs
            outcome[f"{name}_return"] = returns[role]
            outcome[f"{name}_settings"] = settings_of(trained[role].agent, spec)
            outcome[f"{name}_inputs"] = (either if spec.folder else {}) | inputs
        return outcome

    def _practise(self, sides: list[_Side], factories: list[Factory]) -> list[trial.Trained]:
        game, trained = self.game, []
        for role, other in (ROLES, ROLES[::-1]):
            sides[other].run.folder.mkdir(parents=True, exist_ok=True)
            opponent = _practice_opponent(sides[other], factories[other])
            settings = game.settings | {"opponent": opponent}
            view = Task(name=game.name, envs=(game.views[role],), settings=settings)
            with sides[role].recording():
                run = sides[role].run
                trained.append(
                    trial.train_within_budget(factories[role], view, run, _PRACTICE, role)
                )
        return trained

    def _meet(self, trained: list[trial.Trained]) -> list[float]:
        game, copies, returns = self.game, trial.copier(*trained), []
        for seed in trial.episode_seeds(self.record.seed, game.episodes):
            radar, jammer = copies(seed)
            seated = _SeatedJammer(jammer, trained[JAMMER].budget)
            env = game.as_task().make(game.views[RADAR], opponent=seated)
            trained[RADAR].budget.test_env = env
            steps = episode_steps(radar, env, seed, not game.hides)
            returns.append((sum(step[1] for step in steps), seated.total))
        return list(np.mean(returns, axis=0).tolist())
