"""Interval plots, a row for each entry: of a leaderboard, of gains, and of a subset of tasks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rl_regimes.reports.figures import labels as words
from rl_regimes.reports.figures.page import Block, lay_out, name_rows, number_ticks, rows_height, say_in_row, width_for
from rl_regimes.reports.figures.styles import FAINT, INK, Look, looks_of
from rl_regimes.reports.text.check_tables import ROLES
from rl_regimes.schemas.results.analyses import GainAnalysis, GainRow, SuiteAnalysis
from rl_regimes.schemas.results.leaderboard import Board, Estimate, Leaderboard
from rl_regimes.utils.collections import grouped


class Mark(NamedTuple):
    label: str
    look: Look
    estimate: Estimate
    if_absent: str = "not available"


def draw_marks(axes: Axes, marks: Sequence[Mark]) -> None:
    for row, (label, look, estimate, if_absent) in enumerate(marks):
        if estimate.value is None:
            say_in_row(axes, row, if_absent)
            continue
        if estimate.low is not None and estimate.high is not None:
            axes.hlines(row, estimate.low, estimate.high, color=look.colour, linewidth=4, alpha=0.45)
        elif estimate.sem is not None:
            axes.errorbar(estimate.value, row, xerr=estimate.sem, fmt="none", color=look.colour, capsize=2.5)
        axes.plot(estimate.value, row, label=label, **look.point(hollow=estimate.low is None))
    name_rows(axes, [mark.label for mark in marks])
    axes.set_xmargin(0.08)
    number_ticks(axes.xaxis)
    if all(mark.estimate.value is None for mark in marks):
        axes.set_xticks([])


def key_to_marks(estimates: Iterable[Estimate], resamples: int, seed: int) -> Iterator[str]:
    drawn = [each for each in estimates if each.value is not None]
    if any(each.low is not None for each in drawn):
        yield words.bootstrap_note("Bars", resamples, seed)
    if any(each.low is None for each in drawn):
        yield "A hollow point has no bootstrap interval."
    if any(each.low is None and each.sem is not None for each in drawn):
        yield "Whiskers: ± one standard error, as published."


def draw_leaderboard(leaderboard: Leaderboard) -> Figure:
    boards = leaderboard.boards
    rows = [row for board in boards for row in board.rows]
    looks = looks_of((row.label for row in rows), {row.label: row.algorithm for row in rows})
    metrics = [_metrics_of(board, leaderboard.metric) for board in boards]
    estimates = (estimate for row in rows if row.rank for estimate in row.metrics.values())
    figure, panels = lay_out(
        [
            Block(words.heading(board), len(names), rows_height(len(board.rows)))
            for board, names in zip(boards, metrics, strict=True)
        ],
        method=[
            f"Ranked by {words.metric_name(leaderboard.metric)}.",
            *key_to_marks(estimates, leaderboard.resamples, leaderboard.seed),
            words.direction_note("optimality_gap", higher_is_better=all("optimality_gap" not in m for m in metrics)),
        ],
        notes=words.notes_of(boards),
        width=width_for(max(map(len, metrics)), 1.45, looks),
    )
    for board, names, own in zip(boards, metrics, panels, strict=True):
        for axes, metric in zip(own, names, strict=True):
            marks = [
                Mark(row.label, looks[row.label], row.metrics[metric])
                if row.rank
                else Mark(row.label, looks[row.label], Estimate(), "not ranked")
                for row in board.rows
            ]
            draw_marks(axes, marks)
            axes.set(title=words.metric_name(metric), xlabel="Normalised score")
    return figure


def _metrics_of(board: Board, first: str) -> list[str]:
    given = (name for row in board.rows if row.rank for name, each in row.metrics.items() if each.value is not None)
    return list(dict.fromkeys([first, *given]))


def draw_gain(analysis: GainAnalysis) -> Figure:
    sections = analysis.sections
    rows = [row for section in sections for row in section.rows]
    looks = looks_of((row.rival for row in rows), analysis.namesakes)
    figure, panels = lay_out(
        [
            Block(f"{each.algorithm} against each rival: {words.heading(each)}", 3, rows_height(len(each.rows)))
            for each in sections
        ],
        method=[
            "A gain is the difference over the size of the rival's score. Dashes mark a tie.",
            *key_to_marks((each for row in rows for each in _contrasts(row)), analysis.resamples, analysis.seed),
            words.direction_note(analysis.metric, higher_is_better=analysis.higher_is_better),
        ],
        notes=[*analysis.notes, *words.notes_of(sections)],
        width=width_for(3, 1.9, map(_rival, rows)),
    )
    for section, own in zip(sections, panels, strict=True):
        for column, (axes, tie) in enumerate(zip(own, (0, 0, 0.5), strict=True)):
            draw_marks(axes, [Mark(_rival(row), looks[row.rival], _contrasts(row)[column]) for row in section.rows])
            axes.axvline(tie, color=INK, linewidth=0.7, linestyle="--", zorder=1)
        difference, gain, improvement = own
        difference.set(title=f"Difference in {words.metric_name(analysis.metric)}", xlabel="Normalised score")
        gain.set(title="Gain", xlabel="Share of the rival's score")
        gain.xaxis.set_major_formatter(PercentFormatter(1))
        improvement.set(title="Probability of improvement", xlabel="That a run beats the rival's", xlim=(-0.04, 1.04))
    return figure


def _contrasts(row: GainRow) -> tuple[Estimate, Estimate, Estimate]:
    return row.difference, row.gain, row.probability_of_improvement


def _rival(row: GainRow) -> str:
    return f"{row.rival} ({', '.join(ROLES[role] for role in row.roles)})" if row.roles else row.rival


def draw_suite(analysis: SuiteAnalysis) -> Figure:
    sections, fitted = analysis.sections, list(grouped(analysis.atari_5, lambda each: each.regime).values())
    rows = [row for section in sections for row in section.rows]
    looks = looks_of(
        [each.algorithm for each in rows] + [each.algorithm for each in analysis.atari_5], analysis.namesakes
    )
    estimates = [each.estimate for row in rows for each in (row.subset, row.full, row.rest)]
    fit_title = "{0.regime} on atari-5, normalised by the {0.reference_table} table"
    figure, panels = lay_out(
        [
            *(Block(words.heading(section), 3, rows_height(len(section.rows))) for section in sections),
            *(Block(fit_title.format(group[0]), 1, rows_height(len(group))) for group in fitted),
        ],
        method=[
            *key_to_marks(estimates + [each.estimate for each in analysis.atari_5], analysis.resamples, analysis.seed),
            "Grey boxes: the middle 95% of random subsets of the same size." if sections else "",
            words.direction_note(analysis.metric, higher_is_better=analysis.higher_is_better),
        ],
        notes=[*analysis.notes, *words.notes_of(sections)],
        width=width_for(3, 1.9, looks),
    )
    for section, own in zip(sections, panels, strict=False):
        chosen, others = len(section.subset_tasks), len(section.rest_tasks)
        parts = {
            words.name(f"Subset: {section.subset}"): [row.subset for row in section.rows],
            f"All {chosen + others} tasks": [row.full for row in section.rows],
            f"The other {others}": [row.rest for row in section.rows],
        }
        for index, row in enumerate(section.rows):
            own[0].hlines(index, row.random_subsets.low, row.random_subsets.high, color=FAINT, linewidth=9, zorder=1)
        for axes, (title, placings) in zip(own, parts.items(), strict=True):
            pairs = zip(section.rows, placings, strict=True)
            axes.sharex(own[0])
            draw_marks(axes, [Mark(row.algorithm, looks[row.algorithm], each.estimate) for row, each in pairs])
            axes.set(title=title, xlabel=words.score_label(analysis.metric))
    for group, (axes,) in zip(fitted, panels[len(sections) :], strict=True):
        draw_marks(axes, [Mark(each.algorithm, looks[each.algorithm], each.estimate) for each in group])
        axes.set_xlabel("Estimate of the 57-game median, from five games")
    return figure
