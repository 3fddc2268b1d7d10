"""What the experiments share: spreading runs over cores, and writing down what they find."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from radarjam_bench.figures import ConfidenceBand
from radarjam_bench.output import Table, with_progress
from radarjam_envs.core.arrays import Array

Key = TypeVar("Key", bound=Hashable)
AnySetup = TypeVar("AnySetup")

_CHUNK = 25


def in_parallel(jobs: Sequence[object], workers: int, label: str) -> list[Any]:
    """The results of joblib's `delayed` jobs, in order. `workers` is -1 for all cores."""
    return list(with_progress(Parallel(workers, return_as="generator")(jobs), len(jobs), label))


def over_runs(
    work: Callable[[AnySetup, int, range], tuple[Array, ...]],
    setups: Mapping[Key, AnySetup],
    runs: int,
    seed: int,
    workers: int,
    label: str,
) -> dict[Key, list[Array]]:
    """Join the arrays of `work(setup, seed, some runs)` for each setup.

    A run's seeds depend on its number alone, so the data do not depend on the workers.
    """
    chunks = [range(start, min(start + _CHUNK, runs)) for start in range(0, runs, _CHUNK)]
    jobs = [delayed(work)(setup, seed, chunk) for setup in setups.values() for chunk in chunks]
    results = in_parallel(jobs, workers, label)
    return {
        key: list(map(np.concatenate, zip(*results[start : start + len(chunks)], strict=True)))
        for key, start in zip(setups, range(0, len(jobs), len(chunks)), strict=True)
    }


class Findings:
    """A folder in which each figure has its data beside it, and each table is also printed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def figure(self, name: str, figure: Figure, data: Table) -> None:
        """Write `name.png` and `name.csv`."""
        figure.savefig(self.folder / f"{name}.png")
        data.write_csv(self.folder / f"{name}.csv")

    def table(self, name: str, table: Table) -> None:
        """Print a table, and write `name.csv` and `name.md`."""
        table.show()
        table.write_csv(self.folder / f"{name}.csv")
        (self.folder / f"{name}.md").write_text(table.markdown(), encoding="utf-8")


def band_table(
    x_name: str, xs: Sequence[float], bands: Mapping[tuple[str, str], ConfidenceBand]
) -> Table:
    """Curves by (quantity, agent) as rows of a table."""
    rows = [
        (*key, *point)
        for key, band in bands.items()
        for point in zip(xs, *(part.tolist() for part in band), strict=True)
    ]
    return Table("", ("quantity", "agent", x_name, "mean", "low", "high"), rows)


def verdict(reproduced: bool) -> str:
    """How a claim is marked."""
    return "reproduced" if reproduced else "not reproduced"
