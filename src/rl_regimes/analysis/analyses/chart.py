"""Builds the site's rank charts, which follow entries from one budget to the next within a family of tasks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from rl_regimes.analysis.analyses.reversals import analyse_ranks
from rl_regimes.analysis.boards.board_entries import BoardEntries
from rl_regimes.analysis.boards.build import Ranking
from rl_regimes.schemas.definitions.metric import MetricError
from rl_regimes.schemas.definitions.regime import Regime
from rl_regimes.schemas.results.analyses import RankAnalysis
from rl_regimes.schemas.results.quoted import QuotedTable
from rl_regimes.schemas.results.site import RankChart
from rl_regimes.schemas.submission import CORE_ALGORITHMS
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import listing

MOST_LINES = 12
"""A reader cannot tell more lines apart, and the number of pairs to test grows with the square of this."""


class _Point(NamedTuple):
    """One entry's place on one board."""

    label: str
    algorithm: str
    source: str
    place: int


@dataclass(frozen=True, eq=False)
class _Column:
    """One board, as a column of the chart."""

    board: BoardEntries | QuotedTable
    regime: Regime
    tasks: frozenset[str]
    points: Sequence[_Point]


Line = Mapping[_Column, _Point]


def rank_charts(boards: Sequence[BoardEntries], quoted: Sequence[QuotedTable], ranking: Ranking) -> Iterator[RankChart]:
    for family, alike in grouped(_columns(boards, quoted, ranking), lambda column: column.regime.family).items():
        columns = max((_columns_around(first, alike) for first in alike), key=_coverage)
        if len(every_line := _lines(columns)) < 2:
            continue
        lines, tasks = dict(list(every_line.items())[:MOST_LINES]), sorted(_shared_tasks(columns))
        found = (_analysis(columns, lines, tasks, replace(ranking, by=metric)) for metric in ranking.metrics)
        sources = {label: {point.source for point in line.values()} for label, line in lines.items()}
        yield RankChart(
            family=family,
            tasks=len(tasks),
            candidates=len(every_line),
            algorithms={label: next(iter(line.values())).algorithm for label, line in lines.items()},
            captions={column.regime.name: _caption(column) for column in columns},
            analyses=[analysis for analysis in found if analysis and analysis.shifts],
            joins=_joins(columns, [lines[label] for label, each in sources.items() if len(each) > 1]),
        )


def _columns(boards: Sequence[BoardEntries], quoted: Sequence[QuotedTable], ranking: Ranking) -> Iterator[_Column]:
    for board in boards:
        if (regime := board.benchmark.regime) and not regime.trial_of:
            # Choose by the median, which even published means give, so that every metric's chart has the same entries.
            labels = replace(board, ranking=replace(ranking, by=ranking.metrics[0])).ranked
            ranked = [(label, board.entries[label]) for label in labels]
            points = [
                _Point(label, each.algorithm, str(each.submission.path), i) for i, (label, each) in enumerate(ranked)
            ]
            yield _Column(board, regime, frozenset(board.benchmark.suite.tasks), points)
    for table in quoted:
        points = [_Point(name, name, table.name, place) for place, name in enumerate(table.figures)]
        yield _Column(table, table.regime, frozenset(table.suite.tasks), points)


def _columns_around(first: _Column, columns: Sequence[_Column]) -> list[_Column]:
    """Choose a chart's columns: `first`, and for each other budget the board that adds the most points, if any does."""
    chosen = [first]
    for budget, alike in grouped(columns, lambda column: column.regime.budget_steps).items():
        if budget != first.regime.budget_steps:
            chosen = max([chosen, *([*chosen, each] for each in alike)], key=_coverage)
    return sorted(chosen, key=lambda column: column.regime.budget_steps)


def _shared_tasks(columns: Sequence[_Column]) -> frozenset[str]:
    return frozenset.intersection(*(column.tasks for column in columns))


def _coverage(columns: Sequence[_Column]) -> int:
    """Return how many points a chart of these columns would join, or -1 if they cannot share a chart.

    They need tasks in common, and quoted aggregates hold only for their whole suite.
    """
    tasks = _shared_tasks(columns)
    possible = tasks and all(isinstance(each.board, BoardEntries) or each.tasks == tasks for each in columns)
    return sum(map(len, _lines(columns).values())) if possible else -1


def _lines(columns: Sequence[_Column]) -> dict[str, Line]:
    """Return the chart's lines by label: one for each core baseline, then the rest by the best place they reach.

    A line stays within one source, since two labs may mean different things by one name. Only a core baseline that no
    source ran at two budgets is followed from one source to another.
    """
    own: dict[tuple[str, str], dict[_Column, _Point]] = {}
    for column in columns:
        for point in column.points:
            own.setdefault((point.algorithm, point.source), {})[column] = point
    lines = sorted(
        (line for line in own.values() if len(line) > 1), key=lambda line: min(p.place for p in line.values())
    )
    labelled = {next(iter(line.values())).label: line for line in lines}
    first = {next(iter(line.values())).algorithm: label for label, line in reversed(labelled.items())}
    core = {first[name]: labelled[first[name]] for name in CORE_ALGORITHMS if name in first}
    joined = {
        name: line for name in CORE_ALGORITHMS if name not in first and len(line := _across_sources(name, columns)) > 1
    }
    return {**core, **joined, **labelled}


def _across_sources(algorithm: str, columns: Sequence[_Column]) -> dict[_Column, _Point]:
    """Return the algorithm's point in each column, from the source that has the most core baselines there."""
    line = {}
    for column in columns:
        core = Counter(point.source for point in column.points if point.algorithm in CORE_ALGORITHMS)
        if candidates := [point for point in column.points if point.algorithm == algorithm]:
            line[column] = min(candidates, key=lambda point: (-core[point.source], point.source))
    return line


def _joins(columns: Sequence[_Column], lines: Sequence[Line]) -> list[str]:
    """Say which source supplies each column, for the lines that pass from one source to another."""
    by_column = {column: dict.fromkeys(line[column].source for line in lines if column in line) for column in columns}
    return [f"{column.regime.name} from {listing(sources, most=3)}" for column, sources in by_column.items() if sources]


def _caption(column: _Column) -> str:
    kind = column.board.conditions.score_kind if isinstance(column.board, BoardEntries) else "quoted"
    return f"{column.regime.budget_steps:,} steps" + (f", {kind.replace('_', ' ')}" if kind and kind != "final" else "")


def _analysis(
    columns: Sequence[_Column], lines: Mapping[str, Line], tasks: Sequence[str], ranking: Ranking
) -> RankAnalysis | None:
    boards, quoted = [], []
    for column in columns:
        labels = {label: line[column].label for label, line in lines.items() if column in line}
        if isinstance(column.board, QuotedTable):
            quoted.append(
                replace(column.board, figures={new: column.board.figures[old] for new, old in labels.items()})
            )
        elif labels:
            kept = {new: column.board.entries[old] for new, old in labels.items()}
            narrowed = {label: replace(each, entry=replace(each.entry, tasks=tasks)) for label, each in kept.items()}
            boards.append(BoardEntries(column.regime.name, narrowed, ranking))
    with suppress(MetricError):  # A plugin's metric that fails has no chart. The boards' notes say why.
        if any(board.ranked for board in boards):
            return analyse_ranks(boards, quoted, (), ranking, (), with_crossings=False)
    return None
