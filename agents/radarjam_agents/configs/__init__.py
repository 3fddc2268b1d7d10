"""The built-in agents' settings by task, which are all in `tasks.toml`."""

import tomllib
from pathlib import Path
from typing import Any


def settings_by_task(agent: str, env: Any) -> dict[str, Any]:
    """What the file sets for the task of a benchmark run or of a `RadarJamTask` id, if any."""
    run, spec = getattr(env.unwrapped, "run", None), getattr(env.unwrapped, "spec", None)
    if run is not None:
        return task_settings(agent, run.task)
    if spec is None or spec.namespace != "RadarJamTask":
        return {}
    dial = spec.kwargs.get("dial")
    return task_settings(agent, spec.name if dial is None else f"{spec.name}@{dial:g}")


def task_settings(agent: str, task: str) -> dict[str, Any]:
    """The agent's table for a task. That of `task@value` adds to that of `task`."""
    tables = tables_of(agent)
    return {**tables.get(task.partition("@")[0], {}), **tables.get(task, {})}


def tables_of(agent: str) -> dict[str, dict[str, Any]]:
    """An agent's tables, by task."""
    text = Path(__file__).with_name("tasks.toml").read_text(encoding="utf-8")
    return dict(tomllib.loads(text).get(agent, {}))
