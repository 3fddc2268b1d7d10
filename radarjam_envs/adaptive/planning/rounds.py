"""What a round of the oracle's play earns, and where it sends the radar, found by playing it."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radarjam_envs.adaptive.model import episode
from radarjam_envs.adaptive.model.building import new_sim
from radarjam_envs.adaptive.model.jamming import from_flat
from radarjam_envs.adaptive.model.radar import round_outcome
from radarjam_envs.adaptive.model.state import CompiledRules, Info, Sim
from radarjam_envs.adaptive.model.tables import chances_of
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.planning.pulses import Plan, oracle_plan, planned_action
from radarjam_envs.core.arrays import Array, Records, read_only
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.streams import scramble

MAX_ROUNDS_AHEAD = 200
_PULSES_PLAYED = 20_000_000
_LEAST_ROUNDS = 4
_MOST_ROUNDS = 2_000


class RoundModel(NamedTuple):
    """One radar. The first three axes of each array are its mode, the jamming mode and the goal."""

    goals: Array
    """The JSR fractions that each goal keeps a round between. Goal 0 is just the best reward."""
    reward: Array
    jsr: Array
    next_mode: Array
    """The chance of each mode number."""

    def values(self, rounds: int) -> Array:
        """The expected return of each choice with 1, 2, … `rounds` rounds left."""
        values = [self.reward]
        for _ in range(1, min(rounds, MAX_ROUNDS_AHEAD)):
            values.append(self.reward + self.next_mode @ values[-1].max(axis=(1, 2)))
        return np.array(values)


def round_model(options: Options, rules_of: Sim, first_mode: int, steers: bool) -> RoundModel:
    """The model of the radar whose mode 0 is `tables.modes[first_mode]`.

    Each choice is played for up to 2,000 rounds, all from the same seeds, which no episode has.
    """
    return _round_model(options, rules_of.rules, first_mode, steers)


@lru_cache(maxsize=8)
def _round_model(
    options: Options, rules: CompiledRules, first_mode: int, steers: bool
) -> RoundModel:
    sim = new_sim(options, 1, False)._replace(rules=rules)
    plan = oracle_plan(options, sim, steers)
    tables = sim.tables
    constants = sim.tables.constants[0]
    modes = tables.modes[first_mode : first_mode + constants.radar_modes]
    hold = modes[0].escalate_below_jsr / constants.full_jsr
    retreat = modes[0].retreat_above_jsr / constants.full_jsr
    goals = [(-1.0, math.inf), (hold, math.inf), (retreat, math.inf), (hold, retreat), (-1.0, hold)]
    shape = len(modes), len(tables.snapped), len(goals) if plan.modes[0].aims > 1 else 1
    pulses = tables.rows["pulses"][modes["first_row"]].sum() * shape[1] * shape[2]
    rounds = int(np.clip(_PULSES_PLAYED // pulses, _LEAST_ROUNDS, _MOST_ROUNDS))

    reward = np.zeros(shape)
    jsr = np.zeros(shape)
    next_mode = np.zeros((*shape, len(modes)))
    play = _play_rounds.variants[sim.rules.key]
    infos = Info.zeros(1)
    for choice in np.ndindex(shape):
        number, held, goal = choice
        shares = np.zeros(3)
        reward[choice], jsr[choice] = play.call(
            sim, plan, first_mode + number, held, goals[goal], rounds, infos, shares
        )
        for share, draw in zip(shares, tables.switches[first_mode + number, held], strict=True):
            numbers, chances = chances_of(tables, draw)
            np.add.at(next_mode[choice], numbers.astype(int), share * chances)
    return read_only(RoundModel(np.array(goals[: shape[2]]), reward, jsr, next_mode))


@Kernel
def _play_rounds(
    sim: Sim,
    plan: Plan,
    mode_index: int,
    held: int,
    goal: tuple[float, float],
    rounds: int,
    infos: Records[Info],
    shares: Array,
) -> tuple[float, float]:
    """Return the mean reward and JSR, and add each outcome's share of the rounds to `shares`."""
    state = sim.states[0]
    mode = sim.tables.modes[mode_index]
    info = infos[0]
    reward = 0.0
    mean_jsr = 0.0
    for number in range(rounds):
        state.stream = scramble(scramble(np.uint64(number + 1)))
        episode.restart(sim, 0, info)
        episode.begin_round(sim, 0, mode_index)
        for _ in range(int(state.scored_pulses)):
            action = planned_action(plan, mode, state, held, goal[0], goal[1])
            reward += episode.play(sim, 0, from_flat(sim.tables, action), info)
        jsr = 10.0 ** (info.round_jsr_db / 10)
        shares[round_outcome(mode, jsr)] += 1 / rounds
        mean_jsr += jsr / rounds
    return reward / rounds, mean_jsr
