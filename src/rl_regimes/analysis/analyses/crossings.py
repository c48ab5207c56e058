"""Finds where two entries' aggregate learning curves cross."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

from rl_regimes.analysis.boards import curves
from rl_regimes.analysis.boards.board_entries import BoardEntries
from rl_regimes.analysis.stats.ranks import order
from rl_regimes.schemas.definitions.metric import Floats
from rl_regimes.schemas.results.analyses import Crossing


def crossings(board: BoardEntries) -> Iterator[Crossing]:
    """Yield the pairs whose curves cross. Each pair has its own axis, so a short run affects only its own pairs."""
    entries, unit, _ = curves.with_curves(board.ranked)
    metric = board.ranking.by

    @cache
    def merits(label: str, points: tuple[float, ...]) -> Floats:
        return metric.merit(1) * curves.aggregate(entries[label], metric, np.array(points))

    for first, second in combinations(entries, 2):
        if len(points := curves.axis([*entries[first].counted, *entries[second].counted])) < 2:
            continue
        leads = order(merits(first, tuple(points)), merits(second, tuple(points)))
        where, leads = points[leads != 0], leads[leads != 0]
        if len(changes := np.flatnonzero(np.diff(leads))):
            ahead, behind = (first, second) if leads[-1] > 0 else (second, first)
            yield Crossing(
                regime=board.name,
                ahead_at_end=ahead,
                behind_at_end=behind,
                times=len(changes),
                last_behind_at=where[changes[-1]],
                ahead_from=where[changes[-1] + 1],
                until=points[-1],
                unit=unit,
            )
