"""The options of `reset`, which say how one episode starts. No other setting can change."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from radarjam_envs.core.settings import InputError

EnvClass = TypeVar("EnvClass", bound=type)

_FOR_OTHER_LIBRARIES = "options", "minari_autoseed"
"""Keys that PettingZoo's `api_test` and Minari's collector pass through to any environment."""


def checked_start(world: Any, options: Mapping[str, Any] | None) -> Any:
    """The value of the compiled world's `start_option` in `options`, or None if it is not given."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must be a dictionary, got {options!r}")
    for key in (options or {}).keys() - {world.start_option, *_FOR_OTHER_LIBRARIES}:
        raise InputError(
            f"reset takes the option {world.start_option!r}, not {key!r}. "
            "To change another setting, make a new environment"
        )
    value = (options or {}).get(world.start_option)
    return None if value is None else world.checked_start(value)


def with_fixed_settings(names: Iterable[str]) -> Callable[[EnvClass], EnvClass]:
    """Let these settings of an environment be read as attributes, and refuse to have them set.

    Without this, setting one would add an attribute that nothing reads.
    """

    def decorate(env_class: EnvClass) -> EnvClass:
        for name in names:
            own = getattr(env_class, name, None)
            setattr(env_class, name, property(own.fget if own else _reader(name), _refuser(name)))
        return env_class

    return decorate


def _reader(name: str) -> Callable[[Any], Any]:
    def read(env: Any) -> Any:
        return getattr(env.world.parts()[0].settings, name, env.keywords.get(name))

    return read


def _refuser(name: str) -> Callable[[Any, Any], None]:
    def refuse(env: Any, value: Any) -> None:
        way = "make a new environment"
        if name == env.world.parts()[0].start_option:
            way += f", or call reset(options={{{name!r}: ...}})"
        raise InputError(f"{name} can't be set on an environment: {way}")

    return refuse
