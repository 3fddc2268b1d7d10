"""Any round-level agent over any pulse-level agent, as one agent for the pulse environments."""

from typing import Any

import numpy as np

from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.registry import factory
from radarjam_agents.training import Course, train
from radarjam_envs.adaptive.levels import ROUND_START, PulseLevel, RoundLevel, Seam
from radarjam_envs.core.guests import Factory, import_factory, optional
from radarjam_envs.core.streams import spawn_seed


def _factory(role: str, given: str | Factory) -> Factory:
    if isinstance(given, str) and ":" not in given:
        return factory(given)
    return import_factory(role, given)


class Hierarchical:
    """`outer` picks the jamming mode for each round, and `inner` plays that round's pulses.

    Each is a built-in name, a `"module:Class"` or a factory `(env, seed)`, and is built on a view
    of its level: `outer` on one like `Round-v0`, `inner` on one like `Pulse-v0`, or `PulseFlat-v0`
    if `flat` is set or it refuses the first. `inner` sees the chosen mode as held, and the mode in
    its own action is overruled.
    """

    def __init__(
        self,
        env: Any,
        seed: int = 0,
        *,
        outer: str | Factory,
        inner: str | Factory,
        flat: bool = False,
    ) -> None:
        self.env, self.seed = env, seed
        self._seam = Seam(env)
        outer_seed, inner_seed = (spawn_seed(seed, level) % 2**31 for level in (0, 1))
        self.round_view, self.pulse_view = RoundLevel(env, None), PulseLevel(env, None, flat)
        self.outer = _factory("outer", outer)(self.round_view, outer_seed)
        try:
            self.inner = _factory("inner", inner)(self.pulse_view, inner_seed)
        except UnsupportedEnv:
            self.pulse_view = PulseLevel(env, None, flat=True)
            self.inner = _factory("inner", inner)(self.pulse_view, inner_seed)
        self.round_view.inner, self.pulse_view.outer = self.inner, self.outer
        self._course = Course(env, seed)
        self._round_reward = 0.0

    def act(self, observation: Any) -> Any:
        """Ask `outer` if a round is starting, then `inner`."""
        if observation[ROUND_START]:
            observation = self._seam.choose(self.outer.act(observation), observation)
        action = self.inner.act(observation)
        return self._seam.impose(action, np.ndim(action) == 0)

    def observe(self, observation: Any, reward: float, terminated: bool, truncated: bool) -> None:
        """Tell `inner` of the pulse, and `outer` of the round's total once it has ended."""
        optional(self.inner, "observe")(observation, reward, terminated, truncated)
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
        learn share the steps equally and train in turn, `inner` first.
        """
        levels = self.inner, self.outer
        online = [hasattr(level, "observe") for level in levels]
        learns = [hasattr(level, "observe") or hasattr(level, "learn") for level in levels]
        if learns == online:
            self._course.run(self, steps)
            return
        share = steps // sum(learns)
        if learns[0]:
            self.learn_inner(share)
        if learns[1]:
            longest_round = int(self._seam.equipment.receiver.span("pulses")[1])
            self.learn_outer(share // longest_round)
