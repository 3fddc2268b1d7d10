"""A saved run is reused only while all that it depended on is unchanged, wherever it ran."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

import radarjam_envs
from radarjam_bench import TASKS, Task, bench, report
from radarjam_bench.scoring import backends
from radarjam_bench.scoring.records.folder import locked, read_all
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.running.behaviour import Survey
from support import python, short

QUICK = Task(name="quick", settings={"scenario": short(), "rounds": 4}, budget=300, episodes=3)
ROUND = TASKS["round"].changed(budget=100, episodes=3)

MINE = """
import importlib, os, time
from pathlib import Path
import numpy as np
import psutil
from models.net import CARRIER

class Mine:
    def __init__(self, env, seed): pass
    def act(self, observation): return [0, CARRIER, np.random.randint(8)]

class Reads(Mine):
    def __init__(self, env, seed):
        importlib.import_module("la" + "zy")
        self.weights = Path("weights.txt").read_text(), sorted(Path("saved").glob("*.npy"))
        self.for_a_c_library = "net.safetensors"
        with open("log.txt", "a") as log:
            print(time.time(), file=log)

class Rewrites(Mine):
    def __init__(self, env, seed):
        Path("weights.txt").write_text(Path("weights.txt").read_text() + "1")

class LazyTorch(Mine):
    def act(self, observation):
        import torch
        torch.save(torch.rand(1), "best.pt")
        torch.load("best.pt")
        return [0, 1, int(torch.randint(8, ()))]

class KillsItsWorker(Mine):
    def act(self, observation):
        assert "ray::" in " ".join(psutil.Process().parent().cmdline())
        psutil.Process().parent().kill()
        time.sleep(99)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's agents, with a namespace package, a module imported late, and data."""
    folder = tmp_path / "my project"
    files = {"mine.py": MINE, "models/net.py": "CARRIER = 1", "lazy.py": "A = 1"}
    for name, text in (
        files | {"weights.txt": "1", "saved/1.npy": "", "net.safetensors": ""}
    ).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)
    return folder


def test_a_run_is_reused_until_anything_that_it_read_changes(project, monkeypatch, capsys):
    again = lambda **more: bench("mine.py:Reads", QUICK, out="out", **{"seeds": 2} | more)  # noqa: E731
    (first,) = again(seeds=1)
    assert first.agent_inputs.keys() == {
        *(f"<agent>/{name}" for name in ("mine.py", "models/net.py", "lazy.py")),
        *("weights.txt", "<listing>saved/*.npy", "net.safetensors", "<agent>/net.safetensors"),
    }, first.message
    for name in ("weights.txt", "models/net.py", "lazy.py", "saved/2.npy"):
        with patch("radarjam_bench.scoring.runner.survey", same_survey(first)):
            before = Path(name).read_text() if Path(name).exists() else None
            Path(name).write_text(f"{before} ")
            with pytest.raises(ValueError, match=rf"agent 'mine.py:Reads'.*{name[:5]}.* changed"):
                again()
            Path(name).unlink() if before is None else Path(name).write_text(before)
    with pytest.raises(ValueError, match="task 'quick' from other code or settings"):
        again(budget=200)
    monkeypatch.chdir(shutil.move(project, project.with_name("moved")))
    Path("unrelated.py").touch()
    runs = again()
    assert (runs[0], runs[1].status) == (first, "done")
    assert "Reused 1 of 2 run results" in capsys.readouterr().err


def same_survey(run):
    """Saves a process, where the task is known not to have changed."""
    return lambda tasks: [Survey(b"", run.task_behaviour, run.task_inputs)]


def test_a_file_that_changes_between_two_runs_is_not_averaged_over(project):
    first, second = bench("mine.py:Rewrites", QUICK, out="out", seeds=2, workers=1)
    assert (first.status, second.status) == ("done", "failed")
    assert "weights.txt has changed" in second.message


def test_a_pairing_that_could_not_work_is_tried_again(project):
    Path("picky.py").write_text("from mine import Mine\nMine.action_space = dict")
    assert bench("picky.py:Mine", QUICK, out="out", seeds=1)[0].status == "unsupported"
    Path("picky.py").write_text("from mine import Mine")
    assert bench("picky.py:Mine", QUICK, out="out", seeds=1)[0].status == "done"


def test_a_script_resumes_and_its_own_settings_take_effect(project):
    (project / "config.py").write_text("MODE = 0")
    (project / "sweep.py").write_text("""
import pickle, sys, config
from radarjam_bench import bench
config.MODE = int(sys.argv[1])
class Fixed:
    def __init__(self, env, seed): pass
    def act(self, observation): return config.MODE
    def save(self, path): pickle.dumps(self)
(run,) = bench(Fixed, "round", out=sys.argv[2], seeds=1)
print(run.status, run.message, run.score, run.seconds)
""")
    first = python("sweep.py", "0", "out")
    assert python("sweep.py", "0", "out") == first
    with pytest.raises(AssertionError, match="agent 'Fixed' from other code or settings"):
        python("sweep.py", "1", "out")
    status, score, _ = python("sweep.py", "1", "other").split()
    assert (status, score != first.split()[1]) == ("done", True)


def test_a_tasks_rules_are_played_and_an_edited_rule_gets_no_old_score(tmp_path):
    def paying(amount):
        def reward(step):
            return amount

        rules = radarjam_envs.Rules(reward=reward)
        return QUICK.changed(rules=rules, envs=QUICK.envs[:1], best=None, episodes=1)

    (run,) = bench("random", paying(1.0), out=tmp_path, seeds=1)
    assert run.returns[0] == round(run.returns[0]) >= 4 * 5, run.message  # It counts pulses.
    assert run.agent_inputs.keys() == {"<radarjam_agents>/uniform.py"}
    assert paying(1.0).digest() == run.task_digest
    with (
        patch("radarjam_bench.scoring.runner.survey", same_survey(run)),
        pytest.raises(ValueError, match="task 'quick' from other code or settings"),
    ):
        bench("random", paying(2.0), out=tmp_path, seeds=1)


def test_an_edited_simulator_gets_no_old_score_and_no_baselines(tmp_path, monkeypatch):
    assert bench("random", "round", out=tmp_path / "old", seeds=1)[0].status == "done"
    assert len(report(tmp_path / "old").scores.rows) > 5
    (tmp_path / "sitecustomize.py").write_text(f"""
import sys
sys.path.insert(0, {str(Path(radarjam_envs.__file__).parent.parent)!r})
from radarjam_envs.adaptive.envs import RoundEnv
step = RoundEnv.step
def edited(self, action):
    observation, reward, *rest = step(self, action)
    return observation, reward * 1.001, *rest
RoundEnv.step = edited
""")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="the simulator behaves differently"):
        bench("random", "round", out=tmp_path / "old", seeds=1)
    bench("random", "round", out=tmp_path / "new", seeds=1)
    summary = report(tmp_path / "new")
    assert len(summary.scores.rows) == 1
    assert "No shipped baselines are shown for round" in " ".join(summary.notes())


def test_a_second_command_on_a_folder_waits_and_then_sees_the_firsts_results(tmp_path):
    bench("a=random", "round", out=tmp_path / "first", seeds=1)
    words = shlex.split("-m radarjam_bench bench --agent a=oracle --task round --seeds 1 --out out")
    with locked(tmp_path / "out"):
        second = subprocess.Popen([sys.executable, *words], cwd=tmp_path, stderr=-1, text=True)
        assert "Waiting for another command" in second.stderr.readline()
        shutil.copytree(tmp_path / "first/round", tmp_path / "out/round")
    assert "agent 'a' from other code" in second.communicate()[1]
    assert second.returncode == 2


def outcomes(runs):
    return sorted((each.agent, each.seed, each.status, each.returns, each.curve) for each in runs)


def test_results_depend_on_neither_backend_nor_workers(project, tmp_path):
    agents = [f"{project}/mine.py:{name}" for name in ("Mine", "LazyTorch")] + ["dql"]
    serial = bench(agents, QUICK, out=tmp_path / "serial", seeds=1, workers=1)
    assert {each.status for each in serial} == {"done"}
    assert "best.pt" not in serial[1].agent_inputs

    # The agent's files vanish once the jobs are made, as they would on another machine.
    (tmp_path / "task.json").write_text(QUICK.model_dump_json(exclude_defaults=True))
    script = f"""
import shutil, pathlib
from radarjam_bench import Task, bench
from radarjam_bench.scoring.backends import BACKENDS, on_ray
BACKENDS["ray"] = lambda *given: shutil.rmtree({str(project / "models")!r}) or on_ray(*given)
task = Task.model_validate_json(pathlib.Path("task.json").read_text())
agents = {[f"{project}/mine.py:KillsItsWorker", *agents]!r}
bench(agents, task, out="ray", seeds=1, workers=2, backend="ray")
"""
    python("-c", script, cwd=tmp_path, env=os.environ | {"RAY_ADDRESS": "local"})
    runs = {each.agent: each for each in read_all(Run, tmp_path / "ray")}
    assert "Its Ray worker failed" in runs.pop("mine.py:KillsItsWorker").message
    assert outcomes(runs.values()) == outcomes(serial)


@pytest.mark.parametrize("address", [None, "", " ", "local", "auto", "127.0.0.1:6379"])
def test_ray_is_started_only_with_its_guards(address, monkeypatch):
    import ray

    calls = []

    def init(where, **options):
        guarded = (
            os.environ.get("RAY_USAGE_STATS_ENABLED") == "0" and not options["include_dashboard"]
        )
        calls.append((where, guarded))

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.delenv("RAY_USAGE_STATS_ENABLED", raising=False)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    if address is not None:
        monkeypatch.setenv("RAY_ADDRESS", address)
    with backends.on_ray(1, 0):
        joins = address in ("auto", "127.0.0.1:6379")
        assert calls == [(address, False) if joins else ("local", True)]


STORED = Path(__file__).parent / "data" / "results-format-1"


def test_format_1_results_open_whole_and_are_never_averaged_with_new_ones(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "out")
    stored = json.loads((STORED / "round/dql/seed-0.json").read_text())
    assert read_all(Run, folder)[0].model_dump(exclude_unset=True) == stored
    floor, room = stored["random_return"], stored["best_return"] - stored["random_return"]
    means = [sum(stored[key]) / len(stored[key]) for key in ("returns", "curve")]
    (row,) = report(folder, with_baselines=False).scores.rows
    assert [row[3].value, row[4].value] == pytest.approx([(each - floor) / room for each in means])
    assert "No shipped baselines are shown for round" in " ".join(report(folder).notes())
    with pytest.raises(ValueError, match="never averaged with format 2"):
        bench("random", ROUND, out=folder, seeds=1)
    bench("dql", QUICK, out=folder, seeds=1)
    summary = report(folder, with_baselines=False)
    assert [row[:2] for row in summary.scores.rows] == [
        ("round", "dql (format 1)"),
        ("quick", "dql"),
    ]
    assert not summary.overall.rows


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 3'), "format 3"),
        (lambda text: text.replace('"seed": 0', '"seed": 3'), "does not match its place"),
    ],
)
def test_a_spoilt_result_is_refused_by_name(tmp_path, spoil, cause):
    path = shutil.copytree(STORED, tmp_path / "out") / "round/dql/seed-0.json"
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ValueError, match=rf"seed-0\.json.*{cause}"):
        report(tmp_path / "out")
