"""Build or load a built-in agent by name. Its module is imported only when it is asked for."""

import pkgutil
from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any

from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_agents.catalogue import AGENTS as AGENTS
from radarjam_agents.checkpoint import Checkpoint, check_arrays
from radarjam_envs.core.agent_protocol import Factory
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, look_up


def agent_class(name: str) -> Callable[..., BuiltinAgent]:
    """A built-in agent's class. For `planner` it is the function that chooses between its two."""
    found: Callable[..., BuiltinAgent] = pkgutil.resolve_name(
        f"radarjam_agents.{look_up('agent', name, AGENTS).target}"
    )
    return found


def make(name: str, env: Any, seed: int = 0, **settings: object) -> Any:
    """Build the built-in agent `name` for `env`."""
    return agent_class(name)(env, seed, **settings)


def factory(name: str, **settings: object) -> Factory:
    """A built-in agent as a factory `(env, seed)`, for an `inner=` or an `opponent=`."""
    return partial(agent_class(name), **settings)


def load(path: str | PathLike[str], env: Any) -> Any:
    """Restore a saved agent, to play `env`."""
    try:
        checkpoint, arrays = Checkpoint.read(path)
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    return restore(checkpoint, arrays, env, path)


def restore(
    checkpoint: Checkpoint, arrays: dict[str, Array], env: Any, path: str | PathLike[str]
) -> Any:
    """The agent of a checkpoint that has been read from `path`."""
    try:
        if cause := checkpoint.mismatch(env):
            raise UnsupportedEnv(cause)
        agent = agent_class(checkpoint.agent)(env, checkpoint.seed, **checkpoint.settings)
        check_arrays(arrays, agent.arrays(), agent.array_ranges())
        agent.restore(arrays)
    except Exception as error:  # A header's settings reach libraries, which raise what they like.
        kind = UnsupportedEnv if isinstance(error, UnsupportedEnv) else InputError
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise kind(f"cannot load {path}: {cause}") from error
    return agent
