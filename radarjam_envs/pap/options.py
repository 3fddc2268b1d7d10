"""The arguments of the principal-agent environments."""

import math
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from radarjam_envs.core.settings import Count, NonNegative, Positive, Settings
from radarjam_envs.pap.utility import GivenUtility, Utility, load_utility

MAX_CHANNELS = 1024

Moderate = Annotated[NonNegative, Field(le=1e6)]
Scale = Annotated[Positive, Field(ge=1e-6, le=1e6)]
Theta = Annotated[tuple[Moderate, ...], Field(min_length=1, max_length=MAX_CHANNELS)]


class Tracker(Settings):
    """The fast timescale: a target with white acceleration, whose position the radar measures."""

    steps: Annotated[Count, Field(le=10_000)] = 10
    """Filter steps in a round."""
    sample_s: Scale = 1.0
    acceleration_density: Moderate = 1.0
    """In m²/s³ on each axis."""
    sigma_m: Scale = 10.0
    """A measurement's variance is `sigma_m² / max(q, least_quality)`."""
    least_quality: Annotated[Scale, Field(le=1)] = 0.001
    start_sigma_m: Scale = 100.0
    start_sigma_m_per_s: Scale = 10.0


class Terms(NamedTuple):
    """What both players know of the game, at `env.unwrapped.terms`."""

    channels: int
    rounds: int
    history: int
    coupling: float
    delta: float
    theta_max: float
    response_noise: float
    theta_drift: float
    utility: Utility


class Options(Settings):
    """What `gym.make` takes, besides `render_mode` and `opponent`. `coupling` is the paper's λ."""

    rounds: Count = 50
    theta: Theta | None = None
    channels: Annotated[Count, Field(le=MAX_CHANNELS)] | None = None
    theta_max: Scale | None = None
    theta_drift: Moderate = 0.0
    utility: GivenUtility = "quadratic"
    coupling: Scale = 0.5
    delta: Moderate = 1.0
    response_noise: Moderate = 0.0
    history: Annotated[Count, Field(le=1000)] = 1
    reward: Literal["utility", "tracking"] = "utility"
    tracker: Tracker = Field(default_factory=Tracker)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.theta and self.channels not in (None, len(self.theta)):
            raise ValueError(f"theta has {len(self.theta)} values, but channels is {self.channels}")
        if self.theta and self.theta_max and max(self.theta) > self.theta_max:
            raise ValueError(f"theta must not exceed theta_max = {self.theta_max:g}")
        return self

    def terms(self) -> Terms:
        """The public part, with defaults filled in."""
        channels = len(self.theta) if self.theta else self.channels or 4
        theta_max = self.theta_max or float(math.ceil(max((1, *(self.theta or ())))))
        public = self.coupling, self.delta, theta_max, self.response_noise, self.theta_drift
        return Terms(channels, self.rounds, self.history, *public, load_utility(self.utility))
