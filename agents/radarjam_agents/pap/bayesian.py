"""A radar that keeps a distribution over each θ_i, and lets it spread as θ drifts."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from radarjam_agents.access import Env
from radarjam_agents.pap.radars import FixedGuess, GuessSettings
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import NonNegative
from radarjam_envs.pap.moves import best_response

_CELLS = 64

_LEAST_LIKELIHOOD = 1e-6
"""The least likelihood of any answer, so that one which fits no θ leaves the belief as it was."""


class BayesianSettings(GuessSettings):
    """The radar probes the channel whose mean θ plus `optimism` deviations is greatest."""

    optimism: NonNegative = 1.0


class Bayesian(FixedGuess):
    """Probes one channel at a time. Old answers fade as the beliefs spread."""

    name = "bayesian"
    settings_type = BayesianSettings
    settings: BayesianSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.require_silent_when_unprobed()
        self._grid = (np.arange(_CELLS) + 0.5) / _CELLS * self.terms.theta_max
        # After a step of twice the box, θ is as good as uniform.
        step_cells = _CELLS * min(self.terms.theta_drift / self.terms.theta_max, 2.0)
        self._transition = _reflected_walk(step_cells)

    def default_memory(self) -> int:
        return 1

    def reset(self) -> None:
        super().reset()
        self.belief: Array = np.full((self.terms.channels, _CELLS), 1 / _CELLS)
        """For each channel, the chance that θ_i lies in each of 64 equal parts of its box."""

    def probe(self) -> Array:
        variance = np.maximum(self.belief @ self._grid**2 - self.theta_hat**2, 0.0)
        optimistic_values = self.theta_hat + self.settings.optimism * np.sqrt(variance)
        probe = np.zeros(len(optimistic_values))
        channel = self.one_of(optimistic_values >= optimistic_values.max() * (1 - 1e-9))
        probe[channel] = self.best_probe(self.theta_hat[channel, None])[0]
        return probe

    def revise(self) -> None:
        channel = self.probes[-1].argmax()
        probes = np.full((_CELLS, 1), self.probes[-1][channel])
        expected = best_response(probes, self._grid[:, None], self.terms.coupling, self.utility)
        # Even without noise, an answer varies across one cell of the grid.
        deviation = np.hypot(np.gradient(expected[:, 0]) / 2, max(self.terms.response_noise, 1e-3))
        misfit = (self.answers[-1][channel] - expected[:, 0]) / deviation
        self.belief[channel] *= np.exp(-(misfit**2) / 2) / deviation + _LEAST_LIKELIHOOD
        self.belief[channel] /= self.belief[channel].sum()
        self.belief = self.belief @ self._transition
        self.theta_hat = self.belief @ self._grid

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"belief": self.belief}

    def array_ranges(self) -> dict[str, tuple[float, float]]:
        return {"belief": (0, 1 + 1e-9)}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.belief = arrays["belief"]


def _reflected_walk(step_cells: float) -> Array:
    """The chance of moving from each cell to each other in a round.

    A Gaussian that is narrower than a cell would never move, so such a step is taken only at times.
    """
    stay = np.eye(_CELLS)
    move = gaussian_filter1d(stay, max(step_cells, 1.0), mode="reflect")
    return np.asarray(stay + min(step_cells, 1.0) ** 2 * (move - stay))
