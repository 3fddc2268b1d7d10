"""The env that a built-in agent is given, and what it may reach of the true env inside."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from gymnasium import Space
from gymnasium.envs.registration import EnvSpec

NO_LIMIT = 2**62
"""More steps than any training takes."""


class Env(Protocol):
    """What a built-in agent uses of a Gymnasium env, which may be wrapped."""

    observation_space: Space[Any]
    action_space: Space[Any]

    @property
    def spec(self) -> EnvSpec | None:
        """How it was made, if that was by `gym.make`."""

    @property
    def unwrapped(self) -> Any:
        """The bare env. Each game gives it public attributes of its own, such as `equipment`."""

    def reset(self, *, seed: int | None = None) -> tuple[Any, object]:
        """The first observation, and an info."""

    def step(self, action: Any) -> Any:
        """The observation, the reward, the two endings and an info."""


class Budget(Protocol):
    """A benchmark's count of steps."""

    limit: int
    spent: int

    def spend(self, steps: int) -> None:
        """Count `steps`, or raise if they may not be taken."""


class GuardedEnv(ABC):
    """An env that a benchmark puts in front of the true one."""

    @abstractmethod
    def _true_env_and_budget(self) -> tuple[Any, Budget]:
        """The true env that is being played now, and its budget. It is for this module alone."""


class DirectAccess(NamedTuple):
    """A bare env whose world a compiled loop may step, and the budget that counts those steps."""

    env: Any
    budget: Budget | None

    def steps_left(self) -> int:
        """How many more steps may be taken."""
        self.spend(0)
        return self.budget.limit - self.budget.spent if self.budget else NO_LIMIT

    def spend(self, steps: int) -> None:
        """Count `steps` steps."""
        if self.budget:
            self.budget.spend(steps)

    def refuse(self) -> None:
        """End training, because a step past the budget was asked for."""
        self.spend(NO_LIMIT)


def direct_access(env: Env) -> DirectAccess | None:
    """The way to step `env`'s world directly, or None if that would skip a wrapper."""
    true_env: Any = env
    budget = None
    if isinstance(env, GuardedEnv):
        true_env, budget = env._true_env_and_budget()
    ours = type(true_env).__module__.startswith("radarjam_envs.")
    patched = {"reset", "step"} & (vars(true_env) | vars(env)).keys()
    if ours and true_env is true_env.unwrapped and not patched:
        return DirectAccess(true_env, budget)
    return None


def can_be_remade(env: Env) -> bool:
    """Whether `gym.make_vec(env.spec, n)` gives copies of this very env."""
    plain = isinstance(env, GuardedEnv) or direct_access(env) is not None
    return plain and env.spec is not None


def ground_truth(env: Env) -> Any:
    """The true env in play. Only the agents that define a score of 1 may act on what it shows."""
    bare = env.unwrapped
    return bare._true_env_and_budget()[0] if isinstance(bare, GuardedEnv) else bare


def wrappers_of(env: Any) -> Iterator[tuple[Any, Any]]:
    """Each wrapper and what it wraps, outermost first. A benchmark task's own are among them."""
    while env is not getattr(env, "unwrapped", env):
        if isinstance(env, GuardedEnv):
            env = env._true_env_and_budget()[0]
        else:
            inner = vars(env).get("env", env.unwrapped)
            yield env, inner
            env = inner
