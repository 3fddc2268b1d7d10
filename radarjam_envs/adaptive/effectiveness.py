"""The paper's jamming-effectiveness evaluator: equations 14 to 18 and Table 3."""

import math

import numpy as np
from numpy.typing import ArrayLike

from radarjam_envs.adaptive.options import Evaluation
from radarjam_envs.adaptive.pulses import Pulse, StoredPulse, store_pulse
from radarjam_envs.core.arrays import Array, Record, Records
from radarjam_envs.core.compiling.inlining import rare_rule, rule
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.unpickling import WritableAfterUnpickle

INDICATORS = (
    "pri_us",
    "power_kw",
    "dwell_ms",
    "bandwidth_mhz",
    "width_us",
    "agility_range_mhz",
    "agility_speed",
)
"""The indicators of Table 3. A rise in any but the dwell counts in the jammer's favour."""

_DWELL = INDICATORS.index("dwell_ms")
_PENALTY = -10.0
_GAIN = 10.0


class Meter(Record):
    """What has been heard of the round in progress, and how many rounds the window has had."""

    sums: StoredPulse
    lowest_mhz: float
    highest_mhz: float
    last_mhz: float
    pulses: int
    runs: int
    rounds: int


@rule
def open_round(meter: Meter) -> None:
    """Forget the pulses heard so far."""
    store_pulse(meter.sums, Pulse(0.0, 0.0, 0.0, 0.0, 0.0))
    meter.lowest_mhz = math.inf
    meter.highest_mhz = -math.inf
    meter.last_mhz = math.inf
    meter.pulses = 0
    meter.runs = 0


@rule
def tally(meter: Meter, pulse: Pulse, same_within_mhz: float) -> None:
    """Take in one intercepted pulse."""
    meter.sums.pri_us += pulse.pri_us
    meter.sums.power_kw += pulse.power_kw
    meter.sums.bandwidth_mhz += pulse.bandwidth_mhz
    meter.sums.width_us += pulse.width_us
    meter.lowest_mhz = min(meter.lowest_mhz, pulse.carrier_mhz)
    meter.highest_mhz = max(meter.highest_mhz, pulse.carrier_mhz)
    meter.runs += abs(pulse.carrier_mhz - meter.last_mhz) > same_within_mhz
    meter.last_mhz = pulse.carrier_mhz
    meter.pulses += 1


@rule
def _indicators(meter: Meter, duration_ms: float) -> tuple[float, ...]:
    sums = meter.sums
    pulses = meter.pulses
    return (
        sums.pri_us / pulses,
        sums.power_kw / pulses,
        duration_ms,
        sums.bandwidth_mhz / pulses,
        sums.width_us / pulses,
        meter.highest_mhz - meter.lowest_mhz,
        meter.runs / pulses,
    )


@rule
def _differ(a: float, b: float, tolerance: float) -> bool:
    return a != b and abs(a - b) >= tolerance * max(abs(a), abs(b))


@rule
def _normalised(value: float, indicator: int, low: float, high: float) -> float:
    """Equation 16: an indicator on a scale from 0 to 1, on which more favours the jammer."""
    return (high - value if indicator == _DWELL else value - low) / (high - low)


@rare_rule
def _information(window: Array, indicator: int, tolerance: float) -> tuple[float, float, float]:
    """Equation 17 as `1 - e`, which is 0 for a constant indicator; and its least and greatest."""
    low = math.inf
    high = -math.inf
    for vector in window:
        low = min(low, vector[indicator])
        high = max(high, vector[indicator])
    if not _differ(low, high, tolerance):
        return 0.0, low, high
    total = 0.0
    weighted_logs = 0.0
    for vector in window:
        share = _normalised(vector[indicator], indicator, low, high)
        total += share
        weighted_logs += share * math.log(share) if share > 0.0 else 0.0
    entropy = (math.log(total) - weighted_logs / total) / math.log(len(window))
    return 1.0 - entropy, low, high


@rare_rule
def _judge(
    meter: Meter, ring: Array, indicators: Array | tuple[float, ...], tolerance: float
) -> float:
    """Equations 14, 15 and 18: the reward for the move from the last vector to this one."""
    before = ring[(meter.rounds - 1) % len(ring)]
    now = ring[meter.rounds % len(ring)]
    for indicator in range(len(now)):
        now[indicator] = indicators[indicator]
    meter.rounds += 1
    window = ring[: meter.rounds]
    weights = 0.0
    drift = 0.0
    squares = 0.0
    for indicator in range(len(now)):
        weight, low, high = _information(window, indicator, tolerance)
        weights += weight
        if weight > 0.0 and _differ(before[indicator], now[indicator], tolerance):
            move = _normalised(now[indicator], indicator, low, high)
            move -= _normalised(before[indicator], indicator, low, high)
            drift += weight * move
            squares += weight * move * move
    if squares == 0.0:
        return 0.0
    return _GAIN * math.sqrt(squares / weights) if drift > 0.0 else _PENALTY


@rare_rule
def close_round(meter: Meter, ring: Array, duration_ms: float, tolerance: float) -> float:
    """Measure the finished round, and judge it against the one before."""
    reward = _judge(meter, ring, _indicators(meter, duration_ms), tolerance)
    open_round(meter)
    return reward


@Kernel
def _measure(meters: Records[Meter], pulses: Array, same_within_mhz: float) -> tuple[float, ...]:
    meter = meters[0]
    open_round(meter)
    for carrier, bandwidth, pri, width, power in pulses:
        tally(meter, Pulse(carrier, bandwidth, pri, width, power), same_within_mhz)
    return _indicators(meter, meter.sums.pri_us / 1000)


@Kernel
def _update(meters: Records[Meter], ring: Array, indicators: Array, tolerance: float) -> float:
    return _judge(meters[0], ring, indicators, tolerance)


class EffectivenessEvaluator(WritableAfterUnpickle):
    """Scores jamming by how the radar's signal changed between two rounds, from -10 to 10.

    `window` is how many indicator vectors set the weights, the newest included. A difference
    under `tolerance` times an indicator's size counts as none.
    """

    def __init__(self, window: int = 10, tolerance: float = 0.05) -> None:
        self.settings = Evaluation.parse({"window": window, "tolerance": tolerance})
        self._meters = Meter.zeros(1)
        self._ring = np.zeros((self.settings.window, len(INDICATORS)))

    def measure(self, pulses: ArrayLike, same_within_mhz: float = 0.0) -> Array:
        """The `INDICATORS` of a round's pulses, each a row in the order of `Pulse`."""
        rows = np.array(pulses, np.float64, order="C")
        if rows.shape[1:] != (len(Pulse._fields),) or not len(rows) or not np.isfinite(rows).all():
            raise InputError(f"pulses must be one or more finite rows of {Pulse._fields}")
        return np.array(_measure.call(self._meters, rows, float(same_within_mhz)))

    def update(self, indicators: ArrayLike) -> float:
        """Add a round's indicators to the window, and return the reward. The first pays 0."""
        vector = np.array(indicators, np.float64)
        if vector.shape != (len(INDICATORS),) or not np.isfinite(vector).all():
            raise InputError(f"indicators must be finite values of {INDICATORS}")
        return float(_update.call(self._meters, self._ring, vector, self.settings.tolerance))

    @property
    def weights(self) -> Array:
        """Equation 18 over the window. They sum to 1, or are all 0 while nothing has changed."""
        window = self._ring[: self._meters["rounds"][0]]
        tolerance = self.settings.tolerance
        if not len(window):
            return np.zeros(len(INDICATORS))
        scores = np.array([_information(window, i, tolerance)[0] for i in range(len(INDICATORS))])
        return np.asarray(scores / (scores.sum() or 1.0))
