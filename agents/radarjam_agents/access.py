"""What built-in agents may reach behind the env that they are given."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from radarjam_agents.budget import BudgetedEnv, StepBudget, behind

_NO_LIMIT = 2**62


class DirectAccess(NamedTuple):
    """A bare env whose world a compiled loop may step, and the budget that counts those steps."""

    env: Any
    budget: StepBudget | None

    def steps_left(self) -> int:
        """How many more steps may be taken."""
        self.spend(0)
        return self.budget.limit - self.budget.spent if self.budget else _NO_LIMIT

    def spend(self, steps: int) -> None:
        """Count `steps` steps."""
        if self.budget:
            self.budget.spend(steps)

    def refuse(self) -> None:
        """End training, because a step past the budget was asked for."""
        self.spend(_NO_LIMIT)


def direct_access(env: Any) -> DirectAccess | None:
    """The way to step `env`'s world directly, or None if that would skip a wrapper."""
    true_env, budget = behind(env) if type(env) is BudgetedEnv else (env, None)
    ours = type(true_env).__module__.startswith("radarjam_envs.")
    if ours and true_env is true_env.unwrapped and "step" not in vars(true_env) | vars(env):
        return DirectAccess(true_env, budget)
    return None


def can_be_remade(env: Any) -> bool:
    """Whether `gym.make_vec(env.spec, n)` gives copies of this very env."""
    plain = type(env) is BudgetedEnv or direct_access(env) is not None
    return plain and env.spec is not None


def ground_truth(env: Any) -> Any:
    """The true env that is being played now. Only the agents that define a score of 1 call this."""
    bare = env.unwrapped
    return behind(bare)[0] if isinstance(bare, BudgetedEnv) else bare


def wrappers_of(env: Any) -> Iterator[tuple[Any, Any]]:
    """Each wrapper and what it wraps, outermost first. A benchmark task's own are among them."""
    while env is not getattr(env, "unwrapped", env):
        if isinstance(env, BudgetedEnv):
            env = behind(env)[0]
        else:
            wrapper, env = env, vars(env).get("env", env.unwrapped)
            yield wrapper, env
