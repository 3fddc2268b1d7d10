"""A radar that inverts the jammer's optimality condition, `θ_i + ν = λ α_i / (2 β_i)`.

ν is 0 for an answer inside the ball, which so gives θ on every channel that was probed at all.
An answer on the ball's surface only bounds θ from above.
"""

import numpy as np

from radarjam_agents.pap.radars import FixedGuess
from radarjam_envs.core.arrays import Array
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
        alpha, beta, noise = (
            np.array(self.probes),
            np.array(self.answers),
            self.terms.response_noise,
        )
        inside = np.linalg.norm(beta, axis=1) < 1 - min(0.2, max(3 * noise, _ROUNDING))

        # Inside the ball β_i is α_i times a gain of λ / (2 θ_i): fit that by least squares.
        energy = np.maximum((alpha[inside] ** 2).sum(axis=0), 1e-300)
        gain = (alpha * beta)[inside].sum(axis=0) / energy
        if not noise and inside.sum() > 1:  # The jammer may add noise of its own.
            misfit = float(np.std(beta[inside] - gain * alpha[inside]))
            noise = misfit if misfit > 10 * _ROUNDING else 0.0

        theta, doubt = np.where(
            np.sqrt(energy) > max(noise, 1e-100),
            self._from_gain(gain, noise / np.sqrt(energy)),
            self._from_surface(alpha[~inside], beta[~inside], noise),
        )
        return theta, doubt, noise

    def _from_gain(self, gain: Array, deviation: Array) -> tuple[Array, Array]:
        """θ and its doubt, from a fitted gain and that fit's deviation."""
        half_coupling, top = self.terms.coupling / 2, self.terms.theta_max
        least_gain = half_coupling / top
        low, theta, high = (
            half_coupling / np.maximum(gain + shift, least_gain)
            for shift in (deviation, 0, -deviation)
        )
        # A gain too small for any θ in the box may be bad luck, so it settles nothing.
        unsettled = np.where(gain < least_gain, top - half_coupling / (least_gain + deviation), 0)
        return theta, np.maximum((high - low) / 2, unsettled)

    def _from_surface(self, alpha: Array, beta: Array, noise: float) -> tuple[Array, Array]:
        """θ and its doubt, from answers on the ball, each of which gives θ + ν."""
        telling, ceilings = (alpha > 0) & (beta > 4 * noise), np.full_like(beta, np.inf)
        np.divide(self.terms.coupling / 2 * alpha, beta, ceilings, where=telling)
        ceiling = ceilings.min(axis=0, initial=self.terms.theta_max)
        # An exact answer has one ν for all channels, from 0 to the least of their ceilings.
        doubt = (ceiling if noise else np.full_like(ceiling, ceiling.min())) / 2
        return ceiling - doubt, doubt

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
        probe, channel = np.zeros_like(doubt), doubt.argmax()
        length = 2 * _AIMED_ANSWER * self.theta_hat[channel] / self.terms.coupling
        probe[channel] = np.clip(length, min(1.0, 2 * noise), 1.0)
        return probe
