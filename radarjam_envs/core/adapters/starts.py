"""The options of `reset`, which say how one episode starts. No other setting can change."""

from collections.abc import Mapping
from typing import Any

from radarjam_envs.core.game import Game
from radarjam_envs.core.settings import InputError

_FOR_OTHER_LIBRARIES = "options", "minari_autoseed"
"""Keys that PettingZoo's `api_test` and Minari's collector pass through to any environment."""


def checked_start(game: Game, options: Mapping[str, Any] | None) -> Any:
    """The value of the game's `start_option` in `options`, or None if it is not given."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must be a dictionary, got {options!r}")
    for key in (options or {}).keys() - {game.start_option, *_FOR_OTHER_LIBRARIES}:
        taken = f"the option {game.start_option!r}" if game.start_option else "no option"
        raise InputError(
            f"reset takes {taken}, not {key!r}. To change another setting, make a new environment"
        )
    value = (options or {}).get(game.start_option or "")
    return None if value is None else game.checked_start(value)
