"""The single-agent views' default opponent."""

from typing import Any

import numpy as np

from radarjam_envs.adaptive.observation import FIELDS, NONE
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR, Role
from radarjam_envs.duel.arena import Arena

_MODE, _HELD = FIELDS.index("mode"), FIELDS.index("jamming_mode")


def situation(arena: Arena, observation: Array) -> tuple[int, int]:
    """The radar's mode and the held jamming mode, which is `NONE` when a round starts."""
    unit = arena.equipment.receiver.unit
    return round(observation.item(_MODE) * unit.item(_MODE)), round(
        observation.item(_HELD) * unit.item(_HELD)
    )


def uniform_action(arena: Arena, role: Role, observation: Array, random: Any) -> Array:
    """Uniform over a mode's own choices. `random` is not, because other indices snap to them."""
    (mode, held), draws = situation(arena, observation), random.random(3).tolist()
    if role == RADAR:
        held, (carriers, times) = 0, arena.own[mode]
    else:
        held = int(draws[0] * len(arena.equipment.own)) if held == NONE else held
        carriers, times = arena.equipment.own[held][:2]
    return np.array(
        [held, carriers[int(draws[1] * len(carriers))], times[int(draws[2] * len(times))]]
    )


class UniformOpponent:
    """Plays `uniform_action`."""

    def __init__(self, env: Any, seed: int) -> None:
        self._arena, self._role = env.unwrapped.arena, env.unwrapped.role
        self._random = np.random.default_rng(seed)

    def act(self, observation: Array) -> Array:
        """The action to take."""
        return uniform_action(self._arena, self._role, observation, self._random)
