"""Write a report: one self-contained HTML page, and each table as CSV and LaTeX."""

import base64
import io
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from radarjam_bench.scoring import charts
from radarjam_bench.scoring.results import Run, baselines
from radarjam_bench.scoring.summary import Summary
from radarjam_envs.core.settings import InputError


def _embedded(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return base64.b64encode(buffer.getvalue()).decode()


def report(
    folder: str | PathLike[str] | None,
    out: str | PathLike[str] | None = None,
    with_baselines: bool = True,
) -> Summary:
    """Report on the runs in `folder`, or on the shipped baselines alone if it is None.

    The files go to `out`, which is `folder/report` by default.
    """
    runs = baselines() if folder is None else Run.read_all(Path(folder))
    if not runs:
        raise InputError(f"{folder} holds no results: run radarjam bench with --out {folder}")
    summary = Summary(runs, baselines() if with_baselines and folder is not None else ())
    target = Path(folder or ".", "report") if out is None else Path(out)
    target.mkdir(parents=True, exist_ok=True)
    tables = summary.tables()
    for name in summary.TABLES - tables.keys():  # An earlier report's table that no longer holds.
        for suffix in ("csv", "tex"):
            (target / f"{name}.{suffix}").unlink(missing_ok=True)
    for name, table in tables.items():
        table.write_csv(target / f"{name}.csv")
        (target / f"{name}.tex").write_text(table.latex(), encoding="utf-8")
    summary.run_table().write_csv(target / "runs.csv")

    figures = {"Learning curves": charts.learning_curves, "Performance profiles": charts.profiles}
    page = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    html = page.get_template("report.html").render(
        notes=summary.notes(),
        tables=tables,
        own=summary.own if len(summary.own) < len(summary.agents) else [],
        figures={
            title: _embedded(draw(summary)) for title, draw in figures.items() if summary.done
        },
        failures=[run for run in runs if run.status == "failed"],
        versions=sorted(
            {f"{name} {number}" for run in runs for name, number in run.versions.items()}
        ),
    )
    (target / "report.html").write_text(html, encoding="utf-8")
    return summary
