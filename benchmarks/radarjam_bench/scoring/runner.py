"""Run the jobs that a results folder still lacks, and save each as it finishes."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from radarjam_bench.output import with_progress
from radarjam_bench.scoring.backends import BACKENDS
from radarjam_bench.scoring.entrants import Entrant, find_entrant
from radarjam_bench.scoring.results import AnySaved, Run, refuse_mixtures
from radarjam_bench.scoring.tasks import TASKS, Task, find_task
from radarjam_bench.scoring.trial import Job, preload, run_job
from radarjam_envs.core.agent_protocol import Factory
from radarjam_envs.core.settings import Count, InputError, Positive, Settings, look_up


class Schedule(Settings):
    """How jobs are run. None of it but `seeds` affects the results."""

    seeds: Annotated[Count, Field(le=10_000)] = 10
    workers: Count | None = None
    backend: str = "joblib"
    timeout_s: Annotated[Positive, Field(le=1e8)] = 3600.0


def listed(given: Any) -> list[Any]:
    """One item, or several, as a list."""
    return (
        list(given)
        if isinstance(given, Iterable) and not isinstance(given, str | Task)
        else [given]
    )


def find_entrants(agents: Any) -> list[Entrant]:
    """The distinct agents among those given. A missing extra is refused before any run starts."""
    if isinstance(agents, Mapping):
        entrants = [find_entrant(each).named(label) for label, each in agents.items()]
    else:
        entrants = list(dict.fromkeys(map(find_entrant, listed(agents))))
    if len({entrant.name for entrant in entrants}) < len(entrants):
        raise InputError(
            "two different agents have the same name: rename one, or pass a dictionary of labels"
        )
    for entrant in entrants:
        preload(entrant)
    return entrants


def complete(
    work: Callable[[Any], AnySaved], jobs: Sequence[Any], folder: Path, schedule: Schedule
) -> list[AnySaved]:
    """The record of each job, in order. A job has a `blank()` record that says what it is."""
    backend = look_up("backend", schedule.backend, BACKENDS)
    if not hasattr(os, "fork"):
        raise InputError("runs are isolated with fork, which needs Linux, macOS or WSL")
    if not jobs:
        raise InputError("there is nothing to run: give at least one agent and one task")
    blanks: list[AnySaved] = [job.blank() for job in jobs]
    kept = [each for each in type(blanks[0]).read_all(folder) if each.status != "failed"]
    refuse_mixtures([*kept, *blanks], folder)
    folder.mkdir(parents=True, exist_ok=True)

    records = {record.place(): record for record in kept}
    todo = [job for job, blank in zip(jobs, blanks, strict=True) if blank.place() not in records]
    if todo:
        with closing(backend(work, todo, schedule.workers or -1)) as results:  # type: ignore[type-var]
            for record in with_progress(results, len(todo), "Running"):
                record.save(folder)
                records[record.place()] = record
                if record.status == "failed":
                    print(f"FAILED {record.place()}\n{record.message}\n", file=sys.stderr)
    return [records[blank.place()] for blank in blanks]


def bench(
    agents: Mapping[str, str | Factory] | Iterable[str | Factory] | str | Factory,
    tasks: Iterable[str | Path | Task] | str | Path | Task = tuple(TASKS),
    *,
    out: str | os.PathLike[str],
    budget: int | None = None,
    **schedule: Any,
) -> list[Run]:
    """Train and test each agent on each task, and save the runs in `out`. Calling it again resumes.

    `agents` may be a dictionary whose keys label them.
    `budget` replaces each task's own, for a quick look; the shipped baselines then do not apply.
    `schedule` is `seeds=10`, `workers` (all cores), `backend="joblib"` and `timeout_s=3600` a run.
    """
    plan, entrants = Schedule.from_keywords(schedule), find_entrants(agents)
    found = {task.digest(): task for task in map(find_task, listed(tasks))}.values()
    if len({task.name for task in found}) < len(found):
        raise InputError("two different tasks have the same name: rename a file")
    chosen = [
        task if budget is None else Task.parse(dict(task) | {"budget": budget}) for task in found
    ]
    jobs = [
        Job(task, entrant, seed, plan.timeout_s)
        for seed in range(plan.seeds)
        for task in chosen
        for entrant in entrants
    ]
    return complete(run_job, jobs, Path(out), plan)
