"""How fast the views run against compiled bots and against networks."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
import numpy as np

import radarjam_agents
from radarjam_bench.speed import peers, timing
from radarjam_bench.speed.targets import single, vector
from radarjam_bench.speed.timing import Case, Side, Work
from radarjam_envs.duel.bots.catalogue import BOTS

_OTHER_SIDE = {
    "DuelRadar": "DuelJammer",
    "DuelJammer": "DuelRadar",
    "Probe": "Respond",
    "Respond": "Probe",
}
_ROWS = 512


def _against_a_network(view: str, agent: str, target: float | None = None) -> Case:
    """A view against `agent`, beside that agent's `act_batch` alone."""

    def playing() -> Work:
        import torch

        torch.set_num_threads(1)
        return timing.vector_stepping(gym.make_vec(f"RadarJam/{view}-v0", _ROWS, opponent=agent))

    def acting() -> Work:
        seat: Any = gym.make(f"RadarJam/{_OTHER_SIDE[view]}-v0")
        network = radarjam_agents.make(agent, seat)
        observations = gym.make_vec(seat.spec, _ROWS).reset(seed=0)[0]
        starts, rows = np.zeros(_ROWS, bool), np.arange(_ROWS)
        return timing.calling(lambda: network.act_batch(observations, starts, rows), _ROWS)

    package = "torch" if agent.startswith("torch") else "sb3_contrib"
    missing = "" if find_spec(package) else package
    subject = Side(f"make_vec {view}, {_ROWS}, against {agent}", playing, missing)
    return Case(subject, Side(f"{agent}.act_batch, {_ROWS}", acting, missing), target)


def _against_a_bot(view: str, bot: str, target: float | None = None) -> Case:
    subject = vector(view, 1024, f", against {bot}", opponent=bot)
    return Case(subject, peers.vector_cartpole(1024), target)


def target_cases() -> Iterator[Case]:
    """What the project promises of opponents."""
    for view, machine in (("DuelRadar", "uniform"), ("DuelJammer", "markov-dense")):
        yield _against_a_bot(view, machine, 1.5)
        yield Case(single(view, ", against match-two", opponent="match-two"), peers.cartpole(), 2)
    yield _against_a_bot("DuelRadar", "match-two", 1.5)
    for view in ("DuelRadar", "Probe"):
        yield _against_a_network(view, "torch-ppo", 0.7)


def survey_cases() -> Iterator[Case]:
    """Populations, other networks, and agents that play one by one."""
    yield _against_a_bot("DuelJammer", "follow")
    cartpoles = peers.vector_cartpole(1024)
    yield Case(vector("DuelJammer", 1024, ", against all bots", opponent=list(BOTS)), cartpoles)
    yield Case(vector("DuelJammer", 1024, ", missing pulses", intercept={"miss": 0.1}), cartpoles)
    for view, agent in (("DuelJammer", "torch-ppo-gru"), ("DuelRadar", "ppo"), ("Respond", "ppo")):
        yield _against_a_network(view, agent)
    yield Case(single("DuelRadarFlat"), peers.cartpole())
    yield Case(vector("DuelRadarFlat", 1024), cartpoles)
    yield Case(single("DuelJammer", ", against scripted", opponent="scripted"), peers.cartpole())
