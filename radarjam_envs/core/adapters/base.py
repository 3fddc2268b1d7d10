"""What the adapters share: their game and its settings, the render mode, and a fixed spec."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from radarjam_envs.core.adapters.viewer import Viewer, metadata
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import Game, SeatFacts
from radarjam_envs.core.population import pinned
from radarjam_envs.core.seating import all_seats, seat_view
from radarjam_envs.core.settings import InputError, Settings
from radarjam_envs.core.world import World


def _fixed_setting(name: str) -> property:
    """A setting as an attribute that refuses a new value, which nothing would read."""

    def read(env: "Adapter") -> Any:
        if name in env.game.per_episode:
            return getattr(env.game, name)[env.episode]
        return getattr(env.game.settings, name, env.keywords.get(name))

    def refuse(env: "Adapter", value: object) -> None:
        way = "make a new environment"
        if name == env.game.start_option:
            way += f", or call reset(options={{{name!r}: ...}})"
        raise InputError(f"{name} can't be set on an environment: {way}")

    return property(read, refuse)


class _Form(Settings):
    flat: bool


class Adapter:
    """An environment over every open seat of a game. Its settings can be read as attributes."""

    game_type: type[Game]
    side: Any = None
    seat_arguments: ClassVar[tuple[str, ...]] = ()
    """The names of the keywords that give agents."""
    episode: ClassVar[int | slice] = slice(None)
    """Which of its game's episodes the environment shows."""
    metadata: dict[str, Any]
    seat: SeatFacts

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if (game := getattr(cls, "game_type", None)) is None:
            return
        cls.metadata = metadata(game.render_fps)
        names = [*game.settings_type.model_fields, *game.per_episode, *cls.seat_arguments]
        for name in names:
            if not hasattr(cls, name):
                setattr(cls, name, _fixed_setting(name))

    def _set_up(self, size: int, render_mode: str | None, keywords: dict[str, Any]) -> None:
        self.metadata = metadata(self.game_type.render_fps)
        self._viewer = Viewer(render_mode, self.game_type.render_fps)
        self.keywords = keywords
        """The keywords that the environment was made with."""
        for argument in keywords.keys() & self.seat_arguments:
            keywords[argument] = pinned(argument, keywords[argument])
        self.world = self._new_world(size, render_mode is not None, dict(keywords))
        self.game = self.world.game
        shown = self.game.public(self.side, self.world.flat)
        self.public = tuple(shown)
        """The names of the attributes that an agent may read in a benchmark."""
        vars(self).update(shown)

    def _new_game(self, size: int, drawn: bool, settings: dict[str, Any]) -> Game:
        return self.game_type(self.game_type.settings_type.from_keywords(settings), size, drawn)

    def _new_world(self, size: int, drawn: bool, keywords: dict[str, Any]) -> World:
        flat = _Form.parse({"flat": keywords.pop("flat", False)}).flat
        return all_seats(self._new_game(size, drawn, keywords), flat)

    @property
    def render_mode(self) -> str | None:
        """As it was made. Only a game that will be drawn keeps what a picture needs."""
        return self._viewer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        if mode != self._viewer.mode:
            raise InputError("render_mode can't be set on an environment: make a new one")

    @property
    def horizon(self) -> int | None:
        """The steps in an episode, or None if episodes differ in length."""
        return self.game.horizon

    @property
    def state_space(self) -> spaces.Box:
        """The space of one episode's `state()`."""
        return self.world.state_space

    def state(self) -> Array:
        """The game's whole state. A batch has a row for each episode."""
        return self.world.state()[self.episode]

    def masks(self, number: int) -> Array:
        """The masks of an open seat, as MaskablePPO lays them out."""
        return self.world.masks(self.world.open[number], self.world.forms[number])[self.episode]


class View(Adapter):
    """A Gymnasium environment over one side of a game."""

    side: str
    flat = False
    team = False
    """Whether the caller plays every open seat of the side."""
    seat_arguments: ClassVar[tuple[str, ...]] = "opponent", "teammates"
    _spec: EnvSpec | None = None

    def _new_world(self, size: int, drawn: bool, keywords: dict[str, Any]) -> World:
        agents = [keywords.pop(argument, None) for argument in self.seat_arguments]
        game = self._new_game(size, drawn, keywords)
        return seat_view(game, self.side, *agents, flat=self.flat, team=self.team)

    @property
    def action_masks(self) -> Callable[[], Array]:
        """The method that gives the actions that now differ, for MaskablePPO. The rest snap."""
        if isinstance(self.world.forms[0].space, spaces.Box):
            raise AttributeError("continuous actions have no action_masks")
        return partial(self.masks, 0)

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's recipe for this very world. Its `max_episode_steps` is any fixed horizon."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            limit = spec.max_episode_steps or (None if self.game.terminates else self.horizon)
            spec = replace(spec, kwargs=self.as_made(spec.kwargs), max_episode_steps=limit)
        self._spec = spec

    def as_made(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Its arguments in a form that no later edit to a dictionary or to a file can change."""
        fixed = {key: self._as_made(key, given) for key, given in keywords.items()}
        return fixed | self.game.fixed_arguments()

    def _as_made(self, key: str, given: object) -> Any:
        if key not in type(self.game.settings).model_fields:
            return self.keywords.get(key, given)
        is_file = isinstance(given, str | os.PathLike) and os.path.isfile(  # noqa: PTH113
            Path(given).expanduser()
        )
        if not (is_file or isinstance(given, Mapping | list | np.ndarray)):
            return given
        return self.game.settings.model_dump(include={key}, exclude_unset=True)[key]
