"""The attributes and methods of each env in a native vector env, which has no env objects."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import SyncVectorEnv

from radarjam_envs.core.settings import InputError

_METHODS_WITH_A_ROW_EACH = "action_masks", "render", "state"
_SPACES = "observation_space", "action_space"
_METHODS = "reset", "close", "get_wrapper_attr", "has_wrapper_attr", "set_wrapper_attr"
_ONLY_OF_THE_BATCH = "num_envs", "autoreset_mode", "world", "game", "np_random", "unwrapped", "step"
_VECTOR_KEYWORDS = "num_envs", "autoreset_mode", "vectorization_mode", "max_episode_steps"


class SubEnvs:
    """Answers for the envs at some indices, as a list of single envs would."""

    def __init__(self, envs: Any) -> None:
        self._envs = envs
        self._added: dict[str, dict[int, Any]] = {}

    def get(self, name: str, indices: Sequence[int]) -> list[Any]:
        """The attribute of each env. A method comes bound to its env."""
        envs = self._envs
        if isinstance(envs, SyncVectorEnv):
            return [envs.envs[i].get_wrapper_attr(name) for i in indices]
        if name in self._added and all(i in self._added[name] for i in indices):
            return [self._added[name][i] for i in indices]
        if name in _ONLY_OF_THE_BATCH:
            raise AttributeError(f"the envs of a native vector env have no {name} of their own")
        if name in _METHODS:
            return [partial(getattr(self, f"_{name}"), i) for i in indices]
        value = getattr(envs, f"single_{name}" if name in _SPACES else name)
        if name in _METHODS_WITH_A_ROW_EACH:
            return [partial(self._call_one, name, i) for i in indices]
        if name == "np_random_seed" or name in getattr(envs, "per_episode", ()):
            return [value[i] for i in indices]
        if name == "spec" and value is not None:
            kept = {key: each for key, each in value.kwargs.items() if key not in _VECTOR_KEYWORDS}
            value = replace(value, kwargs=kept)
        return [value] * len(indices)

    def call(self, name: str, indices: Sequence[int], /, *args: Any, **kwargs: Any) -> list[Any]:
        """Each env's result of a method, or its attribute if that is no method."""
        if name in _METHODS_WITH_A_ROW_EACH and not isinstance(self._envs, SyncVectorEnv):
            rows = getattr(self._envs, name)(*args, **kwargs)
            return [None if rows is None else rows[i] for i in indices]
        found = self.get(name, indices)
        return [each(*args, **kwargs) if callable(each) else each for each in found]

    def set(self, name: str, values: Iterable[tuple[int, Any]]) -> None:
        """Give the env at each index an attribute of the user's own. A setting is refused."""
        if hasattr(self._envs, name):
            raise InputError(
                f"{name} can't be set on these environments: make new ones, or see reset's options"
            )
        self._added.setdefault(name, {}).update(values)

    def _call_one(self, name: str, index: int) -> Any:
        return self.call(name, [index])[0]

    def _reset(self, index: int, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        mask = np.arange(self._envs.num_envs) == index
        seeds = [seed if chosen else None for chosen in mask]
        seen, infos = self._envs.reset(seed=seeds, options={**(options or {}), "reset_mask": mask})
        return seen[index], {key: each[index] for key, each in infos.items() if key[0] != "_"}

    def _close(self, index: int) -> None:
        """One env holds nothing that could be closed."""

    def _get_wrapper_attr(self, index: int, name: str) -> Any:
        return self.get(name, [index])[0]

    def _has_wrapper_attr(self, index: int, name: str) -> bool:
        try:
            self.get(name, [index])
        except AttributeError:
            return False
        return True

    def _set_wrapper_attr(self, index: int, name: str, value: object, force: bool = True) -> bool:
        if sets := force or self._has_wrapper_attr(index, name):
            self.set(name, [(index, value)])
        return sets
