"""Regret matching: play each choice in proportion to how much it is regretted."""

import numpy as np

from radarjam_agents.duel.learner import NoRegretLearner
from radarjam_envs.core.arrays import Array


class RegretMatching(NoRegretLearner):
    """In self-play, the two average strategies approach each one-pulse game's equilibrium."""

    name = "regret-matching"

    def chances(self, tallies: Array) -> Array:
        regrets = np.maximum(tallies["score"], 0.0)
        total = regrets.sum()
        return regrets / total if total > 0 else np.full(len(regrets), 1 / len(regrets))

    def update(self, tallies: Array, chances: Array, index: int, gains: Array) -> None:
        tallies["score"] += gains - gains @ chances
