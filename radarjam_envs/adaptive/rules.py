"""`Rules`: your own functions in place of the built-in ones, and the named tuples that they get."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import cloudpickle
from pydantic import AfterValidator

from radarjam_envs.adaptive.patterns import Magnitude
from radarjam_envs.adaptive.pulses import SILENCE, JammingPulse, Pulse
from radarjam_envs.core.settings import FrozenDict, Settings

MEMORY_SIZE = 8
"""How many numbers of `memory` an episode has."""

RULE_NAMES = ("reward", "jsr", "next_pulse", "next_mode")

Parameter = Literal["carrier_mhz", "bandwidth_mhz", "pri_us", "width_us", "power_kw"]

_PULSE = Pulse(9000.0, 100.0, 1000.0, 80.0, 100.0)


class Step(NamedTuple):
    """What `reward` gets, for each scored pulse. Every field has a default, for your tests."""

    default: float = 0.0
    """The built-in reward."""
    cover: float = 0.0
    """The share of the pulse that was overlapped."""
    jsr: float = 0.0
    """The pulse's JSR, as a plain ratio."""
    level: int = 0
    pulse: Pulse = _PULSE
    jamming: JammingPulse = SILENCE
    jammed: bool = False
    """Whether the pulse's SJR is below `jammed_below_sjr_db`."""
    radar_mode: int = 0
    scored_pulses: int = 1
    """How many scored pulses the round has."""


class Encounter(NamedTuple):
    """What `jsr` gets: a radar pulse and the jamming pulse that meets it."""

    default: float = 0.0
    """The built-in JSR, as a plain ratio."""
    cover: float = 0.0
    frequency_overlap: float = 0.0
    time_overlap: float = 0.0
    """The shares of the radar pulse that are overlapped. `cover` is their product."""
    pulse: Pulse = _PULSE
    jamming: JammingPulse = SILENCE


class PulsePlan(NamedTuple):
    """What `next_pulse` gets before each pulse, pulse 0 included."""

    default: Pulse = _PULSE
    """The pulse that the scenario planned."""
    last_pulse: Pulse = _PULSE
    """The pulse before. When an episode starts, it is `default`."""
    last_jamming: JammingPulse = SILENCE
    """What met the last pulse. After a pulse 0 it is all zeros, in mode -1."""
    last_jsr: float = 0.0
    jammed: bool = False
    """Whether the last pulse was jammed."""
    number: int = 0
    """The coming pulse's place in its round."""
    radar_mode: int = 0
    level: int = 0


class RoundEnd(NamedTuple):
    """What `next_mode` gets after each round."""

    default: int = 0
    """The mode that the scenario chose."""
    radar_mode: int = 0
    level: int = 0
    jamming_mode: int = 0
    jsr: float = 0.0
    """The round's mean JSR, as a plain ratio."""
    round: int = 0


class Rules(Settings):
    """Plain functions, which are compiled with the values that they use when an env is made.

    `next_pulse` and `next_mode` also get `random`, which has a NumPy generator's `random`,
    `uniform`, `integers` and `normal`, and `memory`: eight numbers that each episode starts at 0.
    `reward` and `jsr` get `random` if they take a second argument.
    """

    reward: Callable[..., float] | None = None
    jsr: Callable[..., float] | None = None
    next_pulse: Callable[[PulsePlan, Any, Any], Pulse] | None = None
    next_mode: Callable[[RoundEnd, Any, Any], int] | None = None
    pulse_ranges: Annotated[
        dict[Parameter, tuple[Magnitude, Magnitude]], AfterValidator(FrozenDict)
    ] = FrozenDict()
    """Values beyond the scenario's that `next_pulse` may return. The observation's scale takes
    them in."""

    def replaced(self) -> dict[str, Callable[..., Any]]:
        """The functions that were given, by name."""
        return {name: getattr(self, name) for name in RULE_NAMES if getattr(self, name) is not None}

    def __reduce__(self) -> tuple[object, ...]:
        """Plain pickle would look for each function by its name, and a fixed one has none."""
        return _unpickled, (cloudpickle.dumps(dict(self)),)


def _unpickled(pickled: bytes) -> Rules:
    return Rules(**cloudpickle.loads(pickled))
