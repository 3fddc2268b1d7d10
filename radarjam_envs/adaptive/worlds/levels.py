"""The jammer's two levels as two players: one picks a round's mode, and one plays its pulses."""

from typing import Any

from gymnasium import Space, spaces

from radarjam_envs.adaptive.model import episode
from radarjam_envs.adaptive.model.jamming import hold
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.observation import NONE
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.worlds.base import (
    AdaptiveGame,
    info_values,
    observe_as_jammer,
    whole_state,
)
from radarjam_envs.adaptive.worlds.pulses import from_indices
from radarjam_envs.core.arrays import Array, Record
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.game import GameRules

OUTER, INNER = 0, 1


class RoundSoFar(Record):
    """The game's `sim.extra` has one of these for each episode."""

    cover: float
    pulses: int


@rule
def _mover(sim: Sim, i: int) -> int:
    return OUTER if sim.states[i].held == NONE else INNER


@rule
def _play(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    state = sim.states[i]
    so_far = sim.extra[i]
    if state.held == NONE:
        hold(state, actions[OUTER, 0])
        so_far.cover = 0.0
        so_far.pulses = 0
        return False
    rewards[OUTER] = rewards[INNER] = episode.play(sim, i, from_indices(sim, actions[INNER]), info)
    so_far.cover += info.cover
    so_far.pulses += 1
    info.cover = so_far.cover / so_far.pulses
    return state.done


class LevelsGame(AdaptiveGame):
    """`Round-v0` with an agent playing the pulses. Both levels get every pulse's reward."""

    name = "round"
    rules = GameRules(
        episode.restart,
        _play,
        observe_as_jammer,
        _mover,
        state=whole_state,
        info_values=info_values,
    )

    def __init__(self, settings: Options, size: int, drawn: bool) -> None:
        super().__init__(settings, size, drawn)
        self.sides = {
            "jammer": self.jammer(spaces.Discrete(len(self.equipment.modes))),
            "inner": self.jammer(self.equipment.pulse_space()),
        }
        self.sim = self.sim._replace(extra=RoundSoFar.zeros(size))
        self.horizon = settings.rounds

    def public(self, side: str | None, flat: bool) -> dict[str, Any]:
        return self.jammers_knowledge("round" if side == "jammer" else "flat" if flat else "pulse")

    def script(self, side: str, agent: object) -> None:
        """Every inner agent plays in Python, with the draws that it makes as an agent."""

    def flat_actions(self, side: str) -> Array | None:
        return self.equipment.pulse_actions if side == "inner" else None

    def action_masks(self, side: str, space: Space[Any]) -> Array | None:
        return super().action_masks(side, space) if side == "inner" else None
