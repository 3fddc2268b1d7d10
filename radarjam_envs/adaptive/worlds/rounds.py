"""The world whose step is a round, with the oracle or frozen tables playing its pulses."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from radarjam_envs.adaptive.indexing import DIGIT, state_index
from radarjam_envs.adaptive.model import rules
from radarjam_envs.adaptive.model.intercept import observe
from radarjam_envs.adaptive.model.oracle import oracle_plan
from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.adaptive.worlds.base import AdaptiveWorld, compile_steps
from radarjam_envs.adaptive.worlds.pulses import play_flat
from radarjam_envs.core.arrays import Array, Record
from radarjam_envs.core.compiling.kernels import rule, within
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import compile_resets


class Lookup(NamedTuple):
    """One frozen table, which gives a part of a flat action."""

    digits: Array
    keys: Array
    """Sorted: `state index × jamming modes + jamming mode`."""
    parts: Array
    """The part for each key."""
    fallbacks: Array
    """For each jamming mode, the part in a state that has no key."""

    @classmethod
    def nothing(cls, jamming_modes: int) -> "Lookup":
        """A table whose part is always 0."""
        return cls(np.zeros(0, DIGIT), *(np.zeros(n, np.int64) for n in (0, 0, jamming_modes)))


class FrozenTables(NamedTuple):
    """A tabular jammer's greedy pulse policy, from its `freeze()`. The two parts add up."""

    first: Lookup
    second: Lookup
    equipment: dict[str, Any]
    """The `describe()` of the equipment that it learned with."""


class RoundSim(NamedTuple):
    """The episodes and who plays their pulses: the oracle's `plan`, or tables if that is empty."""

    states: Array
    episodes: Sim
    plan: Array
    observations: Array
    first: Lookup
    second: Lookup


@rule
def _look_up(table: Lookup, observation: Array, held: int) -> int:
    key = state_index(table.digits, observation) * len(table.fallbacks) + held
    place = np.searchsorted(table.keys, key)
    found = place < len(table.keys) and table.keys[place] == key
    return int(table.parts[place] if found else table.fallbacks[held])


@rule
def _legal(sim: RoundSim, jamming_mode: int) -> bool:
    return within(jamming_mode, len(sim.episodes.tables.strengths))


@rule
def _play_round(sim: RoundSim, i: int, jamming_mode: int, info: Record) -> float:
    state = sim.states[i]
    rules.hold(state, jamming_mode)
    pulses, reward, cover = int(state.scored_pulses), 0.0, 0.0
    for _ in range(pulses):
        if len(sim.plan):
            action = int(sim.plan[state.row, jamming_mode])
        else:
            observation = sim.observations[i]
            observe(sim.episodes, i, observation)
            action = _look_up(sim.first, observation, jamming_mode)
            action += _look_up(sim.second, observation, jamming_mode)
        reward += play_flat(sim.episodes, i, action, info)
        cover += info.cover
    info.cover = cover / pulses
    return reward


@rule
def _restart(sim: RoundSim, i: int, info: Record) -> None:
    rules.restart(sim.episodes, i, info)


@rule
def _observe(sim: RoundSim, i: int, observation: Array) -> None:
    observe(sim.episodes, i, observation)


class RoundWorld(AdaptiveWorld):
    """An action is a jamming mode. Without `tables`, the oracle plays the pulses."""

    resets = compile_resets(_restart, _observe)
    steps = compile_steps(_legal, _play_round, _play_round, _observe)

    def __init__(
        self, size: int, drawn: bool, tables: FrozenTables | None, /, **settings: Any
    ) -> None:
        super().__init__(size, drawn, **settings)
        modes = len(self.equipment.modes)
        self.action_space = spaces.Discrete(modes)
        if tables is None:
            plan, lookups = oracle_plan(self.options).actions, [Lookup.nothing(modes)] * 2
        elif tables.equipment == self.equipment.describe():
            plan = np.zeros((0, modes), np.int32)
            lookups = [Lookup(*map(np.array, lookup)) for lookup in tables[:2]]
        else:
            raise InputError("inner: these tables were learned with another jammer or receiver")
        scratch = np.zeros((size, len(FIELDS)), np.float32)
        self.sim = RoundSim(self.episodes.states, self.episodes, plan, scratch, *lookups)
