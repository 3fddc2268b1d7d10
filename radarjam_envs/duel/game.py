"""The duel as a batch of episodes, and as one two-player game."""

from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space

from radarjam_envs.adaptive.model.state import Sim, State
from radarjam_envs.adaptive.model.user_rules import compile_rules
from radarjam_envs.adaptive.options import Intercept
from radarjam_envs.adaptive.worlds.base import AdaptiveWorld, info_values
from radarjam_envs.core.actions import integers
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiled_world import compile_world
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.compiling.simd import aligned_zeros
from radarjam_envs.core.game import AGENT_NAMES, JAMMER, RADAR, Game, Role, Turn
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import scramble
from radarjam_envs.duel import rules
from radarjam_envs.duel.arena import DuelOptions, compile_arena
from radarjam_envs.duel.rules import Aim, DuelArrays, DuelInfo


@Kernel
def _in_space(sim: Sim, action: Array) -> bool:
    return rules.in_space(sim, action)


@rule
def duel_info_values(info: DuelInfo) -> tuple[Any, ...]:
    """A `DuelInfo` as plain scalars."""
    return info_values(info), info.hop_cost


class DuelEpisodes(AdaptiveWorld):
    """Duels, whoever gives the actions."""

    info_type = DuelInfo.dtype

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        given = DuelOptions.from_keywords(settings)
        super().__init__(size, drawn, **dict(given.pulse_options()))
        self.settings = given
        self.arena, heard, radar_choices, constants = compile_arena(given)
        self.action_space, self.action_shape = self.arena.action_space(), (3,)
        listeners = aligned_zeros(0 if given.intercept == Intercept() else size, State.dtype)
        tables, compiled = heard, self.sim.rules
        if len(listeners):
            tables = compile_arena(given.model_copy(update={"intercept": Intercept()}))[1]
            compiled = compile_rules(given.rules, plain=False)
        actions, aims = np.zeros((size, 3), np.int64), Aim.zeros(size)
        duel = DuelArrays(constants, radar_choices, actions, aims, listeners, heard.constants)
        self.sim = self.sim._replace(rules=compiled, tables=tables, extra=duel)
        self.variant = compiled.key

    def seed(self, indices: Array, seeds: Array) -> None:
        super().seed(indices, seeds)
        if len(listeners := self.sim.extra.listeners):
            listeners["stream"][indices] = scramble(scramble(seeds))

    def named_info(self, values: Any) -> dict[str, Any]:
        info = AdaptiveWorld.named_info(self, values[0])
        info["hop_cost"] = values[1]
        return info

    def seat_space(self, role: Role) -> Any:
        """The action space of a side's view."""
        return self.equipment.pulse_space() if role == JAMMER else self.arena.action_space()


class DuelWorld(DuelEpisodes):
    """An action is the pair (radar's, jammer's), and an observation has a row for each."""

    kernels = compile_world(
        rules.restart, rules.legal, rules.play, rules.observe_as_both, duel_info_values
    )

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        super().__init__(size, drawn, **settings)
        self.observation_space = batch_space(self.observation_space, 2)
        self.observation_shape = (2, *self.observation_shape)

    def as_actions(self, given: Any, shape: tuple[int, ...]) -> Any:
        self.sim.extra.radar_actions[...] = integers(given[RADAR], shape)
        return integers(given[JAMMER], shape)

    def with_zeros(self, indices: Array, actions: Any) -> Any:
        return [DuelEpisodes.with_zeros(self, indices, each) for each in actions]

    def in_space(self, action: Array) -> bool:
        """Whether one player's action is legal."""
        return bool(_in_space.variants[self.variant].call(self.sim, action))

    def illegal(self, action: Any, index: int | None = None) -> InputError:
        if index is None or not self.in_space(action):
            return super().illegal(action, index)
        radar_action = self.sim.extra.radar_actions[index]
        return InputError(f"{AGENT_NAMES[RADAR]}: {super().illegal(radar_action, index)}")


class DuelGame(Game):
    """Both players move at once."""

    movers = (RADAR, JAMMER)
    world: DuelWorld

    def __init__(self, drawn: bool, /, **settings: Any) -> None:
        self.world = DuelWorld(1, drawn, **settings)
        self.observation_space = self.world.equipment.receiver.space()
        self.action_space = self.world.action_space

    def seat_space(self, role: Role) -> Any:
        return self.world.seat_space(role)

    def restart(self) -> Turn:
        seen, infos = self.world.new_observations(), DuelInfo.zeros(1)
        self.world.restart(np.zeros(1, np.int64), seen, infos)
        info = dict(zip(DuelInfo.dtype.names or (), infos.item(0), strict=True))
        return Turn((seen[0, RADAR], seen[0, JAMMER]), (0.0, 0.0), False, False, info)

    def checked(self, role: Role, action: Any) -> Array:
        try:
            indices = integers(action, self.world.action_shape)
            if not self.world.in_space(indices):
                raise self.world.illegal(action)
        except InputError as error:
            raise InputError(f"{AGENT_NAMES[role]}: {error}") from None
        return indices.copy()

    def step(self, radar_action: Any, jammer_action: Any) -> Turn:
        try:
            seen, reward, _, done, info = self.world.step_one((radar_action, jammer_action))
        except InputError:
            self.checked(RADAR, radar_action)  # These say whose action it was.
            self.checked(JAMMER, jammer_action)
            raise
        rewards = -reward - info["hop_cost"], reward
        return Turn((seen[RADAR], seen[JAMMER]), rewards, True, done, info)

    def state(self) -> Array:
        seen: Array = self.world.new_observations()
        self.world.observe(seen)
        return seen.ravel()
