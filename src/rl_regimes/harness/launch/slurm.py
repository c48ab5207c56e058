"""A study as a Slurm job array, a shard to each task. One that is stopped saves its work and is queued again."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.launch.job import StoppedError
from rl_regimes.harness.launch.study import RunFailedError
from rl_regimes.harness.planning.resources import host_bytes
from rl_regimes.harness.planning.twins import paired
from rl_regimes.schemas.files.manifest import LOGS_FOLDER
from rl_regimes.utils.errors import InputError, Problem, Problems

Work = Callable[[tuple[int, int], threading.Event], None]
"""Trains a shard, until the event is set."""

MOST_TASKS = 1_000
"""Slurm's default limit on an array is 1,001."""
MOST_REQUEUES = 50
ON_ANY_NODE: dict[str, str | bool] = {"job_name": "regimes", "time": "4:00:00", "requeue": True}
BESIDE_A_GPU = {"cpus_per_task": "16", "mem": "32G", "signal": "USR2@600"}
"""A large cohort's checkpoint is gigabytes, and a task still writing it at its limit is not requeued."""
EXCLUSIVE = [{"mem", "mem_per_cpu", "mem_per_gpu"}, {"cpus_per_task", "cpus_per_gpu"}]
"""sbatch takes one of each."""


def check_slurm(options: Mapping[str, str | bool]) -> None:
    problems = Problems()
    if not find_spec("submitit"):
        fix = 'install the extra: pip install ".[slurm]" in a clone of rl-regimes.'
        problems.add(Problem("--slurm", "it needs submitit, which is not installed.", fix))
    if not (shutil.which("sbatch") and shutil.which("srun")):
        fix = "run this on the cluster's login node, or use --shard I/N under another scheduler."
        problems.add(Problem("--slurm", "there is no sbatch or no srun on PATH.", fix))
    for name in {"array", "output", "error"}.intersection(options):
        problems.add(Problem(f"--slurm-option {name}", "rl-regimes sets this itself.", "leave it out."))
    problems.raise_any()


def default_tasks(cohorts: Sequence[Cohort], options: Mapping[str, str | bool]) -> int:
    """One for each cohort. A node with a GPU forms larger cohorts than this machine may: at least one of each kind."""
    cohorts = paired(cohorts)
    kinds = {(each.regime.name, each.algorithm.name, each.training.task) for each in cohorts}
    return min(len(kinds if _wants_a_gpu(options) else cohorts), MOST_TASKS)


def with_defaults(options: Mapping[str, str | bool], cohorts: Sequence[Cohort]) -> dict[str, str | bool]:
    megabytes = max(map(host_bytes, cohorts)) * 5 // 4 // 2**20 + 1_000
    defaults = BESIDE_A_GPU if _wants_a_gpu(options) else {"cpus_per_task": "1", "mem_per_cpu": f"{megabytes}M"}
    ruled_out = {name for names in EXCLUSIVE if names.intersection(options) for name in names}
    return {**ON_ANY_NODE, **{name: defaults[name] for name in defaults if name not in ruled_out}, **options}


def submit(work: Work, cohorts: Sequence[Cohort], tasks: int, options: Mapping[str, str | bool], folder: Path) -> str:
    """Returns the job's id. `options` are sbatch's, with underscores."""
    import submitit

    sbatch = with_defaults(options, cohorts)
    # Slurm 22.05's srun does not inherit this one.
    srun = [f"--cpus-per-task={sbatch['cpus_per_task']}"] if "cpus_per_task" in sbatch else []
    executor = submitit.SlurmExecutor(log_folder(folder), max_num_timeout=MOST_REQUEUES)
    executor.update_parameters(stderr_to_stdout=True, additional_parameters=sbatch, srun_args=srun)
    try:
        jobs = executor.submit_array([_Task(work, (shard, tasks)) for shard in range(1, tasks + 1)])
    except (submitit.core.utils.FailedJobError, subprocess.SubprocessError) as error:
        said = " ".join(str(error).split())
        raise InputError(Problem("--slurm", f"sbatch refused the job: {said}", "change --slurm-option.")) from None
    return jobs[0].job_id.partition("_")[0]


def log_folder(folder: Path) -> Path:
    return folder / LOGS_FOLDER / "slurm"


def _wants_a_gpu(options: Mapping[str, str | bool]) -> bool:
    return any(name.startswith("gpus") for name in options) or "gpu" in str(options.get("gres"))


class _Task:
    """submitit calls `checkpoint` from a signal handler, so the study runs in another thread."""

    def __init__(self, work: Work, shard: tuple[int, int]) -> None:
        self._work, self._shard = work, shard

    def __call__(self) -> None:
        os.environ.setdefault("LOKY_MAX_CPU_COUNT", os.environ.get("SLURM_CPUS_ON_NODE", "1"))
        self._stop = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: self._stop.set())
        # Slurm warns every process of the job. Those that the study starts inherit its thread's deafness.
        thread = ThreadPoolExecutor(1, initializer=partial(signal.pthread_sigmask, signal.SIG_BLOCK, [signal.SIGUSR2]))
        self._study: Future[None] = thread.submit(self._work, self._shard, self._stop)
        try:
            self._study.result()
        except (InputError, RunFailedError, StoppedError) as error:
            sys.exit(str(error) or "Stopped. Finished runs and checkpoints are kept.")

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        if hasattr(self, "_study"):
            self._stop.set()
            wait([self._study])
        return DelayedSubmission(_Task(self._work, self._shard))
