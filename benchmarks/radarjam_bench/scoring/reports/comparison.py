"""Which runs a report compares, under which names, and which few of them it draws."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.reports import statistics
from radarjam_bench.scoring.reports.statistics import Interval
from radarjam_bench.scoring.tasks import TASKS
from radarjam_envs.core.arrays import Array

MOST_LINES, MOST_BASELINE_LINES, MOST_COLUMNS = 6, 4, 8


class Comparison:
    """`runs`, with each of the `baselines` that played the very same task, starred.

    Agents or baselines that the user has chosen by name are all drawn.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        baselines: Sequence[Run] = (),
        agents_chosen: bool = False,
        baselines_chosen: bool = False,
    ) -> None:
        self._agents_chosen, self._baselines_chosen = agents_chosen, baselines_chosen
        beside = shipped.beside(runs, baselines)
        self.formats = {run.format for run in (*runs, *beside)}
        self.own_runs = [self._named(run, "") for run in runs]
        self.own = list(dict.fromkeys(run.agent for run in self.own_runs))
        names = {run.task for run in runs}
        finished = {run.task: run for run in runs if run.status == "done"}
        played = [run for run in baselines if run.task in finished]
        matched = {run.task for run in played if shipped.comparable(run, finished[run.task])}
        self.without_baselines = sorted({run.task for run in played} - matched)
        """The tasks that differ from those that the shipped baselines played."""

        self.done: dict[tuple[str, str], list[Run]] = {}
        for run in (*self.own_runs, *(self._named(run, " *") for run in beside)):
            if run.status == "done":
                self.done.setdefault((run.task, run.agent), []).append(run)
        self.agents = list(dict.fromkeys(agent for _, agent in self.done))
        self.standing_out = self.own if set(self.agents) - set(self.own) else []
        self.examples = {task: found[0] for (task, _), found in reversed(self.done.items())}
        """A finished run of each task."""
        ordered = [name for name in TASKS if name in names] + sorted(names - TASKS.keys())
        unscaled = {run.task for found in self.done.values() for run in found if not run.has_scale}
        self.tasks = [name for name in ordered if name in self.examples.keys() - unscaled]
        self.unscaled = [name for name in ordered if name in unscaled]
        self._scores: dict[tuple[str, tuple[str, ...]], Interval] = {}

    def _named(self, run: Run, mark: str) -> Run:
        older = f" (format {run.format})" if run.format < max(self.formats) else ""
        return run.model_copy(update={"agent": run.agent + mark + older})

    def title(self, tasks: Sequence[str]) -> str:
        """A short name for some of the tasks."""
        others = [task for task in self.tasks if task not in tasks]
        if len(tasks) <= max(3, len(others)):
            return ", ".join(tasks)
        return f"all but {', '.join(others)}" if others else f"all {len(tasks)} tasks"

    def samples(self, agent: str, tasks: Sequence[str], figure: str = "score") -> list[Array]:
        """One array for each task, with the runs along its last axis."""
        return [
            np.array([getattr(run, figure) for run in self.done[task, agent]]).T for task in tasks
        ]

    def score(self, agent: str, tasks: Sequence[str]) -> Interval:
        """The IQM of an agent's final scores."""
        if (key := (agent, tuple(tasks))) not in self._scores:
            self._scores[key] = statistics.iqm(self.samples(agent, tasks))
        return self._scores[key]

    def has_curve(self, agent: str, task: str) -> bool:
        """Beside format 2, a format-1 curve would mislead: it was of training reward."""
        return self.done[task, agent][0].format == max(self.formats)

    def is_reference(self, agent: str, task: str) -> bool:
        """Whether an agent scores 0 or 1 on a task by definition."""
        settings = self.examples[task].task_settings
        name = agent.removesuffix(" (format 1)").removesuffix(" *")
        return name in (settings.get("best"), settings.get("floor", "random"))

    def tasks_of(self, agent: str) -> tuple[str, ...]:
        """The tasks with a scale on which an agent has finished runs."""
        return tuple(task for task in self.tasks if (task, agent) in self.done)

    def ranking(self, tasks: Sequence[str]) -> list[str]:
        """The agents that played all of `tasks`, best first. Area settles a tie."""

        def standing(agent: str) -> tuple[float, float]:
            area = np.mean([each.mean() for each in self.samples(agent, tasks, "area")])
            return -round(self.score(agent, tasks).value, 3), -area

        played = [agent for agent in self.agents if set(tasks) <= set(self.tasks_of(agent))]
        return sorted(played, key=standing)

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """The tasks that each agent of the folder played, and those of them with baselines."""
        with_baselines = {task for task, agent in self.done if agent not in self.own}
        sets = [self.tasks_of(agent) for agent in self.agents if agent in self.own]
        sets += [tuple(task for task in tasks if task in with_baselines) for tasks in sets]
        return sorted(filter(None, dict.fromkeys(sets)), key=len, reverse=True)

    def rivals(self, tasks: Sequence[str]) -> list[str]:
        """`ranking`, without the agents that define the scale."""
        return [agent for agent in self.ranking(tasks) if not self.is_reference(agent, tasks[0])]

    def drawn(self, tasks: Sequence[str]) -> list[str]:
        """Few enough agents for one panel: those that were chosen, or else the best."""
        ranked, rivals = self.ranking(tasks), self.rivals(tasks)
        own = [agent for agent in ranked if agent in self.own]
        if len(own) > MOST_LINES and not self._agents_chosen:
            own = [agent for agent in own if agent in rivals][:MOST_LINES]
        if self._baselines_chosen:
            return own + [agent for agent in ranked if agent not in self.own]
        return own + [agent for agent in rivals if agent not in self.own][:MOST_BASELINE_LINES]

    def tabled(self) -> list[str]:
        """The columns of the tasks-by-agents table. The best agent on each task is among them."""
        few = self._agents_chosen or len(self.own) <= MOST_COLUMNS
        agents = set(self.own if few else ())
        if self._baselines_chosen:
            agents |= set(self.agents) - set(self.own)
        agents |= {agent for task in self.tasks for agent in self.rivals([task])[:1]}
        for tasks in self.groups:
            spare = [agent for agent in self.drawn(tasks) if agent not in agents]
            agents.update(spare[: max(0, MOST_COLUMNS - len(agents))])
        return [agent for agent in self.agents if agent in agents and self.tasks_of(agent)]
