"""`ppo.py` as built-in agents: with checked settings, tuned defaults and checkpoints."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field, create_model

from radarjam_agents.base import SamplingAgent, UnsupportedEnv, refuse_wrappers
from radarjam_agents.wrapping import seat_of
from radarjam_envs.adaptive.observation import FIELDS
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

from radarjam_agents.neural import ppo  # noqa: E402

TUNED = tomllib.loads(Path(__file__).with_name("settings.toml").read_text(encoding="utf-8"))

_RANGES: dict[str, Any] = {
    **dict.fromkeys(["n_envs", "n_steps", "min_updates", "n_epochs", "n_minibatches"], Count),
    **dict.fromkeys(["learning_rate", "clip_range", "max_grad_norm"], Positive),
    **dict.fromkeys(["gamma", "gae_lambda"], Share),
    **dict.fromkeys(["ent_coef", "barrier_coef", "vf_coef"], NonNegative),
    **dict.fromkeys(["fourier_order", "memory_size"], Index),
    "hidden_sizes": Annotated[tuple[Count, ...], Field(min_length=1)],
    "sees": tuple[Index, ...],
    "log_std_init": Real,
}
_FIELDS: dict[str, Any] = {
    field.name: (_RANGES.get(field.name, field.type), field.default) for field in fields(ppo.Config)
}
PPOSettings = create_model("PPOSettings", __base__=Settings, __module__=__name__, **_FIELDS)


def tuned_settings(env: Any) -> dict[str, Any]:
    """The block of `settings.toml` that the env's game names. The defaults suit pulses."""
    kind = seat_of(env).kind
    return {} if kind == "pulse" else dict(TUNED.get(kind, TUNED["other"]))


class TorchPPO(ppo.PPO, SamplingAgent):
    """Proximal policy optimisation in plain torch."""

    name, settings_type = "torch-ppo", PPOSettings
    understands = ()

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        if not isinstance(env.action_space, spaces.Discrete | spaces.MultiDiscrete | spaces.Box):
            kind = type(env.action_space).__name__
            raise UnsupportedEnv(f"{self.name} cannot take {kind} actions")
        if not isinstance(env.observation_space, spaces.Box):
            raise UnsupportedEnv(
                f"{self.name} takes Box observations: wrap the env in FlattenObservation"
            )
        SamplingAgent.__init__(self, env, seed, **tuned_settings(env) | settings)
        if max(self.settings.sees, default=0) >= (size := env.observation_space.low.size):
            raise InputError(f"sees: an observation's places run from 0 to {size - 1}")
        ppo.PPO.__init__(self, env, self.seed, **dict(self.settings))

    def strategy(self, radar_mode: int, jamming_mode: int, pulse: int) -> Array:
        """In the duel, the chance of each action of the shared space, for `exploitability`."""
        refuse_wrappers(f"{self.name}'s strategy", self.env)
        arena = self.env.unwrapped.arena
        known = {
            "mode": radar_mode,
            "jamming_mode": jamming_mode,
            "pulses": pulse,
            "round_start": pulse == 1,
        }
        seen = {FIELDS[place] for place in self.config.sees} or set(FIELDS)
        if self.config.memory_size or not seen <= known.keys():
            raise InputError(
                f"{self.name} has a memory unless it has no GRU and sees only {', '.join(known)}. "
                "Use trained_response"
            )
        observation = [known.get(field, 0) for field in FIELDS] / arena.equipment.receiver.unit
        axes = [each[0] for each in self.probabilities(observation[None])]
        if not self.sampling:
            axes = [np.eye(len(each))[each.argmax()] for each in axes]
        chances = np.zeros(arena.action_space().nvec)
        chances[tuple(slice(len(each)) for each in axes)] = np.einsum("i,j,k", *axes)
        return chances

    def arrays(self) -> dict[str, Array]:
        weights = self.network.state_dict(prefix="network.")
        return {
            **super().arrays(),
            **{name: weight.numpy().copy() for name, weight in weights.items()},
            "sampling": np.array(self.sampling),
            "reward_squares": np.array(self.reward_squares),
            "reward_count": np.array(self.reward_count),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.sampling = bool(arrays["sampling"])
        self.reward_squares = float(arrays["reward_squares"])
        self.reward_count = int(arrays["reward_count"])
        weights = {
            name.removeprefix("network."): torch.tensor(weight)
            for name, weight in arrays.items()
            if name.startswith("network.")
        }
        try:
            self.network.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"its weights do not fit: {error}") from error


class TorchPPOGRU(TorchPPO):
    """The same with a GRU, which also sees its last action."""

    name, preset = "torch-ppo-gru", ppo.RecurrentPPO.preset
