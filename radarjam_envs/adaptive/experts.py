"""A forecaster's expert: the mean score of every choice, in each context that it has met.

`counterfactual` mixes several of them, and each of the duel's adaptive bots is one.
"""

import numpy as np

from radarjam_envs.core.arrays import Array, Float32, Record, UInt64
from radarjam_envs.core.compiling.inlining import double, rule, unsigned
from radarjam_envs.core.streams import scramble

_SLOW_STEP = 0.005


class Context(Record):
    """`earned` is what this context's own picks scored in its recent `trials`."""

    tag: UInt64
    visits: Float32
    trials: Float32
    earned: Float32


@rule
def fold(tag: int, value: int) -> int:
    """Hash one more value into a tag."""
    return scramble(unsigned(tag) + unsigned(value) + unsigned(2))  # type: ignore[no-any-return]


@rule
def is_known(context: Context, tag: int) -> bool:
    """Whether a slot holds what was learned in the context with this tag."""
    return context.tag == tag and context.visits > 0


@rule
def teach(context: Context, tag: int, means: Array, scores: Array, least_step: float) -> None:
    """Move the means towards one pulse's scores. A new context takes the slot of the old."""
    if not is_known(context, tag):
        context.tag = tag
        context.visits = 0
        context.trials = 0
        context.earned = 0
    context.visits = min(context.visits + 1, 1.0 / _SLOW_STEP)
    step = np.float32(max(1.0 / double(context.visits), least_step))
    for choice in range(len(scores)):
        means[choice] += step * (scores[choice] - means[choice])
