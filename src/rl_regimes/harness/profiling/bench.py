"""Measures the training speed of each algorithm at each cohort size, within a time limit."""

import platform
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import loky
from tqdm import tqdm

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.planning.devices import DeviceChoice
from rl_regimes.harness.planning.plan import Plan
from rl_regimes.harness.planning.resources import cores_per_worker, device_bytes, host_bytes, memory_bytes
from rl_regimes.harness.profiling.timing import NotTimedError, in_worker, time_training
from rl_regimes.plugins import this_cpu
from rl_regimes.plugins.versions import library_version
from rl_regimes.schemas.results.costs import Speed, Speeds

TIMED_SECONDS = 5
VERSIONS_OF = ("rl-regimes", "jax", "jaxlib", "ale-py", "gymnasium")


def bench(plan: Plan, sizes: Sequence[int], minutes: float, device: DeviceChoice = "auto") -> Speeds:
    """Time each algorithm of a plan that has one run of each, at each cohort size.

    Every algorithm is timed at its first size before any is timed at its second, in case the time runs out.
    """
    deadline = time.monotonic() + 60 * minutes
    cases = [
        (turn, place, replace(single_run, runs=tuple(single_run.runs[0]._replace(seed=seed) for seed in range(size))))
        for place, single_run in enumerate(plan.cohorts)
        for turn, size in enumerate(dict.fromkeys(sizes or _default_sizes(single_run)))
    ]
    cases.sort(key=lambda case: case[:2])
    speeds = {
        (place, len(cohort.runs)): _speed(cohort, device, deadline) for _, place, cohort in tqdm(cases, disable=None)
    }
    first = plan.cohorts[0]
    return Speeds(
        regime=first.regime.name,
        task=first.runs[0].task,
        device=first.resources.device,
        host=this_cpu(),
        host_cores=loky.cpu_count(),
        versions={"python": platform.python_version()} | _versions(),
        speeds=tuple(speeds[case] for case in sorted(speeds)),
    )


def _versions() -> dict[str, str]:
    return {name: version for name in VERSIONS_OF if (version := library_version(name, name.replace("-", "_")))}


def _default_sizes(cohort: Cohort) -> list[int]:
    """Return one run, the size that a study would use (at least 2, to show what batching does), and one between."""
    most = cohort.resources.max_cohort
    return [1, max(most, 2), max(most // 4, 1)]


def _speed(cohort: Cohort, device: DeviceChoice, deadline: float) -> Speed:
    case = Speed(
        algorithm=cohort.algorithm.name,
        cohort_size=len(cohort.runs),
        settings=cohort.training.settings.model_dump(mode="json", by_alias=False),
        arithmetic=dict(cohort.resources.arithmetic),
    )
    try:
        if host_bytes(cohort) > memory_bytes() or device_bytes(cohort) > cohort.resources.device_bytes > 0:
            raise NotTimedError("the cohort would not fit in memory")
        if (left := deadline - time.monotonic()) < TIMED_SECONDS:
            raise NotTimedError("the time ran out")
        timing = in_worker(
            cohort, partial(time_training, seconds=TIMED_SECONDS, cores=cores_per_worker(1)), device, left
        )
    except NotTimedError as error:
        return case.model_copy(update={"not_measured": str(error)})
    rate = len(cohort.runs) / timing.step_seconds
    updates = None if timing.updates_per_step is None else rate * timing.updates_per_step
    return case.model_copy(
        update={"steps_per_second": rate, "updates_per_second": updates, "seconds_timed": timing.seconds}
    )
