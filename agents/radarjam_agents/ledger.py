"""The wrapper through which a benchmark lends out its environment."""

from copy import copy, deepcopy
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.streams import spawn_seed

CURVE_POINTS = 20


class BudgetSpent(BaseException):
    """A step past the budget. Like `KeyboardInterrupt`, it passes through `except Exception`."""


@dataclass
class Account:
    """The steps allowed and taken, and the rounds' rewards in each equal part of the budget."""

    budget: int
    spent: int = 0
    rewards: Array = field(default_factory=lambda: np.zeros(CURVE_POINTS))
    rounds: Array = field(default_factory=lambda: np.zeros(CURVE_POINTS))

    def enter(self, steps: int, round_steps: Any, round_rewards: Any) -> None:
        """Book `steps`, with the rounds that ended at these offsets among them."""
        if self.spent + steps > self.budget:
            raise BudgetSpent
        points = (self.spent + round_steps) * CURVE_POINTS // self.budget
        np.add.at(self.rewards, points, round_rewards)
        np.add.at(self.rounds, points, 1)
        self.spent += steps

    def curve(self) -> Array:
        """The mean reward of a round in each part. Gaps are interpolated; no rounds, no curve."""
        known = np.flatnonzero(self.rounds)
        if not len(known):
            return np.zeros(0)
        means = self.rewards[known] / self.rounds[known]
        return np.asarray(np.interp(np.arange(CURVE_POINTS), known, means))


class Ledger(gym.Wrapper[Any, Any, Any, Any]):
    """Allows `budget` steps, withholds `info` and picks the seeds. A deep copy shares its account.

    The compiled learners and the SB3 agents know this wrapper: they step the world themselves,
    and enter those steps in the account.
    """

    def __init__(self, env: gym.Env[Any, Any], budget: int, seed: int) -> None:
        super().__init__(env)
        self.account = Account(budget)
        self._seed, self._seeded, self._round_reward = seed, False, 0.0

    def __deepcopy__(self, memo: dict[int, Any]) -> "Ledger":
        twin = memo[id(self)] = copy(self)
        twin.env = deepcopy(self.env, memo)
        return twin

    def training_seed(self, asked: int | None) -> int:
        """The seed that an agent gets for the one it asked for. It is even; test seeds are odd."""
        return spawn_seed(self._seed, 0 if asked is None else 1 + int(asked)) // 4 * 2

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None or not self._seeded:
            seed = self.training_seed(seed)
        self._seeded, self._round_reward = True, 0.0
        return self.env.reset(seed=seed)[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        account = self.account
        if account.spent >= account.budget:
            raise BudgetSpent
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._round_reward += float(reward)
        if info.get("round_over", True):
            account.enter(1, 0, self._round_reward)
            self._round_reward = 0.0
        else:
            account.spent += 1
        return observation, float(reward), terminated, truncated, {}

    def action_masks(self) -> Any:
        """Those of the env that it wraps now."""
        return self.env.get_wrapper_attr("action_masks")()


def is_bare(env: Any) -> bool:
    """Whether stepping the world directly would skip nothing but a ledger."""
    inner = env.env if type(env) is Ledger else env
    ours = type(inner).__module__.startswith("radarjam_envs.")
    return ours and inner is inner.unwrapped and "step" not in vars(inner)
