"""One step of a channel game between one radar and one jammer, solved as a matrix game."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from radarjam_envs.channels.band import Band
from radarjam_envs.channels.rules import overwhelms, stationary
from radarjam_envs.channels.settings import ChannelSettings
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

MAX_PAYOFFS = 250_000


class Solution(NamedTuple):
    """The radar's mean gain when both sides play their best, and a mix of moves for each."""

    value: float
    radar: Array
    jammer: Array


def payoffs(band: Band) -> Array:
    """`[radar's move, jammer's move]`: the radar's mean gain in an episode's first step."""
    radars, jammers = band.moves
    if not band.is_zero_sum() or band.settings.radars.count != 1:
        raise InputError("a step is a matrix game only for one radar, one jammer and no costs")
    if len(radars) * len(jammers) > MAX_PAYOFFS:
        raise InputError(f"the pairs of moves are past the limit of {MAX_PAYOFFS:,}")
    background = band.settings.background
    ratio = band.settings.spoil_ratio
    busy = np.mean(background.busy) if background and background.busy else stationary(*band.chain())
    worth = band.values() * (1 - busy)
    return np.array([~overwhelms(jammers, own, ratio) @ (worth * (own > 0)) for own in radars])


def solve_step(**keys: object) -> Solution:
    """Solve the first step of the game with these keys, by a linear programme."""
    gains = payoffs(Band.of(ChannelSettings.from_keywords(keys)))
    scale = gains.max() or 1.0
    mix = cp.Variable(len(gains), nonneg=True)
    value = cp.Variable()
    guaranteed = mix @ (gains / scale) >= value
    cp.Problem(cp.Maximize(value), [guaranteed, mix @ np.ones(len(gains)) == 1]).solve(cp.HIGHS)
    found: Any = value.value, mix.value, guaranteed.dual_value
    return Solution(scale * float(found[0]), *found[1:])
