"""Deep recurrent Q-learning (Hausknecht and Stone, 2015), with a GRU, an LSTM or no memory.

This file needs only torch, NumPy and Gymnasium. To start an agent of your own, copy it and run
`radarjam bench --agent copy.py:DRQN`.

`DRQN.learn` alternates two things: a `Replay` cuts what the envs return into sequences, and a
`Trainer` fits the `Network` to some of them. A sequence is replayed from the memory with which it
was played (Kapturowski et al., 2019). Its targets are Peng's Q(λ) returns, with double Q-learning.
"""

import copy
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from torch import Tensor, nn

Array: TypeAlias = np.ndarray[Any, Any]
Envs: TypeAlias = gym.vector.VectorEnv[Any, Any, Any]


@dataclass(frozen=True)
class Config:
    """The settings, which `DRQN` takes as keywords. The defaults suit rewards near 1 a step."""

    memory: Literal["none", "gru", "lstm"] = "lstm"
    memory_size: int = 64  # With no memory, a plain layer of this size takes its place.
    hidden_size: int = 64  # The layer before the memory.
    sees: tuple[int, ...] = ()  # The places in an observation that it reads. The default is all.
    fourier_order: int = 0  # See `Network.encode`.
    n_envs: int = 16
    sequence_length: int = 20  # Gradients reach this far back.
    replay_size: int = 100_000  # In steps.
    replay_ratio: float = 4.0  # How often a step is replayed, on average.
    batch_size: int = 16  # In sequences.
    learning_rate: float = 0.002  # It falls to 0 towards the end of each call of `learn`.
    weight_decay: float = 0.01
    max_grad_norm: float = 1.0
    gamma: float = 0.95
    trace_decay: float = 0.6  # λ. With 0 the targets are those of one-step Q-learning.
    target_rate: float = 0.05  # How far each update moves the target network to the trained one.
    reward_scale: float = 1.0
    value_range: tuple[float, float] | None = None  # See `Network.values`.
    epsilon: float = 0.05  # The share of actions that are uniform. It starts at 1 ...
    epsilon_decay: float = 0.2  # ... and falls over this share of each call of `learn`.
    temperature: float = 0.0  # Other actions are drawn from a softmax of the network's outputs.
    sample_after_eval: bool | None = None  # None samples only where a game says that play is mixed.
    device: str = "cpu"


class Memory(NamedTuple):
    """What the agent carries to its next step, a row for each env. An episode starts with zeros."""

    state: Array  # The recurrent layer's. An LSTM's two parts lie side by side.
    last_action: Array  # Counted from 1.

    def rows(self, rows: Array) -> "Memory":
        return Memory(self.state[rows], self.last_action[rows])

    def clear(self, rows: Array) -> None:
        self.state[rows] = 0
        self.last_action[rows] = 0


class Network(nn.Module):
    """One layer, the memory, and an output for each action."""

    centre: Tensor
    radius: Tensor
    frequencies: Tensor
    action_codes: Tensor

    def __init__(self, observations: spaces.Box, actions: int, config: Config) -> None:
        super().__init__()
        self.shape, self.value_range = observations.shape, config.value_range
        self.places = np.array(config.sees or range(observations.low.size))
        low = observations.low.ravel()[self.places].astype(float)
        high = observations.high.ravel()[self.places].astype(float)
        bounded = (low < high) & (high - low < 1e6)  # Some envs write a huge number for infinity.
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        orders = np.arange(1, config.fourier_order + 1) * math.pi / 2
        constants = {
            "centre": (high + low) / 2,
            "radius": (high - low) / 2,
            "frequencies": np.kron(np.eye(len(low))[:, bounded], orders[None]),
            "action_codes": np.eye(actions + 1)[:, 1 : 1 if config.memory == "none" else None],
        }
        for name, constant in constants.items():
            self.register_buffer(name, torch.tensor(constant).float(), persistent=False)

        inputs = len(low) + self.frequencies.shape[1] + self.action_codes.shape[1]
        layer, parts = {"none": (nn.Linear, 0), "gru": (nn.GRU, 1), "lstm": (nn.LSTM, 2)}[
            config.memory
        ]
        self.state_size = parts * config.memory_size
        self.first = nn.Linear(inputs, config.hidden_size)
        self.core = layer(config.hidden_size, config.memory_size)
        self.head = nn.Linear(config.memory_size, 1 + actions)

    def blank_memory(self, rows: int) -> Memory:
        return Memory(np.zeros((rows, self.state_size), np.float32), np.zeros(rows, np.int64))

    def tensors(self, *arrays: Array) -> list[Tensor]:
        return [torch.as_tensor(array, device=self.centre.device) for array in arrays]

    def select(self, observations: Any) -> Array:
        """The places that it sees, a row for each observation."""
        batch = np.asarray(observations, np.float32)
        if batch.shape[1:] != self.shape:
            raise ValueError(f"expected observations of shape {self.shape}, got {batch.shape[1:]}")
        if not np.isfinite(batch).all():
            raise ValueError("an observation must be finite")
        return batch.reshape(len(batch), -1).take(self.places, 1)

    def encode(self, seen: Tensor, last_actions: Tensor) -> Tensor:
        """The inputs: each element, cosines of the bounded ones, and for a memory the last action.

        A number that stands for one of several categories is hard for a small network to decode.
        With cos(kπu) for k up to n, where u runs from 0 to 1 over its bounds, one layer can give
        n + 1 of its values any outputs at all.
        """
        scaled = (seen - self.centre) / self.radius
        cosines = ((scaled + 1) @ self.frequencies).cos_()
        codes = nn.functional.embedding(last_actions, self.action_codes)
        return torch.cat([scaled, cosines, codes], -1)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs by step, row and action, and the state after the last step."""
        hidden = self.first(inputs)
        hidden = torch.layer_norm(hidden, hidden.shape[-1:]).relu_()
        if isinstance(self.core, nn.LSTM):
            parts = tuple(part.contiguous() for part in state[None].chunk(2, -1))
            hidden, parts = self.core(hidden, parts)
            state = torch.cat(parts, -1)[0]
        elif isinstance(self.core, nn.GRU):
            hidden, (state,) = self.core(hidden, state[None])
        else:
            hidden = self.core(hidden).relu_()
        outputs = self.head(hidden)
        return outputs[..., :1] + outputs[..., 1:], state  # All actions share the first term.

    def values(self, outputs: Tensor) -> Tensor:
        """The action values, which are the outputs themselves unless there is a `value_range`.

        With one, an output is the log-odds of a value's place in that range, and is trained by
        cross-entropy. That learns far sooner where rewards are rare hits among misses.
        """
        if self.value_range is None:
            return outputs
        low, high = self.value_range
        return low + (high - low) * outputs.sigmoid()

    def errors(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The loss of each output. It is least where the value is the mean of its targets."""
        if self.value_range is None:
            return (outputs - targets).square()
        low, high = self.value_range
        shares = ((targets - low) / (high - low)).clamp(0, 1)
        return nn.functional.binary_cross_entropy_with_logits(outputs, shares, reduction="none")


class Sequences(NamedTuple):
    """Runs of steps, a row each. None crosses an episode's end, so some end in padding."""

    seen: Array  # Before each step, and after the last.
    last_actions: Array  # Likewise, so step t's own action is at t + 1.
    rewards: Array
    states: Array  # The memory's, before the first step.
    lengths: Array
    terminated: Array  # Nothing follows the last step. After a time limit, something would have.

    @classmethod
    def zeros(cls, count: int, length: int, network: Network) -> "Sequences":
        return cls(
            np.zeros((count, length + 1, len(network.places)), np.float32),
            np.zeros((count, length + 1), np.int64),
            np.zeros((count, length), np.float32),
            np.zeros((count, network.state_size), np.float32),
            np.zeros(count, np.int64),
            np.zeros(count, bool),
        )


class Replay:
    """The latest finished sequences, and for each env the one that it is adding to."""

    def __init__(self, envs: int, capacity: int, length: int, network: Network) -> None:
        self.length, self.capacity, self.count = length, max(capacity, envs), 0
        self.open = Sequences.zeros(envs, length, network)
        self.finished = Sequences.zeros(self.capacity, length, network)

    def begin(self, rows: Array, seen: Array, memory: Memory) -> None:
        """Open a new sequence in each of these envs."""
        self.open.seen[rows, 0] = seen[rows]
        self.open.states[rows], self.open.last_actions[rows, 0] = memory.rows(rows)
        self.open.lengths[rows] = 0

    def add(
        self,
        rows: Array,
        seen: Array,
        memory: Memory,
        rewards: Array,
        terminated: Array,
        ended: Array,
    ) -> None:
        """Note a step of these envs. The other arguments hold what followed it, for every env."""
        steps = self.open.lengths[rows]
        self.open.seen[rows, steps + 1] = seen[rows]
        self.open.last_actions[rows, steps + 1] = memory.last_action[rows]
        self.open.rewards[rows, steps] = rewards[rows]
        self.open.lengths[rows] = steps + 1
        if len(full := rows[ended[rows] | (steps + 1 == self.length)]):
            self.open.terminated[full] = terminated[full]
            places = (self.count + np.arange(len(full))) % self.capacity
            for kept, column in zip(self.finished, self.open, strict=True):
                kept[places] = column[full]
            self.count += len(full)
            self.begin(full, seen, memory)

    def sample(self, count: int, random: np.random.Generator) -> Sequences:
        chosen = random.integers(min(self.count, self.capacity), size=count)
        return Sequences(*(column[chosen] for column in self.finished))


class Trainer:
    """Fits a network to sequences. It holds the optimiser and the target network."""

    def __init__(self, network: Network, config: Config) -> None:
        self.network, self.config = network, config
        self.target = copy.deepcopy(network).requires_grad_(False)
        self.weights = list(network.parameters())
        self.optimizer = torch.optim.AdamW(
            self.weights, betas=(0.9, 0.99), weight_decay=config.weight_decay, fused=True
        )
        steps = np.arange(config.sequence_length)
        traces = np.triu((config.gamma * config.trace_decay) ** abs(steps - steps[:, None]))
        self.steps, self.traces = network.tensors(steps[:, None], traces.astype(np.float32))

    def returns(
        self, rewards: Tensor, following: Tensor, lengths: Tensor, terminated: Tensor
    ) -> Tensor:
        """Q(λ) returns by step and sequence, from the value of the state that follows each step.

        G(t) = r(t) + γ ((1 - λ) V(t + 1) + λ G(t + 1)), and a last step has only r(t) + γ V(t + 1).
        """
        weights = torch.where(self.steps + 1 == lengths, ~terminated, 1 - self.config.trace_decay)
        terms = rewards + self.config.gamma * weights * following
        return self.traces @ (terms * (self.steps < lengths))

    def loss(self, batch: Sequences) -> Tensor:
        """The mean error of the values of the actions that were taken."""
        network = self.network
        seen, last_actions, rewards, states, lengths, terminated = network.tensors(*batch)
        inputs = network.encode(seen.transpose(0, 1), last_actions.T)
        outputs, _ = network(inputs, states)
        targets = rewards.T
        if self.config.gamma:
            best = outputs[1:].argmax(-1, keepdim=True)
            following = network.values(self.target(inputs, states)[0][1:].gather(-1, best)[..., 0])
            targets = self.returns(targets, following, lengths, terminated)
        actions = (last_actions.T[1:, :, None] - 1).clamp(min=0)  # Padding may hold no action.
        errors = network.errors(outputs[:-1].gather(-1, actions)[..., 0], targets)
        return (errors * (self.steps < lengths)).sum() / lengths.sum()

    def update(self, batch: Sequences, progress: float = 0.0) -> None:
        """Improve the network. The learning rate falls to 0 as `progress` goes from 0 to 1."""
        config = self.config
        self.optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - progress**4)
        self.optimizer.zero_grad()
        torch.autograd.backward(self.loss(batch))
        nn.utils.clip_grad_norm_(self.weights, config.max_grad_norm, foreach=True)
        self.optimizer.step()
        for slow, weight in zip(self.target.parameters(), self.weights, strict=True):
            slow.lerp_(weight.detach(), config.target_rate)


def is_as_made(env: Any) -> bool:
    """Whether it is just what `gym.make` returns, with no wrapper or method of the user's."""
    layers = [env]
    while type(layers[-1]) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
        layers.append(layers[-1].env)
    patched = any({"step", "reset"} & vars(layer).keys() for layer in layers)
    limits = sum(type(layer) is TimeLimit for layer in layers)  # A spec shows only the outermost.
    bare = isinstance(layers[-1], gym.Env) and not isinstance(layers[-1], gym.Wrapper)
    return env.spec is not None and bare and limits < 2 and not patched


@contextmanager
def training_envs(env: Any, count: int) -> Iterator[Envs]:
    """`count` copies of `env`, or `env` alone if copies would not be the same.

    As is Gymnasium's default, each spends the step after an episode's end on its reset.
    """
    # A radarjam env cannot be changed once it is made, so its spec describes it. Another may be.
    native = type(env.unwrapped).__module__.startswith("radarjam_")
    if not is_as_made(env) or (env.render_mode and not native):
        yield SyncVectorEnv([lambda: env])
        return
    envs: Envs
    if native:
        quiet: dict[str, Any] = {"render_mode": None} if env.spec.kwargs.get("render_mode") else {}
        envs = gym.make_vec(env.spec, count, **quiet)
    else:
        envs = SyncVectorEnv([lambda: copy.deepcopy(env)] * count)
    with closing(envs):
        yield envs


class DRQN:
    """An agent for `Box` observations and `Discrete` actions."""

    action_space = spaces.Discrete
    """Tells `radarjam bench` which form of a task to give it."""

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        self.env, self.config = env, Config(**settings)
        self.random = np.random.default_rng(seed)
        self.first_action = int(env.action_space.start)
        with torch.random.fork_rng(devices=[]):  # Layers draw their weights from the global one.
            torch.default_generator.manual_seed(int(self.random.integers(2**63)))
            self.network = Network(env.observation_space, int(env.action_space.n), self.config)
        self.network.to(self.config.device)
        self.memory, self.batch_memory = self.network.blank_memory(1), self.network.blank_memory(0)
        self.sampling = True

    def act(self, observation: Any) -> int:
        """The action for one observation."""
        seen = self.network.select(np.asarray(observation)[None])
        actions, self.memory = self.choose(seen, self.memory, self._epsilon())
        return int(actions[0])

    def act_batch(self, observations: Array, starts: Array, rows: Array | None = None) -> Array:
        """An action for each observation. `starts` marks those whose episode has just begun.

        `rows` numbers the envs that they come from, by default from 0 up. Each has its own memory.
        """
        if np.shape(starts) != (len(observations),):
            raise ValueError(f"starts must be {len(observations)} booleans, one for each row")
        rows = np.arange(len(observations)) if rows is None else np.asarray(rows)
        if (missing := rows.max() + 1 - len(self.batch_memory.state)) > 0:
            pairs = zip(self.batch_memory, self.network.blank_memory(missing), strict=True)
            self.batch_memory = Memory(*map(np.concatenate, pairs))
        before = self.batch_memory.rows(rows)
        before.clear(np.asarray(starts, bool))
        actions, after = self.choose(self.network.select(observations), before, self._epsilon())
        self.batch_memory.state[rows], self.batch_memory.last_action[rows] = after
        return actions

    def _epsilon(self) -> float | None:
        return self.config.epsilon if self.sampling else None

    @torch.no_grad()
    def choose(self, seen: Array, memory: Memory, epsilon: float | None) -> tuple[Array, Memory]:
        """An action for each row, and the memory after it. With no `epsilon` it takes the best."""
        network = self.network
        observed, state, last_action = network.tensors(seen, *memory)
        outputs, state = network(network.encode(observed, last_action)[None], state)
        scores = outputs[0].cpu().numpy()
        if epsilon is not None:
            # The highest of scores with Gumbel noise is a draw from their softmax.
            noise = self.random.gumbel(size=scores.shape)
            uniform = self.random.random((len(scores), 1)) < epsilon
            scores = np.where(uniform, noise, scores + self.config.temperature * noise)
        actions = scores.argmax(1)
        return actions + self.first_action, Memory(state.cpu().numpy(), actions + 1)

    def reset(self) -> None:
        """An episode starts."""
        self.memory = self.network.blank_memory(1)

    def eval(self) -> None:
        """Training is over: take the best action from now on, unless play must be mixed."""
        chosen = self.config.sample_after_eval
        mixed = getattr(getattr(self.env.unwrapped, "seat", None), "mixed", False)
        self.sampling = mixed if chosen is None else chosen

    def learn(self, steps: int) -> None:
        """Train for up to `steps` steps. Each call starts with an empty replay."""
        config, network = self.config, self.network
        trainer, length = Trainer(network, config), config.sequence_length
        with training_envs(self.env, config.n_envs) as envs:
            replay = Replay(envs.num_envs, config.replay_size // length, length, network)
            replayed = 0
            for taken in self.collect(envs, replay, steps):
                while replay.count >= config.batch_size and replayed < config.replay_ratio * taken:
                    batch = replay.sample(config.batch_size, self.random)
                    trainer.update(batch, progress=taken / steps)
                    replayed += int(batch.lengths.sum())

    def collect(self, envs: Envs, replay: Replay, steps: int) -> Iterator[int]:
        """Play into `replay`. After each step of the envs, yield how many steps they have taken."""
        config, network = self.config, self.network
        seen = network.select(envs.reset(seed=int(self.random.integers(2**31)))[0])
        memory = network.blank_memory(envs.num_envs)
        replay.begin(np.arange(envs.num_envs), seen, memory)
        ended, taken = np.zeros(envs.num_envs, bool), 0
        while taken + len(playing := np.flatnonzero(~ended)) <= steps:
            decay_left = max(0, 1 - taken / max(1, config.epsilon_decay * steps))
            actions, memory = self.choose(seen, memory, max(config.epsilon, decay_left))
            observations, rewards, terminated, truncated, _ = envs.step(actions)
            if not np.isfinite(rewards).all():
                raise ValueError("the environment gave a reward that is not finite")
            seen = network.select(observations)
            if ended.any():  # These envs ignored their action, and began a new episode.
                memory.clear(ended)
                replay.begin(ended, seen, memory)
            ended = terminated | truncated
            replay.add(playing, seen, memory, rewards * config.reward_scale, terminated, ended)
            taken += len(playing)
            yield taken
