"""A duellist that models its rival afresh in each episode, and plays safe when that fails."""

from bisect import bisect_left
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.duel.player import RIVALS_MOVE, Duellist
from radarjam_agents.duel.stage import Stage, stages
from radarjam_envs.adaptive.observation import FIELDS, NONE, checked_observation
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR, Role
from radarjam_envs.core.settings import Positive, Settings, Share
from radarjam_envs.duel.pulse_game import best_jamming_mode

_MISSED = FIELDS.index("missed")
_KEPT = np.array([1.0, 0.8, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0])[:, None]
"""What each model keeps of its counts at a visit. `Ensemble._contexts` says what each looks at."""


class EnsembleSettings(Settings):
    """`prior` is the weight of the equilibrium in each model, in pulses.

    `memory` is what a pulse leaves of each model's record, and of that of the best replies.
    """

    prior: Positive = 2.0
    memory: Share = 0.97


class _SidedStage:
    """A stage from one side, with a row for each own choice and a column for each rival's."""

    def __init__(self, stage: Stage, role: Role) -> None:
        payoffs = stage.payoffs
        value, *mixes = stage.solution
        self.gains = value - payoffs if role == RADAR else payoffs.T - value
        self.safe = mixes[role].ravel()
        rivals = mixes[1 - role].ravel()
        self.prior = 0.9 * rivals + 0.1 / len(rivals)


class _Pending(NamedTuple):
    """What `act` worked out, which `observe` learns from once the rival's move is known."""

    mode: int
    held: int
    keys: list[Hashable]
    """Each model's situation and context."""
    counts: Array
    models: Array
    """Each model's chance of each of the rival's moves."""
    best_reply: Array
    choice: int


class Ensemble(Duellist):
    """Counts the rival's moves in several kinds of context, and mixes those models by likelihood.

    It plays the best reply to the mixture while that has lately beaten the game's value, and the
    equilibrium otherwise. It keeps nothing between episodes.
    """

    name = "ensemble"
    settings_type = EnsembleSettings
    gains_from_practice = False
    settings: EnsembleSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.require_known_payoffs()
        rows = stages(self.arena.scenario)
        self._games = [[_SidedStage(stage, self.role) for stage in row] for row in rows]
        self._best_mode = list(map(best_jamming_mode, rows))
        self._midpoints = [
            [self._rivals_midpoints(mode, held) for held in range(len(row))]
            for mode, row in enumerate(rows)
        ]
        self.reset()

    def _rivals_midpoints(self, mode: int, held: int) -> list[list[float]]:
        """The boundaries between the rival's values on each axis, on the observation's scale."""
        rival = 1 - self.role
        receiver = self.arena.equipment.receiver
        axes = self.arena.grids(rival), self.arena.own_choices(rival, mode, held), RIVALS_MOVE
        scaled = [
            (grid[own] - receiver.offset[at]) / receiver.unit[at]
            for grid, own, at in zip(*axes, strict=True)
        ]
        return [((values[1:] + values[:-1]) / 2).tolist() for values in scaled]

    def reset(self) -> None:
        """An episode starts, perhaps against another rival."""
        self._counts: dict[Hashable, Array] = {}
        self._log_likelihoods = np.zeros(len(_KEPT))
        self._profit = 0.0
        self._own = [NONE] * 2
        self._theirs = [NONE] * 2
        self._won = False
        self._pending: _Pending | None = None

    def _contexts(self) -> list[Hashable]:
        """What each model conditions on. The first two see nothing, and the second forgets."""
        own = self._own
        theirs = self._theirs
        return [
            None,
            None,
            theirs[-1],
            tuple(theirs),
            own[-1],
            tuple(own),
            (own[-1], theirs[-1]),
            (self._won, theirs[-1]),
        ]

    def act(self, observation: Array) -> Array:
        mode, held = self.situation(observation)
        held = self._best_mode[mode] if held == NONE else held
        game = self._games[mode][held]
        known = held if self.role != JAMMER else NONE
        keys: list[Hashable] = [(mode, known, *each) for each in enumerate(self._contexts())]
        unseen = np.zeros(len(game.prior))
        counts = np.array([self._counts.get(key, unseen) for key in keys])
        models = counts + self.settings.prior * game.prior
        models /= models.sum(axis=1, keepdims=True)
        gains = game.gains @ (np.exp(self._log_likelihoods - self._log_likelihoods.max()) @ models)
        best = (gains >= gains.max() - 1e-9) * (game.safe + 1e-9)
        choice = self.draw(best if self._profit >= 0 else game.safe)
        self._pending = _Pending(mode, held, keys, counts, models, best / best.sum(), choice)
        return self.to_env_action(mode, held, choice)

    def observe(self, observation: Array, reward: float, terminated: bool, truncated: bool) -> None:
        """Learn from the rival's move, which the observation now shows."""
        observation = checked_observation(observation)
        pending = self._pending
        self._pending = None
        if pending is None or observation[_MISSED]:
            return
        mode, held, keys, counts, models, best, choice = pending
        carriers, times = self._midpoints[mode][held]
        theirs = bisect_left(carriers, float(observation[RIVALS_MOVE[0]])) * (len(times) + 1)
        theirs += bisect_left(times, float(observation[RIVALS_MOVE[1]]))
        gains = self._games[mode][held].gains[:, theirs]
        memory = self.settings.memory
        self._log_likelihoods = memory * self._log_likelihoods + np.log(models[:, theirs])
        self._profit = memory * self._profit + float(best @ gains)
        counts = counts * _KEPT
        counts[:, theirs] += 1.0
        self._counts.update(zip(keys, counts, strict=True))
        self._own = [self._own[-1], choice]
        self._theirs = [self._theirs[-1], theirs]
        self._won = bool(gains[choice] > 0)
