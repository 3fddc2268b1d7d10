"""Turn weighted values into the `Draw`s and outcomes that `radar.sample` reads."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from radarjam_envs.adaptive.model.tables import Outcome

_Weighted = Iterable[tuple[float, float]]


def _alias_table(values: Sequence[float], chances: list[float]) -> list[tuple[float, ...]]:
    """Vose's method: equal columns, each split between its own value and one other."""
    heights = [chance * len(chances) for chance in chances]
    aliases = list(values)
    short = [place for place, height in enumerate(heights) if height < 1]
    tall = [place for place, height in enumerate(heights) if height >= 1]
    while short and tall:
        place = short.pop()
        donor = tall[-1]
        aliases[place] = values[donor]
        heights[donor] -= 1 - heights[place]
        if heights[donor] < 1:
            short.append(tall.pop())
    return list(zip(heights, values, aliases, chances, strict=True))


class DrawTable:
    """Collects outcomes. Equal draws share theirs."""

    def __init__(self) -> None:
        self.outcomes: list[tuple[float, ...]] = []
        self._draws: dict[tuple[tuple[float, float], ...], tuple[int, int]] = {}

    def array(self) -> Any:
        """The outcomes as records."""
        return np.array(self.outcomes, Outcome.dtype)

    def among(self, weighted: _Weighted) -> tuple[int, int]:
        """A `Draw` among these values, which are added to the outcomes."""
        if (known := self._draws.get(key := tuple(pair for pair in weighted if pair[1]))) is None:
            values, weights = zip(*key, strict=True)
            total = math.fsum(weights)
            known = self._draws[key] = len(self.outcomes), len(values)
            self.outcomes += _alias_table(values, [weight / total for weight in weights])
        return known

    def among_indices(self, weighted: _Weighted) -> tuple[int, int]:
        """A `Draw` among these indices. One that is certain needs no outcomes."""
        possible = [pair for pair in weighted if pair[1]]
        return self.among(possible) if len(possible) > 1 else (int(possible[0][0]), 0)
