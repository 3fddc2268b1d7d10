"""Any round-level agent over any pulse-level agent, as one agent for the pulse environments."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from radarjam_agents.base import UnsupportedEnv, refuse_wrappers
from radarjam_agents.training import TrainingLoop, exploring, learns, train
from radarjam_envs.adaptive.hierarchy import (
    ROUND_START,
    ModeHolder,
    PulseLevel,
    RoundLevel,
    form_of,
)
from radarjam_envs.core.agent_protocol import Factory, find_factory, optional
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.streams import agent_seed
from radarjam_envs.core.world import Step

_TRIAL_ROUNDS = 10


class _Acting(NamedTuple):
    """An agent's `act` alone, so that it plays without learning."""

    act: Callable[[Array], object]


class _OutOfPulses(BaseException):
    """Ends the outer level's `learn` when it has had its share of the pulses."""


class _MeteredRounds(RoundLevel):
    """Refuses to start a round that might not fit in the pulses left."""

    pulses_left: float = math.inf

    def step(self, action: Any) -> Step:
        if self.pulses_left < self._holder.equipment.receiver.span("pulses")[1]:
            raise _OutOfPulses
        step = super().step(action)
        self.pulses_left -= self.last_round_pulses
        return step


class Hierarchical:
    """`outer` picks the jamming mode for each round, and `inner` plays that round's pulses.

    Each is a factory `(env, seed)` or any name that `bench` takes, and is built on a view of its
    level: `outer` on one like `Round-v0`, `inner` on one like `Pulse-v0`, or `PulseFlat-v0` if
    `flat` is set or it refuses the first. `inner` sees the chosen mode as held, and the mode in its
    own action is overruled.
    """

    informed = True  # It knows where rounds start, and which part of an action is the mode.

    def __init__(
        self,
        env: gym.Env[Array, Any],
        seed: int = 0,
        *,
        outer: str | Factory,
        inner: str | Factory,
        flat: bool = False,
    ) -> None:
        self.env = env
        self.seed = seed
        if form_of(env) not in ("pulse", "flat"):
            raise UnsupportedEnv("the two levels need Pulse-v0 or PulseFlat-v0")
        self._holder = ModeHolder(env)
        refuse_wrappers("Hierarchical", env)
        outer_seed, inner_seed = (agent_seed(seed, level) for level in (0, 1))
        self.round_view = _MeteredRounds(env, None)
        self.pulse_view = PulseLevel(env, None, flat)
        self.outer = find_factory("outer", outer)(self.round_view, outer_seed)
        try:
            self.inner = find_factory("inner", inner)(self.pulse_view, inner_seed)
        except UnsupportedEnv:
            self.pulse_view = PulseLevel(env, None, flat=True)
            self.inner = find_factory("inner", inner)(self.pulse_view, inner_seed)
        self.round_view.inner = self.inner
        self.pulse_view.outer = self.outer
        self._loop = TrainingLoop(env, seed)
        self._round_reward = 0.0

    def act(self, observation: Array) -> Any:
        """Ask `outer` if a round is starting, then `inner`."""
        if observation[ROUND_START]:
            observation = self._holder.choose(self.outer.act(np.array(observation)), observation)
        action = self.inner.act(observation)
        return self._holder.impose(action, np.ndim(action) == 0)

    def observe(self, observation: Array, reward: float, terminated: bool, truncated: bool) -> None:
        """Tell `inner` of the pulse, and `outer` of the round's total once it has ended."""
        optional(self.inner, "observe")(np.array(observation), reward, terminated, truncated)
        self._round_reward += reward
        if observation[ROUND_START] or terminated or truncated:
            optional(self.outer, "observe")(observation, self._round_reward, terminated, truncated)
            self._round_reward = 0.0

    def reset(self) -> None:
        """An episode starts."""
        self._round_reward = 0.0
        for level in (self.outer, self.inner):
            optional(level, "reset")()

    def eval(self) -> None:
        """Both levels stop exploring."""
        for level in (self.outer, self.inner):
            optional(level, "eval")()

    def learn_inner(self, pulses: int) -> None:
        """Train `inner` on its view. `outer` acts, and learns nothing."""
        train(self.inner, self.pulse_view, pulses, self.seed)

    def learn_outer(self, rounds: int) -> None:
        """Train `outer` on its view. `inner` acts, and learns nothing."""
        train(self.outer, self.round_view, rounds, self.seed)

    def learn(self, steps: int) -> None:
        """Train for at most `steps` pulses.

        Online learners learn together. If a level has only a loop of its own, the levels that
        learn share the pulses equally and train in turn, `inner` first.
        """
        learners = [level for level in (self.inner, self.outer) if learns(level)]
        if all(hasattr(level, "observe") for level in learners):
            with exploring(*learners):
                self._loop.run(self, steps)
            return
        if learns(self.inner):
            self.learn_inner(steps // len(learners))
        if learns(self.outer):
            self._learn_outer_within(steps // len(learners))

    def _learn_outer_within(self, pulses: int) -> None:
        """Rounds differ in length, so ask for as many as a few trial rounds suggest."""
        view = self.round_view
        view.pulses_left = pulses
        with suppress(_OutOfPulses):
            TrainingLoop(view, self.seed).run(_Acting(self.outer.act), _TRIAL_ROUNDS)
            self.learn_outer(int(view.pulses_left * _TRIAL_ROUNDS / (pulses - view.pulses_left)))
        view.pulses_left = math.inf
