"""`Pulse-v0`, `PulseFlat-v0` and `Round-v0`: thin Gymnasium adapters over the worlds."""

from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from radarjam_envs.adaptive.equipment import Equipment
from radarjam_envs.adaptive.hierarchy import RoundLevel
from radarjam_envs.adaptive.model.state import Info
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.scenario import Scenario
from radarjam_envs.adaptive.worlds.pulses import PulseFlatWorld, PulseWorld
from radarjam_envs.adaptive.worlds.rounds import FrozenTables, RoundWorld
from radarjam_envs.core.actions import integers
from radarjam_envs.core.adapters.single import WorldEnv
from radarjam_envs.core.adapters.vector import WorldVectorEnv
from radarjam_envs.core.adapters.viewer import metadata
from radarjam_envs.core.agent_protocol import Factory, import_factory
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.hosted import HostedWorld
from radarjam_envs.core.world import World

Form: TypeAlias = Literal["pulse", "flat", "round"]


class _Adaptive:
    world: Any
    form: ClassVar[Form]
    """How an action is written."""

    @property
    def equipment(self) -> Equipment:
        """The jammer's grids, ratios and receiver: all that an agent may know in advance."""
        return self.world.equipment  # type: ignore[no-any-return]

    @property
    def scenario(self) -> Scenario:
        """The whole scenario, the radar's patterns included. It is for analysis, not for agents."""
        return self.world.options.scenario  # type: ignore[no-any-return]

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


class HostedRoundWorld(HostedWorld):
    """The round world, with a Python agent playing the pulses."""

    info_type = Info.dtype

    def __init__(self, size: int, drawn: bool, inner: Factory, /, **settings: Any) -> None:
        self.inner = inner
        self.options = Options.from_keywords(settings)
        mode = "rgb_array" if drawn else None
        pulse_envs = [PulseEnv(mode, **dict(self.options)) for _ in range(size)]
        self.equipment = pulse_envs[0].equipment
        super().__init__([RoundLevel(env, None, teach=True) for env in pulse_envs])

    def build_agent(self, env: Any, seed: int) -> None:
        env.inner = self.inner(env.env, seed)

    def checked(self, actions: Any) -> Array:
        batch = integers(actions, (self.size,))
        for index in np.flatnonzero((batch < 0) | (batch >= len(self.equipment.modes))).tolist():
            raise self.illegal(batch[index], index)
        return batch


def _round_world(size: int, drawn: bool, /, inner: Any = "oracle", **settings: Any) -> World:
    if isinstance(inner, FrozenTables):
        return RoundWorld(size, drawn, inner, **settings)
    if isinstance(inner, str) and inner.casefold() == "oracle":
        return RoundWorld(size, drawn, None, **settings)
    return HostedRoundWorld(size, drawn, import_factory("inner", inner), **settings)


class RoundEnv(AdaptiveEnv):
    """`RadarJam/Round-v0`."""

    metadata = metadata(fps=2)
    build, form = _round_world, "round"


class RoundVectorEnv(AdaptiveVectorEnv):
    """`RadarJam/Round-v0`, natively batched."""

    metadata = metadata(fps=2)
    build, form = _round_world, "round"
