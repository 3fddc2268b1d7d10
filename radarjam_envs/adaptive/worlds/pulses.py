"""The worlds whose step is one pulse. They differ only in how an action is written."""

from typing import Any

from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model import rules
from radarjam_envs.adaptive.model.intercept import observe
from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.adaptive.worlds.base import AdaptiveWorld, compile_steps
from radarjam_envs.core.arrays import Array, Record
from radarjam_envs.core.compiling.kernels import rule, unsigned, within
from radarjam_envs.core.world import compile_resets


@rule
def legal(sim: Sim, indices: Array) -> bool:
    """Whether `indices` lie in the `MultiDiscrete` space."""
    sizes = sim.tables.constants[0]
    inside = within(indices[0], sizes.jamming_modes) & within(indices[1], sizes.carriers)
    inside &= within(indices[2], sizes.delays)
    if len(indices) > 3:
        inside &= sizes.bandwidths == 0 or within(indices[3], sizes.bandwidths)
        inside &= sizes.widths == 0 or within(indices[-1], sizes.widths)
    return inside


@rule
def decode(sim: Sim, indices: Array) -> Action:
    """A `MultiDiscrete` action, with 0 for the dimensions that it lacks."""
    sizes = sim.tables.constants[0]
    bandwidth, width = 0, 0
    if len(indices) > 3:
        bandwidth, width = indices[3] * (sizes.bandwidths > 0), indices[-1] * (sizes.widths > 0)
    return Action(indices[0], indices[1], indices[2], bandwidth, width)


@rule
def _flat_action(sim: Sim, index: int) -> Action:
    row = sim.tables.flat_actions[unsigned(index)]
    return Action(row.mode, row.carrier, row.delay, row.bandwidth, row.width)


@rule
def _play(sim: Sim, i: int, indices: Array, info: Record) -> float:
    return rules.play(sim, i, decode(sim, indices), info, True)


@rule
def _play_plain(sim: Sim, i: int, indices: Array, info: Record) -> float:
    return rules.play(sim, i, decode(sim, indices), info, False)


@rule
def _legal_flat(sim: Sim, index: int) -> bool:
    return within(index, len(sim.tables.flat_actions))


@rule
def play_flat(sim: Sim, i: int, index: int, info: Record) -> float:
    """One pulse, jammed by the flat action `index`."""
    return rules.play(sim, i, _flat_action(sim, index), info, True)


@rule
def _play_flat_plain(sim: Sim, i: int, index: int, info: Record) -> float:
    return rules.play(sim, i, _flat_action(sim, index), info, False)


class PulseWorld(AdaptiveWorld):
    """An action is a jamming mode and an index for each axis."""

    resets = compile_resets(rules.restart, observe)
    steps = compile_steps(legal, _play, _play_plain, observe)

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        super().__init__(size, drawn, **settings)
        self.action_space = self.equipment.pulse_space()
        self.action_shape = self.action_space.shape


class PulseFlatWorld(AdaptiveWorld):
    """An action is one number."""

    resets = PulseWorld.resets
    steps = compile_steps(_legal_flat, play_flat, _play_flat_plain, observe)

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        super().__init__(size, drawn, **settings)
        self.action_space = self.equipment.flat_space()
