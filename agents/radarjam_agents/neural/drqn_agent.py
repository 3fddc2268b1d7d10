"""`drqn.py` as a built-in agent: with checked settings, settings by task and checkpoints."""

from dataclasses import fields
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import AfterValidator, Field, create_model

from radarjam_agents.base import SamplingAgent, UnsupportedEnv
from radarjam_agents.configs import settings_by_task
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import (
    Count,
    Index,
    InputError,
    NonNegative,
    Positive,
    Real,
    Settings,
    Share,
    require_extra,
)

require_extra("torch", "torch")

import torch  # noqa: E402

from radarjam_agents.neural import drqn  # noqa: E402


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError(f"expected the least value and then the greatest, got {ends}")
    return ends


def _usable(device: str) -> str:
    try:
        torch.zeros(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:  # Each backend has its own kind.
        raise ValueError(f"torch cannot use {device!r}: {str(error).splitlines()[0]}") from error
    return device


_RANGES: dict[str, Any] = {
    **dict.fromkeys(["memory_size", "hidden_size", "n_envs", "replay_size", "batch_size"], Count),
    **dict.fromkeys(["replay_ratio", "learning_rate", "max_grad_norm", "reward_scale"], Positive),
    **dict.fromkeys(["gamma", "trace_decay", "target_rate", "epsilon", "epsilon_decay"], Share),
    **dict.fromkeys(["weight_decay", "temperature"], NonNegative),
    "sequence_length": Annotated[Count, Field(le=4096)],
    "sees": tuple[Index, ...],
    "fourier_order": Index,
    "value_range": Annotated[tuple[Real, Real], AfterValidator(_rising)] | None,
    # A checkpoint leaves the device out, so that it opens on a machine that lacks it.
    "device": Annotated[str, AfterValidator(_usable), Field(exclude=True)],
}
_FIELDS: dict[str, Any] = {
    field.name: (_RANGES.get(field.name, field.type), field.default)
    for field in fields(drqn.Config)
}
DRQNSettings = create_model("DRQNSettings", __base__=Settings, __module__=__name__, **_FIELDS)


class TorchDRQN(drqn.DRQN, SamplingAgent):
    """Recurrent Q-learning in plain torch."""

    name, settings_type = "torch-drqn", DRQNSettings
    understands = ()

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        if not isinstance(env.action_space, spaces.Discrete):
            raise UnsupportedEnv(f"{self.name} takes only Discrete actions")
        if not isinstance(env.observation_space, spaces.Box):
            raise UnsupportedEnv(
                f"{self.name} takes Box observations: wrap the env in FlattenObservation"
            )
        SamplingAgent.__init__(self, env, seed, **settings_by_task(self.name, env) | settings)
        if max(self.settings.sees, default=0) >= (size := env.observation_space.low.size):
            raise InputError(f"sees: an observation's places run from 0 to {size - 1}")
        drqn.DRQN.__init__(self, env, self.seed, **dict(self.settings))

    def arrays(self) -> dict[str, Array]:
        weights = self.network.state_dict(prefix="network.")
        return {
            **super().arrays(),
            **{name: weight.cpu().numpy().copy() for name, weight in weights.items()},
            "sampling": np.array(self.sampling),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.sampling = bool(arrays["sampling"])
        names = self.network.state_dict()
        self.network.load_state_dict(
            {name: torch.tensor(arrays[f"network.{name}"]) for name in names}
        )
