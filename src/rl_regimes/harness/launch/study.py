"""Runs a study into a folder: skips what is finished, and has workers train the rest."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from rl_regimes.harness.cohort import RunKey, named
from rl_regimes.harness.launch.job import Job, StoppedError
from rl_regimes.harness.launch.workers import run_jobs
from rl_regimes.harness.planning.cohort_index import write_cohort_index
from rl_regimes.harness.planning.devices import DeviceChoice, device_problems, unused_card_warning
from rl_regimes.harness.planning.folder_state import FolderState, read_folder_state
from rl_regimes.harness.planning.plan import Plan
from rl_regimes.harness.planning.preview import preview
from rl_regimes.harness.planning.resources import cores_per_worker, default_workers, resource_problems
from rl_regimes.harness.storage.locks import planning
from rl_regimes.harness.storage.run_files import log_path
from rl_regimes.harness.training.checkpoints import Checkpoints, clear_outlived
from rl_regimes.plugins.registry import BUILT_IN, Registry
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.submission import Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.files import write_file
from rl_regimes.utils.text import count

BAR = "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} steps, {desc} [{elapsed} gone, {remaining} left]"
CHECKPOINT_MINUTES = 10.0


class RunFailedError(RuntimeError):
    """Some runs crashed. The others are finished and stored."""


@dataclass(frozen=True)
class LaunchOptions:
    """How a study is carried out. Only the device can move a score, by the rounding of floats."""

    jobs: int | None = None
    shard: tuple[int, int] = (1, 1)
    checkpoint_minutes: float = CHECKPOINT_MINUTES
    tensorboard: bool = False
    progress: bool = True
    device: DeviceChoice = "auto"


def open_folder(plan: Plan, folder: Path, registry: Registry, *, with_roster: bool = True) -> FolderState:
    """Write the study into the folder's manifest and roster, or refuse it."""
    read_folder_state(plan, folder, registry)  # A refusal leaves no trace, not even a lock.
    with planning(folder):
        found = read_folder_state(plan, folder, registry)
        write_file(folder / MANIFEST_NAME, found.manifest)
        if with_roster:
            write_cohort_index(folder, found.roster, found.plan.cohorts)
    return found


def workers_for(found: FolderState, folder: Path, options: LaunchOptions) -> int:
    """How many to start. A study that cannot fit this machine is refused."""
    pending = found.pending(options.shard)
    if problems := device_problems(pending, options.device):
        raise InputError(*problems)
    if options.progress and (warning := unused_card_warning(pending, options.device)):
        print(warning, file=sys.stderr)
    workers = options.jobs or default_workers(pending)
    if pending and (
        problems := resource_problems(pending, workers, folder, checkpoints=options.checkpoint_minutes > 0)
    ):
        raise InputError(*problems)
    return workers


def run_study(
    plan: Plan,
    folder: Path,
    registry: Registry,
    options: LaunchOptions,
    *,
    vet: Callable[[Submission], None] = lambda planned: None,
    stop: threading.Event | None = None,
) -> None:
    """`vet` sees the submission as it will be, before anything is written. Setting `stop` is as good as SIGTERM."""
    found = read_folder_state(plan, folder, registry)
    vet(preview(plan.outline, found.manifest, folder, registry))
    workers = workers_for(found, folder, options)
    found = open_folder(plan, folder, registry)
    if options.progress:
        print(*found.warnings, _summary(found, options.shard), sep="\n", file=sys.stderr)
    # The longest first, so that no worker is left with one at the end. Later algorithms tend to be slower.
    pending = sorted(found.pending(options.shard), key=lambda cohort: cohort.total_steps)[::-1]
    jobs = [
        Job(
            each,
            folder,
            found.finished.intersection(each.stored_runs),
            60 * options.checkpoint_minutes,
            options.tensorboard,
            Checkpoints(folder, each.record).steps(),
            options.device,
            cores_per_worker(min(workers, len(pending))),
        )
        for each in pending
    ]
    failures = _train(jobs, workers, options.progress, stop or threading.Event()) if jobs else {}
    clear_outlived(folder)
    if failures:
        raise RunFailedError("\n".join(_failure_lines(failures, folder, registry)))


def _summary(found: FolderState, shard: tuple[int, int]) -> str:
    planned = {run for cohort in found.share(shard) for run in cohort.stored_runs}
    device = found.plan.cohorts[0].resources.device
    whose = f" in shard {shard[0]}/{shard[1]}" if shard[1] > 1 else ""
    status = f"{len(planned & found.finished):,} already finished, {len(planned - found.finished):,} to train"
    return f"{count(len(planned), 'run')}{whose}: {status} on the {device.kind} ({device.name})."


def _train(jobs: Sequence[Job], workers: int, progress: bool, stop: threading.Event) -> dict[RunKey, str]:
    """Returns the cause of each failure."""
    failures: dict[RunKey, str] = {}
    problems: list[Problem] = []
    done, total = 0, sum(len(job.cohort.stored_runs) - len(job.finished) for job in jobs)
    bar = tqdm(
        desc=f"0/{total} runs",
        total=sum(job.cohort.total_steps for job in jobs),
        initial=sum(job.saved_steps * len(job.cohort.runs) for job in jobs),
        bar_format=BAR,
        unit_scale=True,
        smoothing=0,
        miniters=0,
        mininterval=0.5 if sys.stderr.isatty() else 30,
        disable=not progress,
    )
    with bar, _stopping_gently(stop), closing(run_jobs(jobs, workers, bar.update, stop)) as endings:
        for job, ending in endings:
            failures |= ending.failures
            problems += ending.problems
            if ending.kind == "stopped" or ending.problems:
                stop.set()
            done += len(job.cohort.stored_runs) - len(job.finished) - len(job.missing())
            bar.set_description_str(f"{done}/{total} runs", refresh=False)
    if problems:
        raise InputError(*problems)
    if stop.is_set() and done + len(failures) < total:
        raise StoppedError
    return failures


@contextmanager
def _stopping_gently(stop: threading.Event) -> Iterator[None]:
    """SIGTERM and Ctrl-C let the workers save their work. A second Ctrl-C does not wait."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupted = False

    def handle(number: int, _: object) -> None:
        nonlocal interrupted
        if number == signal.SIGINT and interrupted:
            raise KeyboardInterrupt
        interrupted |= number == signal.SIGINT
        stop.set()

    heeded = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if interrupted:
        raise KeyboardInterrupt


def _failure_lines(failures: Mapping[RunKey, str], folder: Path, registry: Registry) -> Iterator[str]:
    for (_, algorithm, cause), runs in grouped(failures, lambda run: (*run[:2], failures[run])).items():
        provider = registry.algorithms.providers[algorithm]
        plugin = "" if provider == BUILT_IN else f"Plugin {provider}: "
        yield f"{plugin}{named(runs)} failed: {cause} (see {log_path(folder, runs[0])})"
