"""`radarjam scenario check`: what the oracle reaches in each mode, and a plot of the patterns."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radarjam_bench.figures import new_figure, save_figure, without_mathtext
from radarjam_bench.output import Table
from radarjam_bench.publishing import publishing
from radarjam_envs.adaptive.model.building import new_sim
from radarjam_envs.adaptive.model.link import decibels
from radarjam_envs.adaptive.model.radar import round_outcome
from radarjam_envs.adaptive.model.tables import Tables, chances_of
from radarjam_envs.adaptive.modes import Mode
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.patterns import Choice, Pattern, cycle, mean, spread
from radarjam_envs.adaptive.planning.expectations import CannotPlan
from radarjam_envs.adaptive.planning.pulses import is_plain, oracle_plan
from radarjam_envs.adaptive.planning.rounds import round_model
from radarjam_envs.adaptive.scenario import Scenario, load_scenario
from radarjam_envs.core.arrays import Array

_PULSES_DRAWN = 24
_MODES_DRAWN = 32
_NEXT_MODES_LISTED = 4
_RADAR = "#0072b2"
_JAMMER = "#e69f00"
_REACTING = "#d55e00"


def _likeliest(chances: Array) -> str:
    """The next mode, or the likeliest ones with their chances."""
    numbers = [int(each) for each in np.argsort(-chances, kind="stable") if chances[each] >= 0.005]
    if len(numbers) == 1:
        return str(numbers[0])
    listed = ", ".join(f"{each} ({chances[each]:.0%})" for each in numbers[:_NEXT_MODES_LISTED])
    return listed + (", …" if not 0 < len(numbers) <= _NEXT_MODES_LISTED else "")


def _plain_results(options: Options, tables: Tables) -> tuple[Array, list[str]]:
    jsr = oracle_plan(options).jsr
    draws = (
        tables.switches[n, 0, round_outcome(tables.modes[n], each.max())]
        for n, each in enumerate(jsr)
    )
    return jsr, [str(int(chances_of(tables, draw)[0][0])) for draw in draws]


def _played_results(options: Options) -> tuple[Array, list[str]]:
    """The JSR of each jamming mode's best goal, and where the best choice of all leads."""
    model = round_model(options, new_sim(options, 1, False), 0, steers=True)
    values = model.values(options.rounds)[-1].round(9)
    jsr = np.take_along_axis(model.jsr, values.argmax(axis=2)[..., None], axis=2)[..., 0]
    best = (np.unravel_index(each.argmax(), each.shape) for each in values)
    return jsr, [_likeliest(model.next_mode[n][choice]) for n, choice in enumerate(best)]


def oracle_table(scenario: Scenario) -> Table:
    """The mean JSR of the oracle's rounds with each jamming mode, against each radar mode."""
    options = Options(scenario=scenario)
    tables = new_sim(options, 1, False).tables
    jsr, next_modes = (
        _plain_results(options, tables) if is_plain(options) else _played_results(options)
    )
    rows = [
        (
            int(mode.number),
            scenario.radar.levels[mode.level].name,
            int(tables.rows[mode.first_row].pulses) - 1,
            *(f"{decibels(each):.2f}" for each in reached),
            next_mode,
        )
        for mode, reached, next_mode in zip(tables.modes, jsr, next_modes, strict=True)
    ]
    names = (f"{mode.name} (dB)" for mode in scenario.jammer.modes)
    return Table("The oracle's JSR", ("mode", "level", "scored pulses", *names, "next mode"), rows)


def _draw_pulses(
    axes: Axes, places: Array, carrier: Pattern, bandwidths: Array, colour: str
) -> None:
    """A bar for each pulse. Pale bars show a jitter's reach, or the values of a choice."""
    if isinstance(carrier, Choice):
        centres, at, bandwidths = np.broadcast_arrays(
            np.array(carrier.values())[:, None], places, bandwidths
        )
        axes.vlines(at, centres - bandwidths / 2, centres + bandwidths / 2, colour, alpha=0.4, lw=3)
        return
    centres = np.resize(cycle(carrier), len(places))
    for reach, alpha in ((bandwidths + spread(carrier), 0.25), (bandwidths, 1.0)):
        axes.vlines(places, centres - reach / 2, centres + reach / 2, colour, alpha=alpha, lw=3)


def _draw_cycle(axes: Axes, mode: Mode) -> None:
    bandwidths, pris = (
        np.resize(cycle(each), _PULSES_DRAWN) for each in (mode.bandwidth_mhz, mode.pri_us)
    )
    _draw_pulses(axes, pris.cumsum() / 1000, mode.carrier_mhz, bandwidths, _RADAR)
    axes.set(xlabel="ms")


def _draw_states(axes: Axes, mode: Mode) -> None:
    states = mode.states[:_PULSES_DRAWN]
    shapes = zip(states, mode.patterns("carrier_mhz"), mode.patterns("bandwidth_mhz"), strict=False)
    for place, (state, carrier, bandwidth) in enumerate(shapes):
        colour = _REACTING if state.if_jammed else _RADAR
        _draw_pulses(axes, np.array([place]), carrier, np.array([mean(bandwidth)]), colour)
    for bars in axes.collections[1:]:  # The first holds the jammer's carriers.
        bars.set_linewidth(min(30.0, 100 / len(states)))
    names = [without_mathtext(state.name[:12]) for state in states]
    axes.set_xticks(range(len(states)), names)
    if len(states) > 6:
        axes.tick_params("x", labelrotation=90, labelsize=7)
    label = "state"
    if len(states) < len(mode.states):
        label += f" (the first {len(states)} of {len(mode.states):,})"
    if any(state.if_jammed for state in states):
        label += "\nred states react to jamming"
    axes.set(xlabel=label, xlim=(-0.5, len(states) - 0.5))


def pattern_figure(scenario: Scenario) -> Figure:
    """The first pulses or states of each mode, over lines at the jammer's carriers."""
    modes = [(level.name, mode) for level in scenario.radar.levels for mode in level.modes]
    modes = modes[:_MODES_DRAWN]
    columns = min(4, len(modes))
    figure, panels = new_figure(math.ceil(len(modes) / columns), columns, 2.8)
    for number, (axes, (level, mode)) in enumerate(zip(panels, modes, strict=False)):
        across = axes.get_yaxis_transform()
        axes.hlines(scenario.jammer.unions()[0], 0, 1, _JAMMER, linewidth=0.5, transform=across)
        (_draw_states if mode.states else _draw_cycle)(axes, mode)
        axes.set(title=without_mathtext(f"mode {number}: {level}"), ylabel="MHz")
        axes.grid(False)
    for spare in panels[len(modes) :]:
        spare.remove()
    figure.supxlabel("Yellow lines are the jammer's carriers.", fontsize="small")
    return figure


def check(source: str, out: Path) -> Path:
    """Validate, print the oracle's table, and write the picture. Return its path."""
    scenario = load_scenario(source)
    try:
        oracle_table(scenario).show()
    except CannotPlan as reason:
        print(f"There is no table. {reason}.")
    name = f"{Path(source).stem}.png"
    with publishing(out, "scenario-check") as draft:
        save_figure(pattern_figure(scenario), draft / name)
    return out / name
