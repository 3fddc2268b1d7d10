"""A native vector environment with Stable-Baselines3's `VecEnv` interface."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from radarjam_envs.core.adapters.vector import WorldVectorEnv
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError


def _dictionaries(records: Array, **extra: Any) -> list[dict[str, Any]]:
    """One `info` for each record. Filling them a column at a time is the fastest way."""
    names = records.dtype.names or ()
    blank = dict.fromkeys(names) | extra
    infos = [blank.copy() for _ in range(len(records))]
    for name in names:
        column = records[name]
        for info, value in zip(infos, column.tolist() if column.ndim == 1 else column, strict=True):
            info[name] = value
    return infos


class NativeVecEnv(VecEnv):
    """`n_envs` copies of a radarjam environment. It behaves as `DummyVecEnv` over them.

    Wrap it in `VecMonitor` for episode statistics, which `make_vec_env` would add.
    """

    def __init__(self, env_id: str, n_envs: int = 1, **env_kwargs: Any) -> None:
        envs = gym.make_vec(env_id, n_envs, autoreset_mode="SameStep", **env_kwargs)
        if not isinstance(envs, WorldVectorEnv):
            raise InputError(f"{env_id} is not a radarjam environment")
        self.envs = envs
        super().__init__(n_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = envs.metadata

    def reset(self) -> Array:
        observations, columns = self.envs.reset(seed=self._seeds)
        records = np.empty(self.num_envs, self.envs.world.info_type)
        for name in records.dtype.names or ():
            records[name] = columns[name]
        self.reset_infos = _dictionaries(records)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        (observations, rewards, dones, records), finals = self.envs.advance(self._actions)
        ended, final_observations = np.zeros(0, np.int64), observations[:0]
        if finals is not None:
            ended, final_observations, final_records = finals
            for index, info in zip(ended.tolist(), _dictionaries(records[ended]), strict=True):
                self.reset_infos[index] = info
            records[ended] = final_records
        self.on_step(rewards, records)
        infos = _dictionaries(records, **{"TimeLimit.truncated": False})
        for index, observation in zip(ended.tolist(), final_observations, strict=True):
            infos[index] |= {"TimeLimit.truncated": True, "terminal_observation": observation}
        return observations, rewards.astype(np.float32), dones, infos

    def on_step(self, rewards: Array, records: Array) -> None:
        """A hook that sees each step's rewards and infos as arrays, and may change the rewards."""

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.envs.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        name = {
            "action_space": "single_action_space",
            "observation_space": "single_observation_space",
        }
        value = getattr(self.envs, name.get(attr_name, attr_name))
        return [value[i] if attr_name == "theta" else value for i in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise InputError("these envs share their attributes, so set_attr must be for all")
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise InputError(f"env_method offers action_masks and render, not {method_name!r}")
        results = getattr(self.envs, method_name)(*arguments, **keywords)
        return [None if results is None else results[i] for i in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
