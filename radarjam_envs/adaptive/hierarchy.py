"""The two levels of a jammer: each as an environment, with an agent playing the other."""

from typing import Any, SupportsInt

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.core.actions import integer, integers
from radarjam_envs.core.agent_protocol import Agent, optional
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import EPISODE_OVER, Step

ROUND_START = FIELDS.index("round_start")
_HELD = FIELDS.index("jamming_mode")


def form_of(env: Any) -> str | None:
    """How `env` takes actions: "pulse", "flat" or "round". None if it is another world."""
    if not isinstance(getattr(getattr(env, "unwrapped", env), "equipment", None), Equipment):
        return None
    return str(env.get_wrapper_attr("form") if isinstance(env, gym.Wrapper) else env.form)


def show_as_held(equipment: Equipment, observations: Array, modes: int | Array) -> None:
    """Write a jamming mode into an observation, or one into each of a batch."""
    observations[..., _HELD] = modes * (1 / equipment.receiver.unit[_HELD])


class ModeHolder:
    """Shows the round level's jamming mode to the pulse level, and imposes it on its actions."""

    def __init__(self, env: Any) -> None:
        self.form = form_of(env)
        if self.form not in ("pulse", "flat"):
            raise InputError("the two levels need Pulse-v0 or PulseFlat-v0")
        self.equipment: Equipment = env.unwrapped.equipment
        self.modes = len(self.equipment.modes)
        self._shape = self.equipment.pulse_space().shape
        self.mode = 0

    def choose(self, mode: SupportsInt, observation: Array) -> Array:
        """Hold `mode`, and return the round's first observation with that shown."""
        if not 0 <= integer(mode) < self.modes:
            raise InputError(f"action {mode} is not in {spaces.Discrete(self.modes)}")
        self.mode = int(mode)
        shown = np.array(observation)
        show_as_held(self.equipment, shown, self.mode)
        return shown

    def impose(self, action: ArrayLike, flat: bool) -> Array | int:
        """A pulse-level action, `flat` or not, as the environment's action in the held mode."""
        indices = self.equipment.unflatten(action) if flat else integers(action, self._shape).copy()
        indices[0] = self.mode
        return indices if self.form == "pulse" else self.equipment.flatten(indices)


class RoundLevel(gym.Wrapper[Array, Any, Array, Any]):
    """A pulse environment whose step is a round, as in `Round-v0`. `inner` plays the pulses.

    `inner` learns from them only if `teach` is set.
    """

    form = "round"

    def __init__(self, env: gym.Env[Array, Any], inner: Agent | None, teach: bool = False) -> None:
        super().__init__(env)
        self.inner = inner
        self.teach = teach
        self._holder = ModeHolder(env)
        self.seat = env.get_wrapper_attr("seat")._replace(kind="round")
        self.action_space = spaces.Discrete(self._holder.modes)
        self._observation: Array | None = None
        self.last_round_pulses = 0

    def reset(self, **keywords: Any) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(**keywords)
        self._observation = observation.copy()
        optional(self.inner, "reset")()
        return observation, info

    def step(self, action: SupportsInt) -> Step:
        if self._observation is None or self.inner is None:
            raise ResetNeeded(EPISODE_OVER)
        observation = self._holder.choose(action, self._observation)
        observe = optional(self.inner if self.teach else None, "observe")
        total = 0.0
        cover = 0.0
        pulses = 0
        while True:
            chosen = self.inner.act(observation)
            try:
                step = self.env.step(self._holder.impose(chosen, np.ndim(chosen) == 0))
            except InputError as error:
                if type(error) is not InputError:  # A user's rule failed, and not the agent.
                    raise
                raise InputError(f"inner: {error}") from None
            observation, reward, terminated, truncated, info = step
            total += float(reward)
            # In turn, as the other forms of this env add. From Python 3.12, `sum` rounds otherwise.
            cover = cover + info.get("cover", 0.0)
            pulses = pulses + 1
            self._observation = None if terminated or truncated else observation.copy()
            observe(observation, reward, terminated, truncated)
            if self._observation is None or self._observation[ROUND_START]:
                break
        self.last_round_pulses = pulses
        if "cover" in info:
            info["cover"] = cover / pulses
        return observation, total, terminated, truncated, info

    def action_masks(self) -> Array:
        """Every jamming mode is allowed."""
        return np.ones(self._holder.modes, np.bool_)


class PulseLevel(gym.Wrapper[Array, Any, Array, Any]):
    """A pulse environment in which `outer` picks each round's jamming mode, and learns nothing.

    The mode shows as held from the round's first observation. `flat` picks the action form.
    """

    def __init__(self, env: gym.Env[Array, Any], outer: Agent | None, flat: bool = False) -> None:
        super().__init__(env)
        self.outer = outer
        self._holder = ModeHolder(env)
        equipment = self._holder.equipment
        self.form = "flat" if flat else "pulse"
        self.action_space = equipment.flat_space() if flat else equipment.pulse_space()
        self._masks = equipment.flat_masks if flat else equipment.pulse_masks

    def _with_mode(self, observation: Array) -> Array:
        if self.outer is None or not observation[ROUND_START]:
            return observation
        return self._holder.choose(self.outer.act(observation.copy()), observation)

    def reset(self, **keywords: Any) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(**keywords)
        optional(self.outer, "reset")()
        return self._with_mode(observation), info

    def step(self, action: ArrayLike) -> Step:
        step = self.env.step(self._holder.impose(action, self.form == "flat"))
        observation, reward, terminated, truncated, info = step
        return self._with_mode(observation), float(reward), terminated, truncated, info

    def action_masks(self) -> Array:
        """The chosen mode's own actions."""
        return np.array(self._masks[self._holder.mode])
