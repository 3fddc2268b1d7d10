"""How fast `torch-ppo` trains, and how much of that time its environment takes."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium as gym
from gymnasium.vector import VectorEnv

import radarjam_agents
from benchmarks.speed.timing import Row, Turns, calling, rate

_TURNS = 3
_JAX_STEPS = 262_144


def _learner(env: gym.Env[Any, Any], steps: int) -> Callable[[], object]:
    """Trains `torch-ppo` for so many steps on one thread, with as many envs as in a long run."""
    import torch

    torch.set_num_threads(1)
    agent = radarjam_agents.make("torch-ppo", env, min_updates=1)
    return lambda: agent.learn(steps)


class _StepClock:
    """Stands in for `gym.make_vec`, and counts the steps and the time of the envs that it makes."""

    def __init__(self) -> None:
        self._make_vec = gym.make_vec
        self.steps = 0
        self.seconds = 0.0

    def __call__(self, *arguments: Any, **keywords: Any) -> VectorEnv[Any, Any, Any]:
        with patch("gymnasium.make_vec", self._make_vec):  # A task's entry point calls it too.
            envs = self._make_vec(*arguments, **keywords)
        step = envs.step

        def timed_step(actions: Any) -> Any:
            start = time.thread_time()
            result = step(actions)
            self.seconds += time.thread_time() - start
            self.steps += envs.num_envs
            return result

        envs.step = timed_step  # type: ignore[method-assign]
        return envs


def env_in_training(
    name: str, make: Callable[[], gym.Env[Any, Any]], steps: int, target: float | None = None
) -> Row:
    """The env's steps inside `torch-ppo`'s training, beside the whole of that training.

    A ratio of 10 means that the env takes a tenth of the time.
    """

    def measure(seconds: float) -> Turns:
        learn = _learner(make(), steps)
        learn()
        for _ in range(_TURNS):
            clock = _StepClock()
            with patch("gymnasium.make_vec", clock):
                start = time.thread_time()
                learn()
                whole = time.thread_time() - start
            if not 0.9 * steps <= clock.steps <= steps:
                raise RuntimeError(f"{name}: {clock.steps:,} steps were timed, of {steps:,}")
            yield clock.steps / clock.seconds, clock.steps / whole

    return Row(
        f"{name}, inside training", "all of torch-ppo's training", target, measure, ("torch",)
    )


def beside_jax(python: Path | None, target: float) -> Row:
    """`torch-ppo` beside `jax_peer.py`, which runs in another interpreter if one is named."""

    def measure(seconds: float) -> Turns:
        ours = calling(_learner(gym.make("RadarJam/Pulse-v0"), _JAX_STEPS), _JAX_STEPS)
        ours()
        script = Path(__file__).with_name("jax_peer.py")
        command = [python or sys.executable, "-P", script, str(_JAX_STEPS)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
            assert peer.stdin and peer.stdout
            for _ in range(_TURNS):
                peer.stdin.write(b"\n")
                peer.stdin.flush()
                if not (answer := peer.stdout.readline()):
                    raise RuntimeError(f"{script.name} failed")
                yield rate(ours, seconds), float(answer)

    needs = ("torch",) if python else ("torch", "jax", "gymnax", "rejax")
    return Row("torch-ppo, training on Pulse-v0", "rejax's PPO, all in JAX", target, measure, needs)
