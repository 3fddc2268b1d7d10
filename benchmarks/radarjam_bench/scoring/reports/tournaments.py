"""What a tournament's matches show: returns, a ranking, and the equilibrium of their matrix."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from radarjam_agents.duel.values import game_value
from radarjam_bench.output import Table, label, new_figure
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.equilibria import equilibrium
from radarjam_bench.scoring.reports.statistics import Interval, mean
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR, SIDES
from radarjam_envs.core.settings import InputError


def _means(cells: list[list[Interval | str]]) -> list[list[float]]:
    return [[getattr(cell, "value", np.nan) for cell in row] for row in cells]


def _value_note(settings: dict[str, Any]) -> str:
    try:
        lower, upper = game_value(settings.get("scenario", "duel"))
    except InputError as error:
        return f"The game's value is not known: {error}."
    ends = dict.fromkeys(f"{-end:.3f}" for end in (upper, lower))
    return f"The game's value to the radar is {' to '.join(ends)}."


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
        if not played:
            return "not played"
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

    def sides_to_show(self) -> tuple[str, ...]:
        """Both, unless the jammer's returns only negate the radar's."""
        sums = [each.radar_return + each.jammer_return for each in self.matches]
        return SIDES[:1] if np.allclose(sums, 0.0, atol=1e-9) else SIDES

    def complete_part(self) -> tuple[list[list[str]], Array]:
        """Each side's agents, less the fewest that leave no gaps, and `[side, radar, jammer]`."""
        names = [list(self.radars), list(self.jammers)]
        returns = np.array([_means(self.matrix(side)) for side in SIDES])
        while returns.size and (gaps := np.isnan(returns[0])).any():
            shares = gaps.mean(axis=1), gaps.mean(axis=0)
            role = int(shares[JAMMER].max() > shares[RADAR].max())
            del names[role][worst := shares[role].argmax()]
            returns = np.delete(returns, worst, 1 + role)
        return names, returns

    def ranking(self) -> Table:
        """Each side's agents by mean return, and the equilibrium of the game of choosing one."""
        (names, returns), rows = self.complete_part(), []
        mixes = equilibrium(*returns) if returns.size else ()
        for role, mix in enumerate(mixes):
            own = returns[RADAR] if role == RADAR else returns[JAMMER].T
            figures = np.column_stack([own.mean(1), own.min(1), own @ mixes[1 - role], mix])
            for rank, agent in enumerate(np.argsort(-figures[:, 0], kind="stable"), 1):
                rounded = (figures[agent].round(2) + 0.0).tolist()
                rows.append((SIDES[role], names[role][agent], rank, *rounded))
        columns = (
            "mean return",
            "worst return",
            "against the equilibrium",
            "share in the equilibrium",
        )
        return Table("Ranking", ("side", "agent", "rank", *columns), rows)

    def tables(self) -> dict[str, Table]:
        """Those that are worth showing, by name."""
        return {side: self.table(side) for side in self.sides_to_show()} | {
            "ranking": self.ranking()
        }

    def notes(self) -> list[str]:
        """What to know beside the tables."""
        (names, returns), notes = self.complete_part(), []
        if len(self.sides_to_show()) == 1:
            notes.append("The jammer's return is the negative of the radar's.")
        if self.matches[0].game == "duel":
            notes.append(_value_note(self.matches[0].game_settings.get("settings", {})))
        if returns.size:
            radars, jammers = equilibrium(*returns)
            earned = radars @ returns @ jammers
            notes.append(
                f"At the equilibrium of this matrix the radar earns {earned[RADAR]:.2f} "
                f"and the jammer {earned[JAMMER]:.2f}."
            )
        for side, everyone, ranked in zip(SIDES, (self.radars, self.jammers), names, strict=True):
            if left_out := [name for name in everyone if name not in ranked]:
                notes.append(f"Not ranked as a {side}, for lack of results: {', '.join(left_out)}.")
        return notes + sorted({m.message for m in self.matches if m.status == "unsupported"})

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
        sides = self.sides_to_show()
        # Room in inches for the longest names, which slant under the columns.
        radars, jammers = (0.08 * max(len(label(name)) for name in each) for each in self[:2])
        figure, panels = new_figure(1, len(sides), 1.2 + jammers / 2 + 0.55 * len(self.radars))
        figure.set_figwidth(len(sides) * (1.5 + max(radars, jammers) + 0.75 * len(self.jammers)))
        for axes, side in zip(panels, sides, strict=True):
            cells = self.matrix(side)
            values = _means(cells)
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
        """Every game's, by name."""
        return {
            f"{game}-{name}": table._replace(title=f"{game}: {table.title}")
            for game, played in self.games.items()
            for name, table in played.tables().items()
        }

    def notes(self) -> list[str]:
        """Every game's."""
        return [f"{game}: {note}" for game, played in self.games.items() for note in played.notes()]
