"""A jammer that never explores: an intercepted pulse shows what every action would have scored."""

from typing import Any, NamedTuple

import numpy as np

from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.compiled import MIND, CompiledJammer, compile_jammer
from radarjam_agents.jammers.forecast import Cue, Forecaster, forecast, pick, revise
from radarjam_agents.jammers.scoring import mode_strength, read
from radarjam_agents.jammers.table import Table, open_row
from radarjam_envs.adaptive.equipment import JammerArrays, flat_action
from radarjam_envs.adaptive.indexing import TableIndex, state_index
from radarjam_envs.adaptive.observation import (
    NONE,
    held_mode,
    named,
    physical_pulse,
    store_pulse,
    whole,
)
from radarjam_envs.core.arrays import Array, record
from radarjam_envs.core.compiling.kernels import rule

_MIND = record(**MIND, size="i8", heard="f8")

_RESULT = record(mean="f4", this_round="f4")
"""What a jamming mode earns against a radar mode."""

_UNHEARD, _ROUND_STEP = -1, 0.6


class Brain(NamedTuple):
    mind: Array
    jammer: JammerArrays
    modes: Table
    frequency: Forecaster
    time: Forecaster


@rule
def _result(brain: Brain, mode: int, frequency: Array, time: Array) -> float:
    """What a mode's best-looking action is worth, by these scores or forecasts."""
    f = pick(brain.frequency.outlook, brain.jammer.frequency, mode)
    t = pick(brain.time.outlook, brain.jammer.time, mode)
    return float(mode_strength(brain.jammer, mode) * frequency[f] * time[t])


@rule
def _choose_mode(brain: Brain, row: int) -> int:
    """The mode that has done best against this radar mode, or else on the first forecast."""
    best, top = 0, -1.0
    for mode in range(len(brain.jammer.strengths)):
        value = float(brain.modes.cells[row, mode].mean)
        if not brain.modes.rows[row].visits:
            value = _result(brain, mode, brain.frequency.outlook, brain.time.outlook)
        if value > top + 1e-4:
            best, top = mode, value
    return best


@rule
def _act(brain: Brain, observation: Array) -> int:
    mind, jammer, seen, head = brain.mind[0], brain.jammer, named(observation), brain.modes.head[0]
    receiver, unit = jammer.receiver[0], jammer.receiver[0].unit
    if seen.round_start or not head.used:
        # The mode table's digits are the label, then the two of a pulse's size.
        mind.size, mind.heard = state_index(brain.modes.digits[1:], observation), 0.0
        head.row = open_row(brain.modes, mind, observation, 0)
        for result in brain.modes.cells[head.row]:
            result.this_round = 0.0

    last, heard = physical_pulse(receiver, seen.latest), seen.round_start or not seen.missed
    label, number = whole(seen.mode, unit.mode), whole(seen.pulses, unit.pulses)
    carrier = state_index(brain.frequency.digits, observation) if heard else _UNHEARD
    pri = state_index(brain.time.digits, observation) if heard else _UNHEARD
    carrier_cue = Cue(mind.size, label, number, carrier, whole(seen.carrier_run, unit.carrier_run))
    pri_cue = Cue(mind.size, label, number, pri, whole(seen.pri_run, unit.pri_run))
    forecast(brain.frequency, carrier_cue, read(last, False))
    forecast(brain.time, pri_cue, read(last, True))

    held = held_mode(receiver, seen)
    mode = mind.mode = _choose_mode(brain, head.row) if held == NONE else held
    store_pulse(mind.last, last)
    mind.acted = True
    f = pick(brain.frequency.outlook, jammer.frequency, mode) - jammer.frequency.starts[mode]
    return flat_action(
        jammer, mode, f, pick(brain.time.outlook, jammer.time, mode) - jammer.time.starts[mode]
    )


@rule
def _observe(brain: Brain, observation: Array, reward: float) -> None:
    mind, seen, row = brain.mind[0], named(observation), brain.modes.head[0].row
    results = brain.modes.cells[row]
    if mind.acted and not seen.missed:
        pulse = physical_pulse(brain.jammer.receiver[0], seen.scored)
        revise(brain.frequency, mind.mode, mind.last.bandwidth_mhz, read(pulse, False))
        revise(brain.time, mind.mode, mind.last.width_us, read(pulse, True))
        mind.heard += 1.0
        for mode in range(len(results)):
            results[mode].this_round += _result(
                brain, mode, brain.frequency.scores, brain.time.scores
            )
    if mind.acted and seen.round_start and mind.heard:
        brain.modes.rows[row].visits += 1
        step = max(_ROUND_STEP, 1.0 / brain.modes.rows[row].visits)
        for result in results:
            result.mean += step * (result.this_round / mind.heard - result.mean)
    mind.acted = False


class Counterfactual(CompiledJammer):
    """Updates every action of every jamming mode from each pulse. It ignores the reward.

    It has no exploration to stop, so it goes on adapting after `eval`.
    """

    name = "counterfactual"
    kernels = compile_jammer(_act, _observe)

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        if self.form == "round":
            raise UnsupportedEnv("counterfactual needs to hear single pulses")
        equipment, receiver = self.equipment, self.equipment.receiver
        # Values are told apart as finely as the receiver allows, whatever the action grid.
        widths = {
            field: max(
                float(np.ptp(receiver.span(field))) / 64, 4 * getattr(receiver.errors, field)
            )
            for field in ("carrier_mhz", "pri_us")
        }
        by_mode = TableIndex(equipment, ("mode", "bandwidth_mhz", "width_us"))
        self.brain = Brain(
            self.new_mind(_MIND),
            equipment.arrays,
            Table.new(by_mode, 1, len(equipment.modes), _RESULT),
            Forecaster.new(
                equipment.arrays.frequency, TableIndex(equipment, ["carrier_mhz"], widths)
            ),
            Forecaster.new(equipment.arrays.time, TableIndex(equipment, ["pri_us"], widths)),
        )
