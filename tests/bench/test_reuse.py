"""Which saved runs are kept, how commands share a folder, and that nothing is lost."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import radarjam_envs
from radarjam_bench import Task, bench, report
from radarjam_bench.scoring import backends, runner
from radarjam_bench.scoring.records.folder import ResultsFolder, read_all, save
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.running.behaviour import survey
from support import python, short

QUICK = Task(name="quick", settings={"scenario": short(), "rounds": 4}, budget=300, episodes=3)

pytestmark = pytest.mark.usefixtures("one_survey_of_each_task")

MINE = """
import importlib, os, time
from pathlib import Path
import numpy as np
import psutil
from models.net import CARRIER

class Mine:
    def __init__(self, env, seed): pass
    def act(self, observation): return [0, CARRIER, np.random.randint(8)]

class Lazy(Mine):
    def __init__(self, env, seed): importlib.import_module("la" + "zy")

class Learns(Mine):
    def __init__(self, env, seed): self.env = env
    def learn(self, steps):
        self.env.reset()
        self.env.step(self.act(None))
        (self.env.unwrapped.run.folder / "weights").write_text(str(os.getpid()))
        with open("trained", "a") as log:
            print(steps, file=log)
        if Path(f"crash-{steps}").exists():
            os._exit(1)

class Edits(Mine):
    def __init__(self, env, seed): Path("models/net.py").write_text("CARRIER = 2")

class LazyTorch(Mine):
    def act(self, observation):
        import torch
        return [0, 1, int(torch.randint(8, ()))]

class KillsItsWorker(Mine):
    def act(self, observation):
        assert "ray::" in " ".join(psutil.Process().parent().cmdline())
        psutil.Process().parent().kill()
        time.sleep(99)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's agents, with a namespace package and a module that is imported late."""
    folder = tmp_path / "my project"
    files = {"mine.py": MINE, "models/net.py": "CARRIER = 1", "lazy.py": "A = 1"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)
    return folder


def test_a_users_runs_are_kept_only_with_resume_and_the_same_code(project, monkeypatch, capsys):
    def again(agent="a=mine.py:Lazy", task=QUICK, **more):
        return bench(agent, task, out="out", **{"seeds": 2, "resume": True} | more)

    (first,) = again(seeds=1, resume=False)
    own = {f"<agent>/{name}" for name in ("mine.py", "models/net.py", "lazy.py")}
    assert first.agent_inputs.keys() == own, first.message
    for more in ({"seeds": 1}, {"first_seed": 5}, {"task": QUICK.changed(name="other")}):
        with pytest.raises(ValueError, match=r"results of agent 'a'.*--resume.*another label"):
            again(resume=False, **more)
    for name in ("mine.py", "models/net.py", "lazy.py"):
        before = Path(name).read_text()
        Path(name).write_text(f"{before} ")
        with pytest.raises(ValueError, match=rf"agent 'a'.*{name} has changed"):
            again()
        Path(name).write_text(before)
    with pytest.raises(ValueError, match="agent 'a' from other code or settings"):
        again("a=mine.py:Lazy(size=1)")
    with pytest.raises(ValueError, match="task 'quick' from other code or settings"):
        again(budget=200)
    monkeypatch.chdir(shutil.move(project, project.with_name("moved")))
    Path("unrelated.py").touch()
    runs = again()
    assert (runs[0], runs[1].status) == (first, "done")
    assert "Reused 1 of 2 run results" in capsys.readouterr().err


def test_built_in_agents_resume_by_themselves_unless_a_reference_is_the_users(project):
    (first,) = bench("random", QUICK, out="out", seeds=[3])
    assert first.agent_inputs.keys() > {"<radarjam_agents>/uniform.py"}
    assert bench("random", QUICK, out="out", seeds=1, first_seed=3) == [first]
    own = QUICK.changed(name="own", floor="mine.py:Mine")
    (run,) = bench("random", own, out="out", seeds=[3])
    assert run.best_return == first.best_return
    assert run.random_return != first.random_return
    with pytest.raises(ValueError, match=r"results of task 'own'.*--resume"):
        bench("random", own, out="out", seeds=[3])


def test_an_edit_during_a_command_is_not_averaged_over(project):
    first, second = bench("mine.py:Edits", QUICK, out="out", seeds=2, workers=1)
    assert (first.status, second.status) == ("done", "failed")
    assert "net.py has changed since the command began" in second.message


def test_finished_points_are_kept_and_a_failed_attempt_is_set_aside(project):
    def again(**more):
        return bench("a=mine.py:Learns", QUICK, out="out", seeds=1, **more)[0]

    final = again(final_only=True)
    assert (final.budgets, final.has_curve) == ([300], False), final.message
    Path("crash-18").touch()
    failed = again(resume=True)
    assert (failed.status, failed.budgets) == ("failed", [4, 300])
    assert "budget of 18" in failed.message
    assert read_all(Run, Path("out")) == [final]
    Path("crash-18").unlink()
    done = again(resume=True)
    assert (done.status, done.budgets, done.returns) == ("done", [4, 18, 75, 300], final.returns)
    assert Path("trained").read_text().split() == ["300", "4", "18", "18", "75"]
    saved = {path.parent.name: path.read_text() for path in Path("out").rglob("weights")}
    assert "seed-0-steps-18.attempt-1" in saved
    assert len(set(saved.values())) == 5  # Each had a process of its own.
    assert [path.name for path in Path("out").glob("*/*/*.json")] == ["seed-0.json"]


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
(run,) = bench(Fixed, "round", out=sys.argv[2], seeds=1, resume=True)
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
    assert paying(1.0).digest() == run.task_digest
    with pytest.raises(ValueError, match="task 'quick' from other code or settings"):
        bench("random", paying(2.0), out=tmp_path, seeds=1)


def test_a_users_module_is_not_ours_because_its_name_starts_like_ours():
    def measuring(source):
        module = {"__name__": "radarjam_experiments"}
        exec(f"measure = lambda returns: {source}", module)
        return QUICK.changed(measure=module["measure"]).digest()

    assert measuring("returns.mean().clip(max=5)") != measuring("returns.mean().clip(max=6)")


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
    monkeypatch.setattr(runner, "survey", survey)
    with pytest.raises(ValueError, match="the simulator behaves differently"):
        bench("random", "round", out=tmp_path / "old", seeds=1)
    bench("random", "round", out=tmp_path / "new", seeds=1)
    summary = report(tmp_path / "new")
    assert len(summary.scores.rows) == 1
    assert "No shipped baselines are shown for round" in " ".join(summary.notes())


def test_commands_share_a_folder_and_no_job_is_done_twice(tmp_path):
    (first,) = bench("random", "round", out=tmp_path / "first", seeds=1)
    words = "-m radarjam_bench bench --agent random --task round --seeds 2 --workers 2 --out out"
    with ResultsFolder(tmp_path / "out", Run).claim(first, threading.Event()):
        second = subprocess.Popen(
            [sys.executable, *words.split()], cwd=tmp_path, stdout=-1, stderr=-1, text=True
        )
        lines = [second.stderr.readline() for _ in range(3)]
        assert "Waiting for another command that has random on round, seed 0" in lines[1]
        assert "[1/2] random on round, seed 1" in lines[2]
        save(first, tmp_path / "out")
    second.communicate()
    runs = read_all(Run, tmp_path / "out", tmp_path / "first")
    assert (second.returncode, runs[0], len(runs)) == (0, first, 2)

    save(first.model_copy(update={"returns": [1.0]}), tmp_path / "other")
    with pytest.raises(ValueError, match="disagrees with another result of random on round"):
        read_all(Run, tmp_path / "out", tmp_path / "other")
    late = ResultsFolder(tmp_path / "race", Run)
    save(first, tmp_path / "race")
    with pytest.raises(ValueError, match="agent 'random' from other code"):
        late.save(first.model_copy(update={"seed": 1, "agent_digest": "another"}))


def outcomes(runs):
    return sorted((each.agent, each.seed, each.status, each.returns, each.curve) for each in runs)


def test_results_depend_on_neither_backend_nor_workers(project, tmp_path):
    agents = [f"{project}/mine.py:{name}" for name in ("Mine", "LazyTorch")] + ["dql"]
    serial = bench(agents, QUICK, out=tmp_path / "serial", seeds=1, workers=1, final_only=True)
    assert {each.status for each in serial} == {"done"}

    # The agent's files vanish once the jobs are made, as they would on another machine.
    (tmp_path / "task.json").write_text(QUICK.model_dump_json(exclude_defaults=True))
    script = f"""
import shutil, pathlib
from radarjam_bench import Task, bench
from radarjam_bench.scoring.backends import BACKENDS, on_ray
BACKENDS["ray"] = lambda *given: shutil.rmtree({str(project / "models")!r}) or on_ray(*given)
task = Task.model_validate_json(pathlib.Path("task.json").read_text())
agents = {[f"{project}/mine.py:KillsItsWorker", *agents]!r}
bench(agents, task, out="ray", seeds=1, workers=2, backend="ray", final_only=True)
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


def test_a_ray_task_that_no_node_could_start_is_refused(monkeypatch):
    import ray

    nodes = [{"Alive": True, "Resources": {"GPU": 1}}, {"Alive": False, "Resources": {"GPU": 8}}]
    monkeypatch.setattr(ray, "is_initialized", lambda: True)
    monkeypatch.setattr(ray, "nodes", lambda: nodes)
    with pytest.raises(ValueError, match="asks for 2 GPUs, and no node has over 1"):
        backends.on_ray(1, 2).__enter__()


STORED = Path(__file__).parent / "data" / "results-format-1"


def test_format_1_results_open_whole_and_are_never_averaged_with_new_ones(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "out")
    stored = json.loads((STORED / "round/dql/seed-0.json").read_text())
    (run,) = read_all(Run, folder)
    kept = {"format": 1, "agent": run.agent_target, "curve": run.training_curve}
    assert {key: getattr(run, key) for key in stored} | kept == stored
    floor, room = stored["random_return"], stored["best_return"] - stored["random_return"]
    assert run.score == pytest.approx((sum(stored["returns"]) / 30 - floor) / room)
    with pytest.raises(ValueError, match="task 'round' from other code or settings"):
        bench("random", "round", out=folder, seeds=1)
    bench("dql", QUICK, out=folder, seeds=1, final_only=True)
    rows = report(folder, with_baselines=False).scores.rows
    assert [row[:2] for row in rows] == [("round", "dql (format 1)"), ("quick", "dql")]


def test_format_2_results_open_whole():
    path = STORED.with_name("results-format-2") / "wary/saved/seed-0.json"
    stored, (run,) = json.loads(path.read_text()), read_all(Run, path.parents[2])
    assert {key: getattr(run, key) for key in stored} == stored | {"format": 3}
    assert (run.radar_per_seed, run.trained_elsewhere, run.dev) == (True, True, False)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 9'), "format 9"),
        (lambda text: text.replace('"seed": 0', '"seed": 3'), "does not match its place"),
    ],
)
def test_a_spoilt_result_is_refused_by_name(tmp_path, spoil, cause):
    path = shutil.copytree(STORED, tmp_path / "out") / "round/dql/seed-0.json"
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ValueError, match=rf"seed-0\.json.*{cause}"):
        report(tmp_path / "out")
