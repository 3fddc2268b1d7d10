"""Who sits where: the caller, scripts that run compiled, or agents that run in Python."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from radarjam_envs.core.agents_world import WorldWithAgents
from radarjam_envs.core.game import Game
from radarjam_envs.core.population import Population, factory_of, script_of
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import World


def _seated_by_settings(game: Game) -> dict[int, tuple[str, Any]]:
    """The agents that the game's settings seat, each with the name of its key."""
    entries = (
        (name, agent)
        for name, side in game.sides.items()
        for agent in side.played_by or [None] * side.players
    )
    return {
        player: (f"{name}s.played_by", agent)
        for player, (name, agent) in enumerate(entries)
        if agent is not None
    }


def _script(game: Game, side: str, argument: str, agent: object) -> Any:
    """An agent's compiled form. A name that the game knows spares importing the agents."""
    if isinstance(agent, str) and (script := game.script(side, agent.casefold())) is not None:
        return script
    factory = factory_of(argument, agent)
    try:
        script = script_of(factory)
    except InputError as error:
        raise InputError(f"{argument}: {error}") from None
    return None if script is None else game.script(side, script)


def _world(
    game: Game, open_seats: int | list[int], others: Mapping[int, tuple[str, Any]], flat: bool
) -> World:
    if flat and any(game.flat_actions(side) is None for side in game.sides):
        raise InputError(f"{game.name} has no flat form of these actions: they may be too many")
    scripted = {}
    agents = {}
    for player, (argument, given) in sorted(others.items()):
        scripts = Population.of(argument, given, partial(_script, game, game.side_names[player]))
        if all(member is not None for member in scripts.members):
            scripted[player] = scripts
        else:
            agents[player] = Population.of(argument, given)
    if agents:
        return WorldWithAgents(game, open_seats, scripted, agents, flat)
    return World(game, open_seats, scripted, flat)


def all_seats(game: Game, flat: bool = False) -> World:
    """The world in which the caller plays every seat that the settings leave open."""
    others = _seated_by_settings(game)
    if not (free := [player for player in range(len(game.players)) if player not in others]):
        raise InputError("played_by leaves no seat open")
    return _world(game, free, others, flat)


def seat_view(
    game: Game,
    side: str,
    opponent: object = None,
    teammates: object = None,
    *,
    flat: bool = False,
    team: bool = False,
    argument: str = "opponent",
) -> World:
    """The world in which the caller plays a side's first open seat, or with `team` all of them.

    Of the seats that the settings leave open, `teammates` plays those of that side, and `opponent`
    the others, with an instance for each. In a game of one side, `opponent` will do for teammates.
    """
    others = _seated_by_settings(game)
    seats = [player for player, name in enumerate(game.side_names) if name == side]
    if not seats:
        raise InputError(f"this game has no {side}")
    own = [player for player in seats if player not in others] or seats[:1]
    own = own if team else own[:1]
    others.pop(own[0], None)
    free = {player for player in range(len(game.players)) if player not in (*others, *own)}
    given = [(argument, opponent, free - {*seats}), ("teammates", teammates, free & {*seats})]
    if len(seats) == len(game.players) and teammates is None:
        given = [(argument, opponent, free)]
    for name, agent, players in given:
        if agent is not None and not players:
            raise InputError(f"{name} has no seat to play: the game's settings leave none open")
        for player in players:
            default = game.default_opponents.get(game.side_names[player], "random")
            others[player] = name, default if agent is None else agent
    return _world(game, own if team else own[0], others, flat)
