"""What `dql` and `q-learning` share: their settings, their state and the choice of mode."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from radarjam_agents.jammers.compiled import MIND, CompiledJammer
from radarjam_agents.jammers.table import MISSING, Table, find_row, labelled_fields, open_row
from radarjam_agents.jammers.values import CELL, POLICY, choose, pending, update, worth
from radarjam_envs.adaptive.effectiveness import INDICATORS, METER, close_round, open_round, tally
from radarjam_envs.adaptive.equipment import JammerArrays
from radarjam_envs.adaptive.indexing import TableIndex
from radarjam_envs.adaptive.observation import (
    NONE,
    held_mode,
    named,
    physical_pulse,
    store_pulse,
)
from radarjam_envs.adaptive.worlds.rounds import FrozenTables, Lookup
from radarjam_envs.core.arrays import Array, Record, record
from radarjam_envs.core.compiling.kernels import rare_rule, rule
from radarjam_envs.core.settings import NonNegative, Positive, Settings, Share


class TabularSettings(Settings):
    """The defaults are ones that work. `PRINTED` holds the paper's."""

    mode_state: tuple[str, ...] = ("mode",)
    bin_widths: dict[str, Positive] = Field(default_factory=dict)
    exploration: Literal["optimism", "epsilon"] = "optimism"
    bonus: NonNegative = 0.7
    outer_bonus: NonNegative = 1.0
    decay: NonNegative = 0.3
    outer_decay: NonNegative = 0.08
    epsilon_counts: Literal["rounds", "rounds-in-mode"] = "rounds-in-mode"
    averaging: bool = True
    step_size: Share = 0.0
    outer_step_size: Share = 0.5
    discount: Annotated[Share, Field(lt=1)] = 0.0
    outer_reward: Literal["env", "effectiveness"] = "env"


PRINTED: dict[str, Any] = {
    "exploration": "epsilon",
    "epsilon_counts": "rounds",
    "averaging": False,
    "step_size": 0.01,
    "outer_step_size": 0.01,
    "discount": 0.8,
}

_MIND = record(
    **MIND,
    inner=POLICY,
    outer=POLICY,
    round_reward="f8",
    tolerance="f8",
    earlier_row="i8",
    earlier_column="i8",
    outer_chooses="?",
    counts_by_mode="?",
    judges="?",
    paid_late="?",
)
"""`judges`: it runs the evaluator itself. `paid_late`: a reward belongs to the round before."""


class Brain(NamedTuple):
    mind: Array
    jammer: JammerArrays
    outer: Table
    first: Table
    second: Table
    groups: Array
    """For each jamming mode, whose rows it uses in the `first` and the `second` table."""
    meters: Array
    window: Array


@rule
def _decayed(policy: Record, rounds: int) -> float:
    """ε = exp(-δ k), for the k-th round. Optimism needs none."""
    return math.exp(-policy.decay * (rounds + 1)) if policy.optimism == 0.0 else 0.0


@rare_rule
def _open_round(brain: Brain, observation: Array, held: int) -> int:
    mind, rounds = brain.mind[0], brain.mind[0].rounds
    if mind.exploring:
        brain.outer.head[0].row = open_row(brain.outer, mind, observation, 0)
        if mind.counts_by_mode:
            rounds = brain.outer.rows[pending(brain.outer)[0]].visits
    mind.inner.epsilon, mind.outer.epsilon = (
        _decayed(mind.inner, rounds),
        _decayed(mind.outer, rounds),
    )
    mind.round_reward, mind.outer_chose = 0.0, held == NONE and mind.outer_chooses
    open_round(brain.meters[0])
    _listen(brain, named(observation).latest)
    if not mind.outer_chose:
        return held
    return choose(brain.outer, mind.outer, mind, observation, 0, len(brain.groups))


@rule
def _listen(brain: Brain, scaled_pulse: Record) -> None:
    receiver = brain.jammer.receiver[0]
    if brain.mind[0].judges:
        pulse = physical_pulse(receiver, scaled_pulse)
        tally(brain.meters[0], pulse, receiver.run_tolerance.carrier_mhz)


@rule
def jamming_mode(brain: Brain, observation: Array) -> int:
    """The held mode, or equation 10's choice, or `NONE` where the inner table is to choose."""
    mind, receiver, seen = brain.mind[0], brain.jammer.receiver[0], named(observation)
    store_pulse(mind.last, physical_pulse(receiver, seen.latest))
    mind.acted = mind.exploring
    held = held_mode(receiver, seen)
    return _open_round(brain, observation, held) if seen.round_start else max(held, 0)


@rare_rule
def _close_round(brain: Brain, observation: Array) -> None:
    """Equation 11."""
    mind, outer, reward = brain.mind[0], brain.outer, brain.mind[0].round_reward
    mind.rounds += 1
    if mind.judges:
        duration_ms = (
            named(observation).last_duration_ms * brain.jammer.receiver[0].unit.last_duration_ms
        )
        reward = close_round(brain.meters[0], brain.window, duration_ms, mind.tolerance)
    if not mind.outer_chose:
        outer.rows[pending(outer)[0]].visits += 1
        return
    place, following = pending(outer), find_row(outer, observation, 0)
    if mind.paid_late:
        place, following = (mind.earlier_row, mind.earlier_column), place[0]
        mind.earlier_row, mind.earlier_column = pending(outer)
    if place[0] != MISSING:
        target = reward + mind.outer.discount * worth(outer, following)
        update(outer, mind.outer, mind, place, len(brain.groups), target)


@rule
def take_stock(brain: Brain, observation: Array, reward: float) -> bool:
    """Do the outer level's learning. Return whether the inner level has a pulse to learn from."""
    mind, seen = brain.mind[0], named(observation)
    if not mind.acted:
        return False
    mind.acted = False
    mind.round_reward += reward
    if not seen.missed:
        _listen(brain, seen.scored)
    if seen.round_start:
        _close_round(brain, observation)
    return bool(mind.pulses and not seen.missed)


class Tabular(CompiledJammer):
    """A Q-learner with an outer table over jamming modes and up to two inner tables."""

    def build(self, states: Sequence[Sequence[str]], sizes: Array, groups: Array) -> None:
        """Make the brain. `sizes[mode, table]` counts a mode's actions in each inner table."""
        settings, scoring = self.settings, self.equipment.scoring
        modes, optimistic = len(self.equipment.modes), settings.exploration == "optimism"
        mind = self.new_mind(_MIND)
        for level, prefix in (("inner", ""), ("outer", "outer_")):
            policy = mind[level]
            policy["discount"], policy["averaging"] = settings.discount, settings.averaging
            policy["step_size"] = getattr(settings, f"{prefix}step_size")
            policy["decay"] = getattr(settings, f"{prefix}decay")
            policy["bonus"] = optimistic * getattr(settings, f"{prefix}bonus")
            policy["optimism"] = optimistic
        # In the round environment no single pulse is heard, so its reward is the only one.
        mind["judges"] = settings.outer_reward == "effectiveness" and self.form != "round"
        mind["paid_late"] = mind["judges"] | (scoring.reward == "effectiveness")
        mind["counts_by_mode"] = settings.epsilon_counts == "rounds-in-mode"
        mind["outer_chooses"], mind["earlier_row"] = True, MISSING
        mind["tolerance"] = scoring.evaluation.tolerance

        def table(fields: Sequence[str], groups: int, columns: int) -> Table:
            fields = labelled_fields(fields, self.equipment.receiver.labels)
            index = TableIndex(self.equipment, fields, settings.bin_widths)
            return Table.new(index, groups, columns, CELL)

        self._sizes = sizes
        first, second = (table(states[n], modes, sizes[:, n].max()) for n in (0, 1))
        evaluator = np.zeros(1, METER), np.zeros((scoring.evaluation.window, len(INDICATORS)))
        outer = table(settings.mode_state, 1, modes)
        self.brain = Brain(mind, self.equipment.arrays, outer, first, second, groups, *evaluator)

    def reset(self) -> None:
        super().reset()
        self.brain.mind["earlier_row"], self.brain.meters["rounds"] = MISSING, 0

    def freeze(self) -> FrozenTables:
        """The greedy pulse policy as plain tables, for `Round-v0`'s `inner=` to run compiled."""
        starts, sizes = self.equipment.flat_starts[:-1], self._sizes
        first = self._lookup(self.brain.first, 0, starts, sizes[:, 1])
        second = self._lookup(self.brain.second, 1, 0 * starts, np.ones_like(starts))
        return FrozenTables(first, second, self.equipment.describe())

    def _lookup(self, table: Table, which: int, starts: Array, strides: Array) -> Lookup:
        _, rows, cells = table.saved().values()
        tried = cells["count"] > 0
        best = np.where(tried, cells["value"], -np.inf).argmax(axis=1)
        states, groups = np.divmod(rows["key"], len(starts))
        keys, parts = [], []
        for mode, group in enumerate(self.brain.groups[:, which]):
            own = (groups == group) & tried.any(axis=1)
            keys.append(states[own] * len(starts) + mode)
            parts.append(starts[mode] + strides[mode] * best[own])
        order = np.concatenate(keys).argsort()
        fallbacks = starts + strides * (self._sizes[:, which] // 2)
        return Lookup(
            table.digits, np.concatenate(keys)[order], np.concatenate(parts)[order], fallbacks
        )
