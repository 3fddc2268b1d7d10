"""A radar's work mode: its patterns or states, and where it goes after a round."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from radarjam_envs.adaptive.draws import ModeDraw, StateDraw
from radarjam_envs.adaptive.patterns import (
    Choice,
    Grid,
    Jitter,
    Pattern,
    PulsePattern,
    cycle,
    extent,
    grid_values,
    mean,
    values_of,
)
from radarjam_envs.adaptive.pulses import Pulse
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Count, FrozenDict, Name, Settings, unknown

MAX_PULSES = 10_000
MAX_STATES = 4_096

PARAMETERS = Pulse._fields
"""What describes a radar pulse."""

OUTCOMES = ("on_escalate", "on_hold", "on_retreat")
"""The three ways in which a round can end."""


class Agility(Settings):
    """What a radar may choose from in the duel. The defaults are its patterns' own values."""

    carrier_mhz: Grid | None = None
    pri_us: Grid | None = None
    pulses: Annotated[Count, Field(ge=2, le=MAX_PULSES)] | None = None
    """In a round, pulse 0 included. The default is what the patterns fit in the dwell."""


class State(Settings):
    """One state of a mode that is a state machine. What it omits comes from its mode."""

    name: Name
    carrier_mhz: PulsePattern | None = None
    bandwidth_mhz: PulsePattern | None = None
    pri_us: PulsePattern | None = None
    width_us: PulsePattern | None = None
    power_kw: PulsePattern | None = None
    next: StateDraw | None = None
    """The default is the following state, and the first after the last."""
    if_jammed: StateDraw | None = None
    """Takes the place of `next` after a jammed pulse."""


class Switching(Settings):
    """Draws of the next mode's number, for each way in which a round can end."""

    on_escalate: ModeDraw | None = None
    on_hold: ModeDraw | None = None
    on_retreat: ModeDraw | None = None


class Mode(Switching):
    """One of the radar's work modes: a pattern for each parameter of its pulses, or `states`."""

    carrier_mhz: Pattern
    bandwidth_mhz: Pattern
    pri_us: Pattern
    width_us: Pattern
    power_kw: Pattern
    states: Annotated[tuple[State, ...], Field(max_length=MAX_STATES)] = ()
    under: Annotated[dict[Name, Switching], AfterValidator(FrozenDict)] = FrozenDict()
    """For a jamming mode's name, what replaces this mode's own switching."""
    duel: Agility = Field(default_factory=Agility)

    @model_validator(mode="before")
    @classmethod
    def _leave_to_states(cls, given: Any) -> Any:
        """A parameter that every state gives need not be repeated in the mode."""
        states = given.get("states") if isinstance(given, Mapping) else None
        if not isinstance(states, list | tuple) or not states:
            return given
        for name in set(PARAMETERS).difference(given):
            values = [
                each.get(name) if isinstance(each, Mapping) else getattr(each, name, None)
                for each in states
            ]
            if all(value is not None for value in values):
                given = {**given, name: values[0]}
        return given

    @model_validator(mode="after")
    def _check_states(self) -> Self:
        for name in PARAMETERS if self.states else ():
            if not isinstance(getattr(self, name), float | Choice | Jitter):
                raise ValueError(f"in a mode with states, {name} is a number, a choice or a jitter")
        numbers = self.state_numbers()
        for number, state in enumerate(self.states):
            if numbers[state.name.casefold()] != number:
                raise ValueError(f"states[{number}]: the name {state.name!r} is used twice")
            for key in ("next", "if_jammed"):
                for name, _ in getattr(state, key) or ():
                    if name.casefold() not in numbers:
                        raise ValueError(
                            f"states[{number}].{key}: {unknown('state', name, numbers)}"
                        )
        return self

    def state_numbers(self) -> dict[str, int]:
        """Each state's place, by its name in lower case."""
        return {
            state.name.casefold(): number
            for number, state in reversed(list(enumerate(self.states)))
        }

    def patterns(self, parameter: str) -> list[Pattern]:
        """A parameter's pattern in each state, or the mode's own if it has no states."""
        own = getattr(self, parameter)
        return [getattr(state, parameter) or own for state in self.states] or [own]

    def extent(self, parameter: str) -> tuple[float, float]:
        """The least and the greatest value of a parameter."""
        lows, highs = zip(*map(extent, set(self.patterns(parameter))), strict=True)
        return min(lows), max(highs)

    def counted_pris_us(self) -> Array:
        """One cycle of PRIs as pulses are counted. With states, that is the mean of theirs."""
        if self.states:
            return np.array([np.mean([mean(each) for each in self.patterns("pri_us")])])
        return cycle(self.pri_us)

    def switchings(self) -> Iterator[tuple[str, ModeDraw]]:
        """Every draw of the next mode that it gives, with its key in the file."""
        tables = {f"under.{name}.": each for name, each in self.under.items()}
        for prefix, each in ({"": self} | tables).items():
            yield from ((prefix + key, draw) for key in OUTCOMES if (draw := getattr(each, key)))

    def is_cyclic(self) -> bool:
        """Whether it has no states, choices or switching of its own: at most, it jitters."""
        chooses = any(isinstance(getattr(self, name), Choice) for name in PARAMETERS)
        return not (self.states or chooses or any(self.switchings()))

    def choices(self, parameter: str) -> Array:
        """The carriers or PRIs open to this mode in the duel. A jitter gives seven even steps."""
        if (grid := getattr(self.duel, parameter, None)) is not None:
            return grid_values(grid)
        values = [_duel_values(each) for each in set(self.patterns(parameter))]
        return np.unique(np.concatenate(values).round(9))


def _duel_values(pattern: Pattern) -> Array:
    return np.linspace(*pattern.jitter, 7) if isinstance(pattern, Jitter) else values_of(pattern)
