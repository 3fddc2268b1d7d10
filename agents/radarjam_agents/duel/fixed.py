"""The duel's agents that learn nothing."""

import math

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.duel.player import Duellist
from radarjam_agents.duel.stage import stages
from radarjam_agents.jammers.follower import Follower
from radarjam_envs.adaptive.observation import FIELDS, NONE
from radarjam_envs.adaptive.patterns import Choice, cycle, spread
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.core.settings import Settings
from radarjam_envs.duel.bots.catalogue import EQUILIBRIUM, UNIFORM, Bot
from radarjam_envs.duel.pulse_game import best_jamming_mode

_PULSES = FIELDS.index("pulses")


class Scripted(Duellist):
    """As the radar it replays the scenario's patterns. As the jammer it is `follower`."""

    name = "scripted"

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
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

    def act(self, observation: Array) -> Array | int:
        if self._follower:
            return self._follower.act(observation)
        number = round(observation[_PULSES] * self.arena.equipment.receiver.unit[_PULSES])
        carrier_mhz, pri_us = (
            values[number % len(values)] + jitter * (self.random.random() - 0.5)
            for values, jitter in self._patterns[self.situation(observation)[0]]
        )
        return self.arena.radar_action(carrier_mhz, pri_us)


class Uniform(Duellist):
    """Uniform over its mode's own choices: the views' default opponent."""

    name = "uniform"

    @staticmethod
    def script(**settings: object) -> Bot:
        """Its compiled form, for a view's opponent."""
        Settings.from_keywords(settings)
        return UNIFORM

    def act(self, observation: Array) -> Array:
        mode, held = self.situation(observation)
        draws = self.random.random(3).tolist()
        if held == NONE:
            held = int(draws[0] * len(self.arena.equipment.modes))
        carriers, times = self.own_choices(mode, held)
        carrier = int(draws[1] * len(carriers))
        time = int(draws[2] * len(times))
        return self.to_env_action(mode, held, carrier * len(times) + time)

    def strategy(self, radar_mode: int, jamming_mode: int, pulse: int) -> Array:
        """The chance of each action of the shared space, for `exploitability`."""
        modes = range(len(self.arena.equipment.modes)) if jamming_mode == NONE else [jamming_mode]
        sizes = {held: math.prod(map(len, self.own_choices(radar_mode, held))) for held in modes}
        mixes = {held: np.full(size, 1 / size) for held, size in sizes.items()}
        return self.action_chances(radar_mode, mixes)


class Equilibrium(Duellist):
    """Plays each one-pulse game's equilibrium, and so can't be exploited within a round.

    When a round starts, the jammer takes the mode of highest value, and the radar expects that.
    """

    name = "equilibrium"

    @staticmethod
    def script(**settings: object) -> Bot:
        """Its compiled form, for a view's opponent."""
        Settings.from_keywords(settings)
        return EQUILIBRIUM

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.require_known_payoffs()
        self._solutions = [[stage.solution for stage in row] for row in stages(self.arena.scenario)]
        self._best_mode = list(map(best_jamming_mode, stages(self.arena.scenario)))

    def _mix(self, mode: int, held: int) -> tuple[int, Array]:
        held = self._best_mode[mode] if held == NONE else held
        return held, self._solutions[mode][held].strategy(self.role)

    def act(self, observation: Array) -> Array:
        mode, held = self.situation(observation)
        held, mix = self._mix(mode, held)
        return self.to_env_action(mode, held, self.draw(mix))

    def strategy(self, radar_mode: int, jamming_mode: int, pulse: int) -> Array:
        """The chance of each action of the shared space, for `exploitability`."""
        return self.action_chances(radar_mode, dict([self._mix(radar_mode, jamming_mode)]))
