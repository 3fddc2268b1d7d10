"""One pulse of the duel as a matrix game."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from radarjam_envs.adaptive.model.link import Extent, share_landed
from radarjam_envs.adaptive.scenario import Scenario
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR, Role
from radarjam_envs.core.settings import InputError
from radarjam_envs.duel.matrix_game import Solution, solve_matrix

MAX_PAYOFFS = 1_000_000
_ROUNDING = 1e-12
_SOLVED_TO = 1e-7


class PulseGame:
    """What each pair of choices pays in a radar and jamming mode. Solvers and bots all ask here.

    A payoff is the pulse's JSR as a share of the full JSR, and as in the reward it is at most 1.
    """

    def __init__(self, scenario: Scenario, radar_mode: int, jamming_mode: int) -> None:
        mode = scenario.radar.modes[radar_mode]
        jammer = scenario.jammer.modes[jamming_mode]
        sizes = [mode.extent(name) for name in ("bandwidth_mhz", "width_us", "power_kw")]
        if any(low != high for low, high in sizes):
            raise InputError(
                f"mode {radar_mode} needs a steady bandwidth_mhz, width_us and power_kw"
            )
        carriers, delays, bandwidth_ratios, width_ratios, power_ratios = jammer.grids()
        power_ratio = power_ratios[-1]
        strength = power_ratio / scenario.full_share()
        self.energy_cost = (
            scenario.jammer.energy_cost * power_ratio / scenario.jammer.unions()[-1][-1]
        )
        """What a round in this jamming mode costs."""
        self.full_jsr = scenario.link.gain() * scenario.full_share()
        self.frequency = strength * _shares(
            False, mode.choices("carrier_mhz"), sizes[0][0], carriers, bandwidth_ratios[0]
        )
        self.time = _shares(True, mode.choices("pri_us"), sizes[1][0], delays, width_ratios[0])
        """A pulse's share of the full JSR is `frequency[carrier, aim] * time[PRI, delay]`."""
        self.capped = self.frequency.max() * self.time.max() > 1.0 + _ROUNDING
        """Whether some JSR passes the full one, so that payoffs are no product of two games."""

    def shape(self, role: Role) -> tuple[int, int]:
        """The shape of a side's strategy."""
        return self.frequency.shape[role], self.time.shape[role]

    def paid(self, fractions: Array) -> Array:
        """The payoffs for these shares of the full JSR."""
        return np.minimum(1.0, fractions) if self.capped else fractions

    @cached_property
    def fractions(self) -> Array:
        """Shares of the full JSR: a row for each of the radar's choices, a column a jammer's."""
        if self.frequency.size * self.time.size > MAX_PAYOFFS:
            raise InputError(f"the two sides' choices are past the limit of {MAX_PAYOFFS:,} pairs")
        return np.kron(self.frequency, self.time)

    @cached_property
    def payoffs(self) -> Array:
        """The whole game as one matrix, laid out as `fractions` is."""
        return self.paid(self.fractions)

    def gains_against(self, role: Role, weights: Array) -> Array:
        """The jammer's gain for each of the other side's choices, when `role` plays `weights`."""
        if self.capped:
            payoffs = self.payoffs if role == JAMMER else self.payoffs.T
            return np.asarray(payoffs @ weights.ravel()).reshape(self.shape(1 - role))
        f, t = (self.frequency, self.time) if role == JAMMER else (self.frequency.T, self.time.T)
        return np.asarray(f @ weights @ t.T)

    @cached_property
    def jsr_solutions(self) -> tuple[Solution, Solution]:
        """The solutions of the games for most JSR in frequency and in time, whatever the cap."""
        return solve_matrix(self.frequency), solve_matrix(self.time)

    @cached_property
    def solution(self) -> Solution:
        """The equilibrium. Without a cap it is a product, as the payoff is, of two games' own."""
        if not self.capped:
            f, t = self.jsr_solutions
            mixes = np.outer(f.radar, t.radar), np.outer(f.jammer, t.jammer)
            return Solution(f.value * t.value, *mixes)
        value, radar, jammer = solve_matrix(self.payoffs)
        return Solution(value, radar.reshape(self.shape(RADAR)), jammer.reshape(self.shape(JAMMER)))

    def axis_games(self) -> list[tuple[Array, Solution]]:
        """The game in frequency and the game in time, for a player that takes each on its own.

        Under a cap, each is what remains when both sides play their equilibrium on the other axis.
        """
        if not self.capped:
            return list(zip((self.frequency, self.time), self.jsr_solutions, strict=True))
        value, radar, jammer = self.solution
        f, t = (Solution(value, radar.sum(axis=1 - at), jammer.sum(axis=1 - at)) for at in (0, 1))
        payoffs = self.payoffs.reshape(*radar.shape, *jammer.shape)
        return [
            (np.einsum("cpjd,p,d->cj", payoffs, t.radar, t.jammer), f),
            (np.einsum("cpjd,c,j->pd", payoffs, f.radar, f.jammer), t),
        ]

    def splits_by_axis(self, role: Role) -> bool:
        """Whether a side is still at equilibrium if it draws its carrier and its time apart."""
        if not self.capped:
            return True
        mix = self.solution.strategy(role)
        gains = self.gains_against(role, np.outer(mix.sum(axis=1), mix.sum(axis=0)))
        guaranteed = gains.min() if role == JAMMER else gains.max()
        return bool(abs(guaranteed - self.solution.value) <= _SOLVED_TO)


def _shares(timed: bool, places: Array, span: float, aims: Array, ratio: float) -> Array:
    """Equation 4 or 5 for each of the radar's places and the jammer's aims."""
    if len(places) * len(aims) > MAX_PAYOFFS:
        raise InputError(f"the two sides' grids are past the limit of {MAX_PAYOFFS:,} pairs")
    landed = [
        [share_landed(aim, ratio * span, Extent(timed, at, span)) for aim in aims] for at in places
    ]
    return np.array(landed)


def best_jamming_mode(games: Sequence[PulseGame]) -> int:
    """Among one radar mode's games, the first of those that pay the jammer most at equilibrium."""
    values = np.array([game.solution.value - game.energy_cost for game in games])
    return int(np.argmax(values >= values.max() - 1e-7 * np.abs(values).max()))
