"""Dual Q-learning: an outer table over jamming modes, and inner tables for frequency and time.

The whole algorithm is here: Q-learning on one table, then the outer level, then the inner level.
`q-learning` uses the first two parts as they are.
"""

import math
from typing import ClassVar

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.jammers.compiled import compile_jammer
from radarjam_agents.jammers.q_table import Cell, best_tried, best_value, update_best
from radarjam_agents.jammers.scoring import can_score, note_action, reward_score, scores_earned
from radarjam_agents.jammers.table import MISSING, Table, find_row, last_choice, open_row
from radarjam_agents.jammers.tabular import (
    PRINTED,
    PULSES_IN_ROUND,
    ROUNDS,
    STATE_VISITS,
    LevelSettings,
    Tabular,
    TabularArrays,
    TabularScalars,
    TabularSettings,
)
from radarjam_envs.adaptive import effectiveness
from radarjam_envs.adaptive.equipment import ChoiceGrid, choice_count, flat_action
from radarjam_envs.adaptive.observation import NONE, held_mode, named, physical_pulse
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import double, rare_rule, rule
from radarjam_envs.core.streams import below, uniform

# Q-learning on one table


@rule
def choose(
    table: Table,
    level: LevelSettings,
    scalars: TabularScalars,
    observation: Array,
    group: int,
    size: int,
) -> int:
    """Equations 10 and 12: the best of `size` actions, or with chance ε a random one."""
    if not scalars.exploring:
        return best_tried(table, find_row(table, observation, group), size)
    head = table.head[0]
    head.row = open_row(table, scalars, observation, group)
    row = table.rows[head.row]
    epsilon = level.epsilon
    if level.counts != ROUNDS:
        epsilon = _epsilon(level, row.visits if level.counts == STATE_VISITS else scalars.pulses)
    if epsilon > 0.0 and uniform(scalars) < epsilon:
        head.column = below(scalars, size)
    else:
        head.column = row.best if row.visits else below(scalars, size)
    return int(head.column)


@rule
def update(
    table: Table,
    level: LevelSettings,
    scalars: TabularScalars,
    choice: tuple[int, int],
    size: int,
    target: float,
) -> None:
    """Equations 11 and 13: move the value of a `choice` (row, column) towards `target`."""
    row = table.rows[choice[0]]
    cells = table.cells[choice[0]]
    cell: Cell = cells[choice[1]]
    row.visits += 1
    cell.count += 1
    step = max(level.step_size, 1.0 / double(cell.count)) if level.averaging else level.step_size
    target -= (1.0 - level.discount) * level.initial_value  # Values are stored less that.
    cell.value += step * (target - double(cell.value))
    cell.optimistic_value = cell.value + level.bonus / np.sqrt(cell.count) - level.optimism
    update_best(row, cells, choice[1], scalars, size)


@rule
def _epsilon(level: LevelSettings, count: int) -> float:
    """ε = exp(-δ k), where k counts from 1. Optimism needs none."""
    return math.exp(-level.decay * (count + 1)) if level.optimism == 0.0 else 0.0


# The outer level: a jamming mode for each round


@rule
def jamming_mode(agent: TabularArrays, observation: Array) -> int:
    """The held mode, or the outer table's choice, or `NONE` where an inner table is to choose."""
    scalars = agent.scalars[0]
    receiver = agent.jammer.receiver[0]
    seen = named(observation)
    note_action(agent.jammer, scalars, seen)
    held = held_mode(receiver, seen)
    return _begin_round(agent, observation, held) if seen.round_start else max(held, 0)


@rare_rule
def _begin_round(agent: TabularArrays, observation: Array, held: int) -> int:
    """Set ε for the round, and choose its jamming mode unless one is held (equation 10)."""
    scalars = agent.scalars[0]
    table = agent.mode_table
    rounds = agent.scalars[0].rounds
    if scalars.exploring:
        table.head[0].row = open_row(table, scalars, observation, 0)
        if scalars.counts_by_mode:
            rounds = table.rows[table.head[0].row].visits
    scalars.inner.epsilon = _epsilon(scalars.inner, rounds)
    scalars.outer.epsilon = _epsilon(scalars.outer, rounds)
    scalars.round_reward = 0.0
    scalars.chose_mode = held == NONE and scalars.outer_chooses
    if scalars.inner.counts == PULSES_IN_ROUND:
        scalars.pulses = 0
    effectiveness.open_round(agent.meters[0])
    _feed_evaluator(agent, named(observation).latest)
    if not scalars.chose_mode:
        return held
    return choose(table, scalars.outer, scalars, observation, 0, len(agent.groups))


@rule
def learn_outer_level(agent: TabularArrays, observation: Array, reward: float) -> bool:
    """Take in a step. Return whether the inner level has a pulse to learn from."""
    scalars = agent.scalars[0]
    seen = named(observation)
    if not scalars.acted:
        return False
    scalars.acted = False
    scalars.round_reward += reward
    scalars.pulses += 1
    if not seen.missed:
        _feed_evaluator(agent, seen.scored)
    if seen.round_start:
        _finish_round(agent, observation)
    return can_score(scalars, seen)


@rare_rule
def _finish_round(agent: TabularArrays, observation: Array) -> None:
    """Update the outer table with the round's reward or the evaluator's (equation 11)."""
    scalars = agent.scalars[0]
    table = agent.mode_table
    reward = agent.scalars[0].round_reward
    scalars.rounds += 1
    if scalars.runs_evaluator:
        duration_ms = (
            named(observation).last_duration_ms * agent.jammer.receiver[0].unit.last_duration_ms
        )
        reward = effectiveness.close_round(
            agent.meters[0], agent.window, duration_ms, scalars.tolerance
        )
    elif scalars.learns_from_reward:  # Exploration's bonus is for rewards from -1 to 1.
        scalars.reward_size = max(scalars.reward_size, abs(reward))
        reward /= scalars.reward_size or 1.0
    if not scalars.chose_mode:
        table.rows[table.head[0].row].visits += 1
        return
    choice = last_choice(table)
    next_row = find_row(table, observation, 0)
    if scalars.paid_late:
        next_row = choice[0]
        choice = scalars.earlier_row, scalars.earlier_column
        scalars.earlier_row, scalars.earlier_column = last_choice(table)
    if choice[0] != MISSING:
        target = reward + scalars.outer.discount * best_value(table, next_row)
        update(table, scalars.outer, scalars, choice, len(agent.groups), target)


@rule
def _feed_evaluator(agent: TabularArrays, scaled_pulse: StoredPulse) -> None:
    receiver = agent.jammer.receiver[0]
    if agent.scalars[0].runs_evaluator:
        pulse = physical_pulse(receiver, scaled_pulse)
        effectiveness.tally(agent.meters[0], pulse, receiver.run_tolerance.carrier_mhz)


# The inner level: a frequency and a time for each pulse


@rule
def _act(agent: TabularArrays, observation: Array) -> int:
    """Choose a frequency and a time, each from its own table (equation 12)."""
    scalars = agent.scalars[0]
    jammer = agent.jammer
    mode = scalars.mode = jamming_mode(agent, observation)
    if not scalars.plays_pulses:
        return flat_action(jammer, mode, 0, 0)
    level = scalars.inner
    groups = agent.groups[mode]
    frequencies = choice_count(jammer.frequency, mode)
    times = choice_count(jammer.time, mode)
    frequency = choose(agent.frequency_table, level, scalars, observation, groups[0], frequencies)
    time = choose(agent.time_table, level, scalars, observation, groups[1], times)
    return flat_action(jammer, mode, frequency, time)


@rule
def _observe(agent: TabularArrays, observation: Array, reward: float) -> None:
    """The frequency table is paid `X_f`, and the time table `X_t`; or both the user's reward."""
    if not learn_outer_level(agent, observation, reward):
        return
    scalars = agent.scalars[0]
    jammer = agent.jammer
    frequency = last_choice(agent.frequency_table)[1]
    time = last_choice(agent.time_table)[1]
    if scalars.learns_from_reward:
        x_f = x_t = reward_score(scalars, reward)
    else:
        x_f, x_t = scores_earned(jammer, scalars, named(observation), frequency, time)
    groups = agent.groups[scalars.mode]
    _learn(agent.frequency_table, jammer.frequency, scalars, observation, groups[0], x_f)
    _learn(agent.time_table, jammer.time, scalars, observation, groups[1], x_t)


@rule
def _learn(
    table: Table,
    grid: ChoiceGrid,
    scalars: TabularScalars,
    observation: Array,
    group: int,
    target: float,
) -> None:
    """Update one inner table's last choice (equation 13)."""
    level = scalars.inner
    if level.discount > 0.0:
        target += level.discount * best_value(table, find_row(table, observation, group))
    update(table, level, scalars, last_choice(table), choice_count(grid, scalars.mode), target)


class DQLSettings(TabularSettings):
    """`share_tables` lets jamming modes with the same choices in a domain learn them together."""

    frequency_state: tuple[str, ...] = ("mode", "carrier_mhz", "carrier_run")
    time_state: tuple[str, ...] = ("mode", "pri_us", "pri_run")
    share_tables: bool = True


def _groups(grid: ChoiceGrid, share: bool) -> list[int]:
    """For each jamming mode, the first mode with the same choices."""
    blocks = [block.tobytes() for block in np.split(grid.choices, grid.starts[1:-1])]
    return [blocks.index(block) if share else mode for mode, block in enumerate(blocks)]


class DQL(Tabular):
    """The paper's structure, with settings that work."""

    name = "dql"
    settings_type = DQLSettings
    settings: DQLSettings
    kernels = compile_jammer(_act, _observe)

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        grids = self.equipment.arrays.frequency, self.equipment.arrays.time
        self.build(
            states=(self.settings.frequency_state, self.settings.time_state),
            sizes=np.column_stack([np.diff(grid.starts) for grid in grids]),
            groups=np.column_stack([_groups(grid, self.settings.share_tables) for grid in grids]),
        )


class PaperDQL(DQL):
    """`dql` with the paper's printed settings."""

    name = "dql-paper"
    preset: ClassVar[dict[str, object]] = PRINTED | {
        "frequency_state": ("carrier_mhz", "bandwidth_mhz"),
        "time_state": ("pri_us", "width_us"),
        "share_tables": False,
        "outer_reward": "effectiveness",
    }
