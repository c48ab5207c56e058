import statistics
import tracemalloc

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from rl_regimes.analysis.stats import metrics
from rl_regimes.analysis.stats.bootstrap import draws, estimate
from rl_regimes.analysis.stats.calibration import uncertainties
from rl_regimes.analysis.stats.distributions import probability_of_improvement, profile
from rl_regimes.analysis.stats.ranks import holm, kendall_tau, overlap_ranks, rank_changes, rank_intervals, ranks
from rl_regimes.schemas.definitions.metric import Metric, Scores

ragged = st.lists(st.lists(st.floats(-5, 50), min_size=2, max_size=7), min_size=1, max_size=6)


def scores(*tasks):
    return Scores(np.concatenate(tasks, dtype=float), np.array([len(task) for task in tasks]))


def interval(*tasks, seed=0, resamples=2000):
    return estimate(scores(*tasks), metrics.METRICS, seed=seed, resamples=resamples)


def test_aggregates_by_hand():
    # The tasks' means are 2, 4 and 10. Pooled, the median would be 5.
    three = scores([0, 1, 5], [1, 2, 9], [5, 6, 19])
    assert metrics.median(three) == 4
    assert metrics.mean(three) == pytest.approx(16 / 3)
    assert metrics.p20(three) == pytest.approx(2 + 0.4 * (4 - 2))
    assert metrics.iqm(three) == pytest.approx(3.8)
    assert metrics.iqm(scores([0, 1, 2, 3, 10, 100])) == 4
    assert metrics.optimality_gap(scores([0, 2])) == 0.5


def test_tasks_weigh_the_same_whatever_their_runs():
    assert metrics.mean(scores([1, 2, 3], [8, 12])) == 6  # Pooled: 5.2.
    assert metrics.optimality_gap(scores([0, 0, 0], [1])) == 0.5


def test_runs_are_drawn_within_each_task_independently():
    constant, crossed = interval([0, 0, 0], [10, 10, 10])["mean"], interval([0, 1], [1, 0])["mean"]
    assert (constant.low, constant.high, constant.sem) == (5, 5, 0)
    assert (crossed.low, crossed.high) == (0, 1)
    assert crossed.sem == pytest.approx(0.25, rel=0.05)  # The mean of four fair coins.


def test_the_interval_is_scipys_stratified_percentile_interval():
    tasks = [np.random.default_rng(size).exponential(size=size) for size in (5, 9, 20)]
    theirs = scipy.stats.bootstrap(
        tasks, lambda *runs, axis: np.median([each.mean(axis) for each in runs], 0), method="percentile", rng=0
    )
    ours = interval(*tasks, resamples=10_000)["median"]
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.02)
    assert ours.sem == pytest.approx(theirs.standard_error, rel=0.04)


@pytest.mark.parametrize("runs", [30, 600])  # Many runs are sorted in another way.
def test_each_resamples_iqm_is_scipys_trimmed_mean(runs):
    trimmed = Metric("trimmed", "", lambda each: scipy.stats.trim_mean(each.runs, 0.25, axis=-1))
    tasks = np.random.default_rng(0).normal(size=(3, runs)).round(1)
    found = draws(scores(*tasks), [*metrics.METRICS, trimmed], seed=0, resamples=100)
    assert found["iqm"] == pytest.approx(found["trimmed"])


def test_only_the_given_seed_moves_an_interval():
    tasks = [0.1, 0.5, 0.7, 1.9], [0.2, 0.3, 0.9]
    first = interval(*tasks, seed=3)
    np.random.seed(99)
    assert interval(*tasks, seed=3) == first != interval(*tasks, seed=4)


def test_a_task_with_one_run_gives_no_interval():
    found = interval([1, 2, 3], [4])["mean"]
    assert (found.value, found.low, found.high, found.sem) == (3, None, None, None)


@given(ragged)
def test_aggregates_agree_with_scipy_and_the_standard_library(tasks):
    means, found = [statistics.fmean(task) for task in tasks], scores(*tasks)
    assert metrics.median(found) == pytest.approx(statistics.median(means), abs=1e-9)
    assert metrics.p20(found) == pytest.approx(scipy.stats.scoreatpercentile(means, 20), abs=1e-9)
    assert metrics.iqm(found) == pytest.approx(scipy.stats.trim_mean(np.concatenate(tasks), 0.25), abs=1e-9)


@given(ragged)
def test_an_interval_lies_between_the_worst_and_the_best_runs(tasks):
    worst, best = (scores(*([pick(task)] * len(task) for task in tasks)) for pick in (min, max))
    found = interval(*tasks, resamples=100)
    for metric in metrics.METRICS:
        least, most = sorted([metric.compute(worst), metric.compute(best)])
        assert least - 1e-9 <= found[metric.name].low <= found[metric.name].high <= most + 1e-9


def improvement(ours, theirs):
    return probability_of_improvement(scores(*ours), scores(*theirs), seed=0, resamples=2000, interval="percentile")


def test_a_tie_counts_half_an_improvement():
    assert improvement([[1, 2]], [[1, 1, 3]]).value == pytest.approx(0.5)  # Without ties: a third.


@given(ragged, ragged)
def test_the_probability_of_improvement_is_mann_whitneys(ours, theirs):
    pairs = [(np.round(x), np.round(y)) for x, y in zip(ours, theirs, strict=False)]
    expected = statistics.fmean(scipy.stats.mannwhitneyu(x, y).statistic / len(x) / len(y) for x, y in pairs)
    assert improvement(*zip(*pairs, strict=True)).value == pytest.approx(expected)


def test_a_profile_counts_runs_strictly_above_and_weighs_tasks_alike():
    shares = profile(scores([0, 1, 1, 2], [3, 0]), [0, 1, 3], seed=0, resamples=2000, interval="percentile")
    assert [each.value for each in shares] == [(3 / 4 + 1 / 2) / 2, (1 / 4 + 1 / 2) / 2, 0]
    assert shares[0].sem == pytest.approx(np.sqrt(3 / 16 / 4 + 1 / 4 / 2) / 2, rel=0.05)  # Two binomial shares.


def test_many_runs_take_bounded_memory():
    many = scores(*np.random.default_rng(0).random((2, 20_000)))
    tracemalloc.start()
    estimate(many, metrics.METRICS, seed=0, resamples=500)
    uncertainties(many, metrics.METRICS, seed=0, resamples=500)
    profile(many, [0.5], seed=0, resamples=500, interval="percentile")
    probability_of_improvement(many, many, seed=0, resamples=500, interval="percentile")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6  # All the resamples at once would take 160 MB for each copy.


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=9))
def test_kendalls_tau_is_scipys(pairs):
    theirs = scipy.stats.kendalltau(*zip(*pairs, strict=True)).statistic
    assert kendall_tau(*zip(*pairs, strict=True)) == (None if np.isnan(theirs) else pytest.approx(theirs))


def test_holms_method():
    # Sorted: 0.01 x 4, 0.03 x 3, then 0.04 x 2, which may not fall below the one before, and 0.6 x 1.
    assert holm([0.04, 0.6, 0.01, 0.03]) == pytest.approx([0.09, 0.6, 0.04, 0.09])
    # Among ten tests, the smallest is multiplied by 10 and the next by 9.
    assert holm([0.04, 0.01], tests=10) == pytest.approx([0.36, 0.1])
    assert holm([], tests=10) == []


def test_a_rank_interval_leaves_out_rare_places():
    rarely, often = np.where(np.arange(100) < 1, 9.0, 1.0), np.where(np.arange(100) >= 90, 9.0, 2.0)
    assert rank_intervals({"a": np.full(100, 5.0), "b": often, "c": rarely}) == {"a": (1, 2), "b": (1, 2), "c": (3, 3)}


def test_only_an_interval_wholly_above_must_rank_higher():
    spans = {"a": (5, 9), "b": (3, 6), "c": (2, 4), "d": (1, 1), "e": (1, 1)}
    assert overlap_ranks(spans) == {"a": (1, 2), "b": (1, 3), "c": (2, 3), "d": (4, 5), "e": (4, 5)}


def test_ties_share_a_rank():
    assert ranks({"a": 0.1 + 0.2, "b": 0.3, "c": 0.2}) == {"a": 1, "b": 1, "c": 3}


def test_an_entry_that_drops_out_moves_nobody():
    assert rank_changes({"gone": 9, "a": 3, "b": 2, "c": 1}, {"a": 1, "b": 3, "c": 2}) == {"a": -2, "b": 1, "c": 1}
