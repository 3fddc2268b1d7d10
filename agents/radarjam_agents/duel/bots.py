"""The duel's bots as ordinary agents. As a view's opponents they run compiled instead."""

import math
from typing import Any, ClassVar

import numpy as np

from radarjam_agents.duel.player import Duellist
from radarjam_envs.adaptive.observation import (
    FIELDS,
    ReceiverScale,
    held_mode,
    named,
    physical_pulse,
    whole,
)
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.settings import InputError
from radarjam_envs.duel.bots import rules
from radarjam_envs.duel.bots.catalogue import BOTS, Bot
from radarjam_envs.duel.bots.state import Bots
from radarjam_envs.duel.bots.tables import new_bots, with_more_players

_ONLY = np.zeros(1, np.int64)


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


class BotAgent(Duellist):
    """It reads the last pulse from the next observation, and remembers only within an episode."""

    bot: ClassVar[Bot]
    gains_from_practice = False

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        self.require_known_payoffs()
        self._bots = new_bots(self.arena, self.role, [self.bot], np.ones(1), 1)
        self._receiver = self.arena.equipment.receiver.compiled()
        self.reset()

    def reset(self) -> None:
        """An episode starts."""
        self._starting = True

    def act(self, observation: Any) -> Array:
        starts, self._starting = np.array([self._starting]), False
        return np.asarray(self.act_batch(np.asarray(observation)[None], starts, _ONLY)[0])

    def act_batch(self, observations: Array, starts: Array, rows: Array | None = None) -> Array:
        """An action for each observation, which comes from the env with that number in `rows`."""
        rows = np.arange(len(starts)) if rows is None else np.ascontiguousarray(rows, np.int64)
        observations = np.ascontiguousarray(observations, np.float32)
        starts = np.ascontiguousarray(starts, np.bool_)
        if observations.shape != (len(rows), len(FIELDS)) or starts.shape != rows.shape:
            raise InputError("observations, starts and rows must have one entry for each env")
        if not math.isfinite(np.vdot(observations, observations)):
            raise InputError("observations must be finite")
        if (missing := int(rows.view(np.uint64).max()) + 1 - len(self._bots.players)) > 0:
            self._bots = with_more_players(self._bots, missing)
        if begun := np.count_nonzero(starts):
            self._bots.players["stream"][rows[starts]] = self.random.integers(2**63, size=begun)
        actions = np.empty((len(rows), 3), np.int64)
        _act.call(self._bots, self._receiver, observations, starts, rows, actions)
        return actions


def _agent_class(name: str) -> type[BotAgent]:
    attributes = {"name": name, "bot": BOTS[name], "__doc__": f"{BOTS[name].summary}."}
    return type(name.title().replace("-", ""), (BotAgent,), attributes | {"__module__": __name__})


globals().update({each.__name__: each for each in map(_agent_class, BOTS)})
