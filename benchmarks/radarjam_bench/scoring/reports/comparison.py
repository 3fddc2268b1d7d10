"""Which runs a report compares, under which names, and which few of them it draws."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, combinations, zip_longest

import numpy as np

from radarjam_agents import AGENTS
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.reports import marks, statistics
from radarjam_bench.scoring.reports.statistics import Interval
from radarjam_bench.scoring.tasks import GROUPS, TASKS
from radarjam_envs.core.arrays import Array

MOST_LINES = 6
MOST_BASELINE_LINES = 4
MOST_COLUMNS = 8
_DEV = " (dev)"
_SHIPPED = " *"

CLASSES = GENERAL, INFORMED, UNSTATED = "general", "informed", "unstated"
_CORE = {task.name for task in GROUPS["core"]}


def class_of(run: Run) -> str:
    """The class in which a run is ranked. Results of formats 1 and 2 do not say theirs."""
    if run.informed is not None:
        return INFORMED if run.informed or run.privileged else GENERAL
    if entry := AGENTS.get(run.agent_target or run.agent):
        return INFORMED if entry.knows else GENERAL
    return UNSTATED


def labels(run: Run) -> tuple[str, str]:
    """What a report calls the task and the agent of one of the user's runs.

    A name that could pass for a baseline's, or for that of a dev run, is put in quotes.
    """
    task, agent = (
        (f'"{name}"' if name.rstrip().endswith(("*", '"', _DEV)) else name) + _DEV * run.dev
        for name in run.names()
    )
    return task, agent


class Comparison:
    """`runs`, with each of the `baselines` that played the very same task, starred.

    Agents or baselines that the user has chosen by name are all drawn.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        baselines: Sequence[Run] = (),
        agents_chosen: bool = False,
        baselines_chosen: bool = False,
    ) -> None:
        self._agents_chosen = agents_chosen
        self._baselines_chosen = baselines_chosen
        self.own_runs = runs
        self.own = list(dict.fromkeys(labels(run)[1] for run in runs))
        self._failures = Counter(labels(run) for run in runs if run.status == "failed")
        self.notes: list[str] = []
        """Why baselines are missing, or are not shown whole."""

        self.done: dict[tuple[str, str], list[Run]] = {}
        """The finished runs, by the labels of their task and agent."""
        by_task: dict[str, list[Run]] = {}
        for run in sorted(runs, key=lambda run: (run.agent, run.seed)):
            by_task.setdefault(labels(run)[0], []).append(run)
            if run.status == "done":
                self.done.setdefault(labels(run), []).append(run)
        for task, own in by_task.items():
            for run in self._baselines_for(own, baselines):
                self.done.setdefault((task, run.agent + _SHIPPED), []).append(run)

        self.agents = list(dict.fromkeys(agent for _, agent in self.done))
        claims = {
            (agent, class_of(run)) for (_, agent), found in self.done.items() for run in found
        }
        self.classes = dict(sorted(claims, key=lambda claim: CLASSES.index(claim[1])))
        """Each agent's class. It is general only if all of its runs say so."""
        self.standing_out = self.own if set(self.agents) - set(self.own) else []
        """The user's agents, if there are baselines to tell them from."""
        self.examples = {task: found[0] for (task, _), found in reversed(self.done.items())}
        """A finished run of each task."""
        played = self.examples.keys()
        ordered = [name for name in TASKS if name in played] + sorted(played - TASKS.keys())
        unscaled = {
            key[0] for key, found in self.done.items() if not all(r.has_scale for r in found)
        }
        self.tasks = [name for name in ordered if name not in unscaled]
        self.unscaled = [name for name in ordered if name in unscaled]
        self._seeds: dict[str, set[int]] = {task: set() for task in played}
        for (task, _), found in self.done.items():
            self._seeds[task].update(run.seed for run in found)
        self._scores: dict[tuple[str, tuple[str, ...]], Interval] = {}

    def _baselines_for(self, own: list[Run], baselines: Sequence[Run]) -> list[Run]:
        """The baselines to show beside the runs of one task: at its budget, and on its radars."""
        run = max(own, key=lambda run: run.status == "done")
        budget = run.task_settings["budget"]
        played = [each for each in baselines if each.task == run.task]
        if run.dev or not played:
            return []
        same_task = shipped.of_the_same_task(run, played)
        same_budget = [
            shipped.at_budget(each, budget) for each in same_task if budget in each.budgets
        ]
        seeds = {each.seed for each in own}
        shown = [each for each in same_budget if each.seed in seeds or not run.radar_per_seed]
        missing = f"No shipped baselines are shown for {run.task}"
        if not same_task:
            self.notes.append(
                f"{missing}: they played another version, or a simulator that behaved differently."
            )
        elif not same_budget:
            points = ", ".join(f"{each:,}" for each in same_task[0].budgets)
            self.notes.append(f"{missing}: they were scored only at budgets of {points}.")
        elif not shown:
            self.notes.append(
                f"{missing}: each seed is another radar, and they played other seeds."
            )
        elif budget != same_task[0].budgets[-1]:
            self.notes.append(f"On {run.task}, baselines show their scores after {budget:,} steps.")
        return shown

    def title(self, tasks: Sequence[str]) -> str:
        """A short name for some of the tasks."""
        if set(tasks) == _CORE:
            return "core"
        others = [task for task in self.tasks if task not in tasks]
        if len(tasks) <= max(3, len(others)):
            return ", ".join(tasks)
        return f"all but {', '.join(others)}" if others else f"all {len(tasks)} tasks"

    def runs(self, agent: str, tasks: Sequence[str]) -> list[Run]:
        """An agent's finished runs on some tasks."""
        return [run for task in tasks for run in self.done.get((task, agent), ())]

    def marks(self, agent: str, tasks: Sequence[str], paired: bool = False) -> str:
        """The warnings that go with an agent's figures on some tasks, in a few words.

        Figures that are `paired` are of shared radars, so it does not matter who played more.
        """
        failures = sum(self._failures[task, agent] for task in tasks)
        found = marks.of_runs(self.runs(agent, tasks), failures)
        if paired or len(tasks) > 1:  # A figure across tasks would hide those that are missing.
            lost = [t for t, a in self._failures if a == agent and (t, a) not in self.done]
            found += [f"failed on {task}" for task in lost if task not in tasks]
        per_seed = [t for t in tasks if (t, agent) in self.done and self.examples[t].radar_per_seed]
        radars = sum(len(self._seeds[task]) for task in per_seed)
        if not paired and (played := len(self.runs(agent, per_seed))) < radars:
            found.append(f"played {played} of {radars} radars")
        return ", ".join(found)

    def named_marks(self, agents: Sequence[str], tasks: Sequence[str], paired: bool = False) -> str:
        """The `marks` of several agents, such as "mine, yours: privileged; ours: 1 seed failed"."""
        by_marks: dict[str, list[str]] = {}
        for agent in agents:
            by_marks.setdefault(self.marks(agent, tasks, paired), []).append(agent)
        return "; ".join(f"{', '.join(who)}: {text}" for text, who in by_marks.items() if text)

    def contests(self) -> list[tuple[str, str]]:
        """Each of the user's agents with every other agent, each pair once."""
        return [pair for pair in combinations(self.agents, 2) if pair[0] in self.own]

    def differences(self, agent: str, other: str, tasks: Sequence[str]) -> dict[str, Array]:
        """By task, one agent's result less another's on each radar that both played.

        It leaves out the tasks whose seeds all play the same radars.
        """
        found = {}
        for task in (task for task in tasks if self.examples[task].radar_per_seed):
            figure = "measure" if task in self.unscaled else "score"
            first, second = (
                {run.seed: getattr(run, figure) for run in self.runs(each, [task])}
                for each in (agent, other)
            )
            if shared := sorted(first.keys() & second.keys()):
                found[task] = np.array([first[seed] - second[seed] for seed in shared])
        return found

    def samples(self, agent: str, tasks: Sequence[str], figure: str = "score") -> list[Array]:
        """One array for each task, with the runs along its last axis."""
        return [
            np.array([getattr(run, figure) for run in self.done[task, agent]]).T for task in tasks
        ]

    def score(self, agent: str, tasks: Sequence[str]) -> Interval:
        """The IQM of an agent's final scores."""
        if (key := (agent, tuple(tasks))) not in self._scores:
            self._scores[key] = statistics.iqm(self.samples(agent, tasks))
        return self._scores[key]

    def is_reference(self, agent: str, task: str) -> bool:
        """Whether an agent scores 0 or 1 on a task by definition, whatever its label."""
        run = self.done[task, agent][0]
        references = run.task_settings.get("best"), run.task_settings.get("floor", "random")
        return (run.agent_target or run.agent) in references

    def tasks_of(self, agent: str) -> tuple[str, ...]:
        """The tasks with a scale on which an agent has finished runs."""
        return tuple(task for task in self.tasks if (task, agent) in self.done)

    def ranking(self, tasks: Sequence[str]) -> list[str]:
        """The agents that played all of `tasks`, best first. Area settles a tie."""

        def standing(agent: str) -> tuple[float, float]:
            area = np.mean([run.scaled_curve.mean() for run in self.runs(agent, tasks)])
            return -round(self.score(agent, tasks).value, 3), -float(area)

        played = [agent for agent in self.agents if set(tasks) <= set(self.tasks_of(agent))]
        return sorted(played, key=standing)

    def by_class(self, agents: Sequence[str]) -> list[list[str]]:
        """These agents, in their order, with a list for each class that has any."""
        lists = ([agent for agent in agents if self.classes[agent] == each] for each in CLASSES)
        return list(filter(None, lists))

    def ranked_apart(self, tasks: Sequence[str]) -> list[str]:
        """The agents that played all of `tasks`, one class after another, best first in each."""
        return list(chain(*self.by_class(self.ranking(tasks))))

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """The tasks that each of the user's agents played, and those of them with baselines.

        The core suite comes first, if anyone played all of it.
        """
        with_baselines = {task for task, agent in self.done if agent not in self.own}
        sets = [self.tasks_of(agent) for agent in self.agents if agent in self.own]
        sets += [tuple(task for task in tasks if task in with_baselines) for tasks in sets]
        if any(set(self.tasks_of(agent)) >= _CORE for agent in self.agents):
            sets.append(tuple(task for task in self.tasks if task in _CORE))
        distinct = filter(None, dict.fromkeys(sets))
        return sorted(distinct, key=lambda tasks: (set(tasks) != _CORE, -len(tasks)))

    def rivals(self, tasks: Sequence[str]) -> list[str]:
        """`ranking`, without the agents that define the scale."""
        return [agent for agent in self.ranking(tasks) if not self.is_reference(agent, tasks[0])]

    def drawn(self, tasks: Sequence[str]) -> list[str]:
        """Few enough agents for one panel: those that were chosen, or each class's best."""
        ranked = self.ranking(tasks)
        rivals = self.rivals(tasks)
        own = [agent for agent in ranked if agent in self.own]
        if len(own) > MOST_LINES and not self._agents_chosen:
            own = [agent for agent in own if agent in rivals][:MOST_LINES]
        if self._baselines_chosen:
            return own + [agent for agent in ranked if agent not in self.own]
        shipped_rivals = self.by_class([agent for agent in rivals if agent not in self.own])
        in_turn = filter(None, chain(*zip_longest(*shipped_rivals)))
        return own + list(in_turn)[:MOST_BASELINE_LINES]

    def tabled(self) -> list[str]:
        """The columns of the tasks-by-agents table. Each class's best on each task is there."""
        few = self._agents_chosen or len(self.own) <= MOST_COLUMNS
        agents = set(self.own if few else ())
        if self._baselines_chosen:
            agents |= set(self.agents) - set(self.own)
        agents |= {each[0] for task in self.tasks for each in self.by_class(self.rivals([task]))}
        for tasks in self.groups:
            spare = [agent for agent in self.drawn(tasks) if agent not in agents]
            agents.update(spare[: max(0, MOST_COLUMNS - len(agents))])
        shown = [agent for agent in self.agents if agent in agents and self.tasks_of(agent)]
        return list(chain(*self.by_class(shown)))
