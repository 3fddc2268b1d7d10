"""`duel-v0`, its single-agent views, and its batched form."""

from radarjam_envs.core.adapters.batch import GameBatch
from radarjam_envs.core.registering import forms, views
from radarjam_envs.duel.game import DuelGame
from radarjam_envs.duel.one_hot import OneHotDuelGame

DuelRadarEnv, DuelRadarVectorEnv = views(__name__, "DuelRadar", DuelGame, "radar")
DuelJammerEnv, DuelJammerVectorEnv = views(__name__, "DuelJammer", DuelGame, "jammer")
DuelRadarFlatEnv, DuelRadarFlatVectorEnv = views(
    __name__, "DuelRadarFlat", DuelGame, "radar", flat=True
)
DuelJammerFlatEnv, DuelJammerFlatVectorEnv = views(
    __name__, "DuelJammerFlat", DuelGame, "jammer", flat=True
)
DuelRadarOneHotEnv, DuelRadarOneHotVectorEnv = views(
    __name__, "DuelRadarOneHot", OneHotDuelGame, "radar", flat=True
)
DuelJammerOneHotEnv, DuelJammerOneHotVectorEnv = views(
    __name__, "DuelJammerOneHot", OneHotDuelGame, "jammer", flat=True
)
DuelAECEnv, DuelParallelEnv = forms(__name__, "Duel", DuelGame)


class DuelBatch(GameBatch):
    """Many duels in one compiled call. It takes `duel-v0`'s arguments."""

    game_type = DuelGame
