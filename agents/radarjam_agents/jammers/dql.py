"""Dual Q-learning: an outer table over jamming modes, and inner tables for frequency and time."""

from typing import Any, ClassVar

import numpy as np

from radarjam_agents.jammers.compiled import compile_jammer
from radarjam_agents.jammers.scoring import earned
from radarjam_agents.jammers.table import Table, find_row
from radarjam_agents.jammers.tabular import (
    PRINTED,
    Brain,
    Tabular,
    TabularSettings,
    jamming_mode,
    take_stock,
)
from radarjam_agents.jammers.values import choose, pending, update, worth
from radarjam_envs.adaptive.equipment import ChoiceGrid, choice_count, flat_action
from radarjam_envs.adaptive.observation import named
from radarjam_envs.core.arrays import Array, Record
from radarjam_envs.core.compiling.kernels import rule

_FREQUENCY, _TIME = 0, 1


class DQLSettings(TabularSettings):
    """`share_tables` lets jamming modes with the same choices in a domain learn them together."""

    frequency_state: tuple[str, ...] = ("mode", "carrier_mhz", "carrier_run")
    time_state: tuple[str, ...] = ("mode", "pri_us", "pri_run")
    share_tables: bool = True


@rule
def _act(brain: Brain, observation: Array) -> int:
    mind, jammer = brain.mind[0], brain.jammer
    mode = mind.mode = jamming_mode(brain, observation)
    if not mind.pulses:
        return flat_action(jammer, mode, 0, 0)
    groups, carriers, delays = (
        brain.groups[mode],
        choice_count(jammer.frequency, mode),
        choice_count(jammer.time, mode),
    )
    f = choose(brain.first, mind.inner, mind, observation, groups[_FREQUENCY], carriers)
    t = choose(brain.second, mind.inner, mind, observation, groups[_TIME], delays)
    return flat_action(jammer, mode, f, t)


@rule
def _learn(table: Table, mind: Record, observation: Array, group: int, size: int, x: float) -> None:
    """Equation 13."""
    if mind.inner.discount > 0.0:
        x += mind.inner.discount * worth(table, find_row(table, observation, group))
    update(table, mind.inner, mind, pending(table), size, x)


@rule
def _observe(brain: Brain, observation: Array, reward: float) -> None:
    if not take_stock(brain, observation, reward):
        return
    mind, jammer = brain.mind[0], brain.jammer
    mode, f, t = mind.mode, pending(brain.first)[1], pending(brain.second)[1]
    x_f, x_t = earned(jammer, mind, named(observation), f, t)
    groups = brain.groups[mode]
    _learn(
        brain.first,
        mind,
        observation,
        groups[_FREQUENCY],
        choice_count(jammer.frequency, mode),
        x_f,
    )
    _learn(brain.second, mind, observation, groups[_TIME], choice_count(jammer.time, mode), x_t)


def _groups(grid: ChoiceGrid, share: bool) -> list[int]:
    """For each jamming mode, the first mode with the same choices."""
    blocks = [block.tobytes() for block in np.split(grid.choices, grid.starts[1:-1])]
    return [blocks.index(block) if share else mode for mode, block in enumerate(blocks)]


class DQL(Tabular):
    """The paper's structure, with settings that work."""

    name = "dql"
    settings_type = DQLSettings
    kernels = compile_jammer(_act, _observe)

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        grids = self.equipment.arrays.frequency, self.equipment.arrays.time
        self.build(
            states=(self.settings.frequency_state, self.settings.time_state),
            sizes=np.column_stack([np.diff(grid.starts) for grid in grids]),
            groups=np.column_stack([_groups(grid, self.settings.share_tables) for grid in grids]),
        )


class PaperDQL(DQL):
    """The printed settings."""

    name = "dql-paper"
    preset: ClassVar[dict[str, Any]] = PRINTED | {
        "frequency_state": ("carrier_mhz", "bandwidth_mhz"),
        "time_state": ("pri_us", "width_us"),
        "share_tables": False,
        "outer_reward": "effectiveness",
    }
