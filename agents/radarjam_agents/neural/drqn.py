"""Deep recurrent Q-learning (Hausknecht and Stone, 2015), with a GRU, an LSTM or no memory.

This file needs only torch, NumPy and Gymnasium. To start an agent of your own, copy it and run
`radarjam bench --agent copy.py:DRQN`.

`DRQN.learn` alternates two things: a `Replay` cuts what the envs return into sequences, and a
`Trainer` fits the `Network` to some of them. A sequence is replayed from the memory with which it
was played (Kapturowski et al., 2019). Its targets are Peng's Q(λ) returns, with double Q-learning.
"""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

Array: TypeAlias = np.ndarray[Any, Any]
Env: TypeAlias = gym.Env[Any, Any]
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
    temperature: float = 0.0  # Other actions are drawn from a softmax of their scores.
    sample_after_eval: bool | None = None  # None samples only where a game says that play is mixed.
    device: str = "cpu"


class Memory(NamedTuple):
    """What the agent carries to its next step, a row for each env. An episode starts with zeros."""

    state: Array  # The recurrent layer's. An LSTM's two parts lie side by side.
    last_action: Array  # Counted from 1.

    def rows(self, rows: Array) -> "Memory":
        """A copy of these rows."""
        return Memory(self.state[rows], self.last_action[rows])

    def clear(self, rows: Array) -> None:
        """Blank these rows in place."""
        self.state[rows] = 0
        self.last_action[rows] = 0


class Network(nn.Module):
    """One layer, the memory, and the outputs: one that all actions share, and one for each."""

    def __init__(self, observations: spaces.Box, actions: int, config: Config) -> None:
        super().__init__()
        self.shape = observations.shape
        self.value_range = config.value_range
        self.device = torch.device(config.device)
        self.places = np.array(config.sees or range(observations.low.size))
        low = observations.low.ravel()[self.places].astype(float)
        high = observations.high.ravel()[self.places].astype(float)
        bounded = (low < high) & (high - low < 1e6)  # Some envs write a huge number for infinity.
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        self.centre = ((high + low) / 2).astype(np.float32)
        self.radius = ((high - low) / 2).astype(np.float32)
        self.cosine_places = np.flatnonzero(bounded).repeat(config.fourier_order)
        orders = np.tile(np.arange(1, config.fourier_order + 1), bounded.sum())
        self.frequencies = (orders * math.pi / 2).astype(np.float32)
        codes = 0 if config.memory == "none" else actions
        self.action_codes = np.eye(actions + 1, codes, -1, np.float32)

        kinds = {"none": (nn.Linear, 0), "gru": (nn.GRU, 1), "lstm": (nn.LSTM, 2)}
        kind, parts = kinds[config.memory]
        self.state_size = parts * config.memory_size
        self.first = nn.Linear(len(low) + len(orders) + codes, config.hidden_size)
        self.core = kind(config.hidden_size, config.memory_size)
        self.head = nn.Linear(config.memory_size, 1 + actions)

    def blank_memory(self, rows: int) -> Memory:
        """The memory with which episodes start."""
        return Memory(np.zeros((rows, self.state_size), np.float32), np.zeros(rows, np.int64))

    def tensor(self, array: Array) -> Tensor:
        """`array` on the network's device."""
        return torch.from_numpy(array).to(self.device)

    def select(self, observations: ArrayLike) -> Array:
        """The places that it sees, a row for each observation."""
        batch = np.asarray(observations, np.float32)
        if batch.shape[1:] != self.shape:
            raise ValueError(f"expected observations of shape {self.shape}, got {batch.shape[1:]}")
        if not np.isfinite(batch).all():
            raise ValueError("an observation must be finite")
        return batch.reshape(len(batch), -1).take(self.places, 1)

    def encode(self, seen: Array, last_actions: Array) -> Tensor:
        """The inputs: each element, cosines of the bounded ones, and for a memory the last action.

        A number that stands for one of several categories is hard for a small network to decode.
        With cos(kπu) for k up to n, where u runs from 0 to 1 over its bounds, one layer can give
        n + 1 of its values any outputs at all.
        """
        scaled = (seen - self.centre) / self.radius
        cosines = np.cos((scaled.take(self.cosine_places, -1) + 1) * self.frequencies)
        codes = self.action_codes.take(last_actions, 0)
        return self.tensor(np.concatenate([scaled, cosines, codes], -1))

    def embed(self, inputs: Tensor) -> Tensor:
        """The first layer. Without the normalisation, a high learning rate kills units."""
        hidden = self.first(inputs)
        return torch.layer_norm(hidden, hidden.shape[-1:]).relu_()

    def forward(self, inputs: Tensor, state: Tensor) -> Tensor:
        """The outputs for whole sequences, by step and then by sequence."""
        hidden = self.embed(inputs)
        if isinstance(self.core, nn.LSTM):
            hidden, _ = self.core(hidden, [part.contiguous() for part in state[None].chunk(2, -1)])
        elif isinstance(self.core, nn.GRU):
            hidden, _ = self.core(hidden, state[None])
        else:
            hidden = self.core(hidden).relu()
        outputs: Tensor = self.head(hidden)
        return outputs

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs for one step, and the next state. A cell costs less to call than a layer."""
        if isinstance(self.core, nn.LSTM):
            parts = torch.lstm_cell(
                self.embed(inputs), state.chunk(2, 1), *self.core.all_weights[0]
            )
            return self.head(parts[0]), torch.cat(parts, 1)
        if isinstance(self.core, nn.GRU):
            state = torch.gru_cell(self.embed(inputs), state, *self.core.all_weights[0])
            return self.head(state), state
        return self.forward(inputs, state), state

    def scores(self, outputs: Tensor, actions: Array) -> Tensor:
        """The shared output plus that of each action, which is counted from 1."""
        places = np.zeros((*actions.shape, 2), np.int64)
        places[..., 1] = actions
        return outputs.gather(-1, self.tensor(places)).sum(-1)

    def values(self, scores: Tensor) -> Tensor:
        """The action values, which are the scores themselves unless there is a `value_range`.

        With one, a score is the log-odds of a value's place in that range, and is trained by
        cross-entropy. That learns far sooner where rewards are rare hits among misses.
        """
        if self.value_range is None:
            return scores
        low, high = self.value_range
        return low + (high - low) * scores.sigmoid()

    def errors(self, scores: Tensor, targets: Tensor) -> Tensor:
        """The loss of each score. It is least where the value is the mean of its targets."""
        if self.value_range is None:
            return nn.functional.mse_loss(scores, targets, reduction="none")
        low, high = self.value_range
        shares = ((targets - low) / (high - low)).clamp(0, 1)
        return nn.functional.binary_cross_entropy_with_logits(scores, shares, reduction="none")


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
        """Room for `count` sequences of up to `length` steps."""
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
        self.length = length
        self.capacity = max(capacity, envs)
        self.count = 0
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
        """Finished sequences, drawn uniformly with replacement."""
        chosen = random.integers(min(self.count, self.capacity), size=count)
        return Sequences(*(column[chosen] for column in self.finished))


class Trainer:
    """Fits a network to sequences. It holds the optimiser and the target network."""

    def __init__(self, network: Network, config: Config) -> None:
        self.network = network
        self.config = config
        self.target = deepcopy(network).requires_grad_(False)
        self.weights = list(network.parameters())
        self.target_weights = list(self.target.parameters())
        self.follow = get_ema_multi_avg_fn(1 - config.target_rate)  # type: ignore[no-untyped-call]
        self.optimizer = torch.optim.AdamW(
            self.weights, betas=(0.9, 0.99), weight_decay=config.weight_decay, fused=True
        )
        self.steps = np.arange(config.sequence_length)[:, None]
        self.traces = np.triu((config.gamma * config.trace_decay) ** abs(self.steps - self.steps.T))

    def returns(self, rewards: Array, following: Array, lengths: Array, terminated: Array) -> Array:
        """Q(λ) returns by step and sequence, from the value of the state that follows each step.

        G(t) = r(t) + γ ((1 - λ) V(t + 1) + λ G(t + 1)), and a last step has only r(t) + γ V(t + 1).
        """
        weights = np.where(self.steps + 1 == lengths, ~terminated, 1 - self.config.trace_decay)
        terms = rewards + self.config.gamma * weights * following
        return np.asarray(self.traces @ (terms * (self.steps < lengths)), np.float32)

    def loss(self, batch: Sequences) -> Tensor:
        """The mean error of the values of the actions that were taken."""
        network = self.network
        inputs = network.encode(batch.seen.swapaxes(0, 1), batch.last_actions.T)
        states = network.tensor(batch.states)
        outputs = network.forward(inputs, states)
        targets = batch.rewards.T
        if self.config.gamma:
            with torch.inference_mode():
                best = outputs.detach().cpu().numpy()[..., 1:].argmax(-1) + 1
                values = network.values(network.scores(self.target.forward(inputs, states), best))
            following = values.cpu().numpy()[1:]
            targets = self.returns(targets, following, batch.lengths, batch.terminated)
        scores = network.scores(outputs, batch.last_actions.T[1:])
        errors = network.errors(scores, network.tensor(targets))
        shares = np.divide(self.steps < batch.lengths, batch.lengths.sum(), dtype=np.float32)
        return (errors * network.tensor(shares)).sum()

    def update(self, batch: Sequences, progress: float = 0.0) -> None:
        """Improve the network. The learning rate falls to 0 as `progress` goes from 0 to 1."""
        config = self.config
        gradients = torch.autograd.grad(self.loss(batch), self.weights)
        length = float(torch.cat([each.flatten() for each in gradients]).norm())
        scale = config.max_grad_norm / (length + 1e-6)
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = (gradient * scale if scale < 1 else gradient).contiguous()
        self.optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - progress**4)
        self.optimizer.step()
        if config.gamma:
            self.follow(self.target_weights, self.weights, 0)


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
def training_envs(env: Env, count: int) -> Iterator[Envs]:
    """`count` copies of `env`, or `env` alone if copies would not be the same.

    As is Gymnasium's default, each spends the step after an episode's end on its reset.
    """
    # A radarjam env cannot be changed once it is made, so its spec describes it. Another may be.
    ours = env.spec is not None and str(env.spec.entry_point).startswith("radarjam_")
    if env.spec is None or not is_as_made(env) or (env.render_mode and not ours):
        yield SyncVectorEnv([lambda: env])
        return
    envs: Envs | None = None
    if env.spec.vector_entry_point and ours:
        quiet: dict[str, Any] = {"render_mode": None} if env.spec.kwargs.get("render_mode") else {}
        envs = gym.make_vec(env.spec, count, **quiet)
    elif env.spec.vector_entry_point and is_as_registered(env, env.spec):
        envs = gym.make_vec(env.spec, count)
        if envs.metadata.get("autoreset_mode") is not AutoresetMode.NEXT_STEP:
            envs.close()
            envs = None
    envs = envs or SyncVectorEnv([lambda: deepcopy(env)] * count)
    with closing(envs):
        yield envs


class DRQN:
    """An agent for `Box` observations and `Discrete` actions."""

    action_space = spaces.Discrete
    """Tells `radarjam bench` which form of a task to give it."""

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        self.env = env
        self.config = Config(**settings)
        self.random = np.random.default_rng(seed)
        self.first_action = int(env.action_space.start)
        with torch.random.fork_rng(devices=[]):  # Layers draw their weights from the global one.
            torch.default_generator.manual_seed(int(self.random.integers(2**63)))
            self.network = Network(env.observation_space, int(env.action_space.n), self.config)
        self.network.to(self.config.device)
        self.memory = self.network.blank_memory(1)
        self.batch_memory = self.network.blank_memory(0)
        self.sampling = True

    def act(self, observation: ArrayLike) -> int:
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

    @torch.inference_mode()
    def choose(self, seen: Array, memory: Memory, epsilon: float | None) -> tuple[Array, Memory]:
        """An action for each row, and the memory after it. With no `epsilon` it takes the best."""
        network = self.network
        inputs = network.encode(seen, memory.last_action)
        outputs, state = network.step(inputs, network.tensor(memory.state))
        scores = outputs.cpu().numpy()[:, 1:]  # The shared output changes no choice.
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
