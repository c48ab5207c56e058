"""Ranks, and how they change between regimes. A merit is a metric's value, signed so that higher is better."""

from bisect import bisect, bisect_left
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rl_regimes.schemas.definitions.metric import Floats

TIE = 1e-12
"""Values this close are equal: the order of a float sum must not decide a rank."""


def ranks(merits: Mapping[str, float]) -> dict[str, int]:
    """Rank the merits, with 1 for the highest. Equal values share a rank, and the next ranks are skipped: 1, 1, 3."""
    ordered = sorted(merits.values())
    return {name: 1 + len(ordered) - bisect(ordered, merit + TIE) for name, merit in merits.items()}


def rank_changes(before: Mapping[str, float], after: Mapping[str, float]) -> dict[str, int]:
    """Return the places gained, counted among the entries in both rankings, so a dropout moves nobody up."""
    shared = [name for name in after if name in before]
    if len(shared) < 2:
        return {}
    was, now = (ranks({name: merits[name] for name in shared}) for merits in (before, after))
    return {name: was[name] - now[name] for name in shared}


def rank_intervals(merits: Mapping[str, Floats]) -> dict[str, tuple[int, int]]:
    """Return each entry's best and worst rank in the middle 95% of independently drawn resamples."""
    table = np.array(list(merits.values()))
    intervals = {}
    for name, own in merits.items():
        places = 1 + (table > own + TIE).sum(axis=0)
        best, worst = np.percentile(places, 2.5, method="lower"), np.percentile(places, 97.5, method="higher")
        intervals[name] = int(best), int(worst)
    return intervals


def overlap_ranks(spans: Mapping[str, tuple[float, float]]) -> dict[str, tuple[int, int]]:
    """Return each interval's best and worst possible rank, if only an interval wholly above it must come first."""
    lows, highs = sorted(low for low, _ in spans.values()), sorted(high for _, high in spans.values())
    return {
        name: (1 + len(spans) - bisect(lows, high + TIE), len(spans) - bisect_left(highs, low - TIE))
        for name, (low, high) in spans.items()
    }


def order(first: ArrayLike, second: ArrayLike) -> Floats:
    """Return 1 where the first is higher, -1 where the second is higher, and 0 for a tie."""
    difference: Floats = np.subtract(first, second)
    return np.where(abs(difference) > TIE, np.sign(difference), 0)


def kendall_tau(first: ArrayLike, second: ArrayLike) -> float | None:
    """Return Kendall's tau-b, which allows for ties, or None if every pair ties in one of the two rankings."""
    one, other = (order(np.reshape(values, (-1, 1)), values) for values in (first, second))
    scale = np.sqrt(np.count_nonzero(one) * np.count_nonzero(other))
    return float((one * other).sum() / scale) if scale else None


def holm(p_values: Sequence[float], tests: int = 0) -> list[float]:
    """Return the p-values adjusted by Holm's method, which controls the family-wise error rate.

    If `tests` is more than their number, the family has that many tests, and each of the others has a p-value of 1.
    """
    rising = np.argsort(p_values, kind="stable")
    remaining = max(tests, len(p_values)) - np.arange(len(p_values))
    adjusted = np.maximum.accumulate(np.sort(p_values) * remaining).clip(max=1)
    return [float(each) for each in adjusted[np.argsort(rising)]]
