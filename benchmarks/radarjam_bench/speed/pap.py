"""The speed table's rows for other utilities, drift, and the tools for users' own data."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from radarjam_bench.scoring.pap_tasks import PAP_DRIFT
from radarjam_bench.speed import peers, timing
from radarjam_bench.speed.targets import online, single, vector
from radarjam_bench.speed.timing import Case, Side, Work
from radarjam_envs.core.arrays import Records
from radarjam_envs.core.compiling.kernels import Kernel
from radarjam_envs.core.streams import normal, spawn_seed, two_normals
from radarjam_envs.pap.model.state import State
from radarjam_envs.pap.moves import best_response

_ENVS = 1024


def _quartic(beta: float) -> float:
    return -(beta**4)


@Kernel
def _draw_normals(states: Records[State]) -> None:
    """The 90 draws of a round's ten filter steps, and nothing else."""
    for i in range(len(states)):
        state, total = states[i], 0.0
        for _ in range(30):
            push, kick = two_normals(state)
            total += push + kick + normal(state)
        state.radar_utility = total


def _drawing() -> Work:
    states = State.zeros(_ENVS)
    states["stream"] = [spawn_seed(0, i) for i in range(_ENVS)]
    return timing.calling(partial(_draw_normals.call, states), _ENVS)


def _nonparametric(rounds: int) -> Side:
    def prepare() -> Work:
        from radarjam_agents import nonparametric

        probes = np.random.default_rng(0).uniform(0, 0.5, (rounds, 4))
        answers = best_response(probes, [0.2, 0.4, 0.6, 0.8])
        return timing.calling(partial(nonparametric.check, probes, answers))

    return Side(f"nonparametric.check, {rounds:,} rounds", prepare)


def target_cases() -> Iterator[Case]:
    """Another utility reaches half the quadratic's speed."""
    for note, utility in ((", cubic", "cubic"), (", a user's -β⁴", _quartic)):
        yield Case(single("Probe", note, utility=utility), single("Probe"), 0.5)
        yield Case(vector("Probe", _ENVS, note, utility=utility), vector("Probe", _ENVS), 0.5)


def survey_cases() -> Iterator[Case]:
    """What limits the vector env, and the rest of the game's options."""
    plain = vector("Probe", _ENVS)
    yield Case(Side("the 90 normal draws of a Probe step alone", _drawing), plain)
    yield Case(vector("Probe", _ENVS, ", one filter step", tracker={"steps": 1}), plain)
    yield Case(vector("Probe", _ENVS, ", as in pap-drift", **PAP_DRIFT.settings), plain)
    many = online("max-margin", "Probe", 50, channels=64)
    yield Case(many._replace(name=f"{many.name}, 64 channels"), peers.cartpole())
    yield Case(_nonparametric(2000), _nonparametric(50))
