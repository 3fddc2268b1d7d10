"""The classes that put a game behind each interface, and their ids."""

import pkgutil
from typing import Any

import gymnasium as gym
import pettingzoo

from radarjam_envs.core.adapters.base import Adapter
from radarjam_envs.core.adapters.batch import GameBatch
from radarjam_envs.core.adapters.multi_agent import GameAECEnv, GameParallelEnv
from radarjam_envs.core.adapters.single import WorldEnv
from radarjam_envs.core.adapters.vector import WorldVectorEnv
from radarjam_envs.core.game import Game
from radarjam_envs.core.settings import InputError


def _subclass(base: type[Adapter], module: str, name: str, **attributes: Any) -> Any:
    """Pickle will look for it as `name` in `module`."""
    place = {"__module__": module, "__qualname__": name}
    return type(name.replace(".", ""), (base,), place | attributes)


def views(module: str, stem: str, game: type[Game], side: str, **more: Any) -> tuple[Any, Any]:
    """A side's Gymnasium classes, for `module` to keep as `<stem>Env` and `<stem>VectorEnv`."""
    single = _subclass(WorldEnv, module, f"{stem}Env", game_type=game, side=side, **more)
    vector = _subclass(
        WorldVectorEnv, module, f"{stem}VectorEnv", game_type=game, side=side, **more
    )
    return single, vector


def forms(module: str, stem: str, game: type[Game]) -> tuple[Any, Any]:
    """The PettingZoo classes, for `module` to keep as `<stem>AECEnv` and `<stem>ParallelEnv`."""
    aec = _subclass(GameAECEnv, module, f"{stem}AECEnv", game_type=game)
    return aec, _subclass(GameParallelEnv, module, f"{stem}ParallelEnv", game_type=game)


def register(game: type[Game]) -> None:
    """Register a game of your own as `radarjam/<name>-v0`, and its `views` under their ids.

    The game's class gains the batch, as `Batch`.
    """
    module = game.__module__
    stem = game.__qualname__
    if "<locals>" in stem:
        raise InputError(f"define {game.__name__} at the top of a module, where others can find it")
    aec, parallel = forms(module, f"{stem}.", game)
    pettingzoo.register("aec", f"radarjam/{game.name}-v0", aec)
    pettingzoo.register("parallel", f"radarjam/{game.name}-v0", parallel)
    classes = [aec, parallel, _subclass(GameBatch, module, f"{stem}.Batch", game_type=game)]
    for side, (env_id,) in game.views.items():
        classes += views(module, f"{stem}.{side.title()}", game, side)
        gym.register(
            env_id,
            entry_point=f"{__name__}:make_view",
            vector_entry_point=f"{__name__}:make_vector_view",
            kwargs={"view": f"{module}:{stem}.{side.title()}"},
            order_enforce=False,
            disable_env_checker=True,
        )
    for each in classes:
        setattr(game, each.__qualname__.rpartition(".")[2], each)


def make_view(view: str, **keywords: Any) -> Any:
    """The entry point of every view of a user's game."""
    return pkgutil.resolve_name(f"{view}Env")(**keywords)


def make_vector_view(view: str, **keywords: Any) -> Any:
    """The vector entry point of every view of a user's game."""
    return pkgutil.resolve_name(f"{view}VectorEnv")(**keywords)
