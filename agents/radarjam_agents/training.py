"""The plain loops: for training, and for one episode."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, SupportsFloat

from radarjam_agents.access import Env, ground_truth
from radarjam_envs.core.agent_protocol import Agent, optional
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.unpickling import WritableAfterUnpickle
from radarjam_envs.core.world import Step


class TrainingLoop(WritableAfterUnpickle):
    """An agent's place in its environment, so that two calls of `learn` add up to one."""

    def __init__(self, env: Env, seed: int) -> None:
        self.env = env
        self._seed = seed
        self.observation: Any = None
        self._left_at: bytes | None = None

    def _fingerprint(self) -> bytes | None:
        """The env's whole state, if it is one of ours."""
        if (game := getattr(ground_truth(self.env), "game", None)) is None:
            return None
        return bytes(game.sim.states.tobytes())

    def resume(self, agent: Agent) -> None:
        """Start an episode, unless the env is just as `leave` left it in the middle of one."""
        if self._left_at is None or self._left_at != self._fingerprint():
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
        act = agent.act
        observe = optional(agent, "observe")
        step = self.env.step
        over = False
        self.resume(agent)
        for _ in range(steps):
            if over:
                self.restart(agent)
            self.observation, reward, terminated, truncated, _ = step(act(self.observation))
            observe(self.observation, reward, terminated, truncated)
            over = terminated or truncated
        self.leave(over)


def episode_steps(
    agent: Agent, env: Any, seed: int | None = None, paid: bool = True
) -> Iterator[Step]:
    """Play one episode, and yield each step. An agent that is not `paid` observes rewards of 0."""
    observation = env.reset(seed=seed)[0]
    over = False
    optional(agent, "reset")()
    observe = optional(agent, "observe")
    while not over:
        step = env.step(agent.act(observation))
        observation, reward, terminated, truncated, _ = step
        observe(observation, reward if paid else 0.0, terminated, truncated)
        over = terminated or truncated
        yield step


@contextmanager
def exploring(*agents: Any) -> Iterator[None]:
    """Lift `eval()` from built-in agents while they train, and put it back afterwards."""
    frozen = [agent for agent in agents if getattr(agent, "exploring", None) is False]
    for agent in frozen:
        agent.exploring = True
    try:
        yield
    finally:
        for agent in frozen:
            agent.exploring = False


def finite_reward(reward: SupportsFloat) -> float:
    """The reward as a float. NaN and infinity are refused, since they would spoil a table."""
    if not math.isfinite(reward):
        raise InputError(f"the reward must be finite, got {reward}")
    return float(reward)


def learns(agent: object) -> bool:
    """Whether training can do anything for an agent."""
    trains = hasattr(agent, "observe") or hasattr(agent, "learn")
    return trains and getattr(agent, "gains_from_practice", True)


def train(agent: Agent, env: Any, steps: int, seed: int = 0) -> None:
    """Train any agent: by its own `learn`, or else online if it has `observe`."""
    if not learns(agent):
        return
    if hasattr(agent, "learn"):
        agent.learn(steps)
    else:
        with exploring(agent):
            TrainingLoop(env, seed).run(agent, steps)
