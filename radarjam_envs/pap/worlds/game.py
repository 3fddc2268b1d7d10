"""The game with both moves left to the players: the radar leads and the jammer follows."""

from typing import Any

import numpy as np

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.game import JAMMER, RADAR, Game, Role, Turn
from radarjam_envs.pap.model import episode
from radarjam_envs.pap.model.state import Sim
from radarjam_envs.pap.worlds.compiled import ProbeWorld, info_scalars


@rule
def _show(sim: Sim, radar_sees: Array, jammer_sees: Array, info: Array) -> Any:
    episode.observe_as_radar(sim, 0, radar_sees)
    episode.observe_as_jammer(sim, 0, jammer_sees)
    episode.report(sim, 0, info)
    return info_scalars(info)


@Kernel
def _look(sim: Sim, restart: bool, radar_sees: Array, jammer_sees: Array, infos: Array) -> Any:
    if restart:
        episode.restart(sim, 0, infos[0])
    return _show(sim, radar_sees, jammer_sees, infos[0])


@Kernel
def _move(sim: Sim, action: Array, radar_sees: Array, jammer_sees: Array, infos: Array) -> Any:
    """Return None to refuse."""
    state, rewards = sim.states[0], (0.0, 0.0)
    if state.done or not episode.legal(sim, 0, action):
        return None
    answering = state.probed
    if answering:
        rewards = episode.send_answer(sim, 0, action, infos[0])
    else:
        episode.send_probe(sim, 0, action)
    return rewards, answering, state.done, _show(sim, radar_sees, jammer_sees, infos[0])


class PapGame(Game):
    """A round is two turns, and pays both players after the second."""

    def __init__(self, drawn: bool, /, **settings: Any) -> None:
        self.world = ProbeWorld(1, drawn, **settings)
        self.observation_space = self.world.observation_space
        self.action_space = self.world.action_space
        self.movers = (RADAR,)

    def _new_observations(self) -> tuple[Array, Array]:
        shape = self.world.observation_shape
        return np.empty(shape, np.float32), np.empty(shape, np.float32)

    def restart(self) -> Turn:
        world, seen = self.world, self._new_observations()
        scalars = _look.call(world.sim, True, *seen, world.last_info)
        self.movers = (RADAR,)
        return Turn(seen, (0.0, 0.0), False, False, world.named_info(scalars))

    def checked(self, role: Role, action: Any) -> Array:
        signal: Array = self.world.as_actions(action, self.world.action_shape)
        if not episode.legal(self.world.sim, 0, signal.tolist()):
            raise self.world.illegal(action)
        return signal

    def step(self, radar_action: Any, jammer_action: Any) -> Turn:
        world, seen = self.world, self._new_observations()
        given = jammer_action if JAMMER in self.movers else radar_action
        action = world.as_actions(given, world.action_shape)
        result = _move.call(world.sim, action, *seen, world.last_info)
        if result is None:
            raise world.refusal(action)
        rewards, paid, done, scalars = result
        self.movers = (RADAR,) if paid else (JAMMER,)
        return Turn(seen, rewards, paid, done, world.named_info(scalars))

    def state(self) -> Array:
        seen = self._new_observations()
        _look.call(self.world.sim, False, *seen, self.world.last_info)
        return np.concatenate(seen)
