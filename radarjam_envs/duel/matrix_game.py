"""Zero-sum matrix games, solved exactly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR, Role
from radarjam_envs.core.settings import InputError

_SLACK = 1e-11
_NEGLIGIBLE = 1e-8


class Solution(NamedTuple):
    """A zero-sum game's value to the jammer, and an equilibrium strategy for each side."""

    value: float
    radar: Array
    jammer: Array

    def strategy(self, role: Role) -> Array:
        """One side's equilibrium strategy."""
        return self.radar if role == RADAR else self.jammer


def solve_matrix(payoffs: ArrayLike) -> Solution:
    """Solve the game in which the radar picks a row, and the jammer picks a column and gains it.

    Of a side's equilibrium strategies it gives the most even, so the answer is unique.
    """
    matrix = np.array(payoffs, np.float64)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise InputError("payoffs must be a finite matrix")
    # The solver's tolerances are absolute, so it is given payoffs that run from 0 to 1.
    scaled = matrix / (np.abs(matrix).max() or 1.0)
    scaled = (scaled - scaled.min()) / (np.ptp(scaled) or 1.0)
    radar = _maximin(1.0 - scaled.T)
    jammer = _maximin(scaled)
    return Solution(float(radar @ matrix @ jammer), radar, jammer)


def _maximin(gains: Array) -> Array:
    """The mix of columns that guarantees most, and among those the one of least norm."""
    from scipy.optimize import linprog, nnls

    # With positive gains, a mix over its guarantee is the least weights that earn 1 in every row.
    gains = gains + 1.0
    rows, columns = gains.shape
    found = linprog(np.ones(columns), -gains, -np.ones(rows))
    if not found.success:
        raise RuntimeError(f"the solver failed on a matrix game: {found.message}")
    vertex = np.maximum(found.x, 0.0) / found.x.sum()
    guarantee = (gains @ vertex).min()

    # Lawson and Hanson's reduction of "least norm subject to G x ≥ h" to least squares.
    normals = np.vstack([gains, np.eye(columns), np.ones(columns), -np.ones(columns)])
    bounds = np.r_[np.full(rows, guarantee), np.zeros(columns), 1.0, -1.0] - _SLACK
    system = np.vstack([normals.T, bounds])
    target = np.r_[np.zeros(columns), 1.0]
    residual = system @ nnls(system, target, maxiter=50 * len(bounds))[0] - target
    mix = residual[:-1] / -residual[-1]
    mix = np.where(mix > _NEGLIGIBLE, mix, 0.0)
    mix /= mix.sum()
    # Rounding can spoil that in a nearly singular game, where the vertex is as good as any.
    return np.asarray(mix if (gains @ mix).min() >= guarantee - _NEGLIGIBLE else vertex)
