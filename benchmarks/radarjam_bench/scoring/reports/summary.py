"""The tables and notes of a report."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import product

from radarjam_bench.output import Table
from radarjam_bench.scoring.records.formats import FORMAT_1_MARK
from radarjam_bench.scoring.reports import statistics
from radarjam_bench.scoring.reports.comparison import (
    GENERAL,
    INFORMED,
    UNSTATED,
    Comparison,
    labels,
)
from radarjam_bench.scoring.reports.statistics import ENOUGH_SEEDS, Interval

NONE = "–"
_STANDING = "final score", "area under curve", "class"


class _Brief(Interval):
    """Shows only its value, so that a wide table fits a page. Its CSV keeps the interval."""

    def __str__(self) -> str:
        return super().__str__().partition(" ")[0]


def _by_value(values: dict[str, str]) -> str:
    """Each value with the tasks that have it, as in "10,000 on round; 800,000 on paper"."""
    return "; ".join(
        f"{value} on {', '.join(task for task in values if values[task] == value)}"
        for value in dict.fromkeys(values.values())
    )


class Summary:
    """What `report` returns. Each of `TABLES` is an attribute."""

    TABLES = "leaderboard", "overall", "scores", "returns", "improvement", "pairs", "gaps"

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison

    def _budget(self, task: str) -> int:
        return int(self.comparison.examples[task].task_settings["budget"])

    def _standing(self, agent: str, tasks: Sequence[str]) -> tuple[Interval, Interval | str, str]:
        comparison = self.comparison
        has_area = all(run.has_curve for run in comparison.runs(agent, tasks))
        area = statistics.iqm(comparison.samples(agent, tasks, "area")) if has_area else NONE
        return comparison.score(agent, tasks), area, comparison.classes[agent]

    @cached_property
    def leaderboard(self) -> Table:
        """Tasks by agents. Each class's best on each task is bold, the references apart."""
        comparison = self.comparison
        agents = comparison.tabled()
        rows = []
        bold = set[tuple[int, int]]()
        for number, task in enumerate(comparison.tasks):
            scores = {
                a: _Brief(*comparison.score(a, [task]))
                for a in agents
                if (task, a) in comparison.done
            }
            rows.append((task, self._budget(task), *(scores.get(agent, NONE) for agent in agents)))
            for rivals in comparison.by_class(
                [a for a in comparison.rivals([task]) if a in scores]
            ):
                top = round(scores[rivals[0]].value, 2)
                best = [agent for agent in rivals if round(scores[agent].value, 2) == top]
                bold |= {(number, 2 + agents.index(agent)) for agent in best}
        classes = " ".join(
            f"Ranked apart as {comparison.classes[each[0]]}: {', '.join(each)}."
            for each in comparison.by_class(agents)
            if comparison.classes[each[0]] != GENERAL
        )
        title = "Final scores (IQM) within each budget"
        table = Table(title, ("task", "steps", *agents), rows, bold, classes)
        return table.with_marks(
            [comparison.named_marks(agents, [task]) for task in comparison.tasks]
        )

    @cached_property
    def scores(self) -> Table:
        """Every agent on each task, by class, and best first within that."""
        comparison = self.comparison
        rows = [
            (task, agent, len(comparison.done[task, agent]), *self._standing(agent, [task]))
            for task in comparison.tasks
            for agent in comparison.ranked_apart([task])
        ]
        columns = "task", "agent", "seeds", *_STANDING
        return self._marked(Table("Scores by task: IQM [95% interval]", columns, rows))

    def _marked(self, table: Table) -> Table:
        """A table whose rows start with a task and an agent, with that agent's marks there."""
        return table.with_marks([self.comparison.marks(row[1], row[:1]) for row in table.rows])

    @cached_property
    def overall(self) -> Table:
        """IQM across each group of tasks."""
        comparison = self.comparison
        groups = [tasks for tasks in comparison.groups if len(tasks) > 1]
        entries = [(agent, tasks) for tasks in groups for agent in comparison.ranked_apart(tasks)]
        rows = [(comparison.title(tasks), a, *self._standing(a, tasks)) for a, tasks in entries]
        table = Table("Across tasks", ("tasks", "agent", *_STANDING), rows)
        return table.with_marks([comparison.marks(*entry) for entry in entries])

    @cached_property
    def returns(self) -> Table:
        """The unscaled results of the tasks that have no scale."""
        comparison = self.comparison
        rows = [
            (task, agent, len(runs), statistics.iqm(comparison.samples(agent, [task], "measure")))
            for (task, agent), runs in comparison.done.items()
            if task in comparison.unscaled
        ]
        title = "Tasks without a scale: IQM [95% interval]"
        return self._marked(Table(title, ("task", "agent", "seeds", "test return"), rows))

    @cached_property
    def improvement(self) -> Table:
        """Each of the user's agents against every other, on the tasks that both played."""
        comparison = self.comparison
        rows = []
        marks = []
        for agent, other in comparison.contests():
            shared = [
                task for task in comparison.tasks_of(agent) if (task, other) in comparison.done
            ]
            unpaired = [task for task in shared if not comparison.examples[task].radar_per_seed]
            paired = comparison.differences(agent, other, shared)
            if tasks := [*unpaired, *paired]:
                samples = comparison.samples(agent, unpaired), comparison.samples(other, unpaired)
                chance = statistics.improvement(*samples, list(paired.values()))
                rows.append((agent, other, len(tasks), chance))
                marks.append(comparison.named_marks([agent, other], tasks, paired=True))
        columns = "agent", "over", "tasks", "probability"
        return Table("Probability of improvement", columns, rows).with_marks(marks)

    @cached_property
    def pairs(self) -> Table:
        """Where each seed is another radar: one agent's result less another's, radar by radar."""
        comparison = self.comparison
        rows = []
        for task, pair in product(comparison.tasks + comparison.unscaled, comparison.contests()):
            for gains in comparison.differences(*pair, [task]).values():
                wins = float(statistics.wins(gains).sum())
                rows.append((task, *pair, len(gains), wins, statistics.mean(gains)))
        marks = [comparison.named_marks(row[1:3], row[:1], paired=True) for row in rows]
        columns = "task", "agent", "over", "shared radars", "wins", "difference"
        return Table("On the same radars: mean [95% interval]", columns, rows).with_marks(marks)

    @cached_property
    def gaps(self) -> Table:
        """The pairings that cannot work, and the runs that failed."""
        counts = Counter(
            (*labels(run), run.status, run.message.strip().rpartition("\n")[2])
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
        comparison = self.comparison
        rows = [
            (
                *(task, run.task_version, agent, run.seed, run.steps, run.cut_off, run.measure),
                run.score if run.has_scale else "",
                run.area if run.has_scale and run.has_curve else "",
            )
            for (task, agent), runs in comparison.done.items()
            for run in runs
        ]
        columns = "task", "version", "agent", "seed", "steps", "cut off", "return", "score", "area"
        marks = {key: comparison.marks(key[1], key[:1]) for key in comparison.done}
        return Table("Runs", columns, rows).with_marks([marks[row[0], row[2]] for row in rows])

    def notes(self) -> list[str]:
        """What a reader must know before citing the tables."""
        comparison = self.comparison
        settings = {task: comparison.examples[task].task_settings for task in comparison.tasks}
        scales = {t: f"{s.get('floor', 'random')} and {s['best']}" for t, s in settings.items()}
        budgets = {
            task: f"{self._budget(task):,}" for task in (*comparison.tasks, *comparison.unscaled)
        }
        few = {agent for (_, agent), runs in comparison.done.items() if len(runs) < ENOUGH_SEEDS}
        finished = [run for run in comparison.own_runs if run.status == "done"]
        cut_off = {run.agent for run in finished if run.cut_off}
        per_seed = [task for task in comparison.tasks if comparison.examples[task].radar_per_seed]
        unscaled = comparison.unscaled
        notes = {
            f"The budget of training steps is {_by_value(budgets)}.": budgets,
            f"Scores of 0 and 1 are those of {_by_value(scales)}.": scales,
            f"There is no scale on {', '.join(unscaled)}: a reference is missing, "
            "cannot play there, or earns no more than the agent that scores 0.": unscaled,
            f"Too few seeds for {', '.join(sorted(few))}: with fewer than {ENOUGH_SEEDS}, "
            "intervals are too narrow (a 95% interval covers about 75% with 3).": few,
            "Some runs failed. They are left out, which may flatter their agent.": any(
                run.status == "failed" for run in comparison.own_runs
            ),
            f"Training was cut off at the budget for {', '.join(sorted(cut_off))}, "
            "which asked for more steps.": cut_off,
            "A general agent knows only spaces, observations and rewards. An informed one knows "
            "more, and is ranked apart. The class of your own agent is your own claim.": (
                INFORMED in comparison.classes.values()
            ),
            "The class of an agent of yours is unstated where its results are from radarjam 0.2 "
            "or earlier.": UNSTATED in comparison.classes.values(),
            "* marks baseline results that ship with radarjam.": comparison.standing_out,
            f"Each seed is another radar on {', '.join(per_seed)}. Baselines are shown on your "
            "seeds alone, and agents are compared on the radars that both played.": (
                per_seed and comparison.standing_out
            ),
            "Dev runs are for tuning. They play other radars and episodes than final runs do, and "
            "never meet the baselines.": any(run.dev for run in comparison.own_runs),
            "Results in format 1 were scored in another way, so they stand apart.": any(
                agent.endswith(FORMAT_1_MARK) for agent in comparison.own
            ),
        }
        remarks = sorted({f"{run.agent}: {run.message}." for run in finished if run.message})
        return [note for note, applies in notes.items() if applies] + comparison.notes + remarks
