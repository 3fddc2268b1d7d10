"""`Pulse-v0` in its three forms, and `Round-v0`: the adaptive radar's games behind Gymnasium."""

from typing import Any

from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.worlds.levels import LevelsGame
from radarjam_envs.adaptive.worlds.one_hot import OneHotPulsesGame
from radarjam_envs.adaptive.worlds.pulses import FlatPulsesGame, PulsesGame
from radarjam_envs.adaptive.worlds.rounds import FrozenTables, RoundsGame
from radarjam_envs.core.adapters.base import View
from radarjam_envs.core.adapters.single import WorldEnv
from radarjam_envs.core.adapters.vector import WorldVectorEnv
from radarjam_envs.core.registering import views
from radarjam_envs.core.seating import seat_view
from radarjam_envs.core.world import World

PulseEnv, PulseVectorEnv = views(__name__, "Pulse", PulsesGame, "jammer", seat_arguments=())
PulseFlatEnv, PulseFlatVectorEnv = views(
    __name__, "PulseFlat", FlatPulsesGame, "jammer", seat_arguments=()
)
PulseOneHotEnv, PulseOneHotVectorEnv = views(
    __name__, "PulseOneHot", OneHotPulsesGame, "jammer", seat_arguments=()
)


class _Rounds(View):
    game_type = RoundsGame
    side = "jammer"
    seat_arguments = ("inner",)

    def _new_world(self, size: int, drawn: bool, keywords: dict[str, Any]) -> World:
        inner = keywords.pop("inner", None)
        options = Options.from_keywords(keywords)
        if isinstance(inner, FrozenTables):
            return seat_view(RoundsGame(options, size, drawn, inner), self.side)
        if inner is None or (isinstance(inner, str) and inner.casefold() == "oracle"):
            return seat_view(RoundsGame(options, size, drawn), self.side)
        return seat_view(LevelsGame(options, size, drawn), self.side, inner, argument="inner")


class RoundEnv(_Rounds, WorldEnv):
    """`RadarJam/Round-v0`."""


class RoundVectorEnv(_Rounds, WorldVectorEnv):
    """`RadarJam/Round-v0`, natively batched."""
