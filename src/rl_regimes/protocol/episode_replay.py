"""Replays a submission's stored episodes, or a seeded sample of them, on every core."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import loky
import numpy as np
from tqdm import tqdm

from rl_regimes.environments.episodes import (
    record_fault,
    replay_fault,
    replay_obstacle,
    rounds_differently,
    selection_fault,
)
from rl_regimes.plugins import Family
from rl_regimes.plugins.registry import Registry
from rl_regimes.schemas.files.run import Run
from rl_regimes.schemas.submission import ReplayCheck, Submission
from rl_regimes.utils.collections import grouped

EPISODES_PER_JOB = 20
"""The size of a job, small enough that the episodes of a single run keep several cores busy."""


@dataclass(frozen=True)
class _Job:
    source: str
    family: Family
    task: str
    run: Run
    episodes: Sequence[int]
    """The indices of the episodes to replay, within the run's last evaluation."""


def replay_episodes(
    submission: Submission, registry: Registry, *, sample: int | None, seed: int, jobs: int | None, progress: bool
) -> Submission:
    """Replay stored episodes, and return `submission` with the outcome for each run in its `replays`.

    `sample` is the number of episodes to draw from all runs together, using `seed`. With None, all are replayed.
    """
    runs = [(result, result.run) for result in submission.results if result.run]
    replays, waiting = {}, []
    for (result, run), indices in zip(
        runs, _sample_episodes([len(run.evaluations[-1].episodes) for _, run in runs], sample, seed), strict=True
    ):
        family = registry.families.get(submission.benchmarks[result.regime].suite.family)
        replays[result.source] = ReplayCheck(obstacle=replay_obstacle(run, result.task, family))
        if family and not replays[result.source].obstacle:
            for start in range(0, len(indices), EPISODES_PER_JOB):
                waiting.append(_Job(result.source, family, result.task, run, indices[start : start + EPISODES_PER_JOB]))

    with tqdm(
        total=sum(len(job.episodes) for job in waiting),
        unit=" episodes",
        delay=2,
        disable=not progress,
        mininterval=0.5 if sys.stderr.isatty() else 30,
    ) as bar:
        for job, found in zip(waiting, _run_jobs(waiting, jobs or loky.cpu_count()), strict=True):
            so_far = replays[job.source]
            replays[job.source] = ReplayCheck(
                so_far.episodes + found.episodes, so_far.faults + found.faults, so_far.obstacle or found.obstacle
            )
            bar.update(len(job.episodes))

    for result, run in runs:
        replay, last = replays[result.source], run.evaluations[-1]
        # A best checkpoint's score may come from an earlier evaluation, which keeps no actions.
        if replay == ReplayCheck(len(last.episodes)) and result.score == last.score:
            picked = selection_fault(result, submission.benchmarks[result.regime])
            replays[result.source] = replace(replay, proves_score=not picked)
    return replace(submission, replays=replays)


def _sample_episodes(counts: Sequence[int], sample: int | None, seed: int) -> list[list[int]]:
    """Return the indices of the episodes to replay for each run, given each run's number of episodes."""
    places = [(run, index) for run, episodes in enumerate(counts) for index in range(episodes)]
    if sample is not None and sample < len(places):
        places = [places[i] for i in sorted(np.random.default_rng(seed).choice(len(places), sample, replace=False))]
    by_run = grouped(places, lambda place: place[0])
    return [[index for _, index in by_run.get(run, [])] for run in range(len(counts))]


def _run_jobs(waiting: Sequence[_Job], workers: int) -> Iterator[ReplayCheck]:
    if min(workers, len(waiting)) <= 1:
        yield from map(_run_job, waiting)
        return
    pool = loky.ProcessPoolExecutor(min(workers, len(waiting)), initializer=_become_worker)
    try:
        yield from pool.map(_run_job, waiting)
    finally:
        pool.shutdown(kill_workers=True)


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    os.dup2(2, 1)  # Standard output is for the report.


def _run_job(job: _Job) -> ReplayCheck:
    family, conditions = job.family, job.run.conditions
    episodes = {index: job.run.evaluations[-1].episodes[index] for index in job.episodes}
    try:
        environment, action_count = family.make(job.task, conditions), family.spec(job.task, conditions).actions
        damaged = {
            index: fault for index, episode in episodes.items() if (fault := record_fault(episode, action_count))
        }
        intact = {index: episode for index, episode in episodes.items() if index not in damaged}
        mismatched = {
            index: fault for index, episode in intact.items() if (fault := replay_fault(episode, environment))
        }
    except Exception as error:
        return ReplayCheck(obstacle=f"the emulator raised {error!r:.200}")
    obstacle = None
    if mismatched and rounds_differently(job.run, family):
        obstacle = "some episodes replay differently, which may be due to this machine's floating-point rounding"
        mismatched = {}
    faults = tuple(f"episode {index}: {fault}" for index, fault in sorted((damaged | mismatched).items()))
    return ReplayCheck(len(episodes), faults, obstacle)
