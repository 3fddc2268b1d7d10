"""`channels-v0`, its two single-agent views, and its batched form."""

from radarjam_envs.channels.game import ChannelGame
from radarjam_envs.core.adapters.batch import GameBatch
from radarjam_envs.core.registering import forms, views

ChannelRadarEnv, ChannelRadarVectorEnv = views(__name__, "ChannelRadar", ChannelGame, "radar")
ChannelJammerEnv, ChannelJammerVectorEnv = views(__name__, "ChannelJammer", ChannelGame, "jammer")
ChannelAECEnv, ChannelParallelEnv = forms(__name__, "Channel", ChannelGame)


class ChannelBatch(GameBatch):
    """Many channel games in one compiled call. It takes `channels-v0`'s arguments."""

    game_type = ChannelGame
