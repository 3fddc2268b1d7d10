"""The game with both moves left to the players: the radar leads and the jammer follows."""

from typing import Any

import numpy as np

from radarjam_envs.core.actions import reals
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.game import JAMMER, RADAR, Game, Role, Turn
from radarjam_envs.pap import rules
from radarjam_envs.pap.rules import Sim
from radarjam_envs.pap.worlds import ProbeWorld


@rule
def _show(sim: Sim, radar_sees: Array, jammer_sees: Array, info: Array) -> None:
    rules.observe_as_radar(sim, 0, radar_sees)
    rules.observe_as_jammer(sim, 0, jammer_sees)
    rules.report(sim, 0, info)


@Kernel
def _look(sim: Sim, restart: bool, radar_sees: Array, jammer_sees: Array, info: Array) -> None:
    if restart:
        rules.restart(sim, 0, info)
    _show(sim, radar_sees, jammer_sees, info)


@Kernel
def _move(sim: Sim, action: Array, radar_sees: Array, jammer_sees: Array, info: Array) -> Any:
    state, rewards = sim.states[0], (0.0, 0.0)
    if state.done or not rules.legal(sim, action):
        return None
    answering = state.probed
    if answering:
        rewards = rules.send_answer(sim, 0, action, info)
    else:
        rules.send_probe(sim, 0, action)
    _show(sim, radar_sees, jammer_sees, info)
    return rewards, answering, state.done


class PapGame(Game):
    """A round is two turns, and pays both players after the second."""

    def __init__(self, drawn: bool, /, **settings: Any) -> None:
        self.world = ProbeWorld(1, drawn, **settings)
        self.observation_space = self.world.observation_space
        self.action_space = self.world.action_space
        self.movers = (RADAR,)

    def _blanks(self) -> tuple[Array, Array, Array]:
        size = self.world.observation_size
        return (
            np.empty(size, np.float32),
            np.empty(size, np.float32),
            np.empty(self.world.info_size),
        )

    def restart(self) -> Turn:
        radar_sees, jammer_sees, info = self._blanks()
        _look.call(self.world.sim, True, radar_sees, jammer_sees, info)
        self.movers = (RADAR,)
        return Turn((radar_sees, jammer_sees), (0.0, 0.0), False, False, self.world.named(info))

    def checked(self, role: Role, action: Any) -> Array:
        signal = reals(action, self.world.shape)
        if not rules.legal(self.world.sim, signal.tolist()):
            raise self.world.illegal(action)
        return signal

    def step(self, radar_action: Any, jammer_action: Any) -> Turn:
        action = reals(jammer_action if JAMMER in self.movers else radar_action, self.world.shape)
        radar_sees, jammer_sees, info = self._blanks()
        result = _move.call(self.world.sim, action, radar_sees, jammer_sees, info)
        if result is None:
            raise self.world.refusal(action)
        rewards, paid, done = result
        self.movers = (RADAR,) if paid else (JAMMER,)
        return Turn((radar_sees, jammer_sees), rewards, paid, done, self.world.named(info))

    def state(self) -> Array:
        blanks = self._blanks()
        _look.call(self.world.sim, False, *blanks)
        return np.concatenate(blanks[:2])
