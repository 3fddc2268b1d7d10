"""The best expected play against each mode. It knows the patterns, but not a jitter's draws."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radarjam_envs.adaptive.equipment import (
    ChoiceGrid,
    DomainChoice,
    JammerArrays,
    choice_count,
    flat_action,
)
from radarjam_envs.adaptive.model.building import compile_tables
from radarjam_envs.adaptive.model.link import Extent, overlap
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.kernels import Kernel

_PLACES, _SPANS = 128, 8
"""Midpoint-rule nodes over a jittered carrier or PRI, and over a jittered bandwidth or width."""


class Plan(NamedTuple):
    """Both are indexed last by jamming mode."""

    actions: Array
    """For each row of the tables, the best flat action against the pulse that follows it."""
    jsr: Array
    """For each radar mode, the expected linear JSR of a round played so from its first row."""


class _Target(NamedTuple):
    """A coming pulse in one domain, and the size of the pulse before it."""

    timed: bool
    place: float
    place_jitter: float
    span: float
    span_jitter: float
    last_span: float


@rule
def _expected_share(target: _Target, choice: DomainChoice) -> float:
    """The mean of `X_f` or `X_t` (equations 4 and 5)."""
    places = _PLACES if target.place_jitter > 0.0 else 1
    spans = _SPANS if target.span_jitter > 0.0 else 1
    jam_span, total = choice.ratio * target.last_span, 0.0
    for p in range(places):
        place = target.place + target.place_jitter * ((p + 0.5) / places - 0.5)
        for s in range(spans):
            span = target.span + target.span_jitter * ((s + 0.5) / spans - 0.5)
            total += overlap(choice.place, jam_span, Extent(target.timed, place, span))
    return float(total / (places * spans * jam_span))


@rule
def _best_choice(target: _Target, grid: ChoiceGrid, mode: int) -> tuple[int, float]:
    best, best_share, best_merit = 0, 0.0, -np.inf
    for index in range(choice_count(grid, mode)):
        choice = grid.choices[grid.starts[mode] + index]
        share = _expected_share(target, choice)
        # Among equals take the best centred, which suffers least from a mismeasured size.
        slack = choice.ratio * target.last_span - target.span if target.timed else 0.0
        merit = share - 1e-9 * abs(choice.place + slack / 2 - target.place) / target.place
        if merit > best_merit:
            best, best_share, best_merit = index, share, merit
    return best, best_share


@rule
def _plan_pulse(
    jammer: JammerArrays, held: int, last: StoredPulse, mean: StoredPulse, jitter: StoredPulse
) -> tuple[int, float]:
    carrier = mean.carrier_mhz, jitter.carrier_mhz
    bandwidth = mean.bandwidth_mhz, jitter.bandwidth_mhz, last.bandwidth_mhz
    arrival, width = (mean.pri_us, jitter.pri_us), (mean.width_us, jitter.width_us, last.width_us)
    f, x_f = _best_choice(_Target(False, *(carrier + bandwidth)), jammer.frequency, held)
    t, x_t = _best_choice(_Target(True, *(arrival + width)), jammer.time, held)
    return flat_action(jammer, held, f, t), jammer.strengths[
        held
    ] * last.power_kw / mean.power_kw * x_f * x_t


@Kernel
def _fill(tables: Tables, jammer: JammerArrays, plan: Plan, results: Array) -> None:
    modes, rows = tables.modes, tables.rows
    for index, mode in enumerate(modes):
        end = modes[index + 1].first_row if index + 1 < len(modes) else len(rows)
        for held in range(len(jammer.strengths)):
            for row in range(mode.first_row, end):
                last, coming = rows[row].mean, rows[rows[row].next].mean
                plan.actions[row, held], results[row] = _plan_pulse(
                    jammer, held, last, coming, mode.jitter
                )
            row, scored = mode.first_row, rows[mode.first_row].pulses - 1
            for _ in range(scored):
                plan.jsr[index, held] += tables.constants[0].full_jsr * results[row] / scored
                row = rows[row].next


@lru_cache(maxsize=8)
def oracle_plan(options: Options) -> Plan:
    """The oracle's play in the world with these options."""
    tables, equipment = compile_tables(options)
    rows, jamming_modes = len(tables.rows), len(equipment.modes)
    plan = Plan(
        np.zeros((rows, jamming_modes), np.int32), np.zeros((len(tables.modes), jamming_modes))
    )
    _fill.call(tables, equipment.arrays, plan, np.zeros(rows))
    return plan
