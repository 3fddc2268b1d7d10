"""The duel's agents that learn nothing."""

from typing import Any

import numpy as np

from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.duel.player import Duellist
from radarjam_agents.duel.stage import stages
from radarjam_agents.jammers.follower import Follower
from radarjam_envs.adaptive.observation import FIELDS, NONE
from radarjam_envs.adaptive.patterns import Choice, cycle, spread
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.duel.opponents import situation, uniform_action

_PULSES = FIELDS.index("pulses")


class Scripted(Duellist):
    """As the radar it replays the scenario's patterns. As the jammer it is `follower`."""

    name = "scripted"

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self._follower = Follower(env, seed) if self.role == JAMMER else None
        if self.role == RADAR and any(
            mode.states or isinstance(mode.carrier_mhz, Choice) or isinstance(mode.pri_us, Choice)
            for mode in self.arena.scenario.radar.modes
        ):
            raise UnsupportedEnv("scripted replays cycles and jitters, not states or a choice")
        self._patterns = [
            [(cycle(pattern), spread(pattern)) for pattern in (mode.carrier_mhz, mode.pri_us)]
            for mode in self.arena.scenario.radar.modes
        ]

    def act(self, observation: Any) -> Any:
        if self._follower:
            return self._follower.act(observation)
        number = round(observation[_PULSES] * self.arena.equipment.receiver.unit[_PULSES])
        carrier_mhz, pri_us = (
            values[number % len(values)] + jitter * (self.random.random() - 0.5)
            for values, jitter in self._patterns[situation(self.arena, observation)[0]]
        )
        return self.arena.radar_action(carrier_mhz, pri_us)


class Uniform(Duellist):
    """Uniform over its mode's own choices: the views' default opponent."""

    name = "uniform"

    def act(self, observation: Any) -> Array:
        return uniform_action(self.arena, self.role, observation, self.random)


class Equilibrium(Duellist):
    """Plays each one-pulse game's equilibrium, and so can't be exploited within a round.

    When a round starts, the jammer takes the mode of highest value, and the radar expects that.
    """

    name = "equilibrium"

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self.refuse_replaced_payoffs()
        self._solutions = [[stage.solution for stage in row] for row in stages(self.arena.scenario)]
        self._best_mode = np.argmax(
            [[each.value for each in row] for row in self._solutions], axis=1
        )

    def act(self, observation: Any) -> Array:
        mode, held = situation(self.arena, observation)
        held = self._best_mode[mode] if held == NONE else held
        solution = self._solutions[mode][held]
        strategy = solution.radar if self.role == RADAR else solution.jammer
        return self.express(mode, held, self.draw(strategy))
