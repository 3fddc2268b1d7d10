"""The game against each side's default opponent, compiled over a batch."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from radarjam_envs.core.actions import reals
from radarjam_envs.core.arrays import Array, record
from radarjam_envs.core.compiling.kernels import Kernel, rule
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.world import (
    CompiledWorld,
    Observe,
    Outputs,
    Play,
    Step,
    compile_resets,
    compile_step,
)
from radarjam_envs.pap import rules
from radarjam_envs.pap.observation import observation_size, observation_space
from radarjam_envs.pap.options import Options
from radarjam_envs.pap.rules import Sim, legal
from radarjam_envs.pap.utilities import best_probe, best_response


def _compile_steps(play: Play, observe: Observe) -> tuple[Kernel, Kernel]:
    def step_one(sim: Sim, action: Array, observation: Array, info: Array) -> Any:
        if sim.states[0].done or not legal(sim, action):
            return None
        reward = play(sim, 0, action, info)
        observe(sim, 0, observation)
        return reward, sim.states[0].done

    return Kernel(step_one), compile_step(legal, play, observe)


class PapWorld(CompiledWorld):
    """The principal-agent game from one side."""

    steps: ClassVar[tuple[Kernel, Kernel]]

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

    def batch_step(self, actions: Any) -> tuple[Kernel, Array]:
        return self.steps[1], reals(actions, (self.size, *self.shape))

    def step(self, actions: Any, outputs: Outputs) -> int:
        return super().step(actions, Outputs(*outputs[:3], self._rows(outputs.infos)))

    def step_one(self, action: Any) -> Step:
        observation, info = np.empty(self.observation_size, np.float32), np.empty(self.info_size)
        result = self.steps[0].call(self.sim, reals(action, self.shape), observation, info)
        if result is None:
            raise self.refusal(action)
        return observation, result[0], False, result[1], self.named(info)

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

    resets = compile_resets(rules.restart, rules.observe_as_radar)
    steps = _compile_steps(_play_radar, rules.observe_as_radar)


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

    resets = compile_resets(_restart_and_probe, rules.observe_as_jammer)
    steps = _compile_steps(_play_jammer, rules.observe_as_jammer)
