"""A radar that inverts the jammer's optimality condition, `θ_i + ν = λ α_i / (2 β_i)`.

ν is 0 for an answer inside the ball, which so gives θ on every channel that was probed at all.
An answer on the ball's surface only bounds θ from above.
"""

import numpy as np

from radarjam_agents.pap.radars import FixedGuess
from radarjam_envs.core.jit import Array
from radarjam_envs.core.settings import Positive, Settings

_WHISPER = 1e-5
"""Without noise, a probe this faint identifies a channel and costs next to nothing."""

_ROUNDING, _AIMED_ANSWER = 1e-6, 0.7


class FirstOrderSettings(Settings):
    """Under noise it probes single channels until each θ_i is known to about `precision`."""

    precision: Positive = 0.03


class FirstOrder(FixedGuess):
    """Chooses probes that identify θ, then exploits it."""

    name = "first-order"
    settings_type = FirstOrderSettings

    def reset(self) -> None:
        super().reset()
        self._doubt, self._noise, self._surveyed = self.theta_hat, self.terms.response_noise, 0

    def _survey(self) -> tuple[Array, Array, float]:
        """An estimate of θ, how far each coordinate may be off, and the noise in the answers."""
        alpha, beta = np.array(self.probes), np.array(self.answers)
        half_coupling = self.terms.coupling / 2
        noise = self.terms.response_noise
        inside = np.linalg.norm(beta, axis=1) < 1 - min(0.2, max(3 * noise, _ROUNDING))

        # Inside the ball β_i is α_i times a gain of λ / (2 θ_i): fit that by least squares.
        energy = (alpha[inside] ** 2).sum(axis=0)
        gain = (alpha * beta)[inside].sum(axis=0) / np.maximum(energy, 1e-300)
        if not noise and inside.sum() > 1:  # The jammer may add noise of its own.
            misfit = float(np.std(beta[inside] - gain * alpha[inside]))
            noise = misfit if misfit > 10 * _ROUNDING else 0.0
        fitted = np.sqrt(energy) > noise

        telling = ~inside[:, None] & (alpha > 0) & (beta > 4 * noise)
        ceilings = np.divide(half_coupling * alpha, beta, np.full_like(beta, np.inf), where=telling)
        ceiling = ceilings.min(axis=0, initial=self.terms.theta_max)
        # ν is the same on all channels, and is anywhere from 0 to the least of their ceilings.
        least = ceiling.min() if not noise else ceiling
        doubt = np.where(fitted, 0.0, least / 2)
        theta = ceiling - doubt

        floor = half_coupling / self.terms.theta_max
        spread = noise / np.sqrt(np.maximum(energy, 1e-300))
        low, middle, high = (
            half_coupling / np.maximum(gain + k * spread, floor) for k in (1, 0, -1)
        )
        unresolved = np.where(
            gain < floor, self.terms.theta_max - half_coupling / (floor + spread), 0
        )
        fit_doubt = np.maximum((high - low) / 2, unresolved)
        return np.where(fitted, middle, theta), np.where(fitted, fit_doubt, doubt), noise

    def revise(self) -> None:
        # Past 100 rounds one more changes little, and refitting each time would cost their square.
        if len(self.probes) - self._surveyed >= len(self.probes) / 100:
            self.theta_hat, self._doubt, self._noise = self._survey()
            self._surveyed = len(self.probes)

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        if self.probes:
            self.revise()

    def probe(self) -> Array:
        doubt, noise = self._doubt, self._noise
        if not noise:
            # Two answers on the surface mean that the best probe saturates the jammer.
            saturated = len(self.probes) == 2 and doubt.max() > _WHISPER
            return np.maximum(0.0 if saturated else super().probe(), np.full_like(doubt, _WHISPER))
        if doubt.max() <= self.settings.precision:
            return super().probe()
        channel = doubt.argmax()
        length = 2 * _AIMED_ANSWER * self.theta_hat[channel] / self.terms.coupling
        return np.asarray(np.eye(len(doubt))[channel] * np.clip(length, min(1.0, 2 * noise), 1.0))
