"""The plain training loop, and the ledger that counts its steps and rounds."""

from typing import Any

import gymnasium as gym
import numpy as np

from radarjam_envs.core.guests import Agent, optional
from radarjam_envs.core.jit import Array
from radarjam_envs.core.streams import spawn_seed

CURVE_POINTS = 20


class Course:
    """An agent's place in its environment, so that two calls of `learn` add up to one."""

    def __init__(self, env: Any, seed: int) -> None:
        self.env, self._seed = env, seed
        self.observation: Any = None
        self._left_at: bytes | None = None

    def _fingerprint(self) -> bytes:
        sim = getattr(getattr(self.env.unwrapped, "world", None), "sim", None)
        return b"" if sim is None else bytes(sim.states.tobytes())

    def resume(self, agent: Agent) -> None:
        """Start an episode, unless the env is just as `leave` left it in the middle of one."""
        if self.observation is None or self._left_at != self._fingerprint():
            self.restart(agent)
        self._left_at = None

    def restart(self, agent: Agent) -> None:
        """Start an episode. An env that nobody has seeded gets the agent's seed."""
        fresh = self.observation is None and not getattr(self.env.unwrapped, "seeded", False)
        self.observation, _ = self.env.reset(seed=self._seed if fresh else None)
        optional(agent, "reset")()

    def leave(self, episode_over: bool) -> None:
        """Note where training stopped."""
        self._left_at = None if episode_over else self._fingerprint()

    def run(self, agent: Agent, steps: int) -> None:
        """Take `steps` steps through `act` and `observe`."""
        act, observe, step = agent.act, optional(agent, "observe"), self.env.step
        over = False
        self.resume(agent)
        for _ in range(steps):
            if over:
                self.restart(agent)
            self.observation, reward, terminated, truncated, _ = step(act(self.observation))
            observe(self.observation, reward, terminated, truncated)
            over = terminated or truncated
        self.leave(over)


def train(agent: Agent, env: Any, steps: int, seed: int = 0) -> None:
    """Train any agent: by its own `learn`, or else online if it has `observe`."""
    if not getattr(agent, "gains_from_practice", True):
        return
    if hasattr(agent, "learn"):
        agent.learn(steps)
    elif hasattr(agent, "observe"):
        Course(env, seed).run(agent, steps)


class BudgetSpent(BaseException):
    """A step past the budget. Like `KeyboardInterrupt`, it passes through `except Exception`."""


class Ledger(gym.Wrapper[Any, Any, Any, Any]):
    """Allows `budget` steps, withholds `info`, picks the seeds, and keeps the learning curve.

    The compiled learners and the SB3 agents know this wrapper: they step the world themselves,
    and report through `enter`.
    """

    def __init__(
        self, env: gym.Env[Any, Any], budget: int, seed: int, points: int = CURVE_POINTS
    ) -> None:
        super().__init__(env)
        self.budget, self.spent = budget, 0
        self._rewards, self._rounds = np.zeros(points), np.zeros(points)
        self._seed, self._seeded, self._round_reward = seed, False, 0.0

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
        if self.spent >= self.budget:
            raise BudgetSpent
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._round_reward += float(reward)
        if info.get("round_over", True):
            point = self.spent * len(self._rounds) // self.budget
            self._rewards[point] += self._round_reward
            self._rounds[point] += 1
            self._round_reward = 0.0
        self.spent += 1
        return observation, float(reward), terminated, truncated, {}

    def enter(self, steps: int, round_steps: Array, round_rewards: Array) -> None:
        """Book `steps` taken elsewhere, with the rounds that ended at these offsets among them."""
        if self.spent + steps > self.budget:
            raise BudgetSpent
        points = (self.spent + round_steps) * len(self._rounds) // self.budget
        np.add.at(self._rewards, points, round_rewards)
        np.add.at(self._rounds, points, 1)
        self.spent += steps

    def curve(self) -> Array:
        """The mean reward of a round in each equal part of the budget. Gaps are interpolated."""
        known = np.flatnonzero(self._rounds)
        if not len(known):
            return np.zeros(0)
        means = self._rewards[known] / self._rounds[known]
        return np.asarray(np.interp(np.arange(len(self._rounds)), known, means))


def is_bare(env: Any) -> bool:
    """Whether stepping the world directly skips no wrapper but a ledger, and no subclass."""
    inner = env.env if type(env) is Ledger else env
    return inner is inner.unwrapped and type(inner).__module__.startswith("radarjam_envs.")
