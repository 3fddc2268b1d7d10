"""Stable-Baselines3's algorithms as agents, with tuned settings from `settings.toml`."""

import inspect
import tomllib
import warnings
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, SupportsFloat

import numpy as np
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation, TransformReward
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from radarjam_agents.access import Env, can_be_remade
from radarjam_agents.base import BuiltinAgent, UnsupportedEnv
from radarjam_agents.sb3.arguments import SB3Settings, for_constructor
from radarjam_agents.sb3.choosing import LstmState, continuous_actions, discrete_actions
from radarjam_agents.sb3.generators import OwnGenerators
from radarjam_agents.sb3.vec_env import NativeVecEnv
from radarjam_agents.training import finite_reward
from radarjam_agents.wrapping import seat_of
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError, unknown
from radarjam_envs.core.streams import spawn_seed

TUNED = tomllib.loads(Path(__file__).with_name("settings.toml").read_text(encoding="utf-8"))

_NOT_SETTINGS = {"policy", "env", "seed", "_init_setup_model"}
"""The constructor's arguments that are not settings."""


class _TrainingEnvs(NativeVecEnv):
    """Copies of the agent's env, with scaled rewards. In a benchmark they share its budget."""

    def __init__(self, env: Any, n_envs: int, reward_scale: float) -> None:
        super().__init__(env.spec, n_envs, render_mode=None)
        self._scale = reward_scale

    def on_step(self, rewards: Array) -> None:
        rewards *= self._scale


def _finite(observation: Array) -> Array:
    if not np.isfinite(observation).all():
        raise InputError(f"an observation must be finite, got {observation}")
    return observation


def _scaled(scale: float, reward: SupportsFloat) -> float:
    return scale * finite_reward(reward)


class _StopAt(BaseCallback):
    """Stops training at a count of steps. SB3 would finish its last rollout, and so overspend."""

    def __init__(self, timesteps: float) -> None:
        super().__init__()
        self._timesteps = timesteps

    def _on_step(self) -> bool:
        return self.num_timesteps < self._timesteps


class SB3Agent(BuiltinAgent):
    """One of SB3's algorithms behind the agent protocol.

    On a bare radarjam env it trains on `n_envs` native copies; under a wrapper, on that env.
    """

    settings_type = SB3Settings
    understands = ()
    settings: SB3Settings
    algorithm: ClassVar[Any]
    policy = "MlpPolicy"
    action_spaces: ClassVar[tuple[type, ...]] = (
        spaces.Discrete,
        spaces.MultiDiscrete,
        spaces.Box,
    )

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        self._check_spaces(env)
        kind = seat_of(env).kind
        tuned = TUNED[self.name].get(TUNED["same-as"].get(kind, kind), {})
        given = tuned | settings.pop("algorithm", {}) | settings
        own = {key: given.pop(key) for key in SB3Settings.model_fields if key in given}
        known = inspect.signature(self.algorithm).parameters.keys() - _NOT_SETTINGS
        for key in given.keys() - known:
            raise unknown("setting", key, sorted(known | SB3Settings.model_fields.keys()))
        super().__init__(env, seed, **own, algorithm=given)

        self._off_policy = issubclass(self.algorithm, OffPolicyAlgorithm)
        arguments: dict[str, Any] = {"device": "cpu", **for_constructor(given)}
        scale = self.settings.reward_scale
        if can_be_remade(env):
            envs: VecEnv = _TrainingEnvs(env, self.settings.n_envs, scale)
        else:
            checked = TransformObservation(env, _finite, None)
            envs = DummyVecEnv([lambda: TransformReward(checked, partial(_scaled, scale))])
            self._lengthen_rollouts(arguments)
        if self.settings.anneal and isinstance(arguments.get("learning_rate"), float):
            arguments["learning_rate"] = LinearSchedule(arguments["learning_rate"], 0.0, 1.0)
        self._training_generators = OwnGenerators()
        with self._training_generators.in_use():
            self.model = self.algorithm(self.policy, envs, seed=self.seed % 2**32, **arguments)
        self.reseed(self.seed)
        if not (self.model.verbose or self.model.tensorboard_log):
            self.model.set_logger(Logger(None, []))  # The default makes a folder for each run.
        self._deterministic = False
        self._memory: LstmState = None
        self._batch_memory: Array | None = None

    def _check_spaces(self, env: Env) -> None:
        actions = env.action_space
        if not isinstance(actions, self.action_spaces):
            raise UnsupportedEnv(f"{self.name} cannot take {type(actions).__name__} actions")
        if isinstance(actions, spaces.Box) and not actions.is_bounded():
            raise UnsupportedEnv(f"{self.name} needs bounded actions, which ClipAction takes away")
        if isinstance(env.observation_space, spaces.Dict | spaces.Tuple):
            raise UnsupportedEnv(
                f"{self.name} takes one array to observe: wrap the env in FlattenObservation"
            )

    def _lengthen_rollouts(self, arguments: dict[str, Any]) -> None:
        """Make each update see as many steps of one env as it would have seen of `n_envs`."""
        key = "train_freq" if self._off_policy else "n_steps"
        if isinstance(arguments.get(key), tuple):
            count, unit = arguments[key]
            arguments[key] = count * self.settings.n_envs, unit
        elif key in arguments:
            arguments[key] *= self.settings.n_envs

    def _choose(self, observations: Array, memory: LstmState) -> tuple[Array, LstmState]:
        model = self.model
        random = None if self._deterministic else self._random
        if isinstance(model.action_space, spaces.Box):
            return continuous_actions(model.policy, observations, memory, random)
        if not self._off_policy:
            return discrete_actions(model.policy, observations, memory, random)
        actions = discrete_actions(model.policy, observations, None, None)[0]
        if random is None:
            return actions, None
        at_random = random.integers(model.action_space.n, size=actions.shape)
        explores = random.random(actions.shape) < model.exploration_rate
        return np.where(explores, at_random, actions), None

    def act(self, observation: Array) -> Any:
        action, self._memory = self._choose(_finite(observation), self._memory)
        return action

    def act_batch(self, observations: Array, starts: Array, rows: Array | None = None) -> Array:
        """An action for each observation. `starts` marks those whose episode has just begun.

        `rows` numbers the envs that they come from, by default from 0 up. Each has its own memory.
        """
        if not (shape := getattr(self.model.policy, "lstm_hidden_state_shape", None)):
            return self._choose(_finite(observations), None)[0]
        rows = np.arange(len(observations)) if rows is None else rows
        memory = self._batch_memory
        if memory is None:
            memory = np.zeros((2, shape[0], 0, shape[2]), np.float32)
        if (missing := rows.max() + 1 - memory.shape[2]) > 0:
            memory = np.pad(memory, [(0, 0), (0, 0), (0, missing), (0, 0)])
        hidden, cell = memory[:, :, rows] * ~np.asarray(starts, bool)[:, None]
        actions, memory[:, :, rows] = self._choose(_finite(observations), (hidden, cell))
        self._batch_memory = memory
        return actions

    def reset(self) -> None:
        """Clear a recurrent policy's memory."""
        self._memory = None

    def reseed(self, seed: int) -> None:
        self._random = np.random.default_rng(spawn_seed(seed, 0))

    def eval(self) -> None:
        """Take the most likely action from now on, unless play must be mixed."""
        samples = self.settings.sample_after_eval
        if samples is None:  # DQN has no mixed policy: it would only go on exploring.
            samples = seat_of(self.env).mixed and not self._off_policy
        self._deterministic = not samples

    def learn(self, steps: int) -> None:
        """Train for `steps` steps, rounded down to a multiple of the envs."""
        model = self.model
        n_envs = self.model.n_envs
        steps = int(steps) // n_envs * n_envs
        rollout = n_envs * (model.train_freq.frequency if self._off_policy else model.n_steps)
        if steps < rollout:
            warnings.warn(f"{self.name} learns nothing from under {rollout} steps", stacklevel=2)
        if steps > 0:
            stop = _StopAt(model.num_timesteps + steps if steps % rollout else np.inf)
            model._last_obs = None  # Start from a reset: the env may have been used meanwhile.
            with self._training_generators.in_use():
                model.learn(steps, stop, log_interval=None, reset_num_timesteps=False)

    def arrays(self) -> dict[str, Array]:
        weights = {name: w.cpu().numpy() for name, w in self.model.policy.state_dict().items()}
        return weights | {"deterministic": np.array(self._deterministic)}

    def restore(self, arrays: dict[str, Array]) -> None:
        self._deterministic = False
        if arrays.pop("deterministic"):
            self.eval()
        try:
            self.model.policy.load_state_dict({k: torch.as_tensor(w) for k, w in arrays.items()})
        except RuntimeError as error:
            raise InputError(f"its weights do not fit: {error}") from error


class PPO(SB3Agent):
    """Proximal policy optimisation."""

    name = "ppo"
    algorithm = sb3.PPO


class A2C(SB3Agent):
    """Advantage actor-critic."""

    name = "a2c"
    algorithm = sb3.A2C


class DQN(SB3Agent):
    """Deep Q-learning."""

    name = "dqn"
    algorithm = sb3.DQN
    action_spaces = (spaces.Discrete,)


class SAC(SB3Agent):
    """Soft actor-critic."""

    name = "sac"
    algorithm = sb3.SAC
    action_spaces = (spaces.Box,)


class RecurrentPPO(SB3Agent):
    """PPO with an LSTM."""

    name = "recurrent-ppo"
    algorithm = sb3_contrib.RecurrentPPO
    policy = "MlpLstmPolicy"
