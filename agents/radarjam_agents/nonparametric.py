"""Could these answers maximise `λ α·β - cost(β)` for any cost at all?

Around a cycle of rounds, give each probe the next round's answer. The same costs are paid in all,
so if `Σ α·β` rises, some answer was not the best, whatever the cost. If it rises on no cycle, a
convex cost explains every answer (Rockafellar's cyclical monotonicity).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from radarjam_agents.revealed.rounds import ROUNDING, checked_rounds, varies
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

MAX_ROUNDS = 2000


class Consistency(NamedTuple):
    """Whether some cost explains the answers, how nearly, and which rounds are at fault."""

    consistent: bool
    shortfall: float
    """The least ε for which, under some cost, no round's answer earns ε less than another's
    would have. It is in units of utility, and 0 for consistent data."""
    relative_shortfall: float
    """The same as a share of the mean `λ |α|·|β|`. It has no unit."""
    worst_cycle: list[int]
    """Rounds that prove the shortfall: each would gain that on average from the next's answer."""
    violating_rounds: list[int]
    """Without these rounds the rest are consistent. They are few, but not always the fewest."""


def check(probes: ArrayLike, answers: ArrayLike, coupling: float = 0.5) -> Consistency:
    """Test the answers, a row a round. `coupling` is λ, and changes only `shortfall`."""
    alpha, beta = checked_rounds(probes, answers, MAX_ROUNDS)
    if not 0 < coupling < np.inf:
        raise InputError(f"coupling must be positive, got {coupling}")
    varying = varies(alpha, beta)
    alpha = alpha[:, varying]
    beta = beta[:, varying]
    values = alpha @ beta.T
    gains = values - values.diagonal()[:, None]  # To round t, from taking round s's answer.
    if not _gaining_cycles(gains):
        return Consistency(True, 0.0, 0.0, [], [])
    gains, beyond_rounding = _exact_gains(alpha, beta)
    if not (cycles := _gaining_cycles(beyond_rounding)):
        return Consistency(True, 0.0, 0.0, [], [])
    worst = _worst_cycle(gains, cycles)
    gain = _mean_gain(gains, worst)
    typical = np.abs(alpha * beta).sum(axis=1).mean()
    relative = float(gain / typical) if typical else np.inf
    return Consistency(False, coupling * gain, relative, worst, _rounds_to_drop(beyond_rounding))


def _exact_gains(alpha: Array, beta: Array) -> tuple[Array, Array]:
    """The gains from differences of answers, and the same less what rounding can add to a cycle.

    An error in a probe acts on a difference of answers, and one in an answer on one of probes.
    """
    gains, allowances = np.empty((2, len(alpha), len(alpha)))
    for t, (probe, answer) in enumerate(zip(alpha, beta, strict=True)):
        changes = beta - answer
        gains[t] = changes @ probe
        allowances[t] = np.abs(changes) @ np.abs(probe) + np.abs(beta * (alpha - probe)).sum(axis=1)
    return gains, gains - ROUNDING * allowances


def _mean_gain(gains: Array, cycle: list[int]) -> float:
    return float(gains[cycle, np.roll(cycle, -1)].mean())


def _gaining_cycles(gains: Array) -> list[list[int]]:
    """Some cycles whose gains sum to more than 0, if there are any, by Howard's policy iteration.

    Each round points to the next on its most gainful path so far, or to itself where that path
    ends. Pointing to a better path can only close a cycle that gains.
    """
    rounds = np.arange(len(gains))
    successors = rounds
    worth = np.zeros(len(gains))
    while len(rounds):
        best = (gains + worth).argmax(axis=1)
        better = gains[rounds, best] + worth[best] > worth + 1e-14 * worth.max()
        if not better.any():
            break
        successors = np.where(better, best, successors)
        ends = successors
        worth = gains[rounds, successors]
        for _ in range(len(gains).bit_length()):  # Each pass doubles the length followed.
            worth = worth + worth[ends]
            ends = ends[ends]
        if (circling := ends[successors[ends] != ends]).size:
            return _cycles_through(set(circling.tolist()), successors.tolist())
    return []


def _cycles_through(rounds: set[int], successors: list[int]) -> list[list[int]]:
    cycles = []
    while rounds:
        cycle = [min(rounds)]
        while successors[cycle[-1]] != cycle[0]:
            cycle.append(successors[cycle[-1]])
        rounds -= set(cycle)
        cycles.append(cycle)
    return cycles


def _worst_cycle(gains: Array, cycles: list[list[int]]) -> list[int]:
    """The cycle of greatest mean gain. Charge each step the best mean so far, until none gains."""
    best_swap = np.unravel_index((gains + gains.T).argmax(), gains.shape)
    cycles = [*cycles, list(map(int, best_swap))]
    while cycles:
        worst = max(cycles, key=lambda cycle: _mean_gain(gains, cycle))
        charged = gains - (1 + ROUNDING) * _mean_gain(gains, worst)
        np.fill_diagonal(charged, 0.0)
        cycles = _gaining_cycles(charged)
    return worst


def _rounds_to_drop(gains: Array) -> list[int]:
    """Drop the round that clashes with most others until no two clash, then break longer cycles."""
    clashes = gains + gains.T > 0
    counts = clashes.sum(axis=1)
    suspicion = counts.copy()
    kept = np.ones(len(gains), np.bool_)
    while counts.max() > 0:
        worst = counts.argmax()
        counts -= clashes[worst]
        counts[worst] = 0
        kept[worst] = False
    while cycles := _gaining_cycles(gains[np.ix_(kept, kept)]):
        rounds = np.flatnonzero(kept)
        for cycle in cycles:
            kept[max(rounds[cycle], key=suspicion.__getitem__)] = False
    return list(map(int, np.flatnonzero(~kept)))
