"""The duel: before each pulse, the radar and the jammer choose at once."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
from gymnasium import Space

from radarjam_envs.adaptive.model.state import State
from radarjam_envs.adaptive.model.user_rules import compile_rules
from radarjam_envs.adaptive.options import Intercept
from radarjam_envs.adaptive.worlds.base import AdaptiveGame
from radarjam_envs.adaptive.worlds.one_hot import Aim
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.simd import aligned_zeros
from radarjam_envs.core.game import SIDES, GameRules, Scripts, SeatFacts, Side, role_of
from radarjam_envs.core.population import Population
from radarjam_envs.core.streams import scramble
from radarjam_envs.duel import rules
from radarjam_envs.duel.arena import Arena, DuelOptions, compile_arena
from radarjam_envs.duel.bots.catalogue import COMPILED, EQUILIBRIUM, Bot
from radarjam_envs.duel.bots.seated import SeatedBots
from radarjam_envs.duel.bots.tables import splits_by_axis
from radarjam_envs.duel.rules import DuelArrays, DuelInfo


def _meaning(arena: Arena, side: str | None) -> dict[str, Any]:
    grids = arena.equipment.describe() if side == "jammer" else {}
    return grids | {"scenario": arena.scenario.model_dump(mode="json")}


class DuelGame(AdaptiveGame):
    """`Pulse-v0` with a radar that chooses."""

    name = "duel"
    rules = GameRules(rules.restart, rules.play, rules.observe, info_values=rules.info_values)
    settings_type = DuelOptions
    mixed = True
    views: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "radar": ("RadarJam/DuelRadar-v0", "RadarJam/DuelRadarFlat-v0"),
        "jammer": ("RadarJam/DuelJammer-v0", "RadarJam/DuelJammerFlat-v0"),
    }
    default_opponents: ClassVar = dict.fromkeys(SIDES, "uniform")
    info_type = DuelInfo.dtype

    def __init__(self, settings: DuelOptions, size: int, drawn: bool) -> None:
        super().__init__(settings.pulse_options(), size, drawn)
        self.settings = settings
        self.state_space = None  # The radar's observation holds the truth.
        self.arena, heard, radar_choices, constants = compile_arena(settings)
        listeners = aligned_zeros(0 if settings.intercept == Intercept() else size, State.dtype)
        tables = heard
        compiled = self.sim.rules
        if len(listeners):
            tables = compile_arena(settings.model_copy(update={"intercept": Intercept()}))[1]
            compiled = compile_rules(settings.rules, plain=False)
        duel = DuelArrays(constants, radar_choices, Aim.zeros(size), listeners, heard.constants)
        self.sim = self.sim._replace(rules=compiled, tables=tables, extra=duel)
        self.horizon = self.pulses_in_episode()
        side = Side(1, self.equipment.receiver.space(), self.arena.action_space())
        self.sides = {
            "radar": side,
            "jammer": side._replace(view_space=self.equipment.pulse_space()),
        }
        self._radar_masks: dict[bool, Array] = {}

    def public(self, side: str | None, flat: bool) -> dict[str, Any]:
        """The jammer's side has what `Pulse-v0` has, so that its agents play here unchanged."""
        meaning = partial(_meaning, self.arena, side)
        shown = {
            "seat": SeatFacts(self.name, side, self.name, self.mixed, meaning),
            "arena": self.arena,
        }
        if side is None:
            return shown
        return shown | {
            "role": role_of(side),
            "form": "flat" if flat else "pulse",
            "equipment": self.equipment if side == "jammer" else None,
        }

    def seed(self, indices: Array, seeds: Array) -> None:
        super().seed(indices, seeds)
        if len(listeners := self.sim.extra.listeners):
            listeners["stream"][indices] = scramble(scramble(seeds))

    def script(self, side: str, agent: object) -> Bot | None:
        bot = agent if isinstance(agent, Bot) else COMPILED.get(str(agent))
        if bot == EQUILIBRIUM and not splits_by_axis(self.arena, role_of(side)):
            return None
        return bot

    def scripts(self, seats: Mapping[int, Population]) -> Scripts:
        ((role, population),) = seats.items()
        return SeatedBots(self.arena, role, population, self.size)

    def flat_actions(self, side: str) -> Array | None:
        return self.arena.flat_actions(role_of(side))

    def action_masks(self, side: str, space: Space[Any]) -> Array | None:
        if side == "jammer":
            return super().action_masks(side, space)
        if (flat := not space.shape) not in self._radar_masks:
            self._radar_masks[flat] = self.arena.radar_masks(flat)
        return np.asarray(self._radar_masks[flat][self.sim.states["mode"]])

    def named_info(self, values: Any, infos: Array) -> dict[str, Any]:
        info = AdaptiveGame.named_info(self, values[0], infos)
        info["hop_cost"] = values[1]
        return info
