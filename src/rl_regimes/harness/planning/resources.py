"""How many workers this machine can hold, and whether a study fits it at all."""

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
    """Without an estimate from the algorithm, each checkpoint is taken to be all that a run keeps in memory."""
    per_run = cohort.resources
    each = per_run.checkpoint_bytes_per_run or per_run.device_bytes_per_run or per_run.host_bytes_per_run
    return len(cohort.runs) * (KEPT * each + per_run.experience_bytes_per_run)


def at_once(sizes: Sequence[int], workers: int) -> int:
    return sum(sorted(sizes)[-workers:])


def memory_bytes() -> int:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    total: int = psutil.virtual_memory().total
    return min(total, int(limit) if limit.isdecimal() else total, _slurms_grant() or total)


def _slurms_grant() -> int:
    """0 outside a job, and in one that has the whole node's memory."""
    node, cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}", 0)) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return (node or cpu * cpus) * 2**20


def default_workers(cohorts: Sequence[Cohort]) -> int:
    """One for each accelerator, or else for each core, as far as memory allows."""
    accelerated = [cohort.resources.devices for cohort in cohorts if cohort.resources.device.kind != "cpu"]
    wanted = min(len(cohorts), max(accelerated) if accelerated else loky.cpu_count())
    free, needs = min(psutil.virtual_memory().available, memory_bytes()), list(map(host_bytes, cohorts))
    return next((workers for workers in range(wanted, 1, -1) if at_once(needs, workers) <= free), 1)


def cores_per_worker(workers: int) -> int:
    return max(1, loky.cpu_count() // max(1, workers))


def resource_problems(cohorts: Sequence[Cohort], workers: int, folder: Path, *, checkpoints: bool) -> list[Problem]:
    """`cohorts` are those still to train."""
    problems, workers = [], min(workers, len(cohorts))
    largest, smaller = (
        max(cohorts, key=host_bytes),
        "use a smaller --cohort-size or replay memory, or a larger machine.",
    )
    if host_bytes(largest) > (memory := memory_bytes()):
        cause = f"it needs about {size(host_bytes(largest))} of memory, and this machine has {size(memory)}."
        problems.append(Problem(str(largest), cause, smaller))
    elif (needed := at_once(list(map(host_bytes, cohorts)), workers)) > memory:
        cause = f"{count(workers, 'worker')} need about {size(needed)} of memory, and this machine has {size(memory)}."
        problems.append(Problem("jobs", cause, "use fewer, or leave --jobs out."))
    largest = max(cohorts, key=device_bytes)
    sharing = -(-workers // largest.resources.devices)
    if (needed := at_once(list(map(device_bytes, cohorts)), sharing)) > largest.resources.device_bytes > 0:
        cause = f"about {size(needed)} are needed on a device that has {size(largest.resources.device_bytes)}."
        problems.append(Problem(str(largest), cause, smaller if sharing == 1 else "use fewer --jobs."))
    needed = at_once(list(map(checkpoint_bytes, cohorts)), workers) if checkpoints else 0
    existing = next(each for each in (folder.resolve(), *folder.resolve().parents) if each.exists())
    held = sum(path.stat().st_size for path in folder.glob("work/checkpoints/*/*"))
    if needed - held > (free := shutil.disk_usage(existing).free):
        cause = f"checkpoints need about {size(needed)}, and its disk has {size(free)} free."
        problems.append(Problem(str(folder), cause, "make room, use fewer --jobs, or pass --checkpoint-minutes 0."))
    return problems
