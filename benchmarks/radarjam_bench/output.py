"""What commands print: progress, and tables, which also go to CSV, Markdown and LaTeX."""

import csv
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table as RichTable
from rich.text import Text
from tabulate import tabulate

from radarjam_bench.latex import escape

Result = TypeVar("Result")

MARKS = "marks"
"""Heads the last column of a table whose figures need a warning."""

_LOG_EVERY_S = 10.0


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


def _for_spreadsheet(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{cell}"
    return cell


def _in_markdown(text: str) -> str:
    return " ".join(text.replace("|", "&#124;").replace("<", "&lt;").split())


class Table(NamedTuple):
    """Rows under a title. A cell that is a tuple is an interval: a value, its low and its high."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    bold: Collection[tuple[int, int]] = ()
    """The row and column of each cell that stands out."""
    footnote: str = ""
    """It goes under the table in a terminal, in a page and in LaTeX."""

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
        table.caption, table.caption_justify = Text(self.footnote) or None, "left"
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
                    _for_spreadsheet(part)
                    for cell, span in zip(row, spans, strict=True)
                    for part in (cell if isinstance(cell, tuple) else [cell] + [""] * 2 * span)
                ]
                for row in (header, *self.rows)
            )

    def markdown(self) -> str:
        """The table as Markdown."""
        header = map(_in_markdown, self.columns)
        body = self.cells(_in_markdown, "**{}**")
        return tabulate(body, list(header), "github", disable_numparse=True) + "\n"

    def latex(self) -> str:
        """The table as a `tabular`, which needs the booktabs package. Marks become footnotes."""
        body = self.cells(escape, r"\textbf{{{}}}")
        numbers: dict[str, int] = {}
        for row in body if self.columns[-1] == MARKS else ():
            row[-1] = row[-1] and f"({numbers.setdefault(row[-1], len(numbers) + 1)})"
        across = rf"\multicolumn{{{len(self.columns)}}}{{p{{0.8\linewidth}}}}"
        notes = [escape(self.footnote), *(f"({n}) {text}" for text, n in numbers.items())]
        lines = [
            rf"\begin{{tabular}}{{{'l' * len(self.columns)}}}",
            r"\toprule",
            " & ".join(map(escape, self.columns)) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in body),
            r"\bottomrule",
            *(rf"{across}{{\footnotesize {note}}} \\" for note in notes if note),
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"
