"""The bootstrap on one core, as a ratio to rliable's: the same scores, four metrics and resamples.

The two take turns, so that a drift in the machine's speed falls on both. Linux only. Run it with `make bench`.
"""

import os
import statistics
import time
import tracemalloc

import numpy as np
from rliable import library, metrics
from tabulate import tabulate

from rl_regimes.analysis.stats.bootstrap import estimate
from rl_regimes.analysis.stats.metrics import METRICS
from rl_regimes.schemas.definitions.metric import Scores

TASKS, RESAMPLES, ROUNDS = 26, 2_000, 9
THEIRS = metrics.aggregate_median, metrics.aggregate_mean, metrics.aggregate_iqm, metrics.aggregate_optimality_gap
OURS = [metric for metric in METRICS if metric.name != "p20"]


def ours(matrix, resamples=RESAMPLES):
    estimate(Scores(matrix.T.ravel(), np.full(TASKS, len(matrix))), OURS, seed=0, resamples=resamples)


def rliable(matrix):
    library.get_interval_estimates({"a": matrix}, lambda each: np.array([f(each) for f in THEIRS]), reps=RESAMPLES)


def seconds(work, matrix):
    start = time.perf_counter()
    work(matrix)
    return time.perf_counter() - start


def peak_megabytes(matrix, resamples):
    tracemalloc.start()
    ours(matrix, resamples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(runs):
    matrix = np.random.default_rng(0).lognormal(size=(runs, TASKS))
    rounds = [(seconds(ours, matrix), seconds(rliable, matrix)) for _ in range(ROUNDS)]
    ratios = [theirs / mine for mine, theirs in rounds]
    times = [1000 * statistics.median(column) for column in zip(*rounds, strict=True)]
    spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
    return [runs, *times, statistics.median(ratios), spread, peak_megabytes(matrix, 50_000)]


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    headers = ["runs", "ours (ms)", "rliable (ms)", "median ratio", "range", "peak MB at 50,000 resamples"]
    print(tabulate([measure(runs) for runs in (5, 100)], headers, floatfmt=".1f"))
