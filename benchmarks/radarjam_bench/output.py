"""How commands show progress and write tables and figures."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table as RichTable
from rich.text import Text
from scipy import stats

from radarjam_envs.core.arrays import Array

Result = TypeVar("Result")


def with_progress(results: Iterable[Result], total: int, label: str) -> Iterator[Result]:
    """Yield `results` under a progress bar, which shows only on a terminal."""
    console = Console(stderr=True)
    yield from track(
        results, label, total, console=console, transient=True, disable=not console.is_terminal
    )


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{cell}"
    return cell


def literal(text: str) -> str:
    """Keep Matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


_LATEX = str.maketrans(
    {char: rf"\{char}" for char in "&%$#_{}"}
    | {char: rf"\symbol{{{ord(char)}}}" for char in "\\^~"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


class Table(NamedTuple):
    """Rows under a title. A cell that is a tuple is an interval: a value, its low and its high."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def cells(self) -> list[list[str]]:
        """The rows as text, with floats at four significant digits."""
        return [
            [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in self.rows
        ]

    def show(self) -> None:
        """Print to the terminal."""
        table = RichTable(title=Text(self.title), title_justify="left", box=box.SIMPLE_HEAD)
        for column in self.columns:
            table.add_column(Text(column), overflow="fold")
        for row in self.cells():
            table.add_row(*map(Text, row))
        console = Console()
        (console if console.is_terminal else Console(width=200)).print(table)

    def write_csv(self, path: Path) -> None:
        """Save as CSV, at full precision and with three columns for an interval."""
        header = [
            (name, f"{name} low", f"{name} high") if isinstance(cell, tuple) else name
            for name, cell in zip(
                self.columns, self.rows[0] if self.rows else self.columns, strict=True
            )
        ]
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(
                [
                    _as_text(part)
                    for cell in row
                    for part in (cell if isinstance(cell, tuple) else [cell])
                ]
                for row in (header, *self.rows)
            )

    def markdown(self) -> str:
        """The table as Markdown."""
        lines = [self.columns, ["---"] * len(self.columns), *self.cells()]
        return "".join(
            f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |\n" for line in lines
        )

    def latex(self) -> str:
        """The table as a `tabular`, which needs the booktabs package."""
        header, *body = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
            for row in (self.columns, *self.cells())
        )
        begin = rf"\begin{{tabular}}{{{'l' * len(self.columns)}}}"
        return "\n".join(
            [begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""]
        )


class Band(NamedTuple):
    """A mean curve and its 95% confidence interval."""

    mean: Array
    low: Array
    high: Array

    @classmethod
    def over(cls, runs: Array) -> "Band":
        """Student's interval over the first axis. One run has no width."""
        mean, count = runs.mean(axis=0), len(runs)
        if count < 2:
            return cls(mean, mean, mean)
        margin = stats.t.ppf(0.975, count - 1) * runs.std(axis=0, ddof=1) / np.sqrt(count)
        return cls(mean, mean - margin, mean + margin)

    def plot(self, axes: Axes, x: Any, label: str, **style: Any) -> None:
        """Draw the curve and shade the interval."""
        (line,) = axes.plot(x, self.mean, label=label, **style)
        axes.fill_between(x, self.low, self.high, color=line.get_color(), alpha=0.2, linewidth=0)


def new_figure(rows: int = 1, columns: int = 1, height: float = 3.6) -> tuple[Figure, list[Axes]]:
    """A figure in the project's style and its panels. It needs no display and no global state."""
    width = 7.5 if columns == 1 else min(14.0, 5.0 * columns)
    figure = Figure((width, height * rows), dpi=110, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, panels
