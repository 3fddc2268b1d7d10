"""What the duel's own agents share: which side they are on, and how choices become actions."""

from collections.abc import Sequence

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.base import SamplingAgent, UnsupportedEnv
from radarjam_envs.adaptive.observation import FIELDS, checked_observation
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR, Role
from radarjam_envs.duel.arena import Arena

_MODE = FIELDS.index("mode")
_HELD = FIELDS.index("jamming_mode")

RIVALS_MOVE = FIELDS.index("scored_carrier_mhz"), FIELDS.index("scored_pri_us")
"""Where an observation shows the other side's last carrier, and its PRI or delay."""


class Duellist(SamplingAgent):
    """An agent for whichever side its environment seats it on."""

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        if not (hasattr(env.unwrapped, "arena") and hasattr(env.unwrapped, "role")):
            raise UnsupportedEnv(f"{self.name} plays only DuelRadar-v0 and DuelJammer-v0")
        if env.unwrapped.form == "flat":
            raise UnsupportedEnv(f"{self.name} plays the duel's views that are not flat")
        self.arena: Arena = env.unwrapped.arena
        self.role: Role = env.unwrapped.role

    def require_known_payoffs(self) -> None:
        """Refuse a game whose payoffs do not follow from the built-in rules."""
        if cause := self.arena.cannot_solve(self.role):
            raise UnsupportedEnv(f"{self.name} {cause}")

    def situation(self, observation: Array) -> tuple[int, int]:
        """The radar's mode and the held jamming mode, which is `NONE` when a round starts."""
        unit = self.arena.equipment.receiver.unit
        observation = checked_observation(observation)
        mode, held = (round(float(observation[at]) * unit.item(at)) for at in (_MODE, _HELD))
        return mode, held

    def own_choices(self, mode: int, held: int) -> Sequence[Array]:
        """The indices of this side's own carriers, and of its PRIs or delays."""
        return self.arena.own_choices(self.role, mode, held)

    def action_chances(self, mode: int, mixes: dict[int, Array]) -> Array:
        """Weights over own choices, by jamming mode, as chances over the shared action space."""
        chances = np.zeros(self.arena.action_space().nvec)
        for held, mix in mixes.items():
            carriers, times = self.own_choices(mode, held)
            chances[held][np.ix_(carriers, times)] = mix.reshape(len(carriers), len(times))
        return np.asarray(chances / chances.sum())

    def draw(self, weights: Array) -> int:
        """An index into the flattened `weights`, with chance in proportion to them."""
        totals = weights.cumsum()
        return int(totals.searchsorted(self.random.random() * totals[-1], "right"))

    def to_env_action(self, mode: int, held: int, choice: int) -> Array:
        """The action for a place in this side's flattened strategy."""
        carriers, times = self.own_choices(mode, held)
        carrier, time = divmod(choice, len(times))
        return np.array([0 if self.role == RADAR else held, carriers[carrier], times[time]])
