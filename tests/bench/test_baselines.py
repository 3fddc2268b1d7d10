"""The shipped results: that they are current, complete, and show what the docs say."""

import platform
import re
import shutil

import pytest
from scipy.stats import trim_mean

from radarjam_bench import TASKS, bench, report
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.folder import save
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.records.shipped import ship
from radarjam_bench.scoring.reports.comparison import Comparison
from radarjam_bench.scoring.running.behaviour import survey

SHIPPED = Comparison(shipped.baselines())
SCORE = {
    (task, agent): SHIPPED.score(agent, [task])
    for task, agent in SHIPPED.done
    if task in ("paper", "noisy", "pap")
}


def test_every_task_has_shipped_runs_and_they_are_of_the_task_as_it_is_now(monkeypatch):
    if platform.machine() == "x86_64":  # The leaderboard's note on duel-jammer says why.
        monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    runs, tasks = shipped.baselines(), list(TASKS.values())
    assert {run.task for run in runs} == TASKS.keys()
    for task, found in zip(tasks, survey(tasks), strict=True):
        now = Run.model_construct(task_digest=task.digest(), task_behaviour=found.behaviour)
        own = [run for run in runs if run.task == task.name]
        assert all(shipped.comparable(run, now) for run in own), task.name


def test_every_baseline_has_enough_seeds():
    assert {run.status for run in shipped.baselines()} == {"done"}
    for (task, agent), runs in SHIPPED.done.items():
        assert [run.seed for run in runs] in ([*range(5)], [*range(10)]), (task, agent)


@pytest.mark.parametrize(
    ("agent", "task"),
    [
        ("dql", "noisy"),
        ("first-order", "pap"),
        ("n-gram", "wary"),
        ("planner", "markov-modes"),
        ("torch-ppo", "round"),
    ],
)
def test_a_shipped_run_can_be_repeated(agent, task, tmp_path):
    (again,) = bench(agent, task, out=tmp_path, seeds=1, workers=1)
    (first,) = (run for run in shipped.baselines() if (*run.names(), run.seed) == (task, agent, 0))
    assert shipped.comparable(first, again)
    margin = 0.1 if "torch" in agent else 0.01  # Another processor rounds a network differently.
    assert again.score == pytest.approx(first.score, abs=margin)
    assert again.area == pytest.approx(first.area, abs=margin)


def test_shipping_keeps_the_other_agents(tmp_path, monkeypatch):
    monkeypatch.setattr(shipped, "FOLDER", tmp_path / "shipped")
    for agent in ("random", "oracle"):
        bench(agent, "round", out=tmp_path / agent, seeds=1)
        assert ship(tmp_path / agent) == [tmp_path / "shipped/round.jsonl"]
    assert [run.agent for run in shipped.baselines()] == ["oracle", "random"]


def test_shipping_never_drops_the_runs_of_a_task_that_kept_its_version(tmp_path, monkeypatch):
    monkeypatch.setattr(shipped, "FOLDER", tmp_path)
    elsewhere = SHIPPED.done["round", "ppo"][0].model_copy(update={"task_behaviour": [1.0]})
    (tmp_path / "round.jsonl").write_text(elsewhere.model_dump_json())
    save(SHIPPED.done["round", "dql"][0], tmp_path / "new")
    with pytest.raises(ValueError, match="ppo's shipped runs, which would be lost"):
        ship(tmp_path / "new")
    assert shipped.baselines() == [elsewhere]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seed": 10}, "lacks seed 0: run at least the seeds that it replaces"),
        ({"dev": True}, "is a dev run"),
        ({"status": "failed"}, "would flatter it"),
        ({"task_digest": "other"}, "not of a built-in task as it is now"),
        ({"task_behaviour": [1.0]}, "behaved differently"),
        ({"budgets": [10_000], "curve": [1.0]}, "has no learning curve"),
    ],
)
def test_a_refused_shipment_changes_no_baseline(changes, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(shipped, "FOLDER", shutil.copytree(shipped.FOLDER, tmp_path / "shipped"))
    before = {path: path.read_bytes() for path in shipped.FOLDER.iterdir()}
    for run in SHIPPED.done["paper", "dql"]:  # These alone could ship.
        save(run.model_copy(update={"seconds": 0.0}), tmp_path / "new")
    for run in SHIPPED.done["round", "dql"]:
        if run.seed == 0 or "seed" not in changes:
            save(run.model_copy(update=changes), tmp_path / "new")
    with pytest.raises(ValueError, match=cause):
        ship(tmp_path / "new")
    assert {path: path.read_bytes() for path in shipped.FOLDER.iterdir()} == before


def test_a_smaller_budget_meets_the_baselines_matching_point(tmp_path):
    (run,) = bench("dql", "round", out=tmp_path, seeds=1, budget=625, workers=1)
    summary = report(tmp_path, with_baselines=["dql"])
    point = summary.comparison.done["round", "dql *"][0]
    assert point.score == pytest.approx(run.score, abs=1e-6)
    expected = trim_mean([each.scaled_curve[1] for each in SHIPPED.done["round", "dql"]], 0.25)
    (row,) = (row for row in summary.scores.rows if row[1] == "dql *")
    assert (row[3].value, row[4]) == (pytest.approx(expected), "–")
    assert "On round, baselines show their scores after 625 steps." in summary.notes()


def test_the_targets():
    assert SCORE["paper", "ppo"].value >= 0.9
    assert SCORE["paper", "dqn"].value >= 0.8
    assert max(run.steps for run in shipped.baselines()) <= 2_000_000
    assert SCORE["pap", "sac"].low > SCORE["pap", "random"].high + 0.5
    ours, dql = (
        SCORE["paper", agent].value - SCORE["noisy", agent].value
        for agent in ("counterfactual", "dql")
    )
    assert ours <= dql / 2


def learners_scores(task):
    agents = [agent for name, agent in SHIPPED.done if name == task and agent != TASKS[task].best]
    return {agent: SHIPPED.score(agent, [task]).value for agent in agents}


@pytest.mark.parametrize("task", ["wary", "narrow-receiver"])
def test_a_ring_radar_can_be_learned(task):
    assert max(learners_scores(task).values()) >= 0.9


def test_a_newcomer_appears_beside_them_in_one_self_contained_page(tmp_path):
    bench("support:FirstAction", "round", out=tmp_path, seeds=2, workers=1)
    agents = [row[1] for row in report(tmp_path).scores.rows]
    assert {"support:FirstAction", "dql *", "ppo *"} <= set(agents)
    page = (tmp_path / "report/report.html").read_text("utf-8")
    assert [source[:5] for source in re.findall('(?:src|href)="([^"]*)', page)] == ["data:"] * 2
    improvements = (tmp_path / "report/improvement.tex").read_text("utf-8")
    assert improvements.count("support:FirstAction") == len(agents) - 1
