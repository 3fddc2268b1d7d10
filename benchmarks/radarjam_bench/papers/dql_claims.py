"""The dual Q-learning paper's claims beside our measurements, each marked by a rule."""

from collections.abc import Mapping

import numpy as np

from radarjam_bench.output import Table
from radarjam_bench.papers.findings import verdict
from radarjam_bench.papers.jamming_runs import NEAR_DB, Runs, Setup, ceiling_db, reaches, settles
from radarjam_envs.adaptive.patterns import Jitter
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.core.arrays import Array

GUIDANCE = 3
MAJORITY = 0.8
"""A choice of mode is reproduced if at least this share of the learned policies make it."""

_PAIRS = {"printed settings": ("dql-paper", "q-learning-paper"), "defaults": ("dql", "q-learning")}


def learned_modes(agent: str, seed: int, runs: range) -> tuple[Array]:
    """The jamming mode that each run ends up with in each radar mode, or -1 if it never met it.

    A single episode skips most modes, so these runs are ten episodes from random starts.
    """
    choices = []
    for run in runs:
        env, jammer = Setup(agent, env={"start_mode": "random", "rounds": 20}).start(seed, run)
        met = set(jammer.play(200)["radar_mode"].tolist())
        jammer.eval()
        choices.append(np.full(len(env.unwrapped.scenario.radar.modes), -1))
        while met:
            observation, info = env.reset()
            if info["radar_mode"] in met:
                choices[-1][info["radar_mode"]] = jammer.act(observation)[0]
                met.remove(info["radar_mode"])
    return (np.array(choices),)


def _percentage(
    claimed: float, ours: float, theirs: float, unit: str, lower: bool
) -> tuple[str, str]:
    """A percentage is reproduced if it is within a factor of two of the claim."""
    values = " against ".join(
        f"{each:.3g}" if each < np.inf else "never" for each in (ours, theirs)
    )
    if not (ours < np.inf and 0 < theirs < np.inf):
        return f"undefined ({values})", verdict(False)
    gain = 100 * (ours - theirs) / theirs * (-1 if lower else 1)
    mark = verdict(claimed / 2 <= gain <= 2 * claimed)
    return f"{gain:.1f}% ({values} {unit})", f"{mark}{': larger' * (gain > 2 * claimed)}"


def _measure(dql: Runs, standard: Runs, choices: Array) -> list[tuple[str, str]]:
    final_db, top_db = dql.final_db(), ceiling_db()
    share = 10 ** ((final_db - top_db) / 10)
    scenario = load_scenario("paper")
    jittered = np.array([isinstance(mode.carrier_mhz, Jitter) for mode in scenario.radar.modes])
    picks = []
    for name, modes in (("spot", ~jittered), ("blocking", jittered)):
        made, number = choices[:, modes], [mode.name for mode in scenario.jammer.modes].index(name)
        agreed = (made == number).sum() / max(1, (made >= 0).sum())
        picks.append((f"{agreed:.0%} of policies", verdict(agreed >= MAJORITY)))
    return [
        (f"{share:.1%} of the ceiling ({final_db:.2f} dB)", verdict(final_db >= top_db - NEAR_DB)),
        _percentage(4.05, final_db, standard.final_db(), "dB", lower=False),
        _percentage(
            34.94, settles(dql.curve_db()), settles(standard.curve_db()), "rounds", lower=True
        ),
        _percentage(
            64.94, dql.rounds_at(GUIDANCE), standard.rounds_at(GUIDANCE), "rounds", lower=True
        ),
        *picks,
    ]


def claims(results: Mapping[str, Runs], choices: Mapping[str, Array]) -> Table:
    """Each claim, for the printed settings and for the defaults."""
    stated = (
        "DQL reaches 7.98 dB, to which the ceiling was calibrated",
        "JSR 4.05% above Q-learning's",
        "Converges 34.94% sooner",
        "64.94% fewer rounds in guidance",
        "Spot against regular carriers",
        "Blocking against jittered carriers",
    )
    measured = [
        _measure(results[dql], results[other], choices[dql]) for dql, other in _PAIRS.values()
    ]
    rows = [
        (claim, *printed, *ours) for claim, printed, ours in zip(stated, *measured, strict=True)
    ]
    columns = "claim", *(name for pair in _PAIRS for name in (pair, f"{pair}: verdict"))
    return Table("The paper's claims", columns, rows)


def _round(number: float) -> str:
    return f"{number:.0f}" if number < np.inf else "never"


def outcomes(title: str, first_column: str, results: Mapping[str, Runs]) -> Table:
    """Where each learner ends, and how soon by both measures."""
    rows, near_db = [], ceiling_db() - NEAR_DB
    for name, runs in results.items():
        curve, total = runs.curve_db(), float(runs.reward.sum(axis=1).mean())
        rounds = _round(settles(curve)), _round(reaches(curve, near_db))
        rows.append(
            (
                name,
                round(runs.final_db(), 2),
                round(runs.rounds_at(GUIDANCE), 1),
                round(total, 1),
                *rounds,
            )
        )
    columns = (
        "final JSR (dB)",
        "rounds in guidance",
        "return",
        "paper's test fires",
        f"within {NEAR_DB} dB",
    )
    return Table(title, (first_column, *columns), rows)
