"""`Probe-v0`, `Respond-v0` and `pap-v0`: thin adapters over the principal-agent game."""

from functools import partial
from typing import Any

import numpy as np

from radarjam_envs.core.adapters.multi_agent import GameAECEnv, GameParallelEnv
from radarjam_envs.core.adapters.single import WorldEnv
from radarjam_envs.core.adapters.starts import with_fixed_settings
from radarjam_envs.core.adapters.vector import WorldVectorEnv
from radarjam_envs.core.adapters.viewer import metadata
from radarjam_envs.core.arrays import Array, read_only
from radarjam_envs.core.batched import hosting
from radarjam_envs.core.game import JAMMER, RADAR, Role, Seat, SeatedWorld
from radarjam_envs.core.population import Population
from radarjam_envs.core.world import World
from radarjam_envs.pap.options import Options, Terms
from radarjam_envs.pap.worlds.batched import BatchedPapWorld
from radarjam_envs.pap.worlds.compiled import ProbeWorld, RespondWorld
from radarjam_envs.pap.worlds.game import PapGame

_COMPILED = {RADAR: ("best-response", ProbeWorld), JAMMER: ("informed", RespondWorld)}
"""For each role, its default opponent and the world that has it built in."""


class _Pap:
    world: Any
    metadata = metadata(fps=4)

    @property
    def terms(self) -> Terms:
        """What both players know of the game."""
        return self.world.parts()[0].terms  # type: ignore[no-any-return]

    def _thetas(self) -> Array:
        return read_only(np.concatenate([part.sim.theta for part in self.world.parts()]))

    @property
    def theta(self) -> Array:
        """The jammer's true θ, by which it will answer next. A vector env gives a row each."""
        return self._thetas() if isinstance(self, WorldVectorEnv) else self._thetas()[0]


class PapSeat(_Pap, Seat):
    """One side of the game, with any agent on the other."""


@with_fixed_settings([*Options.model_fields, "opponent"])
class _PapEnv(_Pap):
    @property
    def horizon(self) -> int:
        """The rounds in an episode."""
        return self.terms.rounds


def _seat(role: Role, drawn: bool, settings: dict[str, Any]) -> PapSeat:
    return PapSeat(PapGame(drawn, **settings), role)


def _world(role: Role, size: int, drawn: bool, /, opponent: Any = None, **settings: Any) -> World:
    default, compiled = _COMPILED[role]
    if opponent is None or (isinstance(opponent, str) and opponent.casefold() == default):
        return compiled(size, drawn, **settings)
    seats = SeatedWorld(partial(_seat, role, drawn, settings), Population.of("opponent", opponent))
    return hosting(size, seats, partial(BatchedPapWorld, role, size, drawn, settings))


class ProbeEnv(_PapEnv, WorldEnv[Any]):
    """`RadarJam/Probe-v0`."""

    build, role = partial(_world, RADAR), RADAR


class ProbeVectorEnv(_PapEnv, WorldVectorEnv[Any]):
    """`RadarJam/Probe-v0`, natively batched."""

    build, role = partial(_world, RADAR), RADAR


class RespondEnv(_PapEnv, WorldEnv[Any]):
    """`RadarJam/Respond-v0`."""

    build, role = partial(_world, JAMMER), JAMMER


class RespondVectorEnv(_PapEnv, WorldVectorEnv[Any]):
    """`RadarJam/Respond-v0`, natively batched."""

    build, role = partial(_world, JAMMER), JAMMER


class PapAECEnv(_PapEnv, GameAECEnv):
    """`radarjam/pap-v0` in its true form: the jammer moves after seeing the probe."""

    build = PapGame
    metadata = _Pap.metadata | {"name": "pap_v0", "is_parallelizable": False}


class PapParallelEnv(_PapEnv, GameParallelEnv):
    """`radarjam/pap-v0` at two steps a round. The observation shows the phase."""

    build = PapGame
    metadata = _Pap.metadata | {"name": "pap_v0"}
