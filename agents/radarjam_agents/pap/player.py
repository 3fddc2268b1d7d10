"""What the players of the principal-agent game share."""

from typing import ClassVar

from radarjam_agents.access import Env
from radarjam_agents.base import SamplingAgent, UnsupportedEnv
from radarjam_envs.core.game import RADAR, Role
from radarjam_envs.pap.options import Terms


class PapPlayer(SamplingAgent):
    """An agent for one side of the game."""

    role: ClassVar[Role]
    gains_from_practice = False

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        bare = env.unwrapped
        # A PettingZoo env has both seats, and so no role.
        if not hasattr(bare, "terms") or getattr(bare, "role", self.role) != self.role:
            view = "Probe-v0" if self.role == RADAR else "Respond-v0"
            raise UnsupportedEnv(f"{self.name} plays only {view}, or that side of pap-v0")
        self.terms: Terms = bare.terms
