"""Benchmarks, reports, the papers' experiments and the `radarjam` command."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radarjam_bench.scoring.cross_play import tournament
    from radarjam_bench.scoring.reporting import report
    from radarjam_bench.scoring.runner import bench
    from radarjam_bench.scoring.task import Dial, Task
    from radarjam_bench.scoring.tasks import TASKS
    from radarjam_bench.scoring.watching import watch

__all__ = ["TASKS", "Dial", "Task", "bench", "report", "tournament", "watch"]

_HOMES = {
    "TASKS": "tasks",
    "Dial": "task",
    "Task": "task",
    "bench": "runner",
    "report": "reporting",
    "tournament": "cross_play",
    "watch": "watching",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `radarjam --help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.scoring.{_HOMES[name]}:{name}")
