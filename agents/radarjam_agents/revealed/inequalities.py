"""Afriat's inequalities (11), and the programmes over them.

There are as many inequalities as the square of the rounds, but few of them bind. So each programme
is solved over a small working set of pairs of rounds, which grows until none is violated.

No result depends on units: the solver sees rows and columns scaled to about 1, and the allowance
for rounding is a share of the terms in each inequality.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from radarjam_agents.revealed.programme import ACCURACY, Programme
from radarjam_agents.revealed.rounds import ROUNDING, checked_rounds, varies
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

Features: TypeAlias = Callable[[Array], ArrayLike]
"""Maps answers, a row a round, to the terms that θ multiplies, a row a round."""

Pair: TypeAlias = tuple[int, int]
"""Rounds (t, s). Their slack is how much more t's answer earned in t than s's would have."""

_MOVE_COST = 100 * ACCURACY
_BLOCK_ENTRIES = 250_000
_ROWS_ADDED = 12


class Estimate(NamedTuple):
    """The θ whose least slack is greatest. If the set is empty, that is the least violating θ."""

    theta: Array
    margin: float
    """The least slack. It is infinite while no two answers differ."""
    feasible: bool


def quadratic_cost(answers: Array) -> Array:
    """The features of equation 15."""
    return -(answers**2)


class Inequalities:
    """The inequalities for some rounds. θ lies in `box`: two numbers, or two vectors."""

    def __init__(
        self,
        probes: ArrayLike,
        answers: ArrayLike,
        *,
        coupling: float = 0.5,
        box: tuple[ArrayLike, ArrayLike] = (0.0, 1.0),
        features: Features = quadratic_cost,
    ) -> None:
        alpha, self._answers = checked_rounds(probes, answers)
        self._prices = alpha * (coupling * varies(alpha, self._answers))
        self._terms = np.array(features(self._answers.copy()), np.float64)
        if self._terms.ndim != 2 or len(self._terms) != len(alpha):
            raise InputError(f"features must return a row for each round, got {self._terms.shape}")
        size = self._terms.shape[1]
        if len(box) != 2 or any(np.shape(end) not in ((), (size,)) for end in box):
            raise InputError(f"box must be (low, high), each a number or {size} numbers")
        self.low, self.high = (np.full(size, end, np.float64) for end in box)
        given = np.concatenate([self._prices, self._terms, self.low, self.high], axis=None)
        if not np.isfinite(given).all() or (self.low > self.high).any():
            raise InputError("coupling, features and box must be finite, with box's low end first")
        self._spreads = np.abs(self._terms - self._terms[:1]).max(axis=0, initial=0.0)
        self._terms *= self._spreads > 0  # A term that never changes would only cost digits.

        first_round: dict[bytes, int] = {}  # Adding 0.0 makes -0.0 the same answer as 0.0.
        rows = np.add(self._answers, 0.0, order="C").view(f"V{8 * alpha.shape[1]}").ravel().tolist()
        self._kinds = np.array([first_round.setdefault(row, t) for t, row in enumerate(rows)])
        self._utility_unit, self._theta_units = self._units()
        self.working: set[Pair] = set()
        """The pairs that bound the last estimate. Passing them on speeds up the next."""

    def _units(self) -> tuple[float, Array]:
        """The most that `λ α·β` can be, and steps in θ that change a slack by at most that."""
        prices = np.abs(self._prices).max(axis=0, initial=0.0)
        answers = np.abs(self._answers).max(axis=0, initial=0.0)
        widths = self.high - self.low
        across_box = float((self._spreads * widths).max(initial=0.0))
        unit = float(prices @ answers) or across_box or 1.0
        return unit, np.where(widths > 0, widths * unit / max(unit, across_box), 1e-300)

    def _sizes(self, t: Array, s: Array, crossed: Array) -> Array:
        """What rounding acts on in the pairs' slacks. `crossed` is `|λ α_t|·|β_s|`."""
        own = np.abs(self._prices * self._answers).sum(axis=1)
        return np.asarray(crossed + own[t] + own[s] + 1e-30 * self._utility_unit)

    def _least_slacks(self, theta: Array, relative: bool) -> tuple[Array, Array]:
        """For each round t, its least slack over rounds s with another answer, and that s."""
        own_value = self._terms @ theta
        rounds = np.arange(len(self._answers))
        least = np.empty(len(rounds))
        rivals = np.empty_like(rounds)
        block = max(1, _BLOCK_ENTRIES // max(1, len(rounds)))
        for start in range(0, len(rounds), block):
            t = rounds[start : start + block]
            slacks = self._prices[t] @ self._answers.T
            slacks += own_value
            np.subtract(slacks[t - start, t, None], slacks, out=slacks)
            if relative:
                crossed = np.abs(self._prices[t]) @ np.abs(self._answers.T)
                slacks /= self._sizes(t[:, None], rounds, crossed)
            slacks[self._kinds[t, None] == self._kinds] = np.inf
            rivals[t] = slacks.argmin(axis=1)
            least[t] = slacks[t - start, rivals[t]]
        return least, rivals

    def _worst_pairs(
        self, theta: Array, floor: float, known: set[Pair], relative: bool
    ) -> tuple[float, set[Pair]]:
        """The least slack, and the pairs furthest under `floor` that are not yet `known`."""
        least, rivals = self._least_slacks(theta, relative)
        worst = np.argsort(least)[:_ROWS_ADDED]
        worst = worst[least[worst] < floor]
        found = set(zip(worst.tolist(), rivals[worst].tolist(), strict=True))
        return float(least.min(initial=np.inf)), (found | {(s, t) for t, s in found}) - known

    def _rows(self, pairs: Collection[Pair], origin: Array) -> tuple[Array, Array, Array, Array]:
        """Rounds t and s, and slacks as `matrix @ x + offset`, where θ = origin + units × x."""
        t, s = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
        matrix = self._terms[t] - self._terms[s]
        offset = (self._prices[t] * (self._answers[t] - self._answers[s])).sum(axis=1)
        return t, s, matrix * self._theta_units, offset + matrix @ origin

    def _forgiving_rows(self, pairs: Collection[Pair], allowance: float) -> tuple[Array, Array]:
        """Rows from the box's low end, with a share of their size allowed for rounding."""
        t, s, matrix, offset = self._rows(pairs, self.low)
        sizes = self._sizes(t, s, np.abs(self._prices[t] * self._answers[s]).sum(axis=1))
        scales = np.maximum(sizes, np.abs(matrix).max(axis=1, initial=0.0))
        return matrix / scales[:, None], (offset + allowance * sizes) / scales

    def explains(self, theta: Array) -> bool:
        """Whether this θ satisfies every inequality, up to rounding."""
        return bool((self._least_slacks(theta, relative=True)[0] >= -ROUNDING).all())

    def _solvable(self, theta: Array) -> bool:
        """Whether any θ in the box satisfies them all (equation 10), searching from this one."""
        room = (self.high - self.low) / self._theta_units
        programme = Programme(np.append(0 * room, -np.inf), np.append(room, np.inf))
        known: set[Pair] = set()
        while new := self._worst_pairs(theta, -ROUNDING, known, relative=True)[1]:
            known |= new
            matrix, offset = self._forgiving_rows(new, ROUNDING)
            programme.require(np.column_stack([matrix, -np.ones(len(new))]), offset)
            *steps, least = programme.maximise(np.append(0 * room, 1.0))
            if least < -ACCURACY:
                return False
            theta = self.low + self._theta_units * steps
        return True

    def max_margin(self, previous: ArrayLike | None = None, at_most: float = np.inf) -> Estimate:
        """Equations 13 and 14. Of equally good θ it takes the nearest to `previous`.

        So a coordinate that no inequality touches keeps its estimate. The default is mid-box.
        `at_most` is the margin of fewer of the same rounds: if `previous` keeps it, it is the best.
        """
        theta = (self.low + self.high) / 2 if previous is None else np.array(previous, np.float64)
        if theta.shape != self.low.shape or not np.isfinite(theta).all():
            raise InputError(f"previous must be {len(self.low)} finite numbers, got {theta}")
        theta = theta.clip(self.low, self.high)
        margin, worst = self._worst_pairs(theta, at_most, self.working, relative=False)
        if margin < at_most - ACCURACY * self._utility_unit:
            theta, margin = self._widest(theta, self.working | worst)
        # Rounding, in the data or in the solver, cannot account for more than this.
        size = max(self._utility_unit, np.abs(self._terms @ theta).max(initial=0.0))
        beyond_rounding = margin < -3 * ROUNDING * size
        return Estimate(
            theta, margin, margin >= 0 or (not beyond_rounding and self._solvable(theta))
        )

    def _widest(self, start: Array, new: set[Pair]) -> tuple[Array, float]:
        """The θ of greatest least slack, and that slack. A slight cost on moves breaks ties."""
        # Where slacks at the start dwarf `λ α·β`, they set the accuracy that can be reached.
        stretch = max(1.0, 1e-5 * np.abs(self._terms @ start).max() / self._utility_unit)
        unit = stretch * self._utility_unit
        theta_units = stretch * self._theta_units
        room = np.ravel([self.high - start, start - self.low] / theta_units)
        programme = Programme(np.append(0 * room, -np.inf), np.append(room, np.inf))
        goal = np.append(np.full_like(room, -_MOVE_COST), 1.0)
        known: set[Pair] = set()
        while new:
            known |= new
            _, _, matrix, offset = self._rows(new, start)
            rows = np.column_stack([stretch * matrix, -stretch * matrix, np.full(len(new), -unit)])
            programme.require(rows / unit, offset / unit)
            found = programme.maximise(goal)
            up, down = found[:-1].reshape(2, -1)
            theta = (start + theta_units * (up - down)).clip(self.low, self.high)
            floor = (found[-1] - ACCURACY) * unit
            margin, new = self._worst_pairs(theta, floor, known, relative=False)
        t, s, _, slacks = self._rows(known, theta)
        tightest = np.argsort(slacks)[: 4 * len(theta)]
        self.working = set(zip(t[tightest].tolist(), s[tightest].tolist(), strict=True))
        return theta, margin

    def bounds(self) -> Array | None:
        """A row for each θ_i with its least and greatest feasible value. None if there is none."""
        if not self.max_margin().feasible:
            return None
        room = (self.high - self.low) / self._theta_units
        programme = Programme(0 * room, room)
        ranges = np.empty((len(room), 2))
        known: set[Pair] = set()
        allowance = 1.01 * ROUNDING  # So that a set which is only just feasible is not empty here.
        for axis, end in np.ndindex(ranges.shape):
            goal = np.where(np.arange(len(room)) == axis, 2.0 * end - 1.0, 0.0)
            while True:
                theta = self.low + self._theta_units * programme.maximise(goal)
                if not (new := self._worst_pairs(theta, -allowance, known, relative=True)[1]):
                    break
                known |= new
                programme.require(*self._forgiving_rows(new, allowance))
            ranges[axis, end] = theta[axis]
        return ranges.clip(self.low[:, None], self.high[:, None])
