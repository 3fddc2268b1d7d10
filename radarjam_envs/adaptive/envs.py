"""`Pulse-v0`, `PulseFlat-v0` and `Round-v0`: thin Gymnasium adapters over the worlds."""

from functools import partial
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.adaptive.hierarchy import RoundLevel
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.scenario import Scenario
from radarjam_envs.adaptive.worlds.base import AdaptiveWorld
from radarjam_envs.adaptive.worlds.inner_agents import BatchedRoundWorld, HostedRoundWorld
from radarjam_envs.adaptive.worlds.pulses import PulseFlatWorld, PulseWorld
from radarjam_envs.adaptive.worlds.rounds import FrozenTables, RoundWorld
from radarjam_envs.core.adapters.single import WorldEnv
from radarjam_envs.core.adapters.starts import with_fixed_settings
from radarjam_envs.core.adapters.vector import WorldVectorEnv
from radarjam_envs.core.adapters.viewer import metadata
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.batched import hosting
from radarjam_envs.core.population import Population
from radarjam_envs.core.world import World

Form: TypeAlias = Literal["pulse", "flat", "round"]


@with_fixed_settings(Options.model_fields)
class _Adaptive:
    world: Any
    form: ClassVar[Form]
    """How an action is written."""

    @property
    def equipment(self) -> Equipment:
        """The jammer's grids, ratios and receiver: all that an agent may know in advance."""
        return self.world.parts()[0].equipment  # type: ignore[no-any-return]

    @property
    def scenario(self) -> Scenario:
        """The whole scenario, the radar's patterns included. It is for analysis, not for agents."""
        return self.world.parts()[0].options.scenario  # type: ignore[no-any-return]

    @property
    def horizon(self) -> int | None:
        """The steps in an episode, or None if that depends on the radar's modes."""
        world: AdaptiveWorld = self.world.parts()[0]
        return world.options.rounds if self.form == "round" else world.pulses_in_episode()

    def _masks(self) -> Array:
        if self.form == "round":
            return np.ones((self.world.size, len(self.equipment.modes)), np.bool_)
        masks = self.equipment.flat_masks if self.form == "flat" else self.equipment.pulse_masks
        return np.asarray(masks.take(self.world.sim.states["held"], axis=0))


class AdaptiveEnv(_Adaptive, WorldEnv[Any]):
    """A jammer against the adaptive radar."""

    def action_masks(self) -> Array:
        """The held jamming mode's own actions, laid out for MaskablePPO. Others snap to them."""
        return self._masks()[0]  # type: ignore[no-any-return]


class AdaptiveVectorEnv(_Adaptive, WorldVectorEnv[Any]):
    """Many jammers, each against its own adaptive radar."""

    def action_masks(self) -> Array:
        """Each env's `action_masks()`, a row an env."""
        return self._masks()


class PulseEnv(AdaptiveEnv):
    """`RadarJam/Pulse-v0`."""

    build, form = PulseWorld, "pulse"


class PulseVectorEnv(AdaptiveVectorEnv):
    """`RadarJam/Pulse-v0`, natively batched."""

    build, form = PulseWorld, "pulse"


class PulseFlatEnv(AdaptiveEnv):
    """`RadarJam/PulseFlat-v0`."""

    build, form = PulseFlatWorld, "flat"


class PulseFlatVectorEnv(AdaptiveVectorEnv):
    """`RadarJam/PulseFlat-v0`, natively batched."""

    build, form = PulseFlatWorld, "flat"


def _round_level(drawn: bool, settings: dict[str, Any]) -> RoundLevel:
    return RoundLevel(PulseEnv("rgb_array" if drawn else None, **settings), None, teach=True)


def _round_world(size: int, drawn: bool, /, inner: Any = "oracle", **settings: Any) -> World:
    if isinstance(inner, FrozenTables):
        return RoundWorld(size, drawn, inner, **settings)
    if isinstance(inner, str) and inner.casefold() == "oracle":
        return RoundWorld(size, drawn, None, **settings)
    parsed = dict(Options.from_keywords(settings))
    single = HostedRoundWorld(partial(_round_level, drawn, parsed), Population.of("inner", inner))
    return hosting(size, single, partial(BatchedRoundWorld, size, drawn, parsed))


@with_fixed_settings(["inner"])
class RoundEnv(AdaptiveEnv):
    """`RadarJam/Round-v0`."""

    metadata = metadata(fps=2)
    build, form = _round_world, "round"


@with_fixed_settings(["inner"])
class RoundVectorEnv(AdaptiveVectorEnv):
    """`RadarJam/Round-v0`, natively batched."""

    metadata = metadata(fps=2)
    build, form = _round_world, "round"
