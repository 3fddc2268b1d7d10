"""The most JSR against cycles and jitters. Each domain is solved alone, so any grid is quick."""

from typing import NamedTuple

import numpy as np

from radarjam_envs.adaptive.equipment import (
    ChoiceGrid,
    DomainChoice,
    JammerArrays,
    choice_count,
    flat_action,
)
from radarjam_envs.adaptive.model.link import Extent, overlap
from radarjam_envs.adaptive.model.tables import Tables, Variation
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.kernels import Kernel

_PLACES, _SPANS = 128, 8
"""Midpoint-rule nodes over a jittered carrier or PRI, and over a jittered bandwidth or width."""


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
    jammer: JammerArrays, held: int, last: StoredPulse, mean: StoredPulse, variation: Variation
) -> tuple[int, float]:
    carrier = mean.carrier_mhz, variation.carrier_mhz.jitter
    bandwidth = mean.bandwidth_mhz, variation.bandwidth_mhz.jitter, last.bandwidth_mhz
    arrival = mean.pri_us, variation.pri_us.jitter
    width = mean.width_us, variation.width_us.jitter, last.width_us
    frequency, x_f = _best_choice(_Target(False, *(carrier + bandwidth)), jammer.frequency, held)
    time, x_t = _best_choice(_Target(True, *(arrival + width)), jammer.time, held)
    fraction = jammer.strengths[held] * last.power_kw / mean.power_kw * x_f * x_t
    return flat_action(jammer, held, frequency, time), fraction


@Kernel
def _fill(
    tables: Tables, jammer: JammerArrays, actions: Array, jsr: Array, fractions: Array
) -> None:
    rows, full_jsr = tables.rows, tables.constants[0].full_jsr
    for index, mode in enumerate(tables.modes):
        variation = tables.variations[rows[mode.first_row].variation]
        for held in range(len(jammer.strengths)):
            for row in range(mode.first_row, mode.first_row + mode.rows):
                last, coming = rows[row].mean, rows[rows[row].next[0].first].mean
                actions[row, held], fractions[row] = _plan_pulse(
                    jammer, held, last, coming, variation
                )
            scored = rows[mode.first_row].pulses - 1
            for pulse in range(scored):
                jsr[index, held] += (
                    full_jsr * fractions[mode.first_row + pulse % mode.rows] / scored
                )


def plan_cycles(tables: Tables, jammer: JammerArrays) -> tuple[Array, Array]:
    """The best flat action after each row, and each mode's expected JSR, by jamming mode."""
    rows, jamming_modes = len(tables.rows), len(jammer.strengths)
    actions, jsr = (
        np.zeros((rows, jamming_modes), np.int32),
        np.zeros((len(tables.modes), jamming_modes)),
    )
    _fill.call(tables, jammer, actions, jsr, np.zeros(rows))
    return actions, jsr
