"""What built-in agents may reach behind the env that they are given."""

from typing import Any, NamedTuple

from radarjam_agents.ledger import Account, BudgetSpent, Ledger, is_bare


class DirectAccess(NamedTuple):
    """A bare env whose world a compiled loop may step, and the account that counts those steps."""

    env: Any
    account: Account | None

    def steps_left(self) -> int:
        """How many more steps may be taken."""
        return self.account.budget - self.account.spent if self.account else 2**62

    def spend(self, steps: int, rounds: Any) -> None:
        """Count `steps` steps, in which these rounds ended."""
        if self.account:
            self.account.enter(steps, rounds["step"], rounds["reward"])

    def refuse(self) -> None:
        """End training, because a step past the budget was asked for."""
        raise BudgetSpent


def direct_access(env: Any) -> DirectAccess | None:
    """The way to step `env`'s world directly, or None if that would skip a wrapper."""
    if not is_bare(env):
        return None
    return DirectAccess(env.unwrapped, env.account if type(env) is Ledger else None)


def ground_truth(env: Any) -> Any:
    """The true env that is being played now. Only the agents that define a score of 1 call this."""
    return env.unwrapped
