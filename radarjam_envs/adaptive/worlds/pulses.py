"""The worlds whose step is one pulse. They differ only in how an action is written."""

from typing import Any

from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model import episode
from radarjam_envs.adaptive.model.intercept import observe
from radarjam_envs.adaptive.model.jamming import from_flat
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.worlds.base import AdaptiveWorld, info_values
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiled_world import compile_world
from radarjam_envs.core.compiling.inlining import rule, within


@rule
def _legal(sim: Sim, i: int, indices: Array) -> bool:
    """Whether `indices` lie in the `MultiDiscrete` space."""
    sizes = sim.tables.constants[0].action_sizes
    inside = (
        within(indices[0], sizes[0]) & within(indices[1], sizes[1]) & within(indices[2], sizes[2])
    )
    for place in range(3, len(indices)):
        inside &= within(indices[place], sizes[place])
    return inside


@rule
def _ratio_index(indices: Array, place: int) -> int:
    return int(indices[place]) if place else 0


@rule
def _play(sim: Sim, i: int, indices: Array, info: Info) -> float:
    places, ratios = sim.tables.constants[0].ratio_places, (0, 0, 0)
    if len(indices) > 3:
        ratios = (
            _ratio_index(indices, places[0]),
            _ratio_index(indices, places[1]),
            _ratio_index(indices, places[2]),
        )
    return episode.play(sim, i, Action(indices[0], indices[1], indices[2], *ratios), info)


@rule
def _legal_flat(sim: Sim, i: int, index: int) -> bool:
    return within(index, len(sim.tables.flat_actions))


@rule
def play_flat(sim: Sim, i: int, index: int, info: Info) -> float:
    """One pulse, jammed by the flat action `index`."""
    return episode.play(sim, i, from_flat(sim.tables, index), info)


class PulseWorld(AdaptiveWorld):
    """An action is a jamming mode and an index for each axis."""

    kernels = compile_world(episode.restart, _legal, _play, observe, info_values)

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        super().__init__(size, drawn, **settings)
        self.action_space = self.equipment.pulse_space()
        self.action_shape = self.action_space.shape


class PulseFlatWorld(AdaptiveWorld):
    """An action is one number."""

    kernels = compile_world(episode.restart, _legal_flat, play_flat, observe, info_values)

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        super().__init__(size, drawn, **settings)
        self.action_space = self.equipment.flat_space()
