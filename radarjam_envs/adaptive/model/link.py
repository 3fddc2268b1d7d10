"""How much of a jamming pulse lands on a radar pulse: equations 3 to 7.

This is the one statement of the overlap rule. The oracle, the learners, the generator and the
duel's solver all call it.
"""

import math
from typing import NamedTuple

from radarjam_envs.adaptive.pulses import JammingPulse, Pulse
from radarjam_envs.core.compiling.inlining import rule

FLOOR_DB = -60.0


class Extent(NamedTuple):
    """A pulse in one domain: its carrier and bandwidth, or if `timed` its start and width."""

    timed: bool
    place: float
    span: float


class Effect(NamedTuple):
    """The shares of a radar pulse that are overlapped, and its JSR as a share of the full JSR."""

    frequency_overlap: float
    time_overlap: float
    jsr_fraction: float


@rule
def in_frequency(pulse: Pulse) -> Extent:
    """The band that a radar pulse takes up."""
    return Extent(False, pulse.carrier_mhz, pulse.bandwidth_mhz)


@rule
def in_time(pulse: Pulse) -> Extent:
    """The time that a radar pulse takes up, counted from the pulse before."""
    return Extent(True, pulse.pri_us, pulse.width_us)


@rule
def overlap(place: float, span: float, pulse: Extent) -> float:
    """Equations 6 and 7, for jamming with this place and span. A miss counts as 0.

    In this form, full cover is exact.
    """
    if pulse.timed:
        lead = pulse.place - place
        partial = min(span - lead, pulse.span + lead)
    else:
        partial = 0.5 * (span + pulse.span) - abs(place - pulse.place)
    return max(0.0, min(partial, min(span, pulse.span)))


@rule
def share_landed(place: float, span: float, pulse: Extent) -> float:
    """Equations 4 and 5: `X_f` or `X_t`, the share of the jamming that falls on the pulse."""
    return overlap(place, span, pulse) / span


@rule
def dilution(ratio: float) -> float:
    """1 over the highest `share_landed` of jamming that is `ratio` times as wide as the pulse."""
    return max(1.0, ratio)


def full_overlap_offsets(timed: bool, ratio: float, span: float) -> tuple[float, float]:
    """The range of a pulse's place, less the jamming's, over which `overlap` is at its highest."""
    spare = span * (ratio - 1)
    return (min(0, spare), max(0, spare)) if timed else (-abs(spare) / 2, abs(spare) / 2)


@rule
def jamming_effect(jamming: JammingPulse, strength_kw: float, pulse: Pulse) -> Effect:
    """Equation 3: JSR is proportional to `P_j / P_r` times `X_f` times `X_t`.

    `strength_kw` is the jamming's power times the link's gain, over the full JSR. With no power,
    nothing is overlapped.
    """
    overlap_mhz = overlap(jamming.carrier_mhz, jamming.bandwidth_mhz, in_frequency(pulse))
    overlap_us = overlap(jamming.delay_us, jamming.width_us, in_time(pulse))
    overlap_mhz, overlap_us = (overlap_mhz, overlap_us) if strength_kw > 0.0 else (0.0, 0.0)
    landed = strength_kw * overlap_mhz * overlap_us
    return Effect(
        overlap_mhz / pulse.bandwidth_mhz,
        overlap_us / pulse.width_us,
        landed / (pulse.power_kw * jamming.bandwidth_mhz * jamming.width_us),
    )


@rule
def paid_share(jsr_fraction: float) -> float:
    """JSR past the full JSR earns nothing more."""
    return min(1.0, jsr_fraction)


@rule
def decibels(jsr: float) -> float:
    """A linear JSR in dB, no lower than the floor."""
    return max(FLOOR_DB, 10.0 * math.log10(jsr)) if jsr > 0.0 else FLOOR_DB
