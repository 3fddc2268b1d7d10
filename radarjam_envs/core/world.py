"""A world: a batch of independent episodes that knows nothing of any RL library's API."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import Space

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.unpickling import WritableAfterUnpickle

Step: TypeAlias = tuple[Array, float, bool, bool, dict[str, Any]]

EPISODE_OVER = "the episode is over or has not begun: call reset() first"

_AS_USUAL = nullcontext()


class Outputs(NamedTuple):
    """Fresh arrays that one step of a batch fills in, a row an episode."""

    observations: Array
    rewards: Array
    truncated: Array
    infos: Array


class World(WritableAfterUnpickle, ABC):
    """`size` episodes side by side. The single and the vector environment both adapt this."""

    info_type: np.dtype[np.void]
    """The keys of `info`, as a structured dtype of float64, int64 and bool fields."""

    observation_space: Space[Any]
    action_space: Space[Any]
    size: int
    abandoned = False
    """A step failed half way, so every episode must be reset."""

    @abstractmethod
    def seed(self, indices: Array, seeds: Array) -> None:
        """Start the random streams of these episodes from uint64 `seeds`."""

    @abstractmethod
    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        """Begin new episodes at `indices`, and write their rows."""

    @abstractmethod
    def observe(self, observations: Array) -> None:
        """Write every episode's current observation."""

    @abstractmethod
    def step(self, actions: Any, outputs: Outputs) -> int:
        """Step every unfinished episode, or none if an action is bad. Return how many ended."""

    def step_without(self, finished: Array, actions: Any, outputs: Outputs) -> int:
        """`step`, where the actions at the indices `finished` may be anything at all."""
        return self.step(self.with_zeros(finished, actions), outputs)

    def with_zeros(self, indices: Array, actions: Any) -> Any:
        """A copy of a batch, with the action of zeros, which is always legal, at `indices`."""
        zeros = np.zeros(self.action_space.shape or (), np.int64)
        if isinstance(actions, list | tuple):
            replaced = set(indices.tolist())
            return [zeros if i in replaced else action for i, action in enumerate(actions)]
        batch = np.array(actions)
        if batch.shape == (self.size, *zeros.shape):
            batch[indices] = 0
        return batch

    @abstractmethod
    def end(self, indices: Array) -> None:
        """Finish these episodes early."""

    def starting(self, indices: Array, start: Any) -> AbstractContextManager[None]:
        """Within this, the episodes at `indices` restart from a checked `start`, unless None."""
        return _AS_USUAL if start is None else self._starting_from(indices, start)

    @contextmanager
    def _starting_from(self, indices: Array, start: Any) -> Iterator[None]:
        parts = self.parts()
        usual = [(part, part.sim) for part in ([parts[i] for i in indices] if parts[1:] else parts)]
        try:
            for part, _ in usual:
                part.sim = part.sim_starting_from(start)
            yield
        finally:
            for part, sim in usual:
                part.sim = sim

    @abstractmethod
    def step_one(self, action: Any) -> Step:
        """Step a world of one episode, and return Gymnasium's tuple."""

    @abstractmethod
    def draw(self, index: int) -> Array:
        """An episode as an RGB image."""

    @abstractmethod
    def describe(self, index: int) -> str:
        """An episode as text."""

    def parts(self) -> list[Any]:
        """The compiled worlds that hold the episodes' state, in order."""
        return [self]

    def new_observations(self) -> Array:
        """An unfilled row for each episode."""
        return np.empty((self.size, *(self.observation_space.shape or ())), np.float32)

    def illegal(self, action: Any, index: int | None = None) -> InputError:
        """The error for an action outside the action space."""
        place = "" if index is None else f" of env {index}"
        return InputError(f"action {action}{place} is not in {self.action_space}")
