"""The page that every figure is: a legend, titled blocks of panels, and small print. Sizes are in inches."""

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
"""At 8 points, and on the wide side."""
LINE_HEIGHT = 0.18
LEGEND_KEY_WIDTH = 0.52
SMALL_PRINT_POINTS, SMALL_LINE_HEIGHT = 6, 0.105
BLOCK_GAP = 0.14
MOST_NOTES = 20


class Block(NamedTuple):
    title: str
    panels: int
    panel_height: float
    """With its title and the label of its axis."""
    most_columns: int = 5

    @property
    def columns(self) -> int:
        return min(max(1, self.panels), self.most_columns)

    @property
    def rows(self) -> int:
        return math.ceil(self.panels / self.columns)


def rows_height(rows: int) -> float:
    """Of a panel with a line of text for each row."""
    return 0.7 + 0.16 * max(rows, 2)


def width_for(columns: int, column_width: float, names: Iterable[str] = ()) -> float:
    """Of panels side by side, with these names to their left."""
    return max(PAGE_WIDTH, columns * column_width + widest(names))


def lay_out(
    blocks: Sequence[Block],
    *,
    method: Iterable[str],
    notes: Sequence[str] = (),
    legend: Mapping[str, Mapping[str, Any]] | None = None,
    width: float = PAGE_WIDTH,
) -> tuple[Figure, list[list[Axes]]]:
    """The figure, and each block's panels. `legend` has the style of each label's line."""
    legend = legend or {}
    legend_rows = _legend_rows(list(legend), width)
    titles = [_wrapped(block.title, width, points=9) for block in blocks]
    small_print = [line for text in _small_print(method, notes) for line in _wrapped(text, width, SMALL_PRINT_POINTS)]
    heights = [
        LINE_HEIGHT * legend_rows + 0.08,
        *(
            BLOCK_GAP + LINE_HEIGHT * len(title) + max(block.rows * block.panel_height, 0.3)
            for block, title in zip(blocks, titles, strict=True)
        ),
        SMALL_LINE_HEIGHT * len(small_print) + 0.12,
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
    foot.text(0.01, 0.5, "\n".join(small_print), size=SMALL_PRINT_POINTS, color=INK, va="center", gid="small-print")
    return figure, [_panels(*each) for each in zip(body, blocks, titles, strict=True)]


def _legend_rows(labels: Sequence[str], width: float) -> int:
    """The fewest that fit. matplotlib fills columns in turn, as evenly as it can."""
    for rows in range(1, len(labels)):
        columns = np.array_split(np.array(labels), math.ceil(len(labels) / rows))
        if sum(LEGEND_KEY_WIDTH + widest(column) for column in columns) <= width:
            return rows
    return len(labels)


def _panels(area: SubFigure, block: Block, title: Sequence[str]) -> list[Axes]:
    # The empty line parts a block from the one above.
    area.suptitle("\n".join(["", *title]), size=8.5, weight="bold")
    if not block.panels:
        area.text(0.5, 0.3, "Nothing to draw: see the notes below.", ha="center", color=INK, style="italic")
        return []
    grid = area.add_gridspec(block.rows, block.columns, wspace=0.04)
    return [area.add_subplot(grid[index]) for index in range(block.panels)]


def _small_print(method: Iterable[str], notes: Sequence[str]) -> list[str]:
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
    """matplotlib's own labels are mathtext, which is switched off."""
    least, most = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 3), numticks=9) if most < 1000 * least else LogLocator(numticks=6))
    axis.set_major_formatter(FuncFormatter(compact))
    axis.set_minor_locator(NullLocator())


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Row 0 is at the top. Only a block's first column shows the names."""
    spec = axes.get_subplotspec()
    shown = labels if spec is None or spec.is_first_col() else []
    axes.set_yticks(range(len(shown)), list(map(name, shown)))
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")


def say_in_row(axes: Axes, row: int, text: str) -> None:
    """In place of a mark, which would stand for some number."""
    axes.text(0.03, row, text, transform=axes.get_yaxis_transform(), va="center", size=6.5, color=INK, style="italic")
