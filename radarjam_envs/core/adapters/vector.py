"""Any world as a native Gymnasium vector environment: seeding, autoreset and batched infos."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from radarjam_envs.core.adapters.single import AnyWorld
from radarjam_envs.core.adapters.viewer import Viewer, metadata
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Count, InputError, Settings, look_up
from radarjam_envs.core.world import EPISODE_OVER, Outputs

MAX_ENVS = 2**20

_AUTORESET_MODES = {name: mode for mode in AutoresetMode for name in (mode.name, mode.value)}


class _Batch(Settings):
    num_envs: Count


class WorldVectorEnv(VectorEnv[Array, Any, Array], Generic[AnyWorld]):
    """Behaves as `SyncVectorEnv` over the matching `WorldEnv`, in one compiled call a step."""

    metadata = metadata()
    build: ClassVar[Callable[..., Any]]

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.num_envs = _Batch.parse({"num_envs": num_envs}).num_envs
        if self.num_envs > MAX_ENVS:
            raise InputError(f"num_envs: {num_envs:,} is past the limit of {MAX_ENVS:,}")
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = look_up("autoreset_mode", autoreset_mode, _AUTORESET_MODES)
        self.autoreset_mode = autoreset_mode
        self.metadata = metadata(self.metadata["render_fps"]) | {"autoreset_mode": autoreset_mode}
        self._viewer = Viewer(render_mode, self.metadata["render_fps"])
        self.render_mode = render_mode

        self.world: AnyWorld = type(self).build(self.num_envs, render_mode is not None, **settings)
        self.single_observation_space = self.world.observation_space
        self.single_action_space = self.world.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

        self._keys = [(key, f"_{key}") for key in self.world.info_type.names or ()]
        self._all_present = np.ones((len(self._keys), self.num_envs), np.bool_)
        self._observations_shape = self.world.new_observations().shape
        self._begun = False
        self._ended: Array | None = None  # Indices of the episodes that await a reset.

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        mask = self._reset_mask(options or {})
        self._seed(seed, mask)
        observations = self.world.new_observations()
        infos = np.zeros(self.num_envs, self.world.info_type)
        self.world.restart(np.flatnonzero(mask), observations, infos)
        if not mask.all():
            self.world.observe(observations)
        if self._ended is not None:
            waiting = self._ended[~mask[self._ended]]
            self._ended = waiting if len(waiting) else None
        self._begun, self.world.abandoned = True, False
        if self.render_mode == "human":
            self.render()
        return observations, self._columns(infos, self._all_present & mask)

    def _reset_mask(self, options: dict[str, Any]) -> Array:
        mask = np.asarray(options.get("reset_mask", self._all_present[0]))
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, got {mask!r}")
        if (not self._begun or self.world.abandoned) and not mask.all():
            raise ResetNeeded("the first reset, or one after a failed step, must reset every env")
        return mask

    def _seed(self, seed: int | Sequence[int | None] | None, mask: Array) -> None:
        seeds = np.zeros(self.num_envs, np.uint64)
        given = np.zeros(self.num_envs, np.bool_)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds += np.arange(self.num_envs, dtype=np.uint64) + np.uint64(int(seed) % 2**64)
            given[:] = True
        elif seed is not None:
            if len(seed) != self.num_envs or not all(map(_is_seed, seed)):
                raise InputError(f"seed must be {self.num_envs} integers from 0 up, or None each")
            seeds[:] = [int(each or 0) % 2**64 for each in seed]
            given[:] = [each is not None for each in seed]
        if not self._begun:
            seeds[~given] = self.np_random.integers(2**63, size=np.count_nonzero(~given))
            given[:] = True
        indices = np.flatnonzero(given & mask)
        self.world.seed(indices, seeds[indices])

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        outputs, finals = self.advance(actions)
        observations, rewards, truncated, records = outputs
        infos = self._columns(records, self._all_present.copy())
        if finals is not None:
            ended, final_observations, final_records = finals
            infos["final_obs"] = np.full(self.num_envs, None, object)
            for index, observation in zip(ended.tolist(), final_observations, strict=True):
                infos["final_obs"][index] = observation
            records = np.zeros_like(records)
            records[ended] = final_records
            infos["final_info"] = self._columns(records, self._all_present & truncated)
            infos["_final_obs"], infos["_final_info"] = truncated.copy(), truncated.copy()
        return observations, rewards, np.zeros(self.num_envs, np.bool_), truncated, infos

    def advance(self, actions: Any) -> tuple[Outputs, tuple[Array, Array, Array] | None]:
        """`step` before infos become a dictionary, for adapters to other libraries.

        The second part holds the indices, observations and infos that a same-step reset replaced.
        """
        waiting, size = self._ended, self.num_envs
        if not self._begun or self.world.abandoned:
            raise ResetNeeded(EPISODE_OVER)
        if waiting is not None and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"env {waiting[0]} has ended: reset it with options['reset_mask']")
        outputs = Outputs(
            np.empty(self._observations_shape, np.float32),
            np.empty(size),
            np.zeros(size, np.bool_),
            np.empty(size, self.world.info_type),
        )
        ended = outputs.truncated.nonzero()[0] if self.world.step(actions, outputs) else None
        finals = None
        if ended is not None and self.autoreset_mode is AutoresetMode.SAME_STEP:
            finals = ended, outputs.observations[ended], outputs.infos[ended]
            self.world.restart(ended, outputs.observations, outputs.infos)
            ended = None
        elif waiting is not None:
            outputs.rewards[waiting] = 0.0
            self.world.restart(waiting, outputs.observations, outputs.infos)
        self._ended = ended
        if self.render_mode == "human":
            self.render()
        return outputs, finals

    def _columns(self, records: Array, present: Array) -> dict[str, Any]:
        columns = {}
        for row, (key, mask_key) in enumerate(self._keys):
            columns[key] = records[key]
            columns[mask_key] = present[row]
        return columns

    def render(self) -> Any:
        """A frame or a text for each env. The `human` window shows the first."""
        if not self._begun:
            raise ResetNeeded(EPISODE_OVER)
        if self.render_mode in (None, "human"):
            return self._viewer.render(self.world)
        return tuple(self._viewer.render(self.world, index) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._viewer.close()


def _is_seed(seed: object) -> bool:
    return seed is None or (isinstance(seed, int | np.integer) and bool(seed >= 0))
