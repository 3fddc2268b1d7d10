"""A world: a batch of independent episodes that knows nothing of any RL library's API."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded

from radarjam_envs.core.arrays import Array, Record
from radarjam_envs.core.compiling.kernels import Kernel, unsigned
from radarjam_envs.core.compiling.threads import split_over_threads
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import scramble
from radarjam_envs.core.unpickling import WritableAfterUnpickle

Step: TypeAlias = tuple[Array, float, bool, bool, dict[str, Any]]
Legal: TypeAlias = Callable[[Any, Any], bool]
Play: TypeAlias = Callable[[Any, int, Any, Record], float]
Observe: TypeAlias = Callable[[Any, int, Array], None]

EPISODE_OVER = "the episode is over or has not begun: call reset() first"

_BLOCK = 64
"""Episodes are played and then observed in blocks that stay in the first-level cache."""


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


class Resets(NamedTuple):
    """A world's `restart` and `observe`, compiled over a batch."""

    restart: Kernel
    observe: Kernel


def compile_resets(restart: Callable[[Any, int, Record], None], observe: Observe) -> Resets:
    """Batch `restart(sim, i, info)` and `observe(sim, i, row)`."""

    def restart_some(sim: Any, indices: Array, observations: Array, infos: Array) -> None:
        for i in indices:
            restart(sim, i, infos[i])
            observe(sim, i, observations[i])

    def observe_all(sim: Any, observations: Array) -> None:
        for i in range(len(observations)):
            observe(sim, i, observations[i])

    return Resets(Kernel(restart_some), Kernel(observe_all))


def compile_step(legal: Legal, play: Play, observe: Observe) -> Kernel:
    """Batch `legal(sim, action)` and `play(sim, i, action, info)`, which returns the reward."""

    def step_range(first: int, last: int, sim: Any, actions: Array, outputs: Outputs) -> int:
        """Return how many episodes ended, or `-1 - i` if action `i` of the batch is illegal."""
        for i in range(len(actions)):
            if not legal(sim, actions[i]):
                return -1 - i
        ended = 0
        for start in range(first, last, _BLOCK):
            block = range(unsigned(start), unsigned(min(start + _BLOCK, last)))
            for j in block:
                state = sim.states[j]
                if not state.done:
                    outputs.rewards[j] = play(sim, j, actions[j], outputs.infos[j])
                    outputs.truncated[j] = state.done
                    ended += state.done
            for j in block:
                observe(sim, j, outputs.observations[j])
        return ended

    return Kernel(step_range)


class CompiledWorld(World):
    """A world whose whole step runs in kernels.

    `sim` is a named tuple of arrays, whose `states` have `stream` and `done` fields.
    """

    resets: ClassVar[Resets]
    sim: Any

    @abstractmethod
    def batch_step(self, actions: Any) -> tuple[Kernel, Array]:
        """The kernel from `compile_step`, and `actions` as the array that it takes."""

    def seed(self, indices: Array, seeds: Array) -> None:
        self.sim.states["stream"][indices] = scramble(seeds)

    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        self.resets.restart.call(self.sim, indices, observations, infos)

    def observe(self, observations: Array) -> None:
        self.resets.observe.call(self.sim, observations)

    def step(self, actions: Any, outputs: Outputs) -> int:
        kernel, batch = self.batch_step(actions)
        ended = split_over_threads(kernel, self.size, self.sim, batch, outputs)
        if ended < 0:
            raise self.illegal(batch[-1 - ended], -1 - ended)
        return ended

    def refusal(self, action: Any) -> Exception:
        """Why a kernel refused to step a world of one episode."""
        return ResetNeeded(EPISODE_OVER) if self.sim.states["done"][0] else self.illegal(action)
