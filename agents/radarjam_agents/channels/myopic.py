"""The myopic rule for channels that are two-state chains."""

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.channels.player import ChannelRadar
from radarjam_agents.rows import with_rows
from radarjam_envs.channels.rules import stationary
from radarjam_envs.core.arrays import Array


class Myopic(ChannelRadar):
    """Keeps each channel's chance of being busy, and plays what is best for the next step alone.

    It is told the chains. It takes another player's power for background.
    """

    name = "myopic"

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        background = self.band.settings.background
        if background is None or background.busy:
            raise UnsupportedEnv("myopic needs a background with on and off")
        self._chain = self.band.chain()
        self._beliefs = np.zeros((0, self.band.settings.channels))

    def make_room(self, count: int) -> None:
        self._beliefs = with_rows(self._beliefs, count)

    def choose(self, observations: Array, starts: Array, rows: Array) -> Array:
        seen = self.band.split(observations)
        flip = self.band.settings.radars.flip
        if_free, if_busy = self._chain
        before = self._beliefs[rows]
        # Bayes's rule. A channel that it did not sense is as likely to look so either way.
        for_busy = before * (1 - flip * seen.busy - (1 - flip) * seen.free)
        for_free = (1 - before) * (1 - flip * seen.free - (1 - flip) * seen.busy)
        total = for_busy + for_free
        was_busy = np.divide(for_busy, total, out=seen.busy.astype(float), where=total > 0)
        beliefs = if_free + was_busy * (if_busy - if_free)
        beliefs[starts] = stationary(*self._chain)
        self._beliefs[rows] = beliefs
        return self.best_moves(beliefs, observations, starts)
