"""The algorithms as built-in agents: with checked settings, tuned defaults and checkpoints."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import AfterValidator, Field, create_model

from radarjam_agents.base import SamplingAgent, UnsupportedEnv, refuse_wrappers
from radarjam_agents.configs import settings_by_task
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

from radarjam_agents.neural import drqn, mappo, ppo  # noqa: E402

TUNED = tomllib.loads(Path(__file__).with_name("settings.toml").read_text(encoding="utf-8"))
_CRITIC = "network.critic.", "network.value."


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


_LAYERS = Annotated[tuple[Count, ...], Field(min_length=1)]
_RANGES: dict[str, object] = {
    **dict.fromkeys(["n_envs", "n_steps", "min_updates", "n_epochs", "n_minibatches"], Count),
    **dict.fromkeys(["hidden_size", "replay_size", "batch_size"], Count),
    **dict.fromkeys(["fourier_order", "state_fourier_order", "memory_size"], Index),
    **dict.fromkeys(["learning_rate", "clip_range", "max_grad_norm"], Positive),
    **dict.fromkeys(["replay_ratio", "reward_scale"], Positive),
    **dict.fromkeys(["gamma", "gae_lambda", "trace_decay", "target_rate"], Share),
    **dict.fromkeys(["epsilon", "epsilon_decay"], Share),
    **dict.fromkeys(["ent_coef", "barrier_coef", "vf_coef"], NonNegative),
    **dict.fromkeys(["weight_decay", "temperature"], NonNegative),
    **dict.fromkeys(["hidden_sizes", "critic_sizes"], _LAYERS),
    "sequence_length": Annotated[Count, Field(le=4096)],
    "sees": tuple[Index, ...],
    "log_std_init": Real,
    "value_range": Annotated[tuple[Real, Real], AfterValidator(_rising)] | None,
    # A checkpoint leaves the device out, so that it opens on a machine that lacks it.
    "device": Annotated[str, AfterValidator(_usable), Field(exclude=True)],
}


def _checked(name: str, config: type[ppo.Config | drqn.Config], **ranges: object) -> type[Settings]:
    """An algorithm's `Config` as settings whose ranges are checked."""
    declared: dict[str, Any] = {
        field.name: ((_RANGES | ranges).get(field.name, field.type), field.default)
        for field in fields(config)
    }
    return create_model(name, __base__=Settings, __module__=__name__, **declared)


PPOSettings = _checked("PPOSettings", ppo.Config)
MAPPOSettings = _checked("MAPPOSettings", mappo.Config)
DRQNSettings = _checked("DRQNSettings", drqn.Config, memory_size=Count)


def tuned_settings(env: ppo.Env) -> dict[str, Any]:
    """The block of `settings.toml` that the env's game names. The defaults suit pulses."""
    kind = seat_of(env).kind
    block = "one-hot" if kind == "channels" else kind
    return {} if kind == "pulse" else dict(TUNED.get(block, TUNED["other"]))


class NetworkAgent(SamplingAgent):
    """What the algorithms share as built-in agents: the checks, and the network's checkpoint."""

    understands = ()
    action_kinds: ClassVar[tuple[type, ...]] = spaces.Discrete, spaces.MultiDiscrete, spaces.Box
    network: Any
    sampling: bool

    def __init__(self, env: ppo.Env, seed: int, tuned: dict[str, Any], own: dict[str, Any]) -> None:
        """The task's settings replace the `tuned` ones, and the user's `own` replace both."""
        if not isinstance(env.action_space, self.action_kinds):
            kinds = " or ".join(kind.__name__ for kind in self.action_kinds)
            found = type(env.action_space).__name__
            raise UnsupportedEnv(f"{self.name} takes only {kinds} actions, not {found}")
        if not isinstance(env.observation_space, spaces.Box):
            raise UnsupportedEnv(
                f"{self.name} takes Box observations: wrap the env in FlattenObservation"
            )
        super().__init__(env, seed, **tuned | settings_by_task(self.name, env) | own)
        if max(self.settings.sees, default=0) >= (size := env.observation_space.low.size):
            raise InputError(f"sees: an observation's places run from 0 to {size - 1}")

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
        weights = {
            name.removeprefix("network."): torch.tensor(weight)
            for name, weight in arrays.items()
            if name.startswith("network.")
        }
        try:
            self.network.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"its weights do not fit: {error}") from error


class TorchPPO(ppo.PPO, NetworkAgent):
    """Proximal policy optimisation in plain torch."""

    name = "torch-ppo"
    settings_type = PPOSettings

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        NetworkAgent.__init__(self, env, seed, tuned_settings(env), settings)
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
        return super().arrays() | {
            "reward_squares": np.array(self.reward_squares),
            "reward_count": np.array(self.reward_count),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.reward_squares = float(arrays["reward_squares"])
        self.reward_count = int(arrays["reward_count"])


class TorchPPOGRU(TorchPPO):
    """The same with a GRU, which also sees its last action."""

    name = "torch-ppo-gru"
    preset = ppo.RecurrentPPO.preset


class TorchMAPPO(TorchPPO, mappo.MAPPO):
    """The same with a critic that also reads the game's state."""

    name = "torch-mappo"
    settings_type = MAPPOSettings

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        bare = env.unwrapped
        if getattr(bare, "run", None) is not None and getattr(bare, "team_size", 1) == 1:
            raise UnsupportedEnv(f"{self.name} reads the state, which only a team task allows")
        if not isinstance(getattr(bare, "state_space", None), spaces.Box):
            raise UnsupportedEnv(f"{self.name} needs an env with state() and a Box as state_space")
        super().__init__(env, seed, **settings)

    def arrays(self) -> dict[str, Array]:
        """All but the critic, since the size of the state depends on who else plays."""
        arrays = super().arrays()
        return {name: each for name, each in arrays.items() if not name.startswith(_CRITIC)}

    def restore(self, arrays: dict[str, Array]) -> None:
        own = super().arrays()
        super().restore(arrays | {name: own[name] for name in own if name.startswith(_CRITIC)})


class TorchDRQN(drqn.DRQN, NetworkAgent):
    """Recurrent Q-learning in plain torch."""

    name = "torch-drqn"
    settings_type = DRQNSettings
    action_kinds = (spaces.Discrete,)

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        NetworkAgent.__init__(self, env, seed, {}, settings)
        drqn.DRQN.__init__(self, env, self.seed, **dict(self.settings))
