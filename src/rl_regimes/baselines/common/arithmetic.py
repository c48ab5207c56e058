"""The choices that affect floating-point results: the precision of matrix products, and the compiler's options."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jax

from rl_regimes.baselines.common.settings import Settings
from rl_regimes.plugins import this_cpu
from rl_regimes.utils.errors import Problem
from rl_regimes.utils.text import listing

DETERMINISTIC = {"xla_gpu_deterministic_ops": True}
"""The option without which a GPU's sums depend on the order of its threads, and on which kernels time best."""
EIGEN_PRODUCTS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE"}
"""The option that uses YNNPACK only for sums. Its products take 1.5x Eigen's time on weights outside the cache."""
LEAST_COMPUTE_CAPABILITY = 8
"""NVIDIA's Ampere, the first with tensorfloat32 and bfloat16."""


def on_a_cpu() -> bool:
    return jax.default_backend() == "cpu"


def available_precisions() -> tuple[str, ...]:
    """Return the precisions that this device has instructions for, with its default first."""
    if on_a_cpu():
        return ("float32", "bfloat16") if this_cpu_has_bfloat16() else ("float32",)
    major = str(getattr(jax.devices()[0], "compute_capability", "")).partition(".")[0]
    if major.isdecimal() and int(major) < LEAST_COMPUTE_CAPABILITY:
        return ("float32",)
    return "tensorfloat32", "float32", "bfloat16"


def this_cpu_has_bfloat16() -> bool:
    """Look for x86's AVX-512 and AMX flags, or Arm's flag. Return False on any system but Linux."""
    with suppress(OSError):
        return not {"avx512_bf16", "amx_bf16", "bf16"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())
    return False


def matmul_precision(settings: Settings) -> str:
    return available_precisions()[0] if settings.matmul_precision == "auto" else settings.matmul_precision


def precision_problem(settings: Settings) -> Problem | None:
    """Return a problem if this device would ignore the requested precision, which the run would still record."""
    if (asked := matmul_precision(settings)) in (available := available_precisions()):
        return None
    device = this_cpu().name if on_a_cpu() else jax.devices()[0].device_kind
    cause = f"found {asked}, but this device ({device}) has no instructions for it."
    return Problem("setting matmul_precision", cause, f"remove the setting, or use {listing(available, 'or')}.")


def compiler_options(settings: Settings) -> dict[str, Any]:
    """Return the XLA options for this device, except any that the user sets in XLA_FLAGS."""
    options: dict[str, Any] = {}
    if jax.default_backend() == "gpu":
        options = DETERMINISTIC
    elif on_a_cpu() and settings.convolutions and matmul_precision(settings) == "float32" and _can_choose_eigen():
        options = EIGEN_PRODUCTS  # YNNPACK is quicker for the small networks of vectors, and alone has bfloat16.
    return {name: value for name, value in options.items() if name not in os.environ.get("XLA_FLAGS", "")}


@cache
def _can_choose_eigen() -> bool:
    """Return whether this JAX accepts `EIGEN_PRODUCTS`, an experimental option that a later release may drop."""
    try:
        jax.jit(lambda: None, compiler_options=EIGEN_PRODUCTS).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
