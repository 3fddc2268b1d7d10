"""A steady-state genetic algorithm with chaotic initialisation and mutation.

The paper only cites its genetic baseline, so this is our reading. Each radar mode has a
population of jamming modes, whose fitness is a round's result. Each pulse state has, for each
jamming mode, a population of (frequency, time) genes, whose fitness is a pulse's result.
"""

import math
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from radarjam_agents.jammers.compiled import MIND, CompiledJammer, compile_jammer
from radarjam_agents.jammers.scoring import earned
from radarjam_agents.jammers.table import MISSING, Table, find_row, labelled_fields, open_row
from radarjam_envs.adaptive.equipment import JammerArrays, choice_count, flat_action
from radarjam_envs.adaptive.indexing import TableIndex
from radarjam_envs.adaptive.observation import (
    NONE,
    held_mode,
    named,
    physical_pulse,
    store_pulse,
)
from radarjam_envs.core.arrays import Array, Record, record
from radarjam_envs.core.compiling.kernels import rule
from radarjam_envs.core.settings import Count, NonNegative, Positive, Settings, Share
from radarjam_envs.core.streams import below, uniform

Population = Annotated[Count, Field(ge=2, le=1000)]


class ChaosGASettings(Settings):
    """`patience` is about how many trials a population stays young for."""

    state: tuple[str, ...] = ("mode", "carrier_mhz", "carrier_run", "pri_us", "pri_run")
    bin_widths: dict[str, Positive] = Field(default_factory=dict)
    population: Population = 2
    patience: NonNegative = 100.0
    mode_population: Population = 2
    mode_patience: NonNegative = 1.0
    mutation: Share = 0.8
    mutation_reach: Share = 0.5


_GENOME = record(frequency="f4", time="f4", fitness="f4", trials="f4")
"""Genes are places from 0 to 1 along a grid. The last cell of a row is the child on trial."""

_MIND = record(
    **MIND,
    f="i8",
    t="i8",
    orbit="f8",
    patience="f8",
    mode_patience="f8",
    mutation="f8",
    mutation_reach="f8",
)


class Brain(NamedTuple):
    mind: Array
    jammer: JammerArrays
    modes: Table
    pulses: Table


@rule
def _chaos(mind: Record) -> float:
    """The logistic map `x ← 4x(1 - x)`, spread evenly over [0, 1)."""
    mind.orbit = 4.0 * mind.orbit * (1.0 - mind.orbit)
    if not 1e-9 < mind.orbit < 1.0 - 1e-9:  # Rounding has dropped it on a fixed point.
        mind.orbit = uniform(mind)
    return 2.0 / math.pi * math.asin(math.sqrt(mind.orbit))


@rule
def _ranked(people: Array, sign: float) -> int:
    """The fittest for a `sign` of 1, and the least fit for -1."""
    found = 0
    for index in range(1, len(people)):
        if sign * people[index].fitness > sign * people[found].fitness:
            found = index
    return found


@rule
def _tournament(people: Array, mind: Record) -> Record:
    a, b = people[below(mind, len(people))], people[below(mind, len(people))]
    return a if a.fitness >= b.fitness else b


@rule
def _inherit(mind: Record, mother: float, father: float) -> float:
    """Uniform crossover, then chaotic mutation."""
    gene = mother if uniform(mind) < 0.5 else father
    if uniform(mind) < mind.mutation:
        gene += mind.mutation_reach * (2.0 * _chaos(mind) - 1.0)
    return gene % 1.0


@rule
def _restlessness(shortfall: float, trials: int, patience: float) -> float:
    """The chance of breeding. It is high while the population is young or its best is poor."""
    return shortfall * max(shortfall, patience / (patience + trials))


@rule
def _nominate(
    table: Table, mind: Record, observation: Array, group: int, patience: float
) -> Record:
    """The genome to try: an untried founder, a new child or the fittest."""
    head, child = table.head[0], table.cells.shape[1] - 1
    if not mind.exploring:
        row = find_row(table, observation, group)
        row = head.used if row == MISSING else row  # The first spare row is blank.
        return table.cells[row, _ranked(table.cells[row, :child], 1.0)]
    head.row = open_row(table, mind, observation, group)
    trials, people = table.rows[head.row].visits, table.cells[head.row, :child]
    head.column = trials if trials < child else _ranked(people, 1.0)
    genome = table.cells[head.row, head.column]
    if trials < child:
        genome.frequency, genome.time = _chaos(mind), _chaos(mind)
    elif uniform(mind) < _restlessness(1.0 - genome.fitness, trials, patience):
        mother, father = _tournament(people, mind), _tournament(people, mind)
        head.column, genome = child, table.cells[head.row, child]
        genome.frequency = _inherit(mind, mother.frequency, father.frequency)
        genome.time, genome.trials = _inherit(mind, mother.time, father.time), 0.0
    return genome


@rule
def _select(table: Table, fitness: float, least_step: float) -> None:
    """Record the trial. A child replaces the least fit unless it did worse."""
    head, child = table.head[0], table.cells.shape[1] - 1
    cells = table.cells[head.row]
    genome = cells[head.column]
    table.rows[head.row].visits += 1
    genome.trials += 1
    genome.fitness += max(least_step, 1.0 / genome.trials) * (fitness - genome.fitness)
    worst = _ranked(cells[:child], -1.0)
    if head.column == child and genome.fitness >= cells[worst].fitness:
        cells[worst] = genome


@rule
def _allele(gene: float, count: int) -> int:
    return max(0, min(int(gene * count), count - 1))


@rule
def _act(brain: Brain, observation: Array) -> int:
    mind, jammer, seen = brain.mind[0], brain.jammer, named(observation)
    mode = held_mode(jammer.receiver[0], seen)
    if seen.round_start:
        mind.outer_chose = mode == NONE
    if mode == NONE:
        gene = _nominate(brain.modes, mind, observation, 0, mind.mode_patience).frequency
        mode = _allele(gene, len(jammer.strengths))
    if mind.pulses:
        genome = _nominate(brain.pulses, mind, observation, mode, mind.patience)
        mind.f = _allele(genome.frequency, choice_count(jammer.frequency, mode))
        mind.t = _allele(genome.time, choice_count(jammer.time, mode))
    store_pulse(mind.last, physical_pulse(jammer.receiver[0], seen.latest))
    mind.mode, mind.acted = mode, mind.exploring
    return flat_action(jammer, mode, mind.f, mind.t)


@rule
def _observe(brain: Brain, observation: Array, reward: float) -> None:
    mind, seen = brain.mind[0], named(observation)
    if mind.acted and mind.pulses and not seen.missed:
        x_f, x_t = earned(brain.jammer, mind, seen, mind.f, mind.t)
        _select(brain.pulses, x_f * x_t, 0.0)
    if mind.acted and mind.outer_chose and seen.round_start:
        # A mode's results rise as its pulse populations improve, so old ones must fade.
        _select(brain.modes, seen.last_result, 0.5)
    mind.acted = False


class ChaosGA(CompiledJammer):
    """Our reading of the paper's chaos genetic algorithm."""

    name = "chaos-ga"
    settings_type = ChaosGASettings
    kernels = compile_jammer(_act, _observe)
    kept = (*CompiledJammer.kept, "orbit")

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        given, equipment, mind = self.settings, self.equipment, self.new_mind(_MIND)
        for name in ("patience", "mode_patience", "mutation", "mutation_reach"):
            mind[name] = getattr(given, name)
        by_mode, by_pulse = (
            TableIndex(
                equipment, labelled_fields(fields, equipment.receiver.labels), given.bin_widths
            )
            for fields in (("mode",), given.state)
        )
        modes = Table.new(by_mode, 1, given.mode_population + 1, _GENOME)
        pulses = Table.new(by_pulse, len(equipment.modes), given.population + 1, _GENOME)
        self.brain = Brain(mind, equipment.arrays, modes, pulses)
