"""The round world with any agent playing its pulses: one by one, or on a batch."""

from typing import Any

import numpy as np

from radarjam_envs.adaptive.hierarchy import ROUND_START, show_as_held
from radarjam_envs.adaptive.model.state import Info
from radarjam_envs.adaptive.worlds.pulses import PulseWorld
from radarjam_envs.core.actions import indices_below
from radarjam_envs.core.agent_protocol import Agent
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.batched import BatchedWorld
from radarjam_envs.core.hosted import HostedWorld
from radarjam_envs.core.save_point import SavePoint
from radarjam_envs.core.world import Outputs


class HostedRoundWorld(HostedWorld):
    """Each episode is a `RoundLevel` over a `Pulse-v0` of its own."""

    info_type = Info.dtype

    def agents_env(self, env: Any) -> Any:
        return env.env

    def install(self, env: Any, agent: Agent, title: str) -> None:
        env.inner, env.inners_title = agent, title

    def checked(self, actions: Any) -> Array:
        return indices_below(actions, self.action_space, np.arange(self.size))

    def save_point(self, env: Any) -> SavePoint:
        return SavePoint(env.unwrapped.world, env)


class BatchedRoundWorld(BatchedWorld):
    """All episodes play their rounds together, and those with shorter rounds wait."""

    def __init__(
        self, size: int, drawn: bool, settings: dict[str, Any], single: HostedWorld
    ) -> None:
        super().__init__(PulseWorld(size, drawn, **settings), single)

    def checked_replies(self, actions: Any, rows: Array) -> Array:
        equipment = self.world.equipment
        if getattr(actions, "ndim", None) != 1:
            return indices_below(actions, self.world.action_space, rows)
        flat = indices_below(actions, equipment.flat_space(), rows)
        return np.asarray(equipment.pulse_actions[flat])

    def observe(self, observations: Array) -> None:
        self.world.observe(observations)

    def begin(self, indices: Array, observations: Array, infos: Array) -> None:
        self.world.restart(indices, observations, infos)

    def play(self, actions: Any, rows: Array, outputs: Outputs) -> None:
        modes = indices_below(actions, self.action_space, np.arange(self.size))
        seen, done = outputs.observations, self.world.sim.states["done"]
        pulse = outputs._replace(rewards=np.zeros(self.size))
        replies = np.zeros((self.size, *self.world.action_shape), np.int64)
        rewards, covers, pulses = np.zeros((3, self.size))
        self.observe(seen)
        show_as_held(self.world.equipment, seen, modes)
        playing = rows
        while len(playing):
            self.ask(seen, playing, replies)
            replies[:, 0] = modes
            self.world.step(replies, pulse)
            rewards[playing] += pulse.rewards[playing]
            covers[playing] += pulse.infos["cover"][playing]
            pulses[playing] += 1
            round_over = seen[playing, ROUND_START] > 0
            done[playing[round_over]] = True  # The world then leaves them alone.
            playing = playing[~round_over]
        done[rows], outputs.rewards[:] = outputs.truncated[rows], rewards
        outputs.infos["cover"][rows] = covers[rows] / pulses[rows]
