"""Chooses the device that a study trains on, without the planning process taking hold of a GPU."""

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
"""The share of a GPU's memory that JAX may allocate; its default is 0.75. The rest is for CUDA's own context."""
INSTALL_CUDA = 'for JAX, run pip install ".[cuda]" in a clone of rl-regimes, and leave JAX_PLATFORMS unset'


def device_environment(choice: DeviceChoice) -> dict[str, str]:
    """Return the environment variables for a process that trains, or that asks an algorithm what it would need."""
    if choice == "cpu":
        return {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    # JAX refuses to start if it is given the fraction under both of its names.
    chosen = {"XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"} & os.environ.keys()
    fraction = {} if chosen else {"XLA_CLIENT_MEM_FRACTION": GPU_MEMORY_FRACTION}
    return {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **fraction}  # Workers may share a GPU.


def visible_card() -> str | None:
    """Return the name of an NVIDIA GPU that the driver shows to this process, even if no framework can use it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (program := shutil.which("nvidia-smi")):
        return None
    with suppress(OSError, subprocess.SubprocessError):
        command = [program, "--query-gpu=name", "--format=csv,noheader"]
        names = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.splitlines()
        return names[0].strip() if names else None
    return None


@contextmanager
def device_probe(choice: DeviceChoice) -> Iterator[Callable[..., Any]]:
    """Yield `call(function, *arguments)`, which runs a function with the devices that a worker would see.

    A framework that has looked at a GPU keeps some of its memory until the process ends, so the calls are made in
    another process.
    """
    if choice == "auto" and not visible_card():
        yield lambda function, *arguments: function(*arguments)
        return
    with loky.ProcessPoolExecutor(1, env=device_environment(choice)) as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


def device_problems(cohorts: Sequence[Cohort], choice: DeviceChoice) -> list[Problem]:
    """Return the reasons why these cohorts cannot be trained on the chosen device of this machine."""
    problems = list(dict.fromkeys(cohort.resources.obstacle for cohort in cohorts if cohort.resources.obstacle))
    if choice != "gpu" or not (names := _algorithms_on_the_cpu(cohorts)):
        return problems
    if card := visible_card():
        cause, fix = f"{names} cannot use this machine's {card}.", f"{INSTALL_CUDA}. Or train on the CPU with"
    else:
        cause, fix = f"no GPU was found for {names}.", "use a machine that has one, or train on the CPU with"
    return [Problem("device gpu", cause, f'{fix} `device="cpu"`.', f"{fix} --device cpu.")]


def unused_card_warning(cohorts: Sequence[Cohort], choice: DeviceChoice) -> str | None:
    if choice != "auto" or not (names := _algorithms_on_the_cpu(cohorts)) or not (card := visible_card()):
        return None
    return (
        f"Warning: this machine has a GPU ({card}), but {names} cannot use it and will train on the CPU. "
        f"To use the GPU {INSTALL_CUDA}. To leave it unused without this warning, pass --device cpu "
        '(in Python, `device="cpu"`).'
    )


def _algorithms_on_the_cpu(cohorts: Sequence[Cohort]) -> str:
    return listing(dict.fromkeys(cohort.algorithm.name for cohort in cohorts if cohort.resources.device.kind == "cpu"))
