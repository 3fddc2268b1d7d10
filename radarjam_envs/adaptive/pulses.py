"""A radar pulse and a jamming pulse: as values, and as stored in records."""

from typing import NamedTuple

from radarjam_envs.core.arrays import Record
from radarjam_envs.core.compiling.inlining import rule


class Pulse(NamedTuple):
    """A radar pulse. Its PRI is the gap before it."""

    carrier_mhz: float
    bandwidth_mhz: float
    pri_us: float
    width_us: float
    power_kw: float


class JammingPulse(NamedTuple):
    """A jamming pulse in jamming mode number `mode`. Its delay counts from the last radar pulse."""

    carrier_mhz: float
    bandwidth_mhz: float
    delay_us: float
    width_us: float
    power_kw: float
    mode: int


SILENCE = JammingPulse(0.0, 0.0, 0.0, 0.0, 0.0, -1)
"""What meets pulse 0 of a round."""


class StoredPulse(Record):
    """A `Pulse`, or any other number for each of its parameters."""

    carrier_mhz: float
    bandwidth_mhz: float
    pri_us: float
    width_us: float
    power_kw: float


class StoredJamming(Record):
    """A `JammingPulse`."""

    carrier_mhz: float
    bandwidth_mhz: float
    delay_us: float
    width_us: float
    power_kw: float
    mode: int


@rule
def load_pulse(stored: StoredPulse) -> Pulse:
    """A stored pulse as a value."""
    return Pulse(
        stored.carrier_mhz, stored.bandwidth_mhz, stored.pri_us, stored.width_us, stored.power_kw
    )


@rule
def store_pulse(stored: StoredPulse, pulse: Pulse) -> None:
    """Write a pulse into a record."""
    stored.carrier_mhz, stored.bandwidth_mhz, stored.pri_us = pulse[:3]
    stored.width_us, stored.power_kw = pulse[3:]


@rule
def load_jamming(stored: StoredJamming) -> JammingPulse:
    """A stored jamming pulse as a value."""
    return JammingPulse(
        stored.carrier_mhz,
        stored.bandwidth_mhz,
        stored.delay_us,
        stored.width_us,
        stored.power_kw,
        stored.mode,
    )


@rule
def store_jamming(stored: StoredJamming, jamming: JammingPulse) -> None:
    """Write a jamming pulse into a record."""
    stored.carrier_mhz, stored.bandwidth_mhz, stored.delay_us = jamming[:3]
    stored.width_us, stored.power_kw, stored.mode = jamming[3:]
