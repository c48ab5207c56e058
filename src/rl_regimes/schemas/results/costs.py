"""What training costs on this machine: estimated for a study, or measured by `regimes bench`."""

from typing import Literal

from pydantic import JsonValue

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.files.run import Device


class Cost(Model):
    """The runs of one algorithm in one regime. Every figure but the counts is an estimate."""

    regime: str
    algorithm: str
    tasks: tuple[str, ...]
    seeds: int
    runs: int
    finished: int
    cohorts: int
    """Those still to train, which the figures below are for."""
    seconds: float | None = None
    """Of one worker."""
    memory_bytes: int | None = None
    """Of the host, for one worker."""
    result_bytes: int | None = None
    caveat: str | None = None


class Estimate(Model):
    device: Device
    workers: int
    costs: tuple[Cost, ...]
    seconds: float
    memory_bytes: int
    device_bytes: int
    result_bytes: int
    checkpoint_bytes: int


class Speed(Model):
    """One algorithm at one cohort size. Rates are totals over the cohort, with emulation."""

    algorithm: str
    cohort_size: int
    settings: dict[str, JsonValue]
    arithmetic: dict[str, str]
    steps_per_second: float | None = None
    updates_per_second: float | None = None
    seconds_timed: float | None = None
    not_measured: str | None = None
    """Why, if the rates are null."""


class Speeds(Model):
    format: Literal[1] = 1
    regime: str
    task: str
    device: Device
    host: Device
    host_cores: int
    versions: dict[str, str]
    speeds: tuple[Speed, ...]
