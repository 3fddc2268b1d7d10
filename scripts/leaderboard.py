"""Rewrite the scores in README.md and docs/leaderboard.md from the shipped baselines."""

import re
from collections.abc import Callable
from pathlib import Path

from radarjam_bench import TASKS
from radarjam_bench.output import Table
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.reports.comparison import Comparison
from radarjam_bench.scoring.reports.summary import NONE, Summary

ROOT = Path(__file__).parent.parent
PAGES = "README.md", "docs/leaderboard.md"
SOLVED = 0.95
ALWAYS_SHOWN = "dql", "torch-ppo", "torch-ppo-gru", "ppo", "recurrent-ppo"

Scores = dict[str, dict[str, float]]
Marks = Callable[[list[str], list[str]], str]


def final_scores(runs: Comparison) -> Scores:
    """Each task's contenders, best first, and the tasks with the most room left first."""
    privileged = {task.best for task in TASKS.values()}
    scores = {
        task: {
            agent: round(runs.score(agent, [task]).value, 2) + 0.0  # Never "-0.00".
            for agent in runs.rivals([task])
            if agent not in privileged
        }
        for task in runs.tasks
    }
    played = [task for task in scores if scores[task]]
    played.sort(key=lambda task: min(SOLVED, max(scores[task].values())))
    return {task: scores[task] for task in played}


def is_open(scores: dict[str, float]) -> bool:
    return max(scores.values()) < SOLVED


def tasks_by_agents(scores: Scores, marks: Marks = lambda agents, tasks: "") -> str:
    agents: list[str] = []
    for row in scores.values():
        leaders = [agent for agent in row if row[agent] == max(row.values())]
        if set(leaders).isdisjoint([*agents, *ALWAYS_SHOWN]):
            agents.append(leaders[0])
    agents += [agent for agent in ALWAYS_SHOWN if any(agent in row for row in scores.values())]
    rows = []
    for task, row in scores.items():
        cells = {agent: f"{score:.2f}" for agent, score in row.items()}
        cells |= {agent: f"**{cells[agent]}**" for agent in row if row[agent] == max(row.values())}
        status = "**open**" if is_open(row) else "solved"
        rows.append((f"`{task}`", status, *(cells.get(agent, NONE) for agent in agents)))
    table = Table("", ("Task", "Status", *agents), rows)
    return table.with_marks([marks(agents, [task]) for task in scores]).markdown()


def open_tasks(scores: Scores, marks: Marks) -> str:
    leaders = {task: next(iter(row)) for task, row in scores.items() if is_open(row)}
    rows = [
        (f"`{task}`", TASKS[task].tests, f"{scores[task][agent]:.2f}", f"`{agent}`")
        for task, agent in leaders.items()
    ]
    table = Table("", ("Open task", "What it tests", "Best score", "By"), rows)
    text = table.with_marks([marks([agent], [task]) for task, agent in leaders.items()]).markdown()
    return f"Of the {len(scores)} tasks with baselines, these are not yet solved:\n\n{text}"


def every_score(runs: Comparison, scores: Scores) -> str:
    table = Summary(runs).scores
    rows = [row for task in scores for row in table.rows if row[0] == task]
    return Table("", table.columns, rows).markdown()


def pages() -> dict[str, str]:
    """Each page as it should be. Only what lies between its markers is replaced."""
    runs = Comparison(shipped.baselines())
    scores = final_scores(runs)
    parts = {
        "core suite": open_tasks(scores, runs.named_marks),
        "tasks by agents": tasks_by_agents(scores, runs.named_marks),
        "every score": every_score(runs, scores),
    }
    marked = re.compile(r"(<!-- generated: ([a-z ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return {
        page: marked.sub(
            lambda found: f"{found[1]}\n{parts[found[2]]}\n{found[3]}",
            (ROOT / page).read_text("utf-8"),
        )
        for page in PAGES
    }


if __name__ == "__main__":
    for page, text in pages().items():
        (ROOT / page).write_text(text, "utf-8")
        print(f"Wrote {page}")
