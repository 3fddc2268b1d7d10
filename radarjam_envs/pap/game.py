"""The principal-agent game: the radar leads with a probe, and the jammer's answer ends a round."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from radarjam_envs.core.arrays import Array, read_only, record
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.game import (
    JAMMER,
    SIDES,
    Game,
    GameRules,
    ScriptRules,
    Scripts,
    Side,
    role_of,
)
from radarjam_envs.core.population import Population
from radarjam_envs.pap.model import episode
from radarjam_envs.pap.model.best_probe import best_probe
from radarjam_envs.pap.model.best_response import best_response
from radarjam_envs.pap.model.state import INFO_SCALARS, Sim, new_sim
from radarjam_envs.pap.observation import observation_space
from radarjam_envs.pap.options import Options


@rule
def _info_values(info: Array) -> tuple[float, float, float]:
    return info[0], info[1], info[2]


@rule
def _best_move(arrays: None, sim: Sim, i: int, player: int, action: Array) -> None:
    """Each side's default opponent, which knows θ."""
    constants = sim.constants[0]
    theta = sim.theta[i]
    if player == JAMMER:
        best_response(sim.probe[i], theta, constants.coupling, sim.cost, action)
    elif sim.states[i].round == 0 or constants.theta_drift > 0.0:
        best_probe(theta, constants.coupling, constants.delta, sim.cost, action, sim.scratch[i])
    else:
        episode.copy_start(sim.probes[i], action)  # The last probe is still the best.


class PapGame(Game):
    """A round is two turns, and pays both players after the second."""

    name = "pap"
    rules = GameRules(
        episode.restart, episode.play, episode.observe, episode.mover, info_values=_info_values
    )
    settings_type = Options
    terminates = False
    views: ClassVar = {"radar": ("RadarJam/Probe-v0",), "jammer": ("RadarJam/Respond-v0",)}
    default_opponents: ClassVar = {"radar": "informed", "jammer": "best-response"}
    start_option = "theta"
    per_episode = ("theta",)
    render_fps = 4
    sim: Sim

    def __init__(self, settings: Options, size: int, drawn: bool) -> None:
        super().__init__(settings, size, drawn)
        self.terms = terms = settings.terms()
        self.sim = new_sim(settings, terms, size, drawn)
        self.horizon = terms.rounds
        side = Side(1, observation_space(terms), spaces.Box(0.0, 1.0, (terms.channels,)))
        self.sides = dict.fromkeys(SIDES, side)
        vector = "f8", (terms.channels,)
        self.info_type = record(**dict.fromkeys(INFO_SCALARS, "f8"), alpha=vector, beta=vector)
        self._alpha_place = slice(len(INFO_SCALARS), -terms.channels)
        self._beta_place = slice(-terms.channels, None)

    @property
    def theta(self) -> Array:
        """The jammer's true θ in each episode, by which it will answer next."""
        return read_only(self.sim.theta.copy())

    def public(self, side: str | None, flat: bool) -> dict[str, Any]:
        shown = super().public(side, flat)
        if flat:  # Informed agents find no `terms`, and so refuse this form.
            return {"seat": shown["seat"]._replace(kind="one-hot")}
        return shown | {"terms": self.terms} | ({"role": role_of(side)} if side else {})

    def flat_actions(self, side: str) -> Array:
        """Action `i` puts all the power on channel `i`."""
        return np.eye(self.terms.channels)

    def fixed_arguments(self) -> dict[str, Any]:
        return {"utility": self.terms.utility} if callable(self.settings.utility) else {}

    def checked_start(self, given: object) -> tuple[float, ...] | None:
        fixed = {"channels": self.terms.channels, "theta_max": self.terms.theta_max}
        return Options.parse({"theta": given} | fixed).theta

    def sim_starting_from(self, start: object) -> Sim:
        return self.sim._replace(first_theta=np.array(start, np.float64))

    def script(self, side: str, agent: object) -> object:
        return agent if agent == self.default_opponents[side] else None

    def scripts(self, seats: Mapping[int, Population]) -> Scripts:
        return Scripts(ScriptRules(_best_move))

    def infos_for_rules(self, infos: Array) -> Array:
        """Plain rows, so that one compilation serves any number of channels."""
        return infos.view(np.float64).reshape(len(infos), -1)

    def named_info(self, values: tuple[float, float, float], infos: Array) -> dict[str, Any]:
        row = infos[0].copy()
        return {
            "radar_utility": values[0],
            "jammer_utility": values[1],
            "tracking_error": values[2],
            "alpha": row[self._alpha_place],
            "beta": row[self._beta_place],
        }

    def draw(self, index: int) -> Array:
        from radarjam_envs.pap.rendering import draw

        return draw(self, index)

    def describe(self, index: int) -> str:
        from radarjam_envs.pap.rendering import describe

        return describe(self, index)
