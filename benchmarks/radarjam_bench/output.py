"""How commands show progress and write tables and figures."""

import csv
import sys
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

import numpy as np
from matplotlib import font_manager, rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text as FigureText
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table as RichTable
from rich.text import Text
from scipy import stats
from tabulate import tabulate

from radarjam_bench.latex import escape
from radarjam_envs.core.arrays import Array

Result = TypeVar("Result")

MARKS = "marks"
"""Heads the last column of a table whose figures need a warning."""

_LOG_EVERY_S = 10.0
_LONGEST_LABEL = 40
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Microsoft YaHei"),
)


def with_progress(results: Iterable[Result], total: int, label: str) -> Iterator[Result]:
    """Yield `results` under a progress bar. A log gets a line every ten seconds instead."""
    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(results, label, total, console=console, transient=True)
        return
    logged = time.monotonic()
    for count, result in enumerate(results, 1):
        if time.monotonic() - logged >= _LOG_EVERY_S:
            print(f"{label}: {count} of {total}", file=sys.stderr)
            logged = time.monotonic()
        yield result


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{cell}"
    return cell


def _in_markdown(text: str) -> str:
    return " ".join(text.replace("|", "&#124;").replace("<", "&lt;").split())


def literal(text: str) -> str:
    """Keep Matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def label(name: str) -> str:
    """A name for a figure: `literal`, and without its middle if it is long."""
    half = _LONGEST_LABEL // 2
    return literal(name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[-half:]}")


class Table(NamedTuple):
    """Rows under a title. A cell that is a tuple is an interval: a value, its low and its high."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    bold: Collection[tuple[int, int]] = ()
    """The row and column of each cell that stands out."""

    def with_marks(self, marks: Sequence[str]) -> "Table":
        """This table with a last column of warnings, one for each row, unless all are empty."""
        if not any(marks):
            return self
        rows = [(*row, mark) for row, mark in zip(self.rows, marks, strict=True)]
        return self._replace(columns=(*self.columns, MARKS), rows=rows)

    def cells(self, escaped: Callable[[str], str] = str, bold: str = "{}") -> list[list[str]]:
        """The rows as text, with floats at four significant digits. `bold` formats those cells."""
        return [
            [
                (bold if (r, c) in self.bold else "{}").format(
                    escaped(f"{cell:.4g}" if isinstance(cell, float) else str(cell))
                )
                for c, cell in enumerate(row)
            ]
            for r, row in enumerate(self.rows)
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
        spans = [
            any(isinstance(row[column], tuple) for row in self.rows)
            for column in range(len(self.columns))
        ]
        header = [
            (name, f"{name} low", f"{name} high") if span else name
            for name, span in zip(self.columns, spans, strict=True)
        ]
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [
                    _as_text(part)
                    for cell, span in zip(row, spans, strict=True)
                    for part in (cell if isinstance(cell, tuple) else [cell] + [""] * 2 * span)
                ]
                for row in (header, *self.rows)
            )

    def markdown(self) -> str:
        """The table as Markdown."""
        header, body = map(_in_markdown, self.columns), self.cells(_in_markdown, "**{}**")
        return tabulate(body, list(header), "github", disable_numparse=True) + "\n"

    def latex(self) -> str:
        """The table as a `tabular`, which needs the booktabs package. Marks become footnotes."""
        body = self.cells(escape, r"\textbf{{{}}}")
        numbers: dict[str, int] = {}
        for row in body if self.columns[-1] == MARKS else ():
            row[-1] = row[-1] and f"({numbers.setdefault(row[-1], len(numbers) + 1)})"
        across = rf"\multicolumn{{{len(self.columns)}}}{{p{{0.8\linewidth}}}}"
        lines = [
            rf"\begin{{tabular}}{{{'l' * len(self.columns)}}}",
            r"\toprule",
            " & ".join(map(escape, self.columns)) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in body),
            r"\bottomrule",
            *(rf"{across}{{\footnotesize ({n}) {text}}} \\" for text, n in numbers.items()),
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"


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


def save_figure(figure: Figure, *files: Path | BinaryIO) -> None:
    """Write a figure to each file, in the format that its suffix names, or else as PNG."""
    installed = font_manager.get_font_names()
    fonts = [*rcParams["font.family"], *(name for name in _FALLBACK_FONTS if name in installed)]
    for text in figure.findobj(FigureText):
        text.set_fontfamily(fonts)
    # Journals refuse Matplotlib's default Type 3 fonts.
    with rc_context({"pdf.fonttype": 42, "savefig.format": "png"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        if engine := figure.get_layout_engine():  # Left in place, it draws each file twice.
            engine.execute(figure)
            figure.set_layout_engine(None)
        for file in files:
            figure.savefig(file)


def save_with_data(stem: Path, figure: Figure, data: Table) -> None:
    """Write a figure as PNG and PDF, and its data as CSV."""
    save_figure(figure, Path(f"{stem}.png"), Path(f"{stem}.pdf"))
    data.write_csv(Path(f"{stem}.csv"))
