"""Exp3: it learns only from what its own choice earned."""

from radarjam_agents.duel.learner import NoRegretLearner, exp3_chances, exp3_update
from radarjam_envs.core.arrays import Array


class Exp3(NoRegretLearner):
    """The adversarial bandit, in each situation."""

    name = "exp3"

    def chances(self, tallies: Array) -> Array:
        return exp3_chances(tallies)

    def update(self, tallies: Array, chances: Array, index: int, gains: Array) -> None:
        exp3_update(tallies, chances, index, gains[index])
