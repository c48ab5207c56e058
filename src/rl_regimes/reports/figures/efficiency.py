"""Plots the training that each entry needs to reach a target score, with a panel per entry and a bar per task."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rl_regimes.reports.figures import labels
from rl_regimes.reports.figures.curves import TRAINING
from rl_regimes.reports.figures.page import (
    Block,
    lay_out,
    name_rows,
    number_ticks,
    rows_height,
    width_for,
    write_in_row,
)
from rl_regimes.reports.figures.styles import INK, EntryStyle, entry_styles
from rl_regimes.reports.text.analyses import NOT_REACHED
from rl_regimes.schemas.results.analyses import Arrival, EfficiencyAnalysis, EfficiencySection

MOST_COLUMNS = 7


def draw_efficiency(analysis: EfficiencyAnalysis) -> Figure:
    sections = analysis.sections
    styles = entry_styles((row.algorithm for section in sections for row in section.rows), analysis.namesakes)
    overall, blocks = f"overall ({labels.metric_name(analysis.metric)})", list(map(_block, sections))
    tasks = [task for section in sections for task in section.task_levels]
    figure, panels = lay_out(
        blocks,
        method=[
            "A bar ends at the first point of the curve, averaged over runs, that is at the level or better.",
            "It is a point estimate, and noise tends to make it too early. ≤ marks a curve that starts at the level.",
        ],
        notes=[*analysis.notes, *labels.notes_of(sections)],
        width=width_for(max(block.columns for block in blocks), 1.25, [overall, *tasks]),
    )
    for section, block_axes in zip(sections, panels, strict=True):
        for axes, row in zip(block_axes, section.rows, strict=True):
            arrivals = [row.overall, *(row.tasks[task] for task in section.task_levels)]
            _draw_arrivals(axes, arrivals, styles[row.algorithm], section.last_point)
            name_rows(axes, [overall, *section.task_levels])
            axes.set(title=labels.in_lines(row.algorithm, 17), xlabel=TRAINING[section.unit])
    return figure


def _block(section: EfficiencySection) -> Block:
    elsewhere = f" in {section.level_from}" if section.level_from != section.regime else ""
    title = f"Training to reach the level of {section.algorithm}{elsewhere}: {labels.heading(section)}"
    return Block(title, len(section.rows), rows_height(1 + len(section.task_levels)) + 0.1, MOST_COLUMNS)


def _draw_arrivals(axes: Axes, arrivals: Sequence[Arrival], style: EntryStyle, end: float) -> None:
    """Draw a bar for arrival arrival. The first arrival is that of the aggregate, and the others are the tasks'."""
    reached = {row: arrival.by for row, arrival in enumerate(arrivals) if arrival.by is not None}
    axes.barh(list(reached), list(reached.values()), height=0.65, color=style.colour)
    for row, arrival in enumerate(arrivals):
        if arrival.by is None:
            stopped_early = arrival.not_by is not None and arrival.not_by < end
            write_in_row(
                axes, row, NOT_REACHED + (f" by {labels.compact(arrival.not_by or 0)}" if stopped_early else "")
            )
        elif arrival.not_by is None or arrival.by < end / 2:  # A short bar could be taken for none.
            text = "≤ " * (arrival.not_by is None) + labels.compact(arrival.by)
            axes.annotate(text, (arrival.by, row), xytext=(2, 0), textcoords="offset points", va="center", size=6.5)
    axes.axhline(0.5, color=INK, linewidth=0.5)
    axes.set_xlim(0, 1.03 * end or 1)
    number_ticks(axes.xaxis, most=3)
