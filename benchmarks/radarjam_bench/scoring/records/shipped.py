"""The baselines that ship with the package, and which of them may be compared with a run."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from radarjam_agents.files import write_text
from radarjam_bench.scoring.records.formats import Run, same_behaviour

FOLDER = Path(__file__).parent.parent / "baselines"
"""It has a file of format-2 runs for each task, one run a line."""
FORMAT_1 = FOLDER.with_suffix(".jsonl")


def _read(path: Path) -> list[Run]:
    return [Run.from_json(line, path) for line in path.read_bytes().splitlines()]


@cache
def _format_1_worlds() -> dict[str, Any]:
    """The format-2 digest and behaviour of each task as the format-1 baselines played it."""
    return dict(json.loads((FOLDER / "format-1-worlds.json").read_bytes()))


def comparable(baseline: Run, run: Run) -> bool:
    """Whether a shipped run played the same task, in the same simulator, as `run` did."""
    digest, behaviour = baseline.task_digest, baseline.task_behaviour
    if baseline.format < run.format:
        digest, behaviour = _format_1_worlds()[baseline.task]
    return digest == run.task_digest and same_behaviour(behaviour, run.task_behaviour)


def stored() -> list[Run]:
    """Every shipped run, the newer format first."""
    return [run for path in (*sorted(FOLDER.glob("*.jsonl")), FORMAT_1) for run in _read(path)]


def beside(runs: Sequence[Run], candidates: Iterable[Run]) -> list[Run]:
    """The candidates that may be compared with `runs`, for agents that have no run among them."""
    examples = {run.task: run for run in sorted(runs, key=lambda run: run.status == "done")}
    formats = {run.names(): 0 for run in runs if run.status == "done"}
    return [
        each
        for each in candidates
        if each.status == "done"
        and each.task in examples
        and comparable(each, examples[each.task])
        and formats.setdefault(each.names(), each.format) == each.format
    ]


def baselines() -> list[Run]:
    """The shipped runs. Those in format 1 fill in for the agents that have none in format 2."""
    everything = stored()
    new = [run for run in everything if run.format > 1]
    old, renewed = everything[len(new) :], {run.task for run in new}
    return [*new, *beside(new, old), *(run for run in old if run.task not in renewed)]


def add(runs: Sequence[Run]) -> Path:
    """Ship runs of one task. Other agents' baselines stay, if they are still comparable."""
    path = FOLDER / f"{runs[0].place().parts[0]}.jsonl"
    kept = beside(runs, _read(path)) if path.exists() else []
    ordered = sorted([*runs, *kept], key=lambda run: (run.agent, run.seed))
    write_text(path, "".join(f"{run.model_dump_json()}\n" for run in ordered))
    return path
