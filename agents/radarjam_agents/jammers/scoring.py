"""What a choice earns in one domain, worked out from an intercepted pulse alone."""

from typing import NamedTuple

from radarjam_envs.adaptive.equipment import ChoiceGrid, JammerArrays
from radarjam_envs.adaptive.model.link import overlap
from radarjam_envs.adaptive.observation import Pulse, physical_pulse
from radarjam_envs.core.arrays import Record
from radarjam_envs.core.compiling.kernels import rule


class Reading(NamedTuple):
    """A pulse in one domain: its carrier and bandwidth, or if `timed` its PRI and width."""

    timed: bool
    place: float
    span: float


@rule
def read(pulse: Pulse, timed: bool) -> Reading:
    """One domain of a pulse."""
    if timed:
        return Reading(True, pulse.pri_us, pulse.width_us)
    return Reading(False, pulse.carrier_mhz, pulse.bandwidth_mhz)


@rule
def _least_spread(grid: ChoiceGrid, mode: int) -> float:
    """1 over the highest `X_f` or `X_t` that the mode can reach against a steady pulse."""
    return float(max(1.0, grid.choices[grid.starts[mode]].ratio))


@rule
def score(grid: ChoiceGrid, mode: int, index: int, last_span: float, pulse: Reading) -> float:
    """Equation 4 or 5 for a mode's choice, as a share of the best that the mode can do."""
    choice = grid.choices[grid.starts[mode] + index]
    span = choice.ratio * last_span
    landed = overlap(pulse.timed, choice.place, span, pulse.place, pulse.span)
    return float(min(1.0, _least_spread(grid, mode) * landed / span))


@rule
def mode_strength(jammer: JammerArrays, mode: int) -> float:
    """The mode's best JSR as a share of the full JSR. Times two scores, it gives a result."""
    spread = _least_spread(jammer.frequency, mode) * _least_spread(jammer.time, mode)
    return float(jammer.strengths[mode] / spread)


@rule
def earned(jammer: JammerArrays, mind: Record, seen: Record, f: int, t: int) -> tuple[float, float]:
    """The scores of the two choices just played in `mind.mode`, after the pulse `mind.last`."""
    pulse = physical_pulse(jammer.receiver[0], seen.scored)
    return (
        score(jammer.frequency, mind.mode, f, mind.last.bandwidth_mhz, read(pulse, False)),
        score(jammer.time, mind.mode, t, mind.last.width_us, read(pulse, True)),
    )
