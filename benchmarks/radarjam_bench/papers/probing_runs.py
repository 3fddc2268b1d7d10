"""Many draws of θ, each played out between a radar and a jammer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import radarjam_agents
from radarjam_agents.detector import detect
from radarjam_envs.core.agent_protocol import optional
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.streams import spawn_seed

FALSE_ALARM = 0.05


class Setup(NamedTuple):
    """A radar with its settings, in `Probe-v0` with its arguments, against a built-in jammer."""

    radar: str
    settings: Mapping[str, object] = {}
    env: Mapping[str, Any] = {}
    jammer: str | None = None
    """The default is the best response."""


class Draws(NamedTuple):
    """A row for each draw of θ and a column for each round."""

    error: Array
    """The distance from the radar's estimate to θ: before any round, then after each."""
    jammer_utility: Array
    regret: Array
    """Summed so far: the informed radar's utility against best responses, less this one's."""


def _episode(setup: Setup, seed: int, draw: int) -> tuple[Any, Array, Array, Array]:
    opponent = radarjam_agents.factory(setup.jammer) if setup.jammer else None
    env: Any = gym.make("RadarJam/Probe-v0", opponent=opponent, **setup.env)
    radar = radarjam_agents.make(setup.radar, env, spawn_seed(seed, draw, 1), **setup.settings)
    observation = env.reset(seed=spawn_seed(seed, draw, 0))[0]
    over = False
    estimates = [getattr(radar, "theta_hat", np.nan)]
    utilities = []
    while not over:
        observation, reward, _, over, info = env.step(radar.act(observation))
        optional(radar, "observe")(observation, reward, False, over)
        estimates.append(getattr(radar, "theta_hat", np.nan))
        utilities.append((info["radar_utility"], info["jammer_utility"]))
    errors = np.array([np.linalg.norm(each - env.unwrapped.theta) for each in estimates])
    radar_utility, jammer_utility = np.transpose(utilities)
    return radar, errors, radar_utility, jammer_utility


def play(setup: Setup, seed: int, draws: range) -> Draws:
    """Play the draws that have these numbers. Every setup meets the same θ in the same draw."""
    rows = []
    for draw in draws:
        _, errors, radar_utility, jammer_utility = _episode(setup, seed, draw)
        best = _episode(Setup("informed", env=setup.env), seed, draw)[2]
        rows.append((errors, jammer_utility, (best - radar_utility).cumsum()))
    return Draws(*map(np.array, zip(*rows, strict=True)))


def alarms(setup: Setup, seed: int, draws: range) -> tuple[Array]:
    """For each draw, whether the detector finds that the jammer is no utility maximiser."""
    radars = (_episode(setup, seed, draw)[0] for draw in draws)
    verdicts = [detect(r.probes, r.answers, r.terms.response_noise, FALSE_ALARM) for r in radars]
    return (np.array([not each.maximiser for each in verdicts]),)
