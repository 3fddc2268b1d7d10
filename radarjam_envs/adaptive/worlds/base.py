"""What the pulse, round and duel worlds share: their set-up, their `info` and their pictures."""

from typing import Any

import numpy as np

from radarjam_envs.adaptive.model.building import compile_tables, new_sim
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.model.tables import Constants
from radarjam_envs.adaptive.observation import NONE
from radarjam_envs.adaptive.options import Options
from radarjam_envs.core.actions import integer, integers
from radarjam_envs.core.arrays import Array, read_only
from radarjam_envs.core.compiled_world import CompiledWorld
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.simd import aligned_zeros


@rule
def info_values(info: Info) -> tuple[float, int, int, bool, float]:
    """An `Info` as plain scalars, which Python takes fastest."""
    return info.cover, info.radar_mode, info.threat, info.round_over, info.round_jsr_db


class AdaptiveWorld(CompiledWorld):
    """The adaptive radar, whatever a step is. Pillow is imported when it is first drawn."""

    info_type = Info.dtype
    start_option = "start_mode"
    sim: Sim

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        self.size = size
        self.options = Options.from_keywords(settings)
        self.settings = self.options
        self.equipment = compile_tables(self.options)[1]
        self.sim = new_sim(self.options, size, drawn)
        self.variant = self.sim.rules.key
        self.observation_space = self.equipment.receiver.space()
        self.observation_shape, self.action_shape = self.observation_space.shape, ()
        self.last_info = np.zeros(1, self.info_type)

    def pulses_in_episode(self) -> int | None:
        """The scored pulses of an episode, or None if that depends on the radar's modes."""
        pulses = self.sim.tables.rows["pulses"]
        return self.options.rounds * (int(pulses[0]) - 1) if (pulses == pulses[0]).all() else None

    def checked_start(self, given: Any) -> Any:
        return Options.parse(dict(self.options) | {"start_mode": given}).start_mode

    def sim_starting_from(self, start: Any) -> Sim:
        constants = aligned_zeros(1, Constants.dtype)
        constants[:] = self.sim.tables.constants
        constants["start_mode"] = NONE if start == "random" else start
        return self.sim._replace(tables=self.sim.tables._replace(constants=read_only(constants)))

    def as_actions(self, given: Any, shape: tuple[int, ...]) -> Any:
        return integers(given, shape) if shape else integer(given)

    def named_info(self, values: Any) -> dict[str, Any]:
        return {
            "cover": values[0],
            "radar_mode": values[1],
            "threat": values[2],
            "round_over": values[3],
            "round_jsr_db": values[4],
        }

    def draw(self, index: int) -> Array:
        from radarjam_envs.adaptive.worlds.rendering import draw

        return draw(self, index)

    def describe(self, index: int) -> str:
        from radarjam_envs.adaptive.worlds.rendering import describe

        return describe(self, index)
