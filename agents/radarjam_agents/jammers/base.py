"""What every built-in jammer shares."""

from typing import Any

from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.adaptive.hierarchy import form_of


class Jammer(BuiltinAgent):
    """A built-in agent for the pulse and round environments."""

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self.form, self.equipment = self.form_and_equipment(env)
        self._numbers = int(env.action_space.n) if self.form == "flat" else 0

    def form_and_equipment(self, env: Any) -> tuple[str, Equipment]:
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

    def to_env_action(self, action: int) -> Any:
        """A flat action in the form that the environment takes."""
        if self.form == "pulse":
            return self.equipment.pulse_actions[action].copy()
        if self.form == "round":
            return int(self.equipment.flat_actions["mode"][action])
        return action % self._numbers  # A radar's numbers are the same in every jamming mode.
