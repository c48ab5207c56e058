"""The result of `regimes status`: the progress of each run in a folder."""

from typing import Literal

from rl_regimes.schemas.base import Model

State = Literal["done", "running", "paused", "waiting", "failed"]
"""The state of a run. A paused run has a checkpoint, but no process is training it."""


class RunStatus(Model):
    """The progress of one run."""

    regime: str
    algorithm: str
    task: str
    seed: int
    state: State
    steps: int
    """The steps taken so far, or those saved in the run's newest checkpoint."""
    budget_steps: int | None
    host: str | None = None
    """The machine on which the run is training."""
    cause: str | None = None
    """The reason why the run failed."""
    log: str | None = None
    """The file with a failed run's traceback."""


class Status(Model):
    runs: tuple[RunStatus, ...]
