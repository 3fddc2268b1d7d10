"""Compile a user's `Rules`, and call each with a check on what it returns."""

import math
from typing import Any

import numpy as np

from radarjam_envs.adaptive import rules as public
from radarjam_envs.adaptive.model.link import Effect
from radarjam_envs.adaptive.model.state import CompiledRules, RuleMemory, Sim
from radarjam_envs.adaptive.pulses import (
    SILENCE,
    JammingPulse,
    Pulse,
    load_jamming,
    load_pulse,
    store_jamming,
    store_pulse,
)
from radarjam_envs.adaptive.rules import Encounter, PulsePlan, RoundEnd, Rules, Step
from radarjam_envs.core.compiling.inlining import compiled_method, rule, wide
from radarjam_envs.core.compiling.random_argument import Random, as_random
from radarjam_envs.core.compiling.user_functions import RuleError, user_rule


@rule
def _number(value: float) -> float:
    return value + 0.0


@rule
def _new_pulse(
    carrier_mhz: float, bandwidth_mhz: float, pri_us: float, width_us: float, power_kw: float
) -> Pulse:
    """A pulse of floats, even from whole numbers: Numba takes any other mix for another type."""
    return Pulse(
        np.float64(carrier_mhz),
        np.float64(bandwidth_mhz),
        np.float64(pri_us),
        np.float64(width_us),
        np.float64(power_kw),
    )


@rule
def _as_pulse(pulse: Pulse) -> Pulse:
    return _new_pulse(
        pulse.carrier_mhz, pulse.bandwidth_mhz, pulse.pri_us, pulse.width_us, pulse.power_kw
    )


def _replace(
    self: Pulse,
    carrier_mhz: Any = None,
    bandwidth_mhz: Any = None,
    pri_us: Any = None,
    width_us: Any = None,
    power_kw: Any = None,
) -> Pulse:
    return _new_pulse(
        self.carrier_mhz if carrier_mhz is None else carrier_mhz,
        self.bandwidth_mhz if bandwidth_mhz is None else bandwidth_mhz,
        self.pri_us if pri_us is None else pri_us,
        self.width_us if width_us is None else width_us,
        self.power_kw if power_kw is None else power_kw,
    )


compiled_method(Pulse, _replace)


@rule
def _keep_default(given: Any, random: Any = None, memory: Any = None) -> Any:
    return given.default


_EXTRAS = Random(None), np.zeros(public.MEMORY_SIZE)
_FORMS: dict[str, tuple[Any, ...]] = {
    "reward": ((Step(),), _number, "a number"),
    "jsr": ((Encounter(),), _number, "a number"),
    "next_pulse": ((PulsePlan(), *_EXTRAS), _as_pulse, "a Pulse"),
    "next_mode": ((RoundEnd(), *_EXTRAS), _number, "a mode's number"),
}
"""For each rule: arguments like those that it gets, and what it must return."""


def compile_rules(rules: Rules | None, plain: bool) -> CompiledRules:
    """The kernels' form of `rules`, with the values that the functions use now."""
    given = rules.replaced() if rules else {}
    values: dict[str, Any] = {"plain": plain, "replace": _replace}
    for name, (examples, convert, returns) in _FORMS.items():
        values[f"replaces_{name}"], values[name] = name in given, _keep_default
        if name in given:
            values[name] = user_rule(
                f"rules.{name}", given[name], examples, convert, returns, {Pulse: _new_pulse}
            )
    return CompiledRules(**values)


@rule
def replaced_effect(sim: Sim, jamming: JammingPulse, pulse: Pulse, effect: Effect) -> Effect:
    """The effect with the JSR that the `jsr` rule gives."""
    in_frequency, in_time, full_jsr = (
        effect.frequency_overlap,
        effect.time_overlap,
        sim.tables.constants[0].full_jsr,
    )
    default = effect.jsr_fraction * full_jsr
    jsr = _number(
        sim.rules.jsr(
            Encounter(default, in_frequency * in_time, in_frequency, in_time, pulse, jamming)
        )
    )
    if not 0.0 <= jsr <= 1e100:
        raise RuleError("rules.jsr returned NaN, or a value that is negative or past 1e100")
    return Effect(in_frequency, in_time, effect.jsr_fraction if jsr == default else jsr / full_jsr)


@rule
def replaced_reward(sim: Sim, step: Step) -> float:
    """What the `reward` rule gives."""
    reward = _number(sim.rules.reward(step))
    if not math.isfinite(reward):
        raise RuleError("rules.reward returned NaN or infinity")
    return reward


@rule
def forget(memory: RuleMemory, stream: int) -> None:
    """Start an episode's memory."""
    memory.stream = stream
    memory.numbers[:] = 0.0
    store_jamming(memory.last_jamming, SILENCE)
    memory.last_jsr = 0.0


@rule
def remember(memory: RuleMemory, pulse: Pulse, jamming: JammingPulse, jsr: float) -> None:
    """Note what became of a pulse, for the next call of `next_pulse`."""
    store_pulse(memory.last_pulse, pulse)
    store_jamming(memory.last_jamming, jamming)
    memory.last_jsr = jsr


@rule
def replaced_pulse(sim: Sim, i: int, planned: Pulse) -> Pulse:
    """The pulse that the `next_pulse` rule sends."""
    state, memory, receiver = sim.states[i], sim.memories[i], sim.tables.constants[0].receiver
    mode, number = sim.tables.modes[state.mode], int(state.seen.pulses)
    last = planned if state.round == 0 and number == 0 else load_pulse(memory.last_pulse)
    jamming = load_jamming(memory.last_jamming)
    plan = PulsePlan(
        planned, last, jamming, memory.last_jsr, state.jammed > 0, number, mode.number, mode.level
    )
    pulse = _as_pulse(sim.rules.next_pulse(plan, as_random(memory), memory.numbers))
    low, high, inside = load_pulse(receiver.low), load_pulse(receiver.high), True
    for place in range(len(pulse)):
        inside &= (low[place] <= pulse[place]) & (pulse[place] <= high[place])
    if not inside:
        raise RuleError(
            "rules.next_pulse returned NaN, or a value outside equipment.receiver.ranges; "
            "Rules(pulse_ranges=...) widens them"
        )
    return pulse


@rule
def replaced_mode(sim: Sim, i: int, planned: int, jsr: float) -> int:
    """The number of the mode that the `next_mode` rule moves to."""
    state, memory = sim.states[i], sim.memories[i]
    mode = sim.tables.modes[state.mode]
    end = RoundEnd(planned, mode.number, mode.level, wide(state.held), jsr, wide(state.round))
    number = _number(sim.rules.next_mode(end, as_random(memory), memory.numbers))
    if not (0 <= number < sim.tables.constants[0].radar_modes and number == int(number)):
        raise RuleError(
            "rules.next_mode returned what is not the number of one of the radar's modes"
        )
    return int(number)
