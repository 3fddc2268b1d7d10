"""What the built-in agents share: validated settings, a seed and checkpoints."""

import json
from abc import ABC, abstractmethod
from os import PathLike
from typing import Any, ClassVar

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.catalogue import AGENTS
from radarjam_agents.checkpoint import Checkpoint, describe_env
from radarjam_agents.wrapping import BOTH, Part, misleading_wrapper
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, Settings
from radarjam_envs.core.settings import UnsupportedEnv as UnsupportedEnv
from radarjam_envs.core.streams import agent_seed, spawn_seed
from radarjam_envs.core.unpickling import WritableAfterUnpickle


def refuse_wrappers(name: str, env: object, understood: tuple[Part, ...] = BOTH) -> None:
    """Raise if a wrapper changes a part of `env` whose meaning the agent `name` relies on."""
    if cause := misleading_wrapper(env, understood):
        raise UnsupportedEnv(f"{name} {cause}")


class BuiltinAgent(WritableAfterUnpickle, ABC):
    """An agent that `make` builds and `load` restores. Your own agents need not inherit it."""

    name: ClassVar[str]
    """Its key in the registry."""

    informed: ClassVar[bool] = False
    """Whether it knows more than spaces, observations and rewards. Its entry's `knows` sets it."""

    settings_type: ClassVar[type[Settings]] = Settings
    preset: ClassVar[dict[str, Any]] = {}
    """Settings that differ from the type's defaults."""

    gains_from_practice: ClassVar[bool] = True
    """False where nothing carries over between episodes, so that training can be skipped."""

    understands: ClassVar[tuple[Part, ...]] = BOTH
    """What it knows the meaning of, beyond the space. It refuses a wrapper that changes that."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if entry := AGENTS.get(vars(cls).get("name", "")):
            cls.informed = bool(entry.knows)

    def __init__(self, env: Env, seed: int | None = 0, **settings: object) -> None:
        refuse_wrappers(self.name, env, self.understands)
        self.env = env
        self.seed = agent_seed(None) if seed is None else int(seed)
        if self.seed < 0:
            raise InputError(f"seed must be from 0 up, got {seed}")
        # Each subclass declares its `settings` to be of its own `settings_type`.
        self.settings: Any = self.settings_type.from_keywords(self.preset | settings)

    @abstractmethod
    def act(self, observation: Any) -> Any:
        """The action to take."""

    def arrays(self) -> dict[str, Array]:
        """All that the agent has learned, and its random state."""
        return {}

    def array_ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest values of saved arrays and fields. Others need only be finite."""
        return {}

    def restore(self, arrays: dict[str, Array]) -> None:
        """Take up what `arrays` returned. Raise `ValueError` or `KeyError` if it doesn't fit."""

    def reseed(self, seed: int) -> None:
        """Draw other random numbers from now on, where its play is random."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write a checkpoint to exactly this path, atomically and without pickle."""
        try:
            settings = self.settings.model_dump(mode="json")
        except ValueError as error:
            raise InputError(
                f"a checkpoint holds no code, and these settings do: {error}"
            ) from None
        Checkpoint(
            agent=self.name, seed=self.seed, settings=settings, env=describe_env(self.env)
        ).write(path, self.arrays())


class SamplingAgent(BuiltinAgent):
    """A built-in agent that draws from a NumPy generator, whose state its checkpoints keep."""

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.random = np.random.default_rng(spawn_seed(self.seed, 0))

    def reseed(self, seed: int) -> None:
        self.random.bit_generator.state = np.random.PCG64(spawn_seed(seed, 0)).state

    def arrays(self) -> dict[str, Array]:
        return {"random": np.array(json.dumps(self.random.bit_generator.state))}

    def restore(self, arrays: dict[str, Array]) -> None:
        self.random.bit_generator.state = json.loads(arrays["random"].item())
