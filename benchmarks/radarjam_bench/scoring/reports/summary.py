"""The tables and notes of a report."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from radarjam_bench.output import Table
from radarjam_bench.scoring.reports import statistics
from radarjam_bench.scoring.reports.comparison import Comparison
from radarjam_bench.scoring.reports.statistics import ENOUGH_SEEDS, Interval

NONE = "–"


class _Brief(Interval):
    """Shows only its value, so that a wide table fits a page. Its CSV keeps the interval."""

    def __str__(self) -> str:
        return super().__str__().partition(" ")[0]


class Summary:
    """What `report` returns. Each of `TABLES` is an attribute."""

    TABLES = "leaderboard", "overall", "scores", "returns", "improvement", "gaps"

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison

    def _budget(self, task: str) -> int:
        return int(self.comparison.examples[task].task_settings["budget"])

    def _score_and_area(self, agent: str, tasks: Sequence[str]) -> tuple[Any, Any]:
        found = self.comparison
        if not found.has_curve(agent, tasks[0]):
            return found.score(agent, tasks), NONE
        return found.score(agent, tasks), statistics.iqm(found.samples(agent, tasks, "area"))

    @cached_property
    def leaderboard(self) -> Table:
        """Tasks by agents. The best on each task is bold, the references apart."""
        found, agents = self.comparison, self.comparison.tabled()
        rows, bold = [], set[tuple[int, int]]()
        for number, task in enumerate(found.tasks):
            scores = {a: _Brief(*found.score(a, [task])) for a in agents if (task, a) in found.done}
            rows.append((task, self._budget(task), *(scores.get(agent, NONE) for agent in agents)))
            rivals = {
                a: round(s.value, 2) for a, s in scores.items() if not found.is_reference(a, task)
            }
            best = [agent for agent, score in rivals.items() if score == max(rivals.values())]
            bold |= {(number, 2 + agents.index(agent)) for agent in best}
        return Table(
            "Final scores (IQM) within each budget", ("task", "steps", *agents), rows, bold
        )

    @cached_property
    def scores(self) -> Table:
        """Every agent on each task, best first."""
        found = self.comparison
        rows = [
            (task, agent, len(found.done[task, agent]), *self._score_and_area(agent, [task]))
            for task in found.tasks
            for agent in found.ranking([task])
        ]
        columns = "task", "agent", "seeds", "final score", "area under curve"
        return Table("Scores by task: IQM [95% interval]", columns, rows)

    @cached_property
    def overall(self) -> Table:
        """IQM across each group of tasks."""
        found = self.comparison
        rows = [
            (found.title(tasks), agent, *self._score_and_area(agent, tasks))
            for tasks in found.groups
            if len(tasks) > 1
            for agent in found.ranking(tasks)
        ]
        return Table("Across tasks", ("tasks", "agent", "final score", "area under curve"), rows)

    @cached_property
    def returns(self) -> Table:
        """The unscaled results of the tasks that have no scale."""
        found = self.comparison
        rows = [
            (task, agent, len(runs), statistics.iqm(found.samples(agent, [task], "measure")))
            for (task, agent), runs in found.done.items()
            if task in found.unscaled
        ]
        title = "Tasks without a scale: IQM [95% interval]"
        return Table(title, ("task", "agent", "seeds", "test return"), rows)

    @cached_property
    def improvement(self) -> Table:
        """Each of the folder's own agents against every other, on the tasks that both played."""
        found, rows = self.comparison, []
        for place, agent in enumerate(found.agents):
            for other in found.agents[place + 1 :] if agent in found.own else ():
                if shared := [t for t in found.tasks_of(agent) if t in found.tasks_of(other)]:
                    samples = found.samples(agent, shared), found.samples(other, shared)
                    rows.append((agent, other, len(shared), statistics.improvement(*samples)))
        return Table("Probability of improvement", ("agent", "over", "tasks", "probability"), rows)

    @cached_property
    def gaps(self) -> Table:
        """The pairings that cannot work, and the runs that failed."""
        counts = Counter(
            (run.task, run.agent, run.status, run.message.strip().rpartition("\n")[2])
            for run in self.comparison.own_runs
            if run.status != "done"
        )
        rows = [(*key[:3], count, key[3]) for key, count in counts.items()]
        return Table("Not scored", ("task", "agent", "status", "runs", "reason"), rows)

    def tables(self) -> dict[str, Table]:
        """Every table that has rows, by the stem of its files."""
        return {name: table for name in self.TABLES if (table := getattr(self, name)).rows}

    def run_table(self) -> Table:
        """One row for each finished run."""
        found = self.comparison
        rows = [
            (
                *(task, run.task_version, agent, run.seed, run.steps, run.cut_off, run.measure),
                run.score if run.has_scale else "",
                run.area if run.has_scale and found.has_curve(agent, task) else "",
            )
            for (task, agent), runs in found.done.items()
            for run in runs
        ]
        columns = "task", "version", "agent", "seed", "steps", "cut off", "return", "score", "area"
        return Table("Runs", columns, rows)

    def _by_value(self, values: dict[str, str]) -> str:
        """Such as "10,000 on round; 800,000 on paper, escape"."""
        return "; ".join(
            f"{value} on {', '.join(task for task in values if values[task] == value)}"
            for value in dict.fromkeys(values.values())
        )

    def notes(self) -> list[str]:
        """What a reader must know before citing the tables."""
        found = self.comparison
        settings = {task: found.examples[task].task_settings for task in found.tasks}
        scales = {t: f"{s.get('floor', 'random')} and {s['best']}" for t, s in settings.items()}
        budgets = {task: f"{self._budget(task):,}" for task in (*found.tasks, *found.unscaled)}
        few = {agent for (_, agent), runs in found.done.items() if len(runs) < ENOUGH_SEEDS}
        finished = [run for run in found.own_runs if run.status == "done"]
        cut_off = {run.agent for run in finished if run.cut_off}
        notes = {
            f"The budget of training steps is {self._by_value(budgets)}.": budgets,
            f"Scores of 0 and 1 are those of {self._by_value(scales)}.": scales,
            f"There is no scale on {', '.join(found.unscaled)}: a reference is missing, cannot "
            "play there, or earns no more than the agent that scores 0.": found.unscaled,
            f"Too few seeds for {', '.join(sorted(few))}: with fewer than {ENOUGH_SEEDS}, "
            "intervals are too narrow (a 95% interval covers about 75% with 3).": few,
            "Some runs failed. They are left out, which may flatter their agent.": any(
                run.status == "failed" for run in found.own_runs
            ),
            f"Training was cut off at the budget for {', '.join(sorted(cut_off))}, "
            "which asked for more steps.": cut_off,
            "* marks baseline results that ship with radarjam.": found.standing_out,
            f"No shipped baselines are shown for {', '.join(found.without_baselines)}: they played "
            "another version or budget, or a simulator that behaved differently.": (
                found.without_baselines
            ),
            "Results in format 1 took their curves and areas from training reward. They are never "
            "averaged with format 2, and beside it they show only a final score.": 1
            in found.formats,
        }
        remarks = sorted({f"{run.agent}: {run.message}." for run in finished if run.message})
        return [note for note, applies in notes.items() if applies] + remarks
