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
from radarjam_envs.pap import rules
from radarjam_envs.pap.observation import observation_size, observation_space
from radarjam_envs.pap.options import Options
from radarjam_envs.pap.rules import Sim
from radarjam_envs.pap.utilities import best_probe, best_response


@rule
def _legal(sim: Sim, i: int, action: Array) -> bool:
    return rules.legal(sim, action)


@rule
def _no_values(info: Array) -> None:
    """`named_info` reads the row itself."""


class PapWorld(CompiledWorld):
    """The principal-agent game from one side."""

    def __init__(self, size: int, drawn: bool, /, **settings: Any) -> None:
        self.size = size
        self.options = Options.from_keywords(settings)
        self.terms = self.options.terms()
        self.sim = rules.new_sim(self.options, size, drawn)
        self.shape = (self.terms.channels,)
        self.observation_space = observation_space(self.terms)
        self.action_space = spaces.Box(0.0, 1.0, self.shape)
        vector = "f8", self.shape
        self.info_type = record(**dict.fromkeys(rules.SCALARS, "f8"), alpha=vector, beta=vector)
        self.observation_size = observation_size(self.terms)
        self.info_size = self.info_type.itemsize // 8
        self.observation_shape, self.action_shape = (self.observation_size,), self.shape
        self.last_info = np.zeros((1, self.info_size))

    def _rows(self, infos: Array) -> Array:
        """Kernels take infos as plain rows, so that one compilation serves any channel count."""
        return infos.view(np.float64).reshape(self.size, self.info_size)

    def named(self, info: Array) -> dict[str, Any]:
        """One such row as a dictionary."""
        scalars, channels = len(rules.SCALARS), self.shape[0]
        radar, jammer, error = info[:scalars].tolist()
        return {
            "radar_utility": radar,
            "jammer_utility": jammer,
            "tracking_error": error,
            "alpha": info[scalars:-channels],
            "beta": info[-channels:],
        }

    def restart(self, indices: Array, observations: Array, infos: Array) -> None:
        super().restart(indices, observations, self._rows(infos))

    def as_actions(self, given: Any, shape: tuple[int, ...]) -> Array:
        return reals(given, shape)

    def named_info(self, values: None) -> dict[str, Any]:
        return self.named(self.last_info[0].copy())

    def step(self, actions: Any, outputs: Outputs) -> int:
        return super().step(actions, Outputs(*outputs[:3], self._rows(outputs.infos)))

    def illegal(self, action: Any, index: int | None = None) -> InputError:
        place = "" if index is None else f" of env {index}"
        return InputError(f"action {action}{place} must be finite: it holds NaN or infinity")

    def draw(self, index: int) -> Array:
        from radarjam_envs.pap.rendering import draw

        return draw(self, index)

    def describe(self, index: int) -> str:
        from radarjam_envs.pap.rendering import describe

        return describe(self, index)


@rule
def _play_radar(sim: Sim, i: int, action: Array, info: Array) -> float:
    rules.send_probe(sim, i, action)
    best_response(sim.probe[i], sim.theta[i], sim.constants[0].coupling, sim.plan[i])
    return rules.send_answer(sim, i, sim.plan[i], info)[0]


class ProbeWorld(PapWorld):
    """The radar's side, against the jammer's best response."""

    kernels = compile_world(rules.restart, _legal, _play_radar, rules.observe_as_radar, _no_values)


@rule
def _restart_and_probe(sim: Sim, i: int, info: Array) -> None:
    rules.restart(sim, i, info)
    best_probe(sim.theta[i], sim.constants[0].coupling, sim.constants[0].delta, sim.plan[i])
    rules.send_probe(sim, i, sim.plan[i])


@rule
def _play_jammer(sim: Sim, i: int, action: Array, info: Array) -> float:
    reward = rules.send_answer(sim, i, action, info)[1]
    if not sim.states[i].done:
        rules.send_probe(sim, i, sim.plan[i])
    return reward


class RespondWorld(PapWorld):
    """The jammer's side, against the informed radar."""

    kernels = compile_world(
        _restart_and_probe, _legal, _play_jammer, rules.observe_as_jammer, _no_values
    )
