"""Compile a user's `Rules`, and call each with a check on what it returns."""

import inspect
import math
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import overload

from radarjam_envs.adaptive import rules as public
from radarjam_envs.adaptive.model.link import Effect, decibels
from radarjam_envs.adaptive.model.state import CompiledRules, JsrInfo, RuleMemory, Sim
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
from radarjam_envs.core.arrays import record
from radarjam_envs.core.compiling.inlining import INLINED, compiled_method, rule, wide
from radarjam_envs.core.compiling.random_argument import Random, as_random
from radarjam_envs.core.compiling.user_functions import RuleError, plain_function, user_rule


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
    carrier_mhz: float | None = None,
    bandwidth_mhz: float | None = None,
    pri_us: float | None = None,
    width_us: float | None = None,
    power_kw: float | None = None,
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


@rule
def _reward_alone(sim: Sim, i: int, step: Step) -> float:
    return sim.rules.reward(step)


@rule
def _reward_with_random(sim: Sim, i: int, step: Step) -> float:
    return sim.rules.reward(step, as_random(sim.memories[i]))


@rule
def _jsr_alone(sim: Sim, i: int, encounter: Encounter) -> float:
    return sim.rules.jsr(encounter)


@rule
def _jsr_with_random(sim: Sim, i: int, encounter: Encounter) -> float:
    """The jammer's own estimate of a pulse meets the same draws as the pulse did."""
    draws = sim.memories[i].jsr_draws
    draws.stream = draws.seed
    return sim.rules.jsr(encounter, as_random(draws))


_EXTRAS = Random(RuleMemory.zeros(1)[0]), np.zeros(public.MEMORY_SIZE)
_FORMS: dict[str, tuple[Any, ...]] = {
    "reward": ((Step(),), _number, "a number"),
    "jsr": ((Encounter(),), _number, "a number"),
    "next_pulse": ((PulsePlan(), *_EXTRAS), _as_pulse, "a Pulse"),
    "next_mode": ((RoundEnd(), *_EXTRAS), _number, "a mode's number"),
}
"""For each rule: arguments like those that it gets, and what it must return."""


def _takes_random(function: FunctionType) -> bool:
    """Whether a `reward` or a `jsr` takes `random`. A default, as in `k=k`, is left alone."""
    second = list(inspect.signature(function, follow_wrapped=False).parameters.values())[1:2]
    return any(
        each.kind <= each.POSITIONAL_OR_KEYWORD
        and (each.default is each.empty or each.name == "random")
        for each in second
    )


def compile_rules(rules: Rules | None, plain: bool, fixed_order: bool = False) -> CompiledRules:
    """The kernels' form of `rules`, with the values that the functions use now."""
    given = rules.replaced() if rules else {}
    values: dict[str, Any] = {"plain": plain, "fixed_order": fixed_order, "replace": _replace}
    drawing = {"next_pulse", "next_mode"} & given.keys()
    for name, (examples, convert, returns) in _FORMS.items():
        values[f"replaces_{name}"] = name in given
        values[name] = _keep_default
        if name in given:
            function = plain_function(f"rules.{name}", given[name])
            if len(examples) == 1 and _takes_random(function):
                drawing.add(name)
                examples += _EXTRAS[:1]
            values[name] = user_rule(
                f"rules.{name}", function, examples, convert, returns, {Pulse: _new_pulse}
            )
    return CompiledRules(
        call_reward=_reward_with_random if "reward" in drawing else _reward_alone,
        call_jsr=_jsr_with_random if "jsr" in drawing else _jsr_alone,
        reward_draws="reward" in drawing,
        jsr_draws="jsr" in drawing,
        has_memory=bool(drawing),
        **values,
    )


def fixed_rules(rules: Rules, compiled: CompiledRules) -> Rules:
    """`rules` with the values that they had when they were `compiled`, whatever changes later."""
    return rules.model_copy(update={name: getattr(compiled, name) for name in rules.replaced()})


@rule
def replaced_effect(
    sim: Sim, i: int, jamming: JammingPulse, pulse: Pulse, effect: Effect
) -> Effect:
    """The effect with the JSR that the `jsr` rule gives."""
    in_frequency = effect.frequency_overlap
    in_time = effect.time_overlap
    full_jsr = sim.tables.constants[0].full_jsr
    default = effect.jsr_fraction * full_jsr
    encounter = Encounter(default, in_frequency * in_time, in_frequency, in_time, pulse, jamming)
    jsr = _number(sim.rules.call_jsr(sim, i, encounter))
    if not 0.0 <= jsr <= 1e100:
        raise RuleError("rules.jsr returned NaN, or a value that is negative or past 1e100")
    return Effect(in_frequency, in_time, effect.jsr_fraction if jsr == default else jsr / full_jsr)


def info_type(usual: np.dtype[np.void], rules: CompiledRules) -> np.dtype[np.void]:
    """The dtype of a world's `info` under these rules, given its `usual` one."""
    parts = (usual, JsrInfo.dtype) if rules.replaces_jsr else (usual,)
    return record(**{name: part[name] for part in parts for name in part.names or ()})


def report_jsr(info: Any, jsr: float, jammed: bool) -> None:
    """Fill in `JsrInfo`'s fields, where `info` has them."""
    if "jsr_db" in info.dtype.names:
        _write_jsr(info, jsr, jammed)


def _write_jsr(info: JsrInfo, jsr: float, jammed: bool) -> None:
    info.jsr_db = decibels(jsr)
    info.jammed = jammed


@overload(report_jsr, **INLINED)
def _compiled_report_jsr(info: Any, jsr: Any, jammed: Any) -> Any:
    return _write_jsr if "jsr_db" in info.fields else lambda info, jsr, jammed: None


@rule
def replaced_reward(sim: Sim, i: int, step: Step) -> float:
    """What the `reward` rule gives."""
    reward = _number(sim.rules.call_reward(sim, i, step))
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
    state = sim.states[i]
    memory = sim.memories[i]
    receiver = sim.tables.constants[0].receiver
    mode = sim.tables.modes[state.mode]
    number = int(state.seen.pulses)
    last = planned if state.round == 0 and number == 0 else load_pulse(memory.last_pulse)
    jamming = load_jamming(memory.last_jamming)
    plan = PulsePlan(
        planned, last, jamming, memory.last_jsr, state.jammed > 0, number, mode.number, mode.level
    )
    pulse = _as_pulse(sim.rules.next_pulse(plan, as_random(memory), memory.numbers))
    low = load_pulse(receiver.low)
    high = load_pulse(receiver.high)
    inside = True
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
    state = sim.states[i]
    memory = sim.memories[i]
    mode = sim.tables.modes[state.mode]
    end = RoundEnd(planned, mode.number, mode.level, wide(state.held), jsr, wide(state.round))
    number = _number(sim.rules.next_mode(end, as_random(memory), memory.numbers))
    if not (0 <= number < sim.tables.constants[0].radar_modes and number == int(number)):
        raise RuleError(
            "rules.next_mode returned what is not the number of one of the radar's modes"
        )
    return int(number)
