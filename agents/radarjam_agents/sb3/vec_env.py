"""A native vector environment with Stable-Baselines3's `VecEnv` interface."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from radarjam_envs.core.adapters.sub_envs import SubEnvs
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

_TRUNCATED = "TimeLimit.truncated"


def _dictionaries(
    columns: dict[str, Any], rows: Array | slice, count: int, **extra: object
) -> list[dict[str, Any]]:
    """One `info` for each of `count` rows. Filling them a column at a time is the fastest way."""
    names = [name for name in columns if not name.startswith(("_", "final_"))]
    blank = dict.fromkeys(names) | extra
    infos = [blank.copy() for _ in range(count)]
    for name in names:
        column = columns[name][rows]
        for info, value in zip(infos, column.tolist() if column.ndim == 1 else column, strict=True):
            info[name] = value
    return infos


class NativeVecEnv(VecEnv):
    """`n_envs` copies of a radarjam environment. It behaves as `DummyVecEnv` over them.

    Wrap it in `VecMonitor` for episode statistics, which `make_vec_env` would add.
    """

    def __init__(self, env_id: str | EnvSpec, n_envs: int = 1, **env_kwargs: Any) -> None:
        spec = env_id if isinstance(env_id, EnvSpec) else gym.spec(env_id.rpartition(":")[2])
        if "radarjam_" not in str(spec.vector_entry_point):
            raise InputError(f"{spec.id} is not a radarjam environment")
        self.envs: Any = gym.make_vec(spec, n_envs, autoreset_mode="SameStep", **env_kwargs)
        self._sub_envs = SubEnvs(self.envs)
        super().__init__(
            self.envs.num_envs, self.envs.single_observation_space, self.envs.single_action_space
        )
        self.metadata = self.envs.metadata

    def reset(self) -> Array:
        options = self._options if any(self._options) else None
        observations, columns = self.envs.reset(seed=self._seeds, options=options)
        self.reset_infos = _dictionaries(columns, slice(None), self.num_envs)
        self._reset_seeds()
        self._reset_options()
        return np.asarray(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, columns = self.envs.step(self._actions)
        self.on_step(rewards)
        dones = terminated | truncated
        infos = _dictionaries(columns, slice(None), self.num_envs, **{_TRUNCATED: False})
        if "final_obs" in columns:
            ended = np.flatnonzero(dones)
            finals = _dictionaries(columns["final_info"], ended, len(ended))
            for index, final in zip(ended.tolist(), finals, strict=True):
                self.reset_infos[index] = infos[index]
                infos[index] = final
                del self.reset_infos[index][_TRUNCATED]
                final[_TRUNCATED] = not terminated[index]
                final["terminal_observation"] = columns["final_obs"][index]
        return observations, rewards.astype(np.float32), dones, infos

    def on_step(self, rewards: Array) -> None:
        """A hook that sees each step's rewards, and may change them."""

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.envs.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def _chosen(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[i] for i in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._sub_envs.get(attr_name, self._chosen(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._sub_envs.set(attr_name, [(i, value) for i in self._chosen(indices)])

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        return self._sub_envs.call(method_name, self._chosen(indices), *arguments, **keywords)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
