"""Games by name, and which kind of scenario a file holds."""

import pkgutil
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

from radarjam_agents.naming import read_name
from radarjam_envs import PETTINGZOO_IDS
from radarjam_envs.adaptive.scenario import built_in_scenarios
from radarjam_envs.core.game import SIDES, Game
from radarjam_envs.core.settings import InputError, look_up, parse_file

_BUILT_IN = {
    env_id.removeprefix("radarjam/").rpartition("-v")[0]: f"radarjam_envs.{stem}ParallelEnv"
    for env_id, stem in PETTINGZOO_IDS.items()
}


def find_game(given: str | type[Game]) -> type[Game]:
    """A game of radars and jammers: a built-in one's name, `module:Class`, or the class."""
    game: object = given
    if isinstance(given, str) and ":" in given:
        game = read_name(given).load()
    elif isinstance(given, str):
        game = pkgutil.resolve_name(look_up("game", given, _BUILT_IN)).game_type
    if not (isinstance(game, type) and issubclass(game, Game) and game.views.keys() == {*SIDES}):
        raise InputError(f"{given} is no game with a view for a radar and one for a jammer")
    if game.__module__ == "__main__":
        raise InputError(f"define {game.__name__} in a module that other processes can import")
    return game


def views_of(game: type[Game]) -> tuple[str, str]:
    """The ids of the radar's and the jammer's view, by which any process can make them."""
    module = "" if game.name in _BUILT_IN else f"{game.__module__}:"
    radar, jammer = (module + game.views[side][0] for side in SIDES)
    return radar, jammer


def scenario_settings(game: type[Game], scenario: object) -> dict[str, Any]:
    """A game's arguments for a scenario, as plain data that needs no file."""
    if scenario is None:
        return {}
    if "scenario" not in game.settings_type.model_fields:
        raise InputError(f"the game {game.name} takes no scenario")
    settings = game.settings_type.parse({"scenario": scenario})
    return settings.model_dump(mode="json", include=settings.model_fields_set)


def holds_channels(source: str | PathLike[str]) -> bool:
    """Whether a file is the channel game's. A scenario of pulses has a link and threat levels."""
    path = Path(source).expanduser()
    if str(source).casefold() in built_in_scenarios() or not path.is_file():
        return False
    keys = parse_file(path, tomllib.loads)
    return "link" not in keys and not (
        isinstance(keys.get("radar"), dict) and "levels" in keys["radar"]
    )
