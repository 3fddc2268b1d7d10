"""The channel game's scripts as ordinary agents. In a seat of the game they run compiled."""

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.channels import AGENTS
from radarjam_agents.channels.player import ChannelPlayer
from radarjam_agents.rows import RowAgent, with_rows
from radarjam_envs.channels import scripts
from radarjam_envs.channels.catalogue import SCRIPTS, Script
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.kernels import Kernel


@Kernel
def _act(machines: scripts.Machines, busy: Array, starts: Array, rows: Array, moves: Array) -> None:
    for k, i in enumerate(rows):
        if starts[k]:
            scripts.restart(machines, i, 0, 0)
        else:
            scripts.learn(machines, i, 0, busy[k])
        moves[k] = scripts.choose(machines, i, 0)


class ScriptAgent(ChannelPlayer, RowAgent):
    """Plays the script that its settings are."""

    def __init__(self, env: Env, seed: int = 0, /, **settings: object) -> None:
        super().__init__(env, seed)
        # A ring's setting `seed`, which draws its states, is not the agent's own seed.
        self.settings = self.settings_type.from_keywords(settings)
        seated = scripts.Seated.of(self.settings, self.band, self.role)
        self._machines = scripts.new_machines(self.band, [seated], 1, 1)

    def make_room(self, count: int) -> None:
        if count > len((machines := self._machines).players):
            players = with_rows(machines.players, count)
            aims = with_rows(machines.aims, count)
            self._machines = machines._replace(players=players, aims=aims)

    def choose(self, observations: Array, starts: Array, rows: Array) -> Array:
        if begun := np.count_nonzero(starts):
            streams = self.random.integers(2**63, size=begun)
            self._machines.players["stream"][rows[starts], 0] = streams
        moves = np.empty(len(rows), np.int64)
        _act.call(self._machines, self.band.split(observations).busy.copy(), starts, rows, moves)
        return moves


def _agent_class(name: str, kind: type[Script]) -> type[ScriptAgent]:
    """A class for one script, whose `script` lets a game seat it compiled."""

    def script(**settings: object) -> Script:
        return kind.from_keywords(settings)

    attributes = {"name": name, "settings_type": kind, "script": staticmethod(script)}
    place = {"__module__": __name__, "__doc__": kind.__doc__}
    return type(kind.__name__, (ScriptAgent,), attributes | place)


globals().update(
    {kind.__name__: _agent_class(name, kind) for name, kind in SCRIPTS.items() if name in AGENTS}
)
