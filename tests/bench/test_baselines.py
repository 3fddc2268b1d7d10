"""The shipped results: that they are current, complete, and show what the docs say."""

import re

import pytest

from radarjam_agents import AGENTS
from radarjam_bench import TASKS, bench, report
from radarjam_bench.scoring.results import baselines
from radarjam_bench.scoring.summary import Summary
from support import ROOT

SUMMARY = Summary(baselines())
SCORE = {(task, agent): score for task, agent, _, score, _ in SUMMARY.scores.rows}


def test_every_task_has_enough_seeds_of_its_present_definition():
    assert {(run.task, run.task_digest) for run in SUMMARY.runs} == {
        (name, task.digest()) for name, task in TASKS.items()
    }
    assert "failed" not in {run.status for run in SUMMARY.runs}
    for (_, agent), runs in SUMMARY.done.items():
        assert len(runs) >= (5 if AGENTS[agent].target.startswith("sb3") else 10)


@pytest.mark.parametrize(
    ("agent", "task"),
    [("dql", "noisy"), ("counterfactual", "shifting"), ("first-order", "pap-noisy")],
)
def test_a_shipped_run_can_be_repeated(agent, task, tmp_path):
    (again,) = bench(agent, task, out=tmp_path, seeds=1, workers=1)
    (shipped,) = (run for run in SUMMARY.done[task, agent] if run.seed == 0)
    assert (again.score, again.area) == pytest.approx((shipped.score, shipped.area), abs=0.01)


def test_the_targets():
    assert SCORE["paper", "ppo"].value >= 0.9
    assert SCORE["paper", "dqn"].value >= 0.8
    assert max(run.steps for run in SUMMARY.runs) <= 2_000_000
    assert SCORE["pap", "sac"].low > SCORE["pap", "random"].high + 0.5
    ours, dql = (
        SCORE["paper", agent].value - SCORE["noisy", agent].value
        for agent in ("counterfactual", "dql")
    )
    assert ours <= dql / 2


def test_a_newcomer_appears_beside_them_in_one_self_contained_page(tmp_path):
    bench("support:FirstAction", "round", out=tmp_path, seeds=2, workers=1)
    agents = [row[1] for row in report(tmp_path).scores.rows]
    assert {"support:FirstAction", "dql *", "ppo *"} <= set(agents)
    page = (tmp_path / "report/report.html").read_text()
    assert [source[:5] for source in re.findall('(?:src|href)="([^"]*)', page)] == ["data:"] * 2
    assert (tmp_path / "report/improvement.tex").read_text().count("support:FirstAction") == len(
        agents
    ) - 1


def test_the_docs_leaderboard_is_the_shipped_one():
    assert SUMMARY.scores.markdown() in (ROOT / "docs/leaderboard.md").read_text()
