"""What all players know of a channel game, and the arrays that its rules read and write."""

from typing import Annotated, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from radarjam_envs.channels.settings import ChannelSettings, Team
from radarjam_envs.core.arrays import Array, Int32, Record, Records, read_only
from radarjam_envs.core.game import Episode, Role
from radarjam_envs.core.settings import InputError

TRACE_LENGTH = 48
MAX_BATCH_BYTES = 2**32


class Observation(NamedTuple):
    """Views into one observation, or into each of a batch."""

    used: Array
    busy: Array
    free: Array
    progress: Array
    identity: Array


class Band(NamedTuple):
    """The public rules, at `env.unwrapped.band`. They say nothing of who plays a seat."""

    settings: ChannelSettings
    moves: tuple[Array, Array]
    """For the radars and for the jammers, `[move, channel]`: the power that a move puts there."""

    @classmethod
    def of(cls, settings: ChannelSettings) -> "Band":
        """The public part of these settings."""
        sides = {
            key: getattr(settings, key).model_copy(update={"played_by": None})
            for key in ("radars", "jammers")
        }
        radars, jammers = (side.move_table(settings.channels) for side in sides.values())
        return cls(settings.model_copy(update=sides), read_only((radars, jammers)))

    def team(self, role: Role) -> Team:
        """A side's settings."""
        return (self.settings.radars, self.settings.jammers)[role]

    def values(self) -> Array:
        """What each channel pays when it is clear."""
        return np.full(self.settings.channels, self.settings.values, float)

    def chain(self) -> Array:
        """`[whether it is busy now, channel]`: the chance of background in the next step."""
        chances = np.zeros((2, self.settings.channels))
        background = self.settings.background
        if background and not background.busy:
            chances[0] = background.on
            chances[1] = 1 - np.array(background.off)
        return chances

    def is_zero_sum(self) -> bool:
        """Whether the players' rewards always add up to 0."""
        radars = self.settings.radars
        jammers = self.settings.jammers
        costs = radars.switch_cost, radars.energy_cost, jammers.switch_cost, jammers.energy_cost
        return radars.count == jammers.count and not (any(costs) or self.settings.collision_cost)

    def observation_space(self, role: Role) -> spaces.Box:
        """The space of a side's observations."""
        team = self.team(role)
        return spaces.Box(0.0, 1.0, (3 * self.settings.channels + 1 + team.identity * team.count,))

    def split(self, observation: ArrayLike) -> Observation:
        """Name the parts of an observation, or of each in a batch."""
        channels = self.settings.channels
        seen = np.asarray(observation)
        return Observation(
            seen[..., :channels],
            seen[..., channels : 2 * channels],
            seen[..., 2 * channels : 3 * channels],
            seen[..., 3 * channels],
            seen[..., 3 * channels + 1 :],
        )


class Constants(Record):
    """The game's own keys."""

    steps: int
    radars: int
    spoil_ratio: float
    collision_cost: float
    has_background: bool
    draws_chances: bool
    busy_range: Annotated[Array, (float, 2)]
    any_flips: bool


class SideRow(Record):
    """A side's keys."""

    first_player: int
    count: int
    first_move: int
    """Where its moves begin in the tables, which hold both sides'."""
    flip: float
    switch_cost: float
    senses_all: bool
    identity: bool
    team: bool


class MoveRow(Record):
    """A move, whose channels are `entries[first:last]`."""

    first: Int32
    last: Int32
    energy_cost: float


class Entry(Record):
    """One channel of a move."""

    channel: int
    power: float


class Channel(Record):
    """One channel in one episode, as of the step just played."""

    chances: Annotated[Array, (float, 2)]
    """Of background in the next step, by whether there is some now."""
    background: int


class State(Episode):
    """One episode."""

    step: int
    progress: float
    """The share of the episode that has passed."""


class Info(Record):
    """The keys of `info`."""

    gain: float
    spoiled: float


class Sim(NamedTuple):
    """The tables, and from `states` on a row for each episode. Unused arrays are empty."""

    constants: Records[Constants]
    sides: Records[SideRow]
    moves: Records[MoveRow]
    """Row 0 is no move at all, which every player has made when an episode starts."""
    entries: Records[Entry]
    used: Array
    """`[move, channel]`: 1 where a move puts power."""
    values: Array
    """What each channel pays when it is clear."""
    states: Records[State]
    channels: Records[Records[Channel]]
    powers: Array
    """`[episode, channel]`: the power of all players together. Background counts as infinite."""
    users: Array
    """`[episode, role, channel]`: how many users a side hears there. Background counts as two."""
    last_moves: Array
    """`[episode, player]`, as rows of `moves`."""
    flips: Array
    """`[episode, player, channel]`: which readings of the last step were wrong."""
    script_states: Array
    """`[episode, player]`: where a script's machine is, for the game's `state`."""
    traces: Array
    """`[episode, step, place]`: a ring of the latest steps' moves, backgrounds and spoilings."""


def _constants(settings: ChannelSettings) -> Records[Constants]:
    constants = Constants.zeros(1)
    background = settings.background
    for name in ("steps", "spoil_ratio", "collision_cost"):
        constants[name] = getattr(settings, name)
    constants["radars"] = settings.radars.count
    constants["has_background"] = background is not None
    constants["any_flips"] = settings.radars.flip > 0 or settings.jammers.flip > 0
    if background and background.busy:
        constants["draws_chances"] = True
        constants["busy_range"] = background.busy
    return constants


def _side_rows(band: Band) -> Records[SideRow]:
    sides = SideRow.zeros(2)
    for name in ("count", "flip", "switch_cost", "identity", "team"):
        sides[name] = [getattr(band.team(role), name) for role in range(2)]
    sides["senses_all"] = [band.team(role).senses == "all" for role in range(2)]
    sides["first_player"] = 0, band.settings.radars.count
    sides["first_move"] = 1, 1 + len(band.moves[0])
    return sides


def sparse_moves(table: Array) -> tuple[Records[MoveRow], Records[Entry]]:
    """A table of powers, as each move's list of the channels that it uses."""
    moves = MoveRow.zeros(len(table))
    counts = np.count_nonzero(table, axis=1)
    moves["last"] = counts.cumsum()
    moves["first"] = moves["last"] - counts
    entries = Entry.zeros(int(counts.sum()))
    entries["channel"] = table.nonzero()[1]
    entries["power"] = table[table > 0]
    return moves, entries


def new_sim(band: Band, size: int, drawn: bool) -> Sim:
    """`size` episodes that await their first restart."""
    settings = band.settings
    channels = settings.channels
    players = settings.radars.count + settings.jammers.count
    if size * (4 * players * (3 * channels + players) + 40 * channels) > MAX_BATCH_BYTES:
        raise InputError(f"num_envs × players × channels is past {MAX_BATCH_BYTES:,} bytes a step")
    table = np.vstack([np.zeros(channels), *band.moves])
    moves, entries = sparse_moves(table)
    costs = [band.team(role).energy_cost * band.moves[role].sum(axis=1) for role in range(2)]
    moves["energy_cost"][1:] = np.concatenate(costs)
    constants = _constants(settings)
    states = Channel.zeros((size, channels))
    states["chances"] = band.chain().T
    used = (table > 0).astype(np.float32)
    tables = constants, _side_rows(band), moves, entries, used, band.values()
    return Sim(
        *read_only(tables),
        states=State.zeros(size),
        channels=states,  # type: ignore[arg-type]
        powers=np.zeros((size, channels)),
        users=np.zeros((size, 2, channels), np.float32),
        last_moves=np.zeros((size, players), np.int64),
        flips=np.zeros((size * constants[0].any_flips, players, channels), np.bool_),
        script_states=np.zeros((size, players), np.int64),
        traces=np.zeros((size * drawn, TRACE_LENGTH, players + 2 * channels), np.int64),
    )
