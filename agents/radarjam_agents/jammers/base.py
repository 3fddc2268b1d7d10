"""What every built-in jammer shares."""

from typing import Any

from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.adaptive.hierarchy import form_of


class Jammer(BuiltinAgent):
    """A built-in agent for the pulse and round environments."""

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self.form = form_of(env)
        if self.form is None:
            raise UnsupportedEnv(f"{self.name} plays only the pulse and round environments")
        self.equipment: Equipment = env.unwrapped.equipment
        if env.observation_space != env.unwrapped.observation_space:
            raise UnsupportedEnv(
                f"{self.name} needs the default observation, with no wrapper that changes it"
            )

    def to_env_action(self, action: int) -> Any:
        """A flat action in the form that the environment takes."""
        if self.form == "pulse":
            return self.equipment.pulse_actions[action].copy()
        if self.form == "round":
            return int(self.equipment.flat_actions["mode"][action])
        return action
