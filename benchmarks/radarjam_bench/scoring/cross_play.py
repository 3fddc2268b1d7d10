"""A tournament: every radar against every jammer, with intervals and a heat map."""

from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from radarjam_bench.output import Table, label, new_figure, save_figure
from radarjam_bench.scoring.records.digests import digest, readable
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.statistics import Interval, mean
from radarjam_bench.scoring.running.agent_spec import AgentSpec
from radarjam_bench.scoring.running.behaviour import survey
from radarjam_bench.scoring.running.match import SIDES, Game, MatchJob
from radarjam_bench.scoring.running.naming import find_agents
from radarjam_bench.scoring.running.schedule import Schedule, complete
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.core.settings import InputError, look_up

_DUELLISTS = "scripted", "uniform", "equilibrium", "exp3", "regret-matching"

GAMES = {
    "duel": (
        Game(
            name="duel",
            views=("RadarJam/DuelRadar-v0", "RadarJam/DuelJammer-v0"),
            practice=10_000,
            episodes=3,
        ),
        _DUELLISTS,
        (*_DUELLISTS, "dql", "counterfactual"),
    ),
    "pap": (
        Game(
            name="pap",
            views=("RadarJam/Probe-v0", "RadarJam/Respond-v0"),
            practice=10_000,
            episodes=10,
            hides=True,
        ),
        ("random", "fixed-guess", "max-margin", "first-order", "bayesian", "robust", "informed"),
        ("random", "best-response", "noisy-response", "shading", "deceptive"),
    ),
}
"""Each game's rules, and its default radars and jammers."""


class CrossPlay(NamedTuple):
    """A tournament's matches. Matrices have a row for each radar and a column for each jammer."""

    radars: list[str]
    jammers: list[str]
    matches: list[Match]

    def matrix(self, side: str) -> list[list[Interval | str]]:
        """One side's mean return in each pairing, or why there is none."""
        return [
            [self._cell(radar, jammer, side) for jammer in self.jammers] for radar in self.radars
        ]

    def _cell(self, radar: str, jammer: str, side: str) -> Interval | str:
        played = [each for each in self.matches if (each.radar, each.jammer) == (radar, jammer)]
        # The seeds that happened to finish would give a biased mean.
        if unfinished := {each.status for each in played} - {"done"}:
            return min(unfinished)
        return mean(np.array([getattr(each, f"{side}_return") for each in played]))

    def table(self, side: str) -> Table:
        """The matrix as a table."""
        rows = [
            (radar, *cells) for radar, cells in zip(self.radars, self.matrix(side), strict=True)
        ]
        return Table(
            f"The {side}'s return: mean [95% interval]", ("radar \\ jammer", *self.jammers), rows
        )

    def pairings(self) -> Table:
        """A row for each finished pairing, with both returns."""
        radar_cells, jammer_cells = self.matrix("radar"), self.matrix("jammer")
        rows = [
            (radar, jammer, radar_cells[r][j], jammer_cells[r][j])
            for r, radar in enumerate(self.radars)
            for j, jammer in enumerate(self.jammers)
            if isinstance(radar_cells[r][j], Interval)
        ]
        return Table("Pairings", ("radar", "jammer", "radar return", "jammer return"), rows)

    def heat_map(self) -> Figure:
        """Each side's return, brighter where that side does better."""
        figure, panels = new_figure(1, 2, 1.8 + 0.55 * len(self.radars))
        figure.set_figwidth(4 + 1.5 * len(self.jammers))
        for axes, side in zip(panels, ("radar", "jammer"), strict=True):
            cells = self.matrix(side)
            values = [[getattr(cell, "value", np.nan) for cell in row] for row in cells]
            image: Any = axes.imshow(values, cmap="cividis", aspect="auto")
            for (row, column), value in np.ndenumerate(values):
                cell = cells[row][column]
                text = cell if isinstance(cell, str) else f"{value:.1f}\n±{cell.high - value:.1f}"
                colour = "white" if image.norm(value) < 0.55 else "black"
                axes.text(
                    column,
                    row,
                    text.removesuffix("\n±nan"),
                    ha="center",
                    va="center",
                    color=colour,
                    size=9,
                )
            axes.set_xticks(
                range(len(self.jammers)), map(label, self.jammers), rotation=30, ha="right"
            )
            axes.set_yticks(range(len(self.radars)), map(label, self.radars))
            axes.set(title=f"The {side}'s return", xlabel="jammer", ylabel="radar")
            axes.grid(False)
        return figure


def _jobs(
    game: Game, radars: list[AgentSpec], jammers: list[AgentSpec], seeds: int, folder: Path
) -> list[MatchJob]:
    (found,), jobs = survey([game.as_task()]), []
    about = {"game_digest": digest(dict(game)), "game_settings": readable(game)}
    for seed, radar, jammer in product(range(seeds), radars, jammers):
        record = Match(
            seed=seed,
            game=game.name,
            game_behaviour=found.behaviour,
            radar=radar.name,
            radar_digest=radar.digest,
            jammer=jammer.name,
            jammer_digest=jammer.digest,
            **about,
        )
        own_folder = (folder / record.place()).with_suffix("").absolute()
        jobs.append(MatchJob(record, game, found, radar, jammer, own_folder))
    return jobs


def tournament(
    game: str = "duel",
    radars: Any = None,
    jammers: Any = None,
    *,
    out: str | PathLike[str],
    practice: int | None = None,
    scenario: str | PathLike[str] | None = None,
    **schedule: Any,
) -> CrossPlay:
    """Play "duel" or "pap", and write `cross-play` as CSV, PNG and PDF. Calling it again resumes.

    Agents and `schedule` are as for `bench`. `practice` is each agent's steps before a match.
    """
    rules, default_radars, default_jammers = look_up("game", game, GAMES)
    changes: dict[str, Any] = {} if practice is None else {"practice": practice}
    if scenario is not None:
        if rules.name != "duel":
            raise InputError("only the duel takes a scenario")
        changes["settings"] = {"scenario": load_scenario(scenario).model_dump(mode="json")}
    rules, plan = Game.parse(dict(rules) | changes), Schedule.from_keywords(schedule)
    sides = [
        plan.portable(find_agents(given or default))
        for given, default in ((radars, default_radars), (jammers, default_jammers))
    ]
    folders = {
        f"{rules.name} {side} {spec.name!r}": spec.folder
        for side, specs in zip(SIDES, sides, strict=True)
        for spec in specs
    }
    jobs = _jobs(rules, sides[0], sides[1], plan.seeds, Path(out))
    matches = complete(jobs, Path(out), plan, folders)
    result = CrossPlay([each.name for each in sides[0]], [each.name for each in sides[1]], matches)
    save_figure(Path(out, rules.name, "cross-play"), result.heat_map(), result.pairings())
    return result
