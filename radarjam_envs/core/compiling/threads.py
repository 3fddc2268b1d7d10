"""Share a large batch between two threads. Kernels release the GIL."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from numba import config

from radarjam_envs.core.compiling.kernels import Kernel

SPLIT_FROM = 16_384
"""Below this many episodes, waking a thread costs about as much as it saves."""


@cache
def _helper(process_id: int) -> ThreadPoolExecutor:
    """One thread a process: a forked child inherits the pool but not its thread."""
    return ThreadPoolExecutor(1, "radarjam")


def _may_use_two_cores() -> bool:
    # joblib and Ray set OMP_NUM_THREADS in their workers, each of which has a core's worth.
    return os.environ.get("OMP_NUM_THREADS") != "1" and vars(config)["NUMBA_NUM_THREADS"] > 1


def split_over_threads(kernel: Kernel, size: int, *arguments: Any) -> int:
    """Sum `kernel(first, last, *arguments)` over the range, or pass on its negative refusal."""
    if size < SPLIT_FROM or not _may_use_two_cores():
        return kernel.call(0, size, *arguments)  # type: ignore[no-any-return]
    other_half = _helper(os.getpid()).submit(kernel.call, size // 2, size, *arguments)
    try:
        first: int = kernel.call(0, size // 2, *arguments)
    finally:
        second: int = other_half.result()
    return first if first < 0 else first + second
