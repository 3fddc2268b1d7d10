"""Stable-Baselines3: a native `VecEnv`, and its algorithms behind the agent protocol."""

from radarjam_envs.core.settings import require_extra

require_extra("sb3", "stable_baselines3", "sb3_contrib")

from radarjam_agents.sb3.vec_env import NativeVecEnv  # noqa: E402

__all__ = ["NativeVecEnv"]
