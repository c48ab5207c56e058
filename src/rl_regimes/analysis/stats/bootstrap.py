"""The stratified bootstrap of Agarwal et al. 2021: runs are drawn again within each task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_regimes.schemas.definitions.metric import Floats, Metric, Scores
from rl_regimes.schemas.results.leaderboard import Estimate

DEFAULT_RESAMPLES = 2_000
SCORES_AT_A_TIME = 100_000
"""Bounds the memory, and keeps the work in the cache."""
RADIX_SORT_RUNS = range(512, 2**16)

Seed = int | Sequence[int]


@dataclass(frozen=True)
class _Resamples(Scores):
    picks: NDArray[np.intp]
    """[resamples, all runs]: which run of `source` each is."""
    source: Scores
    places: NDArray[np.unsignedinteger[Any]]
    """Of each run of `source`, in `source.ordered`."""

    @cached_property
    def ordered(self) -> Floats:
        """Sorting is most of a large bootstrap's time, and NumPy sorts 16-bit places by radix."""
        if len(self.places) not in RADIX_SORT_RUNS:
            return np.sort(self.runs, axis=-1)
        return self.source.ordered.take(np.sort(self.places.take(self.picks), axis=-1, kind="stable"))


def _resamples(scores: Scores, seed: Seed, resamples: int) -> Iterator[Scores]:
    generator = np.random.default_rng(seed)
    starts, counts = np.repeat(scores.starts, scores.counts), np.repeat(scores.counts, scores.counts).astype(float)
    places = scores.ordered.searchsorted(scores.runs).astype(np.min_scalar_type(len(counts) - 1))
    rows = max(1, SCORES_AT_A_TIME // len(counts))
    for done in range(0, resamples, rows):
        chances = generator.random((min(rows, resamples - done), len(counts)))
        chances *= counts
        picks = chances.astype(np.intp)
        picks += starts
        yield _Resamples(scores.runs.take(picks), scores.counts, picks, scores, places)


def draws(scores: Scores, metrics: Sequence[Metric], *, seed: Seed, resamples: int) -> dict[str, Floats]:
    """Each metric on each resample. A task with one run would count as having no spread, so then there are none."""
    if scores.counts.min() < 2 or not metrics:
        return {}
    chunks = [[metric.compute(chunk) for metric in metrics] for chunk in _resamples(scores, seed, resamples)]
    return {metric.name: row for metric, row in zip(metrics, np.concatenate(chunks, axis=1), strict=True)}


def summarise(value: float | None, resampled: Floats | None) -> Estimate:
    """`value` with the 95% percentile interval and the standard error of its resamples."""
    if resampled is None:
        return Estimate(value=value)
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(value=value, low=low, high=high, sem=resampled.std(ddof=1))


def estimate(scores: Scores, metrics: Sequence[Metric], *, seed: int, resamples: int) -> dict[str, Estimate]:
    resampled = draws(scores, metrics, seed=seed, resamples=resamples)
    return {metric.name: summarise(float(metric.compute(scores)), resampled.get(metric.name)) for metric in metrics}
