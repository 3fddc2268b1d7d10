"""Checkpoints that release 0.1.0 wrote, with the actions that it gave for some observations."""

from pathlib import Path

import numpy as np
import pytest
import torch

import radarjam_agents as agents
from support import assert_same, make

STORED = Path(__file__).parent / "data"


@pytest.mark.parametrize(
    ("name", "seat", "activation"),
    [
        ("ppo", "Pulse", torch.nn.Tanh),
        ("recurrent-ppo", "Pulse", torch.nn.Tanh),
        ("dqn", "PulseFlat", torch.nn.ReLU),
    ],
)
def test_a_checkpoint_loads_with_the_network_that_it_was_trained_with(
    name, seat, activation, tmp_path
):
    agent = agents.load(STORED / f"{name}-format-1.npz", make(seat))
    agent.save(tmp_path / "again.npz")
    with np.load(STORED / "sb3-format-1-actions.npz") as played:
        observations, actions = played[f"{name}.observations"], played[f"{name}.actions"]
    for each in (agent, agents.load(tmp_path / "again.npz", make(seat))):
        assert each.model.policy.activation_fn is activation
        assert_same(np.array([each.act(observation) for observation in observations]), actions)
