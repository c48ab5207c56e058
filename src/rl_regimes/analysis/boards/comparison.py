"""Compares two entries: their difference and the relative gain, each with a bootstrap interval."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rl_regimes.analysis.boards.entry import Entry
from rl_regimes.analysis.stats import bootstrap
from rl_regimes.analysis.stats.ranks import TIE
from rl_regimes.schemas.definitions.metric import Floats, Metric
from rl_regimes.schemas.results.leaderboard import Estimate
from rl_regimes.utils.text import spelling_key

LEAST_RUNS = 3
"""The runs that each task needs for a test. Two runs have only three resamples, too few to call a lead significant."""


@dataclass(frozen=True)
class Side:
    """One side of a comparison: an entry with bootstrap resamples of its own.

    Each side has its own random stream, because two entries resampled from one stream would rise and fall together.
    """

    name: str
    entry: Entry
    metrics: Sequence[Metric]
    seed: int = 0
    resamples: int = bootstrap.DEFAULT_RESAMPLES

    @cached_property
    def values(self) -> dict[str, float | None]:
        return {metric.name: self.entry.value(metric) for metric in self.metrics}

    @cached_property
    def draws(self) -> dict[str, Floats]:
        scores = self.entry.scores
        if scores is None or scores.counts.min() < LEAST_RUNS:
            return {}
        stream = [self.seed, zlib.crc32(spelling_key(self.name).encode())]
        return bootstrap.draws(scores, self.metrics, seed=stream, resamples=self.resamples)


class Contrast(NamedTuple):
    ours: float
    theirs: float
    difference: Estimate
    gain: Estimate
    ahead: bool
    significant: bool | None


def contrast(first: Side, second: Side, metric: Metric) -> Contrast:
    """Compare the first side with the second. Both must have a value for the metric."""
    ours, theirs = first.values[metric.name], second.values[metric.name]
    assert ours is not None
    assert theirs is not None
    differences = gains = None
    if metric.name in first.draws and metric.name in second.draws:
        below = second.draws[metric.name]
        differences = first.draws[metric.name] - below
        # Near a zero denominator a ratio has no bound, and percentiles would wrongly suggest one.
        if (below * np.sign(theirs)).min() > TIE:
            gains = differences / abs(below)
    difference = bootstrap.summarise(ours - theirs, differences)
    gain = bootstrap.summarise((ours - theirs) / abs(theirs), gains) if abs(theirs) > TIE else Estimate()
    significant = None
    if difference.low is not None and difference.high is not None:
        significant = min(difference.low, ours - theirs) > TIE or max(difference.high, ours - theirs) < -TIE
    return Contrast(ours, theirs, difference, gain, metric.merit(ours - theirs) > TIE, significant)
