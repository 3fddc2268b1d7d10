"""Many episodes of any game behind Gymnasium's vector interface: seeding, autoreset and infos."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from radarjam_envs.core.adapters.base import Adapter, View
from radarjam_envs.core.adapters.starts import checked_start
from radarjam_envs.core.adapters.sub_envs import SubEnvs
from radarjam_envs.core.arrays import BOOL, FLOAT32, Array
from radarjam_envs.core.settings import Count, InputError, Settings, look_up
from radarjam_envs.core.world import EPISODE_OVER

MAX_ENVS = 2**20

_AUTORESET_MODES = {name: mode for mode in AutoresetMode for name in (mode.name, mode.value)}


class _Batch(Settings):
    num_envs: Count
    max_episode_steps: Count | None


class Episodes(Adapter, VectorEnv[Array, Any, Array]):
    """A world's episodes, which are seeded and reset as those of `SyncVectorEnv` are."""

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        limit = None if max_episode_steps == -1 else max_episode_steps  # As in `gym.make`.
        batch = _Batch.parse({"num_envs": num_envs, "max_episode_steps": limit})
        self.num_envs = batch.num_envs
        if self.num_envs > MAX_ENVS:
            raise InputError(f"num_envs: {num_envs:,} is past the limit of {MAX_ENVS:,}")
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = look_up("autoreset_mode", autoreset_mode, _AUTORESET_MODES)
        self.autoreset_mode = autoreset_mode
        self._set_up(self.num_envs, render_mode, keywords)
        self.metadata["autoreset_mode"] = autoreset_mode

        self._keys = [
            (row, key, f"_{key}") for row, key in enumerate(self.game.info_type.names or ())
        ]
        self._all_present = np.ones((len(self._keys), self.num_envs), np.bool_)
        self._everyone = np.ones(self.num_envs, np.bool_)
        self._observations_shape = self.world.new_observations().shape
        self._rewards_shape = (self.num_envs, *self.world.seats_shape)
        self._begun = False
        self._ended: Array | None = None  # Indices of the episodes that await a reset.
        self._seeds: Array | None = None
        self._step_limit = batch.max_episode_steps
        # At the horizon itself, a limit adds a truncation only to a game that terminates there.
        if self._step_limit and self._step_limit >= (self.horizon or np.inf) + self.game.terminates:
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
        infos = np.zeros(self.num_envs, self.game.info_type)
        for start, indices in starts:
            self._restart(indices, observations, infos, start)
        if not mask.all():
            observations = self.world.observe(self.world.open, self.world.observation_width)
        if self._ended is not None:
            waiting = self._ended[~mask[self._ended]]
            self._ended = waiting if len(waiting) else None
        self._begun = True
        self.world.abandoned = False
        if self.render_mode == "human":
            self.render()
        return observations, self._columns(infos, self._all_present & mask)

    def _restart(
        self, indices: Array, observations: Array, infos: Array, start: object = None
    ) -> None:
        self.world.restart(indices, observations, infos, start)
        if self._step_limit:
            self._steps[indices] = 0

    def _starts(self, options: Any) -> tuple[Array, list[tuple[Any, Array]]]:
        """Which envs to reset, and their indices grouped by how they are to start."""
        if isinstance(options, Mapping):
            others = dict(options)
            mask = self._reset_mask(others.pop("reset_mask", self._everyone))
            return mask, [(checked_start(self.game, others), np.flatnonzero(mask))]
        if not isinstance(options, list) or len(options) != self.num_envs:
            raise InputError(f"options must be a dictionary, or a list of {self.num_envs}")
        groups = defaultdict(list)
        for index, own in enumerate(options):
            groups[checked_start(self.game, own)].append(index)
        return self._everyone, [(start, np.array(each)) for start, each in groups.items()]

    def _reset_mask(self, given: object) -> Array:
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
        world = self.world
        game = self.game
        waiting = self._ended
        size = self.num_envs
        if not self._begun or world.abandoned:
            raise ResetNeeded(EPISODE_OVER)
        if waiting is not None and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"env {waiting[0]} has ended: reset it with options['reset_mask']")
        observations = np.empty(self._observations_shape, FLOAT32)
        rewards = np.empty(self._rewards_shape)
        terminated = np.zeros(size, BOOL)
        truncated = np.zeros(size, BOOL)
        ended = terminated if game.terminates else truncated
        records = world.new_infos(size, game.info_type)
        outputs = observations, rewards, ended, game.infos_for_rules(records)
        if waiting is None:
            any_ended = world.step(actions, outputs)
        else:
            any_ended = world.step_without(waiting, actions, outputs)
            rewards[waiting] = 0.0
        if self._step_limit:
            any_ended += self._cut_off(truncated, waiting)
        if waiting is not None:
            self._restart(waiting, observations, records)
        infos = self._columns(records, self._all_present.copy())
        self._ended = (terminated | truncated).nonzero()[0] if any_ended else None
        if self._ended is not None and self.autoreset_mode is AutoresetMode.SAME_STEP:
            infos |= self._finals(self._ended, observations, records)
            self._restart(self._ended, observations, records)
            self._ended = None
        if self._viewer.mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, infos

    def _finals(self, ended: Array, observations: Array, records: Array) -> dict[str, Any]:
        """The infos that keep what a same-step reset replaces."""
        final_observations = np.full(self.num_envs, None, object)
        finals = observations[ended].reshape(len(ended), *self.world.seats_shape, -1)
        for index, observation in zip(ended.tolist(), finals, strict=True):
            final_observations[index] = observation
        final_records = np.zeros_like(records)
        final_records[ended] = records[ended]
        mask = np.zeros(self.num_envs, np.bool_)
        mask[ended] = True
        return {
            "final_obs": final_observations,
            "final_info": self._columns(final_records, self._all_present & mask),
            "_final_obs": mask,
            "_final_info": mask.copy(),
        }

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
        """Info records as Gymnasium lays them out. `present` has the mask of each key."""
        columns = {}
        for row, key, mask_key in self._keys:
            columns[key] = records[key]
            columns[mask_key] = present[row]
        return columns

    def render(self) -> Any:
        """A frame or a text for each env. The `human` window shows the first."""
        if not self._begun:
            raise ResetNeeded(EPISODE_OVER)
        if self.render_mode in (None, "human"):
            return self._viewer.render(self.game)
        return tuple(self._viewer.render(self.game, index) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._viewer.close()


class WorldVectorEnv(View, Episodes):
    """Behaves as `SyncVectorEnv` over the matching `WorldEnv`, in one compiled call a step."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.single_observation_space = self.game.sides[self.side].observation_space
        self.single_action_space = self.world.forms[0].space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.per_episode = self.game.per_episode
        self._sub_envs = SubEnvs(self)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's result of a method, or its attribute."""
        return tuple(self._sub_envs.call(name, range(self.num_envs), *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's attribute. A method is called, as in `SyncVectorEnv`."""
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        """Set an attribute of your own, from one value or a list with one for each env."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(f"set_attr needs {self.num_envs} values, got {len(each)}")
        self._sub_envs.set(name, enumerate(each))


def _is_seed(seed: object) -> bool:
    return seed is None or (isinstance(seed, int | np.integer) and bool(seed >= 0))
