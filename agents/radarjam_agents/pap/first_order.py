"""A radar that inverts the jammer's optimality condition, `θ_i c'(β_i) + 2 ν β_i = λ α_i`.

c is the cost, `-u`. ν is 0 for an answer inside the ball, which so gives θ on every channel that
was probed at all. An answer on the ball's surface only bounds θ from above.
"""

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.pap.radars import FixedGuess, ForgettingSettings
from radarjam_agents.revealed.rounds import ROUNDING
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Positive

_FAINT_PROBE = 1e-5
"""Without noise, this identifies a channel and costs next to nothing."""

_AIMED_ANSWER = 0.7
"""Under noise, a probe aims at an answer that stands out and is still inside the ball."""


class FirstOrderSettings(ForgettingSettings):
    """Under noise, unless it forgets, it first probes single channels until each θ_i is known to
    about `precision`."""

    precision: Positive = 0.03


class FirstOrder(FixedGuess):
    """Chooses probes that identify θ, then exploits it."""

    name = "first-order"
    settings_type = FirstOrderSettings
    settings: FirstOrderSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        at_zero, at_aim = self.utility.slope([0.0, _AIMED_ANSWER])
        if at_zero != 0 or at_aim == 0:
            raise UnsupportedEnv(
                f"first-order needs a utility that is flat at β = 0 and then falls, so that the "
                f"answer to a faint probe gives θ; {self.utility.name} is not such a one"
            )

    def default_memory(self) -> int:
        exact_each_round = self.terms.theta_drift and not self.terms.response_noise
        return 1 if exact_each_round else super().default_memory()

    def reset(self) -> None:
        super().reset()
        self._uncertainty = self.theta_hat
        self._noise = self.terms.response_noise
        self._rounds_since_fit = self._surface_answers = 0

    def _marginal_cost(self, beta: Array | float) -> Array:
        return -self.utility.slope(beta)

    def _fit(self) -> tuple[Array, Array, float]:
        """An estimate of θ, how far each coordinate may be off, and the noise in the answers."""
        alpha = np.array(self.probes)
        beta = np.array(self.answers)
        noise = self.terms.response_noise
        inside = np.linalg.norm(beta, axis=1) < 1 - min(0.2, max(3 * noise, ROUNDING))
        probes = alpha[inside]
        answers = beta[inside]

        # Inside the ball c'(β_i) is α_i times a gain of λ / θ_i: fit that by least squares.
        energy = np.maximum((probes**2).sum(axis=0), 1e-150)
        marginal = self._marginal_cost(answers)
        gain = (probes * marginal).sum(axis=0) / energy
        if not noise and len(probes) > 1:  # The jammer may add noise of its own.
            misfit = float(np.std(marginal - gain * probes) / self._marginal_cost(1.0))
            noise = misfit if misfit > 10 * ROUNDING else 0.0
        spread = (self._marginal_cost(answers + noise) - self._marginal_cost(answers - noise)) / 2
        deviation = np.sqrt(((probes * spread) ** 2).sum(axis=0)) / energy

        theta, uncertainty = np.where(
            np.sqrt(energy) > max(noise, 1e-50),
            self._from_gain(gain, deviation),
            self._from_surface(alpha[~inside], beta[~inside], noise),
        )
        return theta, uncertainty, noise

    def _from_gain(self, gain: Array, deviation: Array) -> tuple[Array, Array]:
        """θ and its uncertainty, from a fitted gain and that fit's deviation."""
        coupling = self.terms.coupling
        top = self.terms.theta_max
        least_gain = coupling / top
        low, theta, high = (
            coupling / np.maximum(gain + shift, least_gain) for shift in (deviation, 0, -deviation)
        )
        # A gain too small for any θ in the box may be due to noise, so it settles nothing.
        unsettled = np.where(gain < least_gain, top - coupling / (least_gain + deviation), 0)
        return theta, np.maximum((high - low) / 2, unsettled)

    def _from_surface(self, alpha: Array, beta: Array, noise: float) -> tuple[Array, Array]:
        """θ and its uncertainty, from answers on the ball, which ν = 0 turns into upper bounds."""
        marginal = self._marginal_cost(beta)
        ceilings = np.full_like(beta, np.inf)
        telling = (alpha > 0) & (beta > 4 * noise) & (marginal > 0)
        np.divide(self.terms.coupling * alpha, marginal, ceilings, where=telling)
        ceiling = ceilings.min(axis=0, initial=self.terms.theta_max)
        if noise or not len(beta):
            return ceiling / 2, ceiling / 2
        # An exact answer has one ν for all channels, from 0 to where some θ_i would be 0.
        alpha = alpha[-1]
        beta = beta[-1]
        marginal = marginal[-1]
        telling = telling[-1]
        two_nu = (self.terms.coupling * alpha[telling] / beta[telling]).min(initial=np.inf)
        lowered = np.divide(beta, marginal, np.full_like(beta, 1e9), where=telling) * two_nu
        floor = np.clip(np.where(telling, ceilings[-1], 0.0) - lowered, 0.0, ceiling)
        return (floor + ceiling) / 2, (ceiling - floor) / 2

    def revise(self) -> None:
        self._rounds_since_fit += 1
        # Past 100 rounds one more changes little, and refitting each time would cost their square.
        if self._rounds_since_fit >= len(self.probes) / 100:
            self.theta_hat, self._uncertainty, self._noise = self._fit()
            self._rounds_since_fit = 0
        unresolved = self._uncertainty.max() > _FAINT_PROBE
        self._surface_answers = (self._surface_answers + 1) * unresolved

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        if self.probes:
            self._rounds_since_fit = len(self.probes)
            self._surface_answers = len(self.probes) - 1
            self.revise()

    def probe(self) -> Array:
        uncertainty = self._uncertainty
        terms = self.terms
        if not self._noise:
            # Two answers on the surface mean that the best probe saturates the jammer.
            best = 0.0 if self._surface_answers == 2 else super().probe()
            return np.maximum(best, np.full_like(uncertainty, _FAINT_PROBE))
        forgets = self.memory < terms.rounds  # Then a survey of all channels might never end.
        if forgets or uncertainty.max() <= self.settings.precision:
            return super().probe()
        probe = np.zeros_like(uncertainty)
        channel = self.one_of(uncertainty == uncertainty.max())
        length = self.theta_hat[channel] * self._marginal_cost(_AIMED_ANSWER) / terms.coupling
        probe[channel] = np.clip(length, min(1.0, 2 * self._noise), 1.0)
        return probe
