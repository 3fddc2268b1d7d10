"""The actions of a Stable-Baselines3 policy, drawn from a generator of the agent's own.

Discrete ones are read straight from the network. SB3's `predict` builds a `torch.distributions`
object for each dimension of the action, which takes several times as long as a small network does.
"""

from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import torch
from stable_baselines3.common.policies import BaseModel

from radarjam_envs.core.arrays import Array

LstmState: TypeAlias = tuple[Array, Array] | None
"""An LSTM's hidden and cell states, by layer, row and unit. None is a blank memory, or no LSTM."""

_TINY = np.finfo(np.float32).tiny


def _through_lstm(
    lstm: torch.nn.LSTM, features: torch.Tensor, memory: LstmState
) -> tuple[torch.Tensor, LstmState]:
    """One step of an LSTM. Calling `lstm` itself costs twice as much, as it prepares a sequence."""
    blank = np.zeros((2, lstm.num_layers, len(features), lstm.hidden_size), np.float32)
    states = torch.as_tensor(blank if memory is None else np.array(memory), device=features.device)
    for layer, weights in enumerate(lstm.all_weights):
        features, cell = torch.lstm_cell(features, states[:, layer].unbind(), *weights)
        states[0, layer] = features
        states[1, layer] = cell
    return features, tuple(states.cpu().numpy())


def _scores(
    policy: Any, observations: torch.Tensor, memory: LstmState
) -> tuple[torch.Tensor, LstmState]:
    """The Q-value or the logit of every choice, a row for each observation."""
    if hasattr(policy, "q_net"):
        return policy.q_net(observations), None
    features = BaseModel.extract_features(policy, observations, policy.pi_features_extractor)
    if hasattr(policy, "lstm_actor"):
        features, memory = _through_lstm(policy.lstm_actor, features, memory)
    return policy.action_net(policy.mlp_extractor.forward_actor(features)), memory


@torch.inference_mode()
def discrete_actions(
    policy: Any, observations: Array, memory: LstmState, random: np.random.Generator | None
) -> tuple[Array, LstmState]:
    """What `policy.predict` returns, for one observation or a batch. No `random`, no draw."""
    if policy.training:
        policy.set_training_mode(False)
    batch, is_batch = policy.obs_to_tensor(observations)
    outputs, memory = _scores(policy, batch, memory)
    scores = outputs.cpu().numpy()
    space = policy.action_space
    if random:  # With Gumbel noise, the largest logit is a draw from their softmax.
        scores = scores - np.log(random.standard_exponential(scores.shape, np.float32) + _TINY)
    edges = [0, *np.cumsum(space.nvec if space.shape else space.n).tolist()]
    actions = np.array([scores[:, low:high].argmax(1) for low, high in pairwise(edges)]).T
    return actions.reshape((-1, *space.shape) if is_batch else space.shape), memory


def continuous_actions(
    policy: Any, observations: Array, memory: LstmState, random: np.random.Generator | None
) -> tuple[Array, LstmState]:
    """`policy.predict`. It draws from torch's global generator, so that is lent and put back."""
    if random is None:
        return policy.predict(observations, memory, None, True)  # type: ignore[no-any-return]
    state = torch.default_generator.get_state()
    torch.default_generator.manual_seed(int(random.integers(2**63)))
    try:
        return policy.predict(observations, memory, None, False)  # type: ignore[no-any-return]
    finally:
        torch.default_generator.set_state(state)
