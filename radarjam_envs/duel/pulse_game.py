"""One pulse of the duel as a matrix game."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from radarjam_envs.adaptive.model.link import Extent, share_landed
from radarjam_envs.adaptive.scenario import Scenario
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import Role
from radarjam_envs.core.settings import InputError
from radarjam_envs.duel.matrix_game import Solution, solve_matrix

MAX_PAYOFFS = 1_000_000


class PulseGame:
    """The JSR of each pair of choices, as a share of the full JSR, in a radar and jamming mode."""

    def __init__(self, scenario: Scenario, radar_mode: int, jamming_mode: int) -> None:
        mode, jammer = scenario.radar.modes[radar_mode], scenario.jammer.modes[jamming_mode]
        sizes = [mode.extent(name) for name in ("bandwidth_mhz", "width_us", "power_kw")]
        if any(low != high for low, high in sizes):
            raise InputError(
                f"mode {radar_mode} needs a steady bandwidth_mhz, width_us and power_kw"
            )
        carriers, delays, (bandwidth_ratio, *_), (width_ratio, *_), (*_, power_ratio) = (
            jammer.grids()
        )
        strength = power_ratio / scenario.full_share()
        self.energy_cost = (
            scenario.jammer.energy_cost * power_ratio / scenario.jammer.unions()[-1][-1]
        )
        """What a round in this jamming mode costs."""
        self.full_jsr = scenario.link.gain() * scenario.full_share()
        self.frequency = strength * _shares(
            False, mode.choices("carrier_mhz"), sizes[0][0], carriers, bandwidth_ratio
        )
        self.time = _shares(True, mode.choices("pri_us"), sizes[1][0], delays, width_ratio)
        """A payoff is `frequency[radar's carrier, jammer's] * time[PRI, delay]`."""

    def shape(self, role: Role) -> tuple[int, int]:
        """The shape of a side's strategy."""
        return self.frequency.shape[role], self.time.shape[role]

    @cached_property
    def axis_solutions(self) -> tuple[Solution, Solution]:
        """Those of the game in frequency and of the game in time."""
        return solve_matrix(self.frequency), solve_matrix(self.time)

    @cached_property
    def solution(self) -> Solution:
        """The payoff is a product of two non-negative games, so its equilibrium is theirs."""
        f, t = self.axis_solutions
        return Solution(f.value * t.value, np.outer(f.radar, t.radar), np.outer(f.jammer, t.jammer))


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
