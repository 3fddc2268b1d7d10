"""How long a user waits for new processes. These rows are timed by the wall clock."""

import io
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr
from functools import partial

import radarjam_bench
from benchmarks.speed.timing import Row, Side, Turns, beside, calling

_TURNS = 3
_FIRST_STEP = """
import gymnasium as gym
env = gym.make("radarjam_envs:RadarJam/Pulse-v0")
env.reset(seed=0)
env.step([0, 0, 0])
"""


def _python(name: str, code: str) -> Side:
    run = partial(subprocess.run, [sys.executable, "-c", code], check=True)
    return Side(name, partial(calling, run))


def first_step(target: float) -> Row:
    """A new process up to its first step, once the kernels are in the cache."""
    imports = _python("import gymnasium, numba", "import gymnasium, numba")
    subject = _python("a new process, up to its first step", _FIRST_STEP)
    return beside(subject, imports, target, time.perf_counter)


def _seconds_of_run(agent: str, budget: int | None = None, final_only: bool = False) -> float:
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        (run,) = radarjam_bench.bench(
            agent, "paper", out=folder, seeds=1, budget=budget, final_only=final_only
        )
    if run.status != "done":
        raise RuntimeError(run.message)
    return time.perf_counter() - start


def whole_run(limit_s: float) -> Row:
    """One run of an agent that takes no time of its own, beside a limit."""

    def measure(seconds: float) -> Turns:
        _seconds_of_run("random")
        for _ in range(_TURNS):
            yield 1 / _seconds_of_run("random"), 1 / limit_s

    return Row("bench, one run of random", f"a limit of {limit_s:g} s", 1, measure)


def smaller_budgets(limit_s: float) -> Row:
    """A run of 64 steps with its three smaller budgets, beside one without them."""
    seconds_of_run = partial(_seconds_of_run, "dql", 64)

    def measure(seconds: float) -> Turns:
        seconds_of_run(final_only=True)
        for _ in range(_TURNS):
            yield 1 / seconds_of_run(), 1 / (seconds_of_run(final_only=True) + limit_s)

    return Row("bench, one run with four budgets", f"one budget, plus {limit_s:g} s", 1, measure)
