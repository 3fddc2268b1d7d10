"""Write a report: one self-contained HTML page, and each table and figure as files for a paper."""

import base64
import io
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from jinja2 import Environment, PackageLoader

from radarjam_bench.figures import save_figure, save_with_data
from radarjam_bench.publishing import publishing
from radarjam_bench.scoring.records import shipped
from radarjam_bench.scoring.records.folder import read_all
from radarjam_bench.scoring.records.formats import JobRecord, Match, Run
from radarjam_bench.scoring.reports.charts import Chart, charts
from radarjam_bench.scoring.reports.comparison import Comparison
from radarjam_bench.scoring.reports.summary import Summary
from radarjam_bench.scoring.reports.tournaments import Tournaments
from radarjam_envs.core.settings import InputError, composed, unknown

Folder: TypeAlias = str | PathLike[str]


def _chosen(kind: str, names: str | Sequence[str] | None, runs: list[Run]) -> list[Run]:
    """The runs of the agents with these names, or with None all of them."""
    if names is None:
        return runs
    wanted = {composed(name) for name in ([names] if isinstance(names, str) else names)}
    known = dict.fromkeys(run.agent for run in runs)
    for name in sorted(wanted - known.keys()):
        raise unknown(kind, name, known)
    return [run for run in runs if run.agent in wanted]


def _write_chart(stem: Path, chart: Chart) -> list[bytes]:
    """Save a chart. Return a PNG of each panel, so that a page can fit them to any screen."""
    save_with_data(stem, chart.figure(), chart.data())
    if len(chart.panels) == 1:
        return [Path(f"{stem}.png").read_bytes()]
    images = [io.BytesIO() for _ in chart.panels]
    for panel, image in zip(chart.panels, images, strict=True):
        save_figure(chart._replace(panels=[panel]).figure(), image)
    return [image.getvalue() for image in images]


def _write(summary: Summary | None, tournaments: Tournaments, folder: Path) -> None:
    tables = (summary.tables() if summary else {}) | tournaments.tables()
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
        (folder / f"{name}.tex").write_text(table.latex(), "utf-8")
    images = {}
    records: list[JobRecord] = []
    if summary:
        summary.run_table().write_csv(folder / "runs.csv")
        for name, chart in charts(summary.comparison).items():
            images[chart.title] = _write_chart(folder / name, chart)
        records += summary.comparison.own_runs
    for game, played in tournaments.games.items():
        stem = folder / f"{game}-cross-play"
        save_with_data(stem, played.heat_map(), played.pairings())
        images[f"{game}: Cross-play"] = [Path(f"{stem}.png").read_bytes()]
        records += played.matches

    pages = Environment(loader=PackageLoader(__package__, "reports"), autoescape=True)
    pages.filters["base64"] = lambda image: base64.b64encode(image).decode()
    page = pages.get_template("report.html").render(
        notes=(summary.notes() if summary else []) + tournaments.notes(),
        tables=tables,
        own=summary.comparison.standing_out if summary else (),
        figures=list(images.items()),
        failures=[each for each in records if each.status == "failed"],
        versions=sorted({" ".join(pair) for each in records for pair in each.versions.items()}),
    )
    (folder / "report.html").write_text(page, "utf-8")


def report(
    folder: Folder | Iterable[Folder] | None,
    out: Folder | None = None,
    with_baselines: bool | Sequence[str] = True,
    agents: Sequence[str] | None = None,
) -> Any:
    """Report on the runs and matches in one folder or several, or with None on the baselines.

    The files go to `out`, by default `report` in the first folder. `agents` chooses among your
    runs, and a list as `with_baselines` among the shipped ones. Every chosen agent is drawn.
    It returns the runs' `Summary`, or if there are only matches, their `Tournaments`.
    """
    return report_in_parts(folder, out, with_baselines, agents)[0]


def _results_folders(given: Folder | Iterable[Folder]) -> list[Path]:
    folders = [Path(each) for each in ([given] if isinstance(given, str | PathLike) else given)]
    if not folders:
        raise InputError("there is nothing to report on: the list of folders is empty")
    for folder in folders:
        if not any(any(folder.glob(kind.pattern)) for kind in (Run, Match)):
            raise InputError(
                f"{folder} holds no results: run radarjam bench or tournament with --out {folder}"
            )
    return folders


def report_in_parts(
    folder: Folder | Iterable[Folder] | None,
    out: Folder | None,
    with_baselines: bool | Sequence[str],
    agents: Sequence[str] | None,
) -> list[Summary | Tournaments]:
    """`report`, which returns the runs' summary if there are any, and then the tournaments."""
    named = None if isinstance(with_baselines, bool) else with_baselines
    if folder is None:
        folders = [Path()]
        agents = [*(agents or ()), *(named or ())] or None
        runs = shipped.baselines()
        baselines = []
        matches = []
    else:
        folders = _results_folders(folder)
        runs = read_all(Run, *folders)
        matches = read_all(Match, *folders)
        if not (runs or matches):
            raise InputError(f"nothing in {', '.join(map(str, folders))} has finished yet")
        tasks = None if named else {run.task for run in runs}
        baselines = _chosen("baseline", named, shipped.baselines(tasks)) if with_baselines else []
    runs = _chosen("agent", agents, runs)
    summary = Summary(Comparison(runs, baselines, bool(agents), bool(named))) if runs else None
    tournaments = Tournaments(matches)
    target = folders[0] / "report" if out is None else Path(out)
    with publishing(target, "report", remove_earlier=True) as draft:
        _write(summary, tournaments, draft)
    return [summary, tournaments] if summary else [tournaments]
