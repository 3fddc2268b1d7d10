"""The frame of the duel's no-regret learners: one learner for each situation."""

import json
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.duel.player import RIVALS_MOVE, Duellist
from radarjam_agents.duel.stage import Stage, stages
from radarjam_envs.adaptive.equipment import nearest
from radarjam_envs.adaptive.indexing import TableIndex
from radarjam_envs.adaptive.observation import FIELDS, NONE, checked_observation
from radarjam_envs.core.arrays import Array, record
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.core.settings import InputError, Settings

TALLY = record(score="f8", played="f8")
"""For one choice: the learner's running score, and the sum of the chances that it was given."""

_ROUND_START = FIELDS.index("round_start")
_LAST_RESULT = FIELDS.index("last_result")
_MISSED = FIELDS.index("missed")
_HELD = FIELDS.index("jamming_mode")
_LAST_HELD = FIELDS.index("last_jamming_mode")


class LearnerSettings(Settings):
    """`state` names observation fields that split each situation further, as memory does."""

    state: tuple[str, ...] = ()


class _Choice(NamedTuple):
    """A draw that awaits its outcome, with the key of the tallies that it was made from."""

    key: tuple[int, ...]
    chances: Array
    index: int  # type: ignore[assignment]


def exp3_chances(tallies: Array) -> Array:
    """Exponential weights on estimated losses, at the rate that suits any horizon."""
    size = len(tallies)
    losses = tallies["score"]
    rate = np.sqrt(2 * np.log(size) / (size * (1 + tallies["played"].sum())))
    weights = np.exp(-rate * (losses - losses.min()))
    return np.asarray(weights / weights.sum())


def exp3_update(tallies: Array, chances: Array, index: int, gain: float) -> None:
    """Charge the choice that was played its importance-weighted loss."""
    tallies["score"][index] += (1.0 - gain) / chances[index]


class NoRegretLearner(Duellist):
    """Keeps tallies for each situation, which is a radar mode and a held jamming mode.

    The jammer picks its mode by Exp3. It learns from observations, and ignores the reward and so
    any hop cost. After `eval` it plays its average strategy.
    """

    settings_type = LearnerSettings
    settings: LearnerSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.require_known_payoffs()
        self._stages = stages(self.arena.scenario)
        self._index = TableIndex(self.arena.equipment, self.settings.state)
        modes = self.arena.scenario.radar.modes
        jamming_modes = self.arena.equipment.modes
        self._their_grids = [mode.grids()[:2] for mode in jamming_modes]
        if self.role == JAMMER:
            self._their_grids = [[m.choices("carrier_mhz"), m.choices("pri_us")] for m in modes]
        self._tallies: dict[tuple[int, ...], Array] = {}
        self.exploring = True
        self.reset()

    @abstractmethod
    def chances(self, tallies: Array) -> Array:
        """The present strategy."""

    @abstractmethod
    def update(self, tallies: Array, chances: Array, index: int, gains: Array) -> None:
        """Learn from a pulse on which each choice would have earned its `gains`, from 0 to 1."""

    def reset(self) -> None:
        """An episode starts."""
        self._pulse: tuple[int, _Choice] | None = None
        self._round: _Choice | None = None

    def eval(self) -> None:
        """Stop learning."""
        self.exploring = False

    def _choose(self, key: tuple[int, ...], size: int, rule: Callable[[Array], Array]) -> _Choice:
        if (tallies := self._tallies.get(key)) is None:
            tallies = self._tallies[key] = np.zeros(size, TALLY)
        chances = rule(tallies) if self.exploring else _average(tallies)
        return _Choice(key, chances, self.draw(chances))

    def act(self, observation: Array) -> Array:
        mode, held = self.situation(observation)
        if held == NONE and self.role == JAMMER:
            self._round = self._choose((mode,), len(self._stages[mode]), exp3_chances)
            held = self._round.index
        carriers, times = self.own_choices(mode, held)
        key = mode, held, self._index(observation)
        self._pulse = mode, self._choose(key, len(carriers) * len(times), self.chances)
        return self.to_env_action(mode, held, self._pulse[1].index)

    def observe(self, observation: Array, reward: float, terminated: bool, truncated: bool) -> None:
        """Learn from the other side's choice, which the observation now shows."""
        if self._pulse is None or not self.exploring:
            return
        receiver = self.arena.equipment.receiver
        values = receiver.offset + receiver.unit * checked_observation(observation)
        mode, choice = self._pulse
        self._pulse = None
        held = round(values[_LAST_HELD if values[_ROUND_START] else _HELD])
        theirs = self._their_grids[mode if self.role == JAMMER else held]
        carrier, time = (
            nearest(grid, values[at]) for grid, at in zip(theirs, RIVALS_MOVE, strict=True)
        )
        tallies = self._tallies[choice.key]
        if not values[_MISSED]:
            gains = self._gains(self._stages[mode][held], carrier, time)
            self.update(tallies, choice.chances, choice.index, gains)
        tallies["played"] += choice.chances
        if self._round and values[_ROUND_START]:
            tallies = self._tallies[self._round.key]
            exp3_update(tallies, self._round.chances, self._round.index, values[_LAST_RESULT])
            tallies["played"] += self._round.chances
            self._round = None

    def _gains(self, stage: Stage, carrier: Array, time: Array) -> Array:
        if self.role == RADAR:
            fractions = np.outer(stage.frequency[:, carrier], stage.time[:, time])
            return np.asarray(1.0 - stage.paid(fractions.ravel()))
        return stage.paid(np.outer(stage.frequency[carrier], stage.time[time]).ravel())

    def average_strategy(self, radar_mode: int, jamming_mode: int) -> Array:
        """Its average strategy so far in one situation, as `Stage.exploitability` takes it."""
        shape = self._stages[radar_mode][jamming_mode].shape(self.role)
        total = np.zeros(shape[0] * shape[1], TALLY)
        for key, tallies in self._tallies.items():
            if key[:2] == (radar_mode, jamming_mode):
                total["played"] += tallies["played"]
        return _average(total).reshape(shape)

    def strategy(self, radar_mode: int, jamming_mode: int, pulse: int) -> Array:
        """The chance of each action of the shared space after `eval`, for `exploitability`."""
        if self.exploring or self.settings.state:
            raise InputError(f"{self.name} has a memory before eval(), and with any state=")

        def average(size: int, *key: int) -> Array:
            return _average(self._tallies.get((radar_mode, *key), np.zeros(size, TALLY)))

        modes = {jamming_mode: 1.0}
        if jamming_mode == NONE and self.role == JAMMER:
            modes = dict(enumerate(average(len(self._stages[radar_mode]))))
        mixes = {
            held: chance * average(math.prod(map(len, self.own_choices(radar_mode, held))), held, 0)
            for held, chance in modes.items()
        }
        return self.action_chances(radar_mode, mixes)

    def arrays(self) -> dict[str, Array]:
        tallies = {json.dumps(key): value for key, value in self._tallies.items()}
        return super().arrays() | tallies | {"exploring": np.array(self.exploring)}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self.exploring = bool(arrays["exploring"])
        self._tallies = {tuple(json.loads(k)): v for k, v in arrays.items() if k.startswith("[")}
        for (mode, *held), tallies in self._tallies.items():
            axes = self.own_choices(mode, held[0]) if held else [self._stages[mode]]
            fits = tallies.dtype == TALLY and tallies.shape == (math.prod(map(len, axes)),)
            if not fits or (tallies["played"] < 0).any():
                raise InputError("its tallies do not fit this agent")

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        self._tallies = {key: np.array(each) for key, each in self._tallies.items()}  # Writable.


def _average(tallies: Array) -> Array:
    played = tallies["played"] if tallies["played"].any() else np.ones(len(tallies))
    return np.asarray(played / played.sum())
