"""A board: the entries that one board ranks, ready for an analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rl_regimes.analysis.boards.build import Ranking
from rl_regimes.analysis.boards.comparison import Side
from rl_regimes.analysis.boards.entry import Entry
from rl_regimes.analysis.boards.grouping import BoardEntry, board_groups
from rl_regimes.analysis.boards.integrity import failures_in_words
from rl_regimes.analysis.boards.notes import board_notes
from rl_regimes.analysis.stats.ranks import ranks
from rl_regimes.schemas.definitions.regime import DIVIDING_CONDITIONS, Conditions
from rl_regimes.schemas.results.leaderboard import Estimate
from rl_regimes.schemas.submission import RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import listing


@dataclass(frozen=True, eq=False)
class BoardEntries:
    name: str
    """The regime's, with what tells it from another board of that regime."""
    entries: Mapping[str, BoardEntry]
    """By label. Those that cannot be ranked are here too, for the notes."""
    ranking: Ranking

    @property
    def benchmark(self) -> RegimeRuns:
        return next(iter(self.entries.values())).benchmark

    @property
    def conditions(self) -> Conditions:
        return _dividing_conditions(self.entries)

    @cached_property
    def ranked(self) -> Mapping[str, Entry]:
        """Those that are ranked, from the best down."""
        metric = self.ranking.by
        values = {
            label: value for label, each in self.entries.items() if (value := each.ranked_value(metric)) is not None
        }
        return {
            label: self.entries[label].entry for label in sorted(values, key=lambda label: -metric.merit(values[label]))
        }

    def why_unranked(self, *labels: str) -> str:
        """Of these entries, or of all that are not ranked."""
        reasons = {
            label: self._obstacle(self.entries[label]) for label in labels or self.entries if label not in self.ranked
        }
        parts = (
            f"{listing(names, most=3)}: {reason}" for reason, names in grouped(reasons, reasons.__getitem__).items()
        )
        return f"In {self.name}, {'; '.join(parts)}."

    def _obstacle(self, board_entry: BoardEntry) -> str:
        if failed := failures_in_words(board_entry.entry.counted):
            return failed
        if missing := board_entry.entry.missing_tasks:
            return f"lacks {listing(missing, most=3)} of {self.benchmark.suite.name}"
        if board_entry.entry.scores is None:
            return "no task has reference scores"
        metric = self.ranking.by
        return "off the budget" if board_entry.entry.can_give(metric) else f"published means give no {metric.name}"

    def section(self, *notes: str) -> dict[str, Any]:
        """The keys that every analysis gives of a board."""
        benchmark = self.benchmark
        unstated = () if self.conditions.stated() else ("Conditions are not stated.",)
        return {
            "regime": self.name,
            "suite": benchmark.suite.name,
            "reference_table": benchmark.reference.name,
            "notes": (*notes, *unstated, *board_notes(self.entries)),
        }


def entries_by_board(submissions: Sequence[Submission], ranking: Ranking) -> list[BoardEntries]:
    boards = [
        BoardEntries(next(iter(group.values())).benchmark.name, group, ranking) for group in board_groups(submissions)
    ]
    by_regime = grouped(boards, lambda board: board.name)
    return [replace(board, name=_distinct_name(board, by_regime[board.name])) for board in boards]


def _distinct_name(board: BoardEntries, siblings: Sequence[BoardEntries]) -> str:
    """The regime's, with the first thing that tells all of its boards apart."""

    def marks(each: BoardEntries) -> list[str]:
        sources = ", ".join(dict.fromkeys(str(one.submission.path) for one in each.entries.values()))
        conditions = ", ".join(f"{key}={value}" for key, value in each.conditions.stated().items())
        return [sources, conditions or "conditions not stated", f"{sources}, board {siblings.index(each) + 1}"]

    if len(siblings) == 1:
        return board.name
    options = zip(marks(board), zip(*map(marks, siblings), strict=True), strict=True)
    return f"{board.name} ({next(own for own, every in options if len(set(every)) == len(siblings))})"


def retraining(boards: Sequence[BoardEntries], label: str | None = None) -> str | None:
    """The fix, if this entry or any has failed runs. Naming fewer tasks would only hide them."""
    asked = (each for board in boards for name, each in board.entries.items() if label in (None, name))
    if any(each.entry.has_failures for each in asked):
        return "mend the cause of the failed runs, which `regimes status` gives, and train them again."
    return None


def _dividing_conditions(entries: Mapping[str, BoardEntry]) -> Conditions:
    stated = {result.conditions for each in entries.values() for result in each.entry.results}
    return Conditions(
        **{key: value for each in stated for key, value in each.stated().items() if key in DIVIDING_CONDITIONS}
    )


def estimate_of(entry: Entry, ranking: Ranking) -> Estimate:
    """The one that a leaderboard shows."""
    return entry.estimates([ranking.by], seed=ranking.seed, resamples=ranking.resamples)[ranking.by.name]


def sides_of(entries: Mapping[str, Entry], ranking: Ranking) -> dict[str, Side]:
    return {
        label: Side(label, entry, [ranking.by], ranking.seed, ranking.resamples) for label, entry in entries.items()
    }


def places_of(entries: Mapping[str, Entry], ranking: Ranking) -> dict[str, int]:
    return ranks({label: ranking.by.merit(entry.value(ranking.by) or 0.0) for label, entry in entries.items()})
