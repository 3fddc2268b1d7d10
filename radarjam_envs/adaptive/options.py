"""The arguments of the pulse and round environments."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from radarjam_envs.adaptive.modes import MAX_STATES
from radarjam_envs.adaptive.rules import Rules
from radarjam_envs.adaptive.scenario import MAX_MODES, GivenScenario
from radarjam_envs.core.settings import Count, Index, NonNegative, Settings, Share

Deviation = Annotated[NonNegative, Field(le=1e9)]


class Intercept(Settings):
    """How imperfectly the jammer hears the radar. The first five are standard deviations."""

    carrier_mhz: Deviation = 0.0
    bandwidth_mhz: Deviation = 0.0
    pri_us: Deviation = 0.0
    width_us: Deviation = 0.0
    power_kw: Deviation = 0.0
    miss: Share = 0.0
    """The chance that a scored pulse goes unheard."""
    window_mhz: Deviation | None = None
    """A scored pulse is heard only within half of this of the jamming carrier."""
    misidentify: Share = 0.0
    """The chance that a round is labelled with another mode."""
    label: bool = True
    """False withholds the mode and level altogether."""


class Generator(Settings):
    """A seeded set of radars with the scenario's levels and new patterns or state machines."""

    difficulty: Share = 0.5
    split: Literal["train", "test"] = "train"
    count: Annotated[Count, Field(le=4096)] = 256
    seed: Index = 0
    states: Annotated[Count, Field(ge=2, lt=MAX_STATES)] | None = None
    """Makes each mode a ring of this many states, in place of patterns."""
    slip: Share = 0.0
    """The chance that a state goes to its one other successor."""
    wariness: Share = 0.0
    """The share of the states that turn the radar erratic when they are jammed."""
    successors: Annotated[Count, Field(le=MAX_MODES)] | None = None
    """Replaces the ladder: each mode switches at random among this many, by jamming mode."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.states is None and (self.slip or self.wariness):
            raise ValueError("slip and wariness need states")
        return self


class Shift(Settings):
    """The radar changes its patterns when round `round` starts (rounds count from 0)."""

    round: Count
    to: GivenScenario | None = None
    """Whose radar takes over. Without it, a generated one does."""
    generator: Generator | None = None
    """The set that the new radar comes from. The default is the environment's own, or `{}`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.to and self.generator:
            raise ValueError("give either to or generator, not both")
        return self


class Evaluation(Settings):
    """The effectiveness evaluator's two parameters."""

    window: Annotated[Count, Field(ge=2, le=1000)] = 10
    tolerance: Share = 0.05


def _start_kind(given: object) -> str:
    return "<word>" if isinstance(given, str) else "<number>"


StartMode = Annotated[
    Annotated[Index, Tag("<number>")] | Annotated[Literal["random"], Tag("<word>")],
    Discriminator(_start_kind),
]


class Options(Settings):
    """What `gym.make` takes, besides `render_mode`."""

    scenario: GivenScenario = Field(default="paper", validate_default=True)
    rounds: Count = 20
    start_mode: StartMode = 0
    reward: Literal["jamming", "effectiveness"] = "jamming"
    evaluation: Evaluation = Field(default_factory=Evaluation)
    intercept: Intercept = Field(default_factory=Intercept)
    generator: Generator | None = None
    shift: Shift | None = None
    random_phase: bool = False
    rules: Rules | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        radar = self.scenario.radar
        if self.start_mode != "random" and self.start_mode >= len(radar.modes):
            raise ValueError(f"start_mode must be 'random' or from 0 to {len(radar.modes) - 1}")
        if self.shift and self.shift.round >= self.rounds:
            raise ValueError(f"shift.round must be less than rounds = {self.rounds}")
        if self.shift and self.shift.to:
            layout = [len(level.modes) for level in radar.levels]
            if [len(level.modes) for level in self.shift.to.radar.levels] != layout:
                raise ValueError(f"shift.to must have the scenario's modes per level, {layout}")
            self.shift.to.radar.check_against(self.scenario.jammer, "shift.to.radar")
        return self
