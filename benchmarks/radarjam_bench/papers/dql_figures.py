"""Figures 5 to 8 of the dual Q-learning paper."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from radarjam_agents.training import TrainingLoop
from radarjam_bench.figures import ConfidenceBand, new_figure
from radarjam_bench.output import Table
from radarjam_bench.papers.findings import band_table
from radarjam_bench.papers.jamming_runs import (
    NEAR_DB,
    ROUNDS,
    Runs,
    Setup,
    ceiling_db,
    reaches,
    settles,
    to_db,
)
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.adaptive.worlds.rendering import boxes, traced_pulses
from radarjam_envs.core.arrays import Array

STYLES: dict[str, dict[str, Any]] = {
    "dql-paper": {"color": "#0072b2", "linestyle": "--"},
    "q-learning-paper": {"color": "#d55e00", "linestyle": "--"},
    "chaos-ga": {"color": "#cc79a7"},
    "random": {"color": "#777777"},
    "dql": {"color": "#0072b2"},
    "q-learning": {"color": "#d55e00"},
    "counterfactual": {"color": "#009e73"},
}
_SIGNALS: dict[str, dict[str, Any]] = {
    "jamming": {"facecolor": "#e69f0055", "edgecolor": "#b97e00"},
    "radar": {"facecolor": "#0072b2", "edgecolor": "#0072b2"},
}
_PULSES_SHOWN = 8


def _first_pulses(agent: str, trained: bool, mode: int, seed: int) -> tuple[str, Array, Array]:
    """The first pulses of a round in `mode`, before training or after short episodes from there."""
    setup = Setup(agent, env={"start_mode": mode, "rounds": 5, "render_mode": "ansi"})
    env, jammer = setup.start(seed, 0)
    if trained:
        jammer.play(ROUNDS)
        jammer.eval()
    loop = TrainingLoop(env, seed)
    equipment = env.unwrapped.equipment
    loop.run(jammer, _PULSES_SHOWN)
    held = round(float(equipment.receiver.physical(loop.observation)["jamming_mode"]))
    return equipment.modes[held].name, *boxes(traced_pulses(env.unwrapped.game))


def time_frequency(seed: int) -> tuple[Figure, Table]:
    """Figure 5: one run's pulses at each level, early and converged."""
    levels = load_scenario("paper").radar.levels
    first_modes = np.cumsum([0, *(len(level.modes) for level in levels)]).tolist()
    stages = {
        "early": ("dql-paper", False),
        "dql-paper, trained": ("dql-paper", True),
        "dql, trained": ("dql", True),
    }
    figure, panels = new_figure(len(stages), len(levels), 2.7)
    rows = []
    places = iter(panels)
    for stage, (agent, trained) in stages.items():
        for level, mode in zip(levels, first_modes, strict=False):
            axes = next(places)
            (held, radar, jamming) = _first_pulses(agent, trained, mode, seed)
            for signal, corners in (("jamming", jamming), ("radar", radar)):
                style = _SIGNALS[signal]
                for start, low, end, high in (corners / 1000).tolist():
                    axes.add_patch(
                        Rectangle((start, low), end - start, high - low, label=signal, **style)
                    )
                    rows.append((stage, level.name, held, signal, start, end, low, high))
            axes.set(
                xlim=(0, 1.05 * radar[-1, 2] / 1000 + 0.5),
                ylim=(6, 14.5),
                xlabel="ms",
                ylabel="GHz",
            )
            axes.set_title(f"{level.name}: {stage} ({held})", size=10)
    figure.legend(
        handles=[panels[0].patches[-1], panels[0].patches[0]], loc="outside lower center", ncols=2
    )
    columns = (
        "stage",
        "level",
        "jamming mode",
        "signal",
        "start_ms",
        "end_ms",
        "low_ghz",
        "high_ghz",
    )
    return figure, Table("", columns, rows)


def _by_round(quantity: str, bands: Mapping[str, ConfidenceBand]) -> tuple[Figure, Table]:
    figure, (axes,) = new_figure(height=4.6)
    rounds = range(1, len(next(iter(bands.values())).mean) + 1)
    for name, band in bands.items():
        band.plot(axes, rounds, name, **STYLES[name])
    axes.set(xlabel="round", ylabel=quantity)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure, band_table(
        "round", rounds, {(quantity, name): band for name, band in bands.items()}
    )


def jsr_curves(results: Mapping[str, Runs]) -> tuple[Figure, Table]:
    """Figure 6: each learner's JSR, round by round."""
    figure, data = _by_round("JSR (dB)", {name: runs.jsr_band() for name, runs in results.items()})
    figure.axes[0].axhline(ceiling_db(), color="black", linewidth=0.6, linestyle=":")
    figure.axes[0].set_ylim(bottom=-3)
    return figure, data


def threat_curves(results: Mapping[str, Runs]) -> tuple[Figure, Table]:
    """Figure 7: the radar's threat level against each learner, round by round."""
    figure, data = _by_round(
        "threat level", {name: ConfidenceBand.over(runs.threat) for name, runs in results.items()}
    )
    names = [level.name for level in load_scenario("paper").radar.levels]
    figure.axes[0].set_yticks(range(len(names)), names)
    return figure, data


def _with_interval(measure: Callable[[Array], float], runs: Runs) -> list[float]:
    """A measure of the mean curve, and a percentile bootstrap of it over runs."""
    count = len(runs.jsr)
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), 200) / count
    resampled = [measure(curve) for curve in to_db(np.einsum("br,rk->bk", weights, runs.jsr))]
    return [measure(runs.curve_db()), *np.percentile(resampled, [2.5, 97.5], method="nearest")]


def scaling(results: Mapping[tuple[str, int], Runs]) -> tuple[Figure, Table]:
    """Figure 8, from runs by (agent, number of actions). "Never" is drawn at the top."""
    measures: dict[str, Callable[[Array], float]] = {
        "round by which JSR has stopped changing": settles,
        f"first round within {NEAR_DB} dB of the ceiling": partial(
            reaches, level_db=ceiling_db() - NEAR_DB
        ),
    }
    agents, sizes = (list(dict.fromkeys(part)) for part in zip(*results, strict=True))
    never = 1.5 * max(runs.jsr.shape[1] for runs in results.values())
    figure, panels = new_figure(1, 2, 4.6)
    bands = {}
    for axes, (title, measure) in zip(panels, measures.items(), strict=True):
        for agent in agents:
            points = np.array([_with_interval(measure, results[agent, size]) for size in sizes])
            bands[title, agent] = ConfidenceBand(*points.T)
            ConfidenceBand(*np.minimum(points, never).T).plot(
                axes, sizes, agent, marker="o", **STYLES[agent]
            )
        axes.set(xscale="log", yscale="log", xlabel="actions", title=title, ylim=(1, 1.2 * never))
        ticks = [1, 2, 5, 10, 20, 50, 100, 200]
        axes.set_yticks([*ticks, never], [*map(str, ticks), "never"])
        axes.tick_params(axis="y", which="minor", left=False, labelleft=False)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return figure, band_table("actions", sizes, bands)
