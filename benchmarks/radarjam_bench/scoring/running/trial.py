"""Training within a budget and playing test episodes, inside a run's process."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from radarjam_agents.access import ground_truth
from radarjam_agents.base import BuiltinAgent, UnsupportedEnv, refuse_wrappers
from radarjam_agents.training import episode_steps, learns, train
from radarjam_bench.scoring.running import budget as budgets
from radarjam_bench.scoring.running.budget import BudgetedEnv, BudgetSpent, RunInfo, StepBudget
from radarjam_bench.scoring.running.copies import fresh_copies
from radarjam_bench.scoring.running.seeding import (
    AGENT,
    TRAINING,
    episode_seed,
    root_seed_of,
    seed_everything,
    seed_process,
)
from radarjam_bench.scoring.running.teams import Lineup, TeamEnv
from radarjam_bench.scoring.task import TRUE_SPECS, Task
from radarjam_envs.core.adapters.base import View
from radarjam_envs.core.adapters.teams import TeamVectorEnv, team_size
from radarjam_envs.core.agent_protocol import Agent, Factory, optional
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import agent_seed, spawn_seed
from radarjam_envs.core.world import Step

Rewards: TypeAlias = list[float]
"""What each step of an episode paid."""

_SECONDS_BETWEEN_PROGRESS = 30.0

_NOT_THE_TASK = (
    "this env is not the task's, and no budget counts its steps. "
    "Use gym.make(env.spec) or gym.make_vec(env.spec, num_envs)"
)


def prepare_process(seed: int) -> None:
    """Seed this process, and let radarjam's own ids describe their envs but refuse to step."""
    seed_process(seed)
    closed = StepBudget(0, refusal=_NOT_THE_TASK)

    def single(spec: EnvSpec, **settings: Any) -> BudgetedEnv:
        return BudgetedEnv(gym.make(spec, **settings), closed)

    def vector(spec: EnvSpec, **settings: Any) -> budgets.BudgetedVectorEnv:
        return budgets.BudgetedVectorEnv(gym.make_vec(spec, **settings), closed)

    for env_id, spec in TRUE_SPECS.items():
        gym.registry[env_id] = replace(
            spec, entry_point=partial(single, spec), vector_entry_point=partial(vector, spec)
        )


def declares(agent: object, claim: str, default: bool) -> bool:
    """A class attribute such as `repeatable`. A method that happens to have its name is none."""
    found = getattr(agent, claim, default)
    return found if isinstance(found, bool) else default


def build_agent(factory: Factory, env: BudgetedEnv, budget: StepBudget, seed: int) -> Agent:
    """Build an agent, and let it read the hidden state if it says that it is `privileged`.

    Raise `UnsupportedEnv` if its class's `action_space` names another kind of space than the env's.
    """
    agent_class = getattr(factory, "func", factory)
    wanted = getattr(agent_class, "action_space", None)
    if isinstance(wanted, type) and not isinstance(env.action_space, wanted):
        raise UnsupportedEnv(f"it takes only {wanted.__name__} actions")
    budget.privileged = declares(agent_class, "privileged", False)
    agent = factory(env, seed)
    budget.privileged |= declares(agent, "privileged", False)
    return agent


def make_empty(folder: Path) -> None:
    """Set aside what an earlier attempt left, which must neither help this one nor be lost."""
    if folder.is_dir() and any(folder.iterdir()):
        names = (Path(f"{folder}.attempt-{number}") for number in count(1))
        folder.rename(next(name for name in names if not name.exists()))
    folder.mkdir(parents=True, exist_ok=True)


def remove_if_empty(*folders: Path) -> None:
    """Leave no folder behind for an agent that wrote nothing."""
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def showing_progress(title: str) -> Iterator[None]:
    """Say now and then how far training has got."""
    over = threading.Event()
    started = time.monotonic()

    def show() -> None:
        while not over.wait(_SECONDS_BETWEEN_PROGRESS):
            seconds = time.monotonic() - started
            print(f"{title}: {budgets.progress()} after {seconds:,.0f} s", file=sys.stderr)

    threading.Thread(target=show, daemon=True).start()
    try:
        yield
    finally:
        over.set()


class Trained(NamedTuple):
    """An agent after training, with the env that it was given."""

    agent: Agent
    env: BudgetedEnv
    env_id: str
    budget: StepBudget
    root_seed: int
    seats: int
    """How many copies of it play together."""

    @property
    def repeatable(self) -> bool:
        """False if the agent says that it cannot play an episode twice alike."""
        return declares(self.agent, "repeatable", True)


def _start_training(
    task: Task, env_id: str, budget: StepBudget, run: RunInfo, root_seed: int
) -> Any:
    """Register the task for training, with the fastest vector form that it has."""
    make = partial(task.make, env_id, seed=root_seed)
    if task.team:
        if not isinstance(view := make(), View):
            raise InputError(f"a team task needs a view of a radarjam game, and not {env_id}")
        if team_size(view) > 1:
            return budgets.start_training(budget, make, partial(TeamVectorEnv, view), run, TeamEnv)
    spec = TRUE_SPECS.get(env_id) or make().unwrapped.spec
    native = "radarjam_envs" in str(spec and spec.vector_entry_point) and not task.wrappers
    make_vec = partial(
        gym.make_vec, TRUE_SPECS.get(env_id, env_id), **task.env_settings(seed=root_seed)
    )
    return budgets.start_training(budget, make, make_vec if native else None, run)


def _other_forms(env: BudgetedEnv) -> tuple[str, ...]:
    """The ids that an env's game declares for its seat."""
    view = ground_truth(env)
    return view.game.views.get(view.side, ()) if isinstance(view, View) else ()


def _train_among_copies(trained: Trained, task: Task) -> None:
    """An agent that learns only by `observe` plays one seat, beside copies of itself."""
    budget = trained.budget
    lineup = Lineup(trained.budget)
    env = task.make(trained.env_id, seed=trained.root_seed, teammates=lineup)
    while budget.spent < budget.limit:
        seed = budget.training_seed(None)
        copies = fresh_copies([trained.agent] * (trained.seats - 1), agent_seed(seed, AGENT))
        lineup.line_up([trained.agent, *copies])
        for _ in islice(lineup.play(env, seed), budget.limit - budget.spent):
            budget.spend(1)


@contextmanager
def _until_cut_off(budget: StepBudget) -> Iterator[None]:
    """A step past the budget ends training. JAX hands that on as the text of its own error."""
    try:
        with suppress(BudgetSpent):
            yield
    except Exception as error:
        if not (budget.cut_off and BudgetSpent.__name__ in str(error)):
            raise


def train_within_budget(
    factory: Factory, task: Task, run: RunInfo, *purpose: int, dev: bool = False
) -> Trained:
    """Build a new agent on the first form of the task that it supports, and train it."""
    root_seed = root_seed_of(run.seed, dev)
    seed = agent_seed(root_seed, AGENT, *purpose)
    make_empty(run.folder)
    forms = list(task.envs)
    refusals = []
    for env_id in forms:
        budget = StepBudget(run.budget, spawn_seed(root_seed, TRAINING, *purpose))
        env = _start_training(task, env_id, budget, run, root_seed)
        seed_everything(seed, env)
        try:
            agent = build_agent(factory, env, budget, seed)
            break
        except UnsupportedEnv as refusal:
            refusals.append(refusal)
            forms += [each for each in _other_forms(env) if each not in forms]
    else:
        raise refusals[len(task.envs) - 1]
    fresh_copies([agent], seed)  # One that cannot be copied fails now, and not after training.
    seats = env.team_size if isinstance(env, TeamEnv) else 1
    trained = Trained(agent, env, env_id, budget, root_seed, seats)
    with _until_cut_off(budget):
        if trained.seats > 1 and learns(agent) and not hasattr(agent, "learn"):
            _train_among_copies(trained, task)
        else:
            train(agent, env, (run.budget - budget.spent) * trained.seats, seed)
    budget.refusal = budgets.TRAINING_IS_OVER
    optional(agent, "eval")()
    return trained


def copies_for_episode(seed: int, *trained: Trained) -> list[Agent]:
    """A new copy for each seat of each agent. Its random numbers follow from the episode's seed."""
    seated = [each for each in trained for _ in range(each.seats)]
    agents = fresh_copies([each.agent for each in seated], agent_seed(seed, AGENT))
    seed_everything(agent_seed(seed, AGENT), *(each.env for each in seated))
    return agents


def checked_by_replay(
    play: Callable[[int], Rewards], episodes: int, *trained: Trained
) -> list[Rewards]:
    """`play` each test episode by its number. Then play the first again, which must go alike."""
    played = [play(episode) for episode in range(episodes)]
    repeatable = all(each.repeatable for each in trained)
    if repeatable and not np.array_equal(play(0), played[0], equal_nan=True):
        raise InputError(
            "the first test episode went differently when it was played again at the end. So "
            "something outside the agent's copy carries over between episodes, such as a variable "
            "of a module or a class, a file or a child process; or else it draws random numbers "
            "that no seed decides. Keep all that changes on the agent itself. If it cannot "
            "repeat itself, as a timed search cannot, give its class repeatable = False"
        )
    return played


class Evaluator:
    """Plays the test episodes of `task.episode_settings[row]`, with a new copy in each seat."""

    def __init__(self, trained: Trained, task: Task, row: int = 0, **more: Any) -> None:
        self._trained = trained
        self._paid = not task.hides
        self._lineup = Lineup(trained.budget, self._paid)
        teammates = {"teammates": self._lineup} if trained.seats > 1 else {}
        self.env = task.make(trained.env_id, True, trained.root_seed, row, **teammates, **more)
        self.reward_scale = getattr(self.env.unwrapped, "reward_scale", 1)
        """The factor by which a one-hot form's rewards exceed those that are scored."""

    def steps(self, episode: int) -> Iterator[Step]:
        """The steps of the episode with this number. A team's reward is its seats' mean."""
        trained = self._trained
        seed = episode_seed(self._trained.root_seed, episode)
        trained.budget.test_env = self.env
        agent, *teammates = copies_for_episode(seed, trained)
        if isinstance(agent, BuiltinAgent):  # It has so far met only the wrappers of training.
            refuse_wrappers(agent.name, agent.env, agent.understands)
        if not teammates:
            return episode_steps(agent, self.env, seed, self._paid)
        self._lineup.line_up([agent, *teammates])
        return self._lineup.play(self.env, seed)


def returns_in_test(trained: Trained, task: Task) -> list[float]:
    """The return of each test episode of a run, without the factor that a one-hot form pays."""
    evaluator_of_row = lru_cache(1)(partial(Evaluator, trained, task))

    def play(episode: int) -> Rewards:
        evaluator = evaluator_of_row(episode // task.episodes)
        return [step[1] / evaluator.reward_scale for step in evaluator.steps(episode)]

    played = checked_by_replay(play, len(task.episode_settings) * task.episodes, trained)
    return [float(sum(rewards)) for rewards in played]
