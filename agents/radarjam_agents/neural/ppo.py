"""Proximal policy optimisation (Schulman et al., 2017), with a GRU, an LSTM or no memory.

This file needs only torch, NumPy and Gymnasium. To start an agent of your own, copy it and run
`radarjam bench --agent copy.py:PPO`, or `copy.py:RecurrentPPO`.

`PPO.learn` alternates two things: a `Collector` gathers a `Rollout`, and `PPO.update` fits the
`Network` to it. In the network each sample is a column, which is faster when layers are small.
"""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, cast

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from numpy.typing import ArrayLike
from torch import Tensor, nn

Array: TypeAlias = np.ndarray[Any, Any]
Env: TypeAlias = gym.Env[Any, Any]
Envs: TypeAlias = gym.vector.VectorEnv[Any, Any, Any]

NUMPY_HAS_ONE_THREAD = os.getenv("OPENBLAS_NUM_THREADS", os.getenv("OMP_NUM_THREADS")) == "1"
"""Whether `GRUSteps` is of use. NumPy's threads, which torch cannot limit, make it far slower."""


@dataclass(frozen=True)
class Config:
    """The settings, which `PPO` takes as keywords. The defaults suit the `paper` task."""

    n_envs: int = 256
    n_steps: int = 8  # From each env for one update. Gradients reach this far back in a memory.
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
    fourier_order: int = 4  # See `Encoder`.
    sees: tuple[int, ...] = ()  # The places in an observation that it reads. The default is all.
    hidden_sizes: tuple[int, ...] = (64,)
    memory_size: int = 0  # The memory's units. With 0 there is no memory.
    memory: Literal["gru", "lstm"] = "gru"
    log_std_init: float = -0.5  # For continuous actions, whose bounds are scaled to ±1.
    sample_after_eval: bool | None = None  # None samples only where a game says that play is mixed.
    device: str = "cpu"


def scale_of(box: spaces.Box) -> tuple[Array, Array, Array]:
    """Which elements are bounded, and the centre and radius that map those to [-1, 1]."""
    low, high = box.low.ravel().astype(float), box.high.ravel().astype(float)
    bounded = (low < high) & (high - low < 1e6)  # Some envs write a huge number for infinity.
    low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
    return bounded, ((high + low) / 2).astype(np.float32), ((high - low) / 2).astype(np.float32)


class Encoder:
    """Makes a network's inputs: each element scaled to ±1, and cosines of the bounded ones.

    A number that stands for one of several carriers is hard for a small network to decode. With
    cos(kπu) for k up to n, where u runs from 0 to 1 over its bounds, one layer can give n + 1 of
    its values any outputs at all.
    """

    def __init__(self, box: spaces.Box, order: int, places: tuple[int, ...] = ()) -> None:
        self.places = np.array(places or range(box.low.size))
        bounded, self.centre, self.radius = (each[self.places, None] for each in scale_of(box))
        self.bounded = np.flatnonzero(bounded)
        self.frequencies = np.arange(1, order + 1, dtype=np.float32) * (math.pi / 2)
        self.size = len(self.places) + order * len(self.bounded)

    def __call__(self, rows: Array, *more: Array) -> Array:
        """A column for each row. It ends with that row of each of `more`, unchanged."""
        scaled = (rows.T[self.places] - self.centre) / self.radius
        angles = np.multiply.outer(self.frequencies, scaled[self.bounded] + 1)
        return np.concatenate([scaled, *np.cos(angles, out=angles), *(each.T for each in more)])


class CategoricalHead(nn.Module):
    """Discrete and multi-discrete actions. Every dimension is padded to the longest."""

    uniform: Tensor

    def __init__(self, inputs: int, space: spaces.Discrete[Any] | spaces.MultiDiscrete) -> None:
        super().__init__()
        self.space = space
        self.sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self.choices = np.arange(self.sizes.max(), dtype=np.float32)
        absent = self.choices >= self.sizes[:, None]
        uniform = torch.from_numpy(~absent / self.sizes[:, None]).float()
        self.register_buffer("uniform", uniform[..., None], persistent=False)
        self.width = absent.size
        self.weight = nn.Parameter(torch.zeros(self.width, inputs))
        # Padding has no probability and hence no gradient, so its bias stays where it starts.
        self.bias = nn.Parameter(torch.from_numpy(absent).reshape(-1, 1) * -1e9)

    def forward(self, hidden: Tensor) -> Tensor:
        """Log-probabilities by dimension, choice and sample."""
        logits = torch.addmm(self.bias, self.weight, hidden)
        return logits.view(len(self.sizes), len(self.choices), -1).log_softmax(1)

    def choose(self, log_p: Tensor, random: np.random.Generator | None) -> Array:
        """A draw for each sample, or without a generator the likeliest action, as rows."""
        if random is None:
            return np.asarray(log_p.cpu().numpy().argmax(1).T)
        cumulative = log_p.softmax(1).cumsum_(1).cpu().numpy()  # `exp` is slow if it underflows.
        totals = cumulative[:, -1:]
        return np.asarray((cumulative < random.random(totals.shape, np.float32) * totals).sum(1).T)

    def log_probability(self, log_p: Tensor, actions: Tensor) -> Tensor:
        """The log-probability of each sample's action."""
        return log_p.gather(1, actions.T[:, None]).sum((0, 1))

    def exploration_bonus(self, log_p: Tensor, config: Config) -> Tensor:
        """The entropy, and a log barrier: the mean log-probability of a dimension's choices.

        Entropy stops pulling on a choice whose probability is nearly 0. The barrier does not.
        """
        weights = (config.barrier_coef * self.uniform).sub(log_p.softmax(1), alpha=config.ent_coef)
        return weights.flatten() @ log_p.flatten() / log_p.shape[-1]

    def encode(self, actions: Array) -> Array:
        """Actions as a memory sees them: one-hot."""
        chosen = np.ascontiguousarray(actions.T, np.float32)[:, None] == self.choices[:, None]
        return np.asarray(chosen.reshape(self.width, -1).T, np.float32)

    def for_env(self, actions: Array) -> Array:
        """Actions as the env takes them."""
        shaped = actions.reshape(-1, *self.space.shape or ())
        return np.asarray(shaped + self.space.start, self.space.dtype)


class GaussianHead(nn.Module):
    """Continuous actions, with the same methods. They are drawn unclipped, on a scale of ±1."""

    def __init__(self, inputs: int, space: spaces.Box, log_std: float) -> None:
        super().__init__()
        self.space = space
        self.width = space.low.size
        _, self.centre, self.radius = scale_of(space)
        self.weight = nn.Parameter(torch.zeros(self.width, inputs))
        self.bias = nn.Parameter(torch.zeros(self.width, 1))
        self.log_std = nn.Parameter(torch.full((self.width, 1), float(log_std)))

    def forward(self, hidden: Tensor) -> Tensor:
        """Means by dimension and sample."""
        return torch.addmm(self.bias, self.weight, hidden)

    def choose(self, means: Tensor, random: np.random.Generator | None) -> Array:
        noise = np.float32(0) if random is None else random.standard_normal(means.shape, np.float32)
        return np.asarray(means.cpu().numpy() + noise * self.log_std.exp().cpu().numpy()).T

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


class Layers(nn.ModuleList):
    """Linear layers, each normalised before its ReLU, or a high learning rate would kill units."""

    def __init__(self, *sizes: int) -> None:
        super().__init__(map(nn.Linear, sizes, sizes[1:]))

    def forward(self, hidden: Tensor) -> Tensor:
        """The last layer's outputs, a column for each sample."""
        layer: Any
        for layer in self:
            hidden = torch.addmm(layer.bias.unsqueeze(1), layer.weight, hidden)
            # This normalises each column, which is a sample, so it is layer normalisation.
            hidden = torch.batch_norm(hidden, None, None, None, None, True, 0, 1e-5, False).relu_()
        return hidden


class GRUSteps(torch.autograd.Function):
    """Steps of `nn.GRUCell` and their gradient in NumPy, which takes a third less time.

    With a = U x + c and b = W h + d, each cut in three: r = σ(a₁ + b₁), z = σ(a₂ + b₂),
    n = tanh(a₃ + r b₃), and the next state is n + z (h - n).
    """

    @staticmethod
    def forward(context: Any, *tensors: Tensor) -> Tensor:
        inputs, h, u, w, c, d = (each.detach().numpy() for each in tensors)
        h, size = np.ascontiguousarray(h), len(h)
        c, d = (bias[:, None].repeat(h.shape[1], 1) for bias in (c, d))
        context.weights, context.steps = (u, w), []
        states = np.empty((size, *inputs.shape[1:]), np.float32)
        for step, x in enumerate(np.ascontiguousarray(inputs.swapaxes(0, 1))):
            a, b = u @ x, w @ h
            a += c
            b += d
            gates = torch.from_numpy(a[:-size] + b[:-size]).sigmoid_().numpy()
            r, z = gates[:size], gates[size:]
            recalled = r * b[-size:]
            n = np.tanh(a[-size:] + recalled)
            kept = z * (h - n)
            context.steps.append((x, h, r, z, n, recalled, kept))
            h = states[:, step] = n + kept
        return torch.from_numpy(states)

    @staticmethod
    def backward(context: Any, *by_states: Tensor) -> tuple[Tensor, ...]:
        """`by_x` is the derivative of the loss by x."""
        (u, w), by_state = context.weights, by_states[0].numpy()
        by_inputs = np.empty((u.shape[1], *by_state.shape[1:]), np.float32)
        by_h, by_u, by_w, by_c, by_d = map(np.zeros_like, (by_state[:, 0], u, w, u[:, 0], w[:, 0]))
        ones = np.ones(by_h.shape[1], np.float32)
        for step, (x, h, r, z, n, recalled, kept) in reversed(list(enumerate(context.steps))):
            by_h += by_state[:, step]
            by_n = by_h * (1 - z)
            by_a3 = by_n * (1 - n * n)
            by_b3 = by_a3 * r
            by_b = np.concatenate([(by_a3 - by_b3) * recalled, by_n * kept, by_b3])
            by_w += by_b @ h.T
            by_d += by_b @ ones
            by_h = w.T @ by_b + (by_h - by_n)
            by_a = by_b
            by_a[-len(h) :] = by_a3
            by_u += by_a @ x.T
            by_c += by_a @ ones
            by_inputs[:, step] = u.T @ by_a
        return tuple(map(torch.from_numpy, (by_inputs, by_h, by_u, by_w, by_c, by_d)))


class GRU(nn.GRUCell):
    """A GRU over several steps."""

    def run(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The inputs and then the outputs, by unit, step and env, and the last state."""
        if inputs.is_cpu and NUMPY_HAS_ONE_THREAD:
            outputs = GRUSteps.apply(inputs, state, *self.parameters())  # type: ignore[no-untyped-call]
        else:
            rows = state.T
            steps = [rows := self.forward(step, rows) for step in inputs.permute(1, 2, 0)]
            outputs = torch.stack(steps).permute(2, 0, 1)
        return torch.cat([inputs, outputs]), outputs[:, -1]


class LSTM(nn.LSTM):
    """The same for an LSTM, whose state is its two parts joined."""

    def run(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        rows = inputs.flatten(1).T.contiguous().view(*inputs.shape[1:], -1)
        outputs, parts = self(rows, [part.contiguous() for part in state.T[None].chunk(2, 2)])
        return torch.cat([rows, outputs], 2).permute(2, 0, 1), torch.cat(parts, 2)[0].T


class Memory(NamedTuple):
    """What a memory carries to its next step, a row for each env. With none the rows are empty."""

    state: Array
    last_action: Array

    def cleared(self, starts: Array) -> "Memory":
        """This memory, blank in the rows whose episode has just begun."""
        return Memory(*(part * ~starts[:, None] for part in self)) if starts.any() else self


class Network(nn.Module):
    """One trunk, and perhaps a memory, under both the policy and the value."""

    def __init__(self, env: Env, config: Config) -> None:
        super().__init__()
        observations = cast(spaces.Box, env.observation_space)
        actions = cast("spaces.Box | spaces.Discrete[Any] | spaces.MultiDiscrete", env.action_space)
        self.shape = observations.shape
        self.device = torch.device(config.device)
        self.encoder = Encoder(observations, config.fourier_order, config.sees)
        size = config.memory_size
        outputs = config.hidden_sizes[-1] + size
        self.policy = (
            GaussianHead(outputs, actions, config.log_std_init)
            if isinstance(actions, spaces.Box)
            else CategoricalHead(outputs, actions)
        )
        self.value = nn.Linear(outputs, 1)
        kind, parts = {"gru": (GRU, 1), "lstm": (LSTM, 2)}[config.memory]
        self.memory_sizes = parts * size, self.policy.width if size else 0
        self.layers = Layers(self.encoder.size + self.memory_sizes[1], *config.hidden_sizes)
        self.memory_name = config.memory if size else ""
        if size:
            self.add_module(config.memory, kind(config.hidden_sizes[-1], size))

    def blank_memory(self, rows: int) -> Memory:
        """The memory with which episodes start."""
        return Memory(*(np.zeros((rows, size), np.float32) for size in self.memory_sizes))

    def tensor(self, array: Array) -> Tensor:
        """`array` on the network's device."""
        return torch.from_numpy(array).to(self.device)

    def checked(self, observations: ArrayLike) -> Array:
        """A copy of the observations, as flat rows."""
        batch = np.array(observations, np.float32)
        if batch.shape[1:] != self.shape:
            raise ValueError(f"expected observations of shape {self.shape}, got {batch.shape[1:]}")
        if not np.isfinite(batch).all():
            raise ValueError("an observation must be finite")
        return batch.reshape(len(batch), -1)

    def forward(
        self, observations: Array, memory: Memory, starts: Array | None = None
    ) -> tuple[Tensor, Array]:
        """What the heads read, and the memory's next state.

        The observations and last actions are those of one step of each env, or of as many steps as
        `starts` has rows. `memory.state` is from before the first.
        """
        hidden = self.layers.forward(self.tensor(self.encoder(observations, memory.last_action)))
        if not self.memory_name:
            return hidden, memory.state
        core: GRU | LSTM = getattr(self, self.memory_name)
        state = self.tensor(memory.state.T)
        steps = hidden.view(len(hidden), -1, len(memory.state))
        if starts is None or not starts[1:].any():
            outputs, state = core.run(steps, state)
        else:  # The memory takes all the steps up to one at which some episode starts.
            cuts = np.flatnonzero(starts[1:].any(1)) + 1
            stretches = []
            for first, stop in pairwise([0, *cuts, len(starts)]):
                outputs, state = core.run(steps[:, first:stop], state * self.tensor(~starts[first]))
                stretches.append(outputs)
            outputs = torch.cat(stretches, 1)
        return outputs.flatten(1), state.detach().cpu().numpy().T

    def values(self, hidden: Tensor, observations: Array) -> Tensor:
        """The value of each sample."""
        return torch.addmm(self.value.bias, self.value.weight, hidden).view(-1)

    def remember(self, state: Array, actions: Array) -> Memory:
        """The memory after a step."""
        return Memory(state, self.policy.encode(actions) if self.memory_name else state)


class Rollout(NamedTuple):
    """Experience, by step and then by sequence."""

    states: Array  # The memory's, before the first step only.
    observations: Array
    last_actions: Array
    starts: Array
    actions: Array
    log_probabilities: Array
    advantages: Array
    returns: Array


class Collector:
    """Gathers an agent's rollouts from envs that reset in the same step as they end.

    It never steps the envs itself, so two collectors can play one game. Call `act` and `record`
    in turn, and `finish` after each multiple of `n_steps` steps. With `next_step`, the envs spend
    the step after an episode's end on their reset, and that step has an advantage of 0.
    """

    def __init__(self, agent: "PPO", observations: Array, next_step: bool = False) -> None:
        self.agent = agent
        self.network = agent.network
        self.next_step = next_step
        self.observations = self.network.checked(observations)
        self.memory = self.network.blank_memory(len(observations))
        self.starts = np.ones(len(observations), bool)
        self.resetting = ~self.starts
        # Each of these lists gains an entry at each step.
        self.states: list[Array] = []
        self.outputs: list[tuple[Tensor, Tensor]] = []
        self.decisions: list[tuple[Array, Array, Array, Array]] = []
        self.outcomes: list[tuple[Array, Array, Array, Array]] = []

    @torch.inference_mode()
    def act(self) -> Array:
        """Sample an action for each env."""
        network, policy = self.network, self.network.policy
        hidden, state = network.forward(self.observations, self.memory)
        distribution = policy.forward(hidden)
        actions = policy.choose(distribution, self.agent.random)
        self.states.append(self.memory.state)
        self.outputs.append((distribution, network.values(hidden, self.observations)))
        self.decisions.append((self.observations, self.memory.last_action, self.starts, actions))
        self.memory = network.remember(state, actions)
        return policy.for_env(actions)

    def record(
        self,
        observations: Array,
        rewards: Array,
        terminated: Array,
        truncated: Array,
        finals: Array | Mapping[int, Array],
    ) -> None:
        """Note what the envs returned. `finals[i]` is the last observation of an env that ended."""
        self.observations = self.network.checked(observations)
        self.starts = terminated | truncated | self.resetting
        final_values = np.zeros(len(rewards), np.float32)
        if self.starts.any():
            if len(cut := np.flatnonzero(truncated & ~terminated)):
                # A time limit ended these episodes, and what would have followed still counts.
                memory = Memory(*(part[cut] for part in self.memory))
                last = self.network.checked([finals[row] for row in cut.tolist()])
                final_values[cut] = self.values(last, memory)
            self.memory = self.memory.cleared(self.starts)
        rewards = np.array(rewards, np.float32)
        self.outcomes.append((rewards, self.starts, final_values, self.resetting))
        if self.next_step:
            self.resetting = terminated | truncated

    @torch.inference_mode()
    def values(self, observations: Array, memory: Memory) -> Array:
        """The value of each flat observation, by the network as it stands."""
        hidden, _ = self.network.forward(observations, memory)
        return self.network.values(hidden, observations).cpu().numpy()

    @torch.inference_mode()
    def finish(self) -> Rollout:
        """The steps since the last call, with generalised advantage estimates."""
        config, network = self.agent.config, self.network
        if not self.outcomes or len(self.outcomes) % config.n_steps:
            raise ValueError(f"a rollout takes a multiple of n_steps={config.n_steps} steps")
        rewards, ended, final_values, resets = map(np.array, zip(*self.outcomes, strict=True))
        decisions = [np.array(column) for column in zip(*self.decisions, strict=True)]
        distribution, estimates = (torch.cat(each, -1) for each in zip(*self.outputs, strict=True))
        states = np.concatenate(self.states[:: config.n_steps])[None]
        self.states, self.outputs, self.decisions, self.outcomes = [], [], [], []
        actions = network.tensor(decisions[-1].reshape(rewards.size, -1))
        drawn = network.policy.log_probability(distribution, actions)
        log_p, values = (each.cpu().numpy().reshape(rewards.shape) for each in (drawn, estimates))

        last = self.values(self.observations, self.memory)
        following = np.where(ended, final_values, np.vstack([values[1:], last]))
        advantages = self.agent.normalized(rewards) + config.gamma * following - values
        advantages[resets] = 0
        traces = np.float32(config.gamma * config.gae_lambda) * ~ended
        for step in reversed(range(len(advantages) - 1)):
            advantages[step] += traces[step] * advantages[step + 1]

        columns = [*decisions, log_p, advantages, advantages + values]
        if (count := len(rewards) // config.n_steps) > 1:
            columns = [np.concatenate(np.split(column, count), 1) for column in columns]
        return Rollout(states, *columns)


def is_as_made(env: Env) -> bool:
    """Whether it is just what `gym.make` returns, with no wrapper or method of the user's."""
    layers: list[Any] = [env]
    while type(layers[-1]) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
        layers.append(layers[-1].env)
    patched = any({"step", "reset"} & vars(layer).keys() for layer in layers)
    limits = sum(type(layer) is TimeLimit for layer in layers)  # A spec shows only the outermost.
    bare = isinstance(layers[-1], gym.Env) and not isinstance(layers[-1], gym.Wrapper)
    return bare and limits < 2 and not patched


def is_as_registered(env: Env, spec: EnvSpec) -> bool:
    """Whether it equals a new env of its id, in its spec and after a reset in every attribute."""
    if spec.id not in gym.registry:
        return False
    with closing(deepcopy(env)) as own, closing(gym.make(spec.id)) as new:
        own.reset(seed=0)
        new.reset(seed=0)
        found, expected = (vars(each.unwrapped) | {"_np_random": 0} for each in (own, new))
        return (new.spec, expected.keys()) == (spec, found.keys()) and all(
            not isinstance(value, dict) and np.array_equal(value, expected[name])
            for name, value in found.items()
        )


@contextmanager
def training_envs(
    env: Env, count: int, mode: AutoresetMode = AutoresetMode.SAME_STEP
) -> Iterator[Envs]:
    """`count` copies of `env`, or `env` alone if copies would not be the same.

    They reset in this `mode`, except that another library's vector env resets in the next step.
    """
    # A radarjam env cannot be changed once it is made, so its spec describes it. Another may be.
    ours = env.spec is not None and str(env.spec.entry_point).startswith("radarjam_")
    if env.spec is None or not is_as_made(env) or (env.render_mode and not ours):
        yield SyncVectorEnv([lambda: env], autoreset_mode=mode)
        return
    envs: Envs | None = None
    if env.spec.vector_entry_point and ours:
        quiet: dict[str, Any] = {"render_mode": None} if env.spec.kwargs.get("render_mode") else {}
        envs = gym.make_vec(env.spec, count, autoreset_mode=mode, **quiet)
    elif env.spec.vector_entry_point and is_as_registered(env, env.spec):
        envs = gym.make_vec(env.spec, count)
        if envs.metadata.get("autoreset_mode") is not AutoresetMode.NEXT_STEP:
            envs.close()
            envs = None
    envs = envs or SyncVectorEnv([lambda: deepcopy(env)] * count, autoreset_mode=mode)
    with closing(envs):
        yield envs


class PPO:
    """An agent for `Box` observations, and `Discrete`, `MultiDiscrete` or `Box` actions."""

    preset: ClassVar[dict[str, Any]] = {}
    """Settings that differ from `Config`'s defaults."""

    config_type: ClassVar[type[Config]] = Config
    network_type: ClassVar[type[Network]] = Network

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        self.env = env
        self.config = self.config_type(**self.preset | settings)
        self.random = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):  # Layers draw their weights from the global one.
            torch.default_generator.manual_seed(int(self.random.integers(2**63)))
            self.network = self.network_type(env, self.config).to(self.config.device)
        self.memory = self.network.blank_memory(1)
        self.batch_memory = self.network.blank_memory(0)
        self.sampling = True
        self.reward_squares = 0.0
        self.reward_count = 0

    def act(self, observation: ArrayLike) -> Any:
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
        hidden, state = self.network(self.network.checked(observations), memory)
        actions = policy.choose(policy(hidden), self.random if self.sampling else None)
        return policy.for_env(actions), self.network.remember(state, actions)

    @torch.inference_mode()
    def probabilities(self, observations: Array) -> list[Array]:
        """For each dimension of the action, its distribution in each row, with a blank memory."""
        policy = self.network.policy
        if not isinstance(policy, CategoricalHead):
            raise ValueError("only discrete actions have probabilities")
        rows = self.network.checked(observations)
        hidden, _ = self.network(rows, self.network.blank_memory(len(rows)))
        padded = policy(hidden).cpu().double().softmax(1).numpy()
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
        with self.training_envs(sequences) as envs:
            turns = max(1, sequences // envs.num_envs)  # A lone env plays the sequences in turn.
            updates = available // (turns * envs.num_envs)
            observations, _ = envs.reset(seed=int(self.random.integers(2**31)))
            next_step = envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
            collector = Collector(self, observations, next_step)
            for done in range(updates):
                self.update(self.collect(envs, collector, turns * config.n_steps), done / updates)

    def training_envs(self, count: int) -> AbstractContextManager[Envs]:
        """The envs on which it trains."""
        return training_envs(self.env, count)

    def collect(self, envs: Envs, collector: Collector, steps: int) -> Rollout:
        """Step `envs` this many times."""
        for _ in range(steps):
            observations, rewards, terminated, truncated, infos = envs.step(collector.act())
            finals: Any = infos.get("final_obs", observations)
            collector.record(observations, rewards, terminated, truncated, finals)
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
        config = self.config
        self.optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - progress**4)
        sequences = rollout.starts.shape[1]
        size = math.ceil(sequences / config.n_minibatches)
        for _ in range(config.n_epochs):
            order = self.random.permutation(sequences)
            for chosen in np.split(order, range(size, sequences, size)):
                self.descend(self.loss(Rollout(*(column.take(chosen, 1) for column in rollout))))

    def descend(self, loss: Tensor) -> None:
        """Take a step down the gradient, whose length is cut to `max_grad_norm`."""
        weights = self.optimizer.param_groups[0]["params"]
        gradients = torch.autograd.grad(loss, weights)
        length = float(torch.cat([each.flatten() for each in gradients]).norm())
        scale = self.config.max_grad_norm / (length + 1e-6)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = (gradient * scale if scale < 1 else gradient).contiguous()
        self.optimizer.step()

    def loss(self, batch: Rollout) -> Tensor:
        """The value's squared error, less the clipped surrogate and a bonus for exploring."""
        config, network, policy = self.config, self.network, self.network.policy
        observations, last_actions, actions = (
            column.reshape(batch.starts.size, column.shape[2])
            for column in (batch.observations, batch.last_actions, batch.actions)
        )
        memory = Memory(batch.states[0], last_actions)
        hidden, _ = network.forward(observations, memory, batch.starts)
        distribution = policy.forward(hidden)
        log_p = policy.log_probability(distribution, network.tensor(actions))
        ratios = (log_p - network.tensor(batch.log_probabilities.ravel())).exp()
        advantages = batch.advantages.ravel() - batch.advantages.mean()
        advantages /= advantages.std() + 1e-8
        # Clipping leaves no gradient where a ratio has moved far enough the way its advantage asks.
        moved = (ratios.detach().cpu().numpy() - 1) * np.sign(advantages)
        surrogate = ratios @ network.tensor(advantages * (moved <= config.clip_range) / len(moved))
        values = network.values(hidden, observations)
        error = nn.functional.mse_loss(values, network.tensor(batch.returns.ravel()))
        return config.vf_coef * error - surrogate - policy.exploration_bonus(distribution, config)


class RecurrentPPO(PPO):
    """PPO with a GRU, which also sees its last action."""

    preset: ClassVar[dict[str, Any]] = {"memory_size": 32}
