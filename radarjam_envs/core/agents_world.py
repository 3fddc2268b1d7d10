"""A world in which agents that run in Python hold some of the seats."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from radarjam_envs.core.agent_seats import SeatedAgents
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import Game
from radarjam_envs.core.population import Population
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.stepping import (
    ENDED_TOO_SOON,
    ILLEGAL,
    LOOK,
    OPENING,
    STEP,
    AgentArrays,
    Given,
    Outputs,
    Turn,
)
from radarjam_envs.core.streams import scramble
from radarjam_envs.core.world import EPISODE_OVER, Step, World


def _changing_arrays(value: object) -> Iterator[Array]:
    if isinstance(value, tuple):
        for part in value:
            yield from _changing_arrays(part)
    elif isinstance(value, np.ndarray) and value.size and value.flags.writeable:
        yield value


class WorldWithAgents(World):
    """Python plays one turn at a time. A step in which an agent fails changes no episode."""

    def __init__(
        self,
        game: Game,
        open_seats: int | list[int],
        scripted: Mapping[int, Population],
        agents: Mapping[int, Population],
        flat: bool = False,
    ) -> None:
        super().__init__(game, open_seats, scripted, flat)
        self.populations |= agents
        self.seated = [SeatedAgents(self, *seat) for seat in agents.items()]
        widest = max(self._widths[player] for player in agents)
        self._arrays = AgentArrays(
            np.array(list(agents), np.int64),
            np.zeros((len(agents), self.size, widest), np.float32),
            Turn.zeros(self.size),
            np.zeros(self.size, np.int64),
        )
        self._rewards = np.zeros((self.size, *self.seats_shape))
        self._ended = np.zeros(self.size, np.bool_)
        """With `_rewards`, the outputs of a restart or of `step_one`, which no caller gets."""

    def seed(self, indices: Array, seeds: Array) -> None:
        super().seed(indices, seeds)
        for agents in self.seated:
            agents.seed(indices, seeds)
            seeds = scramble(~seeds)  # No two seats share a stream.

    def restart(
        self, indices: Array, observations: Array, infos: Array, start: object = None
    ) -> None:
        super().restart(indices, observations, infos, start)
        outputs = observations, self._rewards, self._ended, self.game.infos_for_rules(infos)
        try:
            for agents in self.seated:
                agents.restart(indices)
            self._play(self._look(indices, outputs), OPENING, outputs)
            if self._ended[indices].any():
                raise InputError(ENDED_TOO_SOON)
            self.mover = self._arrays.turns.item(0)[0]
        except BaseException:
            self.abandon()
            raise

    def _look(self, indices: Array, outputs: Outputs) -> int:
        """Show the agents these episodes as they stand, and list those that await one."""
        self._arrays.rows[: len(indices)] = indices
        return self._play_turn(len(indices), LOOK, outputs)[0]

    def _play_turn(self, count: int, phase: int, outputs: Outputs) -> tuple[int, Any]:
        kernel = self._kernels.play_agents
        try:
            result = kernel.call(self._packed, self._arrays, count, phase, outputs)
        except Exception:
            self.abandon()
            raise
        if result[0] == ILLEGAL:
            raise self._agents_refusal()
        return result  # type: ignore[no-any-return]

    def _agents_refusal(self) -> InputError:
        actions = self.seats.actions.copy()
        self.seats.actions[:] = 0
        for agents in self.seated:
            if (index := self.first_illegal(agents.player, actions[agents.player])) is not None:
                env = index if self.size > 1 else None
                error = agents.forms[False].illegal(actions[agents.player, index], env)
                return agents.named(index, error)
        raise AssertionError("a kernel refused legal actions")

    def _play(self, count: int, phase: int, outputs: Outputs) -> Any:
        """Play the `count` listed episodes until it is an open seat's turn in each."""
        seats = self.seats
        arrays = self._arrays
        values = None
        while count:
            for number, agents in enumerate(self.seated):
                agents.act(seats, arrays, number, arrays.rows[:count])
            count, values = self._play_turn(count, phase, outputs)
            for number, agents in enumerate(self.seated):
                agents.tell(seats, arrays, number)
        return values

    def _step(self, given: Given, outputs: Outputs, in_batch: bool) -> Any:
        count = self._kernels.open_step.variants[in_batch].call(
            self._packed, given, self._arrays.rows
        )
        if count == ILLEGAL:
            raise self.refusal(given, in_batch)
        # Without turns, every action is checked before anything changes.
        changing = [self.game.sim, self.seats] if self.takes_turns else []
        if self.size > 1:
            changing += [agents.starts for agents in self.seated]
        # Bytes, because NumPy copies records field by field, which is many times slower.
        saved = [(array, array.tobytes()) for array in _changing_arrays(tuple(changing))]
        try:
            return self._play(count, STEP, outputs)
        except BaseException:
            if not self.abandoned:
                for array, data in saved:
                    array[...] = np.frombuffer(data, array.dtype).reshape(array.shape)
                self._look(np.arange(self.size), outputs)
            raise

    def step_one(self, action: object) -> Step:
        game = self.game
        if game.sim.states["done"].item(0):
            raise ResetNeeded(EPISODE_OVER)
        observations = self.new_observations()
        outputs = observations, self._rewards, self._ended, self._last_info
        values = self._step(self.form.given(action), outputs, in_batch=False)
        self.seats.step_rewards[:] = self._rewards
        self.mover, _, done = self._arrays.turns.item(0)
        return (
            observations[0],
            self._rewards.item(0),
            done and game.terminates,
            done and not game.terminates,
            game.named_info(values, self._last_info),
        )

    def step(self, actions: object, outputs: Outputs) -> int:
        given = self.form.many(actions, self.size).reshape(len(self.open), -1)
        self._step(given, outputs, in_batch=True)
        _, _, ended, _ = outputs
        return int(np.count_nonzero(ended))

    def step_without(self, finished: Array, actions: object, outputs: Outputs) -> int:
        return self.step(self.form.with_zeros(finished, actions, self.size), outputs)

    def drawn(self, player: int) -> Array | int:
        own = [agents.draw.drawn for agents in self.seated if agents.player == player]
        return own[0] if own else super().drawn(player)
