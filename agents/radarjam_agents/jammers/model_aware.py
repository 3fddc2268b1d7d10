"""The jammer that scores 1 where the radar has hidden state."""

from typing import NamedTuple

import numpy as np

from radarjam_agents.access import Env, ground_truth
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.base import Jammer
from radarjam_agents.jammers.oracle import first_best
from radarjam_agents.wrapping import seat_of
from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.adaptive.modes import PARAMETERS
from radarjam_envs.adaptive.observation import FIELDS, NONE, checked_observation
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.planning.expectations import (
    CannotPlan,
    Work,
    expectations,
    mode_process,
)
from radarjam_envs.adaptive.planning.pulses import MAX_LOOKAHEAD, action_values
from radarjam_envs.adaptive.planning.rounds import round_model
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

_MODE = FIELDS.index("mode")
_HELD = FIELDS.index("jamming_mode")
_PULSES = FIELDS.index("pulses")
_START = FIELDS.index("round_start")
_MISSED = FIELDS.index("missed")
_LATEST = slice(FIELDS.index(PARAMETERS[0]), FIELDS.index(PARAMETERS[-1]) + 1)
_LISTENING_BONUS = 1e-3
"""Among actions of equal value, it takes the one that is likeliest to hear the pulse."""


class _Values(NamedTuple):
    """`[pulses left - 1, situation, action]`, for the actions of one jamming mode."""

    rewards: Array
    """The expected reward, if the state were seen from the next pulse on."""
    preferences: Array
    """The same as a share of one pulse's range of rewards, with the bonus for listening."""


class ModeFilter:
    """The belief about one mode's state, and the values of the problem in which that is seen."""

    def __init__(self, sim: Sim, mode_index: int) -> None:
        self._sim = sim
        self._mode_index = mode_index
        self.process = mode_process(sim, mode_index, Work())
        if self.process.jitters:
            raise CannotPlan("model-aware follows states and choices, but not a jitter")
        tables = sim.tables
        mode = tables.modes[mode_index]
        self._phases = mode.phases
        self._scored_pulses = tables.rows["pulses"][mode.first_row :][: mode.phases] - 1
        flat = tables.flat_actions
        self._aims_mhz = tables.snapped["carrier_mhz"][flat["mode"], flat["carrier"]]
        self._half_window_mhz = tables.constants[0].half_window_mhz
        self._miss = tables.constants[0].miss
        self._likelihoods: dict[tuple[int, bytes], Array] = {}
        self._values: dict[int, _Values] = {}

    def _chance_unheard(self, pulses: Array, aims_mhz: Array) -> Array:
        return np.where(np.abs(pulses[:, 0] - aims_mhz) > self._half_window_mhz, 1.0, self._miss)

    def begin(self, pulse: Array) -> None:
        """A round starts with this pulse, which is never jammed."""
        process = self.process
        starts = self._phases * process.variants
        fits = [weights @ _matches(pulses, pulse) for pulses, weights in process.kinds]
        chances = np.take(fits, process.kind_of[:starts]) * process.size_chances[:starts]
        belief = np.zeros((len(process.pulses), process.reactions))
        belief[:starts, 0] = chances / (chances.sum() or 1)
        self.belief = belief.ravel()
        self._pulses_in_round = int(self._scored_pulses[chances.argmax() // process.variants])

    def update(self, action: int, pulse: Array | None) -> None:
        """Bayes' rule, after an action and the pulse that was heard, if one was."""
        process = self.process
        key = action, b"" if pulse is None else pulse.tobytes()
        if key not in self._likelihoods:
            self._likelihoods[key] = self._likelihood(action, pulse)
        edge_chances = self.belief[process.sources] * process.chances
        weights = self._likelihoods[key][:, process.moves] * edge_chances
        belief = np.stack(
            [np.bincount(process.targets, each, len(process.pulses)) for each in weights], 1
        )
        self.belief = belief.ravel() / (belief.sum() or 1)

    def _likelihood(self, action: int, heard: Array | None) -> Array:
        """For each kind of move, the chance of this observation, unjammed and jammed."""
        columns = []
        for last_size, kind in self.process.move_parts:
            pulses, weights = self.process.kinds[kind]
            unheard = self._chance_unheard(pulses, self._aims_mhz[action])
            fits = unheard if heard is None else (1 - unheard) * _matches(pulses, heard)
            weights = weights * fits
            expected = expectations(self._sim, self._mode_index, [(last_size, pulses, weights)])[0]
            jammed = expected.jammed[0, action]
            columns.append([max(0.0, weights.sum() - jammed), jammed])
        if self.process.reactions > 1:
            return np.transpose(columns)
        return np.asarray(np.sum(columns, axis=1)[None])

    def state_chances(self) -> Array:
        """The belief, summed over the sizes of a pulse and over whether it was jammed."""
        by_state = self.belief.reshape(-1, self.process.variants * self.process.reactions)
        return np.asarray(by_state.sum(axis=1))

    def _solve(self, own: slice) -> _Values:
        process = self.process
        expected = process.expected
        stages = min(self._scored_pulses.max(), MAX_LOOKAHEAD) if process.reactions > 1 else 1
        scale = np.ptp(expected.reward) or 1.0
        gains = expected.reward[:, own] / scale
        values = np.array(list(action_values(process, gains, expected.jammed[:, own], stages)))
        unheard_by_kind = np.array(
            [
                self._chance_unheard(pulses, self._aims_mhz[own, None]) @ weights
                for pulses, weights in process.kinds
            ]
        )
        unheard = process.over_edges(unheard_by_kind[process.kind_of[process.targets]])
        return _Values(values * scale, values - _LISTENING_BONUS * unheard)

    def values(self, own: slice, pulses_heard: int) -> _Values:
        """The means under the belief (QMDP), for the flat actions of one jamming mode."""
        if own.start not in self._values:
            self._values[own.start] = self._solve(own)
        rewards, preferences = self._values[own.start]
        stage = min(max(self._pulses_in_round - pulses_heard, 0), len(rewards) - 1)
        return _Values(self.belief @ rewards[stage], self.belief @ preferences[stage])


def _matches(pulses: Array, heard: Array) -> Array:
    """Which pulses are the one that was heard, as far as a float32 observation can tell."""
    return np.asarray((np.abs(pulses - heard) <= 1e-5 * heard).all(axis=1))


class ModelAware(Jammer):
    """Knows the radar's tables, and sees only observations. It learns nothing.

    After each `act`, `belief` and `action_values` say why it chose as it did. To follow another
    agent's episode, call `act` on each observation and then `assume_action` with what was played.
    """

    name = "model-aware"
    gains_from_practice = False

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.refuse_rules("next_pulse", "next_mode")
        game = ground_truth(env).game
        intercept = game.options.intercept
        if (
            seat_of(env).game == "duel"
            or any(self.equipment.receiver.errors)
            or intercept.misidentify
            or not intercept.label
        ):
            raise UnsupportedEnv(
                "model-aware needs a scenario's radar, true labels and no errors of measurement"
            )
        self._radar_modes = int(game.sim.tables.constants[0].radar_modes)
        self._options: Options | None = None
        self._first_mode = 0
        """With `_options`, which radar the filters and the rounds' values belong to."""
        self.reset()
        try:
            for mode in range(0 if self.form == "round" else self._radar_modes):
                ModeFilter(game.sim, mode)
        except CannotPlan as error:
            raise UnsupportedEnv(str(error)) from None

    def reset(self) -> None:
        """An episode starts."""
        self._round = -1
        self._filter: ModeFilter | None = None

    @property
    def belief(self) -> Array:
        """The chance that each state of the radar's mode sent the latest pulse, heard or not.

        States are in the scenario's order. Those of a mode with cycles are the places in its cycle.
        """
        self._require_an_action()
        if self._filter is None:
            raise InputError("model-aware keeps no belief where a step is a round")
        return self._filter.state_chances()

    @property
    def action_values(self) -> Array:
        """The expected reward of each flat action, or in `Round-v0` of each jamming mode.

        On pulses it is summed to the round's end, as if the state were seen from the next pulse on.
        Where jamming changes nothing that follows, it is that of the coming pulse alone. Actions of
        another jamming mode than this round's get -inf. On rounds it is summed to the episode's
        end, as if the oracle played the pulses.
        """
        self._require_an_action()
        if self._filter is None:
            return self._mode_values.copy()
        values = np.full(len(self.equipment.flat_actions), -np.inf)
        values[self._own_actions] = self._rewards
        return values

    def assume_action(self, action: Array | int) -> None:
        """Take it that this action of the env was played, and not the one that `act` returned."""
        self._require_an_action()
        if not self.env.action_space.contains(action):
            raise InputError(f"action {action} is not in {self.env.action_space}")
        if self.form != "round":
            indices = self.equipment.unflatten(action) if self.form == "flat" else np.array(action)
            if self._held != NONE:
                indices[0] = self._held
            self._action = self.equipment.flatten(indices)

    def _require_an_action(self) -> None:
        if self._round < 0:
            raise InputError("model-aware has seen nothing of this episode: call act first")

    def _begin_round(self, number: int) -> None:
        """Take up the tables of the radar in play, which is in the mode with this number."""
        truth = ground_truth(self.env)
        options = truth.game.options
        sim = truth.game.sim
        self._round += 1
        # Which radar it faces is all that it reads of the truth.
        mode = int(sim.states[truth.episode].mode)
        first_mode = mode - int(sim.tables.modes[mode].number)
        if self._options is not options or self._first_mode != first_mode:
            self._options = options
            self._first_mode = first_mode
            self._filters: dict[int, ModeFilter] = {}
            self._round_values = np.zeros((1, self._radar_modes, 1, 1))
            if len(self.equipment.modes) > 1 or self.form == "round":
                model = round_model(options, sim, first_mode, False)
                self._round_values = model.values(options.rounds)
        if self.form != "round" and number not in self._filters:
            self._filters[number] = ModeFilter(sim, first_mode + number)
        self._filter = self._filters.get(number)
        rounds_left = min(max(1, options.rounds - self._round), len(self._round_values))
        self._mode_values: Array = self._round_values[rounds_left - 1, number, :, 0]

    def act(self, observation: Array) -> Array | int:
        receiver = self.equipment.receiver
        seen = receiver.offset + receiver.unit * checked_observation(observation)
        held = self._held = round(seen[_HELD])
        if seen[_START] or self._round < 0:
            self._begin_round(round(seen[_MODE]))
            held = first_best(self._mode_values) if held == NONE else held
            if self._filter:
                self._filter.begin(seen[_LATEST])
        elif self._filter:
            self._filter.update(self._action, None if seen[_MISSED] else seen[_LATEST])
        self._own_actions = slice(*self.equipment.flat_starts[held : held + 2])
        self._action = int(self._own_actions.start)
        if self._filter:
            self._rewards, preferences = self._filter.values(
                self._own_actions, round(seen[_PULSES])
            )
            self._action += first_best(preferences)
        return self.to_env_action(self._action)
