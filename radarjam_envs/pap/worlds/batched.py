"""One side of the game, against opponents that act on a batch."""

from typing import Any

import numpy as np

from radarjam_envs.core.actions import reals
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.batched import BatchedWorld
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.game import JAMMER, RADAR, Role
from radarjam_envs.core.hosted import HostedWorld
from radarjam_envs.core.world import Outputs
from radarjam_envs.pap.model import episode
from radarjam_envs.pap.model.state import Sim
from radarjam_envs.pap.worlds.compiled import ProbeWorld


@Kernel
def _send_probes(sim: Sim, rows: Array, probes: Array) -> None:
    for i in rows:
        episode.send_probe(sim, i, probes[i])


@Kernel
def _send_answers(
    sim: Sim, rows: Array, answers: Array, role: Role, rewards: Array, ended: Array, infos: Array
) -> None:
    for i in rows:
        rewards[i] = episode.send_answer(sim, i, answers[i], infos[i])[role]
        ended[i] = sim.states[i].done


@Kernel
def _observe_as_jammer(sim: Sim, observations: Array) -> None:
    for i in range(len(observations)):
        episode.observe_as_jammer(sim, i, observations[i])


class BatchedPapWorld(BatchedWorld):
    """The radar leads each round, whichever side the user is on."""

    def __init__(
        self, role: Role, size: int, drawn: bool, settings: dict[str, Any], single: HostedWorld
    ) -> None:
        super().__init__(ProbeWorld(size, drawn, **settings), single)
        self._role = role
        self._seen_by_opponent = self.new_observations()
        self._replies = np.zeros((size, *self.world.action_shape))

    def checked_replies(self, actions: Any, rows: Array) -> Array:
        signals = reals(actions, (len(rows), *self.world.action_shape))
        if not (finite := np.isfinite(signals)).all():
            place = finite.all(axis=1).argmin()
            raise self.world.illegal(signals[place], rows[place])
        return signals

    def _observe_as(self, role: Role, observations: Array) -> None:
        if role == RADAR:
            self.world.observe(observations)
        else:
            _observe_as_jammer.call(self.world.sim, observations)

    def observe(self, observations: Array) -> None:
        self._observe_as(self._role, observations)

    def _opponents_move(self, rows: Array) -> Array:
        self._observe_as(1 - self._role, self._seen_by_opponent)
        self.ask(self._seen_by_opponent, rows, self._replies)
        return self._replies

    def begin(self, indices: Array, observations: Array, infos: Array) -> None:
        self.world.restart(indices, observations, infos)
        if self._role == JAMMER:
            _send_probes.call(self.world.sim, indices, self._opponents_move(indices))
            self.observe(observations)

    def play(self, actions: Any, rows: Array, outputs: Outputs) -> None:
        sim, own = self.world.sim, self.checked_replies(actions, np.arange(self.size))
        if self._role == RADAR:
            _send_probes.call(sim, rows, own)
        answers = self._opponents_move(rows) if self._role == RADAR else own
        infos = outputs.infos.view(np.float64).reshape(self.size, -1)
        _send_answers.call(sim, rows, answers, self._role, *outputs[1:3], infos)
        if self._role == JAMMER:
            going_on = rows[~outputs.truncated[rows]]
            _send_probes.call(sim, going_on, self._opponents_move(going_on))
        self.observe(outputs.observations)
