"""An aggregate metric, and the normalised scores that it is computed from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rl_regimes.utils.errors import InputError, Problem

Floats = NDArray[np.float64]


class MetricError(InputError):
    """A plugin's metric gave no figure."""

    @classmethod
    def of(cls, metric: str, plugin: str, fault: str) -> "MetricError":
        cause = f"the metric {metric} of the plugin {plugin} {fault}."
        return cls(Problem(f"metric {metric}", cause, "mend that plugin, or use another metric."))

    @property
    def cause(self) -> str:
        return self.problems[0].cause.removesuffix(".")


@dataclass(frozen=True)
class Scores:
    """One algorithm's normalised scores. Tasks may have different numbers of runs."""

    runs: Floats
    """[..., all runs], task after task. Leading axes hold bootstrap resamples."""
    counts: NDArray[np.intp]
    """[tasks]: the runs of each task."""

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def task_means(self) -> Floats:
        """[..., tasks]"""
        return np.add.reduceat(self.runs, self.starts, axis=-1) / self.counts

    @cached_property
    def ordered(self) -> Floats:
        """[..., all runs], from the lowest up."""
        return np.sort(self.runs, axis=-1)


@dataclass(frozen=True)
class Metric:
    name: str
    summary: str
    compute: Callable[[Scores], Floats]
    """Reduces the last axis and keeps the leading ones."""
    higher_is_better: bool = True
    needs_runs: bool = False
    """Whether per-task means are too little to compute it from."""
    pools_runs: bool = False
    """Whether a task with more runs weighs more."""

    def merit(self, value: float) -> float:
        """`value`, signed so that more is better."""
        return value if self.higher_is_better else -value
