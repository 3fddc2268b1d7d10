"""A steady-state genetic algorithm with chaotic initialisation and mutation.

The paper only cites its genetic baseline, so this is our reading. Each radar mode has a
population of jamming modes, whose fitness is a round's result. Each pulse state has, for each
jamming mode, a population of (frequency, time) genes, whose fitness is a pulse's result.
Where the reward does not follow from those results, it is the fitness instead.
"""

import math
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from radarjam_agents.access import Env
from radarjam_agents.jammers.compiled import CompiledJammer, Scalars, compile_jammer
from radarjam_agents.jammers.scoring import can_score, note_action, reward_score, scores_earned
from radarjam_agents.jammers.table import MISSING, Table, find_row, labelled_fields, open_row
from radarjam_envs.adaptive.equipment import JammerArrays, choice_count, flat_action
from radarjam_envs.adaptive.indexing import TableIndex
from radarjam_envs.adaptive.observation import NONE, held_mode, named
from radarjam_envs.core.arrays import Array, Float32, Record, Records
from radarjam_envs.core.compiling.inlining import double, rule
from radarjam_envs.core.settings import Count, NonNegative, Positive, Settings, Share
from radarjam_envs.core.streams import below, uniform

_PopulationSize = Annotated[Count, Field(ge=2, le=1000)]


class ChaosGASettings(Settings):
    """`patience` is about how many trials a population stays young for."""

    state: tuple[str, ...] = ("mode", "carrier_mhz", "carrier_run", "pri_us", "pri_run")
    bin_widths: dict[str, Positive] = Field(default_factory=dict)
    population: _PopulationSize = 2
    patience: NonNegative = 100.0
    mode_population: _PopulationSize = 2
    mode_patience: NonNegative = 1.0
    mutation: Share = 0.8
    mutation_reach: Share = 0.5


class Genome(Record):
    """Genes are places from 0 to 1 along a grid. The last cell of a row is the child on trial."""

    frequency: Float32
    time: Float32
    fitness: Float32
    trials: Float32


class GeneticScalars(Scalars):
    """The last choices, the state of the logistic map, and the settings."""

    frequency: int
    time: int
    round_steps: int
    round_fitness: float
    chaos: float
    patience: float
    mode_patience: float
    mutation: float
    mutation_reach: float


class GeneticArrays(NamedTuple):
    """All that the compiled rules of `chaos-ga` use."""

    scalars: Records[GeneticScalars]
    jammer: JammerArrays
    modes: Table
    pulses: Table


@rule
def _chaos(scalars: GeneticScalars) -> float:
    """The logistic map `x ← 4x(1 - x)`, spread evenly over [0, 1)."""
    scalars.chaos = 4.0 * scalars.chaos * (1.0 - scalars.chaos)
    if not 1e-9 < scalars.chaos < 1.0 - 1e-9:  # Rounding has dropped it on a fixed point.
        scalars.chaos = uniform(scalars)
    return 2.0 / math.pi * math.asin(math.sqrt(scalars.chaos))


@rule
def _extreme(population: Records[Genome], sign: float) -> int:
    """The index of the fittest genome for a `sign` of 1, and of the least fit for -1."""
    found = 0
    for index in range(1, len(population)):
        if sign * population[index].fitness > sign * population[found].fitness:
            found = index
    return found


@rule
def _tournament(population: Records[Genome], scalars: GeneticScalars) -> Genome:
    a = population[below(scalars, len(population))]
    b = population[below(scalars, len(population))]
    return a if a.fitness >= b.fitness else b


@rule
def _inherit(scalars: GeneticScalars, mother: float, father: float) -> float:
    """Uniform crossover, then chaotic mutation."""
    gene = mother if uniform(scalars) < 0.5 else father
    if uniform(scalars) < scalars.mutation:
        gene += scalars.mutation_reach * (2.0 * _chaos(scalars) - 1.0)
    return gene % 1.0


@rule
def _breeding_chance(shortfall: float, trials: int, patience: float) -> float:
    """The chance of breeding. It is high while the population is young or its best is poor."""
    return shortfall * max(shortfall, patience / (patience + trials))


@rule
def _genome_to_try(
    table: Table, scalars: GeneticScalars, observation: Array, group: int, patience: float
) -> Genome:
    """The genome to try: an untried founder, a new child or the fittest."""
    head = table.head[0]
    child = table.cells.shape[1] - 1
    if not scalars.exploring:
        row = find_row(table, observation, group)
        row = head.used if row == MISSING else row  # The first spare row is blank.
        fittest: Genome = table.cells[row, _extreme(table.cells[row][:child], 1.0)]
        return fittest
    head.row = open_row(table, scalars, observation, group)
    trials = table.rows[head.row].visits
    population = table.cells[head.row][:child]
    head.column = trials if trials < child else _extreme(population, 1.0)
    genome: Genome = table.cells[head.row, head.column]
    if trials < child:
        genome.frequency = _chaos(scalars)
        genome.time = _chaos(scalars)
    elif uniform(scalars) < _breeding_chance(1.0 - double(genome.fitness), trials, patience):
        mother = _tournament(population, scalars)
        father = _tournament(population, scalars)
        head.column = child
        genome = table.cells[head.row, child]
        genome.frequency = _inherit(scalars, mother.frequency, father.frequency)
        genome.time = _inherit(scalars, mother.time, father.time)
        genome.trials = 0.0
    return genome


@rule
def _select(table: Table, fitness: float, least_step: float) -> None:
    """Record the trial. A child replaces the least fit unless it did worse."""
    head = table.head[0]
    child = table.cells.shape[1] - 1
    cells = table.cells[head.row]
    genome = cells[head.column]
    table.rows[head.row].visits += 1
    genome.trials += 1
    step = double(max(least_step, 1.0 / double(genome.trials)))
    genome.fitness += step * (fitness - genome.fitness)
    worst = _extreme(cells[:child], -1.0)
    if head.column == child and genome.fitness >= cells[worst].fitness:
        cells[worst] = genome


@rule
def _allele(gene: float, count: int) -> int:
    return max(0, min(int(double(gene) * count), count - 1))


@rule
def _act(agent: GeneticArrays, observation: Array) -> int:
    scalars = agent.scalars[0]
    jammer = agent.jammer
    seen = named(observation)
    mode = held_mode(jammer.receiver[0], seen)
    if seen.round_start:
        scalars.chose_mode = mode == NONE
        scalars.round_steps = 0
    if mode == NONE:
        gene = _genome_to_try(agent.modes, scalars, observation, 0, scalars.mode_patience).frequency
        mode = _allele(gene, len(jammer.strengths))
    if scalars.plays_pulses:
        genome = _genome_to_try(agent.pulses, scalars, observation, mode, scalars.patience)
        scalars.frequency = _allele(genome.frequency, choice_count(jammer.frequency, mode))
        scalars.time = _allele(genome.time, choice_count(jammer.time, mode))
    note_action(jammer, scalars, seen)
    scalars.mode = mode
    return flat_action(jammer, mode, scalars.frequency, scalars.time)


@rule
def _observe(agent: GeneticArrays, observation: Array, reward: float) -> None:
    scalars = agent.scalars[0]
    seen = named(observation)
    if not scalars.acted:
        return
    scalars.acted = False
    if scalars.learns_from_reward:
        fitness = reward_score(scalars, reward)
        scalars.round_steps += 1
        scalars.round_fitness += (fitness - scalars.round_fitness) / scalars.round_steps
    else:
        x_f, x_t = scores_earned(agent.jammer, scalars, seen, scalars.frequency, scalars.time)
        fitness = x_f * x_t
    if can_score(scalars, seen):
        _select(agent.pulses, fitness, 0.0)
    if scalars.chose_mode and seen.round_start:
        # A mode's results rise as its pulse populations improve, so old ones must fade.
        result = (
            np.float32(scalars.round_fitness) if scalars.learns_from_reward else seen.last_result
        )
        _select(agent.modes, result, 0.5)  # type: ignore[arg-type]


class ChaosGA(CompiledJammer):
    """Our reading of the paper's chaos genetic algorithm."""

    name = "chaos-ga"
    settings_type = ChaosGASettings
    settings: ChaosGASettings
    kernels = compile_jammer(_act, _observe)
    kept = (*CompiledJammer.kept, "chaos")
    stored_as: ClassVar[dict[str, str]] = {"chaos": "orbit"}

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        given = self.settings
        equipment = self.equipment
        scalars = self.new_scalars(GeneticScalars)
        for name in ("patience", "mode_patience", "mutation", "mutation_reach"):
            scalars[name] = getattr(given, name)
        by_mode, by_pulse = (
            TableIndex(
                equipment, labelled_fields(fields, equipment.receiver.labels), given.bin_widths
            )
            for fields in (("mode",), given.state)
        )
        modes = Table.new(by_mode, 1, given.mode_population + 1, Genome.dtype)
        pulses = Table.new(by_pulse, len(equipment.modes), given.population + 1, Genome.dtype)
        self.agent_arrays = GeneticArrays(scalars, equipment.arrays, modes, pulses)
