"""The most JSR against cycles and jitters. Each domain is solved alone, so any grid is quick."""

from typing import NamedTuple

import numpy as np

from radarjam_envs.adaptive.equipment import (
    ChoiceGrid,
    DomainChoice,
    JammerArrays,
    flat_action,
)
from radarjam_envs.adaptive.model.link import Extent, overlap
from radarjam_envs.adaptive.model.tables import Tables, Variation
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.kernels import Kernel

_PLACES = 128
"""Midpoint-rule nodes over a jittered carrier or PRI."""
_SPANS = 8
"""Midpoint-rule nodes over a jittered bandwidth or width."""

_ROUNDING = 1 + 1e-12


class _Target(NamedTuple):
    """A coming pulse in one domain, and the size of the pulse before it."""

    timed: bool
    place: float
    place_jitter: float
    span: float
    span_jitter: float
    last_span: float


class _Best(NamedTuple):
    """A mode's best choice in one domain, and its mean share."""

    choice: int
    share: float


_NO_BEST = _Best(0, 0.0)


@rule
def _nodes(target: _Target) -> tuple[int, int]:
    return _PLACES if target.place_jitter > 0.0 else 1, _SPANS if target.span_jitter > 0.0 else 1


@rule
def _expected_share(target: _Target, choice: DomainChoice) -> float:
    """The mean of `X_f` or `X_t` (equations 4 and 5)."""
    places, spans = _nodes(target)
    jam_span = choice.ratio * target.last_span
    total = 0.0
    for p in range(places):
        place = target.place + target.place_jitter * ((p + 0.5) / places - 0.5)
        for s in range(spans):
            span = target.span + target.span_jitter * ((s + 0.5) / spans - 0.5)
            total += overlap(choice.place, jam_span, Extent(target.timed, place, span))
    return float(total / (places * spans * jam_span))


@rule
def _share_at_most(target: _Target, choice: DomainChoice) -> float:
    """A bound on `_expected_share` that only falls as the jamming moves off centre."""
    margin = target.place_jitter + target.span_jitter
    jam_span = choice.ratio * target.last_span
    start = target.place - margin / 2 if target.timed else target.place
    reach = Extent(target.timed, start, target.span + margin)
    return min(overlap(choice.place, jam_span, reach), target.span) / jam_span


@rule
def _off_centre(target: _Target, choice: DomainChoice) -> float:
    """How far the jamming's centre lies past the pulse's."""
    slack = choice.ratio * target.last_span - target.span if target.timed else 0.0
    return choice.place + slack / 2 - target.place


@rule
def _first_past_centre(target: _Target, choices: Records[DomainChoice]) -> int:
    """Bisect one ratio's choices, whose places ascend."""
    low = 0
    high = len(choices)
    while low < high:
        middle = (low + high) // 2
        if _off_centre(target, choices[middle]) < 0.0:
            low = middle + 1
        else:
            high = middle
    return low


@rule
def _best_choice(target: _Target, grid: ChoiceGrid, mode: int) -> _Best:
    """For each ratio, search outwards from the centre until no further place could be best."""
    own = grid.choices[grid.starts[mode] : grid.starts[mode + 1]]
    ratios = 1
    while ratios < len(own) and own[ratios].place == own[0].place:
        ratios += 1
    best = 0
    best_share = 0.0
    best_merit = -np.inf
    for ratio in range(ratios):
        choices = own[ratio::ratios]
        centre = _first_past_centre(target, choices)
        for step in (1, -1):
            at = centre if step > 0 else centre - 1
            while 0 <= at < len(choices):
                # Among equals take the best centred, which suffers least from a mismeasured size.
                penalty = 1e-9 * abs(_off_centre(target, choices[at])) / target.place
                if _share_at_most(target, choices[at]) * _ROUNDING - penalty < best_merit:
                    break
                share = _expected_share(target, choices[at])
                index = at * ratios + ratio
                merit = share - penalty
                if merit > best_merit or (merit == best_merit and index < best):
                    best = index
                    best_share = share
                    best_merit = merit
                at += step
    return _Best(best, best_share)


@rule
def _targets(last: StoredPulse, mean: StoredPulse, variation: Variation) -> tuple[_Target, _Target]:
    """The coming pulse in frequency and in time."""
    carrier = mean.carrier_mhz, variation.carrier_mhz.jitter
    bandwidth = mean.bandwidth_mhz, variation.bandwidth_mhz.jitter, last.bandwidth_mhz
    arrival = mean.pri_us, variation.pri_us.jitter
    width = mean.width_us, variation.width_us.jitter, last.width_us
    return _Target(False, *(carrier + bandwidth)), _Target(True, *(arrival + width))


@Kernel
def _fill(
    tables: Tables, jammer: JammerArrays, actions: Array, jsr: Array, fractions: Array
) -> None:
    rows = tables.rows
    full_jsr = tables.constants[0].full_jsr
    nothing = _Target(False, 0.0, 0.0, 0.0, 0.0, 0.0)
    frequency = _NO_BEST
    time = _NO_BEST
    for index, mode in enumerate(tables.modes):
        variation = tables.variations[rows[mode.first_row].variation]
        for held in range(len(jammer.strengths)):
            before = nothing, nothing
            for row in range(mode.first_row, mode.first_row + mode.rows):
                last = rows[row].mean
                coming = rows[rows[row].next[0].first].mean
                targets = _targets(last, coming, variation)
                # One domain often stands still, or only jitters, while the other runs its cycle.
                if targets[0] != before[0]:
                    frequency = _best_choice(targets[0], jammer.frequency, held)
                if targets[1] != before[1]:
                    time = _best_choice(targets[1], jammer.time, held)
                strength = jammer.strengths[held] * last.power_kw / coming.power_kw
                before = targets
                actions[row, held] = flat_action(jammer, held, frequency.choice, time.choice)
                fractions[row] = strength * frequency.share * time.share
            scored = rows[mode.first_row].pulses - 1
            for pulse in range(scored):
                jsr[index, held] += (
                    full_jsr * fractions[mode.first_row + pulse % mode.rows] / scored
                )


def plan_cycles(tables: Tables, jammer: JammerArrays) -> tuple[Array, Array]:
    """The best flat action after each row, and each mode's expected JSR, by jamming mode."""
    rows = len(tables.rows)
    jamming_modes = len(jammer.strengths)
    actions = np.zeros((rows, jamming_modes), np.int32)
    jsr = np.zeros((len(tables.modes), jamming_modes))
    _fill.call(tables, jammer, actions, jsr, np.zeros(rows))
    return actions, jsr
