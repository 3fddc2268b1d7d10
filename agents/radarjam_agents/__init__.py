"""Agents for the radarjam environments: `make` builds one by name, and `load` restores one."""

from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_agents.hierarchical import Hierarchical
from radarjam_agents.registry import AGENTS, factory, load, make
from radarjam_agents.training import train
from radarjam_envs.core.agent_protocol import Agent

__all__ = [
    "AGENTS",
    "Agent",
    "BuiltinAgent",
    "Hierarchical",
    "UnsupportedEnv",
    "factory",
    "load",
    "make",
    "train",
]
