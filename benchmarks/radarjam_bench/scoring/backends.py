"""Where jobs run. Each backend yields results as they finish."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeAlias, TypeVar
from unittest.mock import patch

from joblib import Parallel, cpu_count, delayed, parallel_config

from radarjam_bench.scoring.isolation import die_with
from radarjam_envs.core.settings import require_extra

Result = TypeVar("Result")
Backend: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any], int], Iterator[Any]]


def on_joblib(work: Callable[[Any], Result], jobs: Sequence[Any], workers: int) -> Iterator[Result]:
    """Run on this machine's cores, with one thread a worker. `workers` is -1 for all cores."""
    # A single job at a time, so that a finished run never waits in a batch to be saved.
    with parallel_config(
        "loky", inner_max_num_threads=1, initializer=die_with, initargs=(os.getpid(),)
    ):
        pool = Parallel(workers, return_as="generator_unordered", batch_size=1)
        yield from pool(delayed(work)(job) for job in jobs)


@contextmanager
def local_ray(cores: int = -1) -> Iterator[None]:
    """A private Ray on loopback, with no dashboard and no usage statistics."""
    require_extra("ray", "ray")
    # The second keeps Ray from asking the network for this machine's address and listening there.
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with patch.dict(os.environ, quiet):
        import ray
        from ray._private import node, ray_constants

        # Even with both turned off, Ray's API server would query cloud metadata addresses.
        with (
            patch.object(node.Node, "start_api_server"),
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            ray.init("local", num_cpus=cpu_count() if cores < 0 else cores, include_dashboard=False)
            try:
                yield
            finally:
                ray.shutdown()


def on_ray(work: Callable[[Any], Result], jobs: Sequence[Any], workers: int) -> Iterator[Result]:
    """Run on the cluster that is already joined or at `RAY_ADDRESS`, or else on a local one."""
    require_extra("ray", "ray")
    joined = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    with nullcontext() if joined or "RAY_ADDRESS" in os.environ else local_ray(workers):
        import ray

        remote = ray.remote(num_cpus=1)(work)
        waiting = [remote.remote(job) for job in jobs]
        try:
            while waiting:
                (finished,), waiting = ray.wait(waiting)
                yield ray.get(finished)
        finally:
            for unfinished in waiting:
                ray.cancel(unfinished)


BACKENDS: dict[str, Backend] = {"joblib": on_joblib, "ray": on_ray}
