"""One run: one agent on one task from one seed. Each point of its curve has its own process."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_agents.training import learns
from radarjam_bench.scoring.records.digests import readable
from radarjam_bench.scoring.records.formats import Run, versions
from radarjam_bench.scoring.running import trial
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.behaviour import Survey, checked_task, task_inputs
from radarjam_bench.scoring.running.budget import RunInfo
from radarjam_bench.scoring.running.process import Caller, CallResult
from radarjam_bench.scoring.running.seeding import root_seed_of
from radarjam_bench.scoring.task import Task
from radarjam_envs.core.agent_protocol import Agent, Factory

_SCALE = "random_return", "best_return"


def save_agent(agent: Agent, folder: Path) -> str:
    """Call the agent's `save`, if it has one. Return what went wrong, which costs no score."""
    try:
        if hasattr(agent, "save"):
            built_in = isinstance(agent, BuiltinAgent)
            agent.save(str(folder / ("checkpoint.npz" if built_in else "checkpoint")))
    except Exception as error:
        return f"its save(path) raised {error!r}"
    return ""


def settings_of(agent: Agent, spec: AgentSpec) -> object:
    """Every setting of a built-in agent, or those that another was given."""
    return readable(agent.settings if isinstance(agent, BuiltinAgent) else spec.settings)


class RunJob(NamedTuple):
    """A run that is to be done."""

    record: Run
    """What is known of the run beforehand."""
    survey: Survey
    agent: AgentSpec
    references: tuple[AgentSpec, ...]
    """The agents that score 0 and 1, if the task has a scale."""
    budgets: list[int]
    """The budgets of its curve, with the whole budget last."""
    folder: Path

    @property
    def steps(self) -> int:
        """The training steps of the whole budget."""
        return self.budgets[-1]

    @property
    def agents(self) -> tuple[AgentSpec]:
        """The run's one agent."""
        return (self.agent,)

    def is_finished(self, record: Run) -> bool:
        """Whether a saved record leaves nothing to do."""
        return record.status == "done" and len(record.budgets) >= len(self.budgets)

    def execute(self, call: Caller, earlier: Run | None, same_seed: Run | None) -> Iterator[Run]:
        """Yield the record after each point, going on from the points that `earlier` has.

        `same_seed` is another agent's finished run, which has done the references' work.
        """
        record = earlier or self.record
        whole = self.budgets[-1]
        points = dict(zip(record.budgets, record.curve, strict=True))
        known: CallResult = dict(record) | ({"message": ""} if record.status == "failed" else {})
        # The whole budget comes first, since it shows whether the agent trains at all.
        for budget in (whole, *self.budgets[:-1]):
            if budget in points:
                continue
            if budget == whole:
                outcome = self._whole_budget(call, same_seed)
            elif known["steps"]:
                outcome = call(partial(self._point, budget, ()))
            else:
                outcome = {"status": "done", "measure": points[whole], "seconds": 0.0}
            known |= outcome | {"seconds": round(known["seconds"] + outcome["seconds"], 2)}
            if outcome["status"] != "done":
                if budget != whole:
                    known["message"] += f"\nThat was on the budget of {budget:,}, for the curve"
                yield Run.parse(known)
                return
            points[budget] = known.pop("measure")
            known["budgets"] = [each for each in self.budgets if each in points]
            known["curve"] = [points[each] for each in known["budgets"]]
            if len(known["budgets"]) < len(self.budgets):
                yield Run.parse(known | {"status": "unfinished"})
        yield Run.parse(known | {"status": "done"})

    def _whole_budget(self, call: Caller, same_seed: Run | None) -> CallResult:
        """The last point, and the scale. A reference of the user's gets a process of its own."""
        if same_seed or not any(each.folder for each in self.references):
            scale = {key: getattr(same_seed, key) for key in _SCALE} if same_seed else {}
            return call(partial(self._point, self.steps, () if scale else self.references)) | scale
        scale = {}
        for key, spec in zip(_SCALE, self.references, strict=True):
            outcome = call(partial(self._reference_alone, spec))
            if outcome["status"] == "failed":
                return outcome | {"message": f"{outcome['message']}\nThat was {spec.name}"}
            scale[key] = outcome.get("measure")
        return call(partial(self._point, self.steps, ())) | scale

    def _start(self, spec: AgentSpec) -> tuple[Factory, Task]:
        trial.prepare_process(root_seed_of(self.record.seed, self.record.dev))
        return spec.load(as_script=True), checked_task(self.survey)

    def _trained(self, factory: Factory, task: Task, budget: int, folder: Path) -> trial.Trained:
        run = RunInfo(task.name, self.record.seed, budget, folder)
        return trial.train_within_budget(factory, task, run, dev=self.record.dev)

    def _reference(self, factory: Factory, task: Task, folder: Path) -> float:
        """What a reference earns on the very episodes that test the agent."""
        trained = self._trained(factory, task, task.budget, folder)
        return task.measured(trial.returns_in_test(trained, task))

    def _reference_alone(self, spec: AgentSpec, scratch: Path) -> CallResult:
        return {"measure": self._reference(*self._start(spec), scratch / "reference")}

    def _point(self, budget: int, references: Sequence[AgentSpec], scratch: Path) -> CallResult:
        """In a process of its own, train a new agent on one budget and test it."""
        factory, task = self._start(self.agent)
        inputs = task_inputs(task)
        whole = budget == task.budget
        folder = self.folder if whole else Path(f"{self.folder}-steps-{budget}")
        if not whole:
            warnings.filterwarnings("ignore", ".* learns nothing from under")
        try:
            with trial.showing_progress(self.record.title()):
                trained = self._trained(factory, task, budget, folder)
                problem = save_agent(trained.agent, folder) if whole else ""
                returns = trial.returns_in_test(trained, task)
        finally:
            trial.remove_if_empty(folder)
        outcome = {
            "measure": task.measured(returns),
            "agent_inputs": self.agent.inputs_imported(),
            "task_inputs": self.record.task_inputs | task_inputs(task) | inputs,
        }
        if whole:
            outcome |= self._training_fields(trained, problem) | {"returns": returns}
        with suppress(UnsupportedEnv):  # The task then has no scale.
            outcome |= {
                key: self._reference(spec.load(), task, scratch / key)
                for key, spec in zip(_SCALE, references, strict=False)
            }
        return outcome

    def _training_fields(self, trained: trial.Trained, problem: str) -> CallResult:
        agent = trained.agent
        steps = trained.budget.spent
        remarks = [problem]
        if self.record.pretrained:
            remarks.append("it was trained beforehand, so the budget did not apply")
        elif not steps and hasattr(agent, "learn") and learns(agent):
            remarks.append("its learn() took no step on the env that it was given")
        return {
            "env": trained.env_id,
            "steps": steps,
            "cut_off": trained.budget.cut_off,
            "message": "; ".join(filter(None, remarks)),
            "agent_settings": settings_of(agent, self.agent),
            "repeatable": trained.repeatable,
            "informed": trial.declares(agent, "informed", False),
            "privileged": trained.budget.privileged,
            "versions": versions(),
        }
