"""A small linear programme that gains rows between solves, on HiGHS."""

import threading
from typing import Any

import highspy
import numpy as np

from radarjam_envs.core.arrays import Array

ACCURACY = 1e-10
"""How far a solution may violate a row. It is absolute, so callers scale their rows to about 1."""

_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "presolve": "off",
    "primal_feasibility_tolerance": ACCURACY,
    "dual_feasibility_tolerance": ACCURACY,
    "small_matrix_value": 1e-12,
}


class SolverFailure(RuntimeError):
    """The solver did not reach an optimum, so there is no estimate."""


class _Solvers(threading.local):
    """One solver for each thread, since a new one would double the time of a small programme."""

    def __init__(self) -> None:
        self.solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            self.solver.setOptionValue(name, value)


_SOLVERS = _Solvers()


class Programme:
    """Maximise `goal·x` over a box. A new programme replaces the thread's last one."""

    def __init__(self, low: Array, high: Array) -> None:
        self._solver = _SOLVERS.solver
        self._solver.clearModel()
        self._columns = np.arange(len(low), dtype=np.int32)
        self._solver.addVars(len(low), low, high)

    def require(self, matrix: Array, offset: Array) -> None:
        """Add the rows `matrix @ x + offset >= 0`."""
        rows, columns = matrix.nonzero()
        starts = rows.searchsorted(np.arange(len(offset)))
        unbounded = np.full(len(offset), np.inf)
        status = self._solver.addRows(
            len(offset), -offset, unbounded, len(rows), starts, columns, matrix[rows, columns]
        )
        if status == highspy.HighsStatus.kError:
            raise SolverFailure("the solver refused the inequalities: their sizes are too unlike")

    def maximise(self, goal: Array) -> Array:
        """The best x. The search starts from the last solution."""
        self._solver.changeColsCost(len(goal), self._columns, -goal)
        for _ in range(2):
            self._solver.run()
            if (status := self._solver.getModelStatus()) == highspy.HighsModelStatus.kOptimal:
                return np.array(self._solver.getSolution().col_value)
            self._solver.clearSolver()  # The last solution's basis may be nearly singular.
        name = self._solver.modelStatusToString(status)
        raise SolverFailure(f"the solver stopped with status {name!r}")
