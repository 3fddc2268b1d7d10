"""A jammer that never explores: an intercepted pulse shows what every action would have scored."""

from typing import NamedTuple

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.compiled import CompiledJammer, Scalars, compile_jammer
from radarjam_agents.jammers.forecast import Forecaster, PulseFeatures, best_index, forecast, revise
from radarjam_agents.jammers.scoring import finest_index, result_of
from radarjam_agents.jammers.table import Table, open_row
from radarjam_envs.adaptive.equipment import JammerArrays, flat_action
from radarjam_envs.adaptive.indexing import TableIndex, state_index
from radarjam_envs.adaptive.model.link import in_frequency, in_time
from radarjam_envs.adaptive.observation import NONE, held_mode, named, physical_pulse, whole
from radarjam_envs.adaptive.pulses import store_pulse
from radarjam_envs.core.arrays import Array, Float32, Record, Records
from radarjam_envs.core.compiling.inlining import double, rule

_UNHEARD = -1
_ROUND_STEP = 0.6


class CounterfactualScalars(Scalars):
    """What `counterfactual` keeps of the round in play."""

    size: int
    """The bin of the bandwidth and width of its first pulse."""
    heard: float
    """How many pulses have been heard since that one."""


class ModeResult(Record):
    """What a jamming mode earns against a radar mode."""

    mean: Float32
    this_round: Float32


class CounterfactualArrays(NamedTuple):
    """All that the compiled rules of `counterfactual` use."""

    scalars: Records[CounterfactualScalars]
    jammer: JammerArrays
    modes: Table
    frequency: Forecaster
    time: Forecaster


@rule
def _result(agent: CounterfactualArrays, mode: int, frequency: Array, time: Array) -> float:
    """What a mode's best-looking action is worth, by these scores or forecasts."""
    f = best_index(agent.frequency.predictions, agent.jammer.frequency, mode)
    t = best_index(agent.time.predictions, agent.jammer.time, mode)
    return result_of(agent.jammer, mode, double(frequency[f]), double(time[t]))


@rule
def _choose_mode(agent: CounterfactualArrays, row: int) -> int:
    """The mode that has done best against this radar mode, or else on the first forecast."""
    best = 0
    top = -1.0
    for mode in range(len(agent.jammer.strengths)):
        value = float(agent.modes.cells[row, mode].mean)
        if not agent.modes.rows[row].visits:
            value = _result(agent, mode, agent.frequency.predictions, agent.time.predictions)
        if value > top + 1e-4:
            best = mode
            top = value
    return best


@rule
def _act(agent: CounterfactualArrays, observation: Array) -> int:
    scalars = agent.scalars[0]
    jammer = agent.jammer
    seen = named(observation)
    head = agent.modes.head[0]
    receiver = jammer.receiver[0]
    unit = jammer.receiver[0].unit
    if seen.round_start or not head.used:
        # The mode table's digits are the label, then the two of a pulse's size.
        scalars.size = state_index(agent.modes.digits[1:], observation)
        scalars.heard = 0.0
        head.row = open_row(agent.modes, scalars, observation, 0)
        for result in agent.modes.cells[head.row]:
            result.this_round = 0.0

    last = physical_pulse(receiver, seen.latest)
    heard = seen.round_start or not seen.missed
    label = whole(seen.mode, unit.mode)
    number = whole(seen.pulses, unit.pulses)
    carrier = state_index(agent.frequency.digits, observation) if heard else _UNHEARD
    pri = state_index(agent.time.digits, observation) if heard else _UNHEARD
    carrier_features = PulseFeatures(
        scalars.size, label, number, carrier, whole(seen.carrier_run, unit.carrier_run)
    )
    pri_features = PulseFeatures(
        scalars.size, label, number, pri, whole(seen.pri_run, unit.pri_run)
    )
    forecast(agent.frequency, carrier_features, in_frequency(last))
    forecast(agent.time, pri_features, in_time(last))

    held = held_mode(receiver, seen)
    mode = scalars.mode = _choose_mode(agent, head.row) if held == NONE else held
    store_pulse(scalars.last_pulse, last)
    scalars.acted = True
    f = best_index(agent.frequency.predictions, jammer.frequency, mode)
    t = best_index(agent.time.predictions, jammer.time, mode)
    return flat_action(
        jammer, mode, f - jammer.frequency.starts[mode], t - jammer.time.starts[mode]
    )


@rule
def _observe(agent: CounterfactualArrays, observation: Array, reward: float) -> None:
    scalars = agent.scalars[0]
    seen = named(observation)
    row = agent.modes.head[0].row
    results = agent.modes.cells[row]
    if scalars.acted and not seen.missed:
        pulse = physical_pulse(agent.jammer.receiver[0], seen.scored)
        revise(agent.frequency, scalars.mode, scalars.last_pulse.bandwidth_mhz, in_frequency(pulse))
        revise(agent.time, scalars.mode, scalars.last_pulse.width_us, in_time(pulse))
        scalars.heard += 1.0
        for mode in range(len(results)):
            results[mode].this_round += _result(
                agent, mode, agent.frequency.scores, agent.time.scores
            )
    if scalars.acted and seen.round_start and scalars.heard:
        agent.modes.rows[row].visits += 1
        step = max(_ROUND_STEP, 1.0 / agent.modes.rows[row].visits)
        for result in results:
            result.mean += step * (result.this_round / scalars.heard - result.mean)
    scalars.acted = False


class Counterfactual(CompiledJammer):
    """Updates every action of every jamming mode from each pulse. It ignores the reward.

    It has no exploration to stop, so it goes on adapting after `eval`.
    """

    name = "counterfactual"
    kernels = compile_jammer(_act, _observe)

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        if self.form == "round":
            raise UnsupportedEnv("counterfactual needs to hear single pulses")
        if cause := self.needs_the_reward():
            raise UnsupportedEnv(
                f"counterfactual learns from overlaps alone, so it cannot play with {cause}"
            )
        equipment = self.equipment
        by_mode = TableIndex(equipment, ("mode", "bandwidth_mhz", "width_us"))
        self.agent_arrays = CounterfactualArrays(
            self.new_scalars(CounterfactualScalars),
            equipment.arrays,
            Table.new(by_mode, 1, len(equipment.modes), ModeResult.dtype),
            Forecaster.new(equipment.arrays.frequency, finest_index(equipment, "carrier_mhz")),
            Forecaster.new(equipment.arrays.time, finest_index(equipment, "pri_us")),
        )
