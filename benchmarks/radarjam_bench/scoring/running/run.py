"""One run: one agent on one task from one seed, trained on each of four budgets and tested."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_agents.budget import RunInfo
from radarjam_agents.training import learns
from radarjam_bench.scoring.records.digests import readable
from radarjam_bench.scoring.records.formats import BUDGET_DIVISORS, Run, same_behaviour, versions
from radarjam_bench.scoring.running import trial
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.behaviour import Survey, behaviour_under_fixed_actions
from radarjam_bench.scoring.running.by_value import DEFINITIONS, unpack
from radarjam_bench.scoring.running.copies import Snapshot
from radarjam_bench.scoring.running.inputs import InputRecorder
from radarjam_bench.scoring.running.process import Outcome
from radarjam_bench.scoring.task import Task
from radarjam_envs.core.settings import InputError


def checked_task(survey: Survey) -> Task:
    """The task, if it behaves in this process as it did when the command began."""
    task: Task = unpack(survey.packed)
    here = behaviour_under_fixed_actions(task, quick=True)
    if not same_behaviour(here, survey.behaviour[: len(here)]):
        raise InputError(
            f"task {task.name!r} does not behave as it did when the command began. It was edited, "
            "this machine has another radarjam, or it draws random numbers that no seed decides"
        )
    return task


def save_agent(agent: Any, folder: Path) -> str:
    """Call the agent's `save`, if it has one. Return what went wrong, which costs no score."""
    try:
        if hasattr(agent, "save"):
            built_in = isinstance(agent, BuiltinAgent)
            agent.save(str(folder / ("checkpoint.npz" if built_in else "checkpoint")))
    except Exception as error:
        return f"its save(path) raised {error!r}"
    return ""


def settings_of(agent: Any, spec: AgentSpec) -> Any:
    """Every setting of a built-in agent, or those that another was given."""
    return readable(agent.settings if isinstance(agent, BuiltinAgent) else spec.settings)


def remove_if_empty(*folders: Path) -> None:
    """Leave no folder behind for an agent that wrote nothing."""
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


class RunJob(NamedTuple):
    """All that a run's process needs. Calling it there does the run."""

    record: Run
    """The result so far: what is to be run."""
    survey: Survey
    agent: AgentSpec
    references: tuple[AgentSpec, ...]
    """Those that score 0 and 1, unless the task has no scale or the record has their returns."""
    folder: Path

    def informed_by(self, finished: Sequence[Run]) -> "RunJob":
        """This job, less the references' work if another agent's run has done that."""
        for other in finished:
            if (other.task, other.seed, other.status) == (
                self.record.task,
                self.record.seed,
                "done",
            ):
                scale = {"random_return": other.random_return, "best_return": other.best_return}
                return self._replace(record=self.record.model_copy(update=scale), references=())
        return self

    def __call__(self, scratch: Path) -> Outcome:
        recorder, spec = InputRecorder(self.folder), self.agent.placed(scratch)
        inputs: dict[str, str] = {}
        task = checked_task(self.survey)
        trial.prepare_process(self.record.seed)
        with recorder.recording(inputs, spec):
            outcome = self._score(task, spec)
        outcome |= {"agent_inputs": inputs, "versions": versions()}
        return outcome | self._scale(task, scratch, recorder)

    def _score(self, task: Task, spec: AgentSpec) -> Outcome:
        factory, seed = spec.load(), self.record.seed
        untrained = Snapshot(factory, DEFINITIONS)
        budgets = [max(1, task.budget // divisor) for divisor in BUDGET_DIVISORS]
        folders = [Path(f"{self.folder}-steps-{steps}") for steps in budgets[:-1]]
        try:
            # The whole budget comes first, so that the final score owes nothing to the others.
            run = RunInfo(task.name, seed, task.budget, self.folder)
            trained = trial.train_within_budget(factory, task, run)
            problem = save_agent(trained.agent, self.folder)
            returns, steps = trial.returns_in_test(trained, task, seed), trained.budget.spent
            curve = [task.measured(returns)] * len(budgets)
            for point, folder in enumerate(folders if steps else ()):
                run = RunInfo(task.name, seed, budgets[point], folder)
                curve[point] = _on_part_of_the_budget(untrained.copy(), task, run)
        finally:
            remove_if_empty(self.folder, *folders)
        remarks = [problem]
        if spec.kind == "checkpoint":
            remarks.append("it was trained beforehand, so the budget did not apply")
        elif not steps and hasattr(trained.agent, "learn") and learns(trained.agent):
            remarks.append("its learn() took no step on the env that it was given")
        return {
            "env": trained.env_id,
            "steps": steps,
            "cut_off": trained.budget.cut_off,
            "returns": returns,
            "budgets": budgets,
            "curve": curve,
            "message": "; ".join(filter(None, remarks)),
            "agent_settings": settings_of(trained.agent, spec),
        }

    def _scale(self, task: Task, scratch: Path, recorder: InputRecorder) -> Outcome:
        """What the references earn on the very episodes that test the agent."""
        scale, inputs = {}, dict(self.record.task_inputs)
        for key, spec in zip(("random_return", "best_return"), self.references, strict=False):
            run = RunInfo(task.name, self.record.seed, task.budget, scratch / key)
            try:
                with recorder.recording({} if spec.kind == "built-in" else inputs):
                    trained = trial.train_within_budget(spec.placed(scratch).load(), task, run)
                    scale[key] = task.measured(trial.returns_in_test(trained, task, run.seed))
            except UnsupportedEnv:
                return {}
        return scale | {"task_inputs": inputs}


def _on_part_of_the_budget(factory: Any, task: Task, run: RunInfo) -> float:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* learns nothing from under")
            trained = trial.train_within_budget(factory, task, run)
        return task.measured(trial.returns_in_test(trained, task, run.seed))
    except Exception as error:
        error.add_note(f"{error!r} came with the budget of {run.budget:,} steps, for the curve")
        raise
