"""What the channel game's own agents share."""

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.base import SamplingAgent, UnsupportedEnv
from radarjam_agents.rows import RowAgent
from radarjam_agents.wrapping import seat_of
from radarjam_envs.channels.band import Band
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR, Role


class ChannelPlayer(SamplingAgent):
    """An agent that knows the game's keys, for whichever side its env seats it on."""

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        seat = seat_of(env)
        if seat.game != "channels" or seat.side is None:
            raise UnsupportedEnv(f"{self.name} plays only ChannelRadar-v0 and ChannelJammer-v0")
        self.band: Band = env.unwrapped.band
        self.role: Role = env.unwrapped.role


class ChannelRadar(ChannelPlayer, RowAgent):
    """A radar that takes whatever it finds busy to spoil it."""

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        if self.role != RADAR:
            raise UnsupportedEnv(f"{self.name} plays only the radar's side")
        self._used = (self.band.moves[RADAR] > 0).astype(float)
        self._values = self.band.values()
        self._energy_costs = self.band.team(RADAR).energy_cost * self.band.moves[RADAR].sum(axis=1)

    def best_moves(self, busy_chances: Array, observations: Array, starts: Array) -> Array:
        """For each row, the first move with the highest expected reward in the coming step."""
        settings = self.band.settings
        worth = (1 - busy_chances) * self._values - busy_chances * settings.collision_cost
        rewards = worth @ self._used.T - self._energy_costs
        if switch_cost := settings.radars.switch_cost:
            last = self.band.split(observations).used
            differences = last @ (1 - self._used).T + (1 - last) @ self._used.T
            rewards -= switch_cost * (differences > 0) * ~starts[:, None]
        return np.asarray(rewards.argmax(axis=1))
