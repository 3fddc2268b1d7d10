"""The benchmark's tasks. Each tests one capability, within a fixed budget of steps."""

import re
from collections.abc import Iterable
from pathlib import Path

from radarjam_bench.scoring.channel_tasks import CHANNEL_TASKS, task_of_scenario
from radarjam_bench.scoring.core_tasks import CORE, CORE_TASKS
from radarjam_bench.scoring.duel_tasks import DUEL_JAMMER, DUEL_RADAR
from radarjam_bench.scoring.games import holds_channels
from radarjam_bench.scoring.machine_tasks import MACHINE_TASKS
from radarjam_bench.scoring.pap_tasks import PAP, PAP_DRIFT, PAP_NOISY
from radarjam_bench.scoring.task import Task
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.channels import settings as channels
from radarjam_envs.core.settings import InputError, look_up

__all__ = ["GROUPS", "TASKS", "Task", "find_tasks"]

_NOISE = {
    "carrier_mhz": 50,
    "bandwidth_mhz": 10,
    "pri_us": 20,
    "width_us": 5,
    "power_kw": 5,
    "miss": 0.1,
    "misidentify": 0.1,
}

CLASSIC = (
    Task(name="paper", version=1, tests="Learning the paper's radar"),
    Task(name="escape", version=1, tests="Getting out of guidance", settings={"start_mode": 7}),
    Task(
        name="round",
        version=1,
        tests="Choosing the jamming mode",
        envs=("RadarJam/Round-v0",),
        settings={"start_mode": "random"},
        budget=10_000,
        episodes=30,
    ),
    Task(
        name="fine-grid",
        version=1,
        tests="A large action space",
        settings={"scenario": "fine-grid"},
    ),
    Task(
        name="noisy",
        version=1,
        tests="Imperfect intercepts",
        settings={"intercept": _NOISE},
        hides=True,
    ),
    Task(
        name="hidden-mode",
        version=1,
        tests="Doing without the mode label",
        settings={"intercept": {"label": False}, "start_mode": "random"},
        episodes=8,
        hides=True,
    ),
    Task(
        name="shifting",
        version=1,
        tests="Adapting when the patterns change",
        settings={"shift": {"round": 10, "generator": {"split": "train"}}},
        test_settings={"shift": {"round": 10, "generator": {"split": "test"}}},
        dev_settings={"shift": {"generator": {"seed": 1}}},
        episodes=8,
    ),
    Task(
        name="unseen-radars",
        version=1,
        tests="Generalising to new radars",
        settings={"generator": {"split": "train"}},
        test_settings={"generator": {"split": "test"}},
        dev_settings={"generator": {"seed": 1}},
        episodes=8,
    ),
    PAP,
    PAP_NOISY,
)
HARD: tuple[Task, ...] = (*MACHINE_TASKS, DUEL_RADAR, DUEL_JAMMER, PAP_DRIFT)

TASKS = {task.name: task for task in (*CLASSIC, *HARD, *CHANNEL_TASKS, *CORE_TASKS)}
GROUPS = {"core": CORE, "classic": CLASSIC, "hard": HARD, "channels": CHANNEL_TASKS}


def _along_the_dial(task: Task, position: str) -> list[Task]:
    """The tasks that `task@position` names."""
    if task.dial is None:
        raise InputError(f"task {task.name!r} has no dial of difficulty")
    if position == "all":
        return [task.at(value) for value in task.dial.values]
    if not re.fullmatch(r"-?\d*\.?\d+", position):
        raise InputError(f"task {task.name!r}: after @ comes its {task.dial.name}, or the word all")
    return [task.at(int(position) if position.isdigit() else float(position))]


def _tasks_named(given: str | Path | Task) -> list[Task]:
    if isinstance(given, Task):
        return [given]
    text = str(given)
    path = Path(given).expanduser()
    name, turned, position = text.partition("@")
    if text.casefold() in GROUPS:
        return list(GROUPS[text.casefold()])
    if name.casefold() in TASKS and not (turned and path.is_file()):
        task = TASKS[name.casefold()]
        return _along_the_dial(task, position) if turned else [task]
    if not (path.is_file() or (path.suffix and not turned)):
        look_up("task", name, {**TASKS, **GROUPS})
    # The task holds the scenario itself: an edit changes its digest, and workers need no file.
    if holds_channels(path):
        return [task_of_scenario(path.name, channels.load_scenario(path))]
    scenario = load_scenario(path).model_dump(mode="json")
    return [Task(name=path.name, tests="A scenario file", settings={"scenario": scenario})]


def find_tasks(given: Iterable[str | Path | Task]) -> list[Task]:
    """The distinct tasks among names, groups, `name@dial`, scenario files and `Task`s."""
    tasks = {task.digest(): task for each in given for task in _tasks_named(each)}.values()
    if len({task.name for task in tasks}) < len(tasks):
        raise InputError("two different tasks have the same name: rename a file or a task")
    return list(tasks)
