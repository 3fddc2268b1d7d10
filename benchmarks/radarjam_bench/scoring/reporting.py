"""Write a report: one self-contained HTML page, and each table and figure as files for a paper."""

import base64
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader

from radarjam_agents.files import write_text
from radarjam_bench.output import save_figure
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Run
from radarjam_bench.scoring.reports.charts import FIGURES
from radarjam_bench.scoring.reports.comparison import Comparison
from radarjam_bench.scoring.reports.summary import Summary
from radarjam_envs.core.settings import InputError, composed, unknown


def _chosen(kind: str, names: str | Sequence[str] | None, runs: list[Run]) -> list[Run]:
    if names is None:
        return runs
    wanted = {composed(name) for name in ([names] if isinstance(names, str) else names)}
    known = dict.fromkeys(run.agent for run in runs)
    for name in sorted(wanted - known.keys()):
        raise unknown(kind, name, known)
    return [run for run in runs if run.agent in wanted]


def _remove(stem: Path, *suffixes: str) -> None:
    """Take away what an earlier report wrote, and no longer holds."""
    for suffix in suffixes:
        stem.with_suffix(suffix).unlink(missing_ok=True)


def _write(summary: Summary, target: Path) -> None:
    tables, images = summary.tables(), {}
    for name in summary.TABLES:
        if name in tables:
            tables[name].write_csv(target / f"{name}.csv")
            write_text(target / f"{name}.tex", tables[name].latex())
        else:
            _remove(target / name, ".csv", ".tex")
    summary.run_table().write_csv(target / "runs.csv")
    for name, draw in FIGURES.items():
        if drawn := draw(summary.comparison):
            save_figure(target / name, *drawn)
            images[drawn[1].title] = base64.b64encode(
                (target / f"{name}.png").read_bytes()
            ).decode()
        else:
            _remove(target / name, ".csv", ".pdf", ".png")

    runs = summary.comparison.own_runs
    page = Environment(loader=PackageLoader(__package__, "reports"), autoescape=True)
    html = page.get_template("report.html").render(
        notes=summary.notes(),
        tables=tables,
        own=summary.comparison.standing_out,
        figures=images,
        failures=[run for run in runs if run.status == "failed"],
        versions=sorted({" ".join(pair) for run in runs for pair in run.versions.items()}),
    )
    write_text(target / "report.html", html)


def report(
    folder: str | PathLike[str] | None,
    out: str | PathLike[str] | None = None,
    with_baselines: bool | Sequence[str] = True,
    agents: Sequence[str] | None = None,
) -> Summary:
    """Report on the runs in `folder`, or on the shipped baselines alone if it is None.

    The files go to `out`, which is `folder/report` by default. `agents` chooses among the folder's
    agents, and a list as `with_baselines` among the shipped ones. Every chosen agent is drawn.
    """
    runs = shipped.baselines() if folder is None else read_all(Run, Path(folder))
    if not runs:
        raise InputError(f"{folder} holds no results: run radarjam bench with --out {folder}")
    named = None if isinstance(with_baselines, bool) else with_baselines
    if folder is None:
        agents, with_baselines = [*(agents or ()), *(named or ())] or None, False
    baselines = _chosen("baseline", named, shipped.stored()) if with_baselines else []
    comparison = Comparison(_chosen("agent", agents, runs), baselines, bool(agents), bool(named))
    summary = Summary(comparison)
    _write(summary, Path(folder or ".", "report") if out is None else Path(out))
    return summary
