"""A radar as a ring of states with slips, fitted by online expectation-maximisation.

Each state has one carrier, one successor and one state to which it slips, and the model keeps the
chance of each candidate. A successor is expected to be the next state of the ring, but may be
learned to lie elsewhere. That closes a ring that is shorter than the model's, and joins stretches
that were learned apart. A round opens in state 0. One last state is erratic, and sends any carrier.
Jamming a state leads there with a chance of its own, its wariness.
"""

from typing import NamedTuple

import numpy as np

from radarjam_agents.jammers.pulse_log import UNHEARD, LoggedPulse, add_row
from radarjam_envs.adaptive.generator import ERRATIC_PULSES
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rule, unsigned
from radarjam_envs.core.compiling.kernels import Kernel

_NEGLIGIBLE = 5e-4
"""States less likely than this are skipped, which makes a model faster the better it is."""

_STRAY_SUCCESSORS = 0.05
"""The prior chance that a state's successor is not the next of the ring."""

_SUCCESSOR_INERTIA = 3.0
"""By what factor a successor has more inertia than a slip, since it is seen more often."""

_PRIOR_JAMMINGS = 0.5
_JAMMINGS_KEPT = 0.998


class Rates(NamedTuple):
    """How one step of the fit weighs the model against the rounds that it has just explained."""

    inertia: float
    """The model counts as this many pulses of each state."""
    carrier_doubt: float
    """The share of a state's carrier that returns to the prior, so that mistakes can be undone."""
    link_doubt: float
    """The share of a state's successor, and of its slip, that returns to the prior."""


class RingCounts(NamedTuple):
    """Expected counts. Those of moves and reports are divided by the model's chances of them."""

    moves: Array
    reports: Array
    jammings: Array
    flights: Array


class Ring(NamedTuple):
    """What has been learned. All are float32, with a row or an entry for each state."""

    carriers: Array
    successors: Array
    slips: Array
    jammings: Array
    flights: Array
    """How many of those jammings made the radar erratic."""
    values: Array

    @classmethod
    def new(cls, states: int, carriers: int) -> "Ring":
        """A ring of which nothing is known. The erratic state is not among `states`."""
        slips = np.full((states, states), 1 / states, np.float32)
        successors = _STRAY_SUCCESSORS * slips
        successors[_ring_places(states)] += 1 - _STRAY_SUCCESSORS
        return cls(
            np.full((states + 1, carriers), 1 / carriers, np.float32),
            successors,
            slips,
            *(np.zeros(states + 1, np.float32) for _ in range(3)),
        )

    def maximise(
        self, counts: RingCounts, report_chances: Array, slip: float, rates: Rates
    ) -> None:
        """The M step. With little inertia it is close to Bayes' rule for each state's unknowns.

        Plain expectation-maximisation averages over all of a state's pulses instead, and so needs
        hundreds of passes over the log to get as far.
        """
        states = len(self.slips)
        moves = counts.moves[:-1, :-1]
        sent = (counts.reports.T @ report_chances)[:-1]
        _reweigh(self.carriers[:-1], rates.inertia + sent, rates.carrier_doubt, 1.0)
        _reweigh(self.slips, rates.inertia + slip * moves, rates.link_doubt, 1.0)
        weights = _SUCCESSOR_INERTIA * rates.inertia + (1 - slip) * moves
        _reweigh(self.successors, weights, rates.link_doubt, _STRAY_SUCCESSORS)
        self.successors[_ring_places(states)] += rates.link_doubt * (1 - _STRAY_SUCCESSORS)
        self.jammings[:] = _JAMMINGS_KEPT * self.jammings + counts.jammings + 1e-12
        self.flights[:] = _JAMMINGS_KEPT * self.flights + counts.flights + 1e-12  # No denormals.

    def gains(self, discount: float) -> Array:
        """What it is worth to jam each state's pulse: 1, less what that loses later.

        A state that has seldom been jammed is taken to be harmless, so that it will be tried.
        """
        wariness = self.flights / (self.jammings + _PRIOR_JAMMINGS)
        return np.asarray(1 + discount * wariness * (self.values[-1] - self.values))

    def plan(self, moves: Array, discount: float) -> None:
        """A sweep of value iteration on the problem in which each pulse's state is then seen."""
        hits = moves @ (self.carriers * self.gains(discount)[:, None])
        self.values[:] = hits.max(axis=1) + discount * (moves @ self.values)

    def saved(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        return self._asdict()

    def restored(self, **saved: Array) -> "Ring":
        """This ring with what `saved` returned."""
        for name, array in self.saved().items():
            array[:] = saved[name]
        return self


def _ring_places(states: int) -> tuple[Array, Array]:
    return np.arange(states), np.arange(1, states + 1) % states


def _reweigh(chances: Array, weights: Array, doubt: float, evenly: float) -> None:
    """Weigh each row and scale it to `1 - doubt`. Then spread a share of the doubt evenly."""
    chances *= weights
    chances *= (1 - doubt) / chances.sum(axis=1, keepdims=True)
    chances += doubt * evenly / chances.shape[1]


class Chain(NamedTuple):
    """The hidden Markov model that a `Ring` stands for, laid out for the rules below."""

    moves: Array
    moves_back: Array
    """The transpose of `moves`, so that both passes read whole rows."""
    reports: Array
    """For each `report`, its chance in each state."""
    wariness: Array

    @classmethod
    def of(cls, ring: Ring, report_chances: Array, slip: float, wariness: float) -> "Chain":
        """`report_chances` has a row for each `report`, and a column for each carrier."""
        states = len(ring.slips)
        moves = np.zeros((states + 1, states + 1), np.float32)
        moves[:-1, :-1] = (1 - slip) * ring.successors + slip * ring.slips
        moves[-1, :-1] = 1 / ERRATIC_PULSES / states
        moves[-1, -1] = 1 - 1 / ERRATIC_PULSES
        learned = (ring.flights + wariness * _PRIOR_JAMMINGS) / (ring.jammings + _PRIOR_JAMMINGS)
        learned[-1] = 0
        return cls(moves, moves.T.copy(), report_chances @ ring.carriers.T, learned.clip(0, 1))


@rule
def report(pulse: LoggedPulse, carriers: int) -> int:
    """What the receiver said: the carrier that it heard, or `carriers` plus its fruitless aim."""
    return carriers + pulse.aim if pulse.carrier == UNHEARD else pulse.carrier


@rule
def open_round(belief: Array) -> None:
    """Make `belief` that about a round's pulse 0."""
    belief[:] = 0.0
    belief[0] = 1.0


@rule
def advance(chain: Chain, pulse: LoggedPulse, belief: Array, posterior: Array) -> None:
    """Take in a pulse, and turn `belief` into that about the next."""
    fits = chain.reports[report(pulse, len(chain.reports) // 2)]
    total = np.float32(1e-30)
    for state in range(unsigned(len(belief))):
        posterior[state] = belief[state] * fits[state]
        total += posterior[state]
    scale = np.float32(1) / total
    jammed = np.float32(pulse.aim == pulse.carrier)
    fled = np.float32(0)
    skipped = np.float32(1e-6)
    belief[:] = 0.0
    for state in range(unsigned(len(belief))):
        posterior[state] *= scale
        if posterior[state] > np.float32(_NEGLIGIBLE):
            fleeing = posterior[state] * jammed * chain.wariness[state]
            add_row(belief, posterior[state] - fleeing, chain.moves[state])
            fled += fleeing
        else:
            skipped += posterior[state]
            posterior[state] = 0.0
    belief[-1] += fled
    for state in range(unsigned(len(belief))):
        belief[state] += skipped / np.float32(len(belief))


@rule
def _step_back(
    chain: Chain,
    pulse: LoggedPulse,
    posterior: Array,
    evidence: Array,
    later: Array,
    counts: RingCounts,
) -> None:
    """Count the moves that follow `pulse`, given the `evidence` for each state of the next one.

    `later` becomes the factor by which all later pulses change `posterior`.
    """
    jammed = np.float32(pulse.aim == pulse.carrier)
    erratic = evidence[-1]
    later[:] = 1e-10
    for state in range(unsigned(len(later))):
        if evidence[state] > 0.0:
            add_row(later, evidence[state], chain.moves_back[state])
    total = np.float32(1e-20)
    for state in range(unsigned(len(later))):
        later[state] += jammed * chain.wariness[state] * (erratic - later[state])
        total += posterior[state] * later[state]
    scale = np.float32(1) / total
    for state in range(unsigned(len(later))):
        later[state] *= scale
        share = posterior[state] * later[state]
        if share > np.float32(_NEGLIGIBLE):
            weight = posterior[state] * scale
            wariness = jammed * chain.wariness[state]
            add_row(counts.moves[state], weight * (np.float32(1) - wariness), evidence)
            counts.jammings[state] += share * jammed
            counts.flights[state] += weight * wariness * erratic


@Kernel
def _count(chain: Chain, pulses: Records[LoggedPulse], work: Array, counts: RingCounts) -> None:
    """Forward and backward over one round. `work` has two rows, and one for each pulse."""
    later = work[0]
    evidence = work[1]
    posteriors = work[2:]
    open_round(later)
    for number in range(len(pulses)):
        advance(chain, pulses[number], later, posteriors[number])
    later[:] = 1.0
    for number in range(len(pulses) - 1, -1, -1):
        kind = report(pulses[number], len(chain.reports) // 2)
        fits = chain.reports[kind]
        reports = counts.reports[kind]
        posterior = posteriors[number]
        for state in range(unsigned(len(later))):
            share = posterior[state] * later[state]
            reports[state] += share / fits[state]
            evidence[state] = fits[state] * later[state] * np.float32(share > _NEGLIGIBLE)
        if number:
            _step_back(chain, pulses[number - 1], posteriors[number - 1], evidence, later, counts)


def expect(chain: Chain, rounds: list[Records[LoggedPulse]]) -> RingCounts:
    """The E step over these rounds."""
    shapes = chain.moves, chain.reports, chain.wariness, chain.wariness
    counts = RingCounts(*map(np.zeros_like, shapes))
    work = np.empty((2 + max(map(len, rounds)), len(chain.moves)), np.float32)
    for pulses in rounds:
        _count.call(chain, pulses, work, counts)
    return counts
