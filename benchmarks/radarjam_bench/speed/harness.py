"""What the benchmark itself costs: counting steps, and starting a run."""

import io
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from functools import partial
from typing import Any

import gymnasium as gym

import radarjam_bench
from radarjam_bench.scoring.running.budget import TASK_ID, StepBudget, start_training
from radarjam_bench.speed import timing
from radarjam_bench.speed.timing import Case, Side, Work

_PULSE = "RadarJam/Pulse-v0"
_MOST_OVERHEAD_S = 3.0
_MOST_FOR_SMALLER_BUDGETS_S = 5.0


def _stepping(make: Callable[..., Any], make_vec: Callable[..., Any], size: int | None) -> Work:
    return timing.stepping(make()) if size is None else timing.vector_stepping(make_vec(size))


def _budgeted(size: int | None, target: float | None = None) -> Case:
    bare = partial(gym.make, _PULSE), partial(gym.make_vec, _PULSE)

    def prepare() -> Work:
        spec = start_training(StepBudget(2**60), *bare).spec
        work = _stepping(partial(gym.make, spec), partial(gym.make_vec, spec), size)
        del gym.registry[TASK_ID]
        return work

    what = "gym.make Pulse-v0" if size is None else f"vector Pulse-v0, {size:,} envs"
    subject = Side(f"under a budget: {what.removeprefix('gym.make ')}", prepare)
    return Case(subject, Side(f"bare {what}", partial(_stepping, *bare, size)), target)


def _one_run(agent: str, budget: int | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        (run,) = radarjam_bench.bench(agent, "paper", out=folder, seeds=1, budget=budget)
    if run.status != "done":
        raise RuntimeError(run.message)


def _run_within(seconds: float, what: str, *arguments: Any) -> Case:
    run = Side(f"bench: {what}", partial(timing.calling, partial(_one_run, *arguments)))
    wait = partial(timing.calling, partial(time.sleep, seconds))
    return Case(run, Side(f"waiting {seconds:g} s", wait), 1.0)


def target_cases() -> Iterator[Case]:
    """A budget costs a vector env little, and a run's processes start quickly."""
    yield _budgeted(256, 0.7)
    yield _run_within(_MOST_OVERHEAD_S, "one run of random on paper", "random")
    with_curve_s = _MOST_OVERHEAD_S + _MOST_FOR_SMALLER_BUDGETS_S
    yield _run_within(with_curve_s, "four budgets of dql, up to 64 steps", "dql", 64)


def survey_cases() -> Iterator[Case]:
    """The budget's cost at other sizes."""
    yield from map(_budgeted, (None, 16, 4096))
