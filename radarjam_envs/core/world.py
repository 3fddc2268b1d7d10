"""A world: a game's episodes, with some seats open to the caller and scripts in the others."""

import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from radarjam_envs.core.actions import ActionForm, JointForm, limits_of
from radarjam_envs.core.arrays import BOOL, FLOAT32, Array
from radarjam_envs.core.compiling.constants import Compiled
from radarjam_envs.core.compiling.fingerprint import is_users
from radarjam_envs.core.compiling.kernels import layout
from radarjam_envs.core.compiling.packed import Packed
from radarjam_envs.core.game import EVERYONE, Game, ScriptRules, Scripts, Side, all_at_once
from radarjam_envs.core.population import Population
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.stepping import (
    BLOCK,
    ILLEGAL,
    GameKernels,
    Given,
    Outputs,
    Players,
    Seats,
    compile_game,
)
from radarjam_envs.core.unpickling import WritableAfterUnpickle

Step: TypeAlias = tuple[Array, float, bool, bool, dict[str, Any]]

EPISODE_OVER = "the episode is over or has not begun: call reset() first"

_ONLY = np.zeros(1, np.int64)


def _as_players(numbers: Sequence[int]) -> Players:
    return tuple(numbers) if 1 <= len(numbers) <= 2 else np.array(numbers, np.int64)


class World(WritableAfterUnpickle):
    """What every adapter steps. A step runs until it is again the turn of an open seat.

    `open_seats` is one player's number for a view. With a list of them, actions go by name,
    rewards have one more axis, and the seats' observations lie end to end.
    """

    def __init__(
        self,
        game: Game,
        open_seats: int | list[int],
        scripted: Mapping[int, Population],
        flat: bool = False,
    ) -> None:
        self.game = game
        self.size = game.size
        self.flat = flat
        self.open = [open_seats] if isinstance(open_seats, int) else open_seats
        self.scripted = list(scripted)
        self.populations = dict(scripted)
        self.takes_turns = game.rules.mover is not all_at_once
        self.mover = EVERYONE
        """In a world of one episode, whose turn it is."""
        self.abandoned = False
        """A step failed half way, so every episode must be reset."""
        self.scripts = game.scripts(scripted) if scripted else Scripts(ScriptRules())
        self.seats = self._new_seats(self.scripted)
        self._limits = self.seats.limits[:, : self.seats.actions.shape[2]].tolist()
        game.sim.states["done"] = True

        widest = max(self._widths[player] for player in self.open)
        if isinstance(open_seats, int):
            self.forms = [self.action_form(open_seats, flat, in_view=True)]
            self.form: Any = self.forms[0]
            self.seats_shape: tuple[int, ...] = ()
        else:
            self.forms = [self.action_form(player, flat, in_view=False) for player in self.open]
            names = (game.players[player] for player in self.open)
            self.form = JointForm(dict(zip(names, self.forms, strict=True)))
            self.seats_shape = (len(self.open),)
        self.observation_width = widest
        """The part of a row of observations that each open seat has."""
        self._row_length = len(self.open) * widest
        self._last_info = game.infos_for_rules(np.zeros(1, game.info_type)).copy()
        # A user's rules are compiled with the values that they use now.
        rules = {"game": game.rules, "scripts": self.scripts.rules}
        self._users_rules = Compiled(**rules) if is_users(type(game).__module__) else None
        self.new_infos = np.zeros if self._users_rules else np.empty
        """Our own rules write every field of `info` in every step, so need no zeros."""
        self._find_kernels()

    def side(self, player: int) -> Side:
        """The side that a player is on."""
        return self.game.sides[self.game.side_names[player]]

    def action_form(self, player: int, flat: bool, in_view: bool) -> ActionForm:
        """How a player's actions are written, in a view or beside the other open seats'."""
        game = self.game
        side = self.side(player)
        width = self.seats.actions.shape[2]
        table = game.flat_actions(game.side_names[player]) if flat else None
        if table is None:
            own = side.view_space if in_view else None
            return ActionForm(side.action_space if own is None else own, width)
        if not in_view:  # Some libraries need one space for all. Spare numbers mean the last.
            most = max(len(each) for each in map(game.flat_actions, game.sides) if each is not None)
            table = table[np.arange(most).clip(max=len(table) - 1)]
        return ActionForm(spaces.Discrete(len(table)), width, table)

    def _new_seats(self, scripted: list[int]) -> Seats:
        sides = self.game.sides.values()
        continuous = {isinstance(side.action_space, spaces.Box) for side in sides}
        if len(continuous) > 1:
            raise InputError("a game's actions must be all continuous or all discrete")
        if any(len(side.observation_space.shape) != 1 for side in sides):
            raise InputError("an observation space must be a Box with one axis")
        dtype, lowest = (np.float64, -sys.float_info.max) if continuous.pop() else (np.int64, 0)
        rows = [limits_of(side.action_space) for side in sides for _ in range(side.players)]
        width = max(map(len, rows))
        limits = np.array([row + [1] * (width - len(row)) for row in rows], dtype)
        return Seats(
            open=_as_players(self.open),
            scripted=_as_players(scripted),
            paid=_as_players([player for player in range(len(rows)) if player not in scripted]),
            scripts=self.scripts.arrays,
            actions=np.zeros((len(rows), self.size, width), dtype),
            lowest=lowest,
            limits=np.tile(limits, min(self.size, BLOCK)),
            unpaid=np.zeros((self.size, len(rows))),
            turn_rewards=np.zeros(len(rows)),
            step_rewards=np.zeros(len(self.open)),
        )

    def _find_kernels(self) -> None:
        """A kernel's first call fixes its types, so each layout of arguments has a variant."""
        self._packed = Packed((self.game.sim, self.seats, self._last_info))
        key = (
            layout((self._packed.value, self.form.given(self.form.zeros()))),
            self.seats_shape == (),
        )
        if fixed := self._users_rules:
            kernels = compile_game(vars(fixed)["game"], vars(fixed)["scripts"], True)
        else:
            kernels = compile_game(self.game.rules, self.scripts.rules, False)
        self._kernels = GameKernels(*(kernel.variants[key] for kernel in kernels))
        self._step_one = self._kernels.step_one
        self._step_batch = self._kernels.step_batch

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["_kernels", "_step_one", "_step_batch", "_packed"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.scripts.arrays = self.seats.scripts
        self._find_kernels()

    def new_observations(self) -> Array:
        """An unfilled row for each episode."""
        return np.empty((self.size, self._row_length), FLOAT32)

    def seed(self, indices: Array, seeds: Array) -> None:
        """Start the random streams of these episodes from uint64 `seeds`."""
        self.game.seed(indices, seeds)
        self.scripts.seed(indices, seeds)

    def restart(
        self, indices: Array, observations: Array, infos: Array, start: object = None
    ) -> None:
        """Begin new episodes at `indices`, from a checked `start` if any, and write their rows."""
        game = self.game
        sim = game.sim if start is None else game.sim_starting_from(start)
        try:
            self.mover = self._kernels.restart.call(
                sim, self.seats, indices, observations, game.infos_for_rules(infos)
            )
        except Exception:
            self.abandon()
            raise

    def seed_one(self, seed: int) -> None:
        """`seed`, for a world of one episode."""
        self.seed(_ONLY, np.array([seed % 2**64], np.uint64))

    def restart_one(self, start: object) -> tuple[Array, dict[str, Any]]:
        """Begin the episode of a world that has only one. Return its observations and `info`."""
        observations = self.new_observations()
        infos = np.zeros(1, self.game.info_type)
        self.restart(_ONLY, observations, infos, start)
        self.abandoned = False
        return observations[0], dict(zip(infos.dtype.names or (), infos.item(0), strict=True))

    def observe(self, players: Sequence[int], width: int) -> Array:
        """What these players now see, end to end, with `width` places for each."""
        seen = np.empty((self.size, len(players) * width), np.float32)
        self._kernels.observe.call(self.game.sim, np.array(players), seen)
        return seen

    @cached_property
    def _widths(self) -> list[int]:
        """The length of each player's observation."""
        return [self.game.sides[side].observation_space.shape[0] for side in self.game.side_names]

    @cached_property
    def _mixed_seats(self) -> dict[int, int]:
        """The size of each population that has more than one member, by its seat."""
        sizes = {player: len(each.names) for player, each in sorted(self.populations.items())}
        return {player: size for player, size in sizes.items() if size > 1}

    @cached_property
    def state_space(self) -> spaces.Box:
        """The space of one episode's `state`."""
        seen = [self.side(player).observation_space for player in range(len(self.game.players))]
        parts = seen if self.game.state_space is None else [self.game.state_space]
        parts += [spaces.Box(0.0, 1.0, (size,)) for size in self._mixed_seats.values()]
        return spaces.Box(
            np.concatenate([box.low for box in parts]), np.concatenate([box.high for box in parts])
        )

    def state(self) -> Array:
        """The game's state in each episode, and then whom each population has drawn, one-hot."""
        if self.game.state_space is None:
            widths = self._widths
            widest = max(self._widths)
            seen = self.observe(range(len(widths)), widest)
            parts = [seen[:, k * widest :][:, :width] for k, width in enumerate(widths)]
        else:
            parts = [np.zeros((self.size, *self.game.state_space.shape), np.float32)]
            self._kernels.state.call(self.game.sim, parts[0])
        for player, size in self._mixed_seats.items():
            parts.append(np.broadcast_to(self.drawn(player), self.size)[:, None] == np.arange(size))
        return np.hstack(parts)

    def masks(self, player: int, form: ActionForm) -> Array:
        """For each episode, a player's actions that now differ, as MaskablePPO lays them out."""
        if form.choices is None:
            raise InputError("continuous actions have no masks")
        masks = np.zeros((self.size, form.choices), BOOL)
        own = self.game.action_masks(self.game.side_names[player], form.space)
        if own is None:
            masks[...] = True
        else:
            masks[:, : own.shape[1]] = own
        return masks

    def step_one(self, action: object) -> Step:
        """Step a world of one episode. Return Gymnasium's tuple, with the first seat's reward."""
        given = self.form.given(action)
        observation = np.empty(self._row_length, FLOAT32)
        try:
            result = self._step_one.call(self._packed, given, observation)
        except Exception:
            self.abandon()
            raise
        if result is None:
            over = self.game.sim.states["done"][0]
            raise ResetNeeded(EPISODE_OVER) if over else self.refusal(given)
        reward, done, self.mover, values = result
        info = self.game.named_info(values, self._last_info)
        if done:
            return observation, reward, self.game.terminates, not self.game.terminates, info
        return observation, reward, False, False, info

    def step(self, actions: object, outputs: Outputs) -> int:
        """Step every unfinished episode, or none if an action is bad. Return how many ended."""
        given = self.form.many(actions, self.size)
        try:
            ended: int = self._step_batch.call(self._packed, given, outputs)
        except Exception:
            self.abandon()
            raise
        if ended == ILLEGAL:
            raise self.refusal(given, numbered=True)
        return ended

    def step_without(self, finished: Array, actions: object, outputs: Outputs) -> int:
        """`step`, where the actions at the indices `finished` may be anything at all."""
        try:
            return self.step(actions, outputs)  # They are nearly always legal, and need no copy.
        except InputError:
            if self.abandoned:
                raise
        return self.step(self.form.with_zeros(finished, actions, self.size), outputs)

    def first_illegal(self, player: int, rows: Array) -> int | None:
        """The number of the first of a player's actions that lies outside its space, if any."""
        limits = self.seats.limits[player, : rows.shape[1]]
        legal = ((rows >= self.seats.lowest) & (rows < limits)).all(axis=1)
        return None if legal.all() else int(legal.argmin())

    def check(self, number: int, action: object) -> None:
        """Raise unless an action is legal for the open seat with this number."""
        player = self.open[number]
        form = self.forms[number]
        lowest = self.seats.lowest
        try:
            row = form.one(action)
            values = row if type(row) is tuple else row.tolist()
            for value, limit in zip(values, self._limits[player], strict=True):
                if not lowest <= value < limit:
                    raise form.illegal(row)
        except InputError as error:
            raise InputError(f"{self.game.players[player]}: {error}") from None

    def refusal(self, given: Given, numbered: bool = False) -> InputError:
        """Why a kernel refused the open seats' actions. It names the env if `numbered`."""
        by_seat = np.array(given).reshape(len(self.open), self.size, -1)
        for player, form, rows in zip(self.open, self.forms, by_seat, strict=True):
            if (index := self.first_illegal(player, rows)) is not None:
                error = form.illegal(rows[index], index if numbered else None)
                name = self.game.players[player]
                return InputError(f"{name}: {error}") if self.seats_shape else error
        raise AssertionError("a kernel refused legal actions")

    def end(self, indices: Array) -> None:
        """Finish these episodes early."""
        self.game.sim.states["done"][indices] = True

    def abandon(self) -> None:
        """End every episode, because a user's rule or agent raised and left a step half done."""
        self.game.sim.states["done"] = True
        self.abandoned = True

    def drawn(self, player: int) -> Array | int:
        """Which member of its population plays a seat, in each episode or in all."""
        return self.scripts.drawn(player)

    def facing(self, player: str | None = None) -> list[str]:
        """Whom each episode has drawn for a seat: by default, the first that is not open."""
        number = min(self.populations) if player is None else self.game.players.index(player)
        drawn = np.broadcast_to(self.drawn(number), self.size)
        return [self.populations[number].names[member] for member in drawn]
