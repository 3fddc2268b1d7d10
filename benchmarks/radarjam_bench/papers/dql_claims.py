"""The dual Q-learning paper's claims beside our measurements, each marked by a rule."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from radarjam_bench.output import Table
from radarjam_bench.papers.findings import verdict
from radarjam_bench.papers.jamming_runs import (
    NEAR_DB,
    Runs,
    Setup,
    ceiling_db,
    reaches,
    settles,
    to_db,
)
from radarjam_envs.adaptive.patterns import Jitter
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.core.arrays import Array

GUIDANCE = 3
CLAIMED_DB = 7.98
MAJORITY = 0.8
"""A choice of mode is reproduced if at least this share of the learned policies make it."""

CLAIMS = (
    f"DQL reaches {CLAIMED_DB} dB",
    "JSR 4.05% above Q-learning's",
    "Converges 34.94% sooner",
    "64.94% fewer rounds in guidance",
    "Spot against regular carriers",
    "Blocking against jittered carriers",
)

_PAIRS = {"printed settings": ("dql-paper", "q-learning-paper"), "defaults": ("dql", "q-learning")}


class Convention(NamedTuple):
    """How the paper may have turned its runs into figures. The defaults are ours."""

    average_in_db: bool = False
    gain_in_linear_jsr: bool = False
    settle_each_run: bool = False

    def averaged(self, runs: Runs) -> Runs:
        """The runs, or their mean in dB as if it were a single run."""
        if not self.average_in_db:
            return runs
        return runs._replace(jsr=10 ** (to_db(runs.jsr).mean(axis=0, keepdims=True) / 10))

    def convergence(self, runs: Runs) -> float:
        """The round by which the mean curve settles, or the median run does."""
        if self.settle_each_run:
            return float(np.median([settles(curve) for curve in to_db(runs.jsr)]))
        return settles(runs.curve_db())


class Measured(NamedTuple):
    """Our figure for one claim, what it was worked out from, and whether it bears the claim out."""

    figure: str
    reproduced: bool
    basis: str = ""

    def cells(self) -> tuple[str, str]:
        """The figure with its basis, and the verdict."""
        return self.figure + f" ({self.basis})" * bool(self.basis), verdict(self.reproduced)


def learned_modes(setup: Setup, seed: int, runs: range) -> tuple[Array]:
    """The jamming mode that each run ends up with in each radar mode, or -1 if it never met it.

    A single episode skips most modes, so these runs are ten episodes from random starts.
    """
    choices = []
    setup = setup._replace(env={**setup.env, "start_mode": "random", "rounds": 20})
    for run in runs:
        env, jammer = setup.start(seed, run)
        met = set(jammer.play(200)["radar_mode"].tolist())
        jammer.eval()
        choices.append(np.full(len(env.unwrapped.scenario.radar.modes), -1))
        while met:
            observation, info = env.reset()
            if info["radar_mode"] in met:
                choices[-1][info["radar_mode"]] = jammer.act(observation)[0]
                met.remove(info["radar_mode"])
    return (np.array(choices),)


def _percentage(claimed: float, dql: float, standard: float, unit: str, sign: int) -> Measured:
    """DQL's rise (`sign` 1) or fall (-1). Within a factor of two of the claim, it is reproduced."""
    values = " against ".join(
        f"{each:.3g}" if each < np.inf else "never" for each in (dql, standard)
    )
    least = 1.0 if unit == "rounds" else 1e-9  # A share of less than one round means nothing.
    if not (dql < np.inf and least <= standard < np.inf):
        return Measured("undefined", False, values)
    gain = 100 * sign * (dql - standard) / standard + 0.0
    return Measured(f"{gain:.1f}%", claimed / 2 <= gain <= 2 * claimed, f"{values} {unit}")


def _mode_choices(choices: Array) -> list[Measured]:
    scenario = load_scenario("paper")
    found = []
    jittered = np.array([isinstance(mode.carrier_mhz, Jitter) for mode in scenario.radar.modes])
    for name, modes in (("spot", ~jittered), ("blocking", jittered)):
        made = choices[:, modes]
        number = [mode.name for mode in scenario.jammer.modes].index(name)
        agreed = float((made == number).sum() / max(1, (made >= 0).sum()))
        found.append(Measured(f"{agreed:.0%}", agreed >= MAJORITY, "of learned policies"))
    return found


def measure(dql: Runs, standard: Runs, choices: Array, convention: Convention) -> list[Measured]:
    """Our figure for each of `CLAIMS`."""
    both = [convention.averaged(runs) for runs in (dql, standard)]
    finals_db = np.array([runs.final_db() for runs in both])
    finals, unit = (
        (10 ** (finals_db / 10), "times") if convention.gain_in_linear_jsr else (finals_db, "dB")
    )
    rounds = [convention.convergence(runs) for runs in both]
    return [
        Measured(f"{finals_db[0]:.2f} dB", bool(abs(finals_db[0] - CLAIMED_DB) <= NEAR_DB)),
        _percentage(4.05, float(finals[0]), float(finals[1]), unit, 1),
        _percentage(34.94, rounds[0], rounds[1], "rounds", -1),
        _percentage(64.94, dql.rounds_at(GUIDANCE), standard.rounds_at(GUIDANCE), "rounds", -1),
        *_mode_choices(choices),
    ]


def claims(results: Mapping[str, Runs], choices: Mapping[str, Array]) -> Table:
    """Each claim, for the printed settings and for the defaults."""
    measured = [
        measure(results[dql], results[other], choices[dql], Convention())
        for dql, other in _PAIRS.values()
    ]
    rows = [
        (claim, *printed.cells(), *ours.cells())
        for claim, printed, ours in zip(CLAIMS, *measured, strict=True)
    ]
    columns = [name for pair in _PAIRS for name in (f"with the {pair}", f"verdict on the {pair}")]
    return Table("The paper's claims", ("claim", *columns), rows)


def _round(number: float) -> str:
    return f"{number:.0f}" if number < np.inf else "never"


def outcomes(title: str, first_column: str, results: Mapping[str, Runs]) -> Table:
    """Where each learner ends, and how soon by both measures."""
    near_db = ceiling_db() - NEAR_DB
    rows = [
        (
            name,
            round(runs.final_db(), 2),
            round(runs.rounds_at(GUIDANCE), 1),
            round(float(runs.reward.sum(axis=1).mean()), 1),
            _round(settles(runs.curve_db())),
            _round(reaches(runs.curve_db(), near_db)),
        )
        for name, runs in results.items()
    ]
    columns = (
        "final JSR (dB)",
        "rounds that the radar spends in guidance",
        "return",
        "round by which JSR has stopped changing",
        f"first round within {NEAR_DB} dB of the ceiling",
    )
    return Table(title, (first_column, *columns), rows)
