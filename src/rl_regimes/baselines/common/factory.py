"""Makes a method into an algorithm that the harness can train, and sizes its cohorts for the device."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

import jax
import platformdirs

from rl_regimes.baselines.common.agent import CohortAgent
from rl_regimes.baselines.common.arithmetic import compiler_options, matmul_precision, precision_problem
from rl_regimes.baselines.common.footprint import footprint
from rl_regimes.baselines.common.learner import Learner
from rl_regimes.baselines.common.method import Method
from rl_regimes.baselines.common.networks.convolutions import chosen_method
from rl_regimes.baselines.common.networks.small_convolution import suits_frames
from rl_regimes.baselines.common.settings import Settings, preset_for, shared_defaults
from rl_regimes.plugins import Device, Regime, Resources, Training, this_cpu
from rl_regimes.utils.errors import InputError

CPU_COHORT = 16
"""For vectors and small images. On a CPU, other convolutions are slower in a cohort than one run after another."""
ACCELERATOR_COHORT = 130
"""Five seeds of `atari-26`. Each run also takes 12 emulators on the host."""
RUNTIME_BYTES = 10**9
"""Roughly what JAX and its compiler take."""
ACCELERATOR_SHARE = 0.8
"""Of a card's memory, what a cohort may take by our estimate. The rest is for XLA's workspaces."""
JAX_MEMORY_FRACTION = 0.75
"""Of a GPU's memory, what JAX allows itself unless a variable says otherwise."""
CACHE_BYTES = 10**9

# Workers set this variable. JAX has the option, but reads it from no variable, and only before its first computation.
if os.environ.get("JAX_CPU_ENABLE_ASYNC_DISPATCH") == "0":
    jax.config.update("jax_cpu_enable_async_dispatch", False)


@dataclass(frozen=True)
class MethodFactory:
    method: type[Method[Any]]

    def settings(self, regime: Regime) -> Settings:
        preset, own = preset_for(regime), self.method.defaults
        # A method that says nothing of MinAtar must not lose what defines it outside Atari.
        by_preset = own.get(preset, own.get("control", {}) if preset == "minatar" else {})
        changes = {**by_preset, **own.get(regime.trial_of or regime.name, {})}
        return self.method.settings_model(**shared_defaults(regime) | changes)

    def resources(self, training: Training) -> Resources:
        # Only asking: the workers need the accelerator's memory.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        learner, devices = self.learner(training), jax.devices()
        per_run = footprint(learner)
        resources = partial(
            Resources,
            arithmetic=_arithmetic(learner.settings),
            checkpoint_bytes_per_run=per_run.checkpoint_bytes,
            experience_bytes_per_run=per_run.experience_bytes,
            obstacle=precision_problem(learner.settings),
        )
        if devices[0].platform == "cpu":
            return resources(this_cpu(), _cpu_cohort(training), per_run.memory_bytes, RUNTIME_BYTES)
        allowed = devices[0].memory_stats()["bytes_limit"]
        share = min(allowed, ACCELERATOR_SHARE * allowed / _memory_fraction())
        return resources(
            Device(kind=devices[0].platform, name=devices[0].device_kind),
            max_cohort=max(1, min(ACCELERATOR_COHORT, int(share / per_run.memory_bytes))),
            host_bytes_per_worker=3 * RUNTIME_BYTES,
            device_bytes_per_run=per_run.memory_bytes,
            device_bytes=allowed,
            devices=len(devices),
        )

    def agent(self, training: Training, seeds: Sequence[int]) -> CohortAgent:
        if problem := precision_problem(training.settings):
            raise InputError(problem)
        _keep_compilations()
        return CohortAgent(self.learner(training), seeds, training.actions_by_run)

    def learner(self, training: Training) -> Learner:
        shape = training.task.observation_shape
        if training.settings.convolutions and len(shape) != 3:
            raise ValueError(f"convolutions need observations [channels, height, width], and these are {list(shape)}")
        return Learner(self.method(training.settings), training.task, training.steps, training.schedule_steps)


def _arithmetic(settings: Settings) -> dict[str, str]:
    arithmetic = {"matmul_precision": matmul_precision(settings)}
    if settings.convolutions:
        arithmetic["convolution_method"] = chosen_method(settings.convolution_method)
    arithmetic |= {name: str(value).lower() for name, value in compiler_options(settings).items()}
    if flags := os.environ.get("XLA_FLAGS"):
        arithmetic["xla_flags"] = flags
    return arithmetic


def _cpu_cohort(training: Training) -> int:
    match training.settings.convolutions:
        case []:
            return CPU_COHORT
        case [(_, kernel, stride)] if chosen_method(training.settings.convolution_method) == "blocks":
            return CPU_COHORT if suits_frames(training.task.observation_shape, kernel, stride) else 1
    return 1


def _memory_fraction() -> float:
    stated = os.environ.get("XLA_CLIENT_MEM_FRACTION") or os.environ.get("XLA_PYTHON_CLIENT_MEM_FRACTION")
    return float(stated or JAX_MEMORY_FRACTION)


def _keep_compilations() -> None:
    """In the user's cache, unless JAX was given a folder. Code that was compiled for one CPU may crash another."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("rl-regimes") / "jax" / quote(this_cpu().name, safe="")
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
