"""A population of bots in one seat of the duel, inside the step's kernel."""

import numpy as np

from radarjam_envs.adaptive.model.state import Sim, State
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule, wide
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.game import RADAR, Role, ScriptRules, Scripts
from radarjam_envs.core.population import Population
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import scramble
from radarjam_envs.duel.arena import Arena
from radarjam_envs.duel.bots import rules
from radarjam_envs.duel.bots.state import Bots
from radarjam_envs.duel.bots.tables import new_bots
from radarjam_envs.duel.rules import jammers_state


@rule
def _as_known(sim: Sim, i: int, role: Role) -> State:
    return sim.states[i] if role == RADAR else jammers_state(sim, i)


@rule
def _situation(sim: Sim, i: int, role: Role) -> tuple[int, int]:
    """The radar's mode as the bot has it labelled, and the held jamming mode."""
    state = _as_known(sim, i, role)
    return max(0, int(state.seen.mode)), wide(state.held)


@rule
def _choose(bots: Bots, sim: Sim, i: int, role: Role, action: Array) -> None:
    mode, held = _situation(sim, i, role)
    action[0], action[1], action[2] = rules.choose(bots, i, mode, held)


@rule
def _restart(bots: Bots, sim: Sim, i: int, role: Role) -> None:
    rules.restart(bots, i)


@rule
def _learn(bots: Bots, sim: Sim, i: int, role: Role) -> None:
    seen = _as_known(sim, i, role).seen
    aim = sim.extra.aims[i]
    carrier_mhz = aim.carrier_mhz if role == RADAR else seen.scored.carrier_mhz
    rules.learn(bots, i, seen, carrier_mhz, aim.delay_us if role == RADAR else seen.scored.pri_us)


@Kernel
def _add_next_move(bots: Bots, sim: Sim, i: int, role: Role, chances: Array) -> None:
    mode, held = _situation(sim, i, role)
    rules.add_next_move(bots, i, mode, held, chances)


class SeatedBots(Scripts):
    """Each episode draws the player of `role` from a population of `Bot`s."""

    def __init__(self, arena: Arena, role: Role, population: Population, size: int) -> None:
        for number, bot in enumerate(population.members):
            if not bot.even and (cause := arena.cannot_solve(role)):
                raise InputError(f"{population.title(number)} {cause}")
        bots = new_bots(arena, role, population.members, population.cumulative_chances, size)
        super().__init__(ScriptRules(_choose, _restart, _learn), bots)
        self._role = role
        self._move_shape = tuple(arena.action_space().nvec)

    def seed(self, indices: Array, seeds: Array) -> None:
        self.arrays.players["stream"][indices] = scramble(~seeds)

    def drawn(self, player: int) -> Array:
        return np.asarray(self.arrays.players["bot"])

    def next_move_chances(self, sim: Sim, index: int = 0) -> Array:
        """The distribution of an episode's bot's coming action, over the shared action space."""
        chances = np.zeros(self._move_shape)
        _add_next_move.variants[sim.rules.key].call(self.arrays, sim, index, self._role, chances)
        return chances
