"""The game whose step is a round, with the oracle or frozen tables playing its pulses."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from radarjam_envs.adaptive.indexing import Digit, state_index
from radarjam_envs.adaptive.model import episode
from radarjam_envs.adaptive.model.intercept import observe
from radarjam_envs.adaptive.model.jamming import hold
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.planning.pulses import Plan, oracle_plan, planned_action
from radarjam_envs.adaptive.worlds.base import (
    AdaptiveGame,
    info_values,
    observe_as_jammer,
    whole_state,
)
from radarjam_envs.adaptive.worlds.pulses import play_flat
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.game import GameRules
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
    """A round game's `sim.extra`: the oracle's `plan`, or if that is empty, two frozen tables."""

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
def _play_round(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    state = sim.states[i]
    jamming_mode = actions[0, 0]
    hold(state, jamming_mode)
    pulses = int(state.scored_pulses)
    reward = 0.0
    cover = 0.0
    for _ in range(pulses):
        reward += play_flat(sim, i, _inner_action(sim, i, jamming_mode), info)
        cover += info.cover
    rewards[0] = reward
    info.cover = cover / pulses
    return state.done


class RoundsGame(AdaptiveGame):
    """An action is a jamming mode. Without `tables`, the oracle plays the pulses."""

    name = "round"
    form = "round"
    rules = GameRules(
        episode.restart, _play_round, observe_as_jammer, state=whole_state, info_values=info_values
    )
    render_fps = 2

    def __init__(
        self, settings: Options, size: int, drawn: bool, tables: FrozenTables | None = None
    ) -> None:
        super().__init__(settings, size, drawn)
        modes = len(self.equipment.modes)
        self.sides = {"jammer": self.jammer(spaces.Discrete(modes))}
        self.horizon = settings.rounds
        if tables is None:
            plan = oracle_plan(self.options, self.sim)
            lookups = [Lookup.nothing(modes)] * 2
        elif tables.equipment == self.equipment.describe():
            plan = Plan.nothing()
            lookups = [deepcopy(lookup) for lookup in tables[:2]]
        else:
            raise InputError("inner: these tables were learned with another jammer or receiver")
        scratch = np.zeros((size, len(FIELDS)), np.float32)
        self.sim = self.sim._replace(extra=InnerPolicy(plan, scratch, *lookups))

    def action_masks(self, side: str, space: Space[Any]) -> None:
        """Every jamming mode is allowed."""
