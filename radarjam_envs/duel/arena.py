"""The duel's arguments, and what both players know of it: every mode's choices."""

import math
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, model_validator

from radarjam_envs.adaptive.equipment import Equipment, nearest
from radarjam_envs.adaptive.model.building import compile_tables
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.observation import Receiver
from radarjam_envs.adaptive.options import Intercept, Options, StartMode
from radarjam_envs.adaptive.patterns import MAX_GRID
from radarjam_envs.adaptive.rules import Rules
from radarjam_envs.adaptive.scenario import MAX_ACTIONS, GivenScenario, Scenario
from radarjam_envs.core.arrays import Array, Record, read_only
from radarjam_envs.core.game import RADAR, Role
from radarjam_envs.core.settings import Count, InputError, NonNegative, Settings


class RadarChoice(Record):
    """The values that a radar mode uses for one index along each axis."""

    carrier_mhz: float
    pri_us: float


class DuelConstants(Record):
    """The action space that both players share may exceed the jammer's own."""

    hop_cost: float
    jammer_sizes: Annotated[Array, (int, 3)]


class DuelOptions(Settings):
    """What the duel takes, besides `render_mode`."""

    scenario: GivenScenario = Field(default="duel", validate_default=True)
    rounds: Count = 20
    start_mode: StartMode = 0
    hop_cost: Annotated[NonNegative, Field(le=1e6)] = 0.0
    """What the radar pays for a round in which it changes carrier on every pulse."""
    intercept: Intercept = Field(default_factory=Intercept)
    """How imperfectly the jammer hears the radar. The radar knows the truth."""
    rules: Rules | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rules and self.rules.next_pulse:
            raise ValueError("the duel takes no rules.next_pulse: its radar is a player")
        return self

    def pulse_options(self) -> Options:
        """The options of the `Pulse-v0` that this duel is built on."""
        return Options.parse({key: value for key, value in self if key != "hop_cost"})


class Arena(NamedTuple):
    """The public rules, at `env.unwrapped.arena`."""

    scenario: Scenario
    equipment: Equipment
    carriers_mhz: Array
    pris_us: Array
    """What a radar action's indices run over: the sorted union of all modes' grids."""
    own: tuple[tuple[Array, Array], ...]
    """For each radar mode, the indices of its own carriers and PRIs."""

    def action_space(self) -> "spaces.MultiDiscrete[np.int64]":
        """Jamming mode, carrier and delay; for the radar, nothing, carrier and PRI."""
        radar_sizes = 1, len(self.carriers_mhz), len(self.pris_us)
        return spaces.MultiDiscrete(np.maximum(self.equipment.sizes[:3], radar_sizes))

    def own_choices(self, role: Role, radar_mode: int, jamming_mode: int) -> tuple[Array, ...]:
        """The action indices of a side's own carriers, and of its PRIs or delays."""
        return self.own[radar_mode] if role == RADAR else self.equipment.own[jamming_mode][:2]

    def grids(self, role: Role) -> tuple[Array, ...]:
        """The carriers, and the PRIs or delays, that a side's action indices run over."""
        return (self.carriers_mhz, self.pris_us) if role == RADAR else self.equipment.unions[:2]

    def cannot_solve(self, role: Role) -> str:
        """What keeps a side from knowing the payoffs of the coming pulse, if anything does."""
        for name in ("reward", "jsr"):
            if name in self.equipment.scoring.replaced:
                return f"assumes the built-in rule, so it cannot play with rules.{name}"
        if role != RADAR and not self.equipment.receiver.labels:
            return "needs to know the radar's mode, so it cannot jam with intercept.label=False"
        return ""

    def flat_actions(self, role: Role) -> Array | None:
        """The action for each number of a side's flat form. The radar's go by carrier, then PRI."""
        if role != RADAR:
            return self.equipment.pulse_actions
        shape = 1, len(self.carriers_mhz), len(self.pris_us)
        return np.argwhere(np.ones(shape, np.bool_)) if math.prod(shape) <= MAX_ACTIONS else None

    def radars_equipment(self) -> Equipment:
        """The radar's choices as those of a jammer that has only its reward to go by.

        Each jamming mode has the radar's grids, so that a tabular jammer can play the radar.
        """
        scenario = self.scenario
        own = {"carrier_mhz": self.carriers_mhz.tolist(), "delay_us": self.pris_us.tolist()}
        modes = [dict(mode) | own for mode in scenario.jammer.modes]
        jammer = scenario.jammer.parse({"modes": modes})
        receiver = Receiver([scenario.radar], scenario.jammer, Intercept(), {})
        scoring = self.equipment.scoring._replace(replaced=("reward",))
        return Equipment(scenario.model_copy(update={"jammer": jammer}), receiver, scoring)

    def radar_masks(self, flat: bool) -> Array:
        """For each radar mode, its own actions, laid out for MaskablePPO."""
        sizes = (1, len(self.carriers_mhz), len(self.pris_us)) if flat else self.action_space().nvec
        masks = []
        for own in self.own:
            pairs = zip(sizes, (np.zeros(1), *own), strict=True)
            axes = [np.isin(np.arange(size), indices) for size, indices in pairs]
            masks.append(np.outer(*axes[1:]).ravel() if flat else np.concatenate(axes))
        return np.array(masks)

    def radar_action(self, carrier_mhz: float, pri_us: float) -> Array:
        """The radar's action that is nearest to these values."""
        return np.array([0, nearest(self.carriers_mhz, carrier_mhz), nearest(self.pris_us, pri_us)])


@lru_cache(maxsize=8)
def compile_arena(options: DuelOptions) -> tuple[Arena, Tables, Any, Any]:
    """The arena; the tables with its pulse counts; `choices[mode, index]`; and its constants.

    The tables have the jammer's intercept.
    """
    tables, equipment = compile_tables(options.pulse_options())
    if equipment.chosen[3:].any():
        raise InputError(
            "the duel needs a single bandwidth_ratio, width_ratio and power_ratio a jamming mode"
        )
    modes = options.scenario.radar.modes
    names = RadarChoice.dtype.names or ()
    grids = [[mode.choices(name) for name in names] for mode in modes]
    carriers, pris = (np.unique(np.concatenate(axis)) for axis in zip(*grids, strict=True))
    if max(len(carriers), len(pris)) > MAX_GRID:
        raise InputError(
            f"the duel's carrier_mhz or pri_us is past the limit of {MAX_GRID:,} values"
        )
    own = tuple((nearest(carriers, each[0]), nearest(pris, each[1])) for each in grids)
    arena = Arena(options.scenario, equipment, carriers, pris, own)

    sizes = arena.action_space().nvec
    rows = tables.rows.copy()
    choices = RadarChoice.zeros((len(modes), sizes.max()))
    for number, mode in enumerate(modes):
        for name, union, grid in zip(names, (carriers, pris), grids[number], strict=True):
            meant = union[np.arange(sizes.max()).clip(max=len(union) - 1)]
            choices[name][number] = grid[nearest(grid, meant)]
        if mode.duel.pulses:
            rows[tables.modes[number].first_row].pulses = mode.duel.pulses
    constants = np.array([(options.hop_cost, equipment.sizes[:3])], DuelConstants.dtype)
    return read_only((arena, tables._replace(rows=rows), choices, constants))
