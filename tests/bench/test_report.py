"""Reports on results that are written by hand, so that every figure is known."""

import csv
import re

import pytest

from radarjam_bench import TASKS, report
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.folder import read_all, save
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.reports.charts import charts
from radarjam_bench.scoring.reports.comparison import Comparison
from radarjam_bench.scoring.reports.summary import Summary
from support import command

WORLDS = {run.task: (run.task_digest, run.task_behaviour) for run in shipped.baselines()}


def write(folder, task, agent, scores, first_seed=0, **fields):
    """A run for each score, whose curve rises to it in four equal steps from a quarter of it."""
    digest, behaviour = WORLDS.get(task, ("own", []))
    definition = TASKS.get(task, TASKS["paper"])
    for seed, score in enumerate(scores, first_seed):
        run = Run(
            status="done", seed=seed, task=task, task_version=1, task_digest=digest,
            task_settings=definition.definition(), task_behaviour=behaviour,
            radar_per_seed=definition.run_settings is not None,
            agent=agent, agent_digest="", returns=[10 * score], versions={"numpy": "2"},
            budgets=[definition.budget // divisor for divisor in (64, 16, 4, 1)],
            curve=[2.5 * score * step for step in (1, 2, 3, 4)], random_return=0, best_return=10,
        )  # fmt: skip
        save(run.model_copy(update=fields), folder)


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
    assert [row["steps"] for row in curve] == ["12500", "50000", "200000", "800000"]
    latex = (out / "leaderboard.tex").read_text("utf-8")
    assert (latex.count(r"\textbf"), r"\textbf{0.70}" in latex) == (1, True)  # Not the oracle's.
    assert "800,000 on my radar" in summary.notes()[0]
    assert [(*row[:3], row[3].value) for row in summary.returns.rows] == [("flat", "agent", 1, 5)]

    assert [row[1] for row in report(tmp_path, agents=["雷达"]).scores.rows] == ["雷达"]
    assert not (out / "returns.csv").exists()
    assert list(out.glob(".*")) == list(out.glob(".radarjam-files*"))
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


def test_a_report_neither_deletes_nor_replaces_a_file_of_the_users(tmp_path):
    write(tmp_path / "runs", "t", "mine", [0.5])
    (tmp_path / "returns.csv").write_text("mine")
    report(tmp_path / "runs", out=tmp_path)
    (tmp_path / "scores.tex").write_text("edited")
    with pytest.raises(ValueError, match=r"did not write: scores\.tex\. They are kept"):
        report(tmp_path / "runs", out=tmp_path)
    assert [(tmp_path / name).read_text() for name in ("returns.csv", "scores.tex")] == [
        "mine",
        "edited",
    ]


def test_folders_join_unless_they_disagree(tmp_path):
    first, second, third = (tmp_path / name for name in "abc")
    write(first, "t", "mine", [0.1, 0.2])
    write(second, "t", "mine", [0.2, 0.6], first_seed=1)  # Both have the same seed 1.
    done = command("report", first, second)
    (row,) = rows(first / "report/scores.csv")
    assert (row["seeds"], float(row["final score"])) == ("3", pytest.approx(0.3)), done.stderr
    with pytest.raises(ValueError, match="c holds no results"):
        report([first, third])
    write(tmp_path / "d", "t", "mine", [0.9])
    with pytest.raises(ValueError, match="disagrees with another result of mine on t, seed 0"):
        report([first, tmp_path / "d"])
    write(third, "t", "mine", [0.1], first_seed=5, agent_digest="changed")
    with pytest.raises(ValueError, match="agent 'mine'"):
        report([first, third])


def test_agents_meet_in_pairs_on_the_radars_that_they_share(tmp_path):
    """`b` played only the easy radars, where `a` is a little better on each."""
    write(tmp_path, "wary", "a", [0.1, 0.1, 0.1, 0.6, 0.9, 0.8], first_seed=4)
    write(tmp_path, "wary", "b", [0.5, 0.7, 0.5], first_seed=7)
    summary = report(tmp_path, with_baselines=["planner", "ppo"])
    assert summary.improvement.rows[0][:3] == ("a", "b", 1)
    assert summary.improvement.rows[0][3].value == 1
    *names, difference = summary.pairs.rows[0]
    assert names == ["wary", "a", "b", 3, 3]
    assert difference == pytest.approx((0.2, -0.0484, 0.4484), abs=1e-4)  # t(2) is 4.303.
    assert {row[1]: (row[2], row[-1]) for row in summary.scores.rows} == {
        "a": (6, ""),
        "b": (3, "played 3 of 6 radars"),
        "planner *": (6, ""),
        "ppo *": (1, "played 1 of 6 radars"),
    }
    assert ("b", "ppo *") not in [row[:2] for row in summary.improvement.rows]


@pytest.mark.parametrize(
    ("fields", "mark"),
    [
        (
            {"pretrained": True, "trained_elsewhere": True},
            "checkpoint, not known to have trained on",
        ),
        ({"status": "failed"}, "seeds failed"),
        ({"versions": {"numpy": "3"}}, "mixed library versions"),
        ({"repeatable": False}, "unrepeatable"),
        ({"privileged": True}, "privileged"),
    ],
)
def test_a_mark_is_in_every_table_and_on_its_agent_alone(fields, mark, tmp_path):
    for task, best in (("t", 10), ("u", 10), ("flat", 0)):
        write(tmp_path, task, "clean", [0.1, 0.2], best_return=best, radar_per_seed=True)
        write(tmp_path, task, "odd", [0.3], best_return=best, radar_per_seed=True)
        write(tmp_path, task, "odd", [0.4], 1, best_return=best, radar_per_seed=True, **fields)
    summary = Summary(Comparison(read_all(Run, tmp_path)))
    tables = {name: table for name, table in summary.tables().items() if name != "gaps"}
    assert len(tables) == 6
    drawn = [chart.data() for chart in charts(summary.comparison).values()]
    for table in (*tables.values(), summary.run_table(), *drawn):
        for row in table.rows:
            assert (mark in row[-1]) == ("odd" in (*row, *table.columns)), table.title
            assert "clean" not in row[-1]
        table.write_csv(tmp_path / "table.csv")
        for text in (table.latex(), table.markdown(), (tmp_path / "table.csv").read_text("utf-8")):
            assert mark in text


def test_figures_across_tasks_say_that_an_agent_failed_on_one(tmp_path):
    for task, status in (("t", "done"), ("u", "done"), ("v", "failed")):
        write(tmp_path, task, "odd", [0.5], status=status)
        write(tmp_path, task, "clean", [0.4])
    summary = Summary(Comparison(read_all(Run, tmp_path)))
    assert [row[-1] for row in summary.overall.rows if row[1] == "odd"] == ["failed on v"]
    assert summary.improvement.rows[0][-1] == "odd: failed on v"
    assert [row[-1] for row in summary.leaderboard.rows] == ["", "", "odd: 1 of 1 seeds failed"]


def test_dev_runs_stand_apart_from_final_ones_and_from_the_baselines(tmp_path):
    for task in ("round", "pap"):
        write(tmp_path, task, "mine", [0.2, 0.2])
        write(tmp_path, task, "mine", [0.9, 0.9], dev=True)
    summary = report(tmp_path, with_baselines=["ppo"])
    scores = {row[:2]: round(row[3].value, 2) for row in summary.scores.rows}
    assert (scores["round", "mine"], scores["round (dev)", "mine (dev)"]) == (0.2, 0.9)
    assert [agent for task, agent in scores if "dev" in task] == ["mine (dev)"] * 2
    assert [row[:2] for row in summary.improvement.rows] == [("mine", "ppo *")]
    assert [row[1] for row in summary.overall.rows if "dev" in row[0]] == ["mine (dev)"]


def test_no_label_merges_with_a_baselines_or_takes_its_place(tmp_path):
    for name in ("dql *", '"dql *"', "dql", "oracle"):
        write(tmp_path, "round", name, [0.25, 0.25], agent_target="mine.py:A")
    summary = report(tmp_path, with_baselines=["dql"])
    seeds = {row[1]: row[2] for row in summary.scores.rows}
    assert seeds == {"dql *": 10, '"dql *"': 2, '""dql *""': 2, "dql": 2, "oracle": 2}
    assert "oracle" in summary.comparison.rivals(["round"])


def test_final_only_runs_have_a_point_and_no_area(tmp_path):
    write(tmp_path, "round", "mine", [0.5, 0.5], budgets=[10_000], curve=[5.0])
    write(tmp_path, "round", "mine", [0.8], first_seed=2)
    summary = report(tmp_path, with_baselines=["dql"])
    assert [(row[1], row[4] == "–") for row in summary.scores.rows] == [
        ("dql *", False),
        ("mine", True),
    ]
    (point,) = (
        row for row in rows(tmp_path / "report/learning-curves.csv") if row["agent"] == "mine"
    )
    assert (point["steps"], float(point["test score"])) == ("10000", pytest.approx(0.6))
    page = (tmp_path / "report/report.html").read_text("utf-8")
    assert page.index("<img") < page.index("<table")
    assert not re.search(r"\bnan\b", re.sub('src="[^"]*"', "", page))


def test_a_curve_has_only_the_budgets_that_every_run_has_each_at_its_own_score(tmp_path):
    """`--final-only --resume` keeps the points that an interrupted run had finished."""
    write(tmp_path, "round", "mine", [0.8], budgets=[156, 10_000], curve=[2.0, 8.0])
    write(tmp_path, "round", "mine", [0.4], first_seed=1)
    points = charts(Comparison(read_all(Run, tmp_path)))["learning-curves"].data().rows
    assert [row[2:4] for row in points] == [
        (156, pytest.approx(0.15)),
        (10_000, pytest.approx(0.6)),
    ]


def test_a_budget_that_no_baseline_has_is_told_those_that_they_have(tmp_path):
    task = TASKS["round"].changed(budget=700)
    fields = {"task_digest": task.digest(), "task_settings": task.definition()}
    write(tmp_path, "round", "mine", [0.5], budgets=[700], curve=[5.0], **fields)
    summary = report(tmp_path)
    assert [row[1] for row in summary.scores.rows] == ["mine"]
    assert summary.notes()[-1].endswith("scored only at budgets of 156, 625, 2,500, 10,000.")


def test_an_agent_keeps_its_colour_across_figures(tmp_path):
    for task in ("round", "pap"):
        write(tmp_path, task, "mine", [0.5, 0.6])
    found = Comparison(read_all(Run, tmp_path), shipped.baselines(["round", "pap"]))
    colours, agents_by_chart = set(), []
    for chart in charts(found).values():
        lines = [line for axes in chart.figure().axes for line in axes.get_lines()]
        agents = [line.agent for panel in chart.panels for line in panel.lines]
        colours |= set(zip(agents, (line.get_color() for line in lines), strict=True))
        agents_by_chart.append(set(agents))
    assert agents_by_chart[0] != agents_by_chart[1]
    assert len(colours) == len(dict(colours)) == len(set(dict(colours).values()))
