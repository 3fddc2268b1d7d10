"""The observation by name in physical units, and as a table index."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from radarjam_envs.adaptive.indexing import DEFAULT_FIELDS, TableIndex
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.core.arrays import Array


class PhysicalObservation(
    gym.ObservationWrapper[dict[str, Array], Any, Array], RecordConstructorArgs
):
    """A dictionary with one scalar for each field, in the unit that its name gives."""

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        gym.ObservationWrapper.__init__(self, env)
        self._receiver = env.unwrapped.equipment.receiver
        self._lows, self._highs = zip(*map(self._receiver.span, FIELDS), strict=True)
        ranges = zip(FIELDS, self._lows, self._highs, strict=True)
        boxes: Any = {field: spaces.Box(low, high, (), np.float64) for field, low, high in ranges}
        self.observation_space = spaces.Dict(boxes)  # type: ignore[assignment]

    def observation(self, observation: Array) -> dict[str, Array]:
        values = list(self._receiver.physical(observation).values())
        clipped = np.clip(values, self._lows, self._highs)
        return dict(zip(FIELDS, map(np.array, clipped), strict=True))


class TabularObservation(gym.ObservationWrapper[int, Any, Array], RecordConstructorArgs):
    """One integer: the `TableIndex` of these fields. `index.bins` states the bins."""

    def __init__(
        self,
        env: Any,
        fields: Sequence[str] = DEFAULT_FIELDS,
        widths: Mapping[str, float] | None = None,
    ) -> None:
        RecordConstructorArgs.__init__(self, fields=fields, widths=widths)
        gym.ObservationWrapper.__init__(self, env)
        self.index = TableIndex(env.unwrapped.equipment, fields, widths)
        self.observation_space = spaces.Discrete(self.index.size)  # type: ignore[assignment]

    def observation(self, observation: Array) -> int:
        return self.index(observation)
