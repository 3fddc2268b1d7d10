import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import radarjam_agents
from radarjam_bench import TASKS, Task, bench, report
from radarjam_bench.scoring.results import Run
from support import PAPER, Constant, command, episode, interruptible, make, python, short, total

AGENTS = Path(__file__).with_name("sample_agents.py")
QUICK = Task(
    name="quick", tests="", settings={"scenario": short(), "rounds": 4}, budget=300, episodes=3
)
ROUND = TASKS["round"].model_copy(update={"budget": 100, "episodes": 3})


@pytest.fixture
def notes(tmp_path, monkeypatch):
    path = tmp_path / "notes"
    path.touch()
    monkeypatch.setenv("NOTES", str(path))

    def read(key):
        return [
            facts for line in path.read_text().splitlines() if key in (facts := json.loads(line))
        ]

    return read


def run(name, task, out, **schedule):
    return bench(f"{AGENTS}:{name}", task, out=out, **{"seeds": 1, "workers": 1} | schedule)


def outcomes(runs):
    return [(each.agent, each.seed, each.status, each.returns, each.curve) for each in runs]


def test_random_scores_0_and_the_oracle_1_on_every_task(tmp_path):
    tasks = [task.model_copy(update={"episodes": 2}) for task in TASKS.values()]
    runs = bench(["random", "oracle", "informed"], tasks, out=tmp_path, seeds=1, workers=1)
    scores = {(each.task, each.agent): each.score for each in runs if each.status == "done"}
    expected = {
        (name, agent): score
        for name, task in TASKS.items()
        for agent, score in (("random", 0), (task.best, 1))
    }
    assert scores == pytest.approx(expected)
    assert {each.status for each in runs} == {"done", "unsupported"}


def test_no_constant_action_solves_the_round_task():
    env = make("Round", **TASKS["round"].settings)
    players = (
        Constant(0),
        Constant(1),
        radarjam_agents.make("random", env),
        radarjam_agents.make("oracle", env),
    )
    *constants, floor, best = (
        np.mean([total(episode(env, each, s)) for s in range(200)]) for each in players
    )
    assert (max(constants) - floor) / (best - floor) < 0.1


def test_the_budget_holds_and_training_meets_no_truth_and_no_test_seed(tmp_path, notes):
    (result,) = run("Greedy", ROUND, tmp_path / "out")
    assert result.steps == notes("steps")[0]["steps"] == 100
    assert not any(notes("steps")[0]["infos"])
    training, test = ({each[key] for each in notes(key)} for key in ("training_seed", "test_seed"))
    assert (len(training), len(test)) == (5, 3)
    assert {seed % 2 for seed in training} == {0} != {seed % 2 for seed in test}


@pytest.mark.parametrize("name", ["Remembers", "OnAnAccelerator"])
@pytest.mark.parametrize("hides", [False, True])
def test_test_episodes_are_apart_and_unpaid_where_the_task_hides(tmp_path, notes, name, hides):
    (result,) = run(name, ROUND.model_copy(update={"hides": hides}), tmp_path / "out")
    assert result.status == "done"
    assert notes("training_rewards")[0]["training_rewards"] > 0
    assert [each["seen"][0] for each in notes("seen")] == [20] * 3
    assert name == "OnAnAccelerator" or [each["seen"][1] for each in notes("seen")] == [20] * 3
    assert [each["paid"] == 0 for each in notes("paid")] == [hides] * 3
    assert len({each["luck"] for each in notes("luck")}) == 3


def test_each_agent_gets_the_action_form_that_it_supports(tmp_path):
    runs = bench(
        [f"{AGENTS}:Flat", f"{AGENTS}:Plain", "dqn", "sac"], QUICK, out=tmp_path, seeds=1, workers=1
    )
    assert [each.env.removeprefix("RadarJam/") for each in runs] == [
        "PulseFlat-v0",
        "Pulse-v0",
        "PulseFlat-v0",
        "",
    ]
    assert report(tmp_path).gaps.rows == [
        ("quick", "sac", "unsupported", 1, "sac cannot take Discrete actions")
    ]


def test_copies_share_the_budget_and_sampling_is_repeatable(tmp_path):
    first, second = (run("Samples", QUICK, tmp_path / name) for name in "ab")
    assert (first[0].status, first[0].steps, len(set(first[0].returns))) == ("done", 300, 3)
    assert outcomes(first) == outcomes(second)
    run("TrainsElsewhere", QUICK, tmp_path / "a")
    assert "took no step on the env" in " ".join(report(tmp_path / "a").notes())


def test_a_sweep_from_python_resumes_but_is_never_mixed(tmp_path):
    script = tmp_path / "sweep.py"
    script.write_text("""
import sys
from radarjam_bench import bench
MODE = int(sys.argv[1])
class Fixed:
    def __init__(self, env, seed): pass
    def act(self, observation): return MODE
print(bench(Fixed, "round", out="out", seeds=1, workers=1)[0].seconds)
""")
    assert python(str(script), "0", cwd=tmp_path) == python(str(script), "0", cwd=tmp_path)
    with pytest.raises(AssertionError, match="agent 'Fixed' from other code or settings"):
        python(str(script), "1", cwd=tmp_path)


def test_settings_of_a_built_in_agent_can_be_compared(tmp_path):
    sweep = [radarjam_agents.factory("dql", bonus=bonus) for bonus in (0.1, 5)]
    runs = bench(sweep, QUICK, out=tmp_path, seeds=1, workers=1)
    assert [(each.agent, each.agent_settings["bonus"]) for each in runs] == [
        ("dql(bonus=0.1)", 0.1),
        ("dql(bonus=5)", 5),
    ]
    labelled = bench({"a": "dql", "b": sweep[1]}, QUICK, out=tmp_path, seeds=1, workers=1)
    assert [(each.agent, each.agent_settings["bonus"]) for each in labelled] == [
        ("a", 0.7),
        ("b", 5),
    ]


def test_the_curve_is_the_same_compiled_or_stepped(tmp_path):
    class Stepped:
        def __init__(self, env, seed):
            inner = radarjam_agents.make("dql", env, seed)
            self.act, self.observe, self.reset, self.eval = (
                inner.act,
                inner.observe,
                inner.reset,
                inner.eval,
            )

    compiled, stepped = bench(
        ["dql", Stepped], QUICK, out=tmp_path, seeds=1, workers=1, budget=5000
    )
    assert compiled.curve == pytest.approx(stepped.curve)
    assert compiled.returns == stepped.returns
    assert compiled.scaled_curve[0] < compiled.area < compiled.scaled_curve[-1]


def test_an_agent_that_raises_hangs_or_dies_fails_only_its_own_run(tmp_path, capsys):
    names = [f"{AGENTS}:{name}" for name in ("Raises", "Hangs", "Dies", "Plain")]
    run("Plain", QUICK, tmp_path / "warm")
    raises, hangs, dies, plain = bench(
        names, QUICK, out=tmp_path / "out", seeds=1, workers=1, timeout_s=8
    )
    assert [each.status for each in (raises, hangs, dies, plain)] == ["failed"] * 3 + ["done"]
    assert "sample_agents.py" in raises.message
    assert raises.message.endswith("KeyError: '<b>lost</b>'")
    assert "in act" in hangs.message
    assert "TimeoutError" in hangs.message
    assert "status 7" in dies.message
    assert capsys.readouterr().err.count("FAILED") == 3
    assert "Some runs failed" in " ".join(report(tmp_path / "out").notes())
    page = (tmp_path / "out/report/report.html").read_text()
    assert "&lt;b&gt;lost" in page
    assert "<b>" not in page


@pytest.fixture
def own_files(tmp_path):
    """A user's agent, with a module and a data file beside it."""
    folder = tmp_path / "my agents"
    folder.mkdir()
    (folder / "choice.txt").write_text("1")
    (folder / "helper.py").write_text("CARRIER = 1\n")
    (folder / "mine.py").write_text(
        "from pathlib import Path\nimport numpy as np\nfrom helper import CARRIER\n"
        "class Mine:\n    def __init__(self, env, seed): pass\n"
        "    def act(self, observation): return [0, CARRIER, np.random.randint(8)]\n"
        "class Reads(Mine):\n"
        "    def act(self, observation):\n"
        "        return [0, 1, int(Path(__file__).with_name('choice.txt').read_text())]\n"
    )
    return folder


def test_results_are_never_overwritten_or_mixed(tmp_path, own_files):
    agent, out, schedule = f"{own_files}/mine.py:Reads", tmp_path / "out", {"workers": 1}
    assert bench(agent, QUICK, out=out, seeds=1, **schedule)[0].status == "done"
    (saved,) = out.glob("*/*/*.json")
    before = saved.read_bytes(), saved.stat().st_mtime_ns
    assert len(bench(agent, QUICK, out=out, seeds=2, **schedule)) == 2
    with pytest.raises(ValueError, match="task 'quick' from other code or settings"):
        bench(agent, QUICK, out=out, seeds=3, budget=200, **schedule)
    (own_files / "helper.py").write_text("CARRIER = 2\n")
    with pytest.raises(ValueError, match=r"agent 'mine\.py:Reads' from other code"):
        bench(agent, QUICK, out=out, seeds=3, **schedule)
    assert (saved.read_bytes(), saved.stat().st_mtime_ns) == before
    assert len(list(out.glob("*/*/*"))) == 2


def test_results_depend_on_neither_backend_nor_workers(tmp_path, own_files):
    agents = f"{own_files}/mine.py:Mine", "dql", "a2c"
    serial, pooled = (
        bench(agents, QUICK, out=tmp_path / str(n), seeds=2, workers=n) for n in (1, 2)
    )
    assert outcomes(serial) == outcomes(pooled)
    assert {each.status for each in serial} == {"done"}
    assert serial[0].returns != serial[3].returns

    # The agent's files vanish once the jobs are made, as they would on another machine.
    (tmp_path / "task.json").write_text(QUICK.model_dump_json())
    script = f"""
import shutil, pathlib
from radarjam_bench import Task, bench
from radarjam_bench.scoring.backends import BACKENDS, on_ray
BACKENDS["ray"] = lambda *arguments: shutil.rmtree({str(own_files)!r}) or on_ray(*arguments)
task = Task.model_validate_json(pathlib.Path("task.json").read_text())
bench({agents!r}, task, out="ray", seeds=2, workers=2, backend="ray")
"""
    environment = {key: value for key, value in os.environ.items() if key != "RAY_ADDRESS"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert not own_files.exists()
    assert sorted(outcomes(Run.read_all(tmp_path / "ray"))) == sorted(outcomes(serial))


def is_running(pid):
    return subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True
    ).stdout.strip()[:1] not in (b"", b"Z")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("workers", [1, 2])
def test_an_interrupted_bench_resumes_and_leaves_no_process(tmp_path, notes, stop, workers):
    arguments = [
        "bench",
        "--agent",
        f"{AGENTS}:Slow",
        "--task",
        "round",
        "--seeds",
        "4",
        "--out",
        str(tmp_path / "out"),
    ]
    arguments += ["--workers", str(workers)]
    (tmp_path / "notes.hold").touch()
    with subprocess.Popen(
        [sys.executable, "-m", "radarjam_bench", *arguments], preexec_fn=interruptible
    ) as process:
        while len(notes("started")) < 2 + workers or len(list(tmp_path.glob("out/*/*/*.json"))) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
    assert process.returncode != 0
    deadline = time.monotonic() + 60
    while any(is_running(each["started"]) for each in notes("started")):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    (tmp_path / "notes.hold").unlink()
    assert command(*arguments).returncode == 0
    assert len(notes("started")) == 4 + workers
    assert [each.status for each in Run.read_all(tmp_path / "out")] == ["done"] * 4


def test_a_module_in_the_working_folder_on_a_users_scenario(own_files):
    (own_files / "=my radar.toml").write_text(PAPER.replace("dwell_ms = 140", "dwell_ms = 14"))
    done = command(
        "bench",
        "--agent",
        "mine:Mine",
        "--task",
        "=my radar.toml",
        "--seeds",
        2,
        "--workers",
        1,
        cwd=own_files,
    )
    assert done.returncode == 0, done.stderr
    assert "Too few seeds for mine:Mine" in done.stdout
    assert (
        "'=my radar.toml,mine:Mine,2,"
        in (own_files / "results/bench/report/scores.csv").read_text()
    )


STORED = Path(__file__).parent / "data" / "results-format-1"


def test_stored_format_1_results_still_open(tmp_path):
    summary = report(STORED, tmp_path, with_baselines=False)
    stored = json.loads((STORED / "round/dql/seed-0.json").read_text())
    floor, best = stored["random_return"], stored["best_return"]
    assert summary.scores.rows[0][3].value == pytest.approx(
        (np.mean(stored["returns"]) - floor) / (best - floor)
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "format 2"),
        (lambda text: text.replace('"seed": 0', '"seed": 3'), "does not match its place"),
    ],
)
def test_a_spoilt_result_is_refused_by_name(tmp_path, spoil, cause):
    path = shutil.copytree(STORED, tmp_path / "out") / "round/dql/seed-0.json"
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ValueError, match=rf"seed-0\.json.*{cause}"):
        report(tmp_path / "out")
