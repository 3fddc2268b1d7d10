"""One side of a batch of duels: against compiled bots, or against agents that act on a batch."""

from typing import Any

import numpy as np

from radarjam_envs.adaptive.model.state import Sim
from radarjam_envs.core.actions import indices_below, integers
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.batched import BatchedWorld
from radarjam_envs.core.compiled_world import compile_world
from radarjam_envs.core.compiling.inlining import rule, wide
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.game import JAMMER, RADAR, Role
from radarjam_envs.core.hosted import HostedWorld
from radarjam_envs.core.population import Population
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import scramble
from radarjam_envs.core.world import Outputs
from radarjam_envs.duel import rules
from radarjam_envs.duel.bots import rules as bot_rules
from radarjam_envs.duel.bots.state import Bots
from radarjam_envs.duel.bots.tables import new_bots
from radarjam_envs.duel.game import DuelEpisodes, DuelWorld, duel_info_values
from radarjam_envs.duel.rules import DuelInfo


@rule
def _bot_is_radar(sim: Sim) -> bool:
    bots: Bots = sim.extra.bots
    return bots.rows[0].is_radar


@rule
def _bots_situation(sim: Sim, i: int) -> tuple[int, int]:
    """The radar's mode as the bot has it labelled, and the held jamming mode."""
    state = sim.states[i] if _bot_is_radar(sim) else rules.jammers_state(sim, i)
    return max(0, int(state.seen.mode)), wide(state.held)


@rule
def _restart(sim: Sim, i: int, info: DuelInfo) -> None:
    rules.restart(sim, i, info)
    bot_rules.restart(sim.extra.bots, i)


@rule
def _legal(sim: Sim, i: int, action: Array) -> bool:
    return rules.in_space(sim, action)


@rule
def _let_bot_choose(sim: Sim, i: int) -> None:
    mode, held = _bots_situation(sim, i)
    bot_rules.choose(sim.extra.bots, i, mode, held)


@rule
def _play(sim: Sim, i: int, action: Array, info: DuelInfo) -> float:
    bots, is_radar = sim.extra.bots, _bot_is_radar(sim)
    own, theirs = rules.as_move(action), bot_rules.chosen(bots, i)
    radars, jammers = (theirs, own) if is_radar else (own, theirs)
    reward = rules.play_moves(sim, i, radars, jammers, info)
    seen, aim = (sim.states[i] if is_radar else rules.jammers_state(sim, i)).seen, sim.extra.aims[i]
    carrier_mhz = aim.carrier_mhz if is_radar else seen.scored.carrier_mhz
    bot_rules.learn(bots, i, seen, carrier_mhz, aim.delay_us if is_radar else seen.scored.pri_us)
    return reward if is_radar else -reward - info.hop_cost


@rule
def _observe(sim: Sim, i: int, observation: Array) -> None:
    if _bot_is_radar(sim):
        rules.observe_as_jammer(sim, i, observation)
    else:
        rules.observe_as_radar(sim, i, observation)


@Kernel
def _add_next_move(sim: Sim, i: int, chances: Array) -> None:
    mode, held = _bots_situation(sim, i)
    bot_rules.add_next_move(sim.extra.bots, i, mode, held, chances)


class BotWorld(DuelEpisodes):
    """The user plays `role`, and each episode draws its opponent from a population of `Bot`s."""

    kernels = compile_world(_restart, _legal, _play, _observe, duel_info_values, _let_bot_choose)

    def __init__(
        self, size: int, drawn: bool, role: Role, population: Population, /, **settings: Any
    ) -> None:
        super().__init__(size, drawn, **settings)
        self._names, self._move_shape = population.names, tuple(self.arena.action_space().nvec)
        self.action_space = self.seat_space(role)
        for number, bot in enumerate(population.members):
            if not bot.even and (cause := self.arena.cannot_solve(1 - role)):
                raise InputError(f"{population.title(number)} {cause}")
        bots = new_bots(
            self.arena, 1 - role, population.members, population.cumulative_chances, size
        )
        self.sim = self.sim._replace(extra=self.sim.extra._replace(bots=bots))

    def seed(self, indices: Array, seeds: Array) -> None:
        super().seed(indices, seeds)
        self.sim.extra.bots.players["stream"][indices] = scramble(~seeds)

    def as_actions(self, given: Any, shape: tuple[int, ...]) -> Array:
        return integers(given, shape)

    def facing(self) -> list[str]:
        """The name of the bot that each episode has drawn."""
        return [self._names[number] for number in self.sim.extra.bots.players["bot"]]

    def next_move_chances(self, index: int = 0) -> Array:
        """The distribution of an episode's bot's coming action, over the shared action space."""
        chances = np.zeros(self._move_shape)
        _add_next_move.variants[self.variant].call(self.sim, index, chances)
        return chances


class BatchedDuelWorld(BatchedWorld):
    """The user plays `role`, against agents that act on a batch."""

    def __init__(
        self, role: Role, size: int, drawn: bool, settings: dict[str, Any], single: HostedWorld
    ) -> None:
        super().__init__(DuelWorld(size, drawn, **settings), single)
        self._role, self._everyone = role, np.arange(size)
        self._seen = self.world.new_observations()
        self._replies = np.zeros((size, 3), np.int64)

    def checked_replies(self, actions: Any, rows: Array) -> Array:
        return indices_below(actions, self.world.action_space, rows)

    def observe(self, observations: Array) -> None:
        observations[:] = self._seen[:, self._role]

    def begin(self, indices: Array, observations: Array, infos: Array) -> None:
        self.world.restart(indices, self._seen, infos)
        observations[indices] = self._seen[indices, self._role]

    def play(self, actions: Any, rows: Array, outputs: Outputs) -> None:
        moves = [self._replies, self._replies]
        moves[self._role] = self.checked_replies(actions, self._everyone)
        self.ask(self._seen[:, JAMMER - self._role], rows, self._replies)
        seen = np.empty_like(self._seen)
        self.world.step(moves, Outputs(seen, *outputs[1:]))
        self._seen = seen
        self.observe(outputs.observations)
        if self._role == RADAR:
            played: Any = slice(None) if len(rows) == self.size else rows
            outputs.rewards[played] = -outputs.rewards[played] - outputs.infos["hop_cost"][played]
