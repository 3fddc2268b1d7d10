"""Turn timings into the table, and write it into the manual."""

import csv
import re
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tabulate import tabulate

from benchmarks.speed.timing import Row

_TABLE = re.compile(r"^\| what +\|.*?\n\n", re.DOTALL | re.MULTILINE)


class Result(NamedTuple):
    """A row's median rates, and the median of its turns' ratios. Above 1 the subject is faster."""

    subject: str
    rate: float
    peer: str
    peer_rate: float
    ratio: float
    target: float | None

    def verdict(self) -> str:
        """The target and whether it is met, or nothing for a row without one."""
        if self.target is None:
            return ""
        return f"{self.target:.3g}×, {'met' if self.ratio >= self.target else '**missed**'}"

    def cells(self) -> tuple[str, ...]:
        """Its line in the page's table."""
        rates = _short(self.rate), self.peer, _short(self.peer_rate)
        return self.subject, *rates, f"{self.ratio:.3g}×", self.verdict()


def _short(rate: float) -> str:
    for scale, suffix in ((1e6, " M"), (1e3, " k")):
        if rate >= 0.9995 * scale:
            return f"{rate / scale:.3g}{suffix}"
    return f"{rate:.3g}"


def missing_packages(row: Row) -> list[str]:
    """The packages that a row needs and that are not installed."""
    return [package for package in row.needs if find_spec(package) is None]


def measure(row: Row, seconds: float) -> Result:
    """Time a row, with so many seconds for each side of a turn."""
    turns = list(row.measure(seconds))
    rate, peer_rate = map(median, zip(*turns, strict=True))
    ratio = median(ours / theirs for ours, theirs in turns)
    return Result(row.subject, rate, row.peer, peer_rate, ratio, row.target)


def publish(results: list[Result], docs: Path) -> None:
    """Write every row to the CSV file, and put the rows that have a target on the page."""
    page = docs / "performance.md"
    before, after = _TABLE.split(page.read_text(encoding="utf-8"))
    headers = "what", "a second", "beside", "its rate", "ratio", "target"
    lines = [each.cells() for each in results if each.target is not None]
    table = tabulate(lines, headers, "github", disable_numparse=True)
    page.write_text(f"{before}{table}\n\n{after}", encoding="utf-8")
    with (docs / "data/speed.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(Result._fields)
        for result in results:
            writer.writerow(f"{each:.4g}" if isinstance(each, float) else each for each in result)
