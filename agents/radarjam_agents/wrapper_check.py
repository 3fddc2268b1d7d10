"""Check, at every step, that a user's wrapper passes on observations and actions as they are.

Its class and its spaces do not show what its own `step` does. So a `WrapperCheck` goes between it
and the env that it wraps, and compares what the two sides see.
"""

from copy import copy
from functools import partial
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import UnsupportedEnv

_KNOWN_PACKAGES = "gymnasium.", "pettingzoo.", "radarjam_envs.", "radarjam_agents."

Results = TypeVar("Results", bound=tuple[object, ...])


def steps_its_own_way(wrapper: Any) -> bool:
    """Whether a wrapper has a `step` or a `reset` of the user's, which may do anything."""
    if {"step", "reset"} & vars(wrapper).keys():
        return True
    homes = str(wrapper.step.__module__), str(wrapper.reset.__module__)
    return not all(home.startswith(_KNOWN_PACKAGES) for home in homes)


class WrapperCheck(gym.Wrapper[Any, Any, Any, Any]):
    """Sits inside a user's wrapper, and takes over that wrapper's `step` and `reset`.

    They raise at the first change that an agent has asked to refuse, and then no more, so that an
    agent which needs no meaning can still play the env.
    """

    def __init__(self, wrapper: Any) -> None:
        super().__init__(wrapper.env)
        self.refusals: dict[str, str] = {}
        """What to say if the "observations" or the "actions" are changed."""
        self.changed: set[str] = set()
        self._calls: list[Array | None] = []
        """The actions that reached the env in this call of the wrapper. None is a reset."""
        self._shown: object = None
        self._outer_step, self._outer_reset = (
            vars(wrapper).get(name) or partial(getattr(type(wrapper), name), wrapper)
            for name in ("step", "reset")
        )
        vars(wrapper).update(env=self, step=self.checked_step, reset=self.checked_reset)

    def __getattr__(self, name: str) -> object:
        """The wrapper finds in this whatever it found in its env."""
        if name.startswith("__") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    @property
    def spec(self) -> Any:  # type: ignore[override]
        return self.env.spec

    def reset(self, **keywords: Any) -> Any:
        self._calls.append(None)
        return self._note_observation(self.env.reset(**keywords))

    def step(self, action: Any) -> Any:
        self._calls.append(np.array(action))
        return self._note_observation(self.env.step(action))

    def _note_observation(self, results: Results) -> Results:
        self._shown = copy(results[0])
        return results

    def checked_reset(self, *arguments: object, **keywords: object) -> Any:
        """Stands in for the wrapper's `reset`, which must show the env's own observation."""
        self._calls = []
        results = self._outer_reset(*arguments, **keywords)
        self._require("observations", self._is_shown(results[0]))
        return results

    def checked_step(self, action: Any) -> Any:
        """Stands in for the wrapper's `step`, which must take this one action or only reset."""
        asked = np.array(action)
        self._calls = []
        results = self._outer_step(action)
        taken = [each for each in self._calls if each is not None]
        passed_on = len(taken) == 1 and np.array_equal(taken[0], asked)
        self._require("actions", passed_on or (bool(self._calls) and not taken))
        self._require("observations", self._is_shown(results[0]))
        return results

    def _is_shown(self, observation: Array) -> bool:
        return isinstance(self._shown, np.ndarray) and np.array_equal(observation, self._shown)

    def _require(self, part: str, kept: bool) -> None:
        if not kept:
            self.changed.add(part)
            if refusal := self.refusals.pop(part, None):
                raise UnsupportedEnv(f"the agent {refusal}")
