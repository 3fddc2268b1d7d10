"""The duel's two tasks: gain from flawed opponents, without losing to any of them."""

from functools import partial

from radarjam_bench.scoring.task import Task
from radarjam_envs.core.arrays import Array
from radarjam_envs.duel.bots.catalogue import BOTS, in_families

GAME = {"scenario": "uneven-duel", "rounds": 10}
JAMMERS_VALUE = -3.325278
"""`game_value(**GAME)`, which takes too long to work out in every run."""

TRAINING_FAMILIES = "steady", "cyclic", "biased", "reactive", "counter"


def mean_less_worst_shortfall(value: float, returns: Array) -> float:
    """The mean return, less the most by which that against any one bot falls short of `value`."""
    return float(returns.mean() - max(0.0, value - returns.mean(axis=1).min()))


def _task(side: str, value: float) -> Task:
    return Task(
        name=f"duel-{side}",
        version=1,
        tests=f"Exploiting unknown opponents safely, as the {side}",
        envs=(f"RadarJam/Duel{side.title()}-v0",),
        settings=GAME | {"opponent": in_families(*TRAINING_FAMILIES)},
        episode_settings=tuple({"opponent": name} for name in BOTS),
        measure=partial(mean_less_worst_shortfall, value),
        budget=400_000,
        episodes=3,
        best="clairvoyant",
        floor="equilibrium",
    )


DUEL_RADAR = _task("radar", -JAMMERS_VALUE)
DUEL_JAMMER = _task("jammer", JAMMERS_VALUE)
