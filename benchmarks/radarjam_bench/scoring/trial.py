"""One run: train one agent on one task from one seed, then test it."""

import random
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import numpy as np
from gymnasium import Space
from threadpoolctl import threadpool_limits

import radarjam_agents
from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_agents.ledger import BudgetSpent, Ledger
from radarjam_agents.training import learns, train
from radarjam_bench.scoring.entrants import Entrant
from radarjam_bench.scoring.isolation import Failure, isolated
from radarjam_bench.scoring.results import Run, versions
from radarjam_bench.scoring.tasks import Task
from radarjam_envs.core.agent_protocol import Agent, Factory, optional
from radarjam_envs.core.streams import agent_seed, spawn_seed

Result = TypeVar("Result")

_AGENT, _TRAINING, _TEST = 0, 1, 2


class Job(NamedTuple):
    """All that a worker needs."""

    task: Task
    entrant: Entrant
    seed: int
    timeout_s: float

    def blank(self) -> Run:
        """The record of this run, before it has any outcome."""
        return Run(
            task=self.task.name,
            task_version=self.task.version,
            task_digest=self.task.digest(),
            task_settings=self.task.model_dump(mode="json"),
            agent=self.entrant.name,
            agent_digest=self.entrant.digest,
            seed=self.seed,
        )


def episode_seeds(seed: int, episodes: int) -> list[int]:
    """The seeds of a run's test episodes. They are odd, and a ledger's are even."""
    return [spawn_seed(seed, _TEST, episode) // 4 * 2 + 1 for episode in range(episodes)]


def play_episode(agent: Agent, env: Any, seed: int, hides: bool = False) -> float:
    """The return of one episode. The agent gets no `info`, and no reward if the task `hides`."""
    luck = agent_seed(seed, _AGENT)
    _seed_everything(luck, env)
    reseed(agent, luck)
    observation, total, over = env.reset(seed=seed)[0], 0.0, False
    optional(agent, "reset")()
    observe = optional(agent, "observe")
    while not over:
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        observe(observation, 0.0 if hides else reward, terminated, truncated)
        total, over = total + reward, terminated or truncated
    return float(total)


def _survives_fork() -> bool:
    torch: Any = sys.modules.get("torch")
    on_gpu = torch and (torch.cuda.is_initialized() or torch.backends.mps.is_available())
    return not (on_gpu or {"jax", "tensorflow"} & sys.modules.keys())


def without_trace(work: Callable[[], Result], deadline: float) -> Result:
    """`work()` on a copy of everything that it uses, so that nothing it learns is kept."""
    if _survives_fork():
        # A little short of the run's own limit, so that a hang is reported where it happens.
        return isolated(work, max(0.1, deadline - time.monotonic() - 0.25))
    return cloudpickle.loads(cloudpickle.dumps(work))()  # type: ignore[no-any-return]


def reseed(agent: object, seed: int) -> None:
    """Seed the generators among an agent's attributes, so that no two episodes share their luck."""
    for place, value in reversed(list(enumerate(getattr(agent, "__dict__", {}).values()))):
        generator = value.np_random if isinstance(value, Space) else value
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)([seed, place]).state
        elif isinstance(generator, random.Random | np.random.RandomState):
            generator.seed(agent_seed(seed, place))


def _seed_everything(seed: int, env: Any) -> None:
    """Make agents that sample the action space or use global generators repeatable."""
    env.action_space.seed(seed)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
        torch.manual_seed(seed)


def build(factory: Factory, env: Any, seed: int) -> Agent:
    """The agent, or `UnsupportedEnv` if its class's `action_space` names another kind of space."""
    wanted = getattr(factory, "action_space", None)
    if isinstance(wanted, type) and not isinstance(env.action_space, wanted):
        raise UnsupportedEnv(f"it takes only {wanted.__name__} actions")
    _seed_everything(seed, env)
    return factory(env, seed)


def coach(agent: Agent, ledger: Ledger, seed: int) -> None:
    """Train an agent within its budget, then close the ledger to any further step."""
    with suppress(BudgetSpent):
        train(agent, ledger, ledger.account.budget, seed)
    optional(agent, "eval")()
    ledger.account.budget = ledger.account.spent


def _enrol(factory: Factory, job: Job, seed: int) -> tuple[Agent, Ledger, str]:
    """The agent on the first form of the task that it supports."""
    for env_id in job.task.envs:
        env = Ledger(job.task.make(env_id), job.task.budget, spawn_seed(job.seed, _TRAINING))
        try:
            return build(factory, env, seed), env, env_id
        except UnsupportedEnv:
            if env_id == job.task.envs[-1]:
                raise
    raise UnsupportedEnv("the task has no environment")


def _train_and_test(job: Job) -> dict[str, Any]:
    task, deadline = job.task, time.monotonic() + job.timeout_s
    seed = agent_seed(job.seed, _AGENT)
    with job.entrant.loaded() as factory, threadpool_limits(1):
        agent, ledger, env_id = _enrol(factory, job, seed)
        coach(agent, ledger, seed)
        curve = ledger.account.curve() * _rounds(ledger)
        # The agent's env becomes the test env, which an oracle reads and nobody else can step.
        ledger.env = task.make(env_id, test=True)
        returns = [
            without_trace(partial(play_episode, agent, ledger.env, each, task.hides), deadline)
            for each in episode_seeds(job.seed, task.episodes)
        ]
    settings = agent.settings.model_dump(mode="json") if isinstance(agent, BuiltinAgent) else {}
    outcome = {
        "env": env_id,
        "steps": ledger.account.spent,
        "returns": returns,
        "curve": curve.tolist(),
    }
    if not outcome["steps"] and hasattr(agent, "learn") and learns(agent):
        outcome["message"] = "its learn() took no step on the env that it was given"
    return outcome | {"agent_settings": settings}


def _rounds(env: Any) -> int:
    return int(env.unwrapped.world.parts()[0].options.rounds)


_ANCHORS: dict[tuple[str, int], dict[str, float]] = {}


def _anchors(task: Task, seed: int) -> dict[str, float]:
    """The mean returns that score 0 and 1, on the very episodes that test the agent."""
    if (key := (task.digest(), seed)) not in _ANCHORS:
        env, means = task.make(task.envs[0], test=True), {}
        for field, name in (("random_return", "random"), ("best_return", task.best)):
            agent = radarjam_agents.make(name, env, 0)
            returns = [
                play_episode(agent, env, each) for each in episode_seeds(seed, task.episodes)
            ]
            means[field] = float(np.mean(returns))
        _ANCHORS[key] = means
    return _ANCHORS[key]


def preload(entrant: Entrant) -> None:
    """Import a built-in agent once in the worker, and not again in each run's child."""
    if entrant.built_in:
        radarjam_agents.registry.agent_class(entrant.name)


def attempt(work: Callable[[], dict[str, Any]], timeout_s: float) -> dict[str, Any]:
    """Run `work` apart, and return its fields with a status, whatever it does."""

    def classified() -> dict[str, Any]:
        try:
            return work() | {"status": "done", "versions": versions()}
        except UnsupportedEnv as error:
            return {"status": "unsupported", "message": str(error)}

    started = time.monotonic()
    try:
        outcome = isolated(classified, timeout_s)
    except Failure as failure:
        outcome = {"status": "failed", "message": str(failure)}
    return outcome | {"seconds": round(time.monotonic() - started, 2)}


def run_job(job: Job) -> Run:
    """Do one run."""
    preload(job.entrant)
    anchors = _anchors(job.task, job.seed)  # First, so that the child inherits compiled kernels.
    outcome = attempt(partial(_train_and_test, job), job.timeout_s)
    return job.blank().model_copy(update=outcome | anchors)
