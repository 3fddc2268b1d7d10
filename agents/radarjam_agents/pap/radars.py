"""The two radars that learn nothing, and the frame of those that do."""

from typing import Any

import numpy as np

from radarjam_agents.access import ground_truth
from radarjam_agents.pap.player import Player
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import RADAR
from radarjam_envs.core.settings import InputError
from radarjam_envs.pap.moves import best_probe
from radarjam_envs.pap.observation import read


class Informed(Player):
    """Protocol 1: it reads the true θ, and sends the best probe."""

    name, role = "informed", RADAR

    def act(self, observation: Any) -> Array:
        return best_probe(ground_truth(self.env).theta, self.terms.coupling, self.terms.delta)


class FixedGuess(Player):
    """Plans with `theta_hat`, which starts in the middle of θ's box. Subclasses revise it."""

    name, role = "fixed-guess", RADAR

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self.reset()

    def reset(self) -> None:
        """A new episode may have a new θ, so forget the last."""
        self.theta_hat: Array = np.full(self.terms.channels, self.terms.theta_max / 2)
        self.probes: list[Array] = []
        self.answers: list[Array] = []

    def act(self, observation: Any) -> Array:
        if self.probes and read(observation, self.terms).progress[0] == 0:
            self.reset()
        return self.probe()

    def probe(self) -> Array:
        """Equation 5: the best probe if the estimate were true."""
        return best_probe(self.theta_hat, self.terms.coupling, self.terms.delta)

    def observe(self, observation: Any, reward: float, terminated: bool, truncated: bool) -> None:
        """Equations 7 and 8: add the round that has just ended, and revise the estimate."""
        parts, channels = read(observation, self.terms), self.terms.channels
        if not parts.phase[0]:
            self.probes.append(parts.probes[:channels])
            self.answers.append(parts.answers[:channels])
            self.revise()

    def revise(self) -> None:
        """Update `theta_hat` from `probes` and `answers`."""

    def arrays(self) -> dict[str, Array]:
        data = {"theta_hat": self.theta_hat, "probes": self.probes, "answers": self.answers}
        return super().arrays() | {name: np.array(values) for name, values in data.items()}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        if arrays["theta_hat"].shape != self.theta_hat.shape:
            raise InputError("it was saved for another number of channels")
        self.theta_hat = arrays["theta_hat"]
        self.probes, self.answers = list(arrays["probes"]), list(arrays["answers"])
