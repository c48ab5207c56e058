"""Worker processes. Each computes on one thread, so that scores do not depend on the number of cores."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import loky
import psutil

from rl_regimes.harness.launch.job import Job, JobResult, record_failures, run_job
from rl_regimes.harness.planning.devices import DeviceChoice, device_environment
from rl_regimes.harness.storage.locks import BusyError, claimed, has_flock, is_claimed
from rl_regimes.harness.training.failures import fault_of

WORKER_ENVIRONMENT = {
    # Float sums change with the number of threads.
    "PJRT_NPROC": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "JAX_ENABLE_X64": "0",
    # A worker has one core, so handing each call to another thread only costs time.
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0",
    # loky would silently replace a worker whose memory has grown, and a request to stop would go to the old one.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
    # Otherwise glibc hands an update's scratch memory back to the kernel, and faults it in again, every step.
    # The cache of small blocks spares each call a search of the heap that compiling has left in pieces.
    "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=1000000000"
    ":glibc.malloc.arena_max=1:glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=2000",
}
POLL_SECONDS = 0.05
RETIRE_AFTER_SECONDS = 120
"""A worker older than this is replaced after its job, so that memory does not build up over a long study."""
DIED = "its worker died, perhaps for lack of memory"

_progress: Any = None
"""The queue on which a worker reports its step count to the parent process."""
_stopping = threading.Event()


def worker_environments(workers: int, accelerators: int, device: DeviceChoice = "auto") -> list[dict[str, str]]:
    """Return each worker's environment variables. With several GPUs, each worker sees one of them."""
    shared = WORKER_ENVIRONMENT | device_environment(device)
    if accelerators < 2:
        return [shared] * workers
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    names = visible.split(",") if visible else list(map(str, range(accelerators)))
    return [shared | {"CUDA_VISIBLE_DEVICES": names[index % len(names)]} for index in range(workers)]


def run_jobs(
    jobs: Sequence[Job], workers: int, advance: Callable[[int], object], stop: threading.Event
) -> Generator[tuple[Job, JobResult], None, None]:
    """Yield each job with its result as it ends.

    A job that another process is training is waited for, and taken over if that process dies. `advance` is given
    each change in the number of steps done. Once `stop` is set, the workers save checkpoints and end.
    """
    waiting, accelerators = deque(jobs), max(job.cohort.resources.devices for job in jobs)
    pool = [
        _Worker(variables, advance)
        for variables in worker_environments(min(workers, len(jobs)), accelerators, jobs[0].device)
    ]
    try:
        while (waiting and not stop.is_set()) or any(worker.job for worker in pool):
            for worker in pool:
                if job := worker.job:
                    if (result := worker.poll(stop.is_set())) and result.kind == "busy":
                        waiting.append(job)
                    elif result and result.kind == "halved":
                        waiting.extendleft(job.halves()[::-1])
                    elif result:
                        yield job, result
                elif stop.is_set() or not waiting:
                    worker.close()
                elif job := next((queued for queued in waiting if not _is_worth_waiting_for(queued)), None):
                    waiting.remove(job)
                    worker.start(job)
            advance(0)  # Keeps the progress bar's clock running during an evaluation.
            time.sleep(POLL_SECONDS)
    finally:
        for worker in pool:
            worker.close()


def _is_worth_waiting_for(job: Job) -> bool:
    return any(is_claimed(job.folder, cohort.runs[0]) for cohort in job.cohort.with_twin) and has_flock(job.folder)


class _Worker:
    """A process that shares nothing with the others, so that its death fails only its own cohort."""

    def __init__(self, environment: Mapping[str, str], advance: Callable[[int], object]) -> None:
        self._environment, self._advance = environment, advance
        self._pool: Any = None
        self.job: Job | None = None

    def start(self, job: Job) -> None:
        if self._pool is None:
            self._progress = loky.backend.get_context().SimpleQueue()
            arguments = self._progress, os.getpid()
            self._pool = loky.ProcessPoolExecutor(
                1, initializer=_initialise_worker, initargs=arguments, env=self._environment
            )
            self._pid: Future[int] = self._pool.submit(os.getpid)
            self._started = time.monotonic()
        self.job, self._steps, self._told_to_stop = job, job.saved_steps, False
        self._future: Future[JobResult] = self._pool.submit(_run_in_worker, job)

    def poll(self, stopping: bool) -> JobResult | None:
        assert self.job
        job, ended = self.job, self._future.done()  # Ask first: a finished job's progress is all in the queue.
        while not self._progress.empty():
            self._advance_to(job, self._progress.get())
        if not ended:
            if stopping and not self._told_to_stop and self._pid.done() and not self._pid.exception():
                self._told_to_stop = True
                with suppress(ProcessLookupError):
                    os.kill(self._pid.result(), signal.SIGTERM)
            return None
        self.job = None
        if error := self._future.exception():
            self.close()
            result = JobResult("stopped") if stopping else _result_of_crash(job, error)
        else:
            result = self._future.result()
            if result.kind == "halved" or time.monotonic() - self._started > RETIRE_AFTER_SECONDS:
                self.close()
        if result.kind == "done":
            self._advance_to(job, job.cohort.training.steps)
        elif result.kind == "halved":
            self._advance_to(job, 0)
        return result

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def _advance_to(self, job: Job, steps: int) -> None:
        self._advance((steps - self._steps) * len(job.cohort.runs))
        self._steps = steps


def _result_of_crash(job: Job, error: BaseException) -> JobResult:
    fault = fault_of(error)
    if isinstance(error, loky.process_executor.TerminatedWorkerError):
        fault = fault.model_copy(update={"cause": DIED})
    try:
        with claimed(job.folder, job.cohort.stored_runs):
            return record_failures(job, dict.fromkeys(job.cohort.runs, fault))
    except BusyError:
        return JobResult("busy")


def _initialise_worker(progress: Any, parent: int) -> None:
    global _progress
    _progress = progress
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    signal.signal(signal.SIGTERM, lambda *_: _stopping.set())
    os.dup2(2, 1)  # Standard output is for results, whatever an agent prints.
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    """End this worker when its parent ends. An orphaned worker would keep its runs locked against a resume."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _run_in_worker(job: Job) -> JobResult:
    result = run_job(job, _progress.put, _stopping.is_set)
    gc.collect()  # An agent that refers to itself would keep its device memory from the next cohort.
    return result
