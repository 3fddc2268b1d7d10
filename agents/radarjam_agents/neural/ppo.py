"""Proximal policy optimisation (Schulman et al., 2017), with or without a GRU.

This file needs only torch, NumPy and Gymnasium. To start an agent of your own, copy it and run
`radarjam bench --agent copy.py:PPO`, or `copy.py:RecurrentPPO`.

`PPO.learn` alternates two things: a `Collector` gathers a `Rollout`, and `PPO.update` fits the
`Network` to it.
"""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from torch import Tensor, nn

Array: TypeAlias = np.ndarray[Any, Any]
Envs: TypeAlias = gym.vector.VectorEnv[Any, Any, Any]


@dataclass(frozen=True)
class Config:
    """The settings, which `PPO` takes as keywords. The defaults suit the `paper` task."""

    n_envs: int = 256
    n_steps: int = 8  # From each env for one update. Gradients reach this far back in a GRU.
    min_updates: int = 100  # A short run uses fewer envs, so as to update this often.
    n_epochs: int = 1
    n_minibatches: int = 2
    learning_rate: float = 0.01  # It falls to 0 towards the end of each call of `learn`.
    gamma: float = 0.7
    gae_lambda: float = 0.3
    clip_range: float = 0.2
    ent_coef: float = 0.17
    barrier_coef: float = 0.017  # See `CategoricalHead.exploration_bonus`.
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5
    normalize_rewards: bool = True
    fourier_order: int = 4  # See `Network.encode`.
    sees: tuple[int, ...] = ()  # The places in an observation that it reads. The default is all.
    hidden_sizes: tuple[int, ...] = (64,)
    memory_size: int = 0  # The GRU's units. With 0 there is no GRU.
    log_std_init: float = -0.5  # For continuous actions, whose bounds are scaled to ±1.
    sample_after_eval: bool | None = None  # None samples only where a game says that play is mixed.


def scale_of(box: spaces.Box) -> tuple[Array, Array, Array]:
    """Which elements are bounded, and the centre and radius that map those to [-1, 1]."""
    low, high = box.low.ravel().astype(float), box.high.ravel().astype(float)
    bounded = (low < high) & (high - low < 1e6)  # Some envs write a huge number for infinity.
    low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
    return bounded, ((high + low) / 2).astype(np.float32), ((high - low) / 2).astype(np.float32)


class CategoricalHead(nn.Module):
    """Discrete and multi-discrete actions. Every dimension is padded to the longest."""

    def __init__(self, inputs: int, space: Any) -> None:
        super().__init__()
        self.space = space
        self.sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self.choices = np.arange(self.sizes.max())
        absent = self.choices >= self.sizes[:, None]
        self.uniform = torch.from_numpy(~absent / self.sizes[:, None]).float()
        self.width = absent.size
        self.weight = nn.Parameter(torch.zeros(self.width, inputs))
        # Padding has no probability and hence no gradient, so its bias stays where it starts.
        self.bias = nn.Parameter(torch.from_numpy(absent).reshape(-1, 1) * -1e9)

    def forward(self, hidden: Tensor) -> Tensor:
        """Log-probabilities by dimension, choice and row. Softmax is fastest with rows last."""
        logits = torch.addmm(self.bias, self.weight, hidden.T)
        return logits.view(len(self.sizes), -1, len(hidden)).log_softmax(1)

    def choose(self, log_p: Tensor, random: np.random.Generator | None) -> Array:
        """A draw for each row, or without a generator the likeliest action."""
        if random is None:
            return np.asarray(log_p.numpy().argmax(1).T)
        cumulative = log_p.softmax(1).cumsum(1).numpy()  # `exp` is slow where it underflows.
        draws = random.random(cumulative[:, -1:].shape, np.float32) * cumulative[:, -1:]
        return np.asarray((cumulative < draws).sum(1).T)

    def log_probability(self, log_p: Tensor, actions: Tensor) -> Tensor:
        return log_p.gather(1, actions.T[:, None]).sum((0, 1))

    def exploration_bonus(self, log_p: Tensor, config: Config) -> Tensor:
        """The entropy, and a log barrier: the mean log-probability of a dimension's choices.

        Entropy stops pulling on a choice whose probability is nearly 0. The barrier does not.
        """
        entropy = -(log_p.softmax(1) * log_p).sum() / log_p.shape[-1]
        barrier = (self.uniform * log_p.mean(2)).sum()
        return config.ent_coef * entropy + config.barrier_coef * barrier

    def encode(self, actions: Array) -> Array:
        """Actions as the GRU sees them: one-hot."""
        return np.asarray(actions[..., None] == self.choices, np.float32).reshape(-1, self.width)

    def for_env(self, actions: Array) -> Array:
        shaped = actions.reshape(-1, *self.space.shape)
        return np.asarray(shaped + self.space.start, self.space.dtype)


class GaussianHead(nn.Module):
    """Continuous actions, with the same methods. They are drawn unclipped, on a scale of ±1."""

    def __init__(self, inputs: int, space: spaces.Box, log_std: float) -> None:
        super().__init__()
        self.space, self.width = space, space.low.size
        _, self.centre, self.radius = scale_of(space)
        self.weight = nn.Parameter(torch.zeros(self.width, inputs))
        self.bias = nn.Parameter(torch.zeros(self.width, 1))
        self.log_std = nn.Parameter(torch.full((self.width, 1), float(log_std)))

    def forward(self, hidden: Tensor) -> Tensor:
        """Means by dimension and row."""
        return torch.addmm(self.bias, self.weight, hidden.T)

    def choose(self, means: Tensor, random: np.random.Generator | None) -> Array:
        noise = np.float32(0) if random is None else random.standard_normal(means.shape, np.float32)
        return np.asarray(means.numpy() + noise * self.log_std.exp().numpy()).T

    def log_probability(self, means: Tensor, actions: Tensor) -> Tensor:
        squares = ((actions.T - means) / self.log_std.exp()).square()
        return -(0.5 * (squares + math.log(2 * math.pi)) + self.log_std).sum(0)

    def exploration_bonus(self, means: Tensor, config: Config) -> Tensor:
        return config.ent_coef * (self.log_std + 0.5 * math.log(2 * math.pi * math.e)).sum()

    def encode(self, actions: Array) -> Array:
        return actions

    def for_env(self, actions: Array) -> Array:
        shaped = (self.centre + self.radius * actions).reshape(-1, *self.space.shape)
        return np.asarray(shaped.clip(self.space.low, self.space.high), self.space.dtype)


class Memory(NamedTuple):
    """What a GRU carries to its next step, a row for each env. Without a GRU the rows are empty."""

    state: Array
    last_action: Array

    def cleared(self, starts: Array) -> "Memory":
        """This memory, blank in the rows whose episode has just begun."""
        return Memory(*(part * ~starts[:, None] for part in self)) if starts.any() else self


class Network(nn.Module):
    """One trunk, and perhaps a GRU, under both the policy and the value."""

    def __init__(self, observations: spaces.Box, actions: Any, config: Config) -> None:
        super().__init__()
        self.shape = observations.shape
        self.places: Any = list(config.sees) or slice(None)
        bounded, self.centre, self.radius = (each[self.places] for each in scale_of(observations))
        self.bounded = np.flatnonzero(bounded)
        self.orders = np.arange(1, config.fourier_order + 1, dtype=np.float32)[:, None]

        outputs = config.hidden_sizes[-1] + config.memory_size
        self.policy = (
            GaussianHead(outputs, actions, config.log_std_init)
            if isinstance(actions, spaces.Box)
            else CategoricalHead(outputs, actions)
        )
        self.value = nn.Linear(outputs, 1)
        self.memory_sizes = config.memory_size, self.policy.width if config.memory_size else 0
        inputs = len(bounded) + len(self.bounded) * config.fourier_order + self.memory_sizes[1]
        sizes = inputs, *config.hidden_sizes
        self.layers = nn.ModuleList(map(nn.Linear, sizes, sizes[1:]))
        self.gru = nn.GRUCell(sizes[-1], config.memory_size) if config.memory_size else None

    def blank_memory(self, rows: int) -> Memory:
        return Memory(*(np.zeros((rows, size), np.float32) for size in self.memory_sizes))

    def encode(self, observations: Any, memory: Memory) -> Tensor:
        """The inputs: each element, cosines of the bounded ones, and for a GRU the last action.

        A number that stands for one of several carriers is hard for a small network to decode.
        With cos(kπu) for k up to n, where u runs from 0 to 1 over its bounds, one layer can give
        n + 1 of its values any outputs at all.
        """
        batch = np.asarray(observations, np.float32)
        if batch.shape[1:] != self.shape:
            raise ValueError(f"expected observations of shape {self.shape}, got {batch.shape[1:]}")
        if not np.isfinite(batch).all():
            raise ValueError("an observation must be finite")
        scaled = (batch.reshape(len(batch), -1)[:, self.places] - self.centre) / self.radius
        angles = (scaled.take(self.bounded, 1)[:, None] + 1) * (math.pi / 2) * self.orders
        parts = scaled, np.cos(angles).reshape(len(batch), -1), memory.last_action
        return torch.from_numpy(np.concatenate(parts, 1))

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor | None) -> Tensor:
        """What the heads read, a row for each step of each env. A row ends with the GRU's state.

        `inputs` holds one step, or as many as `starts` has. `state` is from before the first.
        """
        hidden = inputs
        for layer in self.layers:
            # Without the normalisation, high learning rates kill most units within a few updates.
            hidden = layer(hidden)
            hidden = torch.layer_norm(hidden, hidden.shape[1:]).relu_()
        if self.gru is None:
            return hidden
        states = []
        for step, seen in enumerate(torch.split(hidden, len(state))):
            if starts is not None and starts[step].any():
                state = state * ~starts[step, :, None]
            states.append(state := self.gru(seen, state))
        return torch.cat([hidden, torch.cat(states)], 1)

    def read(self, observations: Any, memory: Memory) -> tuple[Tensor, Tensor]:
        """The inputs for one step, and what the heads read."""
        inputs = self.encode(observations, memory)
        return inputs, self(inputs, torch.from_numpy(memory.state), None)

    def remember(self, memory: Memory, hidden: Tensor, actions: Array) -> Memory:
        """The memory after a step."""
        if self.gru is None:
            return memory
        return Memory(hidden.numpy()[:, -self.gru.hidden_size :], self.policy.encode(actions))


class Rollout(NamedTuple):
    """Experience, by step and then by sequence."""

    inputs: Tensor
    states: Tensor  # The GRU's, before each step.
    starts: Tensor
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class Collector:
    """Gathers an agent's rollouts from envs that reset in the same step as they end.

    It never steps the envs itself, so two collectors can play one game. Call `act` and `record`
    in turn, and `finish` after each multiple of `n_steps` steps.
    """

    def __init__(self, agent: "PPO", observations: Array) -> None:
        self.agent, self.network, self.observations = agent, agent.network, observations
        self.memory = self.network.blank_memory(len(observations))
        self.starts = np.ones(len(observations), bool)
        self.decisions: list[tuple[Tensor, ...]] = []
        self.outcomes: list[tuple[Array, Array, Array]] = []

    @torch.no_grad()
    def act(self) -> Array:
        """Sample an action for each env."""
        policy, state = self.network.policy, self.memory.state
        inputs, hidden = self.network.read(self.observations, self.memory)
        actions = policy.choose(policy(hidden), self.agent.random)
        self.memory = self.network.remember(self.memory, hidden, actions)
        arrays = map(torch.from_numpy, (state, self.starts, actions))
        self.decisions.append((inputs, hidden, *arrays))
        return policy.for_env(actions)

    def record(
        self, observations: Array, rewards: Array, terminated: Array, truncated: Array, finals: Any
    ) -> None:
        """Note what the envs returned. `finals[i]` is the last observation of an env that ended."""
        final_values = np.zeros(len(rewards), np.float32)
        if len(cut := np.flatnonzero(truncated & ~terminated)):
            # A time limit ended these episodes, and what would have followed still counts.
            memory = Memory(*(part[cut] for part in self.memory))
            final_values[cut] = self.values([finals[row] for row in cut], memory)
        self.observations, self.starts = observations, terminated | truncated
        self.memory = self.memory.cleared(self.starts)
        self.outcomes.append((np.array(rewards, np.float32), self.starts, final_values))

    @torch.no_grad()
    def values(self, observations: Any, memory: Memory) -> Array:
        """The value of each observation, by the network as it stands."""
        _, hidden = self.network.read(observations, memory)
        return np.asarray(self.network.value(hidden).numpy()[:, 0])

    @torch.no_grad()
    def finish(self) -> Rollout:
        """The steps since the last call, with generalised advantage estimates."""
        config, policy = self.agent.config, self.network.policy
        if not self.outcomes or len(self.outcomes) % config.n_steps:
            raise ValueError(f"a rollout takes a multiple of n_steps={config.n_steps} steps")
        rewards, ended, final_values = map(np.stack, zip(*self.outcomes, strict=True))
        columns = map(torch.stack, zip(*self.decisions, strict=True))
        inputs, hidden, states, starts, actions = columns
        self.decisions, self.outcomes = [], []
        values, distribution = self.network.value(hidden)[..., 0], policy(hidden.flatten(0, 1))
        log_p = policy.log_probability(distribution, actions.flatten(0, 1)).view_as(values)

        rewards = self.agent.normalized(rewards)
        following = np.vstack([values.numpy()[1:], self.values(self.observations, self.memory)])
        estimates = rewards + config.gamma * np.where(ended, final_values, following)
        estimates -= values.numpy()
        for step in reversed(range(len(estimates) - 1)):
            estimates[step] += config.gamma * config.gae_lambda * ~ended[step] * estimates[step + 1]
        advantages = torch.from_numpy(estimates)

        def in_sequences(column: Tensor) -> Tensor:
            return torch.unflatten(column, 0, (-1, config.n_steps)).transpose(0, 1).flatten(1, 2)

        steps = inputs, states, starts, actions, log_p, advantages, advantages + values
        return Rollout(*map(in_sequences, steps))


def is_patched(env: Any) -> bool:
    """Whether a function has been put in the place of its `step` or `reset`."""
    return "step" in vars(env) or "reset" in vars(env)


def can_be_copied(env: Any) -> bool:
    """Whether it is just what `gym.make` returns, with no wrapper or method of the user's."""
    spec, limits = env.spec, 0
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker) and not is_patched(env):
        limits += type(env) is TimeLimit  # A spec shows only the outer of two.
        env = env.env
    bare = isinstance(env, gym.Env) and not isinstance(env, gym.Wrapper)
    return spec is not None and limits < 2 and bare and not is_patched(env)


@contextmanager
def training_envs(env: Any, count: int) -> Iterator[Envs]:
    """`count` copies of `env`, or `env` alone if copies would not be the same."""
    # A radarjam env cannot be changed once it is made, so its spec describes it. Another may be.
    native = type(env.unwrapped).__module__.startswith("radarjam_")
    if not can_be_copied(env) or (env.render_mode and not native):
        yield SyncVectorEnv([lambda: env], autoreset_mode=AutoresetMode.SAME_STEP)
        return
    envs: Envs
    if native and env.spec.vector_entry_point:
        quiet: dict[str, Any] = {"render_mode": None} if env.spec.kwargs.get("render_mode") else {}
        envs = gym.make_vec(env.spec, count, autoreset_mode="SameStep", **quiet)
    else:
        copies = [lambda: deepcopy(env)] * count
        envs = SyncVectorEnv(copies, autoreset_mode=AutoresetMode.SAME_STEP)
    with closing(envs):
        yield envs


class PPO:
    """An agent for `Box` observations, and `Discrete`, `MultiDiscrete` or `Box` actions."""

    preset: ClassVar[dict[str, Any]] = {}
    """Settings that differ from `Config`'s defaults."""

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        self.env, self.config = env, Config(**self.preset | settings)
        self.random = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):  # Layers draw their weights from the global one.
            torch.default_generator.manual_seed(int(self.random.integers(2**63)))
            self.network = Network(env.observation_space, env.action_space, self.config)
        self.memory, self.batch_memory = self.network.blank_memory(1), self.network.blank_memory(0)
        self.sampling = True
        self.reward_squares, self.reward_count = 0.0, 0

    def act(self, observation: Any) -> Any:
        """The action for one observation."""
        actions, self.memory = self._act(np.asarray(observation)[None], self.memory)
        return actions[0]

    def act_batch(self, observations: Array, starts: Array, rows: Array | None = None) -> Array:
        """An action for each observation. `starts` marks those whose episode has just begun.

        `rows` numbers the envs that they come from, by default from 0 up. Each has its own memory.
        """
        if np.shape(starts) != (len(observations),):
            raise ValueError(f"starts must be {len(observations)} booleans, one for each row")
        if not self.config.memory_size:
            return self._act(observations, self.network.blank_memory(len(observations)))[0]
        rows = np.arange(len(observations)) if rows is None else rows
        if (missing := rows.max() + 1 - len(self.batch_memory.state)) > 0:
            pairs = zip(self.batch_memory, self.network.blank_memory(missing), strict=True)
            self.batch_memory = Memory(*map(np.concatenate, pairs))
        before = Memory(*(part[rows] for part in self.batch_memory))
        actions, after = self._act(observations, before.cleared(np.asarray(starts, bool)))
        self.batch_memory.state[rows], self.batch_memory.last_action[rows] = after
        return actions

    @torch.inference_mode()
    def _act(self, observations: Array, memory: Memory) -> tuple[Array, Memory]:
        policy = self.network.policy
        _, hidden = self.network.read(observations, memory)
        actions = policy.choose(policy(hidden), self.random if self.sampling else None)
        return policy.for_env(actions), self.network.remember(memory, hidden, actions)

    @torch.inference_mode()
    def probabilities(self, observations: Array) -> list[Array]:
        """For each dimension of the action, its distribution in each row, with a blank memory."""
        policy = self.network.policy
        if not isinstance(policy, CategoricalHead):
            raise ValueError("only discrete actions have probabilities")
        _, hidden = self.network.read(observations, self.network.blank_memory(len(observations)))
        padded = policy(hidden).double().softmax(1).numpy()
        return [each[:size].T for each, size in zip(padded, policy.sizes, strict=True)]

    def reset(self) -> None:
        """An episode starts."""
        self.memory = self.network.blank_memory(1)

    def eval(self) -> None:
        """Training is over: take the likeliest action from now on, unless play must be mixed."""
        chosen = self.config.sample_after_eval
        mixed = getattr(getattr(self.env.unwrapped, "seat", None), "mixed", False)
        self.sampling = mixed if chosen is None else chosen

    def learn(self, steps: int) -> None:
        """Train for `steps` steps, rounded down to whole rollouts."""
        config = self.config
        available = int(steps) // config.n_steps
        sequences = min(config.n_envs, available, max(8, available // config.min_updates))
        if sequences < 1:
            return
        updates = available // sequences
        with training_envs(self.env, sequences) as envs:
            collector = Collector(self, envs.reset(seed=int(self.random.integers(2**31)))[0])
            for done in range(updates):
                rollout = self.collect(envs, collector, sequences // envs.num_envs * config.n_steps)
                self.update(rollout, progress=done / updates)

    def collect(self, envs: Envs, collector: Collector, steps: int) -> Rollout:
        """Step `envs` this many times."""
        for _ in range(steps):
            observations, rewards, terminated, truncated, infos = envs.step(collector.act())
            collector.record(observations, rewards, terminated, truncated, infos.get("final_obs"))
        return collector.finish()

    def normalized(self, rewards: Array) -> Array:
        """Rewards on a scale at which discounted returns are near 1, judging by all seen so far."""
        if not np.isfinite(rewards).all():
            raise ValueError("the environment gave a reward that is not finite")
        self.reward_squares += float(np.square(rewards, dtype=float).sum())
        self.reward_count += rewards.size
        if not (self.config.normalize_rewards and self.reward_squares):
            return rewards
        horizon = 1 / max(1 - self.config.gamma**2, 0.01)
        return rewards / math.sqrt(horizon * self.reward_squares / self.reward_count)

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        """Made on first use, since an agent that only plays needs none."""
        return torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)

    def update(self, rollout: Rollout, progress: float = 0.0) -> None:
        """Improve the network. The learning rate falls to 0 as `progress` goes from 0 to 1."""
        config, group = self.config, self.optimizer.param_groups[0]
        group["lr"] = config.learning_rate * (1 - progress**4)
        sequences = rollout.starts.shape[1]
        for _ in range(config.n_epochs):
            order = torch.from_numpy(self.random.permutation(sequences))
            for chosen in order.chunk(config.n_minibatches):
                loss = self.loss(Rollout(*(column.index_select(1, chosen) for column in rollout)))
                self.optimizer.zero_grad()
                torch.autograd.backward(loss)
                nn.utils.clip_grad_norm_(group["params"], config.max_grad_norm, foreach=True)
                self.optimizer.step()

    def loss(self, batch: Rollout) -> Tensor:
        """The value's squared error, less the clipped surrogate and a bonus for exploring."""
        config, network, policy = self.config, self.network, self.network.policy
        hidden = network(batch.inputs.flatten(0, 1), batch.states[0], batch.starts)
        distribution = policy(hidden)
        log_probabilities = policy.log_probability(distribution, batch.actions.flatten(0, 1))
        ratios = (log_probabilities - batch.log_probabilities.flatten()).exp()
        advantages = batch.advantages.flatten() - batch.advantages.mean()
        advantages /= advantages.std(correction=0) + 1e-8
        clipped = ratios.clamp(1 - config.clip_range, 1 + config.clip_range)
        surrogate = torch.minimum(ratios * advantages, clipped * advantages).mean()
        error = nn.functional.mse_loss(network.value(hidden).flatten(), batch.returns.flatten())
        return config.vf_coef * error - surrogate - policy.exploration_bonus(distribution, config)


class RecurrentPPO(PPO):
    """PPO with a GRU, which also sees its last action."""

    preset: ClassVar[dict[str, Any]] = {"memory_size": 32}
