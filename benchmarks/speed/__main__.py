"""The command: `python -m benchmarks.speed`, from the root of a checkout."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option


def main(
    only: Annotated[str, Option(help="Only the rows whose subject holds this text.")] = "",
    seconds: Annotated[float, Option(min=0.001, max=60, help="For each side of a turn.")] = 0.05,
    jax_python: Annotated[
        Path | None,
        Option(help="An interpreter that has jax, gymnax and rejax.", exists=True, dir_okay=False),
    ] = None,
    publish: Annotated[
        bool, Option("--publish", help="Rewrite docs/performance.md's table and its CSV file.")
    ] = False,
) -> None:
    """Time radarjam beside its peers, in one run."""
    from benchmarks.speed import report
    from benchmarks.speed.rows import DOCS, all_rows

    rows = [row for row in all_rows(jax_python) if only.casefold() in row.subject.casefold()]
    if not rows:
        raise typer.BadParameter(f"no row's subject holds {only!r}")
    missing = sorted({package for row in rows for package in report.missing_packages(row)})
    if publish and (only or missing):
        cause = "leave out --only" if only else f"some need {', '.join(missing)}"
        raise typer.BadParameter(f"--publish takes every row: {cause}")
    results = []
    for row in rows:
        if absent := report.missing_packages(row):
            print(f"{row.subject}: not measured, since it needs {', '.join(absent)}")
            continue
        results.append(report.measure(row, seconds))
        print(" | ".join(filter(None, results[-1].cells())), flush=True)
    if publish:
        report.publish(results, DOCS)


if __name__ == "__main__":
    # As in a benchmark run. NumPy reads these when it is imported, which `main` does.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    typer.run(main)
