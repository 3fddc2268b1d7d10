"""Two bandits for radars that share channels without talking. Each episode starts afresh."""

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.channels.player import ChannelRadar
from radarjam_agents.rows import with_rows
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Index, Settings

_STANDING = -1


class _Counting(ChannelRadar):
    """A radar that counts how often it has found each channel busy, and how often free."""

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self._counts = np.zeros((0, 2, self.band.settings.channels))

    def make_room(self, count: int) -> None:
        self._counts = with_rows(self._counts, count)

    def count(
        self, observations: Array, starts: Array, rows: Array, counts_now: Array | bool = True
    ) -> Array:
        """Add the readings of the rows where `counts_now`. Return the busy and the free counts."""
        seen = self.band.split(observations)
        readings = np.stack([seen.busy, seen.free], axis=1) * np.reshape(counts_now, (-1, 1, 1))
        self._counts[rows] = counts = self._counts[rows] * ~starts[:, None, None] + readings
        return np.asarray(counts.swapaxes(0, 1))


class Thompson(_Counting):
    """Draws each channel's chance of being busy from a Beta posterior, as if it were alone."""

    name = "thompson"

    def choose(self, observations: Array, starts: Array, rows: Array) -> Array:
        busy, free = self.count(observations, starts, rows)
        return self.best_moves(self.random.beta(1 + busy, 1 + free), observations, starts)


class ChairSettings(Settings):
    """`explore` is the steps of random play. The default is a third of the episode."""

    explore: Index | None = None


class MusicalChairs(_Counting):
    """Explores at random, then tries the best channels until it finds one free, and stays there.

    After Rosenski, Shamir and Szlak (2016). It is told how many radars there are, because here a
    collision looks like background, so their number can't be estimated from collisions.
    """

    name = "musical-chairs"
    settings_type = ChairSettings
    settings: ChairSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        alone = (self._used * (self._used.sum(axis=1, keepdims=True) == 1)).T
        if not alone.any(axis=1).all():
            raise UnsupportedEnv("musical-chairs needs a move of width 1 on every channel")
        self._move_on = alone.argmax(axis=1)
        self._chairs = np.zeros(0, np.int64)

    def make_room(self, count: int) -> None:
        super().make_room(count)
        self._chairs = with_rows(self._chairs, count)

    def choose(self, observations: Array, starts: Array, rows: Array) -> Array:
        game = self.band.settings
        seen = self.band.split(observations)
        explore = game.steps // 3 if self.settings.explore is None else self.settings.explore
        played = np.rint(seen.progress * game.steps)
        busy, free = self.count(observations, starts, rows, played <= explore)
        chairs = np.where(starts, _STANDING, self._chairs[rows])
        sits = (chairs == _STANDING) & (played > explore) & (seen.used * seen.free).any(axis=1)
        self._chairs[rows] = chairs = np.where(sits, seen.used.argmax(axis=1), chairs)

        worth = self._values * (1 + free) / (2 + busy + free)
        ranked = np.lexsort((self.random.random(worth.shape), -worth))
        tried = np.where(played < explore, game.channels, min(game.radars.count, game.channels))
        tries = ranked[np.arange(len(rows)), self.random.integers(tried)]
        return np.asarray(self._move_on[np.where(chairs == _STANDING, tries, chairs)])
