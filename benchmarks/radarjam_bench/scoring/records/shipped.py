"""The baselines that ship with the package, and which of them may be compared with a run."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from radarjam_agents.files import write_text
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Run, folder_name, same_behaviour
from radarjam_bench.scoring.running.behaviour import survey
from radarjam_bench.scoring.tasks import TASKS
from radarjam_envs.core.settings import InputError

FOLDER = Path(__file__).parent.parent / "baselines"
"""Holds a file of baselines for each task, with one run a line."""


def _file(task: str) -> Path:
    return FOLDER / f"{folder_name(task)}.jsonl"


def baselines(tasks: Iterable[str] | None = None) -> list[Run]:
    """The shipped runs of some tasks, or of all."""
    paths = FOLDER.glob("*.jsonl") if tasks is None else filter(Path.exists, map(_file, set(tasks)))
    return [
        Run.from_json(line, path)
        for path in sorted(paths)
        for line in path.read_bytes().splitlines()
    ]


def comparable(baseline: Run, run: Run) -> bool:
    """Whether a shipped run played the same task, in the same simulator, as `run` did."""
    return baseline.task_digest == run.task_digest and same_behaviour(
        baseline.task_behaviour, run.task_behaviour
    )


def of_the_same_task(run: Run, candidates: Iterable[Run]) -> list[Run]:
    """The candidates that are `comparable` with `run`, or would be but for its budget."""
    task = TASKS.get(run.task)
    if task and run.task_digest == task.changed(budget=run.task_settings["budget"]).digest():
        run = run.model_copy(update={"task_digest": task.digest()})
    return [each for each in candidates if not run.dev and comparable(each, run)]


def at_budget(baseline: Run, budget: int) -> Run:
    """A shipped run up to one of the points of its curve, each of which was trained anew."""
    if budget == baseline.budgets[-1]:
        return baseline
    points = baseline.budgets.index(budget) + 1
    return baseline.model_copy(
        update={
            "task_settings": baseline.task_settings | {"budget": budget},
            "budgets": baseline.budgets[:points],
            "curve": baseline.curve[:points],
            "steps": min(baseline.steps, budget),
        }
    )


def _with_the_others(runs: Sequence[Run]) -> list[Run]:
    """One task's new runs, and the baselines of other agents that are still comparable."""
    new = {(run.agent, run.seed) for run in runs}
    agents = {run.agent for run in runs}
    earlier = baselines([runs[0].task])
    for old in earlier:
        if old.agent in agents and (old.agent, old.seed) not in new:
            seeds = sorted(each.seed for each in earlier if each.agent == old.agent)
            raise InputError(
                f"{old.agent} on {old.task} ships with seeds {seeds}, and the folder lacks seed "
                f"{old.seed}: run at least the seeds that it replaces"
            )
    for old in earlier:
        same_task = old.task_digest == runs[0].task_digest
        if same_task and old.agent not in agents and not comparable(old, runs[0]):
            raise InputError(
                f"{old.task} behaves differently here than it did for {old.agent}'s shipped runs, "
                "which would be lost. If the simulator has changed, raise the task's version"
            )
    kept = [old for old in earlier if old.agent not in agents and comparable(old, runs[0])]
    return sorted([*runs, *kept], key=lambda run: (run.agent, run.seed))


def ship(folder: str | PathLike[str]) -> list[Path]:
    """Make a folder's finished runs shipped baselines, and return the files that hold them.

    Each must be of a built-in task as it is now. They replace that agent's earlier baselines.
    """
    runs = [run for run in read_all(Run, Path(folder)) if run.status != "unsupported"]
    if not runs:
        raise InputError(f"{folder} holds no finished runs")
    for run in runs:
        if run.dev:
            raise InputError(f"{run.relative_path()} is a dev run, and those are only for tuning")
        if run.status == "failed":
            raise InputError(
                f"{run.relative_path()} failed, and the other seeds alone would flatter it"
            )
        if run.task not in TASKS or run.task_digest != TASKS[run.task].digest():
            raise InputError(f"{run.relative_path()} is not of a built-in task as it is now")
        if not run.has_curve:
            raise InputError(
                f"{run.relative_path()} has no learning curve: run it without --final-only"
            )
    tasks = [task for name, task in TASKS.items() if any(run.task == name for run in runs)]
    files = {}
    for task, found in zip(tasks, survey(tasks), strict=True):
        own = [run for run in runs if run.task == task.name]
        if not same_behaviour(own[0].task_behaviour, found.behaviour):
            raise InputError(
                f"{own[0].relative_path()} played a simulator that behaved differently"
            )
        files[_file(task.name)] = _with_the_others(own)
    for path, lines in files.items():
        write_text(path, "".join(f"{run.model_dump_json()}\n" for run in lines))
    return list(files)
