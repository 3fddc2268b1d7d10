"""The two radars that learn nothing, and what the radars that estimate θ share."""

from typing import Literal

import numpy as np

from radarjam_agents.access import Env, ground_truth
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.pap.player import PapPlayer
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR
from radarjam_envs.core.settings import Count, Settings
from radarjam_envs.pap.moves import best_probe
from radarjam_envs.pap.observation import read
from radarjam_envs.pap.utility import GivenUtility, load_utility

_STALE = 0.2
"""By default a round is forgotten once θ has typically drifted by this share of its box."""


class RadarSettings(Settings):
    """`utility` is the one that the radar takes the jammer to have. The default is the true one."""

    utility: GivenUtility | None = None


class Radar(PapPlayer):
    """A radar that plans with some utility."""

    role = RADAR
    settings_type = RadarSettings
    settings: RadarSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        assumed = self.settings.utility
        self.utility = self.terms.utility if assumed is None else load_utility(assumed)

    def best_probe(self, theta: Array) -> Array:
        """Equation 2, for a jammer with this θ."""
        return best_probe(theta, self.terms.coupling, self.terms.delta, self.utility)

    def require_silent_when_unprobed(self) -> None:
        """Refuse a utility under which the jammer answers on channels that have no probe."""
        if self.utility.slope(0.0) > 0:
            raise UnsupportedEnv(
                f"{self.name} needs a utility that does not rise at β = 0, "
                f"and {self.utility.name} does"
            )


class Informed(Radar):
    """Protocol 1: it reads the true θ, and sends the best probe."""

    name = "informed"
    understands = ("actions",)

    def act(self, observation: Array) -> Array:
        return self.best_probe(ground_truth(self.env).theta)


class GuessSettings(RadarSettings):
    """`ties` says which of several channels with the same estimate is probed."""

    ties: Literal["random", "first"] = "random"


class ForgettingSettings(GuessSettings):
    """`memory` is how many rounds are kept. By default that is all, unless θ drifts."""

    memory: Count | None = None


class FixedGuess(Radar):
    """Plans with `theta_hat`, which starts in the middle of θ's box. Subclasses revise it."""

    name = "fixed-guess"
    settings_type = GuessSettings
    settings: GuessSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        given = self.settings.memory if isinstance(self.settings, ForgettingSettings) else None
        self.memory = given or self.default_memory()
        self.reset()

    def default_memory(self) -> int:
        """How many rounds to keep where the settings do not say."""
        drift = max(self.terms.theta_drift / self.terms.theta_max, 1e-6)
        return max(2, round((_STALE / drift) ** 2))

    def reset(self) -> None:
        """A new episode may have a new θ, so forget the last."""
        self.theta_hat: Array = np.full(self.terms.channels, self.terms.theta_max / 2)
        self.probes: list[Array] = []
        self.answers: list[Array] = []

    def act(self, observation: Array) -> Array:
        if self.probes and read(observation, self.terms).progress[0] == 0:
            self.reset()
        return self.probe()

    def probe(self) -> Array:
        """Equation 5: the best probe if the estimate were true."""
        probe = self.best_probe(self.theta_hat)
        first = probe.argmax()
        chosen = self.one_of(self.theta_hat == self.theta_hat[first])
        probe[first], probe[chosen] = 0.0, probe[first]
        return probe

    def one_of(self, tied: Array) -> int:
        """One of the channels that `tied` marks."""
        channels = tied.nonzero()[0]
        at_random = len(channels) > 1 and self.settings.ties == "random"
        return int(channels[self.random.integers(len(channels)) if at_random else 0])

    def observe(self, observation: Array, reward: float, terminated: bool, truncated: bool) -> None:
        """Equations 7 and 8: add the round that has just ended, and revise the estimate."""
        parts = read(observation, self.terms)
        channels = self.terms.channels
        if not parts.phase[0]:
            self.probes.append(parts.probes[:channels].copy())
            self.answers.append(parts.answers[:channels].copy())
            if len(self.probes) > self.memory:
                self.forget_oldest()
            self.revise()

    def forget_oldest(self) -> None:
        """Drop the oldest round."""
        del self.probes[0], self.answers[0]

    def revise(self) -> None:
        """Update `theta_hat` from `probes` and `answers`."""

    def arrays(self) -> dict[str, Array]:
        data = {"theta_hat": self.theta_hat, "probes": self.probes, "answers": self.answers}
        return super().arrays() | {name: np.array(values) for name, values in data.items()}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.theta_hat = arrays["theta_hat"]
        rounds = (len(arrays["probes"]), self.terms.channels)
        self.probes = list(arrays["probes"].reshape(rounds))
        self.answers = list(arrays["answers"].reshape(rounds))
