"""The best action before each pulse, by backward induction over the rest of the round."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radarjam_envs.adaptive.model.building import compile_tables, new_sim
from radarjam_envs.adaptive.model.state import CompiledRules, Sim, State
from radarjam_envs.adaptive.model.tables import ModeRow
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.planning.cycles import plan_cycles
from radarjam_envs.adaptive.planning.expectations import (
    SIZES,
    CannotPlan,
    ModeProcess,
    Work,
    mode_process,
)
from radarjam_envs.core.arrays import Array, Record, Records, read_only
from radarjam_envs.core.compiling.inlining import rule

MAX_LOOKAHEAD = 128
"""With more pulses than this left, the oracle plays as it would with this many."""

BEST_REWARD, MOST_JSR, LEAST_JSR = 0, 1, 2
"""What a policy aims at. The last two steer the round's JSR past a threshold, or under one."""


class ModePlan(Record):
    """Where a mode's actions begin, and their shape: node, aim, stage, jammed, jamming mode."""

    first_action: int
    first_size: int
    variants: int
    aims: int
    stages: int
    reactions: int
    jamming_modes: int
    peak_fraction: float


class Plan(NamedTuple):
    """The oracle's flat actions for every mode of every radar."""

    modes: Records[ModePlan]
    actions: Array
    sizes: Array
    """Each node's bandwidth, width and power, in the modes that choose them."""
    jsr: Array
    """Where `is_plain`: each radar mode's expected JSR under each jamming mode. Otherwise empty."""

    @classmethod
    def nothing(cls) -> "Plan":
        """A plan for no mode."""
        return cls(ModePlan.zeros(0), np.zeros(0, np.int32), np.zeros((0, 3)), np.zeros((0, 0)))


def is_plain(options: Options) -> bool:
    """Whether the most JSR on each pulse is best, as it is against the paper's radar."""
    (tables, equipment) = compile_tables(options)
    jammer = options.scenario.jammer
    priced = equipment.chosen[-1] or jammer.energy_cost or jammer.full_jsr_db is not None
    replaced = {"reward", "jsr"}.intersection(equipment.scoring.replaced)
    return bool(tables.constants[0].cyclic and not (priced or replaced))


def oracle_plan(options: Options, sim: Sim | None = None, steers: bool = False) -> Plan:
    """The oracle's play, under the rules as `sim` has them. `steers` plans all three aims."""
    if options.rules and options.rules.next_pulse:
        raise CannotPlan("oracle cannot foresee rules.next_pulse; Round-v0 needs another inner=")
    if options.rules and options.rules.reward and options.reward == "effectiveness":
        raise CannotPlan("oracle cannot plan for rules.reward on top of the effectiveness reward")
    steers = steers and not is_plain(options)
    return _plan(options, (sim or new_sim(options, 1, False)).rules, 3 if steers else 1)


@lru_cache(maxsize=8)
def _plan(options: Options, rules: CompiledRules, aims: int) -> Plan:
    tables, equipment = compile_tables(options)
    modes = ModePlan.zeros(len(tables.modes))
    modes[:] = (0, 0, 1, aims, 1, 1, len(equipment.modes), math.inf)
    if is_plain(options):
        actions, jsr = plan_cycles(tables, equipment.arrays)
        modes["first_action"] = tables.modes["first_row"].astype(np.int64) * len(equipment.modes)
        return read_only(Plan.nothing()._replace(modes=modes, actions=actions.ravel(), jsr=jsr))

    sim = new_sim(options, 1, False)._replace(rules=rules)
    work = Work()
    blocks = []
    sizes = [Plan.nothing().sizes]
    first_action = 0
    first_size = 0
    for index, mode in enumerate(tables.modes):
        process = mode_process(sim, index, work)
        scored = int(tables.rows[mode.first_row].pulses) - 1
        blocks.append(_policies(process, equipment.flat_starts, aims, scored, work))
        shape = process.variants, *blocks[-1].shape[1:]
        modes[index] = (first_action, first_size, *shape, process.peak_fraction)
        first_action += blocks[-1].size
        if process.variants > 1:
            sizes.append(process.pulses[:, SIZES])
            first_size += len(process.pulses)
    actions = np.concatenate([block.ravel() for block in blocks], dtype=np.int32)
    return read_only(
        Plan(modes, actions, np.ascontiguousarray(np.concatenate(sizes)), np.zeros((0, 0)))
    )


def _policies(
    process: ModeProcess, flat_starts: Array, aims: int, scored: int, work: Work
) -> Array:
    """Flat actions by node, aim, stage, jammed and jamming mode."""
    expected = process.expected
    reward = expected.reward / (np.ptp(expected.reward) or 1.0) - 1e-9 * expected.off_centre
    gains = reward, 1e-6 * reward + expected.jsr_fraction, 1e-6 * reward - expected.jsr_fraction
    stages = min(scored, MAX_LOOKAHEAD) if process.reactions > 1 else 1
    work.spend(len(process.moves) * reward.shape[1], aims * stages / 4)
    shape = len(process.pulses), aims, stages, process.reactions, len(flat_starts) - 1
    policies = np.empty(shape, np.int32)
    for held in range(shape[-1]):
        own = slice(*flat_starts[held : held + 2])
        for aim in range(aims):
            values = action_values(process, gains[aim][:, own], expected.jammed[:, own], stages)
            for stage, each in enumerate(values):
                best = own.start + each.argmax(axis=1)
                policies[:, aim, stage, :, held] = best.reshape(shape[0], -1)
    return policies


def action_values(process: ModeProcess, gain: Array, jammed: Array, stages: int) -> Iterator[Array]:
    """The value of each action in each situation, with 1, 2, … `stages` pulses left."""
    now = process.over_edges(gain[process.moves])
    jammed = jammed[process.moves]
    values = now
    yield values
    for _ in range(1, stages):
        later = values.max(axis=1).reshape(-1, process.reactions)[process.targets]
        values = now + process.over_edges(later[:, :1] + jammed * (later[:, -1:] - later[:, :1]))
        yield values


@rule
def planned_action(
    plan: Plan, mode: ModeRow, state: State, held: int, floor: float, ceiling: float
) -> int:
    """The flat action for now. It keeps the round's JSR fraction from `floor` to `ceiling` if it
    can, and otherwise goes for the best reward."""
    shape = plan.modes[state.mode]
    aim = BEST_REWARD
    if shape.aims > 1 and state.jsr_fraction_sum <= floor * state.scored_pulses:
        aim = MOST_JSR
    elif (
        shape.aims > 1
        and state.jsr_fraction_sum + shape.peak_fraction >= ceiling * state.scored_pulses
    ):
        aim = LEAST_JSR
    node = (int(state.row) - mode.first_row) * shape.variants
    if shape.variants > 1:
        node += _nearest_variant(plan.sizes, shape.first_size + node, shape.variants, state)
    stage = min(int(state.scored_pulses - state.seen.pulses), shape.stages - 1)
    situation = ((node * shape.aims + aim) * shape.stages + stage) * shape.reactions
    if shape.reactions > 1:  # Otherwise the next pulse need not wait for this one's outcome.
        situation += state.jammed
    return int(plan.actions[shape.first_action + situation * shape.jamming_modes + held])


@rule
def _nearest_variant(sizes: Array, first: int, count: int, state: State) -> int:
    """Which choice of size the last pulse had, as it was heard: that is what sizes the jamming."""
    heard = state.seen.latest
    best = 0
    least = math.inf
    for variant in range(count):
        size = sizes[first + variant]
        distance = abs(size[0] / heard.bandwidth_mhz - 1) + abs(size[1] / heard.width_us - 1)
        distance += abs(size[2] / heard.power_kw - 1)
        if distance < least:
            best = variant
            least = distance
    return best
