"""The manual's examples run, each page's in order and from an empty folder."""

import csv
import inspect
import os
import pkgutil
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

import radarjam_bench
import radarjam_envs
from radarjam_bench.papers.dql_readings import READINGS
from radarjam_bench.scoring import watching
from radarjam_bench.scoring.channel_tasks import CHANNEL_TASKS
from radarjam_bench.scoring.core_tasks import CORE_TASKS
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.running.schedule import Schedule
from radarjam_envs.adaptive.observation import FIELDS
from support import ROOT, command, examples, python

PAGES = [
    str(path.relative_to(ROOT))
    for path in sorted([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
    if examples(path)
    and path.name
    not in ("integrations.md", "jax.md", "your-own-radar.md", "add-a-game.md", "channel-recipes.md")
]


def run_shell_example(page, folder):
    lines = examples(page, "sh")[0].replace("--seeds 10", "--seeds 3").splitlines()
    results = [command(*shlex.split(line)[1:], cwd=folder) for line in lines]
    assert [done.returncode for done in results] == [0] * len(lines), results[-1].stderr
    return results[-1].stdout


@pytest.mark.parametrize("page", PAGES)
def test_python_examples(page, tmp_path):
    output = python("-c", "\n".join(examples(page)), cwd=tmp_path)
    if page in ("README.md", "docs/tutorial.md"):
        promised = re.findall(r"^print\(.*\)  # (.*)$", "\n".join(examples(page)), re.M)
        assert promised
        assert output.splitlines()[: len(promised)] == promised
    if page == "docs/experiments.md":
        tuning, (final,) = (read_all(Run, tmp_path / name) for name in ("tuning", "final"))
        assert {(run.status, run.dev, run.has_curve) for run in tuning} == {("done", True, False)}
        assert (final.dev, final.has_curve) == (False, True)
        assert final.agent_settings in [run.agent_settings for run in tuning]


def test_the_tutorials_film(tmp_path):
    run_shell_example("docs/tutorial.md", tmp_path)
    with Image.open(tmp_path / "film.gif") as film:
        assert film.n_frames == 40


def first_cells(text):
    """The names in the first column of the first table in `text`."""
    rows = re.search(r"^\| --- .*?\n(.*?)\n\n", text + "\n", re.M | re.S)[1].splitlines()
    return [name for row in rows for name in row.split("|")[1].split("`")[1::2]]


@pytest.mark.parametrize("name", ["bench", "report", "watch", "tournament", "Task"])
def test_the_listed_arguments_are_those_of_the_signature(name):
    keywords = {"schedule": Schedule.model_fields, "options": watching._Options.model_fields}
    parameters = inspect.signature(getattr(radarjam_bench, name)).parameters
    arguments = [each for parameter in parameters for each in keywords.get(parameter, [parameter])]
    page = {"report": "reports", "tournament": "tournaments", "Task": "tasks"}.get(name, "harness")
    section = (ROOT / f"docs/{page}.md").read_text("utf-8").partition(f"## `{name}`")[2]
    assert sorted(first_cells(section)) == sorted(arguments)


def test_every_task_is_listed_with_its_budget_and_test_episodes():
    page = (ROOT / "docs/tasks.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\S+)`( †)? \|.*\| ([\d,]+) \| (\d+)[^|]* \|$", page, re.M)
    assert listed == [
        (task.name, " †" * task.hides, f"{task.budget:,}", str(task.episodes))
        for task in radarjam_bench.TASKS.values()
    ]


@pytest.mark.parametrize(
    ("page", "tasks"), [("channel-tasks", CHANNEL_TASKS), ("core-suite", CORE_TASKS)]
)
def test_dials_are_listed_with_their_defaults(page, tasks):
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    dials = dict(re.findall(r"^\| `(\S+)` \|.*: ([\d., *]+) \|$", text, re.M))
    assert list(dials) == [task.name for task in tasks if task.dial]
    for task in (task for task in tasks if task.dial):
        assert dials[task.name].replace("*", "") == ", ".join(map("{:g}".format, task.dial.values))
        default = float(dials[task.name].split("**")[1])
        assert task.at(default).env_settings() == task.env_settings()


def test_every_environment_is_listed():
    listed = re.findall(r"\b[\w-]+-v\d+", (ROOT / "docs/index.md").read_text("utf-8"))
    registered = *radarjam_envs.GYMNASIUM_IDS, *radarjam_envs.PETTINGZOO_IDS
    assert sorted(listed) == sorted(env_id.partition("/")[2] for env_id in registered)


def test_the_leaderboard_and_the_readme_give_the_shipped_scores(tmp_path):
    board = runpy.run_path(ROOT / "scripts/leaderboard.py")["leaderboard"]()
    for page, text in board.pages().items():
        assert "<!-- generated" in text
        assert (ROOT / page).read_text("utf-8") == text, "run python scripts/leaderboard.py"
    with (ROOT / "docs/data/scores.csv").open(encoding="utf-8-sig") as file:
        listed = {(row["task"], row["agent"]): int(row["seeds"]) for row in csv.DictReader(file)}
    assert listed == {key: len(runs) for key, runs in board.runs.done.items()}


def test_benchmark_your_agent(tmp_path):
    (tmp_path / "my_agent.py").write_text(examples("docs/benchmark.md")[0])
    rows = [line.split() for line in run_shell_example("docs/benchmark.md", tmp_path).splitlines()]
    (mine,) = (row for row in rows if row[:3] == ["round", "my_agent.py:MyAgent", "3"])
    assert float(mine[3]) > 0.9
    assert ["round", "ppo", "*"] in [row[:3] for row in rows]
    assert (tmp_path / "results/report/report.html").is_file()


def test_seeds_split_over_jobs_join_into_the_same_results(tmp_path):
    (tmp_path / "my_agent.py").write_text(examples("docs/benchmark.md")[0])
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for recipe in examples("docs/experiments.md", "sh"):
        done = subprocess.run(
            ["sh", "-ec", recipe], cwd=tmp_path, env=os.environ | path, capture_output=True
        )
        assert (done.returncode, b"Error" in done.stderr) == (0, False), done.stderr
    apart, together = (read_all(Run, *tmp_path.glob(each)) for each in ("parts/*", "together"))
    assert {run.seed: run.returns for run in apart} == {run.seed: run.returns for run in together}
    assert [run.seed for run in together] == [0, 1]
    joined, whole = (tmp_path / each / "scores.csv" for each in ("joined", "together/report"))
    assert joined.read_text() == whole.read_text()


def test_the_example_scenario(tmp_path):
    (tmp_path / "my_radar.toml").write_text(examples("docs/scenarios.md", "toml")[0])
    assert "7.97" in run_shell_example("docs/scenarios.md", tmp_path)


def test_the_scenario_pages_fragments_join_into_a_valid_file(tmp_path):
    whole, machine, switching = examples("docs/scenarios.md", "toml")
    radar, jammer = whole.split("[[jammer.modes]]")
    path = tmp_path / "joined.toml"
    path.write_text(f"{radar}{machine * 3}{switching}[[jammer.modes]]{jammer}")
    done = command("scenario", "check", path, "--out", tmp_path)
    rows = [line.split() for line in done.stdout.splitlines() if "search" in line]
    assert [row[2] for row in rows] == ["40", "44", "44", "44"], done.stderr
    assert "%" in " ".join(rows[-1]) or rows[-1][-1] == "0"


def test_each_recipe_stands_alone_in_under_30_lines(tmp_path):
    recipes = examples("docs/your-own-radar.md")
    assert len(recipes) == 5
    for recipe in recipes:
        assert len(recipe.splitlines()) < 30
        exec(recipe, {"__name__": "recipe"})


@pytest.mark.parametrize("number", range(6))
def test_each_channel_recipe_stands_alone_in_under_20_lines(number, tmp_path):
    recipes = examples("docs/channel-recipes.md")
    assert len(recipes) == 6 and len(recipes[number].splitlines()) < 20
    python("-c", recipes[number], cwd=tmp_path)


def test_the_channel_games_scenario_file(tmp_path):
    (tmp_path / "band.toml").write_text(examples("docs/environments/channels.md", "toml")[0])
    run_shell_example("docs/environments/channels.md", tmp_path)
    assert (tmp_path / "band.gif").is_file()


def test_the_observation_table_follows_the_fields():
    page = (ROOT / "docs/environments/pulse.md").read_text("utf-8")
    rows = page.partition("| Index |")[2].partition("\n\n")[0].splitlines()[2:]
    for _, indices, names, *_ in (row.split("|") for row in rows):
        first, listed = int(indices.replace("–", ",").split(",")[0]), names.split("`")[1::2]
        assert list(FIELDS[first : first + len(listed)]) == listed
    assert listed[-1] == FIELDS[-1]


def test_the_source_files_that_the_manual_names_exist():
    folders = "radarjam_envs", "agents", "benchmarks", "scripts", "tests"
    files = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.*")]
    pages = "".join(path.read_text("utf-8") for path in (ROOT / "docs").rglob("*.md"))
    named = set(re.findall(r"`(\w+/[\w/]+\.(?:py|toml))`", pages))
    assert len(named) > 10
    assert {name for name in named if not any(file.endswith(f"/{name}") for file in files)} == set()


def test_each_equation_leads_to_a_function():
    section = (ROOT / "docs/model.md").read_text("utf-8").partition("## From equation")[2]
    homes = (
        "",
        "radarjam_envs.adaptive.",
        "radarjam_agents.jammers.",
        "radarjam_envs.pap.model.",
    )

    def exists(name):
        with suppress(ImportError, AttributeError):
            return bool(pkgutil.resolve_name(name.replace("/", ".")))

    named = re.findall(r"`([\w/]+\.[\w.]+)`", section)
    assert len(named) > 15
    assert [name for name in named if not any(exists(home + name) for home in homes)] == []


def test_the_data_files_hold_every_reading():
    for name, more in (("dql-readings", 1), ("dql-readings-fitted", 0)):
        lines = (ROOT / f"docs/data/{name}.csv").read_text("utf-8").splitlines()
        listed = [row["reading"] for row in csv.DictReader(lines)]
        assert (listed[: len(READINGS)], len(listed)) == (list(READINGS), len(READINGS) + more)
