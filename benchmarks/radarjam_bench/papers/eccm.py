"""`radarjam reproduce eccm`."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radarjam_bench.figures import ConfidenceBand, new_figure
from radarjam_bench.output import Table
from radarjam_bench.papers.findings import Findings, band_table, over_runs, verdict
from radarjam_bench.papers.probing_runs import FALSE_ALARM, Draws, Setup, alarms, play
from radarjam_bench.publishing import publishing

_FIRST_AXIS = "max-margin, first-axis ties, no dither"
_RANDOM_TIES = "max-margin, no dither"
READINGS = {
    _FIRST_AXIS: "ties to the first axis",
    _RANDOM_TIES: "ties broken at random",
    "max-margin": "random ties and dither",
}
"""Three ways to play Protocol 2, by their names in `RADARS`."""

RADARS = {
    "max-margin": Setup("max-margin"),
    _RANDOM_TIES: Setup("max-margin", {"dither": 0.0}),
    _FIRST_AXIS: Setup("max-margin", {"dither": 0.0, "ties": "first"}),
    "first-order": Setup("first-order"),
    "bayesian": Setup("bayesian"),
    "robust": Setup("robust"),
    "fixed-guess": Setup("fixed-guess"),
    "random": Setup("random"),
    "informed": Setup("informed"),
}
SWEEPS = {"delta": (0.0, 1.0, 2.0, 4.0, 8.0), "response_noise": (0.0, 0.01, 0.02, 0.05, 0.1)}
LEARNERS = "max-margin", "first-order"
JAMMERS = "best-response", "noisy-response", "shading", "random"

_ERROR = "error in θ"
_UTILITY = "jammer's utility"
_REGRET = "total regret"


class _Panel(NamedTuple):
    """One quantity against `xs`, with a curve for each radar."""

    quantity: str
    x_name: str
    xs: Sequence[float]
    bands: dict[str, ConfidenceBand]


def _figure(findings: Findings, name: str, panels: list[_Panel]) -> None:
    figure, grid = new_figure(math.ceil(len(panels) / 2), min(2, len(panels)), 4.3)
    rows = []
    for axes, (quantity, x_name, xs, bands) in zip(grid, panels, strict=True):
        for radar, band in bands.items():
            band.plot(axes, xs, radar, color=f"C{list(RADARS).index(radar)}")
        axes.set(xlabel=x_name, ylabel=quantity)
        points = band_table(x_name, xs, {(quantity, radar): band for radar, band in bands.items()})
        rows += [(x_name, *point) for point in points.rows]
    lines = {line.get_label(): line for axes in grid for line in axes.get_lines()}
    figure.legend(handles=lines.values(), loc="outside lower center", ncols=3, frameon=False)
    columns = "against", "quantity", "radar", "x", "mean", "low", "high"
    findings.figure(name, figure, Table("", columns, rows))


def _figures(findings: Findings, results: Mapping[Hashable, Draws]) -> None:
    rounds = range(1, results["informed"].regret.shape[1] + 1)

    def bands(field: str, names: Iterable[str]) -> dict[str, ConfidenceBand]:
        return {name: ConfidenceBand.over(getattr(results[name], field)) for name in names}

    errors = _Panel(_ERROR, "round", range(len(rounds) + 1), bands("error", READINGS))
    utilities = _Panel(_UTILITY, "round", rounds, bands("jammer_utility", (*READINGS, "informed")))
    _figure(findings, "figure3", [errors, utilities])
    _figure(findings, "regret", [_Panel(_REGRET, "round", rounds, bands("regret", RADARS))])

    panels = []
    for argument, values in SWEEPS.items():
        for quantity, field in ((f"final {_ERROR}", "error"), (_REGRET, "regret")):
            finals = {
                radar: np.column_stack(
                    [getattr(results[radar, argument, v], field)[:, -1] for v in values]
                )
                for radar in LEARNERS
            }
            by_radar = {radar: ConfidenceBand.over(each) for radar, each in finals.items()}
            panels.append(_Panel(quantity, argument, values, by_radar))
    _figure(findings, "sweeps", panels)


def _outcome(draws: Draws) -> tuple[object, ...]:
    errors = draws.error[:, [3, -1]].mean(axis=0).tolist()
    shown = ["" if np.isnan(error) else float(f"{error:.2g}") for error in errors]
    return (
        *shown,
        round(float(draws.jammer_utility[:, -1].mean()), 3),
        round(float(draws.regret[:, -1].mean()), 2),
    )


def claims(results: Mapping[Hashable, Draws]) -> Table:
    """A fall is reproduced if the 95% interval of last less first lies below 0."""
    rows = []
    for radar, reading in READINGS.items():
        cells: list[str] = []
        for values in (results[radar].error, results[radar].jammer_utility):
            falls = bool(ConfidenceBand.over(values[:, -1] - values[:, 0]).high < -1e-9)
            cells += f"{values[:, 0].mean():.3f} to {values[:, -1].mean():.3f}", verdict(falls)
        rows.append((reading, *cells))
    columns = _ERROR, "claim: the error falls", _UTILITY, "claim: the utility falls"
    return Table(
        "The paper's claims, from first round to last", ("Protocol 2 with", *columns), rows
    )


def reproduce(out: Path, runs: int, seed: int, workers: int) -> None:
    """Figure 3 under three readings, regret, sweeps and the detector, over `runs` draws of θ."""
    with publishing(out, "reproduce-eccm") as draft:
        _reproduce(Findings(draft), runs, seed, workers)


def _reproduce(findings: Findings, runs: int, seed: int, workers: int) -> None:
    setups = dict[Hashable, Setup](RADARS.items())
    for radar in LEARNERS:
        setups |= {(radar, jammer): Setup(radar, jammer=jammer) for jammer in JAMMERS[1:]}
        for argument, values in SWEEPS.items():
            setups |= {(radar, argument, v): Setup(radar, env={argument: v}) for v in values}
    results = {
        key: Draws(*parts)
        for key, parts in over_runs(play, setups, runs, seed, workers, "Probing").items()
    }
    _figures(findings, results)

    labels: dict[Hashable, tuple[str, str]] = {name: (name, JAMMERS[0]) for name in RADARS}
    labels |= {
        (radar, "response_noise", 0.02): (radar, f"{JAMMERS[0]}, seen with noise 0.02")
        for radar in LEARNERS
    }
    labels |= {(radar, jammer): (radar, jammer) for jammer in JAMMERS[1:] for radar in LEARNERS}
    columns = (
        "radar",
        "jammer",
        f"{_ERROR} after 3 rounds",
        f"final {_ERROR}",
        f"{_UTILITY} in the last round",
        f"radar's {_REGRET}",
    )
    rows = [(*label, *_outcome(results[key])) for key, label in labels.items()]
    findings.table("radars", Table(f"Means over {runs} draws of θ", columns, rows))
    findings.table("claims", claims(results))

    noises = 0.02, 0.1
    tests = {
        (j, n): Setup("first-order", env={"response_noise": n}, jammer=j)
        for j in JAMMERS
        for n in noises
    }
    raised = over_runs(alarms, tests, 5 * runs, seed, workers, "Detecting")
    rows = [
        (jammer, *(f"{raised[jammer, noise][0].mean():.1%}" for noise in noises))
        for jammer in JAMMERS
    ]
    title = f"Alarms in {5 * runs} episodes, at a false-alarm rate of {FALSE_ALARM:.0%}"
    findings.table(
        "detector",
        Table(title, ("jammer", *(f"alarms at noise {noise}" for noise in noises)), rows),
    )
