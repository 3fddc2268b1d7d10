"""What a choice earns in one domain, worked out from an intercepted pulse alone."""

from radarjam_agents.jammers.compiled import Scalars
from radarjam_envs.adaptive.equipment import ChoiceGrid, JammerArrays
from radarjam_envs.adaptive.model.link import Extent, dilution, in_frequency, in_time, share_landed
from radarjam_envs.adaptive.observation import Seen, physical_pulse
from radarjam_envs.core.compiling.inlining import rule


@rule
def _least_dilution(grid: ChoiceGrid, mode: int) -> float:
    return dilution(grid.choices[int(grid.starts[mode])].ratio)


@rule
def score(grid: ChoiceGrid, mode: int, index: int, last_span: float, pulse: Extent) -> float:
    """`X_f` or `X_t` for a mode's choice, as a share of the best that the mode can do."""
    choice = grid.choices[int(grid.starts[mode]) + index]
    landed = share_landed(choice.place, choice.ratio * last_span, pulse)
    return min(1.0, _least_dilution(grid, mode) * landed)


@rule
def mode_strength(jammer: JammerArrays, mode: int) -> float:
    """The mode's best JSR as a share of the full JSR. Times two scores, it gives a pulse's."""
    diluted = _least_dilution(jammer.frequency, mode) * _least_dilution(jammer.time, mode)
    return float(jammer.strengths[mode] / diluted)


@rule
def scores_earned(
    jammer: JammerArrays, scalars: Scalars, seen: Seen, frequency: int, time: int
) -> tuple[float, float]:
    """The scores of the two choices that were just played."""
    pulse, last = physical_pulse(jammer.receiver[0], seen.scored), scalars.last_pulse
    return (
        score(jammer.frequency, scalars.mode, frequency, last.bandwidth_mhz, in_frequency(pulse)),
        score(jammer.time, scalars.mode, time, last.width_us, in_time(pulse)),
    )
