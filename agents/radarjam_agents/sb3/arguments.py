"""SB3's arguments as a checkpoint holds them, and back. Classes go by name; other code does not."""

from collections.abc import Iterator
from copy import deepcopy
from types import ModuleType
from typing import Any

import numpy as np
import torch
from pydantic import ConfigDict, Field, field_serializer
from pydantic_core import to_jsonable_python
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from radarjam_envs.core.settings import Count, InputError, Positive, Settings, look_up

_CLASSES: dict[str, tuple[type, ModuleType | None]] = {
    "activation_fn": (torch.nn.Module, torch.nn),
    "optimizer_class": (torch.optim.Optimizer, torch.optim),
    "features_extractor_class": (BaseFeaturesExtractor, None),
}
"""The classes that `policy_kwargs` takes: their base, and the module whose own need no prefix."""

_FOR_A_CLASS = {
    "replay_buffer_class": ("replay_buffer_kwargs", "optimize_memory_usage"),
    "rollout_buffer_class": ("rollout_buffer_kwargs",),
}
"""The arguments that suit only a given class, and so are left out of a checkpoint with it."""


class SB3Settings(Settings):
    """`algorithm` goes to SB3's constructor. Pass its keys as settings of their own."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    n_envs: Count = 1
    reward_scale: Positive = 1.0
    anneal: bool = False
    """Lower the learning rate to 0 over each call of `learn`."""
    sample_after_eval: bool | None = None
    """None samples only in the duel, where play must be mixed."""
    algorithm: dict[str, Any] = Field(default_factory=dict)

    @field_serializer("algorithm")
    def _without_code(self, given: dict[str, Any]) -> dict[str, Any]:
        return for_checkpoint(given)


def for_checkpoint(given: dict[str, Any]) -> dict[str, Any]:
    """Plain values. Schedules, action noise and buffers do not shape a policy, and are left out."""
    code = {key for key, value in given.items() if callable(value)}
    code.update(*(keys for key, keys in _FOR_A_CLASS.items() if key in code))
    policy = {
        key: _name_of(key, value) if key in _CLASSES else _plain(key, value)
        for key, value in (given.get("policy_kwargs") or {}).items()
    }
    rest = (key for key in given if key not in code and key != "policy_kwargs")
    return {key: _plain(key, given[key]) for key in rest} | {"policy_kwargs": policy}


def for_constructor(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments that settings stand for. What no checkpoint could hold is refused now."""
    for_checkpoint(given)
    arguments = deepcopy(given)
    if isinstance(arguments.get("train_freq"), list):
        arguments["train_freq"] = tuple(arguments["train_freq"])
    policy = arguments.get("policy_kwargs") or {}
    for key in policy.keys() & _CLASSES:
        if isinstance(policy[key], str):
            policy[key] = _class_named(key, policy[key])
    return arguments


def _plain(key: str, value: object) -> object:
    """A setting as JSON values."""

    def convert(part: object) -> object:
        if isinstance(part, np.generic | np.ndarray):
            return part.tolist()
        if isinstance(part, torch.device):
            return str(part)
        raise InputError(f"{key}: a checkpoint holds no code or objects, so not {part!r}")

    return to_jsonable_python(value, fallback=convert, inf_nan_mode="constants")


def _name_of(key: str, given: object) -> str:
    """The name under which a checkpoint holds one of the `_CLASSES`."""
    base, home = _CLASSES[key]
    if isinstance(given, str):
        return given
    if not (isinstance(given, type) and issubclass(given, base)):
        raise InputError(
            f"{key}: a checkpoint holds no code, so give a subclass of {base.__name__}, "
            f"not {given!r}"
        )
    name = given.__name__
    full_name = f"{given.__module__}:{given.__qualname__}"
    return name if getattr(home, name, None) is given else full_name


def _class_named(key: str, name: str) -> type:
    """The class of this name among those that exist. A name from a file must import nothing."""
    base, home = _CLASSES[key]
    known = {_name_of(key, each): each for each in _subclasses(base)}
    if home and ":" not in name:
        return look_up(key, name, {each: kind for each, kind in known.items() if ":" not in each})
    if name not in known:
        raise InputError(f"{key}: import or define the class {name} first")
    return known[name]


def _subclasses(base: type[object]) -> Iterator[type]:
    """All subclasses in order of definition, so that a redefined class replaces the earlier."""
    yield base
    for each in base.__subclasses__():
        yield from _subclasses(each)
