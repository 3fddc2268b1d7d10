"""Step an environment through each interface, with actions that were drawn beforehand."""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv

from benchmarks.speed.timing import Side, Work
from radarjam_envs.core.adapters.batch import GameBatch
from radarjam_envs.core.arrays import Array

_ACTIONS = 199
"""A prime, so that the actions' cycle does not fall in step with a radar's."""

_LATEST = 12
"""How many observations of a single game are compared. In a small one, two may well be equal."""


def _samples(space: gym.Space[Any], count: int = _ACTIONS) -> list[Any]:
    space.seed(0)
    return [space.sample() for _ in range(count)]


def _batches(space: gym.Space[Any], size: int, seed: int = 0) -> list[Array]:
    """Actions for `size` envs: about 200,000 in all, in 17 to 199 batches."""
    shape = min(max(200_000 // size, 17), _ACTIONS), size
    return list(
        np.array(_samples(space, 1024))[np.random.default_rng(seed).integers(1024, size=shape)]
    )


def _require_progress(latest: Sequence[Array]) -> None:
    """Refuse to report the speed of something whose latest observations are all the same."""
    if all(np.array_equal(latest[0], each) for each in reversed(latest)):
        raise RuntimeError("the environment's state did not advance while it was timed")


def single(env: gym.Env[Any, Any]) -> Work:
    """Step a Gymnasium env, and reset it when an episode ends."""
    actions = _samples(env.action_space)
    env.reset(seed=0)

    def work() -> float:
        latest = deque[Array](maxlen=_LATEST)
        for action in actions:
            observation, _, terminated, truncated, _ = env.step(action)
            latest.append(observation)
            if terminated or truncated:
                env.reset()
        _require_progress(latest)
        return len(actions)

    return work


def _in_batches(step: Callable[[Any], Any], batches: list[Any], steps_in_batch: int) -> Work:
    def work() -> float:
        for batch in batches[:-1]:
            before = step(batch)[0]
        after = step(batches[-1])[0]
        if isinstance(after, dict):
            before, after = before.popitem()[1], after.popitem()[1]
        _require_progress([before[:64], after[:64]])
        return len(batches) * steps_in_batch

    return work


def vector(envs: VectorEnv[Any, Any, Any]) -> Work:
    """Step a Gymnasium vector env. Each row counts as a step."""
    envs.reset(seed=0)
    return _in_batches(envs.step, _batches(envs.single_action_space, envs.num_envs), envs.num_envs)


def batch(games: GameBatch, count_players: bool = False) -> Work:
    """Step a batch of games. Each game counts as a step, or each of its players does."""
    games.reset(seed=0)
    columns = (
        _batches(space, games.num_envs, seed)[:17]
        for seed, space in enumerate(games.action_spaces.values())
    )
    actions = [dict(zip(games.agents, each, strict=True)) for each in zip(*columns, strict=True)]
    players = len(games.agents) if count_players else 1
    return _in_batches(games.step, actions, games.num_envs * players)


def sb3_vector(envs: Any) -> Work:
    """Step a Stable-Baselines3 `VecEnv`."""
    envs.seed(0)
    envs.reset()
    return _in_batches(envs.step, _batches(envs.action_space, envs.num_envs)[:17], envs.num_envs)


def _moves(env: AECEnv | ParallelEnv) -> dict[str, list[Any]]:
    """Each agent's actions. No two agents make the same ones in the same order."""
    samples = {name: _samples(env.action_space(name)) for name in env.possible_agents}
    return {name: each[n:] + each[:n] for n, (name, each) in enumerate(samples.items())}


def parallel(env: ParallelEnv) -> Work:
    """Step a PettingZoo Parallel env."""
    moves = _moves(env)
    actions = [dict(zip(moves, each, strict=True)) for each in zip(*moves.values(), strict=True)]
    first = env.possible_agents[0]
    env.reset(seed=0)

    def work() -> float:
        latest = deque[Array](maxlen=_LATEST)
        for action in actions:
            latest.append(env.step(action)[0][first])
            if not env.agents:
                env.reset()
        _require_progress(latest)
        return len(actions)

    return work


def aec(env: AECEnv) -> Work:
    """Step a PettingZoo AEC env through `last` and `step`. One agent's move counts as a step."""
    moves = {name: itertools.cycle(each) for name, each in _moves(env).items()}
    first = env.possible_agents[0]
    env.reset(seed=0)

    def work() -> float:
        latest = deque[Array](maxlen=_LATEST)
        for _ in range(_ACTIONS):
            observation, _, terminated, truncated, _ = env.last()
            if env.agent_selection == first:
                latest.append(observation)
            env.step(None if terminated or truncated else next(moves[env.agent_selection]))
            if not env.agents:
                env.reset()
        _require_progress(latest)
        return _ACTIONS

    return work


def gymnasium_side(env_id: str, size: int | None = None, note: str = "", **settings: Any) -> Side:
    """`gym.make(env_id)`, or with a `size` its native vector form."""

    def prepare() -> Work:
        if size is None:
            return single(gym.make(env_id, **settings))
        return vector(gym.make_vec(env_id, size, **settings))

    parts = env_id.rpartition("/")[2], f"{size:,} env{'s' * (size > 1)}" if size else "single", note
    return Side(", ".join(filter(None, parts)), prepare)


cartpole = partial(gymnasium_side, "CartPole-v1")
"""Gymnasium's fastest environment. Its vector form is written in NumPy."""
