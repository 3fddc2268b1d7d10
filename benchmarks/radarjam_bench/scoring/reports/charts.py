"""The figures of a report, in all of which an agent keeps its colour."""

import math
from collections import Counter
from collections.abc import Sequence
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from radarjam_bench.figures import ConfidenceBand, new_figure, short_label
from radarjam_bench.output import Table
from radarjam_bench.scoring.reports import statistics
from radarjam_bench.scoring.reports.comparison import Comparison

_COLOURS = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]
_MARKERS = "os^Dv<>"
_PANEL_INCHES = 4.8, 3.0
_STEPS = "training steps"


class Curve(NamedTuple):
    """One agent's line in one panel."""

    agent: str
    marks: str
    x: Sequence[float]
    band: ConfidenceBand


class Panel(NamedTuple):
    """The agents on one task, or on one group of tasks."""

    title: str
    x_label: str
    lines: list[Curve]

    def caption(self) -> list[str]:
        """The marks of its agents, in lines that fit under it."""
        marks = (f"{short_label(line.agent)}: {line.marks}" for line in self.lines if line.marks)
        return [part for text in marks for part in wrap(text, 64)]


class Chart(NamedTuple):
    """Panels that show the same thing. `x` and `y` name the columns of their data."""

    title: str
    x: str
    y: str
    panels: list[Panel]
    styles: dict[str, dict[str, Any]]
    """By agent, Matplotlib's keywords for its lines."""

    def data(self) -> Table:
        """A row for each point."""
        points = [
            (panel.title, line, point)
            for panel in self.panels
            for line in panel.lines
            for point in zip(line.x, *(part.tolist() for part in line.band), strict=True)
        ]
        rows = [(title, line.agent, *point) for title, line, point in points]
        table = Table(self.title, ("panel", "agent", self.x, self.y, "low", "high"), rows)
        return table.with_marks([line.marks for _, line, _ in points])

    def figure(self) -> Figure:
        """The panels, each over its agents' marks, and one legend."""
        columns = min(3, len(self.panels))
        rows = math.ceil(len(self.panels) / columns)
        figure, grid = new_figure(rows, columns)
        handles: dict[str, Line2D] = {}
        for axes, panel in zip(grid, self.panels, strict=False):
            handles |= self._draw(axes, panel)
        for spare in grid[len(self.panels) :]:
            spare.remove()

        agents = [agent for agent in self.styles if agent in handles]
        names = [short_label(agent) for agent in agents]
        width = _PANEL_INCHES[0] * columns
        across = max(1, int(width * 14 // (8 + max(map(len, names)))))
        figure.legend(
            [handles[agent] for agent in agents],
            names,
            loc="outside lower center",
            ncols=across,
            frameon=False,
            fontsize="small",
        )
        captions = rows * max(len(panel.caption()) for panel in self.panels)
        text_inches = 0.15 * (math.ceil(len(names) / across) + captions)
        figure.set_size_inches(width, _PANEL_INCHES[1] * rows + text_inches)
        return figure

    def _draw(self, axes: Axes, panel: Panel) -> dict[str, Line2D]:
        handles = {}
        for agent, _, x, band in panel.lines:
            style = self.styles[agent] | ({"marker": ""} if len(x) > 9 else {})
            band.plot(axes, x, "", **style)
            if len(x) == 1:  # A band needs two points.
                axes.vlines(x, band.low, band.high, style["color"], alpha=0.4, linewidth=4)
            handles[agent] = axes.get_lines()[-1]
        axes.set(title=short_label(panel.title), xlabel=short_label(panel.x_label), ylabel=self.y)
        if panel.x_label == _STEPS:
            axes.set_xscale("log")
            axes.set_xticks(max((line.x for line in panel.lines), key=len))
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_locator(NullLocator())
        caption = "\n".join(panel.caption())
        axes.annotate(
            caption, (0.5, -0.3), xycoords=axes.xaxis.label, ha="center", va="top", size=8
        )
        return handles


def _learning_curves(comparison: Comparison) -> list[Panel]:
    """The test score after each budget that all of an agent's runs have, a panel for each task."""
    panels = []
    for task in comparison.tasks:
        lines = []
        for agent in comparison.drawn([task]):
            runs = comparison.done[task, agent]
            points = [dict(zip(run.budgets, run.scaled_curve, strict=True)) for run in runs]
            steps = sorted(set.intersection(*map(set, points)))
            curves = np.array([[each[budget] for each in points] for budget in steps])
            band = statistics.iqm_band([curves])
            lines.append(Curve(agent, comparison.marks(agent, [task]), steps, band))
        panels.append(Panel(task, _STEPS, lines))
    return panels


def _profiles(comparison: Comparison) -> list[Panel]:
    """The share of runs above each score, a panel for each group of tasks."""
    thresholds = np.linspace(-0.25, 1.05, 131)
    panels = []
    for tasks in comparison.groups:
        lines = []
        for agent in comparison.drawn(tasks):
            band = statistics.profile(comparison.samples(agent, tasks), thresholds)
            lines.append(Curve(agent, comparison.marks(agent, tasks), thresholds.tolist(), band))
        panels.append(Panel(comparison.title(tasks), "final score", lines))
    return panels


def _dials(comparison: Comparison) -> list[Panel]:
    """Final scores along the dial of each task that was played at several of its values."""
    positions: dict[tuple[str, str], dict[float, str]] = {}
    for task in comparison.tasks:
        run = comparison.examples[task]
        name, _, value = run.task.rpartition("@")
        if name and (dial := run.task_settings.get("dial")):
            positions.setdefault((task.replace(run.task, name), dial), {})[float(value)] = task
    panels = []
    for (name, dial), tasks in positions.items():
        lines = []
        for agent in dict.fromkeys(a for task in tasks.values() for a in comparison.drawn([task])):
            values = sorted(
                value for value, task in tasks.items() if (task, agent) in comparison.done
            )
            scores = np.array([comparison.score(agent, [tasks[value]]) for value in values])
            marks = comparison.marks(agent, list(tasks.values()))
            lines.append(Curve(agent, marks, values, ConfidenceBand(*scores.T)))
        if len(tasks) > 1:
            panels.append(Panel(name, dial, lines))
    return panels


def _style(comparison: Comparison, agent: str, place: int) -> dict[str, Any]:
    style = {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}
    if agent in comparison.standing_out:
        return style | {"linewidth": 3.0, "markersize": 7, "zorder": 3}
    dashes = "--" if comparison.standing_out else "-"
    return style | {"linewidth": 1.3, "markersize": 5, "linestyle": dashes}


def charts(comparison: Comparison) -> dict[str, Chart]:
    """Every chart that has something to draw, by the stem of its files."""
    curves, profiles, dials = (
        [panel for panel in panels(comparison) if panel.lines]
        for panels in (_learning_curves, _profiles, _dials)
    )
    drawn = Counter(line.agent for panel in (*curves, *profiles, *dials) for line in panel.lines)
    # The strongest colours come first. They go to the user's agents, and then to the most drawn.
    agents = sorted(drawn, key=lambda agent: (agent not in comparison.own, -drawn[agent], agent))
    styles = {agent: _style(comparison, agent, place) for place, agent in enumerate(agents)}
    every = {
        "learning-curves": Chart("Learning curves", "steps", "test score", curves, styles),
        "profiles": Chart("Performance profiles", "score", "share of runs above", profiles, styles),
        "dials": Chart(
            "Scores along each dial of difficulty", "dial", "final score", dials, styles
        ),
    }
    return {name: chart for name, chart in every.items() if chart.panels}
