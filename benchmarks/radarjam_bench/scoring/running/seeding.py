"""The seeds of a run, and the global generators that it seeds."""

import random
import sys
from importlib.machinery import PathFinder
from typing import Any

import gymnasium as gym
import numpy as np

from radarjam_envs.core.streams import spawn_seed

AGENT, TRAINING, TEST = 0, 1, 2
"""The purposes for which a run's root seed gives other seeds."""

_FIRST_DEV_SEED = 2**31
"""It lies beyond every final seed, and within the 32 bits that NumPy's global generator takes."""


def root_seed_of(seed: int, dev: bool) -> int:
    """The number from which a run's radar, its episodes and its agent's seed all follow."""
    return seed + _FIRST_DEV_SEED if dev else seed


def episode_seed(root_seed: int, episode: int) -> int:
    """The seed of a test episode. It is odd, and those of training are even."""
    return spawn_seed(root_seed, TEST, episode) // 4 * 2 + 1


class _SeedsTorchOnImport:
    """An import hook, for the agent that imports torch only when it first needs it."""

    seed = 0

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> Any:
        spec: Any = PathFinder.find_spec(name) if name == "torch" else None
        if spec:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda torch: (execute(torch), torch.manual_seed(cls.seed))
        return spec


def seed_everything(seed: int, *envs: gym.Env[Any, Any]) -> None:
    """Make agents that use global generators, or those of their envs, repeatable."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    _SeedsTorchOnImport.seed = seed
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    for place, env in enumerate(envs):
        env.action_space.seed(seed + place)
        env.observation_space.seed(seed + place)
        env.np_random = np.random.default_rng([seed, place])


def seed_process(seed: int) -> None:
    """Seed the global generators of a run's process, and torch's whenever it is imported."""
    sys.meta_path.insert(0, _SeedsTorchOnImport)
    seed_everything(seed)
