"""The duel as a batch of episodes, and as one two-player game."""

from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space

from radarjam_envs.adaptive.model import intercept
from radarjam_envs.adaptive.model.state import new_sim
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.adaptive.worlds.base import Rendered, info_values, named_info
from radarjam_envs.core.actions import integers
from radarjam_envs.core.arrays import Array, Record
from radarjam_envs.core.compiling.kernels import Kernel, rule
from radarjam_envs.core.game import AGENT_NAMES, JAMMER, RADAR, Game, Role, Turn
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import CompiledWorld, Step, compile_resets, compile_step
from radarjam_envs.duel import rules
from radarjam_envs.duel.arena import DuelOptions, compile_arena
from radarjam_envs.duel.rules import DUEL_INFO, JAMMED, DuelSim

_SIZE, _SHAPE = len(FIELDS), (3,)


@rule
def _play(sim: DuelSim, i: int, jamming: Array, info: Record) -> float:
    return rules.play(sim, i, jamming, info, True)


@rule
def _play_undrawn(sim: DuelSim, i: int, jamming: Array, info: Record) -> float:
    return rules.play(sim, i, jamming, info, False)


@Kernel
def _is_legal(sim: DuelSim, action: Array) -> bool:
    return rules.legal(sim, action)


@Kernel
def _take_radar_actions(sim: DuelSim, actions: Array) -> int:
    """Return the index of an illegal one, or -1."""
    for i in range(len(actions)):
        if not rules.legal(sim, actions[i]):
            return i
        sim.radar_actions[i, 1], sim.radar_actions[i, 2] = actions[i, 1], actions[i, 2]
    return -1


@Kernel
def _step_one(
    sim: DuelSim, radar: Array, jamming: Array, radar_sees: Array, jammer_sees: Array, infos: Array
) -> Any:
    state, info = sim.states[0], infos[0]
    if state.done or not (rules.legal(sim, radar) and rules.legal(sim, jamming)):
        return None
    sim.radar_actions[0, 1], sim.radar_actions[0, 2] = radar[1], radar[2]
    reward = _play(sim, 0, jamming, info)
    rules.observe_as_radar(sim, 0, radar_sees)
    intercept.observe(sim.episodes, 0, jammer_sees)
    return (-reward - info.hop_cost, reward), state.done, info_values(info), info.hop_cost


class DuelWorld(Rendered, CompiledWorld):
    """An action is the pair (radar's, jammer's), and an observation has a row for each."""

    info_type = DUEL_INFO
    resets = compile_resets(rules.restart, rules.observe)
    _steps = tuple(
        compile_step(rules.legal, play, rules.observe) for play in (_play_undrawn, _play)
    )

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        given = DuelOptions.from_keywords(settings)
        self.size, self._drawn, self.options = size, drawn, given.pulse_options()
        self.arena, self.tables, picks, terms = compile_arena(given)
        self.equipment = self.arena.equipment
        self.episodes = new_sim(self.tables, self.options, size, drawn)
        scratch = np.zeros((size, *_SHAPE), np.int64), np.zeros(size, JAMMED)
        self.sim = DuelSim(self.episodes.states, self.episodes, terms, picks, *scratch)
        self.observation_space = batch_space(self.equipment.receiver.space(), 2)
        self.action_space = self.arena.action_space()

    def batch_step(self, actions: Any) -> tuple[Kernel, Array]:
        radar, jamming = (integers(each, (self.size, *_SHAPE)) for each in actions)
        if (index := _take_radar_actions.call(self.sim, radar)) >= 0:
            raise InputError(f"{AGENT_NAMES[RADAR]}: {self.illegal(radar[index], index)}")
        return self._steps[self._drawn], jamming

    def step_one(self, action: Any) -> Step:
        raise NotImplementedError("one duel is stepped as a DuelGame")


class DuelGame(Game):
    """Both players move at once."""

    movers = (RADAR, JAMMER)

    def __init__(self, drawn: bool, /, **settings: Any) -> None:
        self.world = DuelWorld(1, drawn, **settings)
        self.observation_space = self.world.equipment.receiver.space()
        self.action_space = self.world.action_space
        self._infos = np.zeros(1, DUEL_INFO)

    def seat_space(self, role: Role) -> Any:
        return self.world.equipment.pulse_space() if role == JAMMER else self.action_space

    def restart(self) -> Turn:
        seen = self.world.new_observations()
        self.world.restart(np.zeros(1, np.int64), seen, self._infos)
        info = dict(zip(DUEL_INFO.names or (), self._infos.item(0), strict=True))
        return Turn((seen[0, RADAR].copy(), seen[0, JAMMER].copy()), (0.0, 0.0), False, False, info)

    def checked(self, role: Role, action: Any) -> Array:
        try:
            indices = integers(action, _SHAPE)
            if not _is_legal.call(self.world.sim, indices):
                raise self.world.illegal(action)
        except InputError as error:
            raise InputError(f"{AGENT_NAMES[role]}: {error}") from None
        return indices.copy()

    def step(self, radar_action: Any, jammer_action: Any) -> Turn:
        seen = np.empty(_SIZE, np.float32), np.empty(_SIZE, np.float32)
        try:
            actions = integers(radar_action, _SHAPE), integers(jammer_action, _SHAPE)
            result = _step_one.call(self.world.sim, *actions, *seen, self._infos)
        except InputError:
            result = None
        if result is None:
            self.checked(RADAR, radar_action)
            raise self.world.refusal(self.checked(JAMMER, jammer_action))
        rewards, done, facts, hop_cost = result
        info = named_info(*facts)
        info["hop_cost"] = hop_cost
        return Turn(seen, rewards, True, done, info)

    def state(self) -> Array:
        seen: Array = self.world.new_observations()
        self.world.observe(seen)
        return seen.ravel()
