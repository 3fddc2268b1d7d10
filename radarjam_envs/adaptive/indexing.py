"""An observation as a row of a table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.adaptive.observation import COUNTS, FIELDS, checked_observation
from radarjam_envs.core.arrays import Array, Record, Records
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError, unknown

DEFAULT_FIELDS = ("mode", "carrier_mhz", "carrier_run", "pri_us", "pri_run", "jamming_mode")


class Digit(Record):
    """One field of an index. Its bin is `observation[position] * gain + bias`, rounded down."""

    position: int
    gain: float
    bias: float
    count: int


class Bins(NamedTuple):
    """`count` bins of one field, in physical units: bin `k` is centred on `first + k * width`."""

    first: float
    width: float
    count: int  # type: ignore[assignment]


def _default_bins(equipment: Equipment, field: str, width: float | None) -> Bins:
    low, high = equipment.receiver.span(field)
    parameter = field.removeprefix("scored_")
    grid = {"carrier_mhz": equipment.carriers_mhz, "pri_us": equipment.delays_us}.get(parameter)
    if width is None and field in COUNTS:
        width = 1.0
    elif width is None and grid is not None and len(grid) > 1:
        width = max(float(np.diff(grid).min()), (high - low) / 64)
    elif width is None:
        width = max((high - low) / 32, 4 * getattr(equipment.receiver.errors, parameter, 0.0))
    if not 0 < width < math.inf:
        raise InputError(f"the bin width of {field} must be positive, got {width}")
    anchor = low if grid is None else float(grid[0])
    first, last = (math.floor((end - anchor) / width + 0.5) for end in (low, high))
    return Bins(anchor + first * width, width, last - first + 1)


class TableIndex:
    """Maps an observation to an integer below `size`, with the first field varying slowest.

    A whole-numbered field has a bin for each value. Carrier and PRI bins are centred on the
    jammer's grid and one grid step wide, but no finer than 1/64 of the receiver's range. Other
    fields get 1/32 of their range, or four deviations of the measurement if that is wider.
    `widths` overrides any of these, and `bins` states the result.
    """

    def __init__(
        self,
        equipment: Equipment,
        fields: Sequence[str] = DEFAULT_FIELDS,
        widths: Mapping[str, float] | None = None,
    ) -> None:
        widths = widths or {}
        for field in (*fields, *widths):
            if field not in FIELDS:
                raise unknown("observation field", field, FIELDS)
        self.bins = {field: _default_bins(equipment, field, widths.get(field)) for field in fields}
        self.size = math.prod(bins.count for bins in self.bins.values())
        if self.size > 2**56:
            raise InputError(f"the fields {', '.join(fields)} give over 2**56 table states")
        receiver = equipment.receiver
        digits = []
        for field, (first, width, count) in self.bins.items():
            at = FIELDS.index(field)
            # The small lift sends a value on an edge to the upper bin, however float32 rounded it.
            bias = (receiver.offset[at] - first) / width + 0.5 + 1e-4
            digits.append((at, receiver.unit[at] / width, bias, count))
        self.digits: Any = np.array(digits, Digit.dtype)

    def __call__(self, observation: ArrayLike) -> int:
        return int(_index_of.call(self.digits, checked_observation(observation)))


def checked_digits(digits: Array) -> Any:
    """The digits that a file holds, or an error if they point outside an observation."""
    if not np.isin(digits["position"], range(len(FIELDS))).all():
        raise InputError("a table's bins do not fit the observation")
    return digits.astype(Digit.dtype, order="C")


@rule
def state_index(digits: Records[Digit], observation: Array) -> int:
    """`TableIndex`, for kernels."""
    index = 0
    for digit in digits:
        place = int(observation[digit.position] * digit.gain + digit.bias)
        index = index * digit.count + min(max(place, 0), digit.count - 1)
    return int(index)


@Kernel
def _index_of(digits: Records[Digit], observation: Array) -> int:
    return state_index(digits, observation)
