"""What a jamming pulse does to a radar pulse, and what the jammer is paid for it."""

from radarjam_envs.adaptive.model import user_rules
from radarjam_envs.adaptive.model.jamming import Transmission
from radarjam_envs.adaptive.model.link import Effect, jamming_effect, paid_share
from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.adaptive.model.tables import ModeRow
from radarjam_envs.adaptive.pulses import Pulse
from radarjam_envs.adaptive.rules import Step
from radarjam_envs.core.compiling.inlining import rule


@rule
def effect_of(sim: Sim, i: int, sent: Transmission, pulse: Pulse) -> Effect:
    """Equations 3 to 7, or the user's `jsr` in their place."""
    effect = jamming_effect(sent.jamming, sent.strength_kw, pulse)
    if sim.rules.replaces_jsr:
        return user_rules.replaced_effect(sim, i, sent.jamming, pulse, effect)
    return effect


@rule
def is_jammed(mode: ModeRow, effect: Effect) -> bool:
    """Whether the pulse's own SJR is below `jammed_below_sjr_db`."""
    return effect.jsr_fraction > mode.jammed_above_fraction


@rule
def jamming_reward(
    mode: ModeRow, sent: Transmission, effect: Effect, scored_pulses: float
) -> float:
    """JSR less threat and energy. The division gives the rounds of all levels one worth."""
    return (paid_share(effect.jsr_fraction) - mode.threat_cost - sent.energy_cost) / scored_pulses


@rule
def paid(
    sim: Sim,
    i: int,
    default: float,
    mode: ModeRow,
    sent: Transmission,
    pulse: Pulse,
    effect: Effect,
    scored_pulses: float,
) -> float:
    """The built-in reward `default`, or what the user's `reward` makes of it."""
    if not sim.rules.replaces_reward:
        return default
    cover = effect.frequency_overlap * effect.time_overlap
    jsr = effect.jsr_fraction * sim.tables.constants[0].full_jsr
    jammed = is_jammed(mode, effect)
    step = Step(
        default,
        cover,
        jsr,
        mode.level,
        pulse,
        sent.jamming,
        jammed,
        mode.number,
        int(scored_pulses),
    )
    return user_rules.replaced_reward(sim, i, step)
