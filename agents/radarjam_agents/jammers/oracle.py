"""The jammer that scores 1 by definition."""

from typing import Any

from radarjam_agents.access import ground_truth
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.base import Jammer
from radarjam_envs.adaptive.model.oracle import oracle_plan
from radarjam_envs.adaptive.observation import FIELDS, NONE

_HELD = FIELDS.index("jamming_mode")


class Oracle(Jammer):
    """Reads the radar's mode and place in its cycle, and plays the best action in expectation."""

    name = "oracle"

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        world = ground_truth(env).world
        if world.size != 1 or hasattr(env.unwrapped, "role"):
            raise UnsupportedEnv("oracle plays one environment, against a radar with patterns")
        self._unit = float(self.equipment.receiver.unit[_HELD])
        self._options = None

    def act(self, observation: Any) -> Any:
        (world,) = ground_truth(self.env).world.parts()
        if world.options is not self._options:
            plan = oracle_plan(world.options)
            self._options, self._actions = world.options, plan.actions
            self._modes = plan.jsr.argmax(axis=1)
        state, held = world.sim.states[0], round(float(observation[_HELD]) * self._unit)
        mode = self._modes[state["mode"]] if held == NONE else held
        return self.to_env_action(self._actions.item(state["row"], mode))
