"""Performance profiles and the probability of improvement, from Agarwal et al. 2021. Both weigh tasks equally.

A resample is stored as the number of times that it draws each run, which avoids a sort or a table of pairs for each.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from rl_regimes.analysis.stats.bootstrap import SCORES_AT_A_TIME, Seed, summarise
from rl_regimes.schemas.definitions.metric import Floats, Scores
from rl_regimes.schemas.results.leaderboard import Estimate


def profile(scores: Scores, thresholds: Sequence[float], *, seed: Seed, resamples: int) -> list[Estimate]:
    """Return the share of runs that score above each threshold."""
    generator, tasks = np.random.default_rng(seed), _tasks(scores)
    shares = np.zeros((1 + resamples, len(thresholds)))
    for runs in tasks:
        for rows in _chunks(resamples, len(runs)):
            at_most = _cumulative(_weights(generator, len(runs), rows))
            shares[rows] += at_most[:, -1:] - at_most[:, np.searchsorted(runs, thresholds, side="right")]
    spread = scores.counts.min() > 1
    return [summarise(column[0], column[1:] if spread else None) for column in (shares / len(tasks)).clip(0, 1).T]


def probability_of_improvement(ours: Scores, theirs: Scores, *, seed: Seed, resamples: int) -> Estimate:
    """Return the probability that one of our runs beats one of theirs on a random task. A tie counts half."""
    generator, chances = np.random.default_rng(seed), np.zeros(1 + resamples)
    for mine, rivals in zip(_tasks(ours), _tasks(theirs), strict=True):
        beaten, matched = np.searchsorted(rivals, mine, side="left"), np.searchsorted(rivals, mine, side="right")
        for rows in _chunks(resamples, max(len(mine), len(rivals))):
            below = _cumulative(_weights(generator, len(rivals), rows))
            wins = (below[:, beaten] + below[:, matched]) / 2
            chances[rows] += (wins * _weights(generator, len(mine), rows)).sum(axis=1)
    chances = (chances / len(ours.counts)).clip(0, 1)
    return summarise(chances[0], chances[1:] if min(ours.counts.min(), theirs.counts.min()) > 1 else None)


def _tasks(scores: Scores) -> list[Floats]:
    return [np.sort(runs) for runs in np.split(scores.runs, scores.starts[1:])]


def _chunks(resamples: int, runs: int) -> Iterator[slice]:
    """Yield slices of rows: first row 0, which is the data itself, then the resamples a few at a time."""
    yield slice(0, 1)
    size = max(1, SCORES_AT_A_TIME // runs)
    yield from (slice(start, min(start + size, resamples + 1)) for start in range(1, resamples + 1, size))


def _weights(generator: np.random.Generator, runs: int, rows: slice) -> Floats:
    """Return each run's share of each resample, as [rows, runs]."""
    even = np.full(runs, 1 / runs)
    return even[None] if rows.start == 0 else generator.multinomial(runs, even, rows.stop - rows.start) / runs


def _cumulative(weights: Floats) -> Floats:
    """Return cumulative weights, in which column i is the total weight of the i lowest runs."""
    return np.pad(weights.cumsum(axis=1), ((0, 0), (1, 0)))
