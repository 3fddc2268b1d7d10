"""What a tournament's matches show: returns, a ranking, and the equilibrium of their matrix."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from radarjam_agents.duel.values import game_value
from radarjam_bench.figures import new_figure, save_with_data, short_label
from radarjam_bench.output import Table
from radarjam_bench.publishing import publishing
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.equilibria import equilibrium
from radarjam_bench.scoring.reports.marks import of_matches
from radarjam_bench.scoring.reports.statistics import Interval, mean
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR, SIDES
from radarjam_envs.core.settings import InputError


def _means(cells: list[list[Interval | str]]) -> list[list[float]]:
    return [[getattr(cell, "value", np.nan) for cell in row] for row in cells]


def _notes_on_the_game(match: Match) -> list[str]:
    """A note on the game's value, which only the duel has."""
    if match.game != "duel":
        return []
    try:
        lower, upper = game_value(match.game_settings.get("settings", {}).get("scenario", "duel"))
    except InputError as error:
        return [f"The game's value is not known: {error}."]
    ends = dict.fromkeys(f"{-end:.3f}" for end in (upper, lower))
    return [f"The game's value to the radar is {' to '.join(ends)}."]


class CrossPlay:
    """A tournament's matches. Matrices have a row for each radar and a column for each jammer."""

    def __init__(self, radars: list[str], jammers: list[str], matches: list[Match]) -> None:
        self.radars = radars
        self.jammers = jammers
        self.matches = matches
        self._played: dict[tuple[str, ...], dict[int, Match]] = defaultdict(dict)
        for match in matches:
            self._played[match.radar, match.jammer][match.seed] = match
        self._labels = [
            {name: self._label(side, name) for name in names}
            for side, names in zip(SIDES, (radars, jammers), strict=True)
        ]

    def _label(self, side: str, name: str) -> str:
        marks = of_matches([each for each in self.matches if getattr(each, side) == name], side)
        return f"{name} ({', '.join(marks)})" if marks else name

    def matrix(self, side: str) -> list[list[Interval | str]]:
        """One side's mean return in each pairing, or why there is none."""
        return [
            [self._cell(radar, jammer, side) for jammer in self.jammers] for radar in self.radars
        ]

    def _cell(self, radar: str, jammer: str, side: str) -> Interval | str:
        played = self._played[radar, jammer].values()
        if not played:
            return "not played"
        # The seeds that happened to finish would give a biased mean.
        if unfinished := {each.status for each in played} - {"done"}:
            return min(unfinished)
        return mean(np.array([getattr(each, f"{side}_return") for each in played]))

    def table(self, side: str) -> Table:
        """One side's `matrix` as a table."""
        radars, jammers = (each.values() for each in self._labels)
        rows = [(radar, *cells) for radar, cells in zip(radars, self.matrix(side), strict=True)]
        title = f"The {side}'s return: mean [95% interval]"
        return Table(title, ("radar \\ jammer", *jammers), rows)

    def sides_to_show(self) -> tuple[str, ...]:
        """The two sides, or the radar alone if the jammer's returns only negate its own."""
        sums = [each.radar_return + each.jammer_return for each in self.matches]
        return SIDES[:1] if np.allclose(sums, 0.0, atol=1e-9) else SIDES

    @cached_property
    def _ranked(self) -> tuple[list[list[str]], Array]:
        """Each side's agents, less the fewest that leave no gaps, and their returns.

        The returns are by side, radar, jammer and seed, for the seeds that every pairing played.
        """
        names = [list(self.radars), list(self.jammers)]
        gaps = np.isnan(_means(self.matrix(SIDES[RADAR])))
        while gaps.any():
            shares = gaps.mean(axis=1), gaps.mean(axis=0)
            role = int(shares[JAMMER].max() > shares[RADAR].max())
            del names[role][worst := shares[role].argmax()]
            gaps = np.delete(gaps, worst, role)
        pairings = [self._played[pair] for pair in product(*names)]
        seeds = sorted(set.intersection(*map(set, pairings))) if pairings else []
        returns = [
            getattr(pairing[seed], f"{side}_return")
            for side, pairing, seed in product(SIDES, pairings, seeds)
        ]
        return names, np.reshape(returns, (len(SIDES), *gaps.shape, len(seeds)))

    def ranking(self) -> Table:
        """Each side's agents by mean return, and the equilibrium of the game of choosing one.

        Pairings share their seeds, so an interval is over seeds, each a mean over opponents.
        """
        names, returns = self._ranked
        mixes = equilibrium(*returns.mean(axis=-1)) if returns.size else ()
        rows = []
        for role, mix in enumerate(mixes):
            own = returns[RADAR] if role == RADAR else returns[JAMMER].swapaxes(0, 1)
            for rank, agent in enumerate(np.argsort(-own.mean(axis=(1, 2)), kind="stable"), 1):
                earned = own[agent]  # By opponent and seed.
                worst = earned[earned.mean(axis=1).argmin()]
                intervals = map(mean, (earned.mean(axis=0), worst, mixes[1 - role] @ earned))
                name = self._labels[role][names[role][agent]]
                share = round(float(mix[agent]), 2) + 0.0  # No negative zero.
                rows.append((SIDES[role], name, rank, *intervals, share))
        columns = "mean return", "worst return", "against the equilibrium"
        return Table(
            "Ranking: mean [95% interval]",
            ("side", "agent", "rank", *columns, "share in the equilibrium"),
            rows,
        )

    def tables(self) -> dict[str, Table]:
        """The table of each side that is worth showing, and the ranking, by name."""
        matrices = {side: self.table(side) for side in self.sides_to_show()}
        return matrices | {"ranking": self.ranking()}

    def notes(self) -> list[str]:
        """What to know beside the tables."""
        names, returns = self._ranked
        notes = []
        if len(self.sides_to_show()) == 1:
            notes.append("The jammer's return is the negative of the radar's.")
        notes += _notes_on_the_game(self.matches[0])
        if returns.size:
            means = returns.mean(axis=-1)
            radars, jammers = equilibrium(*means)
            earned = radars @ means @ jammers
            notes.append(
                f"At the equilibrium of this matrix the radar earns {earned[RADAR]:.2f} "
                f"and the jammer {earned[JAMMER]:.2f}."
            )
        if (shared := returns.shape[-1]) < (seeds := len({each.seed for each in self.matches})):
            notes.append(
                f"The ranking is of the {shared} of {seeds} seeds that all pairings played."
            )
        for side, everyone, ranked in zip(SIDES, (self.radars, self.jammers), names, strict=True):
            if left_out := [name for name in everyone if name not in ranked]:
                notes.append(f"Not ranked as a {side}, for lack of results: {', '.join(left_out)}.")
        return notes + sorted({m.message for m in self.matches if m.status == "unsupported"})

    def pairings(self) -> Table:
        """A row for each finished pairing, with both returns."""
        radar_cells = self.matrix("radar")
        jammer_cells = self.matrix("jammer")
        rows = [
            (radar, jammer, radar_cells[r][j], jammer_cells[r][j])
            for r, radar in enumerate(self._labels[RADAR].values())
            for j, jammer in enumerate(self._labels[JAMMER].values())
            if isinstance(radar_cells[r][j], Interval)
        ]
        return Table("Pairings", ("radar", "jammer", "radar return", "jammer return"), rows)

    def heat_map(self) -> Figure:
        """Each side's return, brighter where that side does better."""
        sides = self.sides_to_show()
        radars, jammers = (
            [short_label(name) + marked.removeprefix(name) for name, marked in each.items()]
            for each in self._labels
        )
        # Room in inches for the longest names, which slant under the columns.
        left, below = (0.08 * max(map(len, names)) for names in (radars, jammers))
        figure, panels = new_figure(1, len(sides), 1.2 + below / 2 + 0.55 * len(radars))
        figure.set_figwidth(len(sides) * (1.5 + max(left, below) + 0.75 * len(jammers)))
        for axes, side in zip(panels, sides, strict=True):
            cells = self.matrix(side)
            values = _means(cells)
            image: Any = axes.imshow(values, cmap="cividis", aspect="auto")
            for (row, column), value in np.ndenumerate(values):
                cell = cells[row][column]
                text = cell if isinstance(cell, str) else f"{value:.1f}\n±{cell.high - value:.1f}"
                colour = "white" if image.norm(value) < 0.55 else "black"
                text = text.removesuffix("\n±nan")
                axes.text(column, row, text, ha="center", va="center", color=colour, size=9)
            axes.set_xticks(range(len(jammers)), jammers, rotation=30, ha="right")
            axes.set_yticks(range(len(radars)), radars)
            axes.set(title=f"The {side}'s return", xlabel="jammer", ylabel="radar")
            axes.grid(False)
        return figure

    def write(self, folder: Path) -> None:
        """Save the heat map with its data, and the ranking."""
        with publishing(folder, "tournament") as draft:
            save_with_data(draft / "cross-play", self.heat_map(), self.pairings())
            self.ranking().write_csv(draft / "ranking.csv")


class Tournaments:
    """The tournaments among some matches, one for each game, as a report shows them."""

    def __init__(self, matches: Sequence[Match]) -> None:
        by_game = defaultdict(list)
        for match in matches:
            by_game[match.game].append(match)
        self.games = {
            game: CrossPlay(sorted({m.radar for m in own}), sorted({m.jammer for m in own}), own)
            for game, own in by_game.items()
        }

    def tables(self) -> dict[str, Table]:
        """Every game's tables, by name."""
        return {
            f"{game}-{name}": table._replace(title=f"{game}: {table.title}")
            for game, played in self.games.items()
            for name, table in played.tables().items()
        }

    def notes(self) -> list[str]:
        """Every game's notes."""
        return [f"{game}: {note}" for game, played in self.games.items() for note in played.notes()]
