"""A scenario: the link budget, the radar and the jammer, from TOML or from Python."""

import math
import tomllib
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from radarjam_envs.adaptive.model.link import dilution
from radarjam_envs.adaptive.patterns import (
    MAX_GRID,
    Grid,
    Magnitude,
    Pattern,
    cycle,
    extent,
    grid_values,
    spread,
)
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Count, InputError, Name, Real, Settings

MAX_PULSES = 10_000
MAX_MODES = 256
MAX_JAMMING_MODES = 16
MAX_ACTIONS = 1_000_000
MAX_FILE_BYTES = 1_000_000

BUILT_IN = Path(__file__).parent.parent / "scenarios"

PARAMETERS = ("carrier_mhz", "bandwidth_mhz", "pri_us", "width_us", "power_kw")
"""What describes a radar pulse."""

AXES = ("carrier_mhz", "delay_us", "bandwidth_ratio", "width_ratio")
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


class Agility(Settings):
    """What a radar may choose from in the duel. The defaults are its patterns' own values."""

    carrier_mhz: Grid | None = None
    pri_us: Grid | None = None
    pulses: Annotated[Count, Field(ge=2, le=MAX_PULSES)] | None = None
    """In a round, pulse 0 included. The default is what the patterns fit in the dwell."""


class Mode(Settings):
    """One of the radar's work modes: a pattern for each parameter of its pulses."""

    carrier_mhz: Pattern
    bandwidth_mhz: Pattern
    pri_us: Pattern
    width_us: Pattern
    power_kw: Pattern
    duel: Agility = Field(default_factory=Agility)

    def choices(self, parameter: str) -> Array:
        """The carriers or PRIs open to this mode in the duel. A jitter gives seven even steps."""
        pattern, grid = getattr(self, parameter), getattr(self.duel, parameter, None)
        if grid is not None:
            return grid_values(grid)
        values = np.linspace(*extent(pattern), 7) if spread(pattern) else cycle(pattern)
        return np.unique(values.round(9))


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
            pulses = pulses_in_dwell(cycle(mode.pri_us), self.dwell_ms)[0]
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
    levels: Annotated[tuple[Level, ...], Field(min_length=1, max_length=MAX_MODES)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.retreat_below_sjr_db > self.escalate_above_sjr_db:
            raise ValueError("retreat_below_sjr_db must not be above escalate_above_sjr_db")
        if len(self.modes) > MAX_MODES:
            raise ValueError(f"levels hold {len(self.modes)} modes, past the limit of {MAX_MODES}")
        return self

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
    power_ratio: Magnitude

    def grids(self) -> list[Array]:
        """The values of each of `AXES`."""
        return [grid_values(getattr(self, axis)) for axis in AXES]

    def full_share(self) -> float:
        """`P_j / P_r` times the most of its energy that it can put on a steady pulse."""
        _, _, bandwidths, widths = self.grids()
        return float(self.power_ratio / dilution(bandwidths[0]) / dilution(widths[0]))


class Jammer(Settings):
    """The jammer's modes."""

    modes: Annotated[tuple[JammingMode, ...], Field(min_length=1, max_length=MAX_JAMMING_MODES)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({mode.name.casefold() for mode in self.modes}) < len(self.modes):
            raise ValueError("each of modes needs a name of its own")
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
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        return _parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 at byte {error.start}; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _load_if_named(given: Any) -> Any:
    return load_scenario(given) if isinstance(given, str | PathLike) else given


GivenScenario = Annotated[Scenario, BeforeValidator(_load_if_named)]
"""A built-in name, a path, a mapping or a `Scenario`."""
