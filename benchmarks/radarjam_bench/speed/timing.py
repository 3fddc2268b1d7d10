"""Time a subject and its peer in alternation, so that both meet the same machine."""

import itertools
import time
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Work: TypeAlias = Callable[[], float]
"""Does a little work, and returns how many units (steps, frames, calls) that was."""

ROUNDS = 7


class Side(NamedTuple):
    """Something to time. `prepare` sets the work up, outside the clock."""

    name: str
    prepare: Callable[[], Work]
    missing: str = ""
    """An optional package that it needs and lacks."""


class Case(NamedTuple):
    """One row of the speed table. `target` is the least ratio of rates that is aimed for."""

    subject: Side
    peer: Side
    target: float | None = None


class Measurement(NamedTuple):
    """Median rates in units a second, and the median of their ratios."""

    rate: float
    peer_rate: float
    ratio: float


def _rate(work: Work, seconds: float) -> float:
    units, start = 0.0, time.perf_counter()
    while True:
        units += work()
        if (elapsed := time.perf_counter() - start) >= seconds:
            return units / elapsed


def measure(case: Case, seconds: float) -> Measurement:
    """Warm both sides up, then give each about `seconds`, in turns."""
    sides = case.subject.prepare(), case.peer.prepare()
    for work in sides:
        work()
    pairs = [[_rate(work, seconds / ROUNDS) for work in sides] for _ in range(ROUNDS)]
    rates, peer_rates = zip(*pairs, strict=True)
    return Measurement(median(rates), median(peer_rates), median(a / b for a, b in pairs))


def _draw(space: Any, count: int) -> list[Any]:
    space.seed(0)
    return [space.sample() for _ in range(count)]


def require_progress(before: Any, after: Any) -> None:
    """Refuse to report the speed of something that stands still."""
    if np.array_equal(before, after):
        raise RuntimeError("the environment's state did not advance while it was timed")


def stepping(env: Any) -> Work:
    """Step a Gymnasium env with pre-drawn actions, resetting it when an episode ends."""
    actions = _draw(env.action_space, 997)
    env.reset(seed=0)

    def work() -> float:
        before = observation = None
        for action in actions:
            before = observation
            observation, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        require_progress(before, observation)
        return len(actions)

    return work


def vector_stepping(envs: Any) -> Work:
    """Step a Gymnasium vector env or an SB3 `VecEnv` with pre-drawn actions."""
    size: int = envs.num_envs
    count = int(np.clip(200_000 // size, 16, 256))
    if hasattr(envs, "step_wait"):
        draws = np.array(_draw(envs.action_space, count * size))
        batches = list(draws.reshape(count, size, *draws.shape[1:]))
        envs.seed(0)
        envs.reset()
    else:
        draws = np.array(_draw(envs.single_action_space, 4096))
        batches = list(draws[np.random.default_rng(0).integers(4096, size=(count, size))])
        envs.reset(seed=0)

    def work() -> float:
        for batch in batches[:-1]:
            before = envs.step(batch)[0]
        require_progress(before[:8], envs.step(batches[-1])[0][:8])
        return count * size

    return work


def parallel_stepping(env: Any) -> Work:
    """Step a PettingZoo Parallel env with pre-drawn actions."""
    env.reset(seed=0)
    draws = {agent: _draw(env.action_space(agent), 199) for agent in env.agents}
    actions = [dict(zip(draws, each, strict=True)) for each in zip(*draws.values(), strict=True)]

    def work() -> float:
        before = env.state()
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        require_progress(before, env.state())
        return len(actions)

    return work


def aec_stepping(env: Any) -> Work:
    """Step a PettingZoo AEC env through `last` and `step`. A unit is one agent's move."""
    env.reset(seed=0)
    draws = {agent: itertools.cycle(_draw(env.action_space(agent), 199)) for agent in env.agents}

    def work() -> float:
        before = env.state()
        for _ in range(199):
            _, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else next(draws[env.agent_selection]))
            if not env.agents:
                env.reset()
        require_progress(before, env.state())
        return 199

    return work


def calling(function: Callable[[], object], units: float = 1) -> Work:
    """Call `function`, which does `units` of work."""

    def work() -> float:
        function()
        return units

    return work
