"""The world whose step is a round, with the oracle or frozen tables playing its pulses."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from radarjam_envs.adaptive.indexing import Digit, state_index
from radarjam_envs.adaptive.model import episode
from radarjam_envs.adaptive.model.intercept import observe
from radarjam_envs.adaptive.model.jamming import hold
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.adaptive.planning.pulses import Plan, oracle_plan, planned_action
from radarjam_envs.adaptive.worlds.base import AdaptiveWorld, info_values
from radarjam_envs.adaptive.worlds.pulses import play_flat
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiled_world import compile_world
from radarjam_envs.core.compiling.inlining import rule, within
from radarjam_envs.core.settings import InputError


class Lookup(NamedTuple):
    """One frozen table, which gives a part of a flat action."""

    digits: Records[Digit]
    keys: Array
    """Sorted: `state index × jamming modes + jamming mode`."""
    parts: Array
    """The part for each key."""
    fallbacks: Array
    """For each jamming mode, the part in a state that has no key."""

    @classmethod
    def nothing(cls, jamming_modes: int) -> "Lookup":
        """A table whose part is always 0."""
        return cls(Digit.zeros(0), *(np.zeros(n, np.int64) for n in (0, 0, jamming_modes)))


class FrozenTables(NamedTuple):
    """A tabular jammer's greedy pulse policy, from its `freeze()`. The two parts add up."""

    frequency_table: Lookup
    time_table: Lookup
    equipment: dict[str, Any]
    """The `describe()` of the equipment that it learned with."""


class InnerPolicy(NamedTuple):
    """A round world's `sim.extra`: the oracle's `plan`, or if that is empty, two frozen tables."""

    plan: Plan
    observations: Array
    frequency_table: Lookup
    time_table: Lookup


@rule
def _look_up(table: Lookup, observation: Array, held: int) -> int:
    key = state_index(table.digits, observation) * len(table.fallbacks) + held
    place = np.searchsorted(table.keys, key)
    found = place < len(table.keys) and table.keys[place] == key
    return int(table.parts[place] if found else table.fallbacks[held])


@rule
def _legal(sim: Sim, i: int, jamming_mode: int) -> bool:
    return within(jamming_mode, len(sim.tables.snapped))


@rule
def _inner_action(sim: Sim, i: int, jamming_mode: int) -> int:
    inner: InnerPolicy = sim.extra
    if len(inner.plan.actions):
        state = sim.states[i]
        return planned_action(
            inner.plan, sim.tables.modes[state.mode], state, jamming_mode, -1.0, np.inf
        )
    observation = inner.observations[i]
    observe(sim, i, observation)
    action = _look_up(inner.frequency_table, observation, jamming_mode)
    return action + _look_up(inner.time_table, observation, jamming_mode)


@rule
def _play_round(sim: Sim, i: int, jamming_mode: int, info: Info) -> float:
    state = sim.states[i]
    hold(state, jamming_mode)
    pulses, reward, cover = int(state.scored_pulses), 0.0, 0.0
    for _ in range(pulses):
        reward += play_flat(sim, i, _inner_action(sim, i, jamming_mode), info)
        cover += info.cover
    info.cover = cover / pulses
    return reward


class RoundWorld(AdaptiveWorld):
    """An action is a jamming mode. Without `tables`, the oracle plays the pulses."""

    kernels = compile_world(episode.restart, _legal, _play_round, observe, info_values)

    def __init__(
        self, size: int, drawn: bool, tables: FrozenTables | None, /, **settings: Any
    ) -> None:
        super().__init__(size, drawn, **settings)
        modes = len(self.equipment.modes)
        self.action_space = spaces.Discrete(modes)
        if tables is None:
            plan, lookups = oracle_plan(self.options, self.sim), [Lookup.nothing(modes)] * 2
        elif tables.equipment == self.equipment.describe():
            plan = Plan.nothing()
            lookups = [deepcopy(lookup) for lookup in tables[:2]]
        else:
            raise InputError("inner: these tables were learned with another jammer or receiver")
        scratch = np.zeros((size, len(FIELDS)), np.float32)
        self.sim = self.sim._replace(extra=InnerPolicy(plan, scratch, *lookups))
