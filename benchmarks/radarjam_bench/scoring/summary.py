"""From saved runs to the tables of a report."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from radarjam_bench.output import Table
from radarjam_bench.scoring import statistics
from radarjam_bench.scoring.results import Run
from radarjam_bench.scoring.statistics import ENOUGH_SEEDS, Interval
from radarjam_bench.scoring.tasks import TASKS
from radarjam_envs.core.arrays import Array


class Summary:
    """`runs`, with each of the `shipped` baselines that played the very same task, starred."""

    TABLES = "overall", "scores", "improvement", "gaps"

    def __init__(self, runs: Sequence[Run], shipped: Sequence[Run] = ()) -> None:
        self.own = list(dict.fromkeys(run.agent for run in runs))
        digests = {run.task_digest for run in runs}
        played = {(run.task, run.agent) for run in runs if run.status == "done"}
        beside = [
            run.model_copy(update={"agent": f"{run.agent} *"})
            for run in shipped
            if run.task_digest in digests and (run.task, run.agent) not in played
        ]
        self.runs = [*runs, *beside]
        order = list(TASKS)
        names = {run.task for run in runs}
        self.tasks = [name for name in order if name in names] + sorted(names.difference(order))
        self.done: dict[tuple[str, str], list[Run]] = defaultdict(list)
        for run in self.runs:
            if run.status == "done":
                self.done[run.task, run.agent].append(run)
        self.done = dict(self.done)
        self.agents = list(dict.fromkeys(agent for _, agent in self.done))

    def title(self, tasks: Sequence[str]) -> str:
        """A short name for some of the tasks."""
        others = [task for task in self.tasks if task not in tasks]
        if len(tasks) <= max(3, len(others)):
            return ", ".join(tasks)
        return f"all but {', '.join(others)}" if others else f"all {len(tasks)} tasks"

    def samples(self, agent: str, tasks: Sequence[str], measure: str = "score") -> list[Array]:
        """One array for each task, with one value for each run."""
        return [
            np.array([getattr(run, measure) for run in self.done[task, agent]]) for task in tasks
        ]

    def tasks_of(self, agent: str) -> tuple[str, ...]:
        """The tasks on which an agent has finished runs."""
        return tuple(task for task in self.tasks if (task, agent) in self.done)

    @cached_property
    def groups(self) -> dict[tuple[str, ...], list[str]]:
        """Sets of tasks, each with every agent that played all of it. Only those are comparable."""
        sets = dict.fromkeys(self.tasks_of(agent) for agent in self.agents if agent in self.own)
        return {
            tasks: [agent for agent in self.agents if set(tasks) <= set(self.tasks_of(agent))]
            for tasks in sorted(sets, key=len, reverse=True)
        }

    def ranking(
        self, tasks: Sequence[str], agents: Sequence[str]
    ) -> list[tuple[str, Interval, Interval]]:
        """Each agent's IQM of score and of area, best first."""
        rows = [
            (
                agent,
                *(statistics.iqm(self.samples(agent, tasks, each)) for each in ("score", "area")),
            )
            for agent in agents
        ]
        return sorted(rows, key=lambda row: (-round(row[1].value, 3), -row[2].value))  # type: ignore[arg-type]

    @cached_property
    def scores(self) -> Table:
        """The leaderboard of each task."""
        rows = []
        for task in self.tasks:
            agents = [agent for agent in self.agents if (task, agent) in self.done]
            for agent, score, area in self.ranking([task], agents):
                rows.append((task, agent, len(self.done[task, agent]), score, area))
        columns = "task", "agent", "seeds", "final score", "area under curve"
        return Table("Scores by task: IQM [95% interval]", columns, rows)

    @cached_property
    def overall(self) -> Table:
        """IQM across each group of tasks."""
        rows = [
            (self.title(tasks), agent, score, area)
            for tasks, agents in self.groups.items()
            if len(tasks) > 1
            for agent, score, area in self.ranking(tasks, agents)
        ]
        return Table("Across tasks", ("tasks", "agent", "final score", "area under curve"), rows)

    @cached_property
    def improvement(self) -> Table:
        """Each of the folder's own agents against every other, on the tasks that both played."""
        rows = []
        for place, agent in enumerate(self.agents):
            for other in self.agents[place + 1 :] if agent in self.own else ():
                if shared := [
                    task for task in self.tasks_of(agent) if task in self.tasks_of(other)
                ]:
                    chance = statistics.improvement(
                        self.samples(agent, shared), self.samples(other, shared)
                    )
                    rows.append((agent, other, len(shared), chance))
        return Table("Probability of improvement", ("agent", "over", "tasks", "probability"), rows)

    @cached_property
    def gaps(self) -> Table:
        """The pairings that cannot work, and the runs that failed."""
        seeds: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for run in self.runs:
            if run.status != "done" and run.agent in self.own:
                reason = run.message.strip().rpartition("\n")[2]
                seeds[run.task, run.agent, run.status, reason].append(run.seed)
        rows = [(*key[:3], len(found), key[3]) for key, found in seeds.items()]
        return Table("Not scored", ("task", "agent", "status", "runs", "reason"), rows)

    def tables(self) -> dict[str, Table]:
        """Every table that has rows, by the stem of its files."""
        return {name: table for name in self.TABLES if (table := getattr(self, name)).rows}

    def run_table(self) -> Table:
        """One row for each finished run."""
        rows = [
            (
                run.task,
                run.task_version,
                run.agent,
                run.seed,
                run.steps,
                run.score,
                run.area,
            )
            for runs in self.done.values()
            for run in runs
        ]
        return Table("Runs", ("task", "version", "agent", "seed", "steps", "score", "area"), rows)

    def notes(self) -> list[str]:
        """What a reader must know before citing the tables."""
        notes = ["A score of 0 is random play, and 1 is the oracle or the informed radar."]
        few = {agent for (_, agent), runs in self.done.items() if len(runs) < ENOUGH_SEEDS}
        if few:
            notes.append(
                f"Too few seeds for {', '.join(sorted(few))}: with fewer than {ENOUGH_SEEDS}, "
                "intervals are too narrow (a 95% interval covers about 75% with 3)."
            )
        if any(run.status == "failed" for run in self.runs):
            notes.append("Some runs failed. They are left out, which may flatter their agent.")
        remarks = {(run.agent, run.message) for run in self.runs if run.status == "done"}
        notes += [
            f"{agent}: {text}, so the budget did not apply."
            for agent, text in sorted(remarks)
            if text
        ]
        if set(self.agents) - set(self.own):
            notes.append("* marks baseline results that ship with radarjam.")
        return notes
