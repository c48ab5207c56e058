"""Estimates the memory and the disk that a study needs, and how many workers this machine can hold."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import loky
import psutil

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.training.checkpoints import KEPT
from rl_regimes.utils.errors import Problem
from rl_regimes.utils.text import count, size

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def host_bytes(cohort: Cohort) -> int:
    return cohort.resources.host_bytes_per_worker + cohort.resources.host_bytes_per_run * len(cohort.runs)


def device_bytes(cohort: Cohort) -> int:
    return cohort.resources.device_bytes_per_run * len(cohort.runs)


def checkpoint_bytes(cohort: Cohort) -> int:
    """Return the disk that a cohort's checkpoints need. Without the algorithm's estimate, assume all of its memory."""
    needs = cohort.resources
    per_checkpoint = needs.checkpoint_bytes_per_run or needs.device_bytes_per_run or needs.host_bytes_per_run
    return len(cohort.runs) * (KEPT * per_checkpoint + needs.experience_bytes_per_run)


def peak_total(sizes: Sequence[int], workers: int) -> int:
    """Return the most that `workers` cohorts can need at the same time."""
    return sum(sorted(sizes)[-workers:])


def memory_bytes() -> int:
    """Return the memory that this process may use: the machine's, or a container's or Slurm job's limit if lower."""
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    total: int = psutil.virtual_memory().total
    return min(total, int(limit) if limit.isdecimal() else total, _slurm_memory_bytes() or total)


def _slurm_memory_bytes() -> int:
    """Return the Slurm job's memory limit, or 0 outside a job and in a job that has the whole node's memory."""
    node, cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}", 0)) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return (node or cpu * cpus) * 2**20


def default_workers(cohorts: Sequence[Cohort]) -> int:
    """Return one worker for each accelerator, or else for each core, as far as memory allows."""
    accelerated = [cohort.resources.devices for cohort in cohorts if cohort.resources.device.kind != "cpu"]
    wanted = min(len(cohorts), max(accelerated) if accelerated else loky.cpu_count())
    free, needs = min(psutil.virtual_memory().available, memory_bytes()), list(map(host_bytes, cohorts))
    return next((workers for workers in range(wanted, 1, -1) if peak_total(needs, workers) <= free), 1)


def cores_per_worker(workers: int) -> int:
    return max(1, loky.cpu_count() // max(1, workers))


def resource_problems(cohorts: Sequence[Cohort], workers: int, folder: Path, *, checkpoints: bool) -> list[Problem]:
    """Return the reasons why the cohorts that are left to train do not fit this machine's memory, device or disk."""
    problems, workers = [], min(workers, len(cohorts))
    largest = max(cohorts, key=host_bytes)
    if host_bytes(largest) > (memory := memory_bytes()):
        cause = f"training needs about {size(host_bytes(largest))} of memory, and this machine has {size(memory)}."
        problems.append(_too_large(largest, cause))
    elif (needed := peak_total(list(map(host_bytes, cohorts)), workers)) > memory:
        cause = f"{count(workers, 'worker')} need about {size(needed)} of memory, and this machine has {size(memory)}."
        rest = "or leave it out to start as many workers as fit."
        problems.append(Problem("jobs", cause, f"lower `jobs`, {rest}", f"lower --jobs, {rest}"))
    largest = max(cohorts, key=device_bytes)
    sharing = -(-workers // largest.resources.devices)
    if (needed := peak_total(list(map(device_bytes, cohorts)), sharing)) > largest.resources.device_bytes > 0:
        cause = f"training needs about {size(needed)} on a device that has {size(largest.resources.device_bytes)}."
        if sharing == 1:
            problems.append(_too_large(largest, cause))
        else:
            rest = f"because {sharing} workers would share one device."
            problems.append(Problem(str(largest), cause, f"lower `jobs`, {rest}", f"lower --jobs, {rest}"))
    needed = peak_total(list(map(checkpoint_bytes, cohorts)), workers) if checkpoints else 0
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    held = sum(path.stat().st_size for path in folder.glob("work/checkpoints/*/*"))
    if needed - held > (free := shutil.disk_usage(existing).free):
        cause = f"checkpoints need about {size(needed)}, and this folder's disk has {size(free)} free."
        fix = "make room on the disk, lower `jobs`, or turn checkpoints off with `checkpoint_minutes=0`."
        cli_fix = "make room on the disk, lower --jobs, or turn checkpoints off with --checkpoint-minutes 0."
        problems.append(Problem(str(folder), cause, fix, cli_fix))
    return problems


def _too_large(cohort: Cohort, cause: str) -> Problem:
    fix = "train fewer runs together with a lower {}, use a smaller replay memory, or use a larger machine."
    return Problem(str(cohort), cause, fix.format("`cohort_size`"), fix.format("--cohort-size"))
