"""The floor that a paper must beat: expect whatever followed the longest matching history."""

from typing import NamedTuple

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.compiled import CompiledJammer, Scalars, compile_jammer
from radarjam_agents.jammers.follower import best_choice
from radarjam_agents.jammers.scoring import finest_index, note_action, result_of
from radarjam_envs.adaptive.equipment import JammerArrays, flat_action
from radarjam_envs.adaptive.experts import fold
from radarjam_envs.adaptive.indexing import Digit, checked_digits, state_index
from radarjam_envs.adaptive.model.link import Extent, in_frequency, in_time
from radarjam_envs.adaptive.observation import NONE, held_mode, named, physical_pulse
from radarjam_envs.adaptive.pulses import Pulse
from radarjam_envs.adaptive.scenario import MAX_MODES
from radarjam_envs.core.arrays import Array, Record, Records, UInt64
from radarjam_envs.core.compiling.inlining import rule, unsigned
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import below

_LONGEST = 12
_SLOTS = 2**17
_RESULT_STEP = 0.05


class Successor(Record):
    """The carrier or PRI that last followed the history with this hash."""

    tag: UInt64
    place: float


class NGramTable(NamedTuple):
    """One domain's successors. A new history takes the slot of an old one with the same hash."""

    digits: Records[Digit]
    follows: Records[Successor]
    tags: Array
    """The hash of the last 0, 1, 2, … values of this round."""

    def saved(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        return {"digits": self.digits, "follows": self.follows}

    def restored(self, digits: Array, follows: Array) -> "NGramTable":
        """This table with what `saved` returned."""
        if follows.shape != self.follows.shape:
            raise InputError("its histories do not fit this agent")
        self.follows[:] = follows
        return self._replace(digits=checked_digits(digits))


class NGramArrays(NamedTuple):
    """All that the compiled rules of `n-gram` use."""

    scalars: Records[Scalars]
    jammer: JammerArrays
    frequency: NGramTable
    time: NGramTable
    results: Array
    """For each label, what each jamming mode could lately have earned in this episode, or -1."""


@rule
def _expected(table: NGramTable, last: Extent, value: int, label: int, round_start: bool) -> Extent:
    """Add the last pulse to the history, and look up what follows. With no match, it repeats."""
    tags = table.tags
    if round_start:
        tags[:] = fold(label, -2)
    for length in range(_LONGEST, 0, -1):
        tags[length] = fold(tags[length - 1], value + 64 * length)
    for length in range(_LONGEST, 0, -1):
        found = table.follows[tags[length] & unsigned(_SLOTS - 1)]
        if found.tag == tags[length]:
            return Extent(last.timed, found.place, last.span)
    return last


@rule
def _remember(table: NGramTable, place: float) -> None:
    for length in range(1, _LONGEST + 1):
        entry = table.follows[table.tags[length] & unsigned(_SLOTS - 1)]
        entry.tag = table.tags[length]
        entry.place = place


@rule
def _note_results(agent: NGramArrays, pulse: Pulse) -> None:
    """Take in what each jamming mode could have earned against this pulse."""
    jammer = agent.jammer
    results = agent.results[agent.scalars[0].label]
    for mode in range(len(results)):
        x_f = best_choice(jammer.frequency, mode, in_frequency(pulse))[1]
        x_t = best_choice(jammer.time, mode, in_time(pulse))[1]
        step = 1.0 if results[mode] < 0.0 else _RESULT_STEP
        results[mode] += step * (result_of(jammer, mode, x_f, x_t) - results[mode])


@rule
def _act(agent: NGramArrays, observation: Array) -> int:
    scalars = agent.scalars[0]
    jammer = agent.jammer
    seen = named(observation)
    note_action(jammer, scalars, seen)
    last = physical_pulse(jammer.receiver[0], seen.latest)
    starting = seen.round_start > 0
    heard = starting or not seen.missed
    mode = held_mode(jammer.receiver[0], seen)
    if heard and len(jammer.strengths) > 1:
        _note_results(agent, last)
    if mode == NONE:
        mode = int(np.argmax(agent.results[scalars.label]))
    carrier = state_index(agent.frequency.digits, observation) if heard else -1
    pri = state_index(agent.time.digits, observation) if heard else -1
    band = _expected(agent.frequency, in_frequency(last), carrier, scalars.label, starting)
    slot = _expected(agent.time, in_time(last), pri, scalars.label, starting)
    scalars.acted = True
    return flat_action(
        jammer,
        mode,
        best_choice(jammer.frequency, mode, band)[0],
        best_choice(jammer.time, mode, slot)[0],
    )


@rule
def _observe(agent: NGramArrays, observation: Array, reward: float) -> None:
    scalars = agent.scalars[0]
    seen = named(observation)
    carriers = agent.jammer.frequency.choices
    if scalars.acted and not seen.missed:
        pulse = physical_pulse(agent.jammer.receiver[0], seen.scored)
        _remember(agent.frequency, pulse.carrier_mhz)
        _remember(agent.time, pulse.pri_us)
    elif scalars.acted and scalars.learns_from_reward:  # The receiver is narrow: try elsewhere.
        _remember(agent.frequency, carriers[below(scalars, len(carriers))].place)
    scalars.acted = False


class NGram(CompiledJammer):
    """Predicts each domain's next value. It ignores the reward, and adapts even after `eval`."""

    name = "n-gram"
    kernels = compile_jammer(_act, _observe)
    agent_arrays: NGramArrays

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        if self.form == "round":
            raise UnsupportedEnv("n-gram needs to hear single pulses")
        self.refuse_rules("reward", "jsr")
        if self.equipment.scoring.energy_cost:
            raise UnsupportedEnv("n-gram always jams, so it cannot play with jammer.energy_cost")
        frequency, time = (
            NGramTable(
                finest_index(self.equipment, field).digits,
                Successor.zeros(_SLOTS),
                np.zeros(_LONGEST + 1, np.uint64),
            )
            for field in ("carrier_mhz", "pri_us")
        )
        results = np.full((MAX_MODES + 1, len(self.equipment.modes)), -1.0)
        self.agent_arrays = NGramArrays(
            self.new_scalars(Scalars), self.equipment.arrays, frequency, time, results
        )

    def reset(self) -> None:
        """An episode starts, perhaps with a new radar."""
        super().reset()
        self.agent_arrays.results[:] = -1.0
