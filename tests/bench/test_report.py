"""Reports on results that are written by hand, so that every figure is known."""

import csv

import pytest

from radarjam_bench import TASKS, report
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.folder import save
from radarjam_bench.scoring.records.formats import Run

WORLDS = {run.task: (run.task_digest, run.task_behaviour) for run in shipped.baselines()}


def write(folder, task, agent, scores, best_return=10.0):
    """A run for each score, whose curve rises to it in four equal steps from a quarter of it."""
    digest, behaviour = WORLDS.get(task, ("own", []))
    for seed, score in enumerate(scores):
        run = Run(
            status="done", seed=seed, task=task, task_version=1, task_digest=digest,
            task_settings=TASKS.get(task, TASKS["paper"]).definition(), task_behaviour=behaviour,
            agent=agent, agent_digest="", budgets=[1, 4, 16, 64], returns=[10 * score],
            curve=[2.5 * score * step for step in (1, 2, 3, 4)],
            random_return=0, best_return=best_return,
        )  # fmt: skip
        save(run, folder)


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_report_has_what_a_paper_needs_under_any_names(tmp_path):
    names = ["雷达", "Agent", "agent", "_a$b" + "x" * 300, "oracle"]
    for place, name in enumerate(names):
        write(tmp_path, "my radar", name, [0.2 * place, 0.2 * place + 0.2])
    write(tmp_path, "flat", "agent", [0.5], best_return=0)
    summary, out = report(tmp_path), tmp_path / "report"
    assert (out / "learning-curves.pdf").read_bytes().startswith(b"%PDF")
    assert (out / "profiles.png").read_bytes().startswith(b"\x89PNG")
    curve = [row for row in rows(out / "learning-curves.csv") if row["agent"] == "Agent"]
    assert [float(row["test score"]) for row in curve] == pytest.approx([0.075, 0.15, 0.225, 0.3])
    assert [row["steps"] for row in curve] == ["1", "4", "16", "64"]
    latex = (out / "leaderboard.tex").read_text("utf-8")
    assert (latex.count(r"\textbf"), r"\textbf{0.70}" in latex) == (1, True)  # Not the oracle's.
    assert "800,000 on my radar" in summary.notes()[0]
    assert [(*row[:3], row[3].value) for row in summary.returns.rows] == [("flat", "agent", 1, 5)]

    assert [row[1] for row in report(tmp_path, agents=["雷达"]).scores.rows] == ["雷达"]
    assert not (out / "returns.csv").exists()
    assert not list(out.glob(".*"))
    with pytest.raises(ValueError, match="unknown agent 'agnet'; did you mean"):
        report(tmp_path, agents=["agnet"])


def test_a_task_of_ones_own_leaves_the_baselines_in_the_other_tables(tmp_path):
    for task in ("round", "pap", "my radar"):
        write(tmp_path, task, "mine", [0.5, 0.6])
    summary = report(tmp_path)
    across = [(tasks, agent) for tasks, agent, *_ in summary.overall.rows]
    assert {("round, pap, my radar", "mine"), ("round, pap", "ppo *")} <= set(across)
    assert "first-order *" in summary.leaderboard.columns  # The best on pap.
    lines = {(row["panel"], row["agent"]) for row in rows(tmp_path / "report/learning-curves.csv")}
    assert sum(panel == "round" for panel, _ in lines) == 5 < len(summary.scores.rows) / 3

    chosen = report(tmp_path, with_baselines=["random"])
    assert set(chosen.leaderboard.columns[2:]) == {"mine", "random *"}
