"""The agent that scores 1 on the duel's tasks, by definition."""

import numpy as np

from radarjam_agents.access import Env, ground_truth
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.duel.player import Duellist
from radarjam_agents.duel.stage import stages
from radarjam_envs.adaptive.observation import NONE
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.duel.bots.seated import SeatedBots


class Clairvoyant(Duellist):
    """Reads the distribution of a bot's next move, and plays the best reply to it for that pulse.

    No agent can do that: it knows at once which bot it faces, and that bot's hidden state.
    """

    name = "clairvoyant"
    gains_from_practice = False
    understands = ("actions",)

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.require_known_payoffs()
        if not isinstance(ground_truth(env).world.scripts, SeatedBots):
            raise UnsupportedEnv("clairvoyant plays only against the compiled bots")
        self._stages = stages(self.arena.scenario)
        peak = max(each.frequency.max() * each.time.max() for row in self._stages for each in row)
        self._tie = 1e-7 * min(1.0, peak)

    def _jammers_gains(self, chances: Array, mode: int, held: int) -> Array:
        """For each of this side's choices, when the bot's action has these chances."""
        stage = self._stages[mode][held]
        theirs = self.arena.own_choices(1 - self.role, mode, held)
        mix = chances.take(theirs[0], 0).take(theirs[1], 1)
        gains = stage.gains_against(1 - self.role, mix)
        return gains if self.role == RADAR else gains - stage.energy_cost

    def act(self, observation: Array) -> Array:
        world = ground_truth(self.env).world
        chances = world.scripts.next_move_chances(world.game.sim)
        state = world.game.sim.states
        mode = int(state["mode"][0])
        held = int(state["held"][0])
        modes = range(len(self._stages[mode])) if held == NONE else [held]
        if self.role == JAMMER:
            gains = {j: self._jammers_gains(chances.sum(axis=0), mode, j) for j in modes}
        else:
            gains = {0: -np.sum([self._jammers_gains(chances[j], mode, j) for j in modes], axis=0)}
        enough = max(each.max() for each in gains.values()) - self._tie
        best = next(j for j, each in gains.items() if each.max() >= enough)
        return self.to_env_action(mode, best, int(np.argmax(gains[best] >= enough)))
