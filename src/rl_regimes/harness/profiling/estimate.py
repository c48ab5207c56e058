"""Estimates what a study will cost, by extrapolating from a few seconds of each algorithm."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from tqdm import tqdm

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.launch.study import LaunchOptions
from rl_regimes.harness.planning.folder_state import FolderState
from rl_regimes.harness.planning.resources import (
    checkpoint_bytes,
    cores_per_worker,
    device_bytes,
    host_bytes,
    peak_total,
)
from rl_regimes.harness.profiling.timing import LEARNING_STARTS, NotTimedError, Sample, in_worker, take_sample
from rl_regimes.harness.training.evaluation import episodes_at
from rl_regimes.schemas.results.costs import Cost, Estimate
from rl_regimes.utils.collections import grouped

SAMPLE_SECONDS = 2
RUN_BYTES, EPISODE_BYTES = 3_000, 100
"""The size of a run's file, and what each episode adds to it apart from its actions."""


def estimate(state: FolderState, workers: int, options: LaunchOptions) -> Estimate:
    pending = state.pending(options.shard)
    measure = partial(take_sample, seconds=SAMPLE_SECONDS, cores=cores_per_worker(min(workers, len(pending))))
    # Regimes that differ only in their budget share the timings of their smallest and largest cohorts.
    alike = grouped(pending, lambda cohort: (cohort.algorithm.name, cohort.family.name, repr(cohort.training.settings)))
    costs: dict[int, _CohortCost | str] = {}
    for cohorts in tqdm(
        alike.values(), "Timing", unit="algorithm", leave=False, disable=None if options.progress else True
    ):
        by_size = {len(cohort.runs): cohort for cohort in cohorts}
        try:
            samples = {
                size: in_worker(by_size[size], measure, options.device) for size in sorted({min(by_size), max(by_size)})
            }
            costs |= {id(cohort): _CohortCost(cohort, samples, by_size[max(by_size)]) for cohort in cohorts}
        except NotTimedError as error:
            caveat = f"this algorithm could not be timed ({error}), and the totals leave it out"
            costs |= {id(cohort): caveat for cohort in cohorts}
    timed = [cost for cost in costs.values() if isinstance(cost, _CohortCost)]
    rows = grouped((cohort for pair in state.in_shard(options.shard) for cohort in pair.with_twin), _row_of)
    work = grouped(pending, _row_of)
    twins = {
        _row_of(
            cohort.twin
        ): f"these settings make it identical to {cohort.algorithm.name}, so the two are trained once"
        for cohort in pending
        if cohort.twin
    }
    return Estimate(
        device=state.plan.cohorts[0].resources.device,
        workers=min(workers, len(pending)),
        costs=tuple(
            _cost(rows[row], [costs[id(cohort)] for cohort in work.get(row, ())], twins.get(row), state) for row in rows
        ),
        seconds=finishing_time((cost.seconds for cost in timed), workers),
        memory_bytes=peak_total([cost.memory_bytes for cost in timed], workers),
        device_bytes=max(map(device_bytes, pending), default=0),
        result_bytes=sum(cost.result_bytes for cost in timed),
        checkpoint_bytes=peak_total(list(map(checkpoint_bytes, pending)), workers) if options.checkpoint_minutes else 0,
    )


def _row_of(cohort: Cohort) -> tuple[str, str]:
    return cohort.regime.name, cohort.algorithm.name


def finishing_time(seconds: Iterable[float], workers: int) -> float:
    """Return when the last job ends, if each worker that becomes free takes the longest job left."""
    busy = [0.0] * workers
    for duration in sorted(seconds, reverse=True):
        heapq.heapreplace(busy, busy[0] + duration)
    return max(busy)


class _CohortCost:
    """A cohort's cost, interpolated linearly between the cohort sizes that were measured."""

    def __init__(self, cohort: Cohort, samples: Mapping[int, Sample], largest: Cohort) -> None:
        regime, runs = cohort.regime, len(cohort.runs)
        episodes = [len(episodes_at(regime, cohort.runs[0], step)) for step in regime.evaluation_steps]
        seconds = [sample.seconds_for(cohort.training.steps, sum(episodes)) for sample in samples.values()]
        self.seconds, sample = float(np.interp(runs, list(samples), seconds)), samples[len(largest.runs)]
        # A replay memory that fills during the run is not yet resident in the sample.
        self.memory_bytes = host_bytes(cohort) + max(0, sample.resident_bytes - host_bytes(largest))
        actions = episodes[-1] * sample.episode_actions_bytes
        self.result_bytes = runs * (RUN_BYTES + sum(episodes) * EPISODE_BYTES + actions)


def _cost(
    cohorts: Sequence[Cohort], pending: Sequence[_CohortCost | str], twin_caveat: str | None, state: FolderState
) -> Cost:
    runs = [run for cohort in cohorts for run in cohort.runs]
    cost = Cost(
        regime=runs[0].regime,
        algorithm=runs[0].algorithm,
        tasks=tuple(sorted({run.task for run in runs})),
        seeds=len({run.seed for run in runs}),
        runs=len(runs),
        finished=len(state.finished.intersection(runs)),
        cohorts=len(pending),
    )
    timed = [part for part in pending if isinstance(part, _CohortCost)]
    if not timed:
        return cost.model_copy(update={"caveat": next(iter(pending), twin_caveat)})
    untimed_updates = (
        f"this algorithm has no setting {LEARNING_STARTS}, so it was timed on its first steps, "
        "perhaps before any update"
    )
    figures = {
        "seconds": sum(part.seconds for part in timed),
        "memory_bytes": max(part.memory_bytes for part in timed),
        "result_bytes": sum(part.result_bytes for part in timed),
        "caveat": None if hasattr(cohorts[0].training.settings, LEARNING_STARTS) else untimed_updates,
    }
    return cost.model_copy(update=figures)
