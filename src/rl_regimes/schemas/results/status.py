"""How far the studies in a folder have come."""

from typing import Literal

from rl_regimes.schemas.base import Model

State = Literal["done", "running", "paused", "waiting", "failed"]
"""A paused run has a checkpoint, and no process is training it."""


class RunStatus(Model):
    regime: str
    algorithm: str
    task: str
    seed: int
    state: State
    steps: int
    """Taken so far, or kept in its newest checkpoint."""
    budget_steps: int | None
    host: str | None = None
    """Where it is running."""
    cause: str | None = None
    """Of its failure."""
    log: str | None = None


class Status(Model):
    runs: tuple[RunStatus, ...]
