"""Tracks which runs of a cohort have failed, so that the others can continue."""

import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_regimes.plugins.tracebacks import error_summary
from rl_regimes.schemas.files.work import Fault


class AllFailedError(Exception):
    """No run of the cohort is left to train."""


class EmulatorsLostError(Exception):
    """A process that held some of the cohort's emulators died. No single run is at fault, and all of them stop."""


def fault_of(error: BaseException) -> Fault:
    return Fault(cause=error_summary(error), traceback="".join(traceback.format_exception(error)))


class Faults(dict[int, Fault]):
    """The first failure of each run, by the run's row in its cohort."""

    def __init__(self, actions_by_run: Sequence[int]) -> None:
        super().__init__()
        self._actions_by_run, self._runs = actions_by_run, len(actions_by_run)

    def add(self, row: int, cause: str | Exception) -> None:
        """Record that a run failed, and raise `AllFailedError` if it was the last one left."""
        if isinstance(cause, EmulatorsLostError):
            raise cause
        self.setdefault(row, Fault(cause=cause, traceback=f"{cause}\n") if isinstance(cause, str) else fault_of(cause))
        if len(self) == self._runs:
            raise AllFailedError

    def checked_actions(self, actions: NDArray[Any], shape: tuple[int, ...], first_row: int = 0) -> Any:
        """Return an agent's actions as lists of ints, and fail each run whose action is out of range.

        An emulator that is given an invalid action may crash, or silently play another.
        """
        actions = np.asarray(actions)
        if actions.shape != shape or actions.dtype.kind not in "iu":
            raise ValueError(f"the agent chose {actions!r:.200}; wanted integers in the shape {shape}")
        chosen = actions.tolist()
        for row, own in enumerate(chosen, start=first_row):
            allowed = self._actions_by_run[row]
            for action in own if isinstance(own, list) else [own]:
                if not 0 <= action < allowed:
                    self.add(row, f"the agent chose action {action}; wanted one from 0 to {allowed - 1}")
        return chosen

    def require_finite(self, metrics: Mapping[str, NDArray[Any]], steps: int) -> None:
        for name, values in metrics.items():
            if np.size(values) != self._runs:
                raise ValueError(f"the metric {name} has the shape {np.shape(values)}; wanted one value for each run")
            for row in np.flatnonzero(~np.isfinite(values)).tolist():
                self.add(row, f"training diverged: its {name} is {np.ravel(values)[row]} after {steps:,} steps")
