"""`planner` in the round environment: it counts the radar's switches, and plans on the counts."""

from typing import Annotated

import numpy as np
from pydantic import Field

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.base import Jammer
from radarjam_agents.training import finite_reward
from radarjam_envs.adaptive.observation import FIELDS, checked_observation
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import NonNegative, Settings, Share

_MODE = FIELDS.index("mode")
_SWEEPS = 3
_FINAL_SWEEPS = 200
_PRIOR_ROUNDS = 0.2
"""Each choice counts as having had this many more rounds, of average reward and outcome."""


class RoundPlannerSettings(Settings):
    """In training, a choice tried n times is worth `bonus / √n` of the rewards' range more."""

    discount: Annotated[Share, Field(lt=1)] = 0.9
    bonus: NonNegative = 0.5


class RoundPlanner(Jammer):
    """Value iteration on the mean rewards and the frequencies of switches that it has seen."""

    name = "planner"
    settings_type = RoundPlannerSettings
    settings: RoundPlannerSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        if not self.equipment.receiver.labels:
            raise UnsupportedEnv("in the round environment, planner needs the radar's mode label")
        self._modes = round(self.equipment.receiver.span("mode")[1]) + 1
        self._switches = np.zeros((self._modes, len(self.equipment.modes), self._modes))
        self._rewards = np.zeros(self._switches.shape[:2])
        self._values: Array = np.zeros_like(self._rewards)
        self.exploring = True
        self.reset()

    def _mode(self, observation: Array) -> int:
        label = checked_observation(observation)[_MODE] * self.equipment.receiver.unit[_MODE]
        return min(max(round(float(label)), 0), self._modes - 1)

    def reset(self) -> None:
        """An episode starts."""
        self._choice: tuple[int, int] | None = None

    def act(self, observation: Array) -> int:
        mode = self._mode(observation)
        tries = self._switches[mode].sum(axis=1)
        untried = self.exploring and not tries.all()
        self._choice = mode, int(tries.argmin() if untried else self._values[mode].argmax())
        return self._choice[1]

    def observe(self, observation: Array, reward: float, terminated: bool, truncated: bool) -> None:
        """Count the round, and plan anew when an episode ends."""
        reward = finite_reward(reward)
        if self._choice and self.exploring:
            self._switches[self._choice][self._mode(observation)] += 1
            self._rewards[self._choice] += reward
            if terminated or truncated:
                self._plan(self.settings.bonus, _SWEEPS)
        self._choice = None

    def eval(self) -> None:
        """Stop exploring."""
        self.exploring = False
        self._plan(0.0, _FINAL_SWEEPS)

    def _plan(self, bonus: float, sweeps: int) -> None:
        tries = self._switches.sum(axis=2) + _PRIOR_ROUNDS
        rewards = (self._rewards + _PRIOR_ROUNDS * self._rewards.sum() / tries.sum()) / tries
        rewards += bonus * np.ptp(rewards) / np.sqrt(tries)
        for _ in range(sweeps):
            best = self._values.max(axis=1)
            later = self._switches @ best + _PRIOR_ROUNDS * best.mean()
            self._values = rewards + self.settings.discount * later / tries

    def arrays(self) -> dict[str, Array]:
        return {
            "switches": self._switches,
            "rewards": self._rewards,
            "values": self._values,
            "exploring": np.array(self.exploring),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        for name, own in self.arrays().items():
            own[...] = arrays[name]
        self.exploring = bool(arrays["exploring"])
