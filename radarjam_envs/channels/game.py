"""The channel game: in each step, every radar and jammer puts power on some channels."""

import hashlib
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

from gymnasium import spaces

from radarjam_envs.channels import rules
from radarjam_envs.channels.band import Band, Info, Sim, new_sim
from radarjam_envs.channels.catalogue import SCRIPTS, Script
from radarjam_envs.channels.seated import SeatedScripts
from radarjam_envs.channels.settings import ChannelSettings
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import SIDES, Game, GameRules, Role, Scripts, Side, role_of
from radarjam_envs.core.population import Population


def _meaning(band: Band, role: Role) -> dict[str, Any]:
    """The table of moves may be large, so a checkpoint keeps its digest."""
    return {"table of moves": hashlib.sha256(band.moves[role].round(9).tobytes()).hexdigest()}


class ChannelGame(Game):
    """Everyone moves at once, and the episode terminates after `steps` steps."""

    name = "channels"
    rules = GameRules(
        rules.restart,
        rules.play,
        rules.observe,
        state=rules.whole_state,
        info_values=rules.info_values,
    )
    settings_type = ChannelSettings
    mixed = True
    views: ClassVar = {
        "radar": ("RadarJam/ChannelRadar-v0",),
        "jammer": ("RadarJam/ChannelJammer-v0",),
    }
    render_fps = 10
    info_type = Info.dtype
    sim: Sim

    def __init__(self, settings: ChannelSettings, size: int, drawn: bool) -> None:
        super().__init__(settings, size, drawn)
        self.band = band = Band.of(settings)
        self.sim = new_sim(band, size, drawn)
        self.horizon = settings.steps
        self.sides = {}
        for role, team in enumerate((settings.radars, settings.jammers)):
            moves = spaces.Discrete(len(band.moves[role]))
            self.sides[SIDES[role]] = Side(
                team.count, band.observation_space(role), moves, team.seats()
            )
        self._size_state(0)

    def _size_state(self, script_states: int) -> None:
        """The state has each channel's background, and then its chance of some in the next step;
        the share of the episode that has passed; the channels that each player last used; and
        the states of the scripts' machines, one-hot.
        """
        size = (2 + len(self.players)) * self.settings.channels + 1 + script_states
        self.state_space = spaces.Box(0.0, 1.0, (size,))

    def public(self, side: str | None, flat: bool) -> dict[str, Any]:
        shown: dict[str, Any] = {**super().public(side, flat), "band": self.band}
        if side is not None:
            shown["role"] = role = role_of(side)
            shown["seat"] = shown["seat"]._replace(meaning=partial(_meaning, self.band, role))
        return shown

    def fixed_arguments(self) -> dict[str, Any]:
        """A scenario's keys are merged into the others, so a spec gets them all."""
        return dict(self.settings.model_dump(exclude_unset=True))

    def script(self, side: str, agent: object) -> Script | None:
        if isinstance(agent, str):
            return SCRIPTS[agent]() if agent in SCRIPTS else None
        return agent if isinstance(agent, Script) else None

    def scripts(self, seats: Mapping[int, Population]) -> Scripts:
        seated = SeatedScripts(self.band, seats, self.size)
        self._size_state(len(seated.arrays.machines.states))
        return seated

    def named_info(self, values: tuple[float, float], infos: Array) -> dict[str, Any]:
        return {"gain": values[0], "spoiled": values[1]}

    def draw(self, index: int) -> Array:
        from radarjam_envs.channels.rendering import draw

        return draw(self.band, self.sim, index)

    def describe(self, index: int) -> str:
        from radarjam_envs.channels.rendering import describe

        return describe(self.band, self.sim, index)
