"""`bench`: train and test agents on tasks."""

from collections.abc import Iterable, Mapping
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from radarjam_bench.scoring.records.digests import digest
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.behaviour import Survey, survey
from radarjam_bench.scoring.running.naming import find_agent, find_agents, listed
from radarjam_bench.scoring.running.run import RunJob
from radarjam_bench.scoring.running.schedule import Schedule, complete
from radarjam_bench.scoring.tasks import TASKS, Task, find_tasks
from radarjam_envs.core.agent_protocol import Factory
from radarjam_envs.core.settings import InputError

NamedAgent: TypeAlias = str | PathLike[str] | Factory


def _references(task: Task) -> list[AgentSpec]:
    return [] if task.best is None else [find_agent(task.floor), find_agent(task.best)]


def _about(task: Task, found: Survey, references: list[AgentSpec]) -> dict[str, Any]:
    """What a run's record says of its task."""
    weights = [each.digest for each in references if each.kind == "checkpoint"]
    return {
        "task": task.name,
        "task_version": task.version,
        "task_digest": digest([task.digest(), *weights]) if weights else task.digest(),
        "task_settings": task.definition(),
        "task_behaviour": found.behaviour,
        "task_inputs": found.inputs,
    }


def _jobs(agents: list[AgentSpec], tasks: list[Task], plan: Schedule, out: Path) -> list[RunJob]:
    references = [plan.portable(_references(task)) for task in tasks]
    worlds = [
        (_about(task, found, own), found, tuple(own))
        for task, found, own in zip(tasks, survey(tasks), references, strict=True)
    ]
    jobs = []
    for seed, agent, (about, found, own) in product(range(plan.seeds), agents, worlds):
        record = Run(
            seed=seed,
            agent=agent.name,
            agent_target=agent.target,
            agent_digest=agent.digest,
            **about,
        )
        folder = (out / record.place()).with_suffix("").absolute()
        jobs.append(RunJob(record, found, agent, own, folder))
    return jobs


def bench(
    agents: Mapping[str, NamedAgent] | Iterable[NamedAgent] | NamedAgent,
    tasks: Iterable[str | Path | Task] | str | Path | Task = tuple(TASKS),
    *,
    out: str | PathLike[str],
    budget: int | None = None,
    **schedule: Any,
) -> list[Run]:
    """Train and test each agent on each task, and save the runs in `out`. Calling it again resumes.

    `agents` may be a dictionary whose keys label them.
    `budget` replaces each task's own, for a quick look; the shipped baselines then do not apply.
    `schedule` is `seeds=10`, `workers` (all cores), `backend="local"`, `timeout_s=3600` a run, and
    on Ray `gpus=0` a run.
    """
    plan = Schedule.from_keywords(schedule)
    specs, found = plan.portable(find_agents(agents)), find_tasks(listed(tasks))
    if not (specs and found):
        raise InputError("there is nothing to run: give at least one agent and one task")
    chosen = [task if budget is None else task.changed(budget=budget) for task in found]
    folders = {f"agent {spec.name!r}": spec.folder for spec in specs}
    return complete(_jobs(specs, chosen, plan, Path(out)), Path(out), plan, folders)
