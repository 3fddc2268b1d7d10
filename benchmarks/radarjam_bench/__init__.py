"""Benchmarks, reports, the papers' experiments and the `radarjam` command.

Importing this package registers each task's Gymnasium id.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from radarjam_bench.task_ids import register_tasks

if TYPE_CHECKING:
    from radarjam_bench.scoring.cross_play import tournament
    from radarjam_bench.scoring.reporting import report
    from radarjam_bench.scoring.runner import bench
    from radarjam_bench.scoring.task import Dial, Task
    from radarjam_bench.scoring.tasks import TASKS
    from radarjam_bench.scoring.watching import watch
    from radarjam_bench.self_play import selfplay

__all__ = ["TASKS", "Dial", "Task", "bench", "report", "selfplay", "tournament", "watch"]

_HOMES = {
    "TASKS": "scoring.tasks",
    "Dial": "scoring.task",
    "Task": "scoring.task",
    "bench": "scoring.runner",
    "report": "scoring.reporting",
    "selfplay": "self_play",
    "tournament": "scoring.cross_play",
    "watch": "scoring.watching",
}

register_tasks()


def __getattr__(name: str) -> Any:
    """Import on first use, so that `radarjam --help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
