"""A jammer that learns how the radar which it meets takes each of several lies, and plans by that.

A lie is a false θ to answer by, which makes the cheapest channel look the dearest. The radar sees
only the answers, so the probes that a lie drew in one episode are those that it would draw in
another, once the channels are put in order of θ. The jammer keeps those probes. When an episode
starts it works out what each lie would earn against them at the new θ, and tells the best.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.pap.jammers import BestResponse, shaded
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Count, InputError, Settings
from radarjam_envs.pap.moves import best_response
from radarjam_envs.pap.observation import read


def _honest(theta: Array, theta_max: float) -> Array:
    return theta


def _shading(theta: Array, theta_max: float) -> Array:
    return shaded(theta, 0.2)


def _lure(level: float, contrast: float, theta: Array, theta_max: float) -> Array:
    """The first channel looks at least as dear as `level`, and the others `contrast` of that."""
    lure = max(theta[0], level * theta_max)
    return np.append(lure, np.minimum(theta[1:], contrast * lure))


PLANS: tuple[Callable[[Array, float], Array], ...] = (
    _honest,
    _shading,
    *(
        partial(_lure, level, contrast)
        for level in (0.05, 0.15, 0.3, 0.55, 0.65, 0.75, 0.85, 0.95)
        for contrast in (0.5, 0.9)
    ),
)
"""Each maps the true θ, with the episode's cheapest channel first, to the θ to answer by."""


class DeceptiveSettings(Settings):
    """Until `eval()`, it tries each of its 18 plans for `trials` episodes before it chooses."""

    trials: Count = 10


class Deceptive(BestResponse):
    """Tells the lie that has paid best in practice. Without any, after `eval()`, it is honest."""

    name = "deceptive"
    settings_type = DeceptiveSettings
    settings: DeceptiveSettings
    gains_from_practice = True

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.exploring = True
        self.plan = 0
        """The index in `PLANS` of this episode's plan."""
        self._probes_by_plan: list[list[Array]] = [[] for _ in PLANS]
        """For each plan, the probes of its latest episodes, with channels in order of θ."""
        self._order = np.arange(self.terms.channels)
        self._probes: list[Array] = []

    def eval(self) -> None:
        """Stop trying plans out."""
        self.exploring = False

    def act(self, observation: Array) -> Array:
        parts = read(observation, self.terms)
        if parts.progress[0] == 0:
            self._order = parts.theta.argsort()
            self._probes = []
            self.plan = self._choose(parts.theta[self._order])
        if self.exploring and parts.phase[0]:
            self._probes.append(parts.probe[self._order])
        return super().act(observation)

    def pretended_theta(self, theta: Array) -> Array:
        false_theta = np.empty_like(theta)
        false_theta[self._order] = PLANS[self.plan](theta[self._order], self.terms.theta_max)
        return false_theta

    def observe(self, observation: Array, reward: float, terminated: bool, truncated: bool) -> None:
        """At the end of an episode, keep the probes that its plan drew."""
        if self._probes and (truncated or terminated):
            self._probes_by_plan[self.plan].append(np.array(self._probes))
            self._probes = []
            del self._probes_by_plan[self.plan][: -self.settings.trials]

    def _choose(self, theta: Array) -> int:
        tried = np.array([len(episodes) for episodes in self._probes_by_plan])
        if self.exploring and tried.min() < self.settings.trials:
            return int(tried.argmin())
        return int(np.argmax([self._worth(plan, theta) for plan in range(len(PLANS))]))

    def _worth(self, plan: int, theta: Array) -> float:
        """A plan's mean reward. A lie loses a standard error, so that noise cannot favour it."""
        terms = self.terms
        earned = []
        false_theta = PLANS[plan](theta, terms.theta_max)
        for probes in self._probes_by_plan[plan]:
            answers = best_response(probes, false_theta, terms.coupling, terms.utility)
            rewards = (
                terms.coupling * (probes * answers).sum(axis=1) + terms.utility(answers) @ theta
            )
            earned.append(rewards.mean())
        if not earned:
            return -np.inf
        return float(np.mean(earned) - (plan > 0) * np.std(earned) / np.sqrt(len(earned)))

    def arrays(self) -> dict[str, Array]:
        kept = {
            f"drawn-{plan}-{number}": probes
            for plan, episodes in enumerate(self._probes_by_plan)
            for number, probes in enumerate(episodes)
        }
        episode = {"plan": self.plan, "order": self._order, "probes": self._probes}
        state = episode | {"exploring": self.exploring}
        return super().arrays() | kept | {name: np.array(each) for name, each in state.items()}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.plan = int(arrays["plan"])
        self.exploring = bool(arrays["exploring"])
        channels = self.terms.channels
        rows = {
            name: probes.reshape(len(probes), channels).astype(float, casting="safe")
            for name, probes in arrays.items()
            if name.startswith(("drawn-", "probes"))
        }
        self._order = arrays["order"]
        self._probes = list(rows["probes"])
        if self.plan not in range(len(PLANS)) or sorted(self._order) != list(range(channels)):
            raise InputError("it was saved for other plans, or another number of channels")
        self._probes_by_plan = [
            [probes for name, probes in rows.items() if name.startswith(f"drawn-{plan}-")]
            for plan in range(len(PLANS))
        ]
