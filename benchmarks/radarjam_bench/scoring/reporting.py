"""Write a report: one self-contained HTML page, and each table and figure as files for a paper."""

import base64
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from radarjam_agents.files import write_text
from radarjam_bench.output import Table, save_figure
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import Match, Run, Saved
from radarjam_bench.scoring.reports.charts import FIGURES
from radarjam_bench.scoring.reports.comparison import Comparison
from radarjam_bench.scoring.reports.summary import Summary
from radarjam_bench.scoring.reports.tournaments import Tournaments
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


def _image(stem: Path, figure: Figure, data: Table) -> str:
    """Save a figure, and return it as a page embeds it."""
    save_figure(stem, figure, data)
    return base64.b64encode(stem.with_name(f"{stem.name}.png").read_bytes()).decode()


def _write_runs(summary: Summary, target: Path) -> dict[str, str]:
    """Write all but the tables and the page. Return the images by title."""
    images = {}
    for name in set(summary.TABLES).difference(summary.tables()):
        _remove(target / name, ".csv", ".tex")
    summary.run_table().write_csv(target / "runs.csv")
    for name, draw in FIGURES.items():
        if drawn := draw(summary.comparison):
            images[drawn[1].title] = _image(target / name, *drawn)
        else:
            _remove(target / name, ".csv", ".pdf", ".png")
    return images


def _write(summary: Summary | None, tournaments: Tournaments, target: Path) -> None:
    tables = (summary.tables() if summary else {}) | tournaments.tables()
    for name, table in tables.items():
        table.write_csv(target / f"{name}.csv")
        write_text(target / f"{name}.tex", table.latex())
    images = _write_runs(summary, target) if summary else {}
    records: list[Saved] = [*summary.comparison.own_runs] if summary else []
    for game, played in tournaments.games.items():
        stem = target / f"{game}-cross-play"
        images[f"{game}: Cross-play"] = _image(stem, played.heat_map(), played.pairings())
        records += played.matches

    page = Environment(loader=PackageLoader(__package__, "reports"), autoescape=True)
    html = page.get_template("report.html").render(
        notes=(summary.notes() if summary else []) + tournaments.notes(),
        tables=tables,
        own=summary.comparison.standing_out if summary else (),
        figures=images,
        failures=[each for each in records if each.status == "failed"],
        versions=sorted({" ".join(pair) for each in records for pair in each.versions.items()}),
    )
    write_text(target / "report.html", html)


def report(
    folder: str | PathLike[str] | None,
    out: str | PathLike[str] | None = None,
    with_baselines: bool | Sequence[str] = True,
    agents: Sequence[str] | None = None,
) -> Any:
    """Report on the runs and matches in `folder`, or on the shipped baselines if it is None.

    The files go to `out`, which is `folder/report` by default. `agents` chooses among the folder's
    runs, and a list as `with_baselines` among the shipped ones. Every chosen agent is drawn.
    It returns the runs' `Summary`, or if there are only matches, their `Tournaments`.
    """
    return report_in_parts(folder, out, with_baselines, agents)[0]


def report_in_parts(
    folder: str | PathLike[str] | None,
    out: str | PathLike[str] | None,
    with_baselines: bool | Sequence[str],
    agents: Sequence[str] | None,
) -> list[Summary | Tournaments]:
    """`report`, which returns the runs' summary if there are any, and then the tournaments."""
    runs = shipped.baselines() if folder is None else read_all(Run, Path(folder))
    tournaments = Tournaments([] if folder is None else read_all(Match, Path(folder)))
    if not (runs or tournaments.games):
        raise InputError(
            f"{folder} holds no results: run radarjam bench or tournament with --out {folder}"
        )
    named = None if isinstance(with_baselines, bool) else with_baselines
    if folder is None:
        agents, with_baselines = [*(agents or ()), *(named or ())] or None, False
    baselines = _chosen("baseline", named, shipped.baselines()) if with_baselines else []
    runs, summary = _chosen("agent", agents, runs), None
    if runs:
        summary = Summary(Comparison(runs, baselines, bool(agents), bool(named)))
    _write(summary, tournaments, Path(folder or ".", "report") if out is None else Path(out))
    return [summary, tournaments] if summary else [tournaments]
