"""All the open seats of one side, behind each interface. Each is made from a view of that side."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from radarjam_envs.core.adapters.base import View
from radarjam_envs.core.adapters.batch import GameBatch
from radarjam_envs.core.adapters.multi_agent import GameParallelEnv
from radarjam_envs.core.adapters.vector import Episodes
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import Count, InputError, Settings
from radarjam_envs.core.world import World


class _LikeView:
    """Plays the same world as `view`, but for that view's teammates, whose seats are open."""

    team = True
    seat_arguments = View.seat_arguments
    _new_world: Any = View._new_world

    def __init__(self, view: View, *arguments: Any, **keywords: Any) -> None:
        self.game_type = view.game_type
        self.side = view.side
        self.flat = view.flat
        own = view.as_made(view.keywords) | {"teammates": None} | keywords
        super().__init__(*arguments, **own)


class TeamParallelEnv(_LikeView, GameParallelEnv):
    """`TeamParallelEnv(view)` is PettingZoo's Parallel form, with the side's players as agents."""


class TeamBatch(_LikeView, GameBatch):
    """`TeamBatch(view, num_envs)` is the batch, with the side's players as agents."""


class _TeamEpisodes(_LikeView, Episodes):
    pass


class _Rows(Settings):
    num_envs: Count


def team_size(view: View) -> int:
    """How many seats of the view's side are open."""
    side = view.game.sides[view.side]
    return max(1, sum(agent is None for agent in side.played_by or [None] * side.players))


class TeamVectorEnv(VectorEnv[Array, Any, Array]):
    """A vector env with a row for each open seat of whole games, for learners that share weights.

    `num_envs` is rounded down to whole games, of which there is at least one. A game's rows are
    next to each other, and are seeded and reset together, as its first row asks.
    """

    def __init__(self, view: View, num_envs: int = 1, **keywords: Any) -> None:
        self.team_size = team_size(view)
        games = max(1, _Rows.parse({"num_envs": num_envs}).num_envs // self.team_size)
        self.games = _TeamEpisodes(view, games, **keywords)
        self.num_envs = games * self.team_size
        self.metadata = self.games.metadata
        self.autoreset_mode = self.games.autoreset_mode
        self.public = self.games.public
        vars(self).update({name: getattr(self.games, name) for name in self.public})
        world: World = self.games.world
        self._names = [world.game.players[player] for player in world.open]
        self.single_observation_space = world.side(world.open[0]).observation_space
        self.single_action_space = world.forms[0].space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _for_games(self, name: str, rows: Any) -> Any:
        if len(rows) != self.num_envs:
            raise InputError(f"{name} must have {self.num_envs} rows, got {len(rows)}")
        return rows[:: self.team_size]

    def _for_rows(self, infos: dict[str, Any]) -> dict[str, Any]:
        rows: dict[str, Any] = {
            key: self._for_rows(each) if isinstance(each, dict) else each.repeat(self.team_size, 0)
            for key, each in infos.items()
        }
        for row in np.flatnonzero(rows.get("_final_obs", ())):
            rows["final_obs"][row] = rows["final_obs"][row][row % self.team_size]
        return rows

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        if not (seed is None or isinstance(seed, int | np.integer)):
            seed = self._for_games("seed", seed)
        if isinstance(options, list):
            options = self._for_games("options", options)
        elif options and "reset_mask" in options:
            mask = np.asarray(options["reset_mask"])
            options = options | {"reset_mask": self._for_games("reset_mask", mask)}
            if not np.array_equal(options["reset_mask"].repeat(self.team_size), mask):
                raise InputError("reset_mask must be the same for all the seats of a game")
        observations, infos = self.games.reset(seed=seed, options=options)
        return observations.reshape(self.num_envs, -1), self._for_rows(infos)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        size = self.team_size
        self._for_games("actions", actions)
        by_seat = {name: actions[seat::size] for seat, name in enumerate(self._names)}
        observations, rewards, terminated, truncated, infos = self.games.step(by_seat)
        seen = observations.reshape(self.num_envs, -1)
        endings = terminated.repeat(size), truncated.repeat(size)
        return seen, rewards.ravel(), *endings, self._for_rows(infos)

    def action_masks(self) -> Array:
        """Each row's `action_masks()`."""
        masks = np.stack([self.games.masks(seat) for seat in range(self.team_size)], axis=1)
        return masks.reshape(self.num_envs, -1)

    @property
    def state_space(self) -> spaces.Box:
        """The space of one row of `state()`."""
        return self.games.state_space

    def state(self) -> Array:
        """For each row, the whole state of its game."""
        return self.games.state().repeat(self.team_size, axis=0)
