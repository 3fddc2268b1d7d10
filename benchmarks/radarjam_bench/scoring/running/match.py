"""One match: a radar agent against a jammer agent, from one seed.

Each first practises on its own view against a new copy of the other, which learns online too if
it can. Then the two practised agents meet, each episode from the same starting knowledge. Where a
side has several seats, each has a copy of that side's agent.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from radarjam_bench.scoring.records.formats import Match, versions
from radarjam_bench.scoring.running import trial
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.behaviour import Survey, checked_task
from radarjam_bench.scoring.running.budget import BudgetedEnv, RunInfo, StepBudget
from radarjam_bench.scoring.running.process import Caller, CallResult
from radarjam_bench.scoring.running.run import save_agent, settings_of
from radarjam_bench.scoring.running.seeding import episode_seed
from radarjam_bench.scoring.running.teams import Lineup
from radarjam_bench.scoring.task import Task
from radarjam_envs.core.agent_protocol import Agent, Factory
from radarjam_envs.core.game import JAMMER, RADAR, SIDES
from radarjam_envs.core.settings import Count, Index, Settings

_ROLES = RADAR, JAMMER
_PRACTICE = 3
"""Keeps the seeds of practice apart from those of a benchmark run."""


class MatchRules(Settings):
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


def _practice_opponent(factory: Factory, run: RunInfo) -> Factory:
    """The factory of an opponent that, like the agent in training, sees only what is public."""

    def build(seat: Any, seed: int) -> Agent:
        closed = StepBudget(0, refusal="an opponent's env only describes its seat")
        seat.action_space.seed(seed)
        return trial.build_agent(factory, BudgetedEnv(seat, closed, run), closed, seed)

    return build


class MatchJob(NamedTuple):
    """A match that is to be played."""

    record: Match
    game: MatchRules
    survey: Survey
    agents: tuple[AgentSpec, AgentSpec]
    """The radar and the jammer."""
    folder: Path

    @property
    def steps(self) -> int:
        """The training steps of both sides."""
        return 2 * self.game.practice

    def is_finished(self, record: Match) -> bool:
        """Whether a saved record leaves nothing to do."""
        return record.status == "done"

    def execute(
        self, call: Caller, earlier: Match | None, same_seed: Match | None
    ) -> Iterator[Match]:
        """Play the match, in one process. It needs nothing from another match."""
        yield Match.parse(dict(self.record) | call(self._play))

    def _play(self, scratch: Path) -> CallResult:
        game = self.game
        seed = self.record.seed
        trial.prepare_process(seed)
        # An object's imports are not known beforehand, so no folder may go ahead of its own.
        named = not any(isinstance(spec.source, bytes) for spec in self.agents)
        factories = [spec.load(as_script=named) for spec in self.agents]
        checked_task(self.survey)
        trial.make_empty(self.folder)
        runs = [RunInfo(game.name, seed, game.practice, self.folder / name) for name in SIDES]
        try:
            with trial.showing_progress(self.record.title()):
                trained = self._practise(factories, runs)
                problems = [save_agent(trained[role].agent, runs[role].folder) for role in _ROLES]
                played = trial.checked_by_replay(
                    lambda episode: self._meet(trained, episode), game.episodes, *trained
                )
        finally:
            trial.remove_if_empty(*(run.folder for run in runs), self.folder)
        sides = dict(zip(SIDES, trained, strict=True))
        outcome: CallResult = {
            "cut_off": [name for name, side in sides.items() if side.budget.cut_off],
            "unrepeatable": [name for name, side in sides.items() if not side.repeatable],
            "privileged": [name for name, side in sides.items() if side.budget.privileged],
            "message": "; ".join(filter(None, problems)),
            "versions": versions(),
        }
        returns = np.mean(played, axis=0).tolist()
        for role, name in enumerate(SIDES):
            outcome[f"{name}_return"] = returns[role]
            outcome[f"{name}_settings"] = settings_of(trained[role].agent, self.agents[role])
            outcome[f"{name}_inputs"] = self.agents[role].inputs_imported()
        return outcome

    def _practise(self, factories: list[Factory], runs: list[RunInfo]) -> list[trial.Trained]:
        game = self.game
        trained = []
        for role, other in (_ROLES, _ROLES[::-1]):
            # As an opponent it is another agent, whose files must not mix with the practised one's.
            rival = runs[other]._replace(folder=Path(f"{runs[other].folder}-as-opponent"))
            rival.folder.mkdir()
            settings = game.settings | {"opponent": _practice_opponent(factories[other], rival)}
            view = Task(name=game.name, envs=(game.views[role],), settings=settings, team=True)
            try:
                trained.append(
                    trial.train_within_budget(factories[role], view, runs[role], _PRACTICE, role)
                )
            finally:
                trial.remove_if_empty(rival.folder)
        return trained

    def _meet(self, trained: list[trial.Trained], episode: int) -> list[float]:
        """The radars' and the jammers' mean return in one of the episodes that count."""
        seed = episode_seed(self.record.seed, episode)
        radars, jammers = trained
        copies = trial.copies_for_episode(seed, *trained)
        radar_seats = Lineup(radars.budget, not self.game.hides)
        jammer_seats = Lineup(jammers.budget)
        radar_seats.line_up(copies[: radars.seats])
        jammer_seats.line_up(copies[radars.seats :])
        teammates: dict[str, Any] = {"teammates": radar_seats} if radars.seats > 1 else {}
        env = self.game.as_task().make(radars.env_id, opponent=jammer_seats, **teammates)
        return [sum(step[1] for step in radar_seats.play(env, seed)), jammer_seats.earned()]
