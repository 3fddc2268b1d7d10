"""How much of a jamming pulse lands on a radar pulse: equations 3 to 7."""

import math
from typing import NamedTuple

from radarjam_envs.adaptive.observation import Pulse
from radarjam_envs.core.compiling.kernels import rule

FLOOR_DB = -60.0


class JammingPulse(NamedTuple):
    """A jamming pulse. `strength_kw` is its power, scaled so that a result of 1 is the full JSR."""

    carrier_mhz: float
    bandwidth_mhz: float
    delay_us: float
    width_us: float
    strength_kw: float


class Effect(NamedTuple):
    """The shares of a radar pulse that are overlapped, and its JSR as a share of the full JSR."""

    frequency_overlap: float
    time_overlap: float
    jsr_fraction: float


@rule
def frequency_overlap(centre: float, span: float, other_centre: float, other_span: float) -> float:
    """Equation 6, with a miss counting as 0. In this form, full cover is exact."""
    partial = 0.5 * (span + other_span) - abs(centre - other_centre)
    return max(0.0, min(partial, min(span, other_span)))


@rule
def time_overlap(start: float, length: float, other_start: float, other_length: float) -> float:
    """Equation 7, likewise."""
    lead = other_start - start
    return max(0.0, min(min(length - lead, other_length + lead), min(length, other_length)))


@rule
def overlap(timed: bool, place: float, span: float, other_place: float, other_span: float) -> float:
    """The overlap in time or in frequency, for code that treats the two domains alike."""
    if timed:
        return time_overlap(place, span, other_place, other_span)
    return frequency_overlap(place, span, other_place, other_span)


@rule
def jamming_effect(jamming: JammingPulse, pulse: Pulse) -> Effect:
    """Equations 3 to 5: JSR is proportional to `P_j / P_r` times `X_f` times `X_t`."""
    overlap_mhz = frequency_overlap(
        jamming.carrier_mhz, jamming.bandwidth_mhz, pulse.carrier_mhz, pulse.bandwidth_mhz
    )
    overlap_us = time_overlap(jamming.delay_us, jamming.width_us, pulse.pri_us, pulse.width_us)
    landed = jamming.strength_kw * overlap_mhz * overlap_us
    return Effect(
        overlap_mhz / pulse.bandwidth_mhz,
        overlap_us / pulse.width_us,
        landed / (pulse.power_kw * jamming.bandwidth_mhz * jamming.width_us),
    )


@rule
def decibels(jsr: float) -> float:
    """A linear JSR in dB, no lower than the floor."""
    return max(FLOOR_DB, 10.0 * math.log10(jsr)) if jsr > 0.0 else FLOOR_DB
