"""Revealed preference on plain arrays: what a jammer's answers say about its θ (Theorem 1).

The jammer's utility is `θ·features(β) + λ α·β`. For every two rounds s and t, the answer that it
gave in t must have been worth at least as much there as the answer that it gave in s. These
inequalities (11) are linear in θ. There are as many as the square of the rounds, but few of them
bind, so each programme is solved over a small working set that grows until none is violated.
"""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import cvxpy as cp
import numpy as np

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

Features: TypeAlias = Callable[[Array], Any]
"""Maps answers, a row a round, to the terms that θ multiplies, a row a round."""

MAX_ROUNDS = 20_000
TOLERANCE = 1e-6
"""A violation this small is put down to rounding: observations are float32."""

_ACCURACY, _MOVE_COST = 1e-10, 1e-8
_BLOCK_ENTRIES, _ROWS_ADDED, _MAX_PASSES = 250_000, 12, 1000
_SOLVING = threading.Lock()


class SolverFailure(RuntimeError):
    """The solver did not reach an optimum, so there is no estimate."""


class Estimate(NamedTuple):
    """The θ whose least slack is greatest. If the set is empty, that is the least violating θ."""

    theta: Array
    margin: float
    """The least slack. It is infinite while no two answers differ."""
    feasible: bool


def quadratic_cost(answers: Array) -> Array:
    """The features of equation 15."""
    return -(answers**2)


def checked_rounds(probes: Any, answers: Any) -> tuple[Array, Array]:
    """Probes and answers as finite float arrays of one shape, a row a round."""
    try:
        alpha, beta = np.array(probes, np.float64), np.array(answers, np.float64)
    except ValueError:
        raise InputError("probes and answers must be rows of numbers, all of one length") from None
    if alpha.ndim != 2 or alpha.shape != beta.shape or not alpha.shape[1]:
        raise InputError(
            f"probes and answers must both have shape (rounds, channels), "
            f"got {alpha.shape} and {beta.shape}"
        )
    if len(alpha) > MAX_ROUNDS:
        raise InputError(f"{len(alpha):,} rounds are past the limit of {MAX_ROUNDS:,}")
    if not (np.isfinite(alpha).all() and np.isfinite(beta).all()):
        raise InputError("probes and answers must be finite")
    return alpha, beta


@lru_cache(maxsize=16)
def _programme(rows: int, size: int) -> Any:
    """Maximise `goal·x` over a box with `matrix @ x + offset >= 0`. cvxpy compiles it once."""
    x = cp.Variable(size, name="x")
    goal, low, high = (cp.Parameter(size, name=name) for name in ("goal", "low", "high"))
    matrix, offset = cp.Parameter((rows, size), name="matrix"), cp.Parameter(rows, name="offset")
    return cp.Problem(cp.Maximize(goal @ x), [matrix @ x + offset >= 0, x >= low, x <= high])


def _maximise(matrix: Array, offset: Array, **vectors: Array) -> Array:
    rows = 1 << max(5, (len(offset) - 1).bit_length())
    spare = rows - len(offset)
    values = vectors | {
        "matrix": np.vstack([matrix, np.zeros((spare, matrix.shape[1]))]),
        "offset": np.concatenate([offset, np.ones(spare)]),
    }
    with _SOLVING:
        problem = _programme(rows, matrix.shape[1])
        for name, value in values.items():
            problem.param_dict[name].value = value
        try:
            problem.solve(
                solver=cp.HIGHS,
                warm_start=False,
                primal_feasibility_tolerance=_ACCURACY,
                dual_feasibility_tolerance=_ACCURACY,
            )
        except cp.SolverError as error:
            raise SolverFailure(f"the solver failed: {error}") from error
        if problem.status != cp.OPTIMAL:
            raise SolverFailure(f"the solver stopped with status {problem.status!r}")
        return np.array(problem.var_dict["x"].value)


class Inequalities:
    """Afriat's inequalities for some rounds. θ lies in `box`: two numbers, or two vectors."""

    def __init__(
        self,
        probes: Any,
        answers: Any,
        *,
        coupling: float = 0.5,
        box: tuple[Any, Any] = (0.0, 1.0),
        features: Features = quadratic_cost,
    ) -> None:
        alpha, self._answers = checked_rounds(probes, answers)
        self._prices = coupling * alpha
        self._terms = np.array(features(self._answers), np.float64)
        if self._terms.ndim != 2 or len(self._terms) != len(alpha):
            raise InputError(f"features must return a row for each round, got {self._terms.shape}")
        size = self._terms.shape[1]
        if len(box) != 2 or any(np.shape(end) not in ((), (size,)) for end in box):
            raise InputError(f"box must be (low, high), each a number or {size} numbers")
        self.low, self.high = (np.full(size, end, np.float64) for end in box)
        given = self._prices, self._terms, self.low, self.high
        if not all(np.isfinite(each).all() for each in given) or (self.low > self.high).any():
            raise InputError("coupling, features and box must be finite, with box's low end first")
        self._kinds = np.unique(self._answers, axis=0, return_inverse=True)[1].ravel()
        self.working: set[tuple[int, int]] = set()
        """The pairs (t, s) that bound the last solution. Passing them on speeds up the next."""

    def least_slacks(self, theta: Array) -> tuple[Array, Array]:
        """For each round t, its least slack over rounds s with another answer, and that s."""
        own_value, rounds = self._terms @ theta, len(self._answers)
        slacks, rivals = np.empty(rounds), np.empty(rounds, np.int64)
        block = max(1, _BLOCK_ENTRIES // max(1, rounds))
        for start in range(0, rounds, block):
            t = np.arange(start, min(start + block, rounds))
            utility = self._prices[t] @ self._answers.T
            utility += own_value
            chosen = utility[t - start, t]
            utility[self._kinds[t, None] == self._kinds] = -np.inf
            rivals[t] = utility.argmax(axis=1)
            slacks[t] = chosen - utility[t - start, rivals[t]]
        return slacks, rivals

    def _rows(self) -> tuple[Array, Array, Array]:
        """The working pairs, whose slacks are `matrix @ θ + offset`."""
        pairs = np.array(sorted(self.working), np.int64).reshape(-1, 2)
        t, s = pairs.T
        offset = (self._prices[t] * (self._answers[t] - self._answers[s])).sum(axis=1)
        return pairs, self._terms[t] - self._terms[s], offset

    def _add_violated(self, theta: Array, floor: float) -> bool:
        """Add the pairs whose slack is furthest under `floor`. Return whether any was new."""
        slacks, rivals = self.least_slacks(theta)
        worst = np.argsort(slacks)[:_ROWS_ADDED]
        found = {(t, int(rivals[t])) for t in worst[slacks[worst] < floor - _ACCURACY].tolist()}
        before = len(self.working)
        self.working |= found | {(s, t) for t, s in found}
        return len(self.working) > before

    def max_margin(self, previous: Any = None) -> Estimate:
        """Equations 13 and 14. Of equally good θ it takes the nearest to `previous`.

        So a coordinate that no inequality touches keeps its estimate. The default is mid-box.
        """
        start = (self.low + self.high) / 2 if previous is None else np.array(previous, np.float64)
        if start.shape != self.low.shape or not np.isfinite(start).all():
            raise InputError(f"previous must be {len(self.low)} finite numbers, got {previous}")
        start = start.clip(self.low, self.high)
        if not self._add_violated(start, np.inf) and not self.working:
            return Estimate(start, np.inf, True)
        for _ in range(_MAX_PASSES):
            pairs, matrix, offset = self._rows()
            theta = self._widest(start, matrix, offset)
            slacks = matrix @ theta + offset
            if not self._add_violated(theta, slacks.min()):
                tightest = np.argsort(slacks)[: 4 * len(theta)]
                self.working = set(map(tuple, pairs[tightest].tolist()))
                margin = float(self.least_slacks(theta)[0].min())
                return Estimate(theta, margin, margin >= -TOLERANCE)
        raise SolverFailure(f"the working set did not settle in {_MAX_PASSES} passes")

    def _widest(self, start: Array, matrix: Array, offset: Array) -> Array:
        """Maximise these rows' least slack. A slight cost on moves from `start` breaks ties."""
        room, slacks = (
            np.concatenate([self.high - start, start - self.low]),
            matrix @ start + offset,
        )
        reach = 1 + np.abs(slacks).max() + np.abs(matrix).max(axis=0) @ (self.high - self.low)
        found = _maximise(
            np.column_stack([matrix, -matrix, -np.ones(len(slacks))]),
            slacks,
            goal=np.append(np.full_like(room, -_MOVE_COST), 1.0),
            low=np.append(np.zeros_like(room), -reach),
            high=np.append(room, reach),
        )
        up, down = np.split(found[:-1], 2)
        return np.asarray((start + up - down).clip(self.low, self.high))

    def bounds(self) -> Array | None:
        """A row for each θ_i with its least and greatest feasible value. None if there is none."""
        if not self.max_margin().feasible:
            return None
        axes = np.eye(len(self.low))
        return np.array([[self._extreme(sign * axis) @ axis for sign in (-1, 1)] for axis in axes])

    def _extreme(self, goal: Array) -> Array:
        for _ in range(_MAX_PASSES):
            _, matrix, offset = self._rows()
            theta = _maximise(matrix, offset + TOLERANCE, goal=goal, low=self.low, high=self.high)
            if not self._add_violated(theta, -TOLERANCE):
                return theta
        raise SolverFailure(f"the working set did not settle in {_MAX_PASSES} passes")


def is_feasible(probes: Any, answers: Any, theta: Any = None, **model: Any) -> bool:
    """Whether some θ in the box explains the answers (equation 10), or else this `theta` does.

    `model` is `coupling`, `box` and `features`, as for `Inequalities`.
    """
    inequalities = Inequalities(probes, answers, **model)
    if theta is None:
        return inequalities.max_margin().feasible
    if np.shape(theta) != inequalities.low.shape or not np.isfinite(theta).all():
        raise InputError(f"theta must be {len(inequalities.low)} finite numbers, got {theta}")
    if not ((inequalities.low <= theta) & (theta <= inequalities.high)).all():
        raise InputError(f"theta must lie in the box, got {theta}")
    return bool((inequalities.least_slacks(np.asarray(theta))[0] >= -TOLERANCE).all())


def bounds(probes: Any, answers: Any, **model: Any) -> Array | None:
    """Each θ_i's range over the feasible set (equation 12), or None if that is empty."""
    return Inequalities(probes, answers, **model).bounds()


def max_margin(probes: Any, answers: Any, previous: Any = None, **model: Any) -> Estimate:
    """The max-margin estimate of θ (equation 13)."""
    return Inequalities(probes, answers, **model).max_margin(previous)
