"""The settings and arrays of `dql` and `q-learning`. The algorithm is in `dql.py`."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from radarjam_agents.jammers.compiled import CompiledJammer, Scalars
from radarjam_agents.jammers.q_table import Cell
from radarjam_agents.jammers.table import MISSING, Table, labelled_fields
from radarjam_envs.adaptive.effectiveness import INDICATORS, Meter
from radarjam_envs.adaptive.equipment import JammerArrays
from radarjam_envs.adaptive.indexing import TableIndex
from radarjam_envs.adaptive.worlds.rounds import FrozenTables, Lookup
from radarjam_envs.core.arrays import Array, Record, Records
from radarjam_envs.core.settings import InputError, NonNegative, Positive, Real, Settings, Share


class TabularSettings(Settings):
    """What both Q-learners take. The defaults are ones that work; `PRINTED` has the paper's."""

    mode_state: tuple[str, ...] = ("mode",)
    bin_widths: dict[str, Positive] = Field(default_factory=dict)
    exploration: Literal["optimism", "epsilon"] = "optimism"
    bonus: NonNegative = 0.7
    outer_bonus: NonNegative = 1.0
    decay: NonNegative = 0.3
    outer_decay: NonNegative = 0.08
    epsilon_counts: Literal[
        "rounds", "rounds-in-mode", "pulses", "pulses-in-round", "state-visits"
    ] = "rounds-in-mode"
    averaging: bool = True
    initial_value: Annotated[Real, Field(ge=-1e6, le=1e6)] = 0.0
    step_size: Share = 0.0
    outer_step_size: Share = 0.5
    discount: Annotated[Share, Field(lt=1)] = 0.0
    outer_reward: Literal["env", "effectiveness"] = "env"


PRINTED: dict[str, object] = {
    "exploration": "epsilon",
    "epsilon_counts": "rounds",
    "averaging": False,
    "step_size": 0.01,
    "outer_step_size": 0.01,
    "discount": 0.8,
}


ROUNDS, PULSES, PULSES_IN_ROUND, STATE_VISITS = range(4)
_COUNTS = {"pulses": PULSES, "pulses-in-round": PULSES_IN_ROUND, "state-visits": STATE_VISITS}


class LevelSettings(Record):
    """How the outer or the inner level learns."""

    step_size: float
    discount: float
    optimism: float
    """What an untried action is taken to be worth."""
    bonus: float
    decay: float
    epsilon: float
    """The chance of a random action in this round."""
    counts: int
    """What the k of ε counts."""
    initial_value: float
    averaging: bool


class TabularScalars(Scalars):
    """A Q-learner's settings, and where it stands in the round."""

    inner: LevelSettings
    outer: LevelSettings
    round_reward: float
    reward_size: float
    """The largest size of a round's reward so far."""
    pulses: int
    tolerance: float
    earlier_row: int
    earlier_column: int
    """The choice of jamming mode in the round before this one."""
    outer_chooses: bool
    counts_by_mode: bool
    runs_evaluator: bool
    paid_late: bool
    """A round's reward is for the jamming of the round before, as the evaluator's is."""


class TabularArrays(NamedTuple):
    """All that a Q-learner's compiled rules use.

    `q-learning` keeps its joint actions in `frequency_table`, and leaves `time_table` empty.
    """

    scalars: Records[TabularScalars]
    jammer: JammerArrays
    mode_table: Table
    frequency_table: Table
    time_table: Table
    groups: Array
    """For each jamming mode, whose rows it uses in the two inner tables."""
    meters: Records[Meter]
    window: Array


class Tabular(CompiledJammer):
    """A Q-learner with an outer table over jamming modes and up to two inner tables."""

    settings: TabularSettings
    agent_arrays: TabularArrays
    kept_if_used = (*CompiledJammer.kept_if_used, "reward_size", "pulses")
    stored_as: ClassVar[dict[str, str]] = {
        "mode_table": "outer",
        "frequency_table": "first",
        "time_table": "second",
        "optimistic_value": "appeal",
    }

    def build(self, states: Sequence[Sequence[str]], sizes: Array, groups: Array) -> None:
        """Make the arrays. `sizes[mode, table]` counts a mode's actions in each inner table."""
        settings = self.settings
        modes = len(self.equipment.modes)

        def table(fields: Sequence[str], groups: int, columns: int) -> Table:
            fields = labelled_fields(fields, self.equipment.receiver.labels)
            index = TableIndex(self.equipment, fields, settings.bin_widths)
            return Table.new(index, groups, columns, Cell.dtype)

        self._sizes = sizes
        self.agent_arrays = TabularArrays(
            self._scalars(),
            self.equipment.arrays,
            table(settings.mode_state, 1, modes),
            table(states[0], modes, sizes[:, 0].max()),
            table(states[1], modes, sizes[:, 1].max()),
            groups,
            Meter.zeros(1),
            np.zeros((self.equipment.scoring.evaluation.window, len(INDICATORS))),
        )

    def _scalars(self) -> Records[TabularScalars]:
        settings = self.settings
        scoring = self.equipment.scoring
        array = self.new_scalars(TabularScalars)
        scalars = array[0]
        optimistic = settings.exploration == "optimism"
        for level, prefix in ((scalars.inner, ""), (scalars.outer, "outer_")):
            level.discount = settings.discount
            level.averaging = settings.averaging
            level.step_size = getattr(settings, f"{prefix}step_size")
            level.decay = getattr(settings, f"{prefix}decay")
            level.bonus = optimistic * getattr(settings, f"{prefix}bonus")
            level.optimism = optimistic
        scalars.inner.counts = _COUNTS.get(settings.epsilon_counts, ROUNDS)
        scalars.inner.initial_value = settings.initial_value
        # In the round environment no single pulse is heard, so its reward is the only one.
        scalars.runs_evaluator = settings.outer_reward == "effectiveness" and self.form != "round"
        if scalars.runs_evaluator:
            self.refuse_rules("reward")
        scalars.paid_late = scalars.runs_evaluator or scoring.reward == "effectiveness"
        scalars.counts_by_mode = settings.epsilon_counts == "rounds-in-mode"
        scalars.outer_chooses = True
        scalars.earlier_row = MISSING
        scalars.tolerance = scoring.evaluation.tolerance
        return array

    def reset(self) -> None:
        super().reset()
        self.agent_arrays.scalars[0].earlier_row = MISSING
        self.agent_arrays.meters[0].rounds = 0

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        agent = self.agent_arrays
        for table, sizes in zip(
            (agent.frequency_table, agent.time_table), self._sizes.T, strict=True
        ):
            rows = table.saved()["rows"]
            if (rows["best"] >= sizes[rows["key"] % len(sizes)]).any():
                raise InputError("a table's best action is not one of its jamming mode's")

    def freeze(self) -> FrozenTables:
        """The greedy pulse policy as plain tables, for `Round-v0`'s `inner=` to run compiled."""
        starts = self.equipment.flat_starts[:-1]
        agent = self.agent_arrays
        return FrozenTables(
            self._lookup(agent.frequency_table, 0, starts, self._sizes[:, 1]),
            self._lookup(agent.time_table, 1, 0 * starts, np.ones_like(starts)),
            self.equipment.describe(),
        )

    def _lookup(self, table: Table, which: int, starts: Array, strides: Array) -> Lookup:
        """The greedy choices of inner table `which`, each as its share of a flat action."""
        _, rows, cells = table.saved().values()
        tried = cells["count"] > 0
        best = np.where(tried, cells["value"], -np.inf).argmax(axis=1)
        states, groups = np.divmod(rows["key"], len(starts))
        keys = []
        parts = []
        for mode, group in enumerate(self.agent_arrays.groups[:, which]):
            own = (groups == group) & tried.any(axis=1)
            keys.append(states[own] * len(starts) + mode)
            parts.append(starts[mode] + strides[mode] * best[own])
        order = np.concatenate(keys).argsort()
        fallbacks = starts + strides * (self._sizes[:, which] // 2)
        return Lookup(
            table.digits, np.concatenate(keys)[order], np.concatenate(parts)[order], fallbacks
        )
