"""The duel's bots as ordinary agents. As a view's opponents they run compiled instead."""

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.duel.player import Duellist
from radarjam_agents.rows import RowAgent
from radarjam_envs.adaptive.observation import (
    ReceiverScale,
    held_mode,
    named,
    physical_pulse,
    whole,
)
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.duel.bots import rules
from radarjam_envs.duel.bots.catalogue import BOTS, Bot, BotSettings
from radarjam_envs.duel.bots.state import Bots
from radarjam_envs.duel.bots.tables import new_bots, with_more_players


@Kernel
def _act(
    bots: Bots,
    receivers: Records[ReceiverScale],
    observations: Array,
    starts: Array,
    rows: Array,
    actions: Array,
) -> None:
    receiver = receivers[0]
    for k, i in enumerate(rows):
        seen = named(observations[k])
        if starts[k]:
            rules.restart(bots, i)
        else:
            theirs = physical_pulse(receiver, seen.scored)
            rules.learn(bots, i, seen, theirs.carrier_mhz, theirs.pri_us)
        mode = min(max(whole(seen.mode, receiver.unit.mode), 0), len(bots.situations) - 1)
        move = rules.choose(bots, i, mode, held_mode(receiver, seen))
        actions[k, 0], actions[k, 1], actions[k, 2] = move


class BotAgent(Duellist, RowAgent):
    """Plays the bot of its own name, and remembers only within an episode."""

    settings_type = BotSettings
    settings: BotSettings

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.require_known_payoffs()
        bot = self.settings.applied_to(BOTS[self.name])
        self._bots = new_bots(self.arena, self.role, [bot], np.ones(1), 1)
        self._receiver = self.arena.equipment.receiver.compiled()

    def make_room(self, count: int) -> None:
        if (missing := count - len(self._bots.players)) > 0:
            self._bots = with_more_players(self._bots, missing)

    def choose(self, observations: Array, starts: Array, rows: Array) -> Array:
        if begun := np.count_nonzero(starts):
            self._bots.players["stream"][rows[starts]] = self.random.integers(2**63, size=begun)
        actions = np.empty((len(rows), 3), np.int64)
        _act.call(self._bots, self._receiver, observations, starts, rows, actions)
        return actions


def _agent_class(name: str) -> type[BotAgent]:
    """A class for one bot, whose `script` lets a view seat it compiled."""

    def script(**settings: object) -> Bot:
        return BotSettings.from_keywords(settings).applied_to(BOTS[name])

    attributes = {"name": name, "script": staticmethod(script), "__doc__": f"{BOTS[name].summary}."}
    return type(name.title().replace("-", ""), (BotAgent,), attributes | {"__module__": __name__})


globals().update({each.__name__: each for each in map(_agent_class, BOTS)})
