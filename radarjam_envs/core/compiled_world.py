"""A world whose whole step runs in kernels, built from the rules of one episode."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule, unsigned
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.compiling.threads import split_over_threads
from radarjam_envs.core.settings import InputError, Settings
from radarjam_envs.core.streams import scramble
from radarjam_envs.core.world import EPISODE_OVER, Outputs, Step, World

_BLOCK = 64
"""Episodes are played and then observed in blocks that stay in the first-level cache."""


class WorldKernels(NamedTuple):
    """The ways into a world's rules. Each is compiled only if it is used."""

    restart: Kernel
    observe: Kernel
    step_one: Kernel
    step_batch: Kernel


@rule
def _nothing(sim: Any, i: int) -> None:
    """Most worlds have nothing to prepare."""


def compile_world(
    restart: Callable[[Any, int, Any], None],
    legal: Callable[[Any, int, Any], bool],
    play: Callable[[Any, int, Any, Any], float],
    observe: Callable[[Any, int, Array], None],
    info_values: Callable[[Any], Any],
    prepare: Callable[[Any, int], None] = _nothing,
) -> WorldKernels:
    """Kernels from the rules of episode `i`.

    They are `restart(sim, i, info)`, `legal(sim, i, action)`, `play(sim, i, action, info)`, which
    returns the reward, and `observe(sim, i, row)`. `info_values(info)` is for `named_info`.

    `prepare(sim, i)` is a first part of `play`, which a batch does in a pass of its own. The
    processor then overlaps the draws of several episodes: a duel against a bot is 20% faster.
    """

    def restart_some(sim: Any, indices: Array, observations: Array, infos: Array) -> None:
        for i in indices:
            restart(sim, i, infos[i])
            observe(sim, i, observations[i])

    def observe_all(sim: Any, observations: Array) -> None:
        for i in range(len(observations)):
            observe(sim, i, observations[i])

    def step_one(sim: Any, action: Any, observation: Array, infos: Array) -> Any:
        """Return None to refuse."""
        state, info = sim.states[0], infos[0]
        if state.done or not legal(sim, 0, action):
            return None
        prepare(sim, 0)
        reward = play(sim, 0, action, info)
        observe(sim, 0, observation)
        return reward, state.done, info_values(info)

    def step_range(first: int, last: int, sim: Any, actions: Array, outputs: Outputs) -> int:
        """Return how many episodes ended, or `-1 - i` if action `i` of the batch is illegal."""
        for i in range(len(actions)):
            if not legal(sim, i, actions[i]):
                return -1 - i
        ended = 0
        for start in range(first, last, _BLOCK):
            block = range(unsigned(start), unsigned(min(start + _BLOCK, last)))
            for j in block:
                if not sim.states[j].done:
                    prepare(sim, j)
            for j in block:
                state = sim.states[j]
                if not state.done:
                    outputs.rewards[j] = play(sim, j, actions[j], outputs.infos[j])
                    outputs.truncated[j] = state.done
                    ended += state.done
            for j in block:
                observe(sim, j, outputs.observations[j])
        return ended

    return WorldKernels(
        Kernel(restart_some), Kernel(observe_all), Kernel(step_one), Kernel(step_range)
    )


class CompiledWorld(World):
    """`sim` is a named tuple of arrays, whose `states` have `stream` and `done` fields."""

    kernels: ClassVar[WorldKernels]
    sim: Any
    variant = ""
    """The key of the `Compiled` in `sim`, if it has one."""
    observation_shape: tuple[int, ...]
    action_shape: tuple[int, ...]
    last_info: Array
    """One row of info, which `step_one` writes to."""
    settings: Settings
    """What the user gave, with the defaults filled in."""
    start_option: ClassVar[str]
    """The one setting that `reset` can change for an episode."""

    @abstractmethod
    def checked_start(self, given: Any) -> Any:
        """A value of `start_option` in a form that can be hashed, or an error if it is bad."""

    @abstractmethod
    def sim_starting_from(self, start: Any) -> Any:
        """`sim`, with the same episodes, in which a restart uses this value of `start_option`."""

    @abstractmethod
    def as_actions(self, given: Any, shape: tuple[int, ...]) -> Any:
        """One action or a batch, as the exact array or number that the kernels take."""

    @abstractmethod
    def named_info(self, values: Any) -> dict[str, Any]:
        """A single env's `info`, from what the rule `info_values` returned."""

    def seed(self, indices: Array, seeds: Array) -> None:
        self.sim.states["stream"][indices] = scramble(seeds)

    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        try:
            self.kernels.restart.variants[self.variant].call(self.sim, indices, observations, infos)
        except Exception:
            self.abandon()
            raise

    def observe(self, observations: Array) -> None:
        self.kernels.observe.variants[self.variant].call(self.sim, observations)

    def step(self, actions: Any, outputs: Outputs) -> int:
        batch = self.as_actions(actions, (self.size, *self.action_shape))
        kernel = self.kernels.step_batch.variants[self.variant]
        try:
            ended = split_over_threads(kernel, self.size, self.sim, batch, outputs)
        except Exception:
            self.abandon()
            raise
        if ended < 0:
            raise self.illegal(batch[-1 - ended], -1 - ended)
        return ended

    def step_without(self, finished: Array, actions: Any, outputs: Outputs) -> int:
        try:
            return self.step(actions, outputs)  # They are nearly always legal, and need no copy.
        except InputError:
            if self.abandoned:
                raise
        return super().step_without(finished, actions, outputs)

    def end(self, indices: Array) -> None:
        self.sim.states["done"][indices] = True

    def step_one(self, action: Any) -> Step:
        action = self.as_actions(action, self.action_shape)
        observation = np.empty(self.observation_shape, np.float32)
        kernel = self.kernels.step_one.variants[self.variant]
        try:
            result = kernel.call(self.sim, action, observation, self.last_info)
        except Exception:
            self.abandon()
            raise
        if result is None:
            raise self.refusal(action)
        return observation, result[0], False, result[1], self.named_info(result[2])

    def abandon(self) -> None:
        """End every episode, because a user's rule raised and left a step half done."""
        self.sim.states["done"], self.abandoned = True, True

    def refusal(self, action: Any) -> Exception:
        """Why a kernel refused to step a world of one episode."""
        return ResetNeeded(EPISODE_OVER) if self.sim.states["done"][0] else self.illegal(action)
