"""Scenarios of release 0.1.0 give its trajectories. The stored ones come from that code."""

from pathlib import Path

import numpy as np
import pytest

from support import NOISE, make_vec, with_ratio_grids

STORED = Path(__file__).parent / "data" / "released-trajectories.npz"


def changing_sizes():
    scenario = with_ratio_grids()
    scenario["radar"]["levels"][0]["modes"][0] |= {
        "bandwidth_mhz": {"jitter": [80, 300]},
        "pri_us": {"jitter": [1000, 1300]},
        "width_us": {"stagger": [80, 120]},
        "power_kw": {"jitter": [80, 300]},
    }
    return scenario


HARD = {"intercept": NOISE, "generator": {"count": 8}, "shift": {"round": 2}, "random_phase": True}
CASES = {
    "paper": ("Pulse", {}),
    "hard": ("Pulse", HARD | {"reward": "effectiveness"}),
    "fine": ("PulseFlat", {"scenario": "fine-grid", "intercept": {"miss": 0.2}}),
    "sizes": ("Pulse", {"scenario": changing_sizes()}),
    "round": ("Round", {}),
    "hard round": ("Round", HARD),
    "sizes round": ("Round", {"scenario": changing_sizes()}),
    "duel": ("DuelRadar", {"hop_cost": 0.2, "opponent": "support:FirstAction"}),
}


def trajectory(name, settings):
    """For each step and env, the reward and a weighted sum of the observation."""
    envs = make_vec(name, 2, rounds=4, start_mode="random", **settings)
    random, space, rows = np.random.default_rng(0), envs.action_space, []
    sizes = getattr(envs.single_action_space, "nvec", None)
    sizes = envs.single_action_space.n if sizes is None else sizes
    envs.reset(seed=1)
    for _ in range(60 if name == "Round" else 600):
        observations, rewards, *_ = envs.step((random.random(space.shape) * sizes).astype(int))
        rows.append([rewards, observations @ np.linspace(1, 2, 24)])
    return np.array(rows)


@pytest.mark.parametrize("case", CASES)
def test_a_seed_gives_the_released_trajectory(case):
    with np.load(STORED) as stored:
        np.testing.assert_allclose(trajectory(*CASES[case]), stored[case], rtol=1e-6, atol=1e-6)
