"""Which device a study trains on, and how it is asked about without the planner taking hold of a GPU."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal

import loky

from rl_regimes.harness.cohort import Cohort
from rl_regimes.utils.errors import Problem
from rl_regimes.utils.text import listing

DeviceChoice = Literal["auto", "cpu", "gpu"]

GPU_MEMORY_FRACTION = "0.95"
"""What JAX may allocate of a card, where its default is 0.75. The rest is for CUDA's own context."""
INSTALL_CUDA = 'for JAX, run pip install ".[cuda]" in a clone of rl-regimes, and leave JAX_PLATFORMS unset'


def device_environment(choice: DeviceChoice) -> dict[str, str]:
    """The variables of each process that trains, or that asks what training would take."""
    if choice == "cpu":
        return {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    # JAX refuses to start if it is given the fraction under both of its names.
    chosen = {"XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"} & os.environ.keys()
    fraction = {} if chosen else {"XLA_CLIENT_MEM_FRACTION": GPU_MEMORY_FRACTION}
    return {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **fraction}  # Workers may share a GPU.


def visible_card() -> str | None:
    """The name of an NVIDIA GPU that the driver shows to this process, whether or not a framework can use it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (program := shutil.which("nvidia-smi")):
        return None
    with suppress(OSError, subprocess.SubprocessError):
        command = [program, "--query-gpu=name", "--format=csv,noheader"]
        names = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.splitlines()
        return names[0].strip() if names else None
    return None


@contextmanager
def seeing_the_device(choice: DeviceChoice) -> Iterator[Callable[..., Any]]:
    """Yields `call(function, *arguments)`, which runs it as a worker would see the machine.

    A framework that has looked at a GPU keeps a part of it until its process ends, so that is another process.
    """
    if choice == "auto" and not visible_card():
        yield lambda function, *arguments: function(*arguments)
        return
    with loky.ProcessPoolExecutor(1, env=device_environment(choice)) as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


def device_problems(cohorts: Sequence[Cohort], choice: DeviceChoice) -> list[Problem]:
    """Why these cohorts cannot be trained here as they were asked to be."""
    problems = list(dict.fromkeys(each.resources.obstacle for each in cohorts if each.resources.obstacle))
    if choice != "gpu" or not (names := _on_the_cpu(cohorts)):
        return problems
    if card := visible_card():
        cause, fix = f"{names} cannot use this machine's {card}.", f"{INSTALL_CUDA}. Or choose the device cpu."
    else:
        cause, fix = f"no GPU was found for {names}.", "train on a machine that has one, or choose the device cpu."
    return [Problem("device gpu", cause, fix)]


def unused_card_warning(cohorts: Sequence[Cohort], choice: DeviceChoice) -> str | None:
    if choice != "auto" or not (names := _on_the_cpu(cohorts)) or not (card := visible_card()):
        return None
    return (
        f"Warning: this machine has a GPU ({card}), but {names} cannot use it and will train on the CPU. "
        f"To use it {INSTALL_CUDA}. To leave it unused without this warning, choose the device cpu."
    )


def _on_the_cpu(cohorts: Sequence[Cohort]) -> str:
    return listing(dict.fromkeys(each.algorithm.name for each in cohorts if each.resources.device.kind == "cpu"))
