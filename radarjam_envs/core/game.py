"""How a game is declared: its sides, and a few rules over a typed state.

The core makes every interface from that. A game knows nothing of any RL library's API.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np
from gymnasium import Space, spaces

from radarjam_envs.core.arrays import Array, Record, Records, UInt64
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.population import Population
from radarjam_envs.core.settings import InputError, Settings, look_up
from radarjam_envs.core.streams import scramble
from radarjam_envs.core.unpickling import WritableAfterUnpickle

Role: TypeAlias = int
RADAR, JAMMER = 0, 1
SIDES = "radar", "jammer"
_ROLES = {name: role for role, side in enumerate(SIDES) for name in (side, f"{side}_0")}

EVERYONE = -1
"""The mover of a turn in which all players move at once."""


def role_of(given: Any) -> Role:
    """`RADAR` or `JAMMER`, from that number, the side's name or its first player's."""
    if isinstance(given, int | np.integer) and not isinstance(given, bool) and given in (0, 1):
        return int(given)
    return look_up("role", given, _ROLES)


class Episode(Record):
    """The two fields that the core needs in a game's state. Subclass it to add your own."""

    stream: UInt64
    """The episode's random numbers, for the functions in `core.streams`."""
    done: bool


class AnySim(Protocol):
    """What the core reads of a game's `sim`."""

    @property
    def states(self) -> Records[Episode]:
        """A record for each episode."""


class Side(NamedTuple):
    """Players with the same spaces. They are called `<side>_0`, `<side>_1` and so on."""

    players: int
    observation_space: spaces.Box
    action_space: Space[Any]
    """`Discrete`, `MultiDiscrete` or `Box`. In a `Box`, rules get any finite numbers."""
    played_by: tuple[Any, ...] = ()
    """For each seat, the agent that the settings put there, or None."""
    view_space: Space[Any] | None = None
    """A part of `action_space` that a Gymnasium view shows in its place."""


class SeatFacts(NamedTuple):
    """What any agent may know of its seat, as `env.unwrapped.seat`."""

    game: str
    side: str | None
    """The seat's side, or None in the PettingZoo forms, which hold every seat."""
    kind: str
    """The name of the block of tuned settings that suits it."""
    mixed: bool
    """Whether good play is random, so that a trained policy should go on sampling."""
    meaning: Callable[[], dict[str, Any]]
    """Returns what gives observations and actions their meaning, for a checkpoint to compare."""


@rule
def all_at_once(sim: AnySim, i: int) -> int:
    """The `mover` of a game without turns."""
    return EVERYONE


@rule
def nothing(*arguments: object) -> None:
    """Stands in for a rule that a game leaves out."""


class GameRules(NamedTuple):
    """Functions of episode `i` in `sim`, which are compiled."""

    restart: Callable[..., None]
    """`restart(sim, i, info)` begins an episode."""
    play: Callable[..., bool]
    """`play(sim, i, actions, rewards, info)` plays a turn, and says whether the episode has ended.

    It reads `actions[player, place]`, and sets `rewards[player]`, which start at 0.
    """
    observe: Callable[..., None]
    """`observe(sim, i, player, observation)` writes what a player may know."""
    mover: Callable[..., int] = all_at_once
    """`mover(sim, i)` is the player whose turn it is, or `EVERYONE`."""
    state: Callable[..., None] = nothing
    """`state(sim, i, row)` fills in the whole state, as `Game.state_space` describes it."""
    info_values: Callable[..., Any] = nothing
    """`info_values(info)` hands plain numbers to a faster `Game.named_info`."""
    prepare: Callable[..., None] = nothing
    """`prepare(sim, i)` runs just before each `play`, for random draws that no action changes.

    A batch runs it in a pass of its own, which is faster than making those draws in `play`.
    """


class ScriptRules(NamedTuple):
    """How a compiled player plays. Each rule takes `(arrays, sim, i, player)`."""

    choose: Callable[..., None] = nothing
    """Fills in the player's `action`, which is one more argument."""
    restart: Callable[..., None] = nothing
    """Runs when an episode begins."""
    learn: Callable[..., None] = nothing
    """Runs after every turn."""


class Scripts(WritableAfterUnpickle):
    """The players of some seats, which run inside the step's kernel."""

    def __init__(self, rules: ScriptRules, arrays: Any = None) -> None:
        self.rules = rules
        self.arrays = arrays

    def seed(self, indices: Array, seeds: Array) -> None:
        """Start the scripts' own random streams in these episodes."""

    def drawn(self, player: int) -> Array | int:
        """Which member of its population plays a seat, in each episode or in all."""
        return 0


class Game(WritableAfterUnpickle):
    """`size` episodes side by side. A subclass gives `rules`, and sets `sides` and `sim`."""

    name: ClassVar[str]
    rules: ClassVar[GameRules]
    settings_type: ClassVar[type[Settings]] = Settings
    terminates: ClassVar[bool] = True
    """False where an ending is only a time limit, and so a truncation."""
    mixed: ClassVar[bool] = False
    """Whether good play is random, so that a trained policy should go on sampling."""
    views: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The Gymnasium ids of each side's views. An agent plays the first that it accepts."""
    default_opponents: ClassVar[Mapping[str, str]] = {}
    """Who plays a side's other seats in a view. A side that is left out is played by `random`."""
    start_option: ClassVar[str | None] = None
    """The one setting that `reset` can change for an episode."""
    per_episode: ClassVar[tuple[str, ...]] = ()
    """Its attributes that have a row for each episode. An env shows its own episodes' rows."""
    render_fps: ClassVar[int] = 20

    sides: dict[str, Side]
    sim: Any
    """A named tuple of arrays and numbers. Its `states` are records with `Episode`'s fields.

    Once the game is built, the arrays may be written to, but neither they nor `sim` replaced.
    """
    horizon: int | None = None
    """The steps of a view's episode, if all are equally long."""
    state_space: spaces.Box | None = None
    """Without one, the state is every player's observation, end to end."""
    info_type: np.dtype[np.void] = Record.dtype
    """The keys of `info`, as a record's dtype."""

    def __init__(self, settings: Any, size: int, drawn: bool) -> None:
        """`drawn` says that it will be rendered, and so must keep what a picture needs."""
        self.settings = settings
        self.size = size

    @cached_property
    def side_names(self) -> list[str]:
        """The side of each player, by number."""
        return [name for name, side in self.sides.items() for _ in range(side.players)]

    @cached_property
    def players(self) -> list[str]:
        """The name of each player, by number."""
        return [f"{name}_{n}" for name, side in self.sides.items() for n in range(side.players)]

    def public(self, side: str | None, flat: bool) -> dict[str, Any]:
        """What a side's agents may know in advance. These become attributes of their env."""
        return {"seat": SeatFacts(self.name, side, self.name, self.mixed, dict)}

    def fixed_arguments(self) -> dict[str, Any]:
        """Settings that were read from a function, as they were read. An env's spec gets these."""
        return {}

    def seed(self, indices: Array, seeds: Array) -> None:
        """Start the random streams of these episodes from uint64 `seeds`."""
        self.sim.states["stream"][indices] = scramble(seeds)

    def sim_starting_from(self, start: object) -> Any:
        """`sim`, with the same episodes, in which a restart uses this value of `start_option`."""
        raise NotImplementedError

    def checked_start(self, given: object) -> Any:
        """A value of `start_option` in a form that can be hashed, or an error if it is bad."""
        raise NotImplementedError

    def script(self, side: str, agent: object) -> Any:
        """What `scripts` takes for an agent's name or its `script()`, or None if it is unknown."""
        is_discrete = not isinstance(self.sides[side].action_space, spaces.Box)
        return agent if agent == "random" and is_discrete else None

    def scripts(self, seats: Mapping[int, Population]) -> Scripts:
        """The players of these seats, whose populations' members came from `script`."""
        from radarjam_envs.core.random_scripts import RandomScripts

        return RandomScripts(self)

    def flat_actions(self, side: str) -> Array | None:
        """A side's `Discrete` form, if it has one: the action that each number stands for."""

    def action_masks(self, side: str, space: Space[Any]) -> Array | None:
        """For each episode, the actions of `space` that now differ. None allows them all."""

    def infos_for_rules(self, infos: Array) -> Array:
        """Records of `info_type`, in the form that the rules write to."""
        return infos

    def named_info(self, values: Any, infos: Array) -> dict[str, Any]:
        """One episode's `info`, from the rule `info_values` or from the one row of `infos`."""
        values = infos.copy().item(0)
        infos[:] = 0  # Each step's info starts blank, as in a batch.
        return dict(zip(self.info_type.names or (), values, strict=True))

    def draw(self, index: int) -> Array:
        """An episode as an RGB image."""
        raise InputError(f"{self.name} has no picture: give {type(self).__name__} a draw method")

    def describe(self, index: int) -> str:
        """An episode as text."""
        state = self.sim.states[index]
        shown = (name for name in state.dtype.names if name != "stream")
        return "   ".join(f"{name} {state[name]}" for name in shown) + "\n"
