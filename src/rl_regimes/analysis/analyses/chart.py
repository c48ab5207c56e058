"""Follows entries from one budget to another within a family of tasks, and finds the pairs that change order.

Every figure is a board's own, so that the site's plot and its boards never name different winners.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import NamedTuple

from rl_regimes.analysis.analyses.reversals import SIGNIFICANCE
from rl_regimes.analysis.boards.ranked_board import RankedBoard
from rl_regimes.analysis.stats.ranks import TIE, holm
from rl_regimes.schemas.definitions.metric import Metric, MetricError
from rl_regimes.schemas.results.leaderboard import Row
from rl_regimes.schemas.submission import CORE_ALGORITHMS
from rl_regimes.utils.collections import grouped

MOST_LINES = 12
"""A reader cannot tell more lines apart, and the number of pairs to test grows with the square of this."""


@dataclass(frozen=True, eq=False)
class Line:
    """One algorithm's rows, by board, from the smallest budget to the largest."""

    rows: Mapping[RankedBoard, Row]
    joins_sources: bool = False

    @property
    def first(self) -> Row:
        return next(iter(self.rows.values()))

    @property
    def spans_budgets(self) -> bool:
        return len(set(map(budget_of, self.rows))) > 1

    def places(self, metric: Metric) -> dict[RankedBoard, int]:
        found = {board: board.places[metric.name].get(row.label) for board, row in self.rows.items()}
        return {board: place for board, place in found.items() if place}


class Overtaking(NamedTuple):
    """One line's passing of another between two boards."""

    riser: Line
    faller: Line
    before: RankedBoard
    after: RankedBoard
    significant: bool | None
    """Whether both leads are significant, after Holm's correction. None if the runs cannot test one of them."""
    on_shared_tasks: bool
    """False if the boards have different tasks, and the pair does not reverse on the tasks that they share."""


def budget_of(board: RankedBoard) -> int:
    return board.board.budget_steps or 0


def is_plotted(board: RankedBoard) -> bool:
    return bool(budget_of(board)) and not board.board.trial_of and not board.board.unscaled


def lines_of(boards: Sequence[RankedBoard], owner: Callable[[Row], Hashable]) -> list[Line]:
    """Return a line for each entry. `owner` gives the same key to the rows that are one source's one algorithm.

    A line stays within one source, since two labs may mean different things by one name. Only a core baseline that no
    source ran at two budgets is followed from one source to another.
    """
    points = grouped(((board, row) for board in boards for row in board.board.rows), lambda point: owner(point[1]))
    own = [Line(dict(each)) for each in points.values()]
    followed = {line.first.algorithm for line in own if line.spans_budgets}
    candidates = (_across_sources(name, boards) for name in CORE_ALGORITHMS if name not in followed)
    joined = [line for line in candidates if line.spans_budgets]
    taken = {(board, row.label) for line in joined for board, row in line.rows.items()}
    rest = ({board: row for board, row in line.rows.items() if (board, row.label) not in taken} for line in own)
    return [*joined, *map(Line, filter(None, rest))]


def _across_sources(algorithm: str, boards: Sequence[RankedBoard]) -> Line:
    """Return the algorithm's row at each budget, from the source that has the most core baselines there."""
    rows = {}
    for alike in grouped(boards, budget_of).values():
        core = [(board, row) for board in alike for row in board.board.rows if row.algorithm in CORE_ALGORITHMS]
        counts = Counter((board, row.source) for board, row in core)
        if candidates := [(board, row) for board, row in core if row.algorithm == algorithm]:
            board, row = min(candidates, key=lambda point: (-counts[point[0], point[1].source], point[1].source))
            rows[board] = row
    return Line(rows, joins_sources=True)


def lines_to_show(lines: Sequence[Line], metric: Metric) -> list[Line]:
    """Choose the lines that a plot opens with: each board's leader, the core baselines, and then the best of the rest.

    Among the last two kinds, a line that spans several budgets comes before a single point.
    """
    places = {line: found for line in lines if (found := line.places(metric))}
    ranked = sorted(places, key=lambda line: (not line.spans_budgets, min(places[line].values())))
    leading = grouped(((board, line) for line in ranked for board, n in places[line].items() if n == 1), lambda p: p[0])
    leaders = list(dict.fromkeys(pairs[0][1] for pairs in leading.values()))
    by_name = grouped((line for line in ranked if line.spans_budgets), lambda line: line.first.algorithm)
    core = [by_name[name][0] for name in CORE_ALGORITHMS if name in by_name]
    return list(dict.fromkeys([*leaders, *core, *ranked]))[: max(MOST_LINES, len(leaders))]


def overtakings(lines: Sequence[Line], metric: Metric) -> list[Overtaking]:
    """Return each time that one of these lines passes another, between the two boards that show it most clearly."""
    steps, found = comparisons(lines, metric), []
    for one, other, before, after in steps:
        early, late = (other.places(metric)[board] - one.places(metric)[board] for board in (before, after))
        if early * late < 0:
            riser, faller = (one, other) if late > 0 else (other, one)
            holds = _holds_on_shared_tasks(riser, faller, before, after, metric)
            found.append(Overtaking(riser, faller, before, after, significant=None, on_shared_tasks=holds))
    p_values = {each: p_value for each in found if (p_value := _p_value(each, metric)) is not None}
    # The pairs that did not reverse count too.
    adjusted = dict(zip(p_values, holm(list(p_values.values()), tests=len(steps)), strict=True))

    def doubt(each: Overtaking) -> tuple[bool, float, float]:
        return not each.on_shared_tasks, adjusted.get(each, 2), budget_of(each.after) / budget_of(each.before)

    clearest = (min(alike, key=doubt) for alike in grouped(found, lambda each: (each.riser, each.faller)).values())
    return [
        each._replace(significant=adjusted[each] <= SIGNIFICANCE) if each in adjusted else each for each in clearest
    ]


def comparisons(lines: Sequence[Line], metric: Metric) -> list[tuple[Line, Line, RankedBoard, RankedBoard]]:
    """Return every two lines with the pairs of boards that rank them both, at every two budgets."""
    places = {line: line.places(metric) for line in lines}
    return [
        (one, other, before, after)
        for one, other in combinations(lines, 2)
        for earlier, later in combinations(grouped(filter(places[other].get, places[one]), budget_of).values(), 2)
        for before, after in pairings(earlier, later)
    ]


def pairings(earlier: Sequence[RankedBoard], later: Sequence[RankedBoard]) -> list[tuple[RankedBoard, RankedBoard]]:
    """Pair the boards of one budget with those of another: like with like if any are alike, and otherwise all."""
    every = list(product(earlier, later))
    return [pair for pair in every if len(every) == 1 or not differences(*pair)] or every


def _p_value(overtaking: Overtaking, metric: Metric) -> float | None:
    """Return the larger of the two-sided p-values of the earlier lead and the later one."""
    riser, faller, before, after, *_ = overtaking
    early = before.p_value(faller.rows[before].label, riser.rows[before].label, metric)
    late = after.p_value(riser.rows[after].label, faller.rows[after].label, metric)
    return None if early is None or late is None else min(1.0, 2 * max(early, late))


def _holds_on_shared_tasks(riser: Line, faller: Line, before: RankedBoard, after: RankedBoard, metric: Metric) -> bool:
    shared = sorted(set(before.board.tasks) & set(after.board.tasks))

    def riser_ahead_by(board: RankedBoard) -> float | None:
        labels = riser.rows[board].label, faller.rows[board].label
        if len(shared) == len(board.board.tasks):
            ours, theirs = (board.estimate(label, metric).value for label in labels)
        elif board.entries:
            ours, theirs = (replace(board.entries[label].entry, tasks=shared).value(metric) for label in labels)
        else:
            return None
        return None if ours is None or theirs is None else metric.merit(ours - theirs)

    with suppress(MetricError):  # A plugin's metric may fail on fewer tasks.
        early, late = riser_ahead_by(before), riser_ahead_by(after)
        return early is None or late is None or (early < -TIE and late > TIE)
    return True


def differences(one: RankedBoard, other: RankedBoard) -> list[str]:
    """Return the ways in which two boards differ besides their budgets. Each of them can move a rank."""
    ours, theirs = one.divisions[0].stated(), other.divisions[0].stated()
    return [
        *["tasks"] * (set(one.board.tasks) != set(other.board.tasks)),
        *["scale"] * (one.board.reference_table != other.board.reference_table),
        *(name.replace("_", " ") for name in ours if theirs.get(name, ours[name]) != ours[name]),
    ]
