"""`bench`: train and test agents on tasks."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from radarjam_agents.naming import StoredAgent
from radarjam_bench.scoring.records.digests import digest
from radarjam_bench.scoring.records.formats import BUDGET_DIVISORS, Run, same_behaviour
from radarjam_bench.scoring.running.agent_spec import (
    AgentSpec,
    GivenAgents,
    find_agent,
    find_agents,
)
from radarjam_bench.scoring.running.behaviour import Survey, survey
from radarjam_bench.scoring.running.run import RunJob
from radarjam_bench.scoring.running.schedule import Schedule, run_jobs
from radarjam_bench.scoring.running.seeding import AGENT, root_seed_of
from radarjam_bench.scoring.tasks import TASKS, Task, find_tasks
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import agent_seed


class _Options(Schedule):
    dev: bool
    final_only: bool


def _task_fields(
    task: Task, surveyed: Survey, references: list[AgentSpec], dev: bool
) -> dict[str, Any]:
    """What a run's record says of its task."""
    more = [each.digest for each in references if each.checkpoint] + ["dev"] * dev
    sources = {
        f"{role}: {file}": each
        for role, spec in zip(("floor", "best"), references, strict=False)
        for file, each in (spec.inputs if spec.folder else {}).items()
    }
    return {
        "task": task.name,
        "task_version": task.version,
        "task_digest": digest([task.digest(), *more]) if more else task.digest(),
        "task_settings": task.definition(),
        "task_behaviour": surveyed.behaviour,
        "task_inputs": surveyed.inputs | sources,
        "dev": dev,
        "radar_per_seed": task.run_settings is not None,
    }


def _trained_in(checkpoint: StoredAgent, run: Run) -> bool:
    """Whether a checkpoint was saved by a run of this task and seed, whose record is beside it."""
    path = Path(f"{checkpoint.path.absolute().parent}.json")
    seed = agent_seed(root_seed_of(run.seed, run.dev), AGENT)
    if checkpoint.header.seed != seed or not path.is_file():
        return False
    maker = Run.from_json(path.read_bytes(), path)
    same_task = maker.task == run.task and same_behaviour(maker.task_behaviour, run.task_behaviour)
    return same_task and not maker.trained_elsewhere


def _jobs(
    agents: list[AgentSpec], task: Task, surveyed: Survey, options: _Options, out: Path
) -> Iterable[RunJob]:
    references = [] if task.best is None else [find_agent(task.floor), find_agent(task.best)]
    task_fields = _task_fields(task, surveyed, references, options.dev)
    if any(each.folder for each in references):
        surveyed = surveyed._replace(plays_users_agents=True)
    divisors = BUDGET_DIVISORS[-1:] if options.final_only else BUDGET_DIVISORS
    budgets = [max(1, task.budget // divisor) for divisor in divisors]
    for agent in agents:
        for seed in options.each_seed():
            record = Run(
                seed=seed,
                agent=agent.name,
                agent_target=agent.target,
                agent_digest=agent.digest,
                agent_inputs=agent.inputs,
                pretrained=agent.checkpoint is not None,
                **task_fields,
            )
            if agent.checkpoint and record.radar_per_seed:
                elsewhere = not _trained_in(agent.checkpoint, record)
                record = record.model_copy(update={"trained_elsewhere": elsewhere})
            folder = record.agent_folder(out)
            yield RunJob(record, surveyed, agent, tuple(references), budgets, folder)


def bench(
    agents: GivenAgents,
    tasks: Iterable[str | Path | Task] | str | Path | Task = tuple(TASKS),
    *,
    out: str | PathLike[str],
    budget: int | None = None,
    dev: bool = False,
    final_only: bool = False,
    **schedule: Any,
) -> list[Run]:
    """Train and test each agent on each task, and save the runs in `out`.

    `agents` may be a dictionary whose keys label them. `budget` replaces each task's own.
    `dev` plays other radars and episodes than any final seed does, for tuning, and `final_only`
    skips the curve's smaller budgets.
    `schedule` is `seeds=10` (a count or a list), `first_seed=0`, `resume=False` (keep the saved
    runs of your own agents), `workers` (all cores), `backend="local"`, `timeout_s` for each run,
    and on Ray `gpus=0` a run.
    """
    options = _Options.from_keywords(schedule | {"dev": dev, "final_only": final_only})
    specs = find_agents(agents)
    chosen = find_tasks([tasks] if isinstance(tasks, str | PathLike | Task) else tasks)
    if not (specs and chosen):
        raise InputError("there is nothing to run: give at least one agent and one task")
    chosen = [task if budget is None else task.changed(budget=budget) for task in chosen]
    chosen = [task.for_dev() if options.dev else task for task in chosen]
    jobs = [
        job
        for task, surveyed in zip(chosen, survey(chosen), strict=True)
        for job in _jobs(specs, task, surveyed, options, Path(out))
    ]
    names = [spec.name for spec in specs]
    jobs.sort(key=lambda job: (job.record.seed, names.index(job.agent.name)))
    return run_jobs(jobs, Path(out), options)
