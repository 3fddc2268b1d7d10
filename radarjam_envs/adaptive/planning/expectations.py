"""A radar mode as a decision process: its states, and what each action is expected to do."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radarjam_envs.adaptive.model.jamming import from_flat, transmit
from radarjam_envs.adaptive.model.reward import effect_of, is_jammed, jamming_reward, paid
from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.adaptive.model.tables import Tables, Variation, chances_of
from radarjam_envs.adaptive.modes import PARAMETERS
from radarjam_envs.adaptive.pulses import Pulse
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError

MAX_CELLS = 10_000_000
"""The most transitions × actions in one mode."""
MAX_WORK = 1_000_000_000
"""The most trials of an action against a pulse, in all modes."""

SIZES = [PARAMETERS.index(name) for name in ("bandwidth_mhz", "width_us", "power_kw")]
"""The parameters that the next jamming pulse is sized by."""

_MAX_VARIANTS = 64
_JITTER_NODES = (1, 128, 32, 10, 6, 4)
"""Midpoint-rule nodes over each jitter, by how many parameters jitter."""


class CannotPlan(InputError):
    """The oracle cannot work out its play in this world."""


class Work:
    """Counts what planning is about to do, and refuses before it would take minutes."""

    def __init__(self) -> None:
        self._spent = 0.0

    def spend(self, cells: float, repeats: float = 1) -> None:
        """Allow a table of `cells` entries, each worked on `repeats` times."""
        self._spent += cells * repeats
        if cells > MAX_CELLS or self._spent > MAX_WORK:
            raise CannotPlan(
                "oracle: this radar's states and draws, times the jammer's actions, are past the "
                f"limit of {MAX_CELLS:,} in a mode or {MAX_WORK:,} trials in all"
            )


class Expected(NamedTuple):
    """Means over the coming pulse, with a row for each kind of move and a column a flat action."""

    reward: Array
    jsr_fraction: Array
    jammed: Array
    off_centre: Array
    """Breaks ties in favour of the action that suffers least from a mismeasured size."""


class ModeProcess(NamedTuple):
    """A node is a row of the tables with one of its `variants`: a choice of the pulse's size.

    A situation is `node × reactions + jammed`. Edges lead from situations to nodes, and are sorted.
    """

    variants: int
    reactions: int
    """2 if being jammed changes what follows, and otherwise 1."""
    pulses: Array
    """The mean pulse of each node."""
    size_chances: Array
    """The chance of each node among the variants of its row."""
    kind_of: Array
    kinds: list[tuple[Array, Array]]
    """For each kind of node, the pulses that it can send and their chances."""
    sources: Array
    targets: Array
    chances: Array
    moves: Array
    """Each edge's row in `expected`."""
    move_parts: list[tuple[Array, int]]
    """For each such row, the size of the last pulse and the kind of the coming one."""
    expected: Expected
    peak_fraction: float
    """The highest JSR that one pulse can get, as a share of the full JSR."""
    jitters: bool

    def over_edges(self, values: Array) -> Array:
        """For each situation, the mean of `values`, which has a row for each edge."""
        starts = np.flatnonzero(np.diff(self.sources, prepend=-1))
        return np.asarray(np.add.reduceat((values.T * self.chances).T, starts))


def mode_process(sim: Sim, mode_index: int, work: Work) -> ModeProcess:
    """The process of one entry of `tables.modes`, under the rules of `sim`."""
    tables = sim.tables
    mode = sim.tables.modes[mode_index]
    rows = tables.rows[mode.first_row : mode.first_row + mode.rows]
    means = np.column_stack([rows["mean"][name] for name in PARAMETERS])
    variations, variation_of = np.unique(rows["variation"], return_inverse=True)
    sizes, size_chances, fixed = _size_variants(tables, variations)
    variants = sizes.shape[1]
    reactions = 1 + (rows["next"][:, 0] != rows["next"][:, 1]).any()
    pulses = np.repeat(means, variants, axis=0)
    chosen = sizes[variation_of].reshape(-1, len(SIZES))
    pulses[:, SIZES] = np.where(np.isnan(chosen), pulses[:, SIZES], chosen)

    actions = len(tables.flat_actions)
    work.spend(np.maximum(rows["next"]["count"][:, :reactions], 1).sum() * variants**2 * actions)
    sources, targets, chances = _edges(tables, mode_index, reactions, size_chances[variation_of])
    described = np.column_stack([pulses, np.repeat(variation_of, variants)])
    means_of, kind_of = np.unique(described, axis=0, return_inverse=True)
    last_sizes, size_of = np.unique(pulses[:, SIZES], axis=0, return_inverse=True)
    pairs, moves = np.unique(
        size_of[sources // reactions] * len(means_of) + kind_of[targets], return_inverse=True
    )

    spreads = [
        _spread(tables, tables.variations[index], each, work)
        for index, each in zip(variations.tolist(), fixed, strict=True)
    ]
    counts = np.array([len(weights) for _, _, weights in spreads])[means_of[:, -1].astype(int)]
    work.spend(counts.sum())
    work.spend(actions * len(pairs), counts[pairs % len(means_of)].mean())
    kinds = []
    for *mean, variation in means_of:
        values, is_offset, weights = spreads[int(variation)]
        kinds.append((values + is_offset * mean, weights))
    move_parts = list(
        zip(last_sizes[pairs // len(kinds)], (pairs % len(kinds)).tolist(), strict=True)
    )
    expected, peak = expectations(
        sim, mode_index, [(size, *kinds[kind]) for size, kind in move_parts]
    )
    jitters = any(tables.variations[variations][name]["jitter"].any() for name in PARAMETERS)
    return ModeProcess(
        variants=variants,
        reactions=int(reactions),
        pulses=pulses,
        size_chances=size_chances[variation_of].ravel(),
        kind_of=kind_of,
        kinds=kinds,
        sources=sources,
        targets=targets,
        chances=chances,
        moves=moves,
        move_parts=move_parts,
        expected=expected,
        peak_fraction=peak,
        jitters=jitters,
    )


def expectations(
    sim: Sim, mode_index: int, moves: Sequence[tuple[Array, Array, Array]]
) -> tuple[Expected, float]:
    """What to expect of moves given as (last size, pulses, weights), and the peak JSR fraction."""
    if sim.rules.reward_draws or sim.rules.jsr_draws:
        name = "reward" if sim.rules.reward_draws else "jsr"
        raise CannotPlan(
            f"oracle cannot foresee what rules.{name} draws; Round-v0 needs another inner="
        )
    expected = Expected(*np.zeros((4, len(moves), len(sim.tables.flat_actions))))
    fill = _expect.variants[sim.rules.key]
    peaks = [fill.call(sim, mode_index, *move, expected, row) for row, move in enumerate(moves)]
    return expected, max(peaks)


def _size_variants(tables: Tables, variations: Array) -> tuple[Array, Array, Array]:
    """For each variation: its choices of size (NaN for the mean), their chances, and whether they
    are few enough to be told apart. All are padded to one length with variants of no chance."""
    listed = []
    fixed = []
    for index in variations.tolist():
        draws = [getattr(tables.variations[index], PARAMETERS[place]).choice for place in SIZES]
        fixed.append(math.prod(max(1, int(draw.count)) for draw in draws) <= _MAX_VARIANTS)
        options = [
            list(zip(*chances_of(tables, draw), strict=True))
            if draw.count and fixed[-1]
            else [(math.nan, 1.0)]
            for draw in draws
        ]
        listed.append(np.array(list(itertools.product(*options))))
    most = max(map(len, listed))
    padded = np.array([np.resize(each, (most, *each.shape[1:])) for each in listed])
    real = np.arange(most) < np.array(list(map(len, listed)))[:, None]
    return padded[..., 0], padded[..., 1].prod(axis=-1) * real, np.array(fixed)


def _edges(
    tables: Tables, mode_index: int, reactions: int, size_chances: Array
) -> tuple[Array, Array, Array]:
    """Each transition's situation, the node that it leads to, and its chance."""
    mode = tables.modes[mode_index]
    variants = size_chances.shape[1]
    draws = tables.rows["next"][mode.first_row : mode.first_row + mode.rows, :reactions]
    draws = np.repeat(draws, variants, axis=0).ravel()
    counts = np.maximum(draws["count"], 1).astype(np.int64)
    sources = np.repeat(np.arange(len(draws)), counts)
    rows = draws["first"][sources].astype(np.int64)
    chances = np.ones(len(sources))
    drawn = draws["count"][sources] > 0
    outcomes = tables.outcomes[
        (rows + np.arange(len(sources)) - (counts.cumsum() - counts)[sources])[drawn]
    ]
    rows[drawn] = outcomes["value"]
    chances[drawn] = outcomes["chance"]
    rows -= mode.first_row
    by_variant = chances[:, None] * size_chances[rows]
    edge, variant = np.nonzero(by_variant)
    return sources[edge], rows[edge] * variants + variant, by_variant[edge, variant]


def _spread(
    tables: Tables, variation: Variation, sizes_fixed: bool, work: Work
) -> tuple[Array, Array, Array]:
    """Pulses that stand for a variation: values, which of them add to the mean, and chances."""
    parts = [getattr(variation, name) for name in PARAMETERS]
    nodes = _JITTER_NODES[sum(part.jitter > 0 for part in parts)]
    axes = []
    is_offset = np.ones(len(parts))
    for place, part in enumerate(parts):
        if part.choice.count and not (sizes_fixed and place in SIZES):
            axes.append(chances_of(tables, part.choice))
            is_offset[place] = 0
        else:
            count = nodes if part.jitter else 1
            axes.append(
                (part.jitter * ((np.arange(count) + 0.5) / count - 0.5), np.full(count, 1 / count))
            )
    work.spend(math.prod(len(values) for values, _ in axes))
    values, chances = (
        np.stack(np.meshgrid(*each), axis=-1).reshape(-1, len(parts))
        for each in zip(*axes, strict=True)
    )
    return values, is_offset, chances.prod(axis=1)


@rule
def _pulse(row: Array) -> Pulse:
    return Pulse(row[0], row[1], row[2], row[3], row[4])


@Kernel
def _expect(
    sim: Sim,
    mode_index: int,
    last_size: Array,
    pulses: Array,
    weights: Array,
    expected: Expected,
    move: int,
) -> float:
    """Fill a row of `expected` by the world's own rules. Return the highest JSR fraction met."""
    tables = sim.tables
    mode = sim.tables.modes[mode_index]
    peak = 0.0
    scored_pulses = tables.rows[mode.first_row].pulses - 1.0
    last = Pulse(0.0, last_size[0], 0.0, last_size[1], last_size[2])
    for index in range(len(tables.flat_actions)):
        action = from_flat(tables, index)
        sent = transmit(tables, action.mode, action, last)
        jamming = sent.jamming
        for sample in range(len(weights)):
            pulse = _pulse(pulses[sample])
            weight = weights[sample]
            effect = effect_of(sim, 0, sent, pulse)
            default = jamming_reward(mode, sent, effect, scored_pulses)
            early_us = pulse.pri_us + pulse.width_us / 2 - jamming.delay_us - jamming.width_us / 2
            off_centre = (
                abs(jamming.carrier_mhz / pulse.carrier_mhz - 1) + abs(early_us) / pulse.pri_us
            )
            expected.reward[move, index] += weight * paid(
                sim, 0, default, mode, sent, pulse, effect, scored_pulses
            )
            expected.jsr_fraction[move, index] += weight * effect.jsr_fraction
            expected.jammed[move, index] += weight * is_jammed(mode, effect)
            expected.off_centre[move, index] += weight * min(off_centre, 10.0)
            peak = max(peak, effect.jsr_fraction)
    return peak
