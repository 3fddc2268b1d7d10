"""Rewrite the scores in the README and the manual from the shipped baselines."""

import re
from pathlib import Path
from typing import NamedTuple

from radarjam_bench.output import Table
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.reports.comparison import GENERAL, INFORMED, Comparison
from radarjam_bench.scoring.reports.statistics import Interval
from radarjam_bench.scoring.reports.summary import NONE, Summary
from radarjam_bench.scoring.tasks import GROUPS, TASKS

ROOT = Path(__file__).parent.parent
PAGES = "README.md", "docs/leaderboard.md"
EVERY_SCORE = ROOT / "docs/data/scores.csv"
LONGER_RUNS = ROOT / "benchmarks/longer-runs"
CORE = [task.name for task in GROUPS["core"]]
MEMORYLESS = "torch-ppo"
HEADROOM = 0.15


class Result(NamedTuple):
    """One agent on one task, at one budget."""

    agent: str
    score: Interval
    steps: int
    seeds: int

    def __str__(self) -> str:
        return f"{brief(self.score)} `{self.agent}`"


def brief(score: Interval) -> str:
    """A score without its interval."""
    return str(score).partition(" ")[0]


def results(runs: Comparison, task: str, of_class: str | None = None) -> list[Result]:
    """A task's results, best first, without the agents that define its scale."""
    found = []
    for agent in runs.rivals([task]):
        own = runs.runs(agent, [task])
        if of_class in (None, runs.classes[agent]):
            found.append(Result(agent, runs.score(agent, [task]), own[0].budgets[-1], len(own)))
    return found


def is_open(best_general: float, best_known: float) -> bool:
    """Whether general agents fall well short of what some learner has shown to be possible."""
    return best_general <= best_known - HEADROOM


class Leaderboard:
    """The tables, from the runs at each task's own budget and those at `longer` ones."""

    def __init__(self, runs: Comparison, longer: Comparison) -> None:
        self.runs = runs
        self.longer = longer

    def best(self, task: str, of_class: str) -> Result | str:
        """The leader of a class at the task's budget."""
        return next(iter(results(self.runs, task, of_class)), NONE)

    def best_known(self, task: str) -> Result:
        """The best result of any learner, at any budget."""
        known = results(self.runs, task) + results(self.longer, task)
        return max(known, key=lambda result: result.score.value)

    def status(self, task: str) -> str:
        """Whether the task is open."""
        general = results(self.runs, task, GENERAL)[0].score.value
        return "open" if is_open(general, self.best_known(task).score.value) else NONE

    def core_suite(self) -> Table:
        """The general agents on each core task and on all, beside the best informed agent."""
        runs = self.runs
        played = {
            task: [each for each in results(runs, task, GENERAL) if each.agent != "random"]
            for task in CORE
        }
        overall = [agent for agent in runs.rivals(CORE) if runs.classes[agent] == GENERAL]
        agents = list(dict.fromkeys([*overall, *(r.agent for task in CORE for r in played[task])]))
        rows = []
        for task, found in played.items():
            cells = {result.agent: brief(result.score) for result in found}
            cells[found[0].agent] = f"**{cells[found[0].agent]}**"
            scores = (cells.get(agent, NONE) for agent in agents)
            rows.append((f"`{task}`", *scores, str(self.best(task, INFORMED)), self.status(task)))
        scores = (str(runs.score(agent, CORE)) if agent in overall else NONE for agent in agents)
        rows.append(("**All**", *scores, "", ""))
        columns = "Task", *(f"`{agent}`" for agent in agents), "Best informed", "Status"
        marks = [runs.named_marks(agents, [task]) for task in CORE]
        return Table("", columns, rows).with_marks([*marks, ""])

    def headroom(self) -> Table:
        """What memory gains on each core task, and the result that shows what is left to gain."""
        rows = []
        for task in CORE:
            general = results(self.runs, task, GENERAL)[0]
            known = self.best_known(task)
            run = f"`{known.agent}`, {known.steps:,} steps, {known.seeds} seeds"
            memoryless = self.runs.score(MEMORYLESS, [task])
            rows.append((f"`{task}`", memoryless, general.score, known.score, run))
        return Table("", ("Task", f"`{MEMORYLESS}`", "Best general", "Best known", "By"), rows)

    def other_tasks(self) -> Table:
        """Each class's leader on the tasks outside the core suite."""
        rows, marks = [], []
        for task in (task for task in TASKS if task not in CORE):
            leaders = self.best(task, GENERAL), self.best(task, INFORMED)
            rows.append((f"`{task}`", *map(str, leaders), self.status(task)))
            names = [leader.agent for leader in leaders if isinstance(leader, Result)]
            marks.append(self.runs.named_marks(names, [task]))
        columns = "Task", "Best general", "Best informed", "Status"
        return Table("", columns, rows).with_marks(marks)

    def longer_runs(self) -> Table:
        """Every result at a larger budget than its task's."""
        rows = [
            (f"`{task}`", f"`{each.agent}`", f"{each.steps:,}", each.seeds, each.score)
            for task in self.longer.tasks
            for each in results(self.longer, task)
        ]
        return Table("", ("Task", "Agent", "Steps", "Seeds", "Score"), rows)

    def pages(self) -> dict[str, str]:
        """Each page as it should be. Only what lies between its markers is replaced."""
        marked = re.compile(r"(<!-- generated: ([a-z ]+) -->\n).*?(<!-- end -->)", re.DOTALL)

        def filled(found: re.Match[str]) -> str:
            table = getattr(self, found[2].replace(" ", "_"))()
            return f"{found[1]}\n{table.markdown()}\n{found[3]}"

        return {page: marked.sub(filled, (ROOT / page).read_text("utf-8")) for page in PAGES}


def leaderboard() -> Leaderboard:
    """That of the shipped results."""
    return Leaderboard(Comparison(shipped.baselines()), Comparison(read_all(Run, LONGER_RUNS)))


if __name__ == "__main__":
    board = leaderboard()
    for page, text in board.pages().items():
        (ROOT / page).write_text(text, "utf-8")
    Summary(board.runs).scores.write_csv(EVERY_SCORE)
    print(f"Wrote {', '.join(PAGES)} and {EVERY_SCORE.relative_to(ROOT)}")
