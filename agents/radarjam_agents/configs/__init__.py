"""Settings by task. Each file is named after an agent, and has a table for each task."""

import tomllib
from pathlib import Path
from typing import Any


def settings_by_task(agent: str, env: Any) -> dict[str, Any]:
    """What the agent's file sets for the task of a benchmark run. Outside a run it sets nothing."""
    run = getattr(env.unwrapped, "run", None)
    return {} if run is None else task_settings(agent, run.task)


def task_settings(agent: str, task: str) -> dict[str, Any]:
    """The task's table in the agent's file. That of `task@value` adds to that of `task`."""
    tables = tomllib.loads(Path(__file__).with_name(f"{agent}.toml").read_text(encoding="utf-8"))
    return {**tables.get(task.partition("@")[0], {}), **tables.get(task, {})}
