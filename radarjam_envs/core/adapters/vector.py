"""Any world as a native Gymnasium vector environment: seeding, autoreset and batched infos."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from radarjam_envs.core.adapters.base import Adapter
from radarjam_envs.core.adapters.single import AnyWorld
from radarjam_envs.core.adapters.starts import checked_start
from radarjam_envs.core.adapters.sub_envs import SubEnvs
from radarjam_envs.core.adapters.viewer import Viewer, metadata
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Count, InputError, Settings, look_up
from radarjam_envs.core.world import EPISODE_OVER, Outputs

MAX_ENVS = 2**20

_AUTORESET_MODES = {name: mode for mode in AutoresetMode for name in (mode.name, mode.value)}


class _Batch(Settings):
    num_envs: Count
    max_episode_steps: Count | None


class WorldVectorEnv(Adapter, VectorEnv[Array, Any, Array], Generic[AnyWorld]):
    """Behaves as `SyncVectorEnv` over the matching `WorldEnv`, in one compiled call a step."""

    metadata = metadata()
    build: ClassVar[Callable[..., Any]]

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        limit = None if max_episode_steps == -1 else max_episode_steps  # As in `gym.make`.
        batch = _Batch.parse({"num_envs": num_envs, "max_episode_steps": limit})
        self.num_envs = batch.num_envs
        if self.num_envs > MAX_ENVS:
            raise InputError(f"num_envs: {num_envs:,} is past the limit of {MAX_ENVS:,}")
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = look_up("autoreset_mode", autoreset_mode, _AUTORESET_MODES)
        self.autoreset_mode = autoreset_mode
        self.metadata = metadata(self.metadata["render_fps"]) | {"autoreset_mode": autoreset_mode}
        self._viewer = Viewer(render_mode, self.metadata["render_fps"])
        self.keywords = settings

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
        self._seeds: Array | None = None
        self._sub_envs = SubEnvs(self)
        self._step_limit = batch.max_episode_steps
        if self._step_limit and self._step_limit >= (self.horizon or np.inf):
            self._step_limit = None
        self._steps = np.zeros(self.num_envs if self._step_limit else 0, np.int64)

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        """The seed that each env last had. `reset(seed=...)` takes this tuple."""
        return tuple(self._latest_seeds().tolist())

    def _latest_seeds(self) -> Array:
        if self._seeds is None:
            self._seeds = self.np_random.integers(2**63, size=self.num_envs, dtype=np.uint64)
        return self._seeds

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's result of a method, or its attribute."""
        return tuple(self._sub_envs.call(name, range(self.num_envs), *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's attribute. A method is called, as in `SyncVectorEnv`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of your own, from one value or a list with one for each env."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(f"set_attr needs {self.num_envs} values, got {len(each)}")
        self._sub_envs.set(name, enumerate(each))

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | list[dict[str, Any]] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """`options` are for every env, or are a list with those of each."""
        mask, starts = self._starts(options or {})
        self._seed(seed, mask)
        observations = self.world.new_observations()
        infos = np.zeros(self.num_envs, self.world.info_type)
        for start, indices in starts:
            with self.world.starting(indices, start):
                self._restart(indices, observations, infos)
        if not mask.all():
            self.world.observe(observations)
        if self._ended is not None:
            waiting = self._ended[~mask[self._ended]]
            self._ended = waiting if len(waiting) else None
        self._begun, self.world.abandoned = True, False
        if self.render_mode == "human":
            self.render()
        return observations, self._columns(infos, self._all_present & mask)

    def _restart(self, indices: Array, observations: Array, infos: Array) -> None:
        self.world.restart(indices, observations, infos)
        if self._step_limit:
            self._steps[indices] = 0

    def _starts(self, options: Any) -> tuple[Array, list[tuple[Any, Array]]]:
        """Which envs to reset, and their indices grouped by how they are to start."""
        compiled = self.world.parts()[0]
        if isinstance(options, Mapping):
            others = dict(options)
            mask = self._reset_mask(others.pop("reset_mask", self._all_present[0]))
            return mask, [(checked_start(compiled, others), np.flatnonzero(mask))]
        if not isinstance(options, list) or len(options) != self.num_envs:
            raise InputError(f"options must be a dictionary, or a list of {self.num_envs}")
        groups = defaultdict(list)
        for index, own in enumerate(options):
            groups[checked_start(compiled, own)].append(index)
        return self._all_present[0], [(start, np.array(each)) for start, each in groups.items()]

    def _reset_mask(self, given: Any) -> Array:
        mask = np.asarray(given)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, got {mask!r}")
        if (not self._begun or self.world.abandoned) and not mask.all():
            raise ResetNeeded("the first reset, or one after a failed step, must reset every env")
        return mask

    def _seed(self, seed: int | Sequence[int | None] | None, mask: Array) -> None:
        if seed is None and self._begun:
            return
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
        self._seeds = np.where(given & mask, seeds, self._latest_seeds())
        indices = np.flatnonzero(given & mask if self._begun else mask)
        self.world.seed(indices, self._seeds[indices])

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
        if waiting is None:
            any_ended = self.world.step(actions, outputs)
        else:
            any_ended = self.world.step_without(waiting, actions, outputs)
        if self._step_limit:
            any_ended += self._cut_off(outputs.truncated, waiting)
        ended = outputs.truncated.nonzero()[0] if any_ended else None
        finals = None
        if ended is not None and self.autoreset_mode is AutoresetMode.SAME_STEP:
            finals = ended, outputs.observations[ended], outputs.infos[ended]
            self._restart(ended, outputs.observations, outputs.infos)
            ended = None
        elif waiting is not None:
            outputs.rewards[waiting] = 0.0
            self._restart(waiting, outputs.observations, outputs.infos)
        self._ended = ended
        if self._viewer.mode == "human":
            self.render()
        return outputs, finals

    def _cut_off(self, truncated: Array, waiting: Array | None) -> int:
        """End the episodes that have reached `max_episode_steps`, and return how many."""
        self._steps += 1
        if waiting is not None:
            self._steps[waiting] = 0
        late = np.flatnonzero(self._steps == self._step_limit)
        self.world.end(late)
        truncated[late] = True
        return len(late)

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
