"""The speed table's rows for the channel game."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo

from radarjam_bench.scoring.tasks import TASKS
from radarjam_bench.speed import peers, timing
from radarjam_bench.speed.targets import single, vector
from radarjam_bench.speed.timing import Case, Side, Work
from radarjam_envs.channels.envs import ChannelBatch
from radarjam_envs.core.adapters.teams import TeamVectorEnv

_GAMES = 1024


def _teams(players: int, **side: Any) -> dict[str, Any]:
    return {"radars": {"count": players // 2} | side, "jammers": {"count": players // 2} | side}


def _batch(size: int, players: int = 6, channels: int = 8, per: str = "game", **side: Any) -> Side:
    """`ChannelBatch.step`, in steps of a game or of a player."""

    def prepare() -> Work:
        games = ChannelBatch(size, channels=channels, **_teams(players, **side))
        moves = np.random.default_rng(0).integers(channels, size=(17, players, size))
        actions = [dict(zip(games.agents, each, strict=True)) for each in moves]
        games.reset(seed=0)

        def work() -> float:
            seen = [games.step(action)[0]["jammer_0"][:8].copy() for action in actions]
            timing.require_progress(*seen[-2:])
            return len(actions) * size * (players if per == "player" else 1)

        return work

    note = "".join(f", {key}={value}" for key, value in side.items())
    return Side(
        f"ChannelBatch, {size:,} × {players} players, {channels} channels{note}, by {per}", prepare
    )


def _game(form: str) -> Side:
    step = timing.aec_stepping if form == "aec" else timing.parallel_stepping
    return Side(
        f"channels, {form}, 6 players",
        lambda: step(pettingzoo.make(form, "radarjam/channels-v0", **_teams(6))),
    )


def _team_rows(task: str) -> Side:
    def prepare() -> Work:
        view: Any = gym.make(TASKS[task].envs[0], **TASKS[task].env_settings())
        return timing.vector_stepping(TeamVectorEnv(view, 1200, autoreset_mode="SameStep"))

    return Side(f"TeamVectorEnv, 1,200 rows of {task}", prepare)


def target_cases() -> Iterator[Case]:
    """What the project promises of the channel game."""
    cartpoles = peers.vector_cartpole(_GAMES)
    yield Case(_batch(_GAMES, per="player"), cartpoles, 2.5)
    yield Case(_game("parallel"), peers.spread(6), 10)
    for view, script in (("ChannelRadar", "ring"), ("ChannelJammer", "sweep")):
        yield Case(vector(view, _GAMES, f", against {script}", opponent=script), cartpoles, 1.5)
    yield Case(single("ChannelRadar", ", against ring", opponent="ring"), peers.cartpole(), 2)
    yield Case(_batch(_GAMES, players=60), _batch(_GAMES), 1 / 12)
    yield Case(_batch(_GAMES, channels=80), _batch(_GAMES), 1 / 12)


def survey_cases() -> Iterator[Case]:
    """Other sizes, scripts and interfaces."""
    cartpoles = peers.vector_cartpole(_GAMES)
    yield Case(_batch(_GAMES, 60, identity=False), _batch(_GAMES, identity=False))
    yield Case(_batch(16, per="player"), peers.vector_cartpole(16))
    yield Case(_batch(_GAMES, per="player", flip=0.1, senses="own"), cartpoles)
    yield Case(_game("aec"), peers.mpe("aec"))
    for script in ("chase", "sense-and-avoid"):
        yield Case(
            vector("ChannelRadar", _GAMES, f", against {script}", opponent=script), cartpoles
        )
    for task in ("evade", "share-band"):
        yield Case(
            vector("ChannelRadar", _GAMES, f", {task}", **TASKS[task].env_settings()), cartpoles
        )
    for task in ("radar-team", "jammer-team"):
        yield Case(_team_rows(task), cartpoles)
