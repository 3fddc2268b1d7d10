"""Agents that play inside an environment, as an opponent or as the level below."""

import pkgutil
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from radarjam_envs.core.settings import InputError


class Agent(Protocol):
    """Built as `MyAgent(env, seed)`. Only `act` is required.

    Optional: `observe(observation, reward, terminated, truncated)` after each step, `reset()`
    when an episode starts, `learn(steps)` to run its own training loop on `env`, and `eval()`
    when training is over.
    """

    def act(self, observation: Any) -> Any:
        """The action to take."""


Factory: TypeAlias = Callable[[Any, int], Agent]
"""Anything that builds an agent from `(env, seed)`, such as its class."""


def _nothing(*arguments: Any) -> None:
    """Stands in for a method that an agent leaves out."""


def optional(agent: object, method: str) -> Callable[..., Any]:
    """One of the protocol's optional methods, or a function that does nothing."""
    return getattr(agent, method, _nothing)


def import_factory(role: str, given: str | Factory) -> Factory:
    """A factory itself, or the one that `"module:Class"` names."""
    factory: Any = given
    if isinstance(given, str) and ":" in given:
        try:
            factory = pkgutil.resolve_name(given)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"{role}: cannot import {given!r}: {error}") from error
    if not callable(factory):
        raise InputError(
            f"{role}: {given!r} is not a factory(env, seed) or a 'module:Class'; "
            "for a built-in agent, pass radarjam_agents.factory(name)"
        )
    return factory  # type: ignore[no-any-return]
