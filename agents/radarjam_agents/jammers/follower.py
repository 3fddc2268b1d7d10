"""A jammer that learns nothing: it expects each pulse to repeat the last."""

from typing import NamedTuple

from radarjam_agents.access import Env
from radarjam_agents.jammers.compiled import CompiledJammer, Scalars, compile_jammer
from radarjam_agents.jammers.scoring import mode_strength, score
from radarjam_envs.adaptive.equipment import ChoiceGrid, JammerArrays, choice_count, flat_action
from radarjam_envs.adaptive.model.link import Extent, in_frequency, in_time
from radarjam_envs.adaptive.observation import NONE, held_mode, named, physical_pulse
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rule


class FollowerArrays(NamedTuple):
    """All that the compiled rules of `follower` use."""

    scalars: Records[Scalars]
    jammer: JammerArrays


@rule
def best_choice(grid: ChoiceGrid, mode: int, last: Extent) -> tuple[int, float]:
    """The best choice against a repeat of the last pulse; among equals, the nearest."""
    best = 0
    best_merit = -1e300
    for index in range(choice_count(grid, mode)):
        place = grid.choices[int(grid.starts[mode]) + index].place
        merit = score(grid, mode, index, last.span, last) - 1e-9 * abs(place / last.place - 1)
        if merit > best_merit:
            best = index
            best_merit = merit
    return best, score(grid, mode, best, last.span, last)


@rule
def _act(agent: FollowerArrays, observation: Array) -> int:
    jammer = agent.jammer
    seen = named(observation)
    last = physical_pulse(jammer.receiver[0], seen.latest)
    held = held_mode(jammer.receiver[0], seen)
    action = 0
    best = -1.0
    for mode in range(len(jammer.strengths)):
        if held in (mode, NONE):
            f, x_f = best_choice(jammer.frequency, mode, in_frequency(last))
            t, x_t = best_choice(jammer.time, mode, in_time(last))
            result = mode_strength(jammer, mode) * x_f * x_t
            if result > best + 1e-6:
                action = flat_action(jammer, mode, f, t)
                best = result
    return action


@rule
def _observe(agent: FollowerArrays, observation: Array, reward: float) -> None:
    """There is nothing to learn."""


class Follower(CompiledJammer):
    """Aims at the last pulse, in the jamming mode that would do best against pulse 0."""

    name = "follower"
    gains_from_practice = False
    kernels = compile_jammer(_act, _observe)

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings)
        self.refuse_rules("jsr")
        self.agent_arrays = FollowerArrays(self.new_scalars(Scalars), self.equipment.arrays)
