"""The baselines that ship with the package, and which of them may be compared with a run."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from radarjam_agents.files import write_text
from radarjam_bench.scoring.records.formats import Run, same_behaviour

FOLDER = Path(__file__).parent.parent / "baselines"
"""It has a file for each task, with one run a line."""


def _read(path: Path) -> list[Run]:
    return [Run.from_json(line, path) for line in path.read_bytes().splitlines()]


def baselines() -> list[Run]:
    """Every shipped run."""
    return [run for path in sorted(FOLDER.glob("*.jsonl")) for run in _read(path)]


def comparable(baseline: Run, run: Run) -> bool:
    """Whether a shipped run played the same task, in the same simulator, as `run` did."""
    return baseline.task_digest == run.task_digest and same_behaviour(
        baseline.task_behaviour, run.task_behaviour
    )


def beside(runs: Sequence[Run], candidates: Iterable[Run]) -> list[Run]:
    """The candidates that may be compared with `runs`, for agents that have no run among them."""
    examples = {run.task: run for run in sorted(runs, key=lambda run: run.status == "done")}
    finished = {run.names() for run in runs if run.status == "done"}
    return [
        each
        for each in candidates
        if each.task in examples
        and each.names() not in finished
        and comparable(each, examples[each.task])
    ]


def add(runs: Sequence[Run]) -> Path:
    """Ship runs of one task. Other agents' baselines stay, if they are still comparable."""
    path = FOLDER / f"{runs[0].place().parts[0]}.jsonl"
    kept = beside(runs, _read(path)) if path.exists() else []
    ordered = sorted([*runs, *kept], key=lambda run: (run.agent, run.seed))
    write_text(path, "".join(f"{run.model_dump_json()}\n" for run in ordered))
    return path
