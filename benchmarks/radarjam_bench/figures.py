"""The style of every figure, and how figures are saved."""

import warnings
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from matplotlib import font_manager, rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike
from scipy import stats

from radarjam_bench.output import Table
from radarjam_envs.core.arrays import Array

_LONGEST_LABEL = 40
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Microsoft YaHei"),
)


def without_mathtext(text: str) -> str:
    """Keep Matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def short_label(name: str) -> str:
    """A name as a figure shows it: as plain text, and without its middle if it is long."""
    half = _LONGEST_LABEL // 2
    return without_mathtext(
        name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[-half:]}"
    )


class ConfidenceBand(NamedTuple):
    """A mean curve and its 95% confidence interval."""

    mean: Array
    low: Array
    high: Array

    @classmethod
    def over(cls, runs: Array) -> "ConfidenceBand":
        """Student's interval over the first axis. One run has no width."""
        mean = runs.mean(axis=0)
        count = len(runs)
        if count < 2:
            return cls(mean, mean, mean)
        margin = stats.t.ppf(0.975, count - 1) * runs.std(axis=0, ddof=1) / np.sqrt(count)
        return cls(mean, mean - margin, mean + margin)

    def plot(self, axes: Axes, x: ArrayLike, label: str, **style: Any) -> None:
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
    for text in figure.findobj(Text):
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
