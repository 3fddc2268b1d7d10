"""Protocol 2: probe as if the estimate were true, and re-estimate θ from Afriat's inequalities."""

import math

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.pap.radars import FixedGuess, ForgettingSettings
from radarjam_agents.revealed.inequalities import Inequalities, Pair
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import NonNegative

_PAPER_CHANNELS = 4
_WEAK_ANSWER = 0.1


class MaxMarginSettings(ForgettingSettings):
    """`dither` is the deviation of noise on each channel, as a share of the probe's length.

    The jammer answers that noise on every channel. So it shrinks with more than four channels, and
    under a utility that makes weak answers cheaper than the quadratic does.
    """

    dither: NonNegative = 0.05


class MaxMargin(FixedGuess):
    """The paper's radar. Dither is how it learns each episode's θ, so `eval` does not stop it."""

    name = "max-margin"
    settings_type = MaxMarginSettings
    settings: MaxMarginSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        relative_cost = abs(float(self.utility.slope(_WEAK_ANSWER))) / (2 * _WEAK_ANSWER)
        shrinking = min(1.0, _PAPER_CHANNELS / self.terms.channels) * min(1.0, relative_cost)
        self._deviation: float = shrinking * self.settings.dither

    def reset(self) -> None:
        super().reset()
        self.feasible = True
        """Whether any θ in the box explains the answers that it remembers."""
        self._working: set[Pair] = set()
        self._margin = math.inf

    def probe(self) -> Array:
        probe = super().probe()
        dither = self._deviation * probe.max() * self.random.standard_normal(len(probe))
        folded = np.abs(probe + dither)
        return np.asarray(folded / max(1.0, math.sqrt(folded @ folded)))

    def forget_oldest(self) -> None:
        super().forget_oldest()
        self._working = {(t - 1, s - 1) for t, s in self._working if t and s}
        self._margin = math.inf  # Without that round's inequalities the margin may be wider.

    def revise(self) -> None:
        inequalities = Inequalities(
            self.probes,
            self.answers,
            coupling=self.terms.coupling,
            box=(0.0, self.terms.theta_max),
            features=self.utility,
        )
        inequalities.working = self._working
        estimate = inequalities.max_margin(self.theta_hat, at_most=self._margin)
        self.theta_hat, self._margin, self.feasible = estimate
        self._working = inequalities.working
