"""Agents' names for an environment's `opponent=` and `inner=`, read as `bench` reads them."""

from functools import partial
from typing import Any

from radarjam_bench.scoring.running.naming import find_agent
from radarjam_envs.core.agent_protocol import Factory


def _with_new_luck(restore: Factory, env: Any, seed: int) -> Any:
    """A checkpoint keeps its random state, with which every env's copy would play alike."""
    agent: Any = restore(env, seed)
    agent.reseed(seed)
    return agent


def factory_named(name: str) -> Factory:
    """The factory of a built-in agent, a `file.py:Class` or a checkpoint, with any settings."""
    spec = find_agent(name)
    return partial(_with_new_luck, spec.load()) if spec.kind == "checkpoint" else spec.load()
