"""A radar that a lying jammer cannot lead far astray.

A lie about a faint probe costs the jammer nothing, and a radar that takes the best-looking channel
goes wherever the others are made to look worse. This one probes one channel at a time, and
stays on a channel only while the answers there are weak. Weak answers pay the radar well whatever
θ is. If no channel gives them, it goes round all the channels, and the lies gain nothing.
"""

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.pap.radars import Radar, RadarSettings
from radarjam_agents.revealed.rounds import ROUNDING
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, Share
from radarjam_envs.pap.moves import best_response
from radarjam_envs.pap.observation import read


class RobustSettings(RadarSettings):
    """A channel is kept while its answers are no stronger than at `θ_i = demand × theta_max`."""

    demand: Share = 0.7


class Robust(Radar):
    """Stays on a channel while it pays, and otherwise moves to the next in a random order."""

    name = "robust"
    settings_type = RobustSettings
    settings: RobustSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.require_silent_when_unprobed()
        theta = np.array([self.settings.demand * self.terms.theta_max])
        probe = self.best_probe(theta)
        self._length = probe[0]
        self._acceptable = best_response(probe, theta, self.terms.coupling, self.utility)[0]
        self._order = np.arange(self.terms.channels)
        self._credit = 0.0

    def act(self, observation: Array) -> Array:
        parts = read(observation, self.terms)
        if parts.progress[0] == 0 and not parts.phase[0]:
            self._order = self.random.permutation(self.terms.channels)
            self._credit = 0.0
        probe = np.zeros(self.terms.channels)
        probe[self._order[0]] = self._length
        return probe

    def observe(self, observation: Array, reward: float, terminated: bool, truncated: bool) -> None:
        """Weak answers earn a channel some credit, so that one noisy answer does not end a stay."""
        parts = read(observation, self.terms)
        if parts.phase[0]:
            return
        surplus = self._acceptable - parts.answers[self._order[0]] + ROUNDING
        self._credit = min(self._credit + surplus, 3 * self.terms.response_noise + ROUNDING)
        if self._credit < 0:
            self._order = np.roll(self._order, -1)
            self._credit = 0.0

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"order": self._order, "credit": np.array(self._credit)}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        if sorted(arrays["order"].tolist()) != list(range(self.terms.channels)):
            raise InputError("it was saved for another number of channels")
        self._order = arrays["order"]
        self._credit = float(arrays["credit"])
