"""The figures of a report."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from radarjam_bench.output import Band, literal, new_figure
from radarjam_bench.scoring import statistics
from radarjam_bench.scoring.summary import Summary

_COLOURS = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]


def _style(summary: Summary, agent: str) -> dict[str, object]:
    newcomer = agent in summary.own and len(summary.own) < len(summary.agents)
    colour = _COLOURS[summary.agents.index(agent) % len(_COLOURS)]
    return {"color": colour, "linewidth": 3.0 if newcomer else 1.3, "zorder": 3 if newcomer else 2}


def _add_legend(figure: Figure) -> None:
    handles = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    # Matplotlib would hide a name that starts with an underscore, were it not given explicitly.
    figure.legend(
        handles.values(), map(str, handles), loc="outside lower center", ncols=4, frameon=False
    )


def learning_curves(summary: Summary) -> Figure:
    """Mean training score against steps, a panel for each task."""
    tasks = [task for task in summary.tasks if any(key[0] == task for key in summary.done)]
    columns = min(3, len(tasks))
    figure, panels = new_figure(
        math.ceil(len(tasks) / columns), columns, 3.4 + 1.2 * (len(tasks) < 4)
    )
    for axes, task in zip(panels, tasks, strict=False):
        for agent in summary.agents:
            if runs := summary.done.get((task, agent)):
                curves = np.array([run.scaled_curve for run in runs])
                steps = (
                    (np.arange(curves.shape[1]) + 0.5)
                    / curves.shape[1]
                    * runs[0].task_settings["budget"]
                )
                Band.over(curves).plot(axes, steps, literal(agent), **_style(summary, agent))
        axes.set(title=literal(task), xlabel="training steps", ylabel="score in training")
        axes.ticklabel_format(axis="x", scilimits=(0, 4))
    for spare in panels[len(tasks) :]:
        spare.remove()
    _add_legend(figure)
    return figure


def profiles(summary: Summary) -> Figure:
    """The share of runs above each score, a panel for each group of tasks."""
    columns = min(2, len(summary.groups))
    figure, panels = new_figure(math.ceil(len(summary.groups) / columns), columns, 4.6)
    thresholds = np.linspace(-0.25, 1.05, 131)
    for axes, (tasks, agents) in zip(panels, summary.groups.items(), strict=False):
        for agent in agents:
            band = Band(*statistics.profile(summary.samples(agent, tasks), thresholds))
            band.plot(axes, thresholds, literal(agent), **_style(summary, agent))
        axes.set(
            title=literal(summary.title(tasks)),
            xlabel="final score τ",
            ylabel="share of runs above τ",
        )
    for spare in panels[len(summary.groups) :]:
        spare.remove()
    _add_legend(figure)
    return figure
