"""What built-in agents share that play a batch of episodes, and remember only within each."""

import math
from abc import abstractmethod
from typing import TypeVar, cast

import numpy as np

from radarjam_agents.base import SamplingAgent
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

Rows = TypeVar("Rows", bound=Array)

_FIRST_ROW = np.zeros(1, np.int64)


def with_rows(memory: Rows, count: int) -> Rows:
    """`memory`, or a copy with blank rows added so that it has `count`."""
    if count <= len(memory):
        return memory
    grown = np.zeros_like(memory, shape=(count, *memory.shape[1:]), order="C")
    grown[: len(memory)] = memory
    return cast(Rows, grown)


class RowAgent(SamplingAgent):
    """An agent with a row of memory for each episode. It learns from observations in `act`."""

    gains_from_practice = False
    _starting = True

    @abstractmethod
    def make_room(self, count: int) -> None:
        """Have a memory for each of at least `count` episodes."""

    @abstractmethod
    def choose(self, observations: Array, starts: Array, rows: Array) -> Array:
        """`act_batch`, with arguments that have been checked."""

    def reset(self) -> None:
        """An episode starts."""
        self._starting = True

    def act(self, observation: Array) -> Array | int:
        starts = np.array([self._starting])
        self._starting = False
        action: Array | int = self.act_batch(np.asarray(observation)[None], starts, _FIRST_ROW)[0]
        return action

    def act_batch(self, observations: Array, starts: Array, rows: Array | None = None) -> Array:
        """An action for each observation, which comes from the env with that number in `rows`."""
        rows = np.arange(len(starts)) if rows is None else np.ascontiguousarray(rows, np.int64)
        observations = np.ascontiguousarray(observations, np.float32)
        starts = np.ascontiguousarray(starts, np.bool_)
        shape = (len(rows), *(self.env.observation_space.shape or ()))
        if observations.shape != shape or starts.shape != rows.shape:
            raise InputError("observations, starts and rows must have one entry for each env")
        if not math.isfinite(np.vdot(observations, observations)):
            raise InputError("observations must be finite")
        self.make_room(int(rows.view(np.uint64).max()) + 1)  # A negative row is then too large.
        return self.choose(observations, starts, rows)
