"""Protocol 2: probe as if the estimate were true, and re-estimate θ from Afriat's inequalities."""

import numpy as np

from radarjam_agents.pap.radars import FixedGuess
from radarjam_agents.revealed.inequalities import Inequalities
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import NonNegative, Settings


class MaxMarginSettings(Settings):
    """Without `dither` the radar repeats one probe, which adds no inequality, and stalls."""

    dither: NonNegative = 0.05


class MaxMargin(FixedGuess):
    """Dither is how it learns each episode's θ, so `eval` does not stop it."""

    name = "max-margin"
    settings_type = MaxMarginSettings

    def reset(self) -> None:
        super().reset()
        self.feasible = True
        """Whether any θ in the box explains the answers so far."""
        self._working: set[tuple[int, int]] = set()

    def probe(self) -> Array:
        dither = self.settings.dither * self.random.standard_normal(self.terms.channels)
        folded = np.abs(super().probe() + dither)
        return np.asarray(folded / max(1.0, np.linalg.norm(folded)))

    def revise(self) -> None:
        box = 0.0, self.terms.theta_max
        inequalities = Inequalities(
            self.probes, self.answers, coupling=self.terms.coupling, box=box
        )
        inequalities.working = self._working
        self.theta_hat, _, self.feasible = inequalities.max_margin(self.theta_hat)
        self._working = inequalities.working
