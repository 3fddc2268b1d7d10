"""The games whose step is one pulse. They differ only in how an action is written."""

from radarjam_envs.adaptive.equipment import Action
from radarjam_envs.adaptive.model import episode
from radarjam_envs.adaptive.model.jamming import from_flat
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.worlds.base import (
    AdaptiveGame,
    info_values,
    observe_as_jammer,
    whole_state,
)
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.game import GameRules


@rule
def _ratio_index(indices: Array, place: int) -> int:
    return int(indices[place]) if place else 0


@rule
def from_indices(sim: Sim, indices: Array) -> Action:
    """What an action of `Pulse-v0` stands for."""
    places = sim.tables.constants[0].ratio_places
    ratios = (0, 0, 0)
    if len(indices) > 3:
        ratios = (
            _ratio_index(indices, places[0]),
            _ratio_index(indices, places[1]),
            _ratio_index(indices, places[2]),
        )
    return Action(indices[0], indices[1], indices[2], *ratios)


@rule
def play_flat(sim: Sim, i: int, index: int, info: Info) -> float:
    """One pulse, jammed by the flat action `index`."""
    return episode.play(sim, i, from_flat(sim.tables, index), info)


@rule
def _play(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    rewards[0] = episode.play_prepared(sim, i, from_indices(sim, actions[0]), info)
    return sim.states[i].done


@rule
def _play_number(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    rewards[0] = episode.play_prepared(sim, i, from_flat(sim.tables, actions[0, 0]), info)
    return sim.states[i].done


class PulsesGame(AdaptiveGame):
    """An action is a jamming mode and an index for each axis."""

    name = "pulse"
    form = "pulse"
    rules = GameRules(
        episode.restart,
        _play,
        observe_as_jammer,
        state=whole_state,
        info_values=info_values,
        prepare=episode.prepare,
    )

    def __init__(self, settings: Options, size: int, drawn: bool) -> None:
        super().__init__(settings, size, drawn)
        self.sides = {"jammer": self.jammer(self.equipment.pulse_space())}


class FlatPulsesGame(AdaptiveGame):
    """An action is one number."""

    name = "pulse"
    form = "flat"
    rules = PulsesGame.rules._replace(play=_play_number)

    def __init__(self, settings: Options, size: int, drawn: bool) -> None:
        super().__init__(settings, size, drawn)
        self.sides = {"jammer": self.jammer(self.equipment.flat_space())}
