"""The observation: its fields, and their scale. Kernels write it and agents read it by name."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from radarjam_envs.adaptive.modes import MAX_PULSES, PARAMETERS
from radarjam_envs.adaptive.options import Intercept
from radarjam_envs.adaptive.patterns import longest_run
from radarjam_envs.adaptive.pulses import Pulse, StoredPulse
from radarjam_envs.adaptive.scenario import Jammer, Radar
from radarjam_envs.core.arrays import Array, ReadOnly, Record, Records, record
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.settings import FrozenDict, InputError

NONE = -1
"""The mode and level of an unlabelled round, and the jamming mode before one is held."""

MIN_RUN_CAP = 8


class Seen(Record):
    """What the jammer knows. docs/environments/pulse.md explains each field."""

    mode: float
    level: float
    latest: StoredPulse
    carrier_run: float
    pri_run: float
    pulses: float
    round_start: float
    jamming_mode: float
    scored: StoredPulse
    frequency_overlap: float
    time_overlap: float
    missed: float
    round_result: float
    last_jamming_mode: float
    last_result: float
    last_duration_ms: float


def _in_float32(dtype: np.dtype[Any]) -> Any:
    return (
        record(**{name: _in_float32(dtype[name]) for name in dtype.names}) if dtype.names else "f4"
    )


_OBSERVATION = _in_float32(Seen.dtype)

_PULSES = {"latest": PARAMETERS, "scored": tuple(f"scored_{name}" for name in PARAMETERS)}
FIELDS = tuple(field for name in Seen.dtype.names or () for field in _PULSES.get(name, [name]))
"""The name of each element of an observation."""

COUNTS = (
    "mode",
    "level",
    "carrier_run",
    "pri_run",
    "pulses",
    "round_start",
    "jamming_mode",
    "missed",
    "last_jamming_mode",
)
"""The fields that hold whole numbers."""


class ReceiverScale(Record):
    """A `Receiver`, for kernels."""

    offset: Seen
    unit: Seen
    per_unit: Seen
    error: StoredPulse
    low: StoredPulse
    high: StoredPulse
    run_tolerance: StoredPulse
    run_cap: float
    last_mode: int


class Receiver(ReadOnly):
    """The scale of observations: `physical = offset + unit * observed`, field by field.

    The pulse parameters span the radars' values and the jammer's grids with a margin, and map to
    [-1, 1]. The rest map to [0, 1]. Generated radars stay within it, so it is the same for all.
    """

    def __init__(
        self,
        radars: Sequence[Radar],
        jammer: Jammer,
        intercept: Intercept,
        wider: Mapping[Any, tuple[float, float]] = FrozenDict(),
    ) -> None:
        modes = [mode for radar in radars for mode in radar.modes]
        seen = {name: [mode.extent(name) for mode in modes] for name in PARAMETERS}
        for name, ends in wider.items():
            seen[name].append(ends)
        for name, grid in zip(("carrier_mhz", "pri_us"), jammer.unions(), strict=False):
            grids = grid, *(mode.choices(name) for mode in modes if getattr(mode.duel, name))
            seen[name] += [(each[0], each[-1]) for each in grids]
        self.ranges: Mapping[str, tuple[float, float]] = FrozenDict(
            {name: _with_margin(np.min(ends), np.max(ends)) for name, ends in seen.items()}
        )
        """The least and greatest value of each pulse parameter that the jammer can report."""
        self.errors = Pulse(*(getattr(intercept, name) for name in PARAMETERS))
        """The standard deviations of its measurements."""
        runs = [longest_run(each) for mode in modes for each in (mode.carrier_mhz, mode.pri_us)]
        self.run_cap = max(MIN_RUN_CAP, *runs)
        """Run lengths stop counting here."""
        self.labels = intercept.label
        """Whether it reports the radar's mode and level."""
        self.window_mhz = intercept.window_mhz
        """The width of the band around the jamming carrier that it hears, or None for all."""

        self._last_mode = len(jammer.modes) - 1
        dwell_ms = max(level.dwell_ms for radar in radars for level in radar.levels)
        pulses = min(MAX_PULSES, 1 + 1000 * dwell_ms // self.ranges["pri_us"][0])
        tops = dict.fromkeys(FIELDS, 1.0) | {
            "mode": max(1, len(radars[0].modes) - 1),
            "level": max(1, len(radars[0].levels) - 1),
            "carrier_run": self.run_cap,
            "pri_run": self.run_cap,
            "pulses": max(pulses, *(mode.duel.pulses or 0 for mode in modes)),
            "jamming_mode": max(1, self._last_mode),
            "last_jamming_mode": max(1, self._last_mode),
            "last_duration_ms": 2 * dwell_ms,
        }
        self.offset = np.zeros(len(FIELDS))
        self.unit = np.array(list(tops.values()), float)
        self._lowest = np.zeros(len(FIELDS))
        for index, field in enumerate(FIELDS):
            if span := self.ranges.get(field.removeprefix("scored_")):
                self.offset[index] = np.mean(span)
                self.unit[index] = np.ptp(span) / 2
            if span or field in ("mode", "level", "jamming_mode", "last_jamming_mode"):
                self._lowest[index] = -1.0
        self.seal()

    def space(self) -> spaces.Box:
        """The scaled observation space."""
        return spaces.Box(self._lowest.astype(np.float32), 1.0)

    def span(self, field: str) -> tuple[float, float]:
        """The least and greatest physical value of a field."""
        index = FIELDS.index(field)
        offset = self.offset[index]
        unit = self.unit[index]
        lowest = self._lowest[index]
        return float(lowest if field in COUNTS else offset + unit * lowest), float(offset + unit)

    def physical(self, observation: ArrayLike) -> dict[str, Any]:
        """An observation, or a batch of them, by field name and in physical units."""
        values = np.moveaxis(self.offset + self.unit * np.asarray(observation), -1, 0)
        return {
            field: np.rint(value).astype(np.int64) if field in COUNTS else value
            for field, value in zip(FIELDS, values, strict=True)
        }

    def compiled(self) -> Records[ReceiverScale]:
        """This receiver as one record."""
        packed = ReceiverScale.zeros(1)
        packed["offset"] = self.offset.view(Seen.dtype)
        packed["unit"] = self.unit.view(Seen.dtype)
        packed["per_unit"] = (1 / self.unit).view(Seen.dtype)
        packed["error"] = self.errors
        packed["low"], packed["high"] = zip(*self.ranges.values(), strict=True)
        # Two readings of one value differ by under three of their deviations 99.7% of the time.
        packed["run_tolerance"] = tuple(3 * 2**0.5 * error for error in self.errors)
        packed["run_cap"] = self.run_cap
        packed["last_mode"] = self._last_mode
        return packed


def _with_margin(low: float, high: float) -> tuple[float, float]:
    margin = 0.1 * max(high - low, 0.1 * high)
    return float(max(low - margin, low / 2)), float(high + margin)


_FLOAT32 = np.dtype(np.float32)
_SHAPE = (len(FIELDS),)


def checked_observation(observation: Any) -> Array:
    """One scaled observation, as the exact array that a kernel expects. It must be finite."""
    if not (
        type(observation) is np.ndarray
        and observation.dtype is _FLOAT32
        and observation.shape == _SHAPE
        and observation.flags.carray
    ):
        if (shape := np.shape(observation)) != _SHAPE:
            raise InputError(f"expected an observation of shape {_SHAPE}, got {shape}")
        observation = np.array(observation, _FLOAT32)
    if not math.isfinite(sum(observation.tolist())):  # Quicker than testing each element.
        raise InputError(f"an observation must be finite, got {observation}")
    return observation  # type: ignore[no-any-return]


@rule
def named(observation: Array) -> Seen:
    """An observation's memory as a record, whose fields have names."""
    return observation.view(_OBSERVATION)[0]  # type: ignore[no-any-return]


@rule
def physical_pulse(receiver: ReceiverScale, seen: StoredPulse) -> Pulse:
    """An observation's `latest` or `scored` pulse in physical units."""
    offset = receiver.offset.latest
    unit = receiver.unit.latest
    return Pulse(
        offset.carrier_mhz + unit.carrier_mhz * seen.carrier_mhz,
        offset.bandwidth_mhz + unit.bandwidth_mhz * seen.bandwidth_mhz,
        offset.pri_us + unit.pri_us * seen.pri_us,
        offset.width_us + unit.width_us * seen.width_us,
        offset.power_kw + unit.power_kw * seen.power_kw,
    )


@rule
def whole(observed: float, unit: float) -> int:
    """One of the `COUNTS`, from its scaled value. It rounds correctly down to -1."""
    return int(observed * unit + 1.5) - 1


@rule
def held_mode(receiver: ReceiverScale, seen: Seen) -> int:
    """The jamming mode that an observation shows as held, or `NONE`. It is always in range."""
    shown = whole(seen.jamming_mode, receiver.unit.jamming_mode)
    return min(max(shown, NONE), int(receiver.last_mode))
