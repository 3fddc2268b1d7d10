"""Jammers that know their θ. The jammer that maximises nothing is `random`."""

import numpy as np

from radarjam_agents.pap.player import PapPlayer
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER
from radarjam_envs.core.settings import NonNegative, Settings, Share
from radarjam_envs.pap.moves import best_response
from radarjam_envs.pap.observation import read


class BestResponse(PapPlayer):
    """Answers each probe so as to maximise its utility (equation 4)."""

    name = "best-response"
    role = JAMMER

    def act(self, observation: Array) -> Array:
        terms = self.terms
        parts = read(observation, self.terms)
        return best_response(
            parts.probe, self.pretended_theta(parts.theta), terms.coupling, terms.utility
        )

    def pretended_theta(self, theta: Array) -> Array:
        """The θ that it answers by."""
        return theta


class NoisySettings(Settings):
    """`noise` is a standard deviation on each channel."""

    noise: NonNegative = 0.05


class NoisyResponse(BestResponse):
    """The best response plus Gaussian noise, which it really transmits and is paid for."""

    name = "noisy-response"
    settings_type = NoisySettings
    settings: NoisySettings

    def act(self, observation: Array) -> Array:
        noise = self.settings.noise * self.random.standard_normal(self.terms.channels)
        return np.asarray(np.clip(super().act(observation) + noise, 0.0, 1.0))


class ShadingSettings(Settings):
    """Other channels are made to look `shade` cheaper than the cheapest, as a share of it."""

    shade: Share = 0.2


class Shading(BestResponse):
    """Makes its cheapest channel look the dearest, which draws a learning radar's probes there.

    It answers truthfully on that channel, and too strongly on the others.
    """

    name = "shading"
    settings_type = ShadingSettings
    settings: ShadingSettings

    def pretended_theta(self, theta: Array) -> Array:
        return shaded(theta, self.settings.shade)


def shaded(theta: Array, shade: float) -> Array:
    """The least θ_i on its own channel, and `1 - shade` of that on the others."""
    cheapest = np.arange(len(theta)) == theta.argmin()
    return np.asarray(theta.min() * np.where(cheapest, 1.0, 1.0 - shade))
