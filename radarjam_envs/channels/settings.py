"""The channel game's keys, from keywords or from a scenario file."""

import tomllib
from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.population import pinned
from radarjam_envs.core.settings import (
    Count,
    Index,
    InputError,
    NonNegative,
    Positive,
    Settings,
    Share,
    parse_file,
)

MAX_CHANNELS = 1024
MAX_PLAYERS = 256
"""On each side."""
MAX_MOVES = 4096
"""On each side."""

Amount = Annotated[NonNegative, Field(le=1e6)]
Power = Annotated[Positive, Field(ge=1e-6, le=1e6)]


def listed(given: object) -> Any:
    """An array as nested lists, which the settings can check."""
    return given.tolist() if isinstance(given, np.ndarray) else given


def _one_or_many(given: object) -> str:
    return "<list>" if isinstance(given, list | tuple) else "<number>"


def _for_channels(number: Any) -> Any:
    """The type of one number for all channels, or a list with one for each."""
    many = Annotated[tuple[number, ...], Field(max_length=MAX_CHANNELS), Tag("<list>")]
    either = Annotated[number, Tag("<number>")] | many
    return Annotated[either, Discriminator(_one_or_many), BeforeValidator(listed)]


Amounts: Any = _for_channels(Amount)
Shares: Any = _for_channels(Share)
Row = Annotated[tuple[Amount, ...], Field(max_length=MAX_CHANNELS)]


class Background(Settings):
    """The band's other users: a two-state chain on each channel, or a chance of being busy."""

    on: Shares | None = None
    """The chance that a free channel is busy in the next step."""
    off: Shares | None = None
    """The chance that a busy channel is free in the next step."""
    busy: tuple[Share, Share] | None = None
    """Each episode draws each channel's chance of being busy from between these."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [name for name, value in self if value is not None]
        if given not in (["on", "off"], ["busy"]):
            raise ValueError("give either both on and off, or busy")
        if self.busy and self.busy[0] > self.busy[1]:
            raise ValueError(f"busy is [low, high], got {list(self.busy)}")
        return self


class Team(Settings):
    """One side: its players, their moves, what they sense, and what they pay."""

    count: Annotated[Index, Field(le=MAX_PLAYERS)] = 1
    widths: Annotated[tuple[Count, ...], Field(min_length=1, max_length=MAX_CHANNELS)] = (1,)
    powers: Annotated[tuple[Power, ...], Field(min_length=1, max_length=MAX_MOVES)] = (1.0,)
    silent: bool = False
    moves: (
        Annotated[
            tuple[Row, ...], Field(min_length=1, max_length=MAX_MOVES), BeforeValidator(listed)
        ]
        | None
    ) = None
    senses: Literal["all", "own"] = "all"
    flip: Share = 0.0
    identity: bool = True
    team: bool = False
    switch_cost: Amount = 0.0
    energy_cost: Amount = 0.0
    played_by: Annotated[Any, AfterValidator(partial(pinned, "played_by"))] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.moves and (self.widths, self.powers, self.silent) != ((1,), (1.0,), False):
            raise ValueError("give either moves, or widths, powers and silent")
        for name in ("widths", "powers"):
            if len(set(getattr(self, name))) < len(getattr(self, name)):
                raise ValueError(f"{name} holds a value twice")
        if isinstance(self.played_by, list | tuple) and len(self.played_by) != self.count:
            raise ValueError(
                f"played_by lists {len(self.played_by)} seats, and count is {self.count}. "
                "To draw each seat's agent from a population, give a dictionary of weights"
            )
        return self

    def seats(self) -> tuple[Any, ...]:
        """Each seat's agent, or None where it is open. A file writes an open seat as ""."""
        listed = isinstance(self.played_by, list | tuple)
        agents = self.played_by if listed else [self.played_by] * self.count
        return tuple(None if isinstance(each, str) and not each else each for each in agents)

    def runs(self, channels: int) -> list[tuple[int, int, float]]:
        """The width, lowest channel and power of each move that `widths` and `powers` give."""
        return [
            (width, lowest, power)
            for width in sorted(self.widths)
            for lowest in range(channels - width + 1)
            for power in sorted(self.powers)
        ]

    def move_table(self, channels: int) -> Array:
        """`[move, channel]`: the power that each move puts on each channel."""
        if self.moves:
            return np.array(self.moves)
        runs = self.runs(channels)
        table = np.zeros((len(runs) + self.silent, channels))
        for row, (width, lowest, power) in zip(table, runs, strict=False):
            row[lowest : lowest + width] = power / width
        return table

    def check_against(self, channels: int, key: str) -> None:
        """Raise unless its moves fit the band and the limit. `key` names the side in errors."""
        for number, row in enumerate(self.moves or ()):
            if len(row) != channels:
                raise ValueError(
                    f"{key}.moves[{number}]: it has {len(row)} powers, for {channels} channels"
                )
        if max(self.widths) > channels:
            raise ValueError(f"{key}.widths: {max(self.widths)} is over the {channels} channels")
        places = sum(channels - width + 1 for width in self.widths)
        if not self.moves and (count := places * len(self.powers) + self.silent) > MAX_MOVES:
            raise ValueError(
                f"{key}.widths and powers give {count:,} moves, past the limit of {MAX_MOVES:,}"
            )


class ChannelSettings(Settings):
    """What the game takes. Keywords given beside `scenario` replace that file's keys."""

    scenario: None = None
    """A TOML file, or a dictionary. It is merged into the other keys, and so reads as None."""
    channels: Annotated[Count, Field(le=MAX_CHANNELS)] = 8
    steps: Count = 100
    values: Amounts = 1.0
    spoil_ratio: Power = 0.5
    collision_cost: Amount = 0.0
    background: Background | None = None
    radars: Team = Team()
    jammers: Team = Team()

    @model_validator(mode="before")
    @classmethod
    def _merge_scenario(cls, given: object) -> Any:
        if not isinstance(given, Mapping) or (source := given.get("scenario")) is None:
            return given
        if not isinstance(source, Mapping | ChannelSettings | str | PathLike):
            raise ValueError(f"scenario: expected a file or a dictionary, got {source!r}")
        stored = source if isinstance(source, Mapping | Settings) else load_scenario(source)
        merged = dict(stored) | dict(given) | {"scenario": None}
        for side in ("radars", "jammers"):
            if isinstance(given.get(side), Mapping):
                merged[side] = dict(dict(stored).get(side, {})) | dict(given[side])
        return merged

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.radars.count:
            raise ValueError("radars.count: the game needs at least one radar")
        self.radars.check_against(self.channels, "radars")
        self.jammers.check_against(self.channels, "jammers")
        background = self.background or Background(busy=(0, 0))
        lists = {"values": self.values, "background.on": background.on}
        for key, each in (lists | {"background.off": background.off}).items():
            if isinstance(each, tuple) and len(each) != self.channels:
                raise ValueError(f"{key}: it has {len(each)} entries, for {self.channels} channels")
        if not background.busy and not np.all(np.array(background.on) + background.off):
            raise ValueError("background: where on and off are both 0, a chain has no one start")
        return self


def _names_code(agent: object) -> bool:
    if isinstance(agent, str):
        return ":" in agent
    return isinstance(agent, list | dict) and any(map(_names_code, agent))


def _parse(text: str) -> ChannelSettings:
    keys = tomllib.loads(text)
    if "scenario" in keys:
        raise InputError("scenario: a file can't name another")
    for side in ("radars", "jammers"):
        if isinstance(keys.get(side), dict) and _names_code(keys[side].get("played_by")):
            raise InputError(
                f"{side}.played_by: a file may name built-in agents and checkpoints, but not code. "
                "Pass that agent in from Python"
            )
    return ChannelSettings.parse(keys)


def load_scenario(source: str | PathLike[str]) -> ChannelSettings:
    """The game in a TOML file. Such a file can't name code to run."""
    if not (path := Path(source).expanduser()).is_file():
        raise InputError(f"scenario: there is no file {source}")
    return parse_file(path, _parse)
