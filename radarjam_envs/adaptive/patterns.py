"""How a radar's parameter moves from pulse to pulse, and the grids that a player chooses from."""

import math
from collections.abc import Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from radarjam_envs.adaptive.draws import weighted
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Count, Real, Settings

MAX_CYCLE = 10_000
"""The most pulses in one cycle of a pattern."""

MAX_GRID = 4_096
"""The most values in one grid, and in the union of all jamming modes' grids."""

Magnitude = Annotated[Real, Field(gt=0, le=1e9), Field(ge=1e-9)]
"""A positive physical value, within bounds that keep every product of them finite."""


class Range(Settings):
    """From `start` towards `stop` in steps of `step`, ending at or before `stop`."""

    start: Magnitude
    step: Real
    stop: Magnitude

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.step == 0 or (self.step < 0 and self.stop > self.start):
            raise ValueError(f"step {self.step:g} never leads from start to stop")
        if abs(self.stop - self.start) >= abs(self.step) * MAX_CYCLE:
            raise ValueError(
                f"step {self.step:g} gives more than the limit of {MAX_CYCLE:,} values"
            )
        return self

    def values(self) -> Array:
        """Every value in order, rounded so that 0.1 + 0.2 and 0.3 are one grid point."""
        span = self.stop - self.start
        steps = np.arange(math.floor(abs(span / self.step) + 1e-9) + 1)
        return (self.start + math.copysign(self.step, span) * steps).round(9)


class Reside(Settings):
    """Hold each value for its number of pulses: `reside = [[8500, 5], [9500, 5]]`."""

    reside: Annotated[tuple[tuple[Magnitude, Count], ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(pulses for _, pulses in self.reside) > MAX_CYCLE:
            raise ValueError(f"reside lasts longer than the limit of {MAX_CYCLE:,} pulses")
        return self


class Slide(Settings):
    """Step up or down, then start again: `slide = {start = 740, step = 40, stop = 900}`."""

    slide: Range


class Stagger(Settings):
    """Cycle through a list: `stagger = [1100, 1320, 1470]`."""

    stagger: Annotated[tuple[Magnitude, ...], Field(min_length=1, max_length=MAX_CYCLE)]


class Jitter(Settings):
    """Draw each pulse's value uniformly: `jitter = [8500, 11500]`."""

    jitter: tuple[Magnitude, Magnitude]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.jitter[0] > self.jitter[1]:
            raise ValueError("jitter must be [low, high], with low first")
        return self


class Choice(Settings):
    """Draw each pulse's value anew: `choice = [8500, 9500]`, or `[[8500, 3], [9500, 1]]`."""

    choice: Annotated[tuple[tuple[Magnitude, float], ...], BeforeValidator(weighted)]

    def values(self) -> list[float]:
        """The values that can be drawn."""
        return [value for value, weight in self.choice if weight]


def _pattern_kind(given: object) -> str | None:
    keys = type(given).model_fields if isinstance(given, Settings) else given
    if isinstance(keys, Mapping):
        return f"<{next(iter(keys))}>" if len(keys) == 1 else None
    return None if isinstance(given, list | tuple) else "<number>"


Pattern = Annotated[
    Annotated[Magnitude, Tag("<number>")]
    | Annotated[Reside, Tag("<reside>")]
    | Annotated[Slide, Tag("<slide>")]
    | Annotated[Stagger, Tag("<stagger>")]
    | Annotated[Jitter, Tag("<jitter>")]
    | Annotated[Choice, Tag("<choice>")],
    Discriminator(
        _pattern_kind,
        custom_error_type="pattern",
        custom_error_message="expected a number, or choice, reside, slide, stagger or jitter",
    ),
]


PulsePattern = Annotated[
    Annotated[Magnitude, Tag("<number>")]
    | Annotated[Jitter, Tag("<jitter>")]
    | Annotated[Choice, Tag("<choice>")],
    Discriminator(
        _pattern_kind,
        custom_error_type="pattern",
        custom_error_message="in a state, expected a number, a choice or a jitter",
    ),
]
"""A pattern that needs no memory of the pulses before."""


def mean(pattern: Pattern) -> float:
    """The mean of a pattern's values."""
    match pattern:
        case Jitter(jitter=(low, high)):
            return (low + high) / 2
        case Choice(choice=pairs):
            total = math.fsum(weight for _, weight in pairs)
            return math.fsum(value * weight for value, weight in pairs) / total
    return pattern if isinstance(pattern, float) else float(cycle(pattern).mean())


def cycle(pattern: Pattern) -> Array:
    """One cycle of a pattern's values. A jitter or a choice stands at its mean."""
    match pattern:
        case Reside(reside=stays):
            return np.array([value for value, pulses in stays for _ in range(pulses)])
        case Slide(slide=steps):
            return steps.values()
        case Stagger(stagger=values):
            return np.array(values)
        case Jitter() | Choice():
            return np.array([mean(pattern)])
    return np.array([pattern])


def values_of(pattern: Pattern) -> Array:
    """The values of a choice, or one cycle of any other pattern."""
    return np.array(pattern.values()) if isinstance(pattern, Choice) else cycle(pattern)


def spread(pattern: Pattern) -> float:
    """The width of the interval that a pattern jitters over, about its cycle."""
    return pattern.jitter[1] - pattern.jitter[0] if isinstance(pattern, Jitter) else 0.0


def extent(pattern: Pattern) -> tuple[float, float]:
    """The least and the greatest value of a pattern."""
    if isinstance(pattern, Jitter):
        return pattern.jitter
    if isinstance(pattern, float):
        return pattern, pattern
    values = values_of(pattern)
    return float(values.min()), float(values.max())


def longest_run(pattern: Pattern) -> int:
    """The most pulses in a row with one value. A steady value counts as 1."""
    twice = np.tile(cycle(pattern), 2)
    return int(np.diff(np.flatnonzero(np.diff(twice))).max(initial=1))


def _grid_kind(given: object) -> str:
    if isinstance(given, Mapping | Range):
        return "<range>"
    return "<list>" if isinstance(given, list | tuple | np.ndarray) else "<number>"


Grid = Annotated[
    Annotated[Magnitude, Tag("<number>")]
    | Annotated[tuple[Magnitude, ...], Field(min_length=1, max_length=MAX_GRID), Tag("<list>")]
    | Annotated[Range, Tag("<range>")],
    Discriminator(_grid_kind),
]


Power = Annotated[Real, Field(ge=0, le=1e9)]


class PowerRange(Range):
    """A range that may reach 0."""

    start: Power
    stop: Power


PowerGrid = Annotated[
    Annotated[Power, Tag("<number>")]
    | Annotated[tuple[Power, ...], Field(min_length=1, max_length=MAX_GRID), Tag("<list>")]
    | Annotated[PowerRange, BeforeValidator(dict), Tag("<range>")],
    Discriminator(_grid_kind),
]


def power_values(grid: PowerGrid) -> Array:
    """A grid of powers in ascending order. They can be small, so they are not rounded."""
    return np.unique(grid.values() if isinstance(grid, Range) else grid)


def grid_values(grid: Grid) -> Array:
    """A grid's distinct values in ascending order."""
    return np.unique(grid.values() if isinstance(grid, Range) else np.round(grid, 9))
