"""A scenario: the link budget, the radar and the jammer, from TOML or from Python."""

import math
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from radarjam_envs.adaptive.model.link import dilution
from radarjam_envs.adaptive.modes import MAX_PULSES, Mode, State, Switching
from radarjam_envs.adaptive.patterns import (
    MAX_GRID,
    Grid,
    Magnitude,
    PowerGrid,
    grid_values,
    power_values,
)
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import (
    InputError,
    Name,
    NonNegative,
    Real,
    Settings,
    parse_file,
    unknown,
)

__all__ = [
    "Jammer",
    "JammingMode",
    "Level",
    "Link",
    "Mode",
    "Radar",
    "Scenario",
    "State",
    "Switching",
    "load_scenario",
]

MAX_MODES = 256
MAX_JAMMING_MODES = 16
MAX_ACTIONS = 1_000_000

BUILT_IN = Path(__file__).parent.parent / "scenarios"

AXES = ("carrier_mhz", "delay_us", "bandwidth_ratio", "width_ratio", "power_ratio")
"""What a jammer chooses for each pulse."""

Decibels = Annotated[Real, Field(ge=-200, le=200)]


class Link(Settings):
    """The constants of equations 1 to 3."""

    radar_gain_db: Decibels
    jammer_gain_db: Decibels
    radar_loss_db: Decibels
    jammer_loss_db: Decibels
    polarization: Annotated[Magnitude, Field(le=1)]
    range_km: Magnitude
    rcs_m2: Magnitude
    extra_jammer_loss_db: Decibels = 0.0

    def gain(self) -> float:
        """Equation 3: the linear JSR at equal powers, with all of the jamming on the pulse."""
        gains_db = self.jammer_gain_db - self.radar_gain_db
        losses_db = self.jammer_loss_db + self.extra_jammer_loss_db - self.radar_loss_db
        spreading = 4 * math.pi * (1000 * self.range_km) ** 2 / self.rcs_m2
        return math.pow(10, (gains_db - losses_db) / 10) * self.polarization * spreading


def pulses_in_dwell(pri_cycle_us: Array, dwell_ms: float) -> Array:
    """For each starting place in a PRI cycle, how many pulses' summed PRI fits in the dwell."""
    ends_us = np.concatenate([[0.0], pri_cycle_us, pri_cycle_us]).cumsum()
    length = len(pri_cycle_us)
    # The slack keeps a pulse that ends exactly on the dwell from being lost to rounding.
    cycles, rest_us = divmod(1000 * dwell_ms * (1 + 1e-12), ends_us[length])
    reach = np.searchsorted(ends_us, ends_us[:length] + rest_us, side="right") - 1
    counts: Array = cycles * length + reach - np.arange(length)
    return counts


class Level(Settings):
    """A threat level: its beam dwell and its modes, in the order that the radar tries them."""

    name: Name
    dwell_ms: Magnitude
    modes: Annotated[tuple[Mode, ...], Field(min_length=1, max_length=MAX_MODES)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for index, mode in enumerate(self.modes):
            pulses = pulses_in_dwell(mode.counted_pris_us(), self.dwell_ms)[0]
            if not 2 <= pulses <= MAX_PULSES:
                raise ValueError(
                    f"dwell_ms = {self.dwell_ms:g} holds {pulses:,.0f} pulses at the pri_us of "
                    f"modes[{index}]; a round needs at least 2, and the limit is {MAX_PULSES:,}"
                )
        return self


class Radar(Settings):
    """The threat levels from lowest to highest, and the thresholds that move between them."""

    escalate_above_sjr_db: Decibels
    retreat_below_sjr_db: Decibels
    jammed_below_sjr_db: Decibels | None = None
    """A single pulse under this SJR counts as jammed. The default is `escalate_above_sjr_db`."""
    levels: Annotated[tuple[Level, ...], Field(min_length=1, max_length=MAX_MODES)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.retreat_below_sjr_db > self.escalate_above_sjr_db:
            raise ValueError("retreat_below_sjr_db must not be above escalate_above_sjr_db")
        if len(self.modes) > MAX_MODES:
            raise ValueError(f"levels hold {len(self.modes)} modes, past the limit of {MAX_MODES}")
        count = len(self.modes)
        for place, mode in self._placed_modes():
            for key, draw in mode.switchings():
                if (highest := max(number for number, _ in draw)) >= count:
                    raise ValueError(
                        f"{place}.{key}: there is no mode {highest}; the last is {count - 1}"
                    )
        return self

    def _placed_modes(self) -> Iterator[tuple[str, Mode]]:
        for number, level in enumerate(self.levels):
            yield from (
                (f"levels[{number}].modes[{at}]", mode) for at, mode in enumerate(level.modes)
            )

    def check_against(self, jammer: "Jammer", path: str) -> None:
        """Raise if an `under` table names a jamming mode that this jammer lacks."""
        names = [mode.name.casefold() for mode in jammer.modes]
        for place, mode in self._placed_modes():
            for name in mode.under:
                if name.casefold() not in names:
                    raise ValueError(
                        f"{path}.{place}.under: {unknown('jamming mode', name, names)}"
                    )
            if len(set(map(str.casefold, mode.under))) < len(mode.under):
                raise ValueError(f"{path}.{place}.under: a jamming mode is named twice")

    def jammed_sjr_db(self) -> float:
        """`jammed_below_sjr_db`, or its default."""
        given = self.jammed_below_sjr_db
        return self.escalate_above_sjr_db if given is None else given

    @property
    def modes(self) -> list[Mode]:
        """Every mode, numbered from 0 in file order."""
        return [mode for level in self.levels for mode in level.modes]


class JammingMode(Settings):
    """The grids of one jamming mode. Ratios are to the last intercepted pulse."""

    name: Name
    carrier_mhz: Grid
    delay_us: Grid
    bandwidth_ratio: Grid
    width_ratio: Grid
    power_ratio: PowerGrid

    def grids(self) -> list[Array]:
        """The values of each of `AXES`."""
        return [
            *(grid_values(getattr(self, axis)) for axis in AXES[:-1]),
            power_values(self.power_ratio),
        ]

    def full_share(self) -> float:
        """Its highest `P_j / P_r` times the most of its energy that can land on a steady pulse."""
        _, _, bandwidths, widths, powers = self.grids()
        return float(powers[-1] / dilution(bandwidths[0]) / dilution(widths[0]))


class Jammer(Settings):
    """The jammer's modes, and what its power earns and costs."""

    modes: Annotated[tuple[JammingMode, ...], Field(min_length=1, max_length=MAX_JAMMING_MODES)]
    energy_cost: Annotated[NonNegative, Field(le=1e6)] = 0.0
    """What a round at the scenario's highest power costs."""
    full_jsr_db: Decibels | None = None
    """The JSR that earns the full reward. The default is the best against a steady pulse."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({mode.name.casefold() for mode in self.modes}) < len(self.modes):
            raise ValueError("each of modes needs a name of its own")
        if self.unions()[-1][-1] < 1e-9:
            raise ValueError("some mode needs a power_ratio of at least 1e-9")
        for axis, union in zip(AXES, self.unions(), strict=True):
            if len(union) > MAX_GRID:
                raise ValueError(
                    f"{axis} has {len(union):,} values, past the limit of {MAX_GRID:,}"
                )
        actions = sum(math.prod(map(len, mode.grids())) for mode in self.modes)
        if actions > MAX_ACTIONS:
            raise ValueError(
                f"the grids ({', '.join(AXES)}) give {actions:,} actions, "
                f"past the limit of {MAX_ACTIONS:,}"
            )
        return self

    def unions(self) -> list[Array]:
        """For each of `AXES`, the sorted union of all modes' values."""
        by_axis = zip(*(mode.grids() for mode in self.modes), strict=True)
        return [np.unique(np.concatenate(grids)) for grids in by_axis]


class Scenario(Settings):
    """Everything that defines a radar-against-jammer world."""

    link: Link
    radar: Radar
    jammer: Jammer

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.radar.check_against(self.jammer, "radar")
        return self

    def full_share(self) -> float:
        """The `P_j / P_r × X_f × X_t` that earns the full reward."""
        if self.jammer.full_jsr_db is None:
            return max(mode.full_share() for mode in self.jammer.modes)
        return math.pow(10, self.jammer.full_jsr_db / 10) / self.link.gain()


def built_in_scenarios() -> dict[str, Path]:
    """The scenario files that ship with the package, by name."""
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}


@lru_cache(maxsize=32)
def _parse(text: str) -> Scenario:
    return Scenario.parse(tomllib.loads(text))


def load_scenario(source: str | PathLike[str]) -> Scenario:
    """The scenario with this built-in name, or in this TOML file."""
    built_in = built_in_scenarios()
    path = Path(source).expanduser()
    if isinstance(source, str):
        path = built_in.get(source.casefold(), path)
    if not path.is_file():
        raise InputError(f"'{source}' is neither a file nor built in ({', '.join(built_in)})")
    return parse_file(path, _parse)


def _load_if_named(given: object) -> object:
    return load_scenario(given) if isinstance(given, str | PathLike) else given


GivenScenario = Annotated[Scenario, BeforeValidator(_load_if_named)]
"""A built-in name, a path, a mapping or a `Scenario`."""
