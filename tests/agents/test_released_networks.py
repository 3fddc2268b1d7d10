"""Checkpoints that earlier releases wrote, with the actions that they then gave."""

from pathlib import Path

import numpy as np
import pytest
import torch

import radarjam_agents as agents
from radarjam_agents.neural import ppo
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


@pytest.mark.parametrize(
    ("name", "seat", "rounds", "in_numpy"),
    [
        ("torch-ppo", "Pulse", 1, True),
        ("torch-ppo-gru", "Pulse", 1, True),
        ("torch-ppo-gru", "Pulse", 1, False),
        ("torch-ppo-gru", "Probe", 5, True),
    ],
)
def test_torch_ppo_acts_and_learns_on_as_in_release_0_2(name, seat, rounds, in_numpy, monkeypatch):
    """That release wrote the usual loss, and left every gradient to torch.

    It loaded each checkpoint, sampled the actions, and then took 32 gradient steps.
    """
    monkeypatch.setattr(ppo, "NUMPY_HAS_ONE_THREAD", in_numpy)
    key = f"{name}-{seat.lower()}"
    agent = agents.load(STORED / f"{key}-format-1.npz", make(seat, rounds=rounds))
    with np.load(STORED / "torch-format-1-played.npz") as played:
        actions = [agent.act(observation) for observation in played[f"{key}.observations"]]
        assert np.array(actions) == pytest.approx(played[f"{key}.actions"], abs=1e-5)
        before = agent.arrays()
        agent.learn(840)
        for part, weights in agent.arrays().items():
            if part.startswith("network."):
                assert weights == pytest.approx(played[f"{key}.{part}"], abs=1e-4), part
                assert weights != pytest.approx(before[part], abs=1e-3), part
