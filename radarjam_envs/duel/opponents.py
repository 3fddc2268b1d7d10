"""The single-agent views' default opponent."""

from typing import Any

import numpy as np

from radarjam_envs.adaptive.observation import FIELDS, NONE
from radarjam_envs.core.game import RADAR
from radarjam_envs.core.jit import Array
from radarjam_envs.duel.arena import Arena

_MODE, _HELD = FIELDS.index("mode"), FIELDS.index("jamming_mode")


def situation(arena: Arena, observation: Array) -> tuple[int, int]:
    """The radar's mode and the held jamming mode, which is `NONE` when a round starts."""
    unit = arena.equipment.receiver.unit
    return round(observation[_MODE] * unit[_MODE]), round(observation[_HELD] * unit[_HELD])


class UniformOpponent:
    """Uniform over its mode's own choices. `random` is not, because other indices snap to them."""

    def __init__(self, env: Any, seed: int) -> None:
        self.arena, self.role = env.unwrapped.arena, env.unwrapped.role
        self.random = np.random.default_rng(seed)

    def act(self, observation: Array) -> Array:
        """The action to take."""
        (mode, held), (first, second, third) = (
            situation(self.arena, observation),
            self.random.random(3),
        )
        if self.role == RADAR:
            held, own = 0, self.arena.own[mode]
        else:
            modes = self.arena.equipment.own
            held = int(first * len(modes)) if held == NONE else held
            own = modes[held]
        return np.array([held, own[0][int(second * len(own[0]))], own[1][int(third * len(own[1]))]])
