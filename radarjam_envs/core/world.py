"""A world: a batch of independent episodes that knows nothing of any RL library's API."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import Space

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.unpickling import WritableAfterUnpickle

Step: TypeAlias = tuple[Array, float, bool, bool, dict[str, Any]]

EPISODE_OVER = "the episode is over or has not begun: call reset() first"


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
