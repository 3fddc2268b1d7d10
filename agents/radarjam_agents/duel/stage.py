"""The one-pulse game of a radar mode and a held jamming mode, solved exactly."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from radarjam_envs.adaptive.scenario import Scenario
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR, Role
from radarjam_envs.core.settings import InputError
from radarjam_envs.duel.matrix_game import Solution, solve_matrix
from radarjam_envs.duel.pulse_game import PulseGame

__all__ = ["Solution", "Stage", "solve_matrix", "stages"]


class Stage(PulseGame):
    """A one-pulse game. Its payoff is the JSR as a share of the full JSR, up to 1, before costs.

    A strategy is a matrix of probabilities over a side's own carriers × PRIs, or carriers × delays.
    """

    def payoffs_against(self, role: Role, strategy: ArrayLike) -> Array:
        """The jammer's gain for each of the other side's choices, when `role` plays `strategy`."""
        mix = np.asarray(strategy, np.float64)
        if mix.shape != self.shape(role) or not ((mix >= 0).all() and np.isclose(mix.sum(), 1)):
            raise InputError(f"a strategy must be probabilities of shape {self.shape(role)}")
        return self.gains_against(role, mix)

    def exploitability(self, role: Role, strategy: ArrayLike) -> float:
        """What a best response to this memoryless strategy gains over the game's value."""
        payoffs = self.payoffs_against(role, strategy)
        value = self.solution.value
        return max(0.0, float(payoffs.max() - value if role == RADAR else value - payoffs.min()))


@lru_cache(maxsize=8)
def stages(scenario: Scenario) -> list[list[Stage]]:
    """Every one-pulse game of a scenario, by radar mode and then jamming mode."""
    held = range(len(scenario.jammer.modes))
    return [[Stage(scenario, m, j) for j in held] for m in range(len(scenario.radar.modes))]
