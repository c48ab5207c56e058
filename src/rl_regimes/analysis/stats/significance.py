"""Tests whether one algorithm leads another, estimates the seeds that would settle it, and bounds ranks.

The p-value is the larger of two. A permutation test within tasks is exact if the two algorithms' runs come from the
same distributions, whatever their shape. A t test on the calibrated interval covers algorithms that are equal in the
metric but differ in their variances, or task by task. The method is specified in docs/statistics.md.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import combinations, permutations
from math import comb, prod

import numpy as np
from numpy.typing import NDArray

from rl_regimes.analysis.stats import student
from rl_regimes.analysis.stats.bootstrap import SCORES_AT_A_TIME
from rl_regimes.analysis.stats.calibration import task_variances, with_each_task_moved
from rl_regimes.analysis.stats.ranks import TIE, holm
from rl_regimes.analysis.stats.uncertainty import TAIL, Uncertainty
from rl_regimes.schemas.definitions.metric import Floats, Metric, Scores

CLAIM_LEVEL = TAIL
"""The largest one-sided p-value, after Holm's correction, at which a lead counts as shown."""
PERMUTATIONS = 9_999
"""The smallest p-value is then 0.0001, which stays within `CLAIM_LEVEL` after Holm's correction for 250 claims."""
ENOUGH_AS_LARGE = 500
"""Sampling stops when this many permutations match the lead, since p is then at least 0.05 and known well enough."""
MANY_RUNS = 20
"""With this many runs on every task of both sides, the t test is enough, and permutations would be slow."""
POWER = 0.8
MOST_SEEDS = 1_000

Indices = NDArray[np.intp]


def permutation_p_value(ours: Scores, theirs: Scores, metric: Metric, *, seed: int) -> float:
    """Return the share of reassignments of each task's runs whose studentised lead is at least the observed one."""
    tasks = [np.concatenate(pair) for pair in zip(_tasks(ours), _tasks(theirs), strict=True)]
    pooled = Scores(np.concatenate([np.sort(runs) for runs in tasks]), ours.counts + theirs.counts)
    weights = _task_weights(pooled, metric)

    def studentised(first: Scores, second: Scores, variances: Floats) -> Floats:
        lead = metric.merit(1) * (metric.compute(first) - metric.compute(second))
        error = np.sqrt(variances @ weights**2)
        return np.asarray(np.where(abs(lead) > TIE, lead, 0) / np.maximum(error, TIE))

    observed = float(studentised(ours, theirs, task_variances(ours) + task_variances(theirs)))
    ways = _ways(ours, theirs)
    exact = prod(ways) <= PERMUTATIONS
    done = as_large = 0 if exact else 1  # A sample of permutations counts the observed one too.
    for chunk in _reassigned(pooled, ours.counts, ways, None if exact else np.random.default_rng(seed)):
        matches = studentised(*chunk) >= observed - 1e-9 * abs(observed)
        if not exact and as_large + matches.sum() >= ENOUGH_AS_LARGE:
            return ENOUGH_AS_LARGE / (done + 1 + int(np.flatnonzero(matches)[ENOUGH_AS_LARGE - as_large - 1]))
        done, as_large = done + len(matches), as_large + int(matches.sum())
    return max(1, as_large) / done


def least_p_value(ours: Scores, theirs: Scores, runs: int = 0) -> float:
    """Return the smallest p-value that any permutation test can give, once each task has at least `runs` runs."""
    return 1 / prod(_ways(ours, theirs, runs))


def seeds_needed(lead: Uncertainty, ours: Scores, theirs: Scores, level: float) -> int | None:
    """Return the fewest runs on each task, more than there are now, that would show a true `lead` with `POWER`."""

    def enough(runs: int) -> bool:
        then = lead.with_runs(runs)
        margin = student.critical_value(level, then.degrees) * then.sem
        luck = student.critical_value(1 - POWER, then.degrees) * then.sem
        return then.span[0] >= margin + luck and least_p_value(ours, theirs, runs) <= level

    candidates = range(int(min(ours.counts.min(), theirs.counts.min())) + 1, MOST_SEEDS + 1)
    if lead.value <= TIE or not candidates or not enough(MOST_SEEDS):
        return None
    return candidates[bisect_left(candidates, True, key=enough)]


def rank_intervals(merits: Mapping[str, Uncertainty]) -> dict[str, tuple[int, int]]:
    """Return each entry's best and worst rank, if only a significant lead decides the order of two entries.

    Holm's method corrects each entry's own comparisons, so each interval holds the entry's true rank 95% of the time.
    """
    leads = {(one, other): merits[one].minus(merits[other]).p_value() for one, other in permutations(merits, 2)}
    intervals = {}
    for name in merits:
        pairs = [(leads[name, rival], leads[rival, name]) for rival in merits if rival != name]
        adjusted = holm([min(pair) for pair in pairs])
        wins = [won < lost for (won, lost), p_value in zip(pairs, adjusted, strict=True) if p_value <= TAIL]
        intervals[name] = 1 + wins.count(False), len(merits) - wins.count(True)
    return intervals


def _tasks(scores: Scores) -> list[Floats]:
    return np.split(scores.runs, scores.starts[1:])


def _ways(ours: Scores, theirs: Scores, runs: int = 0) -> list[int]:
    """Return the number of ways to share out each task's runs. It is 1 where they all have the same score."""
    lowest, highest = (
        pick(pick.reduceat(ours.runs, ours.starts), pick.reduceat(theirs.runs, theirs.starts))
        for pick in (np.minimum, np.maximum)
    )
    counts = np.maximum([ours.counts, theirs.counts], runs).T.tolist()
    return [comb(n + m, n) if varies else 1 for (n, m), varies in zip(counts, lowest < highest, strict=True)]


def _task_weights(pooled: Scores, metric: Metric) -> Floats:
    """Return how far the metric moves with each task's scores.

    The weights come from the pooled runs, which no permutation changes, so the test stays exact.
    """
    steps = np.sqrt(task_variances(pooled) * pooled.counts)
    up, down = (with_each_task_moved(pooled, metric, sign * steps) for sign in (1, -1))
    return np.asarray((up - down) / np.maximum(2 * steps, TIE))


def _reassigned(
    pooled: Scores, counts: Indices, ways: list[int], generator: np.random.Generator | None
) -> Iterator[tuple[Scores, Scores, Floats]]:
    """Yield chunks of reassignments: `PERMUTATIONS` random ones, or every one if there is no generator.

    Each chunk has the two sides' scores, and the variance of each task's difference as [reassignments, tasks].
    """
    total, size = PERMUTATIONS if generator else prod(ways), max(1, SCORES_AT_A_TIME * 2 // len(pooled.runs))
    tasks = list(zip(_tasks(pooled), counts.tolist(), ways, strict=True))
    # Where a task's runs can be shared out in few ways, looking one up is several times faster than shuffling.
    tables = {
        task: _shared_out(runs[_splits(len(runs), ours)] if number > 1 else runs[None], ours)
        for task, (runs, ours, number) in enumerate(tasks)
        if number <= PERMUTATIONS
    }
    for start in range(0, total, size):
        numbers, parts = np.arange(start, min(start + size, total)), []
        for task, (runs, ours, number) in enumerate(tasks):
            if not generator:
                numbers, picks = divmod(numbers, number)
            elif task in tables:
                picks = generator.integers(number, size=len(numbers))
            else:
                parts.append(_shared_out(generator.permuted(np.tile(runs, (len(numbers), 1)), axis=1), ours))
                continue
            parts.append([each.take(picks, axis=0) for each in tables[task]])
        firsts, seconds, variances = map(np.hstack, zip(*parts, strict=True))
        yield Scores(firsts, counts), Scores(seconds, pooled.counts - counts), variances


def _shared_out(shuffled: Floats, ours: int) -> list[Floats]:
    """Split each row of one task's runs between the sides, and add a column with the variance of their difference."""
    sides = [np.ascontiguousarray(shuffled[:, :ours]), np.ascontiguousarray(shuffled[:, ours:])]
    variance = np.zeros(len(shuffled))
    for runs in sides:
        shifted, number = runs - runs[:, :1], runs.shape[1]
        squares = np.einsum("ij,ij->i", shifted, shifted) - (shifted @ np.ones(number)) ** 2 / number
        variance += np.maximum(squares, 0) / (number * (number - 1))
    return [*sides, variance[:, None]]


@lru_cache(maxsize=16)
def _splits(runs: int, ours: int) -> Indices:
    """Return every way to choose `ours` of the runs, as [ways, runs]: the chosen indices, and then the others."""
    return np.array([[*chosen, *sorted(set(range(runs)) - set(chosen))] for chosen in combinations(range(runs), ours)])
