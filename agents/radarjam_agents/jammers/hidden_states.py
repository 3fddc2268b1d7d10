"""A hidden Markov model of a radar's carriers, fitted by expectation-maximisation.

Each carrier has several hidden states, its *clones*, which all send that carrier and differ in
what follows. One last state is erratic, and sends any carrier. Jamming a state leads there with a
chance of its own, its wariness.
"""

import math
from typing import NamedTuple

import numpy as np

from radarjam_agents.jammers.pulse_log import UNHEARD, LoggedPulse, add_row
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import double, rule, unsigned
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError

_OPTIMISM = 0.5
"""In planning, each state counts as having had this many harmless jammings more."""

_NEGLIGIBLE = 2e-4
"""States less likely than this are skipped, which makes a model faster the better it is."""

# Without priors, spare clones learn the erratic pulses by heart, and no state seems wary.
# The two chances are the generator's own: ten erratic pulses on average, and the tasks' wariness.
_PRIOR_STAY = 0.9
_PRIOR_WARINESS = 0.35
_PRIOR_ERRATIC_PULSES = 500
_PRIOR_JAMMINGS = 0.3


class CloneCounts(NamedTuple):
    """Expected counts of moves, of first states, and of how often each state was jammed."""

    moves: Array
    starts: Array
    jammings: Array
    flights: Array
    """How many of those jammings made the radar erratic."""

    @classmethod
    def zeros(cls, states: int) -> "CloneCounts":
        """The counts of no pulse at all."""
        return cls(np.zeros((states, states), np.float32), *np.zeros((3, states), np.float32))


class CloneModel(NamedTuple):
    """The parameters, the counts that they come from, and the plan. All are float32."""

    moves: Array
    moves_back: Array
    """The transpose of `moves`, so that both passes read whole rows."""
    starts: Array
    wariness: Array
    counts: CloneCounts
    values: Array
    gains: Array
    """What it is worth to jam each state's pulse: 1, less what that loses later."""
    belief: Array
    """The chance of each state for the coming pulse."""
    scratch: Array

    @classmethod
    def new(cls, states: int) -> "CloneModel":
        """A model that awaits a `guess`."""
        return cls(
            moves=np.zeros((states, states), np.float32),
            moves_back=np.zeros((states, states), np.float32),
            starts=np.zeros(states, np.float32),
            wariness=np.zeros(states, np.float32),
            counts=CloneCounts.zeros(states),
            values=np.zeros(states, np.float32),
            gains=np.zeros(states, np.float32),
            belief=np.zeros(states, np.float32),
            scratch=np.zeros(states, np.float32),
        )

    def guess(self, random: np.random.Generator, weight: float, spread: float) -> None:
        """Add `weight` pulses of random moves to each state's counts, to tell the clones apart.

        The less `spread`, the fewer successors those moves have.
        """
        guesses = random.gamma(spread, size=self.moves.shape) + 1e-30
        guesses[:, -1] = 1e-3 * guesses.sum(axis=1)
        self.counts.moves[:] += weight * guesses / guesses.sum(axis=1, keepdims=True)
        self.counts.starts[:] += weight / len(self.starts)

    def maximise(self, smoothing: float, sparsity: float) -> None:
        """The M step. Each count of a move loses `sparsity`, much as under variational Bayes, and
        each state gains `smoothing` pulses, spread evenly over the clones."""
        counts = self.counts
        even = np.float32(smoothing / len(self.starts))
        np.maximum(
            counts.moves - np.float32(sparsity), counts.moves * np.float32(0.02), out=self.moves
        )
        visits = self.moves[:-1].sum(axis=1) + even
        self.moves[-1, :-1] += _PRIOR_ERRATIC_PULSES * (1 - _PRIOR_STAY) * visits / visits.sum()
        self.moves[-1, -1] += _PRIOR_ERRATIC_PULSES * _PRIOR_STAY
        self.moves[:] += even
        self.moves[:] /= self.moves.sum(axis=1, keepdims=True)
        self.moves_back[:] = self.moves.T
        self.starts[:] = (counts.starts + even) / (counts.starts + even).sum()
        self.wariness[:] = (counts.flights + _PRIOR_WARINESS * _PRIOR_JAMMINGS) / (
            counts.jammings + _PRIOR_JAMMINGS
        )
        self.wariness[-1] = 0

    def plan(self, carriers: int, discount: float, sweeps: int) -> None:
        """Value iteration on the problem in which the state is seen, going on from the last."""
        by_carrier = self.moves_back[:-1].reshape(carriers, -1, len(self.values))
        # Optimism: a state that has seldom been jammed is taken to be harmless.
        wariness = self.counts.flights / (self.counts.jammings + _OPTIMISM)
        for _ in range(sweeps):
            erratic = 1 / carriers + discount * self.values[-1]
            self.gains[:] = 1 + discount * wariness * (erratic - self.values)
            hits = self.gains[:-1].reshape(carriers, 1, -1) @ by_carrier
            self.values[:] = (
                hits.max(axis=0)[0]
                + self.moves[:, -1] / carriers
                + discount * (self.moves @ self.values)
            )

    def saved(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        own = {
            name: getattr(self, name) for name in ("moves", "starts", "wariness", "values", "gains")
        }
        return own | {f"counted_{name}": array for name, array in self.counts._asdict().items()}

    def restored(self, **saved: Array) -> "CloneModel":
        """This model with what `saved` returned."""
        for name, array in self.saved().items():
            if saved[name].shape != array.shape or not np.isfinite(saved[name]).all():
                raise InputError(f"a model's {name} do not fit this agent")
            array[:] = saved[name]
        self.moves_back[:] = self.moves.T
        return self


@rule
def _weigh(chances: Array, unheard: Array, pulse: LoggedPulse, weighed: Array) -> float:
    """Multiply by each state's chance of giving what was heard. Return the sum.

    `unheard[aim, carrier]` is the chance that such a pulse goes unheard.
    """
    carriers = len(unheard)
    total = 0.0
    erratic = 0.0
    clones = (len(chances) - 1) // carriers
    for carrier in range(carriers):
        fits = (
            unheard[pulse.aim, carrier]
            if pulse.carrier == UNHEARD
            else np.float32(carrier == pulse.carrier)
        )
        erratic += double(fits) / carriers
        for state in range(unsigned(carrier * clones), unsigned((carrier + 1) * clones)):
            weighed[state] = chances[state] * fits
            total += double(weighed[state])
    weighed[-1] = chances[-1] * np.float32(erratic)
    return total + double(weighed[-1])


@rule
def advance(
    model: CloneModel, unheard: Array, pulse: LoggedPulse, belief: Array, posterior: Array
) -> float:
    """Take in a pulse, and turn `belief` into that about the next. Return the pulse's chance."""
    chance = _weigh(belief, unheard, pulse, posterior)
    fled = 0.0
    scale = np.float32(1 / max(chance, 1e-30))
    jammed = np.float32(pulse.aim == pulse.carrier)
    belief[:] = 0.0
    for state in range(len(belief)):
        posterior[state] *= scale
        if posterior[state] > np.float32(_NEGLIGIBLE) or state == len(belief) - 1:
            fleeing = posterior[state] * jammed * model.wariness[state]
            add_row(belief, posterior[state] - fleeing, model.moves[state])
            fled += double(fleeing)
        else:
            posterior[state] = 0.0
    belief[-1] += np.float32(fled + 1e-9)
    return chance


@Kernel
def expect(
    model: CloneModel,
    unheard: Array,
    log: Records[Records[LoggedPulse]],
    lengths: Array,
    rounds: Array,
    work: Array,
    counts: CloneCounts,
) -> float:
    """The E step over some rounds of the log. Return their mean log-likelihood for each pulse.

    `counts.moves` comes out divided by `model.moves`. `work` has three rows, and one a pulse.
    """
    belief = work[0]
    later = work[1]
    evidence = work[2]
    total = 0.0
    pulses = 0
    for index in rounds:
        heard = log[index]
        length = lengths[index]
        for state in range(len(belief)):
            belief[state] = model.starts[state]
        for number in range(length):
            chance = advance(model, unheard, heard[number], belief, work[3 + number])
            total += math.log(max(chance, 1e-30))
        later[:] = 1.0
        pulses = pulses + length
        for number in range(length - 1, 0, -1):
            _weigh(later, unheard, heard[number], evidence)
            jammed = heard[number - 1].aim == heard[number - 1].carrier
            _step_back(model, work[2 + number], work[3 + number], evidence, jammed, later, counts)
        for state in range(len(belief)):
            counts.starts[state] += work[3, state] * later[state]
    return total / max(pulses, 1)


@rule
def _step_back(
    model: CloneModel,
    before: Array,
    after: Array,
    evidence: Array,
    jammed: bool,
    later: Array,
    counts: CloneCounts,
) -> None:
    """One step of the backward pass: count the moves between two pulses' posteriors.

    `later` becomes the factor by which all later pulses change the posterior `before`.
    """
    later[:] = 0.0
    total = 0.0
    for state in range(len(later)):
        if after[state] * evidence[state] > 0.0:
            add_row(later, evidence[state], model.moves_back[state])
        else:
            evidence[state] = 0.0
    for state in range(len(later) if jammed else 0):
        later[state] += model.wariness[state] * (evidence[-1] - later[state])
    for state in range(len(later)):
        total += double(before[state] * later[state])
    scale = np.float32(1 / max(total, 1e-20))
    for state in range(len(later)):
        later[state] *= scale
        share = before[state] * later[state]
        if share > np.float32(_NEGLIGIBLE):
            wariness = model.wariness[state] * np.float32(jammed)
            add_row(
                counts.moves[state], before[state] * scale * (np.float32(1) - wariness), evidence
            )
            counts.jammings[state] += share * np.float32(jammed)
            counts.flights[state] += before[state] * scale * wariness * evidence[-1]
        else:
            later[state] = 0.0
