"""Standard Q-learning: one table from the last pulse to a joint action."""

from typing import Any, ClassVar

import numpy as np

from radarjam_agents.jammers.compiled import compile_jammer
from radarjam_agents.jammers.scoring import earned, mode_strength
from radarjam_agents.jammers.table import find_row
from radarjam_agents.jammers.tabular import (
    PRINTED,
    Brain,
    Tabular,
    TabularSettings,
    jamming_mode,
    take_stock,
)
from radarjam_agents.jammers.values import choose, pending, update, worth
from radarjam_envs.adaptive.equipment import JammerArrays, choice_count
from radarjam_envs.adaptive.observation import NONE, named
from radarjam_envs.adaptive.scenario import PARAMETERS
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.kernels import rare_rule, rule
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
def _size(jammer: JammerArrays, mode: int) -> int:
    return int(jammer.flat_starts[mode + 1] - jammer.flat_starts[mode])


@rare_rule
def _best_mode(brain: Brain, observation: Array) -> tuple[int, float]:
    """The mode with the most valuable action in this state, and that value. Ties fall at random."""
    modes, best, top = len(brain.groups), 0, -1.0
    start = below(brain.mind[0], modes) if brain.mind[0].exploring else 0
    for offset in range(modes):
        mode = (start + offset) % modes
        value = worth(brain.first, find_row(brain.first, observation, mode))
        if value > top:
            best, top = mode, value
    return best, top


@rule
def _act(brain: Brain, observation: Array) -> int:
    mind, jammer = brain.mind[0], brain.jammer
    mode = jamming_mode(brain, observation)
    if mode == NONE and mind.exploring and uniform(mind) < mind.inner.epsilon:
        mode = np.searchsorted(jammer.flat_starts, below(mind, jammer.flat_starts[-1]), "right") - 1  # type: ignore[assignment]
    elif mode == NONE:
        mode = _best_mode(brain, observation)[0]
    mind.mode, column = mode, 0
    if mind.pulses:
        column = choose(brain.first, mind.inner, mind, observation, mode, _size(jammer, mode))
    return int(jammer.flat_starts[mode] + column)


@rule
def _observe(brain: Brain, observation: Array, reward: float) -> None:
    if not take_stock(brain, observation, reward):
        return
    mind, jammer, table, seen = brain.mind[0], brain.jammer, brain.first, named(observation)
    f, t = divmod(pending(table)[1], choice_count(jammer.time, mind.mode))
    x_f, x_t = earned(jammer, mind, seen, f, t)
    target = mode_strength(jammer, mind.mode) * x_f * x_t
    if mind.inner.discount > 0.0 and seen.round_start:
        target += mind.inner.discount * _best_mode(brain, observation)[1]
    elif mind.inner.discount > 0.0:
        target += mind.inner.discount * worth(table, find_row(table, observation, mind.mode))
    update(table, mind.inner, mind, pending(table), _size(jammer, mind.mode), target)


class QLearning(Tabular):
    """The paper's baseline, with the same care as `dql`."""

    name = "q-learning"
    settings_type = QLearningSettings
    kernels = compile_jammer(_act, _observe)

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings)
        sizes = np.diff(self.equipment.flat_starts)
        modes = np.arange(len(sizes))
        self.build(
            states=(self.settings.state, ()),
            sizes=np.column_stack([sizes, np.ones_like(sizes)]),
            groups=np.column_stack([modes, modes]),
        )
        self.brain.mind["outer_chooses"] = self.settings.round_credit or self.form == "round"


class PaperQLearning(QLearning):
    """The printed settings."""

    name = "q-learning-paper"
    preset: ClassVar[dict[str, Any]] = PRINTED | {"state": PARAMETERS, "round_credit": False}
