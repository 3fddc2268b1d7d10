"""Runs from start to finish: what agents may do in them, and what they score."""

import json
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest
from PIL import Image

import radarjam_agents
from radarjam_bench import TASKS, Dial, Task, bench, report, watch
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.running import budget, trial
from radarjam_bench.scoring.running.schedule import Schedule
from radarjam_bench.scoring.running.seeding import episode_seed, root_seed_of
from radarjam_envs.adaptive.generator import generate_radars
from radarjam_envs.adaptive.scenario import load_scenario
from support import PAPER, Constant, command, episode, interruptible, make, short, total

AGENTS = Path(__file__).with_name("sample_agents.py")
QUICK = Task(name="quick", settings={"scenario": short(), "rounds": 4}, budget=300, episodes=3)
ROUND = TASKS["round"].changed(budget=100, episodes=3)

pytestmark = pytest.mark.usefixtures("one_survey_of_each_task")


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


def run(names, task, out, **schedule):
    agents = [f"{AGENTS}:{name}" for name in names.split()]
    return bench(agents, task, out=out, **{"seeds": 1, "workers": 1} | schedule)


def outcomes(runs):
    return [(each.agent, each.seed, each.status, each.returns, each.curve) for each in runs]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def constant_returns(action, count, **settings):
    """Test episodes of run 0, played without the harness."""
    env = make("Round", **ROUND.settings | settings)
    return [total(episode(env, Constant(action), episode_seed(0, n))) for n in range(count)]


@pytest.mark.parametrize("name", ["shifting", "pap"])
def test_the_references_score_0_and_1(tmp_path, name):
    task = TASKS[name].changed(episodes=2)
    floor, best = bench([task.floor, task.best], task, out=tmp_path, seeds=1, workers=1)
    assert (floor.score, floor.area, best.score, best.area) == pytest.approx((0, 0, 1, 1))
    assert (floor.steps, best.steps, best.format) == (0, 0, 3)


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
    assert (result.steps, result.cut_off, result.budgets) == (100, True, [1, 6, 25, 100])
    for key in ("budget", "steps"):
        assert [each[key] for each in notes(key)] == [100, 1, 6, 25]
    assert not any(notes("steps")[0]["infos"])
    training, test = ({each[key] for each in notes(key)} for key in ("training_seed", "test_seed"))
    assert (len(training), len(test)) == (5, 3)
    assert {seed % 2 for seed in training} == {0} != {seed % 2 for seed in test}
    assert "cut off at the budget for sample" in " ".join(report(tmp_path / "out").notes())


@pytest.mark.parametrize(("hides", "points"), [(False, 4), (True, 1)])
def test_episodes_and_budgets_are_apart_and_unpaid_where_the_task_hides(
    tmp_path, notes, hides, points
):
    task = ROUND.changed(hides=hides)
    (result,) = run("Remembers", task, tmp_path / "out", final_only=points == 1)
    assert (result.status, result.cut_off) == ("done", False)
    assert notes("training_rewards")[0]["training_rewards"] > 0
    assert [each["inherited"] for each in notes("inherited")] == [0] * points
    assert [each["seen"] for each in notes("seen")] == [20] * 4 * points
    assert [each["paid"] == 0 for each in notes("paid")] == [hides] * 4 * points
    assert len({each["draw"] for each in notes("draw")}) == 3


def test_an_agent_whose_episodes_cannot_be_kept_apart_fails_or_is_marked(tmp_path, notes):
    leaks, timed, holds = run("Leaks Timed HoldsAGenerator", ROUND, tmp_path / "out")
    assert [each.status for each in (leaks, timed, holds)] == ["failed", "done", "failed"]
    assert "went differently when it was played again" in leaks.message
    assert (timed.repeatable, timed.informed, timed.privileged) == (False, True, False)
    assert "agent.actions (a generator) cannot be copied" in holds.message
    assert not notes("learned")


def test_dev_runs_and_checkpoints_say_which_radars_they_met(tmp_path):
    task = TASKS["wary"].changed(budget=200, episodes=1, best=None)
    task = task.changed(settings=task.settings | {"rounds": 1})
    options = {"out": tmp_path, "final_only": True}
    (final,) = bench("dql", task, seeds=[1], **options)
    (dev,) = bench("dql=dql(bonus=0.1)", task, seeds=[1], dev=True, **options)
    assert (dev.status, dev.dev, dev.seed, dev.radar_per_seed) == ("done", True, 1, True), (
        dev.message
    )
    assert dev.task_digest != final.task_digest
    assert len(read_all(Run, tmp_path)) == 2
    other, own = bench(tmp_path / "wary/dql/seed-1/checkpoint.npz", task, seeds=2, **options)
    assert (own.trained_elsewhere, own.returns) == (False, final.returns)
    assert (other.pretrained, other.trained_elsewhere) == (True, True)


def test_dev_seeds_share_no_radar_and_no_episode_with_final_ones():
    finals, devs = ([root_seed_of(seed, dev) for seed in range(100)] for dev in (False, True))
    for drawn in (
        lambda draw: TASKS["wary"].env_settings(seed=draw)["generator"]["seed"],
        lambda draw: episode_seed(draw, 0),
    ):
        assert len({*map(drawn, finals), *map(drawn, devs)}) == 200

    def radars(task):
        settings = task.env_settings(test=True)
        generator = settings.get("shift", settings).get("generator")
        scenario = load_scenario(settings.get("scenario", "paper"))
        return set(generate_radars(scenario, **generator)) if generator else set()

    pooled = [task for task in TASKS.values() if not task.run_settings and radars(task)]
    assert len(pooled) >= 3
    for task in pooled:
        assert not radars(task) & radars(task.for_dev()), task.name


@pytest.mark.parametrize(
    ("given", "seeds"),
    [({"seeds": 2, "first_seed": 3}, [3, 4]), ({"seeds": np.array([7, 2, 7])}, [7, 2])],
)
def test_seeds_are_a_count_or_a_list(given, seeds):
    assert Schedule.from_keywords(given).each_seed() == seeds
    for bad in ({"seeds": []}, {"seeds": [-1]}, {"seeds": True}, {"seeds": [1], "first_seed": 2}):
        with pytest.raises(ValueError, match="seed"):
            Schedule.from_keywords(bad)


def test_a_long_run_says_how_far_it_has_got(monkeypatch, capsys):
    monkeypatch.setattr(trial, "_SECONDS_BETWEEN_PROGRESS", 0.01)
    monkeypatch.setattr(budget, "_training", None)
    env = budget.start_training(budget.StepBudget(1000), partial(make, "Round"))
    del gym.registry[budget.TASK_ID]
    env.reset()
    env.step(0)
    with trial.showing_progress("dql on round"):
        while not (shown := capsys.readouterr().err):
            time.sleep(0.01)
    assert shown.startswith("dql on round: 1 of 1,000 steps after")


@pytest.mark.parametrize("part", ["reward", "observation"])
def test_nan_from_a_tasks_wrapper_reaches_no_learner(part):
    if part == "reward":
        spoilt = gym.wrappers.TransformReward(make("Round"), lambda reward: np.nan)
    else:
        spoilt = gym.wrappers.TransformObservation(make("Round"), lambda seen: seen * np.nan, None)
    env = budget.BudgetedEnv(spoilt, budget.StepBudget(9))
    with pytest.raises(ValueError, match=f"{part} must be finite"):
        env.reset(), env.step(0)


def test_the_curve_is_test_returns_whatever_training_paid(tmp_path):
    (result,) = run("LearnsAtAThousand", ROUND.changed(budget=6400), tmp_path)
    before, after = (np.mean(constant_returns(action, 3)) for action in (0, 1))
    assert before != after
    assert result.curve == pytest.approx([before, before, after, after])
    room = result.best_return - result.random_return
    assert result.area == pytest.approx(((before + after) / 2 - result.random_return) / room)


def test_ways_around_the_budget_fail_and_say_what_to_do(tmp_path):
    resets, own, child = run("ResetsItsTest MakesItsOwn StepsInAChild", ROUND, tmp_path)
    assert {resets.status, own.status, child.status} == {"failed"}
    assert resets.message.endswith("only in training, not in a test episode")
    assert "not the task's" in own.message
    assert "another process. For many copies of the task, use gym.make_vec" in child.message


def test_an_agent_may_use_threads_processes_and_a_folder_of_its_own(tmp_path, notes, capfd):
    (result,) = run("Busy", ROUND, tmp_path / "out")
    assert result.returns == pytest.approx(constant_returns(1, 3)), result.message
    folder = (tmp_path / "out" / result.relative_path()).with_suffix("")
    assert (folder / "log.txt").read_text() == "training round 0 100\n" + "testing\n" * 4
    assert (folder / "checkpoint").is_file()
    assert "a line of the agent's" in capfd.readouterr().out
    assert not is_running(notes("child")[0]["child"])


def test_no_run_needs_fork(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import os\ndel os.fork, os.killpg, os.setsid")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delattr("os.fork")

    class Checks:
        def __init__(self, env, seed):
            assert not hasattr(sys.modules["os"], "fork")

        def act(self, observation):
            return 0

    (result,) = bench(Checks, ROUND, out=tmp_path / "out", seeds=1)
    assert result.returns == pytest.approx(constant_returns(0, 3)), result.message


def test_each_agent_gets_the_action_form_that_it_supports(tmp_path):
    agents = [f"{AGENTS}:Flat", f"{AGENTS}:Plain", "informed"]
    runs = bench(agents, QUICK, out=tmp_path, seeds=1, workers=1, final_only=True)
    assert [each.env for each in runs] == ["RadarJam/PulseFlat-v0", "RadarJam/Pulse-v0", ""]
    assert report(tmp_path).gaps.rows[0][:4] == ("quick", "informed", "unsupported", 1)


def test_copies_share_the_budget_and_sampling_is_repeatable(tmp_path):
    first, second = (run("Samples", QUICK, tmp_path / name, final_only=True) for name in "ab")
    assert (first[0].status, first[0].steps, len(set(first[0].returns))) == ("done", 300, 3)
    assert outcomes(first) == outcomes(second)
    run("TrainsElsewhere", QUICK, tmp_path / "a")
    assert "took no step on the env" in " ".join(report(tmp_path / "a").notes())


def test_settings_labels_and_checkpoints_name_agents(tmp_path):
    agents = ["small=dql(bonus=0.1)", radarjam_agents.factory("dql", bonus=0.1)]
    agents += [f"{AGENTS}:Fixed(choice=[1, 0, 0])"]
    small, same, fixed = bench(agents, QUICK, out=tmp_path, seeds=1, workers=1, final_only=True)
    assert [(each.agent, each.agent_target) for each in (small, fixed)] == [
        ("small", "dql"),
        ("sample_agents.py:Fixed(choice=[1, 0, 0])", "sample_agents.py:Fixed"),
    ]
    assert (same.agent, same.curve) == ("dql(bonus=0.1)", small.curve)
    assert (small.agent_settings["bonus"], fixed.agent_settings) == (0.1, {"choice": [1, 0, 0]})
    checkpoint = tmp_path / "quick/small/seed-0/checkpoint.npz"
    (again,) = bench({"saved": f"{checkpoint}(bonus=2)"}, QUICK, out=tmp_path, seeds=1)
    assert (again.returns, again.steps, again.agent_settings["bonus"]) == (small.returns, 0, 2)
    assert "trained beforehand" in again.message


def test_compiled_learning_is_the_same_as_stepping(tmp_path):
    class Stepped:
        def __init__(self, env, seed):
            inner = radarjam_agents.make("dql", env, seed)
            for method in ("act", "observe", "reset", "eval"):
                setattr(self, method, getattr(inner, method))

    compiled, stepped = bench(["dql", Stepped], QUICK, out=tmp_path, seeds=1, budget=5000)
    assert (compiled.curve, compiled.returns) == (stepped.curve, stepped.returns)
    assert compiled.scaled_curve[0] < compiled.area < compiled.scaled_curve[-1]


def test_a_task_of_the_users_own(tmp_path):
    doubled = partial(gym.wrappers.TransformReward, func=lambda reward: 2 * reward)
    fixed = f"{AGENTS}:Fixed"
    varied = ROUND.changed(
        name="varied",
        wrappers=(doubled,),
        floor=f"{fixed}(choice=1)",
        best="oracle",
        episodes=1,
        run_settings=lambda seed: {"rounds": 5 + seed % 7},
        episode_settings=({"start_mode": 0}, {"start_mode": 7}),
        measure=lambda returns: returns.mean(axis=1).min(),
    )
    unscaled = ROUND.changed(name="unscaled", best=None)
    mine, free = bench(fixed, [varied, unscaled], out=tmp_path, seeds=1)
    rounds = varied.env_settings(seed=0)["rounds"]
    assert len({varied.env_settings(seed=seed)["rounds"] for seed in range(9)}) > 2

    def expected(action):
        starts = enumerate((0, 7))
        return [2 * constant_returns(action, 2, start_mode=m, rounds=rounds)[i] for i, m in starts]

    assert mine.returns == pytest.approx(expected(0)), mine.message
    assert (mine.measure, mine.random_return) == pytest.approx((min(expected(0)), min(expected(1))))
    summary = report(tmp_path)
    assert [row[0] for row in summary.scores.rows] == ["varied"]
    assert summary.returns.rows[0][3].value == free.measure == np.mean(constant_returns(0, 3))


def test_a_dial_gives_tasks_and_a_figure(tmp_path, monkeypatch):
    dial = Dial("missed pulses", (0, 0.5), lambda share: {"intercept": {"miss": share}})
    noisy = {"intercept": {"pri_us": 5}}
    task = QUICK.changed(dial=dial, settings=QUICK.settings | noisy, test_settings=noisy)
    monkeypatch.setitem(TASKS, "quick", task)
    assert task.at(0.5).env_settings(test=True)["intercept"] == {"pri_us": 5, "miss": 0.5}
    runs = bench("follower", "quick@all", out=tmp_path, seeds=1)
    assert [each.task for each in runs] == ["quick@0", "quick@0.5"]
    report(tmp_path)
    rows = (tmp_path / "report/dials.csv").read_text().splitlines()[1:]
    assert [float(row.split(",")[3]) for row in rows] == pytest.approx([e.score for e in runs])


def test_a_task_that_cannot_be_made_is_refused_before_any_run(tmp_path):
    with pytest.raises(ValueError, match=r"task 'quick'.*did you mean 'rounds'"):
        bench("random", QUICK.changed(settings={"round": 3}), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_watch_films_the_first_test_episode(tmp_path):
    found = watch(f"{AGENTS}:Fixed(choice=1)", ROUND, out=tmp_path / "a.gif", start=15)
    assert found == pytest.approx(constant_returns(1, 1)[0])
    with Image.open(tmp_path / "a.gif") as film:
        assert (film.n_frames, film.info["duration"]) == (5, 500)


def test_watch_gives_a_one_hot_tasks_return_on_the_scale_that_is_scored(tmp_path):
    task = QUICK.changed(envs=("RadarJam/PulseOneHot-v0",))
    found = watch(f"{AGENTS}:Fixed(choice=5)", task, out=tmp_path / "a.gif", frames=1)
    steps = episode(make("PulseFlat", **QUICK.settings), Constant(5), episode_seed(0, 0))
    assert found == pytest.approx(total(steps)) != 0


def test_a_dial_that_counts_states_refuses_a_fraction():
    assert TASKS["wary"].at(12.0).settings["generator"]["states"] == 12
    with pytest.raises(ValueError, match=r"states must be a whole number, not 12\.7"):
        bench("random", "wary@12.7", out="unused")


def test_an_agent_that_raises_hangs_or_dies_fails_only_its_own_run(tmp_path, capsys):
    raises, dies, plain = run("Raises Dies Plain", QUICK, tmp_path / "out")
    (hangs,) = run("Hangs", QUICK, tmp_path / "out", timeout_s=10)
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


@pytest.mark.parametrize(
    ("stop", "workers", "backend"),
    [(signal.SIGINT, 2, "local"), (signal.SIGKILL, 1, "local"), (signal.SIGINT, 1, "ray")],
)
def test_an_interrupted_bench_resumes_and_leaves_no_process(
    tmp_path, notes, monkeypatch, capsys, stop, workers, backend
):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    seeds = 2 + workers  # Two runs finish, and then every worker is held in another.
    arguments = ["bench", "--agent", f"{AGENTS}:Slow", "--task", "round", "--out", tmp_path / "out"]
    arguments += ["--seeds", str(seeds), "--workers", str(workers)]
    (tmp_path / "notes.hold").touch()
    with subprocess.Popen(
        [sys.executable, "-m", "radarjam_bench", *arguments, "--backend", backend],
        preexec_fn=interruptible,
    ) as process:
        while len(notes("started")) < seeds or len(list(tmp_path.glob("out/*/*/*.json"))) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
    assert process.returncode != 0
    deadline = time.monotonic() + 60
    while any(is_running(each["started"]) for each in notes("started")):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    (tmp_path / "notes.hold").unlink()
    bench(
        f"{AGENTS}:Slow", "round", out=tmp_path / "out", seeds=seeds, workers=workers, resume=True
    )
    progress = capsys.readouterr().err
    assert f"Reused 2 of {seeds} run results" in progress
    assert f"[{workers}/{workers}] sample_agents.py:Slow on round, seed" in progress
    assert len(notes("started")) == seeds + workers
    assert [each.status for each in read_all(Run, tmp_path / "out")] == ["done"] * seeds


def test_a_module_in_the_working_folder_on_a_users_scenario(tmp_path):
    (tmp_path / "=my radar.toml").write_text(PAPER.replace("dwell_ms = 140", "dwell_ms = 14"))
    (tmp_path / "mine.py").write_text("from support import FirstAction as Mine")
    (tmp_path / "support.py").write_bytes(AGENTS.parent.with_name("support.py").read_bytes())
    arguments = "bench", "--agent", "mine:Mine", "--task", "=my radar.toml", "--seeds", 1
    done = command(*arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Too few seeds for mine:Mine" in done.stdout
    assert (
        "'=my radar.toml,mine:Mine,1," in (tmp_path / "results/bench/report/scores.csv").read_text()
    )
