"""The cost of training on this machine: estimated for a study, or measured by `regimes bench`."""

from typing import Literal

from pydantic import JsonValue

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.files.run import Device


class Cost(Model):
    """The cost of one algorithm's runs in one regime. Every figure except the counts is an estimate."""

    regime: str
    algorithm: str
    tasks: tuple[str, ...]
    seeds: int
    runs: int
    finished: int
    """The number of runs that have finished already."""
    cohorts: int
    """The number of cohorts (groups of runs that train together) still to train. The figures below cover these."""
    seconds: float | None = None
    """The time that one worker would take to train those cohorts."""
    memory_bytes: int | None = None
    """The host memory that one worker needs."""
    result_bytes: int | None = None
    caveat: str | None = None
    """The reason why the figures are missing or may be wrong."""


class Estimate(Model):
    """The estimated cost of what a study has left to train, as `regimes run --dry-run` prints it."""

    device: Device
    workers: int
    costs: tuple[Cost, ...]
    seconds: float
    """The wall-clock time with all the workers running."""
    memory_bytes: int
    """The host memory of all the workers together."""
    device_bytes: int
    result_bytes: int
    checkpoint_bytes: int


class Speed(Model):
    """The speed of one algorithm at one cohort size. Rates are totals over the cohort's runs, and include emulation."""

    algorithm: str
    cohort_size: int
    settings: dict[str, JsonValue]
    arithmetic: dict[str, str]
    steps_per_second: float | None = None
    updates_per_second: float | None = None
    seconds_timed: float | None = None
    not_measured: str | None = None
    """The reason why the rates are null, if they are."""


class Speeds(Model):
    """The result of `regimes bench`."""

    format: Literal[1] = 1
    regime: str
    task: str
    device: Device
    host: Device
    host_cores: int
    versions: dict[str, str]
    speeds: tuple[Speed, ...]
