"""One round of the duel as a game over its pulses, whose state is the JSR summed so far."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from radarjam_agents.duel.stage import Stage, solve_matrix
from radarjam_envs.adaptive.model.radar import round_outcome
from radarjam_envs.adaptive.model.tables import Tables, chances_of
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR, Role

MAX_SUMS = 600
"""How finely the sum is followed up to the threshold for a retreat."""


class Replies(NamedTuple):
    """What each distinct reply to one strategy leads to: a reward, and chances of each step."""

    rewards: Array
    chances: Array


def _unit_of(fractions: Array, finest: float) -> float:
    """The largest step of which all are multiples, or `finest` if that would be finer."""
    top = fractions.max()
    for parts in range(1, int(top / finest) + 1):
        steps = fractions * parts / top
        if np.abs(steps - steps.round()).max() < 1e-9:
            return float(top / parts)
    return finest


class RoundGame:
    """A round in one radar mode and one held jamming mode.

    Matrices have a row for each of the radar's choices. Sums are counted in whole steps. Where a
    pulse's JSR is no whole number of them, the end of a round is judged for one side or the other,
    so that what results is still a bound.
    """

    def __init__(self, tables: Tables, stage: Stage, radar_mode: int, jamming_mode: int) -> None:
        mode = tables.modes[radar_mode]
        fractions = stage.fractions
        self.stage = stage
        self.pulses = int(tables.rows[mode.first_row].pulses) - 1
        costs = mode.threat_cost + stage.energy_cost
        self.rewards = (stage.payoffs - costs) / self.pulses

        to_jsr = stage.full_jsr / self.pulses
        enough = max(mode.retreat_above_jsr, mode.escalate_below_jsr) / to_jsr
        enough = min(enough, self.pulses * fractions.max())
        unit = _unit_of(np.unique(fractions), enough / MAX_SUMS) if enough else 1.0
        steps = (fractions / unit).round()
        rounding_error = self.pulses * np.abs(steps * unit - fractions).max()
        last = math.floor((enough + rounding_error) / unit) + 1  # All higher sums end alike.
        self.steps = steps.clip(max=last).astype(np.int64)
        self._sizes, places = np.unique(self.steps, return_inverse=True)
        self._size_of = places.reshape(self.steps.shape)
        self._after = (np.arange(last + 1) + self._sizes[:, None]).clip(max=last)

        least, most = (
            np.array([round_outcome(mode, (s * unit + end) * to_jsr) for s in range(last + 1)])
            for end in (-rounding_error, rounding_error)
        )
        outcomes = np.arange(3)[:, None]
        self._possible = (least <= outcomes) & (outcomes <= most)
        self._switches = np.zeros((3, len(tables.modes)))
        for outcome, draw in enumerate(tables.switches[radar_mode, jamming_mode]):
            modes, chances = chances_of(tables, draw)
            self._switches[outcome, modes.astype(int)] = chances

    def work(self) -> int:
        """About how many operations one pass over the round takes."""
        return int(self.pulses * (self._after.size * max(self.steps.shape) + 50_000))

    def replies(self, role: Role, strategy: Array) -> Replies:
        """The replies open to the other side when `role` plays this flat strategy."""
        rewards = self.rewards
        sizes = self._size_of
        rewards, sizes = (rewards.T, sizes.T) if role == RADAR else (rewards, sizes)
        chances = [np.bincount(row, strategy, len(self._sizes)) for row in sizes]
        distinct = np.unique(np.column_stack([rewards @ strategy, chances]), axis=0)
        return Replies(distinct[:, :1], np.ascontiguousarray(distinct[:, 1:]))

    def safe_replies(self, role: Role) -> list[Replies]:
        """`replies` to the equilibria for when more JSR helps the jammer, and for when it harms."""
        stage = self.stage
        contrary = solve_matrix(-stage.frequency), solve_matrix(-stage.time)
        pairs = stage.jsr_solutions, contrary
        strategies = [np.kron(f.strategy(role), t.strategy(role)) for f, t in pairs]
        if stage.capped:  # The JSR moves the radar on, but it is then not what is paid.
            strategies.append(stage.solution.strategy(role).ravel())
        return [self.replies(role, strategy) for strategy in strategies]

    def first_pulse(
        self,
        role: Role,
        options: Callable[[int], Sequence[Replies]],
        later: Array,
        upper: bool,
    ) -> Array:
        """The jammer's return from here on, for each pair of choices on a round's first pulse.

        On each later pulse `role` takes the best of `options(pulse)`, and meets the best reply.
        `later` is the return from the next round on, by radar mode.
        """
        ends = np.where(self._possible, (self._switches @ later)[:, None], np.nan)
        values = np.nanmax(ends, axis=0) if upper else np.nanmin(ends, axis=0)
        own, other = (np.maximum, np.minimum) if role == JAMMER else (np.minimum, np.maximum)
        for pulse in range(self.pulses, 1, -1):
            after = values[self._after]
            values = own.reduce(
                [other.reduce(each.rewards + each.chances @ after) for each in options(pulse)]
            )
        return np.asarray(self.rewards + values[self.steps])
