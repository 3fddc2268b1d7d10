"""A Nash equilibrium of two players' matrices of returns."""

import numpy as np
from scipy.optimize import milp

from radarjam_envs.core.arrays import Array
from radarjam_envs.duel.matrix_game import solve_matrix


def equilibrium(radars: Array, jammers: Array) -> tuple[Array, Array]:
    """A mix of rows and one of columns. If the game is not zero-sum, the best pair for the radar.

    That is a mixed-integer programme: each choice is never played, or earns as much as the best.
    """
    if np.allclose(radars, -jammers, atol=1e-9):
        return solve_matrix(jammers)[1:]
    radars, jammers = ((each - each.min()) / (np.ptp(each) or 1.0) for each in (radars, jammers))
    rows, columns = radars.shape
    count = rows + columns
    sides = np.repeat(np.eye(2), (rows, columns), axis=0)
    earned = np.block([[np.zeros((rows, rows)), radars], [jammers.T, np.zeros((columns, columns))]])

    # The variables: each choice's chance, whether it is played, and each side's best return.
    unit = np.eye(count)
    nothing = np.zeros((count, count))
    constraints = [
        (np.hstack([sides.T, np.zeros((2, count + 2))]), 1.0, 1.0),
        (np.hstack([unit, -unit, 0 * sides]), -np.inf, 0.0),
        (np.hstack([-earned, nothing, sides]), 0.0, np.inf),
        (np.hstack([-earned, unit, sides]), -np.inf, 1.0),
    ]
    costs = np.r_[np.zeros(2 * count), -1.0, 0.0]
    whole = np.r_[np.zeros(count), np.ones(count), 0, 0]
    chances = milp(costs, integrality=whole, bounds=(0, 1), constraints=constraints).x.clip(0)
    return chances[:rows], chances[rows:count]
