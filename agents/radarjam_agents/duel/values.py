"""Whole episodes of the duel, solved by backward induction over rounds and pulses."""

import os
import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, TypeAlias
from zipfile import is_zipfile

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.duel.rounds import Replies, RoundGame
from radarjam_agents.duel.stage import solve_matrix, stages
from radarjam_envs.adaptive.equipment import nearest
from radarjam_envs.adaptive.observation import NONE
from radarjam_envs.adaptive.scenario import Scenario
from radarjam_envs.core.agent_protocol import find_factory
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR, Role, role_of
from radarjam_envs.core.settings import InputError
from radarjam_envs.duel.arena import Arena, DuelOptions, compile_arena

VIEWS = "RadarJam/DuelRadar-v0", "RadarJam/DuelJammer-v0"
_SIDES = "radar", "jammer"
MAX_WORK = 5 * 10**10

Strategy: TypeAlias = Callable[[int, int, int], ArrayLike]
"""Maps a radar mode, a jamming mode and a pulse's number to the chance of each action."""


class Bounds(NamedTuple):
    """A number lies between these two. They are equal where it is known exactly."""

    lower: float
    upper: float


@lru_cache(maxsize=8)
def _round_games(options: DuelOptions) -> list[list[RoundGame]]:
    tables = compile_arena(options)[1]
    games = [
        [RoundGame(tables, stage, mode, held) for held, stage in enumerate(row)]
        for mode, row in enumerate(stages(options.scenario))
    ]
    if options.rounds * sum(game.work() for row in games for game in row) > MAX_WORK:
        raise InputError(f"rounds × pulses × choices is past the limit of {MAX_WORK:,} operations")
    return games


def _over_rounds(options: DuelOptions, round_value: Callable[[int, Array], float]) -> float:
    """The return of an episode. `round_value(mode, later)` is that from the start of a round."""
    values = np.zeros(len(options.scenario.radar.modes))
    for _ in range(options.rounds):
        values = np.array([round_value(mode, values) for mode in range(len(values))])
    return float(values.mean() if options.start_mode == "random" else values[options.start_mode])


def _guarantee(options: DuelOptions, role: Role) -> float:
    """The jammer's return when `role` plays safe and the other side replies as well as it can."""
    games = _round_games(options)
    safe = [[game.safe_replies(role) for game in row] for row in games]

    def round_value(mode: int, later: Array) -> float:
        payoffs = [
            game.first_pulse(role, partial(_always, replies), later, upper=role == RADAR)
            for game, replies in zip(games[mode], safe[mode], strict=True)
        ]
        # The radar does not yet know the jamming mode, so the first pulse is one game for all.
        return solve_matrix(np.hstack(payoffs)).value

    return _over_rounds(options, round_value)


def _always(replies: list[Replies], pulse: int) -> list[Replies]:
    return replies


@lru_cache(maxsize=8)
def _game_value(options: DuelOptions) -> Bounds:
    return Bounds(*sorted(_guarantee(options, role) for role in (JAMMER, RADAR)))


def _options(scenario: object, rounds: int, start_mode: object) -> DuelOptions:
    return DuelOptions.parse({"scenario": scenario, "rounds": rounds, "start_mode": start_mode})


def game_value(scenario: object = "duel", rounds: int = 20, *, start_mode: object = 0) -> Bounds:
    """A lower and an upper bound on the jammer's mean return when both sides play their best.

    The bounds meet where a jamming pulse covers a pulse in full or not at all.
    """
    return _game_value(_options(scenario, rounds, start_mode))


def _own_strategy(arena: Arena, role: Role, mode: int, held: int, chances: Array) -> Array:
    """Chances by carrier and time index, as a flat strategy over the values that they snap to."""
    owns = arena.own_choices(role, mode, held)
    carriers, times = (
        np.eye(len(own))[nearest(grid[own], grid.take(range(size), mode="clip"))]
        for grid, own, size in zip(arena.grids(role), owns, chances.shape, strict=True)
    )
    return np.asarray((carriers.T @ chances @ times).ravel())


def _against_best_reply(options: DuelOptions, role: Role, strategy: Strategy) -> Bounds:
    """The jammer's return when `role` plays `strategy`."""
    arena = compile_arena(options)[0]
    games = _round_games(options)
    shape = tuple(arena.action_space().nvec.tolist())

    def chances_in(*situation: int) -> Array:
        chances = np.asarray(strategy(*situation), np.float64)
        if chances.shape != shape or not ((chances >= 0).all() and np.isclose(chances.sum(), 1)):
            raise InputError(f"a strategy must give probabilities of shape {shape}")
        return np.asarray(chances / chances.sum())

    @cache
    def replies(mode: int, held: int, pulse: int) -> list[Replies]:
        mix = _own_strategy(arena, role, mode, held, chances_in(mode, held, pulse).sum(axis=0))
        return [games[mode][held].replies(role, mix)]

    @cache
    def openings(mode: int) -> list[Array]:
        chances = chances_in(mode, NONE, 1)
        by_mode = [chances.sum(axis=0)] * len(chances) if role == RADAR else chances
        return [_own_strategy(arena, role, mode, j, each) for j, each in enumerate(by_mode)]

    def round_value(upper: bool, mode: int, later: Array) -> float:
        payoffs = [
            game.first_pulse(role, partial(replies, mode, held), later, upper)
            for held, game in enumerate(games[mode])
        ]
        if role == RADAR:
            return float((openings(mode)[0] @ np.hstack(payoffs)).max())
        return float((np.hstack(payoffs) @ np.concatenate(openings(mode))).min())

    return Bounds(*(_over_rounds(options, partial(round_value, upper)) for upper in (False, True)))


def _require_its_own(agent: object, role: Role, options: DuelOptions) -> None:
    """Refuse an agent whose `env`, or own `role` and `arena`, show another seat or game."""
    name = type(agent).__name__
    for holder in (agent, getattr(getattr(agent, "env", None), "unwrapped", None)):
        if not isinstance(arena := getattr(holder, "arena", None), Arena):
            continue
        if (own := getattr(holder, "role", None)) is not None and role_of(own) != role:
            raise InputError(f"{name} was made for the other seat, not the {_SIDES[role]}'s")
        if arena.scenario != options.scenario:
            raise InputError(f"{name} was made for another scenario: pass that one as scenario=")
        for rule in arena.equipment.scoring.replaced:
            raise InputError(f"{name} was made for a game with rules.{rule}, which is not solved")


def _require_saved_for(policy: object, options: DuelOptions) -> None:
    """Refuse a checkpoint of another scenario, which `load` would let play on the same grids."""
    path = (
        re.sub(r"\(.*\)$", "", os.fspath(policy)) if isinstance(policy, str | os.PathLike) else ""
    )
    saved = Checkpoint.read(path)[0].env.get("scenario") if is_zipfile(path) else None
    if saved and Scenario.parse(saved) != options.scenario:
        raise InputError(f"{path} was saved for another scenario: pass that one as scenario=")


def exploitability(
    policy: object,
    role: Role | str,
    scenario: object = "duel",
    rounds: int = 20,
    *,
    start_mode: object = 0,
) -> Bounds:
    """What the best reply to a policy without memory gains over the game's value, in an episode.

    `policy` is an agent, or an agent's name, checkpoint or factory. It needs the method
    `strategy(radar_mode, jamming_mode, pulse)`, which gives the chance of each action of the
    shared space. On pulse 1, the first that is scored, the jamming mode is -1.

    An agent that was made for another seat or scenario is refused.
    """
    options = _options(scenario, rounds, start_mode)
    role = role_of(role)
    agent: Any = policy
    if isinstance(policy, type) or not hasattr(policy, "strategy"):
        if not hasattr(policy, "act") or isinstance(policy, type):
            _require_saved_for(policy, options)
            view = gym.make(VIEWS[role], scenario=options.scenario, rounds=rounds)
            agent = find_factory("policy", policy)(view, 0)
        if not hasattr(agent, "strategy"):
            raise InputError(
                f"{type(agent).__name__} has no strategy(radar_mode, jamming_mode, pulse). "
                "For a policy with memory, use trained_response"
            )
    _require_its_own(agent, role, options)
    value = _game_value(options)
    reached = _against_best_reply(options, role, agent.strategy)
    high, low = (reached, value) if role == RADAR else (value, reached)
    return Bounds(max(0.0, high.lower - low.upper), max(0.0, high.upper - low.lower))
