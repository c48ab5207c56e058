"""The layout of every figure: a legend, titled blocks of panels, and footnotes. Sizes are in inches."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from rl_regimes.reports.figures.labels import compact, name
from rl_regimes.reports.figures.layout import RepeatableLayout
from rl_regimes.reports.figures.styles import INK
from rl_regimes.utils.text import count, printable

PAGE_WIDTH = 7.0
LETTER_WIDTH = 0.068
"""A generous estimate of the width of one letter at 8 points."""
LINE_HEIGHT = 0.18
LEGEND_KEY_WIDTH = 0.52
FOOTNOTE_POINTS, FOOTNOTE_LINE_HEIGHT = 6, 0.105
BLOCK_GAP = 0.14
MOST_NOTES = 20


class Block(NamedTuple):
    """A titled grid of panels, usually for one board."""

    title: str
    panels: int
    panel_height: float
    """The height of one panel, including its title and its axis label."""
    most_columns: int = 5

    @property
    def columns(self) -> int:
        return min(max(1, self.panels), self.most_columns)

    @property
    def rows(self) -> int:
        return math.ceil(self.panels / self.columns)


def rows_height(rows: int) -> float:
    """Return the height of a panel that has a line of text for each of `rows` rows."""
    return 0.7 + 0.16 * max(rows, 2)


def width_for(columns: int, column_width: float, names: Iterable[str] = ()) -> float:
    """Return the width of a figure with `columns` panels side by side, and with `names` to their left."""
    return max(PAGE_WIDTH, columns * column_width + widest(names))


def lay_out(
    blocks: Sequence[Block],
    *,
    method: Iterable[str],
    notes: Sequence[str] = (),
    legend: Mapping[str, Mapping[str, Any]] | None = None,
    width: float = PAGE_WIDTH,
) -> tuple[Figure, list[list[Axes]]]:
    """Return an empty figure, and the axes of each block's panels.

    Args:
        blocks: The blocks, from top to bottom.
        method: The sentences of the first footnote, which say how to read the figure. Empty ones are dropped.
        notes: The caveats for the second footnote.
        legend: The `Line2D` keywords of each label in the legend.
        width: The width of the figure.
    """
    legend = legend or {}
    legend_rows = _legend_rows(list(legend), width)
    titles = [_wrapped(block.title, width, points=9) for block in blocks]
    footnotes = [line for text in _footnotes(method, notes) for line in _wrapped(text, width, FOOTNOTE_POINTS)]
    heights = [
        LINE_HEIGHT * legend_rows + 0.08,
        *(
            BLOCK_GAP + LINE_HEIGHT * len(title) + max(block.rows * block.panel_height, 0.3)
            for block, title in zip(blocks, titles, strict=True)
        ),
        FOOTNOTE_LINE_HEIGHT * len(footnotes) + 0.12,
    ]
    figure = Figure(figsize=(width, sum(heights)), layout=RepeatableLayout())
    grid = figure.add_gridspec(len(heights), 1, height_ratios=heights, hspace=0)
    top, *body, foot = (figure.add_subfigure(grid[row]) for row in range(len(heights)))
    if legend:
        handles = [Line2D([], [], **style) for style in legend.values()]
        columns = math.ceil(len(legend) / legend_rows)
        key = top.legend(handles, [""] * len(legend), loc="center", ncols=columns, columnspacing=1.2, borderpad=0)
        # Set afterwards, because matplotlib 3.9 drops a label that starts with an underscore.
        for text, label in zip(key.get_texts(), legend, strict=True):
            text.set_text(name(label))
    foot.text(0.01, 0.5, "\n".join(footnotes), size=FOOTNOTE_POINTS, color=INK, va="center", gid="small-print")
    return figure, [_panels(*each) for each in zip(body, blocks, titles, strict=True)]


def _legend_rows(labels: Sequence[str], width: float) -> int:
    """Return the fewest rows in which the legend fits. matplotlib fills the columns in turn, as evenly as it can."""
    for rows in range(1, len(labels)):
        columns = np.array_split(np.array(labels), math.ceil(len(labels) / rows))
        if sum(LEGEND_KEY_WIDTH + widest(column) for column in columns) <= width:
            return rows
    return len(labels)


def _panels(area: SubFigure, block: Block, title: Sequence[str]) -> list[Axes]:
    # The empty line separates a block from the one above.
    area.suptitle("\n".join(["", *title]), size=8.5, weight="bold")
    if not block.panels:
        area.text(0.5, 0.3, "Nothing to draw: see the notes below.", ha="center", color=INK, style="italic")
        return []
    grid = area.add_gridspec(block.rows, block.columns, wspace=0.04)
    return [area.add_subplot(grid[index]) for index in range(block.panels)]


def _footnotes(method: Iterable[str], notes: Sequence[str]) -> list[str]:
    more = len(notes) - MOST_NOTES
    rest = [f"The text and JSON output have {count(more, 'more note')}."] if more > 0 else []
    return [" ".join(filter(None, method)), " ".join([*notes[:MOST_NOTES], *rest])]


def _wrapped(text: str, width: float, points: float) -> list[str]:
    return textwrap.wrap(printable(text), int(width / (LETTER_WIDTH * points / 8)), break_on_hyphens=False)


def widest(names: Iterable[str]) -> float:
    return LETTER_WIDTH * max((len(name(each)) for each in names), default=0)


def number_ticks(axis: Axis, most: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
    axis.set_major_formatter(FuncFormatter(compact))


def log_ticks(axis: Axis) -> None:
    """Put plain-text ticks on a logarithmic axis. matplotlib's own labels need mathtext, which is switched off."""
    least, most = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 3), numticks=9) if most < 1000 * least else LogLocator(numticks=6))
    axis.set_major_formatter(FuncFormatter(compact))
    axis.set_minor_locator(NullLocator())


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Label a panel's rows, with row 0 at the top. Only the first column of a block shows the labels."""
    spec = axes.get_subplotspec()
    shown = labels if spec is None or spec.is_first_col() else []
    axes.set_yticks(range(len(shown)), list(map(name, shown)))
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")


def write_in_row(axes: Axes, row: int, text: str) -> None:
    """Write `text` in a row that has no value, where any mark would be read as a number."""
    axes.text(0.03, row, text, transform=axes.get_yaxis_transform(), va="center", size=6.5, color=INK, style="italic")
