"""The game against each side's default opponent, compiled over a batch."""

from typing import Any

import numpy as np
from gymnasium import spaces

from radarjam_envs.core.actions import reals
from radarjam_envs.core.arrays import Array, record
from radarjam_envs.core.compiled_world import CompiledWorld, compile_world
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import Outputs
from radarjam_envs.pap.model import episode
from radarjam_envs.pap.model.best_probe import best_probe
from radarjam_envs.pap.model.best_response import best_response
from radarjam_envs.pap.model.state import INFO_SCALARS, Sim, new_sim
from radarjam_envs.pap.observation import observation_size, observation_space
from radarjam_envs.pap.options import Options

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@rule
def info_scalars(info: Array) -> tuple[float, float, float]:
    """What `named_info` takes."""
    return info[0], info[1], info[2]


class PapWorld(CompiledWorld):
    """The principal-agent game from one side."""

    start_option = "theta"
    sim: Sim

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        self.size = size
        self.options = Options.from_keywords(settings)
        self.settings = self.options
        self.terms = self.options.terms()
        self.sim = new_sim(self.options, self.terms, size, drawn)
        self.observation_shape = (observation_size(self.terms),)
        self.observation_space = observation_space(self.terms)
        self.action_shape = (self.terms.channels,)
        self.action_space = spaces.Box(0.0, 1.0, self.action_shape)
        vector = "f8", self.action_shape
        self.info_type = record(**dict.fromkeys(INFO_SCALARS, "f8"), alpha=vector, beta=vector)
        self.last_info = np.zeros((1, self.info_type.itemsize // 8))
        self._alpha_place = slice(len(INFO_SCALARS), -self.terms.channels)
        self._beta_place = slice(-self.terms.channels, None)

    def checked_start(self, given: Any) -> Any:
        fixed = {"channels": self.terms.channels, "theta_max": self.terms.theta_max}
        return Options.parse({"theta": given} | fixed).theta

    def sim_starting_from(self, start: Any) -> Sim:
        return self.sim._replace(first_theta=np.array(start, np.float64))

    def _rows(self, infos: Array) -> Array:
        """Kernels take infos as plain rows, so that one compilation serves any channel count."""
        return infos.view(np.float64).reshape(self.size, -1)

    def as_actions(self, given: Any, shape: tuple[int, ...]) -> Array:
        if type(given) is np.ndarray and given.dtype is _FLOAT32 and given.shape == shape:
            return given.astype(_FLOAT64, "C")  # The usual case, in half the time.
        return reals(given, shape)

    def named_info(self, values: tuple[float, float, float]) -> dict[str, Any]:
        row = self.last_info[0].copy()
        return {
            "radar_utility": values[0],
            "jammer_utility": values[1],
            "tracking_error": values[2],
            "alpha": row[self._alpha_place],
            "beta": row[self._beta_place],
        }

    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        super().restart(indices, observations, self._rows(infos))

    def step(self, actions: Any, outputs: Outputs) -> int:
        return super().step(actions, Outputs(*outputs[:3], self._rows(outputs.infos)))

    def illegal(self, action: Any, index: int | None = None) -> InputError:
        place = "" if index is None else f" of env {index}"
        return InputError(f"action {action}{place} must be finite: it holds NaN or infinity")

    def draw(self, index: int) -> Array:
        from radarjam_envs.pap.worlds.rendering import draw

        return draw(self, index)

    def describe(self, index: int) -> str:
        from radarjam_envs.pap.worlds.rendering import describe

        return describe(self, index)


@rule
def _play_radar(sim: Sim, i: int, action: Array, info: Array) -> float:
    episode.send_probe(sim, i, action)
    best_response(sim.probe[i], sim.theta[i], sim.constants[0].coupling, sim.cost, sim.scratch[i])
    return episode.send_answer(sim, i, sim.scratch[i], info)[0]


class ProbeWorld(PapWorld):
    """The radar's side, against the jammer's best response."""

    kernels = compile_world(
        episode.restart, episode.legal, _play_radar, episode.observe_as_radar, info_scalars
    )


@rule
def _send_best_probe(sim: Sim, i: int) -> None:
    constants, probe = sim.constants[0], sim.probe[i]
    best_probe(sim.theta[i], constants.coupling, constants.delta, sim.cost, probe, sim.scratch[i])
    episode.send_probe(sim, i, probe)


@rule
def _restart_and_probe(sim: Sim, i: int, info: Array) -> None:
    episode.restart(sim, i, info)
    _send_best_probe(sim, i)


@rule
def _play_jammer(sim: Sim, i: int, action: Array, info: Array) -> float:
    reward = episode.send_answer(sim, i, action, info)[1]
    if sim.states[i].done:
        return reward
    if sim.constants[0].theta_drift > 0.0:
        _send_best_probe(sim, i)
    else:
        episode.send_probe(sim, i, sim.probes[i])  # The last probe is still the best.
    return reward


class RespondWorld(PapWorld):
    """The jammer's side, against the informed radar."""

    kernels = compile_world(
        _restart_and_probe, episode.legal, _play_jammer, episode.observe_as_jammer, info_scalars
    )
