"""One match: a radar agent against a jammer agent, from one seed.

Each first practises on its own view against a new copy of the other, which learns online too if
it can. Then the two practised agents meet, each episode from the same starting knowledge.
"""

import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from radarjam_agents.ledger import Ledger
from radarjam_bench.scoring import trial
from radarjam_bench.scoring.entrants import Entrant
from radarjam_bench.scoring.results import Saved, safe_name, short_digest
from radarjam_envs.core.agent_protocol import Agent, optional
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.core.settings import Count, Index, Settings
from radarjam_envs.core.streams import agent_seed, spawn_seed


class Rules(Settings):
    """A game and the length of its matches."""

    name: str
    views: tuple[str, str]
    """The radar's and the jammer's single-agent env."""
    settings: dict[str, Any] = Field(default_factory=dict)
    practice: Index
    episodes: Count
    hides: bool = False
    """The radar's reward would give away θ, so it is paid 0 in the episodes that count."""

    def digest(self) -> str:
        """Two matches are comparable only if this is the same."""
        return short_digest(self.model_dump_json())


class Match(Saved):
    """Each side's mean return over the episodes that count."""

    pattern = "*/*/*/match-*.json"

    game: str
    game_digest: str
    game_settings: dict[str, Any]
    radar: str
    radar_digest: str
    jammer: str
    jammer_digest: str
    radar_return: float = 0.0
    jammer_return: float = 0.0

    def place(self) -> Path:
        folders = map(safe_name, (self.game, self.radar, self.jammer))
        return Path(*folders, f"match-{self.seed}.json")

    def identities(self) -> dict[str, str]:
        return {
            f"game {self.game!r}": self.game_digest,
            f"agent {self.radar!r}": self.radar_digest,
            f"agent {self.jammer!r}": self.jammer_digest,
        }


class Fixture(NamedTuple):
    """All that a worker needs."""

    rules: Rules
    radar: Entrant
    jammer: Entrant
    seed: int
    timeout_s: float

    def blank(self) -> Match:
        """The record of this match, before it has any outcome."""
        return Match(
            game=self.rules.name,
            game_digest=self.rules.digest(),
            game_settings=self.rules.model_dump(mode="json"),
            radar=self.radar.name,
            radar_digest=self.radar.digest,
            jammer=self.jammer.name,
            jammer_digest=self.jammer.digest,
            seed=self.seed,
        )


class _Seated:
    """A practised jammer as the radar's opponent. It is its own factory, and keeps its score."""

    def __init__(self, agent: Agent, ledger: Ledger) -> None:
        self.act, self.reset = agent.act, optional(agent, "reset")
        self._observe, self._ledger, self.total = optional(agent, "observe"), ledger, 0.0

    def __call__(self, seat: Any, seed: int) -> "_Seated":
        self._ledger.env = seat
        seat.action_space.seed(seed)
        return self

    def observe(self, observation: Any, reward: float, terminated: bool, truncated: bool) -> None:
        self.total += reward
        self._observe(observation, reward, terminated, truncated)


def _episode(rules: Rules, agents: list[Agent], ledgers: list[Ledger], seed: int) -> list[float]:
    trial.reseed(agents[JAMMER], spawn_seed(seed, 3))
    jammer = _Seated(agents[JAMMER], ledgers[JAMMER])
    env = ledgers[RADAR].env = gym.make(rules.views[RADAR], opponent=jammer, **rules.settings)
    return [trial.play_episode(agents[RADAR], env, seed, rules.hides), jammer.total]


def _contest(fixture: Fixture) -> dict[str, Any]:
    rules, deadline = fixture.rules, time.monotonic() + fixture.timeout_s
    agents, ledgers = [], []
    with fixture.radar.loaded() as radar, fixture.jammer.loaded() as jammer, threadpool_limits(1):
        for role, own, other in ((RADAR, radar, jammer), (JAMMER, jammer, radar)):
            seed = agent_seed(fixture.seed, 3, role)
            view = gym.make(rules.views[role], opponent=other, **rules.settings)
            ledgers.append(Ledger(view, rules.practice, seed))
            agents.append(trial.build(own, ledgers[role], seed))
            trial.coach(agents[role], ledgers[role], seed)
        returns = [
            trial.without_trace(partial(_episode, rules, agents, ledgers, seed), deadline)
            for seed in trial.episode_seeds(fixture.seed, rules.episodes)
        ]
    return dict(
        zip(("radar_return", "jammer_return"), np.mean(returns, axis=0).tolist(), strict=True)
    )


def play_match(fixture: Fixture) -> Match:
    """Play one match."""
    for entrant in (fixture.radar, fixture.jammer):
        trial.preload(entrant)
    rules = fixture.rules
    warm = gym.make(rules.views[RADAR], opponent="radarjam_agents.uniform:Random", **rules.settings)
    warm.reset(seed=0)  # So that every child inherits the game's compiled kernels.
    warm.step(warm.action_space.sample())
    outcome = trial.attempt(partial(_contest, fixture), fixture.timeout_s)
    return fixture.blank().model_copy(update=outcome)
