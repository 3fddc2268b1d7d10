"""How fast the neural agents train and act, on one thread."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
import numpy as np

import radarjam_agents
from radarjam_bench.speed import peers, timing
from radarjam_bench.speed.timing import Case, Side, Work

_COMMON: dict[str, Any] = {
    "n_envs": 64,
    "reward_scale": 10,
    "anneal": True,
    "learning_rate": 0.01,
    "batch_size": 1024,
    "gamma": 0.8,
    "gae_lambda": 0.5,
    "ent_coef": 0.2,
}
_LSTM = {"lstm_hidden_size": 32, "enable_critic_lstm": False, "net_arch": [64]}
RELEASED: dict[str, dict[str, Any]] = {
    "ppo": _COMMON | {"n_steps": 32, "n_epochs": 4, "policy_kwargs": {}},
    "recurrent-ppo": _COMMON | {"n_steps": 16, "n_epochs": 2, "policy_kwargs": _LSTM},
}
"""The SB3 agents' settings for pulses in release 0.1.0, which the targets are measured against."""


def _side(
    label: str, agent: str, work: Callable[[Any], Work], seat: str = "Pulse", **settings: Any
) -> Side:
    def prepare() -> Work:
        import torch

        torch.set_num_threads(1)
        return work(radarjam_agents.make(agent, gym.make(f"RadarJam/{seat}-v0"), **settings))

    package = "torch" if agent.startswith("torch") else "sb3_contrib"
    return Side(label, prepare, "" if find_spec(package) else package)


def _learning(agent: str, steps: int, note: str = "", seat: str = "Pulse", **settings: Any) -> Side:
    """`learn`, for a whole number of rollouts."""

    def work(learner: Any) -> Work:
        return timing.calling(lambda: learner.learn(steps), steps)

    if agent.startswith("torch"):
        settings["min_updates"] = 1  # So that a short timing uses as many envs as a long run.
    return _side(f"{agent}.learn{note}", agent, work, seat, **settings)


def _released(agent: str) -> Side:
    return _learning(agent, 8192, ", settings of 0.1.0", **RELEASED[agent])


def _acting(agent: str, rows: int) -> Side:
    """`act_batch`, in rows."""

    def work(player: Any) -> Work:
        observations = gym.make_vec(player.env.spec, rows).reset(seed=0)[0]
        starts = np.zeros(rows, bool)
        return timing.calling(lambda: player.act_batch(observations, starts), rows)

    return _side(f"{agent}.act_batch, {rows}", agent, work)


def target_cases() -> Iterator[Case]:
    """What the project promises of training."""
    yield Case(_learning("torch-ppo", 65_536), _released("ppo"), 6)
    yield Case(_learning("torch-ppo-gru", 32_768), _released("recurrent-ppo"), 4)
    yield Case(_learning("ppo", 16_384), _released("ppo"), 2)


def survey_cases() -> Iterator[Case]:
    """The other kinds of action, and acting on a batch."""
    for seat, steps in (("Round", 1600), ("Probe", 6400)):
        ours, theirs = (_learning(name, steps, f", {seat}", seat) for name in ("torch-ppo", "ppo"))
        yield Case(ours, theirs)
    for agent in ("torch-ppo", "torch-ppo-gru"):
        yield Case(_acting(agent, 512), peers.vector_cartpole(512))
