"""Which of an env's wrappers change what its observations or actions mean."""

import json
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import vector

from radarjam_agents.access import wrappers_of
from radarjam_agents.wrapper_check import WrapperCheck, steps_its_own_way
from radarjam_envs.adaptive.hierarchy import PulseLevel, RoundLevel
from radarjam_envs.core.game import SeatFacts

Part: TypeAlias = Literal["observations", "actions"]
BOTH: tuple[Part, ...] = "observations", "actions"

_KINDS = {
    "observations": (gym.ObservationWrapper, vector.VectorObservationWrapper),
    "actions": (gym.ActionWrapper, vector.VectorActionWrapper),
}
_REPEATING = {"MaxAndSkipObservation", "RepeatAction"}
"""Gymnasium's wrappers that keep both spaces, but take several steps for one."""


def spaces_of(env: Any) -> tuple[Any, Any]:
    """The observation and action spaces. In our PettingZoo games both players have the same."""
    if callable(env.action_space):
        player = env.possible_agents[0]
        return env.observation_space(player), env.action_space(player)
    return env.observation_space, env.action_space


def seat_of(env: object) -> SeatFacts:
    """What an env's game declares of its seat. Another library's env declares nothing."""
    seat = getattr(getattr(env, "unwrapped", env), "seat", None)
    if not isinstance(seat, SeatFacts):
        return SeatFacts("", None, "", False, dict)
    return env.get_wrapper_attr("seat") if isinstance(env, gym.Wrapper) else seat


def changes(env: object) -> Iterator[tuple[object, Part]]:
    """Each wrapper that changes the observations or the actions, and which, outermost first.

    A wrapper is judged by its class and its spaces. The two levels' views change neither, since
    their `form` tells an agent how to act.
    """
    for wrapper, inner in wrappers_of(env):
        if isinstance(wrapper, RoundLevel | PulseLevel):
            continue
        for part, shown, given in zip(BOTH, spaces_of(wrapper), spaces_of(inner), strict=True):
            same_space = shown is given or shown == given
            if same_space and isinstance(wrapper, gym.wrappers.FlattenObservation):
                continue
            repeats = any(kind.__name__ in _REPEATING for kind in type(wrapper).__mro__)
            if not same_space or repeats or isinstance(wrapper, _KINDS[part]):
                yield wrapper, part


def misleading_wrapper(env: object, parts: tuple[Part, ...] = BOTH) -> str:
    """What would mislead an agent that knows the meaning of these parts, or "" if nothing yet.

    In that case each wrapper of the user's own is checked from now on, and raises if it does.
    """
    for wrapper, part in changes(env):
        # Clipping leaves a legal action as it is.
        if part in parts and not isinstance(wrapper, gym.wrappers.ClipAction):
            return _cause(wrapper, part)
    for wrapper, inner in list(wrappers_of(env)):
        if not (parts and steps_its_own_way(wrapper)):
            continue
        if not isinstance(wrapper, gym.Wrapper):
            return f"cannot check what {type(wrapper).__name__} changes: it is no gymnasium.Wrapper"
        check = inner if isinstance(inner, WrapperCheck) else WrapperCheck(wrapper)
        for part in parts:
            if part in check.changed:
                return _cause(wrapper, part)
            check.refusals[part] = _cause(wrapper, part)
    return ""


def _cause(wrapper: object, part: Part) -> str:
    return f"needs the default {part}, which {type(wrapper).__name__} changes"


def describe_wrappers(env: object) -> list[dict[str, object]]:
    """The wrappers that `changes` finds, with their recorded arguments, as plain JSON values."""
    described: list[dict[str, object]] = []
    for wrapper in dict.fromkeys(wrapper for wrapper, _ in changes(env)):
        specs = getattr(getattr(wrapper, "spec", None), "additional_wrappers", ())
        arguments = (specs[-1].kwargs if specs else None) or {}
        text = json.dumps(arguments, default=_numbers_or_none, skipkeys=True)
        # The header's JSON has no infinity, so it goes in as a word.
        plain = json.loads(text, parse_constant=str)
        described.append({"name": type(wrapper).__name__, "arguments": plain})
    return described


def _numbers_or_none(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else None
