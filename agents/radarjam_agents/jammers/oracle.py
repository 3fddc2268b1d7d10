"""The jammer that scores 1 by definition."""

import math

import numpy as np
from gymnasium.vector import VectorEnv

from radarjam_agents.access import Env, ground_truth
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.base import Jammer
from radarjam_agents.wrapping import misleading_wrapper, seat_of
from radarjam_envs.adaptive.model.state import State
from radarjam_envs.adaptive.model.tables import ModeRow
from radarjam_envs.adaptive.observation import FIELDS, NONE
from radarjam_envs.adaptive.planning.expectations import CannotPlan
from radarjam_envs.adaptive.planning.pulses import Plan, oracle_plan, planned_action
from radarjam_envs.adaptive.planning.rounds import round_model
from radarjam_envs.adaptive.worlds.base import AdaptiveGame
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.kernels import Kernel

_HELD = FIELDS.index("jamming_mode")


@Kernel
def _action(
    plan: Plan,
    modes: Records[ModeRow],
    states: Records[State],
    held: int,
    floor: float,
    ceiling: float,
) -> int:
    return planned_action(plan, modes[states[0].mode], states[0], held, floor, ceiling)


def first_best(values: Array) -> int:
    """The first of the highest values, whatever rounding has done to equal ones."""
    return int(np.argmax(values >= values.max() - 1e-9 * np.abs(values).max()))


class Oracle(Jammer):
    """Reads the radar's mode and state, but no draw to come, and plays for the best mean return."""

    name = "oracle"
    understands = ("actions",)

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        if isinstance(env, VectorEnv) or seat_of(env).game == "duel":
            raise UnsupportedEnv("oracle plays one environment, against a radar with patterns")
        self.refuse_rules("next_pulse", "next_mode")
        self._unit = float(self.equipment.receiver.unit[_HELD])
        self._can_observe = not misleading_wrapper(env, ("observations",))
        try:
            self._make_plan(ground_truth(env).game)
        except CannotPlan as error:
            raise UnsupportedEnv(str(error)) from None

    def _make_plan(self, game: AdaptiveGame) -> None:
        """Plan for the game's radars."""
        self._options = game.options
        self._steers = self.form != "round"
        self._plan = oracle_plan(game.options, game.sim, self._steers)
        self._best_modes = self._plan.jsr.argmax(axis=1).tolist() if self._plan.jsr.size else []
        self._round_values: dict[int, tuple[Array, Array]] = {}
        self._round: tuple[int, ...] = ()
        """The radar's mode, the round's number and the held mode that `_choice` is for."""

    def act(self, observation: Array) -> Array | int:
        truth = ground_truth(self.env)
        game = truth.game
        states = truth.game.sim.states[truth.episode :]
        if self._can_observe:  # Only the observation shows a mode that an outer level has chosen.
            held = round(float(observation[_HELD]) * self._unit)
        else:
            held = int(states["held"][0])
        if game.options is not self._options:
            self._make_plan(game)
        mode = int(states["mode"][0])
        floor = -1.0
        ceiling = math.inf
        if self._best_modes:
            held = self._best_modes[mode] if held == NONE else held
        else:
            if self._round != (now := (mode, int(states["round"][0]), held)):
                self._round = now
                self._choice = self._choose(game, *now)
            held, floor, ceiling = self._choice
        return self.to_env_action(
            _action.call(self._plan, game.sim.tables.modes, states, held, floor, ceiling)
        )

    def _choose(
        self, game: AdaptiveGame, mode: int, number: int, held: int
    ) -> tuple[int, float, float]:
        """The jamming mode and the goal for round `number` that are best for the episode."""
        own_number = int(game.sim.tables.modes[mode].number)
        rounds = self._options.rounds
        if (first_mode := mode - own_number) not in self._round_values:
            model = round_model(self._options, game.sim, first_mode, self._steers)
            self._round_values[first_mode] = model.goals, model.values(rounds)
        goals, values = self._round_values[first_mode]
        choices = values[min(max(1, rounds - number), len(values)) - 1, own_number]
        held = first_best(choices.max(axis=1)) if held == NONE else held
        floor, ceiling = goals[first_best(choices[held])].tolist()
        return held, floor, ceiling
