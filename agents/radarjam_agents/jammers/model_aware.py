"""The jammer that scores 1 where the radar has hidden state."""

from typing import Any

import numpy as np

from radarjam_agents.access import ground_truth
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.base import Jammer
from radarjam_agents.jammers.oracle import first_best
from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.adaptive.modes import PARAMETERS
from radarjam_envs.adaptive.observation import FIELDS, NONE, checked_observation
from radarjam_envs.adaptive.planning.expectations import (
    CannotPlan,
    Work,
    expectations,
    mode_process,
)
from radarjam_envs.adaptive.planning.pulses import MAX_LOOKAHEAD, action_values
from radarjam_envs.adaptive.planning.rounds import round_model
from radarjam_envs.core.arrays import Array

_MODE, _HELD, _PULSES, _START, _MISSED = map(
    FIELDS.index, ("mode", "jamming_mode", "pulses", "round_start", "missed")
)
_LATEST = slice(FIELDS.index(PARAMETERS[0]), FIELDS.index(PARAMETERS[-1]) + 1)
_LISTENING_BONUS = 1e-3
"""Among actions of equal value, it takes the one that is likeliest to hear the pulse."""


class ModeFilter:
    """The belief about one mode's state, and the values of the problem in which that is seen."""

    def __init__(self, sim: Sim, mode_index: int) -> None:
        self._sim, self._mode_index, tables = sim, mode_index, sim.tables
        self.process = process = mode_process(sim, mode_index, Work())
        if process.jitters:
            raise CannotPlan("model-aware follows states and choices, but not a jitter")
        first_row, self._phases = (
            tables.modes[mode_index].first_row,
            tables.modes[mode_index].phases,
        )
        self._scored = tables.rows["pulses"][first_row : first_row + self._phases] - 1
        constants, flat = tables.constants[0], tables.flat_actions
        self._aims_mhz = tables.snapped["carrier_mhz"][flat["mode"], flat["carrier"]]
        self._half_window_mhz, self._miss = constants.half_window_mhz, constants.miss
        self._likelihoods: dict[tuple[int, bytes], Array] = {}
        self._values: dict[int, list[Array]] = {}

    def _unheard(self, pulses: Array, aims_mhz: Any) -> Array:
        return np.where(np.abs(pulses[:, 0] - aims_mhz) > self._half_window_mhz, 1.0, self._miss)

    def begin(self, pulse: Array) -> None:
        """A round starts with this pulse, which is never jammed."""
        process, starts = self.process, self._phases * self.process.variants
        fits = [weights @ _matches(pulses, pulse) for pulses, weights in process.kinds]
        chances = np.take(fits, process.kind_of[:starts]) * process.size_chances[:starts]
        self.belief = np.zeros(len(process.pulses) * process.reactions)
        self.belief[: starts * process.reactions : process.reactions] = chances / (
            chances.sum() or 1
        )
        self._pulses_in_round = int(self._scored[chances.argmax() // process.variants])

    def update(self, action: int, pulse: Array | None) -> None:
        """Bayes' rule, after an action and the pulse that was heard, if one was."""
        process, key = self.process, (action, b"" if pulse is None else pulse.tobytes())
        if key not in self._likelihoods:
            self._likelihoods[key] = self._likelihood(action, pulse)
        weights = self._likelihoods[key][:, process.moves] * (
            self.belief[process.sources] * process.chances
        )
        belief = np.stack(
            [np.bincount(process.targets, each, len(process.pulses)) for each in weights], 1
        )
        self.belief = belief.ravel() / (belief.sum() or 1)

    def _likelihood(self, action: int, heard: Array | None) -> Array:
        """For each kind of move, the chance of this observation, unjammed and jammed."""
        columns = []
        for last_size, kind in self.process.move_parts:
            pulses, weights = self.process.kinds[kind]
            unheard = self._unheard(pulses, self._aims_mhz[action])
            weights = weights * (
                unheard if heard is None else (1 - unheard) * _matches(pulses, heard)
            )
            jammed = expectations(self._sim, self._mode_index, [(last_size, pulses, weights)])[
                0
            ].jammed[0, action]
            columns.append([max(0.0, weights.sum() - jammed), jammed])
        return (
            np.transpose(columns) if self.process.reactions > 1 else np.sum(columns, axis=1)[None]
        )

    def best_action(self, own: slice, pulses_heard: int) -> int:
        """Among a jamming mode's flat actions, the best by the mean of the values (QMDP)."""
        if own.start not in self._values:
            process, expected = self.process, self.process.expected
            stages = min(self._scored.max(), MAX_LOOKAHEAD) if process.reactions > 1 else 1
            gain = expected.reward[:, own] / (np.ptp(expected.reward) or 1.0)
            by_kind = np.array(
                [
                    self._unheard(pulses, self._aims_mhz[own, None]) @ weights
                    for pulses, weights in process.kinds
                ]
            )
            deaf = _LISTENING_BONUS * process.over_edges(by_kind[process.kind_of[process.targets]])
            self._values[own.start] = [
                each - deaf
                for each in action_values(process, gain, expected.jammed[:, own], stages)
            ]
        values = self._values[own.start]
        stage = min(max(self._pulses_in_round - pulses_heard, 0), len(values) - 1)
        return int(own.start) + first_best(self.belief @ values[stage])


def _matches(pulses: Array, heard: Array) -> Array:
    """Which pulses are the one that was heard, as far as a float32 observation can tell."""
    return np.asarray((np.abs(pulses - heard) <= 1e-5 * heard).all(axis=1))


class ModelAware(Jammer):
    """Knows the radar's tables, and sees only observations. It learns nothing."""

    name, gains_from_practice = "model-aware", False

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self.refuse_rules("next_pulse", "next_mode")
        game = ground_truth(env).game
        intercept = game.options.intercept
        if (
            hasattr(env.unwrapped, "role")
            or any(self.equipment.receiver.errors)
            or intercept.misidentify
            or not intercept.label
        ):
            raise UnsupportedEnv(
                "model-aware needs a scenario's radar, true labels and no errors of measurement"
            )
        self._key: Any = None
        self.reset()
        try:
            for mode in range(
                game.sim.tables.constants[0].radar_modes if self.form != "round" else 0
            ):
                ModeFilter(game.sim, mode)
        except CannotPlan as error:
            raise UnsupportedEnv(str(error)) from None

    def reset(self) -> None:
        """An episode starts."""
        self._round = -1
        self._filter: ModeFilter | None = None

    def _begin_round(self, number: int) -> Array:
        """Take up the tables of the radar in play. Return each jamming mode's value."""
        truth = ground_truth(self.env)
        game = truth.game
        self._round += 1
        # Which radar it faces is all that it reads of the truth.
        mode = int(game.sim.states[truth.episode].mode)
        first_mode = mode - int(game.sim.tables.modes[mode].number)
        if self._key is None or self._key[0] is not game.options or self._key[1] != first_mode:
            self._key, self._filters = (game.options, first_mode), dict[int, ModeFilter]()
            self._values = np.zeros((1, game.sim.tables.constants[0].radar_modes, 1, 1))
            if len(self.equipment.modes) > 1:
                self._values = round_model(game.options, game.sim, first_mode, False).values(
                    game.options.rounds
                )
        if self.form != "round" and number not in self._filters:
            self._filters[number] = ModeFilter(game.sim, first_mode + number)
        self._filter = self._filters.get(number)
        left = min(max(1, game.options.rounds - self._round), len(self._values))
        return np.asarray(self._values[left - 1, number, :, 0])

    def act(self, observation: Any) -> Any:
        receiver, starts = self.equipment.receiver, self.equipment.flat_starts
        seen = receiver.offset + receiver.unit * checked_observation(observation)
        held = round(seen[_HELD])
        if seen[_START] or self._round < 0:
            values = self._begin_round(round(seen[_MODE]))
            held = first_best(values) if held == NONE else held
            if self._filter:
                self._filter.begin(seen[_LATEST])
        elif self._filter:
            self._filter.update(self._action, None if seen[_MISSED] else seen[_LATEST])
        self._action: int = int(starts[held])
        if self._filter:
            self._action = self._filter.best_action(
                slice(*starts[held : held + 2]), round(seen[_PULSES])
            )
        return self.to_env_action(self._action)
