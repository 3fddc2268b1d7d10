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


def _one_run() -> None:
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        (run,) = radarjam_bench.bench("random", "paper", out=folder, seeds=1)
    if run.status != "done":
        raise RuntimeError(run.message)


def target_cases() -> Iterator[Case]:
    """A budget costs a vector env little, and a run's overhead is under three seconds."""
    yield _budgeted(256, 0.7)
    run = Side("bench: one run of random on paper", partial(timing.calling, _one_run))
    wait = partial(timing.calling, partial(time.sleep, _MOST_OVERHEAD_S))
    yield Case(run, Side(f"waiting {_MOST_OVERHEAD_S:g} s", wait), 1.0)


def survey_cases() -> Iterator[Case]:
    """The budget's cost at other sizes."""
    yield from map(_budgeted, (None, 16, 4096))
