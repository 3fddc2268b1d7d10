"""The core suite's form, the two classes of agent, and what it means that a task is open."""

import runpy

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import trim_mean

from radarjam_agents import AGENTS, configs
from radarjam_agents.registry import agent_class
from radarjam_bench import TASKS
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.reports.comparison import Comparison, class_of
from radarjam_bench.scoring.reports.summary import Summary
from radarjam_bench.scoring.running import agent_spec
from radarjam_bench.scoring.tasks import GROUPS, find_tasks
from support import ROOT

CORE = [task.name for task in GROUPS["core"]]
EXAMPLE = shipped.baselines(["wary"])[0]


def run(task, agent, score, seed=0, **fields):
    """A finished run with this score."""
    scale = {"curve": [score] * 4, "random_return": 0.0, "best_return": 1.0}
    names = {"task": task, "agent": agent, "agent_target": agent, "seed": seed}
    return EXAMPLE.model_copy(update=scale | names | {"informed": False} | fields)


@pytest.mark.parametrize("task", GROUPS["core"], ids=CORE)
def test_a_core_task_has_a_form_that_any_library_trains_on(task):
    envs = gym.make_vec(f"RadarJamTask/{task.name}-v{task.version}", 48)
    assert isinstance(envs.single_action_space, gym.spaces.Discrete)
    assert envs.single_action_space.n <= 16
    envs.reset(seed=0), envs.action_space.seed(0)
    rewards = [envs.step(envs.action_space.sample())[1] for _ in range(50)]
    assert 0.5 <= np.abs(rewards).max() <= 1.5


def test_the_classes_are_ranked_apart_and_each_has_its_best():
    scores = {"knows": 0.9, "peeks": 0.8, "plain": 0.4, "other": 0.6}
    claims = {"knows": {"informed": True}, "peeks": {"privileged": True}}
    runs = [run("wary", name, score, **claims.get(name, {})) for name, score in scores.items()]
    summary = Summary(Comparison(runs))
    assert [(row[1], row[5]) for row in summary.scores.rows] == [
        ("other", "general"),
        ("plain", "general"),
        ("knows", "informed"),
        ("peeks", "informed"),
    ]
    board = summary.leaderboard
    assert {board.columns[column] for _, column in board.bold} == {"other", "knows"}
    assert "Ranked apart as informed: knows, peeks." in board.latex()


@pytest.mark.parametrize(
    ("agent", "expected"), [("planner", "informed"), ("ppo", "general"), ("mine.py:A", "unstated")]
)
def test_the_class_of_a_result_from_before_there_were_classes(agent, expected):
    assert class_of(run("wary", agent, 0.5, informed=None)) == expected


def test_the_core_suite_has_one_score_among_other_tasks():
    scores = np.random.default_rng(0).random((len(CORE), 3))
    runs = [
        run(task, "mine", score, seed)
        for task, own in zip(CORE, scores, strict=True)
        for seed, score in enumerate(own)
    ]
    first, *_ = Summary(Comparison([run("paper", "mine", 1.0), *runs])).overall.rows
    assert first[:2] == ("core", "mine")
    assert first[2].value == pytest.approx(trim_mean(scores.ravel(), 0.25))


@pytest.mark.parametrize(
    ("others", "longer", "status"),
    [
        ({"model-aware": 1.0}, {}, "–"),  # A reference is no learner.
        ({"planner": 0.64}, {}, "–"),
        ({"planner": 0.66}, {}, "open"),
        ({"planner": 0.6}, {"torch-ppo": 0.7}, "open"),
    ],
)
def test_open_is_by_the_best_learner_at_any_budget(others, longer, status):
    runs = [run("wary", agent, score, informed=True) for agent, score in others.items()]
    longer_runs = [run("wary", agent, score) for agent, score in longer.items()]
    board = runpy.run_path(ROOT / "scripts/leaderboard.py")["Leaderboard"](
        Comparison([run("wary", "torch-ppo", 0.5), *runs]), Comparison(longer_runs)
    )
    assert board.status("wary") == status


@pytest.mark.parametrize("agent", [agent for agent in AGENTS if configs.tables_of(agent)])
def test_each_table_of_settings_names_a_task_and_is_valid(agent):
    for name in configs.tables_of(agent):
        assert [task.name for task in find_tasks([name])] == [name]
        assert name.partition("@")[0] in TASKS
        if hasattr(kind := agent_class(agent), "settings_type"):
            kind.settings_type.from_keywords(configs.task_settings(agent, name))


@pytest.mark.parametrize("task", ["evade", "share-band", "radar-team", "core-wary"])
def test_a_dial_that_counts_takes_no_fraction(task):
    with pytest.raises(ValueError, match="whole number"):
        find_tasks([f"{task}@4.5"])


def test_an_edited_table_makes_another_agent(monkeypatch):
    before = agent_spec._built_in_inputs.__wrapped__("ring-em")
    monkeypatch.setattr(agent_spec, "tables_of", lambda agent: {"wary": {"states": 7}})
    after = agent_spec._built_in_inputs.__wrapped__("ring-em")
    assert [key.rpartition("/")[2] for key in before if before[key] != after[key]] == ["tasks.toml"]
