"""The paper's claims, with its printed settings, under other readings of what it leaves open."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from joblib import delayed
from scipy.optimize import brentq

from radarjam_bench.output import Table
from radarjam_bench.papers.dql_claims import (
    CLAIMED_DB,
    CLAIMS,
    Convention,
    Measured,
    learned_modes,
    measure,
)
from radarjam_bench.papers.findings import in_parallel
from radarjam_bench.papers.jamming_runs import Setup, play
from radarjam_envs.adaptive.scenario import Scenario, load_scenario

FEWER_RUNS = 100
"""At most this many runs go into fitting the link, and into the choices of mode."""


class Reading(NamedTuple):
    """One way to settle what the paper leaves open. What it omits stays as we chose it."""

    settings: Mapping[str, object] = {}
    """Settings for both learners."""
    standard_settings: Mapping[str, object] = {}
    """Settings for standard Q-learning alone."""
    env: Mapping[str, object] = {}
    mode_changes: Sequence[Mapping[str, object]] = ()
    """Further scenario keys for each radar mode."""
    convention: Convention = Convention()

    def scenario(self, loss_db: float | None) -> Scenario:
        """The paper's scenario, with this extra loss on the jammer's link if one is given."""
        data = load_scenario("paper").model_dump()
        if loss_db is not None:
            data["link"]["extra_jammer_loss_db"] = loss_db
        modes = (mode for level in data["radar"]["levels"] for mode in level["modes"])
        for mode, changes in zip(modes, self.mode_changes, strict=False):
            mode |= changes
        return Scenario.parse(data)

    def setups(self, loss_db: float | None) -> tuple[Setup, Setup]:
        """The setups of dual and of standard Q-learning."""
        env = {**self.env, "scenario": self.scenario(loss_db)}
        return (
            Setup("dql-paper", self.settings, env),
            Setup("q-learning-paper", {**self.settings, **self.standard_settings}, env),
        )


_EPSILON_COUNTS = {
    "rounds in the radar's mode": "rounds-in-mode",
    "all pulses": "pulses",
    "the round's pulses": "pulses-in-round",
    "the state's visits": "state-visits",
}
_OPTIMISTIC = {"initial_value": 5.0}
"""The most that a Q-value can be: a reward of 1 for ever, at the printed discount."""

# Each level has two modes, so mode m is at level m // 2.
_ALTERNATING = [{"on_hold": mode ^ 1} for mode in range(8)]
_ENTERED_AT_RANDOM = [
    {
        key: dict.fromkeys((2 * level, 2 * level + 1), 1)
        for key, level in (("on_escalate", mode // 2 + 1), ("on_retreat", mode // 2 - 1))
        if level in range(4)
    }
    for mode in range(8)
]

READINGS = {
    "Ours": Reading(),
    **{
        f"ε counts {words}": Reading({"epsilon_counts": counted})
        for words, counted in _EPSILON_COUNTS.items()
    },
    "Q-values start at 5": Reading(_OPTIMISTIC),
    **{
        f"Q-values start at 5, and ε counts {words}": Reading(
            _OPTIMISTIC | {"epsilon_counts": counted}
        )
        for words, counted in _EPSILON_COUNTS.items()
    },
    "States in bins of 100 MHz and 10 µs": Reading(
        {"bin_widths": {"carrier_mhz": 100, "pri_us": 10}}
    ),
    "States in bins of 1,000 MHz and 200 µs": Reading(
        {"bin_widths": {"carrier_mhz": 1000, "pri_us": 200}}
    ),
    "The evaluator's window is 50": Reading(env={"evaluation": {"window": 50}}),
    "The evaluator heeds every difference": Reading(env={"evaluation": {"tolerance": 0}}),
    "The radar starts in a random mode": Reading(env={"start_mode": "random"}),
    "A level's two modes alternate": Reading(mode_changes=_ALTERNATING),
    "A level is entered in a random mode": Reading(mode_changes=_ENTERED_AT_RANDOM),
    "Patterns start at a random place": Reading(env={"random_phase": True}),
    "Q-learning judges modes by whole rounds": Reading(standard_settings={"round_credit": True}),
    "Runs are averaged in dB": Reading(convention=Convention(average_in_db=True)),
    "The gain is in linear JSR": Reading(convention=Convention(gain_in_linear_jsr=True)),
    "Each run is tested for convergence": Reading(convention=Convention(settle_each_run=True)),
}


def fitted_loss_db(reading: Reading, runs: int, seed: int) -> float:
    """The extra loss at which DQL ends at the paper's JSR, however far that is from the ceiling."""

    def excess_db(loss_db: float) -> float:
        found = play(reading.setups(loss_db)[0], seed, range(min(runs, FEWER_RUNS)))
        return reading.convention.averaged(found).final_db() - CLAIMED_DB

    return float(brentq(excess_db, 10.0, 28.0, xtol=0.02))


def _measure(reading: Reading, loss_db: float | None, runs: int, seed: int) -> list[Measured]:
    dual, standard = reading.setups(loss_db)
    (choices,) = learned_modes(dual, seed, range(min(runs, FEWER_RUNS)))
    results = (play(setup, seed, range(runs)) for setup in (dual, standard))
    return measure(next(results), next(results), choices, reading.convention)


def _on_both_links(reading: Reading, runs: int, seed: int) -> tuple[list[Measured], ...]:
    """On the second link, the first claim holds by construction, so it gets no verdict."""
    loss_db = fitted_loss_db(reading, runs, seed)
    reached, *others = _measure(reading, loss_db, runs, seed)
    fitted = Measured(f"{reached.figure} at {loss_db:.1f} dB", False)
    return _measure(reading, None, runs, seed), [fitted, *others]


def _table(title: str, first_column: str, results: Mapping[str, list[Measured]]) -> Table:
    rows = [
        (name, *(each.figure + " ✓" * each.reproduced for each in found))
        for name, found in results.items()
    ]
    return Table(f"{title} (✓: reproduced)", ("reading", first_column, *CLAIMS[1:]), rows)


def tables(runs: int, seed: int, workers: int) -> dict[str, Table]:
    """Every reading on our link, and on a link that is fitted to that reading."""
    jobs = [delayed(_on_both_links)(reading, runs, seed) for reading in READINGS.values()]
    ours, fitted = (
        dict(zip(READINGS, each, strict=True))
        for each in zip(*in_parallel(jobs, workers, "Other readings"), strict=True)
    )
    ours["No extra loss on the link, as printed"] = _measure(Reading(), 0.0, runs, seed)
    return {
        "readings": _table(f"With the ceiling at {CLAIMED_DB} dB", CLAIMS[0], ours),
        "readings-fitted": _table(
            f"With the link fitted so that DQL ends at {CLAIMED_DB} dB",
            "DQL's JSR, at the extra loss fitted",
            fitted,
        ),
    }
