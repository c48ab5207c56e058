"""Finds how a ranking changes from one budget to another, and which pairs of algorithms reverse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rl_regimes.analysis.analyses.crossings import crossings
from rl_regimes.analysis.boards import curves
from rl_regimes.analysis.boards.board_entries import BoardEntries, estimate_of, sides_of, unranked_problem
from rl_regimes.analysis.boards.build import Ranking
from rl_regimes.analysis.boards.comparison import Side, contrast, interval_p_value
from rl_regimes.analysis.boards.entry import Entry
from rl_regimes.analysis.stats import bootstrap, significance
from rl_regimes.analysis.stats.ranks import holm, kendall_tau, order, rank_intervals, ranks
from rl_regimes.schemas.definitions.regime import what_divides
from rl_regimes.schemas.results.analyses import RankAnalysis, Reversal, Shift, Stage, Standing
from rl_regimes.schemas.results.leaderboard import Estimate
from rl_regimes.schemas.results.quoted import QuotedTable
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import listing

SIGNIFICANCE = 0.05
RESAMPLES_PER_PAIR = 400
"""Enough for about ten resamples to lie in the tail that Holm's correction uses for the smallest p-value."""
MOST_RESAMPLES = 50_000
LEAST_P_VALUE = 1e-6
"""The smallest calibrated p-value that is reported. A few runs say nothing of the t distribution's far tail."""


class _Difference(NamedTuple):
    estimate: Estimate
    p_value: float | None


@dataclass(frozen=True)
class _Stage:
    """One ranking to compare: that of a regime, or of one point of a regime's learning curves."""

    name: str
    budget: float
    section: Mapping[str, Any]
    estimates: Mapping[str, Estimate]
    entries: Mapping[str, Entry]
    """The ranked entries. Quoted aggregates have none."""

    def value(self, label: str) -> float:
        return self.estimates[label].value or 0.0

    def shared_with(self, other: "_Stage", ranking: Ranking) -> list[str]:
        """Return the labels that are in both stages, from the best in this stage down."""
        shared = (label for label in self.estimates if label in other.estimates)
        return sorted(shared, key=lambda label: -ranking.by.merit(self.value(label)))


def analyse_ranks(
    boards: Sequence[BoardEntries],
    quoted: Sequence[QuotedTable],
    at: Sequence[float],
    ranking: Ranking,
    notes: Sequence[str],
) -> RankAnalysis:
    """Compare the boards' rankings, or, if `at` is given, the rankings at those points of each board's curves."""
    notes = [*notes, *(f"{board.why_unranked()} Nothing there is ranked." for board in boards if not board.ranked)]
    notes += [f"{each.name} has no {ranking.by.name}." for each in quoted if not each.values(ranking.by.name)]
    if at:
        series = [_points(board, at, named=len(boards) > 1) for board in boards if board.ranked]
    else:
        regimes = [*map(_regime, boards), *(_quoted(each, ranking) for each in quoted)]
        series = [sorted((stage for stage in regimes if stage.estimates), key=lambda stage: stage.budget)]
    if not (stages := [stage for each in series for stage in each]):
        cause = f"no entry can be ranked by {ranking.by.name}. {' '.join(notes)}"
        raise InputError(unranked_problem("ranks", cause, boards))
    steps = [
        (before, after, shared)
        for each in series
        for before, after in combinations(each, 2)
        if 0 <= before.budget < after.budget and len(shared := before.shared_with(after, ranking)) > 1
    ]
    pairs = sum(len(shared) * (len(shared) - 1) // 2 for _, _, shared in steps)
    finer = ranking
    if ranking.interval == "percentile":  # Its p-values count resamples, so a small one needs many.
        finer = replace(ranking, resamples=max(ranking.resamples, min(RESAMPLES_PER_PAIR * pairs, MOST_RESAMPLES)))
    sides = {id(stage): _testable_sides(stage, finer) for stage in stages}
    shifts = [_shift(one, other, shared, sides[id(one)], sides[id(other)], finer) for one, other, shared in steps]

    notes += _caveats(boards, at, compared=bool(steps))
    if ranking.interval == "percentile" and any(sides.values()) and pairs * _least_p_value(finer) > SIGNIFICANCE:
        notes.append(f"{finer.resamples:,} resamples cannot show significance among {pairs:,} pairs. Use more.")
    return RankAnalysis(
        **ranking.method,
        test_resamples=finer.resamples,
        stages=tuple(_standings(stage, sides[id(stage)], ranking) for stage in stages),
        shifts=_adjusted(shifts, pairs),
        crossings=tuple(crossing for board in boards for crossing in crossings(board)),
        notes=tuple(notes),
    )


def _regime(board: BoardEntries) -> _Stage:
    budget = board.benchmark.regime.budget_steps if board.benchmark.regime else -1
    estimates = {label: estimate_of(entry, board.ranking) for label, entry in board.ranked.items()}
    return _Stage(board.name, budget, board.section(), estimates, board.ranked)


def _quoted(table: QuotedTable, ranking: Ranking) -> _Stage:
    section = {"regime": table.regime.name, "suite": table.suite.name, "reference_table": table.reference_table}
    estimates = {name: table.figures[name][ranking.by.name] for name in table.values(ranking.by.name)}
    name = f"{table.regime.name} ({table.name})"
    return _Stage(name, table.regime.budget_steps, section | {"notes": (table.note,)}, estimates, {})


def _points(board: BoardEntries, at: Sequence[float], *, named: bool) -> list[_Stage]:
    entries, unit, notes = curves.with_curves(board.ranked)
    if not entries:
        cause = f"in {board.name}, no entry has curves on every task."
        other = "or give a table with a step, frame or iteration column."
        raise InputError(Problem("at", cause, f"remove `at`, {other}", f"remove --at, {other}"))
    stages = []
    for point in sorted(set(at)):
        there = {label: curves.as_of(entry, point) for label, entry in entries.items() if curves.covers(entry, point)}
        if not there:
            span = curves.axis(next(iter(entries.values())).counted)
            cause = f"no entry's curves cover {curves.point_name(point, unit)}."
            raise InputError(Problem("at", cause, f"use a point from {unit} {span[0]:,.0f} to {span[-1]:,.0f}."))
        short = [label for label in entries if label not in there]
        lacking = [f"The curves of {listing(short)} do not cover {curves.point_name(point, unit)}."] if short else []
        estimates = {label: estimate_of(entry, board.ranking) for label, entry in there.items()}
        name = f"{board.name}, " * named + curves.point_name(point, unit)
        stages.append(_Stage(name, point, board.section(*notes, *lacking), estimates, there))
    return stages


def _caveats(boards: Sequence[BoardEntries], at: Sequence[float], *, compared: bool) -> Iterator[str]:
    if at:
        yield "An early point of a long run is not a low-data regime, which has settings and schedules of its own."
    elif not compared:
        yield (
            "No two algorithms are at two budgets. "
            "Add a regime, or name points of the curves with --at (in Python, `at`)."
        )
    yield from unlike_boards([] if at else boards)


def unlike_boards(boards: Sequence[BoardEntries]) -> Iterator[str]:
    """Yield a note for each two boards that differ in more than their budgets."""
    for one, other in combinations(boards, 2):
        if differences := what_divides([one.conditions, other.conditions]):
            yield f"{one.name} and {other.name} differ in {differences}. That moves ranks."
        if one.benchmark.reference.name != other.benchmark.reference.name:
            yield f"{one.name} and {other.name} are normalised by different tables, which also moves ranks."


def _testable_sides(stage: _Stage, ranking: Ranking) -> dict[str, Side]:
    return {label: side for label, side in sides_of(stage.entries, ranking).items() if side.testable}


def _least_p_value(ranking: Ranking) -> float:
    return LEAST_P_VALUE if ranking.interval == "calibrated" else 2 / (ranking.resamples + 1)


def _rank_intervals(sides: Mapping[str, Side], ranking: Ranking) -> dict[str, tuple[int, int]]:
    name, sign = ranking.by.name, ranking.by.merit(1)
    if ranking.interval == "calibrated":
        return significance.rank_intervals(
            {label: each.uncertainties[name].times(sign) for label, each in sides.items()}
        )
    return rank_intervals({label: sign * each.draws[name] for label, each in sides.items()})


def _standings(stage: _Stage, sides: Mapping[str, Side], ranking: Ranking) -> Stage:
    places = ranks({label: ranking.by.merit(stage.value(label)) for label in stage.estimates})
    intervals = _rank_intervals(sides, ranking) if sides.keys() == places.keys() else {}
    standings = []
    for label in sorted(places, key=places.__getitem__):
        best, worst = intervals.get(label, (None, None))
        standings.append(
            Standing(
                algorithm=label, estimate=stage.estimates[label], rank=places[label], best_rank=best, worst_rank=worst
            )
        )
    return Stage(name=stage.name, standings=tuple(standings), **stage.section)


def _shift(
    before: _Stage,
    after: _Stage,
    shared: Sequence[str],
    sides_before: Mapping[str, Side],
    sides_after: Mapping[str, Side],
    ranking: Ranking,
) -> Shift:
    """Compare two stages, with p-values that are not yet adjusted. `shared` is in the earlier stage's order."""
    reversals = []
    for first, second in combinations(shared, 2):
        if order(before.value(first), before.value(second)) * order(after.value(first), after.value(second)) < 0:
            early, early_p = _difference(first, second, before, sides_before, ranking)
            late, late_p = _difference(first, second, after, sides_after, ranking)
            p_value = None if early_p is None or late_p is None else max(early_p, late_p)
            reversals.append(
                Reversal(
                    ahead_before=first,
                    ahead_after=second,
                    before=early,
                    after=late,
                    p_value=p_value,
                    at_resolution=p_value is not None and p_value <= _least_p_value(ranking),
                    significant=None,
                )
            )
    return Shift(
        before=before.name,
        after=after.name,
        pairs=len(shared) * (len(shared) - 1) // 2,
        kendall_tau=kendall_tau(*([stage.value(label) for label in shared] for stage in (before, after))),
        reversals=tuple(reversals),
        left_out=tuple(label for label in {**before.estimates, **after.estimates} if label not in shared),
    )


def _difference(first: str, second: str, stage: _Stage, sides: Mapping[str, Side], ranking: Ranking) -> _Difference:
    """Return the first entry's lead over the second, with the two-sided p-value of its sign."""
    value, metric = stage.value(first) - stage.value(second), ranking.by
    if first not in sides or second not in sides:
        return _Difference(Estimate(value=value), None)
    one, other = sides[first], sides[second]
    if ranking.interval == "calibrated":
        better, worse = (one, other) if metric.merit(value) > 0 else (other, one)
        p_value = max(LEAST_P_VALUE, 2 * (interval_p_value(better, worse, metric) or 0.0))
        return _Difference(contrast(one, other, metric).difference, min(1.0, p_value))
    resampled = one.draws[metric.name] - other.draws[metric.name]
    against = int(np.count_nonzero(order(resampled, 0) != np.sign(value)))
    return _Difference(bootstrap.summarise(value, resampled), min(1.0, 2 * (against + 1) / (len(resampled) + 1)))


def _adjusted(shifts: Sequence[Shift], pairs: int) -> tuple[Shift, ...]:
    """Apply Holm's correction over all pairs. Those that did not reverse count too, with a p-value of 1."""
    found = [each.p_value for shift in shifts for each in shift.reversals if each.p_value is not None]
    adjusted = iter(holm(found, tests=pairs))

    def adjust(reversal: Reversal) -> Reversal:
        if reversal.p_value is None:
            return reversal
        p_value = next(adjusted)
        return reversal.model_copy(update={"p_value": p_value, "significant": p_value <= SIGNIFICANCE})

    return tuple(shift.model_copy(update={"reversals": tuple(map(adjust, shift.reversals))}) for shift in shifts)
