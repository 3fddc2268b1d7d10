"""What every built-in jammer shares."""

import numpy as np
from gymnasium.spaces import Discrete

from radarjam_agents.access import Env
from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.adaptive.hierarchy import form_of
from radarjam_envs.core.arrays import Array


class Jammer(BuiltinAgent):
    """A built-in agent for the pulse and round environments."""

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.form, self.equipment = self.form_and_equipment(env)
        space = env.action_space
        self._action_count = int(space.n) if isinstance(space, Discrete) else 0

    def form_and_equipment(self, env: Env) -> tuple[str, Equipment]:
        """How `env` takes actions, and what they mean."""
        if (form := form_of(env)) is None:
            raise UnsupportedEnv(f"{self.name} plays only the pulse and round environments")
        return form, env.unwrapped.equipment

    def refuse_rules(self, *names: str) -> None:
        """Raise if the user replaced one of these rules, which this jammer has built in."""
        for name in names:
            if name in self.equipment.scoring.replaced:
                raise UnsupportedEnv(
                    f"{self.name} assumes the built-in rule, so it cannot play with rules.{name}"
                )

    def needs_the_reward(self) -> str:
        """What makes the overlap of a heard pulse a wrong guide to the reward, if anything does."""
        scoring = self.equipment.scoring
        causes = {
            "rules.reward": "reward" in scoring.replaced,
            "rules.jsr": "jsr" in scoring.replaced,
            "jammer.energy_cost": scoring.energy_cost > 0 and scoring.reward == "jamming",
            "intercept.window_mhz": self.equipment.receiver.window_mhz is not None
            and self.form != "round",
        }
        return next((cause for cause, holds in causes.items() if holds), "")

    def to_env_action(self, action: int) -> Array | int:
        """A flat action in the form that the environment takes."""
        if self.form == "pulse":
            return np.array(self.equipment.pulse_actions[action])
        if self.form == "round":
            return int(self.equipment.flat_actions["mode"][action])
        # The duel's radar has the same actions under every jamming mode, and numbers them once.
        return action % self._action_count
