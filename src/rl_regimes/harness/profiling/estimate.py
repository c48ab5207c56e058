"""What a study will cost, scaled up from a few seconds of each algorithm."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from tqdm import tqdm

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.launch.study import LaunchOptions
from rl_regimes.harness.planning.folder_state import FolderState
from rl_regimes.harness.planning.resources import at_once, checkpoint_bytes, cores_per_worker, device_bytes, host_bytes
from rl_regimes.harness.profiling.timing import LEARNING_STARTS, NotTimedError, Sample, in_worker, take_sample
from rl_regimes.harness.training.evaluation import plays_at
from rl_regimes.schemas.results.costs import Cost, Estimate
from rl_regimes.utils.collections import grouped

SAMPLE_SECONDS = 2
RUN_BYTES, EPISODE_BYTES = 3_000, 100
"""Of a run's file, apart from its actions."""


def estimate(found: FolderState, workers: int, options: LaunchOptions) -> Estimate:
    pending = found.pending(options.shard)
    measure = partial(take_sample, seconds=SAMPLE_SECONDS, cores=cores_per_worker(min(workers, len(pending))))
    # Regimes that differ only in their budget share a measurement, which is of the smallest cohort and the largest.
    alike = grouped(pending, lambda each: (each.algorithm.name, each.family.name, repr(each.training.settings)))
    scaled: dict[int, _Scaled | str] = {}
    for cohorts in tqdm(
        alike.values(), "Timing", unit="algorithm", leave=False, disable=None if options.progress else True
    ):
        by_size = {len(each.runs): each for each in cohorts}
        try:
            samples = {
                size: in_worker(by_size[size], measure, options.device) for size in sorted({min(by_size), max(by_size)})
            }
            scaled |= {id(each): _Scaled(each, samples, by_size[max(by_size)]) for each in cohorts}
        except NotTimedError as error:
            scaled |= {id(each): f"it could not be timed ({error}), and the totals leave it out" for each in cohorts}
    timed = [each for each in scaled.values() if isinstance(each, _Scaled)]
    rows = grouped((each for pair in found.share(options.shard) for each in pair.with_twin), _row_of)
    work = grouped(pending, _row_of)
    twins = {
        _row_of(each.twin): f"it is {each.algorithm.name} under these settings, and the two are trained once"
        for each in pending
        if each.twin
    }
    return Estimate(
        device=found.plan.cohorts[0].resources.device,
        workers=min(workers, len(pending)),
        costs=tuple(
            _cost(rows[row], [scaled[id(each)] for each in work.get(row, ())], twins.get(row), found) for row in rows
        ),
        seconds=finishing_time((each.seconds for each in timed), workers),
        memory_bytes=at_once([each.memory_bytes for each in timed], workers),
        device_bytes=max(map(device_bytes, pending), default=0),
        result_bytes=sum(each.result_bytes for each in timed),
        checkpoint_bytes=at_once(list(map(checkpoint_bytes, pending)), workers) if options.checkpoint_minutes else 0,
    )


def _row_of(cohort: Cohort) -> tuple[str, str]:
    return cohort.regime.name, cohort.algorithm.name


def finishing_time(seconds: Iterable[float], workers: int) -> float:
    """When each worker that comes free takes the longest job left."""
    busy = [0.0] * workers
    for each in sorted(seconds, reverse=True):
        heapq.heapreplace(busy, busy[0] + each)
    return max(busy)


class _Scaled:
    """A cohort's cost, on the line between those of the sizes that were measured."""

    def __init__(self, cohort: Cohort, samples: Mapping[int, Sample], largest: Cohort) -> None:
        regime, runs = cohort.regime, len(cohort.runs)
        episodes = [len(plays_at(regime, cohort.runs[0], step)) for step in regime.evaluation_steps]
        seconds = [each.seconds_for(cohort.training.steps, sum(episodes)) for each in samples.values()]
        self.seconds, sample = float(np.interp(runs, list(samples), seconds)), samples[len(largest.runs)]
        # A memory that fills as the run goes is not yet resident.
        self.memory_bytes = host_bytes(cohort) + max(0, sample.resident_bytes - host_bytes(largest))
        actions = episodes[-1] * sample.episode_actions_bytes
        self.result_bytes = runs * (RUN_BYTES + sum(episodes) * EPISODE_BYTES + actions)


def _cost(
    cohorts: Sequence[Cohort], pending: Sequence[_Scaled | str], twin_caveat: str | None, found: FolderState
) -> Cost:
    runs = [run for cohort in cohorts for run in cohort.runs]
    cost = Cost(
        regime=runs[0].regime,
        algorithm=runs[0].algorithm,
        tasks=tuple(sorted({run.task for run in runs})),
        seeds=len({run.seed for run in runs}),
        runs=len(runs),
        finished=len(found.finished.intersection(runs)),
        cohorts=len(pending),
    )
    timed = [each for each in pending if isinstance(each, _Scaled)]
    if not timed:
        return cost.model_copy(update={"caveat": next(iter(pending), twin_caveat)})
    blind = f"it has no setting {LEARNING_STARTS}, so it was timed on its first steps, perhaps before any update"
    figures = {
        "seconds": sum(each.seconds for each in timed),
        "memory_bytes": max(each.memory_bytes for each in timed),
        "result_bytes": sum(each.result_bytes for each in timed),
        "caveat": None if hasattr(cohorts[0].training.settings, LEARNING_STARTS) else blind,
    }
    return cost.model_copy(update=figures)
