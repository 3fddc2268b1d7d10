"""Standard Q-learning: one table from the last pulse to a joint action."""

from typing import ClassVar

import numpy as np

from radarjam_agents.access import Env
from radarjam_agents.jammers.compiled import compile_jammer
from radarjam_agents.jammers.dql import choose, jamming_mode, learn_outer_level, update
from radarjam_agents.jammers.q_table import best_value
from radarjam_agents.jammers.scoring import result_of, reward_score, scores_earned
from radarjam_agents.jammers.table import find_row, last_choice
from radarjam_agents.jammers.tabular import PRINTED, Tabular, TabularArrays, TabularSettings
from radarjam_agents.wrapping import seat_of
from radarjam_envs.adaptive.equipment import Equipment, JammerArrays, choice_count
from radarjam_envs.adaptive.modes import PARAMETERS
from radarjam_envs.adaptive.observation import NONE, named
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rare_rule, rule
from radarjam_envs.core.settings import NonNegative
from radarjam_envs.core.streams import below, uniform


class QLearningSettings(TabularSettings):
    """A round's first action fixes the mode, which that one pulse's reward cannot judge.

    So with `round_credit` the mode is chosen by whole rounds' rewards. Without it, the joint
    table chooses among all modes' actions.
    """

    state: tuple[str, ...] = ("mode", "carrier_mhz", "carrier_run", "pri_us", "pri_run")
    round_credit: bool = True
    # Joint tables fill slowly, so a mode needs more rounds before it can be judged.
    bonus: NonNegative = 0.5
    outer_bonus: NonNegative = 2.0


@rule
def _action_count(jammer: JammerArrays, mode: int) -> int:
    return int(jammer.flat_starts[mode + 1] - jammer.flat_starts[mode])


@rare_rule
def _best_mode(agent: TabularArrays, observation: Array) -> tuple[int, float]:
    """The mode with the most valuable action in this state, and that value. Ties fall at random."""
    modes = len(agent.groups)
    best = 0
    top = -1.0
    start = below(agent.scalars[0], modes) if agent.scalars[0].exploring else 0
    for offset in range(modes):
        mode = (start + offset) % modes
        value = best_value(
            agent.frequency_table, find_row(agent.frequency_table, observation, mode)
        )
        if value > top:
            best = mode
            top = value
    return best, top


@rule
def _act(agent: TabularArrays, observation: Array) -> int:
    scalars = agent.scalars[0]
    jammer = agent.jammer
    mode = jamming_mode(agent, observation)
    if mode == NONE and scalars.exploring and uniform(scalars) < scalars.inner.epsilon:
        action = below(scalars, jammer.flat_starts[-1])
        mode = int(np.searchsorted(jammer.flat_starts, action, "right")) - 1
    elif mode == NONE:
        mode = _best_mode(agent, observation)[0]
    scalars.mode = mode
    column = 0
    if scalars.plays_pulses:
        column = choose(
            agent.frequency_table,
            scalars.inner,
            scalars,
            observation,
            mode,
            _action_count(jammer, mode),
        )
    return int(jammer.flat_starts[mode] + column)


@rule
def _observe(agent: TabularArrays, observation: Array, reward: float) -> None:
    if not learn_outer_level(agent, observation, reward):
        return
    scalars = agent.scalars[0]
    jammer = agent.jammer
    table = agent.frequency_table
    seen = named(observation)
    frequency, time = divmod(last_choice(table)[1], choice_count(jammer.time, scalars.mode))
    if scalars.learns_from_reward:
        target = reward_score(scalars, reward)
    else:
        x_f, x_t = scores_earned(jammer, scalars, seen, frequency, time)
        target = result_of(jammer, scalars.mode, x_f, x_t)
    if scalars.inner.discount > 0.0 and seen.round_start:
        target += scalars.inner.discount * _best_mode(agent, observation)[1]
    elif scalars.inner.discount > 0.0:
        next_row = find_row(table, observation, scalars.mode)
        target += scalars.inner.discount * best_value(table, next_row)
    update(
        table,
        scalars.inner,
        scalars,
        last_choice(table),
        _action_count(jammer, scalars.mode),
        target,
    )


def _is_radar(env: Env) -> bool:
    """Whether it sits in the duel's radar seat, in a form that shows what actions mean."""
    seat = seat_of(env)
    return seat.game == "duel" and seat.side == "radar" and seat.kind != "one-hot"


class QLearning(Tabular):
    """The paper's baseline, with the same care as `dql`. It also plays the duel's radar."""

    name = "q-learning"
    settings_type = QLearningSettings
    settings: QLearningSettings
    kernels = compile_jammer(_act, _observe)

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        if _is_radar(env):
            settings = {"state": ("mode", "scored_carrier_mhz", "scored_pri_us")} | settings
        super().__init__(env, seed, **settings)
        sizes = np.diff(self.equipment.flat_starts)
        modes = np.arange(len(sizes))
        self.build(
            states=(self.settings.state, ()),
            sizes=np.column_stack([sizes, np.ones_like(sizes)]),
            groups=np.column_stack([modes, modes]),
        )
        self.agent_arrays.scalars["outer_chooses"] = (
            self.settings.round_credit or self.form == "round"
        )

    def form_and_equipment(self, env: Env) -> tuple[str, Equipment]:
        if _is_radar(env):
            return env.unwrapped.form, env.unwrapped.arena.radars_equipment()
        return super().form_and_equipment(env)


class PaperQLearning(QLearning):
    """`q-learning` with the paper's printed settings."""

    name = "q-learning-paper"
    preset: ClassVar[dict[str, object]] = PRINTED | {"state": PARAMETERS, "round_credit": False}
