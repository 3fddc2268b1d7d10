"""What the pulse, round and duel games share: their set-up, their `info` and their pictures."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import Space, spaces

from radarjam_envs.adaptive.model import intercept, user_rules
from radarjam_envs.adaptive.model.building import compile_tables, new_sim
from radarjam_envs.adaptive.model.state import Info, Sim
from radarjam_envs.adaptive.model.tables import Constants
from radarjam_envs.adaptive.observation import FIELDS, NONE
from radarjam_envs.adaptive.options import Options, StartMode
from radarjam_envs.core.arrays import Array, read_only
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.compiling.simd import aligned_zeros
from radarjam_envs.core.game import Game, SeatFacts, Side
from radarjam_envs.core.settings import Settings


@rule
def info_values(info: Info) -> tuple[float, int, int, bool, float]:
    """An `Info` as plain scalars, which Python takes fastest."""
    return info.cover, info.radar_mode, info.threat, info.round_over, info.round_jsr_db


@rule
def observe_as_jammer(sim: Sim, i: int, player: int, observation: Array) -> None:
    """The `observe` of a game in which all players are the one jammer."""
    intercept.observe(sim, i, observation)


_OBSERVED = len(FIELDS)


@rule
def whole_state(sim: Sim, i: int, row: Array) -> None:
    """`Pulse-v0`'s observation, and then the five counts that `_state_space` bounds."""
    state = sim.states[i]
    mode = sim.tables.modes[state.mode]
    intercept.observe(sim, i, row[:_OBSERVED])
    row[_OBSERVED] = state.mode // sim.tables.constants[0].radar_modes
    row[_OBSERVED + 1] = mode.number
    row[_OBSERVED + 2] = state.row - mode.first_row
    row[_OBSERVED + 3] = state.jammed
    row[_OBSERVED + 4] = state.round


class AdaptiveGame(Game):
    """The adaptive radar, whatever a step is. Pillow is imported when it is first drawn."""

    settings_type: ClassVar[type[Settings]] = Options
    terminates = False
    start_option = "start_mode"
    info_type = Info.dtype
    form: ClassVar[str]
    """How the jammer's action is written: "pulse", "flat" or "round"."""
    sim: Sim

    def __init__(self, settings: Options, size: int, drawn: bool) -> None:
        super().__init__(settings, size, drawn)
        self.options = settings
        self.equipment = compile_tables(settings)[1]
        self.sim = new_sim(settings, size, drawn)
        self.horizon = self.pulses_in_episode()
        self._reports_jsr = self.sim.rules.replaces_jsr
        self.info_type = user_rules.info_type(self.info_type, self.sim.rules)
        self.state_space = self._state_space()

    def _state_space(self) -> spaces.Box:
        """The counts are the radar's number, its mode, its place in that mode's pattern or
        machine, whether its last pulse was jammed, and the round.
        """
        observed = self.equipment.receiver.space()
        modes = self.sim.tables.modes
        own_modes = len(self.options.scenario.radar.modes)
        counts = len(modes) // own_modes, own_modes, modes["rows"].max(), 1, self.options.rounds
        low = np.append(observed.low, np.zeros(len(counts), np.float32))
        return spaces.Box(low, np.append(observed.high, np.array(counts, np.float32)))

    def jammer(self, action_space: Space[Any]) -> Side:
        """One player that sees what the jammer's receiver hears."""
        return Side(1, self.equipment.receiver.space(), action_space)

    def public(self, side: str | None, flat: bool) -> dict[str, Any]:
        return self.jammers_knowledge(self.form)

    def jammers_knowledge(self, form: str) -> dict[str, Any]:
        """`public`, for a jammer whose actions are in this form. It holds no radar pattern."""
        kind = "pulse" if len(self.equipment.modes) > 1 else "one-jamming-mode"
        kind = "round" if form == "round" else kind
        seat = SeatFacts(self.name, "jammer", kind, False, self.equipment.describe)
        return {"seat": seat, "equipment": self.equipment, "form": form}

    def fixed_arguments(self) -> dict[str, Any]:
        given = self.options.rules
        return {"rules": user_rules.fixed_rules(given, self.sim.rules)} if given else {}

    def action_masks(self, side: str, space: Space[Any]) -> Array | None:
        """The held jamming mode's own actions."""
        equipment = self.equipment
        held = self.sim.states["held"]
        if not space.shape:
            return np.asarray(equipment.flat_masks[held])
        return np.asarray(equipment.pulse_masks[held])

    def pulses_in_episode(self) -> int | None:
        """The scored pulses of an episode, or None if that depends on the radar's modes."""
        pulses = self.sim.tables.rows["pulses"]
        return self.options.rounds * (int(pulses[0]) - 1) if (pulses == pulses[0]).all() else None

    def checked_start(self, given: object) -> StartMode:
        return Options.parse(dict(self.options) | {"start_mode": given}).start_mode

    def sim_starting_from(self, start: object) -> Sim:
        constants = aligned_zeros(1, Constants.dtype)
        constants[:] = self.sim.tables.constants
        constants["start_mode"] = NONE if start == "random" else start
        return self.sim._replace(tables=self.sim.tables._replace(constants=read_only(constants)))

    def named_info(self, values: Any, infos: Array) -> dict[str, Any]:
        if self._reports_jsr:
            return super().named_info(values, infos)
        return {
            "cover": values[0],
            "radar_mode": values[1],
            "threat": values[2],
            "round_over": values[3],
            "round_jsr_db": values[4],
        }

    def draw(self, index: int) -> Array:
        from radarjam_envs.adaptive.worlds.rendering import draw

        return draw(self, index)

    def describe(self, index: int) -> str:
        from radarjam_envs.adaptive.worlds.rendering import describe

        return describe(self, index)
