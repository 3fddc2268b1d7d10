"""What the duel's own agents share: which side they are on, and how choices become actions."""

from typing import Any

import numpy as np

from radarjam_agents.base import SamplingAgent, UnsupportedEnv
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR
from radarjam_envs.duel.arena import Arena


class Duellist(SamplingAgent):
    """An agent for whichever side its environment seats it on."""

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        if not (hasattr(env.unwrapped, "arena") and hasattr(env.unwrapped, "role")):
            raise UnsupportedEnv(f"{self.name} plays only DuelRadar-v0 and DuelJammer-v0")
        self.arena: Arena = env.unwrapped.arena
        self.role: int = env.unwrapped.role

    def refuse_replaced_payoffs(self) -> None:
        """For an agent that works payoffs out by the built-in rules."""
        for name in {"reward", "jsr"}.intersection(self.arena.equipment.scoring.replaced):
            raise UnsupportedEnv(
                f"{self.name} assumes the built-in rule, so it cannot play with rules.{name}"
            )

    def own(self, mode: int, held: int) -> Any:
        """The indices of this side's own carriers, and of its PRIs or delays."""
        return self.arena.own[mode] if self.role == RADAR else self.arena.equipment.own[held][:2]

    def draw(self, weights: Array) -> int:
        """An index into the flattened `weights`, with chance in proportion to them."""
        totals = weights.cumsum()
        return int(totals.searchsorted(self.random.random() * totals[-1], "right"))

    def express(self, mode: int, held: int, choice: int) -> Array:
        """The action for a place in this side's flattened strategy."""
        carriers, times = self.own(mode, held)
        carrier, time = divmod(choice, len(times))
        return np.array([0 if self.role == RADAR else held, carriers[carrier], times[time]])
