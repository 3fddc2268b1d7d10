"""The baselines that ship with the package, and which of them may be compared with a run."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from radarjam_agents.files import write_text
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Run, same_behaviour
from radarjam_bench.scoring.running.behaviour import Survey, survey
from radarjam_bench.scoring.tasks import TASKS
from radarjam_envs.core.settings import InputError

FOLDER = Path(__file__).parent.parent / "baselines"
"""It has a file for each task, with one run a line."""


def _read(path: Path) -> list[Run]:
    return [Run.from_json(line, path) for line in path.read_bytes().splitlines()]


def baselines() -> list[Run]:
    """Every shipped run."""
    return [run for path in sorted(FOLDER.glob("*.jsonl")) for run in _read(path)]


def comparable(baseline: Run, run: Run) -> bool:
    """Whether a shipped run played the same task, in the same simulator, as `run` did."""
    return baseline.task_digest == run.task_digest and same_behaviour(
        baseline.task_behaviour, run.task_behaviour
    )


def beside(runs: Sequence[Run], candidates: Iterable[Run]) -> list[Run]:
    """The candidates that may be compared with `runs`, for agents that have no run among them."""
    examples = {run.task: run for run in sorted(runs, key=lambda run: run.status == "done")}
    finished = {run.names() for run in runs if run.status == "done"}
    return [
        each
        for each in candidates
        if each.task in examples
        and each.names() not in finished
        and comparable(each, examples[each.task])
    ]


def add(runs: Sequence[Run]) -> Path:
    """Ship runs of one task. Other agents' baselines stay, if they are still comparable."""
    path = FOLDER / f"{runs[0].place().parts[0]}.jsonl"
    kept = beside(runs, _read(path)) if path.exists() else []
    ordered = sorted([*runs, *kept], key=lambda run: (run.agent, run.seed))
    write_text(path, "".join(f"{run.model_dump_json()}\n" for run in ordered))
    return path


def ship(folder: str | PathLike[str]) -> list[Path]:
    """Make a folder's finished runs shipped baselines, and return the files that hold them.

    Each must be of a built-in task as it is now. They replace that agent's earlier baselines.
    """
    runs = [run for run in read_all(Run, Path(folder)) if run.status != "unsupported"]
    if not runs:
        raise InputError(f"{folder} holds no finished runs")
    tasks = [task for name, task in TASKS.items() if any(run.task == name for run in runs)]
    now = {
        task.name: (task.digest(), found) for task, found in zip(tasks, survey(tasks), strict=True)
    }
    for run in runs:
        if run.status == "failed":
            raise InputError(f"{run.place()} failed, and the other seeds alone would flatter it")
        task_digest, found = now.get(run.task, ("", Survey(b"", [], {})))
        if run.task_digest != task_digest or not same_behaviour(
            run.task_behaviour, found.behaviour
        ):
            raise InputError(f"{run.place()} is not of a built-in task as it is now")
    return [add([run for run in runs if run.task == task.name]) for task in tasks]
