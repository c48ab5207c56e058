"""Writes training metrics as event files that TensorBoard reads, in one folder for each run."""

import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, SupportsFloat

import numpy as np

from rl_regimes.plugins import Feedback


class MetricsLog:
    """The logs of a cohort's runs. A write error ends the logging, but not the training.

    With no folders, nothing is logged and TensorBoard need not be installed.
    """

    def __init__(self, folders: Sequence[Path], resumed_at: int = 0) -> None:
        self._files = [folder / f"events.out.tfevents.{time.time_ns()}" for folder in folders]
        self._scores = np.zeros(len(folders))
        self._saw_episode_start = np.full(len(folders), resumed_at == 0)
        for row in range(len(folders)):
            self._add(row, file_version="brain.Event:2")
            # This tells TensorBoard to drop what an interrupted attempt logged after its checkpoint.
            self._add(row, step=resumed_at + 1, session_log={"status": "START"})

    def write(self, row: int, step: int, metrics: Mapping[str, SupportsFloat]) -> None:
        values = [{"tag": tag, "simple_value": float(value)} for tag, value in metrics.items()]
        self._add(row, step=step, summary={"value": values})

    def feedback(self, step: int, feedback: Feedback) -> None:
        if not self._files:
            return
        self._scores += feedback.reward
        for row in np.flatnonzero(feedback.terminated | feedback.truncated).tolist():
            if self._saw_episode_start[row]:
                self.write(row, step, {"training/episode_score": self._scores[row]})
            self._scores[row], self._saw_episode_start[row] = 0, True

    def _add(self, row: int, **event: Any) -> None:
        if not self._files:
            return
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        path = self._files[row]
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                RecordWriter(file).write(Event(wall_time=time.time(), **event).SerializeToString())
        except OSError as error:
            self._files = []
            print(f"The training log ends here, because {path} cannot be written ({error.strerror}).", file=sys.stderr)
