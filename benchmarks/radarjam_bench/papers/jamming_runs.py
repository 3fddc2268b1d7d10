"""Independent runs of a jammer against the adaptive radar, and the paper's measures of them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

import radarjam_agents
from radarjam_bench.figures import ConfidenceBand
from radarjam_bench.papers.findings import Key, over_runs
from radarjam_envs.adaptive.model.link import FLOOR_DB
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.streams import spawn_seed

ROUNDS = 200
NEAR_DB = 0.1
"""Two figures for JSR count as the same within this."""
_FINAL_ROUNDS = 20


class Setup(NamedTuple):
    """An agent with its settings, in `Pulse-v0` with its arguments."""

    agent: str
    settings: Mapping[str, object] = {}
    env: Mapping[str, Any] = {}
    rounds: int = ROUNDS

    def start(self, seed: int, run: int) -> tuple[Any, Any]:
        """The env and the agent of one run. Every setup meets the same seeds."""
        env = gym.make("RadarJam/Pulse-v0", **{"rounds": self.rounds, **self.env})
        env.reset(seed=spawn_seed(seed, run, 0))
        return env, radarjam_agents.make(self.agent, env, spawn_seed(seed, run, 1), **self.settings)


def to_db(jsr: ArrayLike) -> Array:
    """Linear JSR in dB, no lower than the floor."""
    return np.asarray(10 * np.log10(np.maximum(jsr, 10 ** (FLOOR_DB / 10))))


class Runs(NamedTuple):
    """Linear JSR, threat and reward, each with a row for each run and a column for each round."""

    jsr: Array
    threat: Array
    reward: Array

    def jsr_band(self) -> ConfidenceBand:
        """JSR by round, averaged over runs linearly and then put in dB."""
        return ConfidenceBand(*map(to_db, ConfidenceBand.over(self.jsr)))

    def curve_db(self) -> Array:
        """The mean of `jsr_band`."""
        return to_db(self.jsr.mean(axis=0))

    def final_db(self) -> float:
        """JSR over the last 20 rounds."""
        return float(to_db(self.jsr[:, -_FINAL_ROUNDS:].mean()))

    def rounds_at(self, threat: int) -> float:
        """The mean number of rounds spent at a threat level."""
        return float((self.threat == threat).sum(axis=1).mean())


def _first_round(reached: Array, offset: int) -> float:
    return float(reached.argmax() + offset) if reached.any() else np.inf


def settles(curve_db: Array) -> float:
    """The paper's test: the first round whose last 20 have a variance under 0.01. Else infinity."""
    return _first_round(
        sliding_window_view(curve_db, _FINAL_ROUNDS).var(axis=1) < 0.01, _FINAL_ROUNDS
    )


def reaches(curve_db: Array, level_db: float) -> float:
    """The first round, counted from 1, at or above a level. Else infinity."""
    return _first_round(curve_db >= level_db, 1)


def play(setup: Setup, seed: int, runs: range) -> Runs:
    """Play the runs of one setup that have these numbers."""
    logs = np.array([setup.start(seed, run)[1].play(setup.rounds) for run in runs])
    return Runs(10 ** (logs["jsr_db"] / 10), logs["threat"].astype(np.int16), logs["reward"].copy())


def play_all(
    setups: Mapping[Key, Setup],
    runs: int,
    seed: int = 0,
    workers: int = -1,
    label: str = "Learning",
) -> dict[Key, Runs]:
    """`runs` runs of each setup."""
    return {
        key: Runs(*parts)
        for key, parts in over_runs(play, setups, runs, seed, workers, label).items()
    }


def ceiling_db() -> float:
    """The full JSR of the paper's scenario."""
    env: Any = gym.make("RadarJam/Pulse-v0")
    return float(to_db(env.unwrapped.equipment.full_jsr))
