"""Agents that play inside an environment, as an opponent or as the level below."""

import os
import pkgutil
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Protocol, TypeAlias

from radarjam_envs.core.settings import InputError


class Agent(Protocol):
    """Built as `MyAgent(env, seed)`. Only `act` is required.

    Optional: `observe(observation, reward, terminated, truncated)` after each step, `reset()`
    when an episode starts, `learn(steps)` to run its own training loop on `env`, and `eval()`
    when training is over.

    An agent without `observe` may offer `act_batch(observations, starts, rows)`, and then plays
    all of a vector env's episodes in one call. Observation `k` comes from env `rows[k]`, and
    `starts[k]` says that it is the agent's first of an episode.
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


def acts_in_batches(agent: object) -> bool:
    """Whether one instance can play many episodes. One that learns from each step cannot."""
    return hasattr(agent, "act_batch") and not hasattr(agent, "observe")


def import_factory(role: str, given: str | Factory) -> Factory:
    """A factory itself, or the one that `"module:Class"` names."""
    factory: Any = given
    if isinstance(given, str) and ":" in given:
        try:
            factory = pkgutil.resolve_name(given)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"{role}: cannot import {given!r}: {error}") from error
    if not callable(factory):
        hint = "; pass lambda env, seed: agent" if hasattr(given, "act") else ""
        raise InputError(f"{role}: {given!r} is not a factory(env, seed) or an agent's name{hint}")
    return factory  # type: ignore[no-any-return]


@cache
def _name_reader() -> Callable[[str], Factory]:
    """Names belong to the agents' package, which offers their reader as an entry point."""
    for entry in entry_points(group="radarjam", name="agent_names"):
        return entry.load()  # type: ignore[no-any-return]
    raise InputError("an agent can be named only once radarjam is installed: run pip install -e .")


def find_factory(role: str, given: Any) -> Factory:
    """A factory itself, or that of an agent named in any way that `radarjam bench` takes."""
    if not isinstance(given, str | os.PathLike):
        return import_factory(role, given)
    try:
        return _name_reader()(os.fspath(given))
    except InputError as error:
        raise InputError(f"{role}: {error}") from None
