"""The one-pulse game of a radar mode and a held jamming mode, solved exactly."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from radarjam_envs.adaptive.model.link import Extent, share_landed
from radarjam_envs.adaptive.scenario import Scenario
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR, Role
from radarjam_envs.core.settings import InputError

MAX_PAYOFFS = 1_000_000


class Solution(NamedTuple):
    """A zero-sum game's value to the jammer, and an equilibrium strategy for each side."""

    value: float
    radar: Array
    jammer: Array


def solve_matrix(payoffs: Any) -> Solution:
    """Solve the game in which the radar picks a row, and the jammer picks a column and gains it."""
    import cvxpy as cp

    from radarjam_agents.afriat import SolverFailure

    matrix = np.array(payoffs, np.float64)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise InputError("payoffs must be a finite matrix")
    mix, value = cp.Variable(matrix.shape[1], nonneg=True), cp.Variable()
    guarantee: Any = matrix @ mix >= value
    problem: Any = cp.Problem(cp.Maximize(value), [guarantee, mix.sum() == 1])
    problem.solve(solver=cp.HIGHS)
    if problem.status != cp.OPTIMAL:
        raise SolverFailure(f"the solver stopped with status {problem.status!r}")
    radar, jammer = (np.maximum(np.array(each), 0.0) for each in (guarantee.dual_value, mix.value))
    return Solution(float(problem.value), radar / radar.sum(), jammer / jammer.sum())


class Stage:
    """Payoffs are a pulse's JSR as a share of the full JSR; a hop cost is not included.

    A strategy is a matrix of probabilities over a side's own carriers × PRIs, or carriers × delays.
    """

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
    def solution(self) -> Solution:
        """The payoff is a product of two non-negative games, so its equilibrium is theirs."""
        f, t = solve_matrix(self.frequency), solve_matrix(self.time)
        return Solution(f.value * t.value, np.outer(f.radar, t.radar), np.outer(f.jammer, t.jammer))

    def payoffs_against(self, role: Role, strategy: Any) -> Array:
        """The jammer's gain for each of the other side's choices, when `role` plays `strategy`."""
        mix = np.asarray(strategy, np.float64)
        if mix.shape != self.shape(role) or not ((mix >= 0).all() and np.isclose(mix.sum(), 1)):
            raise InputError(f"a strategy must be probabilities of shape {self.shape(role)}")
        f, t = (self.frequency, self.time) if role == JAMMER else (self.frequency.T, self.time.T)
        return np.asarray(f @ mix @ t.T)

    def exploitability(self, role: Role, strategy: Any) -> float:
        """What a best response to this memoryless strategy gains over the game's value."""
        payoffs, value = self.payoffs_against(role, strategy), self.solution.value
        return max(0.0, float(payoffs.max() - value if role == RADAR else value - payoffs.min()))


def _shares(timed: bool, places: Array, span: float, aims: Array, ratio: float) -> Array:
    """Equation 4 or 5 for each of the radar's places and the jammer's aims."""
    if len(places) * len(aims) > MAX_PAYOFFS:
        raise InputError(f"the two sides' grids are past the limit of {MAX_PAYOFFS:,} pairs")
    landed = [
        [share_landed(aim, ratio * span, Extent(timed, at, span)) for aim in aims] for at in places
    ]
    return np.array(landed)


@lru_cache(maxsize=8)
def stages(scenario: Scenario) -> list[list[Stage]]:
    """`stages(scenario)[radar mode][jamming mode]`."""
    held = range(len(scenario.jammer.modes))
    return [[Stage(scenario, m, j) for j in held] for m in range(len(scenario.radar.modes))]
