"""The figures of a report. Each comes with its data, or is None if there is nothing to draw."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from radarjam_bench.output import Band, Table, label, new_figure
from radarjam_bench.scoring.reports import statistics
from radarjam_bench.scoring.reports.comparison import Comparison

Chart: TypeAlias = tuple[Figure, Table] | None

_COLOURS = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]
_MARKERS = "os^Dv<>"


class _Line(NamedTuple):
    agent: str
    x: Sequence[float]
    band: Band


class _Panel(NamedTuple):
    title: str
    x_label: str
    lines: list[_Line]


def _style(found: Comparison, agent: str, place: int, points: int) -> dict[str, Any]:
    style = {"color": _COLOURS[place % len(_COLOURS)], "linewidth": 1.3, "markersize": 5}
    if agent in found.standing_out:
        style |= {"linewidth": 3.0, "markersize": 7, "zorder": 3}
    elif found.standing_out:
        style |= {"linestyle": "--"}
    return style | {"marker": _MARKERS[place % len(_MARKERS)] if points < 10 else ""}


def _chart(found: Comparison, title: str, x: str, y: str, panels: Sequence[_Panel]) -> Chart:
    if not panels:
        return None
    shown = {line.agent for panel in panels for line in panel.lines}
    agents, columns = [agent for agent in found.agents if agent in shown], min(3, len(panels))
    figure, grid = new_figure(math.ceil(len(panels) / columns), columns, 3.4 + (len(panels) < 4))
    handles, rows = {}, []
    for axes, panel in zip(grid, panels, strict=False):
        for agent, xs, band in panel.lines:
            band.plot(axes, xs, "", **_style(found, agent, agents.index(agent), len(xs)))
            handles[agent] = axes.get_lines()[-1]
            points = zip(xs, *(part.tolist() for part in band), strict=True)
            rows += [(panel.title, agent, *point) for point in points]
        axes.set(title=label(panel.title), xlabel=label(panel.x_label), ylabel=y)
    for spare in grid[len(panels) :]:
        spare.remove()
    figure.legend(
        [handles[agent] for agent in agents],
        list(map(label, agents)),
        loc="outside lower center",
        ncols=max(1, int(figure.get_figwidth() * 10 // (8 + max(len(label(a)) for a in agents)))),
        frameon=False,
    )
    return figure, Table(title, ("panel", "agent", x, y, "low", "high"), rows)


def _curve(found: Comparison, agent: str, task: str) -> _Line:
    run = found.done[task, agent][0]
    budget = run.task_settings["budget"]
    if not found.has_curve(agent, task):
        return _Line(agent, [budget], Band(*np.array(found.score(agent, [task]))[:, None]))
    steps = run.budgets or ((np.arange(20) + 0.5) / 20 * budget).tolist()
    return _Line(agent, steps, statistics.iqm_band(found.samples(agent, [task], "scaled_curve")))


def learning_curves(found: Comparison) -> Chart:
    """The test score after each budget, a panel for each task."""
    panels = [
        _Panel(task, "training steps", [_curve(found, a, task) for a in found.drawn([task])])
        for task in found.tasks
    ]
    tested = max(found.formats) > 1
    score = "test score" if tested else "score in training"
    chart = _chart(found, "Learning curves", "steps", score, panels)
    for axes, panel in zip(chart[0].axes if chart else (), panels, strict=True):
        if tested:
            steps = max((line.x for line in panel.lines), key=len)
            axes.set_xscale("log")
            axes.set_xticks(steps, [f"{each:,}" for each in steps])
            axes.xaxis.set_minor_locator(NullLocator())
        else:
            axes.ticklabel_format(axis="x", scilimits=(0, 4))
    return chart


def profiles(found: Comparison) -> Chart:
    """The share of runs above each score, a panel for each group of tasks."""
    thresholds, panels = np.linspace(-0.25, 1.05, 131), []
    for tasks in found.groups:
        bands = {
            a: statistics.profile(found.samples(a, tasks), thresholds) for a in found.drawn(tasks)
        }
        lines = [_Line(agent, thresholds.tolist(), band) for agent, band in bands.items()]
        panels.append(_Panel(found.title(tasks), "final score", lines))
    return _chart(found, "Performance profiles", "score", "share of runs above", panels)


def dials(found: Comparison) -> Chart:
    """Final scores along the dial of each task that was played at several of its values."""
    positions: dict[tuple[str, str], dict[float, str]] = {}
    for task in found.tasks:
        name, _, value = task.rpartition("@")
        if name and (dial := found.examples[task].task_settings.get("dial")):
            positions.setdefault((name, dial), {})[float(value)] = task
    panels = []
    for (name, dial), tasks in positions.items():
        lines = []
        for agent in dict.fromkeys(a for task in tasks.values() for a in found.drawn([task])):
            values = sorted(value for value, task in tasks.items() if (task, agent) in found.done)
            scores = np.array([found.score(agent, [tasks[value]]) for value in values])
            lines.append(_Line(agent, values, Band(*scores.T)))
        panels += [_Panel(name, dial, lines)] * (len(tasks) > 1)
    return _chart(found, "Scores along each dial of difficulty", "dial", "final score", panels)


FIGURES = {"learning-curves": learning_curves, "profiles": profiles, "dials": dials}
