"""`radarjam scenario check`: what the oracle reaches in each mode, and a plot of the patterns."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from radarjam_bench.output import Table, literal, new_figure
from radarjam_envs.adaptive.model.building import compile_tables
from radarjam_envs.adaptive.model.link import decibels
from radarjam_envs.adaptive.model.oracle import oracle_plan
from radarjam_envs.adaptive.model.radar import next_mode
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.patterns import cycle, spread
from radarjam_envs.adaptive.scenario import Scenario, load_scenario

_PULSES_DRAWN, _MODES_DRAWN = 24, 32


def oracle_table(scenario: Scenario) -> Table:
    """The best expected round JSR of each jamming mode against each radar mode."""
    options = Options(scenario=scenario)
    tables, jsr = compile_tables(options)[0], oracle_plan(options).jsr
    rows = [
        (
            int(mode.number),
            scenario.radar.levels[mode.level].name,
            int(tables.rows["pulses"][mode.first_row]) - 1,
            *(f"{decibels(each):.2f}" for each in reached),
            next_mode(mode, reached.max()),
        )
        for mode, reached in zip(tables.modes, jsr, strict=True)
    ]
    names = (f"{mode.name} (dB)" for mode in scenario.jammer.modes)
    return Table("The oracle's JSR", ("mode", "level", "scored pulses", *names, "next mode"), rows)


def pattern_figure(scenario: Scenario) -> Figure:
    """The first pulses of each mode, over the jammer's carriers. Pale bars show jitter."""
    modes = [(level.name, mode) for level in scenario.radar.levels for mode in level.modes]
    modes, columns = modes[:_MODES_DRAWN], min(4, len(modes))
    figure, panels = new_figure(math.ceil(len(modes) / columns), columns, 2.8)
    for number, (axes, (level, mode)) in enumerate(zip(panels, modes, strict=False)):
        carrier, bandwidth, pri = (
            np.resize(cycle(each), _PULSES_DRAWN)
            for each in (mode.carrier_mhz, mode.bandwidth_mhz, mode.pri_us)
        )
        times_ms = pri.cumsum() / 1000
        axes.hlines(scenario.jammer.unions()[0], 0, times_ms[-1], color="#e69f00", linewidth=0.5)
        for reach, alpha in ((bandwidth + spread(mode.carrier_mhz), 0.25), (bandwidth, 1.0)):
            axes.vlines(
                times_ms, carrier - reach / 2, carrier + reach / 2, "#0072b2", alpha=alpha, lw=3
            )
        axes.set(title=literal(f"mode {number}: {level}"), xlabel="ms", ylabel="MHz")
        axes.grid(False)
    for spare in panels[len(modes) :]:
        spare.remove()
    return figure


def check(source: str, out: Path) -> Path:
    """Validate, print the oracle's table, and write the picture. Return its path."""
    scenario = load_scenario(source)
    oracle_table(scenario).show()
    out.mkdir(parents=True, exist_ok=True)
    path = out / f"{Path(source).stem}.png"
    pattern_figure(scenario).savefig(path)
    return path
