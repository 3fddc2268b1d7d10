"""The duel in the form of `adaptive.worlds.one_hot`, for both players."""

from typing import Any, ClassVar

from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.adaptive.worlds.one_hot import Categories, write_one_hot
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.duel import rules
from radarjam_envs.duel.arena import DuelOptions
from radarjam_envs.duel.game import DuelGame


@rule
def _observe(sim: Sim, i: int, player: int, observation: Array) -> None:
    state = sim.states[i] if player == RADAR else rules.jammers_state(sim, i)
    write_one_hot(sim, i, state.seen, observation)


@rule
def _play(sim: Sim, i: int, actions: Array, rewards: Array, info: rules.DuelInfo) -> bool:
    done = rules.play(sim, i, actions, rewards, info)
    rewards[RADAR] *= sim.extra.categories.reward_scale
    rewards[JAMMER] *= sim.extra.categories.reward_scale
    return done


class OneHotDuelGame(DuelGame):
    """Its opponents are the compiled bots, or agents that play this form."""

    rules = DuelGame.rules._replace(play=_play, observe=_observe)
    views: ClassVar = {
        "radar": ("RadarJam/DuelRadarOneHot-v0",),
        "jammer": ("RadarJam/DuelJammerOneHot-v0",),
    }

    def __init__(self, settings: DuelOptions, size: int, drawn: bool) -> None:
        super().__init__(settings, size, drawn)
        self.categories = Categories.of(self, *self.arena.grids(RADAR))
        self.sim = self.sim._replace(extra=self.sim.extra._replace(categories=self.categories))
        self.sides = {
            name: side._replace(observation_space=self.categories.space())
            for name, side in self.sides.items()
        }

    def public(self, side: str | None, flat: bool) -> dict[str, Any]:
        return self.categories.public(super().public(side, flat)["seat"])
