"""What the suite is timed beside."""

import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
import numpy as np

from radarjam_bench.speed import timing
from radarjam_bench.speed.timing import Side, Work


def cartpole() -> Side:
    """Gymnasium's own fastest environment, as `gym.make` returns it."""
    return Side("gym.make CartPole", lambda: timing.stepping(gym.make("CartPole-v1")))


def vector_cartpole(size: int) -> Side:
    """Its native NumPy vector form."""
    return Side(
        f"make_vec CartPole, {size:,}",
        lambda: timing.vector_stepping(gym.make_vec("CartPole-v1", size)),
    )


def dummy_cartpole(size: int) -> Side:
    """Stable-Baselines3's default way to batch it."""

    def prepare() -> Work:
        from stable_baselines3.common.vec_env import DummyVecEnv

        return timing.vector_stepping(DummyVecEnv([partial(gym.make, "CartPole-v1")] * size))

    return Side(f"DummyVecEnv CartPole, {size}", prepare, _missing("stable_baselines3"))


def mpe(form: str) -> Side:
    """The simplest of the multi-particle environments, "parallel" or "aec"."""

    def prepare() -> Work:
        from mpe2 import simple_v3

        if form == "aec":
            return timing.aec_stepping(simple_v3.env())
        return timing.parallel_stepping(simple_v3.parallel_env())

    return Side(f"mpe2 simple, {form}", prepare, _missing("mpe2"))


def spread(agents: int) -> Side:
    """The multi-particle environment that teams are most often trained on."""

    def prepare() -> Work:
        from mpe2 import simple_spread_v3

        return timing.parallel_stepping(simple_spread_v3.parallel_env(N=agents))

    return Side(f"mpe2 simple_spread, {agents} agents", prepare, _missing("mpe2"))


def memory_copy(size: int, state_bytes: int) -> Side:
    """Only reading and writing as many bytes as a step of `size` envs must."""

    def prepare() -> Work:
        memory: Any = np.ones(size * state_bytes // 8, np.int64)
        return timing.calling(lambda: np.add(memory, 1, out=memory), size)

    return Side(f"NumPy add over {state_bytes} bytes an env", prepare)


def process(name: str, *arguments: str) -> Side:
    """A new Python process, from start to exit."""
    command = [sys.executable, *arguments]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    return Side(name, lambda: timing.calling(run))


def _missing(module: str) -> str:
    return "" if find_spec(module) else module
