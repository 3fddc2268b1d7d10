"""What a choice earns in one domain, worked out from an intercepted pulse or from the reward."""

import numpy as np

from radarjam_agents.jammers.compiled import Scalars
from radarjam_envs.adaptive.equipment import ChoiceGrid, Equipment, JammerArrays
from radarjam_envs.adaptive.indexing import TableIndex
from radarjam_envs.adaptive.model.link import (
    Extent,
    dilution,
    in_frequency,
    in_time,
    paid_share,
    share_landed,
)
from radarjam_envs.adaptive.observation import Seen, physical_pulse, whole
from radarjam_envs.adaptive.pulses import store_pulse
from radarjam_envs.core.compiling.inlining import rule


@rule
def _least_dilution(grid: ChoiceGrid, mode: int) -> float:
    return dilution(grid.choices[int(grid.starts[mode])].ratio)


@rule
def score(grid: ChoiceGrid, mode: int, index: int, last_span: float, pulse: Extent) -> float:
    """`X_f` or `X_t` for a mode's choice, as a share of the best that the mode can do."""
    choice = grid.choices[int(grid.starts[mode]) + index]
    landed = share_landed(choice.place, choice.ratio * last_span, pulse)
    return min(1.0, _least_dilution(grid, mode) * landed) * choice.power_share


@rule
def mode_strength(jammer: JammerArrays, mode: int) -> float:
    """The mode's best JSR as a share of the full JSR. Times two scores, it gives a pulse's."""
    diluted = _least_dilution(jammer.frequency, mode) * _least_dilution(jammer.time, mode)
    return float(jammer.strengths[mode] / diluted)


@rule
def result_of(jammer: JammerArrays, mode: int, x_f: float, x_t: float) -> float:
    """What a pulse with these two scores is paid, before costs."""
    return paid_share(mode_strength(jammer, mode) * x_f * x_t)


@rule
def note_action(jammer: JammerArrays, scalars: Scalars, seen: Seen) -> None:
    """Keep what will be needed to score the action that is being taken."""
    receiver = jammer.receiver[0]
    store_pulse(scalars.last_pulse, physical_pulse(receiver, seen.latest))
    label = whole(seen.mode, receiver.unit.mode) + 1
    scalars.label = min(max(label, 0), len(scalars.reward_ranges) - 1)
    scalars.acted = scalars.exploring


@rule
def can_score(scalars: Scalars, seen: Seen) -> bool:
    """Whether the step just taken shows how good its choices of frequency and time were."""
    return scalars.plays_pulses and (scalars.learns_from_reward or not seen.missed)


@rule
def reward_score(scalars: Scalars, reward: float) -> float:
    """A reward of any scale as a score from 0 to 1, among those met in the same radar mode."""
    known = scalars.reward_ranges[scalars.label]
    known[0] = min(known[0], reward)
    known[1] = max(known[1], reward)
    return float((reward - known[0]) / (known[1] - known[0])) if known[1] > known[0] else 0.5


@rule
def scores_earned(
    jammer: JammerArrays, scalars: Scalars, seen: Seen, frequency: int, time: int
) -> tuple[float, float]:
    """The scores of the two choices that were just played."""
    pulse = physical_pulse(jammer.receiver[0], seen.scored)
    last = scalars.last_pulse
    return (
        score(jammer.frequency, scalars.mode, frequency, last.bandwidth_mhz, in_frequency(pulse)),
        score(jammer.time, scalars.mode, time, last.width_us, in_time(pulse)),
    )


def finest_index(equipment: Equipment, field: str) -> TableIndex:
    """Bins that tell a field's values apart as finely as the receiver allows, whatever the grid."""
    receiver = equipment.receiver
    width = max(float(np.ptp(receiver.span(field))) / 64, 4 * getattr(receiver.errors, field))
    return TableIndex(equipment, [field], {field: width})
