"""What the pulse and round worlds share: their set-up, their `info` and their pictures."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from radarjam_envs.adaptive.model.state import INFO, new_sim
from radarjam_envs.adaptive.model.tables import compile_tables
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.adaptive.options import Options
from radarjam_envs.core.actions import integer, integers
from radarjam_envs.core.arrays import Array, Record
from radarjam_envs.core.compiling.kernels import Kernel, rule
from radarjam_envs.core.world import CompiledWorld, Legal, Observe, Play, Step, compile_step

_SIZE = len(FIELDS)


@rule
def info_values(info: Record) -> tuple[float, int, int, bool, float]:
    """An `INFO` record as plain scalars, which Python takes fastest."""
    return info.cover, info.radar_mode, info.threat, info.round_over, info.round_jsr_db


def named_info(cover: float, mode: int, threat: int, over: bool, jsr_db: float) -> dict[str, Any]:
    """Those scalars as a single env's `info`."""
    return {
        "cover": cover,
        "radar_mode": mode,
        "threat": threat,
        "round_over": over,
        "round_jsr_db": jsr_db,
    }


class Steps(NamedTuple):
    """The step of one episode, of a batch, and of a batch that uses none of the extras."""

    one: Kernel
    batch: Kernel
    plain_batch: Kernel


def compile_steps(legal: Legal, play: Play, play_plain: Play, observe: Observe) -> Steps:
    """Each is compiled only if it is used."""

    def step_one(sim: Any, action: Any, observation: Array, infos: Array) -> Any:
        """Return None to refuse."""
        state, info = sim.states[0], infos[0]
        if state.done or not legal(sim, action):
            return None
        reward = play(sim, 0, action, info)
        observe(sim, 0, observation)
        return reward, state.done, info_values(info)

    batches = (compile_step(legal, each, observe) for each in (play, play_plain))
    return Steps(Kernel(step_one), *batches)


class Rendered:
    """Rendering for any world built on these rules. Pillow is imported on first use."""

    def draw(self, index: int) -> Array:
        from radarjam_envs.adaptive.worlds.rendering import draw

        return draw(self, index)

    def describe(self, index: int) -> str:
        from radarjam_envs.adaptive.worlds.rendering import describe

        return describe(self, index)


class AdaptiveWorld(Rendered, CompiledWorld):
    """The adaptive radar, whatever a step is."""

    info_type = INFO
    steps: ClassVar[Steps]

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        self.size = size
        self.options = Options.from_keywords(settings)
        self.tables, self.equipment = compile_tables(self.options)
        self.episodes = new_sim(self.tables, self.options, size, drawn)
        self.sim = self.episodes
        self.observation_space = self.equipment.receiver.space()
        self.action_shape: tuple[int, ...] = ()
        constants = self.tables.constants[0]
        self._extras = bool(drawn or constants["imperfect"] or constants["effectiveness"])
        self._info = np.zeros(1, INFO)

    def batch_step(self, actions: Any) -> tuple[Kernel, Array]:
        kernel = self.steps.batch if self._extras else self.steps.plain_batch
        return kernel, integers(actions, (self.size, *self.action_shape))

    def step_one(self, action: Any) -> Step:
        shape = self.action_shape
        action = integers(action, shape) if shape else integer(action)
        observation = np.empty(_SIZE, np.float32)
        result = self.steps.one.call(self.sim, action, observation, self._info)
        if result is None:
            raise self.refusal(action)
        reward, truncated, facts = result
        return observation, reward, False, truncated, named_info(*facts)
